"""Why the robot stands though it is not where it should be.

The planner asks for nothing that the guard would refuse, so the guard has no reason to give.
"""

import math
from typing import NamedTuple

import numpy as np

from heeler.control.planner.optimiser import Problem
from heeler.control.planner.problem import DETOUR, PERSON_RADIUS_M, as_places
from heeler.core.arrays import Floats
from heeler.core.decision import Reason
from heeler.core.kinematics import Twist
from heeler.safety.guard import Outlook

STANDING_MPS, TURNING_RADPS, SPEEDING_UP_MPS = 0.1, 0.3, 0.01
SHORT_M = 0.4
IN_THE_WAY_M = 0.8
WITHIN_STEPS = 8
AIM_POINTS = 5  # Along a route.
PRESSING_ON = np.array([[0.4, 0.0], [0.8, 0.0], [1.2, 0.0]])


class HoldUp(NamedTuple):
    reason: Reason | None = None
    needs_look: bool = False  # Turning a sensor that way might clear it.


def hold_up(problem: Problem, command: Twist, path: Floats, outlook: Outlook, last: HoldUp) -> HoldUp:
    """It blames what lies between the robot and its goal before whatever it happens to face."""
    robot, room, goal, walkers, _ = problem
    to_go_m = abs(goal.anchors[0] - robot.place) + path[DETOUR, 0] - goal.stand_off_m
    near_m = room.body.turning_radius_m + IN_THE_WAY_M
    if to_go_m < SHORT_M:
        return HoldUp()
    if command.linear_mps > STANDING_MPS:  # Casting about for a way past something, it is still held.
        is_held = last.reason and last.reason is _first_in_the_lane(problem, outlook, near_m)
        return HoldUp(last.reason if is_held else None)
    reason = _first_in_the_lane(problem, outlook, math.inf)
    if command.linear_mps > robot.sent_mps + SPEEDING_UP_MPS or command.linear_mps < -STANDING_MPS:
        return HoldUp(reason)  # It may be setting off, or only edging to and fro.
    faced = next(filter(None, outlook.test.shortfalls_m(PRESSING_ON)[1]), None)
    needs_look = bool(faced and faced.needs_look)
    to_bystanders_m = np.abs(walkers.places[:WITHIN_STEPS, : walkers.bystanders] - robot.place)
    if (to_bystanders_m < near_m + PERSON_RADIUS_M).any():
        return HoldUp(Reason.GIVING_WAY, needs_look)
    if abs(command.angular_radps) > TURNING_RADPS:  # Round that, or else to its way.
        return HoldUp(reason)
    return HoldUp(reason or (faced.reason if faced else None), needs_look)


def _first_in_the_lane(problem: Problem, outlook: Outlook, within_m: float) -> Reason | None:
    """The kind of the first seen hazard beside or on the straight way to the goal."""
    robot, room, goal, _, _ = problem
    aim = goal.route[:AIM_POINTS][-1] if len(goal.route) else goal.anchors[0]
    way = complex(aim - robot.place)
    length_m = abs(way) - (PERSON_RADIUS_M + room.margin_m) * bool(goal.stand_off_m)  # Short of the target.
    first, first_m = None, min(within_m, length_m)
    for hazards in outlook.test.hazards:
        if hazards.reason is Reason.UNSEEN_SPACE:
            continue
        offsets = (as_places(hazards.points_m) - robot.place) * way.conjugate() / max(abs(way), 1e-9)
        is_in_lane = (offsets.real > 0) & (np.abs(offsets.imag) < room.lane_m + hazards.margin_m)
        if (along_m := offsets.real[is_in_lane].min(initial=math.inf) - hazards.margin_m) < first_m:
            first, first_m = hazards.reason, along_m
    return first
