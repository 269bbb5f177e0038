"""Cuts training views from pictures as a robot meets people: near, far, cut off, tilted and hidden."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from heeler.core import boxes
from heeler.core.arrays import Floats, Pixels
from heeler.io.datasets import LabelledPicture
from heeler.io.images import read_image
from heeler.training.detector.lighting import spoil

MOST_BOXES = 40  # In one view; the rest are ignored.
LONGEST_SIDE_PX = 640  # Larger pictures are shrunk as they are read.
CACHED_PICTURES = 2500
# Decoding costs more than cutting, so each image serves a few windows while it waits in a shuffle buffer.
BUFFERED_PICTURES = 400
FRESH_SHARE = 0.4
SMALL_SET_PICTURES = 2500
MOST_ENLARGEMENT = 4.0  # Beyond it, blur alone would give a close-up away.
LEAST_SHOWN = 0.2  # A smaller sliver of an object is ignored: it is neither object nor background.
LEAST_HEIGHT_PX = 7.0
OCCLUDED_SHARE, MOST_HIDDEN = 0.3, 0.7


@dataclass(frozen=True)
class View:
    image: Pixels
    boxes: Floats
    ignored: Floats


@dataclass(frozen=True)
class Source:
    pictures: Sequence[LabelledPicture]
    square_px: int | None = None  # Pictures are stretched to it, as the network will see them.
    lying_share: float = 0.0  # Of the windows, which are turned on their side.

    @property
    def harshness(self) -> float:
        """The share of views that are spoilt, and of those that are occluded. A large set needs less."""
        return float(np.clip(math.sqrt(SMALL_SET_PICTURES / len(self.pictures)), 0.5, 1.0))


class Batches(IterableDataset[tuple[Tensor, ...]]):
    """Endless batches of spoilt images (n, side, side, 3), the clean ones, boxes and ignored regions."""

    def __init__(self, source: Source, sides_px: Sequence[int], pixels: int, seed: Sequence[int]) -> None:
        self._source, self._sides_px, self._pixels, self._seed = source, sides_px, pixels, seed

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        worker = info.id if (info := get_worker_info()) else 0
        cv2.setNumThreads(1)
        rng = np.random.default_rng([*self._seed, worker])
        cutter = ViewCutter(self._source, rng)
        for side_px in cycle(np.roll(self._sides_px, worker).tolist()):
            views = [cutter.cut(side_px) for _ in range(max(2, self._pixels // side_px**2))]
            is_spoilt = rng.random(len(views)) < self._source.harshness
            shown = [
                spoil(v.image, rng) if spoilt else v.image for v, spoilt in zip(views, is_spoilt, strict=True)
            ]
            yield (
                torch.from_numpy(np.stack(shown)),
                torch.from_numpy(np.stack([view.image for view in views])),
                _pad([view.boxes for view in views]),
                _pad([view.ignored for view in views]),
            )


class ViewCutter:
    def __init__(self, source: Source, rng: np.random.Generator) -> None:
        self._source, self._rng = source, rng
        # Busy pictures have more to teach, and empty ones a little less.
        weights = np.sqrt([len(picture.boxes) + 0.5 for picture in source.pictures])
        self._cumulative_share = np.cumsum(weights) / weights.sum()
        self._buffer: list[View] = []

    def cut(self, side_px: int) -> View:
        tiled = side_px > 128 and self._rng.random() < 0.65
        view = self._mosaic(side_px) if tiled else self._window(side_px, side_px)
        if self._rng.random() < self._source.harshness:
            self._occlude(view)
        return View(view.image, view.boxes[:MOST_BOXES], np.vstack([view.ignored, view.boxes[MOST_BOXES:]]))

    def _pick(self) -> View:
        is_full = len(self._buffer) == BUFFERED_PICTURES
        if is_full and self._rng.random() > FRESH_SHARE:
            return self._buffered()
        if is_full:
            del self._buffer[0]
        index = np.searchsorted(self._cumulative_share[:-1], self._rng.random())
        self._buffer.append(read_small(self._source.pictures[int(index)], self._source.square_px))
        return self._buffer[-1]

    def _buffered(self) -> View:
        return self._buffer[self._rng.integers(len(self._buffer))]

    def _mosaic(self, side_px: int) -> View:
        tiles = 3 if side_px > 256 and self._rng.random() < 0.3 else 2
        cuts = (np.arange(1, tiles) + self._rng.uniform(-0.3, 0.3, (2, tiles - 1))) * side_px / tiles
        columns, rows = ([0, *inner, side_px] for inner in cuts.astype(int))
        image, found, ignored = np.empty((side_px, side_px, 3), np.uint8), [], []
        for left, right in pairwise(columns):
            for top, bottom in pairwise(rows):
                tile, offset = self._window(right - left, bottom - top), np.array([left, top, 0, 0])
                image[top:bottom, left:right] = tile.image
                found.append(tile.boxes + offset)
                ignored.append(tile.ignored + offset)
        return View(image, np.vstack(found), np.vstack(ignored))

    def _window(self, width_px: int, height_px: int) -> View:
        source, size = self._pick(), np.array([width_px, height_px], dtype=float)
        is_lying = self._rng.random() < self._source.lying_share
        scale, focus = self._frame(source, size[::-1] if is_lying else size)
        if scale < 0.6:  # Warping alone would alias.
            half = cv2.resize(source.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            source, scale, focus = View(half, source.boxes / 2, source.ignored / 2), scale * 2, focus / 2
        warp = self._warp(scale, focus, size, is_lying)
        to_pixel_centres = _shift(-0.5, -0.5) @ warp @ _shift(0.5, 0.5)
        fill = self._rng.uniform(60, 180, 3).tolist()
        image = cv2.warpPerspective(source.image, to_pixel_centres, (width_px, height_px), borderValue=fill)
        whole = _warp_boxes(source.boxes, warp)
        shown = boxes.clip(whole, width_px, height_px)
        clear = (boxes.area(shown) >= LEAST_SHOWN * boxes.area(whole)) & (shown[:, 3] >= LEAST_HEIGHT_PX)
        clear &= shown[:, 2] >= 2
        crowds = boxes.clip(_warp_boxes(source.ignored, warp), width_px, height_px)
        ignored = np.vstack([crowds, shown[~clear]])
        return View(image, shown[clear], ignored[boxes.area(ignored) > 0])

    def _frame(self, source: View, size: Floats) -> tuple[float, Floats]:
        """How much to enlarge the picture, and which of its points goes to the window's middle."""
        rng, extent = self._rng, np.array(source.image.shape[1::-1], dtype=float)
        covering = float((size / extent).max())
        scale, focus = covering * _log_uniform(rng, 0.75, 1.9), rng.uniform(0, extent)
        if self._source.square_px:  # Such a network meets every picture at one scale, and no crops.
            scale = _log_uniform(rng, 0.7, 1.45)
            if len(source.boxes) and rng.random() < 0.7:
                focus = boxes.centre(rng.choice(source.boxes)) + rng.uniform(-0.4, 0.4, 2) * size / scale
        elif len(source.boxes) and (kind := rng.random()) < 0.5:
            x, y, w, h = source.boxes[rng.integers(len(source.boxes))]
            if kind < 0.35 and h > max(1.6 * w, 60):
                return self._cut_off(x + w / 2, y, h, size)
            scale = np.clip(size[1] * _log_uniform(rng, 0.25, 1.1) / max(h, w, 1), 0.8 * covering, 2.5)
            focus = np.array([x + w / 2, y + h / 2]) + rng.uniform(-0.3, 0.3, 2) * size / scale
        slack = np.abs(extent - size / scale) / 2  # Waste as little of the window on padding as may be.
        return scale, np.clip(focus, extent / 2 - slack, extent / 2 + slack)

    def _cut_off(
        self, middle_px: float, top_px: float, height_px: float, size: Floats
    ) -> tuple[float, Floats]:
        """Mostly legs alone, as a low camera sees them: up to the waist, or too close for the feet."""
        rng = self._rng
        shown_px = rng.uniform(0.28, 0.7) * height_px
        scale = min(size[1] * rng.uniform(0.3, 1.2) / shown_px, MOST_ENLARGEMENT)
        half_px = size[1] / scale / 2
        row_px = (
            top_px + height_px - shown_px + half_px if rng.random() < 0.85 else top_px + shown_px - half_px
        )
        return scale, np.array([middle_px + rng.uniform(-0.4, 0.4) * size[0] / scale, row_px])

    def _warp(self, scale: float, focus: Floats, size: Floats, is_lying: bool) -> Floats:
        rng = self._rng
        stretch, mirror = _log_uniform(rng, 0.85, 1.18), rng.choice((-1, 1))
        zoom = np.diag([mirror * scale * stretch, scale / stretch, 1.0])
        roll, keystone = np.eye(3), np.eye(3)
        if rng.random() < 0.4:
            roll[:2] = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 5), 1.0)
            # From low down, heads shrink and feet grow; the other way is a camera on a mast.
            keystone[2, 1] = rng.uniform(-0.45, 0.25) / size[1]
        if is_lying:
            roll[:2] = cv2.getRotationMatrix2D((0, 0), rng.choice((-90, 90)) + rng.normal(0, 10), 1.0)
        return _shift(*size / 2) @ keystone @ roll @ zoom @ _shift(*-focus)

    def _occlude(self, view: View) -> None:
        """Cover parts of objects, and as often the background, lest a patch itself mean an object."""
        rng, side_px = self._rng, view.image.shape[0]
        anywhere = np.hstack([rng.uniform(0, 0.8, (2, 2)), rng.uniform(0.1, 0.5, (2, 2))]) * side_px
        for box in np.vstack([view.boxes, anywhere]):
            if rng.random() > OCCLUDED_SHARE or box[3] < 16:
                continue
            bar = rng.permutation([rng.uniform(0.4, 1.3), rng.uniform(0.15, 0.35)])
            size = box[2:] * (bar if rng.random() < 0.4 else rng.uniform(0.2, 0.95, 2))
            patch = np.hstack([box[:2] + rng.random(2) * (box[2:] - size), size])
            x, y, w, h = boxes.clip(patch, side_px, side_px).astype(int)
            cover = self._buffered()
            if min(w, h) < 2 or (boxes.share_inside(view.boxes, patch) > MOST_HIDDEN).any():
                continue
            plain = len(cover.boxes) or len(cover.ignored)  # Never paste an unlabelled object.
            colour = np.clip(rng.uniform(0, 255) + rng.normal(0, rng.uniform(0, 80), 3), 0, 255)
            view.image[y : y + h, x : x + w] = colour if plain else cv2.resize(cover.image, (w, h))


