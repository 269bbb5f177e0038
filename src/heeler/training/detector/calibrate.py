"""Fits a detector's calibration to labelled images, and writes it into the file."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from scipy.optimize import minimize
from scipy.special import log_expit, logit

from heeler.core.arrays import Flags, Floats
from heeler.core.errors import InputError
from heeler.core.store import write_bytes
from heeler.evaluation.detection.matching import match
from heeler.evaluation.detection.scores import ranked
from heeler.evaluation.detection.stress import sample
from heeler.io.datasets import Dataset, LabelledPicture
from heeler.io.images import read_image
from heeler.perception.calibration import Calibration
from heeler.perception.detector import OnnxDetector

MOST_PICTURES = 1000
ENOUGH_OBJECTS = 20
DETECTIONS_PER_OBJECT = 3  # The fit is to the best ones. The hopeless rest would outnumber them.
SLOPES = (0.2, 8.0)
LEAST_SCORE = 1e-4


def calibration_pictures(dataset: Dataset) -> list[LabelledPicture]:
    """Held-out images if there are enough, as a detector is too often right on those that it has learned."""
    is_enough = sum(len(picture.boxes) for picture in dataset.validation) >= ENOUGH_OBJECTS
    return sample(dataset.validation if is_enough else dataset.pictures, MOST_PICTURES, seed=0)


def calibrate(
    path: Path, pictures: Iterable[LabelledPicture], out: Path, class_name: str | None = None
) -> Calibration:
    detector = OnnxDetector(path, class_name=class_name, min_score=LEAST_SCORE)
    matchings = [match(detector.detect(read_image(picture.path)), picture) for picture in pictures]
    if not (objects := sum(len(matching.labels.boxes) for matching in matchings)):
        raise InputError("The images hold no labelled object of that class to calibrate on.")
    scores, is_right = ranked(matchings, 0)
    best = slice(DETECTIONS_PER_OBJECT * objects)
    calibration = detector.calibration.then(fit_platt(scores[best], is_right[best]))
    model = onnx.load(path)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, metadata | calibration.as_metadata())
    write_bytes(out, model.SerializeToString())
    return calibration


def fit_platt(scores: Floats, is_right: Flags) -> Calibration:
    """Logistic regression, with Platt's softened targets, so that a few examples never give certainty."""
    right = is_right.sum()
    wanted = np.where(is_right, (right + 1) / (right + 2), 1 / (len(scores) - right + 2))
    logits = logit(scores.clip(1e-9, 1 - 1e-9))

    def cross_entropy(line: Floats) -> float:
        fitted = line[0] * logits + line[1]
        return -float(wanted @ log_expit(fitted) + (1 - wanted) @ log_expit(-fitted))

    return Calibration(*minimize(cross_entropy, [1.0, 0.0], bounds=[SLOPES, (None, None)]).x.tolist())
