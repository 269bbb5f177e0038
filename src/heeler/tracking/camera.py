"""One colour camera's people as cues, with the target named where it knows them by sight."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Pixels
from heeler.core.boxes import Box
from heeler.core.camera import Camera
from heeler.core.config import Config
from heeler.core.kinematics import Pose
from heeler.core.observation import ColourImage, DepthImage, Sighting
from heeler.perception.detector import Detector
from heeler.perception.faces import find_faces
from heeler.perception.motion import MotionFinder
from heeler.perception.ranging import Ranger
from heeler.perception.thing_ranging import ThingRanger
from heeler.perception.visual.appearance import Describer
from heeler.tracking.cues import Cue, View, is_nested, to_cue
from heeler.tracking.notes import PASSABLE_ODDS, UNLIKE_ODDS
from heeler.tracking.visual.tracker import Tracker

LEARNING_S = 1.5
SIDE_SHARE = 0.02  # Of its height. A box this near the side of the picture is cut off by it.
DISPUTED_FOR_S = 0.15  # Depth may for a moment put the target's box on whoever passes in front.


class Extras(NamedTuple):
    """The cues that run only on demand."""

    faces: bool = False
    motion: bool = False


class Watcher:
    def __init__(self, config: Config, detector: Detector, describer: Describer) -> None:
        self._config = config
        self._tracker = Tracker(config, detector, describer)
        self._motion = MotionFinder()
        self._image: ColourImage | None = None
        self._boxes: tuple[Box, ...] = ()
        self._label: str | None = None
        self._stamp_s = self._locked_s = math.nan
        self._is_held = False
        self._resemblances: dict[Box, float] = {}
        self._disputed_s = math.inf

    def watch(
        self, image: ColourImage, stamp_s: float, depths: Sequence[DepthImage], robot: Pose, extras: Extras
    ) -> tuple[list[Cue], View]:
        self._image, self._stamp_s = image, stamp_s
        camera = Camera.of(image, self._config.camera)
        perception = self._config.perception
        ranger = (Ranger if perception.is_for_people else ThingRanger)(camera, depths, self._config)
        sight = self._tracker.update(image.pixels, stamp_s, ranger.depth_range_m if depths else None)
        self._is_held = sight.box is not None
        self._boxes = sight.others if sight.box is None else (sight.box, *sight.others)
        self._resemblances = dict(zip(self._boxes, sight.resemblances, strict=False))
        sightings = [
            ranger.locate(box) for box in self._boxes if box is sight.box or ranger.could_be_target(box)
        ]
        sightings += self._extra(image, ranger, extras) if perception.is_for_people else []
        cues = (cue for each in sightings if (cue := to_cue(each, robot, perception.usual_height_m)))
        named = [self._named(cue, sight.box) for cue in cues]
        return named, View(robot.compose(camera.mount.pose), camera.field_of_view_rad)

    def lock(self, box: Box, label: str) -> None:
        """Know the person in a box by a label, if the box is of the last picture and nobody is known yet."""
        is_free = self._label is None or (self._is_learning and not self._is_held)
        if self._image is not None and is_free and box in self._boxes and min(box[2:]) >= 4:
            self._tracker.lock(self._image.pixels, self._stamp_s, box)
            self._locked_s = self._locked_s if self._label else self._stamp_s
            self._label, self._is_held = label, True
            self._boxes = (box, *(other for other in self._boxes if other != box))

    def correct(self, target: Box | None, strangers: Sequence[Box]) -> None:
        """Give way to the tracks, where they have the target in another box or a stranger in ours."""
        held = self._boxes[0] if self._is_held else None
        is_elsewhere = (
            target is not None
            and target != held
            and self._resemblances.get(target, -math.inf) > PASSABLE_ODDS
        )
        is_disputed = is_elsewhere or held in strangers
        self._disputed_s = min(self._disputed_s, self._stamp_s) if is_disputed else math.inf
        if self._stamp_s - self._disputed_s >= DISPUTED_FOR_S:
            self._tracker.redirect(target if is_elsewhere else None)
            self._is_held, self._resemblances, self._disputed_s = False, {}, math.inf

    @property
    def knows_target(self) -> bool:
        return self._label is not None

    @property
    def _is_learning(self) -> bool:
        """A first look may be of half a body. For a moment, the tracks know better who is who."""
        return 0 <= self._stamp_s - self._locked_s < LEARNING_S

    def recall(self, name: str, portraits: list[Pixels]) -> None:
        self._tracker.look_for(portraits)
        self._label = name

    def portraits(self, box: Box | None) -> list[Pixels]:
        """Of the target. There are none if this camera neither knows them nor has them in `box`."""
        if self.knows_target:
            return self._tracker.portraits
        return [self._tracker.portrait_in(box)] if box and box in self._boxes and min(box[2:]) >= 4 else []

    def release(self) -> None:
        self._tracker.release()
        self._label, self._locked_s = None, math.nan

    def _extra(self, image: ColourImage, ranger: Ranger, extras: Extras) -> list[Sighting]:
        faces = find_faces(image.pixels) if extras.faces else []
        moving = self._motion.find(image.pixels, self._stamp_s) if extras.motion else []
        # Whatever moves next to a detected person is that person, their shadow or the place they left.
        moving = [box for box in moving if not _overlaps(box, self._boxes) and ranger.fits_a_person(box)]
        return [*map(ranger.locate_face, faces), *map(ranger.locate, moving)]

    def _is_at_a_side(self, box: Box | None) -> bool:
        assert box and self._image
        return min(box[0], self._image.pixels.shape[1] - box[0] - box[2]) < SIDE_SHARE * box[3]

    def _named(self, cue: Cue, target: Box | None) -> Cue:
        resemblance = self._resemblances.get(cue.box) if cue.box else None
        if cue.box is target:
            return replace(cue, label=self._label, is_guess=True, resemblance=resemblance)
        if resemblance is not None and resemblance < PASSABLE_ODDS and self._is_at_a_side(cue.box):
            return cue  # Half a body looks like nobody.
        is_own_face = cue.box not in self._boxes and is_nested(cue.box, target)
        is_unlike = resemblance is None or resemblance < UNLIKE_ODDS
        is_other = is_unlike and not (is_own_face or (self._is_learning and not target))
        return replace(cue, is_not=self._label if is_other else None, resemblance=resemblance)


def _overlaps(box: Box, others: Sequence[Box]) -> bool:
    return bool(boxes.iou(np.array(box), np.reshape(others, (-1, 4))).any())
