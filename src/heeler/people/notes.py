"""What is known of a track besides its motion."""

from typing import NamedTuple

from heeler.core.arrays import Floats
from heeler.core.boxes import Box
from heeler.core.boxes3d import Box3d
from heeler.people.cues import Cue, unit

APPEARANCE_SHARE = 0.2


class Notes(NamedTuple):
    label: str | None = None
    is_not: str | None = None
    box: Box | None = None
    body: Box3d | None = None
    appearance: Floats | None = None

    def after(self, news: "Cue | Notes") -> "Notes":
        appearance = self.appearance if news.appearance is None else news.appearance
        if self.appearance is not None and appearance is not None and len(appearance) == len(self.appearance):
            appearance = unit(self.appearance + APPEARANCE_SHARE * (appearance - self.appearance))
        return Notes(news.label or self.label, news.is_not, news.box, news.body or self.body, appearance)

    def rules_out(self, other: "Cue | Notes") -> bool:
        """Whether labels prove that the other is someone else."""
        return self.label is not None and (
            other.label not in (None, self.label) or other.is_not == self.label
        )


BLANK = Notes()
