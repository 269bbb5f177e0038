"""The guard in closed loop, on a base with delay and lag."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from worlds import LONG, ROUND, Rig, block, room

from heeler import Mount, Pose, Reason
from heeler.costmap.cliff_layer import bridges_m

FAST = LONG | {"max_linear_mps": 2.0, "max_angular_radps": 3.0, "max_linear_accel_mps2": 2.0}
LEVEL_CAMERA = Mount(x_m=0.1, z_m=0.5)
TILTED_CAMERA = Mount(x_m=0.1, z_m=0.9, pitch_rad=0.35)
wishes = st.lists(st.tuples(st.floats(0.3, 2.5), st.floats(-1, 3), st.floats(-3, 3)), min_size=4, max_size=7)


def clutter(seed, heights_m=(2.0,)):
    rng, blocks = np.random.default_rng(seed), room(3.0)
    while len(blocks) < 14:
        (x, y), (w, h) = rng.uniform(-3, 3, 2), rng.choice([0.03, 0.1, 0.5], 2)
        if math.hypot(x + w / 2, y + h / 2) > 1.5:
            blocks.append(block(x, x + w, y, y + h, 0, rng.choice(heights_m)))
    return blocks


@pytest.mark.slow
@settings(max_examples=40)
@given(st.integers(0, 999), st.sampled_from([ROUND, LONG, FAST]), st.sampled_from([math.tau, 3.0]), wishes)
def test_never_hits_what_lidar_shows(seed, robot, lidar_rad, script):
    rig = Rig(clutter(seed), robot, lidar_rad)
    for seconds, *wanted in [(1.5, 3.0, 0.0), *script]:
        rig.run(seconds, *wanted)
    assert rig.least_room_m > 0.005


@pytest.mark.slow
@settings(max_examples=6)
@given(
    st.integers(0, 999),
    st.sampled_from([ROUND, LONG]),
    st.sampled_from([LEVEL_CAMERA, TILTED_CAMERA]),
    wishes,
)
def test_never_hits_what_depth_shows(seed, robot, camera, script):
    rig = Rig(clutter(seed, heights_m=(0.25, 2.0)), robot, None, camera)
    for seconds, *wanted in [(7.0, 3.0, 0.0), *script[:3]]:
        rig.run(seconds, *wanted)
    assert rig.least_room_m > 0.005


@pytest.mark.parametrize("robot", [ROUND, LONG, FAST])
@pytest.mark.parametrize("step_s", [0.03, 0.1, 0.25])
def test_drives_up_to_a_wall_and_stops_there(robot, step_s):
    rig = Rig([block(5, 6, -3, 3)], robot, step_s=step_s)
    assert rig.run(14, 3.0, 0.0).reason == Reason.OBSTACLE
    assert 0.03 < rig.least_room_m < 0.12


def test_passes_a_door_with_a_hand_to_spare():
    rig = Rig([block(2, 2.1, 0.35, 3), block(2, 2.1, -3, -0.35)])
    rig.run(7, 1.0, 0.0)
    assert rig.base.pose.x_m > 3


def test_the_nose_does_not_swing_into_a_wall():
    rig = Rig([block(-3, 3, 0.4, 1)], LONG)
    assert rig.run(4, 0.0, 1.5).reason == Reason.OBSTACLE
    assert rig.least_room_m > 0.03
    rig.run(1.5, 0.0, -1.5)
    assert rig.base.pose.yaw_rad < -0.2


@pytest.mark.parametrize(
    ("robot", "wall", "wanted"),
    [
        (ROUND, block(0.26, 1, -3, 3), (0.0, 1.0)),
        (ROUND, block(0.26, 1, -3, 3), (-0.3, 0.0)),
        (LONG, block(0.56, 1, -3, 3), (-0.3, 0.0)),
        (LONG, block(-3, 3, 0.27, 1), (0.5, 0.0)),
    ],
)
def test_gets_out_of_a_squeeze(robot, wall, wanted):
    rig = Rig([wall], robot)
    rig.run(3, *wanted)
    assert abs(rig.base.pose.x_m) > 0.25 or abs(rig.base.pose.yaw_rad) > 1
    assert rig.least_room_m > 0.009


def test_reverses_only_briefly_and_again_after_a_rest():
    rig = Rig()
    assert rig.run(20, -1.0, 0.0).reason == Reason.REVERSE_LIMIT
    assert -0.5 <= rig.base.pose.x_m < -0.4
    rig.run(4, 0.0, 0.0)
    rig.run(3, -1.0, 0.0)
    assert rig.base.pose.x_m < -0.8


def test_backs_only_over_floor_that_it_has_covered():
    rig = Rig(lidar_rad=4.0)
    decisions = [rig.run(0.1, -0.3, 0.0) for _ in range(20)]
    assert Reason.UNSEEN_SPACE in [decision.reason for decision in decisions]
    assert math.hypot(*rig.base.pose[:2]) < 0.06
    rig = Rig(lidar_rad=4.0)
    rig.run(2, 0.5, 0.0)
    farthest_m = rig.base.pose.x_m
    rig.run(4, -0.3, 0.0)
    assert rig.base.pose.x_m < farthest_m - 0.2


@pytest.mark.parametrize("robot", [ROUND, LONG])
@pytest.mark.parametrize("camera", [LEVEL_CAMERA, TILTED_CAMERA])
def test_with_a_camera_alone_it_looks_round_and_then_follows(robot, camera):
    rig = Rig(robot=robot, lidar_rad=None, camera=camera, controller=None)
    rig.run(13, target_m=(4.5, 0.0))
    assert rig.base.pose.x_m == pytest.approx(3.0, abs=0.2)


@pytest.mark.parametrize(
    "thing",
    [block(3, 3.8, -1, 1, 0.7, 0.74), block(3, 3.3, -0.1, 0.2, 0, 0.12)],
    ids=["table top", "low box"],
)
def test_remembers_what_only_depth_saw_after_it_leaves_the_view(thing):
    rig = Rig([thing], camera=LEVEL_CAMERA)
    assert rig.run(8, 1.0, 0.0).reason == Reason.OBSTACLE
    assert 0.02 < rig.least_room_m < 0.2


def test_remembers_a_step_that_stands_against_a_wall():
    rig = Rig([block(3, 3.35, -1, 1, 0, 0.15), block(3.35, 3.5, -2, 2)], camera=LEVEL_CAMERA)
    rig.run(8, 1.0, 0.0)
    assert 0.02 < rig.least_room_m < 0.2


@pytest.mark.parametrize(("lowest_m", "is_forgotten"), [(0.0, True), (0.7, False)], ids=["person", "shelf"])
def test_the_lidar_shows_that_someone_beside_the_view_has_gone(lowest_m, is_forgotten):
    rig = Rig([block(0.9, 1.2, -0.2, 0.2, lowest_m, 1.2)], camera=LEVEL_CAMERA)
    rig.run(2, 0.0, 0.8)
    rig.blocks.clear()
    rig.run(2, 0.0, 0.0)
    hazards = rig.companion._costmap.hazards()
    assert is_forgotten == (sum(len(h.points_m) for h in hazards if h.reason == Reason.OBSTACLE) == 0)


def test_forgets_a_foot_below_the_view_once_its_owner_has_gone():
    foot, body = block(2.7, 3.0, -0.1, 0.1, 0, 0.15), block(3.0, 3.3, -0.2, 0.2)
    rig = Rig([foot, body], camera=LEVEL_CAMERA)
    rig.run(4, 0.5, 0.0)
    rig.blocks.clear()
    rig.run(6)
    assert rig.base.pose.x_m > 4


@pytest.mark.parametrize("camera", [LEVEL_CAMERA, TILTED_CAMERA])
def test_stops_at_the_top_of_the_stairs(camera):
    rig = Rig(camera=camera, floor_ends_m=3.0)
    assert rig.run(8, 1.0, 0.0).reason == Reason.DROP_OFF
    assert 2.4 < rig.base.pose.x_m < 2.75


@pytest.mark.parametrize(("lidar_rad", "camera"), [(math.tau, None), (math.tau, LEVEL_CAMERA)])
def test_goes_on_once_someone_steps_aside(lidar_rad, camera):
    rig = Rig([block(2, 2.3, -0.2, 0.2)], lidar_rad=lidar_rad, camera=camera)
    rig.run(4, 1.0, 0.0)
    rig.blocks.clear()
    rig.run(4 if camera is None else 20)  # A camera must turn to see where their shoulders were.
    assert rig.base.pose.x_m > 3


def test_an_odometry_reset_does_not_move_what_it_remembers():
    rig = Rig([block(3, 3.3, -0.1, 0.2, 0, 0.12)], camera=LEVEL_CAMERA)
    rig.run(3, 1.0, 0.0)
    rig.base._odometry_pose = Pose(0.0, 0.0, 2.0)
    rig.run(5)
    assert rig.least_room_m > 0.02


def test_backs_off_a_bump_and_does_not_bump_there_again():
    rig = Rig()
    rig.run(2, 0.3, 0.0)
    assert rig.run(1, bumper=True).linear_mps == 0
    bumped_m = rig.base.pose.x_m
    assert rig.run(1.5, -0.3, 1.0, bumper=True).angular_radps == 0
    rig.run(1, -0.3, 0.0, bumper=False)
    assert rig.base.pose.x_m < bumped_m - 0.2
    assert rig.run(4, 0.5, 0.0).reason == Reason.OBSTACLE
    assert rig.base.pose.x_m < bumped_m


def test_goes_on_when_the_bumper_is_let_go():
    rig = Rig()
    rig.run(1, 0.3, 0.0)
    rig.run(1, bumper=True)
    assert rig.run(2, bumper=False).linear_mps == pytest.approx(0.3)


def test_the_unseen_gap_between_two_pieces_of_a_drop_is_a_drop():
    pieces_m = np.array([(x_m, 1.0) for x_m in (*np.arange(-1.0, -0.5, 0.05), *np.arange(0.6, 1.0, 0.05))])
    assert np.hypot(*(bridges_m(pieces_m, np.zeros(2)) - (0.05, 1.0)).T).min() < 0.1
    assert (np.abs(bridges_m(pieces_m * (2, 1), np.zeros(2))[:, 0]) > 0.8).all()


@pytest.mark.parametrize("wall_m", [3.0, 3.07, 3.15])
def test_keeps_its_margin_when_a_slow_detector_fills_each_tick(wall_m):
    rig = Rig([block(wall_m, wall_m + 1, -3, 3)], FAST, step_s=0.29)  # Any slower, and the node sends zero.
    rig.base.model = replace(rig.base.model, delay_s=rig.base.model.delay_s + rig.step_s)
    rig.run(12, 3.0, 0.0)
    assert 0.04 < rig.least_room_m < 0.3
