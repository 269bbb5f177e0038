"""What every job is told at a tick, and what it answers."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from heeler.control.system_id import Response
from heeler.core.decision import Mode, Plan, Reason, TargetState
from heeler.core.kinematics import Pose, Twist
from heeler.core.observation import Observation
from heeler.costmap.costmap import Costmap
from heeler.safety.guard import Guard, Verdict
from heeler.sensors.frame import Frame
from heeler.tracking.identity import Crowd

FAULTS = (Reason.BAD_FORCE, Reason.STALE_FORCE, Reason.LOCALISATION_LOST)


@dataclass(frozen=True)
class WorldState:
    frame: Frame
    observation: Observation  # The frame's, without what it shows of private zones.
    crowd: Crowd
    costmap: Costmap
    guard: Guard  # It has seen this frame.
    last: Verdict  # On the last tick's request.
    response: Response = field(default_factory=Response)

    @property
    def time_s(self) -> float:
        return self.frame.time_s

    @property
    def pose(self) -> Pose:
        return self.frame.pose

    @property
    def velocity(self) -> Twist:
        return self.frame.velocity


class MotionRequest(NamedTuple):
    command: Twist
    reason: Reason
    plan: Plan | None = None


class Job(Protocol):
    mode: Mode

    def wish(self, present: WorldState) -> MotionRequest: ...


def job_fault(mode: Mode, crowd: Crowd, wish: MotionRequest) -> Reason | None:
    """Why data that the job needs, though the guard does not, is missing. The robot then halts."""
    needs_eyes = mode is Mode.FIND or (mode is Mode.FOLLOW and crowd.state is not TargetState.TRACKING)
    return wish.reason if wish.reason in FAULTS else crowd.blinded_by if needs_eyes else None
