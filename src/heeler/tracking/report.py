"""Tracks as the people of a decision: as of now, and in the robot's frame."""

import math

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.decision import Person
from heeler.core.kinematics import Pose, wrap
from heeler.tracking.imm import course
from heeler.tracking.kalman import Motion, Table, predict
from heeler.tracking.tracks import Tracks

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
        x_m, y_m, x_mps, y_mps, *steady, z_m, spread_m, unseen_s, by_legs_s = state
        label, _, box, body, *_ = tracks.notes[row]
        people[row] = Person(
            track_id,
            x_m,
            y_m,
            x_mps,
            y_mps,
            unseen_s,
            label=None if label == CHOSEN else label,
            box=box if by_legs_s < PICTURED_S else None,
            is_sighted=by_legs_s < PICTURED_S,
            z_m=z_m,
            spread_m=spread_m,
            course=tuple(steady),
            body=body and body._replace(x_m=x_m, y_m=y_m, yaw_rad=wrap(body.yaw_rad - robot.yaw_rad)),
        )
    return people


@njit(cache=True)
def _states(tracks: Table, rows: Ints, time_s: float, robot: Floats, motion: Motion) -> Floats:
    origin, turn = complex(robot[0], robot[1]), complex(math.cos(robot[2]), -math.sin(robot[2]))
    states = np.empty((len(rows), 12))
    for i in range(len(rows)):
        track = tracks[rows[i]]
        unseen_s = max(time_s - track.seen_s, 0.0)
        coast_s, walks = min(unseen_s, LONGEST_COAST_S), unseen_s < LONGEST_COAST_S
        mean, steady = predict(track, track.seen_s + coast_s, motion)[0], course(track.course)
        steady_mps = complex(steady[2], steady[3])
        vectors = (
            complex(mean[0], mean[1]) - origin,
            complex(mean[3], mean[4]) * walks,
            complex(steady[0], steady[1]) + steady_mps * coast_s - origin,
            steady_mps * walks,
        )
        for k, vector in enumerate(vectors):
            states[i, 2 * k], states[i, 2 * k + 1] = (turn * vector).real, (turn * vector).imag
        covariance = predict(track, time_s, motion)[1]
        states[i, 8], states[i, 9] = track.mean[2], math.sqrt((covariance[0, 0] + covariance[1, 1]) / 2)
        states[i, 10], states[i, 11] = unseen_s, track.seen_s - track.sighted_s
    return states
