"""Where to stand to face someone: within their reach, and on their side of any wall."""

import numpy as np

from heeler.behaviours.find.home import Home
from heeler.behaviours.find.leads import Lead
from heeler.core.arrays import Floats
from heeler.planning.routes import Flood

AROUND_M = 2.0  # Beyond the wanted gap.
MISS_COST = 30.0  # Metres of driving that are worth one metre nearer to the wanted gap.
ROUNDABOUT = 1.6  # The way round a bed's corner is this much longer than the straight line, at most.
ROUND_FURNITURE_M = 1.6  # Further off, what hides them is a wall.
NEAR_NODES = 2000
OPEN_FLOOR_M = 0.05


def meeting_node(home: Home, flood: Flood, lead: Lead, gap_m: float, nearest_m: float) -> int | None:
    """The node that is soonest reached of those from `nearest_m` to `gap_m` away, or else nearest to that."""
    nodes = np.array(
        home.roadmap.tree.query_ball_point(lead.place_m, gap_m + AROUND_M, return_sorted=True), dtype=int
    )
    nodes = nodes[np.isfinite(flood.lengths_m[nodes])]
    places_m = home.roadmap.points_m[nodes]
    floor_m = _floor_before_m(home, lead)
    beside = Flood(home.roadmap, _node_by(home, floor_m))
    beside.spread(NEAR_NODES)
    is_beside = beside.lengths_m[nodes] < ROUNDABOUT * np.hypot(*(places_m - floor_m).T) + 0.3
    is_in_sight = home.grid.sees(floor_m, places_m)
    is_beside = is_in_sight | (is_beside & (np.hypot(*(places_m - lead.place_m).T) < ROUND_FURNITURE_M))
    if not is_beside.any():
        return None
    gaps_m = np.hypot(*(places_m - lead.place_m).T)
    misses_m = np.maximum(gaps_m - gap_m, 0) + 2 * np.maximum(nearest_m - gaps_m, 0)
    return int(nodes[np.where(is_beside, flood.lengths_m[nodes] + MISS_COST * misses_m, np.inf).argmin()])


def _node_by(home: Home, floor_m: Floats) -> int:
    nodes = home.roadmap.tree.query(floor_m, range(1, min(30, len(home.roadmap.points_m)) + 1))[1]
    return int(nodes[home.grid.sees(floor_m, home.roadmap.points_m[nodes]).argmax()])


def _floor_before_m(home: Home, lead: Lead) -> Floats:
    """The map cannot tell a sofa from a wall, but the line along which they were seen crosses no wall."""
    line_m = np.linspace(lead.place_m, lead.seen_from_m, 100)
    return line_m[np.argmax(home.grid.clearance_at_m(line_m) >= OPEN_FLOOR_M)]
