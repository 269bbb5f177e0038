"""Keeps the newest message for each role, and makes an observation of them on request."""

import math
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from heeler.control.carry.force import mean_force
from heeler.core.arrays import Pixels
from heeler.core.errors import InputError
from heeler.core.grid import FREE, OCCUPIED, UNKNOWN, Grid
from heeler.core.kinematics import Pose
from heeler.core.observation import (
    ColourImage,
    DepthImage,
    Force,
    Intrinsics,
    Mount,
    Observation,
    Odometry,
    PointCloud,
    Scan,
    Sighting,
)
from heeler.io.ros.calibration import to_pinhole
from heeler.io.ros.clouds import to_points_m
from heeler.io.ros.images import decode
from heeler.io.ros.messages import stamped_s
from heeler.io.ros.odometry_frames import OdometryFrames
from heeler.io.ros.roles import REPEATABLE_KINDS, kind_of, of_kinds, sensor_of
from heeler.io.ros.sightings import to_sightings
from heeler.io.ros.stamps import Stamps
from heeler.io.ros.topics import is_rectified
from heeler.io.ros.transforms import BASE_FRAMES, Transforms, frame_name, is_common_frame
from heeler.sensors.cloud import thinned_cloud
from heeler.sensors.health import LEAST_TIMEOUT_S
from heeler.tracking.out_of_sequence import OLDEST_S

LOCALISER_TIMEOUT_S = 1.0  # A transform that is older than this when it comes does not count.
STEEPEST_RAD = 0.35  # No wheeled base leans further, so the odometry's axes are then not the base's.
LOWEST_SENSOR_M = 0.02
MOST_FORCES = 200
SWITCH_ROLES = ("bumper", "cliff")
SURELY_OCCUPIED, SURELY_FREE = 65, 25  # As Nav2 saves a map.


