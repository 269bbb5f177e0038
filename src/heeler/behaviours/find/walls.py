"""The outline of a map, by which a home is known again."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from heeler.behaviours.find.detail import working_grid
from heeler.core.arrays import Flags, Floats
from heeler.core.grid import OCCUPIED, Grid

STEP_M = 0.1
SAME_WALL_M = 0.2
MOST_COMPARED = 5000
SAME_HOME_SHARE = 0.7  # Moved furniture leaves more; a shifted origin leaves less.


@dataclass(frozen=True, eq=False)
class Walls:
    points_m: Floats  # The edge of the free space, thinned.
    is_solid: Flags  # The rest borders on the unknown, and moves as SLAM goes on.

    @classmethod
    def of(cls, occupancy: Grid) -> "Walls":
        grid = working_grid(occupancy)
        cells = np.nonzero(grid.edge)
        steps = np.round(grid.centres_m(*cells) / STEP_M + 0.01) @ (1, 1j)
        steps, firsts = np.unique(steps, return_index=True)
        points_m = np.column_stack([steps.real, steps.imag]) * STEP_M + 0.0
        return cls(points_m, grid.cells[cells][firsts] == OCCUPIED)

    @cached_property
    def name(self) -> str:
        return hashlib.sha256(self.points_m.tobytes()).hexdigest()[:16]

    def likeness(self, other: "Walls") -> float:
        """The share that each has of the other's walls, at least."""
        return min(self._share_in(other), other._share_in(self))

    def resembles(self, other: "Walls") -> bool:
        """One holds most of the other, as when furniture has moved or SLAM has grown the map."""
        return max(self._share_in(other), other._share_in(self)) >= SAME_HOME_SHARE

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points_m, balanced_tree=False)

    def _share_in(self, other: "Walls") -> float:
        points_m = self.points_m[self.is_solid] if self.is_solid.any() else self.points_m
        if not (len(points_m) and len(other.points_m)):
            return 0.0
        sample_m = points_m[:: -(-len(points_m) // MOST_COMPARED)]
        apart_m, _ = other._tree.query(sample_m, distance_upper_bound=2 * SAME_WALL_M)
        return float(np.mean(apart_m <= SAME_WALL_M + 1e-6))
