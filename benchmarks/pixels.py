"""Pixels to wheels: following on rendered pictures, the 3D boxes against the truth, and the tick's time.

python benchmarks/pixels.py DATA/human_mesh [SEEDS [ROW ...]]
"""

import itertools
import sys
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from heeler import Companion, Config
from heeler.cli.seeds import parse_seeds
from heeler.core.camera import Camera
from heeler.evaluation.following import score_episode
from heeler.perception.ranging import Ranger
from heeler.sim.episode import play
from heeler.sim.rendered.mannequin import load_mannequin
from heeler.sim.rendered.rigs import CHEAP, RGBD
from heeler.sim.rendered.studio import Studio
from heeler.sim.scenarios import build_scene
from heeler.sim.world import World

ROWS = {
    "rgbd": (RGBD, Config()),
    "cheap": (CHEAP, Config()),
    "cheap-fast": (CHEAP, Config(robot={"max_linear_mps": 1.7})),
}
BANDS_M = (0.0, 2.0, 3.0, 4.0)


class Watched(Companion):
    """Times each tick, and ranges each box of its picture again, with no tracking to help."""

    def __init__(self, config, world, studio):
        super().__init__(config)
        self.world, self.heights_m = world, np.array([a.height_m for a in studio.actors])
        self.ticks_ms, self.boxes, self._known = [], [], set()

    def step(self, observation):
        began_s = time.thread_time()
        decision = super().step(observation)
        self.ticks_ms.append(1e3 * (time.thread_time() - began_s))
        fresh = {person.box for person in decision.people if person.box} - self._known
        self._known |= fresh
        if observation.depths:
            camera = Camera.of(observation.colour, self.config.camera)
            ranger = Ranger(camera, observation.depths, self.config)
            self.boxes += [self.miss(body) for body in map(ranger.body, fresh) if body]
        return decision

    def miss(self, body):
        """The box's range, and its centre's distance from the nearest person's: on the floor, and in 3D."""
        people_m = self.world.base.pose.to_local(self.world.walkers.positions_m)
        offsets_m = np.column_stack([people_m, self.heights_m / 2]) - body[:3]
        nearest_m = offsets_m[np.hypot(*offsets_m.T[:2]).argmin()]
        return np.hypot(*body[:2]), np.hypot(*nearest_m[:2]), np.linalg.norm(nearest_m)


def run(rig, config, mannequin, seed):
    world = World(rig.fit(build_scene("doors", seed)), config.robot, seed)
    with Studio(world, mannequin, rig, seed) as studio:
        companion = Watched(config, world, studio)
        companion.follow()
        return score_episode(play(world, companion)), companion


def report_boxes(boxes):
    ranges_m, on_floor_m, in_3d_m = np.transpose(boxes)
    for near_m, far_m in (*itertools.pairwise(BANDS_M), (0.0, BANDS_M[-1])):
        within = (near_m < ranges_m) & (ranges_m <= far_m)
        cells = (
            f"{name} median {np.median(misses_m):.3f} m, {np.mean(misses_m <= 0.1):.1%} within 0.1 m"
            for name, misses_m in (("floor", on_floor_m[within]), ("3D", in_3d_m[within]))
        )
        print(f"  {within.sum()} boxes at {near_m:g}-{far_m:g} m", *cells, sep=" | ")


def main(folder, seeds="0-19", *rows):
    cv2.setNumThreads(1)
    mannequin = load_mannequin(Path(folder))
    for row in rows or ROWS:
        scores, ticks_ms, boxes = {}, [], []
        for seed in parse_seeds(seeds):
            scores[seed], companion = run(*ROWS[row], mannequin, seed)
            ticks_ms, boxes = ticks_ms + companion.ticks_ms, boxes + companion.boxes
        print(row, dict(Counter(score.outcome for score in scores.values())))
        print("  failed:", {seed: s.outcome for seed, s in scores.items() if s.outcome != "success"})
        print(f"  gap error {np.mean([s.gap_error_m for s in scores.values()]):.2f} m")
        print(f"  in sight {np.mean([s.tracking_share for s in scores.values()]):.3f}")
        print(
            "  tick: median {:.1f} ms, p99 {:.1f} ms".format(*np.percentile(ticks_ms, [50, 99])), flush=True
        )
        if boxes:
            report_boxes(boxes)


if __name__ == "__main__":
    main(*sys.argv[1:])
