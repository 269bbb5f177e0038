"""The course that a person is holding, for forecasts: interacting constant-velocity filters.

The tracker's own filter must follow every sidestep to tell people apart, so its velocity is too restless
to carry seconds ahead.
"""

import math

import numpy as np
from numba import njit

from heeler.core.arrays import Floats

NOISES_M2PS3 = (0.005, 0.05, 0.5)  # Steady, strolling and turning.
SHARES = (0.45, 0.45, 0.1)
MODES = len(SHARES)
SWITCHES_PER_S = 0.3
SWAY_M = 0.05  # A body swings about its course with each step.
START_SPEED_M2PS2 = 1.0
# A row a mode. Both axes share one covariance, of position and velocity.
X, Y, X_RATE, Y_RATE, PLACE_VARIANCE, COVARIANCE, RATE_VARIANCE, WEIGHT = range(8)
SHAPE = (MODES, 8)


@njit(cache=True)
def start_course(modes: Floats, x_m: float, y_m: float, variance_m2: float) -> None:
    modes[:] = 0.0
    for k in range(MODES):
        modes[k, X], modes[k, Y], modes[k, WEIGHT] = x_m, y_m, SHARES[k]
        modes[k, PLACE_VARIANCE], modes[k, RATE_VARIANCE] = variance_m2, START_SPEED_M2PS2


@njit(cache=True)
def steer(modes: Floats, x_m: float, y_m: float, variance_m2: float, step_s: float) -> None:
    """Take a measured position, `step_s` after the last."""
    overall, switching, total = course(modes), 1 - math.exp(-SWITCHES_PER_S * step_s), 0.0
    for k in range(MODES):
        mode, arriving = modes[k], switching * SHARES[k]
        weight = (1 - switching) * mode[WEIGHT] + arriving
        _blend(mode, overall, arriving / max(weight, 1e-300))
        mode[WEIGHT] = weight * _filter(mode, x_m, y_m, variance_m2, step_s, NOISES_M2PS3[k]) + 1e-200
        total += mode[WEIGHT]
    for k in range(MODES):
        modes[k, WEIGHT] /= total


@njit(cache=True)
def course(modes: Floats) -> Floats:
    """All the modes as one."""
    overall, total = modes[0].copy(), modes[0, WEIGHT]
    for k in range(1, MODES):
        total += modes[k, WEIGHT]
        _blend(overall, modes[k], modes[k, WEIGHT] / total)
    return overall


@njit(cache=True)
def _blend(mode: Floats, other: Floats, share: float) -> None:
    """Match the mean and covariance of a mixture of the two."""
    x, y = other[X] - mode[X], other[Y] - mode[Y]
    x_rate, y_rate = other[X_RATE] - mode[X_RATE], other[Y_RATE] - mode[Y_RATE]
    for column in range(WEIGHT):
        mode[column] += share * (other[column] - mode[column])
    apart = share * (1 - share) / 2
    mode[PLACE_VARIANCE] += apart * (x**2 + y**2)
    mode[COVARIANCE] += apart * (x * x_rate + y * y_rate)
    mode[RATE_VARIANCE] += apart * (x_rate**2 + y_rate**2)


@njit(cache=True)
def _filter(mode: Floats, x_m: float, y_m: float, variance_m2: float, step_s: float, noise: float) -> float:
    """One Kalman step. Returns the likelihood of the measurement, up to a constant."""
    rate = mode[RATE_VARIANCE] + noise * step_s
    both = mode[COVARIANCE] + step_s * (mode[RATE_VARIANCE] + noise * step_s / 2)
    place = mode[PLACE_VARIANCE] + step_s * (
        2 * mode[COVARIANCE] + step_s * (mode[RATE_VARIANCE] + noise * step_s / 3)
    )
    spread, square = place + variance_m2, 0.0
    for axis, seen_m in enumerate((x_m, y_m)):
        miss_m = seen_m - mode[axis] - step_s * mode[axis + 2]
        mode[axis] = seen_m - miss_m * variance_m2 / spread
        mode[axis + 2] += miss_m * both / spread
        square += miss_m**2
    mode[PLACE_VARIANCE], mode[COVARIANCE] = place * variance_m2 / spread, both * variance_m2 / spread
    mode[RATE_VARIANCE] = rate - both**2 / spread
    return np.exp(-square / (2 * spread)) / spread
