"""From a box in a picture to a place on the floor: by depth, or else by the camera's geometry."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.boxes import Box
from heeler.core.boxes3d import Box3d
from heeler.core.camera import Camera, depth_rays
from heeler.core.config import Config
from heeler.core.observation import DepthImage, Sighting
from heeler.perception.box3d import Cloud

WIDTH_PER_HEIGHT = 0.3
FACE_WIDTH_M = 0.17  # Of the cascade's square, which ends at the hairline.
EDGE_SHARE = 0.01  # A box that ends this near the picture's edge is cut off by it.
ANGLE_ERROR_RAD = 0.02
TILT_ERROR_RAD = 0.06
HOLES_AT_M = 1.5  # Where to take a ray without depth, to find its pixel in another camera.
TELLING_HOLES = 0.15  # Of the middle of a box.
SIZES = (0.35, 1.45)  # Of the usual height: from a toddler or someone lying, to someone tall with an arm up.


class Guess(NamedTuple):
    range_m: float
    relative_error: float


def join_guesses(guesses: Sequence[Guess]) -> tuple[float, float]:
    """The range and its spread."""
    ranges_m, errors = np.array(guesses).T
    range_m = float(np.exp(np.average(np.log(ranges_m), weights=errors**-2.0)))
    return range_m, 0.05 + range_m * float((errors**-2.0).sum() ** -0.5)


class Ranger:
    """Ranges the people in one colour picture. Depth need not be registered to it."""

    def __init__(self, camera: Camera, depths: Sequence[DepthImage], config: Config) -> None:
        self._camera, self._depths, self._config = camera, depths, config
        self._height_m = config.perception.person_height_m
        self._bodies: dict[Box, Box3d | None] = {}

    def body(self, box: Box) -> Box3d | None:
        if box not in self._bodies:
            body = self._cloud.box(box) if self._depths else None
            self._bodies[box] = None if body and self._is_backdrop(body, box) else body
        return self._bodies[box]

    def depth_range_m(self, box: Box) -> float | None:
        body = self.body(box)
        return math.dist(body[:2], self._camera.mount.pose[:2]) if body else None

    def locate(self, box: Box) -> Sighting:
        if body := self.body(box):
            return self._at(body, box=box, body=body, z_m=body.top_m if self._shows_top(box) else None)
        return self._sighting(*self._by_geometry(box), box=box)

    def could_be_target(self, box: Box) -> bool:
        return self.fits_a_person(box)

    def locate_face(self, box: Box) -> Sighting:
        if head := self.body(box):
            return self._at(head, box=box, z_m=head.top_m if self._shows_top(box) else None)
        top, _, left, right = self._rays(box)
        range_m = FACE_WIDTH_M / max(math.dist(left[:2], right[:2]), 1e-3)
        z_m = float(self._camera.mount.z_m + top[2] * range_m) if self._shows_top(box) else None
        return self._sighting(range_m, math.atan2(top[1], top[0]), 0.15 * range_m, box=box, z_m=z_m)

    def fits_a_person(self, box: Box) -> bool:
        """The ground-plane check: whether what stands in this box could be of a person's size."""
        least_m, most_m = (share * self._height_m for share in SIZES)
        (has_head, has_feet), eye_m = self._shows(box), self._camera.mount.z_m
        if body := self.body(box):
            return max(body[3:6]) <= most_m and (max(body[3:6]) >= least_m / 2 or not (has_head and has_feet))
        if not (self._camera.knows_floor and has_feet):
            return True
        head, feet, left, right = self._rays(box)
        extent = max(head[2] - feet[2], math.dist(left[:2], right[:2]))
        smallest_m, largest_m = (
            extent * eye_m / max(-feet[2] + error_rad, 1e-6)
            for error_rad in (TILT_ERROR_RAD, -TILT_ERROR_RAD)
        )
        return bool(smallest_m <= most_m and (largest_m >= least_m or not has_head))

    def _is_backdrop(self, body: Box3d, box: Box) -> bool:
        """At that range the box would hold a giant. If depth has holes in it, someone nearer made them."""
        head, feet, _, _ = self._rays(box)
        height_m = (head[2] - feet[2]) * math.dist(body[:2], self._camera.mount.pose[:2])
        return bool(height_m > SIZES[1] * self._height_m and self._cloud.hole_share(box) > TELLING_HOLES)

    @cached_property
    def _cloud(self) -> Cloud:
        clouds_m, holes_m = [], []
        for depth in self._depths:
            camera = Camera.of(depth, self._config.camera)
            rays, depths_m = depth_rays(depth, camera)
            clouds_m.append(rays * depths_m[:, None] + camera.mount.position_m)
            holes_m.append(rays[np.isnan(depths_m)] * HOLES_AT_M + camera.mount.position_m)
        return Cloud(self._camera, clouds_m, holes_m)

    def _at(self, body: Box3d, /, **details: Any) -> Sighting:
        x_m, y_m = body.x_m - self._camera.mount.x_m, body.y_m - self._camera.mount.y_m
        range_m = math.hypot(x_m, y_m)
        return self._sighting(range_m, math.atan2(y_m, x_m), 0.06 + 0.02 * range_m, **details)

    def _sighting(self, range_m: float, bearing_rad: float, spread_m: float, **details: Any) -> Sighting:
        cos, sin, mount = math.cos(bearing_rad), math.sin(bearing_rad), self._camera.mount
        axes_m = np.array([[cos, -sin], [sin, cos]]) * (spread_m, 0.05 + ANGLE_ERROR_RAD * range_m)
        x_m, y_m = mount.x_m + range_m * cos, mount.y_m + range_m * sin
        return Sighting(x_m, y_m, covariance_m2=axes_m @ axes_m.T, **details)

    def _rays(self, box: Box) -> Floats:
        """To the box's top, bottom, left and right, each a metre long over the floor."""
        x, y, w, h = box
        rays = self._camera.rays(
            np.array([[x + w / 2, y], [x + w / 2, y + h], [x, y + h / 2], [x + w, y + h / 2]])
        )
        return rays / np.hypot(rays[:, :1], rays[:, 1:2]).clip(min=1e-6)

    def _shows(self, box: Box) -> tuple[bool, bool]:
        """Whether the head and the feet are within the picture."""
        _, y, _, h = box
        return y > EDGE_SHARE * self._camera.height_px, y + h < (1 - EDGE_SHARE) * self._camera.height_px

    def _shows_top(self, box: Box) -> bool:
        return self._camera.knows_floor and self._shows(box)[0]

    def _by_geometry(self, box: Box) -> tuple[float, float, float]:
        """Joins what the width, the height, the feet and the head each say, where they show."""
        (head, feet, left, right), (has_head, has_feet) = self._rays(box), self._shows(box)
        camera = self._camera
        tall_m = self._height_m / max(head[2] - feet[2], 1e-3)
        wide_m = min(WIDTH_PER_HEIGHT * self._height_m / max(math.dist(left[:2], right[:2]), 1e-3), tall_m)
        guesses = [Guess(tall_m, 0.1) if has_head and has_feet else Guess(wide_m, 0.3)]
        if camera.knows_floor:
            for shows, rise_m, slope, error_m in (
                (has_feet, -camera.mount.z_m, feet[2], 0.01),
                (has_head and not has_feet, self._height_m - camera.mount.z_m, head[2], 0.12),
            ):
                if shows and rise_m * slope > 0:
                    error = math.hypot(ANGLE_ERROR_RAD / slope, error_m / rise_m)
                    guesses.append(Guess(rise_m / slope, error))
        (range_m, spread_m), middle = join_guesses(guesses), left + right
        return range_m, math.atan2(middle[1], middle[0]), spread_m
