"""The default method: the network learns how the base answers commands, and geometry does the rest."""

import math
from itertools import pairwise

import numpy as np

from heeler.control.controller import Situation
from heeler.control.deep_mpc.actions import Steering
from heeler.control.deep_mpc.descent import plan
from heeler.control.deep_mpc.gait import Gait
from heeler.control.deep_mpc.method import Method, Tuning
from heeler.control.deep_mpc.rollout import BaseModel, roll_out
from heeler.control.deep_mpc.trail import PAST_COMMANDS, Mark, mean_sent
from heeler.control.deep_mpc.training import Batch
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.kinematics import Pose, wrap

MEMORY_STEPS = 300  # An example this old counts for 1 / e.
PRIOR_LAG_S = 0.3
PRIOR_SPREAD_PER_S = 1.5  # Of the bypass's weights.
LEAST_NOISE = 0.03  # m/s² or rad/s²
BLUR = 0.15  # m/s or rad/s
AT_REST = 0.02  # m/s or rad/s


class FastMethod(Method):
    INPUTS, OUTPUTS = 2 + 2 + 2 * PAST_COMMANDS + 1, 4
    DEFAULTS = Tuning((32, 32), 15, 10_000_000, 0.08)
    WEIGHT_DECAY = 0.1

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._steering, self._gait = Steering.of(config), Gait()
        # Along whatever the examples leave open, the bypass assumes that the wheels follow the command.
        self._prior = np.zeros((self.INPUTS, self.OUTPUTS))
        self._prior[:4] = np.kron([[-1, -1], [1, 1]], np.eye(2)) / PRIOR_LAG_S
        self.model = BaseModel(self.network, self._prior.copy())

    def memory(self) -> dict[str, Floats]:
        return super().memory() | {"bypass": self.model.bypass, "gait": self._gait.sums}

    def recall(self, memory: dict[str, Floats]) -> None:
        super().recall(memory)
        self._gait.fit(memory["gait"])
        self.model.bypass[:] = memory["bypass"]

    def _forget(self) -> None:
        super()._forget()
        self.network.layers()[-1][:] = 0

    def _watch(self, situation: Situation, ends_step: bool, may_learn: bool) -> None:
        is_new = len(self.trail.marks) == 1 and self.trail.marks[0] is self.trail.now
        self._gait.watch(situation, is_new, may_learn)

    def _miss_m(self) -> float | None:
        """At the set position, and of the base alone: a walker's whims are no fault of the model."""
        marks = self.trail.marks
        actions = np.array([mean_sent(before, after) for before, after in pairwise(marks)])
        expected = self._drive(marks[0], actions, (marks[-1].time_s - marks[0].time_s) / len(actions))
        ahead_m = np.array([self._steering.gap_m, 0.0])
        reached_m = marks[0].pose.to_local(marks[-1].pose.to_parent(ahead_m))
        return math.dist(expected.to_parent(ahead_m), reached_m)

    def _learn(self) -> None:
        before, after = self.trail.marks[-2], self.trail.marks[-1]
        step_s = after.time_s - before.time_s
        inputs = _inputs(before, mean_sent(before, after), step_s)
        if np.abs(inputs[:-1]).max() < AT_REST:  # A long wait must not push out what driving taught.
            return
        turn_rad = wrap(after.pose.yaw_rad - before.pose.yaw_rad)
        midway = before.pose._replace(yaw_rad=before.pose.yaw_rad + turn_rad / 2)
        mean = np.array([midway.to_local(after.pose.position_m)[0], turn_rad]) / step_s
        self._remember(
            inputs, np.concatenate([after.velocity - inputs[:2], 2 * (mean - inputs[:2])]) / step_s
        )
        self._fit_bypass()

    def plan(self, steering: Steering) -> Floats:
        now, step_s, settings = self.trail.now, self.trail.step_s, self._settings
        path_m = now.pose.to_local(
            self._gait.path_m(now.time_s + step_s * np.arange(self.tuning.horizon_steps + 1))
        )
        smoothing = settings.smoothing_s**2 * np.array([1.0, steering.gap_m**2])
        start = _inputs(now, now.past[0], step_s)
        return plan(
            self.model, start, path_m, steering, smoothing, settings.step_size, settings.gradient_steps
        )

    def anticipate(self, ahead_s: float) -> Floats:
        now = self.trail.now
        return now.pose.to_local(self._gait.path_m(now.time_s + np.array([0, ahead_s]))[1])

    def predict(self, action: Floats) -> Floats:
        step_s = self.trail.step_s
        return self._drive(self.trail.now, np.array([action], float), step_s).to_local(
            self.anticipate(step_s)
        )

    def _drive(self, mark: Mark, actions: Floats, step_s: float) -> Pose:
        """Where the model says that these actions lead, in the mark's frame."""
        start, no_path = _inputs(mark, actions[0], step_s), np.empty((0, 2))
        return Pose(*roll_out(self.model, start, actions, no_path, self._steering, False).poses[-1])

    def _fit_bypass(self) -> None:
        """Ridge regression for each axis. It needs a few examples where Adam needs thousands of steps."""
        rows = self.buffer.rows[-3 * MEMORY_STEPS :].astype(float)
        weights = np.exp(np.arange(1 - len(rows), 1) / MEMORY_STEPS)
        all_inputs, all_outputs = self.buffer.split(rows * np.sqrt(weights)[:, None])
        for axis in range(2):
            own = np.s_[axis:-1:2, axis::2]
            inputs, outputs = all_inputs[:, own[0]].copy(), all_outputs[:, own[1]].copy()
            squares, misses = inputs.T @ inputs, outputs - inputs @ self._prior[own]
            left = outputs - inputs @ self.model.bypass[own]
            noise = LEAST_NOISE**2 + (left**2).sum() / (2 * weights.sum() + 1e-9)
            ridge = noise / PRIOR_SPREAD_PER_S**2 * np.eye(len(squares))
            self.model.bypass[own] = self._prior[own] + np.linalg.solve(squares + ridge, inputs.T @ misses)

    def _draw(self) -> Batch:
        """Recent examples, with what the bypass leaves unexplained."""
        ages = self._rng.exponential(MEMORY_STEPS, self._settings.batch_size).astype(int) % len(self.buffer)
        inputs, outputs = self.buffer.split(self.buffer.rows[-1 - ages])
        # Blurred inputs keep the network's slopes gentle: the planner follows slopes, not values.
        blurred = inputs + self._rng.standard_normal(inputs.shape, np.float32) * BLUR
        return blurred, (outputs - inputs @ self.model.bypass).astype(np.float32)


def _inputs(mark: Mark, action: Floats, step_s: float) -> Floats:
    return np.concatenate([mark.velocity, action, mark.past.ravel(), [step_s]])
