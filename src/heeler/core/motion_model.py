"""How the base moves. The planner, the guard and the simulator all step this one model."""

import math
from typing import NamedTuple

from numba import njit

from heeler.core.kinematics import STOP, Twist, approach


class MotionModel(NamedTuple):
    """A command arrives after `delay_s`, is scaled by its gain, and is neared with time constant `lag_s`."""

    linear_mps2: float
    angular_radps2: float
    delay_s: float = 0.0
    lag_s: float = 0.0
    linear_gain: float = 1.0
    angular_gain: float = 1.0
    dead_band: Twist = STOP  # Commands below this do not start the wheels.

    def braking_s(self, velocity: Twist) -> float:
        return braking_s(self, float(velocity.linear_mps), float(velocity.angular_radps))

    def stopping_m(self, velocity: Twist, reaction_s: float) -> float:
        """The length of the arc along which it comes to rest."""
        return abs(velocity.linear_mps) * (reaction_s + self.braking_s(velocity) / 2)


@njit(cache=True, inline="always")
def respond(
    model: MotionModel, linear_mps: float, angular_radps: float, command: Twist, step_s: float
) -> tuple[float, float]:
    """The velocity a step later, under a command that has arrived."""
    rolls = abs(command.linear_mps) >= model.dead_band.linear_mps
    # Wheels that roll already will steer by any amount.
    is_rolling = rolls and model.dead_band.linear_mps > 0
    turns = is_rolling or abs(command.angular_radps) >= model.dead_band.angular_radps
    share = 1 - math.exp(-step_s / max(model.lag_s, 1e-9))
    goal_mps = linear_mps + share * (model.linear_gain * command.linear_mps * rolls - linear_mps)
    goal_radps = angular_radps + share * (model.angular_gain * command.angular_radps * turns - angular_radps)
    return limit(model, linear_mps, angular_radps, Twist(goal_mps, goal_radps), step_s)


@njit(cache=True, inline="always")
def limit(
    model: MotionModel, linear_mps: float, angular_radps: float, wanted: Twist, step_s: float
) -> tuple[float, float]:
    """The velocity nearest to `wanted` that the acceleration limits allow a step later."""
    return (
        approach(linear_mps, wanted.linear_mps, model.linear_mps2 * step_s),
        approach(angular_radps, wanted.angular_radps, model.angular_radps2 * step_s),
    )


@njit(cache=True, inline="always")
def braking_s(model: MotionModel, linear_mps: float, angular_radps: float) -> float:
    return max(math.fabs(linear_mps) / model.linear_mps2, math.fabs(angular_radps) / model.angular_radps2)
