"""What a controller is given, and what it must answer."""

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple, Protocol

from heeler.core.decision import Person
from heeler.core.kinematics import Pose, Twist
from heeler.safety.guard import Outlook
from heeler.world.system_id import Response


class View(NamedTuple):
    """Where the target can be kept track of."""

    half_angle_rad: float = math.pi  # Either side of ahead, for the cameras.
    has_lidar: bool = True  # It holds someone who has left the picture.


@dataclass(frozen=True)
class Driving:
    time_s: float
    step_s: float  # Since the last call. 0 at the first, after any pause and after a change of target.
    pose: Pose  # In the odometry frame.
    velocity: Twist  # As measured.
    sent: Twist  # What the base was really sent at the last tick, after the guard.
    _: KW_ONLY
    outlook: Outlook | None = None  # The guard's obstacles, limits and test. A companion always gives it.
    response: Response = field(default_factory=Response)


@dataclass(frozen=True)
class Situation(Driving):
    target: Person  # In the robot's frame; where they should be by now, if `unseen_s` is above 0.
    others: tuple[Person, ...]
    gap_m: float
    side: str = "behind"
    way_rad: float = 0.0  # The direction of the target's last few metres, in the odometry frame.
    view: View = field(default_factory=View)


class Controller(Protocol):
    def command(self, situation: Situation) -> Twist:
        """The velocity wanted. The guard may lower it."""
