"""An ONNX network that takes one picture, and what every decoder of one must do."""

from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from heeler.core.arrays import Floats, Pixels
from heeler.core.errors import InputError
from heeler.perception.onnx_models import open_model

Size = tuple[int, int]  # Width and height in pixels.
NUMBER_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
    "tensor(bool)": np.bool_,
}


class Decoder(Protocol):
    class_name: str
    repeats: bool  # It gives many boxes for one object, and leaves it to us to choose.
    has_cheap_crops: bool

    def find(self, image: Pixels, is_crop: bool) -> tuple[Floats, Floats]:
        """Boxes in the picture's pixels, and their scores for the class."""


class Network:
    def __init__(self, path: Path, threads: int) -> None:
        self.path, self._session = path, open_model(path, threads)
        self.notes: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.inputs = {each.name: each for each in self._session.get_inputs()}
        self.outputs = [each.name for each in self._session.get_outputs()]
        pictures = [each for each in self.inputs.values() if _is_picture(each)]
        if len(pictures) != 1 or any(each.type not in NUMBER_TYPES for each in self.inputs.values()):
            raise self.refusal("it must take one float picture, shaped [1, 3, height, width]")
        self._picture = pictures[0].name
        self.extra_inputs = set(self.inputs) - {self._picture}

    def fixed_size(self, name: str | None = None) -> Size | None:
        """Of an input, by default the picture. None if it takes any."""
        height_px, width_px = self.inputs[name or self._picture].shape[-2:]
        return (width_px, height_px) if isinstance(width_px, int) and isinstance(height_px, int) else None

    def run(self, picture: Floats, **extras: Floats) -> dict[str, Floats]:
        """`picture` is shaped (height, width, 3)."""
        given = {self._picture: picture.transpose(2, 0, 1)[None], **extras}
        feed: dict[str, Floats] = {
            name: np.ascontiguousarray(values, NUMBER_TYPES[self.inputs[name].type])
            for name, values in given.items()
        }
        try:
            return dict(zip(self.outputs, self._session.run(None, feed), strict=True))
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise self.refusal(f"it fails on {picture.shape[1]} x {picture.shape[0]} px") from error

    def refusal(self, cause: str) -> InputError:
        takes, gives = (
            ", ".join(f"{each.name} {each.shape}" for each in ends)
            for ends in (self.inputs.values(), self._session.get_outputs())
        )
        return InputError(
            f"Cannot use {self.path} as a detector: {cause}. It takes {takes} and gives {gives}."
        )


def resize(image: Pixels, size: Size) -> Pixels:
    # Area averaging is slow on large frames except at exactly a half, so sample down to twice the size first.
    if image.shape[1] > 2 * size[0]:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]))
    return cv2.resize(image, size)


def scaled_size(image: Pixels, scale: float) -> Size:
    return max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))


def unit_rgb(image: Pixels) -> Floats:
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) / np.float32(255)


def from_corners(corners: Floats) -> Floats:
    return np.hstack([corners[:, :2], corners[:, 2:4] - corners[:, :2]])


def from_centres(centred: Floats) -> Floats:
    return np.hstack([centred[:, :2] - centred[:, 2:4] / 2, centred[:, 2:4]])


def from_shares(shares: Floats, image: Pixels) -> Floats:
    return shares * np.tile(image.shape[1::-1], 2)


def _is_picture(entry: Any) -> bool:
    if len(entry.shape) != 4 or entry.type not in ("tensor(float)", "tensor(float16)"):
        return False
    return all(
        size == wanted or not isinstance(size, int) for size, wanted in zip(entry.shape, (1, 3), strict=False)
    )
