"""Rays in three dimensions as a sweep: obstacles up to the robot's height, and the state of the floor."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from heeler.core.arrays import Floats, Ints
from heeler.core.config import Config
from heeler.sensors.ground import LEAD_IN_M, RINGS, Ground, ground_of, leeway_m, levelling
from heeler.sensors.sweep import DROP, FLOOR, NO_RETURN, RING_M, UNKNOWN, VIEW_EDGE, Sweep

LEAST_POINTS = 2  # One alone may be noise.
TAIL_RATIO = 2  # A ring with so many times fewer points than the next holds only the noise of that one.
LIMB_M = 0.6  # A stride puts a foot this far from the trunk.
HIGH_SHARE = 0.4  # Of the way up the view.
LYING_M = 0.45  # Nobody who lies on the floor is higher.
THIN_JUMP_M = 0.2  # A hit whose neighbours are both this much farther stands alone.
# Sound floor gives no return either when it is too near, too far, or met at too flat a slope.
NEAREST_RETURN_M, FARTHEST_RETURN_M, FLATTEST_RETURN = 0.7, 4.0, 0.15
WIDEST_HOLE_RINGS = 4
SILENT = -1.0  # As a ray's length: it should have given a return, and gave none.
OBSTACLE, OVERFLOWN = UNKNOWN, FLOOR + 1  # Kinds of ray, beside those that speak of the floor.
RANGE, X, Y, Z, TOP = range(5)


class Sectors(NamedTuple):
    """How rays fall into sectors of bearing."""

    of_ray: Ints
    bearings_rad: Floats
    spacing_rad: float
    slopes: Floats  # (sectors, 2), the least and greatest in each

    @classmethod
    def of(cls, rays: Floats, spacing_rad: float) -> "Sectors":
        numbers = np.round(np.arctan2(rays[:, 1], rays[:, 0]) / spacing_rad).astype(np.int64)
        first = numbers.min()
        is_used = np.bincount(numbers - first) > 0
        of_ray = (np.cumsum(is_used) - 1)[numbers - first]
        bearings_rad = (np.flatnonzero(is_used) + first) * spacing_rad
        return cls(of_ray, bearings_rad, spacing_rad, _slope_ranges(rays, of_ray, len(bearings_rad)))


def level(
    rays: Floats, lengths: Floats, sectors: Sectors, origin_m: Floats, config: Config
) -> tuple[Floats, Sectors, Ground]:
    """The rays and their sectors, turned so that the near floor is level, and the ground under them.

    Each return is at its ray (n, 3) times its length, which is NaN for a ray that says nothing.
    """
    count = len(sectors.bearings_rad)
    step_m = float(config.guard.step_m)
    points_m = rays * np.where(lengths > 0, lengths, np.nan)[:, None]
    rotation = levelling(points_m, sectors.of_ray, count, origin_m, step_m)
    ground = ground_of(points_m @ rotation.T, sectors.of_ray, count, origin_m[2], step_m)
    tilts = rotation[2, 0] * np.cos(sectors.bearings_rad) + rotation[2, 1] * np.sin(sectors.bearings_rad)
    return rays @ rotation.T, sectors._replace(slopes=sectors.slopes + tilts[:, None]), ground


def read_fan(
    rays: Floats, lengths: Floats, sectors: Sectors, ground: Ground, origin_m: Floats, config: Config
) -> Sweep:
    """From what `level` gave."""
    counts, nearest_m = _tally(rays, lengths, sectors.of_ray, ground, float(config.robot.height_m))
    floor = _floor(counts)
    clear_m, upright_clear_m, ring = _march(counts, nearest_m, floor)
    slopes = sectors.slopes
    hit = np.flatnonzero(ring >= 0)
    on_floor_m = origin_m * (1, 1, 0)
    is_thin = np.minimum(np.roll(clear_m, 1), np.roll(clear_m, -1)) > clear_m + THIN_JUMP_M
    return Sweep(
        origin_m,
        sectors.bearings_rad,
        sectors.spacing_rad,
        clear_m,
        slopes,
        upright_clear_m,
        floor,
        has_hit=ring >= 0,
        hits_m=nearest_m[hit, ring[hit], X:TOP] + on_floor_m,
        is_thin=is_thin[hit],
        anchors_m=_anchors_m(counts, nearest_m, slopes, origin_m[2])[hit, ring[hit]] + on_floor_m,
    )


@njit(cache=True)
def _slope_ranges(rays: Floats, sector_of_ray: Ints, sectors: int) -> Floats:
    slopes = np.empty((sectors, 2))
    slopes[:, 0] = np.inf
    slopes[:, 1] = -np.inf
    for i, sector in enumerate(sector_of_ray):
        slope = rays[i, 2] / max(math.sqrt(rays[i, 0] ** 2 + rays[i, 1] ** 2), 1e-9)
        slopes[sector, 0] = min(slopes[sector, 0], slope)
        slopes[sector, 1] = max(slopes[sector, 1], slope)
    return slopes


@njit(cache=True)
def _tally(
    rays: Floats, lengths: Floats, sector_of_ray: Ints, ground: Ground, top_m: float
) -> tuple[Ints, Floats]:
    """Count each kind of ray by sector and ring, and keep one obstacle for each."""
    sectors = len(ground.height_m)
    counts = np.zeros((sectors, RINGS, OVERFLOWN + 1), dtype=np.int32)
    nearest_m = np.full((sectors, RINGS, TOP + 1), np.inf)
    nearest_m[:, :, TOP] = 0
    for i, sector in enumerate(sector_of_ray):
        x, y, rise, length = rays[i, 0], rays[i, 1], rays[i, 2], lengths[i]
        spread = math.sqrt(x * x + y * y)
        sensor_z_m = -ground.height_m[sector, 0]
        if length == SILENT and rise < -FLATTEST_RETURN * spread:
            range_m = sensor_z_m * spread / -rise  # Where it should have met the floor.
            if range_m < FARTHEST_RETURN_M and range_m**2 + sensor_z_m**2 > NEAREST_RETURN_M**2:
                counts[sector, int(range_m / RING_M), NO_RETURN] += 1
        if not length > 0:
            continue
        range_m = spread * length
        ring = int(min(range_m / RING_M, RINGS - 1))
        height_m = rise * length - ground.height_m[sector, ring]
        within_m = leeway_m(ground.step_m, range_m, ground.seen_at_m[sector, ring])
        if height_m < -within_m - ground.doubt_m[sector, ring] and rise < 0:
            passed_m = max(range_m - spread * height_m / rise, 0.0)  # Where it went below the last ground.
            counts[sector, int(min(passed_m / RING_M, RINGS - 1)), DROP] += 1
        elif ring == RINGS - 1 or height_m >= top_m:
            counts[sector, ring, OVERFLOWN] += height_m < top_m
        elif height_m <= within_m:
            counts[sector, ring, FLOOR] += 1
        else:
            counts[sector, ring, OBSTACLE] += 1
            hit = nearest_m[sector, ring]
            hit[TOP] = max(hit[TOP], height_m)
            if range_m < hit[RANGE]:
                hit[RANGE], hit[X], hit[Y] = range_m, x * length, y * length
            # The height nearest the sensor's stays in view the longest, to show when the thing has gone.
            if abs(height_m - sensor_z_m) < abs(hit[Z] - sensor_z_m):
                hit[Z] = height_m
    return counts, nearest_m


@njit(cache=True)
def _floor(counts: Ints) -> Ints:
    """What each ring shows of the floor. Far off, rays are sparse: between two that agree, all does."""
    floor = np.zeros((len(counts), RINGS), dtype=np.int8)
    for sector in range(len(counts)):
        first = last = -1
        for ring in range(RINGS - 1):
            rays = counts[sector, ring]
            if rays[DROP] > rays[FLOOR]:
                floor[sector, ring] = DROP
            elif rays[FLOOR]:
                floor[sector, ring] = FLOOR
            elif rays[NO_RETURN]:
                floor[sector, ring] = NO_RETURN
            elif not rays[OBSTACLE]:
                continue
            if last >= 0 and floor[sector, last] == floor[sector, ring]:
                floor[sector, last:ring] = floor[sector, ring]
            first = ring if first < 0 else first
            last = ring
        for ring in range(max(first, 0), min(first + round(LEAD_IN_M / RING_M), RINGS)):
            if floor[sector, ring] == FLOOR:
                floor[sector, ring] = UNKNOWN
    return floor


@njit(cache=True)
def _march(counts: Ints, nearest_m: Floats, floor: Ints) -> tuple[Floats, Floats, Ints]:
    """Outwards in each sector: how far it is clear, how far nobody stands, and its first hit's ring or -1."""
    clear_m = np.zeros(len(counts))
    upright_clear_m = np.zeros(len(counts))
    first_hit = np.full(len(counts), -1)
    for sector in range(len(counts)):
        is_open = is_seen = True
        holes = 0
        for ring in range(RINGS):
            rays = counts[sector, ring]
            holes = holes + 1 if floor[sector, ring] == NO_RETURN else 0
            is_seen &= holes < WIDEST_HOLE_RINGS  # Something dark may stand there.
            is_hit = rays[OBSTACLE] > 0 and counts[sector, ring : ring + 3, OBSTACLE].sum() >= LEAST_POINTS
            is_drop = (
                floor[sector, ring] == DROP and counts[sector, ring : ring + 3, DROP].sum() >= LEAST_POINTS
            )
            if is_seen and (is_hit or is_drop or rays[FLOOR] or rays[OVERFLOWN]):
                upright_clear_m[sector] = ring * RING_M
                clear_m[sector] = ring * RING_M if is_open else clear_m[sector]
            if is_hit and first_hit[sector] < 0:
                first_hit[sector] = ring
                if ring + 1 < RINGS and counts[sector, ring + 1, OBSTACLE] > TAIL_RATIO * rays[OBSTACLE]:
                    nearest_m[sector, ring, Z] = nearest_m[sector, ring + 1, Z]
            is_open &= not (is_hit or is_drop)
            if is_hit and nearest_m[sector, ring, TOP] > LYING_M:
                break
    return clear_m, upright_clear_m, first_hit


