"""All that a companion does with a map: it learns, keeps out of zones, and searches."""

import logging
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from heeler.behaviours.find.fallback import Fallback
from heeler.behaviours.find.ground import Ground, Maps
from heeler.behaviours.find.job import Find
from heeler.behaviours.find.knowledge import Knowledge
from heeler.behaviours.find.occurrence_map import local_time_of
from heeler.behaviours.find.prior import usual_chances
from heeler.behaviours.find.verification import Detectors
from heeler.behaviours.find.warmup import rehearse
from heeler.behaviours.follow.job import Follow
from heeler.behaviours.job import Job, MotionRequest, WorldState
from heeler.core.config import Config
from heeler.core.decision import Order
from heeler.core.errors import ConfigError, InputError
from heeler.core.grid import Grid
from heeler.core.search import LONGEST_NAME, Marks, Survey
from heeler.perception.detector import Detector, OnnxDetector


class Finder:
    def __init__(self, config: Config, detector: Detector, heavy: Detector | None) -> None:
        if heavy is None and config.find.thorough_detector:
            heavy = OnnxDetector(config.find.thorough_detector, threads=config.perception.threads)
        self.knowledge = Knowledge(config, Detectors(detector, heavy))
        self.ground = self.knowledge.ground  # The newest. The knowledge takes it up at the next tick.
        self._search: Find | None = None
        self._fallback: Fallback | None = None

    @property
    def search(self) -> Find | None:
        """The one that was ordered, or that following has fallen back on."""
        return self._fallback.search if self._fallback else self._search

    @property
    def walls(self) -> Grid | None:
        """Those in which the tracker drops people. A search has none: a map may draw a bed as a wall."""
        return None if self.search else self.knowledge.ground.maps.occupancy

    def begin(self, job: Job | None) -> None:
        self._search = job if isinstance(job, Find) else None
        self._fallback = Fallback(self.knowledge) if isinstance(job, Follow) else None

    def wish(self, job: Job | None, present: WorldState) -> MotionRequest | None:
        self.knowledge.observe(present, is_searching=self.search is not None)
        if job is None:
            return None
        wish = self._fallback.wish(job, present) if self._fallback else job.wish(present)
        return self.knowledge.fenced(wish)

    def take_refound(self) -> int | None:
        """Once, the track of whoever answered the search that following fell back on."""
        search = self._fallback.search if self._fallback else None
        if search is None or search.found is None:
            return None
        lead, search.found = search.found, None
        return lead.track_id

    def obey(self, order: Order) -> None:
        if order.name == "answer" and self.search:
            self.search.answer(**order.arguments)
        elif order.name == "set_clock":
            self.knowledge.set_clock(**order.arguments)

    def mapped(self, maps: Maps, memory: Mapping[str, Any] | None) -> Ground:
        if maps.occupancy:
            rehearse()
        self.ground = Ground.of(self.knowledge.config, maps, memory, self.ground.memory)
        if self.ground.memory:
            self.ground.memory.withhold(self.ground.private)
        return self.ground

    def marked(self, changes: dict[str, object]) -> Ground:
        """The ground with some of its marks replaced, which are saved before they apply."""
        old = self.ground
        if old.memory is None:
            raise ConfigError("Places and zones need a map. Give one to use_maps, or with --map.")
        ground = old

        def prepare(marks: Marks) -> Grid | None:
            nonlocal ground
            ground = Ground(self.knowledge.config, old.maps, old.memory, marks)
            if old.home and not ground.home and not old.marks.has_zones_of(marks):
                raise ConfigError(
                    "Those zones would leave the robot no room on the map. Nothing was changed."
                )
            return ground.private

        old.memory.mark(Marks.checked(old.marks.model_dump() | changes), prepare)
        self.ground = ground
        return ground

    def refreshed(self) -> Ground | None:
        """The ground anew, if another program has changed its marks."""
        old = self.ground
        try:
            if old.memory is None or (marks := old.memory.stored_marks()) == old.marks:
                return None
        except (InputError, OSError) as error:
            logging.getLogger("heeler").warning("%s The zones that were last read still hold.", error)
            return None
        self.ground = Ground(self.knowledge.config, old.maps, old.memory, marks)
        old.memory.marks = marks
        old.memory.withhold(self.ground.private)
        return self.ground

    def survey(self, label: str | None) -> Survey | None:
        knowledge, search = self.knowledge, self.search
        ground = self.ground
        if (home := ground.home) is None:
            return None
        chances = search.chances(home) if search else None
        if chances is None:
            habits = ground.public_habits()
            chances = usual_chances(home, habits, knowledge.now_by(habits), label)
        return ground.survey(chances, knowledge.localisation.pose)


def require_label(label: str | None) -> str | None:
    if label is not None and not (isinstance(label, str) and 0 < len(label) <= LONGEST_NAME):
        raise ConfigError(f"A label is a text of 1 to {LONGEST_NAME} characters, got {label!r:.120}.")
    return label


def clock_order(local_time: datetime | str) -> Order:
    return Order("set_clock", {"local_time": local_time_of(local_time).isoformat()})
