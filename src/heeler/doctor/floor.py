"""Where the floor is in a depth picture, whatever tf says.

The core's estimate of the ground starts from the mount and from depth in metres, which are in doubt here.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from heeler.core.camera import Camera, depth_rays
from heeler.core.observation import DepthImage, Mount

TRIES, MOST_POINTS = 400, 2500
FLAT_SHARE = 0.015  # Of a point's distance.
LEAST_SHARE = 0.08
STEEPEST_RAD = 0.9
MOST_ROLL_RAD = 0.25
MOST_BELOW = 0.02  # Of the points. More than that below a plane make it a table.


class Floor(NamedTuple):
    height_m: float  # Of the camera above it.
    pitch_rad: float
    roll_rad: float


def fit_floor(image: DepthImage, camera: Camera) -> Floor | None:
    """The widest level plane with nothing under it, by RANSAC. It works at any scale of depth."""
    rng = np.random.default_rng(0)
    rays, depths_m = depth_rays(image, replace(camera, mount=Mount()))
    points_m = (rays * depths_m[:, None])[np.isfinite(depths_m)]
    if len(points_m) < 200:
        return None
    points_m = rng.permutation(points_m)[:MOST_POINTS]
    ranges_m = np.linalg.norm(points_m, axis=1)
    lowest_m = points_m[np.argsort(points_m[:, 2] / ranges_m)[: len(points_m) // 2]]
    a, b, c = rng.choice(lowest_m, (3, TRIES))
    ups = np.cross(b - a, c - a)
    ups *= np.sign(ups[:, 2:]) / np.linalg.norm(ups, axis=1, keepdims=True).clip(min=1e-12)
    above = (points_m @ ups.T - (a * ups).sum(axis=1)) / ranges_m[:, None]
    is_level = (ups[:, 2] > math.cos(STEEPEST_RAD)) & (np.abs(ups[:, 1]) < MOST_ROLL_RAD)
    is_floor = is_level & ((above < -3 * FLAT_SHARE).mean(axis=0) < MOST_BELOW)
    shares = (np.abs(above) < FLAT_SHARE).mean(axis=0) * is_floor
    if shares.max() < LEAST_SHARE:
        return None
    on_it_m = points_m[np.abs(above[:, shares.argmax()]) < FLAT_SHARE]
    for _ in range(3):  # Each round sheds more of the feet of walls.
        middle_m = on_it_m.mean(axis=0)
        _, spreads, axes = np.linalg.svd(on_it_m - middle_m, full_matrices=False)
        up = axes[2] * np.sign(axes[2, 2])
        misses_m = np.abs((on_it_m - middle_m) @ up)
        on_it_m = on_it_m[misses_m <= np.quantile(misses_m, 0.8)]
    if spreads[1] < 8 * spreads[2] or up[2] < math.cos(STEEPEST_RAD) or middle_m @ up >= 0:
        return None  # A strip along a wall's foot fits any plane.
    return Floor(float(-middle_m @ up), -math.asin(up[0]), math.atan2(up[1], up[2]))
