"""Precision, recall, F1 and average precision, by COCO's rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from heeler.core.arrays import Flags, Floats
from heeler.core.errors import InputError
from heeler.evaluation.detection.matching import MATCH_IOUS, Matching, match
from heeler.io.datasets import LabelledPicture
from heeler.io.images import read_image
from heeler.perception.detector import Detector

CURVE_MIN_SCORE = 0.001  # Low enough that the precision-recall curve is complete.
RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class DetectionScores:
    ap50: float
    ap50_95: float
    f1: float  # This and the next three are at the score threshold `min_score`, and an IoU of 0.5.
    precision: float
    recall: float
    duplicates: int
    min_score: float
    best_f1: float  # At the threshold that suits these pictures best, so a little flattering.
    best_min_score: float
    pictures: int
    objects: int


def score_detector(
    detector: Detector, pictures: Iterable[LabelledPicture], min_score: float = 0.5
) -> DetectionScores:
    return score([match(detector.detect(read_image(p.path)), p) for p in pictures], min_score)


def score(matchings: Sequence[Matching], min_score: float) -> DetectionScores:
    if not (objects := _objects(matchings)):
        raise InputError("The pictures hold no labelled object of that class, so there is nothing to score.")
    outcomes = [matching.at(min_score) for matching in matchings]
    right, false = sum(len(o.right) for o in outcomes), sum(len(o.false) for o in outcomes)
    precisions = [precision_curve(matchings, level).mean() for level in range(len(MATCH_IOUS))]
    best_f1, best_min_score = _best_f1(*ranked(matchings, 0), objects) or (0.0, min_score)
    return DetectionScores(
        ap50=float(precisions[0]),
        ap50_95=float(np.mean(precisions)),
        f1=2 * right / (right + false + objects),
        precision=right / max(right + false, 1),
        recall=right / objects,
        duplicates=sum(outcome.duplicates for outcome in outcomes),
        min_score=min_score,
        best_f1=best_f1,
        best_min_score=best_min_score,
        pictures=len(matchings),
        objects=objects,
    )


def precision_curve(matchings: Sequence[Matching], iou_level: int = 0) -> Floats:
    """The best precision at or beyond each of `RECALLS`. Its mean is the average precision."""
    found = np.cumsum(ranked(matchings, iou_level)[1])
    precision = np.append(found / np.arange(1, len(found) + 1), 0.0)
    best_beyond = np.maximum.accumulate(precision[::-1])[::-1]
    return best_beyond[np.searchsorted(found / _objects(matchings), RECALLS)]


def _objects(matchings: Sequence[Matching]) -> int:
    return sum(len(matching.labels.boxes) for matching in matchings)


def ranked(matchings: Sequence[Matching], iou_level: int) -> tuple[Floats, Flags]:
    """The score of every detection that counts, best first, and whether it found a target."""
    scores = np.concatenate([m.scores[m.counts[iou_level]] for m in matchings])
    hits = np.concatenate([m.targets[iou_level, m.counts[iou_level]] >= 0 for m in matchings])
    order = np.argsort(-scores, kind="stable")
    return scores[order], hits[order]


def _best_f1(scores: Floats, hits: Flags, objects: int) -> tuple[float, float] | None:
    if not hits.any():
        return None
    f1 = 2 * np.cumsum(hits) / (np.arange(1, len(hits) + 1) + objects)
    f1[:-1][scores[1:] == scores[:-1]] = 0  # No threshold parts equal scores.
    return float(f1.max()), float(scores[f1.argmax()])
