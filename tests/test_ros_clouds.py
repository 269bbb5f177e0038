"""Point clouds and several sensors of a kind: in messages, bags, recordings and views."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from test_recording import AS_RECORDED, everything, record, replayed
from test_ros_messages import header, link
from worlds import Rig, block, room

from heeler import Companion, Config, ConfigError, InputError, Mount, Observation, Odometry, Pose, Sighting
from heeler.cli.replay_sources import replaying
from heeler.core.grid import OCCUPIED, Grid
from heeler.io.overhead import obstacles_m
from heeler.io.privacy import Privacy
from heeler.io.recording.recorder import Recorder
from heeler.io.ros.bags import open_bag
from heeler.io.ros.clouds import DATATYPES, to_points_m
from heeler.io.ros.messages import Message, typestore
from heeler.io.ros.observer import Observer
from heeler.io.ros.readings import TRANSFORMS, sensed
from heeler.io.ros.topics import assign_roles, cloud_role
from heeler.web.ticks import Tick
from heeler.web.views import scene

ZONE = Grid(np.full((20, 20), OCCUPIED, np.int8), 0.1, Pose(3.0, -1.0))


def message(points_m, kinds=("f4",) * 3, order="<", gap=0, frame="lidar"):
    """An organised cloud, with `gap` spare bytes before each field and after each row."""
    height, width, _ = np.shape(points_m)
    data, fields = b"", {}
    for row in points_m:
        for point in row:
            packed = b""
            for axis, kind, value in reversed(list(zip("xyz", kinds, point, strict=True))):
                packed += b"\xff" * gap
                fields[axis] = SimpleNamespace(
                    name=axis, offset=len(packed), datatype=DATATYPES.index(kind) + 1, count=1
                )
                packed += np.array(value, order + kind).tobytes()
            data += packed
        data += b"\xff" * gap
    layout = {"point_step": len(packed), "row_step": len(data) // height, "is_bigendian": order == ">"}
    return SimpleNamespace(
        header=header(frame, 1.0), height=height, width=width, fields=[*fields.values()], data=data, **layout
    )


def cloud_of(*blocks):
    return Rig([*room(7), *blocks], cloud_z_m=0.5).cloud()


def write_bag(path, observations):
    is_ros1, types, topics = path.suffix == ".bag", typestore(), {}
    if is_ros1:
        types = get_typestore(Stores.ROS1_NOETIC)
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=8) as bag:
        for observation in observations:
            readings = list(sensed(observation, Config().camera))
            mounts = Message("tf_static", TRANSFORMS, {"transforms": [r.mount for r in readings if r.mount]})
            for sent in [mounts, *(each for reading in readings for each in reading.messages)]:
                if sent.topic not in topics:
                    topics[sent.topic] = bag.add_connection(f"/{sent.topic}", sent.type_name, typestore=types)
                data = (
                    typestore().cdr_to_ros1(sent.serialised(), sent.type_name)
                    if is_ros1
                    else sent.serialised()
                )
                bag.write(topics[sent.topic], round(observation.time_s * 1e9), data)
    return path


@pytest.mark.parametrize("seed", range(30))
def test_any_layout_gives_the_same_points(seed):
    rng = np.random.default_rng(seed)
    points_m = rng.integers(0, 100, (*rng.integers(1, 5, 2), 3))
    cloud = message(points_m, rng.choice(DATATYPES, 3), rng.choice(["<", ">"]), int(rng.integers(6)))
    assert np.array_equal(to_points_m(cloud), points_m.reshape(-1, 3))


def test_infinity_is_no_return():
    assert np.isnan(to_points_m(message([[[math.inf, -math.inf, 1e300]]], ["f8"] * 3))).all()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"data": bytes(47)}, "needs 48 bytes, and has 47"),
        ({"row_step": 12}, "a row takes 24 bytes"),
        ({"point_step": 8}, "ends past its point_step"),
        ({"fields": []}, "needs the fields x, y and z"),
        ({"fields": [SimpleNamespace(name="x", datatype=0)]}, "unknown datatype 0"),
        ({"width": 2**31}, "at most 4,000,000"),
    ],
)
def test_a_malformed_cloud_is_refused_with_the_cause(changes, words):
    with pytest.raises(InputError, match=words):
        to_points_m(SimpleNamespace(**vars(message(np.ones((2, 2, 3)))) | changes))


def observed(frame, is_live):
    observer = Observer(is_live=is_live)
    for each in (
        link("odom", "base_footprint", (0, 0, -0.5)),
        link("odom", "camera_init"),
        link("base_footprint", "base_link", (0, 0, 0.1)),
        link("base_footprint", "sunken"),
        link("base_link", "optical", (0.2, 0, 0.9), (-0.5, 0.5, -0.5, 0.5)),
    ):
        observer.receive("tf", each, 1.0)
    observer.receive("cloud", message([[[0.5, 1, 2]]], frame=frame), 1.0)
    return observer.observe(1.0), observer


def test_a_cloud_in_an_optical_frame_is_placed():
    cloud = observed("optical", is_live=True)[0].cloud
    assert cloud.mount.rotation @ cloud.points_m[0] + cloud.mount.position_m == pytest.approx((2.2, -0.5, 0))


@pytest.mark.parametrize("frame", ["adrift", "", "base_link", "odom", "camera_init", "sunken"])
def test_a_cloud_whose_rays_start_nobody_knows_where_halts_it_even_beside_a_lidar(frame):
    assert observed(frame, is_live=False)[0].cloud.mount is None
    observation, observer = observed(frame, is_live=True)
    assert frame in observer.undecodable["cloud"]
    companion = Companion()
    companion.follow()
    seen = replace(observation, odometry=Odometry(), scan=Rig(room(5)).scan(), sightings=[Sighting(3.0, 0.0)])
    assert companion.step(seen).reason == "bad_scan"


@pytest.mark.parametrize(
    ("clouds", "others", "chosen"),
    [
        ({"/velodyne_points": "velodyne", "/cloud_map": "lidar", "/points": "odom"}, {}, "/velodyne_points"),
        ({"/camera/depth/points": "optical"}, {}, "/camera/depth/points"),
        ({"/points2": "rgb_camera_link"}, {"/depth/image_raw": "depth"}, None),
        ({"/front/points": "d435"}, {"/front/depth/image": "depth"}, None),
        ({"/oak/points": "oak", "/livox/lidar": "livox"}, {"/oak/stereo/image": "depth"}, "/livox/lidar"),
        ({"/ouster/points": "os_lidar"}, {"/scan": "scan"}, None),
        ({"/sightings": "base_link", "/sensors/bumper_pointcloud": "base"}, {}, None),
    ],
)
def test_no_sensor_is_read_twice_unasked(clouds, others, chosen):
    offered = others | {topic: cloud_role(topic, frame) for topic, frame in clouds.items()}
    assert assign_roles(offered, {}).keys() - others.keys() == {chosen} - {None}
    assert clouds.keys() <= assign_roles(offered, {"cloud": list(clouds)}).keys()


def test_of_a_raw_and_a_filtered_scan_only_one_is_read():
    assert len(assign_roles(dict.fromkeys(["/scan", "/scan_filtered"], "scan"), {})) == 1
    assert assign_roles({"/scan": "scan"}, {"scan": ["scan", "/scan"]}) == {"/scan": ["scan"]}


@pytest.mark.parametrize("topics", [[], ["a", "none"], ["a", 1], 3, [""], list("abcdefghijklmnopq")])
def test_a_bad_list_of_topics_is_refused(topics):
    with pytest.raises(ConfigError, match=r"^ros\.scan: "):
        Config(ros={"scan": topics})


@pytest.mark.parametrize("name", ["ros1.bag", "ros2"])
def test_a_bags_cloud_is_read(tmp_path, name):
    cloud = cloud_of()
    with open_bag(write_bag(tmp_path / name, [Observation(1.0 + n, cloud=cloud) for n in range(3)])) as bag:
        [_, _, read] = [observation.cloud for observation in bag.observations()]
    assert np.array_equal(read.points_m, cloud.points_m, equal_nan=True) and read.mount == cloud.mount


def test_several_of_a_kind_are_read_as_options_or_settings_list_them(tmp_path):
    one = replace(everything(), cloud=cloud_of())
    kinds = ("scan", "cloud", "colour", "depth")
    two = {
        kind: [getattr(one, kind), replace(getattr(one, kind), mount=Mount(-0.1, z_m=0.7))] for kind in kinds
    }
    path = write_bag(tmp_path / "bag", [replace(one, **two)])
    topics = {"scan": ["scan", "scan1"], "cloud": ["points", "points1"]}
    topics["colour"] = ["camera/color/image_raw", "camera1/color/image_raw"]
    topics["depth"] = ["camera/depth/image_raw", "camera1/depth/image_raw"]
    with open_bag(path, topics) as bag:
        [read] = bag.observations()
    for readings in (read.scans, read.clouds, read.colours, read.depths):
        assert [each.mount.x_m for each in readings] == [0, -0.1] and readings[0].sensor != readings[1].sensor
    assert all(image.intrinsics for image in [*read.colours, *read.depths])
    for scans, count in ((["scan", "scan1"], 2), ("another_robots", 1)):
        config = Config(ros={"scan": scans, "colour": "none"})
        with replaying(path, AS_RECORDED._replace(config=config)) as source:
            assert len(source._bag.topics.keys() & {"scan", "scan2"}) == count


def test_a_recording_of_a_dense_cloud_is_small_and_replays_the_same(tmp_path):
    rig, observer, companion = (
        Rig([*room(7), block(2, 2.3, 0.5, 0.9)], cloud_z_m=0.5),
        Observer(),
        Companion(),
    )
    cloud, decisions, rng = rig.cloud(), [], np.random.default_rng(0)
    companion.follow("ann")
    with Recorder(path := tmp_path / "cloud.mcap", Config()) as recorder:
        for time_s in 1 + np.arange(6) / 10:
            dense = replace(
                cloud, points_m=cloud.points_m.repeat(6, axis=0) + rng.normal(0, 0.003, (115_200, 3))
            )
            [sent] = sensed(Observation(time_s, cloud=dense), Config().camera)
            for role, each in (
                ("tf", Message("", TRANSFORMS, {"transforms": [sent.mount]})),
                ("cloud", *sent.messages),
            ):
                observer.receive(role, typestore().deserialize_cdr(each.serialised(), each.type_name), time_s)
            seen = replace(
                observer.observe(time_s), odometry=Odometry(), sightings=[Sighting(3.0, 0.0, "ann")]
            )
            decisions.append(companion.step(seen))
            recorder.add(seen, decisions[-1], None)
    assert decisions[-1].linear_mps > 0 and replayed(path)[0] == decisions
    assert path.stat().st_size < 6 * 500_000


def test_nothing_in_or_beyond_a_zone_is_recorded_or_shown(tmp_path):
    there, away = (
        Observation(
            1.0, Odometry(), cloud=cloud_of(block(1.5, 1.7, 1.5, 1.7), *someone), map_from_odom=Pose()
        )
        for someone in ([block(3.5, 3.8, -0.2, 0.2)], [])
    )
    [tick] = record(tmp_path / "there.mcap", there, ignore=ZONE)
    record(tmp_path / "away.mcap", away, ignore=ZONE)
    assert (tmp_path / "there.mcap").read_bytes() == (tmp_path / "away.mcap").read_bytes()
    x_m, y_m, _ = tick.observation.clouds[0].points_m.T
    assert tick.is_withheld and len(x_m) > 10_000 and x_m[np.abs(y_m) < 1].max() < 3

    decision = Companion().step(there)
    shown = [scene(Tick(1, seen, decision, 0.0), Config(), Privacy(ZONE), None) for seen in (there, away)]
    assert shown[0] == shown[1] and any(math.dist(hit, (1.5, 1.5)) < 0.2 for hit in shown[0]["hits_m"])

    unplaced = [
        replace(there, time_s=time_s, cloud=replace(there.cloud), map_from_odom=None) for time_s in (1.5, 2.5)
    ]
    _, between, lost = record(tmp_path / "lost.mcap", there, *unplaced, ignore=ZONE)
    assert [len(each.observation.clouds[0].points_m) for each in (between, lost)] == [len(x_m), 0]


def test_a_view_shows_a_clouds_obstacles_and_not_its_floor():
    hits_m = obstacles_m(Observation(0.0, cloud=cloud_of(block(2, 2.3, -0.2, 0.2, 0, 0.12))), Config())
    near_m = hits_m[np.abs(hits_m).max(axis=1) < 6.5]
    assert len(near_m) and np.abs(near_m - (2.15, 0)).max() < 0.3 and len(hits_m) > 300
