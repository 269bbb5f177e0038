"""Turns a goal into a command: through the planner, the following controller, admittance or a spin."""

import math
from typing import NamedTuple

from heeler.control.carry.admittance import Admittance
from heeler.control.controller import Controller, Driving, Situation
from heeler.control.give_way import give_way
from heeler.control.goals import Comply, DriveRoute, Goal, KeepTo, Stand, Turn
from heeler.control.planner.planner import Planner
from heeler.control.spin import LookAround, spin
from heeler.core.config import Config
from heeler.core.decision import Plan, Reason
from heeler.core.kinematics import STOP, Twist
from heeler.world.state import WorldState

LONGEST_STEP_S = 1.0


class MotionRequest(NamedTuple):
    """What the guard is asked for."""

    command: Twist
    reason: Reason
    plan: Plan | None = None


class Pilot:
    """For one job. `controller` keeps to people. Routes are the planner's, whichever that is."""

    def __init__(self, config: Config, controller: Controller) -> None:
        self._robot = config.robot
        self._controller = controller
        self._planner = controller if isinstance(controller, Planner) else Planner(config)
        self._admittance = Admittance(config)
        self._look_around = LookAround()
        self._needs_look = False  # By the planner's last word.
        self._track_id: int | None = None
        self._drove_s = math.nan  # After any pause it is NaN, and the controller starts afresh.

    def plan(self, goal: Goal, world: WorldState) -> MotionRequest:
        request = self._request(self._look_first(goal, world) or goal, world)
        if world.has_lost_zones and request.command != STOP:
            return MotionRequest(STOP, Reason.LOCALISATION_LOST)
        return request

    def _look_first(self, goal: Goal, world: WorldState) -> Turn | None:
        if not isinstance(goal, KeepTo | DriveRoute):
            return None
        needs_look = self._needs_look or world.last.needs_look
        angle_rad = self._look_around.angle_rad(
            world.time_s, world.pose, world.last.command, needs_look, world.crowd.target
        )
        return None if angle_rad is None else Turn(Reason.LOOKING_AROUND, angle_rad)

    def _request(self, goal: Goal, world: WorldState) -> MotionRequest:
        match goal:
            case KeepTo():
                return self._keep_to(goal, world)
            case DriveRoute():
                command = self._planner.along(self._driving(world, goal.is_new), goal.route, goal.others)
                return self._planned(command, goal.reason)
            case Turn():
                command = spin(goal.angle_rad, world.velocity, self._robot)
            case Comply():
                command = self._admittance.command(world.last.command, goal.force_n, goal.step_s)
            case Stand():
                command = STOP
        self._drove_s = math.nan
        return MotionRequest(command, goal.reason)

    def _keep_to(self, goal: KeepTo, world: WorldState) -> MotionRequest:
        is_new = goal.target.track_id != self._track_id
        self._track_id = goal.target.track_id
        others = tuple(person for person in world.crowd.people if person is not goal.target)
        situation = Situation(
            **vars(self._driving(world, is_new)),
            target=goal.target,
            others=others,
            gap_m=goal.gap_m,
            side=goal.side,
            way_rad=goal.way_rad,
            view=goal.view,
        )
        command = Twist(*map(float, self._controller.command(situation)))
        if self._controller is self._planner:
            return self._planned(command, goal.reason)
        yielding = give_way(command, others, self._robot)
        return MotionRequest(yielding, goal.reason if yielding is command else Reason.GIVING_WAY)

    def _planned(self, command: Twist, reason: Reason) -> MotionRequest:
        """For a command that the planner has just given."""
        hold_up = self._planner.hold_up
        self._needs_look = hold_up.needs_look
        return MotionRequest(command, hold_up.reason or reason, self._planner.plan)

    def _driving(self, world: WorldState, is_new: bool) -> Driving:
        step_s = world.time_s - self._drove_s
        self._drove_s = world.time_s
        goes_on = 0 < step_s <= LONGEST_STEP_S and not (is_new or world.last.halted)
        return Driving(
            world.time_s,
            step_s if goes_on else 0.0,
            world.pose,
            world.velocity,
            world.last.command,
            outlook=world.guard.outlook(),
            response=world.response,
        )
