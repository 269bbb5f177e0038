"""The folder of homes. Each map has a file of its own, so nothing done on one can overwrite another's."""

import hashlib
import logging
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_data_path

from heeler.behaviours.find.occurrence_map import Habits
from heeler.behaviours.find.walls import Walls
from heeler.core.errors import InputError
from heeler.core.search import Marks
from heeler.core.store import locking, read_arrays, user_path, write_arrays

KIND, VERSION = "Heeler home memory", 1
MOST_ERASURES = 200
MOST_SUPERSEDED = 20  # SLAM gives a new map every few seconds.


@dataclass(frozen=True, eq=False)
class Record:
    walls: Walls
    habits: Habits = field(default_factory=Habits)
    marks: Marks = field(default_factory=Marks)
    erasures: tuple[str, ...] = ()  # They tell other programs whose unsaved visits to drop.
    edition: int = 0  # How often it, and those that it was copied from, were marked.
    parent: str = ""  # The name of the map that it was copied from.
    is_copy: bool = False  # Nobody has marked it since.

    @classmethod
    def of(cls, arrays: Mapping[str, Any], name: str) -> "Record":
        try:
            points_m = np.asarray_chkfinite(arrays.get("walls_m", ()), float).reshape(-1, 2)
            is_solid = np.broadcast_to(np.asarray(arrays.get("is_solid", True), bool), len(points_m))
            return cls(
                Walls(points_m, is_solid),
                Habits(arrays),
                Marks.model_validate_json(str(arrays["marks"])),
                tuple(map(str, arrays.get("erasures", ()))),
                int(arrays.get("edition", 0)),
                str(arrays.get("parent", "")),
                bool(arrays.get("is_copy", False)),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{name} is damaged: it holds no sound habits and marks.") from error

    @property
    def is_empty(self) -> bool:
        return not len(self.habits) and self.marks == Marks()

    def without(self, label: str | None) -> "Record":
        """Without one person's habits, or everyone's."""
        habits = Habits(self.habits.arrays())
        habits.forget(label)
        erasures = (*self.erasures, _erasure(secrets.token_hex(8), label))
        return replace(self, habits=habits, erasures=erasures[-MOST_ERASURES:])

    def has_erased(self, label: str | None, since: "Record") -> bool:
        """None asks whether everyone was."""
        news = set(self.erasures) - set(since.erasures)
        return any(_erasure(each.partition(":")[0], who) == each for each in news for who in (label, None))


class Archive:
    def __init__(self, folder: str | None) -> None:
        self._folder = user_path(folder) if folder else user_data_path("heeler") / "homes"

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Read and then write within this, so that no other program's change falls between the two."""
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make {self._folder}: {error.strerror}.") from error
        with locking(self._folder):
            yield

    def path(self, name: str) -> Path:
        return self._folder / f"{name}.npz"

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("[!.]*.npz"))

    def read(self, name: str) -> Record | None:
        path = self.path(name)
        return Record.of(read_arrays(path, KIND, VERSION), str(path)) if path.exists() else None

    def read_all(self) -> tuple[dict[str, Record], list[InputError]]:
        """Those that are sound, by name, and what is wrong with the others."""
        records, faults = {}, []
        for name in self.names():
            try:
                if record := self.read(name):
                    records[name] = record
            except InputError as error:
                logging.getLogger("heeler").warning("%s It is passed over.", error)
                faults.append(error)
        return records, faults

    def write(self, name: str, record: Record) -> None:
        arrays = {
            "walls_m": record.walls.points_m,
            "is_solid": record.walls.is_solid,
            "marks": record.marks.model_dump_json(),
            "erasures": np.array(record.erasures, str),
            "edition": record.edition,
            "parent": record.parent,
            "is_copy": record.is_copy,
        }
        write_arrays(self.path(name), KIND, VERSION, arrays | record.habits.arrays(), private=True)

    def prune(self, records: Mapping[str, Record]) -> None:
        """Delete the oldest of the copies that nobody marked, and that were copied in their turn."""
        parents = {record.parent for record in records.values()}
        paths = [self.path(name) for name, record in records.items() if record.is_copy and name in parents]
        for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns)[:-MOST_SUPERSEDED]:
            path.unlink()


def inherit(walls: Walls, records: Mapping[str, Record], before: str | None) -> Record | None:
    """What a new map starts with: a copy from the most similar one. `before` names the map just in use.

    Walls cannot always tell which map a new one stems from. A zone too many is seen and erased, but a
    missing one is driven into. So the zones of the last map, and of later editions of the best, are added.
    """
    similar = {name: record for name, record in records.items() if walls.resembles(record.walls)}
    ranks = {
        name: (walls.likeness(record.walls), record.edition, name == before)
        for name, record in similar.items()
        if not record.is_empty or record.edition
    }
    if not ranks:
        return None
    parent = max(ranks, key=ranks.__getitem__)
    best = similar[parent]
    marks, edition = best.marks, best.edition
    for name, other in similar.items():
        if name == before or (other.edition > best.edition and other.marks.has_zones_of(best.marks)):
            marks = marks.joined(other.marks)
            edition = max(edition, other.edition)
    return replace(best, walls=walls, marks=marks, edition=edition, parent=parent, is_copy=True)


def _erasure(salt: str, label: str | None) -> str:
    """Hashed, as the name is to be erased too."""
    return f"{salt}:{hashlib.sha256(ascii((salt, label)).encode()).hexdigest()[:16]}"
