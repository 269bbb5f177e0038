"""What `heeler detector train` writes: BGR from 0 to 255 in, and boxes of one class out."""

import math

import numpy as np

from heeler.core.arrays import Floats, Pixels
from heeler.core.config.perception import PERSON
from heeler.core.errors import InputError
from heeler.perception.decoders.classes import choose_class
from heeler.perception.decoders.network import Network, Size, resize

FORMAT_KEY, FORMAT_VERSION = "heeler_detector_format", "1"
STRIDE_PX = 32  # The network takes any size that is a multiple of its coarsest stride.
FRAME_PIXELS = 416 * 320
CROP_PIXELS = 128 * 128


class OwnDecoder:
    repeats = True

    def __init__(self, network: Network, wanted: str | None, frame_pixels: int) -> None:
        if (version := network.notes[FORMAT_KEY]) != FORMAT_VERSION:
            raise InputError(f"{network.path} has detector format {version}, which needs a newer Heeler.")
        self._network, self._frame_pixels, self._fixed_size = network, frame_pixels, network.fixed_size()
        names = {0: network.notes.get("class_name", PERSON)}
        self.class_name = choose_class(network.path, wanted, names, 1).name
        self.has_cheap_crops = self._fixed_size is None

    def find(self, image: Pixels, is_crop: bool) -> tuple[Floats, Floats]:
        height_px, width_px = image.shape[:2]
        pixels = CROP_PIXELS if is_crop else self._frame_pixels
        size = self._fixed_size or _input_size(width_px, height_px, pixels)
        outputs = self._network.run(resize(image, size))
        return outputs["boxes"][0] * np.tile([width_px / size[0], height_px / size[1]], 2), outputs["scores"][
            0
        ]


def _input_size(width_px: int, height_px: int, pixels: int) -> Size:
    """A size of about the same shape within the budget, so that every picture costs the same."""
    cells = pixels // STRIDE_PX**2
    short = max(1, round(math.sqrt(cells * min(width_px, height_px) / max(width_px, height_px))))
    sides = short * STRIDE_PX, max(1, cells // short) * STRIDE_PX
    return sides if width_px < height_px else sides[::-1]
