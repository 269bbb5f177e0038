"""A slow second look at one picture, for people who sit, lie or are half hidden."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats, Pixels
from heeler.perception.detector import Detections, Detector

LEAST_SCORE = 0.5
SAME_IOU = 0.4
PART_SHARE = 0.7  # A box that lies this much within a better one is a part of that person.
EDGE_PX = 3


class Tile(NamedTuple):
    """A part of the picture, as shares of its sides."""

    x: float
    y: float
    side: float
    quarter_turns: int = 0  # Someone who lies is upright in a turned picture.
    is_mirrored: bool = False


TILES = (
    Tile(0, 0, 1),
    Tile(0, 0, 1, is_mirrored=True),
    *(Tile(x, y, 0.6) for y in (0, 0.4) for x in (0, 0.2, 0.4)),
    *(Tile(x, 0.3, 0.35, is_mirrored=True) for x in (0, 0.22, 0.43, 0.65)),
    *(Tile(0, 0, 1, turns) for turns in (1, 3)),
    *(Tile(x, 0.4, 0.6, turns) for x in (0, 0.4) for turns in (1, 3)),
)


def look_thoroughly(detector: Detector, image: Pixels) -> Iterator[Detections | None]:
    """Yields None after each run of the detector, so that a caller can spread them out; then the result."""
    found = []
    for tile in TILES:
        found.append(_detect_in(detector, image, tile))
        yield None
    yield _vote(found)


def _detect_in(detector: Detector, image: Pixels, tile: Tile) -> Detections:
    size = np.array(image.shape[1::-1])
    (x, y), (width, height) = (size * tile[:2]).astype(int), np.maximum(size * tile.side, 1).astype(int)
    part = image[y : y + height, x : x + width]
    found = detector.detect(
        np.ascontiguousarray(np.rot90(part[:, ::-1] if tile.is_mirrored else part, tile.quarter_turns))
    )
    left, top, w, h = np.reshape(found.boxes, (-1, 4)).T
    if tile.quarter_turns == 1:
        left, top, w, h = width - top - h, left, h, w
    elif tile.quarter_turns == 3:
        left, top, w, h = top, height - left - w, h, w
    left = width - left - w if tile.is_mirrored else left
    is_cut = (
        ((left < EDGE_PX) & (x > 0))
        | ((top < EDGE_PX) & (y > 0))
        | ((left + w > width - EDGE_PX) & (x + width < size[0] - EDGE_PX))
        | ((top + h > height - EDGE_PX) & (y + height < size[1] - EDGE_PX))
    )
    kept = ~is_cut & ((w > h) | (tile.quarter_turns == 0))
    return Detections(np.column_stack([left + x, top + y, w, h])[kept], np.asarray(found.scores)[kept])


def _vote(found: list[Detections]) -> Detections:
    """Each person scores the mean of their two best tiles: what shows in only one is seldom real."""
    every: Floats = np.vstack([each.boxes for each in found])
    best = every[boxes.suppress(every, np.concatenate([each.scores for each in found]), SAME_IOU)]
    votes = [
        ((boxes.iou(best[:, None], each.boxes) > SAME_IOU) * each.scores).max(axis=1, initial=0)
        for each in found
    ]
    scores = np.sort(votes, axis=0)[-2:].mean(axis=0)
    order = np.argsort(-scores, kind="stable")
    best, scores = best[order], scores[order]
    is_part = np.tril(boxes.share_inside(best[:, None], best) > PART_SHARE, -1).any(axis=1)
    return Detections(best[~is_part], scores[~is_part])
