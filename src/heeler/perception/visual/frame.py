"""One picture, sampled in small patches so that its size hardly matters."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from heeler.core.arrays import Floats, Pixels


@dataclass(frozen=True)
class Frame:
    pixels: Pixels
    time_s: float
    gain: float = 1.0  # It undoes a sudden change of exposure.

    @cached_property
    def box(self) -> Floats:
        return np.array([0.0, 0.0, self.pixels.shape[1], self.pixels.shape[0]])

    def patch(self, window: Floats, size_px: tuple[int, int]) -> Pixels:
        x, y, w, h = window.tolist()
        across, down = w / size_px[0], h / size_px[1]
        to_picture = np.array([[across, 0, x + across / 2 - 0.5], [0, down, y + down / 2 - 0.5]])
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        patch = cv2.warpAffine(self.pixels, to_picture, size_px, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return patch if self.gain == 1 else cv2.convertScaleAbs(patch, alpha=self.gain)

    def smooth_patch(self, window: Floats, size_px: tuple[int, int]) -> Pixels:
        """Without the aliasing that would upset corners and optical flow."""
        if window[3] < 1.5 * size_px[1]:
            return self.patch(window, size_px)
        return cv2.resize(self.patch(window, (2 * size_px[0], 2 * size_px[1])), size_px)

    def grey_patch(self, window: Floats, size_px: tuple[int, int]) -> Pixels:
        return cv2.cvtColor(self.smooth_patch(window, size_px), cv2.COLOR_BGR2GRAY)
