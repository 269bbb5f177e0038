"""Scores, against the simulator's truth, whether the target stays the same person."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from heeler.companion import Companion
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.decision import Person, TargetState
from heeler.core.kinematics import Twist
from heeler.core.observation import Observation
from heeler.sim.scene import Scene
from heeler.sim.world import World

ON_SOMEONE_M = 0.5
HANDED_OVER_S = 0.5  # With a stranger for this long in all.
LEAST_HIDDEN_S = 0.3
CLEAR_S = 1.0  # In plain sight for this long, the target should have been found again.
CLOSE_M, APART_M = 1.0, 1.3
# Takes an observation; gives a command, and the target's place in the robot's frame while they are seen.
Follower = Callable[[Observation], tuple[Twist, tuple[float, float] | None]]


def as_follower(companion: Companion, target_m: tuple[float, float]) -> Follower:
    companion.follow(position_m=target_m)

    def follow(observation: Observation) -> tuple[Twist, tuple[float, float] | None]:
        decision = companion.step(observation)
        now_s = observation.time_s
        readings = [*observation.scans, *(observation.sightings or ())]
        lag_s = max((now_s - reading.measured_s(now_s) for reading in readings), default=0.0)
        seen = decision.target if decision.target and decision.target.unseen_s <= lag_s + 1e-9 else None
        return Twist(decision.linear_mps, decision.angular_radps), _place(seen)

    return follow


def occlusion_outcome(scene: Scene, follower: Follower, config: Config, seed: int, lidar: bool) -> str | None:
    """`kept`, `lost` or `handed_over`; None if nobody hid the target, or still does at the end."""
    world = World(scene, config.robot, seed)
    hidden_s = longest_hidden_s = clear_s = stranger_s = 0.0
    right_s = -math.inf
    while world.time_s < scene.duration_s + (3.0 if clear_s < CLEAR_S else 0.0):
        observation, pose, people_m = (
            world.observe(),
            world.base.pose,
            world.walkers.positions_m,
        )
        command, seen_m = follower(observation if lidar else replace(observation, scan=None))
        ahead, unhidden = scene.camera.in_sight(pose, scene.grid, people_m)
        is_hidden = 0 in ahead[~unhidden]
        hidden_s, clear_s = (hidden_s + scene.step_s, 0.0) if is_hidden else (0.0, clear_s + scene.step_s)
        longest_hidden_s = max(longest_hidden_s, hidden_s)
        who = _who(seen_m, pose.to_local(people_m))
        right_s = world.time_s if who == 0 else right_s
        stranger_s += scene.step_s * bool(who)
        world.drive(command)
    if stranger_s >= HANDED_OVER_S - 1e-6:
        return "handed_over"
    is_kept = world.time_s - right_s < CLEAR_S
    if longest_hidden_s < LEAST_HIDDEN_S or (clear_s < CLEAR_S and not is_kept):
        return None
    return "kept" if is_kept else "lost"


def close_passes(scene: Scene, config: Config, seed: int) -> Counter[str]:
    """By lidar alone: `passes` within a metre of the target, and `swaps` and `losses`, each a fresh start."""
    world, companion = World(scene, config.robot, seed), Companion(config)
    counts: Counter[str] = Counter(passes=0, swaps=0, losses=0)
    is_close, stranger_s, is_chosen = np.zeros(len(scene.routes_m) - 1, dtype=bool), 0.0, False
    while world.time_s < scene.duration_s:
        people_m = world.base.pose.to_local(world.walkers.positions_m)
        if not is_chosen:
            companion.follow(position_m=(people_m[0, 0], people_m[0, 1]))
        decision = companion.step(replace(world.observe(), sightings=None))
        who = _who(
            _place(decision.target) if decision.target_state is TargetState.TRACKING else None, people_m
        )
        apart_m = np.linalg.norm(people_m[1:] - people_m[0], axis=1)
        counts["passes"] += int((~is_close & (apart_m < CLOSE_M)).sum()) * is_chosen
        is_close = apart_m < np.where(is_close, APART_M, CLOSE_M)
        stranger_s = 0.0 if who == 0 else stranger_s + scene.step_s * bool(who)
        if is_chosen and (stranger_s >= HANDED_OVER_S - 1e-6 or decision.target is None):
            counts["swaps" if decision.target else "losses"] += 1
            is_chosen = False
        else:
            is_chosen = is_chosen or who == 0
        world.drive(_after(people_m[0], config))
    return counts


def _after(target_m: Floats, config: Config) -> Twist:
    """Steers by the truth, so that a tracker's mistake does not end the trial."""
    bearing_rad, error_m = math.atan2(target_m[1], target_m[0]), math.hypot(*target_m) - config.follow.gap_m
    return Twist(
        min(max(1.5 * error_m * math.cos(bearing_rad), 0.0), 1.2), min(max(2 * bearing_rad, -1.5), 1.5)
    )


def _place(person: Person | None) -> tuple[float, float] | None:
    return (person.x_m, person.y_m) if person else None


def _who(seen_m: tuple[float, float] | None, people_m: Floats) -> int | None:
    if seen_m is None:
        return None
    distances_m = np.linalg.norm(people_m - seen_m, axis=1)
    return int(distances_m.argmin()) if distances_m.min() < ON_SOMEONE_M else None
