"""Upright boxes around people, turned about the vertical."""

import math
from typing import NamedTuple

import cv2

from heeler.core.kinematics import Pose, wrap


class Box3d(NamedTuple):
    x_m: float  # The centre.
    y_m: float
    z_m: float
    depth_m: float  # Along `yaw_rad`: from chest to back, for someone who stands.
    width_m: float
    height_m: float
    yaw_rad: float = 0.0  # Front and back are not told apart.

    @property
    def top_m(self) -> float:
        return self.z_m + self.height_m / 2

    def to_parent(self, frame: Pose) -> "Box3d":
        x_m, y_m, _ = frame.compose(Pose(self.x_m, self.y_m))
        return self._replace(x_m=x_m, y_m=y_m, yaw_rad=wrap(self.yaw_rad + frame.yaw_rad))


def iou(a: Box3d, b: Box3d) -> float:
    """Intersection over union of the volumes."""
    # In millimetres about one centre, as OpenCV works in single precision.
    first = (0.0, 0.0), (1e3 * a.depth_m, 1e3 * a.width_m), math.degrees(a.yaw_rad)
    offset_mm = 1e3 * (b.x_m - a.x_m), 1e3 * (b.y_m - a.y_m)
    second = offset_mm, (1e3 * b.depth_m, 1e3 * b.width_m), math.degrees(b.yaw_rad)
    _, corners = cv2.rotatedRectangleIntersection(first, second)
    floor_m2 = 0.0 if corners is None else cv2.contourArea(cv2.convexHull(corners)) / 1e6
    bottom_m = max(a.top_m - a.height_m, b.top_m - b.height_m)
    common_m3 = floor_m2 * max(min(a.top_m, b.top_m) - bottom_m, 0.0)
    return common_m3 / max(math.prod(a[3:6]) + math.prod(b[3:6]) - common_m3, 1e-9)
