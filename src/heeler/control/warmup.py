"""Runs a spare guard and a spare planner, so that Numba compiles now and not while the robot moves."""

import math

import numpy as np

from heeler.control.controller import Situation
from heeler.control.planner.planner import Planner
from heeler.core.config import Config
from heeler.core.decision import Person
from heeler.core.kinematics import STOP, Pose, Twist
from heeler.core.observation import DepthImage, Mount, Observation, Odometry, PointCloud, Scan
from heeler.costmap.costmap import Costmap
from heeler.safety.guard import Guard, Outlook
from heeler.sensors.frame import Sensors
from heeler.world.system_id import SystemIdentifier


def rehearse_driving(config: Config) -> None:
    sensors, costmap = Sensors(config), Costmap(config)
    guard = Guard(config, costmap)
    guard.arm()
    mount = Mount(z_m=0.5)
    scan = Scan(np.full(8, 9.0), 0.0, math.tau / 8, 10.0)
    depth = DepthImage(np.ones((8, 8)), mount=mount)
    cloud = PointCloud(np.full((8, 3), 9.0), mount=mount)
    frame = sensors.validate(Observation(0.0, Odometry(), scan, depth=depth, cloud=cloud), STOP)
    costmap.update(frame)
    costmap.sees_clear(np.zeros((1, 2)))
    guard.observe(frame)
    guard.review(Twist(0.1, 0.0))
    _rehearse_planning(config, guard.outlook())


def _rehearse_planning(config: Config, outlook: Outlook) -> None:
    learner = SystemIdentifier(config.robot)
    for time_s in (0.0, 0.1):
        learner.update(time_s, STOP, STOP)
    response = learner.response._replace(in_flight=((0.1, STOP),))
    for away_mps in (1.0, -1.0):
        target = Person(0, 2.0, 0.0, away_mps, 0.0, 0.0)
        Planner(config).command(
            Situation(
                0.0, 0.0, Pose(), STOP, STOP, target, (), 1.0, "left", outlook=outlook, response=response
            )
        )
