"""A drawn camera picture of the flat, and a detector that knows where people were drawn."""

import math

import numpy as np
from numba import njit

from heeler.core import boxes
from heeler.core.arrays import Floats, Pixels
from heeler.core.boxes import Box
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose
from heeler.core.observation import ColourImage, Intrinsics, Mount
from heeler.perception.detector import Detections
from heeler.sim.demo import flat
from heeler.sim.demo.figure import HEIGHT_M, WIDTH_M, draw_figure
from heeler.sim.walkers import SWING_M
from heeler.sim.world import Images, World

WIDTH_PX, HEIGHT_PX, FOCAL_PX, EYE_M = 640, 480, 340.0, 0.75
LENS = Intrinsics(FOCAL_PX, FOCAL_PX, (WIDTH_PX - 1) / 2, (HEIGHT_PX - 1) / 2)
SLOPES = (LENS.cx_px - np.arange(WIDTH_PX)) / FOCAL_PX
CEILING_M = 2.6
WALL, CEILING, FLOOR = (214.0, 226.0, 233.0), (243.0, 245.0, 246.0), (132.0, 170.0, 205.0)
NEAREST_M = 0.35
LEAST_SHOWN = 0.5  # Of a person's width, to be detected.


class DrawnCamera:
    """Also a `Detector`, as the shipped one knows photographs and not drawings."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._solids = rng, flat.solids()
        self._layers = Grid((self._solids == 1).astype(np.int8), flat.CELL_M), flat.floor_plan()
        self._heights_m = np.array([0.0, CEILING_M, *(height_m for _, height_m, _ in flat.FURNITURE)])
        self._colours = np.array([FLOOR, WALL, *(colour for *_, colour in flat.FURNITURE)], dtype=float)
        self._boxes: Floats = np.empty((0, 4))

    def film(self, world: World) -> None:
        """From now on the world gives this camera's images in place of its sightings."""

        def render(pose: Pose, tilt_rad: float, people_m: Floats) -> Images:
            return self.look(pose, tilt_rad, people_m, world.walkers.swings_m / SWING_M), None

        world.renderer = render

    def look(self, pose: Pose, tilt_rad: float, people_m: Floats, strides: Floats) -> ColourImage:
        """`strides` are how far each person's left leg has swung, from -1 to 1."""
        pixels = np.empty((HEIGHT_PX, WIDTH_PX, 3), np.uint8)
        horizon_px = round(HEIGHT_PX / 2 - FOCAL_PX * tilt_rad)  # A small tilt only shifts the image.
        rays = np.column_stack([np.ones(WIDTH_PX), SLOPES]) @ pose.rotation.T
        _paint_floor(pixels, horizon_px, pose.position_m, rays)
        for grid in self._layers:  # Walls, and then the furniture before them.
            depths_m = grid.cast(pose.position_m, np.arctan(SLOPES) + pose.yaw_rad, 30) / np.hypot(1, SLOPES)
            hits_m = pose.position_m + rays * (depths_m[:, None] + 1e-7)
            kinds = self._solids[tuple(grid.to_cells(hits_m).astype(int).T[::-1])]
            _paint_solids(pixels, horizon_px, depths_m, hits_m, self._heights_m[kinds], self._colours[kinds])
        self._paint_people(pixels, horizon_px, pose.to_local(people_m), strides, depths_m)
        return ColourImage(pixels, LENS, mount=Mount(z_m=EYE_M))

    def detect(self, image: Pixels, region: Box | None = None) -> Detections:
        x, y, w, h = region or (0, 0, WIDTH_PX, HEIGHT_PX)
        middles_px = self._boxes[:, :2] + self._boxes[:, 2:] / 2
        found = self._boxes[((middles_px >= (x, y)) & (middles_px <= (x + w, y + h))).all(axis=1)]
        found = boxes.clip(found + self._rng.normal(0, 0.7, found.shape), WIDTH_PX, HEIGHT_PX)
        return Detections(found, np.full(len(found), 0.9))

    def _paint_people(
        self, pixels: Pixels, horizon_px: int, local_m: Floats, strides: Floats, depths_m: Floats
    ) -> None:
        owners, outlines = np.full(WIDTH_PX, -1), {}
        for person in np.argsort(-local_m[:, 0]).tolist():
            ahead_m, left_m = local_m[person]
            if ahead_m < NEAREST_M or abs(left_m) > ahead_m + WIDTH_M:
                continue
            px_per_m = FOCAL_PX / ahead_m
            x_px, feet_px = LENS.cx_px - left_m * px_per_m, horizon_px - 0.5 + EYE_M * px_per_m
            offsets_m = np.abs(np.arange(WIDTH_PX) - x_px) / px_per_m
            hidden = (offsets_m < WIDTH_M) & (depths_m < ahead_m)
            before = pixels[:, hidden]
            draw_figure(pixels, person, (x_px, feet_px), px_per_m, strides[person])
            pixels[:, hidden] = before
            owners[(offsets_m <= WIDTH_M / 2) & ~hidden] = person
            size_px = WIDTH_M * px_per_m, HEIGHT_M * px_per_m
            outlines[person] = (x_px - size_px[0] / 2, feet_px - size_px[1], *size_px)
        shown = [box for person, box in outlines.items() if (owners == person).sum() >= LEAST_SHOWN * box[2]]
        self._boxes = boxes.clip(np.reshape(shown, (-1, 4)), WIDTH_PX, HEIGHT_PX)


