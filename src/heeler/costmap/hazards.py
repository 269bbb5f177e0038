"""What every layer gives."""

from typing import NamedTuple

from heeler.core.arrays import Floats
from heeler.core.decision import Reason


class Hazards(NamedTuple):
    """Points (n, 2) in the odometry frame, and the reason to give if they hold the robot back."""

    reason: Reason
    points_m: Floats
    needs_look: bool = False  # Whether turning a sensor towards them might clear them.
    margin_m: float = 0.0  # Given for what is no solid thing, and so never moves.
