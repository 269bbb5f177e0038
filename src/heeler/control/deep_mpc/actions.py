"""The P controller, and the limits on a plan's actions. An action is (speed, rate of turn)."""

import math
from typing import NamedTuple

from numba import njit

from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.kinematics import approach


class Steering(NamedTuple):
    gap_m: float
    gap_p_per_s: float
    bearing_p_per_s: float
    lowest: tuple[float, float]
    highest: tuple[float, float]
    change_per_s: tuple[float, float]

    @classmethod
    def of(cls, config: Config) -> "Steering":
        robot, settings = config.robot, config.deep_mpc
        return cls(
            config.follow.gap_m,
            settings.gap_p_per_s,
            settings.bearing_p_per_s,
            (-min(config.guard.max_reverse_mps, robot.max_linear_mps), -robot.max_angular_radps),
            (robot.max_linear_mps, robot.max_angular_radps),
            (robot.max_linear_accel_mps2, robot.max_angular_accel_radps2),
        )


@njit(cache=True)
def proportional(steering: Steering, x_m: float, y_m: float) -> tuple[float, float]:
    """The coarse action for a target at this place. It turns first to one who is beside or behind."""
    bearing_rad = math.atan2(y_m, x_m)
    linear_mps = steering.gap_p_per_s * (math.hypot(x_m, y_m) - steering.gap_m)
    return linear_mps * max(math.cos(bearing_rad), 0.0), steering.bearing_p_per_s * bearing_rad


@njit(cache=True)
def hold_to_limits(steering: Steering, action: Floats, before: Floats, step_s: float) -> None:
    """Change `action` to the nearest that the guard would send one step after `before`."""
    for axis in range(2):
        allowed = min(max(action[axis], steering.lowest[axis]), steering.highest[axis])
        action[axis] = approach(before[axis], allowed, steering.change_per_s[axis] * step_s)
