"""Shortest ways across a map that keep clear of its walls."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from heeler.core.arrays import Floats
from heeler.core.errors import InputError
from heeler.core.grid import Grid

NODE_SPACING_M = 0.1


class Roadmap:
    """The largest connected part of a map in which a disc of `radius_m` fits, as a graph."""

    def __init__(self, grid: Grid, radius_m: float, comfort_m: float) -> None:
        stride = max(1, round(NODE_SPACING_M / grid.cell_m))
        clearance_m = grid.clearance_m[::stride, ::stride]
        parts, count = ndimage.label(clearance_m >= radius_m, np.ones((3, 3)))
        if not count:
            raise InputError(f"The map has no free space that is {2 * radius_m:.1f} m wide.")
        rows, columns = np.nonzero(parts == 1 + np.bincount(parts.ravel())[1:].argmax())
        self.points_m = grid.centres_m(rows * stride, columns * stride)
        self.clearance_m = clearance_m[rows, columns]

        nodes = np.full(np.add(parts.shape, 2), -1)
        nodes[rows + 1, columns + 1] = np.arange(len(rows))
        ends = np.concatenate(
            [nodes[rows + 1 + r, columns + 1 + c] for r, c in ((0, 1), (1, -1), (1, 0), (1, 1))]
        )
        starts, ends = np.tile(np.arange(len(rows)), 4)[ends >= 0], ends[ends >= 0]
        lengths_m = np.linalg.norm(self.points_m[starts] - self.points_m[ends], axis=1)
        cramp = np.maximum(0, 1 - np.minimum(self.clearance_m[starts], self.clearance_m[ends]) / comfort_m)
        self._costs = sparse.csr_array(
            (lengths_m * (1 + 8 * cramp**2), (starts, ends)), shape=(len(rows),) * 2
        )

    def routes_to(self, goal: int, starts: list[int]) -> list[Floats]:
        """The points along the best way to one node from each of several."""
        _, towards_goal = dijkstra(self._costs, directed=False, indices=goal, return_predecessors=True)
        routes = []
        for start in starts:
            nodes = [start]
            while nodes[-1] != goal:
                nodes.append(towards_goal[nodes[-1]])
            routes.append(self.points_m[nodes])
        return routes
