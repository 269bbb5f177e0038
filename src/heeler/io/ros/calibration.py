"""An image and its CameraInfo as the image of a pinhole camera, which is all that the core knows."""

from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from heeler.core.arrays import Floats, Pixels
from heeler.core.errors import InputError
from heeler.core.observation import Intrinsics

# OpenCV's standard model under the names that drivers give it, and the lengths that its D may have.
STANDARD_MODELS = ("plumb_bob", "rational_polynomial", "brown conrady", "")
STANDARD_LENGTHS = (4, 5, 8, 12, 14)
FISHEYE_MODELS = ("equidistant", "fisheye")
NEGLIGIBLE_PX = 0.5
LONGEST_SIDE_PX = 32766  # That cv2.remap takes.


class _Undistortion(NamedTuple):
    intrinsics: Intrinsics
    columns_px: Pixels  # For each pixel of the pinhole image, where it lies in the raw one.
    rows_px: Pixels


def to_pinhole(pixels: Pixels, info: Any, is_rectified: bool) -> tuple[Pixels, Intrinsics | None]:
    """A rectified image goes by P, and a raw one by K and D. The intrinsics are None if uncalibrated."""
    k = _field(info, "k").reshape(3, 3)
    p = _field(info, "p").reshape(3, 4)[:, :3]
    matrix = p if is_rectified and _is_calibrated(p) else k
    if not (_is_calibrated(matrix) and info.width and info.height):
        return pixels, None
    height_px, width_px = pixels.shape[:2]
    lens = _intrinsics(_image_from_sensor(info, width_px, height_px) @ matrix)
    distortion = _field(info, "d")
    if is_rectified or not distortion.any():
        return pixels, lens
    model = info.distortion_model.lower()
    if not (maps := _undistortion(lens, model, tuple(distortion), width_px, height_px)):
        return pixels, lens
    # Blending depths would put points between an edge and what is behind it, and spoil infinities.
    blending = cv2.INTER_LINEAR if pixels.dtype == np.uint8 else cv2.INTER_NEAREST
    return cv2.remap(pixels, maps.columns_px, maps.rows_px, blending), maps.intrinsics


def _field(info: Any, name: str) -> Floats:
    return np.array(getattr(info, name if hasattr(info, name) else name.upper()), float)  # ROS 1 has K.


def _is_calibrated(matrix: Floats) -> bool:
    return bool(np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0)


def _intrinsics(matrix: Floats) -> Intrinsics:
    return Intrinsics(*matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist())


def _image_from_sensor(info: Any, width_px: int, height_px: int) -> Floats:
    """From the pixels that were calibrated to those of the image, which is cropped, binned or resized."""
    roi = info.roi
    is_cropped = roi.width and roi.height and (width_px, height_px) != (info.width, info.height)
    window_px = (roi.width, roi.height) if is_cropped else (info.width, info.height)
    offset_px = np.array([roi.x_offset, roi.y_offset] if is_cropped else [0, 0])
    size_px = np.array([width_px, height_px])
    binning = np.maximum([info.binning_x, info.binning_y], 1)
    scale = np.where(window_px // binning == size_px, 1 / binning, size_px / window_px)
    matrix = np.diag([*scale, 1.0])
    matrix[:2, 2] = (0.5 - offset_px) * scale - 0.5  # A pixel's coordinates are those of its centre.
    return matrix


@lru_cache(maxsize=4)
def _undistortion(
    lens: Intrinsics, model: str, coefficients: tuple[float, ...], width_px: int, height_px: int
) -> _Undistortion | None:
    """None if the lens is as good as a pinhole."""
    k = np.array([[lens.fx_px, 0, lens.cx_px], [0, lens.fy_px, lens.cy_px], [0, 0, 1]])
    d = np.array(coefficients)
    size_px = (width_px, height_px)
    if not np.isfinite(d).all() or max(size_px) > LONGEST_SIDE_PX:
        raise InputError(f"a {width_px} x {height_px} image cannot be undistorted by D = {d.tolist()}")
    if model in FISHEYE_MODELS and len(d) >= 4 and not d[4:].any():
        maps = cv2.fisheye.initUndistortRectifyMap(k, d[:4], np.eye(3), k, size_px, cv2.CV_32FC1)
        return _Undistortion(lens, *maps)
    if model not in STANDARD_MODELS or len(d) not in STANDARD_LENGTHS:
        raise InputError(f"the distortion model {model!r} with {len(d)} coefficients is not supported")
    columns_px, rows_px = cv2.initUndistortRectifyMap(k, d, np.eye(3), k, size_px, cv2.CV_32FC1)
    shifts_px = np.hypot(columns_px - np.arange(width_px), rows_px - np.arange(height_px)[:, None])
    if shifts_px.max() < NEGLIGIBLE_PX:
        return None
    # The widest view with no blank margin, which in depth would pass for a hole.
    widest = np.asarray(cv2.getOptimalNewCameraMatrix(k, d, size_px, alpha=0)[0], float)
    widest = widest if _is_calibrated(widest) else k
    maps = cv2.initUndistortRectifyMap(k, d, np.eye(3), widest, size_px, cv2.CV_32FC1)
    return _Undistortion(_intrinsics(widest), *maps)
