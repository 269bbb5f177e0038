"""Unmasks readings that look sound and are not, before anything believes them.

Old data gets its old stamp back, and a scan that has gone blank becomes NaN. Every later stage already
knows what to do with those.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heeler.core.arrays import Floats, Pixels
from heeler.core.kinematics import STOP, Pose, Twist
from heeler.core.observation import (
    MOST_SENSORS,
    ColourImage,
    DepthImage,
    Force,
    Observation,
    Odometry,
    PointCloud,
    Reading,
    ReadingT,
    Scan,
    Sighting,
    require_at_most,
)
from heeler.sensors.repeats import First, Repeats

SAMPLED_ROWS = 40  # Of a picture.
SAMPLED_POINTS = 500
SHOWS_IN_AN_IMAGE = 0.04  # Metres or radians.
MOVING = 0.02  # In m/s or rad/s.
SHOULD_SHOW = 0.12  # Metres or radians of commands, after which working odometry has changed.
SHIFTED_M, SHIFTED_PER_M, SHIFTED_SHARE = 0.05, 0.01, 0.25
RANGING, LARGEST_STEP_M = (Scan, DepthImage), 0.5
FEWEST_RETURNS = 20
MANY_RETURNS, MOST_RETURNS = 0.1, 0.55  # Shares of the beams.
Sensor = tuple[type, str | int]


class Validator:
    def __init__(self) -> None:
        self._repeats: dict[Sensor, Repeats] = {}
        self._blank: set[Sensor] = set()
        self._stuck = StuckOdometry()
        self._time_s, self._pose = math.nan, Pose()

    def trust_odometry(self) -> None:
        """Held wheels in a moving crowd can pass for stuck odometry, so a new job may try again."""
        self._stuck = StuckOdometry()

    def screen(self, observation: Observation, pose: Pose, sent: Twist) -> Observation:
        """`pose` is the robot's by its odometry so far, and `sent` the last command."""
        step_s, self._time_s, self._pose = observation.time_s - self._time_s, observation.time_s, pose
        scans = [self._scan(scan, _name(scan, i)) for i, scan in enumerate(observation.scans)]
        depths = [self._picture(image, _name(image, i)) for i, image in enumerate(observation.depths)]
        colours = [self._picture(image, _name(image, i)) for i, image in enumerate(observation.colours)]
        clouds = [self._cloud(cloud, _name(cloud, i)) for i, cloud in enumerate(observation.clouds)]
        return replace(
            observation,
            cloud=clouds,
            odometry=observation.odometry and self._odometry(observation.odometry, sent, step_s),
            scan=scans,
            depth=depths,
            colour=colours,
            sightings=observation.sightings and self._sightings(observation.sightings),
            force=observation.force and self._force(observation.force),
        )

    def _of(self, sensor: Sensor) -> Repeats:
        if sensor not in self._repeats:
            known = sum(kind is sensor[0] for kind, _ in self._repeats)
            require_at_most(known + 1, MOST_SENSORS, f"names of sensors that give a {sensor[0].__name__}")
            self._repeats[sensor] = Repeats(LARGEST_STEP_M if sensor[0] in RANGING else math.inf)
        return self._repeats[sensor]

    def _scan(self, scan: Scan, sensor: Sensor) -> Scan:
        ranges_m, repeats = np.array(scan.ranges_m, dtype=float), self._of(sensor)
        if ((ranges_m < scan.range_max_m) & (ranges_m != 0)).any():
            self._blank.discard(sensor)
        elif repeats.is_lively:  # Surroundings do not vanish between two scans.
            returns = np.count_nonzero((repeats.values > 0) & (repeats.values < scan.range_max_m))
            share = MANY_RETURNS if repeats.is_noisy else MOST_RETURNS
            if returns >= max(FEWEST_RETURNS, share * len(repeats.values)):
                self._blank.add(sensor)
        if sensor in self._blank:
            return replace(scan, ranges_m=np.full(len(ranges_m), np.nan))
        return self._dated(scan, sensor, ranges_m)

    def _picture(self, image: ReadingT, sensor: Sensor) -> ReadingT:
        """A camera that smooths or compresses repeats its image of a still scene, so only motion tells."""
        assert isinstance(image, ColourImage | DepthImage)
        values = thinned(image.pixels).astype(float).ravel()
        first = self._first(image, sensor, values / 1000 if image.pixels.dtype.itemsize == 2 else values)
        is_frozen = first and first.is_far_from(self._pose, SHOWS_IN_AN_IMAGE)
        return replace(image, stamp_s=first.stamp_s) if first and is_frozen else image

    def _cloud(self, cloud: PointCloud, sensor: Sensor) -> PointCloud:
        sample_m = cloud.points_m[:: max(1, len(cloud.points_m) // SAMPLED_POINTS)]
        return self._dated(cloud, sensor, np.linalg.norm(sample_m.astype(float), axis=1))

    def _force(self, force: Force) -> Force:
        # A steady pull is as likely while the robot moves as while it stands.
        values = np.array([force.x_n, force.y_n, force.z_n], dtype=float)
        return self._dated(force, (Force, ""), values, changes_with_motion=False)

    def _sightings(self, sightings: Sequence[Sighting]) -> Sequence[Sighting]:
        places_m = np.array([(each.x_m, each.y_m) for each in sightings], dtype=float).ravel()
        first = self._of((Sighting, "")).first_of(places_m, sightings[0].measured_s(self._time_s), self._pose)
        if first and first.is_far_from(self._pose):
            return [replace(sighting, stamp_s=first.stamp_s) for sighting in sightings]
        return sightings

    def _odometry(self, odometry: Odometry, sent: Twist, step_s: float) -> Odometry:
        velocity, stamp_s = (odometry.linear_mps, odometry.angular_radps), odometry.measured_s(self._time_s)
        values = np.array([odometry.x_m, odometry.y_m, odometry.yaw_rad, *velocity], dtype=float)
        own = self._of((Odometry, ""))
        if first := own.first_of(values, stamp_s, self._pose):
            # All zeros is a reset. Otherwise it says that it moves, or that it stands where it has left.
            has_left = values.any() and (values != own.values).any() and first.is_far_from(self._pose)
            if has_left or max(map(abs, velocity)) > MOVING:
                return replace(odometry, stamp_s=first.stamp_s)
        ranges_m = {
            sensor: repeats.values
            for sensor, repeats in self._repeats.items()
            if sensor[0] in RANGING and repeats.is_lively
        }
        is_stuck = self._stuck.update(values, sent, step_s, ranges_m)
        return replace(odometry, stamp_s=-math.inf) if is_stuck else odometry

    def _dated(
        self, reading: ReadingT, sensor: Sensor, values: Floats, changes_with_motion: bool = True
    ) -> ReadingT:
        first = self._first(reading, sensor, values)
        if first and (self._of(sensor).is_noisy or (changes_with_motion and first.is_far_from(self._pose))):
            return replace(reading, stamp_s=first.stamp_s)
        return reading

    def _first(self, reading: Reading, sensor: Sensor, values: Floats) -> First | None:
        """When these very values first came, if they are a repeat."""
        repeats = self._of(sensor)
        if not len(values) or (values == values[0]).all() or np.isnan(values).all():
            return None  # One blank is like another, and they are refused for what they are.
        return repeats.first_of(values, reading.measured_s(self._time_s), self._pose)


class StuckOdometry:
    """Odometry that says "standing" while the robot is told to move and the ranges show that it does."""

    def __init__(self) -> None:
        self._values: Floats = np.empty(0)
        self._from_m: dict[Sensor, Floats] = {}
        self._commanded, self._is_stuck = 0.0, False

    def update(self, values: Floats, sent: Twist, step_s: float, ranges_m: dict[Sensor, Floats]) -> bool:
        has_changed, self._values = not np.array_equal(values, self._values), values
        self._is_stuck &= not has_changed
        if has_changed or sent == STOP:
            self._from_m, self._commanded = ranges_m, 0.0
        elif step_s > 0:
            self._from_m = ranges_m | self._from_m
            self._commanded += max(map(abs, sent)) * step_s
        if self._commanded > SHOULD_SHOW:
            self._is_stuck |= any(_has_shifted(then, ranges_m.get(s)) for s, then in self._from_m.items())
        return self._is_stuck


def thinned(pixels: Pixels) -> Pixels:
    stride = max(1, len(pixels) // SAMPLED_ROWS)
    return pixels[::stride, ::stride]


def _has_shifted(then_m: Floats, now_m: Floats | None) -> bool:
    if now_m is None or now_m.shape != then_m.shape:
        return False
    is_return = (then_m > 0) & (now_m > 0) & np.isfinite(then_m) & np.isfinite(now_m)
    then_m, now_m = then_m[is_return], now_m[is_return]
    has_shifted = np.abs(now_m - then_m) > SHIFTED_M + SHIFTED_PER_M * then_m
    return len(then_m) >= FEWEST_RETURNS and bool(has_shifted.mean() > SHIFTED_SHARE)


def _name(reading: Scan | PointCloud | ColourImage | DepthImage, index: int) -> Sensor:
    return type(reading), reading.sensor or index
