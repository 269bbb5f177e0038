"""Where the robot is on the map, by its own localiser, and whether that can be trusted."""

import math
from collections.abc import Mapping

import numpy as np

from heeler.core.config import Config
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose
from heeler.sensors.frame import Frame
from heeler.sensors.odometry import is_sound
from heeler.sensors.range_sensors import SensorKey
from heeler.sensors.scan_motion import Placed
from heeler.sensors.sweep import Sweep

CHECK_EVERY_S = 0.29
CHECKED_RAYS, CHECKED_M = 60, 6.0
FITS_WITHIN_M = 0.3
FEWEST_FITTING, MOST_PIERCING = 0.3, 0.25  # Of the rays. People and new furniture only make rays shorter.
MISFIT_FOR_S = 1.0


class Localisation:
    def __init__(self, config: Config) -> None:
        self._within_s = config.find.localised_within_s
        self._given_s = self._checked_s = -math.inf
        self._misfit_since_s = math.inf
        self._map_from_steady = Pose()

    def update(self, frame: Frame, lidars: Mapping[SensorKey, Placed], grid: Grid | None) -> Pose | None:
        """The robot's place, or None while it is lost.

        With a `grid`, the scans must also fit it: a localiser that has gone wrong seldom says so.
        """
        now_s = frame.time_s
        self._take_transform(frame)
        if not 0 <= now_s - self._given_s <= self._within_s:
            return None
        if grid is None:
            self._misfit_since_s = math.inf
        elif not 0 <= now_s - self._checked_s < CHECK_EVERY_S:
            self._checked_s = now_s
            fits = all(
                _fits(sweep, self._map_from_steady.compose(pose), grid) for sweep, pose, _ in lidars.values()
            )
            self._misfit_since_s = math.inf if fits else min(self._misfit_since_s, now_s)
        if now_s - self._misfit_since_s >= MISFIT_FOR_S:
            return None
        return self._map_from_steady.compose(frame.pose)

    def _take_transform(self, frame: Frame) -> None:
        """By way of the robot, as the frame of its steady pose does not jump when the odometry is reset."""
        given, odometry = frame.observation.map_from_odom, frame.observation.odometry
        if given is not None and all(abs(value) < 1e8 for value in given) and odometry and is_sound(odometry):
            robot = Pose(*given).compose(odometry.pose)
            age_s = min(max(frame.time_s - odometry.measured_s(frame.time_s), 0.0), 0.5)
            self._map_from_steady = robot.moved(frame.velocity, age_s).compose(frame.pose.inverse())
            self._given_s = frame.time_s


def _fits(sweep: Sweep, pose: Pose, grid: Grid) -> bool:
    """False if few rays end at the map's walls, and many end at something beyond them."""
    hits_m = sweep.hits_m[:: max(1, len(sweep.hits_m) // CHECKED_RAYS), :2] - sweep.origin_m[:2]
    if len(hits_m) < 10:
        return True
    bearings_rad = np.arctan2(hits_m[:, 1], hits_m[:, 0]) + pose.yaw_rad
    mapped_m = grid.cast(pose.to_parent(sweep.origin_m[:2]), bearings_rad, CHECKED_M)
    beyond_m = np.minimum(np.hypot(*hits_m.T), CHECKED_M) - np.minimum(mapped_m, CHECKED_M)
    fitting, piercing = np.mean(np.abs(beyond_m) <= FITS_WITHIN_M), np.mean(beyond_m > FITS_WITHIN_M)
    return bool(fitting >= FEWEST_FITTING or piercing <= MOST_PIERCING)
