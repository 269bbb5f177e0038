"""How finely a map is worked on. A larger one gets larger cells and fewer nodes, which bounds its cost."""

import math

import numpy as np

from heeler.core.arrays import Floats, Ints
from heeler.core.errors import InputError
from heeler.core.grid import Grid
from heeler.planning.routes import NODE_SPACING_M

FINE_CELL_M, COARSE_CELL_M = 0.05, 0.1
MOST_FINE_CELLS = 16_000_000  # A square of 200 m.
MOST_CELLS = 45_000_000  # A square of 670 m.
MOST_NODES = 1_200_000


def working_grid(occupancy: Grid) -> Grid:
    """The known part."""
    grid = occupancy.known_part(FINE_CELL_M)
    if grid.cells.size > MOST_FINE_CELLS:
        grid = grid.known_part(COARSE_CELL_M)
    if grid.cells.size > MOST_CELLS:
        raise InputError(
            f"The map is too large: its known part has {grid.cells.size:,} cells of {grid.cell_m:g} m, "
            f"and the limit is {MOST_CELLS:,}. Crop it."
        )
    return grid


def coarsening(floor_m2: float, radius_m: float, cell_m: float) -> int:
    """By how many times the roadmap's nodes are further apart than usual.

    The spacing is kept to where no way can pass through a wall: neighbours are then nearer to each other
    than any two nodes with a wall's cell between them.
    """
    wanted = math.ceil(math.sqrt(floor_m2 / MOST_NODES) / NODE_SPACING_M)
    across_wall_m = 2 * math.sqrt(max((radius_m + cell_m / 2) ** 2 - cell_m**2 / 2, 0.0))
    # Neighbours are up to sqrt(2) (2 spacing - cell) apart.
    safe = math.floor((across_wall_m / math.sqrt(2) + cell_m) / 2 / NODE_SPACING_M)
    return max(1, min(wanted, safe))


def refined(way: Ints, points_m: Floats, coarsening: int) -> tuple[Ints, Floats]:
    """A way with points at the usual spacing, and the node that is nearest to each."""
    steps = np.arange((len(way) - 1) * coarsening + 1) / coarsening
    between_m = np.column_stack([np.interp(steps, np.arange(len(way)), values_m) for values_m in points_m.T])
    return way[np.round(steps).astype(int)], between_m
