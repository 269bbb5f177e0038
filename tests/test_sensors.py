"""Readings placed and read: point clouds, skewed scans, a nodding base and a still scene."""

import math
from dataclasses import replace

import numpy as np
import pytest
from worlds import Flaws, Rig, block, cast, room, started, tick, turned

from heeler import (
    ColourImage,
    Companion,
    Config,
    InputError,
    Mount,
    Observation,
    Odometry,
    PointCloud,
    Reason,
    Scan,
)
from heeler.core.grid import cast_at_circles
from heeler.core.kinematics import STOP
from heeler.sensors.frame import Sensors

ANGLES_RAD = np.radians(np.arange(-180, 180))


def with_cloud(blocks=(), seed=0, **more):
    return Rig([*room(7), *blocks], lidar_rad=None, cloud_z_m=0.5, flaws=Flaws.drawn(seed), **more)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "thing",
    [block(3, 3.02, 0, 0.02), block(3, 3.3, -0.2, 0.2, 0, 0.12), block(3, 3.8, -1, 1, 0.7, 0.74)],
    ids=["post", "low box", "table top"],
)
def test_a_cloud_shows_obstacles(thing, seed):
    rig = with_cloud([thing], seed)
    assert rig.run(6, 1.0, 0.0).reason == Reason.OBSTACLE
    assert 0 < rig.least_room_m < 0.25


@pytest.mark.parametrize(("rise_m", "reason"), [(-0.17, Reason.DROP_OFF), (-0.02, Reason.FOLLOWING)])
def test_a_cloud_shows_a_drop_but_no_sill(rise_m, reason):
    rig = with_cloud(floor_ends_m=3.0, rise_m=rise_m)
    assert rig.run(5, 0.9, 0.0).reason == reason
    assert (rig.base.pose.x_m < 2.75) == (reason is Reason.DROP_OFF)


def test_a_cloud_shows_people():
    companion, rng = Companion(), np.random.default_rng(0)
    up, around = np.radians(np.mgrid[-15:15:16j, -180:180:0.3]).reshape(2, -1)
    rays = np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    to_room_m = cast(np.array([0, 0, 0.5]), rays, [*room(6), block(-9, 9, -9, 9, -1, 0)])
    for step in range(30):
        x_m, swing_m = 1.5 + 0.07 * step, 0.2 * math.sin(0.37 * step)
        legs_m = np.array([[x_m + swing_m, 0.1], [x_m - swing_m, -0.1]])
        to_legs_m = cast_at_circles(legs_m, 0.06, around) / np.cos(up)
        ranges_m = np.minimum(to_room_m, to_legs_m) + rng.normal(0, 0.01, len(rays))
        if step == 12:
            companion.follow()
        cloud = PointCloud(rays * np.where(ranges_m < 30, ranges_m, np.nan)[:, None], mount=Mount(z_m=0.5))
        decision = companion.step(Observation(step / 10, Odometry(), cloud=cloud))
        if step == 13:
            assert decision.linear_mps > 0
    assert (decision.target.x_m, decision.target.y_m) == pytest.approx((x_m, 0), abs=0.2)


def test_a_cloud_that_is_unmounted_empty_frozen_or_late_halts_it():
    cloud = with_cloud().cloud()
    for given, reason in [
        (replace(cloud, mount=None), Reason.NO_DEPTH_MOUNT),
        (replace(cloud, points_m=np.zeros((9, 3))), Reason.BAD_SCAN),
        (replace(cloud, points_m=np.zeros((0, 3))), Reason.BAD_SCAN),
        (replace(cloud, stamp_s=-1.0), Reason.STALE_SCAN),
    ]:
        assert tick(started(1.0, 0.0), 0.0, scan=None, cloud=given).reason == reason
    rig = with_cloud()
    rig.run(1.5, 0.5, 0.0)
    assert rig.run(0.6, cloud=rig.cloud()).reason == Reason.STALE_SCAN


@pytest.mark.parametrize("points", [np.zeros(3), np.zeros((4, 2)), np.zeros((4, 3), int), [[0.0, 0.0, 0.0]]])
def test_a_cloud_of_another_shape_is_refused(points):
    with pytest.raises(InputError, match=r"\(n, 3\) array of floats"):
        PointCloud(points)


@pytest.mark.parametrize(("is_timed", "is_straight"), [(True, True), (False, False)])
def test_a_scan_that_was_swept_while_turning_is_straightened(is_timed, is_straight):
    sensors, radps, step_s = Sensors(Config()), 1.4, 0.1 / 360
    for time_s in (0.0, 0.1, 0.2):
        yaws_rad = ANGLES_RAD + radps * (time_s - 0.1 + step_s * np.arange(360))
        rays = np.column_stack([np.cos(yaws_rad), np.sin(yaws_rad), 0 * yaws_rad])
        ranges_m = cast(np.array([0, 0, 0.2]), rays, room(3))
        scan = Scan(ranges_m, -math.pi, math.radians(1), 8.0, 0.0, step_s * is_timed, stamp_s=time_s - 0.1)
        frame = sensors.validate(Observation(time_s, Odometry(0, 0, radps * time_s, 0, radps), scan), STOP)
    [(sweep, pose, _)] = frame.sweeps
    off_walls_m = np.abs(np.abs(pose.to_parent(sweep.hits_m[:, :2])).max(axis=1) - 3)
    assert (off_walls_m.max() < 0.02) == is_straight


@pytest.mark.parametrize(("pitch_rad", "sees_floor"), [(0.1, False), (0.0, True)])
def test_the_floor_that_a_nodding_lidar_strikes_is_no_obstacle(pitch_rad, sees_floor):
    nod = Mount(pitch_rad=0.1).rotation
    rays = turned(np.column_stack([np.cos(ANGLES_RAD), np.sin(ANGLES_RAD), 0 * ANGLES_RAD]) @ nod.T, 0)
    ranges_m = cast(np.array([0, 0, 0.2]), rays, [block(-9, 9, -9, 9, -1, 0), block(1, 1.1, 0.5, 0.7)])
    scan = Scan(ranges_m, -math.pi, math.radians(1), 8.0, mount=Mount(z_m=0.2))
    frame = Sensors(Config()).validate(Observation(0.0, Odometry(pitch_rad=pitch_rad), scan), STOP)
    xs_m = frame.sweeps[0].sweep.hits_m[:, 0]
    assert (xs_m > 1.5).any() == sees_floor
    assert (xs_m < 1.2).any()


def test_a_camera_that_looks_at_a_still_scene_is_not_frozen_until_the_robot_moves():
    companion, rng = Companion(), np.random.default_rng(0)
    companion.follow()
    images = [ColourImage(rng.integers(90, 110, (48, 64, 3), np.uint8)) for _ in range(15)]

    def reason(step, x_m=0.0):
        colour = images[min(step, 14)]
        return tick(companion, step / 10, odometry=Odometry(x_m), sightings=None, colour=colour).reason

    assert Reason.STALE_CAMERA not in [reason(step) for step in range(30)]
    assert Reason.STALE_CAMERA in [reason(step, 0.05) for step in range(30, 40)]
