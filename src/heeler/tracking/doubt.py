"""Keeps a name from passing to a stranger, by cutting the tracks where they might be mixed up.

Each person then starts afresh, and rejoining decides who is who once they have shown where they are going.
"""

import math
from collections.abc import Sequence

import numpy as np

from heeler.core.arrays import Floats, Ints
from heeler.core.config.perception import PeopleConfig
from heeler.tracking.data_association import Seen, best_pairs, log_odds
from heeler.tracking.kalman import NOBODY, Motion, Table, predict
from heeler.tracking.lifecycle import is_person
from heeler.tracking.metric import continuity
from heeler.tracking.notes import Notes

RIVALS_WITHIN_M = 2.5
CLEAR_LOG_ODDS = 3.0
CLEAR_LOG_ODDS_WITH_LOOKS = 7.0  # A cut costs little where appearance can mend it.


def doubt(
    tracks: Table,
    notes: Sequence[Notes],
    named: int,
    rows: Ints,
    seen: Seen,
    motion: Motion,
    config: PeopleConfig,
) -> None:
    """Sets `rows`, the track of each person seen, to NOBODY where it is in doubt."""
    own = np.flatnonzero(rows == named)
    if len(own) and _metric(tracks, notes[named], named, seen, int(own[0]), motion) < config.least_metric:
        rows[own] = NOBODY
    is_near = np.abs(tracks["mean"][:, :2] - tracks["mean"][named, :2]).max(axis=1) < RIVALS_WITHIN_M
    # A track that began after the named one vanished is a candidate for the name already.
    is_rival = is_near & is_person(tracks) & (tracks["born_s"] <= tracks["seen_s"][named])
    if is_rival.sum() < 2:
        return
    odds = log_odds(tracks, notes, is_rival, seen, motion, config.same_appearance)
    odds[:, (rows != NOBODY) & ~is_rival[rows]] = 0.0
    needed = CLEAR_LOG_ODDS if notes[named].appearance is None or seen.cues else CLEAR_LOG_ODDS_WITH_LOOKS
    for person in _contested(odds, named, rows, needed):
        if rows[person] != NOBODY:
            tracks["is_cut"][[named, rows[person]]], rows[person] = True, NOBODY


def _contested(odds: Floats, named: int, rows: Ints, needed: float) -> list[int]:
    """Who, in an explanation nearly as good as the best, would pass between the name and a rival."""
    if not odds[named].any():
        return []
    contested = []
    _, best = best_pairs(odds)
    for person in np.flatnonzero(odds[named]).tolist():
        other = odds.copy()
        if rows[person] == named:
            other[named, person] = gain = 0.0
        else:
            gain, other[named], other[:, person] = odds[named, person], 0.0, 0.0
        owners, total = best_pairs(other)
        if total + gain > best - needed and (gain > 0 or owners[person] != NOBODY):
            contested.append(person)
    return contested


def _metric(tracks: Table, note: Notes, row: int, seen: Seen, person: int, motion: Motion) -> float:
    mean, covariance = predict(tracks[row], seen.stamp_s, motion)
    unseen_s = seen.stamp_s - float(tracks["seen_s"][row])
    spread_m = math.sqrt((covariance[:2, :2] + seen.covariances_m2[person, :2, :2]).trace() / 2)
    bodies = note.body, seen.cues[person].body if seen.cues else None
    return continuity(bodies, mean[:2].tolist(), seen.positions_m[person, :2].tolist(), spread_m, unseen_s)
