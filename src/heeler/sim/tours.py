"""People who tour the free space of any map, with the robot behind the first of them."""

import math
from functools import lru_cache

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.errors import InputError
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose
from heeler.planning.routes import Roadmap
from heeler.sim.scene import Scene

STOPS = 10
START_GAP_M = 1.5
TARGET_MPS, BYSTANDER_MPS = (0.6, 0.8), (0.6, 1.3)


def touring(
    grid: Grid, bystanders: int, duration_s: float, robot_radius_m: float, rng: np.random.Generator
) -> Scene:
    roadmap = _roadmap(grid, max(0.3, robot_radius_m + 0.1))
    stops = _spread_out(roadmap, STOPS + bystanders, rng)
    ways_m = [roadmap.routes_to(goal, stops) for goal in stops[:STOPS]]
    speeds_mps = np.append(rng.uniform(*TARGET_MPS), rng.uniform(*BYSTANDER_MPS, bystanders))
    routes_m = [_tour(ways_m, first, 1.3 * duration_s, rng) for first in [0, *range(STOPS, len(stops))]]
    start, routes_m[0] = start_behind(routes_m[0])
    apart = [
        i == 0 or min(math.dist(r[0], start[:2]), math.dist(r[0], routes_m[0][0])) > 1.0
        for i, r in enumerate(routes_m)
    ]
    routes_m = [route_m for route_m, is_apart in zip(routes_m, apart, strict=True) if is_apart]
    return Scene(grid, start, routes_m, speeds_mps[apart], duration_s)


def start_behind(route_m: Floats) -> tuple[Pose, Floats]:
    """The robot takes the head of the target's route, which leaves them the rest."""
    lead = np.argmax(np.linalg.norm(route_m - route_m[0], axis=1) >= START_GAP_M)
    x_m, y_m = route_m[lead] - route_m[0]
    return Pose(float(route_m[0, 0]), float(route_m[0, 1]), math.atan2(y_m, x_m)), route_m[lead:]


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
