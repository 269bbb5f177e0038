"""Which view to take next, so that the expected time to find the person is least.

The best order is NP-hard. Each promising first step is tried, followed by a greedy tour (a rollout), and the
first step of the tour that finds them soonest on average is taken.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from heeler.behaviours.find.belief import NEW_SIDE_SHOWS, THOROUGH_SHOWS, Belief
from heeler.behaviours.find.strategy import Goal
from heeler.behaviours.find.views import Views
from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.config import Config
from heeler.core.kinematics import Pose

NEARNESS = 1.5  # The greedy tour divides gain by this power of time. With 1 it darts to and fro.
LOOK_AHEAD_S = 110.0  # Beyond the time to the farthest view.
UNSHOWN_SHARE = 0.1
GLANCE_SHOWS = 0.9
HARD_SHOWS = NEW_SIDE_SHOWS / 2  # The side may not be new.
STOP_S, GLANCE_S = 1.2, 0.8  # Lost in starting and stopping, and spent at each view.
CRUISING_SHARE = 0.75  # Of the top speed or rate of turn.
SAME_PLACE_M = 0.3
BEST_BY_RATE, BEST_BY_GAIN = 10, 4
OPERATIONS_PER_TICK = 4_000_000


class Pace(NamedTuple):
    linear_mps: float
    angular_radps: float
    verify_s: float

    @classmethod
    def of(cls, config: Config) -> "Pace":
        top_mps, top_radps = (
            min(config.find.speed_mps, config.robot.max_linear_mps),
            config.robot.max_angular_radps,
        )
        return cls(CRUISING_SHARE * top_mps, CRUISING_SHARE * top_radps, float(config.find.verify_s))


class Prospects(NamedTuple):
    """What each view is still expected to show: `Views.cover` in a form for Numba, which a search revises."""

    starts: Ints
    spots: Ints
    qualities: Floats
    hard_shares: Floats  # By view: what a mere glance shows of the hard. A second glance shows none.

    @classmethod
    def of(cls, views: Views) -> "Prospects":
        starts, spots = (part.astype(np.int64) for part in (views.cover.indptr, views.cover.indices))
        return cls(starts, spots, views.cover.data.copy(), np.full(len(views), HARD_SHOWS))

    def cover(self, spots: int) -> csr_array:
        return csr_array((self.qualities, self.spots, self.starts), shape=(len(self.hard_shares), spots))

    def gain(self, goal: Goal, belief: Belief) -> float:
        """The mass that this goal would clear."""
        row = slice(*self.starts[goal.view : goal.view + 2])
        plain, hard = (
            masses[self.spots[row]] @ self.qualities[row] for masses in (belief.plain, belief.hard)
        )
        return float(
            GLANCE_SHOWS * plain
            + (THOROUGH_SHOWS if goal.is_thorough else self.hard_shares[goal.view]) * hard
        )

    def revise(self, view: int, shown: Floats) -> None:
        """After a visit. What it did not show, as something is in the way, it will hardly show next time."""
        row = slice(*self.starts[view : view + 2])
        promised = self.qualities[row]
        self.qualities[row] = np.maximum(
            np.minimum(promised, shown[self.spots[row]]), UNSHOWN_SHARE * promised
        )
        self.hard_shares[view] = 0.0


def best_order(
    views: Views, prospects: Prospects, belief: Belief, pose: Pose, lengths_m: Floats, pace: Pace
) -> Iterator[list[Goal] | None]:
    """Yields None after each tick's work, and at last the best tour."""
    plain, hard = belief.plain.copy(), belief.hard.copy()
    firsts_s = _travels_s(np.array(pose, dtype=float), views.poses, lengths_m, pace)
    gains = _gains(prospects, prospects.hard_shares, plain, hard, np.isfinite(lengths_m))
    rates = gains / (firsts_s[:, None] + (0.0, pace.verify_s))
    promising = {*np.argsort(-rates, axis=None)[:BEST_BY_RATE], *np.argsort(-gains, axis=None)[:BEST_BY_GAIN]}
    best: Ints = np.empty(0, np.int64)
    least_s, operations = math.inf, 0
    for first in sorted(int(action) for action in promising if gains.flat[action] > 0):
        expected_s, actions = _roll_out(
            first, firsts_s, prospects, plain, hard, views.poses, views.stations, views.apart_m, pace
        )
        if expected_s < least_s:
            best, least_s = actions, expected_s
        if (operations := operations + len(actions) * len(prospects.spots)) > OPERATIONS_PER_TICK:
            operations = 0
            yield None
    yield [Goal(action // 2, bool(action % 2)) for action in best.tolist()]


@njit(cache=True)
def _roll_out(
    action: int,
    travels_s: Floats,
    prospects: Prospects,
    plain: Floats,
    hard: Floats,
    poses: Floats,
    stations: Ints,
    apart_m: Floats,
    pace: Pace,
) -> tuple[float, Ints]:
    """The mass still unfound, integrated over time; and the actions, each 2 x view + is_thorough."""
    plain, hard, hard_shares = plain.copy(), hard.copy(), prospects.hard_shares.copy()
    is_open, actions = np.isfinite(travels_s), [action]
    left, time_s, expected_s = plain.sum() + hard.sum(), 0.0, 0.0
    horizon_s = LOOK_AHEAD_S + travels_s[is_open].max()
    while time_s < horizon_s:
        view, is_thorough = divmod(action, 2)
        step_s = min(travels_s[view] + is_thorough * pace.verify_s, horizon_s - time_s + 1e-9)
        time_s, expected_s = time_s + step_s, expected_s + left * step_s
        for i in range(prospects.starts[view], prospects.starts[view + 1]):
            spot, quality = prospects.spots[i], prospects.qualities[i]
            seen = plain[spot] * quality * GLANCE_SHOWS
            found = hard[spot] * quality * (THOROUGH_SHOWS if is_thorough else hard_shares[view])
            plain[spot], hard[spot], left = plain[spot] - seen, hard[spot] - found, left - seen - found
        travels_s = _travels_s(poses[view], poses, apart_m[stations[view]][stations], pace)
        hard_shares[view] = 0.0
        rates = _gains(prospects, hard_shares, plain, hard, is_open)
        rates[:, 0], rates[:, 1] = (
            rates[:, 0] / travels_s**NEARNESS,
            rates[:, 1] / (travels_s + pace.verify_s) ** NEARNESS,
        )
        action = int(rates.argmax())
        actions.append(action)
    return expected_s, np.array(actions[:-1])


@njit(cache=True, fastmath=True)
def _gains(prospects: Prospects, hard_shares: Floats, plain: Floats, hard: Floats, is_open: Flags) -> Floats:
    """For each view, of a glance and of a thorough look."""
    gains, (starts, spots, qualities, _) = np.zeros((len(is_open), 2)), prospects
    for view in np.flatnonzero(is_open):
        plain_sum = hard_sum = 0.0
        for i in range(starts[view], starts[view + 1]):
            plain_sum += plain[spots[i]] * qualities[i]
            hard_sum += hard[spots[i]] * qualities[i]
        gains[view, 0] = GLANCE_SHOWS * plain_sum + hard_shares[view] * hard_sum
        gains[view, 1] = GLANCE_SHOWS * plain_sum + THOROUGH_SHOWS * hard_sum
    return gains


@njit(cache=True)
def _travels_s(start: Floats, poses: Floats, lengths_m: Floats, pace: Pace) -> Floats:
    """Until each view has been glanced at. The turns are reckoned as if the way were straight."""
    times_s = np.empty(len(poses))
    for view in range(len(poses)):
        is_far = lengths_m[view] > SAME_PLACE_M
        way_rad = math.atan2(poses[view, 1] - start[1], poses[view, 0] - start[0]) if is_far else start[2]
        turns_rad = math.acos(math.cos(way_rad - start[2])) + math.acos(math.cos(poses[view, 2] - way_rad))
        times_s[view] = (
            GLANCE_S + is_far * STOP_S + lengths_m[view] / pace.linear_mps + turns_rad / pace.angular_radps
        )
    return times_s
