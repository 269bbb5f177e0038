"""A laser scan as a sweep."""

import math

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats
from heeler.core.config import Config
from heeler.core.kinematics import Pose
from heeler.core.observation import Mount, Scan
from heeler.sensors.sweep import Sweep

AT_THE_AXLE = Mount()
RANGE_NOISE_M = 0.04  # Neighbouring returns from one surface may differ by this much.
FLATTEST_RAD = math.radians(10)  # A surface that is met at less shows as separate returns.
SUPPORTING_BEAMS = 2  # Either side, as one may be lost on dark cloth.
SMOOTHED_BEAMS, SMOOTHED_M = 4, 0.03
POST_BEAMS = 2.5  # Either side of one that hit the robot itself.


class LidarReader:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._body = config.robot.footprint
        self._posts_rad: Floats | None = None

    def read(self, scan: Scan, moved: Pose | None = None, up: Floats | None = None) -> Sweep | None:
        """None if the scan proves nothing. The robot `moved` during it, and `up` is its attitude."""
        header = (scan.angle_min_rad, scan.angle_step_rad, scan.range_min_m)
        if not (all(abs(value) < 100 for value in header) and scan.angle_step_rad and scan.range_max_m > 0):
            return None
        mount = scan.mount or AT_THE_AXLE
        spacing_rad = abs(float(scan.angle_step_rad))
        reach_m = float(min(scan.range_max_m, 100.0))
        ranges_m, is_thin = _denoised(np.minimum(self._ranges_m(scan), reach_m), reach_m, spacing_rad)

        angles_rad = scan.angles_rad
        rays = np.column_stack([np.cos(angles_rad), np.sin(angles_rad)]) @ mount.rotation[:, :2].T
        bearings_rad = np.arctan2(rays[:, 1], rays[:, 0])
        ends_m = mount.position_m + rays * ranges_m[:, None]
        is_hit = (ranges_m < reach_m) & self._is_in_the_way(rays[:, 2], ends_m[:, 2])
        if up is not None:  # A base that nods sweeps its lidar across the floor.
            is_hit &= self._is_in_the_way(rays @ up, ends_m @ up)

        too_close = np.isneginf(np.asarray(scan.ranges_m, dtype=float))
        inside = is_hit & (self._body.clearances_m(ends_m[:, :2]) < 0)
        usable = ~np.isnan(ranges_m)
        if not usable.any():
            return None
        usable &= too_close | ~self._hits_itself(inside, angles_rad, spacing_rad)
        if not usable.any():
            return None
        if (touching := inside & usable).any():  # It cannot really be inside, so it is against the body.
            ends_m[touching, :2] = self._body.edge_m(bearings_rad[touching], mount.position_m[:2])

        clear_m = ranges_m * np.hypot(rays[:, 0], rays[:, 1])
        if moved:
            ends_m[:, :2] = _deskewed(ends_m[:, :2], moved)
            x_m, y_m, _ = (ends_m - mount.position_m).T
            bearings_rad, clear_m = np.arctan2(y_m, x_m), np.hypot(x_m, y_m)
        order = np.flatnonzero(usable)[np.argsort(bearings_rad[usable])]
        hits = order[is_hit[order]]
        return Sweep.of_plane(mount.position_m, bearings_rad[order], spacing_rad, clear_m[order])._replace(
            has_hit=is_hit[order],
            hits_m=ends_m[hits],
            is_thin=is_thin[hits],
            anchors_m=np.full((len(hits), 3), np.nan),
        )

    def _ranges_m(self, scan: Scan) -> Floats:
        """Ranges in which NaN proves nothing, and what is too close stands within the least range."""
        ranges_m = np.array(scan.ranges_m, dtype=np.float64)
        too_close = np.isneginf(ranges_m)
        # Filters mask beams with a fixed number beyond the range. A real return from there is like no other.
        is_fixed = (ranges_m == np.roll(ranges_m, 1)) | (ranges_m == np.roll(ranges_m, -1))
        is_fixed |= np.isclose(ranges_m, scan.range_max_m + 1, rtol=1e-6)
        is_masked = is_fixed & np.isfinite(ranges_m) & (ranges_m > scan.range_max_m + RANGE_NOISE_M)
        ranges_m[ranges_m == 0] = np.inf if self._config.guard.zero_range_is_clear else np.nan
        ranges_m[is_masked | (ranges_m < max(scan.range_min_m, 0))] = np.nan
        ranges_m[too_close] = max(scan.range_min_m, 0) / 2
        return ranges_m

    def _is_in_the_way(self, rises: Floats, heights_m: Floats) -> Flags:
        """False where a tilted scanner has hit the floor, or something above the robot."""
        on_floor = (rises < -0.02) & (np.abs(heights_m) < self._config.guard.step_m)
        return ~on_floor & ~((rises > 0.02) & (heights_m > self._config.robot.height_m))

    def _hits_itself(self, inside: Flags, angles_rad: Floats, spacing_rad: float) -> Flags:
        """The robot's own posts are at the angles at which the first scan ended inside it."""
        if self._posts_rad is None:
            self._posts_rad = np.sort(angles_rad[inside] % math.tau)
        if not (len(self._posts_rad) and inside.any()):
            return np.zeros_like(inside)
        posts_rad = np.concatenate([self._posts_rad + turn for turn in (-math.tau, 0, math.tau)])
        first, last = (
            np.searchsorted(posts_rad, angles_rad % math.tau + side * POST_BEAMS * spacing_rad)
            for side in (-1, 1)
        )
        return inside & (last > first)


def _deskewed(ends_m: Floats, moved: Pose) -> Floats:
    """Each beam's end, from the frame that the robot had at that beam into the one at the first."""
    shares = np.arange(len(ends_m)) / len(ends_m)
    places = (ends_m @ (1, 1j)) * np.exp(1j * moved.yaw_rad * shares) + complex(*moved[:2]) * shares
    return np.column_stack([places.real, places.imag])


@njit(cache=True)
def _denoised(ranges_m: Floats, reach_m: float, spacing_rad: float) -> tuple[Floats, Flags]:
    """Each return averaged with those that touch it, and whether no neighbour is on the same surface."""
    smooth_m = ranges_m.copy()
    is_thin = np.ones(len(ranges_m), dtype=np.bool_)
    for beam, range_m in enumerate(ranges_m):
        if not range_m < reach_m:
            continue
        arc_m = range_m * spacing_rad
        sum_m, count = range_m, 1
        for offset in range(1, SMOOTHED_BEAMS + 1):
            before_m = ranges_m[(beam - offset) % len(ranges_m)]
            after_m = ranges_m[(beam + offset) % len(ranges_m)]
            # The adaptive breakpoint test: a surface at a flat angle puts its returns further apart.
            same_m = RANGE_NOISE_M + arc_m / math.tan(FLATTEST_RAD)
            for other_m in (before_m, after_m):
                if offset <= SUPPORTING_BEAMS and other_m < reach_m and abs(other_m - range_m) < same_m:
                    is_thin[beam] = False
            # Only in pairs, so that a slanted wall stays where it is.
            is_straight = abs(before_m + after_m - 2 * range_m) < 2 * RANGE_NOISE_M
            if offset * arc_m < SMOOTHED_M and is_straight and max(before_m, after_m) < reach_m:
                sum_m += before_m + after_m
                count += 2
        smooth_m[beam] = sum_m / count
    return smooth_m, is_thin
