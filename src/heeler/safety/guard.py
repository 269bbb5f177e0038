"""Reviews each command: may the robot move at all, how fast, and could it still stop in time?"""

import math
import statistics
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from heeler.core.arrays import Flags, Floats
from heeler.core.config import Config
from heeler.core.decision import Person, Reason
from heeler.core.kinematics import STOP, Pose, Twist
from heeler.core.observation import Observation
from heeler.costmap.contact_layer import ContactLayer
from heeler.costmap.costmap import Costmap, Hazards
from heeler.costmap.payload import Load
from heeler.costmap.vanished_layer import VanishedLayer
from heeler.safety.payload_stopping import PayloadStoppingTest
from heeler.safety.stopping import CREEP_MPS, StoppingTest, stopping_reach_m
from heeler.sensors.health import LEAST_TIMEOUT_S, LONGEST_PERIOD_S, SensorHealth
from heeler.sensors.odometry import PoseHistory, is_sound

FIRST_TICK_S = 0.1  # Assumed until two ticks have been seen.
ONE_INSTANT = 0.05  # Metres or radians, that a robot may move within one step of a coarse clock.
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

    def __init__(self, config: Config, poses: PoseHistory) -> None:
        self._config, self._poses = config, poses
        robot = config.robot
        silent_s = max(LEAST_TIMEOUT_S, robot.command_timeout_s)
        reach_m = stopping_reach_m(robot, robot.max_linear_mps, robot.latency_s + silent_s) + 1.5
        self.costmap = Costmap(config, reach_m)
        self._bumper = ContactLayer(Reason.BUMPER, Reason.OBSTACLE, robot.footprint)
        self._cliff = ContactLayer(Reason.CLIFF, Reason.DROP_OFF, robot.footprint)
        self.vanished = VanishedLayer(robot.footprint)
        self._odometry = SensorHealth()
        self._ticks_s: deque[float] = deque(maxlen=5)
        self._time_s, self._step_s = math.nan, FIRST_TICK_S
        self._fault: Reason | None = Reason.BAD_TIME
        self._ticked_at: Pose | None = None
        self._is_armed = False
        self._reversed_m = self._not_reversing_s = 0.0
        self._test: StoppingTest | None = None
        self.sent = STOP

    def arm(self) -> None:
        self._is_armed, self._reversed_m = True, 0.0
        self._bumper.forget()
        self._cliff.forget()
        self.vanished.forget()
        self.costmap.forget_slip()

    def disarm(self) -> None:
        self._is_armed = False

    def hold(self, load: Load | None) -> None:
        """Protect a load and its partner as parts of the robot, until this is called with None."""
        self.costmap.hold(load, self._poses.at(self._time_s))

    def observe(self, observation: Observation) -> None:
        now_s, self._test = observation.time_s, None
        if not math.isfinite(now_s):
            self._fault = Reason.BAD_TIME
            return
        ran_backwards, has_stopped = now_s < self._time_s, self._clock_has_stopped(observation)
        if ran_backwards:
            self._odometry = SensorHealth()
            self.costmap.restart_clock()
        self._step_s = now_s - self._time_s if now_s >= self._time_s else FIRST_TICK_S
        self._ticks_s.append(min(self._step_s, LONGEST_PERIOD_S))
        self._time_s = now_s
        self.costmap.update(observation, self._poses)
        pose, velocity = self._poses.at(now_s), self._poses.velocity
        self._bumper.update(observation.bumper, pose, velocity)
        self._cliff.update(observation.cliff, pose, velocity)
        fault = self._odometry_fault(observation) or self.costmap.fault(now_s)
        self._fault = Reason.BAD_TIME if ran_backwards or has_stopped else fault

    def watch(self, people: Sequence[Person], target: Person | None) -> None:
        """After `observe`, say who is tracked. It keeps off the place where one of them vanishes."""
        if self._is_armed and self._fault is None and not self.costmap.load:
            pose = self._poses.at(self._time_s)
            self.vanished.update(people, target, self.costmap.sweeps, pose, self._time_s)

    @property
    def fault(self) -> Reason | None:
        """What is wrong with the clock, the odometry or a range sensor. It allows nothing meanwhile."""
        return self._fault

    def outlook(self) -> Outlook:
        robot, guard, test = self._config.robot, self._config.guard, self._stopping_test()
        top_mps = robot.max_linear_mps * self._pace
        return Outlook(
            test,
            Twist(top_mps, robot.max_angular_radps * self._pace),
            self._is_squeezed(test, forwards=True),
            min(guard.max_reverse_mps, top_mps, self._reverse_left_mps),
            guard.max_reverse_m - self._reversed_m,
            test.braking.latency_s + test.braking.hold_s,
            test.stalled.latency_s + test.stalled.hold_s,
            self._usual_tick_s,
        )

    def sees_clear(self, points_m: Floats) -> Flags:
        """Which places of the odometry frame the latest readings look straight through."""
        return self.costmap.sees_clear(points_m)

    def review(self, wanted: Twist, job_fault: Reason | None = None) -> Verdict:
        """`job_fault` is of a sensor that the job needs, though the guard does not."""
        verdict = self._judge(wanted, self._fault or job_fault)
        self._count_reversing(wanted, verdict.command)
        self.sent = verdict.command
        return verdict

    def _clock_has_stopped(self, observation: Observation) -> bool:
        """Then nothing would ever grow stale, and no command could change. Only motion shows it."""
        odometry = observation.odometry
        pose = odometry.pose if odometry and is_sound(odometry) else None
        if observation.time_s != self._time_s:
            self._ticked_at = pose
        return bool(pose and self._ticked_at and not pose.is_within(self._ticked_at, ONE_INSTANT))

    def _odometry_fault(self, observation: Observation) -> Reason | None:
        if observation.odometry is None:
            return Reason.NO_ODOMETRY
        if not is_sound(observation.odometry):
            return Reason.BAD_ODOMETRY
        self._odometry.accept(observation.odometry.measured_s(self._time_s), self._time_s)
        return Reason.STALE_ODOMETRY if self._odometry.is_stale(self._time_s) else None

    def _judge(self, wanted: Twist, fault: Reason | None) -> Verdict:
        # A halt is zero at once, not a ramp: the next tick may never come.
        if not self._is_armed:
            return Verdict(STOP, Reason.NOT_STARTED, halted=True)
        if fault or not wanted.is_finite():
            return Verdict(STOP, fault or Reason.BAD_COMMAND, halted=True)
        contacts = [contact for contact in (self._bumper, self._cliff) if contact.is_active]
        for contact in contacts:
            if not (contact.backs_off(wanted) and (self.sent == STOP or contact.backs_off(self.sent))):
                return Verdict(STOP, contact.reason, halted=True)
        test = self._stopping_test()
        limited, limit = self._limit_speed(wanted, test, contacts[0].reason if contacts else None)
        verdict = self._keep_clear(limited, test)
        return verdict if verdict.reason else Verdict(verdict.command, limit)

    @property
    def _pace(self) -> float:
        """A slower sensor may be silent for longer, so the robot covers no more ground meanwhile."""
        return LEAST_TIMEOUT_S / max(self.costmap.longest_timeout_s, self._odometry.timeout_s)

    @property
    def _usual_tick_s(self) -> float:
        return statistics.median(self._ticks_s)

    @property
    def _computing_s(self) -> float:
        """Ticks may be slow because a heavy detector fills them, and then each command leaves that late."""
        return max(0.0, self._usual_tick_s - FIRST_TICK_S - 1e-6)

    @property
    def _odometry_age_s(self) -> float:
        """Bounded, as a planner asks even while the odometry is stale or missing."""
        age_s = self._time_s - self._odometry.stamp_s
        return min(age_s, self._odometry.timeout_s) if age_s > 0 else 0.0

    @property
    def _reverse_left_mps(self) -> float:
        """The speed from which it still stops within what is left of `max_reverse_m`."""
        guard, left_m = self._config.guard, self._config.guard.max_reverse_m - self._reversed_m
        reaction_s = max(self._ticks_s) + guard.max_reverse_mps / self._config.robot.max_linear_accel_mps2
        return left_m / reaction_s * (left_m > 0.02)

    def _is_squeezed(self, test: StoppingTest, forwards: bool) -> bool:
        """Held to a creep by someone at its heels, the robot would never get away from them."""
        room_m = test.room_ahead_m if forwards else test.room_m
        return room_m < 0.8 * self._config.guard.margin_m

    def _stopping_test(self) -> StoppingTest:
        self._test = self._test or self._new_stopping_test()
        return self._test

    def _new_stopping_test(self) -> StoppingTest:
        load = self.costmap.load
        lying = Hazards(Reason.MAY_HAVE_FALLEN, self.vanished.points_m, margin_m=self._config.guard.margin_m)
        late_s = self._odometry_age_s + self._computing_s + max(0.0, self.costmap.least_lag_s - FIRST_TICK_S)
        return (partial(PayloadStoppingTest, load) if load else StoppingTest)(
            [*self.costmap.hazards(), self._bumper.hazards, self._cliff.hazards, lying],
            self.costmap.changes_m,
            self._poses.at(self._time_s),
            self._poses.velocity,
            latency_s=self._config.robot.latency_s + late_s,
            hold_s=max(self._ticks_s),
            config=self._config,
        )

    def _limit_speed(
        self, wanted: Twist, test: StoppingTest, contact: Reason | None
    ) -> tuple[Twist, Reason | None]:
        robot, guard, pace = self._config.robot, self._config.guard, self._pace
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
        top = np.abs(sent) + most * min(self._step_s, 2 * self._usual_tick_s)
        most *= self._step_s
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
        self._not_reversing_s = 0.0 if wanted.linear_mps < 0 else self._not_reversing_s + self._step_s
        travel_m = command.linear_mps * min(self._step_s, LONGEST_PERIOD_S)
        self._reversed_m = (
            0.0 if self._not_reversing_s > REVERSE_REST_S else max(0.0, self._reversed_m - travel_m)
        )


def _twist(values: Floats) -> Twist:
    return Twist(float(values[0]) + 0.0, float(values[1]) + 0.0)  # Adding zero turns -0.0 into 0.0.
