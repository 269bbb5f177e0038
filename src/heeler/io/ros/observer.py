"""Keeps the newest message for each role, and makes an observation of them on request."""

import math
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from heeler.control.carry.force import mean_force
from heeler.core.arrays import Pixels
from heeler.core.errors import InputError
from heeler.core.grid import FREE, OCCUPIED, UNKNOWN, Grid
from heeler.core.kinematics import Pose
from heeler.core.observation import (
    ColourImage,
    DepthImage,
    Force,
    Intrinsics,
    Mount,
    Observation,
    Odometry,
    Scan,
    Sighting,
)
from heeler.io.ros.calibration import to_pinhole
from heeler.io.ros.images import decode
from heeler.io.ros.messages import stamped_s
from heeler.io.ros.odometry_frames import OdometryFrames
from heeler.io.ros.sightings import to_sightings
from heeler.io.ros.stamps import Stamps
from heeler.io.ros.topics import is_rectified
from heeler.io.ros.transforms import BASE_FRAMES, Transforms, frame_name
from heeler.sensors.health import LEAST_TIMEOUT_S
from heeler.tracking.out_of_sequence import OLDEST_S

LOCALISER_TIMEOUT_S = 1.0
MOST_FORCES = 200
SWITCH_ROLES = ("bumper", "cliff")
SURELY_OCCUPIED, SURELY_FREE = 65, 25  # As Nav2 saves a map.


