"""A spinning lidar at shin height."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats
from heeler.core.grid import Grid, _cast, cast_at_circles
from heeler.core.kinematics import STOP, Pose, wrap
from heeler.core.observation import Scan
from heeler.sim.flaws import CLEAN, Flaws
from heeler.sim.timeline import Snapshot
from heeler.sim.walkers import LEG_RADIUS_M

HEIGHT_M = 0.2
SECTORS = 24  # Within one, the robot turns but is taken not to travel.
STRAYS_M = (0.15, 3.0)
EDGES_M = (0.15, 2.0)  # Surfaces that are further apart give two echoes, which a lidar tells apart.


@dataclass(frozen=True)
class Lidar:
    beams: int = 360
    field_of_view_rad: float = math.tau
    range_m: float = 8.0
    noise_m: float = 0.01

    @cached_property
    def bearings_rad(self) -> Floats:
        return np.linspace(-0.5, 0.5, self.beams, endpoint=False) * self.field_of_view_rad

    def sweep_s(self, period_s: float) -> float:
        return period_s * self.field_of_view_rad / math.tau

    def scan(self, pose: Pose, grid: Grid, legs_m: Floats, rng: np.random.Generator) -> Scan:
        """Without flaws, and in an instant."""
        still = Snapshot(0.0, pose, 0.0, pose, STOP, legs_m, legs_m)
        return self.sweep(still, still, grid, rng, CLEAN)

    def sweep(
        self, first: Snapshot, last: Snapshot, grid: Grid, rng: np.random.Generator, flaws: Flaws
    ) -> Scan:
        """`first` and `last` are the world at the sweep's start and at its end."""
        turn_rad = wrap(last.pose.yaw_rad - first.pose.yaw_rad)
        yaw_rad = first.pose.yaw_rad + flaws.lidar_yaw_error_rad
        eyes_m = np.array([first.pose[:2], last.pose[:2]], dtype=float)
        ranges_m, is_leg = _trace(
            grid.blocked,
            grid.to_cells(eyes_m),
            grid.cell_m,
            grid.origin.yaw_rad,
            eyes_m,
            first.legs_m if first.legs_m.shape == last.legs_m.shape else last.legs_m,
            last.legs_m,
            yaw_rad + self.bearings_rad + turn_rad * self._shares,
            float(self.range_m),
        )
        if pitch_rad := (first.pitch_rad + last.pitch_rad) / 2:
            falls = np.maximum(math.tan(pitch_rad) * self._cosines, 1e-9)
            ranges_m = np.minimum(ranges_m, HEIGHT_M / falls)  # Beams that dip end on the floor.
        _spoil(
            ranges_m,
            np.where(is_leg, flaws.trouser_share + flaws.lost_share, flaws.lost_share),
            flaws.mixed_share,
            flaws.stray_share,
            float(self.range_m),
            rng.random((self.beams, 4)),
        )
        ranges_m += rng.normal(0, self.noise_m, self.beams)
        ranges_m[ranges_m >= self.range_m] = np.inf
        return Scan(
            ranges_m,
            self.bearings_rad[0],
            self.field_of_view_rad / self.beams,
            self.range_m,
            time_step_s=(last.time_s - first.time_s) / self.beams,
        )

    @cached_property
    def _shares(self) -> Floats:
        return np.arange(self.beams) / self.beams

    @cached_property
    def _cosines(self) -> Floats:
        return np.cos(self.bearings_rad)


@njit(cache=True)
def _trace(
    blocked: Flags,
    eyes_cells: Floats,
    cell_m: float,
    grid_yaw_rad: float,
    eyes_m: Floats,
    first_legs_m: Floats,
    last_legs_m: Floats,
    bearings_rad: Floats,
    most_m: float,
) -> tuple[Floats, Flags]:
    """Each beam's range, and whether it ends on a leg."""
    beams = len(bearings_rad)
    ranges_m, is_leg = np.empty(beams), np.empty(beams, np.bool_)
    legs_m = np.empty_like(first_legs_m)
    for sector in range(SECTORS):
        start, end = sector * beams // SECTORS, (sector + 1) * beams // SECTORS
        late = (sector + 0.5) / SECTORS
        early = 1 - late
        column = early * eyes_cells[0, 0] + late * eyes_cells[1, 0]
        row = early * eyes_cells[0, 1] + late * eyes_cells[1, 1]
        for leg, axis in np.ndindex(legs_m.shape):
            at_first_m = first_legs_m[leg, axis] - eyes_m[0, axis]
            legs_m[leg, axis] = early * at_first_m + late * (last_legs_m[leg, axis] - eyes_m[1, axis])
        own_rad = bearings_rad[start:end]
        to_walls = _cast(
            blocked, True, column, row, own_rad - grid_yaw_rad, np.full(end - start, most_m / cell_m)
        )
        to_legs_m = cast_at_circles(legs_m, LEG_RADIUS_M, own_rad)
        for beam in range(end - start):
            ranges_m[start + beam] = min(to_walls[beam] * cell_m, to_legs_m[beam])
            is_leg[start + beam] = to_legs_m[beam] < to_walls[beam] * cell_m
    return ranges_m, is_leg


@njit(cache=True)
def _spoil(
    ranges_m: Floats, lost_shares: Floats, mixed_share: float, stray_share: float, most_m: float, lots: Floats
) -> None:
    """`lots` has four uniform numbers for each beam."""
    before_m = ranges_m[0]
    for beam, true_m in enumerate(ranges_m):
        mixed, stray, lost, amount = lots[beam, 0], lots[beam, 1], lots[beam, 2], lots[beam, 3]
        is_edge = max(true_m, before_m) < most_m and EDGES_M[0] < abs(true_m - before_m) < EDGES_M[1]
        if is_edge and mixed < mixed_share:
            ranges_m[beam] = true_m + amount * (before_m - true_m)
        if lost < lost_shares[beam]:
            ranges_m[beam] = np.inf
        if stray < stray_share:
            ranges_m[beam] = min(true_m, STRAYS_M[0] + amount * (STRAYS_M[1] - STRAYS_M[0]))
        before_m = true_m
