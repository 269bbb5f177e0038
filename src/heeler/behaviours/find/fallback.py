"""Following that turns into a search when the target has been lost for a while."""

import math

from heeler.behaviours.find.job import Find
from heeler.behaviours.find.knowledge import Knowledge
from heeler.behaviours.job import Job, MotionRequest, WorldState
from heeler.core.decision import Reason, TargetState


class Fallback:
    """One search for each loss. It ends as soon as the target is known again."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._lost_s = knowledge, math.inf
        self._label: str | None = None
        self.search: Find | None = None

    def wish(self, follow: Job, present: WorldState) -> MotionRequest:
        crowd, knowledge = present.crowd, self._knowledge
        if crowd.state is not TargetState.LOST:
            self.search, self._label = None, crowd.target.label if crowd.target else self._label
        if self.search:
            return self.search.wish(present)
        wish, wait_s = follow.wish(present), knowledge.config.find.when_lost_s
        self._lost_s = min(self._lost_s, present.time_s) if wish.reason is Reason.TARGET_LOST else math.inf
        is_due = wait_s is not None and present.time_s - self._lost_s >= wait_s
        if (
            is_due
            and knowledge.config.perception.is_for_people
            and knowledge.home
            and knowledge.localisation.pose
        ):
            self.search = Find(knowledge, self._label)
        return wish
