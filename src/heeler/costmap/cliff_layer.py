"""Evidence that there is no floor: drops, and holes where a camera should see floor and gets no return."""

import math

import cv2
import numpy as np
from numba import njit
from scipy.spatial import Delaunay

from heeler.core.arrays import Floats, Ints, Pixels
from heeler.core.kinematics import Pose
from heeler.costmap.window import CELL_M, RollingWindow, outline
from heeler.sensors.sweep import DROP, FLOOR, NO_RETURN, RING_M, Sweep

REACH_M = 5.0
WEIGHED_WITHIN_M = 4.0
# By what a reading shows (rows), the change in a cell's evidence of a drop and of a hole (columns).
# One return proves floor, while glare and noise come and go: they must last to outweigh it.
PER_READING = np.zeros((FLOOR + 1, 2), dtype=np.int8)
PER_READING[NO_RETURN], PER_READING[DROP], PER_READING[FLOOR] = (0, 1), (2, -1), (-1, -3)
LEAST, MOST, BELIEVED = np.array([0, -4]), np.array([5, 4]), np.array([3, 2])
NARROWEST_HOLE, SMALLEST_HOLE = np.ones((2, 2), np.uint8), 11  # In cells. A cat is larger.
NARROWEST_FLOOR_M = 1.5  # Between two drops. Anything narrower is taken for more of the same drop.
SPACING_M = 0.1
WITHIN_M = 3.0
NOWHERE = np.empty((0, 2))


class CliffLayer:
    """Only a sensor that looks at the floor has a say: a level lidar proves nothing about it."""

    def __init__(self) -> None:
        self._window = RollingWindow(REACH_M, np.int8, channels=(2,))
        self.drops_m: Floats = NOWHERE  # The outlines, in the odometry frame.
        self.holes_m: Floats = NOWHERE

    def update(self, sweep: Sweep, pose: Pose, solids_m: Floats) -> None:
        """`solids_m` is what lidars have hit. A dark thing that they show explains the hole behind it."""
        window = self._window
        window.centre_on(pose)
        floor = _without_shadows(sweep, pose.to_local(solids_m))
        eye = pose.to_parent(sweep.origin_m[:2]) / CELL_M - window.corner
        _weigh(window.cells, floor, sweep.bearings_rad + pose.yaw_rad, sweep.spacing_rad, complex(*eye))
        is_drop, is_hole = (window.cells >= BELIEVED[:, None, None]).view(np.uint8)
        drops_m = self._outline_m(is_drop)
        self.drops_m = np.vstack([drops_m, bridges_m(drops_m, pose.position_m)])
        self.holes_m = self._outline_m(_large_holes(is_hole))

    def _outline_m(self, mask: Pixels) -> Floats:
        if not mask.any():
            return NOWHERE
        rows, columns = outline(mask)
        return self._window.centres_m(np.column_stack([columns, rows]))


def _large_holes(is_hole: Pixels) -> Pixels:
    """Shiny floors, and the edges of things, leave small and narrow holes."""
    wide = cv2.dilate(cv2.erode(is_hole, NARROWEST_HOLE, anchor=(0, 0)), NARROWEST_HOLE, anchor=(1, 1))
    if not wide.any():
        return wide
    _, labels, stats, _ = cv2.connectedComponentsWithStats(wide)
    return wide * (stats[:, cv2.CC_STAT_AREA] >= SMALLEST_HOLE).take(np.asarray(labels, int))


@njit(cache=True)
def _without_shadows(sweep: Sweep, solids_m: Floats) -> Ints:
    floor = sweep.floor.copy()
    for i in range(len(solids_m)):
        x_m = solids_m[i, 0] - sweep.origin_m[0]
        y_m = solids_m[i, 1] - sweep.origin_m[1]
        bearing_rad = math.atan2(y_m, x_m)
        first = np.searchsorted(sweep.bearings_rad, bearing_rad - sweep.spacing_rad)
        last = np.searchsorted(sweep.bearings_rad, bearing_rad + sweep.spacing_rad)
        for ray in range(first, last):
            for ring in range(max(int(math.hypot(x_m, y_m) / RING_M) - 1, 0), floor.shape[1]):
                floor[ray, ring] *= floor[ray, ring] != NO_RETURN
    return floor


@njit(cache=True)
def _weigh(evidence: Ints, floor: Ints, bearings_rad: Floats, spacing_rad: float, eye: complex) -> None:
    """Each cell gets one vote from a reading, however many rays fall in it. `eye` is in cells."""
    size = evidence.shape[1]
    shown = np.zeros((size, size), dtype=np.int8)
    strands = math.ceil(2 * WEIGHED_WITHIN_M * min(spacing_rad, 0.2) / CELL_M)  # So that no cell is skipped.
    for ray, bearing_rad in enumerate(bearings_rad):
        for strand in range(strands):
            half_ring = np.exp(1j * (bearing_rad + spacing_rad * ((strand + 0.5) / strands - 0.5)))
            half_ring *= RING_M / CELL_M / 2
            for half in range(2 * round(WEIGHED_WITHIN_M / RING_M)):
                cell = eye + half_ring * (half + 0.5)
                if 0 <= cell.real < size and 0 <= cell.imag < size:
                    row, column = int(cell.imag), int(cell.real)
                    shown[row, column] = max(shown[row, column], floor[ray, half // 2])
    for row in range(size):
        for column in range(size):
            if shown[row, column]:
                for kind in range(2):
                    weighed = evidence[kind, row, column] + PER_READING[shown[row, column], kind]
                    evidence[kind, row, column] = min(max(weighed, LEAST[kind]), MOST[kind])


def bridges_m(drops_m: Floats, robot_m: Floats) -> Floats:
    """Points along the gaps between nearby drops. A camera sees a drop in pieces, and not at all close by."""
    ends_m = _thinned(drops_m[np.hypot(*(drops_m - robot_m).T) < WITHIN_M])
    if len(ends_m) < 4:
        return np.empty((0, 2))
    triangles = Delaunay(ends_m - ends_m[0], qhull_options="QJ").simplices  # Joggled, as an edge is a line.
    sides = np.unique(np.sort(np.dstack([triangles, np.roll(triangles, 1, axis=1)]).reshape(-1, 2)), axis=0)
    starts_m, spans_m = ends_m[sides[:, 0]], ends_m[sides[:, 1]] - ends_m[sides[:, 0]]
    lengths_m = np.hypot(*spans_m.T)[:, None]
    shares = np.arange(SPACING_M, NARROWEST_FLOOR_M, SPACING_M) / lengths_m
    is_between = (shares < 1) & (lengths_m > 3 * SPACING_M) & (lengths_m < NARROWEST_FLOOR_M)
    return _thinned((starts_m[:, None] + shares[..., None] * spans_m[:, None])[is_between])


def _thinned(points_m: Floats) -> Floats:
    return points_m[np.unique(np.floor(points_m / SPACING_M) @ (1, 1e6), return_index=True)[1]]
