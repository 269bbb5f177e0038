"""A differential drive that answers late, slowly and not quite to scale, with drifting odometry."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from heeler.core.config.robot import RobotConfig
from heeler.core.kinematics import STOP, Pose, Twist, approach
from heeler.core.observation import Odometry

SUBSTEPS = 4


@dataclass(frozen=True)
class DriveModel:
    delay_s: float = 0.1
    lag_s: float = 0.15  # time constant
    linear_gain: float = 1.0
    angular_gain: float = 1.0
    drift: float = 0.01  # Spread of the odometry's scale errors, and of its veer in radians a metre.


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
        model, robot, step_s = self.model, self._robot, duration_s / SUBSTEPS
        self._in_flight.append((self._time_s + model.delay_s, command))
        share = 1 - math.exp(-step_s / max(model.lag_s, 1e-9))
        for _ in range(SUBSTEPS):
            while self._in_flight and self._in_flight[0][0] < self._time_s + step_s / 2:
                self._obeyed = self._in_flight.popleft()[1]
            (linear, angular), (linear_goal, angular_goal) = self.velocity, self._obeyed
            self.velocity = Twist(
                approach(
                    linear,
                    linear + share * (model.linear_gain * linear_goal - linear),
                    robot.max_linear_accel_mps2 * step_s,
                ),
                approach(
                    angular,
                    angular + share * (model.angular_gain * angular_goal - angular),
                    robot.max_angular_accel_radps2 * step_s,
                ),
            )
            self.pose = self.pose.moved(self.velocity, step_s)
            self._odometry_pose = self._odometry_pose.moved(self._measured(), step_s)
            self._time_s += step_s

    def _measured(self) -> Twist:
        linear_mps, angular_radps = self.velocity
        return Twist(
            linear_mps * self._linear_scale,
            angular_radps * self._angular_scale + linear_mps * self._veer_radpm,
        )
