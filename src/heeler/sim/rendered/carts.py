"""Driverless carts, which take the places of the target and of one passer-by."""

from itertools import product
from typing import NamedTuple

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.kinematics import Pose
from heeler.sim.rendered.cast import colour_of
from heeler.sim.walkers import LEG_RADIUS_M
from heeler.sim.world import MOVING_INTO_MPS, World

CART = "cart"
LENGTH_M, WIDTH_M, HEIGHT_M = 0.6, 0.42, 0.6
WALKERS = (0, 3)
FRAME_RGB, WHEEL_RGB = (15, 60, 235), (30, 30, 30)


class Block(NamedTuple):
    centre_m: tuple[float, float, float]
    half_sides_m: tuple[float, float, float]
    rgb: tuple[float, ...]


def cart_blocks(look: Floats, rng: np.random.Generator) -> list[Block]:
    """A deck on four wheels, a rail on four posts, and two crates whose colours the look decides."""
    x_m, y_m, post_m = LENGTH_M / 2, WIDTH_M / 2, 0.02
    blocks = [Block((0, 0, 0.12), (x_m, y_m, 0.05), FRAME_RGB)]
    for ahead, left in product((-1, 1), repeat=2):
        corner_m = ahead * (x_m - post_m), left * (y_m - post_m)
        blocks += [
            Block((ahead * (x_m - 0.07), corner_m[1], 0.04), (0.05, post_m, 0.04), WHEEL_RGB),
            Block((*corner_m, 0.37), (post_m, post_m, HEIGHT_M - 0.37), FRAME_RGB),
        ]
    for side in (-1, 1):
        blocks.append(Block((side * (x_m - post_m), 0, HEIGHT_M - post_m), (post_m, y_m, post_m), FRAME_RGB))
    for level, z_m in enumerate((0.26, 0.43)):
        sides_m = rng.uniform(0.18, 0.25), rng.uniform(0.13, 0.17), 0.09
        blocks.append(Block((0, 0, z_m), sides_m, tuple(colour_of(look, level))))
    return blocks


class CartWorld(World):
    """The carts keep to their walkers' routes, but the lidar and contact go by their real outlines."""

    @property
    def carts(self) -> list[int]:
        return [walker for walker in WALKERS if walker < len(self.scene.routes_m)]

    @property
    def legs_m(self) -> Floats:
        """The lidar sees each deck's edge as a string of circles."""
        return np.vstack([super().legs_m, self._edges_m(inset_m=LEG_RADIUS_M)])

    def contact(self) -> str | None:
        if self.body.clearances_m(self.base.pose.to_local(self._edges_m(inset_m=0.0))).min() > 0:
            return super().contact()
        return "hit_obstacle" if abs(self.base.velocity.linear_mps) > MOVING_INTO_MPS else "walked_into"

    def _edges_m(self, inset_m: float) -> Floats:
        """Points round each cart."""
        along, ends = np.linspace(-1, 1, 15), (-1, 1)
        square = np.array([*product(along, ends), *product(ends, along)])
        edge_m, walkers = square * (np.array([LENGTH_M, WIDTH_M]) / 2 - inset_m), self.walkers
        poses = map(Pose._make, np.column_stack([walkers.positions_m, walkers.yaws_rad])[self.carts])
        return np.vstack([pose.to_parent(edge_m) for pose in poses])
