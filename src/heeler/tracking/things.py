"""Following a cart or a robot among people."""

import math
from dataclasses import replace

from heeler.core.config import Config
from heeler.core.config.perception import PerceptionConfig
from heeler.core.decision import Person
from heeler.core.observation import Observation
from heeler.perception.detector import Detector
from heeler.sensors.odometry import PoseHistory
from heeler.tracking.identity import Crowd, Identity

ON_IT_WIDTHS = 0.75  # From a thing's middle, which takes in its corners.


class ThingIdentity(Identity):
    """Things and people are tracked apart, so that no passer-by's legs can carry the target off.

    The people are there to be given room. Their track ids are below zero, and none can be followed.
    """

    def __init__(self, config: Config, poses: PoseHistory, detector: Detector) -> None:
        super().__init__(config, poses, detector)
        for_people = PerceptionConfig(threads=config.perception.threads)
        self._bystanders = Identity(config.model_copy(update={"perception": for_people}), poses, None)
        self._bystanders.zones = self.zones
        self._on_it_m = ON_IT_WIDTHS * config.perception.usual_width_m

    def update(self, observation: Observation) -> Crowd:
        crowd = super().update(observation)
        people = self._bystanders.update(replace(observation, sightings=None)).people
        apart = (person for person in people if not self._is_a_thing(person, crowd))
        return replace(crowd, people=(*crowd.people, *(replace(p, track_id=-p.track_id) for p in apart)))

    def _is_a_thing(self, person: Person, crowd: Crowd) -> bool:
        """Wheels and posts pass for legs."""
        return any(math.hypot(t.x_m - person.x_m, t.y_m - person.y_m) < self._on_it_m for t in crowd.people)


def identity_for(config: Config, poses: PoseHistory, detector: Detector) -> Identity:
    return (Identity if config.perception.is_for_people else ThingIdentity)(config, poses, detector)
