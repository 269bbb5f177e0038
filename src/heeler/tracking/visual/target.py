"""What is known of the target, and the judgements that rest on it."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats, Pixels
from heeler.core.config.tracker import TrackerConfig
from heeler.perception.visual.appearance import Describer, brightness
from heeler.perception.visual.forest import AGREES, Forest
from heeler.perception.visual.frame import Frame
from heeler.perception.visual.parts import Parts
from heeler.tracking.visual.figure import Figure, Glimpse
from heeler.tracking.visual.matching import Leaning
from heeler.tracking.visual.memory import Memory

LESSON_EVERY_S = 0.2
EVEN_LIKENESS = 0.915  # At these two, looks speak neither for nor against.
EVEN_VERDICT = 0.6
ODDS_PER_LIKENESS = 38.0
ODDS_PER_VERDICT = 5.0
FULL_VERDICT = 0.9
# Warmer, cooler, greener and less green.
TINTS = ((0.86, 1.0, 1.14), (1.14, 1.0, 0.86), (0.93, 1.07, 0.93), (1.07, 0.93, 1.07))
MOST_GAIN = 2.0
HOPELESS_LIKENESS = 0.65  # No other light would make a match of it.
OTHER_LIGHT_PENALTY = 0.018
REMEMBERED_GLIMPSES = 64  # Those of about one frame.


class Recognition(NamedTuple):
    likeness: float  # To the nearest view of the target,
    stranger_likeness: float  # and of anyone else.
    verdict: float

    @property
    def odds(self) -> float:
        """Log-odds from looks alone: above 0 speaks for the target."""
        return ODDS_PER_LIKENESS * (self.likeness - EVEN_LIKENESS) + ODDS_PER_VERDICT * (
            self.verdict - EVEN_VERDICT
        )

    @property
    def margin(self) -> float:
        return self.likeness - self.stranger_likeness


class Target:
    def __init__(self, portraits: Sequence[Pixels], describer: Describer, config: TrackerConfig) -> None:
        self._describer, self._config = describer, config
        self.memory = Memory(portraits, describer)
        self.parts = Parts() if config.parts else None
        self.forest = Forest() if config.classifier else None
        self._taught_s = -math.inf
        # Several checks ask about each glimpse of a frame.
        self._recognition = lru_cache(REMEMBERED_GLIMPSES)(self._recognise)

    def propose(self, frame: Frame, figure: Figure, was_held: bool) -> Floats | None:
        """Where they are without the detector: by flow, or else by descriptors, or else by the forest."""
        box = self.parts.follow(frame, figure.box) if self.parts and was_held else None
        if box is None and self.parts and figure.missed_s:
            box = self.parts.match(frame, figure.box)
        if box is None and self.forest and figure.missed_s:
            box, score = self.forest.best_near(frame, figure.box, reach_px=6)
            return box if score >= AGREES else None
        return box

    def leaning(self, glimpses: Sequence[Glimpse]) -> Leaning | None:
        if not (self._config.memory and glimpses):
            return None
        likeness, _, verdicts = np.array([self.recognise(glimpse) for glimpse in glimpses]).T
        return Leaning(likeness, 3 * (verdicts - FULL_VERDICT + 0.1))

    def recognise(self, glimpse: Glimpse, any_light: bool = False) -> Recognition:
        return self._recognition(glimpse, any_light, self.memory.changes)

    def _recognise(self, glimpse: Glimpse, any_light: bool, _changes: int) -> Recognition:
        memory, part = self.memory, glimpse.may_be_part
        as_lit = memory.likeness(glimpse.look, part)
        relit = self._relight(glimpse.portrait) if any_light and as_lit > HOPELESS_LIKENESS else []
        options = [(memory.likeness(look, part) - OTHER_LIGHT_PENALTY, look) for look in relit]
        likeness, look = max([(as_lit, glimpse.look), *options], key=lambda option: option[0])
        stranger_likeness = max(memory.stranger_likeness(each, part) for each in (glimpse.look, *relit))
        verdict = memory.verdict(look)
        if part:  # The regression knows whole bodies only.
            verdict = max(verdict, min(0.5 + 4.5 * (likeness - stranger_likeness), 0.7))
        return Recognition(likeness, stranger_likeness, min(verdict, FULL_VERDICT))

    def learn(self, frame: Frame, figure: Figure, everyone: Sequence[Figure]) -> None:
        """Call it only where the target is certain and overlaps nobody."""
        if abs(frame.time_s - self._taught_s) < LESSON_EVERY_S:
            return
        self._taught_s = frame.time_s
        self.memory.learn_target(figure.last.portrait, figure.last.look, frame.time_s)
        if self.parts:
            self.parts.keep_view()
        if self.forest:
            strangers = [
                other.box for other in everyone if other.stranger_look is not None and not other.missed_s
            ]
            strangers.sort(key=lambda box: math.dist(boxes.centre(box), boxes.centre(figure.box)))
            self.forest.learn(frame, figure.box, strangers[:3])

    def _relight(self, portrait: Pixels) -> list[Floats]:
        """How someone would look at the target's usual brightness, and under tinted lamps."""
        usual = float(np.median([brightness(view) for view in self.memory.portraits[-5:]]))
        gain = min(max(usual / brightness(portrait), 1 / MOST_GAIN), MOST_GAIN)
        return [self._describer.describe(portrait, gains) for gains in ((gain, gain, gain), *TINTS)]
