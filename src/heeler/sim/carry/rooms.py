"""Furnished rooms with several ways from a start to a goal."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from heeler.core.errors import InputError
from heeler.core.grid import OCCUPIED, Grid
from heeler.core.kinematics import Pose
from heeler.planning.routes import Roadmap

CELL_M = 0.05
AISLE_M = 2.0  # The least gap between two pieces of furniture.
BERTH_M = 0.45  # Beyond the robot's own radius, which a route must leave on each side.
LONGEST_TRIP_M, SHORTEST_TRIP_M = 11.0, 3.0
SHARPEST_BEND_RAD = 1.2
Places = NDArray[np.complex128]


class Room:
    def __init__(self, grid: Grid, radius_m: float, length_m: float, rng: np.random.Generator) -> None:
        """`length_m` is from the robot's axle to the far side of the partner."""
        self.grid, self._map = grid, Roadmap(grid, radius_m + BERTH_M, comfort_m=1.4)
        self._places_m: Places = self._map.points_m @ np.array([1, 1j])
        roomy = np.flatnonzero(self._map.clearance_m >= np.median(self._map.clearance_m))
        for _ in range(50):
            ends = rng.choice(roomy, (8, 2))
            apart_m = np.abs(np.diff(self._places_m[ends]))[:, 0]
            start, self._goal = ends[np.argmax(apart_m * (apart_m < LONGEST_TRIP_M))]
            [way_m] = self._map.routes_to(self._goal, [start])
            beyond = np.flatnonzero(np.linalg.norm(way_m - way_m[0], axis=1) > length_m)
            if len(beyond) and math.dist(way_m[beyond[0]], way_m[-1]) > SHORTEST_TRIP_M:
                x_m, y_m = way_m[beyond[0]] - way_m[0]
                self.start = Pose(way_m[0, 0], way_m[0, 1], math.atan2(y_m, x_m) + rng.uniform(-0.5, 0.5))
                line_m = self.start.to_parent(np.outer(np.linspace(0, length_m, 10), [1, 0]))
                if grid.clearance_at_m(line_m).min() > radius_m + BERTH_M:
                    self.goal_m = way_m[-1]
                    return
        raise InputError("The map has too little free space to carry this load in.")

    def route_from(self, place_m: complex, rng: np.random.Generator, heading_rad: float) -> Places:
        """One of the ways to the goal: it passes a random place, but does not double back."""
        goal_m, away_m = self._places_m[self._goal], np.abs(self._places_m - place_m)
        here = int(away_m.argmin())
        detours = (away_m + np.abs(self._places_m - goal_m)) / abs(goal_m - place_m)
        is_fair = (detours < 1.35) & (self._map.clearance_m > 0.95) & (away_m > 1.5)
        vias = [*rng.permutation(np.flatnonzero(is_fair))[:8].tolist(), here]
        firsts, seconds = self._map.routes_to(here, vias), self._map.routes_to(self._goal, vias)
        for first_m, second_m in zip(firsts, seconds, strict=True):
            route_m = np.vstack([first_m[::-1], second_m[1:]]) @ np.array([1, 1j])
            legs_m = np.append(np.exp(1j * heading_rad), route_m[8::8] - route_m[:-8:8])
            if legs_m.all() and (np.abs(np.angle(legs_m[1:] / legs_m[:-1])) < SHARPEST_BEND_RAD).all():
                break
        return route_m


def furnished_room(rng: np.random.Generator) -> Grid:
    columns, rows = (rng.uniform((10, 8), (14, 11)) / CELL_M).astype(int)
    cells = np.pad(np.zeros((rows - 4, columns - 4), np.uint8), 2, constant_values=OCCUPIED)
    is_roomy = Grid(cells.astype(np.int8), CELL_M).clearance_m > AISLE_M
    for _ in range(40):
        centre, size = rng.uniform(0.15, 0.85, 2) * (columns, rows), rng.uniform(0.3, (2.5, 1.0)) / CELL_M
        corners = cv2.boxPoints((tuple(centre), tuple(size), rng.uniform(0, 180))).round().astype(np.int32)
        piece = cv2.fillConvexPoly(np.zeros_like(cells), corners, 1) > 0
        if is_roomy[piece].all():
            cells[piece] = OCCUPIED
            is_roomy = Grid(cells.astype(np.int8), CELL_M).clearance_m > AISLE_M
    return Grid(cells.astype(np.int8), CELL_M)
