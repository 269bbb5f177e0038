"""One person as followed from picture to picture: a smoothed box, its velocity and their looks."""

import math
from dataclasses import dataclass

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats, Pixels
from heeler.perception.visual.scene import CameraMotion

ALIKE = 0.9  # A likeness from which two people are easily mixed up.
# Lengths are in heights of the person, so that nothing depends on the picture's size or their distance.
ACCELERATION_NOISE = 0.25
WANDER_NOISE = 0.01
DETECTION_SPREAD = 0.04
START_SPEED_SPREAD = 0.6
COASTING_S = 1.5  # Unseen, their velocity fades over this time.
HEIGHT_SETTLING_S = 0.15
DOUBTED_SETTLING_S = 2.0
USUAL_SETTLING_S = 0.8
WIDTH_SETTLING_S = 0.25
LOOK_SETTLING_S = 0.5


@dataclass(frozen=True, eq=False)
class Glimpse:
    """One detection."""

    box: Floats
    score: float
    portrait: Pixels
    look: Floats
    may_be_part: bool  # Cut off by the picture's top or bottom, or too squat for a whole standing body.
    range_m: float | None = None
    pace: float = 1.0  # A thing half a person's size covers twice as many of its own heights a second.


class Figure:
    def __init__(self, glimpse: Glimpse, time_s: float) -> None:
        self.box, self.look, self.last = glimpse.box.copy(), glimpse.look, glimpse
        self.velocity_pxps: Floats = np.zeros(2)
        self.seen_s = time_s
        self.hits = 1
        self.usual_height_px = float(glimpse.box[3])
        self.missed_s = 0.0  # How long it has been looked for in vain.
        self.stranger_look: Floats | None = None  # As they were when last seen beside the target.
        self.has_merged = False  # Since then it may have changed places with the target.
        spreads = DETECTION_SPREAD, START_SPEED_SPREAD * glimpse.pace  # Either axis: place, speed.
        self._covariance = np.diag(spreads) ** 2

    @property
    def scale_px(self) -> float:
        return float(max(self.box[2], self.box[3]))

    @property
    def spread(self) -> float:
        return math.sqrt(self._covariance[0, 0])

    def predict(self, step_s: float, camera: CameraMotion) -> None:
        self.box = camera.move(self.box)
        self.box[:2] += self.velocity_pxps * step_s
        if self.missed_s:
            self.velocity_pxps *= math.exp(-step_s / COASTING_S)
        motion = np.array([[1, step_s], [0, 1]])
        noise = ACCELERATION_NOISE * np.array([[step_s**3 / 3, step_s**2 / 2], [step_s**2 / 2, step_s]])
        noise[0, 0] += WANDER_NOISE * step_s
        self._covariance = motion @ self._covariance @ motion.T + noise * self.last.pace**2

    def nudge(self, box: Floats, spread: float) -> None:
        """Take a measurement of the centre."""
        gain = self._covariance[0] / (self._covariance[0, 0] + spread**2)
        offset_px = boxes.centre(box) - boxes.centre(self.box)
        self.box[:2] += gain[0] * offset_px
        self.velocity_pxps += gain[1] * offset_px
        self._covariance -= np.outer(gain, self._covariance[0])

    def correct(self, glimpse: Glimpse, time_s: float, is_clear: bool) -> None:
        """`is_clear` says that nobody overlaps them, so that the glimpse shows them alone."""
        step_s, box = time_s - self.seen_s, glimpse.box.copy()
        head_off, growth = abs(box[1] - self.box[1]) / self.box[3], box[3] / self.box[3]
        # Shorter at the foot alone: something hides their legs, and they are as tall as before.
        is_cut = growth < 0.85 and head_off < 0.1 and self.hits > 3 and step_s < 0.5
        is_merged = growth > (1.3 if is_clear else 1.1) and step_s < 0.5
        height_px = _settle(
            self.box[3], box[3], step_s, DOUBTED_SETTLING_S if is_cut or is_merged else HEIGHT_SETTLING_S
        )
        width_px = _settle(self.box[2], box[2], step_s, WIDTH_SETTLING_S * (1 if is_clear else 3))
        anchor = 0.0 if is_cut else 0.5
        self.box[1] += anchor * (self.box[3] - height_px)
        self.box[0] += (self.box[2] - width_px) / 2
        self.box[2:] = width_px, height_px
        box[1], box[3] = box[1] + anchor * (box[3] - height_px), height_px
        self.usual_height_px = _settle(self.usual_height_px, height_px, step_s, USUAL_SETTLING_S)
        self.nudge(box, DETECTION_SPREAD * (1 if is_clear else 1.5))
        look = self.look + (glimpse.look - self.look) * -math.expm1(
            -step_s / (LOOK_SETTLING_S * (1 if is_clear else 4))
        )
        self.look, self.last = look / np.linalg.norm(look), glimpse
        self.seen_s, self.missed_s, self.hits = time_s, 0.0, self.hits + 1

    def apart_from(self, other: "Figure") -> float:
        """In heights of the other."""
        (x, y, w, h), (other_x, other_y, other_w, other_h) = self.box.tolist(), other.box.tolist()
        across_px, down_px = x - other_x + (w - other_w) / 2, y - other_y + (h - other_h) / 2
        return math.hypot(across_px, down_px) / max(other_w, other_h)

    def nearness_over(self, other: "Figure") -> float:
        """Above 0 if nearer the camera: by depth if both have it, or else by foot line and size."""
        ours_m, theirs_m = self.last.range_m, other.last.range_m
        if ours_m and theirs_m and abs(ours_m - theirs_m) > 0.15:
            return (theirs_m - ours_m) / max(ours_m, theirs_m)
        lower_px = self.box[1] + self.box[3] - other.box[1] - other.box[3]
        return float((lower_px + 0.3 * (self.box[3] - other.box[3])) / max(self.box[3], other.box[3]))

    def is_in_front_of(self, other: "Figure") -> bool:
        return self.nearness_over(other) > 0


def _settle(old: float, new: float, step_s: float, settling_s: float) -> float:
    return old * (new / old) ** -math.expm1(-step_s / settling_s)
