"""The node in a thread, against a robot that the test plays."""

import io
import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from threading import Event

import numpy as np
import pytest
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rig import PATIENCE_S, SIM_TIME, Rig

from heeler import (
    ColourImage,
    Companion,
    Config,
    ConfigError,
    DepthImage,
    Force,
    InputError,
    Mount,
    Odometry,
    PointCloud,
    Pose,
    Sighting,
    Twist,
)
from heeler.cli.ros_args import ask
from heeler.core.grid import OCCUPIED, Grid
from heeler.io.ros.messages import Message, twist
from heeler.io.ros.readings import SCAN, map_message, sensed
from heeler.ros import discovery
from heeler.ros.drivers import UNSTAMPED, to_twist
from heeler.ros.graph import published_topics
from heeler.ros.node import Node
from heeler.ros.parameters import given_parameters, with_changes
from heeler.ros.sensors import Sensors
from heeler.ros.session import message_class, open_session
from heeler.ros.wheels import Wheels
from heeler.tracking.visual.profiles import Profiles

NUMBERS = count()


class Ahead:
    """A controller that the test can hold up or break. Like a real one, it never quite repeats itself."""

    may_learn = True

    def __init__(self):
        self.meddle = lambda: None

    def command(self, situation):
        self.meddle()
        return Twist(0.3 + 0.01 * math.sin(situation.time_s), 0.0)


class Stage:
    """Each test has a namespace of its own, so that it meets no leftovers."""

    def __init__(self, stack):
        self._stack, self.namespace = stack, f"/robot{next(NUMBERS)}"
        self.controller, self.ticks = Ahead(), []

    def session(self, name, *ros_args, namespace=None):
        names = [f"__ns:={namespace or self.namespace}", "/tf:=tf", "/tf_static:=tf_static", "/clock:=clock"]
        remaps = [word for name in names for word in ("-r", name)]
        return self._stack.enter_context(open_session(name, [*SIM_TIME, *remaps, *ros_args]))

    def rig(self, **options):
        return Rig(self.session("base"), **options)

    def start(self, *ros_args, stall_s=60.0, after=lambda session: True):
        session = self.session("heeler", *ros_args)
        assert session.wait(PATIENCE_S, lambda: after(session))
        config = with_changes(Config(ros={"stall_s": stall_s}), given_parameters(session))
        self.companion = Companion(config, controller=self.controller)
        self.sensors, wheels = Sensors(session, config, config.ros.model_dump()), Wheels(session, config.ros)
        node, ended = Node(session, self.companion, self.sensors, wheels), Event()
        node.feeds.append(lambda *tick: self.ticks.append(tick))
        node.offer_services()

        def run():
            with wheels:
                node.run(until=ended.is_set)

        self.running = self._stack.enter_context(ThreadPoolExecutor(1)).submit(run)
        self._stack.callback(ended.set)


@pytest.fixture
def stage(monkeypatch):
    monkeypatch.setattr(discovery, "SETTLING_S", 0.0)
    monkeypatch.setattr("heeler.ros.node.SURVEY_EVERY_S", 0.1)
    monkeypatch.setattr("heeler.ros.sensors.SILENT_S", PATIENCE_S)
    with ExitStack() as stack:
        yield Stage(stack)


def drive(robot, topic, linear_mps):
    robot.publish(Message(topic, UNSTAMPED, twist(linear_mps, 0.0)))


def test_it_is_silent_until_told_and_again_after_stopping(stage):
    rig = stage.rig(stamped=True)
    stage.start()
    rig.get_ready()
    rig.run_for(5)
    assert rig.commands == []
    rig.get_moving()
    stamp = rig.commands[-1].header.stamp
    assert 10 < stamp.sec + stamp.nanosec / 1e9 <= rig.time_s + 1e-6  # Simulated time, and not the wall's.
    assert rig.call("stop").success
    rig.run(lambda: rig.speeds[-1] == 0 and rig.status["mode"] == "idle")
    idle = len(stage.ticks)
    rig.run(lambda: len(stage.ticks) > idle + 5)
    sent = len(rig.commands)
    rig.run(lambda: len(stage.ticks) > idle + 10)
    assert len(rig.commands) == sent and rig.status["mode"] == "idle"


