"""Keeps privacy zones out of what is shown or stored. The sensors still see into them."""

import math
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from heeler.core.arrays import Flags, Floats, Pixels
from heeler.core.camera import Camera
from heeler.core.grid import OCCUPIED, Grid, cast_at_circles
from heeler.core.kinematics import Pose, Twist
from heeler.core.observation import Mount, Observation, PointCloud, Scan
from heeler.sensors.odometry import is_sound
from heeler.tracking.zones import beam_bearings_rad

MARGIN_M = 0.45  # Half a body, and the localiser's error.
TALLEST_M = 2.5
BLOCK_PX = 16
BEARINGS_RAD = np.linspace(-math.pi, math.pi, 721)
RIM_STEP_M = 0.15
OLDEST_POSE_S = 0.5
BLANK = 48


class Privacy:
    def __init__(self, zones: Grid | None) -> None:
        self.zones = zones if zones and len(_rim_m(zones)) else None

    def cut(self, scan: Scan, observation: Observation) -> tuple[Flags, Floats]:
        """Which beams do not end short of a zone, so that even a shadow may not show; and where it begins."""
        ranges_m, eye_m = np.asarray(scan.ranges_m), (scan.mount or Mount()).position_m
        reach_m = self.reach_m(
            eye_m, beam_bearings_rad(scan), observation, scan.measured_s(observation.time_s)
        )
        return (reach_m < scan.range_max_m) & ~((ranges_m > 0) & (ranges_m < reach_m)), reach_m

    def public(self, cloud: PointCloud, observation: Observation) -> PointCloud:
        """Only the returns short of every zone. The rest leave no gap, as even their number could tell."""
        if self.zones is None:
            return cloud
        if cloud.mount is None:
            return replace(cloud, points_m=cloud.points_m[:0])
        points_m = cloud.points_m[np.isfinite(cloud.points_m).all(axis=1) & cloud.points_m.any(axis=1)]
        x_m, y_m, _ = cloud.mount.rotation @ points_m.T
        stamp_s = cloud.measured_s(observation.time_s)
        reach_m = self.reach_m(cloud.mount.position_m, BEARINGS_RAD, observation, stamp_s)
        left = np.searchsorted(BEARINGS_RAD, np.arctan2(y_m, x_m))
        is_short = np.hypot(x_m, y_m) < np.minimum(reach_m[left], reach_m[left - 1])
        return replace(cloud, points_m=points_m[is_short])

    def reach_m(
        self, eye_m: Floats, bearings_rad: Floats, observation: Observation, stamp_s: float
    ) -> Floats:
        """How far rays in the robot's frame run before a zone's margin; 0 while it is not localised."""
        if self.zones is None:
            return np.full(len(bearings_rad), np.inf)
        if (pose := pose_on_map(observation, stamp_s)) is not None:
            on_map_m = pose.to_parent(np.array([eye_m[:2]], dtype=float))
            rim_m = (_rim_m(self.zones) - on_map_m) @ pose.rotation
            if not self.zones.is_occupied(on_map_m)[0] and np.hypot(*rim_m.T).min() > MARGIN_M:
                return cast_at_circles(rim_m, MARGIN_M, np.array(bearings_rad, dtype=float))
        return np.zeros(len(bearings_rad))

    def blank(self, pixels: Pixels, camera: Camera, observation: Observation, stamp_s: float) -> None:
        """Paint over all in a zone's direction. Walls hide nothing: they may be low, or glass."""
        if self.zones is not None:
            ranges_m = self.reach_m(camera.mount.position_m, BEARINGS_RAD, observation, stamp_s)
            blocks = _private_blocks(camera, ranges_m, pixels.shape)
            pixels[cv2.resize(blocks, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0] = BLANK


class LastLocalisation:
    """Stands in between a localiser's messages, for as long as the robot itself goes by the last."""

    def __init__(self, within_s: float) -> None:
        self._within_s = within_s
        self._given = Observation(-math.inf)

    def filled_in(self, observation: Observation) -> Observation:
        if observation.map_from_odom is not None:
            self._given = Observation(observation.time_s, map_from_odom=observation.map_from_odom)
        elif 0 <= observation.time_s - self._given.time_s <= self._within_s:
            return replace(observation, map_from_odom=self._given.map_from_odom)
        return observation


def pose_on_map(observation: Observation, stamp_s: float | None = None) -> Pose | None:
    """Where the robot was at its odometry's stamp, or at another close to it."""
    odometry, placed = observation.odometry, observation.map_from_odom
    if placed is None or odometry is None or not is_sound(odometry):
        return None
    later_s = 0.0 if stamp_s is None else stamp_s - odometry.measured_s(observation.time_s)
    if not (abs(later_s) <= OLDEST_POSE_S and np.isfinite(placed).all()):
        return None
    pose = Pose(*placed).compose(odometry.pose)
    return pose.moved(Twist(odometry.linear_mps, odometry.angular_radps), later_s)


def _private_blocks(camera: Camera, ranges_m: Floats, shape: tuple[int, ...]) -> Pixels:
    """Which blocks of the picture look into a zone, given how far away one begins on each bearing."""
    rows, columns = (-(-side_px // BLOCK_PX) for side_px in shape[:2])
    down, across = np.mgrid[:rows, :columns].reshape(2, -1) + 0.5
    rays = camera.rays(np.column_stack([across * camera.width_px / columns, down * camera.height_px / rows]))
    reach_m = ranges_m[np.searchsorted(BEARINGS_RAD, np.arctan2(rays[:, 1], rays[:, 0]))]
    is_private = np.isfinite(reach_m)
    if camera.knows_floor:
        slopes = rays[:, 2] / np.hypot(rays[:, 0], rays[:, 1]).clip(min=1e-6)
        heights_m = camera.mount.z_m + slopes * np.where(is_private, reach_m, 0.0)
        is_private &= (heights_m >= -0.1) & (heights_m <= max(TALLEST_M, camera.mount.z_m))
    return cv2.dilate(is_private.reshape(rows, columns).astype(np.uint8), np.ones((3, 3), np.uint8))


@lru_cache(maxsize=2)
def _rim_m(zones: Grid) -> Floats:
    painted = (zones.cells == OCCUPIED).astype(np.uint8)
    stride = max(1, int(RIM_STEP_M / zones.cell_m))
    contours = cv2.findContours(painted, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    cells = np.vstack([np.empty((0, 2), int), *(contour[::stride, 0] for contour in contours)])
    return zones.centres_m(cells[:, 1], cells[:, 0])
