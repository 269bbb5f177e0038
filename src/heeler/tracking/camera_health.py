"""Whether the cameras, the detector and the user's sightings still show people, and if not, why."""

import logging
import math
from collections import deque
from statistics import median_low

import numpy as np

from heeler.core.arrays import Pixels
from heeler.core.boxes import Box
from heeler.core.decision import Reason
from heeler.perception.detector import Detections, Detector
from heeler.sensors.validation import thinned

LEAST_TIMEOUT_S, TIMEOUT_PERIODS, LONGEST_PERIOD_S = 0.5, 2.5, 2.0
BLACK, WHITE, BLANK_SHARE = 20, 235, 0.99


class CameraHealth:
    """One working camera, or source of sightings, is enough."""

    def __init__(self) -> None:
        self._looked_s = math.nan  # When the last look arrived, however long it took to.
        self._periods_s: deque[float] = deque(maxlen=5)
        self._when_silent: Reason | None = None
        self._failure: Reason | None = None

    def note_look(self, now_s: float, when_silent: Reason) -> None:
        if 0 < now_s - self._looked_s <= LONGEST_PERIOD_S:
            self._periods_s.append(now_s - self._looked_s)
        self._looked_s, self._when_silent, self._failure = now_s, when_silent, None

    def note_failure(self, reason: Reason) -> None:
        self._failure = reason

    def fault(self, now_s: float) -> Reason | None:
        """None too for a robot that has only ever had a lidar."""
        timeout_s = max(LEAST_TIMEOUT_S, TIMEOUT_PERIODS * median_low(self._periods_s or [0.0]))
        return None if abs(now_s - self._looked_s) <= timeout_s + 1e-9 else self._failure or self._when_silent


class ShieldedDetector:
    """A detector that raises has found nobody. The tick goes on, and can stop the robot."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self.has_cheap_crops = detector, getattr(detector, "has_cheap_crops", True)
        self.has_failed = False  # At its last call.
        self.finds = 0  # How many boxes it has given in all.

    def detect(self, image: Pixels, region: Box | None = None) -> Detections:
        try:
            detections = self._detector.detect(image, region)
        except Exception:
            if not self.has_failed:
                logging.getLogger("heeler").exception("The detector failed.")
            self.has_failed = True
            return Detections(np.empty((0, 4)), np.empty(0))
        self.has_failed, self.finds = False, self.finds + len(detections.scores)
        return detections


def is_blank(pixels: Pixels) -> bool:
    """Covered, in the dark, or dazzled."""
    sample = thinned(pixels)
    return bool(max((sample <= BLACK).mean(), (sample >= WHITE).mean()) >= BLANK_SHARE)
