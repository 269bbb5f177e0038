"""Occupancy grids, and rays cast through them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.kinematics import Pose

FREE, OCCUPIED, UNKNOWN = 0, 100, -1  # As in ROS.


@dataclass(frozen=True, eq=False)
class Grid:
    """`cells[row, column]`: columns run along the x of `origin`, rows along its y."""

    cells: Ints
    cell_m: float
    origin: Pose = Pose()  # noqa: RUF009

    @cached_property
    def blocked(self) -> Flags:
        return np.ascontiguousarray(self.cells != FREE)

    @cached_property
    def occupied(self) -> Flags:
        return np.ascontiguousarray(self.cells == OCCUPIED)

    @cached_property
    def clearance_m(self) -> Floats:
        """From each cell's centre to the nearest cell that is not free, or to the grid's edge."""
        clearance_m, window = np.zeros(self.cells.shape), _window(~self.blocked, 0)
        free = np.pad(~self.blocked[window], 1).view(np.uint8)
        cells = cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
        part_m = np.square(cells, out=clearance_m[window], dtype=float)  # In place, as maps are large.
        # The squares are whole numbers. OpenCV's last bits depend on its thread count.
        np.sqrt(np.rint(part_m, out=part_m), out=part_m)
        part_m -= 0.5
        np.maximum(part_m, 0, out=part_m)
        part_m *= self.cell_m
        return clearance_m

    @property
    def edge(self) -> Flags:
        """The cells that are not free, and touch one that is."""
        return self.blocked & (cv2.dilate((~self.blocked).view(np.uint8), np.ones((3, 3), np.uint8)) > 0)

    def known_part(self, finest_cell_m: float = 0.05, border_m: float = 0.5) -> "Grid":
        """Cut down to the free space and its border, with finer cells joined so that no wall is lost."""
        rows, columns = _window(self.cells == FREE, math.ceil(border_m / self.cell_m))
        origin = self.origin.compose(Pose(columns.start * self.cell_m, rows.start * self.cell_m))
        cells, factor = self.cells[rows, columns], max(1, round(finest_cell_m / self.cell_m))
        if factor > 1:
            block = np.ones((factor, factor), np.uint8)
            kinds = [
                cv2.dilate((cells == kind).view(np.uint8), block, anchor=(0, 0))[::factor, ::factor] > 0
                for kind in (OCCUPIED, UNKNOWN)
            ]
            cells = np.select(kinds, [np.int8(OCCUPIED), np.int8(UNKNOWN)], np.int8(FREE))
        return Grid(np.array(cells, np.int8), self.cell_m * factor, origin)

    def on_cells_of(self, other: "Grid") -> Flags:
        """Which cells of another grid are occupied in this one."""
        corners_m = other.centres_m(np.array([0, 0, 1]), np.array([0, 1, 0]))
        first, along, up = self.to_cells(corners_m) - 0.5
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        transform = np.column_stack([along - first, up - first, first])
        occupied = self.occupied.view(np.uint8)
        return cv2.warpAffine(occupied, transform, other.cells.shape[::-1], flags=flags) > 0

    def within(self, polygons_m: Sequence[Sequence[Sequence[float]]]) -> Flags:
        """Which cells the polygons touch."""
        cells = np.zeros(self.cells.shape, np.uint8)
        for corners_m in polygons_m:  # One by one, as OpenCV leaves out where two overlap.
            corners = np.floor(self.to_cells(np.array(corners_m, dtype=float))).clip(-1e6, 1e6)
            cv2.fillPoly(cells, [corners.astype(np.int32)], 1)
        return cells > 0

    def occupying(self, cells: Flags) -> "Grid":
        return Grid(np.where(cells, np.int8(OCCUPIED), self.cells), self.cell_m, self.origin)

    def to_cells(self, points_m: Floats) -> Floats:
        """Column and row, with fractions."""
        return self.origin.to_local(points_m) / self.cell_m

    def centres_m(self, rows: Ints, columns: Ints) -> Floats:
        return self.origin.to_parent((np.column_stack([columns, rows]) + 0.5) * self.cell_m)

    def clearance_at_m(self, points_m: Floats) -> Floats:
        columns, rows = np.floor(self.to_cells(points_m)).astype(int).T
        height, width = self.cells.shape
        return self.clearance_m[
            np.minimum(np.maximum(rows, 0), height - 1), np.minimum(np.maximum(columns, 0), width - 1)
        ]

    def is_occupied(self, points_m: Floats) -> Flags:
        """False beyond the grid's edge."""
        columns, rows = np.floor(self.to_cells(points_m)).astype(int).T
        height, width = self.cells.shape
        is_within = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        return is_within & (self.cells[rows * is_within, columns * is_within] == OCCUPIED)

    def cast(self, start_m: Floats, bearings_rad: Floats, most_m: float) -> Floats:
        """How far each ray runs before a cell that is not free; infinite beyond `most_m`."""
        return self._cast_at(self.blocked, True, start_m, bearings_rad, np.full(len(bearings_rad), most_m))

    def entries_m(self, start_m: Floats, bearings_rad: Floats, most_m: Floats) -> Floats:
        """How far each ray runs before an occupied cell; infinite beyond its own `most_m`."""
        return self._cast_at(self.occupied, False, start_m, bearings_rad, most_m)

    def _cast_at(
        self, flags: Flags, ends_at_edge: bool, start_m: Floats, bearings_rad: Floats, most_m: Floats
    ) -> Floats:
        column, row = self.to_cells(start_m)
        local_rad = bearings_rad - self.origin.yaw_rad
        return _cast(flags, ends_at_edge, column, row, local_rad, most_m / self.cell_m) * self.cell_m

    def sees(self, start_m: Floats, points_m: Floats, short_by_m: float = 0.0) -> Flags:
        """Whether only free cells lie on the way to each point, its last `short_by_m` aside."""
        x_m, y_m = (points_m - start_m).T
        ranges_m = np.hypot(x_m, y_m)
        return self.cast(start_m, np.arctan2(y_m, x_m), ranges_m.max(initial=0.0)) >= ranges_m - short_by_m


