"""The no-go and privacy zones, which no sensor can see."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from heeler.core.arrays import Floats, Ints
from heeler.core.footprint import Footprint
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose
from heeler.costmap.window import CELL_M, outline

CELLS = 240
REDRAWN_AFTER_M = 1.0


class KeepoutLayer:
    """A zone that the robot finds itself in does not count until it has left."""

    def __init__(self, body: Footprint) -> None:
        self._body = body
        self._zones: Sequence[Grid] = ()
        self._window: Grid | None = None  # Its cells number the zones, from 1.
        self._edges_m: Floats = np.empty((0, 2))
        self._zone_of_edge: Ints = np.empty(0, dtype=int)
        self._leaving_at_m: Floats | None = None
        self.points_m: Floats = np.empty((0, 2))

    def update(self, zones: Sequence[Grid], on_map: Pose | None, pose: Pose) -> None:
        """`on_map` and `pose` are the robot's, in the map's frame and in the odometry's."""
        if not zones or on_map is None:
            self.points_m = np.empty((0, 2))
            return
        window = self._window_about(zones, on_map.position_m)
        local_m = on_map.to_local(self._edges_m)
        if _zone_at(window, on_map.position_m):
            self._leaving_at_m = on_map.position_m
        is_left = self._zone_of_edge == (
            0 if self._leaving_at_m is None else _zone_at(window, self._leaving_at_m)
        )
        if (
            not _zone_at(window, on_map.position_m)
            and (self._body.clearances_m(local_m[is_left]) > CELL_M).all()
        ):
            self._leaving_at_m = None
            is_left[:] = False
        self.points_m = pose.to_parent(local_m[~is_left])

    def _window_about(self, zones: Sequence[Grid], robot_m: Floats) -> Grid:
        half_m = CELLS * CELL_M / 2
        window = self._window
        if (
            window
            and zones is self._zones
            and math.dist(window.origin[:2], robot_m - half_m) < REDRAWN_AFTER_M
        ):
            return window
        corner_m = np.round(robot_m / CELL_M) * CELL_M - half_m
        window = Grid(np.zeros((CELLS, CELLS), np.int32), CELL_M, Pose(*corner_m))
        is_zone = np.logical_or.reduce([zone.on_cells_of(window) for zone in zones]).view(np.uint8)
        window.cells[:] = cv2.connectedComponents(is_zone)[1]
        rows, columns = outline(is_zone)
        self._edges_m = window.centres_m(rows, columns)
        self._zone_of_edge = window.cells[rows, columns]
        self._zones, self._window = zones, window
        return window


def _zone_at(window: Grid, place_m: Floats) -> int:
    column, row = np.floor(window.to_cells(place_m)).astype(int).clip(0, CELLS - 1)
    return int(window.cells[row, column])
