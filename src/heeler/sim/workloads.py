"""Closed-loop work of any size, for timing. It needs no file."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import cv2
import numpy as np

from heeler.companion import Companion
from heeler.core import boxes
from heeler.core.arrays import Pixels
from heeler.core.boxes import Box
from heeler.core.config import Config
from heeler.core.decision import Decision
from heeler.core.observation import ColourImage, DepthImage, Intrinsics, Mount, Observation
from heeler.perception.detector import Detections, Detector
from heeler.sim.demo.camera import EYE_M, FOCAL_PX, HEIGHT_PX, WIDTH_PX, DrawnCamera
from heeler.sim.demo.world import DemoWorld
from heeler.sim.depth import DepthCamera
from heeler.sim.flaws import Flaws
from heeler.sim.floor_plan import furnished_hall
from heeler.sim.lidar import Lidar
from heeler.sim.sensors import TARGET_LABEL
from heeler.sim.tours import touring
from heeler.sim.world import World

DEPTH = DepthCamera(2 * math.atan(WIDTH_PX / 2 / FOCAL_PX), mount=Mount(z_m=EYE_M))
LARGEST_DEPTH_PX = (1280, 720)  # As depth cameras are.
HALL_M = (24, 18)
FLAWS = Flaws.draw(0).on_time()  # So that every tick has its full work.


@dataclass(frozen=True)
class Workload:
    job: Literal["follow", "find", "carry"] = "follow"
    beams: int = 360
    picture_px: tuple[int, int] | None = None  # Width and height.
    has_depth: bool = False
    crowd: int = 0  # So many people in a hall, given as sightings, in place of the demo's flat.

    def staged(self, config: Config, detector: Detector) -> "Stage":
        return _Hall(self, config, detector) if self.crowd else _Flat(self, config, detector)


class Stage(Protocol):
    detector: Detector  # To give to the companion.

    def begin(self, companion: Companion) -> None: ...

    def observe(self) -> Observation: ...

    def drive(self, decision: Decision) -> None: ...


class _Hall:
    def __init__(self, work: Workload, config: Config, detector: Detector) -> None:
        rng, radius_m = np.random.default_rng(0), config.robot.footprint.turning_radius_m
        scene = touring(furnished_hall(HALL_M, 0, rng), work.crowd - 1, 60.0, radius_m, rng)
        self._world = World(replace(scene, lidar=Lidar(work.beams), flaws=FLAWS), config.robot, 0)
        self.detector = detector

    def begin(self, companion: Companion) -> None:
        companion.follow(TARGET_LABEL)

    def observe(self) -> Observation:
        return self._world.observe()

    def drive(self, decision: Decision) -> None:
        self._world.obey(decision)


class _Flat:
    def __init__(self, work: Workload, config: Config, detector: Detector) -> None:
        self._work = work
        self._world = DemoWorld(
            config, lidar=Lidar(work.beams), depth=DEPTH if work.has_depth else None, flaws=FLAWS
        )
        if not work.picture_px:
            self._world.renderer = None
        self.detector: Detector = _Prompted(detector, self._world.camera)

    def begin(self, companion: Companion) -> None:
        if self._work.job == "find":
            companion.use_maps(self._world.grid, memory={})
            companion.find()
            self._world.hide_resident()
        elif self._work.job == "carry":
            companion.carry()
        else:
            companion.follow(position_m=(self._world.resident_m[0], self._world.resident_m[1]))

    def observe(self) -> Observation:
        if not (size_px := self._work.picture_px):
            return self._world.observe()
        seen, depth_px = self._world.observe(), min(size_px, LARGEST_DEPTH_PX)
        colours = [_resized(image, size_px, cv2.INTER_LINEAR) for image in seen.colours]
        depths = [_resized(image, depth_px, cv2.INTER_NEAREST) for image in seen.depths]
        return replace(seen, colour=colours, depth=depths)  # type: ignore[arg-type]

    def drive(self, decision: Decision) -> None:
        self._world.obey(decision)


class _Prompted:
    """Runs a real detector for its cost, and answers with the truth, as none knows drawn people."""

    def __init__(self, detector: Detector, camera: DrawnCamera) -> None:
        self._detector, self._camera = detector, camera

    def detect(self, image: Pixels, region: Box | None = None) -> Detections:
        self._detector.detect(image, region)
        scale = np.tile(np.divide(image.shape[1::-1], (WIDTH_PX, HEIGHT_PX)), 2)
        found = self._camera.detect(image, region and boxes.as_box(np.divide(region, scale)))
        return Detections(found.boxes * scale, found.scores)


def _resized(image: ColourImage | DepthImage, size_px: tuple[int, int], how: int) -> ColourImage | DepthImage:
    assert image.intrinsics
    (across, down), lens = np.divide(size_px, image.pixels.shape[1::-1]).tolist(), image.intrinsics
    middle_px = (size_px[0] - 1) / 2, (size_px[1] - 1) / 2
    pixels = cv2.resize(image.pixels, size_px, interpolation=how)
    return replace(
        image, pixels=pixels, intrinsics=Intrinsics(lens.fx_px * across, lens.fy_px * down, *middle_px)
    )