def test_cameras_are_told_apart_and_best_effort_is_matched(stage):
    rig, neighbour = stage.rig(), Rig(stage.session("base", namespace="/neighbour"))
    pictures = replace(
        rig.observation(),
        colour=ColourImage(np.zeros((48, 64, 3), np.uint8), mount=Mount(z_m=1.1)),
        depth=DepthImage(np.full((48, 64), 900, np.uint16)),
    )
    _, scan, colour, depth = sensed(pictures, Config().camera)
    odd = {"a/pixels": colour.messages[1], "a/camera_info": colour.messages[0], "b/pixels": depth.messages[1]}
    publishers = [
        (
            rig.session.node.create_publisher(message_class(each.type_name), name, qos_profile_sensor_data),
            each,
        )
        for name, each in (odd | {"laser": scan.messages[0]}).items()
    ]
    rig.robot.publish(Message("tf_static", "tf2_msgs/msg/TFMessage", {"transforms": [colour.mount]}))

    def publish():
        neighbour.step()
        for publisher, message in publishers:
            publisher.publish(message.serialised())

    def is_complete(seen):
        return seen.scan and seen.depth and seen.colour and seen.colour.mount and seen.colour.intrinsics

    stage.start()
    rig.run(lambda: stage.ticks and is_complete(stage.ticks[-1][0]), publish, with_sensors=False)
    names = {role: name.removeprefix(stage.namespace) for role, name in stage.sensors.topics.items()}
    assert names == {
        "colour": "/a/pixels",
        "colour_info": "/a/camera_info",
        "depth": "/b/pixels",
        "scan": "/laser",
    }
    assert stage.ticks[-1][0].colour.mount.z_m == pytest.approx(1.1)


def test_the_user_chooses_among_two_lidars(stage, monkeypatch):
    robot = stage.session("base")
    for name in ("rear/scan", "front/scan"):
        robot.publisher(SCAN, name)

    def chosen(choose, *ros_args, **wanted):
        session = stage.session(f"heeler{next(NUMBERS)}", *ros_args)
        assert session.wait(PATIENCE_S, lambda: len(published_topics(session, [SCAN])) >= 2)
        return [
            name.removeprefix(stage.namespace) for name in discovery.Discovery(session, wanted).settle(choose)
        ]

    with pytest.raises(ConfigError, match=r"Choose with --scan from: /\w+/front/scan, /\w+/rear/scan"):
        chosen(ask)
    with pytest.raises(ConfigError, match="is no odometry topic"):
        chosen(ask, scan="none", odometry="rear/scan")
    assert chosen(ask, "-r", "scan:=rear/scan") == chosen(ask, scan="rear/scan") == ["/rear/scan"]
    monkeypatch.setattr("sys.stdin", terminal := io.StringIO("7\n2\n"))
    terminal.isatty = lambda: True
    assert chosen(ask) == ["/rear/scan"]


def test_it_starts_no_job_while_a_choice_is_open(stage):
    rig = stage.rig()
    for name in ("left/odom", "right/odom"):
        rig.session.publisher("nav_msgs/msg/Odometry", name)
    stage.start(after=lambda session: len(published_topics(session, ["nav_msgs/msg/Odometry"])) == 2)
    rig.run(lambda: "There are several odometry topics" in str(rig.status.get("notice")))
    assert not rig.call("follow").success


def test_it_says_what_it_waits_for_and_refuses_to_start(stage):
    rig = stage.rig(velocity="wheels")
    stage.start()
    assert "/clock" in rig.call("follow").message
    rig.run(lambda: f"Choose with --velocity from: {stage.namespace}/wheels" in str(rig.status.get("notice")))
    assert not rig.call("follow").success


