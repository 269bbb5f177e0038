"""Evidence of people as 3D Gaussians about the top of the head, in the odometry frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Flags, Floats
from heeler.core.boxes import Box
from heeler.core.boxes3d import Box3d
from heeler.core.kinematics import Pose
from heeler.core.observation import Sighting
from heeler.tracking.kalman import UNKNOWN_HEIGHT_M2

USUAL_COVARIANCE_M2 = np.eye(2) * 0.08**2
LEAST_VARIANCE_M2 = 0.005**2
HEIGHT_VARIANCE_M2 = 0.25**2  # Wide, as an occluder or the picture's edge often cuts the head off.
FARTHEST_M = 100.0
TWICE_WITHIN_M = 0.25  # No two people stand this close.
TWICE_GATE = 6.0
NESTED_SHARE = 0.8
SURE_RANGE_M = (0.8, 5.0)  # Where a camera would not overlook someone.


@dataclass(frozen=True, eq=False)
class Cue:
    position_m: Floats  # (3,)
    covariance_m2: Floats  # (3, 3)
    label: str | None = None
    is_not: str | None = None  # A label that its sensor knows to be someone else's.
    box: Box | None = None
    body: Box3d | None = None
    appearance: Floats | None = None  # Of unit length.
    is_guess: bool = False  # Its label is a camera's, by sight, so the tracks may refuse it.
    resemblance: float | None = None  # Log-odds from looks alone that this is whom its camera knows.


class View(NamedTuple):
    """Where a camera looked."""

    camera: Pose
    field_of_view_rad: float

    def covers(self, points_m: Floats) -> Flags:
        ahead_m, left_m = self.camera.to_local(points_m).T
        ranges_m = np.hypot(ahead_m, left_m)
        is_central = np.abs(np.arctan2(left_m, ahead_m)) < 0.45 * self.field_of_view_rad
        return is_central & (ranges_m > SURE_RANGE_M[0]) & (ranges_m < SURE_RANGE_M[1])


@dataclass(frozen=True, eq=False)
class Batch:
    """What one sensor saw at one instant: legs, or else cues."""

    stamp_s: float
    period_s: float = 0.0  # The usual time between that sensor's batches.
    cues: Sequence[Cue] = ()
    legs: Floats | None = None  # As `LegFinder.find` gives them.
    view: View | None = None
    has_odometry: bool = True
    sensor: str | None = None  # The name of a source of sightings.
    ids: dict[int, int] = field(default_factory=dict)  # Of the tracks it began, kept for a second pass.


def to_cue(sighting: Sighting, robot: Pose, usual_height_m: float) -> Cue | None:
    """None for a sighting that is not finite, or is absurd."""
    flat_m2 = USUAL_COVARIANCE_M2 if sighting.covariance_m2 is None else sighting.covariance_m2
    (xx, xy), (_, yy) = np.asarray(flat_m2, float).tolist()
    if not (math.hypot(sighting.x_m, sighting.y_m) < FARTHEST_M and 0 <= xx < 1e4 and 0 <= yy < 1e4):
        return None
    if not abs(xy) <= math.sqrt(xx * yy) + 1e-9:
        return None
    sensor = robot.compose(sighting.mount.pose) if sighting.mount else robot
    cos, sin = math.cos(sensor.yaw_rad), math.sin(sensor.yaw_rad)
    rotation = np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])
    z_m, zz = usual_height_m, UNKNOWN_HEIGHT_M2
    if sighting.z_m is not None and abs(sighting.z_m) < FARTHEST_M:
        z_m, zz = sighting.z_m, HEIGHT_VARIANCE_M2
    local_m2 = ((xx + LEAST_VARIANCE_M2, xy, 0.0), (xy, yy + LEAST_VARIANCE_M2, 0.0), (0.0, 0.0, zz))
    body = sighting.body
    return Cue(
        position_m=rotation @ (sighting.x_m, sighting.y_m, z_m) + (sensor.x_m, sensor.y_m, 0.0),
        covariance_m2=rotation @ local_m2 @ rotation.T,
        label=sighting.label or None,
        box=sighting.box,
        body=body.to_parent(sensor) if body and all(abs(value) < FARTHEST_M for value in body) else None,
        appearance=None if sighting.appearance is None else unit(np.asarray(sighting.appearance, float)),
    )


def unit(vector: Floats) -> Floats | None:
    length = math.hypot(*vector.tolist())
    return vector / length if 0 < length < math.inf else None


def intersect(a: Cue, b: Cue) -> Cue:
    """Covariance intersection (Volkhardt and Gross, Eq. 2-4), for two reports whose errors may be shared."""
    size_a, size_b = np.linalg.det(a.covariance_m2), np.linalg.det(b.covariance_m2)
    weight = size_a / (size_a + size_b)
    from_a, from_b = (1 - weight) * np.linalg.inv(a.covariance_m2), weight * np.linalg.inv(b.covariance_m2)
    covariance_m2 = np.linalg.inv(from_a + from_b)
    return replace(
        a,
        position_m=covariance_m2 @ (from_a @ a.position_m + from_b @ b.position_m),
        covariance_m2=covariance_m2,
        label=a.label or b.label,
        is_guess=a.is_guess or b.is_guess,
    )


def join_repeats(cues: Sequence[Cue]) -> list[Cue]:
    """One cue a person. A Kalman filter would take a second report for fresh evidence."""
    joined: list[tuple[list[float], Cue]] = []
    for cue in cues:
        place_m = cue.position_m[:2].tolist()
        for i, (other_m, other) in enumerate(joined):
            is_near = math.dist(place_m, other_m) < TWICE_WITHIN_M
            if (is_near or is_nested(cue.box, other.box)) and _may_be_one(cue, other):
                joined[i] = other_m, intersect(other, cue)
                break
        else:
            joined.append((place_m, cue))
    return [cue for _, cue in joined]


def is_nested(inner: Box | None, outer: Box | None) -> bool:
    if inner is None or outer is None:
        return False
    return bool(boxes.share_inside(np.array(inner), np.array(outer)) > NESTED_SHARE)


def _may_be_one(a: Cue, b: Cue) -> bool:
    if (a.label and b.label and a.label != b.label) or any(
        label and label == other.is_not for label, other in ((a.label, b), (b.label, a))
    ):
        return False
    offset_m = a.position_m - b.position_m
    return bool(offset_m @ np.linalg.solve(a.covariance_m2 + b.covariance_m2, offset_m) < TWICE_GATE)
