"""Poses and velocities of a differential drive in the plane."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from heeler.core.arrays import Floats


class Twist(NamedTuple):
    linear_mps: float = 0.0
    angular_radps: float = 0.0

    def is_finite(self) -> bool:
        return math.isfinite(self.linear_mps) and math.isfinite(self.angular_radps)


STOP = Twist()


class Pose(NamedTuple):
    """Where a frame lies in its parent; also the transform from that frame to the parent."""

    x_m: float = 0.0
    y_m: float = 0.0
    yaw_rad: float = 0.0

    @property
    def position_m(self) -> Floats:
        return np.array(self[:2], dtype=float)

    @property
    def rotation(self) -> Floats:
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return np.array([[cos, -sin], [sin, cos]])

    def to_parent(self, points_m: Floats) -> Floats:
        return points_m @ self.rotation.T + self.position_m

    def to_local(self, points_m: Floats) -> Floats:
        return (points_m - self.position_m) @ self.rotation

    def compose(self, local: "Pose") -> "Pose":
        x_m, y_m = self.to_parent(local.position_m).tolist()
        return Pose(x_m, y_m, wrap(self.yaw_rad + local.yaw_rad))

    def inverse(self) -> "Pose":
        x_m, y_m = self.to_local(np.zeros(2)).tolist()
        return Pose(x_m, y_m, -self.yaw_rad)

    def is_within(self, other: "Pose", most: float) -> bool:
        """Both in metres and in radians."""
        return math.dist(self[:2], other[:2]) <= most and abs(wrap(self.yaw_rad - other.yaw_rad)) <= most

    def towards(self, other: "Pose", share: float) -> "Pose":
        return Pose(
            self.x_m + share * (other.x_m - self.x_m),
            self.y_m + share * (other.y_m - self.y_m),
            wrap(self.yaw_rad + share * wrap(other.yaw_rad - self.yaw_rad)),
        )

    def moved(self, twist: Twist, duration_s: float) -> "Pose":
        x_m, y_m, yaw_rad = advance(*map(float, (*self, *twist, duration_s)))
        return Pose(x_m, y_m, wrap(yaw_rad))


def wrap(angle_rad: float) -> float:
    return (angle_rad + math.pi) % math.tau - math.pi


@njit(cache=True)
def advance(
    x_m: float, y_m: float, yaw_rad: float, linear_mps: float, angular_radps: float, duration_s: float
) -> tuple[float, float, float]:
    """The pose at the end of an arc."""
    half_turn_rad = angular_radps * duration_s / 2
    chord_m = linear_mps * duration_s
    if abs(half_turn_rad) > 1e-6:
        chord_m *= math.sin(half_turn_rad) / half_turn_rad
    heading_rad = yaw_rad + half_turn_rad
    return (
        x_m + chord_m * math.cos(heading_rad),
        y_m + chord_m * math.sin(heading_rad),
        heading_rad + half_turn_rad,
    )


@njit(cache=True)
def approach(now: float, wanted: float, most: float) -> float:
    """One step from `now` towards `wanted`, of at most `most`."""
    return min(max(wanted, now - most), now + most)
