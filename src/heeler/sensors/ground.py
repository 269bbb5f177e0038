"""Estimates the ground in one frame of points: its tilt, and then its height along each sector.

The tilt takes up the body's pitch and the mount's error. What is left may rise and fall as a ramp does.
Points are (n, 3) from the sensor, along the robot's axes; NaN where there is none.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from heeler.core.arrays import Floats, Ints
from heeler.sensors.sweep import RING_M

RINGS = 120
STEEPEST_RAMP = 0.12  # A little over 1:10.
MOST_TILT = 0.2  # A ramp's, with some degrees of pitch and mount error on top.
USUAL_TILT = 0.05  # Of the body, as it speeds up or brakes.
NARROWEST_FIT_M = 0.02  # A narrower strip says nothing of the slope across it.
FITTED_WITHIN_M = 4.0
FEWEST_FITTED_CELLS, MOST_FITTED_CELLS = 30, 600
VOTED_SLOPES = np.linspace(-MOST_TILT, MOST_TILT, 21)
VOTED_BINS, VOTED_BIN_M = 128, 0.015
FIT_SPREADS_M = (0.04, 0.04, 0.04, 0.03)  # What is further from the plane has no weight.
HEIGHT_NOISE_PER_M = 0.004
# Ground that has only just come into view may be the top of a step, so it takes this much to be sure of it.
LEAD_IN_M = 0.25
LOWEST, HIGHEST, MEAN_X, MEAN_Y, MEAN_Z, COUNT = range(6)


class Ground(NamedTuple):
    """By sector and ring, the last ground that was seen on the way out to there."""

    height_m: Floats  # from the sensor, so below zero
    seen_at_m: Floats
    doubt_m: Floats  # So much of its height was gained out of sight, and may be a low thing's top.
    step_m: float


@njit(cache=True, inline="always")
def leeway_m(step_m: float, range_m: float, seen_at_m: float) -> float:
    """How far above or below the last ground a point may be, and still be ground: a sill, and a ramp."""
    ramp_m = STEEPEST_RAMP * (range_m - seen_at_m)
    return max(step_m, step_m / 2 + ramp_m) + HEIGHT_NOISE_PER_M * range_m


@njit(cache=True)
def levelling(
    points_m: Floats, sector_of_point: Ints, sectors: int, origin_m: Floats, step_m: float
) -> Floats:
    """The rotation (3, 3) about the sensor that makes the near floor level."""
    cells = _cells(points_m, sector_of_point, sectors, origin_m[2]).reshape(-1, 6)
    flat = np.empty((len(cells), 3))
    count = 0
    for cell in cells:
        range_m = math.sqrt(cell[MEAN_X] ** 2 + cell[MEAN_Y] ** 2)
        height_m = cell[MEAN_Z] + origin_m[2]
        is_flat = cell[COUNT] > 0 and cell[HIGHEST] - cell[LOWEST] < step_m
        if is_flat and RING_M < range_m < FITTED_WITHIN_M and abs(height_m) < MOST_TILT * range_m:
            flat[count, 0], flat[count, 1], flat[count, 2] = cell[MEAN_X], cell[MEAN_Y], height_m
            count += 1
    if count < FEWEST_FITTED_CELLS:
        return np.eye(3)
    along_x, along_y = _tilt(flat[: count : 1 + count // MOST_FITTED_CELLS].copy())
    up = np.array([-along_x, -along_y, 1.0]) / math.sqrt(1 + along_x**2 + along_y**2)
    rotation = np.empty((3, 3))
    for row in range(2):  # Rodrigues' formula, for the least turn from `up` to z.
        for column in range(2):
            rotation[row, column] = (row == column) - up[row] * up[column] / (1 + up[2])
        rotation[row, 2] = -up[row]
    rotation[2] = up
    return rotation


@njit(cache=True)
def ground_of(
    points_m: Floats, sector_of_point: Ints, sectors: int, sensor_z_m: float, step_m: float
) -> Ground:
    """For levelled points. Outwards in each sector, the ground follows flat cells, no faster than a ramp."""
    cells = _cells(points_m, sector_of_point, sectors, sensor_z_m)
    heights_m = np.empty((sectors, RINGS))
    seen_at_m = np.empty((sectors, RINGS))
    doubts_m = np.empty((sectors, RINGS))
    for sector in range(sectors):
        height_m = -sensor_z_m
        last_m = -1.0
        doubt_m = 0.0
        for ring in range(RINGS):
            cell = cells[sector, ring]
            range_m = (ring + 0.5) * RING_M
            if last_m < 0 and cell[COUNT]:
                last_m = max(range_m - LEAD_IN_M, 0.0)
            heights_m[sector, ring] = height_m
            seen_at_m[sector, ring] = range_m if last_m < 0 else last_m
            doubts_m[sector, ring] = doubt_m
            worst_m = max(cell[HIGHEST] - height_m, height_m - doubt_m - cell[LOWEST])
            if cell[COUNT] and worst_m < leeway_m(step_m, range_m, last_m):
                most_m = STEEPEST_RAMP * (range_m - last_m)
                rise_m = min(max(cell[MEAN_Z] - height_m, -most_m - doubt_m), most_m)
                is_after_gap = range_m - last_m > LEAD_IN_M - RING_M / 2
                doubt_m = max(doubt_m + (rise_m if is_after_gap else min(rise_m, -most_m)), 0.0)
                height_m += rise_m
                last_m = range_m
    return Ground(heights_m, seen_at_m, doubts_m, step_m)


@njit(cache=True)
def _cells(points_m: Floats, sector_of_point: Ints, sectors: int, sensor_z_m: float) -> Floats:
    """By sector and ring, the points that are low enough to be ground, or to stand on it."""
    cells = np.zeros((sectors, RINGS, 6))
    for i in range(len(points_m)):
        x_m, y_m, z_m = points_m[i, 0], points_m[i, 1], points_m[i, 2]
        range_m = math.sqrt(x_m * x_m + y_m * y_m)
        if range_m < RINGS * RING_M and z_m + sensor_z_m < MOST_TILT * (1 + range_m):
            cell = cells[sector_of_point[i], int(range_m / RING_M)]
            cell[LOWEST] = min(cell[LOWEST], z_m) if cell[COUNT] else z_m
            cell[HIGHEST] = max(cell[HIGHEST], z_m) if cell[COUNT] else z_m
            cell[COUNT] += 1
            cell[MEAN_X] += (x_m - cell[MEAN_X]) / cell[COUNT]
            cell[MEAN_Y] += (y_m - cell[MEAN_Y]) / cell[COUNT]
            cell[MEAN_Z] += (z_m - cell[MEAN_Z]) / cell[COUNT]
    return cells


@njit(cache=True)
def _tilt(flat_m: Floats) -> tuple[float, float]:
    """The slopes of the plane through the near floor and the wheels.

    A plane that misses the wheels by more than a ramp's foot explains is the top of a step, or the floor
    below one. It is level all the same, so it keeps that offset.
    """
    ranges_m2 = flat_m[:, 0] ** 2 + flat_m[:, 1] ** 2
    weights = 1 / ranges_m2**2  # Near floor counts most.
    nearest_m = math.sqrt(ranges_m2.min())
    along_x, offset_m = _voted_plane(flat_m, weights, nearest_m)
    along_x, along_y, offset_m = _fitted_plane(flat_m, weights, along_x, 0.0, offset_m, True)
    ramp_m = min(math.hypot(along_x, along_y) + USUAL_TILT, STEEPEST_RAMP) * nearest_m
    if abs(offset_m) <= ramp_m:
        # Turned about the near floor, until it meets the wheels.
        along_x += offset_m * (weights * flat_m[:, 0]).sum() / (weights * ranges_m2).sum()
        along_x, along_y, _ = _fitted_plane(flat_m, weights, along_x, along_y, 0.0, False)
    steepness = max(math.hypot(along_x, along_y) / MOST_TILT, 1.0)
    return along_x / steepness, along_y / steepness


@njit(cache=True)
def _voted_plane(flat_m: Floats, weights: Floats, nearest_m: float) -> tuple[float, float]:
    """z = a x + c, by a Hough transform. A fit that began anywhere else could straddle a step."""
    votes = np.zeros((len(VOTED_SLOPES), VOTED_BINS))
    for row, slope in enumerate(VOTED_SLOPES):
        for i in range(len(flat_m)):
            offset_m = flat_m[i, 2] - slope * flat_m[i, 0]
            is_possible = abs(offset_m) < STEEPEST_RAMP * nearest_m or abs(slope) < 2 * USUAL_TILT
            place = offset_m / VOTED_BIN_M + VOTED_BINS // 2
            if is_possible and 0 <= place < VOTED_BINS - 1:
                votes[row, int(place)] += weights[i] * (1 - place % 1)
                votes[row, int(place) + 1] += weights[i] * (place % 1)
    row, column = divmod(int(votes.argmax()), VOTED_BINS)
    return VOTED_SLOPES[row], (column - VOTED_BINS // 2) * VOTED_BIN_M


@njit(cache=True)
def _fitted_plane(
    flat_m: Floats, weights: Floats, along_x: float, along_y: float, offset_m: float, is_free: bool
) -> tuple[float, float, float]:
    """z = a x + b y + c, refined by least squares with Tukey's weights. c changes only if it is free."""
    for spread_m in FIT_SPREADS_M:
        total = x = y = z = xx = xy = yy = xz = yz = 0.0
        for i in range(len(flat_m)):
            x_m, y_m, z_m = flat_m[i, 0], flat_m[i, 1], flat_m[i, 2]
            residual = (z_m - along_x * x_m - along_y * y_m - offset_m) / spread_m
            weight = weights[i] * max(1 - residual**2, 1e-6) ** 2
            total += weight
            x += weight * x_m
            y += weight * y_m
            z += weight * z_m
            xx += weight * x_m * x_m
            xy += weight * x_m * y_m
            yy += weight * y_m * y_m
            xz += weight * x_m * z_m
            yz += weight * y_m * z_m
        if is_free:  # Moments about the mean.
            xx, xy, yy = xx - x * x / total, xy - x * y / total, yy - y * y / total
            xz, yz = xz - x * z / total, yz - y * z / total
        else:
            xz, yz = xz - x * offset_m, yz - y * offset_m
        xx += total * NARROWEST_FIT_M**2
        yy += total * NARROWEST_FIT_M**2
        along_x = (xz * yy - yz * xy) / (xx * yy - xy * xy)
        along_y = (yz * xx - xz * xy) / (xx * yy - xy * xy)
        if is_free:
            offset_m = (z - along_x * x - along_y * y) / total
    return along_x, along_y, offset_m
