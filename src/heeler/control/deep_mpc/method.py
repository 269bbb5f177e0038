"""What both methods share: a transition network, when it learns, and how far it is trusted."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from heeler.control.controller import Situation
from heeler.control.deep_mpc.actions import Steering
from heeler.control.deep_mpc.network import Network
from heeler.control.deep_mpc.trail import Trail
from heeler.control.deep_mpc.training import Batch, ReplayBuffer, Trainer
from heeler.control.deep_mpc.trust import Trust
from heeler.core.arrays import Floats
from heeler.core.config import Config


class Tuning(NamedTuple):
    """The settings whose defaults depend on the method."""

    hidden_sizes: tuple[int, ...]
    horizon_steps: int
    training_ops_per_tick: int
    poor_prediction_m: float


class Method(ABC):
    INPUTS: ClassVar[int]
    OUTPUTS: ClassVar[int]
    DEFAULTS: ClassVar[Tuning]
    WEIGHT_DECAY: ClassVar[float] = 0.0

    def __init__(self, config: Config) -> None:
        self._settings, self.trail = config.deep_mpc, Trail()
        chosen = self._settings.model_dump(include=set(Tuning._fields), exclude_none=True)
        self.tuning = self.DEFAULTS._replace(**chosen)
        self._rng = np.random.default_rng(self._settings.seed)
        self.network = Network.untrained((self.INPUTS, *self.tuning.hidden_sizes, self.OUTPUTS), self._rng)
        self.buffer = ReplayBuffer(self._settings.buffer_size, self.INPUTS, self.OUTPUTS)
        self.trainer = Trainer(self.network, self._draw, self._settings.learning_rate, self.WEIGHT_DECAY)
        self.trust = Trust(self.tuning.poor_prediction_m)
        self._examples = 0

    def take(self, situation: Situation, may_learn: bool) -> None:
        """Judge the model by this tick, and then learn from it."""
        ends_step = self.trail.extend(situation)
        may_learn = may_learn and not self.trail.is_overridden
        self._watch(situation, ends_step, may_learn)
        if ends_step and self.trail.is_whole:
            if (miss_m := self._miss_m()) is not None:
                self.trust.judge(miss_m)
                if may_learn and self.trust.is_surprised():
                    self._forget()
            if may_learn:
                self._learn()
        if may_learn:
            self.trainer.work(self.tuning.training_ops_per_tick)

    def memory(self) -> dict[str, Floats]:
        """All that it has learned."""
        usual_miss_m = np.array(self.trust.usual_m)
        return {"weights": self.network.weights, "examples": self.buffer.rows, "usual_miss_m": usual_miss_m}

    def recall(self, memory: dict[str, Floats]) -> None:
        """Take up a `memory`. Only for a method that has learned nothing yet."""
        self.network.weights[:] = memory["weights"]
        self.buffer.add(memory["examples"])
        if len(self.buffer):
            self.trust.expect(float(memory["usual_miss_m"]))

    @abstractmethod
    def plan(self, steering: Steering) -> Floats:
        """The actions over the horizon, (steps, 2)."""

    @abstractmethod
    def anticipate(self, ahead_s: float) -> Floats:
        """Where the target will be, in the robot's present frame."""

    @abstractmethod
    def predict(self, action: Floats) -> Floats:
        """Eq. 6: where the robot will see the target after one step of this action."""

    def _forget(self) -> None:
        """The base has changed, so all but the newest examples mislead."""
        self.buffer.keep_newest(2)

    def _remember(self, inputs: Floats, outputs: Floats) -> None:
        settings = self._settings
        self.buffer.add(np.concatenate([inputs, outputs]))
        self._examples += 1
        if self._examples % settings.train_every_steps == 0:
            self.trainer.steps_owed = settings.epochs * math.ceil(len(self.buffer) / settings.batch_size)

    @abstractmethod
    def _watch(self, situation: Situation, ends_step: bool, may_learn: bool) -> None:
        """Take a tick, which the trail already holds."""

    @abstractmethod
    def _miss_m(self) -> float | None:
        """How far off its prediction over the trail is, or None if that would prove nothing."""

    @abstractmethod
    def _learn(self) -> None:
        """Learn from the trail's last step."""

    @abstractmethod
    def _draw(self) -> Batch:
        """A batch to train on."""
