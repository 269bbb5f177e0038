"""The partner: a walker with a route in mind, whose arms are a spring and a damper on the load's end.

They walk at their own pace, and feel the load a little late. When it drags they give way, and so walk slower.
Their steps shake their hands, and their muscles are noisy. They know nothing of the robot's controller.
"""

import cmath
import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.kinematics import Pose, Twist, approach, wrap
from heeler.sim.base import SUBSTEPS, Base
from heeler.sim.carry.rooms import Room
from heeler.sim.walkers import HALF_HIP_M

TICK_S = 0.1
STEP_S = TICK_S / SUBSTEPS
ARM_M = 0.25  # From the hands to the middle of the body.
ARRIVED_M = 0.4
WIDEST_PULL_RAD = 1.35  # From the load's line. Beyond that they would walk into the robot.
NOISE_S = 0.3
WARY_M = 0.3  # They swing wide once the robot or the load comes this near to something.


@dataclass(frozen=True)
class Traits:
    stiffness_npm: float
    damping_nspm: float
    yield_s: float  # How soon their legs take up a stretch of their arms. Much sooner, and they would ring.
    pace_mps: float
    delay_s: float
    noise_n: float
    cadence_hz: float
    sway_m: float  # Of the hands, at each step.
    look_ahead_m: float
    whims_per_s: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Traits":
        return cls(*(rng.uniform(*TRAIT_RANGES[name]) for name in cls.__dataclass_fields__))


TRAIT_RANGES = {
    "stiffness_npm": (40, 100),
    "damping_nspm": (5, 15),
    "yield_s": (0.8, 1.4),
    "pace_mps": (0.35, 0.6),
    "delay_s": (0.1, 0.25),
    "noise_n": (0.1, 0.5),
    "cadence_hz": (1.3, 1.8),
    "sway_m": (0.004, 0.01),
    "look_ahead_m": (0.8, 1.3),
    "whims_per_s": (0.02, 0.12),
}


