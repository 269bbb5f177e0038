"""The robot's state during one search, and its ways of getting about.

A manoeuvre is a generator that yields one goal a tick, so that a search reads as a script.
"""

import math
from collections.abc import Callable, Generator
from enum import Enum, auto
from typing import TypeVar

import numpy as np

from heeler.behaviours.find.blockages import Blockages
from heeler.behaviours.find.detail import refined
from heeler.behaviours.find.home import Home
from heeler.behaviours.find.leads import WALKING_MPS, Lead, Leads
from heeler.control.goals import DriveRoute, Goal, Stand, Turn
from heeler.control.planner.planner import Route
from heeler.control.spin import left_to_turn_rad
from heeler.core.arrays import Floats, Ints
from heeler.core.decision import Person, Reason
from heeler.core.kinematics import Pose, wrap
from heeler.core.search import Point
from heeler.planning.routes import NODE_SPACING_M, Flood, smoothed
from heeler.world.state import WorldState

Result = TypeVar("Result")
Steps = Generator[Goal, None, Result]

NODES_PER_TICK = 100_000
THERE_WITHIN_M = 0.25
FACING_WITHIN_RAD = 0.15
TURN_FIRST_RAD = 1.0
LONGEST_TURN_S = 6.0
ROUTE_AHEAD, AIM_NODES = 50, 6
SEAT_DEPTH_M = 0.6
PERSON_RADIUS_M, KEPT_WITHIN_M = 0.25, 2.5
BODY_M = PERSON_RADIUS_M * np.array([(math.cos(k / 4), math.sin(k / 4)) for k in range(25)])
CHECK_EVERY_S = 0.3
STUCK_AFTER_S, RESTS_AFTER_S, IN_THE_WAY_M = 4.0, 1.5, 1.0
ROUTE_WEIGHT = 4.0  # A flat is all narrow gaps, and following's taste for room would stop it before them.
STILL_MPS = STILL_RADPS = 0.05


class End(Enum):
    ARRIVED = auto()
    INTERRUPTED = auto()
    BLOCKED = auto()
    STUCK = auto()


