"""Finds a missing target among the other people, by evidence that builds up over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heeler.core import boxes
from heeler.tracking.visual.figure import Figure
from heeler.tracking.visual.target import Recognition, Target

NEEDED_ODDS = 1.0
# Less is asked of someone who appears where the target should, the more so the sooner they do.
NEARBY_GAPS_S, NEARBY_ODDS = (0.7, 2.0), (-1.0, 0.7)
OVER_IMPOSTOR_ODDS = 2.0
IMPOSTOR_FADING_PER_S = 0.03
ODDS_PER_MARGIN = 60.0
MOST_ODDS = 3.0  # However good one look is, it takes several.
ENOUGH_EVIDENCE = 0.45  # Log-odds times seconds, beyond the runner-up's.
LONGEST_LOOK_S = 0.14
TOP_SPEED = 2.5  # In their own heights a second.
TOP_GROWTH_PER_S = 0.25  # A box that is larger than this allows holds someone else as well.
CHANGED_HANDS_MARGIN = 0.065


@dataclass
class _Candidate:
    looked_s: float
    evidence: float = 0.0
    nearby_odds: float | None = None  # What is asked of them, if they were where the target should be.


class Search:
    """`expected` is where the target should be, and `screen` whom they went behind."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._candidates: dict[Figure, _Candidate] = {}
        self._impostor_odds, self._impostor_s = -math.inf, 0.0

    @property
    def hopeful(self) -> Figure | None:
        """Who deserves a closer look."""
        return next((f for f in self._ranked() if self._candidates[f].evidence and not f.missed_s), None)

    def weigh(
        self,
        others: Sequence[Figure],
        expected: Figure | None,
        screen: Figure | None,
        time_s: float,
        to_beat: float,
    ) -> Figure | None:
        """Take this frame's looks, and return the target once someone beats `to_beat` for long enough."""
        self._candidates = {f: self._candidates.get(f) or _Candidate(time_s - 0.04) for f in others}
        in_view = [figure for figure in others if figure.seen_s == time_s]
        seen = {f: looks for f in in_view if (looks := self._recognise(f, expected, screen, time_s))}
        far_odds = max(NEEDED_ODDS, self._impostor(seen, time_s) + OVER_IMPOSTOR_ODDS)
        for figure in in_view:
            candidate = self._candidates[figure]
            if expected and candidate.nearby_odds is None and _is_near(figure, expected, screen):
                candidate.nearby_odds = float(np.interp(time_s - expected.seen_s, NEARBY_GAPS_S, NEARBY_ODDS))
            gain = (
                _surplus(seen[figure], candidate.nearby_odds, far_odds) - to_beat
                if figure in seen
                else -MOST_ODDS
            )
            gain = min(gain, MOST_ODDS) * min(time_s - candidate.looked_s, LONGEST_LOOK_S)
            candidate.evidence = min(max(0.0, candidate.evidence + gain), 2 * ENOUGH_EVIDENCE)
            candidate.looked_s = time_s
        ranked = self._ranked()
        best, second, *_ = [*(self._candidates[figure].evidence for figure in ranked[:2]), 0.0, 0.0]
        if best - second < ENOUGH_EVIDENCE or ranked[0] not in seen:
            return None
        self._candidates = {}
        return ranked[0]

    def _ranked(self) -> list[Figure]:
        return sorted(self._candidates, key=lambda figure: -self._candidates[figure].evidence)

    def _recognise(
        self, figure: Figure, expected: Figure | None, screen: Figure | None, time_s: float
    ) -> Recognition | None:
        """None for someone who cannot be the target, however they look."""
        if expected and not _is_within_reach(figure, expected, time_s - expected.seen_s):
            return None
        seen = self._target.recognise(figure.last, any_light=True)
        if figure.stranger_look is None:
            return seen
        # A stranger stays a stranger, unless their figure has plainly slipped onto another body.
        over_self = seen.likeness - float(figure.last.look @ figure.stranger_look)
        if min(over_self, seen.margin) > CHANGED_HANDS_MARGIN:
            return seen
        still_overlaps = figure is screen or (
            expected is not None and boxes.iou(figure.box, expected.box) > 0.3
        )
        return (
            seen
            if figure.has_merged and over_self > CHANGED_HANDS_MARGIN * (1.5 if still_overlaps else 0.7)
            else None
        )

    def _impostor(self, seen: dict[Figure, Recognition], time_s: float) -> float:
        """The best that a stranger is known to score: of two people seen at once, one is not the target."""
        odds = {figure: _surplus(looks, None, 0.0) for figure, looks in seen.items()}
        faded = self._impostor_odds - IMPOSTOR_FADING_PER_S * abs(time_s - self._impostor_s)
        best = max(odds, key=odds.__getitem__, default=None)
        rivals = [value for figure, value in odds.items() if best and figure.apart_from(best) > 0.5]
        self._impostor_odds, self._impostor_s = max([faded, *rivals]), time_s
        return self._impostor_odds


def _surplus(seen: Recognition, nearby_odds: float | None, far_odds: float) -> float:
    """Log-odds beyond what is asked. Away from the expected place, a stranger's looks prove nothing."""
    distinct = ODDS_PER_MARGIN * seen.margin
    if nearby_odds is None:
        return min(seen.odds, distinct) - far_odds
    return min(seen.odds - nearby_odds, distinct + 1)


def _is_within_reach(figure: Figure, expected: Figure, unseen_s: float) -> bool:
    growth = math.log(figure.last.box[3] / expected.usual_height_px)
    return (
        figure.apart_from(expected) <= expected.last.pace * (1 + TOP_SPEED * unseen_s)
        and growth <= 0.2 + TOP_GROWTH_PER_S * unseen_s
    )


def _is_near(figure: Figure, expected: Figure, screen: Figure | None) -> bool:
    is_same_size = abs(math.log(figure.box[3] / expected.box[3])) < 0.4
    comes_out = screen is not None and figure.hits < 4 and figure.apart_from(screen) < 0.6
    return is_same_size and (comes_out or figure.apart_from(expected) < min(0.3 + expected.spread, 1.2))
