"""Finds a missing target among the other people, by evidence that builds up over time."""

import math
from collections.abc import Sequence

import numpy as np

from heeler.core import boxes
from heeler.people.visual.figure import Figure
from heeler.people.visual.target import Target

NEEDED_ODDS = 1.0
NEEDED_NEARBY_ODDS = -0.5  # For someone of the right size, where the target should be.
MOST_ODDS = 3.0  # However good one look is, it takes several.
ENOUGH_EVIDENCE = 0.45  # Log-odds times seconds, beyond the runner-up's.
LONGEST_LOOK_S = 0.14
# How much better a known stranger's figure must fit the target than itself to have changed hands.
MERGED_STRANGER_MARGIN, STRANGER_MARGIN = 0.025, 0.1


class Search:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._evidence: dict[Figure, tuple[float, float]] = {}  # With the time of the last look.

    @property
    def hopeful(self) -> Figure | None:
        """Who deserves a closer look."""
        found = [
            figure for figure, (evidence, _) in self._evidence.items() if evidence > 0 and not figure.missed_s
        ]
        return max(found, key=self._evidence.__getitem__, default=None)

    def clear(self) -> None:
        self._evidence.clear()

    def weigh(
        self, others: Sequence[Figure], expected: Figure | None, time_s: float, to_beat: float = 0.0
    ) -> Figure | None:
        """Take this frame's looks, and return the target once one person stands out by more than `to_beat`."""
        known, self._evidence = self._evidence, {}
        for figure in others:
            evidence, looked_s = known.get(figure, (0.0, time_s - 0.04))
            if figure.seen_s == time_s:
                gain = min(self._odds(figure, expected) - to_beat, MOST_ODDS) * min(
                    time_s - looked_s, LONGEST_LOOK_S
                )
                evidence, looked_s = min(max(0.0, evidence + gain), 2 * ENOUGH_EVIDENCE), time_s
            self._evidence[figure] = evidence, looked_s
        ranked = sorted(others, key=self._evidence.__getitem__, reverse=True)
        best, second, *_ = [*(self._evidence[figure][0] for figure in ranked[:2]), 0.0, 0.0]
        return ranked[0] if best - second >= ENOUGH_EVIDENCE and ranked[0].seen_s == time_s else None

    def _odds(self, figure: Figure, expected: Figure | None) -> float:
        seen = self._target.recognise(figure.last, any_light=True)
        if figure.stranger_look is not None:
            as_before = max(seen.stranger_likeness, float(figure.last.look @ figure.stranger_look))
            if seen.likeness - as_before < (MERGED_STRANGER_MARGIN if figure.has_merged else STRANGER_MARGIN):
                return -MOST_ODDS
        if expected and _is_near(figure, expected):
            return min(seen.odds, 40 * seen.margin + 0.5) - NEEDED_NEARBY_ODDS
        # Away from that place, looks are all there is, and they prove nothing if a stranger looked the same.
        return min(seen.odds, 40 * seen.margin) - NEEDED_ODDS


def _is_near(figure: Figure, expected: Figure) -> bool:
    off = np.linalg.norm(boxes.centre(figure.box) - boxes.centre(expected.box)) / expected.scale_px
    return bool(off < 0.3 + expected.spread and abs(math.log(figure.box[3] / expected.box[3])) < 0.4)
