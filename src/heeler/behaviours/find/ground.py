"""A home's maps, marks and memory, made ready for searching."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np

from heeler.behaviours.find.home import Home, zone_of
from heeler.behaviours.find.memory import Memory
from heeler.behaviours.find.occurrence_map import Habits
from heeler.behaviours.find.views import Views
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.errors import ConfigError, InputError
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose
from heeler.core.search import Marks, Survey
from heeler.world.model import StaticMaps


class Maps(NamedTuple):
    """As the user gave them."""

    occupancy: Grid | None = None
    private: Grid | None = None
    no_go: Grid | None = None


class Ground:
    """Making one is slow, so that is done outside the tick."""

    def __init__(self, config: Config, maps: Maps, memory: Memory | None, marks: Marks) -> None:
        self.maps, self.memory, self.marks = maps, memory, marks
        self.private, self.no_go = maps.private, maps.no_go
        self.home: Home | None = None
        self.fault = "Finding needs a map. Give one to use_maps, or with --map."
        if maps.occupancy:
            self.private = zone_of(maps.occupancy, maps.private, marks.private)
            self.no_go = zone_of(maps.occupancy, maps.no_go, marks.no_go)
            try:
                home = Home(config, maps.occupancy, marks, self.no_go, self.private)
                self.views, self.home = Views(home), home
            except InputError as error:  # Such a map still serves for following.
                self.fault = str(error)
        self.zones = [zone for zone in (self.private, self.no_go) if zone]
        # Now, and not in a tick: it may compile, and fills a cache as large as the map.
        for zone in self.zones:
            zone.entries_m(np.zeros(2), np.zeros(1), np.ones(1))

    @classmethod
    def of(
        cls, config: Config, maps: Maps, arrays: Mapping[str, Any] | None, before: Memory | None = None
    ) -> "Ground":
        try:
            memory = (
                Memory(maps.occupancy, config.find.memory_folder, arrays, before) if maps.occupancy else None
            )
            return cls(config, maps, memory, memory.marks if memory else Marks())
        except (MemoryError, cv2.error) as error:
            if isinstance(error, cv2.error) and error.code != cv2.Error.StsNoMem:
                raise
            raise InputError("The map is too large for this computer's memory. Crop it.") from error

    @property
    def static_maps(self) -> StaticMaps:
        return StaticMaps(
            self.maps.occupancy, self.home.grid if self.home else None, self.private, self.zones
        )

    @property
    def habits(self) -> Habits:
        return self.memory.habits if self.memory else Habits()

    def public_habits(self) -> Habits:
        """A copy without what was seen in the private zones, which a tick may not have erased yet."""
        habits = Habits(self.habits.arrays())
        habits.erase(self.private)
        return habits

    def arrays(self) -> dict[str, Any]:
        return self.memory.arrays() | self.public_habits().arrays() if self.memory else {}

    def require_home(self) -> Home:
        if self.home is None:
            raise ConfigError(self.fault)
        return self.home

    def survey(self, chances: Floats, robot: Pose | None) -> Survey:
        home, note = self.require_home(), self.memory.note if self.memory else None
        zones = self.no_go, self.private
        chances = np.where(home.is_private, 0.0, chances)
        chances /= max(chances.sum(), 1e-300)
        return Survey(
            home.grid, self.marks, *zones, self.views.poses, home.spots_m, home.spot_m, chances, robot, note
        )
