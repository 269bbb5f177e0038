"""Whether the cameras, the detector and the user's sightings still show people, and if not, why."""

import logging

import numpy as np

from heeler.core.arrays import Pixels
from heeler.core.boxes import Box
from heeler.core.decision import Reason
from heeler.perception.detector import Detections, Detector
from heeler.sensors.health import SensorHealth
from heeler.sensors.validation import thinned

LEAST_TIMEOUT_S, LONGEST_PERIOD_S = 0.5, 2.0
BLACK, WHITE, BLANK_SHARE = 20, 235, 0.99


class CameraHealth:
    """One working camera, or source of sightings, is enough."""

    def __init__(self) -> None:
        self._arrivals = SensorHealth(LEAST_TIMEOUT_S, LONGEST_PERIOD_S)  # However long each look took.
        self._when_silent: Reason | None = None
        self._failure: Reason | None = None

    def note_look(self, now_s: float, when_silent: Reason) -> None:
        if now_s < self._arrivals.stamp_s:  # The clock was set back.
            self._arrivals = SensorHealth(LEAST_TIMEOUT_S, LONGEST_PERIOD_S)
        self._arrivals.accept(now_s, now_s)
        self._when_silent = when_silent
        self._failure = None

    def note_failure(self, reason: Reason) -> None:
        self._failure = reason

    def fault(self, now_s: float) -> Reason | None:
        """None too for a robot that has only ever had a lidar."""
        is_silent = self._arrivals.is_stale(now_s) or now_s < self._arrivals.stamp_s
        return (self._failure or self._when_silent) if is_silent else None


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
