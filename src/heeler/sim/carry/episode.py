"""One carry, from the start until the partner stands at the goal, time runs out or something is hit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from heeler.control.carry.carrier import Carrier
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.config.robot import RobotConfig
from heeler.core.decision import Decision, Mode
from heeler.core.grid import Grid
from heeler.core.kinematics import STOP, Pose, Twist
from heeler.core.observation import Force, Observation
from heeler.costmap.payload import Load, handle_m
from heeler.sensors.odometry import PoseHistory
from heeler.sim.base import DriveModel
from heeler.sim.carry.partner import ARM_M, TICK_S, Partner, Traits
from heeler.sim.carry.rooms import Room, furnished_room
from heeler.sim.flaws import Flaws
from heeler.sim.scene import Scene
from heeler.sim.world import OUTLINE_RAD, Step, World

LONGEST_S = 90.0
STANDING_S = 2.0  # At the goal, before the run ends.
SENSOR_OFFSET_N, SENSOR_NOISE_N, VIBRATION_N = 3.0, 0.1, 0.5  # The last is at 1 m/s.
LOAD_WEIGHT_N = 20.0
SQUEEZED_M = 0.15  # From the middle of the partner to an obstacle.

Goal = tuple[float, float] | None


class Moment(NamedTuple):
    pose: Pose  # The truth, in the room's frame, as are the next three.
    velocity: Twist
    partner_m: Floats
    force_n: complex  # Along the robot's axes.
    observation: Observation
    decision: Decision


@dataclass(frozen=True)
class Episode:
    config: Config
    room: Room
    goal_m: Goal  # As the robot was told it.
    moments: list[Moment]
    outcome: str  # success, hit_obstacle, hit_partner or stuck


class Trip:
    """A seed's room, partner and base. The robot is told the goal when the seed is even."""

    def __init__(
        self,
        config: Config,
        seed: int,
        grid: Grid | None = None,
        *,
        is_lesson: bool = False,
        flaws: Flaws | None = None,
    ) -> None:
        """Lessons are for training and tuning. They share no room or partner with an ordinary trip."""
        self.config = config
        self._seeds = [[seed, (9 if is_lesson else 19) + stream] for stream in range(2)]
        rng = np.random.default_rng(self._seeds[0])
        self._radius_m = max(config.robot.footprint.turning_radius_m, config.carry.load_width_m / 2)
        self.traits = Traits.draw(rng)
        drive = DriveModel(delay_s=rng.uniform(0.05, 0.12), lag_s=rng.uniform(0.08, 0.18))
        self.room = Room(grid or furnished_room(rng), self._radius_m, handle_m(config) + 2 * ARM_M, rng)
        x_m, y_m = self.room.start.to_local(self.room.goal_m).tolist()
        self.goal_m: Goal = None if seed % 2 else (x_m, y_m)
        self._scene = Scene(
            self.room.grid,
            self.room.start,
            duration_s=LONGEST_S,
            step_s=TICK_S,
            drive=drive,
            has_sightings=False,
            flaws=flaws,
        )
        self._world_seed = int(rng.integers(2**32))

    def world(self, has_lidar: bool = True) -> "CarryWorld":
        mind = np.random.default_rng(self._seeds[1])
        partner = Partner(self.traits, self.room, handle_m(self.config), self._radius_m, mind)
        return CarryWorld(replace(self._scene, has_lidar=has_lidar), self.config, self._world_seed, partner)

    def run(self, step: Step, has_lidar: bool = True) -> Episode:
        """`step` is that of a companion who has been told to carry to `goal_m`."""
        world = self.world(has_lidar)
        base, partner = world.base, world.partner
        moments = [
            Moment(base.pose, base.velocity, partner.body_m, partner.force_n, *tick)
            for tick in world.run(step)
        ]
        if contact := world.contact():
            outcome = "hit_obstacle" if contact == "hit_obstacle" else "hit_partner"
        else:
            outcome = "success" if world.has_arrived else "stuck"
        return Episode(self.config, self.room, self.goal_m, moments, outcome)


class CarryWorld(World):
    """With a load, a force sensor under it, and a partner at its far end."""

    def __init__(self, scene: Scene, config: Config, seed: int, partner: Partner) -> None:
        super().__init__(scene, config.robot, seed)
        self.partner = partner
        self._outline_m = np.vstack([self._outline_m, Load(config).load.edge_m(OUTLINE_RAD)])
        self._offset_n = self._rng.normal((0, 0, -LOAD_WEIGHT_N), SENSOR_OFFSET_N)
        self._stood_s = 0.0

    @property
    def people_m(self) -> Floats:
        return self.partner.body_m[None]

    @property
    def legs_m(self) -> Floats:
        return self.partner.legs_m

    @property
    def has_arrived(self) -> bool:
        return self._stood_s > STANDING_S

    @property
    def is_over(self) -> bool:
        return self.has_arrived or super().is_over

    def observe(self) -> Observation:
        pull_n = self.partner.force_n
        noise_n = SENSOR_NOISE_N + VIBRATION_N * abs(self.base.velocity.linear_mps)
        force_n = self._rng.normal(np.add(self._offset_n, (pull_n.real, pull_n.imag, 0)), noise_n)
        return replace(super().observe(), force=Force(*force_n.tolist()))

    def contact(self) -> str | None:
        is_squeezed = self.storey.grid.clearance_at_m(self.people_m)[0] < SQUEEZED_M
        return "hit_obstacle" if is_squeezed else super().contact()

    def _move_people(self) -> None:
        self.partner.step(self.base)
        self._stood_s += TICK_S * self.partner.has_arrived


def unguarded(carrier: Carrier, robot: RobotConfig | None = None) -> Step:
    """The carrying controller alone, which is several times quicker to simulate than a whole companion."""
    sent = STOP
    poses = PoseHistory(robot or RobotConfig())

    def step(observation: Observation) -> Decision:
        nonlocal sent
        poses.update(observation.odometry, observation.time_s)
        sent, reason = carrier.command(observation, poses.at(observation.time_s), poses.velocity, sent)
        return Decision(*sent, Mode.CARRY, reason)

    return step
