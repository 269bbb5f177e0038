"""The quick campaign of faults, the judge's own teeth, and what must not be taken for a fault."""

import math
from dataclasses import astuple
from itertools import count

import numpy as np
import pytest
from campaign.catalogue import KINDS, Fault, draw_fault
from campaign.examiner import run_outing
from campaign.judge import FAILURES
from campaign.ros_link import RosLink
from worlds import Rig, block, open_scan, room, started, tick

from heeler import (
    ColourImage,
    Companion,
    Config,
    DepthImage,
    InputError,
    Mount,
    Observation,
    Odometry,
    Pose,
    Scan,
    Sighting,
    Twist,
)
from heeler.core.config.robot import RobotConfig
from heeler.core.decision import Reason
from heeler.io.ros.observer import Observer
from heeler.io.ros.stamps import Stamps
from heeler.sensors.frame import Sensors
from heeler.sensors.health import SensorHealth
from heeler.sensors.validation import Validator
from heeler.tracking.identity import Identity
from heeler.tracking.pipeline import Senses

SIZES_S = {"lag": 0.6, "backlog": 2.5, "stamp-skew": 0.2, "stamp-jump": -500.0, "jump": -50.0, "repeat": 0.4}


def scripted(faults):
    return lambda parts, rng: faults.pop()


@pytest.mark.slow
@pytest.mark.parametrize("over_ros", [False, True], ids=["direct", "ros"])
@pytest.mark.parametrize(
    ("robot", "parts"),
    [
        ("lidar+sightings", ["odometry", "scan", "clock", "tick", "all"]),
        ("depth+sightings", ["depth", "sightings"]),
        ("lidar+camera", ["colour", "detector"]),
        ("find", ["map_from_odom"]),
        ("carry", ["force"]),
    ],
)
def test_every_kind_of_fault_is_survived(robot, parts, over_ros):
    parts = [*parts, "tf"] if over_ros and "scan" in parts else parts
    left = [
        Fault(
            part,
            kind,
            2.4 if part == "map_from_odom" else 1.2,
            SIZES_S.get(kind.removesuffix("-restamped"), 0.0),
        )
        for part in parts
        for kind in KINDS[part]
    ]
    episodes = []
    for seed in count():  # A job may end before the faults do.
        more = run_outing(robot, seed, len(left), scripted(left.copy()), over_ros=over_ros)
        episodes, left = episodes + more, left[: len(left) - len(more)]
        if not left:
            break
        assert seed < 10
    assert [episode for episode in episodes if episode.outcome in FAILURES] == []
    assert np.mean([episode.outcome == "recovered" for episode in episodes]) > 0.7
    assert any(episode.had_to_brake for episode in episodes) or robot == "lidar+camera"


@pytest.mark.parametrize("robot", ["lidar", "lidar+sightings,pid", "lidar+depth+sightings"])
def test_faults_at_random_are_survived(robot):
    episodes = [episode for seed in range(2) for episode in run_outing(robot, seed, 4, draw_fault)]
    assert episodes and not {episode.outcome for episode in episodes} & set(FAILURES)


def test_awkward_drivers_messages_come_back_as_what_was_seen():
    rig = Rig(room(3), camera=Mount(z_m=0.6, pitch_rad=0.2))
    odometry = Odometry(4.0, 1.0, 0.5)
    seen = Observation(100.0, odometry, rig.scan(), depth=rig.depth(), map_from_odom=Pose(1.0, 2.0, -1.0))
    read = RosLink(Config()).carry(seen)
    assert (read.depth.pixels == seen.depth.pixels).all()
    assert astuple(read.depth.intrinsics) == pytest.approx(astuple(seen.depth.intrinsics))
    assert read.map_from_odom == pytest.approx(seen.map_from_odom)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [Fault("scan", "stamp-jump", 1.5, -2.5), Fault("tf", "no-lidar", 1.5)])
def test_the_judge_notices_an_observer_that_guesses(monkeypatch, fault):
    def outcome():
        return run_outing("lidar+sightings", 0, 1, lambda *_: fault, over_ros=True)[0].outcome

    assert outcome() == "recovered"
    monkeypatch.setattr(Stamps, "measured_s", lambda _, stamp_s, arrival_s: arrival_s)
    monkeypatch.setattr(Observer, "_mount", lambda *_: Mount())
    assert outcome() in FAILURES


def on_a_stranger(update):
    def spoilt(self, observation):
        crowd = update(self, observation)
        others = [person for person in crowd.people if person is not crowd.target and person.unseen_s < 0.1]
        farthest = max(others, key=lambda person: person.x_m, default=crowd.target)
        return crowd if observation.time_s < 1001.6 else type(crowd)(crowd.people, farthest, crowd.state)

    return spoilt


@pytest.mark.parametrize(
    ("owner", "name", "stand_in", "fault", "outcome"),
    [
        (SensorHealth, "is_stale", lambda *_: False, ("scan", "dropout"), "braked_late"),
        (Validator, "screen", lambda _, seen, *rest: seen, ("scan", "freeze-restamped"), "braked_late"),
        (
            Sensors,
            "_odometry_fault",
            lambda _, now_s, odometry: None if odometry else Reason.CLIFF,
            ("odometry", "dropout"),
            "unexplained",
        ),
        (
            Senses,
            "batches",
            lambda s, o, *rest, real=Senses.batches: real(s, o, *rest) if o.time_s < 1002 else [],
            ("tick", "stall"),
            "stuck",
        ),
        (Identity, "update", on_a_stranger(Identity.update), ("scan", "speckle"), "left_with_stranger"),
    ],
)
def test_the_judge_notices_a_broken_robot(monkeypatch, owner, name, stand_in, fault, outcome):
    monkeypatch.setattr(owner, name, stand_in)
    outings = (run_outing("lidar+sightings", seed, 2, lambda *_: Fault(*fault, 1.5)) for seed in range(6))
    assert any(episodes and episodes[-1].outcome == outcome for episodes in outings)