@njit(cache=True)
def _paint_floor(pixels: Pixels, horizon_px: int, eye_m: Floats, rays: Floats) -> None:
    for row in range(horizon_px):
        for channel in range(3):
            pixels[row, :, channel] = CEILING[channel] * (1 - 0.12 * row / HEIGHT_PX)
    for row in range(horizon_px, HEIGHT_PX):
        depth_m = EYE_M * FOCAL_PX / (row + 0.5 - horizon_px)
        for column in range(WIDTH_PX):
            plank = int((eye_m[1] + rays[column, 1] * depth_m) * 4)
            piece = int((eye_m[0] + rays[column, 0] * depth_m) * 0.6 + plank * 0.37)
            light = 0.93 + 0.012 * ((plank * 5 + piece * 3) & 7) - 0.008 * min(depth_m, 12.0)
            for channel in range(3):
                pixels[row, column, channel] = FLOOR[channel] * light


@njit(cache=True)
def _paint_solids(
    pixels: Pixels, horizon_px: int, depths_m: Floats, hits_m: Floats, tops_m: Floats, colours: Floats
) -> None:
    for column in range(WIDTH_PX):
        px_per_m, top_m = FOCAL_PX / max(depths_m[column], 0.05), tops_m[column]
        off_x, off_y = np.abs((hits_m[column] / flat.CELL_M + 0.5) % 1 - 0.5)
        along_m = hits_m[column, 1 if off_x < off_y else 0]
        light = (1.0 if off_x < off_y else 0.88) - 0.01 * min(depths_m[column], 12.0)
        is_wall, is_seam = top_m == CEILING_M, along_m % 0.6 < 0.025
        first = max(0, math.ceil(horizon_px - (top_m - EYE_M) * px_per_m))
        for row in range(first, min(HEIGHT_PX, math.ceil(horizon_px + EYE_M * px_per_m))):
            z_m = EYE_M + (horizon_px - row) / px_per_m
            if is_wall:
                shade = 1.08 if z_m < 0.1 else 0.97 + 0.02 * z_m
            else:
                shade = 0.6 if z_m < 0.07 else 1.08 if z_m > top_m - 0.06 else 0.85 if is_seam else 1.0
            for channel in range(3):
                pixels[row, column, channel] = min(255.0, colours[column, channel] * light * shade)
