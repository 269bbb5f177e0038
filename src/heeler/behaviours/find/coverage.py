"""What the cameras have had in view during a search, and why not the rest."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from heeler.behaviours.find.home import Eye, Home
from heeler.behaviours.find.views import USED_SHARE, Views
from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.camera import Camera
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose
from heeler.core.observation import Observation
from heeler.core.search import Cause, Unsearched
from heeler.sensors.scan_motion import Placed
from heeler.sensors.sweep import Sweep
from heeler.world.state import WorldState

LOOK_EVERY_S = 0.19
LONGEST_LOOK_S = 0.5
BARE_BY_M, BARE_LEEWAY_RAD = 0.2, 0.08
SEEN_QUALITY = 0.3
LEAST_PATCH_M2 = 0.7
MOST_PATCHES = 20


class Coverage:
    def __init__(self, home: Home) -> None:
        self._home, self._looked_s, self.has_camera = home, -LOOK_EVERY_S, False
        self._is_seen = np.zeros(len(home.spots_m), bool)
        self.eyes: list[Eye] = []
        self.in_view: list[tuple[Ints, Floats]] = []  # For each eye, as `Home.seen_by` gives it.
        self._lidars: list[Eye] = []
        self.look_s = 0.0  # How long the newest look counts for; 0 at the ticks between looks.

    def update(
        self, world: WorldState, lidars: Iterable[Placed], pose: Pose, sight: Grid, now_s: float
    ) -> None:
        """All poses are on the map."""
        # A lidar that is mounted above the hips shows nobody.
        self._lidars = [_lidar_eye(each.sweep, each.pose) for each in lidars if self._home.config.people.legs]
        self.look_s = 0.0
        is_due = now_s - self._looked_s >= LOOK_EVERY_S and not world.crowd.blinded_by
        if not (is_due and (eyes := self._eyes(world.observation, pose))):
            return
        self.look_s, self._looked_s = min(now_s - self._looked_s, LONGEST_LOOK_S), now_s
        self.eyes, self.in_view = eyes, [self._home.seen_by(eye, sight) for eye in eyes]
        for spots, qualities in self.in_view:
            self._is_seen[spots[qualities >= SEEN_QUALITY]] = True

    def bare_spots(self, sight: Grid) -> Iterator[Ints]:
        """Where each lidar has just shown bare floor."""
        for eye in self._lidars:
            spots, qualities = self._home.seen_by(eye, sight, BARE_LEEWAY_RAD, -BARE_BY_M)
            yield spots[qualities > 0.5]

    def unsearched(
        self, views: Views, is_on_map: Flags, is_open: Flags, ran_out: bool
    ) -> tuple[Unsearched, ...]:
        """`is_on_map` marks the views to which the map has a way, and `is_open` those where it is free."""
        home, left = self._home, ~self._is_seen
        causes: dict[Cause, Flags] = {
            "private": home.is_private,
            "no_go": home.is_in_no_go(home.spots_m),
            "out_of_time": (is_open @ views.cover >= 1) & ran_out,
            "blocked": is_on_map @ views.cover >= 1,
            "unreachable": left,
        }
        patches = []
        for cause, spots in causes.items():
            patches += [
                self._describe(cause, patch)
                for patch in home.patches(left & spots)
                if len(patch) * home.spot_m**2 >= (0 if cause == "private" else LEAST_PATCH_M2)
            ]
            left = left & ~spots
        return tuple(sorted(patches, key=lambda patch: -patch.area_m2)[:MOST_PATCHES])

    def _describe(self, cause: Cause, spots: Ints) -> Unsearched:
        home, places_m = self._home, self._home.spots_m[spots]
        middle_m = places_m[np.hypot(*(places_m - places_m.mean(axis=0)).T).argmin()]
        x_m, y_m = middle_m.round(2).tolist()
        return Unsearched(cause, (x_m, y_m), home.name_of(middle_m), round(len(spots) * home.spot_m**2, 1))

    def _eyes(self, observation: Observation, pose: Pose) -> list[Eye]:
        config = self._home.config
        cameras = [Camera.of(image, config.camera) for image in observation.colours]
        eyes = [
            Eye(pose.compose(camera.mount.pose), USED_SHARE * camera.field_of_view_rad) for camera in cameras
        ]
        if not eyes and observation.sightings is not None:
            eyes = [Eye(pose, USED_SHARE * config.camera.field_of_view_rad)]
        self.has_camera |= bool(eyes)
        return eyes if self.has_camera else self._lidars


def _lidar_eye(sweep: Sweep, pose: Pose) -> Eye:
    """It looks everywhere but into the widest gap between its rays."""
    bearings_rad, (x_m, y_m, _) = sweep.bearings_rad, sweep.origin_m.tolist()
    gaps_rad = np.diff(bearings_rad, append=bearings_rad[0] + math.tau)
    widest = int(gaps_rad.argmax())
    middle_rad = float(bearings_rad[widest] + gaps_rad[widest] / 2 + math.pi)
    return Eye(pose.compose(Pose(x_m, y_m, middle_rad)), max(math.tau - float(gaps_rad[widest]), 0.1))
