"""The room as the predictor sees it: a grid, and a force in which obstacles repel and the goal attracts."""

import math

import cv2
import numpy as np

from heeler.core.arrays import Flags, Floats
from heeler.core.config import Config
from heeler.core.errors import InputError
from heeler.core.grid import OCCUPIED, Grid
from heeler.core.kinematics import Pose
from heeler.costmap.payload import handle_m
from heeler.planning.routes import Roadmap

SIDE_CELLS, CELL_M = 100, 0.1
HALF_SIDE_M = SIDE_CELLS * CELL_M / 2
REPULSION_NM, REPELS_WITHIN_M = 3.0, 3.0
ATTRACTION_N, WAYPOINT_M = 5.0, 1.2
REPLAN_S = 1.0
JOINING = np.ones((3, 3), np.uint8)  # Cells up to 0.3 m apart are one obstacle.


def occupancy(points_m: Floats) -> Flags:
    places = np.floor((points_m + HALF_SIDE_M) / CELL_M).astype(int)
    columns, rows = places[((places >= 0) & (places < SIDE_CELLS)).all(axis=1)].T
    cells = np.zeros((SIDE_CELLS, SIDE_CELLS), dtype=bool)
    cells[rows, columns] = True
    return cells


class Environment:
    """Forces act on the partner's end of the load, along the robot's axes."""

    def __init__(self, config: Config, goal_m: Floats | None) -> None:
        """`goal_m` is in the odometry frame."""
        self._goal_m, self._end_m = goal_m, np.array([handle_m(config), 0.0])
        self._radius_m = config.robot.footprint.turning_radius_m + 0.3
        self._route_m: Floats = np.empty((0, 2))
        self._planned_s = -math.inf

    def goal(self, pose: Pose) -> tuple[float, float]:
        """Range and bearing."""
        if self._goal_m is None:
            return math.nan, math.nan
        x_m, y_m = pose.to_local(self._goal_m) - self._end_m
        return math.hypot(x_m, y_m), math.atan2(y_m, x_m)

    def force_n(self, cells: Flags, pose: Pose, now_s: float) -> Floats:
        if self._goal_m is None:
            return self._repulsion_n(cells)
        if not 0 <= now_s - self._planned_s < REPLAN_S - 1e-6:
            self._route_m = pose.to_parent(self._plan_m(cells, pose.to_local(self._goal_m)))
            self._planned_s = now_s
        return self._repulsion_n(cells) + self._attraction_n(pose)

    def _repulsion_n(self, cells: Flags) -> Floats:
        """Each cluster pushes from its nearest cell, in inverse proportion to the distance."""
        _, clusters = cv2.connectedComponents(cv2.dilate(cells.view(np.uint8), JOINING))
        rows, columns = np.divmod(np.flatnonzero(cells), SIDE_CELLS)
        away_m = self._end_m + HALF_SIDE_M - (np.column_stack([columns, rows]) + 0.5) * CELL_M
        distances_m = np.maximum(np.hypot(*away_m.T), CELL_M)
        near = np.argsort(distances_m)[: np.count_nonzero(distances_m < REPELS_WITHIN_M)]
        nearest = near[np.unique(clusters[rows[near], columns[near]], return_index=True)[1]]
        return REPULSION_NM * (away_m[nearest] / distances_m[nearest, None] ** 2).sum(axis=0)

    def _attraction_n(self, pose: Pose) -> Floats:
        ways_m = pose.to_local(self._route_m) - self._end_m
        distances_m = np.hypot(*ways_m.T)
        nearest = distances_m.argmin()
        beyond = np.flatnonzero(distances_m[nearest:] > WAYPOINT_M)
        waypoint = nearest + beyond[0] if len(beyond) else -1
        return ATTRACTION_N * ways_m[waypoint] / max(distances_m[waypoint], WAYPOINT_M)

    def _plan_m(self, cells: Flags, goal_m: Floats) -> Floats:
        """The best way through what the lidar shows, on coarser cells, and straight on from there."""
        coarse = cells.reshape(SIDE_CELLS // 2, 2, SIDE_CELLS // 2, 2).any(axis=(1, 3))
        grid = Grid(np.where(coarse, OCCUPIED, 0), 2 * CELL_M, Pose(-HALF_SIDE_M, -HALF_SIDE_M))
        try:
            roadmap = Roadmap(grid, self._radius_m, comfort_m=1.2)
        except InputError:
            return goal_m[None]
        start, end = (int(np.hypot(*(roadmap.points_m - at_m).T).argmin()) for at_m in (self._end_m, goal_m))
        return np.vstack([*roadmap.routes_to(end, [start]), goal_m])
