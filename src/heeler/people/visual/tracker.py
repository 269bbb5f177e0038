"""Keeps hold of one person in a stream of pictures."""

from dataclasses import dataclass

import cv2
import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats, Pixels
from heeler.core.boxes import Box
from heeler.core.config import Config
from heeler.core.decision import TargetState
from heeler.core.errors import ConfigError
from heeler.core.observation import require_picture
from heeler.perception.detector import Detector, OnnxDetector

SURE_SCORE = 0.35
STRIPES = 4


@dataclass(frozen=True)
class Sight:
    state: TargetState
    box: Box | None = None  # Only while the target is seen.
    confidence: float = 0.0
    others: tuple[Box, ...] = ()


class Tracker:
    """Call `update` with each picture, and `lock` once to say who the target is."""

    def __init__(self, config: Config | None = None, detector: Detector | None = None) -> None:
        self._config = config or Config()
        self._detector = detector or OnnxDetector(threads=self._config.perception.threads)
        self.release()

    def release(self) -> None:
        self._box: Floats | None = None

    def lock(self, image: Pixels, time_s: float, box: Box) -> Sight:
        boxes.require_box(box)
        image = _as_colour(image)
        if boxes.clip(np.array(box, dtype=float), image.shape[1], image.shape[0])[2:].min() < 4:
            raise ConfigError(
                f"The box {box} shows under 4 px of the {image.shape[1]} x {image.shape[0]} picture."
            )
        self._box, self._seen_s = np.array(box, dtype=float), time_s
        self._look = _stripes(image, self._box)
        return Sight(TargetState.TRACKING, box, 1.0)

    def update(self, image: Pixels, time_s: float) -> Sight:
        image = _as_colour(image)
        found = self._detector.detect(image)
        sure = {i: boxes.as_box(found.boxes[i]) for i in np.flatnonzero(found.scores >= SURE_SCORE)}
        if self._box is None:
            return Sight(TargetState.NONE, others=tuple(sure.values()))
        unseen_s = time_s - self._seen_s
        if len(found):
            looks = np.array([_stripes(image, box) for box in found.boxes])
            likeness = looks @ self._look
            moved = np.linalg.norm(boxes.centre(found.boxes) - boxes.centre(self._box), axis=1) / self._box[3]
            allowed = (moved < 0.2 + 1.5 * unseen_s) & (likeness > (0.7 if unseen_s < 0.6 else 0.85))
            best = int(np.argmax(allowed * (likeness + 0.3 * boxes.iou(found.boxes, self._box))))
            if allowed[best]:
                self._box, self._seen_s = found.boxes[best], time_s
                self._look += (looks[best] - self._look) * min(unseen_s, 0.3)
                self._look /= np.linalg.norm(self._look)
                others = tuple(box for i, box in sure.items() if i != best)
                return Sight(TargetState.TRACKING, boxes.as_box(self._box), float(likeness[best]), others)
        state = TargetState.HIDDEN if unseen_s < self._config.follow.lost_after_s else TargetState.LOST
        return Sight(state, others=tuple(sure.values()))


def _as_colour(image: Pixels) -> Pixels:
    require_picture(image)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


def _stripes(image: Pixels, box: Floats) -> Floats:
    x, y, w, h = box
    to_picture = np.array([[0.6 * w / 16, 0, x + 0.2 * w], [0, h / 64, y]])
    patch = cv2.warpAffine(image, to_picture, (16, 64), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
    stripes = np.split(cv2.cvtColor(patch, cv2.COLOR_BGR2HSV), STRIPES)
    counts = np.ravel(
        [cv2.calcHist([s], [0, 1, 2], None, [8, 3, 4], [0, 180, 0, 256, 0, 256]) for s in stripes]
    )
    return np.sqrt(counts / counts.sum())
