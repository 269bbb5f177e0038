"""Keeps hold of one person, or one thing, in a stream of pictures."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats, Pixels
from heeler.core.boxes import Box
from heeler.core.config import Config
from heeler.core.config.perception import PERSON
from heeler.core.decision import TargetState
from heeler.core.errors import ConfigError, InputError
from heeler.core.observation import require_picture
from heeler.core.threads import use_threads
from heeler.perception.detector import Detector, equip
from heeler.perception.visual.appearance import Describer, take_portrait
from heeler.perception.visual.frame import Frame
from heeler.perception.visual.scene import Scene
from heeler.tracking.visual.company import Company, Match
from heeler.tracking.visual.figure import Figure, Glimpse
from heeler.tracking.visual.framing import Framing, drawn_box
from heeler.tracking.visual.lookout import Lookout, RangeFinder
from heeler.tracking.visual.profiles import Profiles
from heeler.tracking.visual.pursuit import Pursuit
from heeler.tracking.visual.target import Target

SURE_SCORE = 0.35
LONGEST_STEP_S = 1.5  # After a longer gap between pictures, where anyone stood says nothing.


@dataclass(frozen=True)
class Sight:
    state: TargetState
    box: Box | None = None  # Only while the target is seen.
    confidence: float = 0.0
    others: tuple[Box, ...] = ()  # The other people found in this picture.
    resemblances: tuple[float, ...] = ()  # To the target, as log-odds: of `box` if any, then of the others.


class Tracker:
    """Call `update` with each picture. Say who the target is with `lock` or `load_profile`."""

    def __init__(
        self,
        config: Config | None = None,
        detector: Detector | None = None,
        describer: Describer | None = None,
    ) -> None:
        config, detector = equip(config, detector)
        use_threads(config.perception.threads)
        self._config, self.class_name = config, config.perception.target_class or PERSON
        self._describer = describer or Describer(config.tracker.reid_model, config.perception.threads)
        self._lookout = Lookout(detector, self._describer, config.perception)
        self._profiles = Profiles(config.tracker.profiles_folder)
        self._scene, self._company = Scene(), Company()
        self._pursuit: Pursuit | None = None
        self._framing: Framing | None = None
        self._time_s, self._shape = math.nan, (0, 0)

    def lock(self, image: Pixels, time_s: float, box: Box) -> Sight:
        """Take the person in a box as the target. The picture may be a new one, or the last one again."""
        require_picture(image)
        drawn = drawn_box(box, image)
        self.release()
        frame, _ = self._advance(image, time_s)
        glimpses, searched = (
            self._lookout.look(frame, True, drawn) if self._config.tracker.lock else ([], drawn)
        )
        body = _body_in(drawn, glimpses) or self._lookout.glimpse(frame, drawn, 1.0)
        figure = Figure(body, time_s)
        self._company.figures = [figure]
        self._company.update({figure: Match(body, 0.0, True)}, glimpses, searched, time_s, 0.0)
        self._framing = Framing(drawn, body.box, time_s)
        self._pursue([body.portrait]).begin(frame, figure)
        return Sight(TargetState.TRACKING, boxes.as_box(drawn), 1.0, self._others(figure))

    def update(self, image: Pixels, time_s: float, range_m: RangeFinder | None = None) -> Sight:
        """`range_m` may give the distance to whoever is in a box, which tells who is in front."""
        frame, step_s = self._advance(image, time_s)
        if not (pursuit := self._pursuit):
            glimpses, searched = self._lookout.look(frame, True, None, range_m)
            self._company.update(
                self._company.match(glimpses, None, None), glimpses, searched, time_s, step_s
            )
            self._company.forget(time_s, None)
            return Sight(TargetState.NONE, others=self._others(None))
        pursuit.step(frame, step_s, range_m)
        self._company.forget(time_s, pursuit.figure)
        others = self._others(pursuit.figure)
        resemblances = tuple(map(pursuit.resemblance, self._in_sight(pursuit.figure)))
        if not pursuit.figure or pursuit.state is not TargetState.TRACKING:
            return Sight(pursuit.state, others=others, resemblances=resemblances)
        box = self._framing.frame(pursuit.figure.box, time_s) if self._framing else pursuit.figure.box
        shown = boxes.intersect(box, frame.box)
        resemblances = (pursuit.resemblance(pursuit.figure), *resemblances)
        return Sight(TargetState.TRACKING, boxes.as_box(shown), pursuit.confidence, others, resemblances)

    def redirect(self, box: Box | None) -> None:
        """Whoever is held is not the target, who is in this one of the last picture's `others`, if in any."""
        if self._pursuit:
            found = (f for f in self._in_sight(self._pursuit.figure) if boxes.as_box(f.last.box) == box)
            self._pursuit.redirect(self._frame, next(found, None))

    def release(self) -> None:
        """Forget the target."""
        self._pursuit = self._framing = None
        for figure in self._company.figures:
            figure.stranger_look = None

    def portrait_in(self, box: Box) -> Pixels:
        """Of whoever is in a box of the last picture."""
        return take_portrait(self._frame, np.array(box))

    @property
    def portraits(self) -> list[Pixels]:
        """What a profile of the target would hold; nothing without a target."""
        return list(self._pursuit.target.memory.portraits) if self._pursuit else []

    def save_profile(self, name: str) -> None:
        if not self._pursuit:
            raise ConfigError(f"There is no target to save as {name!r}.")
        self._profiles.save(name, self.portraits)

    def load_profile(self, name: str) -> None:
        """Take a saved person as the target. They are `lost` until they are recognised."""
        self.look_for(self._profiles.load(name))

    def look_for(self, portraits: list[Pixels]) -> None:
        self.release()
        self._pursue(portraits)

    def _pursue(self, portraits: list[Pixels]) -> Pursuit:
        target = Target(portraits, self._describer, self._config.tracker)
        self._pursuit = Pursuit(target, self._company, self._lookout, self._config)
        return self._pursuit

    def _advance(self, image: Pixels, time_s: float) -> tuple[Frame, float]:
        require_picture(image)
        if not (math.isfinite(time_s) and image.size):
            raise InputError(
                f"The tracker needs a picture with pixels and a finite time, got {image.shape} at {time_s}."
            )
        pixels = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else np.ascontiguousarray(image)
        step_s, self._time_s = time_s - self._time_s, time_s
        shape, self._shape = self._shape, image.shape[:2]
        if not 0 <= step_s <= LONGEST_STEP_S or shape != self._shape:
            step_s, self._company.figures = 0.0, []
            if self._pursuit:
                self._pursuit.figure = None
        frame, camera = self._scene.watch(
            Frame(pixels, time_s), step_s, [figure.box for figure in self._company.figures]
        )
        self._company.predict(step_s, camera)
        self._frame = frame
        return frame, step_s

    def _others(self, target: Figure | None) -> tuple[Box, ...]:
        return tuple(boxes.as_box(figure.last.box) for figure in self._in_sight(target))

    def _in_sight(self, but: Figure | None) -> list[Figure]:
        seen = (figure for figure in self._company.figures if figure.seen_s == self._time_s)
        return [figure for figure in seen if figure is not but and figure.last.score >= SURE_SCORE]


def _body_in(drawn: Floats, glimpses: list[Glimpse]) -> Glimpse | None:
    """The detection that a drawn box means. The box may cover just a part of the body."""

    def fit(glimpse: Glimpse) -> float:
        return float(boxes.iou(drawn, glimpse.box) + 0.3 * boxes.share_inside(drawn, glimpse.box))

    best = max(glimpses, key=lambda glimpse: fit(glimpse) + 0.3 * glimpse.score, default=None)
    return best if best and fit(best) >= 0.5 else None
