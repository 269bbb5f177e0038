"""Scores a detector on labelled pictures, by COCO's rules at an IoU of 0.5."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Flags, Floats
from heeler.core.errors import InputError
from heeler.io.datasets import LabelledPicture
from heeler.io.images import read_image
from heeler.perception.detector import Detections, Detector

MATCH_IOU = 0.5
CURVE_MIN_SCORE = 0.01  # Low enough that the precision-recall curve is complete.


@dataclass(frozen=True)
class DetectionScores:
    ap50: float
    f1: float  # This and the next two are at the score threshold `min_score`.
    precision: float
    recall: float
    min_score: float
    pictures: int
    objects: int


def score_detector(
    detector: Detector, pictures: Iterable[LabelledPicture], min_score: float = 0.4
) -> DetectionScores:
    results = [(p, *_judge(detector.detect(read_image(p.path)), p)) for p in pictures]
    objects = sum(len(picture.boxes) for picture, _, _ in results)
    if not objects:
        raise InputError("The pictures hold no labelled object of that class, so there is nothing to score.")
    scores = np.concatenate([scores for _, scores, _ in results])
    hits = np.concatenate([hits for _, _, hits in results])
    reported, found = int((scores >= min_score).sum()), int(hits[scores >= min_score].sum())
    return DetectionScores(
        ap50=_average_precision(hits[np.argsort(-scores, kind="stable")], objects),
        f1=2 * found / (reported + objects),
        precision=found / max(reported, 1),
        recall=found / objects,
        min_score=min_score,
        pictures=len(results),
        objects=objects,
    )


def _judge(detections: Detections, picture: LabelledPicture) -> tuple[Floats, Flags]:
    """The score of each detection that counts, and whether it found an object not yet found."""
    order = np.argsort(-detections.scores, kind="stable")
    found = detections.boxes[order, None]
    overlaps = boxes.iou(found, picture.boxes)
    hits = np.zeros(len(order), dtype=bool)
    for index, row in enumerate(overlaps):
        if row.max(initial=0) >= MATCH_IOU:
            hits[index] = True
            overlaps[:, row.argmax()] = 0
    counts = hits | (boxes.share_inside(found, picture.ignored).max(axis=1, initial=0) < MATCH_IOU)
    return detections.scores[order][counts], hits[counts]


def _average_precision(hits: Flags, objects: int) -> float:
    """Mean of the best precision at or beyond each of 101 recalls."""
    found = np.cumsum(hits)
    precision = np.append(found / np.arange(1, len(hits) + 1), 0.0)
    best_beyond = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_beyond[np.searchsorted(found / objects, np.linspace(0, 1, 101))].mean())
