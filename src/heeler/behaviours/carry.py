"""Carry: hold one end of a load, and go where the partner takes the other."""

import math

from heeler.behaviours.job import Job
from heeler.control.carry.carrier import Carrier
from heeler.control.goals import Goal
from heeler.core.config import Config
from heeler.core.decision import Mode, Order
from heeler.core.errors import ConfigError
from heeler.world.state import WorldState

FARTHEST_GOAL_M = 1000.0


class Carry(Job):
    """Its states are the grip's."""

    def __init__(self, config: Config, goal_m: tuple[float, float] | None = None) -> None:
        self._carrier = Carrier(config, goal_m)

    @property
    def mode(self) -> Mode:
        return Mode.CARRY

    def next(self, world: WorldState) -> Goal:
        return self._carrier.goal(world.observation, world.pose, world.velocity, world.last.command)


def carry_order(config: Config, goal_m: tuple[float, float] | None) -> Order:
    """Refuses a bad goal or predictor now, and loads the predictor, so that no tick has to."""
    Carrier(config)
    if goal_m is None:
        return Order("carry", {"goal_m": None})
    try:
        x_m, y_m = goal_m
        is_sound = math.hypot(x_m, y_m) < FARTHEST_GOAL_M
    except (TypeError, ValueError, OverflowError):
        is_sound = False
    if not is_sound:
        raise ConfigError(f"goal_m takes x and y in metres, within {FARTHEST_GOAL_M:.0f} m; got {goal_m!r}.")
    return Order("carry", {"goal_m": (float(x_m), float(y_m))})
