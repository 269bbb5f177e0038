"""Drives a controller from tick to tick, and says what holds the planner up."""

import math
from collections.abc import Sequence
from typing import Any

from heeler.behaviours.job import MotionRequest, WorldState
from heeler.behaviours.spin import LookAround
from heeler.control.controller import Driving
from heeler.control.planner.planner import Planner, Route
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.decision import Person, Reason
from heeler.core.kinematics import Twist

LONGEST_STEP_S = 1.0


class Driver:
    """What any controller needs around it."""

    def __init__(self) -> None:
        self._look_around, self._drove_s = LookAround(), math.nan

    def look_around(self, present: WorldState) -> MotionRequest | None:
        sent, needs_look, target = present.last.command, self._needs_look(present), present.crowd.target
        if turn := self._look_around.turn(present.time_s, present.pose, sent, needs_look, target):
            self.pause()
            return MotionRequest(turn, Reason.LOOKING_AROUND)
        return None

    def pause(self) -> None:
        """The next command starts afresh."""
        self._drove_s = math.nan

    def driving(self, present: WorldState) -> Driving:
        step_s, self._drove_s = present.time_s - self._drove_s, present.time_s
        goes_on = 0 < step_s <= LONGEST_STEP_S and not present.last.halted
        return Driving(
            present.time_s,
            step_s if goes_on else 0.0,
            present.pose,
            present.velocity,
            present.last.command,
            outlook=present.guard.outlook(),
            response=present.response,
        )

    def _needs_look(self, present: WorldState) -> bool:
        return present.last.needs_look


class Pilot(Driver):
    """A driver whose controller is the planner."""

    def __init__(self, config: Config, planner: Planner | None = None) -> None:
        super().__init__()
        self._planner = planner or Planner(config)

    def along(
        self,
        present: WorldState,
        route_m: Floats,
        reason: Reason,
        top_mps: float = math.inf,
        *,
        others: Sequence[Person] | None = None,
        **route: Any,
    ) -> MotionRequest:
        """Drive a `Route` in the frame of `present.pose`, round `others` (everyone, unless given)."""
        if looking := self.look_around(present):
            return looking
        people = present.crowd.people if others is None else others
        return self.wish(
            self._planner.along(self.driving(present), Route(route_m, top_mps, **route), people), reason
        )

    def wish(self, command: Twist, reason: Reason) -> MotionRequest:
        """For a command that the planner has just given."""
        return MotionRequest(command, self._planner.hold_up.reason or reason, self._planner.plan)

    def _needs_look(self, present: WorldState) -> bool:
        return present.last.needs_look or self._planner.hold_up.needs_look
