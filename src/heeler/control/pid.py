"""The baseline controller: PID on the gap and P on the bearing, plus the target's own velocity."""

import math

from heeler.control.controller import Situation
from heeler.core.config import Config
from heeler.core.kinematics import Twist

HELD_BACK_MPS = 0.02
MOST_INTEGRAL_MPS = 0.3


class Pid:
    def __init__(self, config: Config) -> None:
        self._gains = config.pid
        self._integral_mps = 0.0
        self._last_linear_mps = 0.0

    def command(self, situation: Situation) -> Twist:
        gains, target = self._gains, situation.target
        distance_m, bearing_rad = math.hypot(target.x_m, target.y_m), math.atan2(target.y_m, target.x_m)
        cos, sin = math.cos(bearing_rad), math.sin(bearing_rad)
        away_mps, sideways_mps = (
            target.x_mps * cos + target.y_mps * sin,
            target.y_mps * cos - target.x_mps * sin,
        )
        error_m = distance_m - situation.gap_m
        self._integrate(error_m, situation)
        linear_mps = (
            gains.feed_forward * away_mps
            + gains.gap_p_per_s * error_m
            + gains.gap_d * (away_mps - situation.velocity.linear_mps * cos)
            + self._integral_mps
        )
        self._last_linear_mps = linear_mps * max(cos, 0.0)  # Turn first to a target who is beside or behind.
        swing_radps = gains.feed_forward * sideways_mps / max(distance_m, 0.5)
        return Twist(self._last_linear_mps, gains.bearing_p_per_s * bearing_rad + swing_radps)

    def _integrate(self, error_m: float, situation: Situation) -> None:
        if situation.step_s == 0:
            self._integral_mps = 0.0
        # Error that comes of the guard holding the robot back must not wind up.
        elif abs(situation.sent.linear_mps - self._last_linear_mps) < HELD_BACK_MPS:
            grown_mps = self._integral_mps + self._gains.gap_i_per_s2 * error_m * situation.step_s
            self._integral_mps = max(-MOST_INTEGRAL_MPS, min(grown_mps, MOST_INTEGRAL_MPS))
