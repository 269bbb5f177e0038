"""What the ways of searching differ in: where to go next, and what to do about a hypothesis."""

from typing import NamedTuple, Protocol

from heeler.behaviours.find.leads import Lead
from heeler.behaviours.find.navigator import Steps
from heeler.core.arrays import Flags, Floats
from heeler.core.search import Check


class Goal(NamedTuple):
    view: int
    is_thorough: bool = False  # Whether to verify the whole picture there, with no hypothesis.


class Strategy(Protocol):
    checks: tuple[Check, ...]
    tours: int

    def begin_tour(self) -> None: ...

    def see(self) -> None:
        """Take in the present tick."""

    def goal(self, lengths_m: Floats) -> Steps[Goal | None]:
        """None when the tour is over. `lengths_m` is the way to each view; infinite if there is none."""

    def would_retry(self, is_open: Flags) -> bool:
        """Whether to try the blocked ways again now, and not only when the tour ends."""

    def is_worthwhile(self, goal: Goal) -> bool: ...

    def visited(self, goal: Goal) -> None: ...

    def lead(self, is_last_call: bool = False) -> Lead | None:
        """The hypothesis to look into now."""

    def is_sure(self, lead: Lead) -> bool:
        """Whether to come up to it without verifying."""

    def checks_on_arrival(self, lead: Lead) -> int:
        """How many verifications must fail, while it waits for an answer, for it to leave early."""

    def takes_picture(self) -> bool:
        """Whether the present view is worth a thorough pass without stopping. If so, it is counted on."""

    def picture_done(self, is_searched: bool) -> None: ...

    def verified(self) -> None:
        """A verification has ended, from where the robot stands."""

    def dismiss(self, lead: Lead) -> None: ...

    def chances(self) -> Floats:
        """Of the person being at each spot."""
