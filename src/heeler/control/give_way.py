"""Slows down for people who are about to cross the robot's way.

The guard takes all that it sees as standing, so it would brake for them only once they are in front.
"""

import math
from collections.abc import Sequence

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config.robot import RobotConfig
from heeler.core.decision import Person
from heeler.core.kinematics import Pose, Twist

WALKING_MPS = 0.25
PERSON_RADIUS_M = 0.3
SWERVE_MPS = 0.25  # How fast they may stray from a straight line.
NOTICE_S = 0.5  # Beyond the time that it takes to stop.
SHARES = (1.0, 0.8, 0.6, 0.4, 0.2)


def give_way(wanted: Twist, others: Sequence[Person], robot: RobotConfig) -> Twist:
    """The fastest share of the wanted speed at which it would drive into nobody before it could stop."""
    walkers = [p for p in others if math.hypot(p.x_mps, p.y_mps) > WALKING_MPS and p.unseen_s < 0.5]
    if not walkers or not (wanted.is_finite() and wanted.linear_mps > 0):
        return wanted
    states = np.array([(person.x_m, person.y_m, person.x_mps, person.y_mps) for person in walkers])
    turn_radps = min(max(wanted.angular_radps, -robot.max_angular_radps), robot.max_angular_radps)
    for share in SHARES:
        slower = Twist(share * min(wanted.linear_mps, robot.max_linear_mps), turn_radps)
        horizon_s = robot.latency_s + robot.motion_model.braking_s(Twist(slower.linear_mps)) + NOTICE_S
        if not any(_meets(slower, states, time_s, robot) for time_s in np.linspace(0.1, horizon_s, 6)):
            return wanted if share == 1 else Twist(slower.linear_mps, wanted.angular_radps)
    return Twist(0.0, wanted.angular_radps)


def _meets(twist: Twist, states: Floats, time_s: float, robot: RobotConfig) -> bool:
    places_m = Pose().moved(twist, time_s).to_local(states[:, :2] + states[:, 2:] * time_s)
    is_close = robot.footprint.clearances_m(places_m) < PERSON_RADIUS_M + SWERVE_MPS * time_s
    return bool((is_close & (places_m[:, 0] > 0)).any())  # Slowing for someone behind helps nobody.
