"""Everyone's position and velocity in the odometry frame, and how one batch of evidence changes them."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.config import Config
from heeler.tracking import kalman
from heeler.tracking.cues import Batch
from heeler.tracking.data_association import Seen, associate
from heeler.tracking.doubt import doubt
from heeler.tracking.kalman import NOBODY, TRACK, WALKING, WITHOUT_ODOMETRY, Table
from heeler.tracking.labelling import cut_where_jostled, deny_unlabelled, labelling_after
from heeler.tracking.leg_pairing import as_gaussians, pair_legs
from heeler.tracking.lifecycle import SURE_LEGGINESS, find_twins, is_alive, note_legs, note_sighting
from heeler.tracking.notes import BLANK, Labelling, Notes
from heeler.tracking.rejoining import rejoin
from heeler.tracking.vetting import note_strangers, vet

OPEN_S = 0.55  # After a longer gap a track must be rejoined. A slow sensor gets two and a half periods.
REMEMBERED_S = 4.0  # Someone whose appearance is known can be rejoined for this long after they are lost.
# Whole rows as bytes, which NumPy copies many times faster than it does field by field.
RAW = np.dtype((np.void, TRACK.itemsize))


class Tracks:
    def __init__(self, config: Config, ids: Iterator[int]) -> None:
        self._config, self._ids = config, ids
        self.table: Table = np.zeros(0, TRACK)
        self.notes: list[Notes] = []
        self.motion = WALKING
        self._proven = Labelling()  # The last that was steady, which outlives its track.

    def emptied(self) -> "Tracks":
        """Without any track. A source that has proved to label steadily is still trusted to."""
        empty = self.copy()
        empty.keep(np.zeros(len(self.table), dtype=bool))
        return empty

    def copy(self) -> "Tracks":
        other = copy(self)
        other.table, other.notes = self.table.view(RAW).copy().view(TRACK), self.notes.copy()
        return other

    def keep(self, kept: Flags) -> None:
        if not kept.all():
            self.table = self.table.view(RAW)[kept].view(TRACK)
            self.notes = [note for note, is_kept in zip(self.notes, kept.tolist(), strict=True) if is_kept]

    @property
    def is_named(self) -> Flags:
        return np.array([note.label is not None for note in self.notes], dtype=bool)

    def row_of(self, label: str | None) -> int | None:
        return next((row for row, note in enumerate(self.notes) if label and note.label == label), None)

    def forget_old(self, time_s: float, period_s: float = 0.0) -> None:
        people, life_s = self._config.people, self._config.follow.lost_after_s
        lives_s = np.array([life_s + (0.0 if n.appearance is None else REMEMBERED_S) for n in self.notes])
        heights_m = people.lowest_head_m, people.highest_head_m
        self.keep(is_alive(self.table, self.is_named, lives_s, time_s, period_s, *heights_m))

    def update(self, batch: Batch) -> None:
        self.forget_old(batch.stamp_s, batch.period_s)
        self.motion = WALKING if batch.has_odometry else WITHOUT_ODOMETRY
        is_recent = batch.stamp_s - self.table["seen_s"] <= max(OPEN_S, 2.5 * batch.period_s)
        is_open = is_recent & ~self.table["is_cut"]
        if batch.legs is None:
            self._take_cues(batch, is_open)
        else:
            self._take_legs(batch, batch.legs, is_open)
        joins = rejoin(self.table, self.notes, batch.stamp_s, self.motion, self._config.people)
        self._join(joins, takes_motion=True)
        twins = find_twins(self.table, self.notes, batch.stamp_s, self._config.people.same_appearance)
        self._join(twins, takes_motion=False)
        note_strangers(self.table, self.notes, batch.stamp_s, self.motion)

    def _take_legs(self, batch: Batch, legs: Floats, is_open: Flags) -> None:
        owners, people = pair_legs(self.table, is_open, legs, batch.stamp_s, self.motion)
        seen = Seen(batch.stamp_s, *as_gaussians(people, self._config.perception.person_height_m))
        rows = owners[:, 0].copy()
        cut_where_jostled(self.table, self.notes, rows, batch)
        self._doubt(rows, seen)
        self._correct(rows, seen)
        for i in np.flatnonzero((rows == NOBODY) & (people[:, 3] >= SURE_LEGGINESS)).tolist():
            rows[i] = self._begin(batch, int(owners[i, 1]), seen.positions_m[i], seen.covariances_m2[i])
        note_legs(self.table, rows, people, batch.stamp_s)

    def _take_cues(self, batch: Batch, is_open: Flags) -> None:
        stamp_s, cues, table = batch.stamp_s, deny_unlabelled(self.notes, batch), self.table
        if batch.view:
            table["overlooked"] += batch.view.covers(table["mean"][:, :2])
        if not cues:
            return
        same_cosine = self._config.people.same_appearance
        cues = vet(table, self.notes, cues, stamp_s, self.motion, same_cosine)
        seen = Seen.of(cues, stamp_s)
        rows = associate(table, self.notes, is_open, seen, self.motion, same_cosine)
        self._doubt(rows, seen)
        self._correct(rows, seen)
        renamed = []
        for c, (cue, row) in enumerate(zip(cues, rows.tolist(), strict=True)):
            holder = self.row_of(cue.label)
            if row == NOBODY and holder is not None:
                continue  # A second person with one label.
            before = self._proven if holder is None else self.notes[holder].labelling
            if row == NOBODY:
                row = self._begin(batch, c, cue.position_m, cue.covariance_m2)
            elif holder is not None and holder != row:
                self.notes[holder] = BLANK  # The lidar had lost them, or was holding someone else.
                if self.table["seen_s"][holder] < self.table["born_s"][row]:
                    renamed.append((holder, row))
            before = before if cue.label and batch.sensor is not None else self.notes[row].labelling
            labelling = labelling_after(self.table, row, cue, batch, before)
            self.notes[row] = self.notes[row].after(cue)._replace(labelling=labelling)
            self._proven = labelling if labelling.is_steady else self._proven
            note_sighting(self.table, row, stamp_s, cue.label is not None)
        self._join(renamed, takes_motion=True)

    def _doubt(self, rows: Ints, seen: Seen) -> None:
        """Undo the pairs that would carry a name on without good reason."""
        stated = {cue.label for cue in seen.cues}
        if not len(rows) or (stated and None not in stated):
            return
        for row, note in enumerate(self.notes):
            if note.label and note.label not in stated:
                doubt(self.table, self.notes, row, rows, seen, self.motion, self._config.people)

    def _correct(self, rows: Ints, seen: Seen) -> None:
        kalman.correct(self.table, rows, seen.positions_m, seen.covariances_m2, seen.stamp_s, self.motion)

    def _begin(self, batch: Batch, key: int, position_m: Floats, covariance_m2: Floats) -> int:
        new = kalman.begin(position_m, covariance_m2, batch.stamp_s)
        new["id"] = batch.ids[key] = batch.ids.get(key) or next(self._ids)
        self.table = np.concatenate([self.table.view(RAW), new.view(RAW)]).view(TRACK)
        self.notes.append(BLANK)
        return len(self.notes) - 1

    def _join(self, pairs: list[tuple[int, int]], takes_motion: bool) -> None:
        """The first of each pair lives on, with what the second knew."""
        if not pairs:
            return
        kept = np.ones(len(self.table), dtype=bool)
        for first, second in pairs:
            if not (kept[first] and kept[second]):
                continue
            kept[second] = False
            if takes_motion:
                kalman.carry_on(self.table, first, second)
            if self.table["sighted_s"][second] > self.table["sighted_s"][first]:
                self.notes[first] = self.notes[first].after(self.notes[second])
            for name in ("legs_s", "sighted_s", "sure_s", "is_proven"):
                self.table[name][first] = max(self.table[name][first], self.table[name][second])
        self.keep(kept)
