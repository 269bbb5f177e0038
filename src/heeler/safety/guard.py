"""Reviews each command: may the robot move at all, how fast, and could it still stop in time?"""

import math
from typing import NamedTuple

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.decision import Reason
from heeler.core.kinematics import STOP, Twist
from heeler.core.observation import Observation
from heeler.costmap.costmap import Costmap
from heeler.safety.payload_stopping import PayloadStoppingTest
from heeler.safety.stopping import CREEP_MPS, StoppingTest
from heeler.sensors.frame import Frame
from heeler.sensors.health import LONGEST_PERIOD_S

REVERSE_REST_S = 3.0
SHARES = np.linspace(1, 0, 9)[:, None]


class Verdict(NamedTuple):
    command: Twist
    reason: Reason | None = None  # Why it is not what was wanted, ordinary limits aside.
    halted: bool = False  # Nothing at all would have been allowed.
    needs_look: bool = False  # It is held by a place that no sensor has in view.


class Outlook(NamedTuple):
    """What the guard knows and will allow at this tick, for a planner."""

    test: StoppingTest
    top: Twist
    is_squeezed: bool  # Then it may only creep.
    top_reverse_mps: float
    reverse_left_m: float
    reaction_s: float  # From now until braking would begin.
    stalled_reaction_s: float  # The same if ticks stall, which holds for what stands still.
    tick_s: float

    def points_m(self, reason: Reason) -> Floats:
        """The hazards of one kind, (n, 2) in the odometry frame."""
        return np.concatenate(
            [group.points_m[: None if group.reason is reason else 0] for group in self.test.hazards]
        )


