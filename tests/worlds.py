"""Exact sensors among upright blocks and pits, sharing no code with what they test."""

import math
from dataclasses import dataclass, field

import numpy as np

from heeler import (
    Companion,
    Config,
    DepthImage,
    Intrinsics,
    Mount,
    Observation,
    Odometry,
    PointCloud,
    Scan,
    Sighting,
    Twist,
)
from heeler.core.kinematics import Pose
from heeler.sim.base import Base, DriveModel

LENS = Intrinsics(114.0, 114.0, 79.5, 59.5)  # 70 degrees across 160 px
ROUND = {"radius_m": 0.25}
LONG = {"length_m": 0.7, "width_m": 0.5, "body_ahead_m": 0.2}


def block(x0, x1, y0, y1, z0=0.0, z1=2.0):
    return np.array([[x0, y0, z0], [x1, y1, z1]], dtype=float)


def room(half_m):
    a, b = half_m, half_m + 0.2
    return [block(a, b, -b, b), block(-b, -a, -b, b), block(-b, b, a, b), block(-b, b, -b, -a)]


def cast(origin, rays, blocks):
    lengths = np.full(len(rays), np.inf)
    for corners in blocks:
        with np.errstate(divide="ignore", invalid="ignore"):
            slabs = (corners[:, None] - origin) / rays
        enter, leave = slabs.min(axis=0).max(axis=1), slabs.max(axis=0).min(axis=1)
        lengths = np.where((enter > 0) & (enter <= leave), np.minimum(lengths, enter), lengths)
    return lengths


def turned(rays, yaw):
    return rays @ np.array([[math.cos(yaw), math.sin(yaw), 0], [-math.sin(yaw), math.cos(yaw), 0], [0, 0, 1]])


def open_scan(range_m=np.inf, **more):
    return Scan(np.full(360, range_m), -math.pi, math.tau / 360, 8.0, **more)


class Scripted:
    """A controller that asks for whatever the test says."""

    def __init__(self, *wanted):
        self.wanted = Twist(*wanted)

    def command(self, situation):
        return self.wanted


@dataclass(frozen=True)
class Flaws:
    noise: float = 0.0  # 1 is 1.5 cm for a lidar, and 0.004 of the square of a depth.
    dust: float = 0.0  # Shares of the beams or pixels, as are the next two.
    beam_dropouts: float = 0.0
    depth_dropouts: float = 0.0
    flying: float = 0.0  # The share of those at an edge that land between its two sides.
    blank_columns: int = 0
    mount_error_rad: float = 0.0
    wobble_rad: float = 0.0
    seed: int = 0

    @classmethod
    def drawn(cls, seed):
        rng = np.random.default_rng(seed)
        return cls(1.0, 0.005, 0.02, 0.02, 0.3, 0, rng.uniform(-0.05, 0.05), rng.uniform(0, 0.05), seed)

    def blurred(self, ranges, rng):
        beside = np.roll(ranges, 1, axis=-1)
        with np.errstate(invalid="ignore"):
            flies = (np.abs(ranges - beside) > 0.2) & (rng.random(ranges.shape) < self.flying)
            between = ranges + (beside - ranges) * rng.random(ranges.shape)
        return np.where(flies & np.isfinite(between), between, ranges)


