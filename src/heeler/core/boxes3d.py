"""Upright boxes around people, turned about the vertical."""

import cmath
import math
from typing import NamedTuple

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
    floor_m2 = _common_floor_m2(a, b)
    bottom_m = max(a.top_m - a.height_m, b.top_m - b.height_m)
    common_m3 = floor_m2 * max(min(a.top_m, b.top_m) - bottom_m, 0.0)
    return common_m3 / max(math.prod(a[3:6]) + math.prod(b[3:6]) - common_m3, 1e-9)


def _common_floor_m2(a: Box3d, b: Box3d) -> float:
    """Clips b's outline by each side of a. OpenCV's own routine errs where two sides are in line."""
    centre, turn = complex(b.x_m - a.x_m, b.y_m - a.y_m), cmath.rect(1, b.yaw_rad)
    corners = (complex(x * b.depth_m, y * b.width_m) / 2 for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1)))
    outline = [(centre + turn * corner) * cmath.rect(1, -a.yaw_rad) for corner in corners]
    for limit_m in (a.depth_m / 2, a.width_m / 2) * 2:
        kept = []
        for start, end in _sides(outline):
            if start.real <= limit_m:
                kept.append(start)
            if (start.real <= limit_m) != (end.real <= limit_m):
                kept.append(start + (end - start) * (limit_m - start.real) / (end.real - start.real))
        outline = [point * 1j for point in kept]  # The next side now faces along x.
    return abs(sum((start.conjugate() * end).imag for start, end in _sides(outline))) / 2


def _sides(outline: list[complex]) -> list[tuple[complex, complex]]:
    return list(zip(outline, outline[1:] + outline[:1], strict=True))
