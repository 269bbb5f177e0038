"""Everyone in the picture, followed from frame to frame. It does not know who the target is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats
from heeler.perception.visual.scene import CameraMotion
from heeler.tracking.visual.figure import ALIKE, Figure, Glimpse
from heeler.tracking.visual.matching import Leaning, assign, covered_shares, lead, pair_odds

BIRTH_SCORE = 0.3
LIFE_S = 1.0  # Once looked for in vain. Someone behind another person is waited for longer.
COVERED_LIFE_S = 4.0
UNLOOKED_LIFE_S = 5.0


@dataclass(frozen=True)
class Match:
    glimpse: Glimpse
    lead: float  # Log-odds over the next best explanation.
    is_clear: bool  # Of everyone else.


class Company:
    def __init__(self) -> None:
        self.figures: list[Figure] = []

    def predict(self, step_s: float, camera: CameraMotion) -> None:
        for figure in self.figures:
            figure.predict(step_s, camera)

    def match(
        self, glimpses: Sequence[Glimpse], favourite: Figure | None, leaning: Leaning | None
    ) -> dict[Figure, Match]:
        """Pair figures with glimpses. More is known of the favourite, and only its lead is worked out."""
        if not (self.figures and glimpses):
            return {}
        likeness = np.array([figure.look for figure in self.figures]) @ np.array([g.look for g in glimpses]).T
        extra_odds = np.zeros_like(likeness)
        if favourite and leaning:
            row = self.figures.index(favourite)
            likeness[row], extra_odds[row] = np.maximum(likeness[row], leaning.likeness), leaning.odds
        odds = extra_odds + pair_odds(self.figures, glimpses, likeness, covered_shares(self.figures))
        odds -= np.array([[2.0 * (figure.hits < 3 and figure is not favourite)] for figure in self.figures])
        pairs, found = assign(odds), np.array([glimpse.box for glimpse in glimpses])
        matches = {}
        for row, column in pairs.items():
            figure, alike = self.figures[row], boxes.iou(found, found[column]) > 0.5
            margin = lead(odds, pairs, row, alike) if figure is favourite else odds[row, column]
            matches[figure] = Match(glimpses[column], margin, not self.touching(figure, found[column]))
        return matches

    def touching(self, figure: Figure | None, box: Floats, least_share: float = 0.2) -> list[Figure]:
        """The other real people who overlap a box."""
        others = [f for f in self.figures if f is not figure and f.hits > 2 and f.missed_s < 2 * LIFE_S]
        shares = boxes.share_inside(box, np.array([other.box for other in others]).reshape(-1, 4))
        return [other for other, share in zip(others, shares, strict=True) if share > least_share]

    def twins_in_front(self, figure: Figure, least_share: float) -> list[Figure]:
        """Look-alikes who cover part of someone. Colours cannot tell if the box slips onto them."""
        covers = (
            other for other in self.touching(figure, figure.box, least_share) if other.is_in_front_of(figure)
        )
        return [other for other in covers if other.look @ figure.look > ALIKE and other.missed_s < 0.5]

    def update(
        self,
        matches: dict[Figure, Match],
        glimpses: Sequence[Glimpse],
        searched: Floats,
        time_s: float,
        step_s: float,
    ) -> None:
        found = np.array([figure.box for figure in self.figures]).reshape(-1, 4)
        for figure, searched_share in zip(self.figures, boxes.share_inside(found, searched), strict=True):
            if match := matches.get(figure):
                if figure.has_merged and figure.missed_s > 0.2:
                    figure.stranger_look = None  # Whoever this now is, nobody saw that it is the same person.
                figure.correct(match.glimpse, time_s, match.is_clear)
            elif figure.missed_s or searched_share > 0.7:
                figure.missed_s += max(step_s, 1e-3)
        taken = [match.glimpse.box for match in matches.values()]
        for glimpse in glimpses:
            if glimpse.score >= BIRTH_SCORE and not _is_part_of(glimpse.box, np.array(taken).reshape(-1, 4)):
                self.figures.append(Figure(glimpse, time_s))
                taken.append(glimpse.box)

    def forget(self, time_s: float, spared: Figure | None) -> None:
        def is_alive(figure: Figure, covered: float) -> bool:
            life_s = 0.1 if figure.hits < 3 else COVERED_LIFE_S if covered > 0.4 else LIFE_S
            return figure.missed_s <= life_s and time_s - figure.seen_s <= UNLOOKED_LIFE_S

        seen = np.array([figure.box for figure in self.figures if not figure.missed_s]).reshape(-1, 4)
        found = np.array([figure.box for figure in self.figures]).reshape(-1, 1, 4)
        covers = zip(self.figures, boxes.share_inside(found, seen).max(axis=1, initial=0), strict=True)
        self.figures = [figure for figure, covered in covers if figure is spared or is_alive(figure, covered)]


def _is_part_of(box: Floats, people: Floats) -> bool:
    """Whether a detection is just another box on someone who has one already."""
    is_piece = (boxes.share_inside(box, people) > 0.75) | (boxes.share_inside(people, box) > 0.85) & (
        boxes.iou(box, people) > 0.35
    )
    return bool((is_piece | (boxes.iou(box, people) > 0.5)).any())
