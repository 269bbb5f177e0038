"""A large map costs bounded memory, is still searched, or is refused with the limit."""

import tracemalloc

import numpy as np
import pytest
from homes import BEDROOM, GRID, Run

from heeler import Companion, InputError
from heeler.behaviours.find import detail
from heeler.core.grid import OCCUPIED, Grid


def rooms(side):
    """Rooms of 6 m with doors of 1.25 m, at 5 cm."""
    cells = np.zeros((side, side), np.int8)
    is_wall = ~np.isin(np.arange(side) % 120, range(40, 65))
    cells[::120, is_wall] = cells[is_wall, ::120] = OCCUPIED
    return Grid(cells, 0.05)


@pytest.mark.slow
def test_36_million_cells_take_under_400_mb_and_every_room_is_reached():
    companion, grid = Companion(), rooms(6000)
    companion.use_maps(GRID, memory={})
    tracemalloc.start()
    companion.use_maps(grid, memory={})
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 400e6
    assert np.isfinite(companion._maps.ground.views.apart_m).all()


@pytest.mark.slow
def test_the_coarsest_roadmap_leads_through_doors_and_not_through_walls(monkeypatch):
    monkeypatch.setattr(detail, "MOST_FINE_CELLS", 1)
    monkeypatch.setattr(detail, "MOST_NODES", 1)
    run = Run(BEDROOM)
    roadmap = run.companion._maps.ground.home.roadmap
    assert roadmap.spacing_m > 0.15
    for start_m, others in zip(roadmap.points_m, roadmap.neighbours, strict=True):
        assert GRID.sees(start_m, roadmap.points_m[others[others >= 0]]).all()
    assert run.find_and_answer().outcome == "found"


def test_a_map_past_the_limit_is_refused_and_the_old_one_stays():
    companion = Companion()
    companion.use_maps(GRID, memory={})
    with pytest.raises(InputError, match="limit is 45,000,000"):
        companion.use_maps(Grid(np.zeros((7000, 7000), np.int8), 0.1), memory={})
    assert companion.survey().grid.cells.size < 2 * GRID.cells.size


def test_a_lack_of_memory_is_named(monkeypatch):
    monkeypatch.setattr(Grid, "known_part", lambda *_: np.empty(2**60, np.int8))
    with pytest.raises(InputError, match="too large for this computer"):
        Companion().use_maps(GRID, memory={})
