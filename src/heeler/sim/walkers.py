"""People who walk their routes, step round each other and the robot, and swing their legs."""

import cmath
import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from heeler.core.arrays import Floats, Ints
from heeler.core.grid import Grid

BODY_RADIUS_M = 0.22
LEG_RADIUS_M = 0.06
HALF_HIP_M = 0.1
STRIDE_M = 1.3  # Two steps.
SWING_M = 0.15
LOOK_AHEAD_M = 0.9
REACTION_S = 0.4
BRUSHING_M = 0.03
ARRIVED_M = 0.2
TURNING_RADPS = 3.0
ABSENT_M = -1e4
ENTERS_BEYOND_M = 2.0  # From the robot: nobody appears out of thin air beside it.


class Pause(NamedTuple):
    """A walker stands for a while at one point of their route."""

    person: int
    point: int
    duration_s: float
    faces_robot: bool = False


class Walkers:
    """Walker 0 is the target. Each stands once they reach the end of their route."""

    heeds_people = True

    def __init__(
        self, routes_m: Sequence[Floats], speeds_mps: Floats, grid: Grid, pauses: Sequence[Pause] = ()
    ) -> None:
        self.speeds_mps, self.grid = np.array(speeds_mps, dtype=float), grid
        self._route_points_m = np.vstack(routes_m).astype(float)
        self._last = np.cumsum([len(route) for route in routes_m]) - 1
        self._next = np.concatenate([[0], self._last[:-1] + 1])
        self.positions_m = self._route_points_m[self._next]
        self.velocities_mps = np.zeros_like(self.positions_m)
        self.wishes_mps = np.zeros_like(self.positions_m)
        self._facing = np.tile([1.0, 0.0], (len(routes_m), 1))
        self._phases_rad = np.arange(len(routes_m), dtype=float)
        self._pauses: dict[int, deque[Pause]] = {}
        for pause in sorted(pauses):
            at_point = pause._replace(point=pause.point + self._next[pause.person])
            self._pauses.setdefault(pause.person, deque()).append(at_point)
        self.paused_s = np.zeros(len(routes_m))

    def step(self, robot_m: Floats, robot_radius_m: float, step_s: float) -> None:
        self.wishes_mps = self._wish(robot_m, step_s)
        _give_way(
            self.positions_m,
            self.velocities_mps,
            self.wishes_mps,
            robot_m,
            robot_radius_m,
            step_s,
            self.heeds_people,
        )
        # Whoever would brush a wall slides along it instead, though not into the robot.
        slides = self.velocities_mps[:, None] * np.array([[1.0, 1.0], [1, 0], [0, 1], [0, 0]])
        places_m = self.positions_m[:, None] + slides * step_s
        to_robot_m = np.linalg.norm(places_m - robot_m, axis=2) - robot_radius_m - BRUSHING_M
        rooms_m = np.array([self.grid.clearance_at_m(places_m.reshape(-1, 2)).reshape(-1, 4), to_robot_m])
        fits = (rooms_m >= np.minimum(rooms_m[..., 3:], BODY_RADIUS_M)).all(axis=0)
        self.velocities_mps = slides[np.arange(len(slides)), fits.argmax(axis=1)]
        self.positions_m = self.positions_m + self.velocities_mps * step_s
        speeds_mps = np.hypot(*self.velocities_mps.T)[:, None]
        is_walking = (speeds_mps > 0.15) & (self.paused_s[:, None] == 0)
        np.divide(self.velocities_mps, speeds_mps, out=self._facing, where=is_walking)
        self._phases_rad += math.tau * speeds_mps[:, 0] * step_s / STRIDE_M

    def put(self, person: int, place_m: Floats, step_s: float) -> None:
        """For one who is moved by other means."""
        move_m = place_m - self.positions_m[person]
        self.positions_m[person] = place_m
        self.velocities_mps[person] = move_m / step_s
        self._phases_rad[person] += math.tau * math.hypot(*move_m) / STRIDE_M

    def end_pause(self, person: int) -> None:
        self._pauses[person].popleft()
        self.paused_s[person] = 0.0

    @property
    def yaws_rad(self) -> Floats:
        return np.arctan2(self._facing[:, 1], self._facing[:, 0])

    @property
    def swings_m(self) -> Floats:
        """How far each left shin is ahead of the body."""
        return SWING_M * np.sin(self._phases_rad) * np.minimum(1, np.hypot(*self.velocities_mps.T))

    @property
    def legs_m(self) -> Floats:
        offsets_m = self._facing * self.swings_m[:, None] + HALF_HIP_M * self._facing[:, ::-1] * (-1, 1)
        return np.vstack([self.positions_m + offsets_m, self.positions_m - offsets_m])

    def _wish(self, robot_m: Floats, step_s: float) -> Floats:
        stops = self._last.copy()
        for person, pauses in self._pauses.items():
            if pauses:
                stops[person] = pauses[0].point
                self._pause(pauses[0], robot_m, step_s)
        return _wishes_mps(self.positions_m, self._route_points_m, self._next, stops, self.speeds_mps)

    def _pause(self, pause: Pause, robot_m: Floats, step_s: float) -> None:
        person, place_m = pause.person, self.positions_m[pause.person]
        is_there = math.dist(place_m, self._route_points_m[pause.point]) < ARRIVED_M
        if self._next[person] != pause.point or not (is_there or self.paused_s[person]):
            return
        self.paused_s[person] += step_s
        if pause.faces_robot:
            facing, most_rad = complex(*self._facing[person]), TURNING_RADPS * step_s
            turn_rad = cmath.phase(complex(*(robot_m - place_m)) / facing)
            facing *= cmath.rect(1, min(max(turn_rad, -most_rad), most_rad))
            self._facing[person] = facing.real, facing.imag
        if self.paused_s[person] >= pause.duration_s:
            self.end_pause(person)


