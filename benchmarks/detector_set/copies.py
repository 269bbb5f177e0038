"""Recognises copies of an image by its thumbnail, even when stretched, recoloured, mirrored or turned."""

import cv2
import numpy as np

SIDE_PX = 16
SAME_CORRELATION = 0.85
MOST_IMAGES = 100_000


class Seen:
    def __init__(self):
        self._thumbnails = np.empty((MOST_IMAGES, SIDE_PX**2), np.float32)
        self._count = 0

    def add(self, image):
        self._thumbnails[self._count] = _thumbnail(image).ravel()
        self._count += 1

    def holds(self, image):
        thumbnail = _thumbnail(image)
        turns = [np.rot90(thumbnail, quarters) for quarters in range(4)]
        forms = np.reshape([*turns, *map(np.fliplr, turns)], (8, -1))
        return bool((self._thumbnails[: self._count] @ forms.T > SAME_CORRELATION).any())


def _thumbnail(image):
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = small - cv2.blur(small, (7, 7))  # Or any two images with a bright sky would match.
    return detail / max(np.linalg.norm(detail), 1e-6)
