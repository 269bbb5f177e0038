"""Where the robot is on the map, by its own localiser, and whether that can be trusted."""

import math

import numpy as np

from heeler.behaviours.job import WorldState
from heeler.core.config import Config
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose
from heeler.sensors.lidar import LidarReader
from heeler.sensors.odometry import is_sound
from heeler.sensors.sweep import Sweep

SWEEP_EVERY_S = 0.29
CHECKED_RAYS, CHECKED_M = 60, 6.0
FITS_WITHIN_M = 0.3
FEWEST_FITTING, MOST_PIERCING = 0.3, 0.25  # Of the rays. People and new furniture only make rays shorter.
MISFIT_FOR_S = 1.0


class Localisation:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._readers: dict[int, LidarReader] = {}
        self._given_s = self._swept_s = -math.inf
        self._fitted_s = math.inf
        self._map_from_steady = Pose()
        self.pose: Pose | None = None  # None while it is lost.
        self.sweeps: dict[int, Sweep] = {}  # By lidar, at the few ticks a second at which they are read.

    def update(self, present: WorldState, grid: Grid | None) -> None:
        """With a `grid`, the scans must also fit it: a localiser that has gone wrong seldom says so."""
        now_s, given, odometry = (
            present.time_s,
            present.observation.map_from_odom,
            present.observation.odometry,
        )
        if given is not None and all(abs(value) < 1e8 for value in given) and odometry and is_sound(odometry):
            robot = Pose(*given).compose(odometry.pose)
            age_s = min(max(now_s - odometry.measured_s(now_s), 0.0), 0.5)
            self._map_from_steady = robot.moved(present.velocity, age_s).compose(present.pose.inverse())
            self._given_s = now_s
        self.pose, self.sweeps = None, {}
        if not 0 <= now_s - self._given_s <= self._config.find.localised_within_s:
            return
        pose = self._map_from_steady.compose(present.pose)
        if grid is None:
            self._fitted_s = math.inf
        elif present.observation.scans and not 0 <= now_s - self._swept_s < SWEEP_EVERY_S:
            self._sweep(present)
            fits = all(_fits(sweep, pose, grid) for sweep in self.sweeps.values())
            self._fitted_s = math.inf if fits else min(self._fitted_s, now_s)
        self.pose = pose if now_s - self._fitted_s < MISFIT_FOR_S else None

    def _sweep(self, present: WorldState) -> None:
        self._swept_s = present.time_s
        for index, scan in enumerate(present.observation.scans):
            if index not in self._readers:
                self._readers[index] = LidarReader(self._config)
            if sweep := self._readers[index].read(scan):
                self.sweeps[index] = sweep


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
