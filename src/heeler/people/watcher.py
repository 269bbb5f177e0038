"""One colour camera's people as cues, with the target named where it knows them by sight."""

import math
from collections.abc import Sequence
from dataclasses import replace

from heeler.core.boxes import Box
from heeler.core.camera import Camera
from heeler.core.config import Config
from heeler.core.kinematics import Pose
from heeler.core.observation import ColourImage, DepthImage
from heeler.people.cues import to_cue
from heeler.people.tracks import Cue
from heeler.people.visual.tracker import Sight, Tracker
from heeler.perception.detector import Detector
from heeler.perception.ranging import Ranger


class Watcher:
    def __init__(self, config: Config, detector: Detector) -> None:
        self._config, self._tracker = config, Tracker(config, detector)
        self._image: ColourImage | None = None
        self._boxes: tuple[Box, ...] = ()
        self._label: str | None = None
        self.stamp_s = math.nan

    def watch(
        self, image: ColourImage, stamp_s: float, depths: Sequence[DepthImage], robot: Pose
    ) -> list[Cue]:
        self._image, self.stamp_s = image, stamp_s
        return self._cues(self._tracker.update(image.pixels, stamp_s), image, depths, robot)

    def lock(self, box: Box, label: str) -> bool:
        """Know the person in a box of the last picture by a label. False if it is no box of this camera's."""
        if self._image is None or box not in self._boxes:
            return False
        self._tracker.lock(self._image.pixels, self.stamp_s, box)
        self._label = label
        return True

    def release(self) -> None:
        self._tracker.release()
        self._label = None

    def _cues(self, sight: Sight, image: ColourImage, depths: Sequence[DepthImage], robot: Pose) -> list[Cue]:
        self._boxes = sight.others if sight.box is None else (sight.box, *sight.others)
        if not self._boxes:
            return []
        ranger = Ranger(Camera.of(image, self._config.camera), depths, self._config)
        cues = (cue for box in self._boxes if (cue := to_cue(ranger.locate(box), robot)))
        return [
            replace(c, label=self._label) if c.box is sight.box else replace(c, is_not=self._label)
            for c in cues
        ]