class RecordedWalkers(Walkers):
    """Each keeps to a recording, but for stepping round the robot. Before and after it they are far away."""

    heeds_people = False  # They did so when they were recorded.

    def __init__(self, routes_m: Sequence[Floats], times_s: Sequence[Floats], grid: Grid) -> None:
        super().__init__(routes_m, np.zeros(len(routes_m)), grid)
        self._routes_m, self._times_s, self._time_s = [r @ (1, 1j) for r in routes_m], times_s, 0.0
        self._spans_s = np.array([(times[0], times[-1]) for times in times_s])
        self._spans_s[0, 1] = math.inf
        self._is_present = self._spans_s[:, 0] <= 0
        self.positions_m = np.full_like(self.positions_m, ABSENT_M)
        for person in np.flatnonzero(self._is_present).tolist():
            self.positions_m[person] = self._recorded_m(person, 0.0)

    def _wish(self, robot_m: Floats, step_s: float) -> Floats:
        self._time_s += step_s
        self.positions_m, wishes_mps = self.positions_m.copy(), np.zeros_like(self.positions_m)
        is_due = (self._spans_s[:, 0] <= self._time_s) & (self._time_s <= self._spans_s[:, 1])
        self._is_present &= is_due
        self.positions_m[~self._is_present] = ABSENT_M
        for person in np.flatnonzero(is_due).tolist():
            if not self._is_present[person]:
                place_m = self._recorded_m(person, self._time_s)
                if math.dist(place_m, robot_m) < ENTERS_BEYOND_M:
                    continue
                self.positions_m[person], self._is_present[person] = place_m, True
            goal_m = self._recorded_m(person, self._time_s + 2 * REACTION_S)
            wishes_mps[person] = (goal_m - self.positions_m[person]) / (2 * REACTION_S)
        return wishes_mps

    def _recorded_m(self, person: int, time_s: float) -> Floats:
        place_m = np.interp(time_s, self._times_s[person], self._routes_m[person])
        return np.array([place_m.real, place_m.imag])


@njit(cache=True)
def _wishes_mps(
    positions_m: Floats, route_m: Floats, upcoming: Ints, last: Ints, speeds_mps: Floats
) -> Floats:
    """Each heads for a point a little further along their route, and slows at its end."""
    wishes_mps = np.empty_like(positions_m)
    for i in range(len(positions_m)):
        while True:
            dx_m, dy_m = (
                route_m[upcoming[i], 0] - positions_m[i, 0],
                route_m[upcoming[i], 1] - positions_m[i, 1],
            )
            distance_m = math.hypot(dx_m, dy_m)
            if distance_m >= LOOK_AHEAD_M or upcoming[i] == last[i]:
                break
            upcoming[i] += 1
        rate_per_s = speeds_mps[i] / max(distance_m, LOOK_AHEAD_M / 2)
        wishes_mps[i, 0], wishes_mps[i, 1] = dx_m * rate_per_s, dy_m * rate_per_s
    return wishes_mps


@njit(cache=True)
def _give_way(
    positions_m: Floats,
    velocities_mps: Floats,
    wishes_mps: Floats,
    robot_m: Floats,
    robot_radius_m: float,
    step_s: float,
    heeds_people: bool,
) -> None:
    """Social forces: each is pushed back and aside by whoever is close ahead, and walks into nobody."""
    count = len(positions_m)
    for i in range(count):
        wish = complex(wishes_mps[i, 0], wishes_mps[i, 1])
        velocity, goal, nearest_m, into = (
            complex(velocities_mps[i, 0], velocities_mps[i, 1]),
            wish,
            np.inf,
            0j,
        )
        for j in range(0 if heeds_people else count, count + 1):
            other_m, radius_m = (positions_m[j], BODY_RADIUS_M) if j < count else (robot_m, robot_radius_m)
            offset = complex(other_m[0] - positions_m[i, 0], other_m[1] - positions_m[i, 1])
            room_m = abs(offset) - BODY_RADIUS_M - radius_m
            if j == i or room_m > 1.5:
                continue
            towards = offset / max(abs(offset), 1e-9)
            bearing = wish.conjugate() * towards
            side = 1j if bearing.imag < -0.05 * abs(wish) else -1j
            closeness = math.exp(-max(room_m, 0.0) / 0.45)
            goal += closeness * (
                max(bearing.real, 0.0) * towards * (1.2 * side - 0.7) - 0.3 * closeness * towards
            )
            if room_m < nearest_m:
                nearest_m, into = room_m, towards
        velocity += (goal - velocity) * min(1.0, step_s / REACTION_S)
        velocity -= into * max(
            0.0, (velocity * into.conjugate()).real - max(0.0, min(nearest_m, 9.0) - 0.08) / (3 * step_s)
        )
        velocities_mps[i, 0], velocities_mps[i, 1] = velocity.real, velocity.imag
