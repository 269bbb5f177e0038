"""Pixels to wheels: a run in which the companion is given pictures, and nothing of the truth."""

from heeler.companion import Companion
from heeler.sim.episode import Episode, play
from heeler.sim.rendered.carts import CartWorld
from heeler.sim.rendered.mannequin import Mannequin
from heeler.sim.rendered.rigs import Rig
from heeler.sim.rendered.studio import Studio
from heeler.sim.scene import Scene
from heeler.sim.world import World


def run_rendered(
    scene: Scene, companion: Companion, seed: int, mannequin: Mannequin, rig: Rig, has_carts: bool = False
) -> Episode:
    world = (CartWorld if has_carts else World)(rig.fit(scene), companion.config.robot, seed)
    companion.follow()
    with Studio(world, mannequin, rig, seed):
        return play(world, companion)
