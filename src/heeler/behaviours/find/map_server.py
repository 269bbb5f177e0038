"""Loads maps and changes their marks in the caller's thread, and queues each result for the tick."""

import logging
from collections.abc import Mapping
from threading import Lock
from typing import Any

from heeler.behaviours.find.ground import Ground, Maps
from heeler.behaviours.find.warmup import rehearse
from heeler.core.commands import CommandQueue
from heeler.core.config import Config
from heeler.core.decision import Order
from heeler.core.errors import ConfigError, InputError
from heeler.core.grid import Grid
from heeler.core.search import Marks


class MapServer:
    def __init__(self, config: Config, commands: CommandQueue) -> None:
        self._config = config
        self._commands = commands
        self._lock = Lock()  # Between callers. No tick takes it.
        self.ground = Ground(config, Maps(), None, Marks())  # The newest. The next tick takes it up.

    def use(self, maps: Maps, memory: Mapping[str, Any] | None) -> None:
        with self._lock:
            if maps.occupancy:
                rehearse()
            self.ground = Ground.of(self._config, maps, memory, self.ground.memory)
            if self.ground.memory:
                self.ground.memory.withhold(self.ground.private)
            self._commands.put(Order("use_maps", {}), self.ground)

    def mark(self, changes: dict[str, object]) -> None:
        with self._lock:
            self._put_marks(self._marked(changes))

    def refresh(self) -> None:
        """Take up the marks that another program has changed."""
        if not self._lock.acquire(blocking=False):  # Whoever holds it is reading them already.
            return
        try:
            if ground := self._refreshed():
                self._put_marks(ground)
        finally:
            self._lock.release()

    def _put_marks(self, ground: Ground) -> None:
        self.ground = ground
        self._commands.put(Order("mark", ground.marks.model_dump(mode="json")), ground)

    def _marked(self, changes: dict[str, object]) -> Ground:
        """The ground with some of its marks replaced, which are saved before they apply."""
        old = self.ground
        if old.memory is None:
            raise ConfigError("Places and zones need a map. Give one to use_maps, or with --map.")
        ground = old

        def prepare(marks: Marks) -> Grid | None:
            nonlocal ground
            ground = Ground(self._config, old.maps, old.memory, marks)
            if old.home and not ground.home and not old.marks.has_zones_of(marks):
                raise ConfigError(
                    "Those zones would leave the robot no room on the map. Nothing was changed."
                )
            return ground.private

        old.memory.mark(Marks.checked(old.marks.model_dump() | changes), prepare)
        return ground

    def _refreshed(self) -> Ground | None:
        old = self.ground
        try:
            if old.memory is None or (marks := old.memory.stored_marks()) == old.marks:
                return None
        except (InputError, OSError) as error:
            logging.getLogger("heeler").warning("%s The zones that were last read still hold.", error)
            return None
        ground = Ground(self._config, old.maps, old.memory, marks)
        old.memory.marks = marks
        old.memory.withhold(ground.private)
        return ground
