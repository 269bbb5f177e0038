"""A table of tracks, and the 6D Kalman filter that each row is."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from heeler.core.arrays import Floats, Ints
from heeler.core.kinematics import Pose
from heeler.tracking.imm import SHAPE, SWAY_M, start_course, steer

TRACK = np.dtype(
    [
        ("id", np.int64),
        ("mean", np.float64, 6),  # x, y, z of the top of the head and their rates, as of `seen_s`
        ("covariance", np.float64, (6, 6)),
        ("pace_mps", np.float64, 2),  # The velocity over the last few steps.
        ("course", np.float64, SHAPE),
        ("origin_m", np.float64, 2),
        ("born_s", np.float64),
        ("seen_s", np.float64),
        ("legs_s", np.float64),  # When a lidar last saw it,
        ("sighted_s", np.float64),  # and when anything else did.
        ("sure_s", np.float64),  # When either last saw more than a speck.
        ("denied_s", np.float64),  # Since when a camera has said that this is not who it is named for.
        ("legginess", np.float64),  # How much it has lately looked like a pair of legs, from 0 to 1.
        ("hits", np.int64),
        ("overlooked", np.int64),  # Pictures that showed its place and nobody there.
        ("is_cut", np.bool_),  # It might have been mixed up with another, so it ends here until rejoined.
        ("is_proven", np.bool_),  # It was sighted, was chosen or has walked, so it is no furniture.
    ],
    align=True,
)
Table = NDArray[Any]
Row = Any
NOBODY = -1  # In place of a row.

GATE = 13.8  # Squared Mahalanobis distance: chi-square, two degrees of freedom, 99.9%.
GATE_3D = 16.3  # The same for three.
START_SPEED_SPREAD_MPS = 0.8
UNKNOWN_HEIGHT_M2 = 1e4
START_HEIGHT_M2 = 0.6**2
VERTICAL_SHARE = 0.03  # Of the noise along the floor.
PACE_S = 1.5


class Motion(NamedTuple):
    """A sidestep or a stumble passes: velocity wanders, but returns to the person's pace."""

    noise_m2ps3: float
    return_s: float
    pace_spread_mps: float


WALKING = Motion(0.8, 1.0, 0.25)
WITHOUT_ODOMETRY = Motion(3.0, 0.25, 0.3)  # The robot's own turns then look like everyone's sidesteps.


@njit(cache=True)
def predict(track: Row, time_s: float, motion: Motion) -> tuple[Floats, Floats]:
    step_s, (noise, return_s, pace_mps) = max(time_s - track.seen_s, 0.0), motion
    left = math.exp(-step_s / return_s)
    reach_s = return_s * (1 - left)
    mean, covariance = track.mean.copy(), track.covariance.copy()
    for axis in range(3):
        pace = track.pace_mps[axis] if axis < 2 else 0.0
        mean[axis] += pace * step_s + (mean[axis + 3] - pace) * reach_s
        mean[axis + 3] = pace + (mean[axis + 3] - pace) * left
        for i in range(6):
            covariance[axis, i] += reach_s * covariance[axis + 3, i]
            covariance[axis + 3, i] *= left
    for axis in range(3):
        for i in range(6):
            covariance[i, axis] += reach_s * covariance[i, axis + 3]
            covariance[i, axis + 3] *= left
    # The integrated Ornstein-Uhlenbeck process, plus what an error in the pace adds up to.
    speed = noise * return_s * (1 - left**2) / 2
    place = return_s**2 * (noise * (step_s - 2 * reach_s) + speed) + (pace_mps * (step_s - reach_s)) ** 2
    both = noise * reach_s**2 / 2 + pace_mps**2 * (step_s - reach_s) * (1 - left)
    for axis in range(3):
        share = 1.0 if axis < 2 else VERTICAL_SHARE
        covariance[axis, axis] += share * place
        covariance[axis, axis + 3] += share * both
        covariance[axis + 3, axis] += share * both
        covariance[axis + 3, axis + 3] += share * (speed + (pace_mps * (1 - left)) ** 2)
    return mean, covariance


@njit(cache=True)
def correct(
    tracks: Table, rows: Ints, positions_m: Floats, covariances_m2: Floats, time_s: float, motion: Motion
) -> None:
    for i in range(len(rows)):
        if rows[i] == NOBODY:
            continue
        track = tracks[rows[i]]
        mean, covariance = predict(track, time_s, motion)
        spread = covariance[:2, :2] + covariances_m2[i, :2, :2]
        measured = (
            positions_m[i, 0],
            positions_m[i, 1],
            (covariances_m2[i, 0, 0] + covariances_m2[i, 1, 1]) / 2,
        )
        steer(
            track.course, measured[0], measured[1], measured[2] + SWAY_M**2, max(time_s - track.seen_s, 0.0)
        )
        if misfit(positions_m[i, :2] - mean[:2], spread)[0] > 4 * GATE:
            _forget_motion(track, mean, covariance)  # Only a label joins these, and a jump is no velocity.
            start_course(track.course, *measured)
        mixing, variances_m2 = _decorrelate(covariances_m2[i].copy())
        # Along uncorrelated axes a measurement is three scalars, which need no matrix inverse.
        for axis in range(3):
            link, miss_m, spread_m2 = np.zeros(6), 0.0, variances_m2[axis]
            for k in range(3):
                miss_m += mixing[axis, k] * (positions_m[i, k] - mean[k])
                for j in range(6):
                    link[j] += covariance[j, k] * mixing[axis, k]
            for k in range(3):
                spread_m2 += mixing[axis, k] * link[k]
            for j in range(6):
                mean[j] += link[j] * miss_m / spread_m2
                for k in range(6):
                    covariance[j, k] -= link[j] * link[k] / spread_m2
        _store(track, mean, covariance, time_s)