def test_it_starts_no_job_before_it_can_see(stage):
    rig = stage.rig()
    stage.start()
    rig.run(lambda: rig.status.get("notice") == "Waiting for a colour camera or a lidar.", with_sensors=False)
    assert not rig.call("follow").success


def test_it_yields_its_topic_to_another_driver(stage):
    rig, other = stage.rig(), Rig(stage.session("teleop"), velocity=None).robot
    stage.start()
    rig.get_moving()
    rig.run(lambda: rig.status["mode"] == "idle", lambda: drive(other, "cmd_vel", -0.123))
    rig.run(lambda: "teleop is driving" in str(rig.status["notice"]), lambda: drive(other, "cmd_vel", -0.123))
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(rig.call, "follow")
        while not asking.done():
            drive(other, "cmd_vel", -0.123)
            time.sleep(0.02)
    assert not asking.result().success
    rig.get_moving()  # Once the other has left off.


def test_under_a_multiplexer_it_learns_only_while_it_is_obeyed(stage):
    rig, mux = stage.rig(), Rig(stage.session("twist_mux"), velocity="from_heeler")
    stage.start("-r", "cmd_vel:=from_heeler")

    def pass_on():
        mux.session.catch_up()
        while mux.commands:
            mux.robot.publish(Message("cmd_vel", UNSTAMPED, twist(*to_twist(mux.commands.pop(0)))))

    def hold_back():
        mux.session.catch_up()
        mux.commands.clear()

    def joystick():
        pass_on()
        drive(mux.robot, "cmd_vel", -0.123)

    rig.get_ready()
    assert rig.start("follow", label="ann") == (True, "")
    for other in (joystick, hold_back):
        rig.run(lambda: rig.speeds[-1:] > [0] and stage.controller.may_learn, pass_on)
        rig.run(lambda: not stage.controller.may_learn and "multiplexer" in str(rig.status["notice"]), other)
        assert rig.status["mode"] == "follow"


def test_it_does_not_bypass_a_multiplexer(stage):
    rig = stage.rig()
    stage.session("twist_mux").publisher(UNSTAMPED, "cmd_vel")
    stage.start()
    rig.run(lambda: "would bypass the joystick" in str(rig.status.get("notice")))
    assert not rig.call("follow").success


def test_late_scans_stop_it(stage):
    rig = stage.rig()
    stage.start()
    rig.get_moving()
    plain = rig.observation
    rig.observation = lambda: replace(plain(), scan=replace(plain().scan, stamp_s=rig.time_s - 2.5))
    rig.run(lambda: rig.speeds[-1] == 0 and rig.status["reason"] == "stale_scan")
    rig.run(lambda: any("scan is late" in problem for problem in stage.sensors.problems()))


@pytest.mark.parametrize("topic", ["scan", "camera/depth/image_raw"])
def test_it_starts_no_job_on_a_range_sensor_that_tf_does_not_place(stage, topic):
    rig = stage.rig()
    depth = DepthImage(np.full((48, 64), 900, np.uint16), mount=Mount(z_m=1.0))
    rig.observation = lambda plain=rig.observation: replace(plain(), depth=depth)
    publish = rig.robot.publish

    def adrift(message):
        if message.topic == topic:
            message.fields["header"]["frame_id"] = "adrift"
        publish(message)

    rig.robot.publish = adrift
    stage.start()
    rig.run(lambda: f"Cannot use {stage.namespace}/{topic}" in str(rig.status.get("notice")))
    assert not rig.call("follow").success
    rig.robot.publish = publish
    rig.get_ready()


def test_it_starts_no_job_while_two_robots_share_a_topic(stage):
    rig = stage.rig()
    stage.session("other_base").publisher("nav_msgs/msg/Odometry", "odom")
    stage.start()
    rig.run(lambda: f"other_base all publish on {stage.namespace}/odom" in str(rig.status.get("notice")))
    assert not rig.call("follow").success


