"""The `deep-mpc` controller: learn from the last step, then plan, or fall back to the P controller."""

import math
from pathlib import Path

from heeler.control.controller import Situation
from heeler.control.deep_mpc.actions import Steering, proportional
from heeler.control.deep_mpc.fast import FastMethod
from heeler.control.deep_mpc.method import Method
from heeler.control.deep_mpc.model_file import read_model, write_model
from heeler.control.deep_mpc.paper import PaperMethod
from heeler.control.deep_mpc.trail import USUAL_STEP_S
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
        self.method = self._untrained()
        self.is_planning = False  # Whether the last command came from the model and not the P controller.
        if config.deep_mpc.model_file is not None:
            self.load(config.deep_mpc.model_file)

    def command(self, situation: Situation) -> Twist:
        method, self.is_planning = self.method, False
        if not _is_finite(situation):  # One NaN would spoil all that has been learned.
            method.trail.restart()
            return STOP
        method.take(situation, self.may_learn)
        steering = self._steering._replace(gap_m=float(situation.gap_m))
        x_m, y_m = float(situation.target.x_m), float(situation.target.y_m)
        if method.trust.is_given and abs(math.atan2(y_m, x_m)) < WIDEST_BEARING_RAD:
            action = Twist(*method.plan(steering)[0].tolist())
            if action.is_finite():
                self.is_planning = True
                return action
        return Twist(*proportional(steering, x_m, y_m))

    def anticipate(self, ahead_s: float = 0.0) -> tuple[float, float] | None:
        """Where the target, seen or hidden, is expected `ahead_s` after the last command.

        In metres, in the robot's frame at that command. None before the first.
        """
        if not self.method.trail.marks:
            return None
        x_m, y_m = self.method.anticipate(max(0.0, ahead_s)).tolist()
        return x_m, y_m

    @property
    def prediction_error_m(self) -> float:
        """A running mean of the model's error over five steps. NaN until it has been checked."""
        return self.method.trust.miss_m

    def save(self, path: str | Path) -> None:
        write_model(Path(path), self._config.deep_mpc.method, self.method)

    def load(self, path: str | Path) -> None:
        """Go on from a saved model, once it has shown that it predicts this base."""
        method = self._untrained()
        method.recall(read_model(Path(path), self._config.deep_mpc.method, method))
        self.method = method

    def _untrained(self) -> Method:
        return METHODS[self._config.deep_mpc.method](self._config)

    def _compile(self) -> None:
        """Run a spare model, so that Numba compiles now and not while the robot moves."""
        spare, target = self._untrained(), Person(0, 2.0, 0.0, 0.0, 0.0, 0.0)
        for step in range(8):
            spare.take(
                Situation(step * USUAL_STEP_S, USUAL_STEP_S, Pose(), STOP, STOP, target, (), 1.0), True
            )
        spare.plan(self._steering)
        spare.anticipate(USUAL_STEP_S)
        proportional(self._steering, target.x_m, target.y_m)


def _is_finite(situation: Situation) -> bool:
    target = situation.target
    seen = target.x_m, target.y_m, target.x_mps, target.y_mps, target.unseen_s
    own = situation.time_s, situation.step_s, *situation.pose, *situation.velocity, *situation.sent
    return math.isfinite(sum(seen) + sum(own))
