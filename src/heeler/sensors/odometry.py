"""The robot's recent poses, in an odometry frame that never jumps."""

import math
from bisect import bisect_right
from collections import deque
from typing import NamedTuple

from heeler.core.config.robot import RobotConfig
from heeler.core.kinematics import STOP, Pose, Twist, wrap
from heeler.core.observation import Odometry

HISTORY_S = 3.0
MOST_EXTRAPOLATION_S = 0.5
CHECKED_S = 0.19  # The slowest encoders are read five times a second.
ABSURD = Twist(10.0, 30.0)
SPEED_SLACK = 0.1  # In m/s or rad/s.


def is_sound(odometry: Odometry) -> bool:
    """False for NaN and infinity too. An absurd speed is not, as the poses can stand in for it."""
    values = (odometry.x_m, odometry.y_m, odometry.yaw_rad, odometry.linear_mps, odometry.angular_radps)
    return all(abs(value) < 1e8 for value in values)


class Correction(NamedTuple):
    """Odometry is back after a gap, in which places were reckoned from a guessed pose."""

    true_from_guessed: Pose
    since_s: float  # From when the guess was nearer to its last error than to none.


class Sample(NamedTuple):
    stamp_s: float
    pose: Pose
    velocity: Twist  # As reported.


class PoseHistory:
    """Without odometry the pose stays put, so that everything lives in the robot's frame."""

    def __init__(self, robot: RobotConfig) -> None:
        self._robot = robot
        self._history: deque[Sample] = deque()
        self._steady_from_raw = Pose()
        self.velocity = STOP  # As reported, unless the poses contradict that.
        self.correction: Correction | None = None  # Of the last update.

    @property
    def is_known(self) -> bool:
        return bool(self._history)

    def update(self, odometry: Odometry | None, time_s: float) -> None:
        self.correction = None
        if self._history and time_s < self._history[-1].stamp_s:  # The clock was set back.
            self._history = deque([Sample(time_s - 0.1, self._history[-1].pose, STOP)])
            self.velocity = STOP
        if (
            odometry is None
            or not is_sound(odometry)
            or not abs(odometry.measured_s(time_s) - time_s) < HISTORY_S
        ):
            return
        stamp_s = min(odometry.measured_s(time_s), time_s)
        if self._history and stamp_s < self._history[-1].stamp_s:
            return
        raw = odometry.pose
        if self._history and self._jumped(self._steady_from_raw.compose(raw), stamp_s):
            # A reset must not move the obstacles and people that are remembered in this frame.
            self._steady_from_raw = self.at(stamp_s).compose(raw.inverse())
        last_s = self._history[-1].stamp_s if self._history else stamp_s
        guessed = self.at(time_s) if stamp_s - last_s > MOST_EXTRAPOLATION_S else None
        if self._history and stamp_s == last_s:
            self._history.pop()
        while self._history and self._history[0].stamp_s < stamp_s - HISTORY_S:
            self._history.popleft()
        reported = Twist(float(odometry.linear_mps), float(odometry.angular_radps))
        if abs(reported.linear_mps) > ABSURD.linear_mps or abs(reported.angular_radps) > ABSURD.angular_radps:
            reported = self.velocity  # As from a TurtleBot3, whenever its heading wraps.
        self._history.append(Sample(stamp_s, self._steady_from_raw.compose(raw), reported))
        self.velocity = self._checked(reported)
        if guessed is not None:
            self.correction = Correction(self.at(time_s).compose(guessed.inverse()), (last_s + stamp_s) / 2)

    def at(self, time_s: float) -> Pose:
        """The pose at a recent time: between two readings, or carried on from the nearest."""
        if not self._history:
            return Pose()
        later = bisect_right(self._history, time_s, key=lambda sample: sample.stamp_s)
        start = self._history[max(later - 1, 0)]
        ahead_s = time_s - start.stamp_s
        if 0 < later < len(self._history):
            end = self._history[later]
            return start.pose.towards(end.pose, ahead_s / (end.stamp_s - start.stamp_s))
        velocity = self.velocity if later else start.velocity
        return start.pose.moved(velocity, max(-MOST_EXTRAPOLATION_S, min(ahead_s, MOST_EXTRAPOLATION_S)))

    def moved(self, start_s: float, duration_s: float) -> Pose | None:
        """Where the robot was at the end of a span, as seen from where it was at the start."""
        return self.at(start_s).inverse().compose(self.at(start_s + duration_s)) if duration_s else None

    def _checked(self, reported: Twist) -> Twist:
        """Some drivers report their speed as spikes and zeros, or not at all. Their poses are still right."""
        last = self._history[-1]
        earlier = (sample for sample in reversed(self._history) if sample.stamp_s <= last.stamp_s - CHECKED_S)
        first = next(earlier, self._history[0])
        if not 0 < (span_s := last.stamp_s - first.stamp_s) <= MOST_EXTRAPOLATION_S + CHECKED_S:
            return reported
        turn_rad = wrap(last.pose.yaw_rad - first.pose.yaw_rad)
        midway = first.pose._replace(yaw_rad=first.pose.yaw_rad + turn_rad / 2)
        by_poses = Twist(float(midway.to_local(last.pose.position_m)[0]) / span_s, turn_rad / span_s)
        accels = (self._robot.max_linear_accel_mps2, self._robot.max_angular_accel_radps2)
        # The poses give the mean over the span, which the present speed can differ from by so much.
        agree = all(
            abs(said - shown) <= accel * span_s + SPEED_SLACK
            for said, shown, accel in zip(reported, by_poses, accels, strict=True)
        )
        return reported if agree or last.pose == first.pose else by_poses

    def _jumped(self, pose: Pose, stamp_s: float) -> bool:
        last_s, last, _ = self._history[-1]
        velocity = self.velocity
        top_mps = max(self._robot.max_linear_mps, abs(velocity.linear_mps))
        top_radps = max(self._robot.max_angular_radps, abs(velocity.angular_radps))
        return math.dist(pose[:2], last[:2]) > 0.15 + 1.5 * top_mps * (stamp_s - last_s) or abs(
            wrap(pose.yaw_rad - last.yaw_rad)
        ) > 0.3 + 1.5 * top_radps * (stamp_s - last_s)