def test_silent_sensors_stop_it(stage):
    rig = stage.rig()
    stage.start()
    rig.get_moving()
    rig.run(lambda: rig.speeds[-1] == 0 and rig.status["reason"].startswith("stale_"), with_sensors=False)


def test_a_frozen_clock_a_stuck_tick_and_an_exception_each_stop_it(stage):
    rig, is_stuck, is_freed = stage.rig(), Event(), Event()
    stage.start(stall_s=1.0)
    rig.get_moving()
    rig.wait(lambda: rig.speeds[-1] == 0 and "stalled" in str(rig.status["notice"]))

    rig.run(lambda: rig.speeds[-1] > 0)
    stage.controller.meddle = lambda: (is_stuck.set(), is_freed.wait(PATIENCE_S))
    rig.run(is_stuck.is_set)
    rig.wait(lambda: rig.speeds[-3:] == [0] * 3)
    rig.run_for(8)
    stage.controller.meddle, ticks = lambda: None, len(stage.ticks)
    is_freed.set()
    rig.wait(lambda: len(stage.ticks) > ticks + 1)
    assert stage.ticks[ticks + 1][0].scan.stamp_s > rig.time_s - 0.35  # The backlog was not worked through.

    rig.run(lambda: rig.speeds[-1] > 0)
    stage.controller.meddle = lambda: 1 / 0
    rig.run(stage.running.done)
    assert isinstance(stage.running.exception(), ZeroDivisionError)
    rig.wait(lambda: rig.speeds[-1] == 0)


def test_settings_are_parameters(stage):
    rig = stage.rig()
    stage.start("-p", "follow.gap_m:=2", "-p", "deep_mpc.hidden_sizes:=[8, 8]", "-p", "unrelated:=1")
    rig.get_ready()
    names = ["follow.gap_m", "follow.side", "robot.max_linear_mps"]
    gap, side, top = rig.call("get_parameters", "rcl_interfaces/srv/GetParameters", names=names).values
    assert (gap.double_value, side.string_value, top.double_value) == (2.0, "behind", 1.0)
    assert "follow.gap_m" in rig.set(**{"follow.gap_m": 0.01})[1]
    assert "read-only" in rig.set(**{"robot.max_linear_mps": 3.0})[1]
    assert rig.set(**{"follow.gap_m": 1.0}) == (True, "")
    rig.run(lambda: stage.companion.config.follow.gap_m == 1.0)
    with pytest.raises(ConfigError, match=r"the nearest is follow\.gap_m"):
        stage.start("-p", "follow.gap:=2.0")


def test_it_reports_a_named_target_without_driving(stage):
    rig = stage.rig()
    rig.observation = lambda plain=rig.observation: replace(plain(), odometry=Odometry(1.0, 2.0, math.pi / 2))
    targets = rig.listen("geometry_msgs/msg/PoseStamped", "heeler/target")
    markers = rig.listen("visualization_msgs/msg/MarkerArray", "heeler/markers")
    reports = rig.listen("diagnostic_msgs/msg/DiagnosticArray", "/diagnostics")
    stage.start("-p", "ros.drive:=false")
    rig.get_ready()
    for bad, cause in (
        ({"who": "ann"}, "Choose from: label"),
        ({"label": ""}, "empty"),
        ({"label": 3}, "string"),
    ):
        assert cause in rig.start("follow", **bad)[1]
    assert rig.start("follow", label="ann") == (True, "")
    rig.run(lambda: len(targets) > 5 and markers and len(markers[-1].markers) == 5 and reports)
    place = targets[-1].pose.position
    assert (targets[-1].header.frame_id, rig.status["target_label"]) == ("odom", "ann")
    assert (place.x, place.y) == pytest.approx((1.0, 5.0), abs=0.05)
    assert "ann" in [marker.text for marker in markers[-1].markers]
    assert [status.name for status in reports[-1].status] == ["heeler: state", "heeler: sensors"]
    assert rig.commands == [] and not rig.call("save_model").success