@njit(cache=True)
def _anchors_m(counts: Ints, nearest_m: Floats, slopes: Floats, sensor_z_m: float) -> Floats:
    """For each cell that holds an obstacle, the nearest part of that same thing that is well within view."""
    anchors_m = np.full((len(counts), RINGS, 3), np.nan)
    queue = [(0, 0) for _ in range(0)]
    for sector, (lowest, highest) in enumerate(slopes):
        for ring in range(RINGS):
            if counts[sector, ring, OBSTACLE]:
                hit = nearest_m[sector, ring]
                slope = (hit[Z] - sensor_z_m) / max(hit[RANGE], 1e-6)
                # What is above the sensor leaves the view at the top as the robot nears it.
                if min(lowest + HIGH_SHARE * (highest - lowest), -VIEW_EDGE) < slope < VIEW_EDGE:
                    anchors_m[sector, ring] = hit[X:TOP]
                    queue.append((sector, ring))
    done = 0
    while done < len(queue):
        sector, ring = queue[done]
        done += 1
        anchor_m = anchors_m[sector, ring]
        for s in range(max(sector - 1, 0), min(sector + 2, len(counts))):
            for r in range(max(ring - 1, 0), min(ring + 2, RINGS)):
                is_open = counts[s, r, OBSTACLE] and math.isnan(anchors_m[s, r, 0])
                apart_m2 = (nearest_m[s, r, X] - anchor_m[0]) ** 2 + (nearest_m[s, r, Y] - anchor_m[1]) ** 2
                if is_open and apart_m2 < LIMB_M**2:
                    anchors_m[s, r] = anchor_m
                    queue.append((s, r))
    return anchors_m