class Guard:
    """Call `observe` and then `review` once a tick."""

    def __init__(self, config: Config, costmap: Costmap) -> None:
        self._config, self._costmap = config, costmap
        self._frame = Frame(Observation(math.nan), fault=Reason.BAD_TIME)
        self._is_armed = False
        self._reversed_m = self._not_reversing_s = 0.0
        self._test: StoppingTest | None = None
        self.sent = STOP

    def arm(self) -> None:
        self._is_armed = True
        self._reversed_m = 0.0

    def disarm(self) -> None:
        self._is_armed = False

    def observe(self, frame: Frame) -> None:
        self._frame = frame
        self._test = None

    def outlook(self) -> Outlook:
        robot, guard, test = self._config.robot, self._config.guard, self._stopping_test()
        top_mps = robot.max_linear_mps * self._frame.pace
        return Outlook(
            test,
            Twist(top_mps, robot.max_angular_radps * self._frame.pace),
            self._is_squeezed(test, forwards=True),
            min(guard.max_reverse_mps, top_mps, self._reverse_left_mps),
            guard.max_reverse_m - self._reversed_m,
            sum(test.reaction),
            sum(test.stalled),
            self._frame.ticks.usual_s,
        )

    def review(self, wanted: Twist, job_fault: Reason | None = None) -> Verdict:
        """`job_fault` is of a sensor that the job needs, though the guard does not."""
        verdict = self._judge(wanted, self._frame.fault or job_fault)
        self._count_reversing(wanted, verdict.command)
        self.sent = verdict.command
        return verdict

    def _judge(self, wanted: Twist, fault: Reason | None) -> Verdict:
        # A halt is zero at once, not a ramp: the next tick may never come.
        if not self._is_armed:
            return Verdict(STOP, Reason.NOT_STARTED, halted=True)
        if fault or not wanted.is_finite():
            return Verdict(STOP, fault or Reason.BAD_COMMAND, halted=True)
        contacts = self._costmap.contacts
        for contact in contacts:
            if not (contact.backs_off(wanted) and (self.sent == STOP or contact.backs_off(self.sent))):
                return Verdict(STOP, contact.reason, halted=True)
        test = self._stopping_test()
        limited, limit = self._limit_speed(wanted, test, contacts[0].reason if contacts else None)
        verdict = self._keep_clear(limited, test)
        return verdict if verdict.reason else Verdict(verdict.command, limit)

    @property
    def _reverse_left_mps(self) -> float:
        """The speed from which it still stops within what is left of `max_reverse_m`."""
        guard, left_m = self._config.guard, self._config.guard.max_reverse_m - self._reversed_m
        reaction_s = self._frame.ticks.longest_s + self._config.robot.motion_model.braking_s(
            Twist(guard.max_reverse_mps)
        )
        return left_m / reaction_s * (left_m > 0.02)

    def _is_squeezed(self, test: StoppingTest, forwards: bool) -> bool:
        """Held to a creep by someone at its heels, the robot would never get away from them."""
        room_m = test.room_ahead_m if forwards else test.room_m
        return room_m < 0.8 * self._config.guard.margin_m

    def _stopping_test(self) -> StoppingTest:
        self._test = self._test or self._new_stopping_test()
        return self._test

    def _new_stopping_test(self) -> StoppingTest:
        hazards, load = self._costmap.hazards(), self._costmap.load
        if load:
            return PayloadStoppingTest(load, hazards, self._frame, self._config)
        return StoppingTest(hazards, self._frame, self._config)

    def _limit_speed(
        self, wanted: Twist, test: StoppingTest, contact: Reason | None
    ) -> tuple[Twist, Reason | None]:
        robot, guard, pace = self._config.robot, self._config.guard, self._frame.pace
        limits_mps: list[tuple[float, Reason | None]] = [
            (robot.max_linear_mps, None),
            (robot.max_linear_mps * pace, Reason.SLOW_SENSOR),
        ]
        if contact or self._is_squeezed(test, forwards=wanted.linear_mps > 0):
            limits_mps.append((CREEP_MPS, contact or Reason.OBSTACLE))
        if wanted.linear_mps < 0:
            limits_mps += [
                (guard.max_reverse_mps, None),
                (self._reverse_left_mps, Reason.REVERSE_LIMIT),
            ]
        top_mps, reason = min(limits_mps, key=lambda limit: limit[0])
        top = np.array([abs(top_mps), 0.0 if contact else robot.max_angular_radps * pace])
        return _twist(np.clip(wanted, -top, top)), reason if abs(wanted.linear_mps) > top_mps else contact

    def _keep_clear(self, wanted: Twist, test: StoppingTest) -> Verdict:
        """The command nearest to `wanted`, within reach of the last one, that passes the test."""
        robot, sent = self._config.robot, np.array(self.sent)
        most = np.array([robot.max_linear_accel_mps2, robot.max_angular_accel_radps2])
        # A stalled tick earns no jump in speed, but braking must keep up however ticks are spaced.
        top = np.abs(sent) + most * min(self._frame.ticks.step_s, 2 * self._frame.ticks.usual_s)
        most *= self._frame.ticks.step_s
        reachable = np.clip(np.clip(wanted, sent - most, sent + most), -top, top)
        _, [hazard] = test.shortfalls_m(reachable[None])
        if hazard is None:
            return Verdict(_twist(reachable))

        hard = np.clip(0.0, sent - most, sent + most)
        along_arc = sent * max(0.0, 1 - float((most / np.maximum(np.abs(sent), 1e-12)).min()))
        still_turning = np.array([hard[0], reachable[1]])
        slower = [SHARES * reachable + (1 - SHARES) * slowest for slowest in (still_turning, along_arc)]
        options = np.vstack([np.stack(slower, axis=1).reshape(-1, 2), hard])
        shortfalls_m, _ = test.shortfalls_m(options)
        best_brake_m = shortfalls_m[-2:].min()
        if best_brake_m >= self._config.guard.margin_m and hazard.reason is not Reason.UNSEEN_SPACE:
            # Braking within the limits is too late, so ask for all that the base has.
            return Verdict(STOP, hazard.reason)
        # Noise in the odometry can make even braking fall a hair short. What does no worse is allowed.
        first = 0 if best_brake_m < 0.005 else len(options) - 2
        command = options[first + np.argmax(shortfalls_m[first:] <= best_brake_m + 1e-7)]
        return Verdict(_twist(command), hazard.reason, needs_look=hazard.needs_look)

    def _count_reversing(self, wanted: Twist, command: Twist) -> None:
        """Driving forward earns reversing back, and so does leaving off for a while."""
        self._not_reversing_s = (
            0.0 if wanted.linear_mps < 0 else self._not_reversing_s + self._frame.ticks.step_s
        )
        travel_m = command.linear_mps * min(self._frame.ticks.step_s, LONGEST_PERIOD_S)
        self._reversed_m = (
            0.0 if self._not_reversing_s > REVERSE_REST_S else max(0.0, self._reversed_m - travel_m)
        )


def _twist(values: Floats) -> Twist:
    return Twist(float(values[0]) + 0.0, float(values[1]) + 0.0)  # Adding zero turns -0.0 into 0.0.
