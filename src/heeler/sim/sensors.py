"""A camera that reports sightings as a detector would."""

import math
from dataclasses import dataclass

import numpy as np

from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.grid import Grid, cast_at_circles
from heeler.core.kinematics import Pose
from heeler.core.observation import Sighting
from heeler.sim.walkers import BODY_RADIUS_M

TARGET_LABEL = "target"
LOOK_NUMBERS = 16


@dataclass(frozen=True)
class SightingCamera:
    field_of_view_rad: float = math.radians(90)
    range_m: float = 7.0
    noise_m: float = 0.03
    noise_per_m: float = 0.01
    miss_share: float = 0.05
    false_alarms_per_frame: float = 0.02
    appearance_noise: float = 0.1  # On each number.
    knows_target: bool = True  # Whether it labels the target, as recognition by sight does.

    def in_sight(self, pose: Pose, grid: Grid, people_m: Floats) -> tuple[Ints, Flags]:
        """Who is within the field of view, and which of those nothing hides."""
        local_m = pose.to_local(people_m)
        ranges_m, bearings_rad = np.hypot(*local_m.T), np.arctan2(local_m[:, 1], local_m[:, 0])
        ahead = np.flatnonzero(
            (np.abs(bearings_rad) <= self.field_of_view_rad / 2) & (ranges_m <= self.range_m)
        )
        to_walls_m = grid.cast(pose.position_m, bearings_rad[ahead] + pose.yaw_rad, self.range_m)
        to_bodies_m = cast_at_circles(local_m, BODY_RADIUS_M, bearings_rad[ahead])
        return ahead, np.minimum(to_walls_m, to_bodies_m) >= ranges_m[ahead] - BODY_RADIUS_M - 1e-6

    def look(
        self, pose: Pose, grid: Grid, people_m: Floats, rng: np.random.Generator, looks: Floats | None = None
    ) -> list[Sighting]:
        """`looks` has a unit vector for each person, which their sightings then carry with noise."""
        local_m, (ahead, unhidden) = pose.to_local(people_m), self.in_sight(pose, grid, people_m)
        seen = ahead[unhidden & (rng.random(len(ahead)) >= self.miss_share)]
        spreads_m = self.noise_m + self.noise_per_m * np.hypot(*local_m[seen].T)[:, None]
        places_m = local_m[seen] + spreads_m * rng.standard_normal((len(seen), 2))
        sightings = [
            Sighting(
                x_m,
                y_m,
                TARGET_LABEL if person == 0 and self.knows_target else None,
                appearance=None if looks is None else rng.normal(looks[person], self.appearance_noise),
            )
            for person, (x_m, y_m) in zip(seen, places_m.tolist(), strict=True)
        ]
        for _ in range(rng.poisson(self.false_alarms_per_frame)):
            range_m, bearing_rad = (
                rng.uniform(0.5, self.range_m),
                rng.uniform(-0.5, 0.5) * self.field_of_view_rad,
            )
            sightings.append(Sighting(range_m * math.cos(bearing_rad), range_m * math.sin(bearing_rad)))
        return sorted(
            sightings, key=lambda sighting: sighting.y_m
        )  # The order must not give the target away.


def draw_looks(people: int, rng: np.random.Generator) -> Floats:
    looks = rng.normal(0.5, 1, (people, LOOK_NUMBERS))
    return looks / np.linalg.norm(looks, axis=1, keepdims=True)


def in_light(looks: Floats, light: tuple[float, float, float]) -> Floats:
    """Appearances under another light, which scales a third of their numbers by each of its colours."""
    gains = np.resize(light, looks.shape[1])
    return looks * gains / gains.mean()
