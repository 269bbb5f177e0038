"""Every sensor's new readings as batches of evidence."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

import numpy as np

from heeler.core.arrays import Floats, Pixels
from heeler.core.boxes import Box
from heeler.core.config import Config
from heeler.core.decision import Reason
from heeler.core.observation import MOST_SIGHTINGS, ColourImage, Observation, Sighting
from heeler.perception.detector import Detector, equip
from heeler.perception.faces import face_cascade
from heeler.perception.legs.finder import LegFinder
from heeler.perception.legs.outlines import OutlineFinder
from heeler.perception.visual.appearance import Describer
from heeler.sensors.odometry import PoseHistory
from heeler.sensors.repeats import REMEMBERED
from heeler.tracking.camera import Extras, Watcher
from heeler.tracking.camera_health import CameraHealth, ShieldedDetector, is_blank
from heeler.tracking.cues import Batch, View, join_repeats, to_cue
from heeler.tracking.leg_pairing import STARTING_PROBABILITY
from heeler.tracking.out_of_sequence import OLDEST_S
from heeler.tracking.static_filter import StaticFilter

EARLIEST_S = 0.35  # A stamp may be this far ahead of the observation's time.
PERIODS = 5
DEPTH_WITHIN_S = 0.2  # Of the colour picture.
HINT_WITHIN_M, HINTED_PROBABILITY = 0.45, 0.15
STILL_MPS = STILL_RADPS = 0.02
Sensor = tuple[str, str, int]  # Its kind, its name, and its place in the list if it has no name.


class Hint(NamedTuple):
    """Where the target should be. Shoes or a long coat will do for legs there."""

    place_m: Floats
    is_certain: bool  # The user says so, which outweighs its having stood still.


class Senses:
    def __init__(self, config: Config, poses: PoseHistory, detector: Detector | None) -> None:
        config, detector = equip(config, detector)
        self._config, self._detector, self._poses = config, ShieldedDetector(detector), poses
        self._shapes = (LegFinder if config.perception.is_for_people else OutlineFinder)(config)
        self._watchers: dict[Sensor, Watcher] = {}
        self._stamps_s: dict[Sensor, deque[float]] = defaultdict(lambda: deque(maxlen=REMEMBERED))
        self._time_s = -math.inf
        self._recalled: tuple[str, list[Pixels]] | None = None
        # Now, as it may read a model, and a camera first shows up in a tick.
        self._describer = Describer(config.tracker.reid_model, config.perception.threads)
        self._fixtures, self.eyesight = StaticFilter(), CameraHealth()
        self.use_extras(Extras(config.people.faces, config.people.motion))

    def use_extras(self, extras: Extras) -> None:
        if extras.faces:
            face_cascade()  # If it is missing, say so now and not in the middle of a tick.
        self._extras = extras

    def batches(self, observation: Observation, people_m: Floats, hint: Hint | None) -> list[Batch]:
        """`people_m` is where the known people are, whose legs are no furniture however still they stand."""
        # A clock that was set back will give these stamps again. And sightings may have ever new sensors.
        if observation.time_s < self._time_s or len(self._stamps_s) > 2 * MOST_SIGHTINGS:
            self._stamps_s.clear()
        self._time_s = observation.time_s
        return [
            *self._scanned(observation, people_m, hint),
            *self._sighted(observation),
            *self._watched(observation),
        ]

    def lock(self, box: Box, label: str) -> None:
        """Have the camera whose last picture holds the box know that person by the label."""
        for watcher in self._watchers.values():
            watcher.lock(box, label)

    def correct(self, target: Box | None, strangers: list[Box]) -> None:
        """Tell the cameras whom the tracks take the people in their last pictures for."""
        for watcher in self._watchers.values():
            watcher.correct(target, strangers)

    def recall(self, name: str, portraits: list[Pixels]) -> None:
        """Have every camera, present or to come, look for whoever was saved under this name."""
        self._recalled = name, portraits
        for watcher in self._watchers.values():
            watcher.recall(name, portraits)

    def portraits(self, box: Box | None) -> list[Pixels]:
        """From a camera that knows the target, or else from the one whose last picture has them in `box`."""
        watchers = sorted(self._watchers.values(), key=lambda watcher: not watcher.knows_target)
        return next(filter(None, (watcher.portraits(box) for watcher in watchers)), [])

    def release(self) -> None:
        self._recalled = None
        for watcher in self._watchers.values():
            watcher.release()

    def _news(self, sensor: Sensor, stamp_s: float, now_s: float) -> tuple[float, float] | None:
        """The stamp to use and the sensor's period. None for a repeat, or a stamp from another clock."""
        stamps_s = self._stamps_s[sensor]
        if stamp_s in stamps_s or not -EARLIEST_S <= now_s - stamp_s <= OLDEST_S:
            return None
        stamps_s.append(stamp_s)
        # The median, or one dropout would pass for a slow sensor and keep every track open across it.
        period_s = median_low([b - a for a, b in pairwise(list(stamps_s)[-PERIODS - 1 :])] or [0.0])
        return float(min(stamp_s, now_s)), float(period_s if 0 < period_s <= OLDEST_S else 0.0)

    def _scanned(self, observation: Observation, people_m: Floats, hint: Hint | None) -> Iterator[Batch]:
        for index, scan in enumerate(observation.scans):
            sensor, now_s = ("scan", scan.sensor, 0 if scan.sensor else index), observation.time_s
            if self._config.people.legs and (times_s := self._news(sensor, scan.measured_s(now_s), now_s)):
                shapes, robot = self._shapes, self._poses.at(times_s[0])
                legs = (
                    shapes.find(scan, robot)
                    if isinstance(shapes, LegFinder)
                    else shapes.find(scan, robot, people_m)
                )
                if hint:
                    self._favour(legs, hint)
                legs = self._fixtures.remove_from(legs, people_m, times_s[0])
                yield Batch(*times_s, legs=legs, has_odometry=self._poses.is_known)

    def _favour(self, legs: Floats, hint: Hint) -> None:
        if hint.is_certain:
            self._fixtures.forget_near(hint.place_m, HINT_WITHIN_M)
        is_meant = (np.hypot(*(legs[:, :2] - hint.place_m).T) < HINT_WITHIN_M) & (
            legs[:, 2] > HINTED_PROBABILITY
        )
        legs[is_meant, 2] = np.maximum(legs[is_meant, 2], STARTING_PROBABILITY)

    def _sighted(self, observation: Observation) -> Iterator[Batch]:
        now_s, camera = observation.time_s, self._config.camera
        height_m = self._config.perception.usual_height_m
        groups: dict[tuple[str, float], list[Sighting]] = defaultdict(list)
        for sighting in observation.sightings or ():
            groups[sighting.sensor, sighting.measured_s(now_s)].append(sighting)
        if observation.sightings is not None and not groups:
            robot = self._poses.at(now_s)
            self._stamps_s["sightings", "", 0].append(now_s - 1e-9)  # For the period; it repeats nothing.
            self.eyesight.note_look(now_s, Reason.STALE_SIGHTINGS)
            yield Batch(
                float(now_s), view=View(robot, camera.field_of_view_rad), has_odometry=self._poses.is_known
            )
        for (name, stamp_s), sightings in groups.items():
            if times_s := self._news(("sightings", name, 0), stamp_s, now_s):
                robot, mount = self._poses.at(times_s[0]), sightings[0].mount
                cues = join_repeats([cue for each in sightings if (cue := to_cue(each, robot, height_m))])
                if not cues:
                    self.eyesight.note_failure(Reason.BAD_SIGHTINGS)
                    continue
                self.eyesight.note_look(now_s, Reason.STALE_SIGHTINGS)
                view = View(robot.compose(mount.pose) if mount else robot, camera.field_of_view_rad)
                yield Batch(*times_s, cues, view=view, has_odometry=self._poses.is_known, sensor=name)

    def _watched(self, observation: Observation) -> Iterator[Batch]:
        now_s, (linear_mps, angular_radps) = observation.time_s, self._poses.velocity
        is_still = self._poses.is_known and abs(linear_mps) < STILL_MPS and abs(angular_radps) < STILL_RADPS
        extras = self._extras._replace(motion=self._extras.motion and is_still)
        for index, image in enumerate(observation.colours):
            sensor = "colour", image.sensor, 0 if image.sensor else index
            if not image.pixels.size:
                self.eyesight.note_failure(Reason.BAD_CAMERA)
            elif times_s := self._news(sensor, image.measured_s(now_s), now_s):
                if sensor not in self._watchers:
                    self._watchers[sensor] = Watcher(self._config, self._detector, self._describer)
                    if self._recalled:
                        self._watchers[sensor].recall(*self._recalled)
                stamp_s, finds = times_s[0], self._detector.finds
                depths = [
                    d for d in observation.depths if abs(d.measured_s(now_s) - stamp_s) <= DEPTH_WITHIN_S
                ]
                cues, view = self._watchers[sensor].watch(
                    image, stamp_s, depths, self._poses.at(stamp_s), extras
                )
                if failure := self._failure(image, has_found=self._detector.finds > finds):
                    self.eyesight.note_failure(failure)
                    continue
                self.eyesight.note_look(now_s, Reason.STALE_CAMERA)
                yield Batch(*times_s, join_repeats(cues), view=view, has_odometry=self._poses.is_known)

    def _failure(self, image: ColourImage, has_found: bool) -> Reason | None:
        """Why a picture is no evidence, not even that nobody is there."""
        if self._detector.has_failed:
            return Reason.BAD_DETECTOR
        return Reason.BAD_CAMERA if not has_found and is_blank(image.pixels) else None
