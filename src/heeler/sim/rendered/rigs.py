"""The cameras that a rendered robot can have."""

from dataclasses import replace
from typing import NamedTuple

from heeler.core.observation import Mount
from heeler.sim.depth import DepthCamera
from heeler.sim.scene import Scene


class Rig(NamedTuple):
    optics: DepthCamera
    has_depth: bool
    step_s: float

    def fit(self, scene: Scene) -> Scene:
        camera = replace(scene.camera, field_of_view_rad=self.optics.field_of_view_rad)
        return replace(scene, step_s=self.step_s, camera=camera, depth=None)


RGBD = Rig(DepthCamera(width_px=640, height_px=480), has_depth=True, step_s=0.1)
CHEAP = Rig(DepthCamera(width_px=250, height_px=188, mount=Mount(z_m=0.25)), has_depth=False, step_s=0.2)
