"""A depth image as a sweep."""

from functools import lru_cache

import numpy as np
from numba import njit

from heeler.core.arrays import Floats
from heeler.core.camera import Camera, depth_rays, thinned_rays
from heeler.core.config import Config
from heeler.core.observation import DepthImage
from heeler.sensors.fan import NEAREST_RETURN_M, SILENT, Sectors, level, read_fan
from heeler.sensors.sweep import Sweep

SAME_SURFACE_M, SAME_SURFACE_PER_M = 0.02, 0.04
TOO_CLOSE_M = 0.15  # Where to put what a camera calls too close, as it does not say how close that is.
BORDER_SHARE = 0.15  # Stereo matching and registration leave this much of an edge blank, at the most.


def read_depth(image: DepthImage, camera: Camera, config: Config) -> Sweep | None:
    """None if the image proves nothing."""
    rays, depths_m = depth_rays(image, camera)
    if np.isnan(depths_m).all():
        return None
    stride, _ = thinned_rays(camera)
    pixels = image.pixels[::stride, ::stride]
    lengths = _screened(depths_m.reshape(pixels.shape)).ravel()
    if pixels.dtype.kind == "f":
        too_close = np.isneginf(pixels).ravel()  # REP 117
        may_be_floor = camera.mount.z_m + rays[too_close, 2] * NEAREST_RETURN_M < 0
        lengths[too_close] = np.where(may_be_floor, np.nan, TOO_CLOSE_M)
    origin_m = camera.mount.position_m
    rays, sectors, ground = level(rays, lengths, _sectors(camera), origin_m, config)
    sweep = read_fan(rays, lengths, sectors, ground, origin_m, config)
    body = config.robot.footprint
    if (inside := body.clearances_m(sweep.hits_m[:, :2]) < 0).any():  # Then it is against the body.
        x_m, y_m, _ = (sweep.hits_m[inside] - sweep.origin_m).T
        sweep.hits_m[inside, :2] = body.edge_m(np.arctan2(y_m, x_m), sweep.origin_m[:2])
    return sweep


@lru_cache(maxsize=8)
def _sectors(camera: Camera) -> Sectors:
    stride, rays = thinned_rays(camera)
    return Sectors.of(rays, 2 * stride / camera.intrinsics.fx_px)


@njit(cache=True)
def _screened(depths_m: Floats) -> Floats:
    """NaN for flying pixels and the blank border, and `SILENT` for any other pixel without a depth."""
    rows, columns = depths_m.shape
    lengths = np.full((rows, columns), np.nan)
    for row in range(rows):
        for column in range(columns):
            depth_m = depths_m[row, column]
            if np.isnan(depth_m):
                lengths[row, column] = SILENT
                continue
            same_m = SAME_SURFACE_M + SAME_SURFACE_PER_M * depth_m
            beside = column > 0 and abs(depths_m[row, column - 1] - depth_m) < same_m
            beside |= column < columns - 1 and abs(depths_m[row, column + 1] - depth_m) < same_m
            above = row > 0 and abs(depths_m[row - 1, column] - depth_m) < same_m
            below = row < rows - 1 and abs(depths_m[row + 1, column] - depth_m) < same_m
            if beside or (above and below):  # A pole can be one pixel wide.
                pair_m = (
                    depths_m[row - 1, column] + depths_m[row + 1, column] if above and below else 2 * depth_m
                )
                lengths[row, column] = (
                    depth_m + pair_m
                ) / 3  # Or the nearest noise would pass for the surface.
    for row in range(rows):
        _trim_border(lengths[row])
        _trim_border(lengths[row, ::-1])
    for column in range(columns):
        _trim_border(lengths[::-1, column])
    return lengths


@njit(cache=True)
def _trim_border(line: Floats) -> None:
    """A short run without depth at the start of a line is the edge of the view, which can be ragged."""
    for i in range(int(BORDER_SHARE * len(line))):
        if line[i] > 0:
            line[:i] = np.nan
            return
