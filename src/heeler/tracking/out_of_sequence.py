"""Feeds batches to the tracks in the order of their stamps, going back for those that come late."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from heeler.core.config import Config
from heeler.sensors.odometry import Correction
from heeler.tracking.cues import Batch
from heeler.tracking.kalman import move
from heeler.tracking.tracks import Tracks

OLDEST_S = 1.0  # A batch that is later than this is dropped.
MOST_BATCHES = 300  # In case the clock stands still.
SET_BACK_S = 0.5


class Timeline:
    def __init__(self, config: Config) -> None:
        self.now = Tracks(config, count(1))
        self._past: list[tuple[Batch, Tracks]] = []  # Each batch, with the tracks as they were before it.
        self._time_s = -float("inf")

    def advance(self, batches: Sequence[Batch], time_s: float) -> Tracks:
        if time_s < self._time_s - SET_BACK_S:  # Nothing is known of this earlier time.
            self.now, self._past = self.now.emptied(), []
        self._time_s, due = time_s, list(batches)
        first_s = min((batch.stamp_s for batch in batches), default=time_s)
        while batches and self._past and self._past[-1][0].stamp_s > first_s:
            batch, self.now = self._past.pop()
            due.insert(0, batch)
        # Legs go first within an instant: they place people best, and the camera then names them.
        for batch in sorted(due, key=lambda batch: (batch.stamp_s, batch.legs is None)):
            self._past.append((batch, self.now.copy()))
            self.now.update(batch)
        while len(self._past) > MOST_BATCHES or (self._past and self._past[0][0].stamp_s < time_s - OLDEST_S):
            del self._past[0]
        if not due or max(batch.stamp_s for batch in due) < time_s:
            self.now.forget_old(time_s, OLDEST_S)
        return self.now

    def correct(self, correction: Correction) -> None:
        """Or the tracks would jump against the robot, and the target's could land on a stranger."""
        self._past, table = [], self.now.table
        move(table, np.flatnonzero(table["seen_s"] > correction.since_s), correction.true_from_guessed)

    def rename(self, track_id: int, label: str | None) -> None:
        """In the past too, or a late batch would undo it."""
        self._past = [(batch, tracks) for batch, tracks in self._past if track_id in tracks.table["id"]]
        for tracks in (self.now, *(tracks for _, tracks in self._past)):
            row = tracks.table["id"].tolist().index(track_id)
            tracks.notes[row] = tracks.notes[row]._replace(label=label)
            tracks.table["is_proven"][row] = True

    def forget(self, label: str) -> None:
        """Take a label off its track, and give up the past, whose cues would bring it back."""
        self._past = []
        self.now.notes = [note._replace(apart_from=None, apart_odds=None) for note in self.now.notes]
        if (row := self.now.row_of(label)) is not None:
            self.now.notes[row] = self.now.notes[row]._replace(label=None)
