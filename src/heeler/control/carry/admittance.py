"""Makes the partner's end of the load move as a damped mass would."""

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.kinematics import Twist
from heeler.costmap.payload import handle_m


class Admittance:
    """Pulling that end forwards drives the base, and pulling it sideways turns the base."""

    def __init__(self, config: Config) -> None:
        carry = config.carry
        self.levers = np.array([1.0, handle_m(config)])  # From a twist to the velocity of that end.
        self.damping_nspm = np.array([carry.damping_nspm, carry.sideways_damping_nspm])
        self.mass_kg = np.array([carry.mass_kg, carry.sideways_mass_kg])
        self._top_mps = np.array([carry.max_linear_mps, carry.max_sideways_mps])

    def command(self, sent: Twist, force_n: Floats, step_s: float) -> Twist:
        """It goes on from what was really sent, so that nothing winds up while the guard holds the robot."""
        settled_mps = force_n / self.damping_nspm
        kept = np.exp(-step_s * self.damping_nspm / self.mass_kg)
        velocity_mps = settled_mps + kept * (self.levers * sent - settled_mps)
        return Twist(*(np.clip(velocity_mps, -self._top_mps, self._top_mps) / self.levers).tolist())