def test_it_carries_by_the_wrench_and_heeds_the_bumper(stage):
    rig, extras = stage.rig(), {"force": Force(0.0, 0.0, mount=Mount(yaw_rad=math.pi)), "bumper": False}
    rig.observation = lambda plain=rig.observation: replace(plain(), sightings=[], **extras)
    stage.start()
    rig.get_ready()
    assert rig.start("carry", goal_m=[4.0, 0.0]) == (True, "")
    rig.run(lambda: rig.status["reason"] == "let_go")
    extras["force"] = replace(extras["force"], x_n=-15.0)  # The sensor faces backwards.
    rig.run(lambda: rig.speeds[-1] > 0.05)
    extras["bumper"] = True
    rig.run(lambda: rig.status["reason"] == "bumper" and rig.speeds[-1] == 0)


def test_it_searches_the_map_that_is_published_and_takes_an_answer(stage):
    rig, extras = stage.rig(), {"map_from_odom": Pose(3.0, 3.0, 0.0)}
    walls = np.pad(np.zeros((56, 56), np.int8), 2, constant_values=OCCUPIED)
    scan = rig.observation().scan
    scan.ranges_m[:] = Grid(walls, 0.1).cast(
        np.array([3.0, 3.0]), np.linspace(-math.pi, math.pi, 361)[:-1], 8.0
    )
    rig.people = [Sighting(0.9, 0.0, "ann")]
    rig.observation = lambda plain=rig.observation: replace(plain(), scan=scan, **extras)
    events = rig.listen("std_msgs/msg/String", "heeler/events")
    rig.robot.publish(map_message("global_costmap/costmap", Grid(walls[:9], 0.1), 0.0))
    stage.start()
    rig.get_ready()
    assert "needs a map" in rig.call("find").message
    rig.robot.publish(map_message("map", Grid(walls, 0.1), 0.0))
    rig.run(stage.companion.survey)
    mapped_s = rig.time_s  # Transforms have queued up meanwhile, and are too old to go by.
    rig.run(lambda: stage.ticks[-1][0].time_s > mapped_s and stage.ticks[-1][0].map_from_odom)
    assert rig.start("find", label="ann") == (True, "")
    rig.run(lambda: (rig.status["search"] or {}).get("stage") == "waiting")
    assert rig.call("answer").success
    rig.run(lambda: rig.status["mode"] == "idle" and len(events) > 1)
    arrived, found = (json.loads(event.data) for event in events)
    assert (arrived["kind"], found["kind"], found["finding"]["who"]) == ("arrived", "found", "ann")
    assert (
        found["finding"]["place_m"] == pytest.approx([3.9, 3.0], abs=0.2) and found["finding"]["local_time"]
    )

    extras["map_from_odom"] = None  # The localiser dies.
    assert rig.call("find").success
    rig.run(lambda: stage.ticks[-1][0].map_from_odom is None and rig.status["reason"] == "localisation_lost")


def floor_cloud():
    """Level floor out to 5 m, from half a metre up."""
    ranges_m, bearings_rad = np.mgrid[0.3:5:60j, -math.pi : math.pi : 300j].reshape(2, -1)
    points_m = [
        ranges_m * np.cos(bearings_rad),
        ranges_m * np.sin(bearings_rad),
        np.full(len(ranges_m), -0.5),
    ]
    return PointCloud(np.column_stack(points_m).astype(np.float32), mount=Mount(z_m=0.5))


