"""What one tick's planning works on.

Places are complex numbers, x + iy, in metres in the odometry frame. Arrays have a row for each step.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heeler.core.arrays import Floats
from heeler.core.footprint import Footprint
from heeler.core.motion_model import MotionModel

Places = NDArray[np.complexfloating[Any, Any]]

STEPS, STEP_S = 20, 0.15
STEP_TIMES_S = STEP_S * np.arange(1, STEPS + 1)
PERSON_RADIUS_M = 0.3
NO_PLACES: Places = np.zeros(0, dtype=complex)

# Rollouts are one array (field, step, sample), so that a loop over the samples runs on vector instructions.
X, Y, COS, SIN, LINEAR, ANGULAR, SENT_LINEAR, SENT_ANGULAR, DETOUR = range(FIELDS := 9)


def as_places(points_m: Floats) -> Places:
    return np.ascontiguousarray(points_m, dtype=float).view(complex)[..., 0]


class Goal(NamedTuple):
    """Be `stand_off_m` from an anchor, by the shortest way, and keep `watched` in view."""

    anchors: Places  # (STEPS,)
    beacon: complex  # Detours are measured to here.
    stand_off_m: float
    slack_m: float  # So small a miss is not worth moving for.
    watched: Places = NO_PLACES  # (STEPS,), or none
    half_view_rad: float = math.pi
    view_weight: float = 1.0
    route: Places = NO_PLACES  # A way to the anchor that is known to be good.
    top_mps: float = math.inf
    weight: float = 1.0


class Walkers(NamedTuple):
    places: Places  # (STEPS, people)
    spreads_m: Floats  # (STEPS, people)
    briskness: Floats  # (people,): 0 for someone who has stood for a while, and 1 at a full walk
    openness: float  # 1 with few people about; 0 in a throng, or if it is too slow to use the room
    bystanders: int  # They come first; the target may follow.


class Vehicle(NamedTuple):
    """The robot as it will be when the next command takes hold, and its limits."""

    place: complex
    heading: complex
    linear_mps: float
    angular_radps: float
    sent_mps: float
    sent_radps: float
    sent_mps2: float  # How the commands were changing.
    sent_radps2: float
    top_mps: float
    first_top_mps: float  # Lower while it is getting out of a squeeze.
    top_reverse_mps: float
    top_radps: float
    reverse_left_m: float
    model: MotionModel


class Room(NamedTuple):
    """How much room the robot takes, needs and likes."""

    body: Footprint
    lane_m: float  # From its middle to whatever it passes, at the least.
    margin_m: float
    comfort_m: float
    personal_space_m: float
    reaction_s: float  # The guard's, before braking begins.
    stalled_reaction_s: float  # The same, before what stands still.
    braking_mps2: float
