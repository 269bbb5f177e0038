"""What is known of a track besides its motion."""

import math
from typing import NamedTuple

from heeler.core.arrays import Floats
from heeler.core.boxes import Box
from heeler.core.boxes3d import Box3d
from heeler.tracking.cues import Cue, unit

APPEARANCE_SHARE = 0.2
UNLIKE_ODDS, PASSABLE_ODDS = -4.0, -1.0  # Of a resemblance: surely someone else, and possibly the target.
STEADY_LABELS = 5


class Labelling(NamedTuple):
    """How a source of sightings has been labelling a track."""

    sensor: str | None = None
    in_a_row: int = 0
    last_s: float = -math.inf

    @property
    def is_steady(self) -> bool:
        """Then it can be expected to know them again."""
        return self.in_a_row >= STEADY_LABELS


class Notes(NamedTuple):
    label: str | None = None
    is_not: str | None = None
    box: Box | None = None
    body: Box3d | None = None
    appearance: Floats | None = None
    resemblance: float | None = None  # To whom the cameras know, at the last look.
    apart_from: str | None = None  # A name whose bearer was seen elsewhere at the same time,
    apart_odds: float | None = None  # and the most that this person resembled them while both were in view.
    labelling: Labelling = Labelling()

    def after(self, news: "Cue | Notes") -> "Notes":
        appearance = self.appearance if news.appearance is None else news.appearance
        if self.appearance is not None and appearance is not None and len(appearance) == len(self.appearance):
            appearance = unit(self.appearance + APPEARANCE_SHARE * (appearance - self.appearance))
        label, body = news.label or self.label, news.body or self.body
        resemblance = self.resemblance if news.resemblance is None else news.resemblance
        apart = (None, None) if label else (self.apart_from, self.apart_odds)
        labelling = news.labelling if isinstance(news, Notes) and news.label else self.labelling
        return Notes(label, news.is_not, news.box, body, appearance, resemblance, *apart, labelling)

    def rules_out(self, other: "Cue | Notes") -> bool:
        """Whether labels prove that the other is someone else."""
        if self.label is None:
            return isinstance(other, Cue) and other.is_guess and other.label == self.apart_from
        is_stranger = isinstance(other, Notes) and other.apart_from == self.label
        return is_stranger or other.label not in (None, self.label) or other.is_not == self.label


BLANK = Notes()
