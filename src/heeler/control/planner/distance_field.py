"""The standing obstacles about the robot, as grids that a rollout can look up."""

from typing import NamedTuple

import numpy as np

from heeler.control.planner.geometry import inline, kernel, length
from heeler.control.planner.problem import Places
from heeler.core.arrays import Floats, Ints

CELL_M, CELLS = 0.075, 144
NODE_M, NODES = 2 * CELL_M, CELLS // 2
REACH_M = CELL_M * CELLS / 2
BEHIND_M = 2.4  # The least that the grid reaches from the robot, when it is shifted towards the goal.
NOTICE_CELLS = 11  # Obstacles farther away than this do not matter to a place.
PAD = 2 * NOTICE_CELLS
SAME_POINT_M = 0.01
FAR = 1e3 + 1e3j
# A cell's key is the squared distance to an obstacle and then its number, so one minimum finds both.
NUMBER_BITS, NO_KEY = 14, 2**30
NO_DETOURS = np.zeros((NODES, NODES))


class DistanceField(NamedTuple):
    corner: complex
    nearest: Places  # (CELLS, CELLS): the obstacle nearest to each cell's centre
    detours_m: Floats = NO_DETOURS  # (NODES, NODES): the way to the goal, less the straight line


def survey(robot: complex, goal: complex, obstacles: Places) -> DistanceField:
    """The grid is fixed to the floor, so that a plan costs the same at the next tick."""
    middle = robot + (goal - robot) * min(0.5, (REACH_M - BEHIND_M) / (abs(goal - robot) + 1e-9))
    corner = NODE_M * complex(round(middle.real / NODE_M), round(middle.imag / NODE_M)) - REACH_M * (1 + 1j)
    return DistanceField(corner, _nearest(obstacles, corner))


@inline
def nearest_at(terrain: DistanceField, place: complex) -> complex:
    column, row = (place.real - terrain.corner.real) / CELL_M, (place.imag - terrain.corner.imag) / CELL_M
    return terrain.nearest[int(min(max(row, 0.0), CELLS - 1.0)), int(min(max(column, 0.0), CELLS - 1.0))]


@inline
def detour_at(terrain: DistanceField, place: complex) -> tuple[float, complex]:
    """The detour, and its slope."""
    x = min(max((place.real - terrain.corner.real) / NODE_M - 0.5, 0.0), NODES - 1.001)
    y = min(max((place.imag - terrain.corner.imag) / NODE_M - 0.5, 0.0), NODES - 1.001)
    column, row, field = int(x), int(y), terrain.detours_m
    x, y, first = x - column, y - row, field[row, column]
    along, up = field[row, column + 1] - first, field[row + 1, column] - first
    twist = field[row + 1, column + 1] - first - along - up
    slope = complex((along + twist * y) / NODE_M, (up + twist * x) / NODE_M)
    return first + along * x + up * y + twist * x * y, slope


@kernel
def _nearest(obstacles: Places, corner: complex) -> Places:
    keys = np.full((CELLS + 2 * PAD, CELLS + 2 * PAD), NO_KEY, dtype=np.int32)
    kept, count = np.empty(min(len(obstacles), 2**NUMBER_BITS), dtype=np.complex128), 0
    across = np.empty(2 * NOTICE_CELLS + 1, dtype=np.int32)
    for obstacle in obstacles:
        x, y = (obstacle.real - corner.real) / CELL_M + PAD, (obstacle.imag - corner.imag) / CELL_M + PAD
        if min(x, y) >= NOTICE_CELLS and max(x, y) < CELLS + PAD + NOTICE_CELLS and count < len(kept):
            key = keys[int(y), int(x)]
            if key == NO_KEY or length(kept[key % 2**NUMBER_BITS] - obstacle) > SAME_POINT_M:
                _stamp(keys, x, y, count, across)
                kept[count], count = obstacle, count + 1
    nearest = np.empty((CELLS, CELLS), dtype=np.complex128)
    for row in range(CELLS):
        for column in range(CELLS):
            key = keys[row + PAD, column + PAD]
            nearest[row, column] = corner + FAR if key == NO_KEY else kept[key & (2**NUMBER_BITS - 1)]
    return nearest


@inline
def _stamp(keys: Ints, x: float, y: float, number: int, across: Ints) -> None:
    column, row, side = int(x) - NOTICE_CELLS, int(y) - NOTICE_CELLS, len(across)
    for i in range(side):
        across[i] = (np.int32(200 * (column + i + 0.5 - x) ** 2) << NUMBER_BITS) + number
    for j in range(side):
        line, up = (
            keys[row + j, column : column + side],
            np.int32(200 * (row + j + 0.5 - y) ** 2) << NUMBER_BITS,
        )
        for i in range(side):
            line[i] = min(line[i], np.int32(across[i] + up))
