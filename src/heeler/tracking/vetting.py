"""A camera names the target by sight, and may be wrong. The tracks, which know metres, check it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heeler.core.arrays import Floats
from heeler.tracking.cues import Cue
from heeler.tracking.data_association import LATELY_S, OWN_LABEL_LOG_ODDS, Seen, best_pairs, log_odds
from heeler.tracking.kalman import NOBODY, Motion, Table, predict
from heeler.tracking.lifecycle import DENIED_FOR_S
from heeler.tracking.notes import PASSABLE_ODDS, Notes

APART_M = 0.6
FIRST_STEP_M = 0.3
STROLL_MPS, HASTE = 1.0, 1.3  # Unseen, someone goes no faster than a stroll, or than this times their pace.
VOUCHED_S = 5.0  # For this long after a camera saw the target, the lidar is trusted to hold them still.
RIVAL_S = 1.0
STILL_MPS, EMPTY_LOOKS = 0.2, 10
OTHER_CLOTHES_ODDS = -7.0


def vet(
    tracks: Table, notes: list[Notes], cues: Sequence[Cue], stamp_s: float, motion: Motion, same_cosine: float
) -> list[Cue]:
    """The cues, less a guessed name that does not stand."""
    guess = next((c for c, cue in enumerate(cues) if cue.is_guess), None)
    if guess is None or not len(tracks):
        return list(cues)
    named = cues[guess]
    nameless = [replace(cue, label=None, is_guess=False) if cue is named else cue for cue in cues]
    holder = next((row for row, note in enumerate(notes) if note.label == named.label), None)
    is_candidate = (tracks["is_proven"] | (stamp_s - tracks["seen_s"] < LATELY_S)) & ~tracks["is_cut"]
    odds = log_odds(tracks, notes, is_candidate, Seen.of(nameless, stamp_s), motion, same_cosine)
    if holder is not None and odds[holder, guess]:
        odds[holder, guess] += OWN_LABEL_LOG_ODDS
    row = int(best_pairs(odds)[0][guess])
    if row == holder:
        return list(cues)
    is_discredited = holder is not None and _is_discredited(tracks, holder, stamp_s)
    stands = (named.resemblance or 0.0) >= PASSABLE_ODDS
    stands &= not _has_rival(tracks, notes, named, (row, holder), stamp_s)
    if row != NOBODY and notes[row].apart_from == named.label:
        # Their track may have slipped onto the target, or the name onto someone else.
        apart_odds = notes[row].apart_odds
        stands &= is_discredited if apart_odds is None else apart_odds < OTHER_CLOTHES_ODDS
    if holder is not None and not is_discredited:
        stands &= _could_reach(tracks, holder, named.position_m, named.covariance_m2, stamp_s, motion)
    if stands and row != NOBODY:
        notes[row] = notes[row]._replace(apart_from=None, apart_odds=None)
    return list(cues) if stands else nameless


def note_strangers(tracks: Table, notes: list[Notes], stamp_s: float, motion: Motion) -> None:
    """Whoever is seen where the target cannot be is someone else, for as long as their track lasts."""
    holder = next(
        (row for row, note in enumerate(notes) if note.label and note.resemblance is not None), None
    )
    if holder is None or stamp_s - tracks["sighted_s"][holder] > VOUCHED_S:
        return
    if tracks["is_cut"][holder]:
        return
    is_in_picture = tracks["sighted_s"][holder] == stamp_s and tracks["denied_s"][holder] == math.inf
    is_apart = np.hypot(*(tracks["mean"][:, :2] - tracks["mean"][holder, :2]).T) > APART_M
    if stamp_s - tracks["legs_s"][holder] > LATELY_S > stamp_s - tracks["sighted_s"][holder]:
        is_apart &= stamp_s - tracks["sighted_s"] < LATELY_S  # Other legs may be theirs, badly ranged.
    is_seen = (tracks["is_proven"] & (tracks["seen_s"] == stamp_s)) | (tracks["sighted_s"] == stamp_s)
    for row in np.flatnonzero(is_apart & is_seen).tolist():
        note, track = notes[row], tracks[row]
        is_newer = track["born_s"] > tracks["sure_s"][holder]
        place_m, time_s = (track["origin_m"], track["born_s"]) if is_newer else (track["mean"], stamp_s)
        if note.label or _could_reach(tracks, holder, place_m, track["covariance"], time_s, motion):
            continue
        odds = note.resemblance if is_in_picture else None
        known = [each for each in (note.apart_odds, odds) if each is not None]
        notes[row] = note._replace(apart_from=notes[holder].label, apart_odds=max(known, default=None))


def _is_discredited(tracks: Table, row: int, stamp_s: float) -> bool:
    """Cameras have seen somebody else where the lidar holds the name, or nobody where it stands still."""
    track = tracks[row]
    is_furniture = track["overlooked"] >= EMPTY_LOOKS and math.hypot(*track["mean"][3:5]) < STILL_MPS
    is_held = stamp_s - track["seen_s"] < LATELY_S
    is_denied = track["is_cut"] and stamp_s - track["denied_s"] > DENIED_FOR_S
    return bool((is_held and is_furniture) or is_denied)


def _has_rival(
    tracks: Table, notes: Sequence[Notes], named: Cue, besides: tuple[int, int | None], stamp_s: float
) -> bool:
    """Whether someone else, who is not known to be a stranger, has just looked as much like the target."""
    offsets_m = tracks["mean"][:, :2] - named.position_m[:2]
    is_elsewhere = (np.linalg.solve(named.covariance_m2[:2, :2], offsets_m.T).T * offsets_m).sum(axis=1) > 9
    return any(
        row not in besides
        and not notes[row].apart_from
        and (notes[row].resemblance or -math.inf) > PASSABLE_ODDS
        for row in np.flatnonzero(is_elsewhere & (stamp_s - tracks["sighted_s"] < RIVAL_S)).tolist()
    )


def _could_reach(
    tracks: Table, row: int, place_m: Floats, covariance_m2: Floats, stamp_s: float, motion: Motion
) -> bool:
    unseen_s, expected_m = stamp_s - tracks["sure_s"][row], predict(tracks[row], stamp_s, motion)[0]
    top_mps = max(STROLL_MPS, HASTE * math.hypot(*tracks["pace_mps"][row]))
    for from_m, speed_mps in ((tracks["mean"][row], top_mps), (expected_m, STROLL_MPS / 2)):
        offset_m = place_m[:2] - from_m[:2]
        distance_m = max(math.hypot(*offset_m), 1e-6)
        error_m = math.sqrt(offset_m @ covariance_m2[:2, :2] @ offset_m) / distance_m
        if distance_m - 2 * error_m < FIRST_STEP_M + speed_mps * unseen_s:
            return True
    return False
