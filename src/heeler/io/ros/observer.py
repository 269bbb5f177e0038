"""Keeps the newest message for each role, and makes an observation of them on request."""

import math
from typing import Any

import numpy as np

from heeler.core.arrays import Pixels
from heeler.core.errors import InputError
from heeler.core.observation import ColourImage, DepthImage, Intrinsics, Observation, Odometry, Scan
from heeler.io.ros.images import decode
from heeler.io.ros.transforms import Transforms, frame_name

OTHER_CLOCK_S = 2.0  # A stamp this far from the time of arrival is zero, or from another clock.


class Observer:
    def __init__(self) -> None:
        self._transforms = Transforms()
        self._newest: dict[str, tuple[Any, float]] = {}
        self._readings: dict[str, Any] = {}  # Decoded only when asked for, and only once.
        self.undecodable: list[str] = []  # The roles whose message the last observation had to drop.

    def receive(self, role: str, message: Any, arrival_s: float) -> None:
        if role == "tf":
            self._transforms.add(message)
            return
        stamp_s = _stamp_s(message)
        if abs(stamp_s - arrival_s) > OTHER_CLOCK_S:
            is_repeat = role in self._newest and 0 != stamp_s == _stamp_s(self._newest[role][0])
            stamp_s = (
                self._newest[role][1] if is_repeat else arrival_s
            )  # A frozen sensor must still go stale.
        self._newest[role] = message, min(stamp_s, arrival_s)
        self._readings.pop(role, None)

    def observe(self, time_s: float) -> Observation:
        readers = {
            "odometry": self._odometry,
            "scan": self._scan,
            "colour": self._colour,
            "depth": self._depth,
        }
        self.undecodable = []
        for role, read in readers.items():
            if role in self._newest and role not in self._readings:
                try:
                    self._readings[role] = read(*self._newest[role])
                except InputError:
                    self._readings[role] = None
                    self.undecodable.append(role)
        odom = self._newest["odometry"][0].header.frame_id if "odometry" in self._newest else "odom"
        return Observation(time_s, **self._readings, map_from_odom=self._transforms.map_from(odom))

    def _odometry(self, message: Any, stamp_s: float) -> Odometry:
        position, q, twist = message.pose.pose.position, message.pose.pose.orientation, message.twist.twist
        yaw_rad = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
        return Odometry(position.x, position.y, yaw_rad, twist.linear.x, twist.angular.z, stamp_s=stamp_s)

    def _scan(self, message: Any, stamp_s: float) -> Scan:
        return to_scan(message, **self._origin(message, stamp_s, optical=False))

    def _colour(self, message: Any, stamp_s: float) -> ColourImage:
        pixels = decode(message)
        return ColourImage(
            pixels, self._intrinsics("colour_info", pixels), **self._origin(message, stamp_s, optical=True)
        )

    def _depth(self, message: Any, stamp_s: float) -> DepthImage:
        pixels = decode(message)
        return DepthImage(
            pixels, self._intrinsics("depth_info", pixels), **self._origin(message, stamp_s, optical=True)
        )

    def _origin(self, message: Any, stamp_s: float, optical: bool) -> dict[str, Any]:
        base = frame_name(self._newest["odometry"][0].child_frame_id) if "odometry" in self._newest else None
        return {
            "stamp_s": stamp_s,
            "mount": self._transforms.mount(message.header.frame_id, optical=optical, base=base),
        }

    def _intrinsics(self, role: str, pixels: Pixels) -> Intrinsics | None:
        if role not in self._newest:
            return None
        info = self._newest[role][0]
        k = np.asarray(info.k if hasattr(info, "k") else info.K, dtype=float)  # ROS 1 spells it K.
        if not (np.isfinite(k).all() and k[0] > 0 and k[4] > 0 and info.width and info.height):
            return None  # Uncalibrated.
        across, down = pixels.shape[1] / info.width, pixels.shape[0] / info.height
        return Intrinsics(k[0] * across, k[4] * down, (k[2] + 0.5) * across - 0.5, (k[5] + 0.5) * down - 0.5)


def to_scan(message: Any, **origin: Any) -> Scan:
    limits = message.angle_min, message.angle_increment, message.range_max, message.range_min
    return Scan(np.asarray(message.ranges), *limits, **origin)


def _stamp_s(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9
