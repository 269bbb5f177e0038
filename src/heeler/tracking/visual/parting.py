"""Tells the target from a look-alike after the two have merged in the picture.

To change places in depth, one must step round the other, and that parts them in the picture. So
whoever was in front when they merged is still in front as they part.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from heeler.core import boxes
from heeler.tracking.visual.figure import ALIKE, Figure

CLEAR_ORDER = 0.04  # In nearness. With less between them, it cannot be told who is in front.
MERGED_SHARE = 0.6
APART_IOU = 0.15
NEIGHBOUR_HEIGHTS = 1.0
WATCH_S = 0.5  # A stride moves the foot line, so the order is averaged.
NEAR_WITHIN_S = 1.0
SHORT_GAP_S = 0.6
LONGEST_MERGE_S = 15.0


@dataclass
class _Twin:
    """A look-alike seen near the target."""

    order: float  # The target's nearness over them, when they were last apart.
    was_apart: bool = False  # Both were seen so, and they have not merged since.
    near_s: float = -math.inf  # When they last stood by as a known stranger, with the target held.


class Parting:
    def __init__(self) -> None:
        self._twins: dict[Figure, _Twin] = {}
        self._order, self._merged_s = 0.0, -math.inf
        self._watched: list[tuple[float, float]] = []

    def _is_open(self, time_s: float) -> bool:
        """Whether a look-alike has merged with the target, and it is not yet settled who came out where."""
        return 0 <= time_s - self._merged_s < LONGEST_MERGE_S

    def is_unsettled(self, time_s: float) -> bool:
        """Whether the two are parting just now."""
        return self._is_open(time_s) and bool(self._watched) and time_s - self._watched[-1][0] < WATCH_S

    def is_contradicted(self, time_s: float) -> bool:
        if not self.is_unsettled(time_s):
            return False
        mean = sum(order for _, order in self._watched) / len(self._watched)
        return mean * math.copysign(1, self._order) < -CLEAR_ORDER / 2

    def is_twin_at_large(
        self, target: Figure, others: Sequence[Figure], held_s: float, time_s: float
    ) -> bool:
        """Whether a look-alike who was near as the target vanished is no longer accounted for.

        Then whoever turns up where the target should be may be either of them.
        """

        def is_accounted_for(twin: Figure, order: float) -> bool:
            is_in_sight = twin in others and twin.stranger_look is not None and time_s - twin.seen_s < 0.45
            return is_in_sight and target.nearness_over(twin) * math.copysign(1, order) > -2 * CLEAR_ORDER

        near = [
            (twin, note.order) for twin, note in self._twins.items() if held_s - note.near_s < NEAR_WITHIN_S
        ]
        return time_s - held_s > SHORT_GAP_S and not all(is_accounted_for(*each) for each in near)

    def note_neighbours(self, target: Figure, others: Sequence[Figure], time_s: float) -> None:
        """Call it while the target is held."""
        self._twins = {
            twin: note
            for twin, note in self._twins.items()
            if twin in others or time_s - note.near_s < NEAR_WITHIN_S
        }
        for other in others:
            if other.stranger_look is not None and other.missed_s < 0.3 and _is_twin_nearby(other, target):
                self._twins.setdefault(other, _Twin(target.nearness_over(other))).near_s = time_s

    def watch(self, target: Figure, others: Sequence[Figure], time_s: float) -> Figure | None:
        """Returns the real target if the figure held turns out to be the look-alike."""
        twins = [other for other in others if _is_twin_nearby(other, target)]
        for twin in twins:
            note = self._twins.setdefault(twin, _Twin(target.nearness_over(twin)))
            if (
                max(boxes.share_inside(twin.box, target.box), boxes.share_inside(target.box, twin.box))
                > MERGED_SHARE
            ):
                if note.was_apart and abs(note.order) > CLEAR_ORDER:
                    self._order, self._merged_s, self._watched = note.order, time_s, []
                note.was_apart = False
            elif twin.seen_s == target.seen_s == time_s and boxes.iou(twin.box, target.box) < APART_IOU:
                note.order, note.was_apart = target.nearness_over(twin), True
                if self._is_open(time_s) and len(twins) == 1:
                    return self._weigh(twin, note.order, time_s)
        return None

    def _weigh(self, twin: Figure, order: float, time_s: float) -> Figure | None:
        self._watched.append((time_s, order))
        if time_s - self._watched[0][0] < WATCH_S:
            return None
        has_swapped, self._merged_s = self.is_contradicted(time_s), -math.inf
        for note in self._twins.values():
            note.was_apart = False
        return twin if has_swapped else None


def _is_twin_nearby(other: Figure, target: Figure) -> bool:
    return (
        other.hits > 1
        and other.apart_from(target) < NEIGHBOUR_HEIGHTS
        and float(other.look @ target.look) > ALIKE
    )
