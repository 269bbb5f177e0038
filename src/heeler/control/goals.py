"""What a behaviour may ask of the robot. Each goal carries the reason to give while nothing hinders it."""

from collections.abc import Sequence
from typing import NamedTuple

from heeler.control.controller import View
from heeler.control.planner.planner import Route
from heeler.core.arrays import Floats
from heeler.core.decision import Person, Reason


class Stand(NamedTuple):
    reason: Reason


class Turn(NamedTuple):
    """On the spot."""

    reason: Reason
    angle_rad: float  # From the present heading.


class KeepTo(NamedTuple):
    """Keep a place behind or beside someone. The fields are as in a `Situation`."""

    reason: Reason
    target: Person
    gap_m: float
    side: str
    way_rad: float
    view: View


class DriveRoute(NamedTuple):
    reason: Reason
    route: Route
    others: Sequence[Person]  # Those who get a walker's room. The rest are plain obstacles.
    is_new: bool = False  # Then the last plan is no guide.


class Comply(NamedTuple):
    """Yield to a force on the far end of the load."""

    reason: Reason
    force_n: Floats  # x, y
    step_s: float  # For how long it has acted.


Goal = Stand | Turn | KeepTo | DriveRoute | Comply
