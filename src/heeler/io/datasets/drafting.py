"""Drafts labels for frames, and says where it is unsure: a wrong label is worse than none."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats, Pixels
from heeler.core.boxes import Box
from heeler.io.datasets.dataset import no_boxes
from heeler.perception.detector import Detector
from heeler.tracking.visual.carrying import BoxCarrier

Frames = Iterable[tuple[float, Pixels]]
DOUBTFUL_SHARE = 1 / 3  # Of the sure score. From there up, a detection may well be real.
SAME_IOU = 0.6
NEIGHBOUR_S = 1.5


@dataclass(frozen=True)
class Draft:
    time_s: float
    image: Pixels
    boxes: Floats | None  # None if it is unsure of the whole picture.
    doubtful: Floats = field(default_factory=no_boxes)  # Neither to be learned nor to be unlearned.


def by_detector(frames: Frames, every_s: float, detector: Detector, sure_score: float) -> Iterator[Draft]:
    for time_s, image, is_due in _marked(frames, every_s):
        if is_due:
            found = detector.detect(image)
            every, scores = np.reshape(found.boxes, (-1, 4)), np.asarray(found.scores)
            sure = every[scores >= sure_score]
            sure = sure[boxes.suppress(sure, scores[scores >= sure_score], SAME_IOU)]
            maybe = every[(scores < sure_score) & (scores >= DOUBTFUL_SHARE * sure_score)]
            doubtful = maybe[~(boxes.iou(maybe[:, None], sure) > SAME_IOU).any(axis=1)]
            yield Draft(time_s, image, sure if len(sure) or not len(doubtful) else None, doubtful)


def by_box(frames: Frames, every_s: float, box: Box) -> Iterator[Draft]:
    """`box` is in the first frame. Losing the thing does not show that it is gone, so no draft is empty."""
    carrier = None
    for time_s, image, is_due in _marked(frames, every_s):
        carrier = carrier or BoxCarrier(image, time_s, box)
        carrier.update(image, time_s, must_look=is_due)
        if is_due:
            yield Draft(time_s, image, None if carrier.box is None else carrier.box[None])


def doubting_gaps(drafts: Iterable[Draft]) -> Iterator[Draft]:
    """In a video, an empty frame just before or after one with the thing has more likely missed it."""
    waiting: list[Draft] = []
    seen_s = -np.inf
    for draft in drafts:
        if draft.boxes is None or len(draft.boxes):
            seen_s = draft.time_s
        waiting.append(draft)
        while waiting and (seen_s == draft.time_s or draft.time_s - waiting[0].time_s > NEIGHBOUR_S):
            yield _doubted(waiting.pop(0), seen_s)
    yield from (_doubted(draft, seen_s) for draft in waiting)


def _doubted(draft: Draft, seen_s: float) -> Draft:
    is_empty = draft.boxes is not None and not len(draft.boxes)
    return replace(draft, boxes=None) if is_empty and abs(draft.time_s - seen_s) <= NEIGHBOUR_S else draft


def _marked(frames: Frames, every_s: float) -> Iterator[tuple[float, Pixels, bool]]:
    """Each frame, and whether it is due a label. It goes by time, so a later start picks the same."""
    last_turn = None
    for time_s, image in frames:
        turn = (time_s + 1e-6) // every_s if every_s else time_s
        yield time_s, image, turn != last_turn
        last_turn = turn
