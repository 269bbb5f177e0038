"""One carry: the measured force in, and the force to yield to out."""

import math

import numpy as np

from heeler.control.carry.admittance import Admittance
from heeler.control.carry.assist import Assist
from heeler.control.carry.force import ForceGauge
from heeler.control.carry.grip import Grip, GripState
from heeler.control.carry.inputs import Inputs
from heeler.control.carry.predictor import SHIPPED_MODEL, Foresight, Predictor
from heeler.control.goals import Comply, Stand
from heeler.core.config import Config
from heeler.core.decision import Reason
from heeler.core.kinematics import STOP, Pose, Twist
from heeler.core.observation import Observation

LONGEST_STEP_S = 0.3
OBJECTIONS = {
    GripState.RELEASED: Reason.LET_GO,
    GripState.PULLED_BACK: Reason.PULLED_BACK,
    GripState.JOLTED: Reason.BAD_FORCE,
}


class Carrier:
    def __init__(
        self, config: Config, goal_m: tuple[float, float] | None = None, predictor: Foresight | None = None
    ) -> None:
        carry = config.carry
        self._gauge, self._grip = ForceGauge(carry), Grip(carry)
        self._admittance, self._inputs = Admittance(config), Inputs(config, goal_m)
        self._assist: Assist | None = None
        if carry.assist:
            predictor = predictor or Predictor(carry.predictor or SHIPPED_MODEL)
            self._assist = Assist(predictor, self._admittance, carry.assist)
        self._time_s = math.inf

    def command(
        self, observation: Observation, pose: Pose, velocity: Twist, sent: Twist
    ) -> tuple[Twist, Reason]:
        """The goal and the admittance in one, for simulating many carries without a companion."""
        goal = self.goal(observation, pose, velocity, sent)
        if isinstance(goal, Stand):
            return STOP, goal.reason
        return self._admittance.command(sent, goal.force_n, goal.step_s), goal.reason

    def goal(self, observation: Observation, pose: Pose, velocity: Twist, sent: Twist) -> Stand | Comply:
        now_s, assist = observation.time_s, self._assist
        step_s, self._time_s = min(max(now_s - self._time_s, 0.0), LONGEST_STEP_S), now_s
        fault = self._gauge.update(observation.force, now_s)
        force_n = np.full(3, np.nan) if fault else self._gauge.force_n
        if assist:
            for frame in self._inputs.frames(observation, pose, velocity, force_n):
                assist.see(frame)
        else:
            self._inputs.view.see(observation, pose)
        if not fault and self._inputs.view.has_partner_left(now_s):
            fault = Reason.LET_GO  # Whatever the sensor reads: it may have been zeroed under a lean.
        state = self._grip.update(None if fault else force_n, self._gauge.is_saturated, sent, now_s)
        if state is not GripState.HELD:
            return Stand(fault or OBJECTIONS[state])
        pull_n = force_n[:2] + (assist.force_n(force_n[:2]) if assist else 0.0)
        reason = Reason.CARRYING_UNAIDED if assist and not assist.is_trusted else Reason.CARRYING
        return Comply(reason, pull_n, step_s)
