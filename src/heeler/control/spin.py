"""Turning on the spot: to a heading, to several in a row, and to see what no sensor has in view."""

import math

from heeler.core.config.robot import RobotConfig
from heeler.core.decision import Person
from heeler.core.kinematics import Pose, Twist, wrap

GAIN_PER_S = 3.0
GLANCED_WITHIN_RAD = 0.2
SWING_RAD, IN_VIEW_RAD, LOOK_S = 0.9, 0.4, 3.0
HELD_FOR_S = 0.3
LONGEST_GLANCE_S = 3.0
AGAIN_AFTER_S = 15.0


def left_to_turn_rad(angle_rad: float, velocity: Twist, robot: RobotConfig) -> float:
    """What will be left of a turn once the commands in flight have taken effect."""
    return angle_rad - velocity.angular_radps * robot.latency_s


def spin(angle_rad: float, velocity: Twist, robot: RobotConfig) -> Twist:
    """In proportion to what is left, but no faster than it can stop from at half its braking."""
    left_rad = left_to_turn_rad(angle_rad, velocity, robot)
    stoppable_radps = math.sqrt(robot.max_angular_accel_radps2 * abs(left_rad))
    return Twist(0.0, math.copysign(min(stoppable_radps, GAIN_PER_S * abs(left_rad)), left_rad))


class Glances:
    """Faces each of some headings in turn. It gives up in time, as there may be no room to turn."""

    def __init__(self, headings_rad: list[float], time_s: float) -> None:
        self._headings_rad = headings_rad
        self._allowed_s = LONGEST_GLANCE_S * len(headings_rad)
        self.began_s = time_s

    def angle_rad(self, time_s: float, pose: Pose) -> float | None:
        """To the next heading; None once there is none."""
        if self._headings_rad and abs(wrap(self._headings_rad[0] - pose.yaw_rad)) < GLANCED_WITHIN_RAD:
            self._headings_rad.pop(0)
        if not self._headings_rad or not 0 <= time_s - self.began_s <= self._allowed_s:
            return None
        return wrap(self._headings_rad[0] - pose.yaw_rad)


class LookAround:
    """Swings left and right when a place that no sensor has in view holds the robot.

    A camera's view is narrower than the robot close by, so that may be the floor beside it, or where
    someone stood who has since stepped out of view.
    """

    def __init__(self) -> None:
        self._free_s = math.inf
        self._must_turn_back = False
        self._glances = Glances([], -math.inf)

    def angle_rad(
        self, time_s: float, pose: Pose, sent: Twist, needs_look: bool, target: Person | None
    ) -> float | None:
        """How far to turn while it looks, and None otherwise."""
        is_held = needs_look and abs(sent.linear_mps) < 0.05
        self._free_s = min(self._free_s, time_s) if is_held else time_s
        if time_s - self._free_s >= HELD_FOR_S and abs(time_s - self._glances.began_s) > AGAIN_AFTER_S:
            # The second swing is to the side that the target is making for.
            last_rad = math.copysign(SWING_RAD, target.y_m + LOOK_S * target.y_mps if target else -1)
            self._glances = Glances([pose.yaw_rad - last_rad, pose.yaw_rad + last_rad], time_s)
            self._must_turn_back = True
        angle_rad = self._glances.angle_rad(time_s, pose)
        if angle_rad is None and self._must_turn_back:  # Or it would set off with the target out of view.
            self._must_turn_back = False
            if target and abs(bearing_rad := math.atan2(target.y_m, target.x_m)) > IN_VIEW_RAD:
                self._glances = Glances([pose.yaw_rad + bearing_rad], time_s)
                return self._glances.angle_rad(time_s, pose)
        return angle_rad