@njit(cache=True)
def _forget_motion(track: Row, mean: Floats, covariance: Floats) -> None:
    covariance[:] = 0.0
    covariance[2, 2] = START_HEIGHT_M2
    for axis in range(2):
        mean[axis + 3] = track.pace_mps[axis] = 0.0
        covariance[axis, axis], covariance[axis + 3, axis + 3] = 1e6, START_SPEED_SPREAD_MPS**2


@njit(cache=True)
def _store(track: Row, mean: Floats, covariance: Floats, time_s: float) -> None:
    if covariance[2, 2] > START_HEIGHT_M2:  # Legs say nothing of height, yet it cannot wander for ever.
        mean[5] = 0.0
        for j in range(6):
            covariance[2, j] = covariance[j, 2] = covariance[5, j] = covariance[j, 5] = 0.0
        covariance[2, 2] = START_HEIGHT_M2
    for j in range(6):
        track.mean[j] = mean[j]
        for k in range(6):
            track.covariance[j, k] = covariance[j, k]
    step_s = max(time_s - track.seen_s, 0.0)
    share = max(1 - math.exp(-step_s / PACE_S), min(1.0, 2 * step_s / max(time_s - track.born_s, 1e-3)))
    for axis in range(2):
        track.pace_mps[axis] += share * (mean[axis + 3] - track.pace_mps[axis])
    track.seen_s, track.hits = max(track.seen_s, time_s), track.hits + 1
    track.is_cut = False


@njit(cache=True)
def _decorrelate(covariance: Floats) -> tuple[Floats, Floats]:
    """Rows that mix the axes into uncorrelated ones, and their variances. Overwrites its input."""
    size = len(covariance)
    mixing, variances = np.eye(size), np.empty(size)
    for pivot in range(size):
        variances[pivot] = max(covariance[pivot, pivot], 1e-12)
        for row in range(pivot + 1, size):
            factor = covariance[row, pivot] / variances[pivot]
            for column in range(size):
                covariance[row, column] -= factor * covariance[pivot, column]
                mixing[row, column] -= factor * mixing[pivot, column]
    return mixing, variances


@njit(cache=True)
def misfit(offset: Floats, covariance: Floats) -> tuple[float, float]:
    """The squared Mahalanobis distance (Volkhardt and Gross, Eq. 1), and the Gaussian's log density."""
    mixing, variances = _decorrelate(covariance.copy())
    distance = log_scale = 0.0
    for row in range(len(offset)):
        along = 0.0
        for column in range(row + 1):
            along += mixing[row, column] * offset[column]
        distance += along**2 / variances[row]
        log_scale += math.log(math.tau * variances[row])
    return distance, -(distance + log_scale) / 2


def carry_on(tracks: Table, old: int, new: int) -> None:
    """The old track goes on from where the new one is."""
    share = min(float(tracks["seen_s"][new] - tracks["born_s"][new]) / PACE_S, 1.0)
    tracks["pace_mps"][old] += share * (tracks["pace_mps"][new] - tracks["pace_mps"][old])
    for name in ("mean", "covariance", "course", "seen_s", "denied_s", "is_cut"):
        tracks[name][old] = tracks[name][new]


def move(tracks: Table, rows: Ints, new_from_old: Pose) -> None:
    """Carry tracks into another frame."""
    for row in rows:
        mean, covariance = tracks["mean"][row], tracks["covariance"][row]
        for place_m in (mean[:2], tracks["origin_m"][row]):
            place_m[:] = new_from_old.to_parent(place_m)
        for velocity_mps in (mean[3:5], tracks["pace_mps"][row]):
            velocity_mps[:] = new_from_old.rotation @ velocity_mps
        start_course(tracks["course"][row], mean[0], mean[1], (covariance[0, 0] + covariance[1, 1]) / 2)


def begin(position_m: Floats, covariance_m2: Floats, time_s: float) -> Table:
    """A table of one new track."""
    table = np.zeros(1, TRACK)
    table["mean"][0, :3], table["origin_m"] = position_m, position_m[:2]
    covariance = table["covariance"][0]
    covariance[:3, :3] = covariance_m2
    covariance[2, 2] = min(covariance[2, 2], START_HEIGHT_M2)
    covariance[3, 3] = covariance[4, 4] = START_SPEED_SPREAD_MPS**2
    start_course(table["course"][0], position_m[0], position_m[1], (covariance[0, 0] + covariance[1, 1]) / 2)
    table["born_s"] = table["sure_s"] = table["seen_s"] = time_s
    table["legs_s"] = table["sighted_s"] = -math.inf
    table["hits"], table["denied_s"] = 1, math.inf
    return table
