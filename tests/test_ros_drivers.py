"""What real drivers send: late stamps, no transforms, infrared, an EKF, and lenses that distort."""

import math
import struct
from dataclasses import astuple, replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from worlds import open_scan, started

from heeler import ColourImage, Config, DepthImage, Force, Mount, Observation, Odometry, Pose, Sighting
from heeler.core.decision import Reason
from heeler.io.ros.decisions import Placing
from heeler.io.ros.images import decode
from heeler.io.ros.messages import Message, typestore
from heeler.io.ros.observer import Observer
from heeler.io.ros.readings import IMAGE, TRANSFORMS, localised, reported, sensed
from heeler.io.ros.topics import assign_roles, role_of

ROLES = {"odom": "odometry", "wrench": "force", "tf_static": "tf"}
ROLES |= {"camera/depth/image_raw": "depth", "camera/color/image_raw": "colour"}
K = np.array([[200.0, 0, 158], [0, 200, 121], [0, 0, 1]])
P = np.array([[150.0, 0, 165, 0], [0, 150, 118, 0], [0, 0, 1, 0]])
BARREL = [-0.25, 0.06, 0.002, -0.001, 0.0]


def received(message):
    return typestore().deserialize_cdr(message.serialised(), message.type_name)


def send(observer, observation, arrival_s, without=()):
    readings = list(sensed(observation, Config().camera))
    mounts = Message("tf_static", TRANSFORMS, {"transforms": [each.mount for each in readings if each.mount]})
    for message in [mounts, *(m for each in readings for m in each.messages), *reported(observation)]:
        if message.topic not in without and not message.topic.endswith("camera_info"):
            observer.receive(ROLES.get(message.topic, message.topic), received(message), arrival_s)


def drive(stamp_s=lambda now_s: now_s, without=(), is_live=True):
    observer = Observer(is_live=is_live)
    companion = started(1.0, 0.0)
    for now_s in 100 + np.arange(10) / 10:
        scan = open_scan(stamp_s=stamp_s(now_s))
        seen = Observation(now_s, Odometry(), scan, [Sighting(3.0, 0.0, "alice")])
        send(observer, seen, now_s, without)
        decision = companion.step(observer.observe(now_s))
    return decision


@pytest.mark.parametrize("late_s", [1.0, 2.5, 90.0, -1.0, -130.0])
def test_a_live_scan_that_is_late_or_from_another_clock_halts_it(late_s):
    decision = drive(lambda now_s: now_s - late_s)
    assert (decision.linear_mps, decision.reason) == (0, Reason.STALE_SCAN)


@pytest.mark.parametrize("stamp_s", [lambda now_s: now_s - 0.1, lambda now_s: now_s + 0.1, lambda now_s: 0.0])
def test_a_live_scan_that_is_on_time_or_never_stamped_is_driven_on(stamp_s):
    assert drive(stamp_s).linear_mps > 0


def test_a_bag_may_be_on_another_clock_but_may_not_fall_behind_its_own():
    assert drive(lambda now_s: now_s + 130, is_live=False).linear_mps > 0
    assert drive(lambda now_s: now_s - 2.5 * (now_s > 100.2), is_live=False).reason == Reason.STALE_SCAN


def test_no_kind_of_live_reading_is_made_fresh():
    late = Observation(
        97.5,
        Odometry(),
        open_scan(),
        [Sighting(1.0, 0.0)],
        ColourImage(np.zeros((4, 4, 3), np.uint8)),
        DepthImage(np.ones((4, 4), np.uint16)),
        map_from_odom=Pose(),
        force=Force(50.0, 0.0),
    )
    observer = Observer(is_live=True)
    send(observer, late, 100.0)
    read = observer.observe(100.0)
    readings = [read.odometry, read.scan, *read.sightings, read.colour, read.depth, read.force]
    assert {reading.stamp_s for reading in readings} == {97.5}
    assert read.map_from_odom is None
    send(observer, replace(late, time_s=97.6, sightings=[]), 100.1)
    send(observer, Observation(100.1, force=Force(1.0, 0.0)), 100.1)
    read = observer.observe(100.1)
    assert read.sightings is None and read.force.x_n == 1.0


def test_a_stamp_from_the_future_does_not_turn_fresh():
    observer = Observer(is_live=True)
    send(observer, Observation(101.0, scan=open_scan()), 100.0)
    assert observer.observe(101.0).scan.stamp_s < 100.0


