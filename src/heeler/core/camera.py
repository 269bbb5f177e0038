"""Pinhole geometry between pictures and the robot's frame."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config.perception import CameraConfig
from heeler.core.observation import ColourImage, DepthImage, Intrinsics, Mount

DEPTH_COLUMNS = 160  # Depth is thinned to about this many: 1.5 cm between rays at 2 m.


@dataclass(frozen=True)
class Camera:
    intrinsics: Intrinsics
    mount: Mount
    width_px: int
    height_px: int
    knows_floor: bool  # Whether the mount's height is real.

    @classmethod
    def of(cls, image: ColourImage | DepthImage, config: CameraConfig) -> "Camera":
        """The camera that took a picture; the settings stand in for what the picture does not bring."""
        height_px, width_px = image.pixels.shape[:2]
        focal_px = max(width_px, 1) / 2 / math.tan(config.field_of_view_rad / 2)
        intrinsics = image.intrinsics or Intrinsics(
            focal_px, focal_px, (width_px - 1) / 2, (height_px - 1) / 2
        )
        mount = image.mount or Mount(
            x_m=config.ahead_m, z_m=config.height_m or 0.0, pitch_rad=config.pitch_rad
        )
        return cls(intrinsics, mount, width_px, height_px, knows_floor=mount.z_m > 0.02)

    @property
    def field_of_view_rad(self) -> float:
        return 2 * math.atan(self.width_px / 2 / self.intrinsics.fx_px)

    def rays(self, pixels_px: Floats) -> Floats:
        """For pixels (n, 2), the directions (n, 3) in the robot's frame, of unit depth."""
        lens = self.intrinsics
        left, up = (lens.cx_px - pixels_px[:, 0]) / lens.fx_px, (lens.cy_px - pixels_px[:, 1]) / lens.fy_px
        return np.column_stack([np.ones(len(pixels_px)), left, up]) @ self.mount.rotation.T

    def project(self, points_m: Floats) -> Floats:
        """The pixels (n, 2) of points in the robot's frame; NaN for those behind the camera."""
        lens = self.intrinsics
        ahead_m, left_m, up_m = ((points_m - self.mount.position_m) @ self.mount.rotation).T
        ahead_m = np.where(ahead_m > 0, ahead_m, np.nan)
        return np.column_stack(
            [lens.cx_px - lens.fx_px * left_m / ahead_m, lens.cy_px - lens.fy_px * up_m / ahead_m]
        )


def depth_rays(image: DepthImage, camera: Camera) -> tuple[Floats, Floats]:
    """A thinned picture as rays (n, 3) and the depth along each, which is NaN where unknown."""
    stride, rays = thinned_rays(camera)
    depths_m = image.pixels[::stride, ::stride].astype(np.float64).ravel()
    if image.pixels.dtype.kind == "u":
        depths_m /= 1000
    depths_m[~((depths_m > 0) & (depths_m < 100))] = np.nan
    return rays, depths_m


@lru_cache(maxsize=8)
def thinned_rays(camera: Camera) -> tuple[int, Floats]:
    """The stride by which depth is thinned, and the rays (n, 3) of the pixels that are left."""
    stride = max(1, round(camera.width_px / DEPTH_COLUMNS))
    rows, columns = np.mgrid[: camera.height_px : stride, : camera.width_px : stride]
    return stride, camera.rays(np.column_stack([columns.ravel(), rows.ravel()]).astype(float))