@dataclass
class Rig:
    blocks: list = field(default_factory=list)
    robot: dict = field(default_factory=lambda: ROUND)
    lidar_rad: float | None = math.tau
    camera: Mount | None = None
    floor_ends_m: float = math.inf  # Beyond this x, the floor is `rise_m` higher.
    rise_m: float = -0.17
    dark: list = field(default_factory=list)  # Blocks that give no depth.
    flaws: Flaws = field(default_factory=Flaws)
    controller: object = field(default_factory=Scripted)
    step_s: float = 0.1
    cloud_z_m: float | None = None  # Of a 3D lidar with 32 rings, from 30 degrees down to 15 up.

    def __post_init__(self):
        config = Config(robot=self.robot)
        self.body, self.time_s = config.robot.footprint, 0.0
        self.outline_m = self.body.edge_m(np.linspace(0, math.tau, 240))
        self.base = Base(Pose(), config.robot, DriveModel(drift=0.0), np.random.default_rng(0))
        self.companion = Companion(config, controller=self.controller)
        self.companion.follow("alice")
        self.least_room_m = math.inf
        self.rng = np.random.default_rng(self.flaws.seed)

    def run(self, seconds, *wanted, target_m=(30.0, 0.0), **readings):
        if wanted:
            self.controller.wanted = Twist(*wanted)
        for _ in range(round(seconds / self.step_s)):
            place_m = self.rng.normal(target_m, 0.02) if self.flaws.noise else np.array(target_m)
            sighting = Sighting(*self.base.pose.to_local(place_m), label="alice")
            sensed = {
                "scan": self.scan(),
                "depth": self.depth(),
                "cloud": self.cloud(),
                "sightings": [sighting],
            } | readings
            decision = self.companion.step(Observation(self.time_s, self.base.odometry, **sensed))
            self.base.drive(Twist(decision.linear_mps, decision.angular_radps), self.step_s)
            self.time_s += self.step_s
            self.least_room_m = min(self.least_room_m, self.room_m())
        return decision

    def room_m(self):
        outline = self.base.pose.to_parent(self.outline_m)
        outside = [np.maximum(low[:2] - outline, outline - high[:2]).clip(0) for low, high in self.blocks]
        return min((np.hypot(*each.T).min() for each in outside), default=math.inf)

    def scan(self):
        if self.lidar_rad is None:
            return None
        x, y, yaw = self.base.pose
        angles = np.linspace(-0.5, 0.5, 360, endpoint=False) * self.lidar_rad
        rays = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        ranges = cast(np.array([x, y, 0.2]), turned(rays, yaw), self.blocks)
        flaws, rng = self.flaws, self.rng
        ranges = flaws.blurred(ranges, rng) + rng.normal(0, 0.015 * flaws.noise, 360)
        ranges = np.where(rng.random(360) < flaws.dust, np.minimum(ranges, rng.uniform(0.15, 3, 360)), ranges)
        ranges[rng.random(360) < flaws.beam_dropouts] = np.inf
        return Scan(ranges, angles[0], self.lidar_rad / 360, 8.0)

    def floors(self):
        edge_m = min(self.floor_ends_m, 98)
        return [block(-99, edge_m, -99, 99, -1, 0), block(edge_m, 99, -99, 99, -1, self.rise_m)]

    def cloud(self):
        if self.cloud_z_m is None:
            return None
        x, y, yaw = self.base.pose
        up, around = np.radians(np.mgrid[-30:15:32j, -180:180:0.6]).reshape(2, -1)
        rays = np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
        error = Mount(pitch_rad=self.flaws.mount_error_rad).rotation
        ranges = cast(
            np.array([x, y, self.cloud_z_m]), turned(rays @ error.T, yaw), self.blocks + self.floors()
        )
        ranges += self.rng.normal(0, 0.015 * self.flaws.noise, len(rays))
        is_dust = self.rng.random(len(rays)) < self.flaws.dust / 10
        ranges = np.where(is_dust, np.minimum(ranges, self.rng.uniform(0.15, 3, len(rays))), ranges)
        points = rays * np.where(ranges < 30, ranges, np.nan)[:, None]
        return PointCloud(points.astype(np.float32), mount=Mount(z_m=self.cloud_z_m))

    def depth(self):
        if self.camera is None:
            return None
        rows, columns = np.mgrid[:120, :160].reshape(2, -1)
        left, up = (LENS.cx_px - columns) / LENS.fx_px, (LENS.cy_px - rows) / LENS.fy_px
        flaws, rng = self.flaws, self.rng
        pitch_rad = (
            self.camera.pitch_rad + flaws.mount_error_rad + flaws.wobble_rad * math.sin(9 * self.time_s)
        )
        cos, sin = math.cos(pitch_rad), math.sin(pitch_rad)
        rays = turned(np.column_stack([cos + up * sin, left, up * cos - sin]), self.base.pose.yaw_rad)
        origin = np.append(self.base.pose.to_parent(self.camera.position_m[:2]), self.camera.z_m)
        depths = cast(origin, rays, self.blocks + self.floors())
        depths[cast(origin, rays, self.dark) < depths] = np.inf
        depths = flaws.blurred(depths.reshape(120, 160), rng)
        depths[(depths < 0.3) | (depths > 6) | (rng.random(depths.shape) < flaws.depth_dropouts)] = 0
        depths[:, : flaws.blank_columns] = 0
        depths += rng.normal(0, 0.004 * flaws.noise * depths**2)
        return DepthImage((1000 * depths).reshape(120, 160).astype(np.uint16), LENS, mount=self.camera)


def started(*wanted, **sections):
    companion = Companion(Config(**sections), controller=Scripted(*wanted))
    companion.follow("alice")
    return companion


def tick(companion, time_s, **readings):
    usual = {"odometry": Odometry(), "scan": open_scan(), "sightings": [Sighting(4.0, 0.0, "alice")]}
    return companion.step(Observation(time_s, **(usual | readings)))
