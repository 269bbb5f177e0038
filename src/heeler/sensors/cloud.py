"""A point cloud as a sweep, and as the flat scan in which legs are looked for."""

import math

import numpy as np
from numba import njit

from heeler.core.arrays import Floats, Ints
from heeler.core.config import Config
from heeler.core.footprint import Footprint, clearance_m
from heeler.core.observation import Mount, PointCloud, Scan
from heeler.sensors.fan import Sectors, level, read_fan
from heeler.sensors.ground import RINGS, Ground
from heeler.sensors.sweep import RING_M, Sweep

SECTOR_RAD = math.tau / 240
MOST_POINTS = 40_000  # More are thinned to this.
NEAREST_M, FARTHEST_M = 0.05, 100.0  # Some drivers write zeros for no return.
SHINS_M = (0.2, 0.6)  # Above the ground.
BEAMS, SCAN_REACH_M = 480, 12.0
GOLDEN = (math.sqrt(5) - 1) / 2


def read_cloud(cloud: PointCloud, config: Config) -> tuple[Sweep, Scan] | None:
    """None if the cloud proves nothing."""
    mount = cloud.mount or Mount()
    origin_m = mount.position_m
    with np.errstate(invalid="ignore", over="ignore"):  # Infinity is no return either.
        points_m = thinned_cloud(cloud.points_m).astype(np.float64) @ mount.rotation.T
    rays = _usable(points_m, origin_m, config.robot.footprint)
    if not len(rays):
        return None
    lengths = np.ones(len(rays))
    sectors = Sectors.of(rays, SECTOR_RAD)
    rays, sectors, ground = level(rays, lengths, sectors, origin_m, config)
    scan = Scan(
        _shin_ranges_m(rays, sectors.of_ray, ground),
        -math.pi,
        math.tau / BEAMS,
        SCAN_REACH_M,
        stamp_s=cloud.stamp_s,
        sensor=cloud.sensor,
        mount=Mount(mount.x_m, mount.y_m, sum(SHINS_M) / 2),
    )
    return read_fan(rays, lengths, sectors, ground, origin_m, config), scan


def thinned_cloud(points_m: Floats) -> Floats:
    """A fixed stride could fall in step with a lidar's rings, and drop whole ones."""
    if len(points_m) <= MOST_POINTS:
        return points_m
    steps = np.arange(MOST_POINTS)
    return points_m[((steps + steps * GOLDEN % 1) * (len(points_m) / MOST_POINTS)).astype(int)]


@njit(cache=True)
def _usable(points_m: Floats, origin_m: Floats, body: Footprint) -> Floats:
    """Without errors, and without the robot itself."""
    kept = np.empty_like(points_m)
    count = 0
    for i in range(len(points_m)):
        x_m, y_m, z_m = points_m[i, 0], points_m[i, 1], points_m[i, 2]
        is_return = NEAREST_M**2 < x_m * x_m + y_m * y_m + z_m * z_m < FARTHEST_M**2
        if is_return and clearance_m(body, x_m + origin_m[0], y_m + origin_m[1]) > 0:
            kept[count, 0], kept[count, 1], kept[count, 2] = x_m, y_m, z_m
            count += 1
    return kept[:count]


@njit(cache=True)
def _shin_ranges_m(points_m: Floats, sector_of_point: Ints, ground: Ground) -> Floats:
    """For each beam the nearest point at shin height, or NaN if the cloud has no point that way at all."""
    ranges_m = np.full(BEAMS, np.nan)
    for i, sector in enumerate(sector_of_point):
        x_m, y_m = points_m[i, 0], points_m[i, 1]
        range_m = math.sqrt(x_m * x_m + y_m * y_m)
        beam = int((math.atan2(y_m, x_m) + math.pi) * (BEAMS / math.tau) + 0.5) % BEAMS
        height_m = points_m[i, 2] - ground.height_m[sector, min(int(range_m / RING_M), RINGS - 1)]
        if not (SHINS_M[0] < height_m < SHINS_M[1] and range_m < SCAN_REACH_M):
            range_m = np.inf
        if not ranges_m[beam] <= range_m:
            ranges_m[beam] = range_m
    return ranges_m
