"""One search, from the order to its outcome."""

import math

import numpy as np

from heeler.behaviours.find.approach import TRIES
from heeler.behaviours.find.baseline_search import Tour
from heeler.behaviours.find.belief_search import BeliefSearch
from heeler.behaviours.find.coverage import Coverage
from heeler.behaviours.find.home import Home
from heeler.behaviours.find.knowledge import Knowledge
from heeler.behaviours.find.leads import Lead
from heeler.behaviours.find.navigator import End, Outing, Steps
from heeler.behaviours.find.prior import usual_chances
from heeler.behaviours.find.state_machine import Script
from heeler.behaviours.find.states import FindState, Trigger, next_state
from heeler.behaviours.find.strategy import Strategy
from heeler.behaviours.job import Job
from heeler.control.goals import Goal, Stand
from heeler.core.arrays import Floats
from heeler.core.decision import Mode, Reason
from heeler.core.kinematics import Pose
from heeler.core.search import (
    UNCONFIRMED,
    Check,
    Event,
    EventKind,
    Finding,
    Outcome,
    Search,
    Stage,
    Unsearched,
)
from heeler.sensors.range_sensors import SensorKey
from heeler.sensors.scan_motion import Placed
from heeler.world.state import WorldState

LONGEST_STEP_S = 0.5
SWEEP_EVERY_S = 0.29
STAGES: dict[FindState, Stage] = {
    FindState.SEARCHING: "touring",
    FindState.LINGERING: "returning",
    FindState.RETURNING: "returning",
    FindState.DONE: "done",
}
ENDINGS: dict[Outcome, Reason] = {
    "found": Reason.FOUND,
    "found_no_answer": Reason.FOUND_NO_ANSWER,
    "not_found": Reason.NOT_FOUND,
}


