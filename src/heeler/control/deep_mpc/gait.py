"""Where the target will walk: straight on, plus what their recent changes of pace and course foretell."""

import cmath
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from heeler.control.controller import Situation
from heeler.control.deep_mpc.trail import SHORTEST_STEP_S
from heeler.core.arrays import Floats

AHEAD_S = np.array([0.0, 0.3, 0.6, 1.0, 1.5])
TRENDS_S = np.array([0.05, 0.3, 1.2])  # Each trend is the velocity less its running mean over this long.
MEMORY_STEPS = 600
PRIOR_WEIGHT = 0.15  # Of "straight on", in summed squares of trends (m/s).
STANDING_MPS, WALKING_MPS = 0.1, 0.25
SETTLING_S = 1.0  # A new track's velocity changes for this long, which is no trend.
LONGEST_BLINK_S = 0.7  # Unseen for longer, they are hidden.


class Sample(NamedTuple):
    """Points are complex numbers in the odometry frame, so that turning one is a product."""

    time_s: float
    place_m: complex
    velocity_mps: complex
    trends_mps: Floats  # (2, trends): along their course, and across it.


class Gait:
    def __init__(self) -> None:
        # Along and across: the trends' products with the trends, then with what happened next.
        self.fit(np.zeros((2, len(TRENDS_S), len(TRENDS_S) + len(AHEAD_S))))
        self._last = Sample(0.0, 0j, 0j, np.zeros((2, len(TRENDS_S))))
        self._waiting: deque[Sample] = deque()  # For their future to become known.
        self._means_mps = np.zeros(len(TRENDS_S), complex)
        self._seen_s = self._first_seen_s = -math.inf

    def fit(self, sums: Floats) -> None:
        """Ridge regression of the bends in their path on the trends before them."""
        self.sums, count = sums.astype(float), len(TRENDS_S)
        squares, products = self.sums[..., :count], self.sums[..., count:]
        self._factors_s = np.linalg.solve(squares + PRIOR_WEIGHT * np.eye(count), products)

    def watch(self, situation: Situation, is_new: bool, may_learn: bool) -> None:
        seen_s = situation.time_s - situation.target.unseen_s
        if is_new or seen_s - self._seen_s > LONGEST_BLINK_S:
            self._waiting.clear()
            self._first_seen_s = seen_s
        elif seen_s <= self._seen_s + 1e-6:
            return
        self._last, self._seen_s = self._sample(situation, seen_s), seen_s
        if not may_learn:
            self._waiting.clear()
        elif not self._waiting or self._last.time_s - self._waiting[-1].time_s >= SHORTEST_STEP_S:
            self._waiting.append(self._last)
            self._learn()

    def path_m(self, times_s: Floats) -> Floats:
        """Their places, (times, 2), from the present on. Someone hidden walks on for a while, then stands."""
        time_s, place_m, velocity_mps, trends_mps = self._last
        is_hidden = times_s[0] - self._seen_s > LONGEST_BLINK_S
        walking_s = np.minimum(times_s - time_s, AHEAD_S[-1] if is_hidden else np.inf)
        along_m, across_m = np.einsum("at,ath->ah", trends_mps, self._factors_s)
        bends_m = np.interp(walking_s, AHEAD_S, along_m + 1j * across_m) * _course(velocity_mps)
        # A standing person's tracked velocity is noise, and chasing it would rock the robot.
        share = np.interp(abs(velocity_mps), (STANDING_MPS, WALKING_MPS), (0, 1))
        path_m = place_m + share * (velocity_mps * walking_s + bends_m)
        return np.column_stack([path_m.real, path_m.imag])

    def _sample(self, situation: Situation, seen_s: float) -> Sample:
        target, pose = situation.target, situation.pose
        turn = cmath.exp(1j * pose.yaw_rad)
        place_m = complex(pose.x_m, pose.y_m) + complex(target.x_m, target.y_m) * turn
        velocity_mps = complex(target.x_mps, target.y_mps) * turn
        is_settled = seen_s - self._first_seen_s >= SETTLING_S
        shares = -np.expm1((self._seen_s - seen_s) / TRENDS_S) if is_settled else 1.0
        self._means_mps += shares * (velocity_mps - self._means_mps)
        trends_mps = (velocity_mps - self._means_mps) / _course(velocity_mps)
        return Sample(situation.time_s, place_m, velocity_mps, np.array([trends_mps.real, trends_mps.imag]))

    def _learn(self) -> None:
        while self._last.time_s - self._waiting[0].time_s >= AHEAD_S[-1]:
            times_s, places_m, *_ = zip(*self._waiting, strict=True)
            time_s, place_m, velocity_mps, trends_mps = self._waiting.popleft()
            if abs(velocity_mps) > WALKING_MPS:
                went_m = np.interp(time_s + AHEAD_S, times_s, places_m) - place_m
                bends_m = (went_m - velocity_mps * AHEAD_S) / _course(velocity_mps)
                rows = np.hstack([trends_mps, [bends_m.real, bends_m.imag]])
                self.fit(self.sums * (1 - 1 / MEMORY_STEPS) + trends_mps[:, :, None] * rows[:, None])


def _course(velocity_mps: complex) -> complex:
    return cmath.exp(1j * cmath.phase(velocity_mps))
