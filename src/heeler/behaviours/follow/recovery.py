"""Looks for a target who has gone out of sight: along their trail, round the corner, and to both sides."""

import math

import numpy as np

from heeler.behaviours.follow.target_particles import TargetParticles
from heeler.behaviours.follow.trail import Trail
from heeler.control.controller import View
from heeler.control.goals import DriveRoute, Goal, Stand, Turn
from heeler.control.planner.planner import Route
from heeler.control.spin import LONGEST_GLANCE_S, Glances
from heeler.core.arrays import Floats
from heeler.core.decision import Person, Reason
from heeler.core.kinematics import Pose
from heeler.world.state import WorldState

LEAD_S = 2.0
KEEP_BACK_M = 0.6  # From where they may be standing.
LEAST_CHANCE = 0.01
AHEAD_M = 8.0
STUCK_S = 2.0
GLANCE_RAD = 1.4
FASTEST_WALK_MPS = 1.8
AT_THE_CORNER_M = 0.5
WELL_IN_VIEW = 0.7  # Of the way to the picture's edge.


class Recovery:
    """One spell out of sight. It only puts people in front of the cameras: identity says who they are."""

    def __init__(self, trail: Trail, world: WorldState) -> None:
        self._trail = trail
        self._moved_s = world.time_s
        self._known = set(trail.company)
        self._noticed_s: dict[int, float] = {}
        self._glances = Glances([], world.time_s)
        self._has_passed_corner = self._has_ended = False
        sight_m = trail.last_m - trail.seen_from_m
        # They went out of sight behind something, which therefore lies on the side that they were moving to.
        self._side = math.copysign(1, sight_m[0] * trail.velocity_mps[1] - sight_m[1] * trail.velocity_mps[0])
        self._particles = TargetParticles(trail, self._side)

    def next(self, world: WorldState, view: View) -> Goal:
        time_s, pose = world.time_s, world.pose
        self._particles.update(world)
        if newcomer := self._newcomer(world, view):
            self._glances = Glances([pose.yaw_rad + math.atan2(newcomer.y_m, newcomer.x_m)], time_s)
        angle_rad = self._glances.angle_rad(time_s, pose)
        if angle_rad is None and (headings_rad := self._worth_a_look_rad(world, view)):
            self._glances = Glances(headings_rad, time_s)
            angle_rad = self._glances.angle_rad(time_s, pose)
        if angle_rad is not None or abs(world.velocity.linear_mps) > 0.1:
            self._moved_s = time_s
        if angle_rad is not None:
            return Turn(Reason.LOOKING_FOR_TARGET, angle_rad)
        if self._has_ended:
            return Stand(Reason.TARGET_LOST)
        others = [person for person in world.crowd.people if person is not world.crowd.target]
        return DriveRoute(Reason.TARGET_HIDDEN, Route(self._route_m(pose), ahead_m=AHEAD_M), others)

    def _worth_a_look_rad(self, world: WorldState, view: View) -> list[float]:
        time_s, pose, trail = world.time_s, world.pose, self._trail
        if self._has_ended:
            return []
        way_rad, glance_rad = trail.way_rad, self._side * GLANCE_RAD
        if (
            self._particles.chance < LEAST_CHANCE
            or time_s - self._moved_s > STUCK_S + self._particles.walking_on_s
        ):
            self._has_ended = True
            return [way_rad + glance_rad, way_rad, way_rad - glance_rad, way_rad]
        if (
            not (view.has_lidar or self._has_passed_corner)
            and math.dist(trail.last_m, pose[:2]) < AT_THE_CORNER_M
        ):
            self._has_passed_corner = True
            return [way_rad + glance_rad]
        return []

    def _newcomer(self, world: WorldState, view: View) -> Person | None:
        """Someone whom only the lidar has seen, and whom the target could have become in the time."""
        reach_m = 1.0 + FASTEST_WALK_MPS * (world.time_s - self._trail.seen_s)
        last_m = world.pose.to_local(self._trail.last_m)
        for person in world.crowd.people:
            is_other_kind = person.track_id < 0  # People, where the target is a thing.
            if person.track_id in self._known or person.label is not None or is_other_kind:
                continue
            turning_s = world.time_s - self._noticed_s.setdefault(person.track_id, world.time_s)
            is_aside = abs(math.atan2(person.y_m, person.x_m)) > WELL_IN_VIEW * view.half_angle_rad
            is_in_reach = math.dist(last_m, (person.x_m, person.y_m)) < reach_m
            if is_aside and is_in_reach and turning_s < LONGEST_GLANCE_S:
                return person
            self._known.add(person.track_id)
        return None

    def _route_m(self, pose: Pose) -> Floats:
        """To a little short of where they will be. Aiming ahead of them lets it lead round a crowd."""
        guess = self._particles
        end_m = guess.place_m + guess.velocity_mps * min(LEAD_S, guess.walking_on_s)
        route_m = self._trail.route_m(pose.position_m, end_m)
        is_short = np.linalg.norm(route_m - end_m, axis=1) >= KEEP_BACK_M
        return route_m[: np.flatnonzero(is_short).max(initial=0) + 1]
