"""Several robots at their jobs, each in a world that a seed decides."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from heeler.companion import Companion
from heeler.core.arrays import Floats, Pixels
from heeler.core.boxes import Box
from heeler.core.config import Config
from heeler.core.decision import Decision, Mode
from heeler.core.observation import ColourImage, Observation
from heeler.perception.detector import Detections, Detector
from heeler.sim.carry.episode import Trip
from heeler.sim.demo import flat
from heeler.sim.demo.camera import DrawnCamera
from heeler.sim.depth import DepthCamera
from heeler.sim.find.flat import small_flat
from heeler.sim.find.trial import HomeWorld, draw_case, simulated
from heeler.sim.floor_plan import route
from heeler.sim.scenarios import build_scene
from heeler.sim.scene import Scene
from heeler.sim.sensors import TARGET_LABEL, SightingCamera
from heeler.sim.tours import start_behind
from heeler.sim.world import World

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
    scene = replace(
        scene, has_lidar="scan" in robot.parts, has_sightings=robot.knows_target, depth=depth, camera=camera
    )
    world, companion = World(scene, robot.config.robot, seed), examiner.companion(robot.config)
    if robot.knows_target:
        companion.follow(TARGET_LABEL)
    else:
        _point_at_target(companion, world)
    return _walk(world, examiner)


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
    world, camera = World(scene, robot.config.robot, seed), _Album(rng)
    camera.film(world)
    _point_at_target(examiner.companion(robot.config, camera), world)
    return _walk(world, examiner)


class _Album(DrawnCamera):
    """A drawn camera knows who is in its newest picture only. A faulty one delivers older ones, or blanks."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self._taken: deque[tuple[Pixels, Floats]] = deque(maxlen=KEPT_PICTURES)

    def look(self, *view: Any) -> ColourImage:
        picture = super().look(*view)
        self._taken.append((picture.pixels, self._boxes))
        return picture

    def detect(self, image: Pixels, region: Box | None = None) -> Detections:
        shown = (boxes for pixels, boxes in reversed(self._taken) if np.array_equal(pixels, image))
        self._boxes = next(shown, np.empty((0, 4)))
        return super().detect(image, region)


def _point_at_target(companion: Companion, world: World) -> None:
    x_m, y_m = world.scene.start.to_local(world.walkers.positions_m[0])
    companion.follow(position_m=(x_m, y_m))


def _walk(world: World, examiner: Examiner) -> str | None:
    pace_mps = world.walkers.speeds_mps[0]
    for _ in _ticks(world, examiner, is_following=True):
        is_near = math.dist(world.base.pose[:2], world.people_m[0]) < WAITS_BEYOND_M
        world.walkers.speeds_mps[0] = pace_mps * is_near
    return world.contact()


def _find(robot: Robot, seed: int, examiner: Examiner) -> str | None:
    case = draw_case(_small_flat(), robot.config, seed)
    world = HomeWorld(case, robot.config)
    companion = examiner.companion(robot.config)
    companion.use_maps(case.flat.mapped, memory={})
    companion.find()
    for decision in _ticks(world, examiner):
        if decision.mode is Mode.IDLE:
            break
    return world.contact() and "hit_obstacle"  # The resident never walks into it.


def _carry(robot: Robot, seed: int, examiner: Examiner) -> str | None:
    trip = Trip(robot.config, seed)
    world = trip.world()
    examiner.companion(robot.config).carry(trip.goal_m)
    for _ in _ticks(world, examiner):
        pass
    return world.contact()


def _ticks(world: World, examiner: Examiner, is_following: bool = False) -> Iterator[Decision]:
    def step(observation: Observation) -> Decision:
        pose = world.base.pose
        clearance_m = float(world.storey.grid.clearance_at_m(pose.position_m[None])[0])
        people_m = pose.to_local(world.people_m) if is_following else None
        return examiner.step(Truth(observation, clearance_m, people_m))

    for _, decision in world.run(step):
        yield decision
        if examiner.is_done:
            break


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
