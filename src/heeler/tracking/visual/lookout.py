"""Runs the detector where it is needed: on a crop at every frame, and on the whole picture now and then."""

from collections.abc import Callable

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats
from heeler.core.boxes import Box
from heeler.core.config.perception import PERSON_HEIGHT_M, PerceptionConfig
from heeler.perception.calibration import FIRST_SHIPPED
from heeler.perception.detector import Detector
from heeler.perception.visual.appearance import Describer, take_portrait
from heeler.perception.visual.frame import Frame
from heeler.tracking.visual.figure import Glimpse

RangeFinder = Callable[[Box], float | None]
CROP_HEIGHTS = 1.45
LEAST_SIDE_PX = 3
MOST_GLIMPSES = 30
SQUAT_ASPECT = 0.45  # A person's box that is wider holds only a part of them.
MOST_PACE = 4.0


class Lookout:
    def __init__(self, detector: Detector, describer: Describer, config: PerceptionConfig) -> None:
        self._detector, self._describer, self._is_for_people = detector, describer, config.is_for_people
        self._has_cheap_crops = getattr(detector, "has_cheap_crops", True)
        size_m = max(config.usual_height_m, config.target_width_m or 0.0)
        self._pace = 1.0 if config.is_for_people else min(max(PERSON_HEIGHT_M / size_m, 1.0), MOST_PACE)

    def glimpse(self, frame: Frame, box: Floats, score: float, range_m: RangeFinder | None = None) -> Glimpse:
        portrait = take_portrait(frame, box)
        _, y, w, h = box.tolist()
        is_cut_off = min(y, frame.box[3] - y - h) < 0.02 * h
        return Glimpse(
            box,
            score,
            portrait,
            self._describer.describe(portrait),
            is_cut_off or (self._is_for_people and w > SQUAT_ASPECT * h),
            range_m(boxes.as_box(box)) if range_m else None,
            self._pace,
        )

    def look(
        self, frame: Frame, whole: bool, focus: Floats | None, range_m: RangeFinder | None = None
    ) -> tuple[list[Glimpse], Floats]:
        """What was found, and the region in which anyone would have been."""
        found: Floats = np.empty((0, 4))
        scores: Floats = np.empty(0)
        region: Floats = np.zeros(4)
        if focus is not None and not self._has_cheap_crops:
            whole, focus = True, None
        if focus is not None:
            crop = boxes.intersect(
                boxes.about(boxes.centre(focus), np.full(2, CROP_HEIGHTS * focus[2:].max())), frame.box
            )
            found, scores = self._detect(frame, crop)
            region = _inner(crop, frame.box)
            # The crop's edge cuts people off, and their boxes would be wrong.
            is_whole = (boxes.share_inside(found, region) > 0.999) | (boxes.iou(found, focus) > 0.4)
            found, scores = found[is_whole], scores[is_whole]
        if whole:
            more, more_scores = self._detect(frame, None)
            found, scores = _best_of_each(np.vstack([found, more]), np.concatenate([scores, more_scores]))
            region = frame.box
        return [
            self.glimpse(frame, box, score, range_m)
            for box, score in zip(found, scores.tolist(), strict=True)
        ], region

    def _detect(self, frame: Frame, region: Floats | None) -> tuple[Floats, Floats]:
        if region is not None and region[2:].min() < LEAST_SIDE_PX:  # The target has left the picture.
            return np.empty((0, 4)), np.empty(0)
        detections = self._detector.detect(frame.pixels, None if region is None else boxes.as_box(region))
        found = np.array(detections.boxes, dtype=float).reshape(-1, 4)
        scores = np.array(detections.scores, dtype=float)
        is_sound = np.isfinite(found).all(axis=1) & (found[:, 2:].min(axis=1) >= LEAST_SIDE_PX) & (scores > 0)
        # The tracker's numbers were fitted on this scale, so every detector's probabilities are put on it.
        scores = np.array([FIRST_SHIPPED.raw_score(min(score, 1.0)) for score in scores.tolist()])
        return found[is_sound][:MOST_GLIMPSES], scores[is_sound][:MOST_GLIMPSES]


def _inner(crop: Floats, picture: Floats) -> Floats:
    """The crop less a thin border, except along the picture's own edges."""
    near, far, border_px = crop[:2], crop[:2] + crop[2:], 0.015 * crop[2:].max()
    near, far = near + border_px * (near > 0), far - border_px * (far < picture[2:] - 1)
    return np.concatenate([near, far - near])


def _best_of_each(found: Floats, scores: Floats) -> tuple[Floats, Floats]:
    kept = boxes.suppress(found, scores, 0.5)
    return found[kept], scores[kept]
