"""The simulator's flaws are there, and its stamps are true."""

import math
from dataclasses import replace

import numpy as np
import pytest

from heeler import Config, Pose, Twist
from heeler.sim.base import DriveModel
from heeler.sim.depth import DepthCamera
from heeler.sim.flaws import CLEAN, Flaws, Timing
from heeler.sim.floor_plan import furnished_hall
from heeler.sim.lidar import Lidar
from heeler.sim.scene import Scene
from heeler.sim.world import World

HALL = furnished_hall((10, 10), 0, np.random.default_rng(0))
WALL_X_M = 9.9


def world_with(flaws, person_m=(1.0, 1.0), **more):
    scene = Scene(HALL, Pose(5, 5, 0), [np.array([person_m])], np.zeros(1), drive=DriveModel(drift=0.0))
    return World(replace(scene, lidar=Lidar(noise_m=0.0), flaws=flaws, **more), Config().robot, 0)


def driven(world, command, ticks):
    observations = []
    for _ in range(ticks):
        observations.append(world.observe())
        world.drive(command)
    return observations


def test_flaws_come_from_the_seed_unless_given():
    assert world_with(None).flaws == Flaws.draw(0) != Flaws.draw(1)
    assert world_with(CLEAN).flaws == CLEAN


def test_each_beam_of_a_late_scan_is_true_to_its_own_moment():
    world = world_with(Flaws(lidar=Timing(0.14, 0.2, 0.1, 0.0)))
    observations = driven(world, Twist(0.6, 0.3), 25)
    times_s = [each.time_s for each in observations]
    poses = np.array([each.odometry.pose for each in observations])
    assert len({each.scan.stamp_s for each in observations}) < 20
    for observation in observations[10:]:
        scan = observation.scan
        assert 0.2 <= observation.time_s - scan.stamp_s < 0.4
        moments_s = scan.stamp_s + scan.time_step_s * np.arange(360)
        x_m, _, yaws_rad = (np.interp(moments_s, times_s, column) for column in poses.T)
        cosines = np.cos(scan.angles_rad + yaws_rad)
        assert (5 + x_m + scan.ranges_m * cosines)[cosines > 0.9] == pytest.approx(WALL_X_M, abs=0.005)


def test_beams_stray_and_are_lost_at_their_rates():
    def ranges_m(flaws):
        return np.array([each.scan.ranges_m for each in driven(world_with(flaws, (6.0, 5.0)), Twist(), 50)])

    true_m = ranges_m(CLEAN)
    is_leg = true_m < 1.5
    assert (ranges_m(Flaws(stray_share=0.02)) < true_m).mean() == pytest.approx(0.02, abs=0.005)
    is_lost = np.isinf(ranges_m(Flaws(trouser_share=0.3)))
    assert is_lost[is_leg].mean() == pytest.approx(0.3, abs=0.06) and not is_lost[~is_leg].any()


def test_only_beams_and_pixels_at_an_edge_are_mixed():
    true, mixed = (
        world_with(flaws, (8.5, 5.0), depth=DepthCamera(noise_per_m2=0.0)).observe()
        for flaws in (CLEAN, Flaws(mixed_share=1.0))
    )
    beams_m = mixed.scan.ranges_m[mixed.scan.ranges_m != true.scan.ranges_m]
    assert 4 <= len(beams_m) < 20 and ((beams_m > 3.5) & (beams_m < 4.85)).any()
    assert 0 < (mixed.depth.pixels != true.depth.pixels).mean() < 0.03


def test_a_depth_camera_does_not_know_that_it_is_tilted():
    level, tilted = (
        world_with(Flaws(camera_pitch_error_rad=error_rad), depth=DepthCamera(noise_per_m2=0.0))
        .observe()
        .depth
        for error_rad in (0.0, math.radians(2))
    )
    assert tilted.mount == level.mount
    assert (tilted.pixels[-1] < 0.97 * level.pixels[-1]).all()


def test_the_base_slips_rears_and_ignores_small_commands():
    world = world_with(Flaws(slip=0.03, pitch_rad_per_mps2=0.03, dead_band=Twist(0.08, 0.3)))
    driven(world, Twist(0.07, 0.2), 10)
    assert world.base.pose == (5, 5, 0)
    driven(world, Twist(0.6, 0.0), 4)
    assert world.base.pitch_rad < -0.01
    driven(world, Twist(0.6, 0.0), 60)
    assert 1.0 < world.base.odometry.x_m / (world.base.pose.x_m - 5) < 1.08
