"""What a world is made from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose
from heeler.sim.base import DriveModel
from heeler.sim.depth import DepthCamera
from heeler.sim.flaws import Flaws
from heeler.sim.lidar import Lidar
from heeler.sim.lift import Lift
from heeler.sim.sensors import SightingCamera
from heeler.sim.walkers import Pause


@dataclass(frozen=True)
class Scene:
    grid: Grid
    start: Pose
    routes_m: list[Floats] = field(default_factory=list)  # The target's first.
    speeds_mps: Floats = field(default_factory=lambda: np.empty(0))
    duration_s: float = np.inf
    step_s: float = 0.1
    drive: DriveModel = field(default_factory=DriveModel)
    lidar: Lidar = field(default_factory=Lidar)
    camera: SightingCamera = field(default_factory=SightingCamera)
    looks: Floats | None = None  # A row for each walker, if the camera is to describe whom it sees.
    has_lidar: bool = True
    has_sightings: bool = True
    depth: DepthCamera | None = None
    heights_m: Floats | None = None  # Of each cell of the grid. Without them, whatever is not free is a wall.
    pauses: Sequence[Pause] = ()
    times_s: Sequence[Floats] | None = None  # Of each point of each route, if they are recordings.
    lift: Lift | None = None
    flaws: Flaws | None = None  # Drawn from the world's seed unless given.
