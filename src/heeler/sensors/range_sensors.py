"""The range sensors: each one's health, and its readings as sweeps placed at their own stamps."""

from collections.abc import Sequence
from dataclasses import replace

from heeler.core.camera import Camera
from heeler.core.config import Config
from heeler.core.decision import Reason
from heeler.core.kinematics import STOP, Twist
from heeler.core.observation import DepthImage, Observation, Odometry, PointCloud, Scan
from heeler.sensors.cloud import read_cloud
from heeler.sensors.depth import read_depth
from heeler.sensors.health import LEAST_TIMEOUT_S, SensorHealth
from heeler.sensors.lidar import LidarReader
from heeler.sensors.odometry import PoseHistory
from heeler.sensors.scan_motion import Placed, ScanMotion
from heeler.sensors.sweep import Sweep

RangeReading = Scan | DepthImage | PointCloud
SensorKey = tuple[type, str | int]
REASONS: dict[type, tuple[Reason, Reason]] = {  # When bad, and when stale.
    Scan: (Reason.BAD_SCAN, Reason.STALE_SCAN),
    PointCloud: (Reason.BAD_SCAN, Reason.STALE_SCAN),
    DepthImage: (Reason.BAD_DEPTH, Reason.STALE_DEPTH),
}


class RangeSensor:
    def __init__(self, kind: type, config: Config) -> None:
        self._config = config
        self._when_bad, self._when_stale = REASONS[kind]
        self._lidar = LidarReader(config)
        self._is_bad = False
        self.health = SensorHealth()
        self.motion = ScanMotion()
        self.latest: Placed | None = None
        self.shins: Scan | None = None  # A cloud's latest, as a flat lidar would have seen it.

    def take(self, reading: RangeReading, observation: Observation, poses: PoseHistory, sent: Twist) -> bool:
        """Whether it gave a new sweep."""
        now_s = observation.time_s
        stamp_s = reading.measured_s(now_s)
        if not self.health.accept(stamp_s, now_s):
            return False
        sweep = self._sweep(reading, stamp_s, observation.odometry, poses)
        self._is_bad = sweep is None
        if sweep is None:
            return False
        if not poses.is_known:
            self.health = SensorHealth()  # It could not be placed, so it must not count as seen.
            return False
        self.latest = Placed(sweep, poses.at(stamp_s), stamp_s)
        self.motion.update(self.latest, sent)
        return True

    def fault(self, now_s: float) -> Reason | None:
        if self.health.is_stale(now_s):
            return self._when_stale
        if self._is_bad:
            return self._when_bad
        return Reason.WHEELS_SLIPPING if self.motion.is_slipping else None

    def _sweep(
        self, reading: RangeReading, stamp_s: float, odometry: Odometry | None, poses: PoseHistory
    ) -> Sweep | None:
        if isinstance(reading, DepthImage):
            return read_depth(reading, Camera.of(reading, self._config.camera), self._config)
        if isinstance(reading, Scan):
            moved = poses.moved(stamp_s, reading.duration_s)
            return self._lidar.read(reading, moved, odometry.up if odometry else None)
        sweep, self.shins = read_cloud(replace(reading, stamp_s=stamp_s), self._config) or (None, None)
        return sweep


class RangeSensors:
    """Every sensor that has ever reported is needed: each sees things that the others miss."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._has_unmounted = False
        self.each: dict[SensorKey, RangeSensor] = {}

    def update(
        self, observation: Observation, poses: PoseHistory, sent: Twist = STOP
    ) -> dict[SensorKey, Placed]:
        """The new sweeps, those of flat lidars first. Slip is looked for while `sent` drives the base."""
        new = {}
        kinds: list[Sequence[RangeReading]] = [observation.scans, observation.clouds, observation.depths]
        for readings in kinds:
            names = [reading.sensor for reading in readings]
            for index, reading in enumerate(readings):
                if not self._knows_height(reading):
                    self._has_unmounted = True
                    continue
                key = type(reading), reading.sensor if names.index(reading.sensor) == index else index
                if key not in self.each:
                    self.each[key] = RangeSensor(type(reading), self._config)
                sensor = self.each[key]
                if sensor.take(reading, observation, poses, sent) and sensor.latest:
                    new[key] = sensor.latest
        return new

    def fault(self, now_s: float) -> Reason | None:
        if not self.each and not self._config.guard.drive_without_range_sensor:
            return Reason.NO_DEPTH_MOUNT if self._has_unmounted else Reason.NO_RANGE_SENSOR
        return next(filter(None, (sensor.fault(now_s) for sensor in self.each.values())), None)

    @property
    def longest_timeout_s(self) -> float:
        return max((sensor.health.timeout_s for sensor in self.each.values()), default=LEAST_TIMEOUT_S)

    @property
    def least_lag_s(self) -> float:
        return min((sensor.health.lag_s for sensor in self.each.values()), default=0.0)

    def _knows_height(self, reading: RangeReading) -> bool:
        """Without it, the floor cannot be told from what stands on it."""
        if isinstance(reading, DepthImage):
            return Camera.of(reading, self._config.camera).knows_floor
        return isinstance(reading, Scan) or (reading.mount is not None and reading.mount.z_m > 0)
