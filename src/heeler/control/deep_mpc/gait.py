"""Where the target will walk: straight on, plus what their recent changes of pace and course foretell."""

import cmath
from collections import deque

import numpy as np

from heeler.control.controller import Situation
from heeler.core.arrays import Floats

AHEAD_S = np.array([0.0, 0.3, 0.6, 1.0, 1.5])
TRENDS_S = np.array([0.15, 0.8, 3.0])  # Each trend is the velocity less its running mean over this long.
MEMORY_STEPS = 600
PRIOR_WEIGHT = 0.15  # Of "straight on", in summed squares of trends (m/s).
STANDING_MPS = 0.15
LONGEST_WALK_S = 1.5  # A hidden target is expected to walk on for this long, then to stand.
FRESH_S = 0.35


class Gait:
    """Points are complex numbers in the odometry frame, so that turning one is a product."""

    def __init__(self) -> None:
        # Along and across their course: trends' products with trends, then with what happened next.
        self.sums: Floats = np.zeros((2, len(TRENDS_S), len(TRENDS_S) + len(AHEAD_S)))
        self._factors: Floats = np.zeros((2, len(TRENDS_S), len(AHEAD_S)))
        self._seen: deque[tuple[float, complex, complex, Floats]] = deque()
        self._means_mps = np.zeros(len(TRENDS_S), complex)
        self._time_s = self._seen_s = self._first_s = 0.0
        self._place_m = self._velocity_mps = 0j

    def watch(self, situation: Situation, is_new: bool, may_learn: bool) -> None:
        target, pose = situation.target, situation.pose
        seen_s = situation.time_s - target.unseen_s
        if not is_new and seen_s <= self._seen_s + 1e-6:
            return
        turn = cmath.exp(1j * pose.yaw_rad)
        self._place_m = complex(*pose[:2]) + complex(target.x_m, target.y_m) * turn
        self._velocity_mps = complex(target.x_mps, target.y_mps) * turn
        if is_new or seen_s - self._seen_s > 2 * FRESH_S:
            self._seen.clear()
            self._first_s = seen_s
        if seen_s - self._first_s < 1.0:  # A new track's velocity is still settling, which is no trend.
            self._means_mps[:] = self._velocity_mps
        else:
            self._means_mps += -np.expm1((self._seen_s - seen_s) / TRENDS_S) * (
                self._velocity_mps - self._means_mps
            )
        self._time_s, self._seen_s = situation.time_s, seen_s
        if not may_learn:
            self._seen.clear()
        elif not self._seen or self._time_s - self._seen[-1][0] > 0.085:
            self._seen.append((self._time_s, self._place_m, self._velocity_mps, self._trends_mps()))
            self._learn()

    def recall(self, sums: Floats) -> None:
        self.sums = sums.astype(float)
        count = len(TRENDS_S)
        self._factors = np.linalg.solve(
            self.sums[..., :count] + PRIOR_WEIGHT * np.eye(count), self.sums[..., count:]
        )

    def path_m(self, times_s: Floats) -> Floats:
        """Their places at these times, (times, 2)."""
        overdue_s = max(0.0, times_s[0] - self._seen_s - FRESH_S)
        walking_s = np.minimum(times_s - self._time_s, LONGEST_WALK_S if overdue_s else np.inf)
        along_m, across_m = np.einsum("at,ath->ah", self._trends_mps(), self._factors)
        bends_m = np.interp(walking_s, AHEAD_S, along_m + 1j * across_m) * _course(self._velocity_mps)
        # A standing person's tracked velocity is noise, and chasing it would rock the robot.
        share = min(1.0, max(0.0, abs(self._velocity_mps) / STANDING_MPS - 0.7))
        path_m = self._place_m + share * (self._velocity_mps * walking_s + bends_m)
        return np.column_stack([path_m.real, path_m.imag])

    def _trends_mps(self) -> Floats:
        trends_mps = (self._velocity_mps - self._means_mps) / _course(self._velocity_mps)
        return np.array([trends_mps.real, trends_mps.imag])

    def _learn(self) -> None:
        while self._time_s - self._seen[0][0] >= AHEAD_S[-1]:
            times_s, places_m = zip(*(seen[:2] for seen in self._seen), strict=True)
            time_s, place_m, velocity_mps, trends_mps = self._seen.popleft()
            if abs(velocity_mps) > STANDING_MPS:
                went_m = np.interp(time_s + AHEAD_S, times_s, places_m) - place_m
                bends_m = (went_m - velocity_mps * AHEAD_S) / _course(velocity_mps)
                rows = np.hstack([trends_mps, [bends_m.real, bends_m.imag]])
                self.recall(self.sums * (1 - 1 / MEMORY_STEPS) + trends_mps[:, :, None] * rows[:, None])


def _course(velocity_mps: complex) -> complex:
    return cmath.exp(1j * cmath.phase(velocity_mps))
