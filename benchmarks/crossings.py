"""Short scenes in which strangers come between the robot and a target who bears no label."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.kinematics import Pose
from heeler.sim.floor_plan import furnished_hall
from heeler.sim.scene import Scene
from heeler.sim.sensors import SightingCamera, draw_looks

GAP_M = 2.0
MEETING_S, DURATION_S = 4.0, 9.0
STEP_S = 1 / 6  # Gui and Luximon's rate of detection.
START_M = 12 + 20j
HALL = furnished_hall((40, 40), 0, np.random.default_rng(0))
MOST_TURN_RAD = math.pi / 4
STOPPING_SHARE = 0.1


def crossing(strangers: int, seed: int) -> Scene:
    """The target turns or stops as the first stranger crosses; half of the rest come with that one."""
    rng = np.random.default_rng([seed, strangers, 2])
    speed_mps = rng.uniform(0.6, 1.1)
    corner_m = START_M + GAP_M + speed_mps * (MEETING_S + rng.uniform(0, 1))
    onward_m = 0.01 if rng.random() < STOPPING_SHARE else 12.0
    end_m = corner_m + onward_m * np.exp(1j * rng.uniform(-MOST_TURN_RAD, MOST_TURN_RAD))
    routes_m, speeds_mps = [_route(START_M + GAP_M, corner_m, end_m)], [speed_mps]
    first = _course(rng)
    while len(routes_m) <= strangers:
        is_with_first = len(routes_m) == 1 or rng.random() < 0.5
        heading, pace_mps = first if is_with_first else _course(rng)
        meeting_s = MEETING_S + (rng.uniform(0, 0.4 * len(routes_m)) if is_with_first else rng.uniform(-1, 2))
        ahead_m = rng.uniform(0.8, 1.4) if is_with_first else rng.uniform(0.8, 4.0)
        meeting_m = START_M + speed_mps * meeting_s + ahead_m
        route_m = _route(meeting_m - heading * pace_mps * meeting_s, meeting_m + heading * 10)
        taken_m = np.array([(START_M.real, START_M.imag), *(route[0] for route in routes_m)])
        if np.linalg.norm(taken_m - route_m[0], axis=1).min() > 0.7:
            routes_m.append(route_m)
            speeds_mps.append(pace_mps)
        elif len(routes_m) == 1:
            first = _course(rng)
    start, camera = Pose(START_M.real, START_M.imag), SightingCamera(knows_target=False)
    return Scene(HALL, start, routes_m, np.array(speeds_mps), DURATION_S, STEP_S, camera=camera)


def with_looks(scene: Scene, seed: int, look_alike_share: float = 0.0) -> Scene:
    """Gives everyone an appearance, and a share of the strangers the target's own."""
    rng = np.random.default_rng([seed, 3])
    looks = draw_looks(len(scene.routes_m), rng)
    looks[rng.random(len(looks)) < look_alike_share] = looks[0]
    return replace(scene, looks=looks)


def _course(rng: np.random.Generator) -> tuple[complex, float]:
    """A heading and a speed: anything from cutting in at a shallow angle to coming almost head on."""
    return np.exp(1j * rng.choice([-1, 1]) * math.radians(rng.uniform(25, 150))), rng.uniform(0.6, 1.4)


def _route(*corners_m: complex) -> Floats:
    points_m = np.concatenate([np.linspace(a, b, 40) for a, b in pairwise(corners_m)])
    return np.column_stack([points_m.real, points_m.imag])