class Observer:
    def __init__(self, *, is_live: bool = False, force_range_n: float = math.inf) -> None:
        """On a live robot it guesses nothing: no clock's offset, no mount, no silent localiser's pose."""
        self._is_live, self._force_range_n = is_live, force_range_n
        self._forces: deque[Force] = deque(maxlen=MOST_FORCES)  # Since the last observation.
        self._transforms = Transforms()
        self._newest: dict[str, tuple[Any, float]] = {}
        self._topics: dict[str, str] = {}
        self._readings: dict[str, Any] = {}  # Decoded only when asked for, and only once.
        self._switches: dict[str, bool] = {}  # As they are now.
        self._unobserved: dict[str, bool] = {}  # Whether each was on at all since the last observation.
        self._localised_s = -math.inf
        self.unplaced: dict[str, str] = {}  # Why it is not known where a lidar's rays start, by role.
        self.stamps: dict[str, Stamps] = {}  # By role.
        self.odometry_frames = OdometryFrames(self._transforms)
        self.undecodable: dict[str, str] = {}  # What the last observation had to drop, and why, by role.

    def receive(self, role: str, message: Any, arrival_s: float, topic: str = "") -> None:
        """A second lidar's `role` is "scan2". An image's `topic` tells whether it is rectified."""
        if role == "tf":
            self._transforms.add(message, arrival_s)
            return
        if role in SWITCH_ROLES:
            self._switches[role] = bool(message.data)
            self._unobserved[role] = self._unobserved.get(role) or bool(message.data)
            return
        stamps = self.stamps.setdefault(role, Stamps(self._is_live))
        stamp_s = stamps.measured_s(stamped_s(message), arrival_s)
        self._newest[role] = message, stamp_s
        self._topics[role] = topic
        self._readings.pop(role, None)
        if role == "force":
            force = message.wrench.force
            self._forces.append(Force(force.x, force.y, force.z, stamp_s=stamp_s))
        if role == "odometry":
            frame = frame_name(message.header.frame_id)
            base = frame_name(message.child_frame_id) or self.base_frame
            self.odometry_frames.add(frame, base, stamped_s(message) or arrival_s, _flat(message.pose.pose))

    def observe(self, time_s: float) -> Observation:
        readers = {
            "odometry": self._odometry,
            "scan": self._scan,
            "cloud": self._cloud,
            "colour": self._colour,
            "depth": self._depth,
            "force": self._force,
            "sightings": self._sightings,
        }
        self.undecodable = {}
        for role in of_kinds(self._newest, readers):
            if role not in self._readings:
                try:
                    self._readings[role] = readers[kind_of(role)](role, *self._newest[role])
                except InputError as error:
                    self._readings[role] = self._stand_in(role)
                    self.undecodable[role] = str(error)
        # "Nobody" carries no stamp by which the core could tell that it is late.
        if self._readings.get("sightings") == [] and time_s - self._newest["sightings"][1] > OLDEST_S:
            self._readings["sightings"] = None
        readings: dict[str, Any] = {kind: self._of_kind(kind) for kind in readers}
        readings |= self._switches | self._unobserved
        self._unobserved = {}
        self.odometry_frames.update()
        observation = Observation(time_s, **readings, map_from_odom=self._map_from_odom(time_s))
        if "sightings" in self._readings:
            self._readings["sightings"] = None  # Until the next message, nobody has looked.
        return observation

    def _of_kind(self, kind: str) -> Any:
        if kind not in REPEATABLE_KINDS:
            return self._readings.get(kind)
        roles = sorted(of_kinds(self._readings, [kind]), key=lambda role: (len(role), role))
        readings = [self._readings[role] for role in roles if self._readings[role]]
        return readings if len(readings) > 1 else next(iter(readings), None)

    def _stand_in(self, role: str) -> Scan | PointCloud | None:
        """Left out, a live lidar would not be missed. For one without rays, the guard halts."""
        stamp_s = self._newest[role][1]
        if self._is_live and kind_of(role) == "scan":
            return Scan(np.empty(0, np.float32), 0.0, 0.0, 0.0, stamp_s=stamp_s, sensor=sensor_of(role))
        if self._is_live and kind_of(role) == "cloud":
            return PointCloud(
                np.empty((0, 3), np.float32), stamp_s=stamp_s, sensor=sensor_of(role), mount=Mount(z_m=1.0)
            )
        return None

    def _map_from_odom(self, time_s: float) -> Pose | None:
        """From the frame of the odometry's own poses. Live it is given once, so the core times a silence."""
        frames = self.odometry_frames
        heard_s = self._transforms.updated_s.get(frames.name, math.inf)
        if frames.tf_frame:
            heard_s = min(heard_s, frames.matched_s)
        is_news = heard_s != self._localised_s and time_s - heard_s <= LOCALISER_TIMEOUT_S
        self._localised_s = heard_s
        if self._is_live and heard_s < math.inf and not is_news:
            return None
        map_from_tf = self._transforms.map_from(frames.name)
        return map_from_tf and map_from_tf.compose(frames.tf_from_topic)

    @property
    def base_frame(self) -> str:
        """The frame that mounts, sightings and decisions are in."""
        return next(iter(self._transforms.bases(self._odometry_child)), "base_link")

    @property
    def _odometry_child(self) -> str | None:
        return frame_name(self._newest["odometry"][0].child_frame_id) if "odometry" in self._newest else None

    def _odometry(self, role: str, message: Any, stamp_s: float) -> Odometry:
        twist = message.twist.twist
        attitude_rad = self._attitude_rad(message.pose.pose.orientation)
        return Odometry(
            *_flat(message.pose.pose), twist.linear.x, twist.angular.z, *attitude_rad, stamp_s=stamp_s
        )

    def _attitude_rad(self, q: Any) -> tuple[float, float]:
        """The base's roll and pitch. The odometry may be that of a tilted camera or lidar."""
        if not ((q.x or q.y) and 0.5 < math.hypot(q.x, q.y, q.z, q.w) < 2):
            return 0.0, 0.0
        child = self._odometry_child
        mount = self._transforms.mount(child or "", optical=False, base=child) or Mount()
        x, y, z = mount.rotation @ Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix()[2]  # Upwards.
        return (math.atan2(y, z), -math.asin(x)) if z > math.cos(STEEPEST_RAD) else (0.0, 0.0)

    def _scan(self, role: str, message: Any, stamp_s: float) -> Scan:
        mount = self._placed(role, self._mount(message) or _no_transform(message))
        scan = to_scan(message, stamp_s=stamp_s, sensor=sensor_of(role), mount=mount)
        # No scan arrives before its last beam, so such a stamp is not the first beam's, as it should be.
        is_stamped_at_end = self.stamps[role].age_s < scan.duration_s / 2
        return replace(scan, time_step_s=0.0) if is_stamped_at_end else scan

    def _cloud(self, role: str, message: Any, stamp_s: float) -> PointCloud:
        points_m = thinned_cloud(to_points_m(message))  # A recording then holds no more than the core reads.
        return PointCloud(
            points_m, stamp_s=stamp_s, sensor=sensor_of(role), mount=self._placed(role, self._eye(message))
        )

    def _eye(self, cloud: Any) -> Mount | str:
        """Where a cloud's rays start, or why that is unknown. Free floor and drops are told by the rays."""
        frame = frame_name(cloud.header.frame_id)
        if is_common_frame(frame) or self._transforms.is_in_world(
            frame, self.base_frame, self.odometry_frames.name
        ):
            return f"its frame, {frame}, is not the sensor's own, so nothing says where its rays start"
        if not (mount := self._mount(cloud)):
            return _no_transform(cloud)
        if mount.z_m <= LOWEST_SENSOR_M:
            return f"tf puts its frame, {frame}, no higher than the floor, taken to be at {self.base_frame}"
        return mount

    def _placed(self, role: str, mount_or_why: Mount | str) -> Mount | None:
        """A replay goes on without a mount, and a live robot does not."""
        if isinstance(mount_or_why, Mount):
            self.unplaced.pop(role, None)
            return mount_or_why
        self.unplaced[role] = mount_or_why
        if self._is_live:
            raise InputError(mount_or_why)
        return None

    def _colour(self, role: str, message: Any, stamp_s: float) -> ColourImage:
        return ColourImage(
            *self._pinhole(role, message),
            sensor=sensor_of(role),
            **self._origin(message, stamp_s, optical=True),
        )

    def _depth(self, role: str, message: Any, stamp_s: float) -> DepthImage:
        return DepthImage(
            *self._pinhole(role, message),
            sensor=sensor_of(role),
            **self._origin(message, stamp_s, optical=True),
        )

    def _force(self, role: str, message: Any, stamp_s: float) -> Force:
        # A backlog must not pass under the newest stamp.
        recent = [each for each in self._forces if abs(each.measured_s(stamp_s) - stamp_s) <= LEAST_TIMEOUT_S]
        force = mean_force(recent, self._force_range_n)
        self._forces.clear()
        if self._is_live:
            return replace(force, stamp_s=stamp_s, mount=self._required_mount(message))
        return replace(force, **self._origin(message, stamp_s, optical=False))

    def _sightings(self, role: str, message: Any, stamp_s: float) -> list[Sighting]:
        return to_sightings(message, self._required_mount(message), stamp_s)

    def _required_mount(self, message: Any) -> Mount:
        """A message that names no frame is in the base's."""
        if mount := self._mount(message) if message.header.frame_id else Mount():
            return mount
        raise InputError(_no_transform(message))

    def _mount(self, message: Any) -> Mount | None:
        frame = frame_name(message.header.frame_id)
        mount = self._transforms.mount(frame, optical=False, base=self._odometry_child)
        return mount or (Mount() if frame.split("/")[-1] in BASE_FRAMES else None)

    def _origin(self, message: Any, stamp_s: float, optical: bool) -> dict[str, Any]:
        mount = self._transforms.mount(message.header.frame_id, optical=optical, base=self._odometry_child)
        return {"stamp_s": stamp_s, "mount": mount}

    def _pinhole(self, role: str, message: Any) -> tuple[Pixels, Intrinsics | None]:
        pixels = decode(message)
        if f"{role}_info" not in self._newest:
            return pixels, None
        return to_pinhole(pixels, self._newest[f"{role}_info"][0], is_rectified(self._topics[role]))