class Observer:
    def __init__(self, *, is_live: bool = False, force_range_n: float = math.inf) -> None:
        """On a live robot it guesses nothing: no clock's offset, no mount, no silent localiser's pose."""
        self._is_live, self._force_range_n = is_live, force_range_n
        self._forces: deque[Force] = deque(maxlen=MOST_FORCES)  # Since the last observation.
        self._transforms = Transforms()
        self._newest: dict[str, tuple[Any, float]] = {}
        self._topics: dict[str, str] = {}
        self._readings: dict[str, Any] = {}  # Decoded only when asked for, and only once.
        self._switches: dict[str, bool] = {}  # As they are now.
        self._unobserved: dict[str, bool] = {}  # Whether each was on at all since the last observation.
        self.stamps: dict[str, Stamps] = {}  # By role.
        self.odometry_frames = OdometryFrames(self._transforms)
        self.undecodable: dict[str, str] = {}  # What the last observation had to drop, and why, by role.

    def receive(self, role: str, message: Any, arrival_s: float, topic: str = "") -> None:
        """An image's `topic` tells whether it is rectified."""
        if role == "tf":
            self._transforms.add(message, arrival_s)
            return
        if role in SWITCH_ROLES:
            self._switches[role] = bool(message.data)
            self._unobserved[role] = self._unobserved.get(role) or bool(message.data)
            return
        stamps = self.stamps.setdefault(role, Stamps(self._is_live))
        stamp_s = stamps.measured_s(stamped_s(message), arrival_s)
        self._newest[role] = message, stamp_s
        self._topics[role] = topic
        self._readings.pop(role, None)
        if role == "force":
            force = message.wrench.force
            self._forces.append(Force(force.x, force.y, force.z, stamp_s=stamp_s))
        if role == "odometry":
            frame = frame_name(message.header.frame_id)
            base = frame_name(message.child_frame_id) or self.base_frame
            self.odometry_frames.add(frame, base, stamped_s(message) or arrival_s, _flat(message.pose.pose))

    def observe(self, time_s: float) -> Observation:
        readers = {
            "odometry": self._odometry,
            "scan": self._scan,
            "colour": self._colour,
            "depth": self._depth,
            "force": self._force,
            "sightings": self._sightings,
        }
        self.undecodable = {}
        for role, read in readers.items():
            if role in self._newest and role not in self._readings:
                try:
                    self._readings[role] = read(*self._newest[role])
                except InputError as error:
                    self._readings[role], self.undecodable[role] = None, str(error)
        # "Nobody" carries no stamp by which the core could tell that it is late.
        if self._readings.get("sightings") == [] and time_s - self._newest["sightings"][1] > OLDEST_S:
            self._readings["sightings"] = None
        readings: dict[str, Any] = self._readings | self._switches | self._unobserved
        self._unobserved = {}
        self.odometry_frames.update()
        observation = Observation(time_s, **readings, map_from_odom=self._map_from_odom(time_s))
        if "sightings" in self._readings:
            self._readings["sightings"] = None  # Until the next message, nobody has looked.
        return observation

    def _map_from_odom(self, time_s: float) -> Pose | None:
        """From the frame of the odometry's own poses."""
        frames = self.odometry_frames
        heard_s = self._transforms.updated_s.get(frames.name, math.inf)
        if frames.tf_frame:
            heard_s = min(heard_s, frames.matched_s)
        if self._is_live and time_s - heard_s > LOCALISER_TIMEOUT_S:
            return None
        map_from_tf = self._transforms.map_from(frames.name)
        return map_from_tf and map_from_tf.compose(frames.tf_from_topic)

    @property
    def base_frame(self) -> str:
        """The frame that mounts, sightings and decisions are in."""
        return next(iter(self._transforms.bases(self._odometry_child)), "base_link")

    @property
    def is_scan_mounted(self) -> bool:
        """Whether it is known where the newest scan was taken from."""
        return self._mount(self._newest["scan"][0]) is not None

    @property
    def _odometry_child(self) -> str | None:
        return frame_name(self._newest["odometry"][0].child_frame_id) if "odometry" in self._newest else None

    def _odometry(self, message: Any, stamp_s: float) -> Odometry:
        twist = message.twist.twist
        return Odometry(*_flat(message.pose.pose), twist.linear.x, twist.angular.z, stamp_s=stamp_s)

    def _scan(self, message: Any, stamp_s: float) -> Scan:
        if not self._is_live:
            return to_scan(message, **self._origin(message, stamp_s, optical=False))
        scan = to_scan(message, stamp_s=stamp_s, mount=self._mount(message))
        if scan.mount:
            return scan
        self.undecodable["scan"] = _no_transform(message)
        # Left out, the lidar would not be missed. With no beams, the guard halts for it.
        return replace(scan, ranges_m=np.empty(0, np.float32))

    def _colour(self, message: Any, stamp_s: float) -> ColourImage:
        return ColourImage(*self._pinhole("colour", message), **self._origin(message, stamp_s, optical=True))

    def _depth(self, message: Any, stamp_s: float) -> DepthImage:
        return DepthImage(*self._pinhole("depth", message), **self._origin(message, stamp_s, optical=True))

    def _force(self, message: Any, stamp_s: float) -> Force:
        # A backlog must not pass under the newest stamp.
        recent = [each for each in self._forces if abs(each.measured_s(stamp_s) - stamp_s) <= LEAST_TIMEOUT_S]
        force = mean_force(recent, self._force_range_n)
        self._forces.clear()
        if self._is_live:
            return replace(force, stamp_s=stamp_s, mount=self._required_mount(message))
        return replace(force, **self._origin(message, stamp_s, optical=False))

    def _sightings(self, message: Any, stamp_s: float) -> list[Sighting]:
        return to_sightings(message, self._required_mount(message), stamp_s)

    def _required_mount(self, message: Any) -> Mount:
        """A message that names no frame is in the base's."""
        if mount := self._mount(message) if message.header.frame_id else Mount():
            return mount
        raise InputError(_no_transform(message))

    def _mount(self, message: Any) -> Mount | None:
        frame = frame_name(message.header.frame_id)
        mount = self._transforms.mount(frame, optical=False, base=self._odometry_child)
        return mount or (Mount() if frame.split("/")[-1] in BASE_FRAMES else None)

    def _origin(self, message: Any, stamp_s: float, optical: bool) -> dict[str, Any]:
        mount = self._transforms.mount(message.header.frame_id, optical=optical, base=self._odometry_child)
        return {"stamp_s": stamp_s, "mount": mount}

    def _pinhole(self, role: str, message: Any) -> tuple[Pixels, Intrinsics | None]:
        pixels = decode(message)
        if f"{role}_info" not in self._newest:
            return pixels, None
        return to_pinhole(pixels, self._newest[f"{role}_info"][0], is_rectified(self._topics[role]))


def to_scan(message: Any, **origin: Any) -> Scan:
    limits = message.angle_min, message.angle_increment, message.range_max, message.range_min
    return Scan(np.asarray(message.ranges), *limits, **origin)


def to_grid(message: Any) -> Grid:
    info, values = message.info, np.asarray(message.data, np.int8)
    origin = _flat(info.origin)
    if not (0 < values.size == info.width * info.height and 0.001 <= info.resolution <= 10):
        raise InputError(
            f"{values.size} cells of {info.resolution} m are no {info.width} x {info.height} map"
        )
    if not np.isfinite(origin).all():
        raise InputError(f"a map's origin must be finite, got {origin}")
    kinds = [values < 0, values >= SURELY_OCCUPIED, values <= SURELY_FREE]
    cells = np.select(kinds, [UNKNOWN, OCCUPIED, FREE], UNKNOWN).astype(np.int8)
    cell_m = float(str(np.float32(info.resolution)))  # As its YAML file had it.
    return Grid(cells.reshape(info.height, info.width), cell_m, origin)


def _no_transform(message: Any) -> str:
    frame = frame_name(message.header.frame_id) or "(none named)"
    return f"there is no transform from the base to its frame, {frame}"


def _flat(pose: Any) -> Pose:
    q = pose.orientation
    yaw_rad = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
    return Pose(pose.position.x, pose.position.y, yaw_rad)
