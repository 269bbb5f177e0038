"""What the sensors say at one tick. SI units and ROS axes: x forward, y left, z up."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

from heeler.core.arrays import Floats, Pixels
from heeler.core.boxes import Box
from heeler.core.boxes3d import Box3d
from heeler.core.errors import InputError
from heeler.core.kinematics import Pose

MOST_BEAMS, MOST_PIXELS, MOST_SIGHTINGS, MOST_SENSORS = 100_000, 40_000_000, 1000, 16
MOST_POINTS = 4_000_000
LONGEST_SCAN_S = 0.5


@dataclass(frozen=True)
class Mount:
    """A sensor's pose on the robot, from the floor under the axle. It looks along its own x."""

    x_m: float = 0.0
    y_m: float = 0.0
    z_m: float = 0.0
    roll_rad: float = 0.0
    pitch_rad: float = 0.0  # Positive looks down.
    yaw_rad: float = 0.0

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, astuple(self))):
            raise InputError(f"A mount must be finite, got {self}.")

    @cached_property
    def position_m(self) -> Floats:
        return np.array([self.x_m, self.y_m, self.z_m], dtype=float)

    @property
    def pose(self) -> Pose:
        """As seen from above."""
        return Pose(self.x_m, self.y_m, self.yaw_rad)

    @cached_property
    def rotation(self) -> Floats:
        return Rotation.from_euler("xyz", [self.roll_rad, self.pitch_rad, self.yaw_rad]).as_matrix()


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, for the picture's own size."""

    fx_px: float
    fy_px: float
    cx_px: float
    cy_px: float

    def __post_init__(self) -> None:
        if not (all(map(math.isfinite, astuple(self))) and self.fx_px > 0 and self.fy_px > 0):
            raise InputError(f"Intrinsics must be finite, with focal lengths above 0, got {self}.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Reading:
    stamp_s: float | None = None  # When it was measured; the observation's time unless given.
    sensor: str = ""  # Tells several sensors of one kind apart.
    mount: Mount | None = None

    def measured_s(self, observed_s: float) -> float:
        return observed_s if self.stamp_s is None else self.stamp_s


@dataclass(frozen=True)
class Odometry(Reading):
    x_m: float = 0.0
    y_m: float = 0.0
    yaw_rad: float = 0.0
    linear_mps: float = 0.0
    angular_radps: float = 0.0
    roll_rad: float = 0.0  # Against gravity, as is the next, for a base that knows them.
    pitch_rad: float = 0.0  # Positive is nose down.

    @property
    def pose(self) -> Pose:
        return Pose(self.x_m, self.y_m, self.yaw_rad)

    @property
    def up(self) -> Floats | None:
        """Against gravity, along the robot's axes. None if the base is level, or does not say."""
        if not 0 < abs(self.roll_rad) + abs(self.pitch_rad) < math.pi:
            return None
        level = math.cos(self.pitch_rad)
        return np.array(
            [-math.sin(self.pitch_rad), level * math.sin(self.roll_rad), level * math.cos(self.roll_rad)]
        )


@dataclass(frozen=True, eq=False)
class Scan(Reading):
    """As in ROS: +inf is no return, -inf is too close to measure, and NaN is an error."""

    ranges_m: Floats | Sequence[float]
    angle_min_rad: float
    angle_step_rad: float
    range_max_m: float
    range_min_m: float = 0.0
    time_step_s: float = 0.0  # From one beam to the next. The stamp is the first beam's.

    def __post_init__(self) -> None:
        if np.ndim(self.ranges_m) != 1:
            raise InputError(f"A scan needs one row of ranges, got shape {np.shape(self.ranges_m)}.")
        require_at_most(len(self.ranges_m), MOST_BEAMS, "beams in a scan")

    @property
    def duration_s(self) -> float:
        """0 if the driver's figure is missing or absurd."""
        duration_s = self.time_step_s * len(self.ranges_m)
        return duration_s if abs(duration_s) < LONGEST_SCAN_S else 0.0

    @property
    def angles_rad(self) -> Floats:
        return self.angle_min_rad + self.angle_step_rad * np.arange(len(self.ranges_m))


@dataclass(frozen=True, eq=False)
class PointCloud(Reading):
    """`points_m` (n, 3) are in the frame of `mount`, which is where the rays start. NaN is no return."""

    points_m: Floats

    def __post_init__(self) -> None:
        kind = getattr(self.points_m, "dtype", np.dtype(object))
        if np.shape(self.points_m)[1:] != (3,) or kind.kind != "f":
            raise InputError(
                f"A cloud needs an (n, 3) array of floats, got {np.shape(self.points_m)} of {kind}."
            )
        require_at_most(len(self.points_m), MOST_POINTS, "points in a cloud")


@dataclass(frozen=True, eq=False)
class ColourImage(Reading):
    """`pixels` are uint8: (height, width, 3) in OpenCV's BGR order, or (height, width) of grey."""

    pixels: Pixels
    intrinsics: Intrinsics | None = None

    def __post_init__(self) -> None:
        require_picture(self.pixels)
        require_at_most(math.prod(self.pixels.shape[:2]), MOST_PIXELS, "pixels in a picture")


@dataclass(frozen=True, eq=False)
class DepthImage(Reading):
    """`pixels` (height, width) are along the optical axis: float metres or uint16 millimetres, 0 unknown."""

    pixels: Pixels
    intrinsics: Intrinsics | None = None

    def __post_init__(self) -> None:
        kind = getattr(self.pixels, "dtype", np.dtype(object))
        if np.ndim(self.pixels) != 2 or not (kind.kind == "f" or (kind.kind, kind.itemsize) == ("u", 2)):
            raise InputError(
                "Depth must be 2D, in float metres or uint16 millimetres; "
                f"got {np.shape(self.pixels)} of {kind}."
            )
        require_at_most(self.pixels.size, MOST_PIXELS, "pixels in a picture")


@dataclass(frozen=True, eq=False)
class Sighting(Reading):
    """A person's position, in the robot's frame or in that of `mount`. A label is taken as true."""

    x_m: float
    y_m: float
    label: str | None = None
    covariance_m2: Floats | None = None  # (2, 2)
    box: Box | None = None
    z_m: float | None = None  # The top of the head, above the floor.
    body: Box3d | None = None
    appearance: Floats | Sequence[float] | None = None  # Any descriptor that is compared by cosine.

    def __post_init__(self) -> None:
        if self.appearance is not None and np.ndim(self.appearance) != 1:
            raise InputError(f"An appearance is one row of numbers, got shape {np.shape(self.appearance)}.")
        if self.covariance_m2 is not None and np.shape(self.covariance_m2) != (2, 2):
            raise InputError(f"A sighting's covariance is 2 x 2, got shape {np.shape(self.covariance_m2)}.")


@dataclass(frozen=True)
class Force(Reading):
    """On the robot's force sensor, along the robot's axes or those of `mount`."""

    x_n: float
    y_n: float
    z_n: float = 0.0


@dataclass(frozen=True, eq=False)
class Observation:
    """Any field but the time may be missing. Give a list where the robot has several of a kind."""

    time_s: float
    odometry: Odometry | None = None
    scan: Scan | Sequence[Scan] | None = None
    sightings: Sequence[Sighting] | None = None  # [] if nobody was seen, None if nobody looked.
    colour: ColourImage | Sequence[ColourImage] | None = None
    depth: DepthImage | Sequence[DepthImage] | None = None
    bumper: bool | None = None
    cliff: bool | None = None
    map_from_odom: Pose | None = None  # From a localiser. Needed only with maps.
    force: Force | None = None
    cloud: PointCloud | Sequence[PointCloud] | None = None

    def __post_init__(self) -> None:
        require_at_most(len(self.sightings or ()), MOST_SIGHTINGS, "sightings at a tick")
        readings = max(len(self.scans), len(self.clouds), len(self.colours), len(self.depths))
        require_at_most(readings, MOST_SENSORS, "scans, clouds, or pictures of one kind, at a tick")

    @property
    def scans(self) -> Sequence[Scan]:
        return _each(self.scan)

    @property
    def clouds(self) -> Sequence[PointCloud]:
        return _each(self.cloud)

    @property
    def colours(self) -> Sequence[ColourImage]:
        return _each(self.colour)

    @property
    def depths(self) -> Sequence[DepthImage]:
        return _each(self.depth)


ReadingT = TypeVar("ReadingT", bound=Reading)


def _each(readings: ReadingT | Sequence[ReadingT] | None) -> Sequence[ReadingT]:
    if readings is None:
        return ()
    return readings if isinstance(readings, Sequence) else (readings,)


def require_at_most(count: int, most: int, things: str) -> None:
    if count > most:
        raise InputError(f"Heeler takes at most {most:,} {things}, got {count:,}.")


def require_picture(pixels: Pixels) -> None:
    shape, kind = np.shape(pixels), getattr(pixels, "dtype", type(pixels).__name__)
    if kind != np.uint8 or len(shape) < 2 or shape[2:] not in ((), (3,)):
        raise InputError(f"A picture needs a uint8 array of BGR or grey pixels, got {shape} of {kind}.")