def _window(flags: Flags, border: int) -> tuple[slice, slice]:
    """The rows and columns that hold every flag, and a border."""
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(flags).view(np.uint8))
    return (
        slice(max(y - border, 0), y + max(height, 1) + border),
        slice(max(x - border, 0), x + max(width, 1) + border),
    )


@njit(cache=True, error_model="numpy")
def _cast(
    blocked: Flags, ends_at_edge: bool, x: float, y: float, bearings_rad: Floats, most: Floats
) -> Floats:
    """Walks each ray from one cell border to the next (Amanatides and Woo). Lengths are in cells."""
    lengths = np.full(len(bearings_rad), np.inf)
    for ray in range(len(bearings_rad)):
        cos, sin = math.cos(bearings_rad[ray]), math.sin(bearings_rad[ray])
        column, row, length = math.floor(x), math.floor(y), 0.0
        per_column, per_row = 1 / max(abs(cos), 1e-12), 1 / max(abs(sin), 1e-12)
        next_column = (column + 1 - x if cos > 0 else x - column) * per_column
        next_row = (row + 1 - y if sin > 0 else y - row) * per_row
        while length <= most[ray]:
            is_within = 0 <= row < blocked.shape[0] and 0 <= column < blocked.shape[1]
            if blocked[row, column] if is_within else ends_at_edge:
                lengths[ray] = length
                break
            if next_column < next_row:
                length, next_column, column = (
                    next_column,
                    next_column + per_column,
                    column + (1 if cos > 0 else -1),
                )
            else:
                length, next_row, row = next_row, next_row + per_row, row + (1 if sin > 0 else -1)
    return lengths


@njit(cache=True)
def cast_at_circles(centres_m: Floats, radius_m: float, bearings_rad: Floats) -> Floats:
    """How far each ray from the origin runs before it enters a circle."""
    lengths_m = np.full(len(bearings_rad), np.inf)
    for ray in range(len(bearings_rad)):
        cos, sin = math.cos(bearings_rad[ray]), math.sin(bearings_rad[ray])
        for circle in range(len(centres_m)):
            across_m = centres_m[circle, 1] * cos - centres_m[circle, 0] * sin
            if abs(across_m) < radius_m:
                along_m = centres_m[circle, 0] * cos + centres_m[circle, 1] * sin
                entry_m = along_m - math.sqrt(radius_m**2 - across_m**2)
                if 0 < entry_m < lengths_m[ray]:
                    lengths_m[ray] = entry_m
    return lengths_m
