"""A trial of a controller alone: an unknown base behind one walker, with nothing else on the floor."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from heeler.companion import Companion
from heeler.core.arrays import Floats
from heeler.core.decision import Decision
from heeler.core.kinematics import Pose, Twist
from heeler.core.observation import Observation, Scan, Sighting
from heeler.sim.base import Base, DriveModel
from heeler.sim.sensors import TARGET_LABEL

SPEEDS_MPS = (0.3, 0.8)
TURNS_RADPS = (-0.5, 0.5)
SPELLS_S = (3.0, 8.0)  # For which the walker keeps a pace, or a rate of turn.
NOTHING_NEAR = Scan(np.full(90, np.inf), -math.pi, math.tau / 90, 8.0)


@dataclass(frozen=True)
class Trial:
    walk_m: Floats  # The walker's place at each tick. The robot starts at the origin, facing along x.
    drive: DriveModel
    seed: int
    step_s: float = 0.1
    noise_m: float = 0.02  # On each axis of a sighting.
    odometry_noise: float = 0.0  # On each measured velocity, in m/s and rad/s.
    hidden_s: tuple[tuple[float, float], ...] = ()  # From and until.
    change: tuple[float, DriveModel] | None = None  # When the base becomes another.

    @property
    def times_s(self) -> Floats:
        return np.arange(len(self.walk_m)) * self.step_s


def draw_trial(
    seed: int,
    duration_s: float = 60.0,
    gap_m: float = 1.5,
    step_s: float = 0.1,
    settling_s: float = 0.6,
    may_double_back: bool = False,
) -> Trial:
    """`settling_s` is the time constant of the walker's changes of pace and rate of turn.

    One who circles more tightly than the gap comes back at the robot. The guard then limits reversing,
    so that no controller can hold the set position.
    """
    rng = np.random.default_rng([seed, 2])
    drive = DriveModel(rng.uniform(0, 0.2), rng.uniform(0.1, 0.5), *rng.uniform(0.8, 1.2, 2).tolist())
    ticks = round(duration_s / step_s)
    speeds_mps = _spells(np.random.default_rng([seed, 3]), SPEEDS_MPS, ticks, step_s, settling_s)
    turns_radps = _spells(np.random.default_rng([seed, 4]), TURNS_RADPS, ticks, step_s, settling_s)
    if not may_double_back:
        turns_radps = np.clip(turns_radps, -speeds_mps / gap_m, speeds_mps / gap_m)
    walk_m = gap_m + np.cumsum(speeds_mps * np.exp(1j * np.cumsum(turns_radps) * step_s)) * step_s
    return Trial(np.column_stack([walk_m.real, walk_m.imag]), drive, seed, step_s)


def run_trial(
    trial: Trial, companion: Companion, after_tick: Callable[[Base, Decision], object] | None = None
) -> Floats:
    """Where the walker truly was in the robot's frame at each tick, (ticks, 2)."""
    rng = np.random.default_rng([trial.seed, 5])
    base, places_m = Base(Pose(), companion.config.robot, trial.drive, rng), []
    companion.follow(TARGET_LABEL)
    for time_s, walker_m in zip(trial.times_s.tolist(), trial.walk_m, strict=True):
        if trial.change and time_s >= trial.change[0]:
            base.model = trial.change[1]
        places_m.append(base.pose.to_local(walker_m))
        decision = companion.step(_observe(trial, time_s, base, places_m[-1], rng))
        if after_tick:
            after_tick(base, decision)
        base.drive(Twist(decision.linear_mps, decision.angular_radps), trial.step_s)
    return np.array(places_m)


def _observe(
    trial: Trial, time_s: float, base: Base, place_m: Floats, rng: np.random.Generator
) -> Observation:
    x_m, y_m = (place_m + rng.normal(0, trial.noise_m, 2)).tolist()
    odometry, (linear_mps, angular_radps) = base.odometry, rng.normal(0, trial.odometry_noise, 2).tolist()
    odometry = replace(
        odometry,
        linear_mps=odometry.linear_mps + linear_mps,
        angular_radps=odometry.angular_radps + angular_radps,
    )
    is_hidden = any(start_s <= time_s < end_s for start_s, end_s in trial.hidden_s)
    sightings = [] if is_hidden else [Sighting(x_m, y_m, TARGET_LABEL)]
    return Observation(time_s, odometry, NOTHING_NEAR, sightings=sightings)


def _spells(
    rng: np.random.Generator, limits: tuple[float, float], ticks: int, step_s: float, settling_s: float
) -> Floats:
    """A value that heads for a new level every few seconds."""
    value = level = rng.uniform(*limits)
    values, left_s = np.empty(ticks), rng.uniform(*SPELLS_S)
    for tick in range(ticks):
        if (left_s := left_s - step_s) < 0:
            level, left_s = rng.uniform(*limits), rng.uniform(*SPELLS_S)
        values[tick] = value = value - (level - value) * math.expm1(-step_s / settling_s)
    return values
