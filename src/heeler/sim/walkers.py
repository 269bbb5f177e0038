"""People who walk their routes, step round each other and the robot, and swing their legs."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from heeler.core.arrays import Floats, Ints
from heeler.core.grid import Grid

BODY_RADIUS_M = 0.22
LEG_RADIUS_M = 0.06
HALF_HIP_M = 0.1
STRIDE_M = 1.3  # Two steps.
LOOK_AHEAD_M = 0.9
REACTION_S = 0.4


class Walkers:
    """Walker 0 is the target. Each stands once they reach the end of their route."""

    def __init__(self, routes_m: Sequence[Floats], speeds_mps: Floats, grid: Grid) -> None:
        self.speeds_mps, self._grid = np.array(speeds_mps, dtype=float), grid
        self._route_points_m = np.vstack(routes_m).astype(float)
        self._last = np.cumsum([len(route) for route in routes_m]) - 1
        self._next = np.concatenate([[0], self._last[:-1] + 1])
        self.positions_m = self._route_points_m[self._next]
        self.velocities_mps = np.zeros_like(self.positions_m)
        self._facing = np.tile([1.0, 0.0], (len(routes_m), 1))
        self._phases_rad = np.arange(len(routes_m), dtype=float)

    def step(self, robot_m: Floats, robot_radius_m: float, step_s: float) -> None:
        wishes_mps = _wishes_mps(
            self.positions_m, self._route_points_m, self._next, self._last, self.speeds_mps
        )
        _give_way(self.positions_m, self.velocities_mps, wishes_mps, robot_m, robot_radius_m, step_s)
        # Whoever would brush a wall slides along it instead.
        slides = self.velocities_mps[:, None] * np.array([[1.0, 1.0], [1, 0], [0, 1], [0, 0]])
        room_m = self._grid.clearance_at_m(
            (self.positions_m[:, None] + slides * step_s).reshape(-1, 2)
        ).reshape(-1, 4)
        fits = room_m >= np.minimum(room_m[:, 3:], BODY_RADIUS_M)
        self.velocities_mps = slides[np.arange(len(slides)), fits.argmax(axis=1)]
        self.positions_m = self.positions_m + self.velocities_mps * step_s
        speeds_mps = np.hypot(*self.velocities_mps.T)[:, None]
        np.divide(self.velocities_mps, speeds_mps, out=self._facing, where=speeds_mps > 0.05)
        self._phases_rad += math.tau * speeds_mps[:, 0] * step_s / STRIDE_M

    @property
    def legs_m(self) -> Floats:
        swing_m = 0.15 * np.sin(self._phases_rad) * np.minimum(1, np.hypot(*self.velocities_mps.T))
        offsets_m = self._facing * swing_m[:, None] + HALF_HIP_M * self._facing[:, ::-1] * (-1, 1)
        return np.vstack([self.positions_m + offsets_m, self.positions_m - offsets_m])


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
        for j in range(count + 1):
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
