"""How the user says whom to follow, and which track that means."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heeler.core import boxes
from heeler.core.boxes import Box
from heeler.core.decision import Person
from heeler.core.errors import ConfigError

CHOOSING_S = 1.0
NEAREST_WITHIN_RAD = math.pi / 4
SPOT_WITHIN_M = 1.0
LEAST_BOX_IOU = 0.3


@dataclass(frozen=True)
class Choice:
    """At most one field is set. With none, it is the nearest person ahead."""

    label: str | None = None
    track_id: int | None = None
    box: Box | None = None
    position_m: tuple[float, float] | None = None  # In the robot's frame.

    def __post_init__(self) -> None:
        if sum(value is not None for value in vars(self).values()) > 1:
            raise ConfigError("Choose the target in one way: by label, track_id, box or position_m.")
        if self.box is not None:
            boxes.require_box(self.box)
        if self.position_m is not None and not (
            len(self.position_m) == 2 and np.isfinite(self.position_m).all()
        ):
            raise ConfigError(f"A position is two finite numbers, got {self.position_m}.")

    @property
    def is_nearest(self) -> bool:
        return all(value is None for value in vars(self).values())

    def among(self, people: Sequence[Person]) -> Person | None:
        misfits = [(misfit, person) for person in people if (misfit := self._misfit(person)) is not None]
        return min(misfits, key=lambda pair: pair[0])[1] if misfits else None

    def _misfit(self, person: Person) -> float | None:
        """Lower is better, and None is no match."""
        if self.label is not None:
            return 0.0 if person.label == self.label else None
        if self.track_id is not None:
            return 0.0 if person.track_id == self.track_id else None
        if self.box is not None:
            overlap = float(boxes.iou(np.array(self.box), np.array(person.box))) if person.box else 0.0
            return -overlap if overlap >= LEAST_BOX_IOU else None
        if self.position_m is not None:
            distance_m = math.dist(self.position_m, (person.x_m, person.y_m))
            return distance_m if distance_m <= SPOT_WITHIN_M else None
        is_ahead = abs(math.atan2(person.y_m, person.x_m)) <= NEAREST_WITHIN_RAD
        return math.hypot(person.x_m, person.y_m) if is_ahead else None


def most_prominent(people: Sequence[Box], picture_width_px: int) -> Box:
    """The largest, counting for less towards the picture's sides."""
    return max(people, key=lambda b: b[2] * b[3] * (1 - abs((b[0] + b[2] / 2) / picture_width_px - 0.5)))
