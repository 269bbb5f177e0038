"""Draws one world through the robot's camera."""

import math
import os
import sys
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from heeler.core.arrays import Floats, Pixels
from heeler.core.errors import ConfigError
from heeler.core.extras import needs_extra
from heeler.core.kinematics import Pose
from heeler.core.observation import ColourImage
from heeler.sim.depth import tilted
from heeler.sim.rendered.carts import Block, CartWorld, cart_blocks
from heeler.sim.rendered.cast import BONES, Actor, cast_actor
from heeler.sim.rendered.mannequin import Mannequin
from heeler.sim.rendered.rigs import Rig
from heeler.sim.rendered.scenery import Surface, surfaces
from heeler.sim.sensors import draw_looks
from heeler.sim.world import Images, World

if sys.platform == "linux":  # In software, so that it needs no screen and every computer draws alike.
    os.environ.setdefault("MUJOCO_GL", "osmesa")
    os.environ.setdefault("LP_NUM_THREADS", "0")  # Runs are spread over the cores already.
try:
    with needs_extra("sim3d", "Rendering"):
        import mujoco
except (ImportError, AttributeError, RuntimeError) as error:  # PyOpenGL raises these for a missing library.
    raise ConfigError(f"Rendering on Linux needs OSMesa (libosmesa6): {error}") from error

NEAR_M, FAR_M = 0.05, 60.0
GRAIN = 2.5  # The sensor's noise, in grey levels.
CART_GROUP, HIDDEN_GROUP = 3, 5
OPTICAL_AXES = np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])  # MuJoCo's cameras look down z, with y up.


class Studio:
    """Within a `with` block, the world gives images in place of its sightings."""

    def __init__(self, world: World, mannequin: Mannequin, rig: Rig, seed: int) -> None:
        self._world, self._rig, scene = world, rig, world.scene
        self._rng = rng = np.random.default_rng([seed, 6])
        looks = draw_looks(len(scene.routes_m), rng) if scene.looks is None else scene.looks
        self.actors = [cast_actor(mannequin, look, rng) for look in looks]
        self._storeys = [world.storey, *((scene.lift.shut, scene.lift.arrived) if scene.lift else ())]
        spec = _stage(rig)
        for group, storey in enumerate(self._storeys):
            for index, surface in enumerate(surfaces(storey, rng)):
                _add_surface(spec, f"surface{group}.{index}", surface, group)
        for index, actor in enumerate(self.actors):
            _add_actor(spec, f"actor{index}", actor, mannequin)
        self._carts = world.carts if isinstance(world, CartWorld) else []
        for walker in self._carts:
            _add_cart(spec, f"actor{walker}", cart_blocks(looks[walker], rng))
        self._model = spec.compile()
        self._data, self._view = mujoco.MjData(self._model), mujoco.MjvScene(self._model, 100)
        self._view.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self._options, self._eye = mujoco.MjvOption(), mujoco.MjvCamera()
        self._options.geomgroup[CART_GROUP] = True
        self._eye.type, self._eye.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        height_px, width_px = self._shape = rig.optics.height_px, rig.optics.width_px
        self._noise = rng.standard_normal((2 * height_px, width_px), np.float32)
        self._grain = rng.normal(0, GRAIN, (2 * height_px, width_px, 3)).round().astype(np.int8)
        self._gl = mujoco.GLContext(width_px, height_px)
        self._gl.make_current()
        self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)

    def __enter__(self) -> "Studio":
        self._world.renderer = self._render
        return self

    def __exit__(self, *_: object) -> None:
        self._world.renderer = None
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def _render(self, pose: Pose, tilt_rad: float, people_m: Floats) -> Images:
        optics, world = self._rig.optics, self._world
        rgb, nearness = self._draw(pose, tilt_rad, people_m)
        noisy_rows = slice(first := int(self._rng.integers(len(rgb))), first + len(rgb))
        lit = cv2.transform(cv2.flip(rgb, 0), np.diag(world.storey.light)[::-1].copy())
        pixels = cv2.add(lit, self._grain[noisy_rows], dtype=cv2.CV_8U)
        colour, depth = ColourImage(pixels, optics.camera.intrinsics, mount=optics.mount), None
        if nearness is not None:
            depths_m = NEAR_M * FAR_M / (NEAR_M + (FAR_M - NEAR_M) * nearness[::-1])
            depth = optics.measure(depths_m, self._noise[noisy_rows], self._rng, world.flaws)
        return colour, depth

    def cart_boxes(self) -> tuple[Floats, Floats]:
        """The box round what shows of each cart in view, and the share that it fills of a square."""
        view = self._world.base.pose, 0.0, self._world.people_m
        whole = self._draw(*view)[0]
        found, shares = [], []
        for walker in self._carts:
            blocks = self._model.geom_bodyid == self._model.body(f"actor{walker}.0").id
            self._model.geom_group[blocks] = HIDDEN_GROUP
            shows = (self._draw(*view)[0] != whole).any(axis=2)[::-1].astype(np.uint8)
            self._model.geom_group[blocks] = CART_GROUP
            if shows.any():
                found.append(box := cv2.boundingRect(shows))
                shares.append(shows.sum() / max(box[2:]) ** 2)
        return np.reshape(found, (-1, 4)).astype(float), np.array(shares)

    def _draw(self, pose: Pose, tilt_rad: float, people_m: Floats) -> tuple[Pixels, Floats | None]:
        self._place_camera(pose, tilt_rad)
        self._place_actors(pose, people_m)
        self._options.geomgroup[:3] = np.arange(3) == self._storeys.index(self._world.storey)
        model, data, frame = self._model, self._data, mujoco.MjrRect(0, 0, *self._shape[::-1])
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        mujoco.mjv_updateScene(
            model, data, self._options, None, self._eye, mujoco.mjtCatBit.mjCAT_ALL, self._view
        )
        rgb = np.empty((*self._shape, 3), np.uint8)
        nearness = np.empty(self._shape, np.float32) if self._rig.has_depth else None
        self._gl.make_current()
        mujoco.mjr_render(frame, self._view, self._context)
        mujoco.mjr_readPixels(rgb, nearness, frame, self._context)
        return rgb, nearness

    def _place_camera(self, pose: Pose, tilt_rad: float) -> None:
        mount = tilted(self._rig.optics.mount, tilt_rad)
        turn = Rotation.from_euler("z", pose.yaw_rad) * Rotation.from_matrix(mount.rotation @ OPTICAL_AXES)
        self._model.cam_pos[0] = *pose.to_parent(mount.position_m[:2]), mount.z_m
        self._model.cam_quat[0] = np.roll(turn.as_quat(), 1)

    def _place_actors(self, pose: Pose, people_m: Floats) -> None:
        world, walkers = self._world, self._world.walkers
        feet_m = np.column_stack([people_m, world.storey.floor_at_m(people_m)])
        joints_m = feet_m[:, None] + [actor.joints_m for actor in self.actors]
        pitches_rad = [
            a.pitches_rad(swing_m) for a, swing_m in zip(self.actors, walkers.swings_m, strict=True)
        ]
        angles_rad = np.column_stack([np.repeat(walkers.yaws_rad, BONES), np.ravel(pitches_rad)])
        self._data.mocap_pos[:] = joints_m.reshape(-1, 3)
        self._data.mocap_quat[:] = np.roll(Rotation.from_euler("ZY", angles_rad).as_quat(), 1, axis=1)
        # MuJoCo would send every vertex of those who are out of view through the software renderer.
        ahead_m, left_m = pose.to_local(people_m).T
        is_in_view = np.abs(left_m) < (ahead_m + 1) * math.tan(self._rig.optics.field_of_view_rad / 2)
        is_in_view[self._carts] = False
        self._model.skin_group[:] = HIDDEN_GROUP * ~is_in_view


