"""Finds a missing target among the other people, by evidence that builds up over time."""

import math
from collections.abc import Sequence

import numpy as np

from heeler.core import boxes
from heeler.people.visual.figure import Figure
from heeler.people.visual.target import Target

NEEDED_ODDS = 1.0
NEEDED_NEARBY_ODDS = -1.0  # For someone of the right size, where the target should be.
OVER_IMPOSTOR_ODDS = 2.0
IMPOSTOR_FADING_PER_S = 0.03
ODDS_PER_MARGIN = 60.0
MOST_ODDS = 3.0  # However good one look is, it takes several.
ENOUGH_EVIDENCE = 0.45  # Log-odds times seconds, beyond the runner-up's.
LONGEST_LOOK_S = 0.14
TOP_SPEED = 2.5  # In their own heights a second.
# How much better a known stranger's figure must fit the target than itself to have changed hands.
MERGED_STRANGER_MARGIN, STRANGER_MARGIN = 0.017, 0.065


class Search:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._evidence: dict[Figure, tuple[float, float]] = {}  # With the time of the last look.
        self._came_from_nearby: set[Figure] = set()
        self._impostor_odds, self._impostor_s = -math.inf, 0.0

    @property
    def hopeful(self) -> Figure | None:
        """Who deserves a closer look."""
        found = [
            figure for figure, (evidence, _) in self._evidence.items() if evidence and not figure.missed_s
        ]
        return max(found, key=self._evidence.__getitem__, default=None)

    def weigh(
        self, others: Sequence[Figure], expected: Figure | None, time_s: float, to_beat: float
    ) -> Figure | None:
        """Take this frame's looks, and return the target once someone beats `to_beat` for long enough."""
        odds = {figure: self._odds(figure, expected, time_s) for figure in others if figure.seen_s == time_s}
        far_bar = max(NEEDED_ODDS, self._impostor(odds, time_s) + OVER_IMPOSTOR_ODDS)
        known, self._evidence = self._evidence, {}
        nearby = {
            f for f in odds if expected and f.stranger_look is None and f.hits < 4 and _is_near(f, expected)
        }
        self._came_from_nearby = self._came_from_nearby.intersection(others) | nearby
        for figure in others:
            evidence, looked_s = known.get(figure, (0.0, time_s - 0.04))
            if figure in odds:
                is_near = figure in self._came_from_nearby or (expected and _is_near(figure, expected))
                bar = NEEDED_NEARBY_ODDS if is_near else far_bar
                gain = min(odds[figure] - bar - to_beat, MOST_ODDS) * min(time_s - looked_s, LONGEST_LOOK_S)
                evidence, looked_s = min(max(0.0, evidence + gain), 2 * ENOUGH_EVIDENCE), time_s
            self._evidence[figure] = evidence, looked_s
        ranked = sorted(others, key=self._evidence.__getitem__, reverse=True)
        best, second, *_ = [*(self._evidence[figure][0] for figure in ranked[:2]), 0.0, 0.0]
        if best - second < ENOUGH_EVIDENCE or ranked[0] not in odds:
            return None
        self._evidence = {}
        return ranked[0]

    def _odds(self, figure: Figure, expected: Figure | None, time_s: float) -> float:
        if expected and _apart(figure, expected) > 1 + TOP_SPEED * (time_s - expected.seen_s):
            return -math.inf
        seen = self._target.recognise(figure.last, any_light=True)
        if figure.stranger_look is not None:
            as_before = max(seen.stranger_likeness, float(figure.last.look @ figure.stranger_look))
            if seen.likeness - as_before < (MERGED_STRANGER_MARGIN if figure.has_merged else STRANGER_MARGIN):
                return -math.inf
        return min(
            seen.odds, ODDS_PER_MARGIN * seen.margin
        )  # Looks prove nothing if a stranger had them too.

    def _impostor(self, odds: dict[Figure, float], time_s: float) -> float:
        """The best that a stranger is known to score: of two people seen at once, one is not the target."""
        faded = self._impostor_odds - IMPOSTOR_FADING_PER_S * abs(time_s - self._impostor_s)
        best = max(odds, key=odds.__getitem__, default=None)
        rivals = [value for figure, value in odds.items() if best and _apart(figure, best) > 0.5]
        self._impostor_odds, self._impostor_s = max([faded, *rivals]), time_s
        return self._impostor_odds


def _apart(figure: Figure, other: Figure) -> float:
    return float(np.linalg.norm(boxes.centre(figure.box) - boxes.centre(other.box))) / other.scale_px


def _is_near(figure: Figure, expected: Figure) -> bool:
    is_same_size = abs(math.log(figure.box[3] / expected.box[3])) < 0.4
    return is_same_size and _apart(figure, expected) < min(0.3 + expected.spread, 1.2)