class Partner:
    """Places, velocities and forces are complex numbers in the room's frame."""

    def __init__(
        self, traits: Traits, room: Room, handle_m: float, radius_m: float, rng: np.random.Generator
    ) -> None:
        self.traits, self._room, self._rng = traits, room, rng
        self._handle_m, self._radius_m = handle_m, radius_m
        self._hands_m = complex(*room.start.to_parent(np.array([handle_m, 0.0])))
        self._heading_rad = self._facing_rad = room.start.yaw_rad
        self._route_m = room.route_from(self._hands_m, rng, self._heading_rad)
        self._felt_n = deque([0j], maxlen=round(traits.delay_s / STEP_S))
        self._speed_mps, self._pace_mps, self._phase_rad = 0.0, traits.pace_mps, rng.uniform(0, math.tau)
        self._wanted_mps, self._wanted_rad = 0.0, self._heading_rad
        self._noise_n = self._sway_m = 0j
        self._pause_s = 2.0  # While the sensor is zeroed.
        self.force_n = 0j  # On the load, along the robot's axes.
        self.whims = 0
        self.has_arrived = False

    @property
    def body_m(self) -> Floats:
        body_m = self._hands_m + cmath.rect(ARM_M, self._facing_rad)
        return np.array([body_m.real, body_m.imag])

    @property
    def legs_m(self) -> Floats:
        swing_m = 0.3 * self._speed_mps * math.sin(self._phase_rad)
        offset_m = complex(swing_m, HALF_HIP_M) * cmath.rect(1, self._heading_rad)
        return self.body_m + np.outer([1, -1], [offset_m.real, offset_m.imag])

    def step(self, base: Base) -> None:
        """Move on by the tick for which the base has just driven."""
        self._think(base.substeps[0][0], TICK_S)
        for pose, velocity in base.substeps:
            self.force_n = self._pull_n(pose, velocity)

    def _think(self, robot: Pose, duration_s: float) -> None:
        """Choose a speed and a heading for the next moment."""
        self._pause_s -= duration_s
        left_m = abs(self._route_m[-1] - self._hands_m)
        # Drawn at every moment, so that the same whims come at the same times under every controller.
        chance, whim, amount = self._rng.random(3)
        if chance < self.traits.whims_per_s * duration_s and self._pause_s < -1 and left_m > 2.5:
            self._change_mind(whim, amount)
        while len(self._route_m) > 1 and abs(self._route_m[0] - self._hands_m) < self.traits.look_ahead_m:
            self._route_m = self._route_m[1:]
        self.has_arrived = self.has_arrived or (len(self._route_m) == 1 and left_m < ARRIVED_M)
        way = cmath.rect(1, cmath.phase(self._route_m[0] - self._hands_m)) + self._berth(robot)
        turn_rad = wrap(cmath.phase(way) - robot.yaw_rad)
        self._wanted_rad = robot.yaw_rad + min(max(turn_rad, -WIDEST_PULL_RAD), WIDEST_PULL_RAD)
        in_bends = 1 - 0.35 * min(abs(turn_rad), 1.0)
        walks = self._pause_s <= 0 and not self.has_arrived
        self._wanted_mps = walks * min(self._pace_mps * in_bends, 0.1 + 0.45 * left_m)

    def _pull_n(self, robot: Pose, velocity: Twist) -> complex:
        """Move on by `STEP_S`, and give the force on the load along the robot's axes."""
        traits, ahead = self.traits, cmath.rect(1, robot.yaw_rad)
        self._speed_mps = approach(
            self._speed_mps,
            self._speed_mps + (self._wanted_mps - self._speed_mps) * STEP_S / 0.5,
            0.6 * STEP_S,
        )
        self._heading_rad += approach(
            0.0, wrap(self._wanted_rad - self._heading_rad) * STEP_S / 0.4, 1.2 * STEP_S
        )
        self._facing_rad = robot.yaw_rad
        walk_mps = cmath.rect(self._speed_mps, self._heading_rad) - self._felt_n[0] / (
            traits.stiffness_npm * traits.yield_s
        )
        self._hands_m += walk_mps * STEP_S

        # The phase goes round once in a stride of two steps.
        self._phase_rad += math.pi * traits.cadence_hz * STEP_S * (0.8 + 0.4 * self._speed_mps)
        gait = complex(math.sin(2 * self._phase_rad), math.sin(self._phase_rad))
        gait *= cmath.rect(1, self._heading_rad)
        sway_m, self._sway_m = self._sway_m, traits.sway_m * self._speed_mps / 0.5 * gait
        stretch_m = self._hands_m + self._sway_m - complex(*robot[:2]) - self._handle_m * ahead
        end_mps = complex(velocity.linear_mps, velocity.angular_radps * self._handle_m) * ahead
        slip_mps = walk_mps + (self._sway_m - sway_m) / STEP_S - end_mps
        tremor_n = traits.noise_n * complex(*self._rng.standard_normal(2)) * math.sqrt(2 * STEP_S / NOISE_S)
        self._noise_n += tremor_n - self._noise_n * STEP_S / NOISE_S
        force_n = traits.stiffness_npm * stretch_m + traits.damping_nspm * slip_mps + self._noise_n
        last_n = self._felt_n[-1]
        self._felt_n.append(last_n + (force_n - last_n) * STEP_S / 0.1)  # The legs take time to answer too.
        return force_n / ahead

    def _change_mind(self, whim: float, amount: float) -> None:
        self.whims += 1
        if whim < 0.5:
            rng = np.random.default_rng(int(amount * 2**32))
            self._route_m = self._room.route_from(self._hands_m, rng, self._heading_rad)
        elif whim < 0.75:
            self._pause_s = 1 + 2 * amount
        else:
            self._pace_mps = min(self.traits.pace_mps * (0.6 + 0.6 * amount), TRAIT_RANGES["pace_mps"][1])

    def _berth(self, robot: Pose) -> complex:
        """A lean away from whatever the robot, the load or they themselves are about to brush."""
        along_m = np.linspace(0.3, self._handle_m + 2 * ARM_M, 4)
        flanks_m = np.array([[x_m, side * self._radius_m] for side in (1, -1) for x_m in along_m])
        room_m = self._room.grid.clearance_at_m(robot.to_parent(flanks_m)).reshape(2, -1).min(axis=1)
        left, right = np.maximum(0, 1 - room_m / WARY_M)
        return 1.5j * (right - left) * cmath.rect(1, robot.yaw_rad)
