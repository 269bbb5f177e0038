"""Reports boxes the way the user drew the first one, whether tight on the trunk or round the legs alone."""

import math

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats, Pixels
from heeler.core.boxes import Box
from heeler.core.errors import ConfigError

LEAST_DRAWN_PX = 4
LEARNING_S = 0.7  # About a stride, over which the detector's box widens and narrows.
SHAPE_SETTLING_S = 1.0
SHAPE_SHARE = 0.6  # Of a change in the detector's shape. The rest is taken for swinging limbs.


def drawn_box(box: Box, image: Pixels) -> Floats:
    """A user's box, cut to the picture."""
    boxes.require_box(box)
    height_px, width_px = image.shape[:2]
    drawn = boxes.clip(np.array(box, dtype=float), width_px, height_px)
    if drawn[2:].min() < LEAST_DRAWN_PX:
        raise ConfigError(
            f"The box {box} shows under {LEAST_DRAWN_PX} px of the {width_px} x {height_px} picture."
        )
    return drawn


class Framing:
    def __init__(self, drawn: Floats, body: Floats, time_s: float) -> None:
        self._drawn_aspect, self._began_s, self._time_s = drawn[2] / drawn[3], time_s, time_s
        self._height_ratio = _beyond_noise(math.log(drawn[3] / body[3]), 0.05)
        self._drop = _beyond_noise((boxes.centre(drawn) - boxes.centre(body))[1] / body[3], 0.03)
        self._first_aspects = [math.log(body[2] / body[3])]
        self._aspect = self._first_aspects[0]

    def frame(self, body: Floats, time_s: float) -> Floats:
        aspect = math.log(body[2] / body[3])
        if 0 <= time_s - self._began_s < LEARNING_S and len(self._first_aspects) < 100:
            self._first_aspects.append(aspect)
        self._aspect += (aspect - self._aspect) * -math.expm1(-abs(time_s - self._time_s) / SHAPE_SETTLING_S)
        self._time_s = time_s
        change = (self._aspect + aspect) / 2 - sum(self._first_aspects) / len(self._first_aspects)
        height_px = body[3] * math.exp(self._height_ratio)
        width_px = height_px * self._drawn_aspect * math.exp(SHAPE_SHARE * change)
        return boxes.about(
            boxes.centre(body) + np.array([0, self._drop * body[3]]), np.array([width_px, height_px])
        )


def _beyond_noise(value: float, noise: float) -> float:
    """Shrunk towards zero, since one detection is all that it rests on."""
    return value * value**2 / (value**2 + noise**2)
