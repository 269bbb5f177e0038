"""Turns a sound observation into what a failing robot would deliver."""

import math
from collections import deque
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from campaign.catalogue import REPLAYS, Fault
from heeler.core.arrays import Pixels
from heeler.core.boxes import Box
from heeler.core.kinematics import Pose
from heeler.core.observation import ColourImage, DepthImage, Force, Observation, Odometry, Scan, Sighting
from heeler.perception.detector import Detections, Detector

SENSORS = ("odometry", "scan", "depth", "colour", "sightings", "force", "map_from_odom")
EPOCH_S = 1000.0  # What the robot's clock reads at the start, so that a stamp of zero is far off.
KEPT_TICKS = 50
LAGS = ("lag", "backlog")
STILL_USABLE = ("speckle", "masked", "resampled", "too-close")
SPECKLE_SHARE = 0.3
SPOILT = {"nan": math.nan, "inf": math.inf, "too-close": -math.inf}


class Delivery(NamedTuple):
    observation: Observation
    measured_s: dict[str, float]  # For each sensor that delivered something usable, when that truly was.


class _Sound(NamedTuple):
    time_s: float
    observation: Observation
    measured_s: dict[str, float]


class FaultInjector:
    """Also the robot's detector, which it hands on to `detector` while that works."""

    def __init__(self, rng: np.random.Generator, detector: Detector | None = None) -> None:
        self._rng, self._detector = rng, detector
        self._past: deque[_Sound] = deque(maxlen=KEPT_TICKS)
        self._before: list[_Sound] = []
        self._clock_s, self._reset_from_odom = EPOCH_S, Pose()
        self._ticks = self._sound_ticks = 0  # Only what was really delivered can be repeated.
        self.fault: Fault | None = None

    @property
    def is_stalled(self) -> bool:
        """Then no tick runs."""
        return self.fault is not None and self.fault.kind == "stall"

    def begin(self, fault: Fault, truth: Observation) -> None:
        self.fault, self._before, self._ticks = fault, list(self._past)[-self._sound_ticks :], 0
        if fault.kind == "jump":
            self._clock_s += fault.size
        if fault.kind == "reset" and truth.odometry:
            self._reset_from_odom = truth.odometry.pose.inverse()

    def detect(self, image: Pixels, region: Box | None = None) -> Detections:
        if self._detector is None or (self.fault and self.fault.kind == "throws"):
            raise RuntimeError("A simulated failure of the detector.")
        return self._detector.detect(image, region)

    def deliver(self, truth: Observation) -> Delivery:
        sound, fault = self._on_its_own_terms(truth), self.fault
        readings = {name: reading for name in SENSORS if (reading := getattr(truth, name)) is not None}
        measured_s = {name: _measured_s(reading, truth.time_s) for name, reading in readings.items()}
        self._past.append(_Sound(truth.time_s, sound, measured_s.copy()))
        self._sound_ticks = 0 if fault else self._sound_ticks + 1
        if fault is None:
            return Delivery(sound, measured_s)
        self._ticks += 1
        if fault.part == "clock":
            return self._with_a_bad_clock(fault, sound, measured_s)
        if fault.part == "tf":
            [scan] = sound.scans
            del measured_s["scan"]
            return Delivery(
                replace(sound, scan=replace(scan, angle_min_rad=scan.angle_min_rad + math.pi)), measured_s
            )
        changes = {}
        for name in [name for name in measured_s if fault.part in (name, "all")]:
            changes[name], measured_s[name] = self._spoil(name, fault)
        if fault.kind == "throws":
            del measured_s["colour"]
        return Delivery(replace(sound, **changes), {n: s for n, s in measured_s.items() if not math.isnan(s)})

    def _on_its_own_terms(self, truth: Observation) -> Observation:
        """By the robot's clock and in its odometry frame, wherever those have jumped to."""
        assert truth.odometry
        x_m, y_m, yaw_rad = self._reset_from_odom.compose(truth.odometry.pose)
        moved = replace(
            truth,
            odometry=replace(truth.odometry, x_m=x_m, y_m=y_m, yaw_rad=yaw_rad),
            map_from_odom=truth.map_from_odom
            and truth.map_from_odom.compose(self._reset_from_odom.inverse()),
        )
        stamped = {name: _stamped(getattr(moved, name), truth.time_s, self._clock_s) for name in SENSORS}
        return Observation(truth.time_s + self._clock_s, **stamped)

    def _with_a_bad_clock(self, fault: Fault, sound: Observation, measured_s: dict[str, float]) -> Delivery:
        if fault.kind == "jump":
            return Delivery(sound, measured_s)
        stopped_s, last, _ = self._before[-1]
        time_s = {"nan": math.nan, "zero": 0.0, "freeze": last.time_s}[fault.kind]
        readings = {name: _restamped(getattr(sound, name), None) for name in SENSORS}
        return Delivery(Observation(time_s, **readings), dict.fromkeys(measured_s, stopped_s))

    def _spoil(self, name: str, fault: Fault) -> tuple[Any, float]:
        """The reading, and when it was measured; NaN if it is of no use."""
        now_s, sound, measured_s = self._past[-1]
        kind = fault.kind
        reading = getattr(sound, name)
        if kind in (*LAGS, *REPLAYS):
            then = self._earlier(fault)
            then_s = then.measured_s[name]
            reading = getattr(then.observation, name)
            if isinstance(reading, list) and not reading:  # "Nobody" bears no stamp, so it is always news.
                then_s = math.nextafter(now_s, 0.0)
            return _restamped(reading, sound.time_s) if kind.endswith("restamped") else reading, then_s
        if kind.startswith("stamp"):
            is_usable = kind == "stamp-skew" or (isinstance(reading, list) and not reading)
            stamp_s = 0.0 if kind == "stamp-zero" else _measured_s(reading, sound.time_s) + fault.size
            return _restamped(reading, stamp_s), measured_s[name] if is_usable else math.nan
        if kind == "reset":
            return reading, measured_s[name]
        spoilt = None if kind == "dropout" else self._garbled(reading, kind)
        is_usable = kind in STILL_USABLE or (isinstance(spoilt, list) and not spoilt)
        return spoilt, measured_s[name] if is_usable else math.nan

    def _earlier(self, fault: Fault) -> _Sound:
        if fault.kind in LAGS:
            return min(self._past, key=lambda entry: abs(self._past[-1][0] - fault.size - entry[0]))
        loop = [entry for entry in self._before if entry[0] >= self._before[-1][0] - fault.size]
        return loop[(self._ticks - 1) % len(loop)]

    def _garbled(self, reading: Any, kind: str) -> Any:
        match reading:
            case Scan() if kind == "masked":  # The rear, as laser_filters does it.
                is_behind = np.cos(reading.angles_rad) < -0.5
                return replace(
                    reading, ranges_m=np.where(is_behind, reading.range_max_m + 1, reading.ranges_m)
                )
            case Scan() if kind == "resampled":  # As an LD19 varies its number of beams.
                beams = len(reading.ranges_m)
                stride = beams / (beams - self._rng.integers(1, 10))
                nearest = np.arange(0, beams - 0.5, stride).round().astype(int)
                ranges_m = np.asarray(reading.ranges_m)[nearest]
                return replace(reading, ranges_m=ranges_m, angle_step_rad=reading.angle_step_rad * stride)
            case Scan():
                return replace(reading, ranges_m=self._garbled_array(np.asarray(reading.ranges_m), kind))
            case DepthImage():
                return replace(reading, pixels=self._garbled_array(reading.pixels / 1000, kind))
            case ColourImage() if kind == "empty":
                return replace(reading, pixels=reading.pixels[:0, :0])
            case ColourImage():
                noise = self._rng.integers(0, 8, reading.pixels.shape, np.uint8)
                return replace(reading, pixels=noise if kind == "black" else 255 - noise)
            case Odometry():
                field = self._rng.choice(["x_m", "y_m", "yaw_rad", "linear_mps", "angular_radps"])
                return replace(reading, **{str(field): SPOILT[kind]})  # type: ignore[arg-type]
            case Force():
                return replace(reading, x_n=SPOILT[kind])
            case Sighting():
                return replace(reading, x_m=SPOILT[kind])
            case Pose():
                return reading._replace(x_m=SPOILT[kind])
        return [] if kind == "empty" else [self._garbled(sighting, kind) for sighting in reading]

    def _garbled_array(self, values_m: Any, kind: str) -> Any:
        if kind == "empty":
            return values_m[:0]
        if kind == "speckle":
            return np.where(self._rng.random(values_m.shape) < SPECKLE_SHARE, np.nan, values_m)
        return np.full(values_m.shape, SPOILT.get(kind, 0.0))


def _measured_s(reading: Any, now_s: float) -> float:
    if isinstance(reading, list):
        return max((each.measured_s(now_s) for each in reading), default=now_s)
    return now_s if isinstance(reading, Pose) else reading.measured_s(now_s)


def _stamped(reading: Any, now_s: float, clock_s: float) -> Any:
    if isinstance(reading, list):
        return [_stamped(each, now_s, clock_s) for each in reading]
    if reading is None or isinstance(reading, Pose):
        return reading
    return replace(reading, stamp_s=reading.measured_s(now_s) + clock_s)


def _restamped(reading: Any, stamp_s: float | None) -> Any:
    if isinstance(reading, list):
        return [_restamped(each, stamp_s) for each in reading]
    return reading if reading is None or isinstance(reading, Pose) else replace(reading, stamp_s=stamp_s)
