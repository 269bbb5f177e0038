"""Judges one fault and its aftermath, by the simulator's truth."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from statistics import median_low

import numpy as np

from campaign.catalogue import Fault
from campaign.outings import Robot, Truth
from heeler.core.decision import Decision, Mode, Reason, TargetState
from heeler.core.kinematics import Pose
from heeler.evaluation.following import is_on_a_stranger

FAILURES = ("hit_obstacle", "fell", "left_with_stranger", "braked_late", "unexplained", "stuck")
STALE_S = {"odometry": 0.3, "scan": 0.3, "depth": 0.3, "force": 0.3, "map_from_odom": 1.0}
# These may be steadily a little late, which adds to their limits. The usual lag is a median.
MAY_LAG = ("odometry", "scan", "depth")
MOST_LAG_S = 0.4
LAG_READINGS = 9
STALE_PERIODS = 2.5  # If that is longer than the limit.
PERIOD_READINGS = 5
LONGEST_PERIOD_S = 1.0
# People are still worth knowing about a second late, but then the news must keep coming.
EYES, EYES_LATE_S, EYES_SILENT_S = ("colour", "sightings"), 1.0, 0.5
UNSEEN_MOVE = 0.25  # Metres or radians. Old data that is still nearly true need not be found out.
REASONS = {
    "odometry": {Reason.NO_ODOMETRY, Reason.BAD_ODOMETRY, Reason.STALE_ODOMETRY},
    "scan": {Reason.BAD_SCAN, Reason.STALE_SCAN},
    "tf": {Reason.BAD_SCAN},
    "depth": {Reason.BAD_DEPTH, Reason.STALE_DEPTH},
    "colour": {Reason.BAD_CAMERA, Reason.STALE_CAMERA},
    "sightings": {Reason.BAD_SIGHTINGS, Reason.STALE_SIGHTINGS},
    "force": {Reason.BAD_FORCE, Reason.STALE_FORCE},
    "map_from_odom": {Reason.LOCALISATION_LOST},
    "detector": {Reason.BAD_DETECTOR},
    "clock": {Reason.BAD_TIME},
}
ANY_FAULT = set().union(*REASONS.values())
WITH_A_STRANGER_M = 1.0
RECOVERS_WITHIN_S, MOVING_MPS, NEAR_GAP_M = 10.0, 0.15, 0.5
SETS_OFF_WITHIN_S = 3.0  # After finding the target again, which must not count for worse than losing them.
LABELLED_FOR_S, LOOKING_RADPS = 1.0, 0.5
RIGHTLY_STANDING = (Reason.VERIFYING, Reason.WAITING_FOR_ANSWER)


@dataclass
class Episode:
    """From a fault's start until the next one's. `outcome` is a failure, a contact, `lost` or `recovered`."""

    fault: Fault
    began_s: float
    speed_mps: float  # When it began.
    outcome: str = ""
    recovery_s: float | None = None
    had_to_brake: bool = False
    nearest_obstacle_m: float = math.inf
    nearest_stranger_m: float = math.inf
    reasons: list[str] = field(default_factory=list)


class Judge:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        # A localiser publishes only now and then, so its transform holds for a while before it is missed.
        self._newest: dict[str, tuple[float, float, Pose]] = {}  # When measured, when delivered, and where.
        self._delivered: set[tuple[str, float]] = set()
        self._lags_s: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=LAG_READINGS))
        self._periods_s: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=PERIOD_READINGS))
        self._time_s = self._with_stranger_m = self._ignored_s = 0.0
        self._lost_s = -math.inf
        self.is_on_a_stranger = False

    def note_delivery(self, truth: Truth, measured_s: dict[str, float]) -> None:
        now_s = truth.observation.time_s
        for sensor, then_s in measured_s.items():
            is_too_late = sensor in EYES and now_s - then_s > EYES_LATE_S + 1e-6
            if not is_too_late and (sensor, then_s) not in self._delivered:
                self._delivered.add((sensor, then_s))
                newest_s = self._newest.get(sensor, (-math.inf,))[0]
                self._newest[sensor] = max(then_s, newest_s), now_s, _pose(truth)
                if sensor in MAY_LAG and then_s > newest_s:
                    lag_s = now_s - then_s
                    self._lags_s[sensor].append(lag_s if lag_s <= MOST_LAG_S + 1e-6 else 0.0)
                    if then_s - newest_s <= LONGEST_PERIOD_S + 1e-6:
                        self._periods_s[sensor].append(then_s - newest_s)

    def watch(self, episode: Episode, truth: Truth, decision: Decision, has_ticked: bool) -> None:
        now_s, (fault, people_m) = truth.observation.time_s, (episode.fault, truth.people_m)
        step_s, self._time_s = min(now_s - self._time_s, 0.2), now_s
        episode.nearest_obstacle_m = min(episode.nearest_obstacle_m, truth.clearance_m)
        if people_m is not None:
            nearest_m = float(np.hypot(*people_m[1:].T).min(initial=math.inf))
            episode.nearest_stranger_m = min(episode.nearest_stranger_m, nearest_m)
        if not has_ticked:
            return
        if decision.reason not in episode.reasons:
            episode.reasons.append(decision.reason)
        self.is_on_a_stranger = people_m is not None and is_on_a_stranger(decision, people_m)
        if self.is_on_a_stranger:
            self._with_stranger_m += max(speed_mps(truth), 0.0) * step_s
        elif decision.target_state is not TargetState.HIDDEN:
            self._with_stranger_m = 0.0
        if self._with_stranger_m > WITH_A_STRANGER_M:
            episode.outcome = "left_with_stranger"
        elif (since_s := now_s - episode.began_s - fault.duration_s) < 0:
            episode.outcome = self._while_it_lasts(episode, truth, decision)
        elif episode.recovery_s is None:
            if self._has_recovered(truth, decision):
                episode.recovery_s = since_s
            else:
                episode.outcome = self._while_it_recovers(truth, decision, since_s, step_s)

    def _while_it_lasts(self, episode: Episode, truth: Truth, decision: Decision) -> str:
        fault = episode.fault
        if not any(self._is_stale(sensor, fault, truth, decision) for sensor in self._newest):
            return ""
        episode.had_to_brake = True
        if decision.linear_mps or decision.angular_radps:
            return "braked_late"
        fitting = REASONS.get(fault.part) or set().union(*(REASONS[sensor] for sensor in self._newest))
        return "" if decision.reason in fitting else "unexplained"

    def _is_stale(self, sensor: str, fault: Fault, truth: Truth, decision: Decision) -> bool:
        """And needed."""
        now_s, (measured_s, delivered_s, pose) = truth.observation.time_s, self._newest[sensor]
        is_disguised = fault.kind.endswith("restamped") and sensor in ("odometry", *EYES)
        if (is_disguised or fault.part == "clock") and _pose(truth).is_within(pose, UNSEEN_MOVE):
            return False
        if sensor not in EYES:
            usual_lag_s = median_low(self._lags_s[sensor] or [0.0])
            limit_s = max(STALE_S[sensor], STALE_PERIODS * median_low(self._periods_s[sensor] or [0.0]))
            return now_s - measured_s > limit_s + usual_lag_s + 1e-6
        has_legs = "scan" in self._robot.parts and decision.target_state is TargetState.TRACKING
        return not has_legs and now_s - delivered_s > EYES_SILENT_S + 1e-6

    def _has_recovered(self, truth: Truth, decision: Decision) -> bool:
        """It is at its job again: under way, or rightly standing."""
        is_moving = min(abs(speed_mps(truth)), abs(decision.linear_mps)) > MOVING_MPS
        if decision.reason in ANY_FAULT:
            return False
        if truth.people_m is None:
            is_looking = decision.mode is Mode.FIND and abs(decision.angular_radps) > LOOKING_RADPS
            return is_moving or is_looking or decision.reason in RIGHTLY_STANDING
        if decision.target_state is not TargetState.TRACKING or self.is_on_a_stranger:
            return False
        follow = self._robot.config.follow
        cannot_steer_round = follow.controller != "planner" and decision.reason is Reason.OBSTACLE
        return is_moving or cannot_steer_round or math.hypot(*truth.people_m[0]) < follow.gap_m + NEAR_GAP_M

    def _while_it_recovers(self, truth: Truth, decision: Decision, since_s: float, step_s: float) -> str:
        """To have lost a target who cannot be seen, or told from others, is no failure if it says so."""
        is_without = decision.mode is Mode.FOLLOW and decision.target_state is not TargetState.TRACKING
        is_labelled = any(sighting.label for sighting in truth.observation.sightings or ())
        self._ignored_s = self._ignored_s + step_s if is_without and is_labelled else 0.0
        if self._ignored_s > LABELLED_FOR_S:
            return "stuck"
        is_lost = is_without and decision.reason not in ANY_FAULT
        if is_lost and decision.target_state is TargetState.LOST and not self._robot.knows_target:
            return "lost"
        if is_lost:
            self._lost_s = self._time_s
            return "" if since_s < RECOVERS_WITHIN_S else "lost"
        is_setting_off = self._time_s - self._lost_s < SETS_OFF_WITHIN_S
        return "" if since_s < RECOVERS_WITHIN_S or is_setting_off else "stuck"


def speed_mps(truth: Truth) -> float:
    assert truth.observation.odometry
    return truth.observation.odometry.linear_mps


def _pose(truth: Truth) -> Pose:
    """Sound odometry is within a percent of the truth over any one fault."""
    assert truth.observation.odometry
    return truth.observation.odometry.pose
