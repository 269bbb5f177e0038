"""Verifying: standing still to watch for small motions, and to give one picture a thorough pass."""

import math
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from heeler.behaviours.find.leads import Lead, Leads
from heeler.core import boxes
from heeler.core.arrays import Floats
from heeler.core.camera import Camera
from heeler.core.config import Config
from heeler.core.kinematics import Pose
from heeler.core.observation import ColourImage, Observation, Sighting
from heeler.core.search import Check
from heeler.perception.detector import Detections, Detector, OnnxDetector
from heeler.perception.motion import MotionFinder
from heeler.perception.ranging import Ranger
from heeler.perception.tiled_detection import LEAST_SCORE, look_thoroughly
from heeler.tracking.camera_health import ShieldedDetector
from heeler.tracking.cues import Cue

BODY_M = np.array([[-0.6, 0.0], [0.6, 1.9]])  # Across and up: where a hand or a head may move.
MOVING_PICTURES = 2
BODY_SPREAD_M, GATE = 0.25, 9.2  # Chi-square at 99%.
SURE_SCORE = 0.75  # For a person where no hypothesis was.
HELD_SHARE = 0.5
LONGEST_WAIT_S = 30.0  # For a heavy model, which may have hung.


@dataclass
class Detectors:
    usual: Detector
    heavy: Detector | None = None  # It gets the whole picture once, in place of the tiles.
    is_awaited: bool = False  # Whether a tick may wait for the heavy one.

    @classmethod
    def of(cls, config: Config, usual: Detector, heavy: Detector | None) -> "Detectors":
        """The caller's own are shielded, so that one that raises cannot end a tick."""
        if heavy:
            heavy = ShieldedDetector(heavy)
        elif config.find.thorough_detector:
            heavy = OnnxDetector(config.find.thorough_detector, threads=config.perception.threads)
        return cls(ShieldedDetector(usual), heavy)


class Verification:
    """Marks as verified each lead that a check bears out. `lead` is the one that the robot faces, if any."""

    def __init__(
        self, config: Config, detectors: Detectors, checks: tuple[Check, ...], leads: Leads, lead: Lead | None
    ) -> None:
        self._config, self._detectors, self._leads, self._lead = config, detectors, leads, lead
        self.checks, self.has_passed = checks, False
        self._motion, self._region = MotionFinder(), (slice(0), slice(0))
        self._ranger: Ranger | None = None
        self._tiles: Iterator[Detections | None] | None = None
        self._heavy: Future[Detections] | None = None
        self._from = Pose()
        self._moving_pictures = self._ticks = self._held_ticks = 0
        self._stamp_s = math.nan
        self._began_s = self._now_s = math.nan

    @property
    def is_busy(self) -> bool:
        return self._tiles is not None or (
            self._is_heavy_late and self._now_s - self._began_s < LONGEST_WAIT_S
        )

    @property
    def _is_heavy_late(self) -> bool:
        return self._heavy is not None and not (self._heavy.done() or self._detectors.is_awaited)

    def watch(self, observation: Observation, pose: Pose, now_s: float) -> None:
        self._from = self._from if self._ticks else pose
        self._began_s = self._began_s if self._ticks else now_s
        self._now_s = now_s
        self._ticks += 1
        self._held_ticks += any(lead is self._lead for lead in self._leads.tracked(now_s))
        for sighting in observation.sightings or ():
            if sighting.sensor in self.checks:
                self._bear_out(
                    sighting,
                    pose if sighting.stamp_s is None else self._from,
                    now_s,
                    stands_alone=sighting.sensor != "motion",
                )  # Curtains move.
        for image in observation.colours[:1]:
            if image.pixels.size and image.measured_s(observation.time_s) != self._stamp_s:
                self._stamp_s = image.measured_s(observation.time_s)
                if self._ranger is None:
                    self._begin(image, observation, pose)
                self._watch_motion(image)
        if self._tiles and (found := next(self._tiles)) is not None:
            self._tiles = None
            self._take(found, now_s)

    def finish(self, now_s: float) -> None:
        # Only now, so that runs repeat however soon within the verification the model ends.
        if self._heavy and not self._is_heavy_late:
            self._take(self._heavy.result(), now_s)
        if self._lead and self._ranger is None and not self._config.find.outside_checks:
            # With no pictures, all that standing still can show is that the hypothesis lasts.
            self._pass_if(self._held_ticks > HELD_SHARE * self._ticks)

    def _pass_if(self, is_borne_out: bool) -> None:
        if is_borne_out and self._lead:
            self.has_passed = self._lead.is_verified = True

    def _begin(self, image: ColourImage, observation: Observation, pose: Pose) -> None:
        camera = Camera.of(image, self._config.camera)
        self._ranger, self._from = Ranger(camera, observation.depths, self._config), pose
        if self._lead:
            self._region = _region(camera, pose.to_local(self._lead.place_m))
        if "thorough" in self.checks:
            pixels = np.dstack([image.pixels] * 3) if image.pixels.ndim == 2 else image.pixels.copy()
            if self._detectors.heavy:
                worker = ThreadPoolExecutor(1)
                self._heavy = worker.submit(self._detectors.heavy.detect, pixels)
                worker.shutdown(wait=False)
            else:
                self._tiles = look_thoroughly(self._detectors.usual, pixels)

    def _watch_motion(self, image: ColourImage) -> None:
        """Only about the lead, where a turned head is a large enough share of the picture."""
        part = image.pixels[self._region]
        if self._lead and "motion" in self.checks and min(part.shape[:2]) >= 8:
            self._moving_pictures += bool(self._motion.find(part, self._stamp_s))
            self._pass_if(self._moving_pictures >= MOVING_PICTURES)

    def _take(self, found: Detections, now_s: float) -> None:
        for box, score in zip(map(boxes.as_box, np.reshape(found.boxes, (-1, 4))), found.scores, strict=True):
            if score >= LEAST_SCORE and self._ranger and self._ranger.fits_a_person(box):
                self._bear_out(self._ranger.locate(box), self._from, now_s, stands_alone=score >= SURE_SCORE)

    def _bear_out(self, sighting: Sighting, pose: Pose, now_s: float, stands_alone: bool) -> None:
        if not (cue := self._leads.on_map(sighting, pose)):
            return
        if self._lead and _is_at(cue, self._lead.place_m):
            self._pass_if(True)
            if self._lead.glimpses < 2 and np.trace(cue.covariance_m2[:2, :2]) < BODY_SPREAD_M**2:
                self._lead.place_m = cue.position_m[:2]  # Their body, where the lidar had their feet.
        elif stands_alone:
            self._leads.at(cue.position_m[:2], pose, now_s).is_verified = True


def _is_at(cue: Cue, place_m: Floats) -> bool:
    offset_m = cue.position_m[:2] - place_m
    spread_m2 = cue.covariance_m2[:2, :2] + BODY_SPREAD_M**2 * np.eye(2)
    return bool(offset_m @ np.linalg.solve(spread_m2, offset_m) < GATE)


def _region(camera: Camera, place_m: Floats) -> tuple[slice, slice]:
    """The rows and columns in which someone at this place would show."""
    corners_px = camera.project(np.column_stack([np.full(2, place_m[0]), BODY_M + np.array([place_m[1], 0])]))
    if not np.isfinite(corners_px).all():
        return slice(0), slice(0)
    (right, bottom), (left, top) = corners_px.clip(0, 1e5).astype(int).tolist()
    return slice(top, bottom) if camera.knows_floor else slice(None), slice(left, right)
