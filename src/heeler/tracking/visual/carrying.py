"""Carries one drawn box through a video without a detector, for a thing that none knows yet."""

import cv2
import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats, Pixels
from heeler.core.boxes import Box
from heeler.perception.visual.appearance import Describer, take_portrait
from heeler.perception.visual.frame import Frame
from heeler.tracking.visual.framing import drawn_box
from heeler.tracking.visual.memory import Memory
from heeler.tracking.visual.target import LESSON_EVERY_S

LONGEST_SIDE_PX = 640
STEP_S = 0.06  # Frames that come sooner add time, and no accuracy.
LEAST_LIKENESS = 0.93
LEAST_INSIDE = 0.6
TRIED_ZOOM, ZOOM_STEP, CLEARLY_LIKER = 1.18, 1.04, 0.005


class BoxCarrier:
    """A correlation filter (OpenCV's CSRT) moves the box, and the tracker's memory of looks vouches for it.

    Alone, the filter never notices that it has slipped onto something else. The tracker's own corners do,
    but with no detector to lock them they drift within seconds.
    """

    def __init__(self, image: Pixels, time_s: float, box: Box) -> None:
        drawn = drawn_box(box, image)
        self._scale = min(1.0, LONGEST_SIDE_PX / max(image.shape[:2]))
        self._describer, self._filter = Describer(None, threads=1), cv2.TrackerCSRT.create()
        self._filter.init(
            self._shrunk(image), np.ceil(drawn * self._scale - 0.5).clip((0, 0, 4, 4)).astype(int).tolist()
        )
        self._memory = Memory([take_portrait(Frame(image, time_s), drawn)], self._describer)
        self._first_look = self._describer.describe(self._memory.portraits[0])
        self._moved_s = self._learned_s = time_s
        self._shape, self._zoom = image.shape, 1.0
        self.box: Floats | None = drawn  # In the last picture that it looked at, if it is sure.

    def update(self, image: Pixels, time_s: float, must_look: bool) -> None:
        if time_s == self._moved_s or not (must_look or time_s - self._moved_s >= STEP_S):
            return
        self._moved_s, self.box = time_s, None
        if image.shape != self._shape:
            return
        is_found, moved = self._filter.update(self._shrunk(image))
        frame, box = Frame(image, time_s), boxes.scaled(np.array(moved) / self._scale, self._zoom, self._zoom)
        if not is_found or boxes.share_inside(box, frame.box) < LEAST_INSIDE:
            return
        look = self._describer.describe(portrait := take_portrait(frame, box))
        if self._memory.likeness(look) < LEAST_LIKENESS:
            return
        self.box = boxes.intersect(box, frame.box)
        if time_s - self._learned_s >= LESSON_EVERY_S:
            self._memory.learn_target(portrait, look, time_s)
            self._learned_s = time_s
            self._reframe(frame, box, look)

    def _reframe(self, frame: Frame, box: Floats, look: Floats) -> None:
        """The filter swells with a background that comes nearer. The first view shows the right framing."""
        for way in (-1, 1):
            tried = take_portrait(frame, boxes.scaled(box, TRIED_ZOOM**way, TRIED_ZOOM**way))
            if self._first_look @ (self._describer.describe(tried) - look) > CLEARLY_LIKER:
                self._zoom *= ZOOM_STEP**way

    def _shrunk(self, image: Pixels) -> Pixels:
        return cv2.resize(image, None, fx=self._scale, fy=self._scale)
