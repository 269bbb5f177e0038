"""A map made ready for searching: where the robot may drive, and where a person may be."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit
from scipy.ndimage import minimum_filter1d
from scipy.spatial import KDTree

from heeler.behaviours.find.detail import coarsening, working_grid
from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.config import Config
from heeler.core.errors import InputError
from heeler.core.grid import FREE, OCCUPIED, UNKNOWN, Grid
from heeler.core.kinematics import Pose
from heeler.core.search import Marks
from heeler.planning.routes import NODE_SPACING_M, Roadmap

SPOT_M, MOST_SPOTS = 0.25, 16_000
SPECK_M2 = 0.05  # Mapping leaves cells unknown that no beam happened to cross.
SLACK_M = 0.05  # Beyond the guard's margin, as it remembers walls a little thicker than they are.
COMFORT_M = 0.45
ZONE_BERTH_M = 0.1  # Routes keep this much further from a zone than from a wall.
FADES_BY = 1.5  # Of the view range, where nobody is seen any more.
BODY_DEPTH_M = 0.65
RAYS_PER_RAD = 50
FURNITURE_DEPTH_M, SEAT_WITHIN_M = 0.2, 0.6
SEAT_WEIGHT = 4.0  # Against as much floor.
NAMED_WITHIN_M = 4.0
EXIT_WITHIN_M = 10.0


class Eye(NamedTuple):
    pose: Pose
    field_of_view_rad: float


class Home:
    """The floor is cut into spots. Someone on a sofa or a bed counts as at the nearest one."""

    def __init__(
        self, config: Config, occupancy: Grid, marks: Marks, no_go: Grid | None, private: Grid | None
    ) -> None:
        self.config, self.marks, self.no_go, self.private = config, marks, no_go, private
        self.grid = grid = _without_specks(working_grid(occupancy))
        body = config.robot.footprint
        self.radius_m = body.half_width_m + body.rounding_m + config.guard.margin_m + SLACK_M
        self.opaque = grid.occupying(private.on_cells_of(grid)) if private else grid  # To every sensor.

        area_m2 = np.count_nonzero(grid.cells == FREE) * grid.cell_m**2
        stride = max(1, round(max(SPOT_M, math.sqrt(area_m2 / MOST_SPOTS)) / grid.cell_m))
        self.lattice = np.nonzero(grid.clearance_m[::stride, ::stride] >= 0.07)
        self.spots_m = grid.centres_m(self.lattice[0] * stride, self.lattice[1] * stride)
        if not len(self.spots_m):
            raise InputError("The map has no free space to search.")
        self.spot_m, self.tree = stride * grid.cell_m, KDTree(self.spots_m, balanced_tree=False)
        self.is_private = self.is_in_private(self.spots_m)
        self.floor_shares = self._floor_shares(stride)

        drivable = self._drivable()
        self.zone_edges_m = grid.centres_m(*np.nonzero(drivable.edge & ~grid.blocked))
        self.coarsening = coarsening(area_m2, self.radius_m, grid.cell_m)
        self.roadmap = Roadmap(
            drivable,
            self.radius_m,
            self.radius_m + COMFORT_M,
            spacing_m=self.coarsening * NODE_SPACING_M,
            every_part=True,
            is_nudged=True,
        )
        self.spot_steps_m, self.spot_nodes = self.roadmap.tree.query(self.spots_m)

    def is_in_private(self, points_m: Floats) -> Flags:
        return self.private.is_occupied(points_m) if self.private else np.zeros(len(points_m), bool)

    def is_in_no_go(self, points_m: Floats) -> Flags:
        return self.no_go.is_occupied(points_m) if self.no_go else np.zeros(len(points_m), bool)

    def is_in_zone(self, robot_m: Floats) -> bool:
        """Whether the robot's body reaches into a zone or its berth."""
        body, point_m = self.config.robot.footprint, robot_m[None]
        is_on_edge = (np.hypot(*(self.zone_edges_m - robot_m).T) < body.half_width_m + body.rounding_m).any()
        return bool(is_on_edge or self.is_in_private(point_m)[0] or self.is_in_no_go(point_m)[0])

    def exit_m(self, robot_m: Floats) -> Floats | None:
        """The nearest roomy place outside the zones that lies in a straight line from the robot."""
        roadmap = self.roadmap
        nodes = np.array(roadmap.tree.query_ball_point(robot_m, EXIT_WITHIN_M, return_sorted=True), int)
        nodes = nodes[roadmap.clearance_m[nodes] >= self.radius_m + ZONE_BERTH_M]
        nodes = nodes[self.grid.sees(robot_m, roadmap.points_m[nodes])]
        if not len(nodes):
            return None
        apart_m = np.hypot(*(roadmap.points_m[nodes] - robot_m).T)
        # A pocket that the zones cut off is the last resort.
        return roadmap.points_m[nodes[np.argmin(apart_m + EXIT_WITHIN_M * ~roadmap.is_main[nodes])]]

    def seen_by(
        self, eye: Eye, sight: Grid | None = None, leeway_rad: float = 0.04, past_m: float = BODY_DEPTH_M
    ) -> tuple[Ints, Floats]:
        """The spots in view, and how well each shows, from 0 to 1.

        `sight` also holds what the map lacks, and the eye sees `past_m` into that, as it may be the person.
        What shows only within `leeway_rad` of an edge does not count.
        """
        range_m, (x_m, y_m, yaw_rad) = self.config.find.view_range_m, map(float, eye.pose)
        count, place_m = math.ceil(RAYS_PER_RAD * eye.field_of_view_rad), eye.pose.position_m
        bearings_rad = yaw_rad + ((np.arange(count) + 0.5) / count - 0.5) * eye.field_of_view_rad
        depths_m = self.grid.cast(place_m, bearings_rad, FADES_BY * range_m)
        if sight:
            depths_m = np.minimum(depths_m, sight.cast(place_m, bearings_rad, FADES_BY * range_m) + past_m)
        depths_m = minimum_filter1d(depths_m, 1 + 2 * round(leeway_rad * RAYS_PER_RAD))
        return _seen(
            self.spots_m, self.is_private, x_m, y_m, yaw_rad, eye.field_of_view_rad, depths_m, range_m
        )

    def name_of(self, place_m: Floats) -> str | None:
        """The nearest named place, with those in the same room before those behind a wall."""
        if not self.marks.places:
            return None
        places_m = np.array([place[:2] for place in self.marks.places.values()])
        spot_m = self.spots_m[self.tree.query(place_m)[1]]
        apart_m = np.hypot(*(places_m - place_m).T) * np.where(self.grid.sees(spot_m, places_m, 0.5), 1, 2.5)
        return list(self.marks.places)[apart_m.argmin()] if apart_m.min() < NAMED_WITHIN_M else None

    def patches(self, spots: Flags) -> Iterator[Ints]:
        """Each group of these spots that touch."""
        rows, columns = self.lattice
        cells = np.zeros((rows.max() + 1, columns.max() + 1), np.uint8)
        cells[rows[spots], columns[spots]] = 1
        count, labels = cv2.connectedComponents(cells, connectivity=4)
        groups = labels[rows, columns]
        return (np.flatnonzero(groups == group) for group in range(1, count))

    def _floor_shares(self, stride: int) -> Floats:
        """Each spot's share of the time that people spend anywhere, going by the map alone.

        Furniture shows as thick blocks, or as unknown cells that walls enclose.
        """
        grid = self.grid
        _, parts = cv2.connectedComponents(
            np.pad(grid.cells == UNKNOWN, 1, constant_values=True).view(np.uint8), connectivity=4
        )
        is_enclosed = (parts != parts[0, 0])[1:-1, 1:-1] & grid.blocked
        del parts  # Maps are large.
        depths = cv2.distanceTransform(
            np.pad(is_enclosed, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
        )
        depths_m = (depths[1:-1:stride, 1:-1:stride] - 0.5) * grid.cell_m
        rows, columns = np.nonzero(depths_m >= FURNITURE_DEPTH_M)
        apart_m, spots = self.tree.query(grid.centres_m(rows * stride, columns * stride))
        seats = np.bincount(spots[apart_m < SEAT_WITHIN_M], minlength=len(self.spots_m))
        weights = 1 + SEAT_WEIGHT * np.minimum(seats, 3)
        return weights / weights.sum()

    def _drivable(self) -> Grid:
        """The map, with the zones and a berth round them drawn in."""
        grid = self.grid
        if not (zones := [zone.on_cells_of(grid) for zone in (self.no_go, self.private) if zone]):
            return grid
        side = 2 * round(ZONE_BERTH_M / grid.cell_m) + 1
        forbidden = np.logical_or.reduce(zones).view(np.uint8)
        return grid.occupying(cv2.dilate(forbidden, np.ones((side, side), np.uint8)) > 0)


def zone_of(
    occupancy: Grid, painted: Grid | None, polygons_m: tuple[tuple[tuple[float, float], ...], ...]
) -> Grid | None:
    """One grid for a painted mask and the polygons that were marked."""
    if not polygons_m:
        return painted
    cells = occupancy.within(polygons_m) | (painted.on_cells_of(occupancy) if painted else False)
    return Grid(cells * np.int8(OCCUPIED), occupancy.cell_m, occupancy.origin)


def _without_specks(grid: Grid) -> Grid:
    _, labels, sizes, _ = cv2.connectedComponentsWithStats((grid.cells != FREE).view(np.uint8))
    is_speck = sizes[:, cv2.CC_STAT_AREA] * grid.cell_m**2 <= SPECK_M2
    is_speck[labels[grid.cells == OCCUPIED]] = False
    return Grid(
        np.where(is_speck[labels] & (grid.cells == UNKNOWN), np.int8(FREE), grid.cells),
        grid.cell_m,
        grid.origin,
    )


@njit(cache=True)
def _seen(
    spots_m: Floats,
    is_private: Flags,
    x_m: float,
    y_m: float,
    yaw_rad: float,
    field_of_view_rad: float,
    depths_m: Floats,
    range_m: float,
) -> tuple[Ints, Floats]:
    spots, qualities, count = np.empty(len(spots_m), np.int64), np.empty(len(spots_m)), 0
    cos, sin, farthest_m = math.cos(yaw_rad), math.sin(yaw_rad), FADES_BY * range_m
    for spot in range(len(spots_m)):
        dx_m, dy_m = spots_m[spot, 0] - x_m, spots_m[spot, 1] - y_m
        if dx_m**2 + dy_m**2 >= farthest_m**2 or is_private[spot]:
            continue
        share = math.atan2(dy_m * cos - dx_m * sin, dx_m * cos + dy_m * sin) / field_of_view_rad + 0.5
        apart_m = math.sqrt(dx_m**2 + dy_m**2)
        if 0 <= share < 1 and apart_m <= depths_m[int(share * len(depths_m))]:
            spots[count], qualities[count] = spot, min(1.0, (farthest_m - apart_m) / (farthest_m - range_m))
            count += 1
    return spots[:count].copy(), qualities[:count].copy()
