"""Image boxes: x, y, w, h in pixels of the source, along the last axis."""

import cv2
import numpy as np

from heeler.core.arrays import Floats, Ints
from heeler.core.errors import ConfigError

Box = tuple[float, float, float, float]


def area(boxes: Floats) -> Floats:
    return boxes[..., 2] * boxes[..., 3]


def centre(boxes: Floats) -> Floats:
    return boxes[..., :2] + boxes[..., 2:] / 2


def about(middle: Floats, size: Floats) -> Floats:
    return np.concatenate([middle - size / 2, size], axis=-1)


def scaled(box: Floats, across: float, down: float) -> Floats:
    return about(centre(box), box[..., 2:] * (across, down))


def intersect(a: Floats, b: Floats) -> Floats:
    """The boxes common to `a` and `b`, which broadcast; of zero size where they are apart."""
    near = np.maximum(a[..., :2], b[..., :2])
    far = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    return np.concatenate([near, np.maximum(far - near, 0)], axis=-1)


def clip(boxes: Floats, width_px: float, height_px: float) -> Floats:
    return intersect(boxes, np.array([0.0, 0.0, width_px, height_px]))


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union of `a` and `b`, which broadcast."""
    common = area(intersect(a, b))
    return common / np.maximum(area(a) + area(b) - common, 1e-9)


def share_inside(a: Floats, b: Floats) -> Floats:
    """The share of each `a` that lies within `b`."""
    return area(intersect(a, b)) / np.maximum(area(a), 1e-9)


def suppress(boxes: Floats, scores: Floats, most_iou: float) -> Ints:
    """The indices, best first, of the boxes that no better one overlaps by more than `most_iou`."""
    return np.array(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0.0, most_iou), dtype=np.intp)


def as_box(values: Floats) -> Box:
    x, y, w, h = values.tolist()
    return x, y, w, h


def require_box(box: Box) -> None:
    if not (len(box) == 4 and np.isfinite(box).all() and min(box[2:]) > 0):
        raise ConfigError(f"A box is x, y, w, h with w and h above 0, got {box}.")
