"""Takes a search through its compiled paths in a made-up room, so that Numba never compiles in a tick."""

from functools import lru_cache

import numpy as np

from heeler.behaviours.find.belief import Belief
from heeler.behaviours.find.blockages import Blockages
from heeler.behaviours.find.ground import Ground, Maps
from heeler.behaviours.find.ordering import Pace, Prospects, best_order
from heeler.core.config import Config
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose


@lru_cache(maxsize=1)  # Once in a process is enough.
def rehearse() -> None:
    ground = Ground.of(Config(), Maps(Grid(np.zeros((30, 30), np.int8), 0.1)), {})
    assert ground.home
    blockages = Blockages(ground.home)
    blockages.suppose(np.ones(2))
    blockages.clearance_m()
    home, views = ground.home, ground.views
    belief = Belief(home, home.floor_shares)
    belief.glance(views.eye(0), *home.seen_by(views.eye(0)), 0.1)
    list(best_order(views, Prospects.of(views), belief, Pose(), np.ones(len(views)), Pace.of(home.config)))
