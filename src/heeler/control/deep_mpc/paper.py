"""Gui and Luximon's Algorithm 1 as printed: the state is the target's position and nothing else."""

import math
from itertools import pairwise

import numpy as np
from numba import njit

from heeler.control.controller import Situation
from heeler.control.deep_mpc.actions import Steering, proportional
from heeler.control.deep_mpc.method import Method, Tuning
from heeler.control.deep_mpc.network import Network, backward, forward, predict, shortcut_near
from heeler.control.deep_mpc.trail import Mark, mean_sent
from heeler.control.deep_mpc.training import Batch
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.kinematics import Pose

LONGEST_INTERVAL_S = 1.5  # Between two sightings that still make an example.


class PaperMethod(Method):
    INPUTS, OUTPUTS = 5, 2
    DEFAULTS = Tuning((256, 1024, 512, 128), 5, 300_000_000, 0.12)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._state_m: Floats = np.zeros(2)
        self._stepped: Mark | None = None  # Where `_state_m` was last brought up to date.
        self._sighted: Mark | None = None
        self._pair: tuple[Mark, Mark] | None = None

    def _watch(self, situation: Situation, ends_step: bool, may_learn: bool) -> None:
        now, self._pair = self.trail.now, None
        if not may_learn or len(self.trail.marks) == 1:
            self._sighted = None
        if self._stepped is None or situation.step_s == 0 or now.seen_s > self._stepped.seen_s + 1e-6:
            self._state_m, self._stepped = now.target_m, now
        elif ends_step:
            self._state_m, self._stepped = self._carry(self._state_m, [self._stepped, now]), now
        if ends_step and self._was_sighted():
            if self._sighted and now.time_s - self._sighted.time_s <= LONGEST_INTERVAL_S:
                self._pair = self._sighted, now
            self._sighted = now

    def _miss_m(self) -> float | None:
        marks = list(self.trail.marks)
        if not self._was_sighted():
            return None
        return math.dist(self._carry(marks[0].target_m, marks), marks[-1].target_m)

    def _was_sighted(self) -> bool:
        """During the last step."""
        return self.trail.marks[-1].seen_s > self.trail.marks[-2].seen_s + 1e-6

    def _learn(self) -> None:
        if self._pair:
            before, after = self._pair
            inputs = np.array([*before.target_m, *mean_sent(before, after), after.time_s - before.time_s])
            self._remember(inputs, after.target_m - before.target_m)

    def plan(self, steering: Steering) -> Floats:
        step_size, gradient_steps = self._settings.step_size, self._settings.gradient_steps
        step_s, horizon = self.trail.step_s, self.tuning.horizon_steps
        return plan(self.network, self._state_m, step_s, steering, horizon, step_size, gradient_steps)

    def anticipate(self, ahead_s: float) -> Floats:
        """This model cannot tell the robot's motion from the target's, so the robot is taken to go on."""
        now, state_m = self.trail.now, self._state_m
        steps = math.ceil(ahead_s / self.trail.step_s)
        for _ in range(steps):
            state_m = self._next(state_m, now.past[0], ahead_s / steps)
        return Pose().moved(now.velocity, ahead_s).to_parent(state_m)

    def predict(self, action: Floats) -> Floats:
        return self._next(self._state_m, action, self.trail.step_s)

    def _carry(self, state_m: Floats, marks: list[Mark]) -> Floats:
        for before, after in pairwise(marks):
            state_m = self._next(state_m, mean_sent(before, after), after.time_s - before.time_s)
        return state_m

    def _next(self, state_m: Floats, action: Floats, step_s: float) -> Floats:
        return state_m + predict(self.network, np.array([*state_m, *action, step_s]))

    def _draw(self) -> Batch:
        count = min(self._settings.batch_size, len(self.buffer))
        return self.buffer.split(self._rng.choice(self.buffer.rows, count, replace=False))


@njit(cache=True)
def plan(
    network: Network,
    start_m: Floats,
    step_s: float,
    steering: Steering,
    horizon: int,
    step_size: float,
    gradient_steps: int,
) -> Floats:
    """The P controller's actions, improved by gradient steps (Eq. 2) on the cost of Eq. 3."""
    actions, states_m = np.empty((horizon, 2)), np.empty((horizon + 1, 2))
    units = np.empty((horizon, network.sizes.sum()), np.float32)
    lowest, highest = np.array(steering.lowest), np.array(steering.highest)
    states_m[0], goal_m = start_m, np.array([steering.gap_m, 0.0])
    linear_mps, angular_radps = proportional(steering, start_m[0], start_m[1])
    shortcut = shortcut_near(network, np.array([start_m[0], start_m[1], linear_mps, angular_radps, step_s]))
    for step in range(gradient_steps):
        for i in range(horizon):
            if step == 0:
                coarse = np.array(proportional(steering, states_m[i, 0], states_m[i, 1]))
                actions[i] = np.minimum(np.maximum(coarse, lowest), highest)
            units[i, :2], units[i, 2:4], units[i, 4] = states_m[i], actions[i], step_s
            states_m[i + 1] = states_m[i] + forward(network, shortcut, units[i])  # Eq. 6
        by_state = np.zeros(2)
        for i in range(horizon - 1, -1, -1):
            by_state += 2 * (states_m[i + 1] - goal_m)
            by_input = backward(network, shortcut, units[i], by_state)
            by_state += by_input[:2]
            actions[i] = np.minimum(np.maximum(actions[i] - step_size * by_input[2:4], lowest), highest)
    return actions
