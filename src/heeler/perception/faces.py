"""Frontal faces, by the Viola-Jones cascade that ships in OpenCV's wheel."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2

from heeler.core.arrays import Pixels
from heeler.core.boxes import Box
from heeler.core.errors import InputError

CASCADE = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
WIDEST_PX = 480


def find_faces(image: Pixels) -> list[Box]:
    grey, scale = shrunk_grey(image, WIDEST_PX)
    found = face_cascade().detectMultiScale(grey, scaleFactor=1.2, minNeighbors=4)
    return [(float(x / scale), float(y / scale), float(w / scale), float(h / scale)) for x, y, w, h in found]


def shrunk_grey(image: Pixels, widest_px: int) -> tuple[Pixels, float]:
    """The picture in grey, and the scale by which it was made to fit."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
    scale = min(1.0, widest_px / grey.shape[1])
    size = round(grey.shape[1] * scale), max(1, round(grey.shape[0] * scale))
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA), scale


@lru_cache(maxsize=1)
def face_cascade() -> Any:
    if not (CASCADE.is_file() and hasattr(cv2, "CascadeClassifier")):
        raise InputError(
            "This OpenCV has no face cascade. Install opencv-contrib-python-headless, and no other."
        )
    return cv2.CascadeClassifier(str(CASCADE))