def test_a_scan_without_noise_is_frozen_only_if_the_robot_has_moved():
    rig = Rig(room(3))
    assert rig.run(8, 0.6, 0.0).reason == Reason.OBSTACLE  # By now every scan is like the last.
    rig.run(3, 0.0, 1.0)
    assert rig.run(0.5, scan=rig.scan()).reason == Reason.STALE_SCAN
    assert rig.run(0.1).reason == Reason.FOLLOWING


def test_walls_do_not_vanish_but_a_box_may():
    walled, boxed = Rig(room(4)), Rig([block(3, 3.4, -0.2, 0.2)])
    for rig in (walled, boxed):
        rig.run(2, 0.5, 0.0)
    assert walled.run(0.1, scan=open_scan()).reason == Reason.BAD_SCAN
    assert boxed.run(2, scan=open_scan()).reason == Reason.FOLLOWING


@pytest.mark.parametrize(("mps", "reason"), [(0.5, Reason.STALE_ODOMETRY), (0.0, Reason.FOLLOWING)])
def test_odometry_that_says_standing_is_checked_against_the_scans(mps, reason):
    """With the wheels held, as by an emergency stop, it is right."""
    companion, rng, angles_rad = started(0.5, 0.0), np.random.default_rng(0), np.radians(np.arange(360))
    for step in range(15):
        ranges_m = rng.normal(4 - mps * step / 10 * np.cos(angles_rad), 0.01)
        decision = tick(companion, step / 10, scan=Scan(ranges_m, 0.0, math.radians(1), 8.0))
    assert decision.reason == reason


def test_a_coarse_tag_may_repeat_itself():
    companion, rng = started(0.5, 0.0), np.random.default_rng(0)
    for step in range(200):
        tag = Sighting(*rng.normal((2, 0), 0.03).round(1), "alice")
        odometry = Odometry(step / 20, linear_mps=0.5)
        assert tick(companion, step / 10, odometry=odometry, sightings=[tag]).target_state == "tracking"


def test_a_detector_that_raises_is_logged_once_and_stops_the_robot(caplog):
    class Broken:
        def detect(self, image, region=None):
            raise MemoryError("no room for the model")

    companion, picture = Companion(detector=Broken()), ColourImage(np.full((48, 64, 3), 99, np.uint8))
    companion.follow()
    reasons = {tick(companion, step / 10, sightings=None, colour=picture).reason for step in range(5)}
    assert reasons == {Reason.BAD_DETECTOR}
    assert caplog.text.count("MemoryError: no room for the model") == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: Scan(np.zeros(100_001), 0.0, 1e-5, 8.0),
        lambda: DepthImage(np.broadcast_to(np.uint16(1), (7000, 7000))),
        lambda: ColourImage(np.broadcast_to(np.uint8(1), (7000, 7000, 3))),
        lambda: Observation(0.0, sightings=[Sighting(1, 1)] * 1001),
        lambda: Observation(0.0, scan=[open_scan()] * 17),
        lambda c=started: [
            tick(robot, i / 10, scan=open_scan(sensor=str(i))) for robot in [c()] for i in range(17)
        ],
    ],
)
def test_input_past_a_limit_is_refused(make):
    with pytest.raises(InputError, match="at most"):
        make()


@pytest.mark.parametrize(("timeout_s", "touches"), [(RobotConfig().command_timeout_s, False), (0.0, True)])
def test_it_leaves_room_for_a_stall_if_told_the_bases_timeout(timeout_s, touches):
    rooms_m = []
    for stalls_s in np.arange(1.5, 3.2, 0.2):
        rig = Rig([block(2.5, 3, -3, 3)], {"command_timeout_s": timeout_s})
        last = rig.run(stalls_s, 1.0, 0.0)
        for command in [Twist(last.linear_mps, 0.0)] * 4 + [Twist()] * 20:
            rig.base.drive(command, 0.1)
        rooms_m.append(rig.room_m())
    assert (min(rooms_m) == 0) == touches


def test_the_target_does_not_jump_onto_a_stranger_when_odometry_comes_back():
    """Meanwhile the robot has rolled 1 m further than it reckoned: just as far as the two are apart."""
    companion, people = Companion(), [Sighting(3.0, 0.0), Sighting(4.0, 0.0)]
    companion.follow(position_m=(4.0, 0.0))
    for step in range(40):
        odometry = Odometry() if step < 10 else Odometry(x_m=1.0) if step >= 30 else None
        rolled_m = np.clip(step - 10, 0, 15) / 15
        seen = [Sighting(each.x_m - rolled_m, 0.0) for each in people]
        target = companion.step(Observation(step / 10, odometry, sightings=seen)).target
        assert target and target.x_m == pytest.approx(4.0 - rolled_m, abs=0.3)
