"""What the robot knows of its home at any time, searching or not, and how it learns more."""

import math
from datetime import datetime

import numpy as np

from heeler.behaviours.find.ground import Ground
from heeler.behaviours.find.home import Home
from heeler.behaviours.find.leads import SEEN_WITHIN_S, WALKED_M
from heeler.behaviours.find.memory import Visit
from heeler.behaviours.find.occurrence_map import WHOLE_VISIT_S, Habits, When
from heeler.behaviours.find.prior import Trace, usual_chances
from heeler.behaviours.find.verification import Detectors
from heeler.behaviours.find.views import Views
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.kinematics import Pose
from heeler.core.search import Survey
from heeler.world.state import WorldState

NOTE_EVERY_S = 1.0
SAVE_EVERY_S = 60.0


class Knowledge:
    def __init__(self, config: Config, detectors: Detectors, ground: Ground) -> None:
        self.config = config
        self.detectors = detectors
        self.ground = ground
        self._robot: Pose | None = None  # On the map.
        self._traces: dict[str | None, Trace] = {}  # By label; under None, anyone's.
        self._origins_m: dict[int, Floats] = {}
        self._clock: tuple[When, float] | None = None  # A local time, and the tick's time then.
        self._time_s = self._noted_s = self._saved_s = math.nan
        self._has_news = False

    @property
    def home(self) -> Home | None:
        return self.ground.home

    @property
    def views(self) -> Views:
        return self.ground.views

    @property
    def habits(self) -> Habits:
        return self.ground.habits

    @property
    def now(self) -> When:
        return self.now_by(self.habits)

    def now_by(self, habits: Habits) -> When:
        """Without a clock, time goes on from the newest visit."""
        when, then_s = self._clock or (When(habits.newest_s, is_timed=False), self._time_s)
        passed_s = self._time_s - then_s
        return when._replace(stamp_s=when.stamp_s + (passed_s if abs(passed_s) < 1e9 else 0.0))

    def require_home(self) -> Home:
        return self.ground.require_home()

    def settle_on(self, ground: Ground) -> None:
        is_new = ground.memory is not self.ground.memory
        self._save()
        self.ground, self._traces, self._origins_m = ground, {}, {}
        self._has_news |= is_new and bool(ground.memory and ground.memory.note)
        self.habits.erase(ground.private)

    def trace_of(self, label: str | None) -> Trace | None:
        """With its time counted from now. None too if the clock has been set back since."""
        trace = self._traces.get(label)
        return (
            trace._replace(time_s=trace.time_s - self._time_s)
            if trace and trace.time_s <= self._time_s
            else None
        )

    def take_news(self) -> bool:
        """True once after the map was found to have changed."""
        has_news, self._has_news = self._has_news, False
        return has_news

    def set_clock(self, local_time: str) -> None:
        self._clock = When.of(datetime.fromisoformat(local_time)), math.nan

    def observe(self, world: WorldState) -> None:
        self._time_s = now_s = world.time_s
        if self._clock is None or math.isnan(self._clock[1]):
            self._clock = self.now, now_s
        self._robot = world.on_map
        if self.home and world.on_map:
            self._watch(world, world.on_map)
        if self.ground.memory:
            self.ground.memory.catch_up()
        if not 0 <= now_s - self._saved_s < SAVE_EVERY_S:
            self._save()

    def met(self, place_m: Floats, label: str | None) -> None:
        """Someone answered here, which is the surest sighting of all."""
        self._traces[label] = self._traces[None] = Trace(place_m, np.zeros(2), self._time_s)
        self._note(place_m, WHOLE_VISIT_S, label)
        self._save()

    def survey(self, ground: Ground, chances: Floats | None, label: str | None) -> Survey:
        """For any thread. Without a search's `chances`, it goes by the habits."""
        if chances is None:
            habits = ground.public_habits()
            chances = usual_chances(ground.require_home(), habits, self.now_by(habits), label)
        return ground.survey(chances, self._robot)

    def _watch(self, world: WorldState, pose: Pose) -> None:
        """Only who has walked, or has a name, or is followed: a coat stand must not become a habit."""
        is_due = not 0 <= world.time_s - self._noted_s < NOTE_EVERY_S
        self._noted_s = world.time_s if is_due else self._noted_s
        origins_m, self._origins_m = self._origins_m, {}
        for person in world.crowd.people:
            place_m = pose.to_parent(np.array([person.x_m, person.y_m]))
            origin_m = origins_m.get(person.track_id, place_m)
            has_walked = math.dist(origin_m, place_m) > 2 * WALKED_M
            self._origins_m[person.track_id] = np.full(2, np.inf) if has_walked else origin_m
            if person.unseen_s <= SEEN_WITHIN_S and (
                has_walked or person.label or person is world.crowd.target
            ):
                velocity_mps = pose.rotation @ (person.x_mps, person.y_mps)
                self._traces[person.label] = self._traces[None] = Trace(place_m, velocity_mps, world.time_s)
                if is_due:
                    self._note(place_m, NOTE_EVERY_S, person.label)

    def _note(self, place_m: Floats, seconds: float, label: str | None) -> None:
        home, point_m = self.require_home(), place_m[None]
        is_in_zone = home.is_in_private(point_m)[0] or home.is_in_no_go(point_m)[0]
        if self.config.find.learn and self.ground.memory and not is_in_zone:
            self.ground.memory.add(Visit(place_m, self.now, seconds, label))

    def _save(self) -> None:
        if self.ground.memory and self.ground.memory.save_soon():
            self._saved_s = self._time_s