def _stage(rig: Rig) -> Any:
    spec, optics = mujoco.MjSpec(), rig.optics
    visual = spec.visual
    visual.global_.offwidth, visual.global_.offheight = optics.width_px, optics.height_px
    visual.quality.offsamples = visual.quality.shadowsize = 0
    spec.stat.extent, visual.map.znear, visual.map.zfar = 1.0, NEAR_M, FAR_M
    visual.headlight.ambient, visual.headlight.diffuse = [0.55] * 3, [0.2] * 3
    visual.headlight.specular = [0.0] * 3
    lamp = spec.worldbody.add_light(dir=(0.4, 0.5, -0.75), diffuse=[0.45] * 3, specular=[0.0] * 3)
    lamp.type, lamp.castshadow = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, False
    tall_rad = 2 * math.atan(optics.height_px / 2 / optics.camera.intrinsics.fy_px)
    spec.worldbody.add_camera(fovy=math.degrees(tall_rad))
    return spec


def _add_material(spec: Any, name: str, texture: Pixels) -> None:
    height_px, width_px, _ = texture.shape
    picture = spec.add_texture(
        name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=width_px, height=height_px
    )
    picture.data = texture.tobytes()
    spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name


def _add_surface(spec: Any, name: str, surface: Surface, group: int) -> None:
    _add_material(spec, name, surface.texture)
    faces = (4 * np.arange(len(surface.uvs))[:, None] + (0, 1, 2, 0, 2, 3)).ravel()
    spec.add_mesh(
        name=name,
        uservert=surface.corners_m.ravel(),
        userface=faces,
        usertexcoord=surface.uvs.ravel(),
        userfacetexcoord=faces,
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
    )
    mesh = mujoco.mjtGeom.mjGEOM_MESH
    spec.worldbody.add_geom(type=mesh, meshname=name, material=name, group=group, contype=0, conaffinity=0)


def _add_cart(spec: Any, actor: str, blocks: list[Block]) -> None:
    """On the trunk of an actor, which stands on the floor and is not drawn."""
    shape = {"type": mujoco.mjtGeom.mjGEOM_BOX, "group": CART_GROUP, "contype": 0, "conaffinity": 0}
    for centre_m, half_sides_m, rgb in blocks:
        spec.body(f"{actor}.0").add_geom(
            pos=centre_m, size=half_sides_m, rgba=[*np.divide(rgb, 255), 1], **shape
        )


def _add_actor(spec: Any, name: str, actor: Actor, mannequin: Mannequin) -> None:
    _add_material(spec, name, actor.texture)
    bones = [spec.worldbody.add_body(name=f"{name}.{bone}", mocap=True).name for bone in range(BONES)]
    moved = [np.append(0, 1 + np.flatnonzero(weights[1:])) for weights in actor.weights]  # None may be empty.
    spec.add_skin(
        name=name,
        material=name,
        vert=actor.vertices_m.ravel(),
        texcoord=mannequin.uvs.ravel(),
        face=mannequin.faces.ravel(),
        bodyname=bones,
        bindpos=actor.joints_m.ravel(),
        bindquat=[1.0, 0.0, 0.0, 0.0] * BONES,
        vertid=[ids.tolist() for ids in moved],
        vertweight=[weights[ids].tolist() for weights, ids in zip(actor.weights, moved, strict=True)],
    )
