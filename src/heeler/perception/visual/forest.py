"""The positive/negative classifier: a forest of random ferns that is learned online.

Each test asks which of two pixels is the brighter in one colour, so exposure does not sway it.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numba import njit

from heeler.core import boxes
from heeler.core.arrays import Floats, Ints, Pixels
from heeler.perception.visual.frame import Frame

WIDTH_PX, HEIGHT_PX = 10, 24
FERNS, TESTS = 24, 8
REACH_PX = 12  # Background is learned from this far round the target.
AGREES = 0.3  # A score from which a window may well be the target.
KEPT_SHARE = 0.985  # Of old counts at each lesson.
MOST_SEARCH_PIXELS = 160 * 120
PRIOR = 0.02  # A leaf that has seen nothing counts against.


class Forest:
    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        self._tests = rng.integers(0, (HEIGHT_PX, WIDTH_PX, HEIGHT_PX, WIDTH_PX, 3), (FERNS, TESTS, 5))
        self._counts = np.zeros((2, FERNS, 2**TESTS))  # negative, positive
        self._posteriors = np.zeros((FERNS, 2**TESTS))
        shifts = np.mgrid[-REACH_PX : REACH_PX + 1, -REACH_PX : REACH_PX + 1]
        rows, columns = np.abs(shifts)
        self._on_target = (rows <= 1) & (columns <= 1)
        self._off_target = (rows > 0.4 * HEIGHT_PX) | (columns > 0.6 * WIDTH_PX)
        self._leaves(np.zeros((HEIGHT_PX, WIDTH_PX, 3), np.uint8))  # Compiles.
        _score_map(np.zeros((HEIGHT_PX, WIDTH_PX, 3), np.uint8), self._tests, self._posteriors)

    def learn(self, frame: Frame, box: Floats, strangers: Sequence[Floats]) -> None:
        leaves = self._leaves(_surroundings(frame, box, REACH_PX))
        others = [self._leaves(_surroundings(frame, other, 1)).reshape(-1, FERNS) for other in strangers]
        self._counts *= KEPT_SHARE
        self._count(1, leaves[self._on_target], 1.0)
        self._count(0, leaves[self._off_target], 2.0)
        if others:
            self._count(0, np.vstack(others), 1.0)
        self._posteriors = self._counts[1] / (self._counts.sum(axis=0) + PRIOR)

    def best_near(self, frame: Frame, box: Floats, reach_px: int) -> tuple[Floats, float]:
        """The window most like the target within some of the forest's coarse pixels, and its score."""
        scores = _score_map(_surroundings(frame, box, reach_px), self._tests, self._posteriors)
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        shift = (np.array([column, row]) - reach_px) / (WIDTH_PX, HEIGHT_PX) * box[2:]
        return np.concatenate([box[:2] + shift, box[2:]]), float(scores.max())

    def search(self, frame: Frame, size: Floats) -> tuple[Floats, float]:
        """The likeliest window of about one size anywhere in the picture, and its score."""
        cell = size / (WIDTH_PX, HEIGHT_PX)
        cell *= max(1.0, np.sqrt((frame.box[2:] / cell).prod() / MOST_SEARCH_PIXELS))
        width_px, height_px = np.maximum(frame.box[2:] / cell, (WIDTH_PX, HEIGHT_PX)).astype(int).tolist()
        window = frame.box.copy()
        window[2:] = cell * (width_px, height_px)
        scores = _score_map(_blurred(frame, window, (width_px, height_px)), self._tests, self._posteriors)
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        return np.array([column, row, WIDTH_PX, HEIGHT_PX]) * np.tile(cell, 2), float(scores.max())

    def _leaves(self, patch: Pixels) -> Ints:
        return _leaf_map(patch, self._tests)

    def _count(self, label: int, leaves: Ints, weight: float) -> None:
        counts = np.bincount((leaves + np.arange(FERNS) * 2**TESTS).ravel(), minlength=FERNS * 2**TESTS)
        self._counts[label] += counts.reshape(FERNS, -1) * weight / len(leaves)


def _surroundings(frame: Frame, box: Floats, reach_px: int) -> Pixels:
    width_px, height_px = WIDTH_PX + 2 * reach_px, HEIGHT_PX + 2 * reach_px
    return _blurred(
        frame, boxes.scaled(box, width_px / WIDTH_PX, height_px / HEIGHT_PX), (width_px, height_px)
    )


def _blurred(frame: Frame, window: Floats, size_px: tuple[int, int]) -> Pixels:
    return cv2.GaussianBlur(frame.smooth_patch(window, size_px), (3, 3), 0)


@njit(cache=True, inline="always")
def _leaf(patch: Pixels, row: int, column: int, tests: Ints) -> int:
    leaf = 0
    for t in range(TESTS):
        first = patch[row + tests[t, 0], column + tests[t, 1], tests[t, 4]]
        leaf = 2 * leaf + (first > patch[row + tests[t, 2], column + tests[t, 3], tests[t, 4]])
    return leaf


@njit(cache=True)
def _leaf_map(patch: Pixels, tests: Ints) -> Ints:
    leaves = np.empty((patch.shape[0] - HEIGHT_PX + 1, patch.shape[1] - WIDTH_PX + 1, FERNS), dtype=np.int64)
    for row, column, fern in np.ndindex(leaves.shape):
        leaves[row, column, fern] = _leaf(patch, row, column, tests[fern])
    return leaves


@njit(cache=True)
def _score_map(patch: Pixels, tests: Ints, posteriors: Floats) -> Floats:
    scores = np.zeros((patch.shape[0] - HEIGHT_PX + 1, patch.shape[1] - WIDTH_PX + 1))
    for row, column in np.ndindex(scores.shape):
        total = 0.0
        for fern in range(FERNS):
            total += posteriors[fern, _leaf(patch, row, column, tests[fern])]
            if fern >= 3 and total < 0.1 * (fern + 1):  # Most windows are plainly background.
                break
        scores[row, column] = total / FERNS
    return scores
