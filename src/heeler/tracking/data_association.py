"""Which track each of a camera's cues belongs to. Labels decide first, then likelihood."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.optimize import linear_sum_assignment

from heeler.core.arrays import Flags, Floats, Ints
from heeler.tracking.cues import Cue
from heeler.tracking.kalman import GATE_3D, NOBODY, START_HEIGHT_M2, Motion, Table, misfit, predict
from heeler.tracking.metric import likeness
from heeler.tracking.notes import Notes

WIDEST_GATE_M = 1.0  # However unsure a track has become, motion alone proves nothing farther out.
NEWCOMER_LOG_DENSITY = -6.0
UNSEEN_LOG_ODDS_PER_S, UNSEEN_LOG_ODDS = 8.0, 3.5  # Whoever was hidden a moment ago is likely to be still.
LATELY_S = 0.3
UNSIGHTED_S = 1.0
OWN_LABEL_LOG_ODDS = 3.0
# A camera's range can be off for long. Without this its track would stay beside the lidar's of one person.
UNCLAIMED_LEGS_LOG_ODDS = 6.0
CERTAIN = 1e6


class Seen(NamedTuple):
    """The people of one batch as Gaussians, and the cues that they came from unless they are legs."""

    stamp_s: float
    positions_m: Floats
    covariances_m2: Floats
    cues: Sequence[Cue] = ()

    @classmethod
    def of(cls, cues: Sequence[Cue], stamp_s: float) -> "Seen":
        return cls(
            stamp_s, np.array([c.position_m for c in cues]), np.array([c.covariance_m2 for c in cues]), cues
        )


def associate(
    tracks: Table, notes: Sequence[Notes], is_open: Flags, seen: Seen, motion: Motion, same_cosine: float
) -> Ints:
    """The row of each cue's track, or NOBODY."""
    odds = log_odds(tracks, notes, is_open | tracks["is_proven"], seen, motion, same_cosine)
    holders = {note.label: t for t, note in enumerate(notes) if note.label}
    has_legs = seen.stamp_s - tracks["legs_s"] < LATELY_S
    is_unclaimed = has_legs & (seen.stamp_s - tracks["sighted_s"] > UNSIGHTED_S)
    for c, cue in enumerate(seen.cues):
        if (holder := holders.pop(cue.label or "", None)) is None:
            continue
        fits, own = odds[:, c] > 0, odds[holder, c]
        if own > 0:
            rivals = (fits & is_unclaimed) * (
                odds[:, c] + (0 if has_legs[holder] else UNCLAIMED_LEGS_LOG_ODDS)
            )
        else:
            rivals = has_legs * odds[:, c]
        rivals[holder] = own + OWN_LABEL_LOG_ODDS
        odds[:, c], odds[rivals.argmax(), c] = 0.0, CERTAIN
    rows = best_pairs(odds)[0]
    # A vanished track gets only a cue with its label, but keeps one that fits it best from the others.
    for c, row in enumerate(rows.tolist()):
        if row != NOBODY and not is_open[row] and odds[row, c] < CERTAIN:
            rows[c] = NOBODY
    return rows


def best_pairs(odds: Floats) -> tuple[Ints, float]:
    """The row for each column, or NOBODY, that makes the sum greatest; and that sum. 0 means no pair."""
    rows, columns = linear_sum_assignment(odds, maximize=True)
    gains, owners = odds[rows, columns], np.full(odds.shape[1], NOBODY)
    owners[columns] = np.where(gains > 0, rows, NOBODY)
    return owners, float(gains.sum())


def log_odds(
    tracks: Table, notes: Sequence[Notes], among: Flags, seen: Seen, motion: Motion, same_cosine: float
) -> Floats:
    """Of each person being each track's rather than a newcomer; 0 outside the gate."""
    odds = _by_place(tracks, among, seen.positions_m, seen.covariances_m2, seen.stamp_s, motion)
    for t, c in np.argwhere(odds).tolist() if seen.cues else ():
        alike = likeness(notes[t].appearance, seen.cues[c].appearance, same_cosine)
        odds[t, c] = 0.0 if notes[t].rules_out(seen.cues[c]) else max(odds[t, c] + alike, 0.0)
    return odds


@njit(cache=True)
def _by_place(
    tracks: Table, among: Flags, positions_m: Floats, covariances_m2: Floats, time_s: float, motion: Motion
) -> Floats:
    odds, newest_s = np.zeros((len(tracks), len(positions_m))), -math.inf
    for t in range(len(tracks)):
        newest_s = max(newest_s, tracks[t].seen_s)
    for t in range(len(tracks)):
        if not among[t]:
            continue
        mean, covariance = predict(tracks[t], time_s, motion)
        hidden = min(UNSEEN_LOG_ODDS_PER_S * (newest_s - tracks[t].seen_s), UNSEEN_LOG_ODDS)
        for c, position_m in enumerate(positions_m):
            widest_m = WIDEST_GATE_M + 2 * math.sqrt(covariances_m2[c, 0, 0] + covariances_m2[c, 1, 1])
            if (position_m[0] - mean[0]) ** 2 + (position_m[1] - mean[1]) ** 2 < widest_m**2:
                axes = 3 if covariances_m2[c, 2, 2] <= START_HEIGHT_M2 else 2
                distance, log_density = misfit(
                    position_m[:axes] - mean[:axes],
                    covariance[:axes, :axes] + covariances_m2[c, :axes, :axes],
                )
                if distance < GATE_3D:
                    odds[t, c] = max(log_density - NEWCOMER_LOG_DENSITY - hidden, 1e-3)
    return odds
