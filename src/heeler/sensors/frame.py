"""An observation, checked and placed: all that later stages know of the sensors."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.decision import Reason
from heeler.core.kinematics import STOP, Pose, Twist
from heeler.core.observation import MOST_SENSORS, Observation, Odometry
from heeler.sensors.clock import FIRST_TICK_S, Clock, Ticks
from heeler.sensors.health import LEAST_TIMEOUT_S, SensorHealth
from heeler.sensors.odometry import PoseHistory, is_sound
from heeler.sensors.range_sensors import RangeSensors, SensorKey
from heeler.sensors.scan_motion import Placed
from heeler.sensors.validation import Validator


@dataclass(frozen=True)
class Frame:
    observation: Observation  # With true stamps, and with a flat scan in place of each cloud.
    pose: Pose = Pose()  # noqa: RUF009  In the odometry frame, carried on smoothly across resets.
    velocity: Twist = STOP
    fault: Reason | None = None  # What is wrong with the clock, the odometry or a range sensor.
    ticks: Ticks = Ticks()  # noqa: RUF009
    late_s: float = 0.0  # By how much slow data and slow ticks delay a reaction.
    pace: float = 1.0  # A slower sensor may be silent for longer, so the robot gets this share of its speed.
    new_sweeps: dict[SensorKey, Placed] = field(default_factory=dict)
    sweeps: tuple[Placed, ...] = ()  # Each range sensor's latest.
    changes_m: Floats = field(default_factory=lambda: np.empty((0, 2)))  # Where things have come or gone.

    @property
    def time_s(self) -> float:
        return self.observation.time_s

    @property
    def has_time(self) -> bool:
        return math.isfinite(self.time_s)


class Sensors:
    def __init__(self, config: Config) -> None:
        self.poses = PoseHistory(config.robot)
        self._validator = Validator()
        self._clock = Clock()
        self._odometry = SensorHealth()
        self._ranges = RangeSensors(config)

    def trust_wheels(self) -> None:
        """Stuck odometry and slipping wheels last until the user, who has looked, starts a new job."""
        self._validator.trust_odometry()
        for sensor in self._ranges.each.values():
            sensor.motion.forget_slip()

    def validate(self, observation: Observation, sent: Twist) -> Frame:
        """`sent` is the last command."""
        now_s, poses, ranges = observation.time_s, self.poses, self._ranges
        if not math.isfinite(now_s):
            return Frame(observation, fault=Reason.BAD_TIME, ticks=self._clock.ticks)
        observation = self._validator.screen(observation, poses.at(now_s), sent)
        poses.update(observation.odometry, now_s)
        clock_fault = self._clock_fault(now_s, observation.odometry)
        odometry_fault = self._odometry_fault(now_s, observation.odometry)
        new_sweeps = ranges.update(observation, poses, sent)
        sensors = ranges.each.values()
        return Frame(
            self._flattened(observation),
            poses.at(now_s),
            poses.velocity,
            clock_fault or odometry_fault or ranges.fault(now_s),
            self._clock.ticks,
            self._late_s(now_s),
            LEAST_TIMEOUT_S / max(ranges.longest_timeout_s, self._odometry.timeout_s),
            new_sweeps,
            tuple(sensor.latest for sensor in sensors if sensor.latest),
            np.vstack([np.empty((0, 2)), *(sensor.motion.changes_m for sensor in sensors)]),
        )

    def _clock_fault(self, now_s: float, odometry: Odometry | None) -> Reason | None:
        self._clock.update(now_s, odometry.pose if odometry and is_sound(odometry) else None)
        if self._clock.ran_backwards:
            self._odometry = SensorHealth()
            for sensor in self._ranges.each.values():
                sensor.health = SensorHealth()
        return Reason.BAD_TIME if self._clock.ran_backwards or self._clock.has_stopped else None

    def _odometry_fault(self, now_s: float, odometry: Odometry | None) -> Reason | None:
        if odometry is None:
            return Reason.NO_ODOMETRY
        if not is_sound(odometry):
            return Reason.BAD_ODOMETRY
        self._odometry.accept(odometry.measured_s(now_s), now_s)
        return Reason.STALE_ODOMETRY if self._odometry.is_stale(now_s) else None

    def _late_s(self, now_s: float) -> float:
        # Bounded, as a planner asks even while the odometry is stale or missing.
        odometry_s = min(max(now_s - self._odometry.stamp_s, 0.0), self._odometry.timeout_s)
        # Ticks may be slow because a heavy detector fills them, and then each command leaves that late.
        computing_s = max(0.0, self._clock.ticks.usual_s - FIRST_TICK_S - 1e-6)
        return odometry_s + computing_s + max(0.0, self._ranges.least_lag_s - FIRST_TICK_S)

    def _flattened(self, observation: Observation) -> Observation:
        if not observation.clouds:
            return observation
        each = self._ranges.each.items()
        shins = [replace(sensor.shins, sensor=f"cloud {name}") for (_, name), sensor in each if sensor.shins]
        return replace(observation, scan=[*observation.scans, *shins][:MOST_SENSORS], cloud=None)
