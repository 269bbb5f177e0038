"""The `planner` controller. It also drives along routes."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from heeler.control.controller import Driving, Situation
from heeler.control.planner.blocked_reason import HoldUp, hold_up
from heeler.control.planner.detours import with_detours
from heeler.control.planner.distance_field import DistanceField, survey
from heeler.control.planner.formation import Formation
from heeler.control.planner.optimiser import Optimiser, Problem
from heeler.control.planner.problem import (
    NO_PLACES,
    STEPS,
    Goal,
    Places,
    Room,
    Vehicle,
    Walkers,
    X,
    Y,
    as_places,
)
from heeler.control.planner.scout import Scout, agility
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.decision import Person, Plan
from heeler.core.errors import ConfigError
from heeler.core.kinematics import STOP, Twist
from heeler.core.motion_model import respond
from heeler.safety.guard import Outlook
from heeler.safety.stopping import CREEP_MPS, NOISE_M

ROUTE_SPACING_M, ARRIVED_M = 0.2, 0.05
GRID_ERROR_M = 0.012  # Plans keep this much more room than the guard asks for.


class Route(NamedTuple):
    """In the odometry frame. The robot comes to rest at its end."""

    points_m: Floats  # (n, 2)
    top_mps: float = math.inf
    keep_out_m: Floats | None = None  # Points to steer round as if they were walls.
    ahead_m: float = 4.0  # Up to here, it may take another way than the route's.
    weight: float = 1.0  # Of getting on, against comfort. At 1 it may rest before a narrow gap near the end.


class Planner:
    def __init__(self, config: Config) -> None:
        self._config, self._scout, self._formation = config, Scout(config), Formation(agility(config))
        self._optimiser = Optimiser(config.planner)
        self._last_sent = STOP
        self.plan: Plan | None = None  # Behind the last command, as is the next.
        self.hold_up = HoldUp()

    def command(self, situation: Situation) -> Twist:
        outlook, others, target = _outlook(situation), situation.others, situation.target
        walkers, room = self._scout.walkers(situation, others, target), self._room(outlook)
        obstacles = self._scout.obstacles(situation, outlook, others, target)
        terrain = survey(complex(*situation.pose[:2]), complex(walkers.places[-1, -1]), obstacles)
        return self._drive(
            situation, self._formation.goal(situation, walkers, terrain, room), walkers, terrain, room
        )

    def along(self, driving: Driving, route: Route, people: Sequence[Person]) -> Twist:
        outlook, robot = _outlook(driving), complex(*driving.pose[:2])
        stretch = _stretch_ahead(route, robot)
        end = complex(stretch[-1])
        goal = Goal(np.full(STEPS, end), end, 0.0, ARRIVED_M, route=stretch, top_mps=float(route.top_mps))
        goal = goal._replace(weight=float(route.weight))
        keep_out = NO_PLACES if route.keep_out_m is None else as_places(route.keep_out_m)
        obstacles = np.concatenate([self._scout.obstacles(driving, outlook, people, None), keep_out])
        walkers = self._scout.walkers(driving, people, None)
        return self._drive(driving, goal, walkers, survey(robot, end, obstacles), self._room(outlook))

    def _drive(
        self, driving: Driving, goal: Goal, walkers: Walkers, terrain: DistanceField, room: Room
    ) -> Twist:
        outlook = _outlook(driving)
        robot = self._vehicle(driving, outlook, goal.top_mps)
        problem = Problem(
            robot, room, goal, walkers, with_detours(terrain, goal, walkers, room, robot.top_mps)
        )
        command, path, costs = self._optimiser.solve(problem, outlook, driving.step_s)
        total = sum(costs.values())
        shares = {name: cost / total if total else 0.0 for name, cost in costs.items()}
        self.plan = Plan(tuple(map(tuple, driving.pose.to_local(path[X : Y + 1].T).tolist())), shares)
        self.hold_up = hold_up(problem, command, path, outlook, self.hold_up if driving.step_s else HoldUp())
        self._last_sent = driving.sent
        return command

    def _room(self, outlook: Outlook) -> Room:
        config, body = self._config, self._config.robot.footprint
        margin_m = min(config.guard.margin_m + GRID_ERROR_M, max(outlook.test.room_m - NOISE_M, 0.0))
        return Room(
            body,
            body.half_width_m + body.rounding_m + margin_m,
            margin_m,
            config.planner.comfort_m,
            config.planner.personal_space_m,
            outlook.reaction_s,
            outlook.stalled_reaction_s,
            config.robot.max_linear_accel_mps2,
        )

    def _vehicle(self, driving: Driving, outlook: Outlook, top_mps: float) -> Vehicle:
        pose, (linear, angular) = driving.pose, driving.velocity
        model = driving.response.model or self._config.robot.motion_model
        for lasts_s, sent in driving.response.in_flight:
            linear, angular = respond(model, float(linear), float(angular), sent, lasts_s + 1e-12)
            pose = pose.moved(Twist(linear, angular), lasts_s)
        per_s = 1 / driving.step_s if driving.step_s else 0.0
        top_mps = min(outlook.top.linear_mps, top_mps / model.linear_gain)
        return Vehicle(
            place=complex(*pose[:2]),
            heading=cmath.rect(1, pose.yaw_rad),
            linear_mps=float(linear),
            angular_radps=float(angular),
            sent_mps=driving.sent.linear_mps,
            sent_radps=driving.sent.angular_radps,
            sent_mps2=(driving.sent.linear_mps - self._last_sent.linear_mps) * per_s,
            sent_radps2=(driving.sent.angular_radps - self._last_sent.angular_radps) * per_s,
            top_mps=top_mps,
            first_top_mps=min(CREEP_MPS, top_mps) if outlook.is_squeezed else top_mps,
            top_reverse_mps=outlook.top_reverse_mps,
            top_radps=outlook.top.angular_radps,
            reverse_left_m=outlook.reverse_left_m,
            model=model,
        )


def _outlook(driving: Driving) -> Outlook:
    if driving.outlook is None:
        raise ConfigError("The planner needs the guard's outlook. Give it to a Companion as its controller.")
    return driving.outlook


def _stretch_ahead(route: Route, robot: complex) -> Places:
    """Evenly spaced points, from the one nearest to the robot."""
    places = as_places(route.points_m)
    along_m = np.concatenate([[0], np.cumsum(np.abs(np.diff(places)))])
    places = np.interp(np.append(np.arange(0, along_m[-1], ROUTE_SPACING_M), along_m[-1]), along_m, places)
    nearest = int(np.abs(places - robot).argmin())
    return places[nearest : nearest + round(route.ahead_m / ROUTE_SPACING_M)]