def test_it_drives_by_a_cloud_but_not_by_one_whose_origin_is_unknown(stage):
    rig, cloud, frames = stage.rig(), floor_cloud(), ["base_footprint"]
    rig.observation = lambda plain=rig.observation: replace(plain(), scan=None, cloud=cloud)
    publish = rig.robot.publish

    def reframed(message):
        if message.topic == "points":
            message.fields["header"]["frame_id"] = frames[-1]
        publish(message)

    rig.robot.publish = reframed
    stage.start()
    rig.run(lambda: "is not the sensor's own" in str(rig.status.get("notice")))
    assert not rig.call("follow").success
    frames.append("points")
    rig.get_moving()
    assert np.array_equal(stage.ticks[-1][0].cloud.points_m, cloud.points_m)
    frames.append("adrift")
    rig.run(lambda: rig.speeds[-1] == 0 and rig.status["reason"] == "bad_scan")
    rig.run(lambda: "no transform" in str(rig.status["notice"]))


def test_a_cameras_cloud_is_not_read_beside_its_depth_but_a_lidars_is(stage):
    rig, depth = stage.rig(), DepthImage(np.full((48, 64), 900, np.uint16), mount=Mount(z_m=1.0))
    clouds, publish = [floor_cloud(), floor_cloud()], rig.robot.publish
    rig.observation = lambda plain=rig.observation: replace(plain(), scan=None, depth=depth, cloud=clouds)
    names = {"points": "camera/depth/points", "points1": "velodyne/points"}
    rig.robot.publish = lambda sent: publish(sent._replace(topic=names.get(sent.topic, sent.topic)))
    stage.start()
    rig.run(lambda: stage.ticks and stage.ticks[-1][0].cloud and stage.ticks[-1][0].depth)
    assert stage.sensors.topics["cloud"] == f"{stage.namespace}/velodyne/points"


def test_it_reads_two_lidars_and_needs_both(stage):
    rig = stage.rig()
    plain = rig.observation
    stage.start("-p", "ros.scan:=[scan, scan1]")
    rig.run(lambda: rig.status.get("notice") == f"Waiting for {stage.namespace}/scan1.")
    rear = replace(plain().scan, mount=Mount(x_m=-0.1, z_m=0.2))
    rig.observation = lambda: replace(plain(), scan=[plain().scan, rear])
    rig.get_moving()
    assert [(scan.sensor, scan.mount.x_m) for scan in stage.ticks[-1][0].scans] == [
        ("", 0),
        ("scan2", -0.1),
    ]
    rig.observation = plain
    rig.run(lambda: rig.speeds[-1] == 0 and rig.status["reason"] == "stale_scan")


def test_ticks_go_on_while_a_start_reads_files_and_a_stop_cancels_it(stage, monkeypatch):
    rig, is_reading, is_read = stage.rig(), Event(), Event()
    stage.start()
    rig.get_ready()
    monkeypatch.setattr(Profiles, "has", lambda *_: is_reading.set() or not is_read.wait(PATIENCE_S))
    kind = message_class("rcl_interfaces/srv/SetParametersAtomically")
    client = rig.session.node.create_client(kind, "heeler/follow_with")
    rig.wait(client.service_is_ready)
    asked = client.call_async(kind.Request(parameters=[Parameter("label", value="ann").to_parameter_msg()]))
    rig.run(is_reading.is_set)
    ticks = len(stage.ticks)
    rig.run(lambda: len(stage.ticks) > ticks + 3)
    assert rig.call("stop").success and not asked.done()
    is_read.set()
    rig.run(asked.done)
    rig.run_for(5)
    assert "cancelled" in asked.result().result.reason and not any(rig.speeds)


def test_a_map_that_is_refused_does_not_end_it(stage, monkeypatch):
    def refuse(*_, **__):
        raise InputError("The map is too large.")

    monkeypatch.setattr(Companion, "use_maps", refuse)
    rig = stage.rig()
    rig.robot.publish(map_message("map", Grid(np.zeros((9, 9), np.int8), 0.1), 0.0))
    stage.start()
    rig.run(lambda: "The map is too large." in str(rig.status.get("notice")))
    assert not rig.call("follow").success and not stage.running.done()
