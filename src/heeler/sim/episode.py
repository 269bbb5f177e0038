"""A companion driving behind a walker, from the start to the end of time or the first contact."""

import math
from dataclasses import dataclass, replace

import cv2

from heeler.companion import Companion
from heeler.core.arrays import Floats
from heeler.core.decision import Decision
from heeler.core.footprint import Footprint
from heeler.core.kinematics import Pose
from heeler.core.observation import Observation
from heeler.io.canvas import OTHERS, TARGET
from heeler.sim.scene import Scene
from heeler.sim.sensors import TARGET_LABEL
from heeler.sim.storey import Storey
from heeler.sim.world import World

VIEW_PX = 320
BOXED_S = 0.3  # The newest image may be this old.
IN_THE_WAY_M = 0.8  # Between the body and the middle of the target.


@dataclass(frozen=True)
class Moment:
    pose: Pose  # The truth, in the map's frame, as is the next.
    people_m: Floats
    observation: Observation
    decision: Decision
    storey: Storey | None = None  # The scene's own grid, unless given.
    is_held_up: bool = False  # The target wants to walk, but the robot is in their way.
    view: bytes | None = None  # The camera's picture as a small JPEG. The observation keeps no pictures.


@dataclass(frozen=True)
class Episode:
    scene: Scene
    body: Footprint
    gap_m: float
    moments: list[Moment]
    contact: str | None


def run_episode(scene: Scene, companion: Companion, seed: int) -> Episode:
    world = World(scene, companion.config.robot, seed)
    if scene.camera.knows_target:
        companion.follow(TARGET_LABEL)
    else:
        x_m, y_m = scene.start.to_local(world.walkers.positions_m[0])
        companion.follow(position_m=(x_m, y_m))
    return play(world, companion)


def play(world: World, companion: Companion) -> Episode:
    moments = [_moment(world, *tick) for tick in world.run(companion.step)]
    return Episode(world.scene, world.body, companion.config.follow.gap_m, moments, world.contact())


def _moment(world: World, observation: Observation, decision: Decision) -> Moment:
    pose, walkers = world.base.pose, world.walkers
    is_stalled = math.hypot(*walkers.velocities_mps[0]) < math.hypot(*walkers.wishes_mps[0]) / 3 - 0.05
    is_near = world.body.clearances_m(pose.to_local(walkers.positions_m[:1]))[0] < IN_THE_WAY_M
    light, view = replace(observation, colour=None, depth=None), _view(observation, decision)
    return Moment(pose, walkers.positions_m, light, decision, world.storey, is_stalled and is_near, view)


def _view(observation: Observation, decision: Decision) -> bytes | None:
    if not observation.colours:
        return None
    pixels = observation.colours[0].pixels
    scale = VIEW_PX / pixels.shape[1]
    view = cv2.resize(pixels, None, fx=scale, fy=scale)
    for person in decision.people:
        if person.box and person.unseen_s < BOXED_S:
            box = [round(scale * value) for value in person.box]
            cv2.rectangle(view, box, *((TARGET, 2) if person is decision.target else (OTHERS, 1)))
    return cv2.imencode(".jpg", view)[1].tobytes()
