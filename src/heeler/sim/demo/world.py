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
from heeler.core.kinematics import Pose, Twist
from heeler.core.observation import Force, Observation
from heeler.costmap.payload import handle_m
from heeler.planning.routes import Roadmap
from heeler.sim.carry.partner import ARM_M, Partner, Traits
from heeler.sim.carry.partner import STEP_S as PULL_S
from heeler.sim.carry.rooms import Places, Room
from heeler.sim.demo import flat
from heeler.sim.demo.camera import DrawnCamera
from heeler.sim.depth import DepthCamera
from heeler.sim.sensors import Lidar
from heeler.sim.simulation import Scene, Simulation
from heeler.sim.walkers import Walkers

STEP_S = 0.1
PACES_MPS = np.array([0.65, 0.5, 0.55])
LAPS = 2000
WALK_S, REST_S = np.array([30.0, 9.0, 11.0]), np.array([4.0, 8.0, 7.0])
WAITS_BEYOND_M = 3.5
OUTSIDE_M = np.array([[[-20.0, 0.0]], [[-20.0, 5.0]]])
ROOMY_M = 0.9
CUT_S = 60.0


class World:
    def __init__(
        self, config: Config, seed: int = 0, lidar: Lidar | None = None, depth: DepthCamera | None = None
    ) -> None:
        self._config, self._rng, self.grid = config, np.random.default_rng(seed), flat.floor_plan()
        self.camera = DrawnCamera(self._rng)
        self._rounds_m = [np.tile(np.array(round_m), (LAPS, 1)) for round_m in flat.ROUNDS_M]
        scene = Scene(
            self.grid,
            flat.START,
            self._rounds_m,
            PACES_MPS,
            np.inf,
            STEP_S,
            lidar=lidar or Lidar(),
            depth=depth,
        )
        self._simulation = Simulation(scene, config.robot, seed)
        self._roadmap = Roadmap(self.grid, 0.3, comfort_m=1.4)
        self._partner: Partner | None = None
        self._force_n, self._has_visitors, self._skipped_s = 0j, True, 0.0

    @property
    def pose(self) -> Pose:
        return self._simulation.base.pose

    @property
    def resident_m(self) -> Floats:
        """In the robot's frame."""
        return self.pose.to_local(self._simulation.walkers.positions_m[0])

    @property
    def time_s(self) -> float:
        return self._simulation.time_s

    def contact(self) -> str | None:
        return self._simulation.contact()

    def observe(self) -> Observation:
        walkers = self._simulation.walkers
        paces_mps = np.hypot(*walkers.velocities_mps.T)
        strides = np.sin(6 * self.time_s + np.arange(len(paces_mps))) * np.minimum(1, 2 * paces_mps)
        return replace(self.feel(), colour=self.camera.look(self.pose, walkers.positions_m, strides))

    def feel(self) -> Observation:
        """Every reading but the colour picture."""
        return replace(
            self._simulation.observe(),
            time_s=self.time_s + self._skipped_s,
            sightings=None,
            force=Force(self._force_n.real, self._force_n.imag),
            map_from_odom=self.pose.compose(self._simulation.base.odometry.pose.inverse()),
        )

    def drive(self, decision: Decision) -> None:
        for order in decision.orders:
            self._set_scene(order)
        walks = (self.time_s + WALK_S) % (WALK_S + REST_S) < WALK_S
        # The resident waits for the robot, so that there is always someone to choose.
        walks[0] &= decision.mode is Mode.FOLLOW and math.hypot(*self.resident_m) < WAITS_BEYOND_M
        self._simulation.walkers.speeds_mps = PACES_MPS * walks
        self._simulation.drive(Twist(decision.linear_mps, decision.angular_radps))
        if self._partner:
            self._pull(self._partner)

    def hide_resident(self) -> None:
        """Cut to a minute later, when the resident is alone in a far room."""
        self._leave_alone(self._farther_m("Bedroom", "Study")[None])
        self._partner, self._force_n, self._skipped_s = None, 0j, self._skipped_s + CUT_S

    def _set_scene(self, order: Order) -> None:
        if order.name in ("follow", "carry", "stop"):
            self._partner, self._force_n = None, 0j
        if order.name == "carry":
            self._hand_over(order.arguments["goal_m"])
        elif order.name == "follow" and not self._has_visitors:
            way_m = self._way_m(self.pose.to_parent(self.resident_m), self._rounds_m[0][0])
            self._leave_alone(np.vstack([way_m, self._rounds_m[0]]))

    def _leave_alone(self, route_m: Floats) -> None:
        self._simulation.walkers = Walkers([route_m, *OUTSIDE_M], PACES_MPS, self.grid)
        self._has_visitors = False

    def _hand_over(self, goal_m: tuple[float, float] | None) -> None:
        """Where there is no room for the load, the scene begins at the robot's first place."""
        chosen_m = None if goal_m is None else self.pose.to_parent(np.array(goal_m))
        handle_ahead_m = handle_m(self._config)
        line_m = self.pose.to_parent(np.outer(np.linspace(0, handle_ahead_m + 2 * ARM_M, 8), (1, 0)))
        if self.grid.clearance_at_m(line_m).min() < ROOMY_M:
            self._simulation.base.pose = flat.START
        room = _Errand(self, self._farther_m("Living room", "Kitchen") if chosen_m is None else chosen_m)
        radius_m = self._config.robot.footprint.turning_radius_m
        traits = replace(Traits.draw(self._rng), pace_mps=0.55, whims_per_s=0.0)
        self._partner = Partner(traits, room, handle_ahead_m, radius_m, self._rng)
        self._leave_alone(self._partner.body_m[None])

    def _pull(self, partner: Partner) -> None:
        base, walkers, before_m = self._simulation.base, self._simulation.walkers, partner.body_m
        partner.think(base.pose, STEP_S)
        for left_s in np.arange(STEP_S, PULL_S / 2, -PULL_S) - PULL_S:
            self._force_n = partner.pull_n(base.pose.moved(base.velocity, -left_s), base.velocity)
        walkers.positions_m[0], walkers.velocities_mps[0] = (
            partner.body_m,
            (partner.body_m - before_m) / STEP_S,
        )

    def _farther_m(self, *places: str) -> Floats:
        return np.array(
            max(map(flat.PLACES_M.__getitem__, places), key=lambda m: math.dist(m, self.pose[:2]))
        )

    def _way_m(self, start_m: Floats, end_m: Floats) -> Floats:
        roadmap = self._roadmap
        return np.vstack([start_m, *roadmap.routes_to(roadmap.nearest(end_m), [roadmap.nearest(start_m)])])


class _Errand(Room):
    """From wherever the robot is, straight to one place."""

    def __init__(self, world: World, goal_m: Floats) -> None:
        self.grid, self.start, self.goal_m, self._way_m = world.grid, world.pose, goal_m, world._way_m

    def route_from(self, place_m: complex, rng: np.random.Generator, heading_rad: float) -> Places:
        return self._way_m(np.array([place_m.real, place_m.imag]), self.goal_m) @ np.array([1, 1j])
