"""Joins a new track to one that vanished, once it has shown its velocity and no rival fits about as well.

Taking the first sighting after a gap would judge by place alone, which a crossing stranger passes too.
"""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.config.perception import PeopleConfig
from heeler.tracking.data_association import best_pairs
from heeler.tracking.kalman import NOBODY, Motion, Table, predict
from heeler.tracking.metric import MOST_FOR, continuity, likeness
from heeler.tracking.notes import Notes

LEAST_HITS = 3
YOUNG_S = 5.0
# Most people come out of hiding at their old pace, and a few turn or stop. Shares, and factors on variance.
HABITS = ((0.85, 1.0), (0.15, 4.0))
CHANGE_OF_PACE_M2PS2 = 0.35**2
FIRST_SIGHT_M2 = 0.12**2
NEWCOMER_DENSITY = 0.001  # Per m^2 and (m/s)^2.
WATCHED_SHARE, LONGEST_WATCH_S, BRIEF_S, MOST_CHANGE_MPS = 0.5, 0.7, 0.5, 0.6
FARTHEST_M = 5.0
CLEAR_LOG_ODDS, CLEAR_LOG_ODDS_FOR_A_NAME = 1.0, 3.0
UNLOOKED_LOG_ODDS = 5.0  # More, where a camera could settle it by appearance but has not yet.


def rejoin(
    tracks: Table, notes: Sequence[Notes], time_s: float, motion: Motion, config: PeopleConfig
) -> list[tuple[int, int]]:
    """Rows of a vanished track and of the new one that continues it."""
    has_look = np.array([note.appearance is not None for note in notes], dtype=bool)
    gone, young, odds = _log_odds(tracks, has_look, time_s, motion)
    if not odds.any():
        return []
    alike = np.zeros_like(odds)
    for g, y in np.argwhere(odds).tolist():
        old, new = notes[gone[g]], notes[young[y]]
        alike[g, y] = likeness(old.appearance, new.appearance, config.same_appearance)
        awaits_label = old.labelling.is_steady and not new.label and alike[g, y] < MOST_FOR
        odds[g, y] = 0.0 if awaits_label or old.rules_out(new) else max(odds[g, y] + alike[g, y], 0.0)
    is_named, joins = np.array([notes[row].label is not None for row in gone]), []
    owners, best = best_pairs(odds)
    for y, g in enumerate(owners.tolist()):
        old_row, new_row = int(gone[g]), int(young[y])
        if g == NOBODY or tracks["hits"][new_row] < LEAST_HITS:
            continue
        is_by_motion = is_named[g] and alike[g, y] < MOST_FOR
        if is_by_motion and _are_doubtful_legs(tracks, old_row, new_row):
            continue
        without = odds.copy()
        without[g, y] = 0.0
        needed = CLEAR_LOG_ODDS_FOR_A_NAME if odds[is_named, y].any() else CLEAR_LOG_ODDS
        needed += UNLOOKED_LOG_ODDS * (is_named[g] and has_look[old_row] and not has_look[new_row])
        if best - best_pairs(without)[1] > needed and (
            not is_by_motion or _metric(tracks, notes, old_row, new_row, motion) >= config.least_metric
        ):
            joins.append((old_row, new_row))
    return joins


def _are_doubtful_legs(tracks: Table, old_row: int, new_row: int) -> bool:
    """Furniture hides legs, so strangers' come out of nowhere. They must be seen to keep the old pace."""
    old, new = tracks[old_row], tracks[new_row]
    age_s, gap_s = new["seen_s"] - new["born_s"], new["born_s"] - old["sure_s"]
    if gap_s < BRIEF_S or new["sighted_s"] >= new["born_s"]:
        return False
    change_mps = math.hypot(*((new["mean"][:2] - new["origin_m"]) / max(age_s, 0.05) - old["pace_mps"]))
    return bool(age_s < min(WATCHED_SHARE * gap_s, LONGEST_WATCH_S) or change_mps > MOST_CHANGE_MPS)


def _metric(tracks: Table, notes: Sequence[Notes], old_row: int, new_row: int, motion: Motion) -> float:
    """M at the moment when the new track was first seen."""
    old, new = tracks[old_row], tracks[new_row]
    mean, covariance = predict(old, new["born_s"], motion)
    bodies, spread_m = (
        (notes[old_row].body, notes[new_row].body),
        math.sqrt(covariance[0, 0] + FIRST_SIGHT_M2),
    )
    unseen_s = max(float(new["born_s"] - old["seen_s"]), 0.0)
    return continuity(bodies, mean[:2].tolist(), new["origin_m"].tolist(), spread_m, unseen_s)


@njit(cache=True)
def _log_odds(tracks: Table, has_look: Flags, time_s: float, motion: Motion) -> tuple[Ints, Ints, Floats]:
    """The vanished rows, the new rows, and the log odds of each pair against the new being a newcomer."""
    is_young, is_gone = np.zeros(len(tracks), np.bool_), np.zeros(len(tracks), np.bool_)
    for t in range(len(tracks)):
        is_young[t] = time_s - tracks[t].born_s < YOUNG_S
        is_gone[t] = tracks[t].is_proven and tracks[t].sure_s < time_s
    gone, young = np.flatnonzero(is_gone), np.flatnonzero(is_young)
    odds = np.zeros((len(gone), len(young)))
    for g in range(len(gone)):
        for y in range(len(young)):
            old, new = tracks[gone[g]], tracks[young[y]]
            apart_m = math.hypot(old.mean[0] - new.origin_m[0], old.mean[1] - new.origin_m[1])
            # Legs can carry a track astray for a while, and appearance is then the better witness.
            ended_s = old.sighted_s if has_look[gone[g]] and has_look[young[y]] else old.sure_s
            if ended_s < new.born_s and gone[g] != young[y] and apart_m < FARTHEST_M:
                odds[g, y] = math.log(
                    max(_density(tracks, gone[g], young[y], motion) / NEWCOMER_DENSITY, 1.0)
                )
    return gone, young, odds


@njit(cache=True)
def _density(tracks: Table, old_row: int, new_row: int, motion: Motion) -> float:
    """Of where the new track began and how fast it goes, if it is the old one."""
    old, new = tracks[old_row], tracks[new_row]
    mean, covariance = predict(old, new.born_s, motion)
    place_m2 = (covariance[0, 0] + covariance[1, 1]) / 2 + FIRST_SIGHT_M2
    age_s = max(new.seen_s - new.born_s, 0.05)
    unsure_m2ps2 = min(FIRST_SIGHT_M2 / age_s**2, 1.0)
    x_mps = (new.mean[0] - new.origin_m[0]) / age_s - old.pace_mps[0]
    y_mps = (new.mean[1] - new.origin_m[1]) / age_s - old.pace_mps[1]
    by_place = by_pace = 0.0
    for share, width in HABITS:
        by_place += share * _bell(new.origin_m[0] - mean[0], new.origin_m[1] - mean[1], width * place_m2)
        by_pace += share * _bell(x_mps, y_mps, width * CHANGE_OF_PACE_M2PS2 + unsure_m2ps2)
    return by_place * by_pace


@njit(cache=True)
def _bell(x: float, y: float, variance: float) -> float:
    return math.exp(-(x**2 + y**2) / (2 * variance)) / (math.tau * variance)
