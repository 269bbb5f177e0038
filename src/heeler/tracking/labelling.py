"""A source of sightings that keeps labelling someone is trusted to know them again, and to be waited for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heeler.core.arrays import Ints
from heeler.tracking.cues import Batch, Cue
from heeler.tracking.kalman import NOBODY, Table
from heeler.tracking.lifecycle import is_person
from heeler.tracking.notes import Labelling, Notes

UNBROKEN_S, UNBROKEN_PERIODS = 0.25, 2.5
JOSTLING_M = 0.7  # From here, someone else's legs can be taken for theirs.
JOSTLING_S = 0.6
UNFAILING_LABELS = 50  # After so many in a row, a sighting without the label is of someone who hid behind.


def deny_unlabelled(notes: Sequence[Notes], batch: Batch) -> Sequence[Cue]:
    """Once the source has lost sight of its person, whomever it does not label is someone else.

    One that drops the label while it keeps them in sight, as when a face turns away, proves nothing so,
    unless it has long been unfailing.
    """
    stated = {cue.label for cue in batch.cues}
    awaited = [
        note
        for note in notes
        if note.label not in stated and note.labelling.sensor == batch.sensor and _is_awaited(note, batch)
    ]
    if not awaited:
        return batch.cues
    return [cue if cue.label else replace(cue, is_not=awaited[0].label) for cue in batch.cues]


def labelling_after(tracks: Table, row: int, cue: Cue, batch: Batch, before: Labelling) -> Labelling:
    """For the track that a cue went to. `before` is its own, or of the last bearer of the cue's label."""
    if batch.sensor is None:
        return before
    if cue.label:
        return Labelling(batch.sensor, before.in_a_row + 1, batch.stamp_s)
    # Among others, a sighting without the label is likelier one of theirs than a lapse of the source.
    may_lapse = before.sensor == batch.sensor and before.in_a_row < UNFAILING_LABELS
    return Labelling() if may_lapse and not _is_jostled(tracks, row, batch.stamp_s) else before


def cut_where_jostled(tracks: Table, notes: Sequence[Notes], rows: Ints, batch: Batch) -> None:
    """Legs alone do not carry such a label past someone else. Sets their `rows` to NOBODY."""
    for row, note in enumerate(notes):
        is_by_legs = _is_awaited(note, batch) and batch.stamp_s - tracks["sighted_s"][row] > UNBROKEN_S
        if is_by_legs and row in rows and _is_jostled(tracks, row, batch.stamp_s):
            tracks["is_cut"][row], rows[rows == row] = True, NOBODY


def _is_jostled(tracks: Table, row: int, time_s: float) -> bool:
    is_near = np.hypot(*(tracks["mean"][:, :2] - tracks["mean"][row, :2]).T) < JOSTLING_M
    is_near &= is_person(tracks) & (time_s - tracks["seen_s"] < JOSTLING_S)
    is_near[row] = False
    return bool(is_near.any())


def _is_awaited(note: Notes, batch: Batch) -> bool:
    unbroken_s = max(UNBROKEN_S, UNBROKEN_PERIODS * batch.period_s)
    return (
        bool(note.label) and note.labelling.is_steady and batch.stamp_s - note.labelling.last_s > unbroken_s
    )
