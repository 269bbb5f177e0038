"""Learns how the base answers commands, so that nobody has to model it."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from numba import njit

from heeler.core.arrays import Floats
from heeler.core.config.robot import RobotConfig
from heeler.core.kinematics import Twist
from heeler.core.motion_model import MotionModel, respond

DELAYS_S = np.arange(0, 0.81, 0.05)
LAGS_S = np.array([0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1.0])
DEAD_BANDS_MPS = (0.0, 0.03, 0.055, 0.085, 0.12)
DEAD_BANDS_RADPS = (0.0, 0.1, 0.21, 0.32, 0.45)
LEAST_GAIN, MOST_GAIN = 0.4, 1.6
MEMORY_S = 30.0  # Of driving. Standing teaches nothing, so it forgets nothing.
PRIOR_S = 0.02  # The first guess weighs as much as this long at full speed.
DEAD_BAND_PRIOR = 3e-3  # A dead band must explain more than a slightly wrong delay does.
LONGEST_STEP_S = 1.0
SUBSTEP_S = 0.025
REMEMBERED_COMMANDS = 128
MODEL_MODEL, MODEL_MEASURED = range(2)
TIMING, DEAD_BAND = slice(0, 2), slice(2, 4)  # The columns of a bank's models.


class Response(NamedTuple):
    model: MotionModel | None = None  # None until a companion gives the one that it has learned.
    in_flight: tuple[tuple[float, Twist], ...] = ()  # How long each sent command has yet to act, in order.


class _Bank:
    """Models that run beside the base, and how well each has fitted it."""

    def __init__(self, models: Floats, prior: Floats) -> None:
        self.models, self.prior = models, prior
        self.velocities = np.zeros((len(models), 2))
        self.sums = np.zeros((len(models), 2, 2))
        self.best: Floats = models[prior.argmin()]


class SystemIdentifier:
    """One bank tries every delay and lag, and another every dead band. Each uses the other's best."""

    def __init__(self, robot: RobotConfig) -> None:
        self._limits = robot.motion_model
        self._tops = np.array([robot.max_linear_mps, robot.max_angular_radps], dtype=float)
        timings = np.array([(delay_s, lag_s, 0, 0) for lag_s, delay_s in product(LAGS_S, DELAYS_S)])
        self._timings = _Bank(timings, 1e-3 * np.hypot(*(timings[:, TIMING] - robot.latency_s / 3).T))
        bands = np.array([(0, 0, *band) for band in product(DEAD_BANDS_MPS, DEAD_BANDS_RADPS)])
        self._bands = _Bank(bands, DEAD_BAND_PRIOR * (bands[:, DEAD_BAND] / self._tops).sum(axis=1))
        self._commands = np.zeros((0, 3))  # When each was sent, and its two parts.
        self._time_s = math.nan
        self._gains = (1.0, 1.0)

    def update(self, time_s: float, measured: Twist, sent: Twist | None) -> None:
        """`sent` is the command of the tick before, or None if that was not what moved the base."""
        last_s, self._time_s = self._time_s, float(time_s)
        timings, bands = self._timings, self._bands
        if sent is None or not 0 <= time_s - last_s <= LONGEST_STEP_S:
            self._commands = self._commands[:0]
            timings.velocities[:] = bands.velocities[:] = measured
            return
        self._commands = np.vstack([self._commands[-REMEMBERED_COMMANDS:], (last_s, *sent)])
        bands.models[:, TIMING] = timings.best[TIMING]
        timings.models[:, DEAD_BAND] = bands.best[DEAD_BAND]
        for bank in (bands, timings):
            _run_models(self._limits, bank.models, bank.velocities, self._commands, self._time_s)
            shares = bank.velocities / self._tops  # So that both axes weigh alike.
            best, self._gains = _fit(shares, measured / self._tops, bank.sums, bank.prior, time_s - last_s)
            bank.best = bank.models[best]

    @property
    def response(self) -> Response:
        delay_s, lag_s = self._timings.best[TIMING].tolist()
        in_flight: list[tuple[float, Twist]] = []
        left_s, until_s = delay_s, self._time_s
        for row in self._commands[::-1]:
            if left_s < 1e-6:
                break
            sent_s, linear, angular = row.tolist()
            lasts_s = min(left_s, until_s - sent_s)
            in_flight.insert(0, (lasts_s, Twist(linear, angular)))
            left_s -= lasts_s
            until_s = sent_s
        dead_band = Twist(*self._bands.best[DEAD_BAND].tolist())
        return Response(
            MotionModel(*self._limits[:2], delay_s, lag_s, *self._gains, dead_band), tuple(in_flight)
        )


@njit(cache=True)
def _run_models(
    limits: MotionModel, models: Floats, velocities: Floats, commands: Floats, now_s: float
) -> None:
    last_s = commands[-1, 0]
    substeps = max(1, round((now_s - last_s) / SUBSTEP_S))
    step_s = (now_s - last_s) / substeps
    for i, (delay_s, lag_s, dead_mps, dead_radps) in enumerate(models):
        dead_band = Twist(dead_mps, dead_radps)
        model = MotionModel(limits.linear_mps2, limits.angular_radps2, delay_s, lag_s, 1.0, 1.0, dead_band)
        for substep in range(substeps):
            row = len(commands) - 1
            while row > 0 and commands[row, 0] + delay_s > last_s + (substep + 0.5) * step_s:
                row -= 1
            command = Twist(commands[row, 1], commands[row, 2])
            velocities[i, 0], velocities[i, 1] = respond(
                model, velocities[i, 0], velocities[i, 1], command, step_s + 1e-12
            )


@njit(cache=True)
def _fit(
    velocities: Floats, measured: Floats, sums: Floats, prior: Floats, step_s: float
) -> tuple[int, tuple[float, float]]:
    """Least squares for each model's two gains. Returns the model with the least error left."""
    best, least, best_gains, gains = 0, np.inf, (1.0, 1.0), np.ones(2)
    kept = 1 - step_s / MEMORY_S * (np.abs(velocities).max() > 0.05)
    for model in range(len(velocities)):
        error = prior[model]
        for axis in range(2):
            seen, modelled = sums[model, axis], velocities[model, axis]
            seen[MODEL_MODEL] = kept * seen[MODEL_MODEL] + step_s * modelled**2
            seen[MODEL_MEASURED] = kept * seen[MODEL_MEASURED] + step_s * modelled * measured[axis]
            gain = (seen[MODEL_MEASURED] + PRIOR_S) / (seen[MODEL_MODEL] + PRIOR_S)
            gains[axis] = gain = min(max(gain, LEAST_GAIN), MOST_GAIN)
            # The measured velocity's own square is the same for every model, so it is left out.
            error += gain**2 * seen[MODEL_MODEL] - 2 * gain * seen[MODEL_MEASURED] + PRIOR_S * (gain - 1) ** 2
        if error < least:
            best, least, best_gains = model, error, (gains[0], gains[1])
    return best, best_gains
