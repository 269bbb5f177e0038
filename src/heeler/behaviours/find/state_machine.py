"""The tours of a search, from view to view until a hypothesis turns up."""

import numpy as np

from heeler.behaviours.find.approach import FAILURES, TRIES, Encounter, Tell
from heeler.behaviours.find.navigator import End, Outing, Steps
from heeler.behaviours.find.strategy import Goal, Strategy
from heeler.behaviours.find.verification import Detectors
from heeler.behaviours.find.views import Views
from heeler.control.goals import Stand
from heeler.core.arrays import Flags, Ints
from heeler.core.decision import Reason

GLANCE_S = 0.4


class Script:
    """The flow chart of the paper's Fig. 3. It runs until the tours end; an answer cuts it short."""

    def __init__(
        self, outing: Outing, views: Views, strategy: Strategy, detectors: Detectors, tell: Tell
    ) -> None:
        self._outing, self._views, self._strategy, self._tell = outing, views, strategy, tell
        self.encounter = Encounter(outing, strategy, detectors, tell)
        self._failures = np.zeros(len(views))
        self.is_open: Flags = np.ones(len(views), bool)  # The views that it last knew a way to.

    def run(self) -> Steps[None]:
        for _ in range(self._strategy.tours):
            for lead in self._outing.leads.all:
                lead.is_dismissed = lead.is_verified = lead.is_doubted = False
            self._strategy.begin_tour()
            yield from self._tour()
            self._unblock()
            yield from self._tour()

    def _unblock(self) -> None:
        """Gives each blocked way one more try: a door may have opened, or someone stepped aside."""
        self._outing.blockages.forget()
        self._failures[:] = np.minimum(self._failures, TRIES - 1)

    def _tour(self) -> Steps[None]:
        outing, strategy = self._outing, self._strategy
        while True:
            began_s = outing.now_s
            self.encounter.end()
            yield from outing.leave_zones()
            if lead := strategy.lead():
                yield from self.encounter.look_into(lead)
            else:
                flood = yield from outing.flood(Reason.SEARCHING)
                nodes = self._views.reachable_nodes(flood)
                lengths_m = np.where(self._failures < TRIES, flood.lengths_m[nodes], np.inf)
                self.is_open = np.isfinite(lengths_m)
                if strategy.would_retry(self.is_open):
                    self._unblock()
                elif goal := (yield from strategy.goal(lengths_m)):
                    yield from self._visit(goal, flood.way_to(nodes[goal.view]))
                elif lead := strategy.lead(is_last_call=True):
                    yield from self.encounter.look_into(lead)
                else:
                    return
            if outing.now_s == began_s:  # Whatever happens, each round takes a tick.
                yield Stand(Reason.SEARCHING)

    def _visit(self, goal: Goal, way: Ints) -> Steps[None]:
        outing, strategy, heading_rad = self._outing, self._strategy, float(self._views.poses[goal.view, 2])

        def is_over() -> bool:
            return strategy.lead() is not None or not strategy.is_worthwhile(goal)

        end = yield from outing.drive(way, Reason.SEARCHING, is_over)
        if end is End.ARRIVED:
            end = yield from outing.turn(lambda: heading_rad, Reason.SEARCHING, is_over)
        if end is End.ARRIVED:
            end = yield from outing.stand(GLANCE_S, Reason.SEARCHING, is_over)
        if end is End.ARRIVED:
            if goal.is_thorough:
                yield from self.encounter.verify(None)
            strategy.visited(goal)
        elif end is not End.INTERRUPTED:
            self._failures[goal.view] += FAILURES[end]
            self._tell("way_blocked", None)
            yield from self.encounter.clear_the_way()
