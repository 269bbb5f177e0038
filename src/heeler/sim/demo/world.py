"""A robot, a resident and two visitors in the flat, for as long as anyone watches.

Each job has its scene. For a search, the resident is in a far room and the visitors have left. For a carry,
the resident holds the load.
"""

import math
from dataclasses import replace

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.decision import Decision, Mode, Order
from heeler.core.kinematics import Pose
from heeler.core.observation import Force, Observation
from heeler.costmap.payload import handle_m
from heeler.planning.routes import Roadmap
from heeler.sim.carry.partner import ARM_M, TICK_S, Partner, Traits
from heeler.sim.carry.rooms import Places, Room
from heeler.sim.demo import flat
from heeler.sim.demo.camera import DrawnCamera
from heeler.sim.depth import DepthCamera
from heeler.sim.flaws import Flaws
from heeler.sim.lidar import Lidar
from heeler.sim.scene import Scene
from heeler.sim.walkers import Walkers
from heeler.sim.world import World

STEP_S = TICK_S
PACES_MPS = np.array([0.65, 0.5, 0.55])
LAPS = 2000
WALK_S, REST_S = np.array([30.0, 9.0, 11.0]), np.array([4.0, 8.0, 7.0])
WAITS_BEYOND_M = 3.5
OUTSIDE_M = np.array([[[-20.0, 0.0]], [[-20.0, 5.0]]])
ROOMY_M = 0.9
CUT_S = 60.0


class DemoWorld(World):
    def __init__(
        self,
        config: Config,
        seed: int = 0,
        lidar: Lidar | None = None,
        depth: DepthCamera | None = None,
        flaws: Flaws | None = None,
    ) -> None:
        self.grid = flat.floor_plan()
        self._rounds_m = [np.tile(np.array(round_m), (LAPS, 1)) for round_m in flat.ROUNDS_M]
        scene = Scene(
            self.grid,
            flat.START,
            self._rounds_m,
            PACES_MPS,
            step_s=STEP_S,
            lidar=lidar or Lidar(),
            has_sightings=False,
            depth=depth,
            flaws=flaws,
        )
        super().__init__(scene, config.robot, seed)
        self.camera = DrawnCamera(np.random.default_rng(seed))
        self.camera.film(self)
        self._config = config
        self._roadmap = Roadmap(self.grid, 0.3, comfort_m=1.4)
        self._partner: Partner | None = None
        self._has_visitors = True

    @property
    def pose(self) -> Pose:
        return self.base.pose

    @property
    def resident_m(self) -> Floats:
        """In the robot's frame."""
        return self.pose.to_local(self.walkers.positions_m[0])

    def observe(self) -> Observation:
        force_n = self._partner.force_n if self._partner else 0j
        return replace(
            super().observe(),
            force=Force(force_n.real, force_n.imag),
            map_from_odom=self.pose.compose(self.base.odometry_pose.inverse()),
        )

    def obey(self, decision: Decision) -> None:
        for order in decision.orders:
            self._set_scene(order)
        walks = (self.time_s + WALK_S) % (WALK_S + REST_S) < WALK_S
        # The resident waits for the robot, so that there is always someone to choose.
        walks[0] &= decision.mode is Mode.FOLLOW and math.hypot(*self.resident_m) < WAITS_BEYOND_M
        self.walkers.speeds_mps = PACES_MPS * walks
        super().obey(decision)

    def hide_resident(self) -> None:
        """Cut to a minute later, when the resident is alone in a far room."""
        self._leave_alone(self._farther_m("Bedroom", "Study")[None])
        self._partner = None
        self.cut(CUT_S)

    def _set_scene(self, order: Order) -> None:
        if order.name in ("follow", "carry", "stop"):
            self._partner = None
        if order.name == "carry":
            self._hand_over(order.arguments["goal_m"])
        elif order.name == "follow" and not self._has_visitors:
            way_m = self._way_m(self.pose.to_parent(self.resident_m), self._rounds_m[0][0])
            self._leave_alone(np.vstack([way_m, self._rounds_m[0]]))

    def _leave_alone(self, route_m: Floats) -> None:
        self.walkers = Walkers([route_m, *OUTSIDE_M], PACES_MPS, self.grid)
        self._has_visitors = False

    def _hand_over(self, goal_m: tuple[float, float] | None) -> None:
        """Where there is no room for the load, the scene begins at the robot's first place."""
        chosen_m = None if goal_m is None else self.pose.to_parent(np.array(goal_m))
        handle_ahead_m = handle_m(self._config)
        line_m = self.pose.to_parent(np.outer(np.linspace(0, handle_ahead_m + 2 * ARM_M, 8), (1, 0)))
        if self.grid.clearance_at_m(line_m).min() < ROOMY_M:
            self.base.pose = flat.START
        room = _Errand(self, self._farther_m("Living room", "Kitchen") if chosen_m is None else chosen_m)
        radius_m = self._config.robot.footprint.turning_radius_m
        traits = replace(Traits.draw(self._rng), pace_mps=0.55, whims_per_s=0.0)
        self._partner = Partner(traits, room, handle_ahead_m, radius_m, self._rng)
        self._leave_alone(self._partner.body_m[None])

    def _move_people(self) -> None:
        if self._partner is None:
            super()._move_people()
            return
        self._partner.step(self.base)
        self.walkers.put(0, self._partner.body_m, STEP_S)

    def _farther_m(self, *places: str) -> Floats:
        return np.array(
            max(map(flat.PLACES_M.__getitem__, places), key=lambda m: math.dist(m, self.pose[:2]))
        )

    def _way_m(self, start_m: Floats, end_m: Floats) -> Floats:
        roadmap = self._roadmap
        return np.vstack([start_m, *roadmap.routes_to(roadmap.nearest(end_m), [roadmap.nearest(start_m)])])


class _Errand(Room):
    """From wherever the robot is, straight to one place."""

    def __init__(self, world: DemoWorld, goal_m: Floats) -> None:
        self.grid, self.start, self.goal_m, self._way_m = world.grid, world.pose, goal_m, world._way_m

    def route_from(self, place_m: complex, rng: np.random.Generator, heading_rad: float) -> Places:
        return self._way_m(np.array([place_m.real, place_m.imag]), self.goal_m) @ np.array([1, 1j])
