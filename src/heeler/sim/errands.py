"""Short scripted walks, each with one thing that is hard: doors, a lift, stairs or a turn back."""

import math

import numpy as np

from heeler.core.arrays import Floats
from heeler.sim.depth import DepthCamera
from heeler.sim.floor_plan import FloorPlan, nearest_point, route
from heeler.sim.lift import Lift
from heeler.sim.scene import Scene
from heeler.sim.sensors import SightingCamera, draw_looks
from heeler.sim.storey import Storey
from heeler.sim.tours import TARGET_MPS, start_behind
from heeler.sim.walkers import Pause

UNLABELLED = SightingCamera(knows_target=False)
DOOR_M = 0.9
TREAD_M, RISER_M, STEPS = 0.3, 0.17, 10
CABIN_LIGHT, UPSTAIRS_LIGHT = (0.6, 0.5, 0.35), (1.15, 1.25, 1.4)


def doors(rng: np.random.Generator) -> Scene:
    """Three rooms. Five strangers cross between robot and target, two of them dressed as the target is."""
    plan, speed_mps = FloorPlan(19, 9), rng.uniform(*TARGET_MPS)
    doors_m = [x_m + 1j * rng.uniform(3.2, 5.8) for x_m in (7.0, 13.0)]
    corners_m = [1.0 + 4.5j]
    for door_m in doors_m:
        plan.block(door_m.real - 0.05, door_m.real + 0.05, 0, 9)
        plan.clear(door_m.real - 0.05, door_m.real + 0.05, door_m.imag - DOOR_M / 2, door_m.imag + DOOR_M / 2)
        corners_m += [door_m - 1.2, door_m + 0.9]
    start, route_m = start_behind(route(*corners_m, 18 + 1j * rng.uniform(2, 7)))
    routes_m, speeds_mps, pauses = [route_m], [speed_mps], []
    for person, x_m in enumerate((4.2, 9.2, 10.6, 14.6, 15.8), 1):
        point = int(np.abs(route_m[:, 0] - x_m).argmin())
        way = np.exp(1j * (rng.choice([-1, 1]) * math.pi / 2 + rng.uniform(-0.3, 0.3)))
        meeting_m, pace_mps = complex(*route_m[point]), rng.uniform(0.8, 1.2)
        routes_m.append(route(meeting_m - 2.6 * way, meeting_m + 2.6 * way))
        speeds_mps.append(pace_mps)
        # They reach the target's trail when the target is about half a gap beyond it.
        due_s = (_length_m(route_m[: point + 1]) + rng.uniform(0.6, 0.9)) / speed_mps
        pauses.append(Pause(person, 0, due_s - 2.6 / pace_mps))
    looks = draw_looks(len(routes_m), rng)
    looks[1 + rng.choice(5, 2, replace=False)] = looks[0]
    duration_s = _length_m(route_m) / speed_mps + 5
    return Scene(
        plan.grid(),
        start,
        routes_m,
        np.array(speeds_mps),
        duration_s,
        camera=UNLABELLED,
        looks=looks,
        pauses=pauses,
    )


def lift_ride(rng: np.random.Generator) -> Scene:
    """Into a dim cabin of 1.7 by 2.4 m, a turn to face the robot, and out past it on a brighter floor."""
    first, shut, second = (FloorPlan(14, 14, is_solid=True) for _ in range(3))
    for plan in (first, shut, second):
        plan.clear(5.0, 10.0, 4.0, 10.0)
        plan.clear(10.1, 12.5, 6.15, 7.85)
    for plan in (first, second):
        plan.clear(10.0, 10.1, 6.45, 7.55)
    side = rng.choice([-1j, 1j])
    first.clear(0.5, 5.0, 6.0, 8.0)
    second.clear(7.0, 9.0, 0.5, 13.5)
    spot_m = 12.15 + 7j + 1j * rng.uniform(-0.3, 0.3)
    way_in_m, way_out_m = (2 + 7j, 6 + 7j + side * rng.uniform(0, 1), 9 + 7j), (9 + 7j, 8 + 7j + 2 * side)
    start, route_m = start_behind(
        route(*way_in_m, 10.5 + 7j, spot_m, 10.5 + 7j, *way_out_m, 8 + 7j + 6 * side)
    )
    stranger_m = route(*[5.6 + 7j - 2.4 * side, 9.2 + 7j - 2.4 * side] * 15)
    cabin_m = np.array([10.1, 6.15]), np.array([12.5, 7.85])
    lift = Lift(
        Storey(shut.grid(), light=CABIN_LIGHT), Storey(second.grid(), light=UPSTAIRS_LIGHT), cabin_m, 8.0
    )
    return Scene(
        first.grid(),
        start,
        [route_m, stranger_m],
        rng.uniform(*TARGET_MPS, 2),
        60.0,
        camera=UNLABELLED,
        looks=draw_looks(2, rng),
        pauses=[Pause(0, nearest_point(route_m, spot_m), math.inf, faces_robot=True)],
        lift=lift,
    )


def stairwell(rng: np.random.Generator) -> Scene:
    """Round a flight of stairs that has no railing, and then down it. The lidar sees nothing of it."""
    plan, side = FloorPlan(14, 10), rng.choice([-1j, 1j])
    for step in range(STEPS):
        plan.block(6 + step * TREAD_M, 6 + (step + 1) * TREAD_M, 4.3, 5.7, -RISER_M * (step + 1))
    aside_m, beyond_m = side * (0.7 + rng.uniform(0.5, 0.8)), 9 + rng.uniform(0.6, 0.9)
    corners_m = [1 + aside_m, beyond_m + aside_m, beyond_m - aside_m, 4.5 - aside_m, 3.5, 8.8]
    start, route_m = start_behind(route(*np.add(corners_m, 5j)))
    speeds_mps = rng.uniform(*TARGET_MPS, 1)
    duration_s = _length_m(route_m) / speeds_mps[0] + 6
    return Scene(
        plan.grid(), start, [route_m], speeds_mps, duration_s, heights_m=plan.heights_m, depth=DepthCamera()
    )


def turn_back(rng: np.random.Generator) -> Scene:
    """In a passage, the target three times stops, turns and walks back the way that they came."""
    width_m = rng.uniform(1.8, 3.0)
    middle_m, pauses, routes_m = 1j * (width_m / 2 + 0.1), [], []
    start, first_m = start_behind(route(3 + middle_m, (here_m := rng.uniform(10, 13) + middle_m)))
    routes_m.append(first_m)
    for goal_m in rng.uniform((3, 10, 3), (6, 13, 6)) + middle_m + 1j * rng.uniform(-0.3, 0.3, 3):
        pauses.append(Pause(0, sum(map(len, routes_m)) - 1, rng.uniform(0.5, 5), faces_robot=True))
        routes_m.append(route(here_m, (here_m := goal_m)))
    grid, speeds_mps = FloorPlan(16, width_m + 0.2).grid(), rng.uniform(*TARGET_MPS, 1)
    return Scene(grid, start, [np.vstack(routes_m)], speeds_mps, 75.0, pauses=pauses)


def _length_m(route_m: Floats) -> float:
    return float(np.linalg.norm(np.diff(route_m, axis=0), axis=1).sum())
