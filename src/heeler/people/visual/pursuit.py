"""The hold on one target: corners propose, the forest and the memory check, and the detector locks."""

import math
from itertools import cycle

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.people.visual.company import Company, Match
from heeler.people.visual.figure import Figure, Glimpse
from heeler.people.visual.lookout import Lookout, RangeFinder
from heeler.people.visual.search import Search
from heeler.people.visual.target import Target
from heeler.perception.visual.frame import Frame

SURE_LEAD = 1.0  # Log-odds over the next best explanation: enough to report a box,
CERTAIN_LEAD = 3.0  # and enough to learn from it.
PROPOSAL_SPREAD = 0.04
LOCK_EVERY_S = 0.06  # While the corners hold and nobody is near.
SEARCH_EVERY_S = 0.19
BRIEF_CARRY_S = 0.4  # How long a box may go unconfirmed by the detector if it looks passable,
LONGEST_CARRY_S = 4.0  # and if it looks just like the target.
FOREST_AGREES = 0.3
ALIKE, VERY_ALIKE = 0.9, 0.955
SLIGHT_MARGIN, CLEAR_MARGIN = 0.013, 0.033  # In likeness, to the target over any stranger.
TRUST_SETTLING_S = 0.4
HANDOVER_ODDS = 1.5


class Pursuit:
    def __init__(self, target: Target, company: Company, lookout: Lookout, config: Config) -> None:
        self.target, self._company, self._lookout = target, company, lookout
        self._config, self._lost_after_s = config.tracker, config.follow.lost_after_s
        self._search = Search(target)
        self.figure: Figure | None = None  # Kept while they are hidden, and dropped once they are lost.
        self.is_held = False  # Whether there is a box to report.
        self.confidence = 0.0
        self._held_s = self._scanned_s = -math.inf
        self._trust = 0.0  # How like the target the figure has looked of late, as log-odds.
        self._size_px: Floats | None = None
        self._search_scales = cycle((1.0, 0.7, 1.0, 1.4, 0.5))

    def begin(self, frame: Frame, figure: Figure) -> None:
        self.figure, self._scanned_s, self.confidence = figure, frame.time_s, 1.0
        self._hold(frame, figure)
        self._note_strangers(figure, is_certain=True)
        self.target.learn(frame, figure, self._company.figures)

    def step(self, frame: Frame, step_s: float, range_m: RangeFinder | None) -> None:
        figure, was_held, self.is_held = self.figure, self.is_held and self.figure is not None, False
        proposal = self._propose(frame, figure, was_held) if figure else None
        may_carry = bool(
            figure and proposal is not None and self._checks_out(frame, figure, proposal, was_held)
        )
        if figure and proposal is not None and (was_held or may_carry):
            figure.nudge(proposal, PROPOSAL_SPREAD)
        whole, focus = self._where_to_look(frame, was_held, may_carry)
        glimpses, searched = self._lookout.look(frame, whole, focus, range_m)
        matches = self._company.match(glimpses, figure, self.target.leaning(glimpses))
        if figure in matches and not self._passes(frame, matches[figure], figure.box if was_held else None):
            del matches[figure]
        self._company.update(matches, glimpses, searched, frame.time_s, step_s)
        if (
            figure
            and (match := matches.get(figure))
            and (match.lead >= SURE_LEAD or may_carry or self._is_unmistakable(match.glimpse))
        ):
            self._confirm(frame, figure, match)
        elif figure and may_carry:
            self.confidence *= math.exp(-step_s / LONGEST_CARRY_S)
            self._hold(frame, figure)
        self._review(frame)

    def _propose(self, frame: Frame, figure: Figure, was_held: bool) -> Floats | None:
        """Where the target is without the detector: by flow, or else descriptors, or else the forest."""
        parts, forest = self.target.parts, self.target.forest
        box = parts.follow(frame, figure.box) if parts and was_held else None
        if box is None and (figure.missed_s or not self._config.lock) and self._is_recent(frame, figure):
            box = parts.match(frame, figure.box) if parts else None
            if box is None and forest:
                box, score = forest.best_near(frame, figure.box, reach_px=6)
                return box if score >= FOREST_AGREES else None
        return box

    def _is_recent(self, frame: Frame, figure: Figure) -> bool:
        return frame.time_s - figure.seen_s < LONGEST_CARRY_S or not self._config.lock

    def _checks_out(self, frame: Frame, figure: Figure, box: Floats, was_held: bool) -> bool:
        """Whether a proposal may be reported although the detector has not confirmed it."""
        if not self._is_recent(frame, figure) or boxes.share_inside(box, frame.box) < 0.7:
            return False
        if self.target.forest and self.target.forest.best_near(frame, box, reach_px=1)[1] < FOREST_AGREES:
            return False
        others = self._company.touching(figure, box, least_share=0.5)
        is_brief = (
            was_held
            and not others
            and (frame.time_s - figure.seen_s < BRIEF_CARRY_S or not self._config.lock)
        )
        if not self._config.memory:
            return is_brief
        glimpse = self._lookout.glimpse(frame, box, 1.0)
        seen = self.target.recognise(glimpse)
        if any(other.look @ glimpse.look > seen.likeness - SLIGHT_MARGIN * 2 for other in others):
            return False
        if is_brief:
            return seen.odds >= -3.0
        return seen.margin > CLEAR_MARGIN and seen.odds >= (-1.0 if was_held else 0.5)

    def _where_to_look(self, frame: Frame, was_held: bool, may_carry: bool) -> tuple[bool, Floats | None]:
        """Whether to scan the whole picture, and which box to look at closely."""
        figure, every_s = self.figure, self._config.scan_every_s
        if not self._config.lock:
            return False, None
        whole = (
            not 0 <= frame.time_s - self._scanned_s < (every_s if was_held else min(SEARCH_EVERY_S, every_s))
        )
        if whole:
            self._scanned_s = frame.time_s
        if figure and was_held:
            is_easy = may_carry and not self._company.touching(figure, boxes.scaled(figure.box, 1.3, 1), 0.05)
            is_plain = figure.box[3] > 0.25 * frame.box[3] and not figure.missed_s  # The scan sees them well.
            needless = is_plain if whole else frame.time_s - figure.seen_s < LOCK_EVERY_S
            return whole, None if is_easy and needless else figure.box
        if hopeful := self._search.hopeful:
            return whole, hopeful.box
        if (
            whole
            and frame.time_s - self._held_s > BRIEF_CARRY_S
            and self.target.forest
            and self._size_px is not None
        ):
            box, score = self.target.forest.search(frame, self._size_px * next(self._search_scales))
            if score >= FOREST_AGREES:
                return whole, box
        return whole, figure.box if figure else None

    def _passes(self, frame: Frame, match: Match, expected: Floats | None) -> bool:
        """Whether the detection that motion gives the target may be them, going by their looks."""
        if not self._config.memory:
            return True
        gap_s = frame.time_s - self._held_s
        seen = self.target.recognise(match.glimpse, any_light=gap_s > 0.5)
        if seen.margin < -CLEAR_MARGIN and seen.stranger_likeness > ALIKE:
            return False
        if match.is_clear and expected is not None and boxes.iou(expected, match.glimpse.box) > 0.6:
            return True  # It is the same body, so other looks mean other light or another pose.
        # The longer they were out of sight, the less it says that someone stands where they should.
        bonus = 1.5 * (match.lead >= CERTAIN_LEAD and seen.margin > SLIGHT_MARGIN)
        return seen.odds + bonus >= float(np.interp(gap_s, (0.25, 0.7, 2.5), (-5.0, -1.0, 0.5)))

    def _is_unmistakable(self, glimpse: Glimpse) -> bool:
        seen = self.target.recognise(glimpse)
        return self._config.memory and seen.odds > 1.5 and seen.margin > CLEAR_MARGIN

    def _confirm(self, frame: Frame, figure: Figure, match: Match) -> None:
        is_certain = match.is_clear and match.lead >= CERTAIN_LEAD
        seen = self.target.recognise(match.glimpse)
        self._trust += (seen.odds - self._trust) * -math.expm1(
            -min(frame.time_s - self._held_s, 0.2) / TRUST_SETTLING_S
        )
        self.confidence = 1 / (1 + math.exp(-match.lead / 2))
        self._hold(frame, figure)
        self._note_strangers(figure, is_certain)
        # A box that has just swollen, or looks like a stranger, probably holds two people.
        is_alone = match.glimpse.box[3] < 1.15 * figure.usual_height_px and (
            seen.margin > SLIGHT_MARGIN or seen.likeness > VERY_ALIKE
        )
        if is_certain and is_alone and self._config.update and not _is_sliver(match.glimpse, frame, 0.25):
            self.target.learn(frame, figure, self._company.figures)

    def _hold(self, frame: Frame, figure: Figure) -> None:
        self.is_held = not (figure.hits > 1 and _is_sliver(figure.last, frame, 0.16))
        self._held_s, self._size_px = frame.time_s, figure.box[2:].copy()
        if self.target.parts:
            covers = [
                other.box
                for other in self._company.touching(figure, figure.box)
                if other.is_in_front_of(figure) and other.look @ figure.look > ALIKE
            ]
            self.target.parts.anchor(frame, figure.box, covers)

    def _note_strangers(self, figure: Figure, is_certain: bool) -> None:
        """Whoever is seen beside the target is not the target."""
        for other in self._company.figures:
            if (
                other.seen_s == figure.seen_s
                and other is not figure
                and boxes.iou(other.box, figure.box) < 0.1
            ):
                is_cleared = other.stranger_look is not None and not other.has_merged
                if (
                    not (is_cleared or figure.hits == 1)
                    and self.target.recognise(other.last).odds > max(self._trust, 0) + HANDOVER_ODDS
                ):
                    continue  # They look more like the target than the one held: the two may have swapped.
                other.stranger_look, other.has_merged = other.look, False
                if is_certain and self._config.update and other.last.score > 0.25:
                    self.target.memory.learn_stranger(other.last.portrait, other.last.look)

    def _review(self, frame: Frame) -> None:
        """Look for the target among the others while they are missing, or while the one held looks wrong."""
        figure, others = self.figure, [other for other in self._company.figures if other is not self.figure]
        for other in others:
            other.has_merged |= bool(figure and boxes.iou(other.box, figure.box) > 0.3)
        suspects = [other for other in others if not self.is_held or other.stranger_look is None]
        to_beat = max(self._trust, 0) + HANDOVER_ODDS + 1 if self.is_held else 0.0
        if self._config.memory and (found := self._search.weigh(suspects, figure, frame.time_s, to_beat)):
            self._company.figures, self.figure, found.stranger_look = others, found, None
            self._trust, self.confidence = 1.0, 0.6
            self._hold(frame, found)
        if frame.time_s - self._held_s > self._lost_after_s:
            self._company.figures, self.figure = others, None


def _is_sliver(glimpse: Glimpse, frame: Frame, least_aspect: float) -> bool:
    """Whether the picture's side leaves only a narrow strip of them."""
    x, _, w, h = glimpse.box
    return bool(w < least_aspect * h and min(x, frame.box[2] - x - w) < 0.02 * h)
