"""Finds people, or another target, in a picture, with a network under ONNX Runtime."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats, Pixels
from heeler.core.boxes import Box
from heeler.core.config import Config
from heeler.core.config.perception import PERSON, is_same_class
from heeler.core.errors import ConfigError, InputError
from heeler.perception.calibration import FIRST_SHIPPED, Calibration, stated_calibration
from heeler.perception.decoders.detr import HUB_OUTPUTS, RT_DETR_OUTPUTS, DetrDecoder, RtDetrDecoder
from heeler.perception.decoders.network import Decoder, Network
from heeler.perception.decoders.own import FORMAT_KEY, FRAME_PIXELS, OwnDecoder
from heeler.perception.decoders.yolo import YoloDecoder
from heeler.perception.hub import locate_model

SHIPPED_MODEL = Path(__file__).parent / "models" / "person.onnx"
LEAST_SCORE = float(
    FIRST_SHIPPED.probabilities(np.array(0.2))
)  # 0.107, below which the tracker was not fitted.
DUPLICATE_IOU = 0.55
MOST_DETECTIONS = 100


@dataclass(frozen=True)
class Detections:
    boxes: Floats  # (n, 4), in pixels of the whole picture
    scores: Floats  # (n,), the probability that each is right, best first

    def __len__(self) -> int:
        return len(self.scores)


@dataclass(frozen=True)
class Card:
    """What a detector's file says about itself. Heeler keeps each field in the ONNX metadata."""

    class_name: str = PERSON
    family: str | None = None
    training_s: float | None = None


class Detector(Protocol):
    def detect(self, image: Pixels, region: Box | None = None) -> Detections:
        """Find targets in a BGR picture, or, more cheaply, in one region of it."""


class DecodingDetector:
    """What all decoders share: the crop, one box for each object, and its probability."""

    def __init__(self, decoder: Decoder, card: Card, min_score: float, calibration: Calibration) -> None:
        self._decoder = decoder
        self.card = card
        self.calibration = calibration
        self._min_raw_score = calibration.raw_score(min_score)
        self.has_cheap_crops = decoder.has_cheap_crops

    def detect(self, image: Pixels, region: Box | None = None) -> Detections:
        height_px, width_px = image.shape[:2]
        wanted = np.array(region or (0, 0, width_px, height_px), dtype=float)
        x, y, w, h = (int(value) for value in boxes.clip(wanted, width_px, height_px))
        if min(w, h) < 2:
            return Detections(np.empty((0, 4)), np.empty(0))
        found, scores = self._decoder.find(image[y : y + h, x : x + w], region is not None)
        likely = np.flatnonzero(scores >= self._min_raw_score)
        found, scores = boxes.clip(found[likely].astype(float), w, h), scores[likely].astype(float)
        found[:, :2] += x, y
        is_box = boxes.area(found) > 0  # And so not NaN.
        # A model that promises one box an object is taken at its word, so that its duplicates show.
        kept = (_merge_duplicates if self._decoder.repeats else _best_first)(found[is_box], scores[is_box])
        return Detections(kept.boxes, self.calibration.probabilities(kept.scores))


class OnnxDetector(DecodingDetector):
    """Runs a file from `heeler detector train`, or a YOLO or DETR export. `source` may be a name on the hub.

    `class_name` picks among the model's classes. Without it, it finds its only class, or else people.
    """

    def __init__(
        self,
        source: str | Path = SHIPPED_MODEL,
        *,
        class_name: str | None = None,
        min_score: float = LEAST_SCORE,
        threads: int = 1,
        frame_pixels: int = FRAME_PIXELS,
    ) -> None:
        network = Network(locate_model(source), threads)
        decoder, notes = _decoder_of(network, class_name, frame_pixels), network.notes
        training_s = float(notes["training_s"]) if "training_s" in notes else None
        try:
            calibration = stated_calibration(notes)
        except ValueError as error:
            raise InputError(f"The calibration in {network.path} is damaged: {error}.") from error
        card = Card(decoder.class_name, notes.get("family"), training_s)
        super().__init__(decoder, card, min_score, calibration)


def equip(config: Config | None, detector: Detector | None) -> tuple[Config, Detector]:
    """The detector given, or else that of the settings; and the settings with its class as the target's."""
    config = config or Config()
    perception, wanted = config.perception, config.perception.target_class
    detector = detector or OnnxDetector(
        perception.detector or SHIPPED_MODEL, class_name=wanted, threads=perception.threads
    )
    if not isinstance(card := getattr(detector, "card", None), Card):
        return config, detector
    if wanted and not wanted.isdecimal() and not is_same_class(wanted, card.class_name):
        raise ConfigError(
            f"perception.target_class is {wanted!r}, but the detector finds {card.class_name!r}."
        )
    if card.class_name == (wanted or PERSON):
        return config, detector
    perception = perception.model_copy(update={"target_class": card.class_name})
    return config.model_copy(update={"perception": perception}), detector


def _decoder_of(network: Network, class_name: str | None, frame_pixels: int) -> Decoder:
    if FORMAT_KEY in network.notes:
        return OwnDecoder(network, class_name, frame_pixels)
    if set(network.outputs) >= HUB_OUTPUTS:
        return DetrDecoder(network, class_name)
    if set(network.outputs) == RT_DETR_OUTPUTS and network.extra_inputs == {"orig_target_sizes"}:
        return RtDetrDecoder(network, class_name)
    return YoloDecoder(network, class_name)


def _best_first(found: Floats, scores: Floats) -> Detections:
    kept = np.argsort(-scores, kind="stable")[:MOST_DETECTIONS]
    return Detections(found[kept], scores[kept])


def _merge_duplicates(found: Floats, scores: Floats) -> Detections:
    """Keep the best of each group of overlapping boxes, moved to the group's weighted mean."""
    kept = boxes.suppress(found, scores, DUPLICATE_IOU)[:MOST_DETECTIONS]
    # The mean is steadier from frame to frame than whichever cell happens to win.
    votes = (boxes.iou(found[kept, None], found) > 0.7) * scores**2
    return Detections(votes @ found / votes.sum(axis=1, keepdims=True), scores[kept])
