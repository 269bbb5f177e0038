"""The three places of Gui and Luximon's trials: a corridor loop, a cluttered office and a busy entrance."""

from dataclasses import replace

import cv2
import numpy as np

from heeler.core.arrays import Floats
from heeler.sim.floor_plan import CELL_M, ROUTE_STEP_M, FloorPlan, route
from heeler.sim.scene import Scene
from heeler.sim.tours import TARGET_MPS, start_behind, touring
from heeler.sim.walkers import Pause

CORRIDOR_S, OFFICE_S, ENTRANCE_S = 500.0, 90.0, 120.0
DESK_M, CHAIR_M, CABINET_M = 0.75, 0.9, 1.8


def corridor(rng: np.random.Generator) -> Scene:
    """Two straights that meet at a right angle, and one long bend that closes the loop."""
    side_m, width_m, corner_m = rng.uniform(14, 18), rng.uniform(1.8, 2.4), 2 + 2j
    bend_m = corner_m + side_m * (0.4 + 0.4j + 0.6 * np.exp(1j * np.linspace(-0.73, np.pi / 2 + 0.73, 40)))
    lap_m = route(corner_m, *bend_m, corner_m)[:-1][:: rng.choice([-1, 1])]
    plan = FloorPlan(side_m + 4, side_m + 4, is_solid=True)
    centre_line = (lap_m / CELL_M).round().astype(np.int32)
    cv2.polylines(plan.heights_m, [centre_line], True, 0.0, round(width_m / CELL_M))
    points = rng.integers(len(lap_m)) + np.arange(round(CORRIDOR_S / ROUTE_STEP_M))
    weave_m = 0.25 * np.sin(points[:, None] / rng.uniform(30, 60, 2))
    start, route_m = start_behind(lap_m[points % len(lap_m)] + weave_m)
    speeds_mps, pauses = rng.uniform(*TARGET_MPS, 1), _pauses([route_m], 40.0, rng)
    return Scene(plan.grid(), start, [route_m], speeds_mps, CORRIDOR_S, pauses=pauses)


def office(robot_radius_m: float, rng: np.random.Generator) -> Scene:
    """Two rooms of desks and stray chairs with a 0.9 m door between them, and four colleagues."""
    plan = FloorPlan(15, 9)
    plan.block(9.0, 9.1, 0, 9)
    door_m = rng.choice([1.0, 4.5, 8.0])
    plan.clear(9.0, 9.1, door_m - 0.45, door_m + 0.45)
    for left_m in (1.6, 5.3, 10.8):
        for bottom_m in (2.0, 5.5):
            right_m = left_m + rng.uniform(2.0, 2.4)
            plan.block(left_m, right_m, bottom_m, bottom_m + 1.4, DESK_M)
            for y_m in (bottom_m - 0.1, bottom_m + 1.5):
                place_m = (rng.uniform(left_m + 0.3, right_m - 0.3), y_m + rng.uniform(-0.1, 0.1))
                plan.polygon(
                    cv2.boxPoints((place_m, (0.45, 0.45), rng.uniform(0, 90))).astype(float), CHAIR_M
                )
    for left_m in rng.choice([0.5, 2.5, 4.5, 6.5, 11.0, 13.0], 4, replace=False):
        bottom_m = rng.choice([0.1, 8.55])
        plan.block(left_m, left_m + 1.0, bottom_m, bottom_m + 0.35, CABINET_M)
    scene = touring(plan.grid(), 4, OFFICE_S, robot_radius_m, rng)
    return replace(scene, heights_m=plan.heights_m, pauses=_pauses(scene.routes_m, 15.0, rng))


def entrance(robot_radius_m: float, rng: np.random.Generator) -> Scene:
    """A forecourt and a lobby with pillars, and ten strangers who come and go by the two doorways."""
    plan = FloorPlan(20, 12)
    plan.block(9.9, 10.1, 0, 12)
    for middle_m in (rng.uniform(3.5, 4.5), rng.uniform(7.5, 8.5)):
        plan.clear(9.9, 10.1, middle_m - 1.0, middle_m + 1.0)
    for x_m in (6.0, 13.5):
        for y_m in (2.0, 9.5):
            plan.block(x_m, x_m + 0.5, y_m, y_m + 0.5)
    plan.block(18.0, 18.8, 4.5, 7.5, DESK_M)
    scene = touring(plan.grid(), 10, ENTRANCE_S, robot_radius_m, rng)
    return replace(scene, heights_m=plan.heights_m, pauses=_pauses(scene.routes_m[:1], 30.0, rng))


def _pauses(routes_m: list[Floats], every_m: float, rng: np.random.Generator) -> list[Pause]:
    return [
        Pause(person, int(point), rng.uniform(1, 5))
        for person, route_m in enumerate(routes_m)
        for point in rng.choice(len(route_m), int(len(route_m) * ROUTE_STEP_M / every_m), replace=False)
    ]
