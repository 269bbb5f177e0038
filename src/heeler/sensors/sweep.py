"""What one reading of a range sensor shows of the space around it."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats, Ints

RING_M = 0.05
WIDEST_BLIND_GAP_M = 0.1  # Between rays that are further apart than this, a leg could hide.
PAST_BY_M = 0.05  # Rays must end this far past a place to show that it is empty.
VIEW_EDGE = 0.05  # Slopes this near the top or bottom of the view count as outside it.
UNKNOWN, NO_RETURN, DROP, FLOOR = range(4)  # What a ring of a ray shows of the floor. The higher one wins.
NO_FLOOR_VIEW = np.zeros((0, 0), dtype=np.int8)


class Sweep(NamedTuple):
    """A fan of rays seen from above, in the robot's frame. Every range sensor comes down to it."""

    origin_m: Floats  # x, y, z
    bearings_rad: Floats  # (rays,), rising, within one turn
    spacing_rad: float  # between neighbours where none is missing
    clear_m: Floats  # (rays,), how far each is free
    slopes: Floats  # (rays, 2), the least and greatest rise per metre that each has in view
    upright_clear_m: Floats  # (rays,), how far each is free of whatever could be someone standing
    floor: Ints  # (rays, rings); empty for a sensor that does not look at the floor
    has_hit: Flags  # (rays,)
    hits_m: Floats  # (hits, 3), in the order of their rays, with heights from the ground
    is_thin: Flags  # (hits,), shown by a single ray: it may be false, and the next reading may miss it
    # (hits, 3), a part of the same thing that stays in view, or NaN. A heel goes when its trunk does.
    anchors_m: Floats

    @classmethod
    def of_plane(cls, origin_m: Floats, bearings_rad: Floats, spacing_rad: float, clear_m: Floats) -> "Sweep":
        """A flat fan without hits. Its plane stands for every height."""
        slopes = np.tile([-math.inf, math.inf], (len(clear_m), 1))
        nowhere = np.zeros((0, 3))
        return cls(
            origin_m,
            bearings_rad,
            spacing_rad,
            clear_m,
            slopes,
            upright_clear_m=clear_m,
            floor=NO_FLOOR_VIEW,
            has_hit=np.zeros(len(clear_m), dtype=bool),
            hits_m=nowhere,
            is_thin=np.zeros(0, dtype=bool),
            anchors_m=nowhere,
        )

    def with_hits(self, kept: Flags) -> "Sweep":
        """The other hits' rays still end where they did, so what is remembered there stays."""
        has_hit = self.has_hit.copy()
        has_hit[self.has_hit] = kept
        return self._replace(
            has_hit=has_hit,
            hits_m=self.hits_m[kept],
            is_thin=self.is_thin[kept],
            anchors_m=self.anchors_m[kept],
        )


@njit(cache=True, inline="always")
def flanking_rays(
    bearings_rad: Floats, spacing_rad: float, clears_m: Floats, x_m: float, y_m: float
) -> tuple[int, int, float, float]:
    """The rays either side of a point, its range, and how far both are clear (-1 if too far apart)."""
    range_m = math.sqrt(x_m * x_m + y_m * y_m)
    bearing_rad = math.atan2(y_m, x_m)
    count = len(bearings_rad)
    left = int(min(max((bearing_rad - bearings_rad[0]) / spacing_rad + 1, 0), count))  # If none is missing.
    while left > 0 and bearings_rad[left - 1] >= bearing_rad:
        left -= 1
    while left < count and bearings_rad[left] < bearing_rad:
        left += 1
    right = left - 1 if left else count - 1
    left *= left < count
    apart_rad = bearings_rad[left] - bearings_rad[right] + math.tau * (left <= right)
    neighbours = apart_rad < min(1.5 * spacing_rad, 0.2)
    if neighbours or (apart_rad < 0.5 and apart_rad * range_m < WIDEST_BLIND_GAP_M):
        return left, right, range_m, min(clears_m[left], clears_m[right])
    return left, right, range_m, -1.0


@njit(cache=True)
def sees_through(sweep: Sweep, points_m: Floats, room_m: float) -> Flags:
    """Which points have only empty space within `room_m`.

    Points (n, 3) must also be in view at their height. A point with NaN in it is never seen through.
    """
    origin_m, bearings_rad, spacing_rad, clears_m, slopes = sweep[:5]
    is_empty = np.zeros(len(points_m), dtype=np.bool_)
    for i in range(len(points_m)):
        x_m = points_m[i, 0] - origin_m[0]
        y_m = points_m[i, 1] - origin_m[1]
        range_m = math.sqrt(x_m * x_m + y_m * y_m)
        if not range_m > room_m:
            continue
        samples = math.ceil(room_m / (range_m * spacing_rad))
        for sample in range(-samples, samples + 1):
            aside = room_m / range_m * sample / max(samples, 1)
            ray, _, _, clear_m = flanking_rays(
                bearings_rad, spacing_rad, clears_m, x_m - aside * y_m, y_m + aside * x_m
            )
            is_empty[i] = range_m + max(room_m, PAST_BY_M) < clear_m
            if points_m.shape[1] > 2:
                slope = (points_m[i, 2] - origin_m[2]) / range_m
                is_empty[i] &= slopes[ray, 0] + VIEW_EDGE < slope < slopes[ray, 1] - VIEW_EDGE
            if not is_empty[i]:
                break
    return is_empty
