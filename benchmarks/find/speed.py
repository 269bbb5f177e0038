"""CPU time of preparing a map, of choosing a goal, and of the slowest tick, on each map given.

python benchmarks/find/speed.py DATA/floorplans/plan_39/map.yaml DATA/maps/willow/*.yaml
"""

import gc
import sys
import time

import cv2
import numpy as np

from heeler import Companion, Config, HeelerError, Pose, load_map
from heeler.behaviours.find.belief import Belief
from heeler.behaviours.find.ground import Ground, Maps
from heeler.behaviours.find.ordering import Pace, Prospects, best_order
from heeler.behaviours.find.warmup import rehearse
from heeler.planning.routes import Flood
from heeler.sim.find.trial import HomeWorld, draw_case, simulated

CHOICES, TICKS = 10, 240


def timed_ms(function, *arguments):
    start_s = time.thread_time()
    result = function(*arguments)
    return 1e3 * (time.thread_time() - start_s), result


def choose(ground, node):
    home, views = ground.home, ground.views
    (flood := Flood(home.roadmap, node)).spread()
    lengths_m, pose = flood.lengths_m[views.reachable_nodes(flood)], Pose(*home.roadmap.points_m[node])
    belief = Belief(home, home.floor_shares)
    return [*best_order(views, Prospects.of(views), belief, pose, lengths_m, Pace.of(home.config))]


def ticks_ms(grid, config):
    case = draw_case(grid, config, seed=0)
    companion = Companion(config)
    world = HomeWorld(case, config)
    companion.use_maps(case.flat.mapped, memory=case.memory)
    companion.find()
    gc.freeze()  # Or Python's collector walks every imported module in some tick.
    for _ in range(TICKS):
        cost_ms, decision = timed_ms(companion.step, world.observe())
        world.obey(decision)
        yield cost_ms


if __name__ == "__main__":
    cv2.setNumThreads(1)
    config = simulated(Config())
    rehearse()
    for path in sys.argv[1:]:
        try:
            prepare_ms, ground = timed_ms(Ground.of, config, Maps(grid := load_map(path)), {})
            nodes = np.random.default_rng(0).choice(
                np.flatnonzero(ground.require_home().roadmap.is_main), CHOICES
            )
            slowest_ms, costs_ms = (
                max(timed_ms(choose, ground, node)[0] for node in nodes),
                [*ticks_ms(grid, config)],
            )
        except HeelerError as error:
            print(f"{path}: {error}")
            continue
        print(
            f"{path}: {len(ground.views)} views, prepared in {prepare_ms:.0f} ms, "
            f"slowest choice {slowest_ms:.0f} ms, "
            f"tick {np.median(costs_ms):.1f} ms, slowest {max(costs_ms):.0f} ms"
        )
