"""One scene in motion: observe it, then drive."""

from dataclasses import dataclass, field

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config.robot import RobotConfig
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose, Twist
from heeler.core.observation import Observation
from heeler.sim.base import Base, DriveModel
from heeler.sim.sensors import Lidar, SightingCamera
from heeler.sim.walkers import BODY_RADIUS_M, Walkers

MOVING_INTO_MPS = 0.05


@dataclass(frozen=True)
class Scene:
    grid: Grid
    start: Pose
    routes_m: list[Floats]  # The target's first.
    speeds_mps: Floats
    duration_s: float
    step_s: float = 0.1
    drive: DriveModel = field(default_factory=DriveModel)
    lidar: Lidar = field(default_factory=Lidar)
    camera: SightingCamera = field(default_factory=SightingCamera)
    looks: Floats | None = None  # A row for each walker, if the camera is to describe whom it sees.


class Simulation:
    def __init__(self, scene: Scene, robot: RobotConfig, seed: int) -> None:
        self.scene, self.body = scene, robot.footprint
        self._rng = np.random.default_rng([seed, 1])
        self.base = Base(scene.start, robot, scene.drive, self._rng)
        self.walkers = Walkers(scene.routes_m, scene.speeds_mps, scene.grid)
        self._steps = 0
        self._outline_m = self.body.edge_m(np.linspace(-np.pi, np.pi, 120, endpoint=False))

    @property
    def time_s(self) -> float:
        return self._steps * self.scene.step_s

    def observe(self) -> Observation:
        scene, pose = self.scene, self.base.pose
        return Observation(
            self.time_s,
            self.base.odometry,
            scan=scene.lidar.scan(pose, scene.grid, self.walkers.legs_m, self._rng),
            sightings=scene.camera.look(pose, scene.grid, self.walkers.positions_m, self._rng, scene.looks),
        )

    def drive(self, command: Twist) -> None:
        self.base.drive(command, self.scene.step_s)
        self.walkers.step(self.base.pose.position_m, self.body.turning_radius_m, self.scene.step_s)
        self._steps += 1

    def contact(self) -> str | None:
        """`hit_obstacle`, `hit_person` (it was moving towards them), `walked_into` (it was not) or None."""
        pose = self.base.pose
        if (self.scene.grid.clearance_at_m(pose.to_parent(self._outline_m)) == 0).any():
            return "hit_obstacle"
        people_m = pose.to_local(self.walkers.positions_m)
        now_m = self.body.clearances_m(people_m)
        if now_m[nearest := now_m.argmin()] > BODY_RADIUS_M:
            return None
        soon_m = self.body.clearances_m(Pose().moved(self.base.velocity, 0.01).to_local(people_m))
        return "hit_person" if (now_m - soon_m)[nearest] / 0.01 > MOVING_INTO_MPS else "walked_into"
