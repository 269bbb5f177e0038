"""How a tick's CPU time and memory grow with the number of people, of beams and of depth pixels.

python benchmarks/scaling.py
"""

import time
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np

from heeler import Companion, DepthImage, Sighting, Twist
from heeler.sim.depth import DepthCamera
from heeler.sim.flaws import Flaws
from heeler.sim.floor_plan import furnished_hall
from heeler.sim.lidar import Lidar
from heeler.sim.sensors import TARGET_LABEL
from heeler.sim.tours import touring
from heeler.sim.world import World

TICKS, WARM_TICKS, TRACED_TICKS = 60, 15, 3
HALL = furnished_hall((24, 18), 5, np.random.default_rng(0))
USUAL = {"people": 10, "beams": 360, "depth_px": None, "own_stamps": False}
CASES = [
    *({"people": people} for people in (1, 10, 100, 300)),
    {"people": 100, "own_stamps": True},
    *({"beams": beams} for beams in (180, 3000, 30_000)),
    *({"depth_px": size} for size in ((320, 240), (640, 480), (1920, 1080), (3840, 2160))),
]


def observe(world, depth_px, own_stamps):
    """Everyone is sighted, hidden or not, as by tags. `own_stamps` gives each a stamp of their own."""
    observation, rng = world.observe(), np.random.default_rng(round(10 * world.time_s))
    places_m = rng.normal(world.base.pose.to_local(world.walkers.positions_m), 0.05)
    sightings = [
        Sighting(*place_m, None if i else TARGET_LABEL, stamp_s=observation.time_s - own_stamps * i * 1e-4)
        for i, place_m in enumerate(places_m.tolist())
    ]
    if depth := observation.depth:
        pixels = cv2.resize(depth.pixels, depth_px, interpolation=cv2.INTER_NEAREST)
        scale, lens = depth_px[0] / depth.pixels.shape[1], depth.intrinsics
        lens = type(lens)(scale * lens.fx_px, scale * lens.fy_px, *((side - 1) / 2 for side in depth_px))
        depth = DepthImage(pixels, lens, mount=depth.mount)
    return replace(observation, sightings=sightings, depth=depth)


def measure(people, beams, depth_px, own_stamps):
    scene = touring(HALL, people - 1, TICKS / 10, 0.25, np.random.default_rng(1))
    camera = depth_px and DepthCamera(width_px=160, height_px=160 * depth_px[1] // depth_px[0])
    companion, costs_ms = Companion(), []
    world = World(
        replace(scene, lidar=Lidar(beams), depth=camera, flaws=Flaws.draw(0).on_time()),
        companion.config.robot,
        0,
    )
    companion.follow(TARGET_LABEL)
    peak_bytes = 0
    for tick in range(TICKS + TRACED_TICKS):
        observation = observe(world, depth_px, own_stamps)
        if tick >= TICKS:
            tracemalloc.start()
        began_s, decision = time.process_time(), companion.step(observation)
        costs_ms.append(1e3 * (time.process_time() - began_s))
        peak_bytes = max(peak_bytes, tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        world.drive(Twist(decision.linear_mps, decision.angular_radps))
    costs_ms = costs_ms[WARM_TICKS:TICKS]
    return len(decision.people), np.median(costs_ms), max(costs_ms), peak_bytes / 1e6


if __name__ == "__main__":
    print("input | people tracked | tick ms, median | longest | MB allocated in a tick")
    for case in CASES:
        print(case, "| {} | {:.1f} | {:.1f} | {:.1f}".format(*measure(**USUAL | case)), flush=True)
