"""The `deep-mpc` controller: learn from the last step, then plan, or fall back to the P controller."""

import math
from pathlib import Path

import numpy as np

from heeler.control.controller import Situation
from heeler.control.deep_mpc.actions import Steering, proportional
from heeler.control.deep_mpc.fast import FastMethod
from heeler.control.deep_mpc.method import Method
from heeler.control.deep_mpc.model_file import read_model, write_model
from heeler.control.deep_mpc.paper import PaperMethod
from heeler.control.deep_mpc.trail import USUAL_STEP_S, Trail
from heeler.control.deep_mpc.trust import Trust
from heeler.core.config import Config
from heeler.core.decision import Person
from heeler.core.kinematics import STOP, Pose, Twist

METHODS: dict[str, type[Method]] = {"fast": FastMethod, "paper": PaperMethod}
WIDEST_BEARING_RAD = 1.0  # Farther round, the cost would have it back away from the target as it turns.


class DeepMpc:
    """Set `may_learn` to False while you know that something else commands the base."""

    def __init__(self, config: Config) -> None:
        self._config, self._steering = config, Steering.of(config)
        self.may_learn = config.deep_mpc.learn
        self._compile()
        self._begin(self._untrained())
        if config.deep_mpc.model_file is not None:
            self.load(config.deep_mpc.model_file)

    def command(self, situation: Situation) -> Twist:
        self._learn(situation)
        steering, target = self._steering._replace(gap_m=float(situation.gap_m)), situation.target
        self.is_planning = (
            self._trust.is_given and abs(math.atan2(target.y_m, target.x_m)) < WIDEST_BEARING_RAD
        )
        if self.is_planning:
            action = Twist(*self.method.plan(steering)[0].tolist())
            self.is_planning = action.is_finite()
            if self.is_planning:
                return action
        return Twist(*proportional(steering, float(target.x_m), float(target.y_m)))

    def anticipate(self, ahead_s: float = 0.0) -> tuple[float, float] | None:
        """Where the target, seen or hidden, is expected `ahead_s` after the last command.

        In metres, in the robot's frame at that command. None before the first.
        """
        if not self._trail.marks:
            return None
        x_m, y_m = self.method.anticipate(max(0.0, ahead_s)).tolist()
        return x_m, y_m

    @property
    def prediction_error_m(self) -> float:
        """A running mean of the model's error over five steps. NaN until it has been checked."""
        return self._trust.miss_m

    def save(self, path: str | Path) -> None:
        write_model(Path(path), self._config.deep_mpc.method, self.method)

    def load(self, path: str | Path) -> None:
        """Go on from a saved model, once it has shown that it predicts this base."""
        trail, method = self._untrained()
        method.recall(read_model(Path(path), self._config.deep_mpc.method, method))
        self._begin((trail, method))

    def _untrained(self) -> tuple[Trail, Method]:
        trail = Trail()
        return trail, METHODS[self._config.deep_mpc.method](self._config, trail)

    def _begin(self, learner: tuple[Trail, Method]) -> None:
        self._trail, self.method = learner
        self._trust, self.is_planning = Trust(self.method.tuning.poor_prediction_m), False

    def _learn(self, situation: Situation) -> None:
        ends_step = self._trail.extend(situation)
        may_learn = self.may_learn and not (ends_step and self._trail.is_overridden())
        self.method.watch(situation, ends_step, may_learn)
        if ends_step and self._trail.is_whole:
            miss_m = self.method.miss_m()
            if miss_m is not None and self._trust.judge(miss_m) and may_learn:
                self.method.forget()
            if may_learn:
                self.method.learn()
        if self.may_learn:
            self.method.trainer.work(self.method.tuning.training_ops_per_tick)

    def _compile(self) -> None:
        """Run a spare model, so that Numba compiles now and not while the robot moves."""
        self._begin(self._untrained())
        for time_s in np.arange(8) * USUAL_STEP_S:
            target = Person(0, 2.0, 0.0, 0.0, 0.0, 0.0)
            self.command(Situation(time_s, USUAL_STEP_S, Pose(), STOP, STOP, target, (), 1.0))
        self.method.plan(self._steering)
