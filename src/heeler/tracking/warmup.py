"""Takes the tracker through each of its compiled paths, on made-up readings."""

import math
from functools import lru_cache

import numpy as np

from heeler.core.arrays import Pixels
from heeler.core.boxes import Box
from heeler.core.camera import Camera
from heeler.core.config import Config
from heeler.core.grid import cast_at_circles
from heeler.core.observation import DepthImage, Mount, Observation, Scan, Sighting
from heeler.perception.detector import Detections
from heeler.perception.ranging import Ranger
from heeler.sensors.odometry import PoseHistory
from heeler.tracking.identity import Identity
from heeler.tracking.kalman import WALKING, begin, predict
from heeler.tracking.visual.tracker import Tracker


class _Nobody:
    """In place of a detector, whose model would take time and memory to load."""

    def detect(self, image: Pixels, region: Box | None = None) -> Detections:
        return Detections(np.empty((0, 4)), np.empty(0))


@lru_cache(maxsize=1)  # Once in a process is enough.
def rehearse() -> None:
    config, bearings_rad = Config(), np.radians(np.arange(360.0))
    identity = Identity(config, PoseHistory(config.robot), _Nobody())
    scan = Scan(
        cast_at_circles(np.array([[2.0, 0.1], [2.0, -0.1]]), 0.06, bearings_rad), 0.0, math.radians(1), 8.0
    )
    for tick, x_m in enumerate((2.0, 2.0, 2.0, 5.0)):
        identity.update(Observation(0.1 * tick, scan=scan, sightings=[Sighting(x_m, 0.0, "someone")]))
    predict(begin(np.zeros(3), np.eye(3), 0.0)[0], 0.1, WALKING)
    depth = DepthImage(np.full((32, 32), 2.0), mount=Mount(z_m=1.0))
    Ranger(Camera.of(depth, config.camera), [depth], config).locate((0.0, 0.0, 32.0, 32.0))
    _rehearse_sight(config)


def _rehearse_sight(config: Config) -> None:
    """Lock on a patch of noise, hold it, and search for it once it is gone."""
    tracker, rng = Tracker(config, _Nobody()), np.random.default_rng(0)
    pictures = rng.integers(0, 255, (2, 120, 160, 3), dtype=np.uint8)
    tracker.lock(pictures[0], 0.0, (60.0, 20.0, 30.0, 80.0))
    for tick, shown in enumerate((0, 1, 1), start=1):
        tracker.update(pictures[shown], 0.4 * tick)
