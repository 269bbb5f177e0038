"""Turns left and right on the spot when a place that no sensor has in view holds the robot.

A camera's view is narrower than the robot close by, so one without a lidar must look before it starts.
It must also look again where someone stood who has since stepped out of view.
"""

import math

from heeler.control.guard.guard import Verdict
from heeler.core.kinematics import Pose, Twist, wrap

SWING_RAD = 0.9
HELD_FOR_S = 0.3
GIVE_UP_AFTER_S = 6.0
AGAIN_AFTER_S = 15.0


class LookAround:
    def __init__(self) -> None:
        self._free_s = math.inf
        self._began_s = -math.inf
        self._headings_rad: list[float] = []

    def turn(self, time_s: float, pose: Pose, last: Verdict) -> Twist | None:
        """The command while it looks, and None otherwise."""
        is_held = last.needs_look and abs(last.command.linear_mps) < 0.05
        self._free_s = min(self._free_s, time_s) if is_held else time_s
        if time_s - self._free_s >= HELD_FOR_S and abs(time_s - self._began_s) > AGAIN_AFTER_S:
            self._began_s = time_s
            self._headings_rad = [pose.yaw_rad + SWING_RAD, pose.yaw_rad - SWING_RAD]
        if self._headings_rad and abs(wrap(self._headings_rad[0] - pose.yaw_rad)) < 0.2:
            self._headings_rad.pop(0)
        if not self._headings_rad or not 0 <= time_s - self._began_s <= GIVE_UP_AFTER_S:
            return None
        return Twist(0.0, 2.5 * wrap(self._headings_rad[0] - pose.yaw_rad))
