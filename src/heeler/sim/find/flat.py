"""A map with furniture added, and the places where someone may sit, stand or lie."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.errors import InputError
from heeler.core.grid import FREE, OCCUPIED, UNKNOWN, Grid
from heeler.core.kinematics import Pose
from heeler.planning.routes import Roadmap

Posture = Literal["standing", "sitting", "lying"]

FLOOR_PER_SET_M2, MOST_SETS = 70.0, 6
TRIES = 60
MOST_CELLS = 100_000  # To draw places from. A warehouse's are thinned.
LEEWAY_M = 0.12  # People are only put where a robot this much wider on each side could reach them.
REACHED_WITHIN_M = 0.95


class Piece(NamedTuple):
    """Its back is against a wall, unless it stands free. Seats are ahead of its back and to the left."""

    name: str
    depth_m: float
    width_m: float
    is_tall: bool = False  # It blocks the camera too.
    stands_free: bool = False
    seats: tuple[tuple[Posture, float, float], ...] = ()


PIECES = (
    Piece("bed", 1.1, 2.0, seats=(("sitting", 0.85, 0.0), ("lying", 0.65, 0.0))),
    Piece("sofa", 0.85, 1.9, seats=(("sitting", 0.55, -0.5), ("sitting", 0.55, 0.5), ("lying", 0.5, 0.0))),
    Piece("table", 0.8, 1.2, stands_free=True, seats=(("sitting", 1.05, 0.0), ("sitting", -0.25, 0.0))),
    Piece("counter", 0.6, 1.8, seats=(("standing", 0.9, 0.0),)),
    Piece("desk", 0.6, 1.2, seats=(("sitting", 0.9, 0.0),)),
    Piece("armchair", 0.8, 0.8, seats=(("sitting", 0.5, 0.0),)),
    Piece("wardrobe", 0.6, 1.2, is_tall=True),
    Piece("shelf", 0.35, 0.9, is_tall=True),
)
BOX = Piece("box", 0.4, 0.4, stands_free=True)  # Left about since the map was made.
BOXES_PER_SET = 2


class Seat(NamedTuple):
    pose: Pose
    posture: Posture


@dataclass(frozen=True, eq=False)
class Flat:
    mapped: Grid  # As a lidar would have mapped it: the inside of furniture is unknown.
    solid: Grid  # What the lidar and the body meet.
    opaque: Grid  # What blocks the camera.
    seats: tuple[Seat, ...]
    radius_m: float
    _cells: dict[tuple[float, float], tuple[Ints, Ints]] = field(default_factory=dict, init=False)

    @cached_property
    def roadmap(self) -> Roadmap:
        return Roadmap(self.solid, self.radius_m + LEEWAY_M, self.radius_m + 0.5, is_nudged=True)

    def can_reach(self, place_m: Floats) -> bool:
        nodes = self.roadmap.tree.query_ball_point(place_m, REACHED_WITHIN_M)
        return bool(len(nodes) and self.opaque.sees(place_m, self.roadmap.points_m[nodes]).any())

    def by_a_wall_m(self, rng: np.random.Generator) -> Floats:
        """Where a coat, a plant or a picture might be: against a wall or furniture, and in no doorway."""
        for _ in range(20):
            place_m = self.anywhere_m(rng, 0.05, 0.12)
            if (
                self.roadmap.clearance_m[
                    self.roadmap.tree.query(place_m, 20)[1].clip(max=len(self.roadmap.points_m) - 1)
                ].max()
                > 0.55
            ):
                break
        return place_m

    def anywhere_m(self, rng: np.random.Generator, least_m: float, most_m: float = math.inf) -> Floats:
        """A place on the floor that the robot could come up to, so far from whatever is solid."""
        if (least_m, most_m) not in self._cells:
            clearance_m = self.solid.clearance_m
            cells = np.flatnonzero((clearance_m >= least_m) & (clearance_m <= most_m))
            self._cells[least_m, most_m] = np.divmod(
                cells[:: 1 + len(cells) // MOST_CELLS], clearance_m.shape[1]
            )
        rows, columns = self._cells[least_m, most_m]
        for cell in rng.permutation(len(rows))[:2000]:
            if self.can_reach(place_m := self.solid.centres_m(rows[cell], columns[cell])[0]):
                return place_m
        raise InputError("The map has too little free space for a person and the robot.")


def furnish(grid: Grid, radius_m: float, rng: np.random.Generator) -> Flat:
    """No piece shuts the robot out of anywhere. One that fits nowhere is left out."""
    grid = grid.known_part()
    fitter = _Fitter(grid, radius_m + LEEWAY_M, rng)
    sets = min(
        MOST_SETS, max(1, round(np.count_nonzero(grid.cells == FREE) * grid.cell_m**2 / FLOOR_PER_SET_M2))
    )
    furniture, tall, seats = np.zeros_like(grid.blocked), np.zeros_like(grid.blocked), []
    for piece in PIECES * sets:
        for back, cells in fitter.fit(piece):
            furniture |= cells
            tall |= cells & piece.is_tall
            seats += [Seat(back.compose(Pose(x_m, y_m)), posture) for posture, x_m, y_m in piece.seats]
    for _ in range(BOXES_PER_SET * sets):
        list(fitter.fit(BOX))
    mapped = grid.occupying(furniture)
    mapped.cells[ndimage.binary_erosion(furniture, iterations=1)] = UNKNOWN
    flat = Flat(mapped, fitter.solid, grid.occupying(tall), (), radius_m)
    usable = tuple(seat for seat in seats if flat.can_reach(seat.pose.position_m))
    return Flat(flat.mapped, flat.solid, flat.opaque, usable, radius_m)


def small_flat() -> Grid:
    """Three rooms, a kitchen and a bathroom off a hallway, 11 m by 8 m."""
    cells = np.full((164, 224), UNKNOWN, np.int8)
    cells[2:-2, 2:-2] = FREE
    walls_m: list[tuple[float, ...]] = [
        (0, 0, 11, 0),
        (0, 8, 11, 8),
        (0, 0, 0, 8),
        (11, 0, 11, 8),
        (5, 0, 5, 8),
        (5, 3.2, 11, 3.2),
    ]
    walls_m += [(5, 4.6, 11, 4.6), (8.6, 0, 8.6, 3.2), (9, 4.6, 9, 8), (0, 5, 5, 5)]
    doors_m: list[tuple[float, ...]] = [
        (5, 3.4, 5, 4.4),
        (6, 3.2, 6.9, 3.2),
        (9.2, 3.2, 10.1, 3.2),
        (7, 4.6, 7.9, 4.6),
    ]
    doors_m += [(9.5, 4.6, 10.4, 4.6), (3.2, 5, 4.4, 5)]
    for lines_m, kind in ((walls_m, OCCUPIED), (doors_m, FREE)):
        for left, bottom, right, top in np.round(np.array(lines_m) * 20).astype(int) + 1:
            cells[bottom : top + 2, left : right + 2] = kind
    return Grid(cells, 0.05)


class _Fitter:
    def __init__(self, grid: Grid, radius_m: float, rng: np.random.Generator) -> None:
        self._walls, self._radius_m, self._rng = grid, radius_m, rng
        self.solid = grid
        self._drivable = self._main_part(grid)
        if not self._drivable.any():
            raise InputError(f"The map has no free space that is {2 * radius_m:.1f} m wide.")
        self._places_m = grid.centres_m(*np.nonzero(self._drivable))
        self._kept_free = np.zeros_like(self._drivable)

    def fit(self, piece: Piece) -> Iterator[tuple[Pose, Flags]]:
        """Where its back is and the cells that it covers, if it fits."""
        half_m = piece.width_m / 2
        corners_m = np.array(
            [[0.08, -half_m], [piece.depth_m, -half_m], [piece.depth_m, half_m], [0.08, half_m]]
        )
        front_m = corners_m + np.array([[0, 0], [0.8, 0], [0.8, 0], [0, 0]])
        for _ in range(TRIES):
            if (back := self._draw_back(piece)) is None:
                continue
            front = self.solid.within([back.to_parent(front_m).tolist()])
            if (front & self.solid.blocked).any():
                continue
            flush_m = corners_m - np.array([[0.08, 0], [0, 0], [0, 0], [0.08, 0]])
            cells = self.solid.within([back.to_parent(flush_m).tolist()]) & ~self.solid.blocked
            if not (cells & self._kept_free).any() and self._take(cells):
                self._kept_free |= front
                yield back, cells
                return

    def _draw_back(self, piece: Piece) -> Pose | None:
        x_m, y_m = self._places_m[self._rng.integers(len(self._places_m))]
        yaw_rad = self._walls.origin.yaw_rad + self._rng.integers(4) * math.pi / 2
        if piece.stands_free:
            return Pose(x_m, y_m, yaw_rad)
        # Three rays, so that it stands along a wall and not across a door.
        sides = Pose(x_m, y_m, yaw_rad).to_parent(np.array([[0, -0.45], [0, 0], [0, 0.45]]) * piece.width_m)
        behind_m = [self._walls.cast(side_m, np.array([yaw_rad + math.pi]), 4.0)[0] for side_m in sides]
        if not max(behind_m) < min(behind_m) + 0.08:
            return None
        return Pose(x_m, y_m, yaw_rad).compose(Pose(-min(behind_m)))

    def _take(self, cells: Flags) -> bool:
        solid = self.solid.occupying(cells)
        drivable = self._main_part(solid)
        cut_off = self._drivable & ~drivable & (solid.clearance_m >= self._radius_m)
        if not drivable.any() or cut_off.sum() * solid.cell_m**2 > 0.02:
            return False
        self.solid, self._drivable = solid, drivable
        return True

    def _main_part(self, grid: Grid) -> Flags:
        count, parts = cv2.connectedComponents(
            (grid.clearance_m >= self._radius_m).view(np.uint8), connectivity=4
        )
        return parts == 1 + np.bincount(parts.ravel(), minlength=count + 1)[1:].argmax()
