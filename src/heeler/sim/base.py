"""A differential drive that answers late, slowly and not quite to scale, with drifting odometry."""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from heeler.core.config.robot import RobotConfig
from heeler.core.kinematics import STOP, Pose, Twist
from heeler.core.motion_model import MotionModel, respond
from heeler.core.observation import Odometry
from heeler.sim.flaws import Flaws

SUBSTEPS = 4
SLIP_S = 0.7  # For which the floor keeps its grip.
TURNING_SLIP = 2.0  # Wheels scrub in a turn.
PITCH_S = 0.1  # The suspension's time constant.


@dataclass(frozen=True)
class DriveModel:
    delay_s: float = 0.1
    lag_s: float = 0.15  # time constant
    linear_gain: float = 1.0
    angular_gain: float = 1.0
    drift: float = 0.01  # Spread of the odometry's scale errors, and of its veer in radians a metre.
    dead_band: Twist = STOP
    slip: float = 0.0
    pitch_rad_per_mps2: float = 0.0

    def with_flaws(self, flaws: Flaws) -> "DriveModel":
        dead_band = Twist(*map(max, self.dead_band, flaws.dead_band))
        return replace(
            self, dead_band=dead_band, slip=flaws.slip, pitch_rad_per_mps2=flaws.pitch_rad_per_mps2
        )

    def of(self, robot: RobotConfig) -> MotionModel:
        return robot.motion_model._replace(
            delay_s=float(self.delay_s),
            lag_s=float(self.lag_s),
            linear_gain=float(self.linear_gain),
            angular_gain=float(self.angular_gain),
            dead_band=self.dead_band,
        )


class Base:
    def __init__(self, pose: Pose, robot: RobotConfig, model: DriveModel, rng: np.random.Generator) -> None:
        self.pose = pose
        self.velocity = STOP
        self.pitch_rad = 0.0  # Positive is nose down.
        self.model = model
        self.odometry_pose = Pose()
        self.substeps: list[tuple[Pose, Twist]] = []  # Of the last drive.
        self._robot = robot
        self._rng = rng
        self._linear_scale, self._angular_scale = (1 + rng.normal(0, model.drift, 2)).tolist()
        self._veer_radpm = rng.normal(0, model.drift)
        self._slip = model.slip
        self._time_s = 0.0
        self._obeyed = STOP
        self._in_flight: deque[tuple[float, Twist]] = deque()

    @property
    def odometry(self) -> Odometry:
        return Odometry(*self.odometry_pose, *self.odometry_velocity)

    @property
    def odometry_velocity(self) -> Twist:
        linear_mps, angular_radps = self.velocity
        return Twist(
            linear_mps * (self._linear_scale + self._slip),
            angular_radps * (self._angular_scale + TURNING_SLIP * self._slip) + linear_mps * self._veer_radpm,
        )

    def drive(self, command: Twist, duration_s: float) -> None:
        motion = self.model.of(self._robot)
        step_s = duration_s / SUBSTEPS
        self._in_flight.append((self._time_s + motion.delay_s, Twist(*map(float, command))))
        self._change_grip(duration_s)
        self.substeps = []
        for _ in range(SUBSTEPS):
            while self._in_flight and self._in_flight[0][0] < self._time_s + step_s / 2:
                self._obeyed = self._in_flight.popleft()[1]
            velocity = Twist(*respond(motion, *self.velocity, self._obeyed, step_s))
            self._pitch((velocity.linear_mps - self.velocity.linear_mps) / step_s, step_s)
            self.velocity = velocity
            self.pose = self.pose.moved(velocity, step_s)
            self.odometry_pose = self.odometry_pose.moved(self.odometry_velocity, step_s)
            self.substeps.append((self.pose, velocity))
            self._time_s += step_s

    def _change_grip(self, duration_s: float) -> None:
        """An Ornstein-Uhlenbeck process, whose mean and spread are both the model's slip."""
        if usual := self.model.slip:
            kept = math.exp(-duration_s / SLIP_S)
            self._slip = self._rng.normal(usual + kept * (self._slip - usual), usual * math.sqrt(1 - kept**2))

    def _pitch(self, linear_mps2: float, step_s: float) -> None:
        settled_rad = -self.model.pitch_rad_per_mps2 * linear_mps2
        self.pitch_rad += (settled_rad - self.pitch_rad) * step_s / (PITCH_S + step_s)
