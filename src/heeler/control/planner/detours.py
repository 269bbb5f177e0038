"""How far obstacles and crowds make the robot go round. It sees beyond the end of any rollout."""

import math
from functools import cache

import numpy as np

from heeler.control.planner.distance_field import CELL_M, NODE_M, NODES, DistanceField
from heeler.control.planner.geometry import dot, fading, inline, kernel, length, velocity_of
from heeler.control.planner.problem import PERSON_RADIUS_M, Goal, Places, Room, Walkers
from heeler.core.arrays import Floats
from heeler.safety.stopping import BERTH_S, CREEP_MPS

# Slowness is what a metre counts for.
BLOCKED = 25.0
LINGERING, LINGERING_MPS = 2.0, 0.9  # Someone this slow is still there when the robot arrives.
ROUTE_WIDTH_M, OFF_ROUTE_PER_M = 0.2, 0.2
CROWDED, CROWDED_M, CROWD_STEP = 0.35, 1.4, 5
MOST_SWEEPS = 12


def with_detours(
    terrain: DistanceField, goal: Goal, walkers: Walkers, room: Room, top_mps: float
) -> DistanceField:
    offset = (goal.beacon - terrain.corner) / NODE_M
    row, column = (min(max(math.floor(part), 1), NODES - 2) for part in (offset.imag, offset.real))
    ways_m = _ways_m(_slowness(terrain, room.lane_m, top_mps, goal.route, walkers), row, column)
    # The solver's own error cancels against its answer for an empty floor.
    ways_m -= _open_ways_m()[NODES - row : 2 * NODES - row, NODES - column : 2 * NODES - column]
    return terrain._replace(detours_m=ways_m)


@cache
def _open_ways_m() -> Floats:
    return _ways_m(np.ones((2 * NODES + 1, 2 * NODES + 1)), NODES, NODES)


@kernel
def _slowness(
    terrain: DistanceField, lane_m: float, top_mps: float, route: Places, walkers: Walkers
) -> Floats:
    slowness, off_route_m2 = np.empty((NODES, NODES)), np.empty(NODES)
    for row in range(NODES):
        first = terrain.corner + complex(0.5, row + 0.5) * NODE_M
        off_route_m2[:] = 1e6 if len(route) else 0.0
        for point in route:
            for column in range(NODES):
                offset = first + column * NODE_M - point
                off_route_m2[column] = min(off_route_m2[column], dot(offset, offset))
        for column in range(NODES):
            room_m = _roomiest_m(terrain, row, column) - lane_m
            astray = OFF_ROUTE_PER_M * min(max(math.sqrt(off_route_m2[column]) - ROUTE_WIDTH_M, 0.0), 1.0)
            slowness[row, column] = (
                BLOCKED
                if room_m < -CELL_M / 2
                else astray + max(1.0, top_mps / (2 * CREEP_MPS + max(room_m, 0.0) / BERTH_S))
            )
    for person in range(walkers.bystanders):
        at = (walkers.places[CROWD_STEP, person] - terrain.corner) * (1 / NODE_M)
        _add_bump(slowness, at, CROWDED_M, CROWDED * walkers.briskness[person])
        speed_mps = length(velocity_of(walkers.places[:, person], CROWD_STEP))
        lingering = max(0.0, 1 - speed_mps / LINGERING_MPS) * fading(walkers.spreads_m[0, person], 0.5)
        _add_bump(slowness, at, PERSON_RADIUS_M + lane_m + NODE_M, 2 * LINGERING * lingering)
    return slowness


@inline
def _roomiest_m(terrain: DistanceField, row: int, column: int) -> float:
    """Of a node's four cells, so that no door falls between two nodes."""
    room_m2 = 0.0
    for j in range(2 * row, 2 * row + 2):
        for i in range(2 * column, 2 * column + 2):
            offset = terrain.nearest[j, i] - terrain.corner - complex((i + 0.5) * CELL_M, (j + 0.5) * CELL_M)
            room_m2 = max(room_m2, dot(offset, offset))
    return math.sqrt(room_m2)


@inline
def _add_bump(slowness: Floats, at: complex, radius_m: float, height: float) -> None:
    reach = radius_m / NODE_M
    for row in range(max(0, int(at.imag - reach)), min(NODES, int(at.imag + reach) + 1)):
        for column in range(max(0, int(at.real - reach)), min(NODES, int(at.real + reach) + 1)):
            slowness[row, column] += height * max(0.0, 1 - (length(complex(column, row) - at) / reach) ** 2)


@kernel
def _ways_m(slowness: Floats, goal_row: int, goal_column: int) -> Floats:
    """The eikonal equation by fast sweeping (Zhao), until no way gets noticeably shorter."""
    size = len(slowness)
    ways_m = np.full((size + 2, size + 2), 1e3)
    ways_m[goal_row + 1, goal_column + 1] = 0.0
    for sweep in range(MOST_SWEEPS):
        gained_m, down, back = 0.0, sweep % 4 >= 2, sweep % 4 in (1, 2)
        for j in range(size):
            row = size - j if down else j + 1
            for i in range(size):
                column = size - i if back else i + 1
                a = min(ways_m[row - 1, column], ways_m[row + 1, column])
                b = min(ways_m[row, column - 1], ways_m[row, column + 1])
                old_m, step_m = ways_m[row, column], NODE_M * slowness[row - 1, column - 1]
                if old_m > min(a, b) + 0.7 * step_m:
                    way_m = _onward_m(a, b, step_m)
                    if way_m < old_m - 1e-4:
                        gained_m, ways_m[row, column] = max(gained_m, old_m - way_m), way_m
        if sweep >= 3 and gained_m < 0.05:
            break
    return _eased(ways_m[1:-1, 1:-1], slowness)


@inline
def _onward_m(a: float, b: float, step_m: float) -> float:
    """From the better neighbour along each axis."""
    if abs(a - b) < step_m:
        return (a + b + math.sqrt(2 * step_m**2 - (a - b) ** 2)) / 2
    return min(a, b) + step_m


@inline
def _eased(ways_m: Floats, slowness: Floats) -> Floats:
    """A cliff at the first blocked node would spoil interpolation beside it."""
    eased_m, size = ways_m.copy(), len(ways_m)
    for row in range(size):
        for column in range(size):
            if slowness[row, column] >= BLOCKED:
                for j in range(max(row - 1, 0), min(row + 2, size)):
                    for i in range(max(column - 1, 0), min(column + 2, size)):
                        if slowness[j, i] < BLOCKED:
                            step_m = NODE_M * (2.0 if j == row or i == column else 2.8)
                            eased_m[row, column] = min(eased_m[row, column], ways_m[j, i] + step_m)
    return eased_m
