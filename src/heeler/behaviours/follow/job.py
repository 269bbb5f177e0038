"""Follow: keep to the target while they are seen, look for them along their trail, and otherwise stand."""

import math

from heeler.behaviours.follow.give_way import give_way
from heeler.behaviours.follow.recovery import Recovery
from heeler.behaviours.follow.trail import Trail
from heeler.behaviours.job import MotionRequest, WorldState
from heeler.behaviours.pilot import Driver, Pilot
from heeler.control.controller import Controller, Situation, View
from heeler.control.planner.planner import Planner
from heeler.core.camera import Camera
from heeler.core.config import Config
from heeler.core.decision import Mode, Person, Reason, TargetState
from heeler.core.kinematics import STOP, Twist

JUST_SEEN_S = 0.15
SEARCH_AFTER_S = 1.0  # Until then the forecast is good enough to follow.
OUTPACED_M = 1.5  # Beyond the gap.


class Follow:
    """One job of following one person."""

    mode = Mode.FOLLOW

    def __init__(self, config: Config, controller: Controller) -> None:
        self.config, self._controller = config, controller
        self._pilot = Pilot(config, controller) if isinstance(controller, Planner) else None
        self._driver, self._trail = self._pilot or Driver(), Trail()
        self._search: Recovery | None = None
        self._track_id: int | None = None
        self._view = View(config.camera.field_of_view_rad / 2, has_lidar=False)

    def wish(self, present: WorldState) -> MotionRequest:
        crowd, target = present.crowd, present.crowd.target
        self._note_sensors(present)
        if target and (
            target.unseen_s <= JUST_SEEN_S or (target.track_id != self._track_id and self._track_id is None)
        ):
            self._trail.add(target, crowd.people, present.pose, present.time_s)
            self._search = None
        if self._pilot and (fault := present.frame.fault):  # No plan would be driven.
            return MotionRequest(STOP, fault)
        if present.costmap.vanished.has_target:
            self._driver.pause()
            return MotionRequest(STOP, Reason.MAY_HAVE_FALLEN)
        unseen_s = present.time_s - self._trail.seen_s
        # The other controllers steer round nothing, so they may not go looking.
        may_search = self._pilot and 0 <= unseen_s <= self.config.follow.search_s
        if target and not (may_search and target.unseen_s > SEARCH_AFTER_S):
            return self._driver.look_around(present) or self._keep_to(target, present)
        if crowd.state is TargetState.NONE:
            return MotionRequest(STOP, Reason.WAITING_FOR_TARGET if crowd.is_choosing else Reason.NO_TARGET)
        if may_search and self._pilot:
            self._search = self._search or Recovery(self._trail, self._pilot, present)
            if searching := self._search.wish(present, self._view):
                return searching
        self._driver.pause()
        return MotionRequest(STOP, Reason.TARGET_LOST)

    def _keep_to(self, target: Person, present: WorldState) -> MotionRequest:
        if target.track_id != self._track_id:
            self._track_id = target.track_id
            self._driver.pause()
        others = tuple(person for person in present.crowd.people if person is not target)
        follow, driving = self.config.follow, self._driver.driving(present)
        situation = Situation(
            **vars(driving),
            target=target,
            others=others,
            gap_m=follow.gap_m,
            side=follow.side,
            way_rad=self._trail.way_rad,
            view=self._view,
        )
        command, reason = (
            Twist(*map(float, self._controller.command(situation))),
            self._reason(target, present),
        )
        if self._pilot:
            return self._pilot.wish(command, reason)
        yielding = give_way(command, others, self.config.robot)
        return MotionRequest(yielding, reason if yielding is command else Reason.GIVING_WAY)

    def _reason(self, target: Person, present: WorldState) -> Reason:
        if present.crowd.state is not TargetState.TRACKING:
            return Reason.TARGET_HIDDEN
        if present.crowd.blinded_by:
            return Reason.LEGS_ONLY
        distance_m = math.hypot(target.x_m, target.y_m)
        away_m2ps = target.x_m * target.x_mps + target.y_m * target.y_mps
        is_outpaced = away_m2ps > distance_m * self.config.robot.max_linear_mps
        return (
            Reason.TOO_FAST
            if is_outpaced and distance_m > self.config.follow.gap_m + OUTPACED_M
            else Reason.FOLLOWING
        )

    def _note_sensors(self, present: WorldState) -> None:
        observation = present.observation
        if observation.scans:
            shows_target = self.config.people.legs and self.config.perception.is_for_people
            self._view = self._view._replace(has_lidar=shows_target)
        if cameras := [Camera.of(picture, self.config.camera) for picture in observation.colours]:
            self._view = self._view._replace(half_angle_rad=max(c.field_of_view_rad for c in cameras) / 2)
