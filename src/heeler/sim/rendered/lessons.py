"""Pictures of the carts with their true boxes, to teach a detector with."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heeler.core.config.robot import RobotConfig
from heeler.core.kinematics import STOP, Pose
from heeler.io.datasets import Example
from heeler.sim.flaws import CLEAN
from heeler.sim.rendered.carts import CartWorld
from heeler.sim.rendered.mannequin import Mannequin
from heeler.sim.rendered.rigs import Rig
from heeler.sim.rendered.studio import Studio
from heeler.sim.scene import Scene

PICTURES = 12  # Of each scene.
RANGES_M = (0.8, 6.0)
ROOM_M = 0.4
LEAST_SHOWING = 0.2  # A thinner strip of a cart is neither to be found nor to be overlooked.
TRIES = 50


def film_lessons(scene: Scene, seed: int, mannequin: Mannequin, rig: Rig) -> Iterator[Example]:
    """The scene plays, and now and then the robot is put down somewhere near the target for a picture."""
    world = CartWorld(
        replace(rig.fit(scene), flaws=CLEAN), RobotConfig(), seed
    )  # Labels must fit their images.
    rng = np.random.default_rng([seed, 7])
    with Studio(world, mannequin, rig, seed) as studio:
        for number in range(PICTURES):
            world.base.pose = scene.start
            while world.time_s < scene.duration_s * number / PICTURES:
                world.drive(STOP)
            world.base.pose = _viewpoint(world, rig, rng)
            found, showing = studio.cart_boxes()
            pixels, is_clear = world.observe().colours[0].pixels, showing >= LEAST_SHOWING
            yield Example(f"{seed}-{number}.jpg", pixels, found[is_clear], found[~is_clear])


def _viewpoint(world: CartWorld, rig: Rig, rng: np.random.Generator) -> Pose:
    people_m = world.walkers.positions_m
    for _ in range(TRIES):
        yaw_rad, range_m = rng.uniform(-math.pi, math.pi), math.exp(rng.uniform(*np.log(RANGES_M)))
        place_m = people_m[0] - range_m * np.array([math.cos(yaw_rad), math.sin(yaw_rad)])
        to_walls_m = world.storey.grid.clearance_at_m(place_m[None])[0]
        if min(to_walls_m, np.linalg.norm(people_m - place_m, axis=1).min()) > ROOM_M:
            return Pose(
                place_m[0], place_m[1], yaw_rad + rng.uniform(-0.6, 0.6) * rig.optics.field_of_view_rad
            )
    return world.scene.start
