"""Learns how the base answers commands, so that nobody has to model it."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from heeler.core.arrays import Floats
from heeler.core.config.robot import RobotConfig
from heeler.core.kinematics import Twist, approach

DELAYS_S = np.arange(0, 0.81, 0.05)
LAGS_S = np.array([0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1.0])
LEAST_GAIN, MOST_GAIN = 0.4, 1.6
MEMORY_S = 30.0  # Of driving. Standing teaches nothing, so it forgets nothing.
PRIOR_S = 0.02  # The first guess weighs as much as this long at full speed.
LONGEST_STEP_S = 1.0
SUBSTEP_S = 0.025
REMEMBERED_COMMANDS = 128
MODEL_MODEL, MODEL_MEASURED = range(2)


class Response(NamedTuple):
    """A command arrives after `delay_s`, is scaled by its gain, and is neared with time constant `lag_s`."""

    delay_s: float = 0.0
    lag_s: float = 0.0
    linear_gain: float = 1.0
    angular_gain: float = 1.0
    in_flight: tuple[tuple[float, Twist], ...] = ()  # How long each sent command has yet to act, in order.


class SystemIdentifier:
    """Runs a model for every delay and lag beside the base, and believes the one that fits best."""

    def __init__(self, robot: RobotConfig) -> None:
        delays_s, lags_s = (values.ravel() for values in np.meshgrid(DELAYS_S, LAGS_S))
        self._models = np.column_stack([delays_s, lags_s])
        self._prior = 1e-3 * np.hypot(delays_s - robot.latency_s / 3, lags_s - robot.latency_s / 3)
        self._tops = np.array([robot.max_linear_mps, robot.max_angular_radps])
        self._accels = np.array([robot.max_linear_accel_mps2, robot.max_angular_accel_radps2]) / self._tops
        self._velocities = np.zeros((len(delays_s), 2))  # As shares of top speed, like all that is learned.
        self._sums = np.zeros((len(delays_s), 2, 2))
        self._commands = np.zeros((0, 3))  # When each was sent, and its two parts.
        self._time_s = math.nan
        self._best, self._gains = int(self._prior.argmin()), (1.0, 1.0)

    def update(self, time_s: float, measured: Twist, sent: Twist | None) -> None:
        """`sent` is the command of the tick before, or None if that was not what moved the base."""
        last_s, self._time_s = self._time_s, float(time_s)
        if sent is None or not 0 <= time_s - last_s <= LONGEST_STEP_S:
            self._commands, self._velocities[:] = self._commands[:0], measured / self._tops
            return
        command = (last_s, *(sent / self._tops))
        self._commands = np.vstack([self._commands[-REMEMBERED_COMMANDS:], command])
        _run_models(self._models, self._velocities, self._commands, self._accels, self._time_s)
        self._best, self._gains = _fit(
            self._velocities, measured / self._tops, self._sums, self._prior, time_s - last_s
        )

    @property
    def response(self) -> Response:
        delay_s, lag_s = self._models[self._best].tolist()
        in_flight: list[tuple[float, Twist]] = []
        left_s, until_s = delay_s, self._time_s
        for row in self._commands[::-1]:
            if left_s < 1e-6:
                break
            sent_s, linear, angular = row.tolist()
            lasts_s = min(left_s, until_s - sent_s)
            in_flight.insert(0, (lasts_s, Twist(linear * self._tops[0], angular * self._tops[1])))
            left_s, until_s = left_s - lasts_s, sent_s
        return Response(delay_s, lag_s, *self._gains, tuple(in_flight))


@njit(cache=True)
def respond(now: float, goal: float, lag_s: float, accel: float, step_s: float) -> float:
    """One axis of the base's velocity, a step later."""
    return approach(now, now + (goal - now) * step_s / (lag_s + step_s), accel * step_s)


@njit(cache=True)
def _run_models(models: Floats, velocities: Floats, commands: Floats, accels: Floats, now_s: float) -> None:
    last_s = commands[-1, 0]
    substeps = max(1, round((now_s - last_s) / SUBSTEP_S))
    step_s = (now_s - last_s) / substeps
    for model in range(len(models)):
        delay_s, lag_s = models[model, 0], models[model, 1]
        for substep in range(substeps):
            row = len(commands) - 1
            while row > 0 and commands[row, 0] + delay_s > last_s + (substep + 0.5) * step_s:
                row -= 1
            for axis in range(2):
                now, goal = velocities[model, axis], commands[row, 1 + axis]
                velocities[model, axis] = respond(now, goal, lag_s, accels[axis], step_s + 1e-12)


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
