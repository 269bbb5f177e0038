"""The partner's force: the sensor's readings along the robot's axes, zeroed and rid of vibration."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config.carry import CarryConfig
from heeler.core.decision import Reason
from heeler.core.observation import Force
from heeler.sensors.health import LEAST_TIMEOUT_S, SensorHealth

STEADY_N = 1.5  # While zeroing, the two halves of the readings must agree this well.


class ForceGauge:
    def __init__(self, config: CarryConfig, is_zeroed: bool = False) -> None:
        self._config = config
        self._freshness, self._now_s = SensorHealth(), -math.inf
        self._resting: list[tuple[float, Floats]] = []
        self._zero_n: Floats | None = np.zeros(3) if is_zeroed else None
        self._stages_n = np.zeros((2, 3))
        self._fault: Reason | None = Reason.NO_FORCE
        self.is_saturated = False

    @property
    def force_n(self) -> Floats:
        """x, y and z. It is zero until the sensor has been zeroed."""
        return self._stages_n[-1].copy()

    def update(self, reading: Force | None, now_s: float) -> Reason | None:
        """Take in a reading, and say why the force cannot be used, if it cannot."""
        if now_s < self._now_s:
            self._freshness, self._resting = SensorHealth(), []
        self._now_s, last_s = now_s, self._freshness.stamp_s
        if reading is not None and self._freshness.accept(reading.measured_s(now_s), now_s):
            self._fault = self._take(reading, self._freshness.stamp_s - last_s)
        if reading is None and self._fault is Reason.NO_FORCE:
            return self._fault
        # A slow sensor earns no longer wait: the robot is being steered by it.
        return Reason.STALE_FORCE if now_s - self._freshness.stamp_s > LEAST_TIMEOUT_S else self._fault

    def _take(self, reading: Force, step_s: float) -> Reason | None:
        raw_n = np.array([reading.x_n, reading.y_n, reading.z_n], dtype=float)
        is_in_range = np.abs(raw_n) < self._config.force_range_n  # NaN is not.
        self.is_saturated = bool((np.isfinite(raw_n) & ~is_in_range).any())
        if not is_in_range.all():
            return Reason.BAD_FORCE
        if reading.mount:
            raw_n = reading.mount.rotation @ raw_n
        if self._zero_n is None:
            self._rest(raw_n, step_s)
            return Reason.ZEROING_FORCE
        share = 1 - math.exp(-math.tau * self._config.filter_hz * step_s)
        self._stages_n[0] += share * (raw_n - self._zero_n - self._stages_n[0])
        self._stages_n[1] += share * (self._stages_n[0] - self._stages_n[1])
        return None

    def _rest(self, raw_n: Floats, step_s: float) -> None:
        if step_s > LEAST_TIMEOUT_S:
            self._resting = []
        self._resting.append((self._freshness.stamp_s, raw_n))
        if self._resting[-1][0] - self._resting[0][0] < self._config.zero_s - 1e-6:
            return
        readings_n, half = np.array([force_n for _, force_n in self._resting]), len(self._resting) // 2
        if np.abs(readings_n[:half].mean(axis=0) - readings_n[half:].mean(axis=0)).max() < STEADY_N:
            self._zero_n = readings_n.mean(axis=0)
        del self._resting[:half]  # Someone is pulling, and their pull must not become the zero.


def mean_force(readings: Sequence[Force], range_n: float = math.inf) -> Force:
    """One tick's reading from a faster sensor, whose newest alone would alias its vibration.

    A reading that is saturated or not finite is passed on as it is, so that it still stops the robot.
    """
    forces_n = np.array([(reading.x_n, reading.y_n, reading.z_n) for reading in readings], dtype=float)
    is_sound = (np.abs(forces_n) < range_n).all(axis=1)
    x_n, y_n, z_n = (forces_n.mean(axis=0) if is_sound.all() else forces_n[is_sound.argmin()]).tolist()
    return replace(readings[-1], x_n=x_n, y_n=y_n, z_n=z_n)
