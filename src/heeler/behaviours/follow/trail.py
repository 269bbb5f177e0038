"""Where the target has walked."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.decision import Person
from heeler.core.kinematics import Pose

SPACING_M, POINTS = 0.2, 60
WAY_OVER_M = 4.0
PACE_FADES_S = 15.0


class Trail:
    """In the odometry frame."""

    def __init__(self) -> None:
        self._points_m: deque[Floats] = deque(maxlen=POINTS)
        self.last_m: Floats = np.zeros(2)
        self.seen_from_m: Floats = np.zeros(2)
        self.velocity_mps: Floats = np.zeros(2)
        self.pace_mps = 0.0  # As they walk when nothing holds them up.
        self.seen_s = -math.inf
        self.company: set[int] = set()  # The track ids of all who were about when they were last seen.

    def add(self, target: Person, people: Sequence[Person], pose: Pose, time_s: float) -> None:
        """Call it only while they are seen."""
        if not self.company or target.unseen_s <= min(person.unseen_s for person in people):
            self.company = {person.track_id for person in people}  # One who shows up later may be them.
        rotation, self.seen_from_m = pose.rotation, pose.position_m
        self.last_m = self.seen_from_m + rotation @ (target.x_m, target.y_m)
        self.velocity_mps = rotation @ (target.x_mps, target.y_mps)
        step_s, faster_mps = abs(time_s - self.seen_s), math.hypot(target.x_mps, target.y_mps) - self.pace_mps
        self.pace_mps += faster_mps * min(0.5, step_s / (0.5 if faster_mps > 0 else PACE_FADES_S))
        if not self._points_m:
            self._points_m.append(self.seen_from_m)
        if math.dist(self._points_m[-1], self.last_m) >= SPACING_M:
            self._points_m.append(self.last_m)
        self.seen_s = time_s

    @property
    def way_rad(self) -> float:
        """The direction of their last few metres, which outlasts sidesteps."""
        earlier_m = self._points_m[max(-round(WAY_OVER_M / SPACING_M), -len(self._points_m))]
        return math.atan2(self.last_m[1] - earlier_m[1], self.last_m[0] - earlier_m[0])

    def route_m(self, robot_m: Floats, end_m: Floats) -> Floats:
        """From the robot along what is left of the trail, and straight on from there."""
        points_m = np.array([*self._points_m, *np.linspace(self.last_m, end_m, 40)])
        # The latest pass by the robot, as a trail can double back.
        distances_m = np.linalg.norm(points_m - robot_m, axis=1)
        first = int(np.flatnonzero(distances_m < distances_m.min() + SPACING_M)[-1])
        return np.vstack([np.linspace(robot_m, points_m[first], 10), points_m[first:]])
