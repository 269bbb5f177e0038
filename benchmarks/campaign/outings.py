"""Several robots at their jobs, each in a world that a seed decides."""

import math
from collections import deque
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple, Protocol

import numpy as np

from heeler.companion import Companion
from heeler.core.arrays import Floats, Pixels
from heeler.core.boxes import Box
from heeler.core.config import Config
from heeler.core.decision import Decision, Mode
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose, Twist
from heeler.core.observation import ColourImage, Observation
from heeler.perception.detector import Detections, Detector
from heeler.sim.carry.episode import Trip
from heeler.sim.demo import flat
from heeler.sim.demo.camera import DrawnCamera
from heeler.sim.depth import DepthCamera
from heeler.sim.find.flat import small_flat
from heeler.sim.find.trial import World, draw_case, simulated
from heeler.sim.floor_plan import route
from heeler.sim.scenarios import build_scene
from heeler.sim.sensors import TARGET_LABEL, SightingCamera
from heeler.sim.simulation import Scene, Simulation
from heeler.sim.tours import start_behind

WAITS_BEYOND_M = 3.0  # As anyone would, whose robot has stopped.
KEPT_PICTURES = 100
ALWAYS = ("odometry", "clock", "tick", "all")


class Truth(NamedTuple):
    observation: Observation  # As sound sensors would give it.
    clearance_m: float  # From the robot's axle to the nearest standing obstacle.
    people_m: Floats | None = None  # While following: in the robot's frame, the target first.


class Examiner(Protocol):
    """Stands between the world and the companion."""

    is_done: bool

    def companion(self, config: Config, detector: Detector | None = None) -> Companion: ...

    def step(self, truth: Truth) -> Decision: ...


@dataclass(frozen=True)
class Robot:
    outing: Callable[["Robot", int, Examiner], str | None]  # It returns the contact that ended it, if any.
    parts: tuple[str, ...]
    config: Config = field(default_factory=Config)
    knows_target: bool = True  # Whether it can tell them from a stranger after losing them.


def _follow(scenarios: tuple[str, ...], robot: Robot, seed: int, examiner: Examiner) -> str | None:
    name = str(np.random.default_rng([seed, 40]).choice(scenarios))
    scene = build_scene(name, seed, robot_radius_m=robot.config.robot.footprint.turning_radius_m)
    depth = (scene.depth or DepthCamera()) if "depth" in robot.parts else None
    camera = SightingCamera(depth.field_of_view_rad) if depth else scene.camera
    scene = replace(scene, has_lidar="scan" in robot.parts, depth=depth, camera=camera)
    simulation, companion = Simulation(scene, robot.config.robot, seed), examiner.companion(robot.config)
    if robot.knows_target:
        companion.follow(TARGET_LABEL)
        return _walk(simulation, simulation.observe, examiner)
    _point_at_target(companion, simulation)
    return _walk(simulation, lambda: replace(simulation.observe(), sightings=None), examiner)


def _follow_by_sight(robot: Robot, seed: int, examiner: Examiner) -> str | None:
    """On drawn pictures of the demo's flat, through the whole visual tracker."""
    rng = np.random.default_rng([seed, 41])
    rounds_m = [
        np.roll(corners @ np.array([1, 1j]), rng.integers(9)) for corners in map(np.array, flat.ROUNDS_M)
    ]
    routes_m = [route(*np.tile(corners_m, 8)) for corners_m in rounds_m]
    start, routes_m[0] = start_behind(routes_m[0])
    routes_m[1:] = [r[np.argmax(np.hypot(*(r - start[:2]).T) > 3) :] for r in routes_m[1:]]
    scene = Scene(flat.floor_plan(), start, routes_m, rng.uniform(0.5, 0.8, 3), duration_s=90.0)
    simulation, camera = Simulation(scene, robot.config.robot, seed), _Album(DrawnCamera(rng))
    _point_at_target(examiner.companion(robot.config, camera), simulation)

    def observe() -> Observation:
        walkers = simulation.walkers
        picture = camera.look(simulation.base.pose, walkers.positions_m, walkers.swings_m / 0.15)
        return replace(simulation.observe(), sightings=None, colour=picture)

    return _walk(simulation, observe, examiner)


