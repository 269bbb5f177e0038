"""Named scenes, each different for every seed, in a hall of their own or on a user's map."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from heeler.control.routes import Roadmap
from heeler.core.arrays import Floats
from heeler.core.errors import ConfigError, InputError
from heeler.core.grid import OCCUPIED, Grid
from heeler.core.kinematics import Pose
from heeler.sim.simulation import Scene

CELL_M = 0.05
STOPS = 10
START_GAP_M = 1.5


@dataclass(frozen=True)
class Scenario:
    summary: str
    hall_m: tuple[float, float]
    furniture: int
    bystanders: int
    duration_s: float = 60.0


SCENARIOS = {
    "empty": Scenario("one walker in an empty hall", (20, 14), furniture=0, bystanders=0),
    "hall": Scenario("a furnished hall with three bystanders", (20, 14), furniture=7, bystanders=3),
    "crowd": Scenario("twenty walkers in an open hall", (24, 18), furniture=0, bystanders=19),
}


def build_scene(name: str, seed: int, grid: Grid | None = None, robot_radius_m: float = 0.25) -> Scene:
    if name not in SCENARIOS:
        raise ConfigError(f"No scenario called {name!r}. Choose from: {', '.join(SCENARIOS)}.")
    scenario, rng = SCENARIOS[name], np.random.default_rng([seed, 0])
    grid = grid or furnished_hall(scenario.hall_m, scenario.furniture, rng)
    roadmap = _roadmap(grid, max(0.3, robot_radius_m + 0.1))
    stops = _spread_out(roadmap, STOPS + scenario.bystanders, rng)
    ways_m = [roadmap.routes_to(goal, stops) for goal in stops[:STOPS]]
    speeds_mps = np.append(rng.uniform(0.6, 0.8), rng.uniform(0.6, 1.3, scenario.bystanders))
    firsts = [0, *range(STOPS, len(stops))]
    routes_m = [_tour(ways_m, first, 1.3 * scenario.duration_s, rng) for first in firsts]
    # The robot takes the head of the target's route, and so starts behind them.
    lead = np.argmax(np.linalg.norm(routes_m[0] - routes_m[0][0], axis=1) >= START_GAP_M)
    start_m, routes_m[0] = routes_m[0][0], routes_m[0][lead:]
    x_m, y_m = routes_m[0][0] - start_m
    apart = [
        i == 0 or min(math.dist(r[0], start_m), math.dist(r[0], routes_m[0][0])) > 1.0
        for i, r in enumerate(routes_m)
    ]
    routes_m = [route_m for route_m, is_apart in zip(routes_m, apart, strict=True) if is_apart]
    return Scene(
        grid,
        Pose(start_m[0], start_m[1], math.atan2(y_m, x_m)),
        routes_m,
        speeds_mps[apart],
        scenario.duration_s,
    )


def furnished_hall(size_m: tuple[float, float], furniture: int, rng: np.random.Generator) -> Grid:
    columns, rows = (round(side_m / CELL_M) for side_m in size_m)
    cells = np.pad(np.zeros((rows - 4, columns - 4), np.uint8), 2, constant_values=OCCUPIED)
    for _ in range(furniture):
        centre, size = rng.uniform(0.15, 0.85, 2) * (columns, rows), rng.uniform(0.4, (1.8, 0.9)) / CELL_M
        corners = cv2.boxPoints((tuple(centre), tuple(size), rng.uniform(0, 180)))
        cv2.fillConvexPoly(cells, corners.round().astype(np.int32), OCCUPIED)
    return Grid(cells.astype(np.int8), CELL_M)


@lru_cache(maxsize=1)  # Every seed on a user's map shares it.
def _roadmap(grid: Grid, radius_m: float) -> Roadmap:
    return Roadmap(grid, radius_m, comfort_m=1.4)


def _spread_out(roadmap: Roadmap, count: int, rng: np.random.Generator) -> list[int]:
    """Roomy nodes, each the farthest of a few from those before it."""
    roomy = np.flatnonzero(roadmap.clearance_m >= min(1.4, float(np.median(roadmap.clearance_m))))
    nodes = [int(rng.choice(roomy))]
    while len(nodes) < count:
        drawn = rng.choice(roomy, 8)
        apart_m = np.linalg.norm(roadmap.points_m[drawn, None] - roadmap.points_m[nodes], axis=2).min(axis=1)
        nodes.append(int(drawn[apart_m.argmax()]))
    if (
        np.linalg.norm(roadmap.points_m[nodes[:STOPS]] - roadmap.points_m[nodes[0]], axis=1).max()
        < 2 * START_GAP_M
    ):
        raise InputError("The map's free space is too small to walk about in: it needs 3 m or more.")
    return nodes


def _tour(ways_m: list[list[Floats]], stop: int, length_m: float, rng: np.random.Generator) -> Floats:
    """From stop to stop, preferring to go on rather than back the way they came."""
    legs_m: list[Floats] = []
    heading: Floats = np.zeros(2)
    while length_m > 0:
        goals = [goal for goal in rng.permutation(STOPS)[:5] if len(ways_m[goal][stop]) > 1]
        headings = [_direction(ways_m[goal][stop][:15]) for goal in goals]
        goal = goals[int(np.argmax(np.array(headings) @ heading))]
        legs_m.append(ways_m[goal][stop])
        stop, heading = goal, _direction(legs_m[-1][-15:])
        length_m -= float(np.linalg.norm(np.diff(legs_m[-1], axis=0), axis=1).sum())
    return np.vstack(legs_m)


def _direction(points_m: Floats) -> Floats:
    return (points_m[-1] - points_m[0]) / math.dist(points_m[-1], points_m[0])
