"""A camera's people as sightings, for a companion on another computer."""

import numpy as np

from heeler.core.config import Config
from heeler.core.kinematics import Pose
from heeler.core.observation import ColourImage, Observation, Sighting
from heeler.core.threads import use_threads
from heeler.perception.detector import Detector, equip
from heeler.perception.visual.appearance import Describer, take_portrait
from heeler.perception.visual.frame import Frame
from heeler.tracking.camera import Extras, Watcher
from heeler.tracking.cues import HEIGHT_VARIANCE_M2, Cue
from heeler.tracking.pipeline import DEPTH_WITHIN_S
from heeler.tracking.visual.profiles import Profiles
from heeler.tracking.warmup import rehearse


class Spotter:
    """It does not know whom the robot follows, so each sighting says how that person looks."""

    def __init__(self, config: Config, detector: Detector, person: str | None = None) -> None:
        config, detector = equip(config, detector)
        self._describer = Describer(config.tracker.reid_model, config.perception.threads)
        self._watcher = Watcher(config, detector, self._describer)
        self._extras = Extras(faces=config.people.faces)
        if person:
            self._watcher.recall(person, Profiles(config.tracker.profiles_folder).load(person))
        rehearse()
        use_threads(config.perception.threads)

    def spot(self, image: ColourImage, observation: Observation) -> list[Sighting]:
        now_s = observation.time_s
        stamp_s = image.measured_s(now_s)
        depths = [d for d in observation.depths if abs(d.measured_s(now_s) - stamp_s) <= DEPTH_WITHIN_S]
        cues, _ = self._watcher.watch(image, stamp_s, depths, Pose(), self._extras)
        return [self._sighting(cue, Frame(image.pixels, stamp_s)) for cue in cues]

    def _sighting(self, cue: Cue, frame: Frame) -> Sighting:
        x_m, y_m, z_m = cue.position_m.tolist()
        return Sighting(
            x_m,
            y_m,
            cue.label,
            cue.covariance_m2[:2, :2],
            cue.box,
            z_m if cue.covariance_m2[2, 2] <= HEIGHT_VARIANCE_M2 else None,
            cue.body,
            self._describer.describe(take_portrait(frame, np.array(cue.box))) if cue.box else None,
            stamp_s=frame.time_s,
        )
