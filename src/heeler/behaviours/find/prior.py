"""Where someone is likely to be before any look: by the furniture, habits and the last sighting."""

import math
from typing import NamedTuple

import numpy as np

from heeler.behaviours.find.home import Home
from heeler.behaviours.find.occurrence_map import Habits, When
from heeler.core.arrays import Floats

MOST_HABIT_SHARE = 0.7  # People are somewhere unusual the rest of the time.
HALF_TRUSTED_VISITS = 0.5
HABIT_SPREAD_M, HABIT_SPOTS = 0.25, 9
SURE_SHARE, STAYS_FOR_S = 0.9, 600.0
WALKS_FOR_S = 8.0
KEEPS_HEADING = 1.5  # Of a von Mises distribution.


class Trace(NamedTuple):
    """Where someone was last seen."""

    place_m: Floats
    velocity_mps: Floats
    time_s: float


def usual_chances(home: Home, habits: Habits, when: When, label: str | None) -> Floats:
    """For each spot. The more that has been learned of this hour, the more habits count."""
    weights = habits.relevance(when, label, home.config.find.habit_half_life_days)
    apart_m, spots = home.tree.query(habits.places_m)
    visits = np.bincount(spots, weights * (apart_m < 1.5), len(home.spots_m)).astype(float)
    share = MOST_HABIT_SHARE * visits.sum() / (visits.sum() + HALF_TRUSTED_VISITS)
    # Habits take over the seats, and what is left of the prior is for the unusual.
    floor = (1 - share) * home.floor_shares + share / len(visits)
    return (1 - share) * floor + share * _blurred(home, visits) / max(visits.sum(), 1e-12)


def after_sighting(
    home: Home, chances: Floats, usual: Floats, trace: Trace, age_s: float, walks_m: Floats
) -> Floats:
    """Draws the chances towards where they were and were heading. `walks_m` is from there to each spot."""
    speed_mps = math.hypot(*trace.velocity_mps)
    reach_m = 0.4 + speed_mps * min(age_s + 2.0, WALKS_FOR_S)
    offsets_m = home.spots_m - trace.place_m
    onward = offsets_m @ trace.velocity_mps / (np.hypot(*offsets_m.T) + 0.3) / max(speed_mps, 0.3)
    near = usual * np.exp(-walks_m / reach_m + KEEPS_HEADING * onward)
    share = SURE_SHARE * math.exp(-age_s / STAYS_FOR_S) * (near.sum() > 0)
    return (1 - share) * chances + share * chances.sum() * near / max(near.sum(), 1e-300)


def _blurred(home: Home, visits: Floats) -> Floats:
    spots = np.flatnonzero(visits)
    apart_m, near = home.tree.query(home.spots_m[spots], range(1, min(HABIT_SPOTS, len(visits)) + 1))
    shares = np.exp(-0.5 * (apart_m / HABIT_SPREAD_M) ** 2)
    shares *= (visits[spots] / shares.sum(axis=1))[:, None]
    return np.bincount(near.ravel(), shares.ravel(), len(visits)).astype(float)