def to_scan(message: Any, **origin: Any) -> Scan:
    limits = message.angle_min, message.angle_increment, message.range_max, message.range_min
    return Scan(np.asarray(message.ranges), *limits, message.time_increment, **origin)


def to_grid(message: Any) -> Grid:
    info, values = message.info, np.asarray(message.data, np.int8)
    origin = _flat(info.origin)
    if not (0 < values.size == info.width * info.height and 0.001 <= info.resolution <= 10):
        raise InputError(
            f"{values.size} cells of {info.resolution} m are no {info.width} x {info.height} map"
        )
    if not np.isfinite(origin).all():
        raise InputError(f"a map's origin must be finite, got {origin}")
    kinds = [values < 0, values >= SURELY_OCCUPIED, values <= SURELY_FREE]
    cells = np.select(kinds, [UNKNOWN, OCCUPIED, FREE], UNKNOWN).astype(np.int8)
    cell_m = float(str(np.float32(info.resolution)))  # As its YAML file had it.
    return Grid(cells.reshape(info.height, info.width), cell_m, origin)


def _no_transform(message: Any) -> str:
    frame = frame_name(message.header.frame_id) or "(none named)"
    return f"there is no transform from the base to its frame, {frame}"


def _flat(pose: Any) -> Pose:
    q = pose.orientation
    yaw_rad = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
    return Pose(pose.position.x, pose.position.y, yaw_rad)
