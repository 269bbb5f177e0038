"""The space that some sensor has covered."""

import math

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats
from heeler.core.footprint import Footprint
from heeler.core.kinematics import Pose
from heeler.costmap.window import CELL_M, RollingWindow
from heeler.sensors.sweep import Sweep, flanking_rays

SECTORS = 512
# Close by, a camera's view is narrower than the robot. Covering the two slivers would take a quarter turn
# each way, which loses the person. Whatever stands in them is all but touching the robot.
START_LANE_M = 0.25


class ObservedLayer:
    """The circle that the robot starts in counts as covered."""

    def __init__(self, start: Pose, body: Footprint, reach_m: float) -> None:
        self._body = body
        self._window = RollingWindow(reach_m, bool)
        self._window.centre_on(start)
        self._add(Footprint(0.0, 0.0, body.turning_radius_m + CELL_M / 2, 0.0), start)

    def trust_lane(self, start: Pose) -> None:
        body = self._body
        half_length_m = body.half_length_m + START_LANE_M / 2
        ahead_m = body.ahead_m + START_LANE_M / 2
        self._add(Footprint(half_length_m, body.half_width_m, body.rounding_m + CELL_M, ahead_m), start)

    def _add(self, shape: Footprint, pose: Pose) -> None:
        cells = self._window.cells
        rows, columns = np.indices(cells.shape).reshape(2, -1)
        places_m = pose.to_local(self._window.centres_m(np.column_stack([columns, rows])))
        cells |= (shape.clearances_m(places_m) <= 0).reshape(cells.shape)

    def update(self, sweep: Sweep, pose: Pose) -> None:
        self._window.centre_on(pose)
        first_m = pose.to_local(self._window.centres_m(np.zeros(2)))
        _cover(self._window.cells, sweep, first_m[0], first_m[1], float(pose.yaw_rad))

    def frontier_m(self) -> Floats:
        """The centres of the cells that nothing has covered and that border on covered ones."""
        return self._window.centres_m(_frontier(self._window.cells))


@njit(cache=True)
def _cover(covered: Flags, sweep: Sweep, first_x_m: float, first_y_m: float, yaw_rad: float) -> None:
    cos_m, sin_m = CELL_M * math.cos(yaw_rad), CELL_M * math.sin(yaw_rad)
    farthest_m = _farthest_by_sector_m(sweep)
    for row in range(covered.shape[0]):
        for column in range(covered.shape[1]):
            if not covered[row, column]:
                x_m, y_m = first_x_m + column * cos_m + row * sin_m, first_y_m - column * sin_m + row * cos_m
                dx_m, dy_m = x_m - sweep.origin_m[0], y_m - sweep.origin_m[1]
                # Most such cells lie far behind something, which shows without an arctangent.
                if dx_m**2 + dy_m**2 < farthest_m[_sector(dx_m, dy_m)] ** 2:
                    _, _, range_m, clear_m = flanking_rays(
                        sweep.bearings_rad, sweep.spacing_rad, sweep.clear_m, dx_m, dy_m
                    )
                    covered[row, column] = range_m < clear_m


@njit(cache=True, error_model="numpy")
def _sector(x_m: float, y_m: float) -> int:
    """Sectors go round anticlockwise, and are only roughly alike in width."""
    quarters = y_m / (abs(x_m) + abs(y_m) + 1e-12)
    return int((quarters + 1 if x_m > 0 else 3 - quarters) * (SECTORS / 4)) % SECTORS


@njit(cache=True)
def _farthest_by_sector_m(sweep: Sweep) -> Floats:
    """No place in a sector that is farther away than this lies between two clear rays."""
    farthest_m, last = np.zeros(SECTORS), sweep.bearings_rad[-1]
    start = _sector(math.cos(last), math.sin(last))
    for ray, bearing_rad in enumerate(sweep.bearings_rad):
        end = _sector(math.cos(bearing_rad), math.sin(bearing_rad))
        clear_m = min(sweep.clear_m[ray - 1], sweep.clear_m[ray])
        for sector in range(start, start + (end - start) % SECTORS + 1):
            farthest_m[sector % SECTORS] = max(farthest_m[sector % SECTORS], clear_m)
        start = end
    return farthest_m


@njit(cache=True)
def _frontier(covered: Flags) -> Floats:
    size = len(covered)
    cells, count = np.empty((size * size, 2)), 0
    for row in range(size):
        for column in range(size):
            if min(row, column) == 0 or max(row, column) == size - 1:
                borders = covered[row, column]  # Nothing is known beyond the window.
            else:
                above_or_below = covered[row - 1, column] or covered[row + 1, column]
                borders = not covered[row, column] and (
                    above_or_below or covered[row, column - 1] or covered[row, column + 1]
                )
            if borders:
                cells[count, 0], cells[count, 1] = column, row
                count += 1
    return cells[:count]
