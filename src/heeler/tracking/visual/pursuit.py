"""The hold on one target: corners propose, the forest and the memory check, and the detector locks."""

import math

from heeler.core import boxes
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.decision import TargetState
from heeler.perception.visual.forest import AGREES
from heeler.perception.visual.frame import Frame
from heeler.tracking.visual import checks
from heeler.tracking.visual.attention import Attention
from heeler.tracking.visual.company import Company, Match
from heeler.tracking.visual.figure import Figure, Glimpse
from heeler.tracking.visual.lookout import Lookout, RangeFinder
from heeler.tracking.visual.parting import Parting
from heeler.tracking.visual.search import Search
from heeler.tracking.visual.target import Target

PROPOSAL_SPREAD = 0.04
BRIEF_CARRY_S = 0.4  # How long a box may go unconfirmed by the detector if it looks passable,
LONGEST_CARRY_S = 4.0  # and if it looks just like the target.
LONGEST_BEHIND_S = 10.0  # How long they are expected to come out from behind someone.
TRUST_SETTLING_S = 0.4
SLIPPING_S = 0.8  # Views as new as this may already be of the wrong person.
HANDOVER_ODDS = 1.5
CONFUSABLE_ODDS = 1.5


class Pursuit:
    def __init__(self, target: Target, company: Company, lookout: Lookout, config: Config) -> None:
        self.target, self._company, self._lookout = target, company, lookout
        self._config, self._lost_after_s = config.tracker, config.follow.lost_after_s
        self._search, self._attention = Search(target), Attention(config.tracker.scan_every_s, target.forest)
        self._parting = Parting()
        self.figure: Figure | None = None  # Where they are, or should be.
        self.state, self.confidence = TargetState.LOST, 0.0
        self._held_s = -math.inf
        self._trust = 0.0  # How like the target the figure has looked of late, as log-odds.
        self._screen: Figure | None = None  # Who they went behind.

    def begin(self, frame: Frame, figure: Figure) -> None:
        self.figure, self.confidence = figure, 1.0
        self._hold(frame, figure)
        self._note_strangers(figure, is_certain=True)
        self.target.learn(frame, figure, self._company.figures)

    def step(self, frame: Frame, step_s: float, range_m: RangeFinder | None) -> None:
        figure, was_held = self.figure, self.figure is not None and self.state is TargetState.TRACKING
        self.state = (
            TargetState.HIDDEN if frame.time_s - self._held_s <= self._lost_after_s else TargetState.LOST
        )
        is_confusable = figure is not None and self._parting.is_twin_at_large(
            figure, self._company.figures, self._held_s, frame.time_s
        )
        carried = self._carry(frame, figure, was_held) if figure and not is_confusable else None
        glimpses, searched = self._look(frame, was_held, carried, range_m)
        matches = self._company.match(glimpses, figure, self.target.leaning(glimpses))
        if (
            figure
            and figure in matches
            and (is_confusable or not self._may_continue(frame, figure, matches, was_held))
        ):
            del matches[figure]
        self._company.update(matches, glimpses, searched, frame.time_s, step_s)
        if figure and figure in matches and (carried or self._is_sure(matches[figure])):
            self._confirm(frame, figure, matches[figure])
        elif figure and carried:
            self.confidence *= math.exp(-step_s / LONGEST_CARRY_S)
            self._hold(frame, figure)
        elif figure:
            self._wait_for(frame, figure)
        self._look_among_others(frame, is_confusable)

    def resemblance(self, figure: Figure) -> float:
        return self.target.recognise(figure.last).odds

    def redirect(self, frame: Frame, found: Figure | None) -> None:
        """Another sensor knows better: let go of the figure, and take the one found, if any."""
        if self.figure and self.state is TargetState.TRACKING:
            self.figure.stranger_look = self.figure.look
            self.target.memory.unlearn_since(frame.time_s - SLIPPING_S)
        elif self.figure:
            self._company.figures.remove(self.figure)
        self.figure, self.state, self._parting = found, TargetState.HIDDEN, Parting()
        if found:
            found.stranger_look, self._trust, self.confidence = None, 1.0, 0.6
            self._hold(frame, found)

    def _carry(self, frame: Frame, figure: Figure, was_held: bool) -> Glimpse | None:
        """Move the figure without the detector. Returns what is there if that is fit to report."""
        unconfirmed_s = frame.time_s - figure.seen_s
        if unconfirmed_s > LONGEST_CARRY_S or (box := self.target.propose(frame, figure, was_held)) is None:
            return None
        forest, glimpse = self.target.forest, self._lookout.glimpse(frame, box, 1.0)
        crowding = self._company.touching(figure, box, 0.5) + self._company.twins_in_front(figure, 0.35)
        is_fit = is_brief = was_held and not crowding and unconfirmed_s < BRIEF_CARRY_S
        if self._config.memory:
            is_fit = checks.may_carry(glimpse, self.target.recognise(glimpse), crowding, was_held, is_brief)
        is_fit = is_fit and bool(boxes.share_inside(box, frame.box) >= 0.7)
        is_fit = is_fit and (not forest or forest.best_near(frame, box, reach_px=1)[1] >= AGREES)
        if was_held or is_fit:
            figure.nudge(box, PROPOSAL_SPREAD)
        return glimpse if is_fit else None

    def _look(
        self, frame: Frame, was_held: bool, carried: Glimpse | None, range_m: RangeFinder | None
    ) -> tuple[list[Glimpse], Floats]:
        figure = self.figure
        if figure and was_held:
            is_alone = not self._company.touching(figure, boxes.scaled(figure.box, 1.3, 1), least_share=0.05)
            whole, focus = self._attention.while_held(frame, figure, is_easy=is_alone and carried is not None)
        else:
            missing_s = frame.time_s - self._held_s
            whole, focus = self._attention.while_missing(frame, missing_s, self._search.hopeful, figure)
        if self._config.lock:
            return self._lookout.look(frame, whole, focus, range_m)
        # With no detector, what the corners and the forest propose stands unconfirmed.
        if carried or focus is None or (figure and focus is figure.box):
            return [carried] if carried else [], frame.box
        return [self._lookout.glimpse(frame, focus, 1.0)], frame.box

    def _may_continue(
        self, frame: Frame, figure: Figure, matches: dict[Figure, Match], was_held: bool
    ) -> bool:
        if any(twin not in matches for twin in self._company.twins_in_front(figure, least_share=0.35)):
            return False  # If only one of the two shows, it is the one in front.
        match, gap_s = matches[figure], frame.time_s - self._held_s
        last_box = figure.box if was_held else None
        seen = self.target.recognise(match.glimpse, any_light=gap_s > 0.5)
        return not self._config.memory or checks.may_continue(match, seen, last_box, gap_s)

    def _is_sure(self, match: Match) -> bool:
        if match.lead >= checks.SURE_LEAD:
            return True
        return self._config.memory and checks.is_unmistakable(self.target.recognise(match.glimpse))

    def _confirm(self, frame: Frame, figure: Figure, match: Match) -> None:
        seen, step_s = self.target.recognise(match.glimpse), min(frame.time_s - self._held_s, 0.2)
        self._trust += (seen.odds - self._trust) * -math.expm1(-step_s / TRUST_SETTLING_S)
        self.confidence = 1 / (1 + math.exp(-match.lead / 2))
        self._hold(frame, figure)
        is_certain = checks.is_certain(match) and not self._parting.is_unsettled(frame.time_s)
        self._note_strangers(figure, is_certain)
        if self._config.update and is_certain and checks.shows_them_alone(figure, seen, frame):
            self.target.learn(frame, figure, self._company.figures)

    def _hold(self, frame: Frame, figure: Figure) -> None:
        is_leaving = figure.hits > 1 and checks.is_sliver(figure.last.box, frame, least_aspect=0.16)
        self.state = TargetState.HIDDEN if is_leaving else TargetState.TRACKING
        self._held_s, self._screen = frame.time_s, None
        self._parting.note_neighbours(figure, self._company.figures, frame.time_s)
        if self.target.parts:
            covers = [twin.box for twin in self._company.twins_in_front(figure, least_share=0.2)]
            self.target.parts.anchor(frame, figure.box, covers)

    def _wait_for(self, frame: Frame, figure: Figure) -> None:
        """Someone who went behind a person may come out from behind them for a good while."""
        missing_s = frame.time_s - self._held_s
        if self._screen not in self._company.figures:
            screens = self._company.touching(figure, figure.box, least_share=0.5) if missing_s < 1 else []
            self._screen = max(
                screens, key=lambda other: float(boxes.iou(other.box, figure.box)), default=None
            )
        if missing_s > max(self._lost_after_s, LONGEST_BEHIND_S if self._screen else 0.0):
            self._company.figures.remove(figure)
            self.figure = None

    def _note_strangers(self, figure: Figure, is_certain: bool) -> None:
        """Whoever is seen beside the target is not the target."""
        for other in self._company.figures:
            if other.seen_s != figure.seen_s or boxes.iou(other.box, figure.box) >= 0.1:
                continue
            is_cleared = figure.hits == 1 or (other.stranger_look is not None and not other.has_merged)
            if (
                not is_cleared
                and self.target.recognise(other.last).odds > max(self._trust, 0) + HANDOVER_ODDS
            ):
                continue  # They look more like the target than the one held: the two may have swapped.
            other.stranger_look, other.has_merged = other.look, False
            if is_certain and self._config.update and other.last.score > 0.25:
                self.target.memory.learn_stranger(other.last.portrait, other.last.look)

    def _look_among_others(self, frame: Frame, is_confusable: bool) -> None:
        """While the target is missing, and in case the one held is the wrong one."""
        figure, is_held = self.figure, self.state is TargetState.TRACKING
        others = [other for other in self._company.figures if other is not figure]
        for other in others:
            other.has_merged |= bool(figure and boxes.iou(other.box, figure.box) > 0.3)
        suspects = [other for other in others if not is_held or other.stranger_look is None]
        to_beat = max(self._trust, 0) + HANDOVER_ODDS + 1 if is_held else CONFUSABLE_ODDS * is_confusable
        found = (
            self._search.weigh(suspects, figure, self._screen, frame.time_s, to_beat)
            if self._config.memory
            else None
        )
        if figure and (twin := self._parting.watch(figure, others, frame.time_s)) and self._could_be(twin):
            found, figure.stranger_look = twin, figure.look
            others.append(figure)
        if found:
            self._company.figures, self.figure, found.stranger_look = others, found, None
            self._trust, self.confidence = 1.0, 0.6
            self._hold(frame, found)
        elif is_held and self._parting.is_contradicted(frame.time_s):
            self.state = TargetState.HIDDEN

    def _could_be(self, twin: Figure) -> bool:
        return self.target.recognise(twin.last).odds > self._trust - 2 * HANDOVER_ODDS
