"""What the robot does about a hypothesis: turn to it, verify it, come up to it and wait."""

import math
from collections.abc import Callable
from functools import partial

from heeler.behaviours.find.leads import Lead
from heeler.behaviours.find.meeting import meeting_node
from heeler.behaviours.find.navigator import SEAT_DEPTH_M, THERE_WITHIN_M, End, Outing, Steps
from heeler.behaviours.find.passing import Passing
from heeler.behaviours.find.strategy import Strategy
from heeler.behaviours.find.verification import Detectors, Verification
from heeler.control.goals import Stand
from heeler.core.arrays import Floats
from heeler.core.decision import Reason
from heeler.core.kinematics import wrap
from heeler.core.search import Check, EventKind, Stage

TRIES = 3  # At one view point, or one person.
FAILURES = {End.BLOCKED: 0.25, End.STUCK: 1.0}  # A box shows one side at a time.
COASTING_M, SHIFT_M = 0.1, 0.2
MOVED_M = 0.5
NEAREST_SHARE = 0.7  # Of the reach.
FACING_WITHIN_RAD = 0.35
LONGEST_APPROACH_S = 60.0
APPROACHES = 2  # From nearer, a better place to stand may show.

Tell = Callable[[EventKind, Lead | None], None]


class Encounter:
    def __init__(self, outing: Outing, strategy: Strategy, detectors: Detectors, tell: Tell) -> None:
        self._outing, self._strategy, self._detectors = outing, strategy, detectors
        self._tell, self._config = tell, outing.config.find
        self.stage: Stage = "touring"
        self.checks: tuple[Check, ...] = ()
        self.lead: Lead | None = None
        self.passing = Passing(outing, strategy, detectors)
        self._gap_m = math.inf  # The nearest that it could get to the lead.

    def end(self) -> None:
        self.stage, self.lead = "touring", None

    def see(self) -> None:
        self.passing.update(may_begin=self.stage == "touring")

    def look_into(self, lead: Lead) -> Steps[None]:
        self.lead, lead.is_dismissed = lead, False
        is_near = self._is_trusted(lead) or (
            yield from self._come_near(lead, self._config.view_range_m, "verifying")
        )
        if is_near and not self._is_trusted(lead):
            yield from self.verify(lead, until=lambda: bool(lead.label) or self._strategy.is_sure(lead))
        if not self._is_trusted(lead):
            self._dismiss(lead)
            return
        is_there = yield from self._come_near(lead, self._config.reach_m, "approaching")
        if lead not in self._outing.leads.all:  # They walked out of sight.
            return
        # Someone out of reach may still hear it, and answer.
        if is_there or lead.is_verified or lead.label or lead.has_walked:
            yield from self._wait(lead)
        self._dismiss(lead)

    def clear_the_way(self) -> Steps[None]:
        """Verifies whatever has held the robot up, which then no longer does if it is nobody."""
        outing, stage = self._outing, self.stage
        leads, outing.in_the_way = outing.in_the_way, []
        for lead in leads:
            if self._strategy.checks:
                yield from outing.turn(partial(outing.bearing_rad, lead.place_m), Reason.VERIFYING)
                yield from self.verify(lead)
            else:
                lead.is_doubted = True
        self.stage = stage

    def _is_trusted(self, lead: Lead) -> bool:
        return bool(lead.is_verified or lead.label or self._strategy.is_sure(lead))

    def _come_near(self, lead: Lead, gap_m: float, stage: Stage) -> Steps[bool]:
        """To within `gap_m` or as near as it can, and then face them."""
        outing, self.stage, tries = self._outing, stage, 0.0
        reason = Reason.VERIFYING if stage == "verifying" else Reason.APPROACHING
        began_s, arrivals, self._gap_m = outing.now_s, 0, math.inf
        while not self._is_near(lead, gap_m):
            if tries >= TRIES or outing.now_s - began_s > LONGEST_APPROACH_S or lead not in outing.leads.all:
                return False
            flood, place_m = (yield from outing.flood(reason)), lead.place_m
            nearest_m = NEAREST_SHARE * self._config.reach_m
            node = meeting_node(
                outing.home, flood, lead, max(gap_m - THERE_WITHIN_M, nearest_m + 0.1), nearest_m
            )
            if node is None:
                return False
            end = yield from outing.drive(
                flood.way_to(node), reason, partial(self._must_rethink, lead, place_m, gap_m)
            )
            tries += FAILURES.get(end, 0.0)
            yield from self.clear_the_way()
            if (arrivals := arrivals + (end is End.ARRIVED)) == APPROACHES:
                break
        self._gap_m = math.dist(lead.place_m, outing.pose[:2]) - COASTING_M
        yield from outing.turn(lambda: outing.bearing_rad(lead.place_m), reason)
        return True

    def _must_rethink(self, lead: Lead, planned_m: Floats, gap_m: float) -> bool:
        has_left = math.dist(lead.place_m, planned_m) > MOVED_M or lead not in self._outing.leads.all
        return has_left or self._is_near(lead, gap_m)

    def _is_near(self, lead: Lead, gap_m: float) -> bool:
        # A wall may pass for furniture, which is worth a verification but not a call from the next room.
        over_m = SEAT_DEPTH_M if self.stage == "verifying" else 0.0
        is_within = math.dist(lead.place_m, self._outing.pose[:2]) <= gap_m + COASTING_M
        return is_within and self._outing.has_in_sight(lead, over_m)

    def verify(
        self, lead: Lead | None, reason: Reason = Reason.VERIFYING, until: Callable[[], bool] = lambda: False
    ) -> Steps[bool | None]:
        """Whether the lead was borne out; None if `until` cut it short."""
        outing = self._outing
        self.stage = "verifying" if reason is Reason.VERIFYING else self.stage
        yield from outing.settle(reason)
        self.passing.drop()
        check = Verification(outing.config, self._detectors, self._strategy.checks, outing.leads, lead)
        self.checks, began_s = check.checks, outing.now_s
        while outing.now_s - began_s < self._config.verify_s or check.is_busy:
            yield Stand(reason)
            check.watch(outing.world.observation, outing.pose, outing.now_s)
            if until():
                self.checks = ()
                return None
        check.finish(outing.now_s)
        self.checks = ()
        if lead:
            lead.is_doubted = not check.has_passed
        self._strategy.verified()
        return check.has_passed

    def _wait(self, lead: Lead) -> Steps[None]:
        outing, self.stage, began_s = self._outing, "waiting", self._outing.now_s
        self._tell("arrived", lead)
        # Checked meanwhile, so that silence can be told from a coat stand.
        checks_left = 0 if lead.label else self._strategy.checks_on_arrival(lead)
        while outing.now_s - began_s < self._config.answer_s and not lead.is_dismissed:
            yield from self._keep_facing(lead)
            if checks_left:
                has_passed = yield from self.verify(
                    lead, Reason.WAITING_FOR_ANSWER, partial(self._has_moved, lead)
                )
                checks_left = 0 if has_passed or lead.label else checks_left - (has_passed is False)
                if has_passed is False and not checks_left:
                    break
            yield Stand(Reason.WAITING_FOR_ANSWER)
        if (lead.is_verified or lead.label) and not lead.is_dismissed:  # Or another answered.
            self._tell("no_answer", lead)

    def _has_moved(self, lead: Lead) -> bool:
        """Out of reach or aside, by a closer look or because they walk."""
        outing = self._outing
        is_far = math.dist(lead.place_m, outing.pose[:2]) > max(self._config.reach_m, self._gap_m) + SHIFT_M
        return is_far or abs(wrap(outing.bearing_rad(lead.place_m) - outing.pose.yaw_rad)) > FACING_WITHIN_RAD

    def _keep_facing(self, lead: Lead) -> Steps[None]:
        if self._has_moved(lead) and lead in self._outing.leads.all:
            yield from self._come_near(lead, self._config.reach_m, "waiting")

    def _dismiss(self, lead: Lead) -> None:
        lead.is_dismissed = True
        self._strategy.dismiss(lead)
