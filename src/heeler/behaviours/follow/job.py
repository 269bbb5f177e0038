"""Follow: keep to the target while they are seen, look for them when they are not, and otherwise stand."""

import math
from collections.abc import Callable

from heeler.behaviours.find.job import Find
from heeler.behaviours.find.knowledge import Knowledge
from heeler.behaviours.follow.recovery import Recovery
from heeler.behaviours.follow.states import FollowState, Signs, next_state
from heeler.behaviours.follow.trail import Trail
from heeler.behaviours.job import Job
from heeler.control.controller import Controller, View
from heeler.control.goals import Goal, KeepTo, Stand
from heeler.control.planner.planner import Planner
from heeler.core.camera import Camera
from heeler.core.config import Config
from heeler.core.decision import Mode, Person, Reason, TargetState
from heeler.tracking.choice import Choice
from heeler.world.state import WorldState

JUST_SEEN_S = 0.15
FORECAST_HOLDS_S = 1.0  # Until then it is good enough to follow.
OUTPACED_M = 1.5  # Beyond the gap.


class Follow(Job):
    """One job of following one person. `choose` is told who answered a search for them."""

    def __init__(
        self, config: Config, controller: Controller, knowledge: Knowledge, choose: Callable[[Choice], None]
    ) -> None:
        self.config = config
        self.state = FollowState.WAITING
        self._steers = isinstance(controller, Planner)  # The others steer round nothing.
        self._knowledge = knowledge
        self._choose = choose
        self._trail = Trail()
        self._view = View(config.camera.field_of_view_rad / 2, has_lidar=False)
        self._label: str | None = None
        self._recovery: Recovery | None = None
        self._search: Find | None = None
        self._gave_up_s = math.inf  # Since when it has stood for want of anywhere to look.

    @property
    def mode(self) -> Mode:
        return self._search.mode if self._search else Mode.FOLLOW

    @property
    def search(self) -> Find | None:
        return self._search

    def next(self, world: WorldState) -> Goal:
        self._note_sensors(world)
        self._note_target(world)
        self.state = next_state(self.state, self._signs(world))
        if self.state is not FollowState.SEARCHING:
            self._search = None
        goal = self._goal(world)
        has_given_up = goal.reason is Reason.TARGET_LOST
        self._gave_up_s = min(self._gave_up_s, world.time_s) if has_given_up else math.inf
        return goal

    def _signs(self, world: WorldState) -> Signs:
        target, wait_s = world.crowd.target, self.config.find.when_lost_s
        has_waited = wait_s is not None and world.time_s - self._gave_up_s >= wait_s
        can_search = self.config.perception.is_for_people and self._knowledge.home and world.on_map
        return Signs(
            world.crowd.state,
            has_vanished=world.costmap.vanished.has_target,
            is_forecast_stale=target is None or target.unseen_s > FORECAST_HOLDS_S,
            may_recover=self._steers
            and 0 <= world.time_s - self._trail.seen_s <= self.config.follow.search_s,
            is_search_due=bool(has_waited and can_search),
        )

    def _goal(self, world: WorldState) -> Goal:
        target, follow = world.crowd.target, self.config.follow
        match self.state:
            case FollowState.SEARCHING:
                return self._search_map(world)
            case _ if self._steers and world.frame.fault:  # No plan would be driven.
                return Stand(world.frame.fault)
            case FollowState.FOLLOWING if target:
                reason = self._reason(target, world)
                return KeepTo(reason, target, follow.gap_m, follow.side, self._trail.way_rad, self._view)
            case FollowState.RECOVERING:
                self._recovery = self._recovery or Recovery(self._trail, world)
                return self._recovery.next(world, self._view)
            case FollowState.WAITING:
                return Stand(Reason.WAITING_FOR_TARGET if world.crowd.is_choosing else Reason.NO_TARGET)
            case FollowState.MAY_HAVE_FALLEN:
                return Stand(Reason.MAY_HAVE_FALLEN)
            case _:
                return Stand(Reason.TARGET_LOST)

    def _search_map(self, world: WorldState) -> Goal:
        search = self._search = self._search or Find(self._knowledge, self._label)
        goal = search.next(world)
        if search.found and search.found.track_id is not None:
            self._choose(Choice(track_id=search.found.track_id))
        search.found = None
        return goal

    def _reason(self, target: Person, world: WorldState) -> Reason:
        if world.crowd.state is not TargetState.TRACKING:
            return Reason.TARGET_HIDDEN
        if world.crowd.blinded_by:
            return Reason.LEGS_ONLY
        distance_m = math.hypot(target.x_m, target.y_m)
        away_m2ps = target.x_m * target.x_mps + target.y_m * target.y_mps
        is_outpaced = away_m2ps > distance_m * self.config.robot.max_linear_mps
        is_far = distance_m > self.config.follow.gap_m + OUTPACED_M
        return Reason.TOO_FAST if is_outpaced and is_far else Reason.FOLLOWING

    def _note_target(self, world: WorldState) -> None:
        if (target := world.crowd.target) is None:
            return
        self._label = target.label
        is_first_sight = math.isinf(self._trail.seen_s)
        if target.unseen_s <= JUST_SEEN_S or is_first_sight:
            self._trail.add(target, world.crowd.people, world.pose, world.time_s)
            self._recovery = None

    def _note_sensors(self, world: WorldState) -> None:
        observation = world.observation
        if observation.scans:
            shows_target = self.config.people.legs and self.config.perception.is_for_people
            self._view = self._view._replace(has_lidar=shows_target)
        if cameras := [Camera.of(image, self.config.camera) for image in observation.colours]:
            self._view = self._view._replace(half_angle_rad=max(c.field_of_view_rad for c in cameras) / 2)
