"""What a controller is given, and what it must answer."""

from dataclasses import dataclass
from typing import Protocol

from heeler.core.decision import Person
from heeler.core.kinematics import Pose, Twist


@dataclass(frozen=True)
class Situation:
    time_s: float
    step_s: float  # Since the last call. 0 at the first, after any pause and after a change of target.
    pose: Pose  # In the odometry frame.
    velocity: Twist  # As measured.
    sent: Twist  # What the base was really sent at the last tick, after the guard.
    target: Person  # In the robot's frame; where they should be by now, if `unseen_s` is above 0.
    others: tuple[Person, ...]
    gap_m: float


class Controller(Protocol):
    def command(self, situation: Situation) -> Twist:
        """The velocity wanted. The guard may lower it."""