class Outing:
    world: WorldState
    pose: Pose  # On the map.

    def __init__(self, home: Home) -> None:
        self.home, self.config = home, home.config
        self.blockages, self.leads = Blockages(home), Leads(home)
        self.now_s = 0.0  # It stands still while the robot cannot act.
        self.route_m: tuple[Point, ...] = ()
        self.in_the_way: list[Lead] = []  # Those that held the robot up last, and need verifying.

    def bearing_rad(self, place_m: Floats) -> float:
        """On the map."""
        return math.atan2(place_m[1] - self.pose.y_m, place_m[0] - self.pose.x_m)

    def has_in_sight(self, lead: Lead, over_m: float = SEAT_DEPTH_M) -> bool:
        """They were seen from here; or the map shows nothing between but the last `over_m`."""
        if math.dist(lead.seen_from_m, self.pose[:2]) < THERE_WITHIN_M:
            return True
        return bool(self.home.grid.sees(self.pose.position_m, lead.place_m[None], over_m)[0])

    def flood(self, reason: Reason, from_m: Floats | None = None) -> Steps[Flood]:
        """The ways from the robot, or from a place for a walker, who opens doors."""
        roadmap = self.home.roadmap
        start = roadmap.nearest(self.pose.position_m if from_m is None else from_m)
        flood = Flood(roadmap, start, self.blockages.clearance_m() if from_m is None else None)
        while not flood.spread(NODES_PER_TICK):
            yield Stand(reason)
        return flood

    def drive(self, way: Ints, reason: Reason, until: Callable[[], object] = lambda: False) -> Steps[End]:
        """It takes at least a tick unless the robot is there already."""
        way, points_m = refined(way, self.home.roadmap.points_m[way], self.home.coarsening)
        route_m = smoothed(points_m)
        self.route_m = tuple(map(tuple, route_m.round(2).tolist()))
        try:
            return (yield from self._drive(way, route_m, reason, until))
        finally:
            self.route_m = ()

    def leave_zones(self) -> Steps[None]:
        """From a zone that was painted over the robot, by the shortest straight way. With none, it stands."""
        while self._is_in_zone:
            exit_m, began_s = self.home.exit_m(self.pose.position_m), self.now_s
            if exit_m is None:
                yield from self.stand(STUCK_AFTER_S, Reason.NO_GO_ZONE)
                continue
            while True:
                steps = math.ceil(math.dist(self.pose[:2], exit_m) / NODE_SPACING_M)
                route_m = np.linspace(self.pose.position_m, exit_m, max(steps, 1) + 1)
                yield self._along(route_m[:ROUTE_AHEAD], Reason.NO_GO_ZONE)
                if not self._is_in_zone or self.now_s - began_s > STUCK_AFTER_S:
                    break

    def turn(
        self, heading_rad: Callable[[], float], reason: Reason, until: Callable[[], object] = lambda: False
    ) -> Steps[End]:
        began_s = self.now_s
        while abs(self._to_turn_rad(heading_rad())) > FACING_WITHIN_RAD:
            yield self._turning(heading_rad(), reason)
            if until():
                return End.INTERRUPTED
            if self.now_s - began_s > LONGEST_TURN_S:
                return End.STUCK
        return End.ARRIVED

    def settle(self, reason: Reason) -> Steps[None]:
        began_s = self.now_s
        while self.now_s - began_s < 2.0 and not self._is_still:
            yield Stand(reason)

    def stand(
        self, duration_s: float, reason: Reason, until: Callable[[], object] = lambda: False
    ) -> Steps[End]:
        began_s = self.now_s
        while self.now_s - began_s < duration_s:
            yield Stand(reason)
            if until():
                return End.INTERRUPTED
        return End.ARRIVED

    @property
    def _is_in_zone(self) -> bool:
        return self.home.is_in_zone(self.pose.position_m)

    @property
    def _is_still(self) -> bool:
        linear_mps, angular_radps = self.world.velocity
        return abs(linear_mps) < STILL_MPS and abs(angular_radps) < STILL_RADPS

    def _drive(self, way: Ints, route_m: Floats, reason: Reason, until: Callable[[], object]) -> Steps[End]:
        passed = 0
        checked_s = moved_s = self.now_s
        is_new = True
        while math.dist(self.pose[:2], route_m[-1]) > THERE_WITHIN_M:
            if step := int(np.hypot(*(route_m[passed : passed + 15] - self.pose[:2]).T).argmin()):
                passed, moved_s = passed + step, self.now_s
            ahead = slice(passed, passed + ROUTE_AHEAD)
            is_close = math.dist(self.pose[:2], route_m[-1]) < 2 * THERE_WITHIN_M
            if is_close and self.now_s - moved_s > (RESTS_AFTER_S if self._is_still else STUCK_AFTER_S):
                break  # Beside furniture, the planner rests a little short of the end.
            if self.now_s - moved_s > STUCK_AFTER_S:
                self._explain_standstill(route_m[ahead][:AIM_NODES][-1])
                return End.STUCK
            if self.now_s - checked_s >= CHECK_EVERY_S:
                checked_s = self.now_s
                if self._is_cut(way[ahead]):
                    return End.BLOCKED
            yield self._along(route_m[ahead], reason, is_new)
            is_new = False
            if until():
                return End.INTERRUPTED
        return End.ARRIVED

    def _explain_standstill(self, ahead_m: Floats) -> None:
        """First by the berth given to leads. Legs that no camera took for a person are a box's corner."""
        near = [lead for lead in self.leads.all if math.dist(lead.place_m, ahead_m) < IN_THE_WAY_M]
        suspects = [
            lead for lead in near if not (lead.is_verified or lead.label) and self._may_be_there(lead)
        ]
        self.in_the_way = [lead for lead in suspects if lead.glimpses >= 2]
        for lead in suspects:
            lead.is_doubted = lead.glimpses < 2
        if not suspects:
            self.blockages.suppose(ahead_m)

    def _is_cut(self, nodes: Ints) -> bool:
        """By a little more than routes allow, so that noise does not send it to and fro."""
        clearance_m = self.blockages.clearance_m(nodes)
        return bool(((clearance_m[1:] < self.home.radius_m - 0.04) & (np.diff(clearance_m) < 0)).any())

    def _along(self, route_m: Floats, reason: Reason, is_new: bool = False) -> Goal:
        if self._must_turn(route_m):
            return self._turning(self.bearing_rad(route_m[:AIM_NODES][-1]), reason)
        odom_from_map = self.world.pose.compose(self.pose.inverse())
        route = Route(
            odom_from_map.to_parent(route_m),
            self.config.find.speed_mps,
            odom_from_map.to_parent(self._keep_out_m()),
            weight=ROUTE_WEIGHT,
        )
        return DriveRoute(reason, route, [*filter(self._walks, self.world.crowd.people)], is_new)

    def _must_turn(self, route_m: Floats) -> bool:
        left_rad = self._to_turn_rad(self.bearing_rad(route_m[:AIM_NODES][-1]))
        return abs(left_rad) > TURN_FIRST_RAD and self.world.velocity.linear_mps < 0.25

    def _walks(self, person: Person) -> bool:
        """A track that slips along a door's frame does not."""
        place_m = self.pose.to_parent(np.array([person.x_m, person.y_m]))
        return math.hypot(person.x_mps, person.y_mps) > WALKING_MPS and self.leads.is_off_walls(place_m)

    def _keep_out_m(self) -> Floats:
        """The body of whoever stands or sits: a lidar shows only their legs.

        As people, they would get a berth that no room in a flat allows.
        """
        leads = (lead for lead in self.leads.all if math.dist(lead.place_m, self.pose[:2]) < KEPT_WITHIN_M)
        return np.vstack(
            [np.empty((0, 2)), *(BODY_M + lead.place_m for lead in leads if self._may_be_there(lead))]
        )

    def _may_be_there(self, lead: Lead) -> bool:
        """A coat by a door must not bar the way."""
        unseen_s = self.now_s - lead.tracked_s
        if lead.has_walked and lead.velocity_mps.any() and unseen_s < 1.0:
            return False  # The planner forecasts them instead.
        if lead.is_doubted:  # What has walked is a person, whatever a verification says.
            return lead.has_walked and self.blockages.is_near(lead.place_m)
        if (lead.is_verified and not lead.has_walked) or (unseen_s < 2.0 and not lead.is_dismissed):
            return True
        return self.blockages.is_near(lead.place_m)

    def _to_turn_rad(self, heading_rad: float) -> float:
        return left_to_turn_rad(wrap(heading_rad - self.pose.yaw_rad), self.world.velocity, self.config.robot)

    def _turning(self, heading_rad: float, reason: Reason) -> Turn:
        return Turn(reason, wrap(heading_rad - self.pose.yaw_rad))
