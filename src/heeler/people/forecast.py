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

    own_share: float = 0.7  # Of the velocity's departure from the pace that carries on,
    return_s: float = 3.0  # and for how long.
    standing_mps: float = 0.2  # Much less than this is the sensor's noise about someone who stands.
    speed_share: float = 1.0


FITTED = Habits()
STANDING_SPREAD_MPS, WALKING_SPREAD_MPS, SPREAD_POWER = 0.08, 0.15, 1.2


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
        [(p.x_m, p.y_m, p.x_mps, p.y_mps, *(p.pace_mps or (p.x_mps, p.y_mps)), p.spread_m) for p in people],
        (-1, 1, 7),
    )
    places_m, velocities_mps, paces_mps = states[..., :2], states[..., 2:4], states[..., 4:6]
    departures_mps = habits.own_share * (velocities_mps - paces_mps)
    squares = ((paces_mps + departures_mps) ** 2).sum(axis=2)
    walking = squares**2 / (squares**2 + habits.standing_mps**4)
    reach_s = habits.return_s * (1 - np.exp(-ahead_s / habits.return_s))
    ways_m = paces_mps * ahead_s[:, None] + departures_mps * reach_s[:, None]
    spread_mps = STANDING_SPREAD_MPS + (WALKING_SPREAD_MPS - STANDING_SPREAD_MPS) * walking
    spread_mps = np.hypot(spread_mps, np.linalg.norm(departures_mps, axis=2) / 2)
    return Forecast(
        ahead_s,
        places_m + habits.speed_share * walking[..., None] * ways_m,
        np.hypot(states[..., 6], spread_mps * ahead_s**SPREAD_POWER),
    )
