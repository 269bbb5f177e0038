"""ROS messages as observations."""

import math
import struct
from types import SimpleNamespace as Message

import cv2
import numpy as np
import pytest

from heeler import ConfigError, InputError
from heeler.io.ros.images import decode
from heeler.io.ros.messages import _build as built
from heeler.io.ros.observer import Observer
from heeler.io.ros.topics import assign_roles


def header(frame, stamp_s=0.0):
    return Message(frame_id=frame, stamp=Message(sec=int(stamp_s), nanosec=round(stamp_s % 1 * 1e9)))


def link(parent, child, place_m=(0, 0, 0), quaternion=(0, 0, 0, 1)):
    translation, rotation = (Message(**dict(zip("xyzw", v, strict=False))) for v in (place_m, quaternion))
    transform = Message(translation=translation, rotation=rotation)
    return Message(transforms=[Message(header=header(parent), child_frame_id=child, transform=transform)])


def image(data, encoding, width, height, step, is_bigendian=False):
    return Message(header=header("optical"), **locals())


def laser(stamp_s):
    limits = {"angle_min": 0.0, "angle_increment": 0.1, "range_min": 0.1, "range_max": 5.0}
    return Message(header=header("/laser", stamp_s), ranges=[1.0], time_increment=0.0, **limits)


def observed(time_s=100.0, *links, **messages):
    observer = Observer()
    for role, message in [*(("tf", each) for each in links), *messages.items()]:
        observer.receive(role, message, time_s)
    return observer.observe(time_s)


def test_images_honour_step_byte_order_and_channel_order():
    assert decode(image(bytes([1, 2, 9, 9, 3, 4, 9, 9]), "16UC1", 1, 2, 4, True)).tolist() == [[258], [772]]
    assert decode(image(bytes([1, 2, 3]), "rgb8", 1, 1, 3)).tolist() == [[[3, 2, 1]]]
    with pytest.raises(InputError, match="3 bytes"):
        decode(image(bytes(3), "rgb8", 2, 2, 6))


def test_compressed_float_depth_is_inverse_depth():
    png = cv2.imencode(".png", np.array([[0, 60]], np.uint16))[1].tobytes()
    depths_m = decode(
        Message(format="32FC1; compressedDepth", data=struct.pack("<iff", 0, 100.0, 10.0) + png)
    )
    assert math.isnan(depths_m[0, 0]) and depths_m[0, 1] == 2.0


@pytest.mark.parametrize(("stamp_s", "used_s"), [(99.92, 99.92), (0.0, 100.0), (230.0, 100.0)])
def test_a_stamp_from_another_clock_gives_way_to_the_arrival(stamp_s, used_s):
    assert observed(scan=laser(stamp_s)).scan.stamp_s == pytest.approx(used_s)


def test_mounts_come_from_the_whole_tree():
    observation = observed(
        100.0,
        link("/base_footprint", "/base_link", (0, 0, 0.1)),
        link("base_link", "laser", (0.2, 0, 0.2), (1, 0, 0, 0)),
        link("base_link", "optical", (0, 0, 1), (-0.5, 0.5, -0.5, 0.5)),
        link("map", "odom", (3, 4, 0), (0, 0, math.sin(0.25), math.cos(0.25))),
        scan=laser(100.0),
        colour=image(bytes(3), "rgb8", 1, 1, 3),
    )
    assert observation.scan.mount.position_m == pytest.approx((0.2, 0, 0.3))
    assert observation.scan.mount.rotation == pytest.approx(np.diag([1, -1, -1]))
    assert observation.colour.mount.rotation == pytest.approx(np.eye(3))
    assert observation.map_from_odom == pytest.approx((3, 4, 0.5))


@pytest.mark.parametrize(("focal_px", "expected_px"), [(0.0, None), (500.0, 250.0)])
def test_camera_info_is_scaled_to_the_picture_unless_uncalibrated(focal_px, expected_px):
    fields = {"width": 4, "height": 4, "k": [focal_px, 0, 1.5, 0, focal_px, 1.5, 0, 0, 1]}
    info = built("sensor_msgs/msg/CameraInfo", fields)
    lens = observed(colour=image(bytes(4), "mono8", 2, 2, 2), colour_info=info).colour.intrinsics
    assert (lens and lens.fx_px) == expected_px


def test_a_broken_picture_does_not_take_the_scan_with_it():
    observation = observed(colour=image(b"", "rgb8", 2, 2, 6), scan=laser(100.0))
    assert observation.colour is None and observation.scan.ranges_m == [1.0]


def test_a_bump_between_two_ticks_is_not_lost():
    observer = Observer()
    for is_pressed in (False, True, False):
        observer.receive("bumper", Message(data=is_pressed), 1.0)
    assert [observer.observe(time_s).bumper for time_s in (1.0, 1.1)] == [True, False]


def test_topics_are_chosen_by_name():
    offered = {
        "/rear/scan": "scan",
        "/front/scan": "scan",
        "/cam/image": "colour",
        "/cam/camera_info": "info",
    }
    offered["/cam/image/compressed"] = "colour"
    assert assign_roles(offered, {}) == {
        "/front/scan": ["scan"], "/cam/image": ["colour"], "/cam/camera_info": ["colour_info"],
    }  # fmt: skip
    assert "/rear/scan" in assign_roles(offered, {"scan": "rear/scan"})
    with pytest.raises(ConfigError, match="Choose from: /front/scan, /rear/scan"):
        assign_roles(offered, {"scan": "/scan"})


def wrench(x_n, frame="handle"):
    return Message(header=header(frame, 100.0), wrench=Message(force=Message(x=x_n, y=0.0, z=0.0)))


def test_a_fast_force_sensor_is_averaged_over_the_tick():
    observer = Observer()
    for ticks_n, mean_n in (((1.0, 5.0), 3.0), ((8.0,), 8.0), ((), 8.0)):
        for x_n in ticks_n:
            observer.receive("force", wrench(x_n), 100.0)
        assert observer.observe(100.0).force.x_n == mean_n


def test_a_live_force_along_unknown_axes_is_dropped():
    observer = Observer(is_live=True)
    observer.receive("force", wrench(1.0), 100.0)
    assert observer.observe(100.0).force is None and "handle" in observer.undecodable["force"]
    observer.receive("tf", link("base_link", "handle", quaternion=(0, 0, 1, 0)), 100.0)
    observer.receive("force", wrench(1.0), 100.0)
    assert abs(observer.observe(100.0).force.mount.yaw_rad) == pytest.approx(math.pi)