def test_a_lidar_that_tf_does_not_place_halts_a_live_robot_and_not_a_replay():
    decision = drive(without=["tf_static"])
    assert (decision.linear_mps, decision.reason) == (0, Reason.BAD_SCAN)
    assert drive(without=["tf_static"], is_live=False).linear_mps > 0


@pytest.mark.parametrize(
    ("topic", "encoding", "is_depth"),
    [
        ("/camera/ir/image_raw", "mono16", False),
        ("/depth_cam/left_ir/image_raw", "mono16", False),
        ("/kinect2/sd/image_ir", "16UC1", False),
        ("/zed/confidence/confidence_map", "32FC1", False),
        ("/boson/image_raw", "mono16", False),
        ("/device_0/sensor_0/Depth_0/image/data", "mono16", True),
        ("/camera/aligned_depth_to_infra1/image_raw", "16UC1", True),
        ("/oakd/stereo/image_raw", "16UC1", True),
        ("/mir/wheelchair/image", "32FC1", True),
    ],
)
def test_only_depth_is_taken_for_depth_unless_it_is_named(topic, encoding, is_depth):
    fields = {"encoding": encoding, "width": 1, "height": 1, "step": 4, "data": np.ones(4)}
    offered = {topic: role_of(topic, IMAGE, received(Message(topic, IMAGE, fields)))}
    assert assign_roles(offered, {}) == ({topic: ["depth"]} if is_depth else {})
    assert assign_roles(offered, {"depth": topic}) == {topic: ["depth"]}


def test_an_ekfs_odometry_is_preferred():
    assert list(assign_roles(dict.fromkeys(["/odom", "/odometry/filtered"], "odometry"), {})) == [
        "/odometry/filtered"
    ]


@pytest.mark.parametrize("tf_lag_s", [0.0, 0.013, 0.25, -0.04])
def test_the_robot_is_where_tf_puts_it_on_the_map_whichever_odometry_is_read(tf_lag_s):
    def in_ekf(time_s):
        return Pose(0.8 * (time_s - 100), 1.0, 3.0 + 0.5 * (time_s - 100))

    observer = Observer(is_live=True)
    map_from_ekf = Pose(5.0, -2.0, 1.0)
    wheels_from_ekf = Pose(1.5, 0.7, -0.4)
    for now_s in 100 + np.arange(30) / 30:
        stamp_s = now_s - tf_lag_s
        observer.receive("tf", received(localised(in_ekf(stamp_s), map_from_ekf, stamp_s)), now_s)
        send(observer, Observation(now_s, Odometry(*wheels_from_ekf.compose(in_ekf(now_s)))), now_s, ["tf"])
    read = observer.observe(now_s)
    on_map = read.map_from_odom.compose(read.odometry.pose)
    assert on_map.is_within(map_from_ekf.compose(in_ekf(now_s)), 1e-3)
    frames = observer.odometry_frames
    placing = Placing.of(read, frames.name, observer.base_frame, frames.tf_from_topic)
    assert placing.robot.is_within(in_ekf(now_s), 1e-3) and placing.map.is_within(
        map_from_ekf.inverse(), 1e-3
    )


def read_depth(pixels, topic="/depth/image_raw", **changes):
    height_px, width_px = pixels.shape
    data = np.ascontiguousarray(pixels, "<f4").view(np.uint8)
    image = {"width": width_px, "height": height_px, "encoding": "32FC1", "step": 4 * width_px, "data": data}
    info = {"width": 320, "height": 240, "k": K, "p": P, "d": BARREL, "distortion_model": "plumb_bob"}
    observer = Observer()
    observer.receive("depth_info", received(Message("", "sensor_msgs/msg/CameraInfo", info | changes)), 1.0)
    observer.receive("depth", received(Message("", IMAGE, image)), 1.0, topic)
    return observer.observe(1.0).depth or observer.undecodable["depth"]


def slope_m(rays):
    """The depth of a plane that leans both ways, along rays (..., 2) of unit depth."""
    return 2 / (1 + rays @ [0.3, 0.4])


def grid_px(height_px, width_px):
    return np.dstack(np.meshgrid(np.arange(width_px), np.arange(height_px))).astype(float)


