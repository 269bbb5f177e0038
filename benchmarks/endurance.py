"""Memory and tick time over hours of following in a busy entrance, with a fault every minute or so.

    python benchmarks/endurance.py [HOURS] [TICKS_PER_SECOND]

Times are CPU time. The simulator's own step does the same work all along, so the tick's ratio to it stays
meaningful on a computer whose load changes.
"""

import gc
import math
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from campaign.catalogue import draw_fault
from campaign.fault_injector import FaultInjector
from campaign.outings import ALWAYS, WAITS_BEYOND_M

from heeler import Companion, Config, Reason, TargetState, Twist
from heeler.sim.buildings import entrance
from heeler.sim.sensors import TARGET_LABEL
from heeler.sim.tours import touring
from heeler.sim.world import World

ROW_S, FAULT_EVERY_S, STRANGERS = 1800, 60, 8
CONFIG = Config(robot={"max_linear_mps": 1.7})  # At 5 Hz the guard allows 60% of it.


def resident_mb():
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1024


def main(hours=8.0, rate_hz=10.0):
    rng = np.random.default_rng(0)
    scene = touring(entrance(0.25, rng).grid, STRANGERS, 3600 * hours, 0.25, rng)
    world = World(replace(scene, step_s=1 / rate_hz), CONFIG.robot, 0)
    companion, injector, ends_s = Companion(CONFIG), FaultInjector(rng), 0.0
    companion.follow(TARGET_LABEL)  # One job all along, so that nothing is ever started afresh.
    print("hours | resident MB | Python objects | tick ms, median | 99% | tick / simulator | tracking | km")
    for row in range(1, math.ceil(3600 * hours / ROW_S) + 1):
        costs_s, tracked, driven_m = np.zeros((round(ROW_S * rate_hz), 2)), 0, 0.0
        for cost_s in costs_s:
            began_s, truth = time.process_time(), world.observe()
            cost_s[1] = time.process_time() - began_s
            if truth.time_s > ends_s:
                injector.fault = None
            if truth.time_s > ends_s + FAULT_EVERY_S:
                injector.begin(fault := draw_fault((*ALWAYS, "scan", "sightings"), rng), truth)
                ends_s = truth.time_s + fault.duration_s
            observation, command = injector.deliver(truth).observation, Twist()
            if not injector.is_stalled:
                began_s, decision = time.process_time(), companion.step(observation)
                cost_s[0] = time.process_time() - began_s
                command = Twist(decision.linear_mps, decision.angular_radps)
            is_far = math.dist(world.walkers.positions_m[0], world.base.pose[:2]) > WAITS_BEYOND_M
            waits = is_far and decision.reason is not Reason.TARGET_LOST  # Else they walk on, and pass again.
            world.walkers.speeds_mps[0] = 0.0 if waits else scene.speeds_mps[0]
            world.drive(command)
            tracked += decision.target_state is TargetState.TRACKING
            driven_m += abs(world.base.velocity.linear_mps) / rate_hz
        gc.collect()
        (tick_ms, world_ms), slow_ms = (
            1e3 * np.median(costs_s, axis=0),
            1e3 * np.quantile(costs_s[:, 0], 0.99),
        )
        print(
            f"{row * ROW_S / 3600} | {resident_mb():.1f} | {len(gc.get_objects())} | {tick_ms:.2f} | "
            f"{slow_ms:.2f} | {tick_ms / world_ms:.2f} | {tracked / len(costs_s):.0%} | {driven_m / 1e3:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
