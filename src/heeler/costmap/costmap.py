"""Takes in the range sensors, and says what the robot must keep off."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from heeler.core.arrays import Flags, Floats
from heeler.core.camera import Camera
from heeler.core.config import Config
from heeler.core.decision import Reason
from heeler.core.kinematics import Pose
from heeler.core.observation import DepthImage, Observation, Scan
from heeler.costmap.cliff_layer import CliffLayer
from heeler.costmap.observed_layer import ObservedLayer
from heeler.costmap.obstacle_layer import ObstacleLayer
from heeler.costmap.payload import Load, laden_reach_m
from heeler.sensors.depth import read_depth
from heeler.sensors.health import LEAST_TIMEOUT_S, SensorHealth
from heeler.sensors.lidar import LidarReader
from heeler.sensors.odometry import PoseHistory
from heeler.sensors.scan_motion import Placed, ScanMotion
from heeler.sensors.sweep import Sweep, sees_through

PLANNING_REACH_M = 5.0  # A planner looks further ahead than the guard needs to.


class Hazards(NamedTuple):
    """Points (n, 2) in the odometry frame, and the reason to give if they hold the robot back."""

    reason: Reason
    points_m: Floats
    needs_look: bool = False  # Whether turning a sensor towards them might clear them.
    margin_m: float = 0.0  # If they need more room than an obstacle does.


@dataclass
class _Sensor:
    when_bad: Reason
    when_stale: Reason
    obstacles: ObstacleLayer
    lidar: LidarReader
    freshness: SensorHealth = field(default_factory=SensorHealth)
    motion: ScanMotion = field(default_factory=ScanMotion)
    is_bad: bool = False
    latest: Placed | None = None


class Costmap:
    def __init__(self, config: Config, reach_m: float) -> None:
        self._config, self._reach_m = config, reach_m
        self._sensors: dict[tuple[type, str | int], _Sensor] = {}
        self._observed: ObservedLayer | None = None
        self._cliffs = CliffLayer()
        self._has_unmounted_depth = False
        self.load: Load | None = None

    def hold(self, load: Load | None, pose: Pose) -> None:
        self.load = load
        for seen in (sensor.obstacles for sensor in self._sensors.values()):
            if load:
                seen.forget(load.covers(pose.to_local(seen.points_m)))

    def update(self, observation: Observation, poses: PoseHistory) -> None:
        kinds: list[Sequence[Scan | DepthImage]] = [observation.scans, observation.depths]
        for readings in kinds:
            names = [reading.sensor for reading in readings]
            for index, reading in enumerate(readings):
                name = reading.sensor if names.index(reading.sensor) == index else index
                self._take(reading, name, observation.time_s, poses)

    def fault(self, now_s: float) -> Reason | None:
        """Every sensor that has ever reported is needed: each sees things that the others miss."""
        if not self._sensors and not self._config.guard.drive_without_range_sensor:
            return Reason.NO_DEPTH_MOUNT if self._has_unmounted_depth else Reason.NO_RANGE_SENSOR
        for sensor in self._sensors.values():
            if sensor.freshness.is_stale(now_s):
                return sensor.when_stale
            if sensor.is_bad:
                return sensor.when_bad
            if sensor.motion.is_slipping:
                return Reason.WHEELS_SLIPPING
        return None

    def forget_slip(self) -> None:
        for sensor in self._sensors.values():
            sensor.motion.forget_slip()

    @property
    def longest_timeout_s(self) -> float:
        return max((sensor.freshness.timeout_s for sensor in self._sensors.values()), default=LEAST_TIMEOUT_S)

    @property
    def least_lag_s(self) -> float:
        return min((sensor.freshness.lag_s for sensor in self._sensors.values()), default=0.0)

    @property
    def changes_m(self) -> Floats:
        """Where something has just come or gone."""
        return np.vstack([np.empty((0, 2)), *(sensor.motion.changes_m for sensor in self._sensors.values())])

    @property
    def sweeps(self) -> list[Placed]:
        """Each sensor's latest."""
        return [sensor.latest for sensor in self._sensors.values() if sensor.latest]

    def hazards(self) -> list[Hazards]:
        frontier_m = self._observed.frontier_m() if self._observed else np.empty((0, 2))
        drop_margin_m = self._config.guard.drop_margin_m
        found = [
            Hazards(Reason.UNSEEN_SPACE, frontier_m, needs_look=True),
            Hazards(Reason.DROP_OFF, self._cliffs.drops_m, margin_m=drop_margin_m),
            # A hole may as well be a dark door frame, which the robot has to pass.
            Hazards(Reason.NO_FLOOR, self._cliffs.holes_m, margin_m=drop_margin_m / 2),
        ]
        for seen in (sensor.obstacles for sensor in self._sensors.values()):
            points_m, is_aside = seen.points_m, seen.is_aside
            found += [
                Hazards(Reason.OBSTACLE, points_m[~is_aside]),
                Hazards(Reason.OBSTACLE, points_m[is_aside], needs_look=True),
            ]
        return found

    def sees_clear(self, points_m: Floats) -> Flags:
        is_clear = np.zeros(len(points_m), dtype=bool)
        for sweep, pose, _ in self.sweeps:
            is_clear |= sees_through(sweep, pose.to_local(points_m), 0.0)
        return is_clear

    def restart_clock(self) -> None:
        for sensor in self._sensors.values():
            sensor.freshness = SensorHealth()

    def _take(self, reading: Scan | DepthImage, name: str | int, now_s: float, poses: PoseHistory) -> None:
        if isinstance(reading, DepthImage) and not Camera.of(reading, self._config.camera).knows_floor:
            self._has_unmounted_depth = True
            return
        sensor, stamp_s = self._sensor(type(reading), name), reading.measured_s(now_s)
        if not sensor.freshness.accept(stamp_s, now_s):
            return
        sweep = self._sweep(reading, sensor)
        sensor.is_bad = sweep is None
        if sweep is not None and poses.is_known:
            pose = poses.at(stamp_s)
            if self._observed is None:
                self._observed = ObservedLayer(pose, self._config.robot.footprint, self._reach_m)
            if isinstance(reading, DepthImage) and sensor.latest is None:
                self._observed.trust_lane(pose)
            sensor.latest = Placed(sweep, pose, stamp_s)
            self._observed.update(sweep, pose)
            if self.load:
                sweep = self.load.masked(sweep, (type(reading), name))
                if floor := self.load.hidden_floor():
                    self._observed.update(floor, pose)
            sensor.motion.update(Placed(sweep, pose, stamp_s))
            if isinstance(reading, Scan):
                sensor.obstacles.update(sweep, pose)
            else:
                legs_m = self._lidar_points_m()
                sensor.obstacles.update(sweep, pose, legs_m)
                self._cliffs.update(sweep, pose, legs_m)
        elif sweep is not None:
            sensor.freshness = SensorHealth()  # It could not be placed, so it must not count as seen.

    def _lidar_points_m(self) -> Floats:
        lidars = (sensor for (kind, _), sensor in self._sensors.items() if kind is Scan)
        return np.vstack([np.empty((0, 2)), *(lidar.obstacles.points_m for lidar in lidars)])

    def _sensor(self, kind: type, name: str | int) -> _Sensor:
        if (kind, name) not in self._sensors:
            reasons = (
                (Reason.BAD_SCAN, Reason.STALE_SCAN)
                if kind is Scan
                else (Reason.BAD_DEPTH, Reason.STALE_DEPTH)
            )
            obstacles = ObstacleLayer(max(self._reach_m, laden_reach_m(self._config), PLANNING_REACH_M))
            self._sensors[kind, name] = _Sensor(*reasons, obstacles, LidarReader(self._config))
        return self._sensors[kind, name]

    def _sweep(self, reading: Scan | DepthImage, sensor: _Sensor) -> Sweep | None:
        if isinstance(reading, Scan):
            return sensor.lidar.read(reading)
        return read_depth(reading, Camera.of(reading, self._config.camera), self._config)
