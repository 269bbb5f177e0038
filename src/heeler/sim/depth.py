"""A small depth picture of the floor's heights and of people as cylinders, cheap enough for every tick."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numba import njit

from heeler.core.arrays import Floats, Ints
from heeler.core.camera import Camera
from heeler.core.grid import cast_at_circles
from heeler.core.kinematics import Pose
from heeler.core.observation import DepthImage, Intrinsics, Mount
from heeler.sim.flaws import CLEAN, Flaws
from heeler.sim.floor_plan import WALL_M
from heeler.sim.storey import Storey
from heeler.sim.walkers import BODY_RADIUS_M

PERSON_M = 1.7
STEP_M = 0.02  # Between the samples of the floor along a bearing.
TILT_STEP_RAD = 0.002  # A third of a pixel.
EDGE_M = 0.2


@dataclass(frozen=True)
class DepthCamera:
    field_of_view_rad: float = math.radians(70)
    width_px: int = 128
    height_px: int = 96
    mount: Mount = Mount(z_m=1.0, pitch_rad=0.1)  # noqa: RUF009
    nearest_m: float = 0.2
    farthest_m: float = 6.0
    noise_per_m2: float = 0.002  # A stereo camera's error grows with the square of the depth.

    @cached_property
    def camera(self) -> Camera:
        focal_px = self.width_px / 2 / math.tan(self.field_of_view_rad / 2)
        lens = Intrinsics(focal_px, focal_px, (self.width_px - 1) / 2, (self.height_px - 1) / 2)
        return Camera(lens, self.mount, self.width_px, self.height_px, knows_floor=True)

    def look(
        self,
        pose: Pose,
        storey: Storey,
        people_m: Floats,
        rng: np.random.Generator,
        flaws: Flaws = CLEAN,
        tilt_rad: float = 0.0,
    ) -> DepthImage:
        """`tilt_rad` is how far it points below its stated mount."""
        bearings_rad, fan_of_ray, slopes, spreads = _fans(self, round(tilt_rad / TILT_STEP_RAD))
        eye, grid = pose.compose(self.mount.pose._replace(yaw_rad=0.0)), storey.grid
        column, row = grid.to_cells(eye.position_m)
        ranges_m = _trace(
            storey.heights_m,
            complex(column, row),
            np.exp(1j * (bearings_rad + eye.yaw_rad - grid.origin.yaw_rad)) / grid.cell_m,
            cast_at_circles(eye.to_local(people_m), BODY_RADIUS_M, bearings_rad),
            fan_of_ray,
            slopes,
            self.mount.z_m,
            self.farthest_m * spreads.max(),
        )
        depths_m = (ranges_m / spreads).reshape(self.height_px, self.width_px)
        return self.measure(depths_m, rng.standard_normal(depths_m.shape, np.float32), rng, flaws)

    def measure(self, depths_m: Floats, noise: Floats, rng: np.random.Generator, flaws: Flaws) -> DepthImage:
        """True depths as this camera reports them, given unit noise for each pixel."""
        depths_m = np.where((depths_m >= self.nearest_m) & (depths_m <= self.farthest_m), depths_m, 0)
        if flaws.mixed_share:
            _fly(depths_m, flaws.mixed_share, rng)
        millimetres = (
            1000 * depths_m * (1 + flaws.depth_noise_gain * self.noise_per_m2 * depths_m * noise) + 0.5
        )
        return DepthImage(millimetres.astype(np.uint16), self.camera.intrinsics, mount=self.mount)


def _fly(depths_m: Floats, share: float, rng: np.random.Generator) -> None:
    """Flying pixels: some of those at an upright edge land anywhere between its two sides."""
    left_m, right_m = depths_m[:, :-1], depths_m[:, 1:]
    jumps_m = left_m - right_m
    rows, columns = np.nonzero((np.abs(jumps_m) > EDGE_M) & (left_m * right_m > 0))
    amounts = rng.random(len(rows)) * (rng.random(len(rows)) < share)
    right_m[rows, columns] += amounts * jumps_m[rows, columns]


@lru_cache(maxsize=64)
def _fans(optics: DepthCamera, tilt_steps: int) -> tuple[Floats, Ints, Floats, Floats]:
    """Rays of nearly one bearing share a cut through the world."""
    camera = replace(optics, mount=tilted(optics.mount, tilt_steps * TILT_STEP_RAD)).camera
    rows, columns = np.mgrid[: optics.height_px, : optics.width_px].reshape(2, -1)
    rays = camera.rays(np.column_stack([columns, rows]).astype(float))
    spacing_rad = 0.5 / camera.intrinsics.fx_px
    spreads = np.hypot(rays[:, 0], rays[:, 1])
    fans, of_ray = np.unique(np.round(np.arctan2(rays[:, 1], rays[:, 0]) / spacing_rad), return_inverse=True)
    return fans * spacing_rad, of_ray, rays[:, 2] / spreads, spreads


def tilted(mount: Mount, tilt_rad: float) -> Mount:
    return replace(mount, pitch_rad=mount.pitch_rad + tilt_rad)


@njit(cache=True)
def _trace(
    heights_m: Floats,
    eye_cells: complex,
    cells_per_m: Floats,
    to_people_m: Floats,
    fan_of_ray: Ints,
    slopes: Floats,
    eye_z_m: float,
    most_m: float,
) -> Floats:
    """How far over the floor each ray runs."""
    cuts = [
        _cut(heights_m, eye_cells, cells_per_m[fan], to_people_m[fan], most_m)
        for fan in range(len(to_people_m))
    ]
    ranges_m = np.full(len(slopes), np.inf)
    for ray, slope in enumerate(slopes):
        cut = cuts[fan_of_ray[ray]]
        for i in range(len(cut) - 1):
            (start_m, top_m), end_m = cut[i], cut[i + 1][0]
            if eye_z_m + slope * start_m <= top_m:
                ranges_m[ray] = start_m
                break
            if eye_z_m + slope * end_m <= top_m:
                ranges_m[ray] = (top_m - eye_z_m) / slope
                break
    return ranges_m


@njit(cache=True)
def _cut(
    heights_m: Floats, eye_cells: complex, cells_per_m: complex, person_m: float, most_m: float
) -> list[tuple[float, float]]:
    """The range at which each level stretch starts, and its height."""
    cut = [(0.0, 0.0)]
    for step in range(1, int(most_m / STEP_M)):
        range_m, top_m = step * STEP_M, WALL_M
        cell = eye_cells + cells_per_m * range_m
        if 0 <= cell.imag < heights_m.shape[0] and 0 <= cell.real < heights_m.shape[1]:
            top_m = heights_m[int(cell.imag), int(cell.real)]
        if top_m <= 0 and person_m <= range_m < person_m + BODY_RADIUS_M:
            top_m += PERSON_M
        if top_m != cut[-1][1]:
            cut.append((range_m - STEP_M / 2, top_m))
        if top_m >= WALL_M:
            break
    cut.append((most_m, 0.0))
    return cut
