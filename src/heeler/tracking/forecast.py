"""Where each person will be over the next seconds, and how sure that is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.decision import Person
from heeler.core.errors import ConfigError

USUAL_TIMES_S = tuple(np.arange(1, 31) / 10)


class Habits(NamedTuple):
    """How people go on. The defaults were fitted to real walks by `benchmarks/people_forecast.py`."""

    standing_mps: float = 0.2  # Much less than this is the sensor's noise about someone who stands.
    fading_per_s: float = 0.01  # Since people turn, they get less far on average than their speed says.


FITTED = Habits()
STANDING_SPREAD_MPS, WALKING_SPREAD_MPS, SPREAD_POWER = 0.08, 0.17, 1.2


class Forecast(NamedTuple):
    times_s: Floats  # (steps,), from now
    positions_m: Floats  # (people, steps, 2), in the robot's present frame
    spreads_m: Floats  # (people, steps): the standard deviation along each axis


def forecast(
    people: Sequence[Person], times_s: Floats | Sequence[float] = USUAL_TIMES_S, habits: Habits = FITTED
) -> Forecast:
    """For the people of a decision. Unless told otherwise, every 0.1 s of the next 3."""
    ahead_s = np.asarray(times_s, dtype=float)
    if ahead_s.ndim != 1 or not (np.isfinite(ahead_s) & (ahead_s >= 0)).all():
        raise ConfigError(f"A forecast needs a row of times from now on, got {times_s}.")
    states = np.reshape(
        [(*(p.course or (p.x_m, p.y_m, p.x_mps, p.y_mps)), p.spread_m) for p in people], (-1, 1, 5)
    )
    speeds_mps = np.hypot(states[..., 2], states[..., 3])
    walking = speeds_mps**4 / (speeds_mps**4 + habits.standing_mps**4)
    reach_s = walking * ahead_s / (1 + habits.fading_per_s * ahead_s)
    spread_mps = STANDING_SPREAD_MPS + (WALKING_SPREAD_MPS - STANDING_SPREAD_MPS) * walking
    return Forecast(
        ahead_s,
        states[..., :2] + states[..., 2:4] * reach_s[..., None],
        np.hypot(states[..., 4], spread_mps * ahead_s**SPREAD_POWER),
    )
