"""An observation without what its sensors saw in privacy zones."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from heeler.core.camera import Camera
from heeler.core.config.perception import CameraConfig
from heeler.core.grid import Grid
from heeler.core.observation import (
    ColourImage,
    DepthImage,
    Mount,
    Observation,
    PointCloud,
    Scan,
    Sighting,
)
from heeler.io.privacy import Privacy


class Withholder:
    def __init__(self, zones: Grid | None, camera: CameraConfig) -> None:
        self.zones, self._privacy, self._camera = zones, Privacy(zones), camera
        self._last: dict[int, tuple[Any, Any]] = {}  # By id, each reading and what is left of it.

    def withhold(self, observation: Observation, localised: Observation) -> Observation:
        """The same object if nothing had to be left out. `localised` is it with the last known place."""
        if self._privacy.zones is None:
            return observation
        given: dict[str, Sequence[Any]] = {
            "scan": observation.scans,
            "cloud": observation.clouds,
            "colour": observation.colours,
            "depth": observation.depths,
            "sightings": observation.sightings or (),
        }
        self._last = {  # A tick often holds a reading of the one before.
            id(reading): self._last.get(id(reading)) or (reading, self._screened(reading, localised))
            for readings in given.values()
            for reading in readings
        }
        changes: dict[str, Any] = {}
        for name, readings in given.items():
            pairs = [self._last[id(reading)] for reading in readings]
            if any(public is not reading for reading, public in pairs):
                changes[name] = [public for _, public in pairs if public]
        return replace(observation, **changes) if changes else observation

    def _screened(
        self, reading: Scan | PointCloud | Sighting | ColourImage | DepthImage, observation: Observation
    ) -> Any:
        if isinstance(reading, Scan):
            return _cut(reading, observation, self._privacy)
        if isinstance(reading, PointCloud):
            return self._privacy.public(reading, observation)
        if isinstance(reading, Sighting):
            return reading if _is_public(reading, observation, self._privacy) else None
        is_private, stamp_s = (
            np.zeros(reading.pixels.shape[:2], np.uint8),
            reading.measured_s(observation.time_s),
        )
        self._privacy.blank(is_private, Camera.of(reading, self._camera), observation, stamp_s)
        if not is_private.any():
            return reading
        pixels = reading.pixels.copy()
        pixels[is_private > 0] = 0
        return replace(reading, pixels=pixels)


def _cut(scan: Scan, observation: Observation, privacy: Privacy) -> Scan:
    """Every beam that does not end short of a zone ends at its edge."""
    is_private, reach_m = privacy.cut(scan, observation)
    if not is_private.any():
        return scan
    edges_m = np.where(reach_m > 0, reach_m, np.nan)
    return replace(scan, ranges_m=np.where(is_private, edges_m, scan.ranges_m).astype(np.float32))


def _is_public(sighting: Sighting, observation: Observation, privacy: Privacy) -> bool:
    """By the same margin as the beams: a ray of no length that starts within it gets nowhere."""
    place_m = (sighting.mount or Mount()).pose.to_parent(np.array([sighting.x_m, sighting.y_m]))
    if not math.isfinite(place_m.sum()):
        return False
    stamp_s = sighting.measured_s(observation.time_s)
    return bool(privacy.reach_m(place_m, np.zeros(1), observation, stamp_s)[0] > 0)
