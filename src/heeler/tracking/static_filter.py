"""Remembers what looks like a leg but stays put: table legs, posts and the ends of walls."""

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats

SAME_PLACE_M = 0.1
FIXED_AFTER_S = 1.2
SUREST_S = 2.5  # So that someone whom a camera sees there for a while wins it back, but no passer-by does.
OWN_LEGS_WITHIN_M = 0.4
GLIMPSE_LIFE_S, FIXTURE_LIFE_S = 0.6, 15.0
LONGEST_STEP_S = 0.5
DRIFT_SHARE = 0.2
X, Y, STILL_S, SEEN_S = range(4)
IS_SIGHTED = 2


class StaticFilter:
    def __init__(self) -> None:
        self._spots = np.empty((0, 4))

    def remove_from(self, legs: Floats, people_m: Floats, time_s: float) -> Floats:
        """The legs that are no fixtures. `people_m` has x, y and whether a camera sees each known person."""
        self._spots, is_fixed = _watch(self._spots, legs, people_m, time_s)
        return legs[~is_fixed]

    def forget_near(self, place_m: Floats, within_m: float) -> None:
        self._spots = self._spots[np.linalg.norm(self._spots[:, :2] - place_m, axis=1) > within_m]


@njit(cache=True)
def _watch(old: Floats, legs: Floats, people_m: Floats, time_s: float) -> tuple[Floats, Flags]:
    spots, count = np.empty((len(old) + len(legs), 4)), 0
    for spot in old:
        if abs(time_s - spot[SEEN_S]) < (
            FIXTURE_LIFE_S if spot[STILL_S] >= FIXED_AFTER_S else GLIMPSE_LIFE_S
        ):
            for column in range(4):
                spots[count, column] = spot[column]
            count += 1
    is_fixed, known = np.zeros(len(legs), np.bool_), count
    for i, leg in enumerate(legs):
        nearest = _nearest(spots[:known], leg, SAME_PLACE_M)
        if nearest < 0:
            spot, count = spots[count], count + 1
            spot[X], spot[Y], spot[STILL_S], spot[SEEN_S] = leg[X], leg[Y], 0.0, time_s
            continue
        spot = spots[nearest]
        step_s = min(max(time_s - spot[SEEN_S], 0.0), LONGEST_STEP_S)
        owner = _nearest(people_m, leg, OWN_LEGS_WITHIN_M)
        is_owned = owner >= 0 and (spot[STILL_S] < FIXED_AFTER_S or people_m[owner, IS_SIGHTED] > 0)
        spot[STILL_S] = min(max(spot[STILL_S] + (-step_s if is_owned else step_s), 0.0), SUREST_S)
        spot[SEEN_S], is_fixed[i] = time_s, spot[STILL_S] >= FIXED_AFTER_S
        if is_fixed[i] and not is_owned:  # Odometry drifts, and the side that the lidar sees changes.
            spot[X] += DRIFT_SHARE * (leg[X] - spot[X])
            spot[Y] += DRIFT_SHARE * (leg[Y] - spot[Y])
    return spots[:count], is_fixed


@njit(cache=True)
def _nearest(places_m: Floats, to_m: Floats, within_m: float) -> int:
    nearest, least_m2 = -1, within_m**2
    for i in range(len(places_m)):
        apart_m2 = (places_m[i, X] - to_m[X]) ** 2 + (places_m[i, Y] - to_m[Y]) ** 2
        if apart_m2 < least_m2:
            nearest, least_m2 = i, apart_m2
    return nearest
