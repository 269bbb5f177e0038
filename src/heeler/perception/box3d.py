"""An oriented 3D box from a 2D box and depth, in the style of Recursive Cross-View (RCV).

The box cuts a frustum from the cloud. Its points are then boxed as seen from the side and from the front,
and cut to that box, until no more fall away.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats
from heeler.core.boxes import Box
from heeler.core.boxes3d import Box3d
from heeler.core.camera import Camera

# A frustum's columns: metres about its axis, then shares of the box.
AHEAD, LEFT, UP, ACROSS, DOWN = range(5)
FLOOR_M, FLOOR_PER_M = 0.05, 0.015  # The floor's height is less sure with distance.
SIDE_MARGIN, END_MARGIN = 0.35, 0.1  # Of the box. What fills the margin too is a wall or an occluder.
SLACK = 0.05  # Boxes are not exact.
# What a point counts against its layer above, beside and below the box. A box may well end at the waist.
SPILLS = (12.0, 2.0, 4.0)
MOST_POINTS = 1500
LEAST_POINTS = 8
CORE = 0.5  # Of the box, each way.
MOST_HOLES = 0.6  # Of the core.
BIN_M, LAYER_BINS, BINS = 0.05, 5, 400
HEAD_SHARE, HEADLESS_WEIGHT = 0.25, 0.1
WALL_M, LEAST_FACING = 0.05, 0.65
WHOLE_SHARE, HAIR_M = 0.7, 0.3
CELL_M = 0.05
LONGEST_M = 1.1  # From the body's middle; someone may lie along the line of sight.
ROUNDS = 4
THINNEST_M = 0.25
SKIN_TO_CENTRE_M = 0.1


class Cloud:
    """Depth's points above the floor, each with its pixel in a colour camera that may stand elsewhere."""

    def __init__(self, camera: Camera, clouds_m: Sequence[Floats], holes_m: Sequence[Floats] = ()) -> None:
        """`holes_m` has a point along each ray that gave no depth."""
        self._camera = camera
        self._points = self._projected(clouds_m, camera.knows_floor)
        self._holes = self._projected(holes_m, without_floor=False)

    def _projected(self, clouds_m: Sequence[Floats], without_floor: bool) -> Floats:
        lens, mount = self._camera.intrinsics, self._camera.mount
        return _project(
            np.vstack([np.empty((0, 3)), *clouds_m]),
            mount.position_m,
            np.ascontiguousarray(mount.rotation),
            np.array([lens.fx_px, lens.fy_px, lens.cx_px, lens.cy_px], dtype=float),
            without_floor,
        )

    def hole_share(self, box: Box) -> float:
        """Of the middle of the box."""
        holes, points = (_in_core(cloud, *map(float, box)) for cloud in (self._holes, self._points))
        return holes / max(holes + points, 1)

    def box(self, box: Box) -> Box3d | None:
        """In the robot's frame. None where depth shows too little."""
        x, y, w, h = map(float, box)
        (ahead, left, _), top = self._camera.rays(np.array([[x + w / 2, y + h / 2], [x + w / 2, y]]))
        bearing_rad = math.atan2(left, ahead)
        points = _cut(self._points, x, y, w, h, bearing_rad)
        points = _without_wall(points[:: 1 + len(points) // MOST_POINTS].copy())
        is_inside = np.abs(points[:, ACROSS:] - 0.5).max(axis=1) <= 0.5 + SLACK
        if is_inside.sum() < LEAST_POINTS:
            return None
        if self.hole_share(box) > MOST_HOLES:
            return None  # They are too dark or too near, and what depth shows is behind them.
        middle_m = _subject_m(points, is_inside)
        points = _settle(points[is_inside & (np.abs(points[:, AHEAD] - middle_m) < LONGEST_M)], middle_m)
        if len(points) < LEAST_POINTS:
            return None
        top_m = self._camera.mount.z_m + middle_m * top[2] / max(math.hypot(*top[:2]), 1e-6)
        body = _completed(_oriented(points), float(np.ptp(points[:, ACROSS])), float(top_m))
        return body.to_parent(self._camera.mount.pose._replace(yaw_rad=bearing_rad))


@njit(cache=True)
def _project(cloud_m: Floats, eye_m: Floats, rotation: Floats, lens: Floats, without_floor: bool) -> Floats:
    """Rows of x and y from the camera, z from the floor, column and row."""
    points, count = np.empty((len(cloud_m), 5)), 0
    for i in range(len(cloud_m)):
        x, y, z = cloud_m[i, 0] - eye_m[0], cloud_m[i, 1] - eye_m[1], cloud_m[i, 2] - eye_m[2]
        ahead = x * rotation[0, 0] + y * rotation[1, 0] + z * rotation[2, 0]
        if ahead > 0.05 and not (without_floor and cloud_m[i, 2] < FLOOR_M + FLOOR_PER_M * ahead):
            left = x * rotation[0, 1] + y * rotation[1, 1] + z * rotation[2, 1]
            up = x * rotation[0, 2] + y * rotation[1, 2] + z * rotation[2, 2]
            points[count, 0], points[count, 1], points[count, 2] = x, y, cloud_m[i, 2]
            points[count, 3] = lens[2] - lens[0] * left / ahead
            points[count, 4] = lens[3] - lens[1] * up / ahead
            count += 1
    return points[:count]


@njit(cache=True)
def _cut(cloud: Floats, x: float, y: float, w: float, h: float, bearing_rad: float) -> Floats:
    points, count, cos, sin = np.empty_like(cloud), 0, math.cos(bearing_rad), math.sin(bearing_rad)
    for i in range(len(cloud)):
        across, down = (cloud[i, 3] - x) / w, (cloud[i, 4] - y) / h
        if abs(across - 0.5) <= 0.5 + SIDE_MARGIN and abs(down - 0.5) <= 0.5 + SLACK + END_MARGIN:
            points[count, AHEAD] = cloud[i, 0] * cos + cloud[i, 1] * sin
            points[count, LEFT] = cloud[i, 1] * cos - cloud[i, 0] * sin
            points[count, UP], points[count, ACROSS], points[count, DOWN] = cloud[i, 2], across, down
            count += 1
    return points[:count]


@njit(cache=True)
def _in_core(cloud: Floats, x: float, y: float, w: float, h: float) -> int:
    """How many points lie in the middle of the box, which a body fills."""
    count = 0
    for i in range(len(cloud)):
        count += max(abs((cloud[i, 3] - x) / w - 0.5), abs((cloud[i, 4] - y) / h - 0.5)) < CORE / 2
    return count


def _without_wall(points: Floats) -> Floats:
    """Drop an upright plane that shows on both sides of the box, if something stands before it."""
    sides = points[points[:, ACROSS] < -SLACK, :2], points[points[:, ACROSS] > 1 + SLACK, :2]
    if min(map(len, sides)) < LEAST_POINTS:
        return points
    first_m, second_m = (np.sort(side, axis=0)[len(side) // 2] for side in sides)
    along = (second_m - first_m) / max(math.dist(first_m, second_m), 1e-6)
    normal, leeway_m = np.array([along[1], -along[0]]), WALL_M + 0.003 * first_m[AHEAD] ** 2
    if abs(along[LEFT]) < LEAST_FACING:  # More likely someone on one side, and the wall on the other.
        return points
    if any((np.abs((side - first_m) @ normal) < leeway_m).mean() < 0.6 for side in sides):
        return points
    is_before = (points[:, :2] - first_m) @ normal * -np.sign(first_m @ normal) > leeway_m
    return points[is_before] if is_before.mean() > 0.05 else points


@njit(cache=True)
def _subject_m(points: Floats, is_inside: Flags) -> float:
    """The range of the layer that fills the box's middle, reaches its top, and ends where the box does."""
    inside, weights, outside, heads = np.zeros(BINS), np.zeros(BINS), np.zeros(BINS), np.zeros(BINS)
    for i in range(len(points)):
        k = min(max(int(points[i, AHEAD] / BIN_M), 0), BINS - 1)
        if is_inside[i]:
            inside[k] += 1
            heads[k] += points[i, DOWN] < HEAD_SHARE
        else:
            outside[k] += SPILLS[int(points[i, DOWN] >= -SLACK) + int(points[i, DOWN] > 1 + SLACK)]
        weights[k] += is_inside[i] * (1.2 - 2 * abs(points[i, ACROSS] - 0.5))
    best_m, best = 0.0, -1.0
    for k in range(BINS):
        if not inside[k]:
            continue
        reach = LAYER_BINS // 2 + k // 60  # Depth is noisier far away.
        layer = slice(max(k - reach, 0), k + reach + 1)
        purity = inside[layer].sum() / (inside[layer].sum() + outside[layer].sum())
        score = (weights[layer].sum() + weights[k]) * purity**3
        score *= max(HEADLESS_WEIGHT, min(1.0, 20 * heads[layer].sum() / inside[layer].sum()))
        if score > best:
            best_m, best = (k + 0.5) * BIN_M, score
    return best_m


def _settle(points: Floats, middle_m: float) -> Floats:
    cell_m = CELL_M * max(1.0, middle_m / 3)
    for _ in range(ROUNDS):
        count = len(points)
        for axis in (AHEAD, LEFT):
            points = points[_largest_part(points, axis, cell_m, middle_m)] if len(points) else points
        if len(points) == count:
            break
    return points


def _largest_part(points: Floats, axis: int, cell_m: float, middle_m: float) -> Flags:
    """Seen from the side or the front, the points in the outline that has most of the subject's layer."""
    view_m = points[:, (axis, UP)]
    columns, rows = ((view_m - view_m.min(axis=0)) / cell_m).astype(np.int64).clip(max=BINS).T
    picture = np.zeros((rows.max() + 1, columns.max() + 1), np.uint8)
    picture[rows, columns] = 1
    # Holes and occluders cut a body across, and from the front also lengthwise.
    bridged = cv2.dilate(picture, np.ones((9, 1 if axis == AHEAD else 4), np.uint8))
    parts = cv2.connectedComponents(bridged)[1][rows, columns]
    return parts == np.bincount(parts, np.abs(points[:, AHEAD] - middle_m) < LAYER_BINS * BIN_M / 2).argmax()


def _completed(body: Box3d, width_share: float, top_m: float) -> Box3d:
    """The 2D box stands in for what depth lacks: a side behind an occluder, or hair that returns nothing."""
    missing_m = top_m - body.top_m if 2 * CELL_M < top_m - body.top_m < HAIR_M else 0.0
    left_m = body.y_m * min(1.0, width_share / WHOLE_SHARE) ** 2
    return body._replace(y_m=left_m, z_m=body.z_m + missing_m / 2, height_m=body.height_m + missing_m)


def _oriented(points: Floats) -> Box3d:
    """Turned to the body's broad side as seen from above, and deep enough to hold its hidden back."""
    floor_m = points[:, :2] - (mean_m := points[:, :2].mean(axis=0))
    (xx, xy), (_, yy) = (floor_m.T @ floor_m).tolist()
    yaw_rad = math.atan2(-2 * xy, yy - xx) / 2
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    axes = np.array([[cos, -sin], [sin, cos]])
    spare = len(points) // 50  # Flying pixels.
    ranked_m = np.sort(np.column_stack([floor_m @ axes, points[:, UP]]), axis=0)
    low_m, high_m = ranked_m[spare], ranked_m[-1 - spare]
    ahead_m, left_m = (mean_m + axes @ ranked_m[len(points) // 2, :2]).tolist()
    depth_m, width_m, _ = np.maximum(high_m - low_m, THINNEST_M).tolist()
    bottom_m, top_m = ranked_m[[spare // 4, -1 - spare // 4], 2].tolist()
    return Box3d(
        ahead_m + SKIN_TO_CENTRE_M,
        left_m,
        (bottom_m + top_m) / 2,
        depth_m,
        width_m,
        top_m - bottom_m,
        yaw_rad,
    )
