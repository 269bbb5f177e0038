"""What stands in the way that the map does not show: a shut door, a box, a person."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numba import njit

from heeler.behaviours.find.home import Home
from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.grid import Grid
from heeler.costmap.obstacle_layer import ObstacleLayer
from heeler.sensors.range_sensors import SensorKey
from heeler.sensors.scan_motion import Placed

UNMAPPED_BY_M = 0.15  # Nearer to a wall, a hit is that wall seen with the localiser's error.
SMEAR_M = 0.05  # By which the localiser's wandering thickens what is remembered.
BODY_M = 0.25
WITHIN_M = 5.0
SHADE_M = 0.15  # Round each hit, so that no sight line slips between a door and its frame.


class Blockages:
    """Each stays until the lidar sees through it.

    The costmap will not do: it forgets what is a few metres off, and it shows who is in a private zone.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._seen: dict[SensorKey, ObstacleLayer] = defaultdict(lambda: ObstacleLayer(reach_m=np.inf))
        self._felt_m: Floats = np.empty((0, 2))
        self.points_m: Floats = self._felt_m
        self.sight = Grid(home.opaque.cells, home.grid.cell_m, home.grid.origin)  # With these drawn in.

    def update(self, lidars: Mapping[SensorKey, Placed]) -> None:
        """The sweeps are placed on the map."""
        for lidar, (sweep, pose, _) in lidars.items():
            hits_m = sweep.hits_m[:, :2]
            is_new = self._home.grid.clearance_at_m(pose.to_parent(hits_m)) >= UNMAPPED_BY_M
            is_new &= np.hypot(*hits_m.T) < WITHIN_M
            if is_new.any() or len(self._seen[lidar].points_m):
                self._seen[lidar].update(sweep.with_hits(is_new), pose)
                self._redraw()

    def suppose(self, place_m: Floats) -> None:
        """Something holds the robot here that the lidar does not show."""
        self._felt_m = np.vstack([self._felt_m, place_m])
        self._redraw()

    def forget(self) -> None:
        self._seen.clear()
        self._felt_m = self._felt_m[:0]
        self._redraw()

    def is_near(self, place_m: Floats) -> bool:
        """Whether the lidar has met something where a body at this place would be."""
        return bool((np.hypot(*(self.points_m - place_m).T) < BODY_M).any())

    def spots(self) -> Ints:
        """Those of the home's spots that something stands on or beside."""
        spots_m = self._home.spots_m
        return np.flatnonzero(
            _clearance_m(spots_m, np.full(len(spots_m), np.inf), self.points_m, 2 * BODY_M)
            < BODY_M + 2 * SMEAR_M
        )

    def clearance_m(self, nodes: Ints | None = None) -> Floats:
        """Of some nodes of the roadmap, or of all."""
        roadmap, among = self._home.roadmap, slice(None) if nodes is None else nodes
        return _clearance_m(
            roadmap.points_m[among], roadmap.clearance_m[among], self.points_m, roadmap.comfort_m
        )

    def _redraw(self) -> None:
        grid, reach = self._home.opaque, round(SHADE_M / self._home.grid.cell_m)
        _shade(self.sight.blocked, grid.to_cells(self.points_m), reach, grid.blocked, False)
        self.points_m = np.vstack([self._felt_m, *(seen.points_m for seen in self._seen.values())])
        _shade(self.sight.blocked, grid.to_cells(self.points_m), reach, grid.blocked, True)


@njit(cache=True)
def _shade(blocked: Flags, cells: Floats, reach: int, mapped: Flags, is_on: bool) -> None:
    for point in range(len(cells)):
        x, y = int(cells[point, 0]), int(cells[point, 1])
        for row in range(max(y - reach, 0), min(y + reach + 1, blocked.shape[0])):
            for column in range(max(x - reach, 0), min(x + reach + 1, blocked.shape[1])):
                blocked[row, column] = is_on or mapped[row, column]


@njit(cache=True)
def _clearance_m(nodes_m: Floats, mapped_m: Floats, points_m: Floats, within_m: float) -> Floats:
    clearance_m, points_m = mapped_m.copy(), points_m[np.argsort(points_m[:, 0])]
    xs_m = points_m[:, 0].copy()
    for node in range(len(nodes_m)):
        x_m, y_m = nodes_m[node, 0], nodes_m[node, 1]
        for point in range(np.searchsorted(xs_m, x_m - within_m), len(xs_m)):
            if xs_m[point] > x_m + within_m:
                break
            if abs(points_m[point, 1] - y_m) < within_m:
                apart_m = np.sqrt((xs_m[point] - x_m) ** 2 + (points_m[point, 1] - y_m) ** 2) + SMEAR_M
                clearance_m[node] = min(clearance_m[node], apart_m)
    return clearance_m
