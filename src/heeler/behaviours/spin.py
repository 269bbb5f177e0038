"""Turns left and right on the spot when a place that no sensor has in view holds the robot.

A camera's view is narrower than the robot close by, so one without a lidar must look before it starts.
It must also look again where someone stood who has since stepped out of view.
"""

import math

from heeler.core.decision import Person
from heeler.core.kinematics import Pose, Twist, wrap

SWING_RAD, IN_VIEW_RAD, LOOK_S = 0.9, 0.4, 3.0
HELD_FOR_S = 0.3
LONGEST_GLANCE_S = 3.0
AGAIN_AFTER_S = 15.0


class Glances:
    """Faces each of some headings in turn. It gives up in time, as there may be no room to turn."""

    def __init__(self, headings_rad: list[float], time_s: float) -> None:
        self._headings_rad, self.began_s = headings_rad, time_s
        self._allowed_s = LONGEST_GLANCE_S * len(headings_rad)

    def turn(self, time_s: float, pose: Pose) -> Twist | None:
        if self._headings_rad and abs(wrap(self._headings_rad[0] - pose.yaw_rad)) < 0.2:
            self._headings_rad.pop(0)
        if not self._headings_rad or not 0 <= time_s - self.began_s <= self._allowed_s:
            return None
        return Twist(0.0, 2.5 * wrap(self._headings_rad[0] - pose.yaw_rad))


class LookAround:
    def __init__(self) -> None:
        self._free_s, self._must_turn_back = math.inf, False
        self._glances = Glances([], -math.inf)

    def turn(
        self, time_s: float, pose: Pose, sent: Twist, needs_look: bool, target: Person | None
    ) -> Twist | None:
        """The command while it looks, and None otherwise."""
        is_held = needs_look and abs(sent.linear_mps) < 0.05
        self._free_s = min(self._free_s, time_s) if is_held else time_s
        if time_s - self._free_s >= HELD_FOR_S and abs(time_s - self._glances.began_s) > AGAIN_AFTER_S:
            # The second swing is to the side that the target is making for.
            last_rad = math.copysign(SWING_RAD, target.y_m + LOOK_S * target.y_mps if target else -1)
            self._glances = Glances([pose.yaw_rad - last_rad, pose.yaw_rad + last_rad], time_s)
            self._must_turn_back = True
        turn = self._glances.turn(time_s, pose)
        if turn is None and self._must_turn_back:  # Or it would set off with the target out of view.
            self._must_turn_back = False
            if target and abs(bearing_rad := math.atan2(target.y_m, target.x_m)) > IN_VIEW_RAD:
                self._glances = Glances([pose.yaw_rad + bearing_rad], time_s)
                return self._glances.turn(time_s, pose)
        return turn
