"""What the robot keeps about a home between runs: the habits seen there, and the users' marks."""

import atexit
import logging
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from heeler.behaviours.find.archive import Archive, Record, inherit
from heeler.behaviours.find.occurrence_map import MOST_VISITS, Habits, When
from heeler.behaviours.find.walls import Walls
from heeler.core.arrays import Floats
from heeler.core.errors import InputError
from heeler.core.grid import Grid
from heeler.core.search import Marks

SAME_MAP_SHARE = 0.99  # SLAM's noise can take a map back to what it was.
CHANGED = "The map has changed a little. Habits, places and zones are kept: check that they still fit."
REPLACED = "This map matches none that came before, so it starts with no habits, places or zones."

_writer = ThreadPoolExecutor(1, "habits")
_open: "WeakSet[Memory]" = WeakSet()


class Visit(NamedTuple):
    place_m: Floats
    when: When
    seconds: float
    label: str | None


class Memory:
    """Other programs may change its file, so it saves only its own changes, into what the file then holds.

    Given `arrays`, it starts from those and never touches the disk. `before` is that of the map which this
    one takes over from. A tick may call `add`, `catch_up` and `save_soon`, which wait for nothing.
    """

    def __init__(
        self,
        occupancy: Grid,
        folder: str | None,
        arrays: Mapping[str, Any] | None = None,
        before: "Memory | None" = None,
    ) -> None:
        self._walls = Walls.of(occupancy)
        self._archive = Archive(folder) if arrays is None else None
        self._unsaved: deque[Visit] = deque(maxlen=MOST_VISITS)
        self._erased: deque[str | None] = deque()  # On disk, and not yet from `habits`.
        self._saving = Lock()
        self._private: Grid | None = None
        self.note: str | None = None
        if self._archive:
            self._record = self._load(self._archive, before if before and before.path else None)
            _open.add(self)
        else:
            self._record = Record.of(arrays, "The memory") if arrays else Record(self._walls)
        self.habits = Habits(self._record.habits.arrays())
        self.marks = self._record.marks
        if self.note:
            logging.getLogger("heeler").warning(self.note)

    @property
    def path(self) -> Path | None:
        return self._archive.path(self._walls.name) if self._archive else None

    def arrays(self) -> dict[str, Any]:
        marks = np.array(self.marks.model_dump_json())
        return {"walls_m": self._walls.points_m, "marks": marks, **self.habits.arrays()}

    def add(self, visit: Visit) -> None:
        self.habits.note(*visit)
        if self._archive:
            self._unsaved.append(visit)

    def catch_up(self) -> None:
        """Forget whom the file was found to have lost."""
        while self._erased:
            self.habits.forget(self._erased.popleft())

    def save_soon(self) -> bool:
        """On another thread. False if there is nothing to save."""
        return bool(self._unsaved and _writer.submit(self.save_or_warn))

    def save_or_warn(self, is_due: bool = False) -> None:
        try:
            if self._unsaved or is_due:
                self.save()
        except (InputError, OSError) as error:
            logging.getLogger("heeler").warning("Habits were not saved. %s", error)

    def save(self) -> None:
        with self._changing() as (record, write):
            write(record)

    def mark(self, marks: Marks, prepare: Callable[[Marks], Grid | None] = lambda marks: None) -> None:
        """What another program has marked meanwhile stays. If anything raises, nothing changes.

        `prepare` is given the marks that result, and returns their private zones.
        """
        with self._changing() as (record, write):
            marks = marks.merged(record.marks, base=self.marks)
            private = prepare(marks)
            record.habits.erase(private)
            write(replace(record, marks=marks, edition=record.edition + 1, is_copy=False))
        self.marks, self._private = marks, private

    def withhold(self, private: Grid | None) -> None:
        """Keep on disk nothing that was or will be seen in these zones."""
        self._private = private
        self.save_or_warn(is_due=Habits(self._record.habits.arrays()).erase(private))

    def stored_marks(self) -> Marks:
        """As the file has them now."""
        record = self._archive.read(self._walls.name) if self._archive else None
        if record and record.erasures != self._record.erasures:
            self.save()
        return record.marks if record else self.marks

    def forget(self, label: str | None = None) -> None:
        """One person or everyone, on every similar map too, from which they could be copied back."""
        with self._changing() as (record, write):
            others = self._archive.read_all()[0] if self._archive else {}
            for name, other in others.items():
                if self._archive and name != self._walls.name and self._walls.resembles(other.walls):
                    self._archive.write(name, other.without(label))
            write(record.without(label))
        self.habits.forget(label)

    @contextmanager
    def _changing(self) -> Iterator[tuple[Record, Callable[[Record], None]]]:
        """The file's present content with the unsaved visits added, and a function that replaces it."""
        if not (archive := self._archive):
            yield Record(self._walls, marks=self.marks), lambda record: None
            return
        with self._saving, archive.changing():
            stored = archive.read(self._walls.name) or replace(self._record, habits=Habits())
            visits = self._unsaved.copy()

            def write(record: Record) -> None:
                archive.write(self._walls.name, record)
                labels = (None, *self.habits.labels)
                self._erased.extend(label for label in labels if stored.has_erased(label, self._record))
                self._record = record
                for _ in visits:
                    self._unsaved.popleft()

            yield self._with(visits, stored), write

    def _with(self, visits: deque[Visit], stored: Record) -> Record:
        habits = Habits(stored.habits.arrays())
        for visit in visits:
            if not stored.has_erased(visit.label, self._record) and not stored.marks.is_private(
                visit.place_m
            ):
                habits.note(*visit)
        habits.erase(self._private)
        return replace(stored, walls=self._walls, habits=habits)

    def _load(self, archive: Archive, before: "Memory | None") -> Record:
        if before:
            before.save_or_warn()
        if own := archive.read(self._walls.name):
            return self._reopened(archive, own, before)
        if not (before or archive.names()):
            return Record(self._walls)
        records, faults = archive.read_all()
        last = before._walls.name if before else None
        if before:  # Its file may have been unwritable.
            records.setdefault(before._walls.name, before._record)
        if record := inherit(self._walls, records, last):
            self.note = CHANGED
            return self._stored(archive, record, records)
        if faults:  # That one may hold this map's zones.
            raise faults[0]
        if any(not record.is_empty for record in records.values()):
            self.note = REPLACED
        return Record(self._walls)

    def _reopened(self, archive: Archive, own: Record, before: "Memory | None") -> Record:
        if own.walls.name != self._walls.name:  # Release 0.1 let similar maps share a file.
            self._stored(archive, own, {})
        last = before._record if before else own
        if last.edition > own.edition and self._walls.likeness(last.walls) >= SAME_MAP_SHARE:
            with archive.changing():
                own = archive.read(self._walls.name) or own
                own = replace(own, marks=own.marks.joined(last.marks), edition=last.edition)
                archive.write(self._walls.name, own)
        return own

    def _stored(self, archive: Archive, record: Record, records: Mapping[str, Record]) -> Record:
        """Give a record its own file, unless another program has been quicker."""
        name = record.walls.name
        try:
            with archive.changing():
                if quicker := archive.read(name):
                    return quicker
                if parent := archive.read(record.parent):  # Someone may have been erased since it was read.
                    record = replace(record, habits=parent.habits, erasures=parent.erasures)
                archive.write(name, record)
                archive.prune(records)
        except (InputError, OSError) as error:
            logging.getLogger("heeler").warning("This map's zones were not saved. %s", error)
        return record


@atexit.register
def _save_all() -> None:
    for memory in list(_open):
        memory.save_or_warn()
