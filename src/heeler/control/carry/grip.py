"""The states of carrying: whether the partner wants the robot to move at all."""

import math
from collections import deque
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config.carry import CarryConfig
from heeler.core.kinematics import Twist

MOVING = 0.05  # In m/s or rad/s.
EASED_SHARE = 0.2  # Of the force that counts as pulling back.
DRIFT_N, DRIFT_S = 2.5, 2.5  # A hand is never so steady for so long. A drifting sensor, or a slope, is.


class GripState(Enum):
    RELEASED = auto()
    HELD = auto()  # Only then does the robot move.
    PULLED_BACK = auto()
    JOLTED = auto()  # The sensor has saturated. It may have been a fall.


class Signs(NamedTuple):
    """A reading that cannot be trusted shows none but the first."""

    is_saturated: bool = False
    pulls_back: bool = False
    has_eased: bool = False
    is_held: bool = False


def next_state(state: GripState, signs: Signs) -> GripState:
    if signs.is_saturated:
        return GripState.JOLTED
    if signs.pulls_back:
        return GripState.PULLED_BACK
    if state in (GripState.PULLED_BACK, GripState.JOLTED) and not signs.has_eased:
        return state
    return GripState.HELD if signs.is_held else GripState.RELEASED


class Grip:
    def __init__(self, config: CarryConfig) -> None:
        self._config = config
        self._pulled_s = -math.inf
        self._state = GripState.RELEASED
        self._recent: deque[tuple[float, complex]] = deque()
        self._drift_n = 0j  # What the sensor read when nobody was last found to hold the load.

    def update(self, force_n: Floats | None, is_saturated: bool, sent: Twist, now_s: float) -> GripState:
        """`force_n` is x, y and z, or None if the sensor cannot be trusted."""
        signs = Signs(is_saturated)
        if force_n is not None:
            config = self._config
            pull_n = complex(force_n[0], force_n[1])
            signs = signs._replace(
                pulls_back=_against_n(pull_n, sent) >= config.pull_back_n,
                has_eased=abs(pull_n) < EASED_SHARE * config.pull_back_n,
                is_held=abs(force_n[2]) < config.dropped_n and self._is_held(pull_n, now_s),
            )
        self._state = next_state(self._state, signs)
        if self._state is not GripState.HELD:
            self._pulled_s = -math.inf
        return self._state

    def _is_held(self, pull_n: complex, now_s: float) -> bool:
        config, size_n = self._config, min(abs(pull_n), abs(pull_n - self._drift_n))
        if not 0 <= now_s - self._pulled_s < config.let_go_s - 1e-6:
            self._recent.clear()
            if size_n < 2 * config.let_go_n:
                return False
        if size_n >= config.let_go_n:
            self._pulled_s = now_s
        self._recent.append((now_s, pull_n))
        if now_s - self._recent[0][0] < DRIFT_S:
            return True
        self._recent.popleft()
        pulls_n = np.array([force_n for _, force_n in self._recent])
        if abs(mean_n := pulls_n.mean()) < DRIFT_N and np.abs(pulls_n - mean_n).max() < config.let_go_n:
            self._pulled_s, self._drift_n = -math.inf, mean_n
        return self._pulled_s > -math.inf


def _against_n(pull_n: complex, sent: Twist) -> float:
    """The force against the way that the robot drives or turns. One that stands counts as facing forwards."""
    turning = math.copysign(abs(sent.angular_radps) > MOVING, sent.angular_radps)
    return max(pull_n.real if sent.linear_mps < -MOVING else -pull_n.real, -turning * pull_n.imag)
