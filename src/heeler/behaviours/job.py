"""What follow, find and carry have in common, and how a tick's outcome is put to the user."""

from typing import TYPE_CHECKING

from heeler.control.goals import Goal, Stand
from heeler.control.pilot import MotionRequest
from heeler.core.decision import Mode, Reason, TargetState
from heeler.core.kinematics import STOP
from heeler.safety.guard import Verdict
from heeler.world.state import WorldState

if TYPE_CHECKING:
    from heeler.behaviours.find.job import Find

FAULTS = (Reason.BAD_FORCE, Reason.STALE_FORCE, Reason.LOCALISATION_LOST)


class Job:
    """A state machine that gives one goal a tick. As it is here, it is the job of having none."""

    @property
    def mode(self) -> Mode:
        return Mode.IDLE

    @property
    def search(self) -> "Find | None":
        """The one that was ordered, or that following has fallen back on."""
        return None

    @property
    def purpose(self) -> Mode:
        """The mode, but a search stays one after its end: whoever was found may yet answer."""
        return Mode.FIND if self.search else self.mode

    def next(self, world: WorldState) -> Goal:
        return Stand(Reason.NOT_STARTED)

    def fault(self, request: MotionRequest, world: WorldState) -> Reason | None:
        """Why data that the job needs, though the guard does not, is missing. The robot then halts."""
        if request.reason in FAULTS:
            return request.reason
        is_unseen = self.mode is Mode.FOLLOW and world.crowd.state is not TargetState.TRACKING
        return world.crowd.blinded_by if is_unseen or self.mode is Mode.FIND else None


IDLE = Job()


def reason_for(verdict: Verdict, request: MotionRequest, world: WorldState) -> Reason:
    if world.tracks_nobody and not verdict.halted:
        return Reason.NOT_LOCALISED
    # When it wants to stand anyway, its own reason tells the user more than the guard's braking.
    if verdict.reason and (verdict.halted or request.command != STOP):
        return verdict.reason
    return request.reason