@pytest.mark.parametrize("binning", [1, 2])
@pytest.mark.parametrize("roi", [(0, 0, 0, 0), (60, 20, 200, 160)])
@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("rectified", BARREL),
        ("plumb_bob", BARREL),
        ("plumb_bob", [0.15, 0, 0, 0, 0]),
        ("rational_polynomial", [0.5, 0.1, 0, 0, 0, 0.8, 0.15, 0]),
        ("equidistant", [0.02, -0.01, 0, 0]),
    ],
)
def test_a_plane_stays_where_it_is_through_any_lens(model, d, roi, binning):
    x_px, y_px, width_px, height_px = roi
    pixels_px = grid_px((height_px or 240) // binning, (width_px or 320) // binning)
    sensor_px = ((pixels_px + 0.5) * binning - 0.5 + (x_px, y_px)).reshape(-1, 1, 2)
    if model == "rectified":
        rays = (sensor_px - P[:2, 2]) / P[0, 0]
    else:
        undistort = cv2.fisheye.undistortPoints if model == "equidistant" else cv2.undistortPoints
        rays = undistort(sensor_px, K, np.array(d, float))
    depth = read_depth(
        slope_m(rays).reshape(pixels_px.shape[:2]),
        "/depth/image_rect_raw" if model == "rectified" else "/depth/image_raw",
        d=d,
        distortion_model=model,
        roi=dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True)),
        binning_x=binning,
        binning_y=binning,
    )
    fx_px, fy_px, *centre_px = astuple(depth.intrinsics)
    expected_m = slope_m((grid_px(*depth.pixels.shape) - centre_px) / (fx_px, fy_px))
    is_known = depth.pixels > 0
    assert is_known.mean() > 0.99
    assert np.abs(depth.pixels / expected_m - 1)[is_known].max() < 0.02  # Half a pixel, in a corner.


def test_an_unknown_distortion_model_is_refused_by_name():
    assert "double_sphere" in read_depth(np.ones((240, 320)), distortion_model="double_sphere")


@pytest.mark.parametrize("topic", ["/depth/image_raw", "/depth/image_rect"])
def test_infinite_depths_come_through(topic):
    pixels = np.tile(np.repeat([-np.inf, 1.0, np.inf, 3.0], 80), (240, 1))
    assert set(read_depth(pixels, topic).pixels[5:-5, 5:-5].flat) == {-np.inf, 1.0, 3.0, np.inf}


def test_too_close_survives_compression():
    a, b = 10100.0, -1009.0  # The encoder's defaults.
    codes = np.array([[a / depth_m + b for depth_m in (-math.inf, 2.0)]]).astype(int).astype(np.uint16)
    data = struct.pack("<iff", 0, a, b) + cv2.imencode(".png", codes)[1].tobytes()
    assert decode(SimpleNamespace(format="32FC1; compressedDepth", data=data)).tolist() == [[-math.inf, 2.0]]


def test_a_silent_localiser_is_given_no_grace_beyond_the_cores():
    observer, given = Observer(is_live=True), []
    for tick, now_s in enumerate(100 + np.arange(6) / 10):
        send(
            observer,
            Observation(now_s, Odometry(), map_from_odom=Pose() if tick in (0, 1, 4) else None),
            now_s,
        )
        given.append(observer.observe(now_s).map_from_odom is not None)
    assert given == [True, True, False, False, True, False]


@pytest.mark.parametrize(("late_s", "step_s"), [(0.11, 0.1 / 360), (0.002, 0.0)])
def test_a_scan_is_deskewed_unless_its_stamp_cannot_be_its_first_beams(late_s, step_s):
    observer = Observer(is_live=True)
    send(observer, Observation(100.0, scan=replace(open_scan(), time_step_s=0.1 / 360)), 100.0 + late_s)
    assert observer.observe(100.2).scan.time_step_s == pytest.approx(step_s)


@pytest.mark.parametrize(
    ("given_rad", "child_pitch_rad", "read_rad"),
    [((0.05, -0.1), 0.0, (0.05, -0.1)), ((0.0, 0.3), 0.2, (0.0, 0.1)), ((math.pi, 0.1), 0.0, (0.0, 0.0))],
)
def test_the_bases_attitude_comes_from_the_odometry(given_rad, child_pitch_rad, read_rad):
    scan = open_scan(mount=Mount(pitch_rad=child_pitch_rad))
    observation = Observation(1.0, Odometry(0.0, 0.0, 2.0, 0.0, 0.0, *given_rad), scan)
    odometry, lidar = sensed(observation, Config().camera)
    odometry.messages[-1].fields["child_frame_id"] = "scan"
    observer = Observer()
    observer.receive("tf", received(Message("", TRANSFORMS, {"transforms": [lidar.mount]})), 1.0)
    observer.receive("odometry", received(odometry.messages[-1]), 1.0)
    read = observer.observe(1.0).odometry
    assert (read.roll_rad, read.pitch_rad, read.yaw_rad) == pytest.approx((*read_rad, 2.0), abs=1e-5)
