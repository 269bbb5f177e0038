"""YOLOv5, YOLOv8 and later, and the same toolkit's RT-DETR: RGB from 0 to 1 in, and one table out."""

import ast
import math
from enum import Enum, auto
from typing import Any

import numpy as np

from heeler.core.arrays import Floats, Pixels
from heeler.perception.decoders.classes import choose_class
from heeler.perception.decoders.network import (
    Network,
    Size,
    from_centres,
    from_corners,
    from_shares,
    resize,
    scaled_size,
    unit_rgb,
)

USUAL_SIDE_PX, USUAL_STRIDE_PX = 640, 32
PADDING_GREY = 114
PYRAMIDS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))  # Strides in pixels.
ANCHORS = 3  # To each cell, in YOLOv5.
LARGEST_SHARE = 2.0  # Boxes that are all smaller are in shares of the picture, and not in pixels.
UNKNOWN = "its layout is none of YOLOv5, YOLOv8, YOLO11, DETR or Heeler"


class Rows(Enum):
    """What follows the four numbers of a box."""

    OBJECTNESS = auto()  # YOLOv5: a score for being anything, then one for each class.
    CLASSES = auto()  # YOLOv8 and YOLO11.
    FINISHED = auto()  # After NMS, or needing none: a score and a class. The box is two corners.
    QUERIES = auto()  # RT-DETR: a score for each class. The box is in shares of a stretched picture.


class YoloDecoder:
    has_cheap_crops = False

    def __init__(self, network: Network, wanted: str | None) -> None:
        if (task := network.notes.get("task", "detect")) != "detect":
            raise network.refusal(f"its task is {task}, not detect")
        if network.extra_inputs:
            raise network.refusal(UNKNOWN)
        self._network, self._is_fixed = network, network.fixed_size() is not None
        try:
            self._size = network.fixed_size() or _size(_note(network, "imgsz", USUAL_SIDE_PX))
            self._stride_px = max(int(_note(network, "stride", 0)), USUAL_STRIDE_PX)
            listed = _note(network, "names", {})
            pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
            names = {int(number): str(name) for number, name in pairs}
        except (ValueError, SyntaxError, TypeError) as error:
            raise network.refusal("its metadata's names, imgsz or stride cannot be read") from error
        # Exports of any size leave their outputs' shapes open, so only a run shows them.
        table = self._table(np.full((*self._size[::-1], 3), PADDING_GREY, np.uint8))
        self._is_turned = _has_columns_first(table, len(names))
        table = table.T if self._is_turned else table
        self._rows = Rows.CLASSES if self._is_turned else self._kind_of_rows(table, len(names))
        count = None if self._rows is Rows.FINISHED else table.shape[1] - 4 - (self._rows is Rows.OBJECTNESS)
        if not _is_sound(table, self._rows) or (names and count not in (None, len(names))) or count == 0:
            raise network.refusal(UNKNOWN)
        self._number, self.class_name = choose_class(network.path, wanted, names, count)
        self.repeats = self._rows in (Rows.OBJECTNESS, Rows.CLASSES)

    def find(self, image: Pixels, is_crop: bool) -> tuple[Floats, Floats]:
        if self._rows is Rows.QUERIES:
            table = self._table(resize(image, self._size))
            return from_shares(from_centres(table), image), table[:, 4 + self._number]
        padded, corner_px, scales = self._letterbox(image)
        table = self._table(padded).T if self._is_turned else self._table(padded)
        if self._rows is Rows.FINISHED:
            table = table[table[:, 5] == self._number]
            found, scores = from_corners(table), table[:, 4]
        else:
            by_class = table[:, 5:] if self._rows is Rows.OBJECTNESS else table[:, 4:]
            is_ours = by_class[:, self._number] >= by_class.max(axis=1)
            found, scores = from_centres(table[is_ours]), by_class[is_ours, self._number]
            scores = scores * table[is_ours, 4] if self._rows is Rows.OBJECTNESS else scores
        return (found - (*corner_px, 0, 0)) / np.tile(scales, 2), scores

    def _letterbox(self, image: Pixels) -> tuple[Pixels, Size, Floats]:
        """The picture in its own shape in the middle of a grey one; where it begins; and its scales."""
        sides_px = np.array(image.shape[1::-1])
        width_px, height_px = size = scaled_size(image, float((self._size / sides_px).min()))
        least = (self._stride_px * math.ceil(side_px / self._stride_px) for side_px in size)
        outer_width_px, outer_height_px = self._size if self._is_fixed else least
        x, y = (outer_width_px - width_px) // 2, (outer_height_px - height_px) // 2
        padded = np.full((outer_height_px, outer_width_px, 3), PADDING_GREY, np.uint8)
        padded[y : y + height_px, x : x + width_px] = resize(image, size)
        return padded, (x, y), size / sides_px

    def _table(self, image: Pixels) -> Floats:
        outputs = self._network.run(unit_rgb(image)).values()
        tables = [each for each in outputs if np.ndim(each) != 5]  # Old YOLOv5 exports add their raw grids.
        if len(tables) != 1 or np.ndim(tables[0]) != 3 or len(tables[0]) != 1:
            raise self._network.refusal(UNKNOWN)
        return tables[0][0].astype(np.float32, copy=False)

    def _kind_of_rows(self, table: Floats, named: int) -> Rows:
        (rows, columns), (width_px, height_px) = table.shape, self._size
        cells = {sum((width_px // s) * (height_px // s) for s in strides) for strides in PYRAMIDS}
        if columns < 5:
            raise self._network.refusal(UNKNOWN)
        if rows / ANCHORS in cells:
            return Rows.OBJECTNESS
        if rows in cells:
            # YOLOX has objectness here, but boxes and colours of its own. Only names or COCO's count tell.
            if not (named or columns - 4 in (1, 80)):
                raise self._network.refusal(UNKNOWN)
            return Rows.CLASSES
        if columns == 6 and (table[:, 5] % 1 == 0).all():
            return Rows.FINISHED
        if _is_in_shares(table):
            return Rows.QUERIES
        return Rows.CLASSES if columns == 4 + named else Rows.OBJECTNESS


def _note(network: Network, key: str, default: Any) -> Any:
    return ast.literal_eval(network.notes[key]) if key in network.notes else default


def _size(noted: int | list[int]) -> Size:
    height_px, width_px = (noted, noted) if isinstance(noted, int) else noted
    return int(width_px), int(height_px)


def _has_columns_first(table: Floats, named: int) -> bool:
    rows, columns = table.shape
    return rows == 4 + named != columns if named else 4 < rows < columns and columns > 6


def _is_in_shares(table: Floats) -> bool:
    return bool(0 < table[:, :4].max(initial=0) < LARGEST_SHARE)


def _is_sound(table: Floats, rows: Rows) -> bool:
    """Key points, mask weights and logits are no scores, and shares of the picture are no pixels."""
    scores = table[:, 4:5] if rows is Rows.FINISHED else table[:, 4:]
    return bool(((scores >= 0) & (scores <= 1)).all()) and _is_in_shares(table) == (rows is Rows.QUERIES)
