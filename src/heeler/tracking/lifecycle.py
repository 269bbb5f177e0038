"""Which tracks are people, which are one person twice, and which are to be dropped."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats, Ints
from heeler.tracking.kalman import NOBODY, WALKING, Table, predict
from heeler.tracking.metric import likeness
from heeler.tracking.notes import Notes

CONFIRMING_HITS = 2
CONFIRMING_LEG_HITS = 3
CONFIRMING_LEGGINESS = 0.55  # More than one leg alone can give.
SURE_LEGGINESS = 0.24  # Less is a speck.
WALKED_M, WALKED_HITS = 0.6, 6
LEGGINESS_SHARE = 0.3
REFUTING_LOOKS = 3
UNPROVEN_LIFE_S = 0.6
LASTING_HITS, FLEETING_S = 12, 0.5
LARGEST_SPREAD_M = 2.0
TWINS_WITHIN_M = 0.3
TWINS_WITHIN_MPS = 1.0
TWINS_SEEN_WITHIN_S = 0.3
UNLIKE_LOG_ODDS = -4.0
DENIED_FOR_S = 0.7
UNSETTLED_HITS = 5  # Until then a track's velocity says little.


@njit(cache=True)
def note_legs(tracks: Table, rows: Ints, people: Floats, time_s: float) -> None:
    for i in np.flatnonzero(rows != NOBODY):
        track, legginess = tracks[rows[i]], people[i, 3]
        track.legs_s = time_s
        track.legginess += max(LEGGINESS_SHARE, 1 / track.hits) * (legginess - track.legginess)
        if legginess >= SURE_LEGGINESS:
            track.sure_s = time_s
        walked_m = math.hypot(track.mean[0] - track.origin_m[0], track.mean[1] - track.origin_m[1])
        track.is_proven |= (
            walked_m > WALKED_M and track.hits >= WALKED_HITS and track.legginess > CONFIRMING_LEGGINESS
        )


@njit(cache=True)
def note_sighting(tracks: Table, row: int, time_s: float, is_named: bool) -> None:
    track = tracks[row]
    track.sighted_s = track.sure_s = time_s
    track.overlooked = 0
    if is_named:
        track.denied_s = math.inf
    track.is_proven |= is_named or track.hits >= CONFIRMING_HITS


def is_person(tracks: Table) -> Flags:
    """Legs that have not walked count until they have stood still for long, or a camera saw nobody there."""
    has_legs = (tracks["hits"] >= CONFIRMING_LEG_HITS) & (tracks["legginess"] > CONFIRMING_LEGGINESS)
    return tracks["is_proven"] | (has_legs & (tracks["overlooked"] < REFUTING_LOOKS))


def is_fleeting(tracks: Table, notes: Sequence[Notes], time_s: float) -> Flags:
    """Bystanders who showed in a few pictures and then no more.

    Depth can put someone who is half behind a door frame on the frame, and the robot would wait for them.
    """
    is_pictured = np.array([note.box is not None and note.label is None for note in notes], dtype=bool)
    return is_pictured & (tracks["hits"] < LASTING_HITS) & (time_s - tracks["seen_s"] > FLEETING_S)


@njit(cache=True)
def is_alive(
    tracks: Table,
    is_named: Flags,
    lives_s: Floats,
    time_s: float,
    period_s: float,
    lowest_m: float,
    highest_m: float,
) -> Flags:
    """By age, uncertainty and height. A name is taken as true, so only age ends its track."""
    alive = np.empty(len(tracks), np.bool_)
    for t in range(len(tracks)):
        track = tracks[t]
        alive[t] = time_s - track.seen_s <= (
            lives_s[t] if track.is_proven else max(UNPROVEN_LIFE_S, 1.5 * period_s)
        )
        if alive[t] and not is_named[t]:
            covariance = predict(track, time_s, WALKING)[1]
            is_vague = max(covariance[0, 0], covariance[1, 1]) > LARGEST_SPREAD_M**2
            alive[t] = lowest_m <= track.mean[2] <= highest_m and not is_vague
    return alive


def find_twins(
    tracks: Table, notes: Sequence[Notes], time_s: float, same_cosine: float
) -> list[tuple[int, int]]:
    """Pairs of rows with one place and velocity, the one to keep first: the named, or else the older.

    Where a camera says that they are two people, the older has strayed onto the newer, and is cut.
    """
    pairs = []
    for older, newer in _alike(tracks, time_s):
        old, new = notes[older], notes[newer]
        if old.label and new.label:
            continue
        if old.rules_out(new):  # A camera may need a moment to know someone who comes back into its view.
            tracks["denied_s"][older] = min(tracks["denied_s"][older], time_s)
        is_unlike = likeness(old.appearance, new.appearance, same_cosine) < UNLIKE_LOG_ODDS
        is_disowned = old.labelling.is_steady and old.rules_out(new)  # The label would soon mend a mistake.
        if is_unlike or is_disowned or time_s - tracks["denied_s"][older] > DENIED_FOR_S:
            tracks["is_cut"][older], tracks["sure_s"][older] = True, tracks["sighted_s"][older]
        else:
            pairs.append((newer, older) if new.label else (older, newer))
    return pairs


@njit(cache=True)
def _alike(tracks: Table, time_s: float) -> list[tuple[int, int]]:
    seen = [t for t in range(len(tracks)) if time_s - tracks[t].seen_s <= TWINS_SEEN_WITHIN_S]
    pairs = []
    for i, older in enumerate(seen):
        a = tracks[older]
        for newer in seen[i + 1 :]:
            b = tracks[newer]
            # If they were never seen in the same span of time, one may have stepped in front of the other.
            if abs(a.mean[0] - b.mean[0]) > TWINS_WITHIN_M or a.seen_s < b.born_s or a.is_cut or b.is_cut:
                continue
            apart_m = math.hypot(a.mean[0] - b.mean[0], a.mean[1] - b.mean[1])
            apart_mps = math.hypot(a.mean[3] - b.mean[3], a.mean[4] - b.mean[4])
            if apart_m < TWINS_WITHIN_M and (apart_mps < TWINS_WITHIN_MPS or b.hits < UNSETTLED_HITS):
                pairs.append((older, newer))
    return pairs
