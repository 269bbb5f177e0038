"""`heeler doctor` on bags of a healthy robot, each with one fault put in, and on real bags."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from worlds import LENS, Rig, block, room

from heeler import (
    ColourImage,
    Companion,
    Config,
    DepthImage,
    Mount,
    Observation,
    Odometry,
    OnnxDetector,
    Pose,
)
from heeler.doctor.bag import sample_bag
from heeler.doctor.examination import CHECKS
from heeler.doctor.registration import misalignment
from heeler.doctor.speed import check_speed
from heeler.doctor.starting import starting_settings
from heeler.io.ros.messages import Message, pose, stamp, typestore
from heeler.io.ros.readings import TRANSFORMS, sensed

CAMERA = Mount(x_m=0.1, z_m=0.6, pitch_rad=0.2)
COLOUR, DEPTH = "camera/color/image_raw", "camera/depth/image_raw"
EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.toml"))


@pytest.fixture(scope="module")
def healthy():
    posts = [block(1.5, 1.7, y_m, y_m + 0.2) for y_m in (-0.5, 0.35)]
    rig = Rig([*room(3.5), *posts], camera=CAMERA)
    depth = rig.depth()
    colour = ColourImage((depth.pixels // 20).astype(np.uint8), LENS, mount=CAMERA)
    return Observation(0.0, Odometry(), replace(rig.scan(), mount=Mount(z_m=0.2)), colour=colour, depth=depth)


@pytest.fixture
def record(healthy, tmp_path):
    """Writes 3 s at 10 Hz. `see` alters each observation, and `send` each message or drops it."""

    def write(see=lambda observation, tick: observation, send=lambda message, tick: message):
        with Writer(tmp_path / "bag", version=8) as bag:
            topics = {}
            for tick in range(30):
                observation = see(replace(healthy, time_s=1000 + tick / 10), tick)
                for each in sensed(observation, Config().camera):
                    links = [Message("tf_static", TRANSFORMS, {"transforms": [each.mount]})]
                    for message in each.messages + links * bool(each.mount and not tick):
                        if sent := send(message, tick):
                            if sent.topic not in topics:
                                kind = sent.type_name
                                topics[sent.topic] = bag.add_connection(
                                    f"/{sent.topic}", kind, typestore=typestore()
                                )
                            bag.write(topics[sent.topic], round(observation.time_s * 1e9), sent.serialised())
        return tmp_path / "bag"

    return write


def findings(bag, config=None):
    config = config or Config()
    sample = sample_bag(bag, config.ros, 60)
    return [finding for check in CHECKS for finding in check(sample, config)]


def faults(bag, config=None):
    return [finding for finding in findings(bag, config) if finding.level != "ok"]


def dropping(topic, when=lambda tick: True):
    return {"send": lambda message, tick: None if topic in message.topic and when(tick) else message}


def editing(topic, change):
    def send(message, tick):
        return (
            message._replace(fields=message.fields | change(message.fields, tick))
            if message.topic == topic
            else message
        )

    return {"send": send}


def stamping(topic, time_s):
    return editing(topic, lambda fields, tick: {"header": fields["header"] | {"stamp": stamp(time_s(tick))}})


def reframing(topic):
    return editing(topic, lambda fields, tick: {"header": fields["header"] | {"frame_id": "adrift"}})


def seeing(role, **changes):
    def see(observation, tick):
        reading = getattr(observation, role)
        changed = {name: change(reading) if callable(change) else change for name, change in changes.items()}
        return replace(observation, **{role: replace(reading, **changed)})

    return {"see": see}


def with_post(range_m):
    return lambda scan: np.where(np.arange(len(scan.ranges_m)) < 6, range_m, scan.ranges_m)


def driving(linear_mps, scan=lambda scan: scan.ranges_m):
    def see(observation, tick):
        ranges_m = scan(observation.scan)
        odometry = Odometry(x_m=tick * 0.05, linear_mps=linear_mps)
        return replace(observation, odometry=odometry, scan=replace(observation.scan, ranges_m=ranges_m))

    return {"see": see}


def as_infrared(message):
    if message.topic != DEPTH:
        return message
    return Message("camera/ir/image_raw", message.type_name, message.fields | {"encoding": "mono16"})


FAULTS = {
    "problem topics no odometry": dropping("odom"),
    "problem topics cannot be used": editing(COLOUR, lambda *_: {"encoding": "nv21"}),
    "warning rates 5.0 Hz": dropping("scan", lambda tick: tick % 2),
    "problem rates failed sensor": dropping("scan", lambda tick: tick % 14),
    "warning dropped lost about 7": dropping(COLOUR, lambda tick: tick % 4 == 2),
    "warning dropped paused once, for up to 0.9 s": dropping("scan", lambda tick: tick > 20),
    "warning stamps are zero": stamping("scan", lambda tick: 0),
    "problem stamps repeats": stamping("odom", lambda tick: 1000),
    "warning stamps backwards": stamping("odom", lambda tick: 1000 + tick / 10 - 0.15 * (tick == 9)),
    "warning stamps 130 s ahead": stamping("scan", lambda tick: 1130 + tick / 10),
    "problem stamps arrives 0.50 s after": stamping("scan", lambda tick: 999.5 + tick / 10),
    "warning stamps drives more slowly": stamping("scan", lambda tick: 999.7 + tick / 10),
    "problem transforms lidar's frame, adrift": reframing("scan"),
    "problem transforms depth camera's frame, adrift": reframing(DEPTH),
    "warning transforms too high to see legs": seeing("scan", mount=Mount(z_m=1.1)),
    "problem odometry two sources": {
        "see": lambda seen, tick: replace(seen, odometry=Odometry(900.0 * (tick % 2)))
    },
    "warning odometry 0.29 m and 0° from where tf": editing(
        "odom", lambda _, tick: {"pose": {"pose": pose(Pose(tick / 100))}}
    ),
    "warning topics infrared or the like, so it is not read": {
        "send": lambda message, tick: as_infrared(message)
    },
    "warning odometry speed does not": driving(0.0),
    "warning odometry disagrees with its poses": {
        "see": lambda seen, tick: replace(
            seen, odometry=Odometry(0.06 * (tick // 2), linear_mps=2.1 * (tick % 2))
        )
    },
    "warning lidar 6 beams (behind)": seeing("scan", ranges_m=with_post(0.3)),
    "problem lidar move with it": driving(0.5, with_post(0.3)),
    "warning lidar are 0": seeing("scan", ranges_m=lambda scan: scan.ranges_m * (scan.ranges_m < 4)),
    "problem lidar no usable range": seeing("scan", ranges_m=np.full(360, np.nan)),
    "warning camera is not calibrated": editing("camera/color/camera_info", lambda *_: {"k": np.zeros(9)}),
    "problem camera has no camera_info": dropping("depth/camera_info"),
    "warning camera almost black": seeing("colour", pixels=lambda image: image.pixels // 40),
    "problem depth units are probably others": seeing("depth", pixels=lambda image: image.pixels * 1.0),
    "problem depth 5 times too large": seeing("depth", pixels=lambda image: image.pixels * 5),
    "problem depth pixels are known": seeing("depth", pixels=lambda image: image.pixels * 0),
    "problem depth against 0.60 m and 0.0°": seeing("depth", mount=replace(CAMERA, pitch_rad=0.0)),
    "warning registration edges lie": seeing("colour", pixels=lambda image: np.roll(image.pixels, 7, axis=1)),
}


def test_a_healthy_robot_has_no_fault(record):
    found = findings(record(**driving(0.5, with_post(0.15))))
    assert [finding for finding in found if finding.level != "ok"] == []
    said = " ".join(finding.words for finding in found)
    assert "6 beams (behind) hit the robot's own body" in said and "their edges agree" in said


def test_a_few_degrees_of_tilt_are_no_fault(record):
    assert faults(record(**seeing("depth", mount=replace(CAMERA, pitch_rad=0.15)))) == []


def test_each_of_two_lidars_is_checked(record):
    def see(seen, tick):
        return replace(seen, scan=[seen.scan, replace(seen.scan, ranges_m=np.full(360, np.nan))])

    [fault] = faults(record(see=see), Config(ros={"scan": ["scan", "scan1"]}))
    assert fault.words == "/scan1: The scans hold no usable range."


@pytest.mark.parametrize(
    ("frame", "words"), [("points", None), ("adrift", "no transform"), ("odom", "sensor's own")]
)
def test_a_robot_with_a_cloud_alone_is_checked(record, frame, words):
    cloud = Rig(room(3.5), cloud_z_m=0.5).cloud()
    framed = editing("points", lambda fields, tick: {"header": fields["header"] | {"frame_id": frame}})
    found = findings(record(see=lambda seen, _: replace(seen, scan=None, depth=None, cloud=cloud), **framed))
    said = [finding.words for finding in found if finding.level != "ok"]
    assert [words in each for each in said] == [True] * bool(words)
    assert any("shows the floor" in finding.words for finding in found) == (not words)


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_named_with_what_to_do(record, name):
    level, check, words = name.split(" ", 2)
    found = faults(record(**FAULTS[name]))
    assert any((f.level, f.check) == (level, check) and words in f.words + f.advice for f in found), found
    assert all(finding.advice for finding in found)


def test_infrared_that_is_named_as_depth_is_a_problem(record):
    bag = record(send=lambda message, tick: as_infrared(message))
    found = faults(bag, Config(ros={"depth": "/camera/ir/image_raw"}))
    assert any(f.level == "problem" and "Brightness would be taken for distance" in f.words for f in found)


def test_the_odometry_that_agrees_with_tf_is_written_to_the_settings(record):
    def send(message, tick):
        if message.topic != "odom":
            return message
        drifted = message.fields | {"pose": {"pose": pose(Pose(1.0))}}
        return message._replace(fields=drifted) if tick % 2 else message._replace(topic="odometry/local")

    assert 'odometry = "/odometry/local"' in starting_settings(Config(), findings(record(send=send)))


def test_stamps_that_count_from_a_start_are_called_simulated(record):
    def later(observation, tick):
        scan = replace(observation.scan, stamp_s=observation.time_s)
        return replace(observation, time_s=observation.time_s + 1.7e9, scan=scan)

    assert any("simulated time" in finding.advice for finding in faults(record(see=later)))


def test_a_slow_computer_is_a_problem(record, monkeypatch):
    sample, ticking = sample_bag(record(), Config().ros, 0.5), iter(range(10**6))
    monkeypatch.setattr("heeler.doctor.stopwatch.perf_counter", lambda: next(ticking) * 0.4)
    [finding] = check_speed(sample, Config(), OnnxDetector(), lambda c, d: Companion(c, detector=d))
    assert (finding.level, finding.check) == ("problem", "cpu")


def test_the_written_settings_mend_a_camera_without_a_transform(record, tmp_path):
    bag, given = record(**reframing(DEPTH)), Config(robot={"length_m": 0.4, "width_m": 0.3})
    (tmp_path / "robot.toml").write_text(starting_settings(given, findings(bag, given)))
    config = Config.load(tmp_path / "robot.toml")
    assert (config.camera.height_m, config.camera.pitch_rad) == pytest.approx((0.6, 0.2), abs=0.01)
    assert config.robot.footprint == given.robot.footprint
    assert "problem" not in {finding.level for finding in findings(bag, config)}


def test_registration_is_told_on_real_pictures(data):
    verdicts = []
    for folder in sorted(path.parent for path in (data / "rgbd/jaimez_vosf").glob("*/color0.png")):
        colour = cv2.imread(str(folder / "color0.png"))
        depth = DepthImage(cv2.imread(str(folder / "depth0.png"), cv2.IMREAD_ANYDEPTH) // 5)
        shifted = (np.roll(colour, round(share * colour.shape[1]), axis=1) for share in (0, 0.05))
        verdicts.append([misalignment([(ColourImage(each), depth)], Config().camera) for each in shifted])
    aligned, moved = np.array(verdicts, dtype=float).T
    assert not (aligned > 0.02).any() and (moved > 0.02).sum() >= 4


def test_every_real_bag_gets_a_verdict(data):
    bags = [path for path in data.rglob("*") if path.suffix in (".bag", ".db3", ".mcap", ".zip")]
    said = {}
    for bag in bags:
        found = findings(bag)
        assert all(finding.advice for finding in found if finding.level != "ok")
        said[bag.stem] = " ".join(finding.words for finding in found)
    assert "130 s ahead" in said["person_following_outdoor_1.bag"]
    assert "turned by 180°" in said["person_follower_demo_0"]
    assert "Depth is unregistered" in said["ros2_mcap_rgbd_walk"]
    assert "nothing to find people in" in said["subset_0"]


@pytest.mark.slow
def test_the_command_reports_writes_once_and_fails_on_a_problem(record, heeler, refusal, tmp_path):
    bag = record(**dropping("odom"))
    result = heeler("doctor", bag, "--json", "--write", "robot.toml")
    assert result.returncode == 1
    assert {"cpu", "topics"} <= {finding["check"] for finding in json.loads(result.stdout)}
    assert Config.load(tmp_path / "robot.toml").robot.footprint == Config().robot.footprint
    assert "it exists" in refusal("doctor", bag, "--write", "robot.toml")
    assert "robot.toml" in refusal("doctor", "robot.toml")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_drives_within_its_limits(path):
    robot = Config.load(path).robot
    rig = Rig(room(20), robot=robot.model_dump(exclude_none=True))
    assert rig.run(3, 5.0, 0.0).linear_mps == pytest.approx(robot.max_linear_mps)
    assert "safety_override" not in path.read_text()
