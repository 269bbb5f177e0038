"""A differential drive that answers late, slowly and not quite to scale, with drifting odometry."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from heeler.core.config.robot import RobotConfig
from heeler.core.kinematics import STOP, Pose, Twist
from heeler.core.motion_model import MotionModel, respond
from heeler.core.observation import Odometry

SUBSTEPS = 4


@dataclass(frozen=True)
class DriveModel:
    delay_s: float = 0.1
    lag_s: float = 0.15  # time constant
    linear_gain: float = 1.0
    angular_gain: float = 1.0
    drift: float = 0.01  # Spread of the odometry's scale errors, and of its veer in radians a metre.
    dead_band: Twist = STOP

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
        self.pose, self.velocity, self.model = pose, STOP, model
        self._robot = robot
        self._linear_scale, self._angular_scale = (1 + rng.normal(0, model.drift, 2)).tolist()
        self._veer_radpm = rng.normal(0, model.drift)
        self._odometry_pose, self._time_s, self._obeyed = Pose(), 0.0, STOP
        self._in_flight: deque[tuple[float, Twist]] = deque()

    @property
    def odometry(self) -> Odometry:
        return Odometry(*self._odometry_pose, *self._measured())

    def drive(self, command: Twist, duration_s: float) -> None:
        motion = self.model.of(self._robot)
        step_s = duration_s / SUBSTEPS
        self._in_flight.append((self._time_s + motion.delay_s, Twist(*map(float, command))))
        for _ in range(SUBSTEPS):
            while self._in_flight and self._in_flight[0][0] < self._time_s + step_s / 2:
                self._obeyed = self._in_flight.popleft()[1]
            self.velocity = Twist(*respond(motion, *self.velocity, self._obeyed, step_s))
            self.pose = self.pose.moved(self.velocity, step_s)
            self._odometry_pose = self._odometry_pose.moved(self._measured(), step_s)
            self._time_s += step_s

    def _measured(self) -> Twist:
        linear_mps, angular_radps = self.velocity
        return Twist(
            linear_mps * self._linear_scale,
            angular_radps * self._angular_scale + linear_mps * self._veer_radpm,
        )