class _Album:
    """A drawn camera knows who is in its newest picture only. A faulty one delivers older ones, or blanks."""

    def __init__(self, camera: DrawnCamera) -> None:
        self._camera = camera
        self._taken: deque[tuple[Pixels, DrawnCamera]] = deque(maxlen=KEPT_PICTURES)

    def look(self, pose: Pose, people_m: Floats, strides: Floats) -> ColourImage:
        picture = self._camera.look(pose, people_m, strides)
        self._taken.append((picture.pixels, copy(self._camera)))
        return picture

    def detect(self, image: Pixels, region: Box | None = None) -> Detections:
        taken = reversed(self._taken)
        found = (camera.detect(image, region) for pixels, camera in taken if np.array_equal(pixels, image))
        return next(found, Detections(np.empty((0, 4)), np.empty(0)))


def _point_at_target(companion: Companion, simulation: Simulation) -> None:
    x_m, y_m = simulation.scene.start.to_local(simulation.walkers.positions_m[0])
    companion.follow(position_m=(x_m, y_m))


def _walk(simulation: Simulation, observe: Callable[[], Observation], examiner: Examiner) -> str | None:
    walkers, contact = simulation.walkers, None
    pace_mps = walkers.speeds_mps[0]
    while not (examiner.is_done or contact or simulation.time_s > simulation.scene.duration_s):
        pose = simulation.base.pose
        people_m = pose.to_local(walkers.positions_m)
        decision = examiner.step(Truth(observe(), _clearance_m(simulation.storey.grid, pose), people_m))
        walkers.speeds_mps[0] = pace_mps * (math.hypot(*people_m[0]) < WAITS_BEYOND_M)
        simulation.drive(Twist(decision.linear_mps, decision.angular_radps))
        contact = simulation.contact()
    return contact


def _find(robot: Robot, seed: int, examiner: Examiner) -> str | None:
    case = draw_case(_small_flat(), robot.config, seed)
    world, companion, decision = World(case, robot.config), examiner.companion(robot.config), None
    companion.use_maps(case.flat.mapped, memory={})
    companion.find()
    while not examiner.is_done:
        decision = examiner.step(Truth(world.observe(decision), _clearance_m(world.solid, world.base.pose)))
        world.drive(decision)
        if world.has_collided():
            return "hit_obstacle"
        if decision.mode is Mode.IDLE:
            break
    return None


def _carry(robot: Robot, seed: int, examiner: Examiner) -> str | None:
    trip = Trip(robot.config, seed)
    examiner.companion(robot.config).carry(trip.goal_m)

    def step(observation: Observation) -> Decision:
        assert observation.odometry
        pose = trip.room.start.compose(observation.odometry.pose)
        return examiner.step(Truth(observation, _clearance_m(trip.room.grid, pose)))

    return {"hit_obstacle": "hit_obstacle", "hit_partner": "hit_person"}.get(trip.run(step).outcome)


def _clearance_m(grid: Grid, pose: Pose) -> float:
    return float(grid.clearance_at_m(pose.position_m[None])[0])


_small_flat = lru_cache(maxsize=1)(small_flat)
_indoors = partial(_follow, ("office", "office", "entrance"))
LONG_AND_FAST = {"length_m": 0.6, "width_m": 0.45, "body_ahead_m": 0.1, "max_linear_mps": 1.5}
ROBOTS = {
    "lidar+sightings": Robot(_indoors, (*ALWAYS, "scan", "sightings")),
    "lidar+sightings,pid": Robot(
        _indoors, (*ALWAYS, "scan", "sightings"), Config(follow={"controller": "pid"})
    ),
    "lidar": Robot(_indoors, (*ALWAYS, "scan"), knows_target=False),
    "depth+sightings": Robot(partial(_follow, ("hall", "entrance")), (*ALWAYS, "depth", "sightings")),
    "lidar+depth+sightings": Robot(
        partial(_follow, ("entrance", "hall", "stairwell")),
        (*ALWAYS, "scan", "depth", "sightings"),
        Config(robot=LONG_AND_FAST),
    ),
    "lidar+camera": Robot(_follow_by_sight, (*ALWAYS, "scan", "colour", "detector")),
    "find": Robot(_find, (*ALWAYS, "scan", "sightings", "map_from_odom"), simulated(Config())),
    "carry": Robot(_carry, (*ALWAYS, "scan", "force")),
}
