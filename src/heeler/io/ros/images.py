"""The pixels of ROS image messages."""

import struct
from typing import Any

import cv2
import numpy as np

from heeler.core.arrays import Pixels
from heeler.core.errors import InputError
from heeler.io.images import is_too_large

# Encoding: type of a value, values in a pixel, and OpenCV's conversion to BGR.
COLOUR_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    "bgr8": ("u1", 3, None),
    "8UC3": ("u1", 3, None),
    "rgb8": ("u1", 3, cv2.COLOR_RGB2BGR),
    "bgra8": ("u1", 4, cv2.COLOR_BGRA2BGR),
    "rgba8": ("u1", 4, cv2.COLOR_RGBA2BGR),
    "mono8": ("u1", 1, cv2.COLOR_GRAY2BGR),
    "8UC1": ("u1", 1, cv2.COLOR_GRAY2BGR),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerRGGB2BGR),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerBGGR2BGR),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGBRG2BGR),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGRBG2BGR),
}
DEPTH_ENCODINGS = {"16UC1": ("u2", 1, None), "mono16": ("u2", 1, None), "32FC1": ("f4", 1, None)}
MOST_PIXELS = 50_000_000  # In a compressed image; 8K has 33 million.
HEADER_BYTES = 2**17  # A JPEG gives its size after its notes.
DEPTH_HEADER = struct.Struct("<iff")  # Of compressedDepth: format, A and B.


def encoding_of(message: Any) -> str:
    return message.format.split(";")[0].strip() if hasattr(message, "format") else message.encoding


def is_depth(message: Any) -> bool:
    """By its encoding, which infrared and other images may share."""
    return encoding_of(message) in DEPTH_ENCODINGS


def decode(message: Any) -> Pixels:
    """BGR for colour; uint16 millimetres or float metres for depth."""
    data = np.frombuffer(message.data, np.uint8)
    try:
        return _decompress(message, data) if hasattr(message, "format") else _unpack(message, data)
    except cv2.error as error:  # Such as YUV 4:2:2 of an odd width.
        raise InputError("an image's size does not suit its encoding") from error


def _unpack(message: Any, data: Pixels) -> Pixels:
    if not (layout := (COLOUR_ENCODINGS | DEPTH_ENCODINGS).get(message.encoding)):
        raise InputError(f"the image encoding {message.encoding!r} is not supported")
    kind, channels, conversion = layout
    stored = np.dtype((">" if message.is_bigendian else "<") + kind)
    row_bytes = message.width * channels * stored.itemsize
    if not (0 < row_bytes <= message.step and 0 < message.step * message.height <= len(data)):
        raise InputError(
            f"{len(data)} bytes do not hold a {message.width} x {message.height} {message.encoding} image"
        )
    rows = data[: message.step * message.height].reshape(message.height, message.step)[:, :row_bytes]
    pixels = np.ascontiguousarray(rows).view(stored).astype(kind, copy=False)
    pixels = pixels.reshape(message.height, message.width, channels) if channels > 1 else pixels
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _decompress(message: Any, data: Pixels) -> Pixels:
    has_header = "compressedDepth" in message.format
    payload = data[DEPTH_HEADER.size :] if has_header else data
    if is_too_large(payload[:HEADER_BYTES].tobytes(), MOST_PIXELS):
        raise InputError(f"an image has over {MOST_PIXELS:,} pixels")
    pixels = (
        cv2.imdecode(payload, cv2.IMREAD_ANYDEPTH if is_depth(message) else cv2.IMREAD_COLOR)
        if len(payload)
        else None
    )
    if pixels is None:
        raise InputError(f"an image in the format {message.format!r} cannot be decoded")
    if has_header and message.format.startswith("32FC1"):
        _, a, b = DEPTH_HEADER.unpack(data[: DEPTH_HEADER.size].tobytes())
        return _from_inverse_depth(pixels, a, b)
    return pixels


def _from_inverse_depth(codes: Pixels, a: float, b: float) -> Pixels:
    """The encoder writes A / depth + B, and 0 for both NaN and +inf, which thus cannot be told apart.

    For -inf that is B, which is negative and wraps round in 16 bits.
    """
    with np.errstate(all="ignore"):
        depths_m = a / (codes.astype(np.float32) - b)
        depths_m[codes == np.trunc(b) % 2**16] = -np.inf
    depths_m[codes == 0] = np.nan
    return depths_m
