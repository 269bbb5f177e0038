"""One carry, from the start until the partner stands at the goal, time runs out or something is hit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heeler.control.carry.carrier import Carrier
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.decision import Decision, Mode
from heeler.core.grid import Grid
from heeler.core.kinematics import STOP, Pose, Twist
from heeler.core.observation import Force, Observation
from heeler.costmap.payload import Load, handle_m
from heeler.sim.base import Base, DriveModel
from heeler.sim.carry.partner import ARM_M, STEP_S, Partner, Traits
from heeler.sim.carry.rooms import Room, furnished_room
from heeler.sim.sensors import Lidar

TICK_S = 0.1
LONGEST_S = 90.0
STANDING_S = 2.0  # At the goal, before the run ends.
SENSOR_OFFSET_N, SENSOR_NOISE_N, VIBRATION_N = 3.0, 0.1, 0.5  # The last is at 1 m/s.
LOAD_WEIGHT_N = 20.0
OUTLINE_RAD = np.linspace(-np.pi, np.pi, 60, endpoint=False)

Goal = tuple[float, float] | None
Step = Callable[[Observation], Decision]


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
        self, config: Config, seed: int, grid: Grid | None = None, *, is_lesson: bool = False
    ) -> None:
        """Lessons are for training and tuning. They share no room or partner with an ordinary trip."""
        self._config, self._seeds = config, [[seed, (9 if is_lesson else 19) + stream] for stream in range(3)]
        rng = np.random.default_rng(self._seeds[0])
        self._radius_m = max(config.robot.footprint.turning_radius_m, config.carry.load_width_m / 2)
        self.traits = Traits.draw(rng)
        self._drive = DriveModel(delay_s=rng.uniform(0.05, 0.12), lag_s=rng.uniform(0.08, 0.18))
        self.room = Room(grid or furnished_room(rng), self._radius_m, handle_m(config) + 2 * ARM_M, rng)
        x_m, y_m = self.room.start.to_local(self.room.goal_m).tolist()
        self.goal_m: Goal = None if seed % 2 else (x_m, y_m)
        self._body, load = config.robot.footprint, Load(config).load
        self._outline_m = np.vstack([self._body.edge_m(OUTLINE_RAD), load.edge_m(OUTLINE_RAD)])

    def run(self, step: Step, lidar: Lidar | None = Lidar()) -> Episode:  # noqa: B008
        """`step` is that of a companion who has been told to carry to `goal_m`."""
        mind, sensors = map(np.random.default_rng, self._seeds[1:])
        base = Base(self.room.start, self._config.robot, self._drive, sensors)
        partner = Partner(self.traits, self.room, handle_m(self._config), self._radius_m, mind)
        offset_n = sensors.normal((0, 0, -LOAD_WEIGHT_N), SENSOR_OFFSET_N)
        moments: list[Moment] = []
        force_n, stood_s, outcome = 0j, 0.0, None
        while not outcome:
            time_s = len(moments) * TICK_S
            noise_n = SENSOR_NOISE_N + VIBRATION_N * abs(base.velocity.linear_mps)
            force = Force(
                *sensors.normal(np.add(offset_n, (force_n.real, force_n.imag, 0)), noise_n).tolist()
            )
            scan = lidar.scan(base.pose, self.room.grid, partner.legs_m, sensors) if lidar else None
            observation = Observation(time_s, base.odometry, scan, force=force)
            decision = step(observation)
            moments.append(Moment(base.pose, base.velocity, partner.body_m, force_n, observation, decision))
            partner.think(base.pose, TICK_S)
            for _ in range(round(TICK_S / STEP_S)):
                base.drive(Twist(decision.linear_mps, decision.angular_radps), STEP_S)
                force_n = partner.pull_n(base.pose, base.velocity)
            stood_s += TICK_S * partner.has_arrived
            outcome = self._contact(base.pose, partner) or (
                "success" if stood_s > STANDING_S else "stuck" if time_s > LONGEST_S else None
            )
        return Episode(self._config, self.room, self.goal_m, moments, outcome)

    def _contact(self, pose: Pose, partner: Partner) -> str | None:
        grid, body_m = self.room.grid, partner.body_m[None]
        if (
            not grid.clearance_at_m(pose.to_parent(self._outline_m)).all()
            or grid.clearance_at_m(body_m)[0] < 0.15
        ):
            return "hit_obstacle"
        return "hit_partner" if self._body.clearances_m(pose.to_local(body_m))[0] < 0.2 else None


def unguarded(carrier: Carrier) -> Step:
    """The carrying controller alone, which is several times quicker to simulate than a whole companion."""
    sent = STOP

    def step(observation: Observation) -> Decision:
        nonlocal sent
        odometry = observation.odometry
        assert odometry is not None
        pose = Pose(odometry.x_m, odometry.y_m, odometry.yaw_rad)
        velocity = Twist(odometry.linear_mps, odometry.angular_radps)
        sent, reason = carrier.command(observation, pose, velocity, sent)
        return Decision(*sent, Mode.CARRY, reason)

    return step
