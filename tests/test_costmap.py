"""The costmap under the flaws of real sensors: it stops for what is there, and for nothing else."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from worlds import LENS, Flaws, Rig, block, room, started, tick

from heeler import DepthImage, Mount, Observation, Odometry, Reason, Scan, Sighting, Twist

CAMERA = Mount(x_m=0.1, z_m=0.8, pitch_rad=0.3)
LOW_CAMERA = Mount(x_m=0.1, z_m=0.4, pitch_rad=0.1)
flaws = st.builds(Flaws.drawn, st.integers(0, 9999))
STRIDE_M = np.array([0.07, 0.0])  # In a tick.
cameras = st.sampled_from([CAMERA, LOW_CAMERA])


@pytest.mark.slow
@settings(max_examples=12)
@given(flaws, st.floats(2.5, 4), st.floats(-0.2, 0.2))
def test_stops_for_a_two_centimetre_post(flaws, x_m, y_m):
    rig = Rig([*room(6), block(x_m, x_m + 0.02, y_m, y_m + 0.02)], flaws=flaws)
    assert rig.run(8, 1.0, 0.0).reason == Reason.OBSTACLE
    assert 0 < rig.least_room_m < 0.2


@settings(max_examples=12)
@given(flaws, st.floats(1.5, 3))
def test_stops_for_someone_who_steps_out(flaws, seconds):
    rig = Rig(room(6), flaws=flaws)
    rig.run(seconds, 1.0, 0.0)
    x_m = rig.base.pose.x_m + 1.3
    rig.blocks += [block(x_m, x_m + 0.12, y_m, y_m + 0.12) for y_m in (-0.16, 0.04)]
    rig.run(3)
    assert 0 < rig.least_room_m < 0.4


@pytest.mark.slow
@settings(max_examples=10)
@given(flaws, cameras, st.sampled_from([0.06, -0.06, -0.17]), st.floats(2.5, 3.5))
def test_stops_for_a_step_up_or_down(flaws, camera, rise_m, edge_m):
    rig = Rig(room(8), camera=camera, flaws=flaws, floor_ends_m=edge_m, rise_m=rise_m)
    rig.run(9, 1.0, 0.0)
    assert edge_m - 0.9 < rig.base.pose.x_m < edge_m - 0.25


@pytest.mark.slow
@settings(max_examples=10)
@given(flaws, cameras, st.sampled_from([0.02, -0.02, 0.0]), st.sampled_from([math.tau, None]))
def test_flaws_and_sills_do_not_hold_it_up(flaws, camera, rise_m, lidar_rad):
    rig = Rig(room(9), lidar_rad=lidar_rad, camera=camera, flaws=flaws, floor_ends_m=3.0, rise_m=rise_m)
    rig.run(6, 0.8, 0.0)
    assert rig.base.pose.x_m > 3.7


@pytest.mark.parametrize("slope", [0.1, -0.1])
@pytest.mark.parametrize("foot_m", [0.4, 1.2, 2.0])
def test_a_ramp_is_floor(slope, foot_m):
    rows, _ = np.mgrid[:120, :160]
    up = (LENS.cy_px - rows) / LENS.fy_px
    ahead = math.cos(CAMERA.pitch_rad) + up * math.sin(CAMERA.pitch_rad)
    rise = up * math.cos(CAMERA.pitch_rad) - math.sin(CAMERA.pitch_rad)
    to_flat_m = -CAMERA.z_m / rise
    to_ramp_m = (CAMERA.z_m + slope * (foot_m - CAMERA.x_m)) / (slope * ahead - rise)
    depths_m = np.where((to_flat_m > 0) & (CAMERA.x_m + to_flat_m * ahead < foot_m), to_flat_m, to_ramp_m)
    depth = DepthImage(np.where((depths_m > 0) & (depths_m < 10), depths_m, 0), LENS, mount=CAMERA)
    companion = started(0.0, 0.0)
    for step in range(5):
        tick(companion, step / 10, depth=depth)
    assert not any(len(group.points_m) for group in companion._costmap.hazards()[1:])


@pytest.mark.parametrize("lidar_rad", [math.tau, None])
@pytest.mark.parametrize(
    "dark", [block(3, 3.3, -0.1, 0.1, 0, 0.15), block(3, 9, -9, 9, 0, 0.001)], ids=["pet", "pit"]
)
def test_keeps_off_floor_that_returns_no_depth(lidar_rad, dark):
    rig = Rig(room(8), lidar_rad=lidar_rad, camera=CAMERA, dark=[dark])
    assert rig.run(7, 1.0, 0.0).reason == Reason.NO_FLOOR
    assert 2.3 < rig.base.pose.x_m < 2.7


@pytest.mark.parametrize("lidar_rad", [math.tau, None])
def test_a_shiny_floor_and_a_blank_border_do_not_stop_it(lidar_rad):
    spots = np.random.default_rng(0).uniform((1, -1), (6, 1), (12, 2))
    rig = Rig(room(9), lidar_rad=lidar_rad, camera=CAMERA)
    rig.dark = [block(x, x + 0.1, y, y + 0.1, 0, 0.001) for x, y in spots]
    rig.flaws = Flaws(depth_dropouts=0.3, blank_columns=12)
    rig.run(6, 0.8, 0.0)
    assert rig.base.pose.x_m > 4


def test_the_ragged_border_of_registered_depth_is_no_hole():
    rig = Rig(room(9), camera=CAMERA, flaws=Flaws(noise=1.0))
    rows, columns = np.mgrid[:120, :160]
    is_border = (rows > 119 - 0.09 * columns) | (columns > 159 - 0.15 * rows)
    for speed_mps in [0.0] * 15 + [0.6] * 35:
        depth = rig.depth()
        rig.run(0.1, speed_mps, 0.0, depth=replace(depth, pixels=depth.pixels * ~is_border))
    assert rig.base.pose.x_m > 1.5


def test_depth_that_is_too_close_is_an_obstacle():
    rig = Rig(room(8), camera=CAMERA)
    pixels = rig.depth().pixels / 1000
    pixels[:80, 50:110] = -np.inf
    assert rig.run(2, 0.5, 0.0, depth=replace(rig.depth(), pixels=pixels)).reason == Reason.OBSTACLE
    assert rig.base.pose.x_m < 0.02
    rig.run(2)
    assert rig.base.pose.x_m > 0.5


@pytest.mark.parametrize("mask_m", [9.0, 65.535])
def test_masked_beams_are_not_free_space(mask_m):
    rig = Rig([block(-1, -0.45, -3, 3)])
    for _ in range(30):
        scan = rig.scan()
        masked = replace(scan, ranges_m=np.where(np.abs(scan.angles_rad) > 2.0, mask_m, scan.ranges_m))
        rig.run(0.1, -0.3, 0.0, scan=masked)
    assert rig.least_room_m > 0.1


def test_a_scan_of_another_length_does_not_make_a_touch_one_of_its_posts():
    companion = started(0.3, 0.0)
    for step, beams in enumerate([360, 355, 362, 358, 361, 357, 359]):
        angles_rad = np.linspace(-math.pi, math.pi, beams, endpoint=False)
        is_inside = np.abs(np.abs(angles_rad) - 2.4) < 0.05
        is_inside |= (np.abs(angles_rad) < 0.1) & (step > 4)
        scan = Scan(np.where(is_inside, 0.2, 6.0), -math.pi, math.tau / beams, 8.0)
        assert (tick(companion, step / 10, scan=scan).reason == Reason.OBSTACLE) == (step > 4)


@pytest.mark.parametrize(("lidar_rad", "camera"), [(math.tau, None), (None, CAMERA)])
def test_it_stops_pushing_when_the_wheels_slip(lidar_rad, camera):
    rig = Rig(room(4), lidar_rad=lidar_rad, camera=camera, flaws=Flaws(noise=1.0))
    rig.run(2, 0.5, 0.0)
    held_at, reasons = rig.base.pose, []
    for _ in range(40):
        reasons.append(rig.run(0.1).reason)
        rig.base.pose = held_at
    assert set(reasons[12:]) == {Reason.WHEELS_SLIPPING}
    rig.companion.follow("alice")
    assert rig.run(1).linear_mps > 0


def test_odometry_that_runs_on_after_a_halt_is_no_slip():
    rig = Rig(room(4), flaws=Flaws(noise=1.0))
    rig.run(2, 0.0, 0.0)
    for step in range(1, 15):
        odometry = Odometry(0.05 * step, linear_mps=0.5)
        decision = tick(rig.companion, rig.time_s + step / 10, odometry=odometry, scan=rig.scan())
        assert decision.reason != Reason.WHEELS_SLIPPING


def test_a_cart_that_keeps_its_place_in_an_empty_yard_is_no_slip():
    rig = Rig(flaws=Flaws(noise=1.0))
    for _ in range(40):
        x_m = rig.base.pose.x_m + 1.5
        rig.blocks = [block(x_m, x_m + 1, -0.5, 0.5)]
        assert rig.run(0.1, 0.4, 0.0).reason != Reason.WHEELS_SLIPPING


def test_a_late_but_steady_lidar_does_not_halt_it_and_a_later_one_does():
    def reasons(lag_s):
        companion, rig = started(0.5, 0.0), Rig()
        scans = [replace(rig.scan(), stamp_s=step // 3 * 0.15 - lag_s) for step in range(60)]
        return {tick(companion, step / 20, scan=scan).reason for step, scan in enumerate(scans)}

    assert Reason.STALE_SCAN not in reasons(0.25)
    assert reasons(0.6) >= {Reason.STALE_SCAN} and Reason.FOLLOWING not in reasons(1.0)


@pytest.mark.parametrize("camera", [CAMERA, LOW_CAMERA])
def test_with_a_camera_alone_it_sets_off_at_once(camera):
    rig = Rig(room(8), lidar_rad=None, camera=camera, controller=None, flaws=Flaws.drawn(1))
    rig.run(1.5, target_m=(4.0, 0.0))
    assert rig.base.pose.x_m > 0.2 and abs(rig.base.pose.yaw_rad) < 0.2


@pytest.mark.parametrize("clear_m", [0.03, 0.06])
def test_a_square_robot_gets_away_from_beside_a_wall(clear_m):
    robot = {"length_m": 0.6, "width_m": 0.5}
    rig = Rig([block(-5, 12, -1, -0.25 - clear_m)], robot, controller=None, flaws=Flaws(noise=0.7))
    rig.run(14, target_m=(6.0, 0.8))
    assert rig.base.pose.x_m > 3 and rig.least_room_m > 0.005


class Walk:
    """Alice, and Bob beside her way, whose legs a lidar shows for as long as they are up."""

    def __init__(self, **rig):
        self.rig = Rig(room(12), controller=None, **rig)
        self.places_m = {"alice": np.array([1.8, 0.0])}
        self.lying = []

    def run(self, seconds, walls=()):
        rig = self.rig
        for _ in range(round(seconds * 10)):
            self.places_m["alice"] = self.places_m.get("alice", np.full(2, np.nan)) + STRIDE_M
            up = {name: at for name, at in self.places_m.items() if np.isfinite(at).all()}
            bodies = [block(x - 0.1, x + 0.1, y - 0.16, y + 0.16) for x, y in up.values()]
            rig.blocks = [*room(12), *walls, *bodies, *self.lying]
            decision = rig.run(0.1, sightings=[Sighting(*rig.base.pose.to_local(up[n]), n) for n in up])
        return decision

    def fall(self, name):
        x_m, y_m = self.places_m.pop(name)
        self.lying = [block(x_m - 0.3, x_m + 1.4, y_m - 0.2, y_m + 0.2, 0, 0.15)]
        return np.array([x_m, y_m])


@pytest.mark.parametrize("rig", [{}, {"lidar_rad": None, "camera": CAMERA}], ids=["lidar", "depth"])
def test_a_target_who_vanishes_in_the_open_may_have_fallen(rig):
    walk = Walk(**rig)
    walk.run(4)
    place_m = walk.fall("alice")
    decision = walk.run(6)
    assert (decision.reason, decision.linear_mps) == (Reason.MAY_HAVE_FALLEN, 0)
    assert walk.rig.least_room_m > 0.2
    walk.places_m["alice"], walk.lying = place_m, []
    assert walk.run(6).reason == Reason.FOLLOWING
    assert walk.rig.base.pose.x_m > place_m[0]


def test_it_goes_round_a_bystander_who_vanishes_in_its_way():
    walk = Walk()
    walk.places_m |= {"alice": np.array([3.0, -1.2]), "bob": np.array([3.5, 0.1])}
    walk.rig.companion.keep(gap_m=3.0)
    walk.run(1.5)
    walk.fall("bob")
    walk.places_m["alice"] = np.array([4.0, 1.5])
    walk.run(11)
    assert walk.rig.least_room_m > 0.2 and walk.rig.base.pose.x_m > 4


def test_someone_whom_the_tracker_loses_in_a_long_stride_has_not_fallen():
    walk = Walk()
    walk.run(4)
    x_m, y_m = walk.places_m.pop("alice")
    assert walk.run(2, [block(x_m, x_m + 0.1, y_m + 0.55, y_m + 0.65)]).reason != Reason.MAY_HAVE_FALLEN


def test_someone_who_goes_behind_a_screen_has_not_fallen():
    walk = Walk()
    walk.run(4)
    x_m, _ = walk.places_m.pop("alice")
    assert walk.run(2, [block(x_m - 0.3, x_m - 0.25, -0.6, 0.6)]).reason != Reason.MAY_HAVE_FALLEN


@example(spike=125.0)
@given(st.floats(2, 200))
@settings(max_examples=5)
def test_spikes_in_the_reported_speed_move_nothing(spike):
    companion = started(0.5, 0.0)
    for step in range(30):
        speeds = Twist(0.5, spike) if step % 4 == 3 else Twist()
        odometry = Odometry(step / 20, 0.0, 0.0, *speeds, stamp_s=step / 10 - 0.05)
        sighting = Sighting(4 - step / 20 - 0.025, 0.0, "alice")
        scan = Scan(np.full(360, np.inf), -math.pi, math.tau / 360, 8.0)
        decision = companion.step(Observation(step / 10, odometry, scan, [sighting]))
        assert decision.reason == Reason.FOLLOWING
    assert math.hypot(decision.target.x_mps, decision.target.y_mps) < 0.05
