"""Shortest ways across a map that keep clear of its walls."""

import heapq
import itertools
import math
from functools import cached_property

import numpy as np
from numba import njit
from scipy import ndimage
from scipy.spatial import KDTree

from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.errors import InputError
from heeler.core.grid import Grid

NODE_SPACING_M = 0.1
CRAMP_COST = 8.0  # A way along a wall counts as up to this many times longer.
STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))  # The straight ones first.
NO_NODE = -1


class Roadmap:
    """The part of a map in which a disc of `radius_m` fits, as a graph.

    It is the largest connected part, unless `every_part` is set. With `is_nudged`, each node moves to the
    roomiest cell near it, so that no narrow door is lost between two nodes.
    """

    def __init__(
        self,
        grid: Grid,
        radius_m: float,
        comfort_m: float,
        *,
        spacing_m: float = NODE_SPACING_M,
        every_part: bool = False,
        is_nudged: bool = False,
    ) -> None:
        stride = max(1, round(spacing_m / grid.cell_m))
        self.radius_m, self.comfort_m, self.spacing_m = radius_m, comfort_m, stride * grid.cell_m
        clearance_m, nudges = _thinned(grid.clearance_m, stride, stride if is_nudged else 1)
        parts, count = ndimage.label(clearance_m >= radius_m, np.ones((3, 3)))
        if not count:
            raise InputError(f"The map has no free space that is {2 * radius_m:.1f} m wide.")
        is_main = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
        self.rows, self.columns = rows, columns = np.nonzero(parts if every_part else is_main)
        up, along = np.divmod(nudges[rows, columns], stride)
        self.points_m = grid.centres_m(rows * stride + up, columns * stride + along)
        self.clearance_m, self.is_main = clearance_m[rows, columns], is_main[rows, columns]
        nodes = np.full(np.add(parts.shape, 2), NO_NODE, np.int32)
        nodes[rows + 1, columns + 1] = np.arange(len(rows))
        self.neighbours = np.column_stack([nodes[rows + 1 + r, columns + 1 + c] for r, c in STEPS])

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points_m, balanced_tree=False)

    def nearest(self, point_m: Floats) -> int:
        return int(self.tree.query(point_m)[1])

    def routes_to(self, goal: int, starts: list[int]) -> list[Floats]:
        """The points along the best way to one node from each of several."""
        flood = Flood(self, goal)
        flood.spread()
        return [self.points_m[flood.way_to(start)[::-1]] for start in starts]


class Flood:
    """The best ways from one node (Dijkstra), worked out a part at a time so that no tick stalls.

    `clearance_m` replaces the roadmap's own where more is in the way than the map shows.
    """

    def __init__(self, roadmap: Roadmap, start: int, clearance_m: Floats | None = None) -> None:
        self._roadmap, count = roadmap, len(roadmap.points_m)
        self._clearance_m = roadmap.clearance_m if clearance_m is None else clearance_m
        self._costs, self.lengths_m = np.full(count, np.inf), np.full(count, np.inf)
        self._before, self._is_settled = np.full(count, NO_NODE, np.int32), np.zeros(count, bool)
        self._reached, self._count = np.empty(count, np.int32), 0  # The nodes that have a cost, come first.
        self.restart(start)

    def restart(self, start: int) -> None:
        """From another node. It costs as much as the last flood had spread, and not as much as the map."""
        reached = self._reached[: self._count]
        self._costs[reached] = self.lengths_m[reached] = np.inf
        self._before[reached], self._is_settled[reached] = NO_NODE, False
        self._costs[start] = self.lengths_m[start] = 0.0
        self._reached[0], self._count = start, 1

    def spread(self, most_nodes: int = 2**62) -> bool:
        """True once every node that can be reached has its length."""
        roadmap = self._roadmap
        sizes_m = float(roadmap.spacing_m), float(roadmap.radius_m), float(roadmap.comfort_m)
        state = self._costs, self.lengths_m, self._before, self._is_settled, self._reached, self._count
        is_done, self._count = _spread(roadmap.neighbours, self._clearance_m, *sizes_m, *state, most_nodes)
        return is_done

    def way_to(self, node: int) -> Ints:
        nodes = [node]
        while (before := int(self._before[nodes[-1]])) != NO_NODE:
            nodes.append(before)
        return np.array(nodes[::-1])


def smoothed(route_m: Floats) -> Floats:
    """Without the lattice's corners. The ends stay."""
    smooth_m = ndimage.uniform_filter1d(route_m, 5, axis=0, mode="nearest")
    smooth_m[[0, -1]] = route_m[[0, -1]]
    return smooth_m


def _thinned(clearance_m: Floats, stride: int, reach: int) -> tuple[Floats, Ints]:
    """The most of each `reach` by `reach` cells, at every `stride`, and which of them that is."""
    most_m = clearance_m[::stride, ::stride].copy()
    which = np.zeros(most_m.shape, np.int16)
    for up, along in itertools.product(range(reach), repeat=2):
        part_m = clearance_m[up::stride, along::stride]
        window = np.s_[: part_m.shape[0], : part_m.shape[1]]
        which[window][part_m > most_m[window]] = up * stride + along
        most_m[window] = np.maximum(most_m[window], part_m)
    return most_m, which


@njit(cache=True)
def _spread(
    neighbours: Ints,
    clearance_m: Floats,
    spacing_m: float,
    radius_m: float,
    comfort_m: float,
    costs: Floats,
    lengths_m: Floats,
    before: Ints,
    is_settled: Flags,
    reached: Ints,
    count: int,
    most_nodes: int,
) -> tuple[bool, int]:
    edge = [(costs[node], node + 0) for node in reached[:count] if not is_settled[node]]
    heapq.heapify(edge)
    while edge and most_nodes > 0:
        cost, node = heapq.heappop(edge)
        if is_settled[node]:
            continue
        is_settled[node] = True
        most_nodes -= 1
        for step in range(8):
            other = neighbours[node, step] + 0  # Widens it to the heap's integers.
            # From too close to something, the only way is away from it.
            if other == NO_NODE or (
                clearance_m[other] < radius_m and clearance_m[other] <= clearance_m[node]
            ):
                continue
            step_m = spacing_m * (1.0 if step < 4 else math.sqrt(2.0))
            cramp = max(0.0, 1 - min(clearance_m[node], clearance_m[other]) / comfort_m)
            total = cost + step_m * (1 + CRAMP_COST * cramp**2)
            if costs[other] == np.inf:
                reached[count], count = other, count + 1
            if total < costs[other]:
                costs[other], lengths_m[other], before[other] = total, lengths_m[node] + step_m, node
                heapq.heappush(edge, (total, other))
    return len(edge) == 0, count