class Find(Job):
    def __init__(self, knowledge: Knowledge, label: str | None = None, return_to_start: bool = False) -> None:
        self._knowledge, self._label, self._returns = knowledge, label, return_to_start
        self._outing: Outing | None = None
        self._start: Pose | None = None
        self._events: list[Event] = []
        self._answers: list[str | None] = []
        self._outcome: Outcome | None = None
        self._finding: Finding | None = None
        self._rank = 0  # How sure that finding is.
        self._unsearched: tuple[Unsearched, ...] = ()
        self._swept_s = -math.inf
        self._time_s, self._elapsed_s, self._is_lost = math.nan, 0.0, False
        self.found: Lead | None = None
        self.state = FindState.SEARCHING

    @property
    def mode(self) -> Mode:
        return Mode.IDLE if self.state is FindState.DONE else Mode.FIND

    @property
    def search(self) -> "Find":
        return self

    def answer(self, label: str | None) -> None:
        self._answers.append(label)

    def report(self) -> Search:
        """Each event is reported once."""
        events, self._events = tuple(self._events), []
        stage = STAGES[self.state]
        checks: tuple[Check, ...] = ()
        if self._outing and self.state is FindState.SEARCHING:
            encounter = self._script.encounter
            stage = encounter.stage
            checks = encounter.checks or encounter.passing.checks
        route_m = self._outing.route_m if self._outing else ()
        return Search(
            stage,
            self._label,
            self._outcome,
            self._finding,
            route_m,
            events,
            self._unsearched,
            checks,
            self._elapsed_s,
        )

    def chances(self, home: Home) -> Floats | None:
        """For the spots of the present map, once it has begun."""
        outing = self._outing
        return self._strategy.chances() if outing and outing.home is home and not self._outcome else None

    def next(self, world: WorldState) -> Goal:
        step_s = world.time_s - self._time_s
        self._time_s = world.time_s
        pose, home = world.on_map, self._knowledge.home
        if self._outing:
            self._hear(self._outing)
        if self.state is FindState.DONE:
            return self._ending()
        if pose is None or home is None:
            if not self._is_lost:
                self._tell("localisation_lost")
            self._is_lost = True
            return Stand(Reason.LOCALISATION_LOST)
        self._is_lost, self._start = False, self._start or pose
        outing = self._outing if self._outing and self._outing.home is home else self._set_out(Outing(home))
        # While the guard halts the robot, no wait runs out and no way counts as blocked.
        step_s = min(step_s, LONGEST_STEP_S) if step_s > 0 and not world.last.halted else 0.0
        outing.world = world
        outing.pose = pose
        outing.now_s += step_s
        lidars = self._sample_lidars(world, pose)
        outing.blockages.update(lidars)
        if self.state is FindState.SEARCHING:
            self._elapsed_s += step_s
            outing.leads.update(world, pose, outing.now_s)
            self._coverage.update(world, lidars.values(), pose, outing.blockages.sight, outing.now_s)
            self._strategy.see()
            self._script.encounter.see()
        while (goal := next(self._steps, None)) is None:
            self._move_on(Trigger.SCRIPT_ENDED, outing)
        return goal

    def _move_on(self, trigger: Trigger, outing: Outing) -> None:
        self.state = next_state(self.state, trigger, self._returns)
        self._steps = self._body(outing)

    def _body(self, outing: Outing) -> Steps[None]:
        """The script of the present state."""
        match self.state:
            case FindState.SEARCHING:
                yield from self._search(outing)
            case FindState.LINGERING:
                yield from outing.stand(outing.config.find.return_after_s, Reason.FOUND)
            case FindState.RETURNING if self._start:
                self._tell("returned" if (yield from _go_back(outing, self._start)) else "not_returned")
            case FindState.DONE:
                yield self._ending()

    def _ending(self) -> Stand:
        return Stand(ENDINGS[self._outcome or "not_found"])

    def _sample_lidars(self, world: WorldState, pose: Pose) -> dict[SensorKey, Placed]:
        """Their sweeps, placed on the map, a few times a second. Between those ticks there are none."""
        if 0 <= world.time_s - self._swept_s < SWEEP_EVERY_S:
            return {}
        self._swept_s = world.time_s
        map_from_odom = pose.compose(world.pose.inverse())
        return {
            key: placed._replace(pose=map_from_odom.compose(placed.pose))
            for key, placed in world.lidars.items()
        }

    def _set_out(self, outing: Outing) -> Outing:
        """At the start, and again if the map or its marks change."""
        knowledge = self._knowledge
        self._coverage = Coverage(outing.home)
        self._strategy = self._choose_strategy(outing)
        self._script = Script(outing, knowledge.views, self._strategy, knowledge.detectors, self._tell)
        self._steps = self._body(outing)
        self._outing = outing  # Only now, as another thread may ask for the chances.
        if knowledge.take_news():
            self._tell("map_changed")
        return outing

    def _choose_strategy(self, outing: Outing) -> Strategy:
        knowledge, label = self._knowledge, self._label
        if outing.config.find.method != "belief":
            return Tour(outing, knowledge.views, knowledge.habits, label)
        usual, trace = (
            usual_chances(outing.home, knowledge.habits, knowledge.now, label),
            knowledge.trace_of(label),
        )
        return BeliefSearch(outing, knowledge.views, self._coverage, usual, label, trace)

    def _search(self, outing: Outing) -> Steps[None]:
        ran_out = False
        for goal in self._script.run():
            if ran_out := self._elapsed_s > outing.config.find.give_up_after_s:
                break
            yield goal
        views = self._knowledge.views
        nearest = np.hypot(*(views.poses[:, :2] - outing.pose[:2]).T).argmin()
        is_on_map = np.isfinite(views.apart_m[views.stations[nearest], views.stations])
        self._unsearched = self._coverage.unsearched(views, is_on_map, self._script.is_open, ran_out)
        for lead in outing.leads.all:  # Time may run out between verifying someone and waiting for them.
            if (
                not (self._finding or lead.is_dismissed)
                and (lead.is_verified or lead.label)
                and lead.may_be(self._label)
            ):
                self._tell("no_answer", lead)
        self._end("found_no_answer" if self._finding else "not_found", outing)

    def _hear(self, outing: Outing) -> None:
        """An answer counts at any stage, and even after the end: the sleeper may wake."""
        answers, self._answers, encounter = self._answers, [], self._script.encounter
        for label in answers:
            lead = encounter.lead if encounter.stage != "verifying" and not self._outcome else None
            if label and self._label and label != self._label:
                if lead:
                    lead.label, lead.is_dismissed = label, True
            elif self._outcome in (None, "found_no_answer"):
                self._take_answer(outing, label or self._label or (lead.label if lead else None), lead)

    def _take_answer(self, outing: Outing, label: str | None, lead: Lead | None) -> None:
        """With nobody before the robot, it is from whoever was silent, or else from near by."""
        place_m = (
            lead.place_m if lead else np.array(self._finding.place_m if self._finding else outing.pose[:2])
        )
        self.found, self._finding, self._unsearched = lead, self._describe(label or "someone", place_m), ()
        if lead:
            self._knowledge.met(place_m, label)
        self._end("found", outing)
        self._move_on(Trigger.ANSWER, outing)

    def _end(self, outcome: Outcome, outing: Outing) -> None:
        self._outcome, outing.route_m = outcome, ()
        self._events.append(Event(outcome, self._time_s, self._finding))

    def _tell(self, kind: EventKind, lead: Lead | None = None) -> None:
        finding = self._describe(lead.label or UNCONFIRMED, lead.place_m) if lead else None
        self._events.append(Event(kind, self._time_s, finding))
        if (
            kind == "no_answer"
            and lead
            and (rank := 1 + 2 * bool(lead.label) + (not lead.is_doubted)) > self._rank
        ):
            self._finding, self._rank = finding, rank

    def _describe(self, who: str, place_m: Floats) -> Finding:
        x_m, y_m = place_m.round(2).tolist()
        name = self._outing.home.name_of(place_m) if self._outing else None
        return Finding(who, (x_m, y_m), name, self._time_s, self._knowledge.now.iso)


def _go_back(outing: Outing, start: Pose) -> Steps[bool]:
    node = outing.home.roadmap.nearest(start.position_m)
    for _ in range(2 * TRIES):
        flood = yield from outing.flood(Reason.RETURNING)
        if not math.isfinite(flood.lengths_m[node]):
            yield from outing.stand(2.0, Reason.RETURNING)  # Whoever is in the way may move.
            outing.blockages.forget()
        elif (yield from outing.drive(flood.way_to(node), Reason.RETURNING)) is End.ARRIVED:
            yield from outing.turn(lambda: start.yaw_rad, Reason.RETURNING)
            return True
    return False
