"""Legs into people. Tracks claim theirs first, since in a crowd the nearest leg is often someone else's."""

import math

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats, Ints
from heeler.tracking.kalman import GATE, NOBODY, UNKNOWN_HEIGHT_M2, Motion, Table, predict

LONGEST_STRIDE_M = 0.8
USUAL_STRIDE_M = 0.25  # The spread of the vector from one leg to the other.
BOTH_LEGS_M = 0.24  # A segment this wide is two legs together.
PAIR_M2, TOGETHER_M2, ONE_LEG_M2 = 0.05**2, 0.07**2, 0.14**2  # How far each is from the body's centre.
DOUBTFUL_M = 0.3
MATES_WITHIN_M, SPLITTING_ODDS = 0.42, 0.08
WIDEST_GATE_M = 1.1
STRAY_LEGS_PER_M2 = 0.2
ONE_LEG_SHARE, NO_LEG_SHARE = 0.3, 0.1
PROVEN_LOG_ODDS = 3.0
SPECK_PROBABILITY = 0.3  # Anything less leg-like carries a track on only for a while:
SPECKS_HOLD_S = (0.35, 3.0)  # a quarter of the time for which it was sure, within these bounds.
STARTING_PROBABILITY = 0.5
ELBOW_ROOM_M = 0.4  # Nobody new begins this near a person.


@njit(cache=True)
def pair_legs(
    tracks: Table, is_open: Flags, legs: Floats, time_s: float, motion: Motion
) -> tuple[Ints, Floats]:
    """For each person: the track (or NOBODY) and first leg; and x, y, their variance and the legginess."""
    options = [(0.0, 0, 0, 0) for _ in range(0)]
    mates = _mates(legs)
    for t in range(len(tracks)):
        if is_open[t]:
            _add_claims(options, tracks, t, legs, mates, time_s, motion)
    _add_newcomers(options, legs)
    owners, people = np.empty((len(legs), 2), np.int64), np.empty((len(legs), 4))
    is_taken, is_served, found = np.zeros(len(legs), np.bool_), np.zeros(len(tracks), np.bool_), 0
    for option in np.argsort(np.array([-option[0] for option in options])):
        _, t, a, b = options[option]
        if is_taken[a] or is_taken[b] or (t != NOBODY and is_served[t]):
            continue
        x_m, y_m, variance_m2, legginess = _person(legs, a, b)
        if t != NOBODY:
            is_served[t] = True
        elif _is_crowded(people[:found], x_m, y_m):
            continue
        is_taken[a] = is_taken[b] = True
        owners[found, 0], owners[found, 1] = t, a
        people[found, 0], people[found, 1] = x_m, y_m
        # What may not be a leg at all must not pull a track far.
        doubt_m = DOUBTFUL_M * (1 - math.sqrt(legs[a, 2] * legs[b, 2])) ** 2
        people[found, 2], people[found, 3] = variance_m2 + doubt_m**2, legginess
        found += 1
    return owners[:found], people[:found]


@njit(cache=True)
def as_gaussians(people: Floats, height_m: float) -> tuple[Floats, Floats]:
    positions_m, covariances_m2 = np.empty((len(people), 3)), np.zeros((len(people), 3, 3))
    for i in range(len(people)):
        positions_m[i, 0], positions_m[i, 1], positions_m[i, 2] = people[i, 0], people[i, 1], height_m
        covariances_m2[i, 0, 0] = covariances_m2[i, 1, 1] = people[i, 2]
        covariances_m2[i, 2, 2] = UNKNOWN_HEIGHT_M2
    return positions_m, covariances_m2


@njit(cache=True)
def _person(legs: Floats, a: int, b: int) -> tuple[float, float, float, float]:
    x_m, y_m = (legs[a, 0] + legs[b, 0]) / 2, (legs[a, 1] + legs[b, 1]) / 2
    probability = (legs[a, 2] + legs[b, 2]) / 2
    if a != b:
        return x_m, y_m, PAIR_M2, probability
    if legs[a, 3] >= BOTH_LEGS_M:
        return x_m, y_m, TOGETHER_M2, probability
    return x_m, y_m, ONE_LEG_M2, probability / 2


