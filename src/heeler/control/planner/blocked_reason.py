"""Why the robot stands though it is not where it should be.

The planner asks for nothing that the guard would refuse, so the guard has no reason to give.
"""

from typing import NamedTuple

import numpy as np

from heeler.control.planner.optimiser import Problem
from heeler.control.planner.problem import DETOUR, PERSON_RADIUS_M
from heeler.core.arrays import Floats
from heeler.core.decision import Reason
from heeler.core.kinematics import Twist
from heeler.safety.guard import Outlook

STANDING_MPS = 0.1
SHORT_M = 0.4
IN_THE_WAY_M = 0.8
WITHIN_STEPS = 8
PRESSING_ON = np.array([[0.4, 0.0], [0.8, 0.0], [1.2, 0.0]])


class HoldUp(NamedTuple):
    reason: Reason | None = None
    needs_look: bool = False  # Turning a sensor that way might clear it.


def hold_up(problem: Problem, command: Twist, path: Floats, outlook: Outlook) -> HoldUp:
    robot, room, goal, walkers, _ = problem
    if abs(command.linear_mps) > STANDING_MPS or command.linear_mps > robot.sent_mps + 0.01:
        return HoldUp()
    if abs(goal.anchors[0] - robot.place) + path[DETOUR, 0] - goal.stand_off_m < SHORT_M:
        return HoldUp()
    hazard = next(filter(None, outlook.test.shortfalls_m(PRESSING_ON)[1]), None)
    needs_look = bool(hazard and hazard.needs_look)
    near_m = room.body.turning_radius_m + PERSON_RADIUS_M + IN_THE_WAY_M
    if (np.abs(walkers.places[:WITHIN_STEPS, : walkers.bystanders] - robot.place) < near_m).any():
        return HoldUp(Reason.GIVING_WAY, needs_look)
    if abs(command.angular_radps) > 0.3:  # It is turning to its way.
        return HoldUp()
    return HoldUp(hazard.reason if hazard else None, needs_look)
