"""What moves before a camera that stands still, by the difference between two pictures."""

import math

import cv2
import numpy as np

from heeler.core.arrays import Pixels
from heeler.core.boxes import Box
from heeler.perception.faces import shrunk_grey

WIDEST_PX = 160
LONGEST_GAP_S = 0.5  # After a longer one the robot may have moved.
LEAST_CHANGE = 18  # Grey levels.
LEAST_SHARE, MOST_SHARE = 0.004, 0.5  # Of the picture. More is a change of light, or a shaken camera.
JOINING = np.ones((11, 7), np.uint8)  # Only a body's edges change, and they must be joined up.


class MotionFinder:
    def __init__(self) -> None:
        self._last: Pixels = np.empty((0, 0))
        self._last_s = math.nan

    def find(self, image: Pixels, time_s: float) -> list[Box]:
        grey, scale = shrunk_grey(image, WIDEST_PX)
        last, gap_s = self._last, time_s - self._last_s
        self._last, self._last_s = cv2.blur(grey, (3, 3)).astype(np.int16), time_s
        if last.shape != grey.shape or not 0 < gap_s <= LONGEST_GAP_S:
            return []
        change = self._last - last
        changed = np.abs(change - np.median(change)) > LEAST_CHANGE  # The median is the exposure's doing.
        if changed.mean() > MOST_SHARE:
            return []
        regions = cv2.morphologyEx(changed.astype(np.uint8), cv2.MORPH_CLOSE, JOINING)
        return [
            (x / scale, y / scale, w / scale, h / scale)
            for x, y, w, h, area in cv2.connectedComponentsWithStats(regions)[2][1:].tolist()
            if area >= LEAST_SHARE * grey.size
        ]
