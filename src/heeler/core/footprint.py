"""The robot's outline, and how far points are from it."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from heeler.core.arrays import Floats


class Footprint(NamedTuple):
    """A rectangle grown by `rounding_m`, which describes round and square bases alike."""

    half_length_m: float
    half_width_m: float
    rounding_m: float
    ahead_m: float  # of the axle, to the body's centre

    @property
    def turning_radius_m(self) -> float:
        """Of the circle that the body sweeps as it turns on the spot."""
        return math.hypot(self.half_length_m + abs(self.ahead_m), self.half_width_m) + self.rounding_m

    def clearances_m(self, points_m: Floats) -> Floats:
        """For points (n, 2) in the robot's frame; negative inside the body."""
        return _clearances_m(self, np.array(points_m, dtype=np.float64, order="C"))

    def edge_m(self, bearings_rad: Floats, origin_m: Floats | None = None) -> Floats:
        """Where rays from a point of the body (its centre, unless given) leave it, as points (n, 2)."""
        directions = np.column_stack([np.cos(bearings_rad), np.sin(bearings_rad)])
        points_m = np.zeros_like(directions) + ((self.ahead_m, 0.0) if origin_m is None else origin_m)
        for _ in range(30):  # No step overshoots, as each is the depth below the surface.
            points_m += directions * np.maximum(-self.clearances_m(points_m), 0)[:, None]
        return points_m


@njit(cache=True, inline="always")
def clearance_m(body: Footprint, x_m: float, y_m: float) -> float:
    along_m, across_m = abs(x_m - body.ahead_m) - body.half_length_m, abs(y_m) - body.half_width_m
    outside_m = math.sqrt(max(along_m, 0.0) ** 2 + max(across_m, 0.0) ** 2)
    return outside_m + min(max(along_m, across_m), 0.0) - body.rounding_m


@njit(cache=True)
def _clearances_m(body: Footprint, points_m: Floats) -> Floats:
    result = np.empty(len(points_m))
    for i in range(len(points_m)):
        result[i] = clearance_m(body, points_m[i, 0], points_m[i, 1])
    return result
