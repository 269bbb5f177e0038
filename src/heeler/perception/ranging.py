"""From a box in a picture to a place on the floor: by depth, or else by the camera's geometry."""

import math
from collections.abc import Sequence

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.boxes import Box
from heeler.core.camera import Camera, depth_rays
from heeler.core.config import Config
from heeler.core.observation import DepthImage, Sighting

BODY_DEPTH_M = 0.4
SKIN_TO_CENTRE_M = 0.1
LEAST_POINTS = 8
WIDTH_PER_HEIGHT = 0.3
EDGE_SHARE = 0.01  # A box that ends this near the picture's edge is cut off by it.
ANGLE_ERROR_RAD = 0.02


class Ranger:
    """Ranges the people in one colour picture. Depth need not be registered to it."""

    def __init__(self, camera: Camera, depths: Sequence[DepthImage], config: Config) -> None:
        self._camera, self._height_m = camera, config.perception.person_height_m
        clouds_m = [_cloud_m(depth, Camera.of(depth, config.camera)) for depth in depths]
        self._points_m = np.vstack([np.empty((0, 3)), *clouds_m])
        self._columns_px, self._rows_px = np.ascontiguousarray(camera.project(self._points_m).T)

    def locate(self, box: Box) -> Sighting:
        range_m, bearing_rad, spread_m = self._by_depth(box) or self._by_geometry(box)
        cos, sin = math.cos(bearing_rad), math.sin(bearing_rad)
        axes_m = np.array([[cos, -sin], [sin, cos]]) * (spread_m, 0.05 + ANGLE_ERROR_RAD * range_m)
        mount = self._camera.mount
        return Sighting(
            mount.x_m + range_m * cos, mount.y_m + range_m * sin, covariance_m2=axes_m @ axes_m.T, box=box
        )

    def _by_depth(self, box: Box) -> tuple[float, float, float] | None:
        x, y, w, h = box
        trunk = (np.abs(self._columns_px - x - w / 2) < 0.3 * w) & (
            np.abs(self._rows_px - y - 0.4 * h) < 0.3 * h
        )
        offsets_m = self._points_m[trunk, :2] - self._camera.mount.position_m[:2]
        if len(offsets_m) < LEAST_POINTS:
            return None
        ranges_m = np.hypot(*offsets_m.T)
        rising_m = np.sort(ranges_m)
        counts = np.searchsorted(rising_m, rising_m + BODY_DEPTH_M) - np.arange(len(rising_m))
        # The nearest large layer: not an arm in front, nor the wall that shows between the legs.
        front_m = rising_m[np.argmax(counts >= 0.5 * counts.max())]
        near_front = np.searchsorted(rising_m, (front_m, front_m + BODY_DEPTH_M))
        front_m = rising_m[near_front[0] + counts[slice(*near_front)].argmax()]
        x_m, y_m = np.median(offsets_m[(ranges_m >= front_m) & (ranges_m <= front_m + BODY_DEPTH_M)], axis=0)
        range_m = math.hypot(x_m, y_m) + SKIN_TO_CENTRE_M
        return range_m, math.atan2(y_m, x_m), 0.06 + 0.02 * range_m

    def _by_geometry(self, box: Box) -> tuple[float, float, float]:
        """Joins what the width, the height, the feet and the head each say, where they show."""
        (x, y, w, h), camera = box, self._camera
        pixels_px = np.array([[x + w / 2, y], [x + w / 2, y + h], [x, y + h / 2], [x + w, y + h / 2]])
        head, feet, left, right = (ray / math.hypot(*ray[:2]) for ray in camera.rays(pixels_px))
        has_head, has_feet = y > EDGE_SHARE * camera.height_px, y + h < (1 - EDGE_SHARE) * camera.height_px
        tall_m = self._height_m / max(head[2] - feet[2], 1e-3)
        wide_m = min(WIDTH_PER_HEIGHT * self._height_m / max(math.dist(left[:2], right[:2]), 1e-3), tall_m)
        guesses = [
            (tall_m, 0.1) if has_head and has_feet else (wide_m, 0.3)
        ]  # Range, and its relative error.
        if camera.knows_floor:
            for shows, rise_m, slope, error_m in (
                (has_feet, -camera.mount.z_m, feet[2], 0.01),
                (has_head and not has_feet, self._height_m - camera.mount.z_m, head[2], 0.12),
            ):
                if shows and rise_m * slope > 0:
                    guesses.append((rise_m / slope, math.hypot(ANGLE_ERROR_RAD / slope, error_m / rise_m)))
        ranges_m, errors = np.array(guesses).T
        range_m = float(np.exp(np.average(np.log(ranges_m), weights=errors**-2.0)))
        middle = left + right
        return range_m, math.atan2(middle[1], middle[0]), 0.05 + range_m * float((errors**-2.0).sum() ** -0.5)


def _cloud_m(depth: DepthImage, camera: Camera) -> Floats:
    rays, depths_m = depth_rays(depth, camera)
    points_m = rays * depths_m[:, None] + camera.mount.position_m
    return points_m[points_m[:, 2] > (0.12 if camera.knows_floor else -math.inf)]