@njit(cache=True)
def _stride_m(legs: Floats, a: int, b: int) -> float:
    return math.sqrt((legs[a, 0] - legs[b, 0]) ** 2 + (legs[a, 1] - legs[b, 1]) ** 2)


@njit(cache=True)
def _mates(legs: Floats) -> Ints:
    """For each leg, the one that it would be paired with by nearness alone, or NOBODY."""
    nearest = np.full(len(legs), NOBODY)
    for a in range(len(legs)):
        least_m = MATES_WITHIN_M
        for b in range(len(legs)):
            is_close = a != b and abs(legs[a, 0] - legs[b, 0]) < least_m
            if is_close and legs[b, 2] >= SPECK_PROBABILITY and _stride_m(legs, a, b) < least_m:
                nearest[a], least_m = b, _stride_m(legs, a, b)
    mates = nearest.copy()
    for a in range(len(legs)):
        if nearest[a] != NOBODY and nearest[nearest[a]] != a:
            mates[a] = NOBODY
    return mates


@njit(cache=True)
def _add_claims(
    options: list[tuple[float, int, int, int]],
    tracks: Table,
    t: int,
    legs: Floats,
    mates: Ints,
    time_s: float,
    motion: Motion,
) -> None:
    """Each leg or pair that a track could have, with the log odds of that against its being unseen."""
    mean, covariance = predict(tracks[t], time_s, motion)
    specks_hold_s = min(max((tracks[t].sure_s - tracks[t].born_s) / 4, SPECKS_HOLD_S[0]), SPECKS_HOLD_S[1])
    near = []
    for i in range(len(legs)):
        if (legs[i, 0] - mean[0]) ** 2 + (legs[i, 1] - mean[1]) ** 2 < WIDEST_GATE_M**2:
            near.append(i)
    for a in near:
        for b in near:
            stride_m = _stride_m(legs, a, b)
            if b < a or stride_m > LONGEST_STRIDE_M:
                continue
            if max(legs[a, 2], legs[b, 2]) < SPECK_PROBABILITY and time_s - tracks[t].sure_s > specks_hold_s:
                continue
            x_m, y_m, variance_m2, _ = _person(legs, a, b)
            xx, xy, yy = covariance[0, 0] + variance_m2, covariance[0, 1], covariance[1, 1] + variance_m2
            dx, dy, size = x_m - mean[0], y_m - mean[1], xx * yy - xy**2
            distance = (yy * dx**2 - 2 * xy * dx * dy + xx * dy**2) / size
            odds = math.exp(-distance / 2) / (math.tau * math.sqrt(size)) * legs[a, 2] / STRAY_LEGS_PER_M2
            if a != b:
                stride = math.exp(-((stride_m / USUAL_STRIDE_M) ** 2) / 2) / (math.tau * USUAL_STRIDE_M**2)
                odds *= stride * legs[b, 2] / STRAY_LEGS_PER_M2
            elif variance_m2 == ONE_LEG_M2:
                odds *= ONE_LEG_SHARE
            # Else a track could live between two people, on a leg of each.
            if mates[a] != b:
                odds *= SPLITTING_ODDS ** ((mates[a] != NOBODY) + (a != b and mates[b] != NOBODY))
            if distance < GATE and odds > NO_LEG_SHARE:
                options.append(
                    (math.log(odds / NO_LEG_SHARE) + PROVEN_LOG_ODDS * tracks[t].is_proven, t, a, b)
                )


@njit(cache=True)
def _add_newcomers(options: list[tuple[float, int, int, int]], legs: Floats) -> None:
    """Below every claim: the closest pairs first, then legs alone."""
    for a in range(len(legs)):
        for b in range(a, len(legs)):
            if abs(legs[a, 0] - legs[b, 0]) < LONGEST_STRIDE_M:
                stride_m = _stride_m(legs, a, b)
                if stride_m < LONGEST_STRIDE_M and legs[a, 2] * legs[b, 2] >= STARTING_PROBABILITY**2:
                    options.append((-stride_m if a != b else legs[a, 2] - 2, NOBODY, a, b))


@njit(cache=True)
def _is_crowded(people: Floats, x_m: float, y_m: float) -> bool:
    for person in people:  # noqa: SIM110
        if (person[0] - x_m) ** 2 + (person[1] - y_m) ** 2 < ELBOW_ROOM_M**2:
            return True
    return False