def read_small(picture: LabelledPicture, square_px: int | None) -> View:
    image, scales = _read_resized(picture.path, square_px)
    return View(image, picture.boxes * scales, picture.ignored * scales)


@lru_cache(maxsize=CACHED_PICTURES)
def _read_resized(path: Path, square_px: int | None) -> tuple[Pixels, Floats]:
    image = read_image(path)
    size = np.array(image.shape[1::-1])
    shrunk = np.ceil(size * min(1.0, LONGEST_SIDE_PX / size.max())).astype(int)
    wanted = np.array([square_px, square_px]) if square_px else shrunk
    return cv2.resize(image, wanted.tolist(), interpolation=cv2.INTER_AREA), np.tile(wanted / size, 2)


def _warp_boxes(found: Floats, warp: Floats) -> Floats:
    """Boxes through a homography. Bodies do not fill their corners, so an octagon is warped."""
    octagon = np.array([[0.3, 0], [0.7, 0], [1, 0.3], [1, 0.7], [0.7, 1], [0.3, 1], [0, 0.7], [0, 0.3]])
    points = (found[:, None, :2] + octagon * found[:, None, 2:]) @ warp[:, :2].T + warp[:, 2]
    points = points[..., :2] / np.maximum(points[..., 2:], 0.05)
    near = points.min(axis=1)
    return np.hstack([near, points.max(axis=1) - near])


def _shift(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], dtype=float)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _pad(groups: list[Floats]) -> Tensor:
    padded = np.zeros((len(groups), max(1, *map(len, groups)), 4), dtype=np.float32)
    for row, group in zip(padded, groups, strict=True):
        row[: len(group)] = group
    return torch.from_numpy(padded)
