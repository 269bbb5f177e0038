"""The tour that a search would set out on, for plotting."""

import numpy as np

from heeler.behaviours.find.belief import Belief
from heeler.behaviours.find.home import Home
from heeler.behaviours.find.ordering import Pace, Prospects, best_order
from heeler.behaviours.find.views import Views
from heeler.core.arrays import Floats
from heeler.core.kinematics import Pose
from heeler.planning.routes import Flood, smoothed

NODES_AT_A_TIME = 20_000


def planned_route_m(home: Home, views: Views, chances: Floats, start: Pose) -> Floats:
    roadmap = home.roadmap
    way = [roadmap.nearest(start.position_m)]
    (flood := Flood(roadmap, way[0])).spread()
    lengths_m, pace = flood.lengths_m[views.nodes], Pace.of(home.config)
    *_, goals = best_order(views, Prospects.of(views), Belief(home, chances), start, lengths_m, pace)
    for goal in goals or ():
        flood.restart(way[-1])
        while np.isinf(flood.lengths_m[node := views.nodes[goal.view]]) and not flood.spread(NODES_AT_A_TIME):
            pass
        way += flood.way_to(node)[1:].tolist()
    return smoothed(roadmap.points_m[np.array(way)])
