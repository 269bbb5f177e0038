"""Tracks as the people of a decision: as of now, and in the robot's frame."""

import math

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.decision import Person
from heeler.core.kinematics import Pose, wrap
from heeler.people.kalman import Motion, Table, predict
from heeler.people.tracks import Tracks

CHOSEN = "\0chosen"  # The label of a target who came without one.
LONGEST_COAST_S = 1.5  # An unseen person is expected to walk on for this long, then to stand.
PICTURED_S = 0.5  # A box is forgotten this long after its picture, though a lidar still holds the person.


def report(tracks: Tracks, wanted: Flags, time_s: float, robot: Pose) -> dict[int, Person]:
    """By row of the table."""
    rows, people = np.flatnonzero(wanted), {}
    states = _states(tracks.table, rows, time_s, np.array(robot, dtype=float), tracks.motion)
    for row, track_id, state in zip(
        rows.tolist(), tracks.table["id"][rows].tolist(), states.tolist(), strict=True
    ):
        x_m, y_m, x_mps, y_mps, pace_x_mps, pace_y_mps, z_m, spread_m, unseen_s, by_legs_s = state
        label, _, box, body, _ = tracks.notes[row]
        people[row] = Person(
            track_id,
            x_m,
            y_m,
            x_mps,
            y_mps,
            unseen_s,
            label=None if label == CHOSEN else label,
            box=box if by_legs_s < PICTURED_S else None,
            z_m=z_m,
            spread_m=spread_m,
            pace_mps=(pace_x_mps, pace_y_mps),
            body=body and body._replace(x_m=x_m, y_m=y_m, yaw_rad=wrap(body.yaw_rad - robot.yaw_rad)),
        )
    return people


@njit(cache=True)
def _states(tracks: Table, rows: Ints, time_s: float, robot: Floats, motion: Motion) -> Floats:
    x_m, y_m, yaw_rad = robot
    states, turn = np.empty((len(rows), 10)), complex(math.cos(yaw_rad), -math.sin(yaw_rad))
    for i in range(len(rows)):
        track = tracks[rows[i]]
        unseen_s = max(time_s - track.seen_s, 0.0)
        mean, covariance = predict(track, min(time_s, track.seen_s + LONGEST_COAST_S), motion)
        walks = turn * (unseen_s < LONGEST_COAST_S)
        place = turn * complex(mean[0] - x_m, mean[1] - y_m)
        velocity, pace = (
            walks * complex(mean[3], mean[4]),
            walks * complex(track.pace_mps[0], track.pace_mps[1]),
        )
        for k, vector in enumerate((place, velocity, pace)):
            states[i, 2 * k], states[i, 2 * k + 1] = vector.real, vector.imag
        states[i, 6], states[i, 7] = track.mean[2], math.sqrt((covariance[0, 0] + covariance[1, 1]) / 2)
        states[i, 8], states[i, 9] = unseen_s, track.seen_s - track.sighted_s
    return states
