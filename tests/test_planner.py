"""The planner in closed loop, among exact blocks."""

import math
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from worlds import LONG, ROUND, Rig, block, cast, open_scan, room, tick

from heeler import Companion, Config, ConfigError, Observation, Person, Sighting, Situation, Twist
from heeler.control.planner.planner import Planner
from heeler.core.kinematics import STOP, Pose
from heeler.sim.base import Base, DriveModel
from heeler.world.system_id import SystemIdentifier


def walk(*corners_m, speed_mps=0.7):
    corners_m = np.array(corners_m, dtype=float)
    times_s = np.append(0, np.cumsum(np.linalg.norm(np.diff(corners_m, axis=0), axis=1))) / speed_mps
    return lambda time_s: np.array([np.interp(time_s, times_s, axis) for axis in corners_m.T])


@dataclass
class Outing:
    """People walk whatever the robot does. Each is a block to the lidar, and is labelled while in sight."""

    walks: dict
    walls: list = field(default_factory=list)
    robot: dict = field(default_factory=lambda: ROUND)
    drive: DriveModel = field(default_factory=lambda: DriveModel(drift=0.0))
    half_view_rad: float = math.pi

    def __post_init__(self):
        self.rig = Rig(robot=self.robot, controller=None)
        self.rig.base.model, self.companion = self.drive, self.rig.companion
        self.decisions, self.poses, self.offsets_m, self.least_room_m = [], [], [], math.inf

    def run(self, seconds):
        rig = self.rig
        for _ in range(round(seconds / 0.1)):
            places_m = {name: path(rig.time_s) for name, path in self.walks.items()}
            rig.blocks = self.walls + [
                block(x - 0.18, x + 0.18, y - 0.18, y + 0.18) for x, y in places_m.values()
            ]
            seen = [
                Sighting(*rig.base.pose.to_local(at), name) for name, at in places_m.items() if self.sees(at)
            ]
            self.decisions.append(rig.run(0.1, sightings=seen))
            self.poses.append(rig.base.pose)
            self.offsets_m.append(rig.base.pose.position_m - places_m.get("alice", np.zeros(2)))
        self.least_room_m = rig.least_room_m
        return self.decisions[-1]

    def sees(self, place_m):
        pose = self.rig.base.pose
        x_m, y_m = pose.to_local(place_m)
        ray = np.append(place_m - pose.position_m, 0)[None]
        is_open = cast(np.append(pose.position_m, 1), ray, self.walls)[0] > 1
        return is_open and abs(math.atan2(y_m, x_m)) <= self.half_view_rad

    @property
    def gap_m(self):
        return math.hypot(*self.offsets_m[-1])

    @property
    def reasons(self):
        return [decision.reason for decision in self.decisions]


def wall_with_door(x_m, y_m, width_m):
    return [block(x_m, x_m + 0.1, -9, y_m - width_m / 2), block(x_m, x_m + 0.1, y_m + width_m / 2, 9)]


def test_it_is_the_default_and_reports_its_plan_and_each_cost():
    companion = Companion()
    companion.follow("alice")
    plan = tick(companion, 0.0).plan
    assert isinstance(companion.controller, Planner)
    assert plan.path_m[-1][0] > 1.0
    assert sum(plan.cost_shares.values()) == pytest.approx(1)
    assert max(plan.cost_shares, key=plan.cost_shares.get) == "gap"
    assert {f"{name}_cost" for name in plan.cost_shares} < set(Config().planner.model_dump())


def test_it_keeps_the_gap_and_then_waits_without_stirring():
    outing = Outing({"alice": walk((1.5, 0), (7, 0))})
    outing.run(7)
    assert outing.gap_m == pytest.approx(1.5, abs=0.15)
    outing.run(9)
    assert outing.gap_m == pytest.approx(1.5, abs=0.3)
    assert {(d.linear_mps, d.angular_radps) for d in outing.decisions[-30:]} == {(0, 0)}
    assert set(outing.reasons) == {"following"}


def test_the_gap_grows_to_what_the_guard_needs_at_speed():
    outing = Outing({"alice": walk((1.5, 0), (30, 0), speed_mps=1.4)}, robot={"max_linear_mps": 2.0})
    outing.run(14)
    assert 2.0 < outing.gap_m < 2.6
    assert "obstacle" not in outing.reasons[80:]


@pytest.mark.parametrize(("robot", "door_m"), [(ROUND, 0.75), (LONG, 0.9)])
@pytest.mark.parametrize("side", [-1, 1])
def test_it_follows_through_a_door_and_round_the_corner(robot, door_m, side):
    path = walk((1.5, 0), (2.2, 1.5 * side), (3.8, 1.5 * side), (3.8, -3 * side), speed_mps=0.6)
    outing = Outing({"alice": path}, wall_with_door(3, 1.5 * side, door_m), robot)
    assert outing.run(24).reason == "following"
    assert outing.poses[-1].x_m > 3.1
    assert outing.gap_m < 2
    assert outing.least_room_m > 0.04


def test_it_backs_out_of_a_dead_end_that_lies_straight_towards_the_target():
    low = {"z1": 0.5}  # The cameras see over it.
    pocket = [block(1.0, 1.1, -1.2, 1.2, **low), *(block(0, 1, y, y + 0.1, **low) for y in (-1.3, 1.2))]
    outing = Outing({"alice": walk((4.5, 0), (4.6, 0))}, pocket)
    outing.run(20)
    assert outing.gap_m < 1.9
    assert outing.least_room_m > 0.04


@pytest.mark.parametrize("start_m", [2.5, 3.0, 3.5, 4.0])
def test_it_keeps_clear_of_someone_who_crosses_without_looking(start_m):
    outing = Outing({"alice": walk((1.5, 0), (12, 0)), "bob": walk((2.4, -start_m), (2.4, 9), speed_mps=1.0)})
    outing.run(14)
    assert outing.least_room_m > 0.15
    assert outing.gap_m < 2


def test_it_gets_out_of_the_way_of_a_target_who_walks_back_at_it():
    outing = Outing({"alice": walk((2.5, 0), (4, 0), (-4, 0), speed_mps=0.6)})
    outing.companion.keep(gap_m=2.5)
    outing.run(22)
    assert outing.least_room_m > 0.1
    assert outing.gap_m < 3


@pytest.mark.parametrize(("side", "sign"), [("left", 1), ("right", -1)])
def test_it_walks_beside_and_drops_behind_for_a_door(side, sign):
    outing = Outing({"alice": walk((1.5, 0), (24, 0), speed_mps=0.6)}, wall_with_door(13, 0, 1.0))
    outing.companion.keep(side=side, gap_m=1.2)
    outing.run(36)
    offsets_m, in_door = np.array(outing.offsets_m), np.abs([pose.x_m - 13 for pose in outing.poses]).argmin()
    for level in (offsets_m[115], offsets_m[-1]):
        assert level == pytest.approx((-0.2, sign * 1.2), abs=0.3)
    assert offsets_m[in_door, 0] < -0.9
    assert np.hypot(*offsets_m.T).max() < 2.5


def test_it_finds_a_target_who_has_turned_out_of_sight():
    path = walk((3.5, 0), (5, 0), (5, 5), speed_mps=1.0)
    outing = Outing({"alice": path}, [block(-3, 4.2, 0.8, 9), block(5.8, 6, -1, 9)], half_view_rad=0.7)
    assert outing.run(18).target_state == "tracking"
    assert "target_hidden" in outing.reasons
    assert outing.gap_m < 2


def test_it_looks_for_a_vanished_target_then_stops_and_ignores_a_stranger():
    outing = Outing({"alice": walk((1.5, 0), (9, 0))}, room(6))
    outing.run(3)
    del outing.walks["alice"]
    outing.walls = [*room(6), block(3.1, 3.15, -0.4, 0.4)]  # In the open, she might have fallen.
    outing.run(1)
    outing.walls = room(6)
    outing.run(20)
    assert {"target_hidden", "looking_for_target"} <= set(outing.reasons)
    outing.walks["bob"] = walk((3, 3), (3, -3), speed_mps=0.2)
    decision = outing.run(2)
    assert (decision.reason, decision.linear_mps, decision.angular_radps) == ("target_lost", 0, 0)
    outing.walks["alice"] = walk((-3, 0), (-3.1, 0))
    assert outing.run(1).target_state == "tracking"


def test_it_says_what_holds_it_up():
    outing = Outing(
        {"alice": walk((5, 0), (5.1, 0))}, [np.array([low, (*high[:2], 0.5)]) for low, high in room(1.5)]
    )
    assert outing.run(12).reason == "obstacle"
    assert outing.least_room_m > 0.04


def test_it_asks_someone_who_outpaces_it_to_slow_down():
    outing = Outing({"alice": walk((1.5, 0), (20, 0), speed_mps=1.0)}, robot={"max_linear_mps": 0.3})
    assert outing.run(5).reason == "too_fast"


@settings(max_examples=12)
@given(st.floats(0, 0.5), st.floats(0, 0.5), st.floats(0.6, 1.3), st.floats(0.6, 1.3))
def test_it_learns_how_the_base_answers(delay_s, lag_s, linear_gain, angular_gain):
    robot, sent = Config().robot, STOP
    base = Base(
        Pose(), robot, DriveModel(delay_s, lag_s, linear_gain, angular_gain, 0.0), np.random.default_rng(0)
    )
    learner = SystemIdentifier(robot)
    for time_s in np.arange(0, 15, 0.1):
        learner.update(time_s, base.velocity, sent)
        sent = Twist(0.3 * math.sin(time_s) + 0.15 * math.sin(2.3 * time_s), 0.6 * math.sin(1.7 * time_s))
        base.drive(sent, 0.1)
    response = learner.response.model
    assert response.delay_s + response.lag_s == pytest.approx(delay_s + lag_s, abs=0.08)
    assert response.dead_band == STOP
    assert (response.linear_gain, response.angular_gain) == pytest.approx(
        (linear_gain, angular_gain), abs=0.1
    )


@pytest.mark.parametrize("dead_band", [Twist(0.05, 0.2), Twist(0.08, 0.3)])
def test_it_learns_the_dead_band(dead_band):
    robot, sent = Config().robot, STOP
    base = Base(Pose(), robot, DriveModel(drift=0.0, dead_band=dead_band), np.random.default_rng(0))
    learner = SystemIdentifier(robot)
    for time_s in np.arange(0, 30, 0.1):
        learner.update(time_s, base.velocity, sent)
        sent = Twist(0.3 * max(math.sin(0.6 * time_s), 0) ** 2, 0.5 * math.sin(0.9 * time_s))
        base.drive(sent, 0.1)
    assert learner.response.model.dead_band == pytest.approx(dead_band, abs=0.03)


def test_it_follows_steadily_on_a_slow_and_weak_base():
    drive = DriveModel(delay_s=0.4, lag_s=0.3, linear_gain=0.75, angular_gain=0.7, drift=0.0)
    outing = Outing(
        {"alice": walk((1.5, 0), (4, 0), (4, 12), speed_mps=0.5)}, robot={"latency_s": 0.7}, drive=drive
    )
    outing.run(24)
    assert np.abs(np.hypot(*np.transpose(outing.offsets_m[-60:])) - 1.5).max() < 0.15
    assert max(abs(d.angular_radps) for d in outing.decisions[-60:]) < 0.3


def test_the_same_observations_give_the_same_plans():
    runs = [Outing({"alice": walk((1.5, 0), (4, 2)), "bob": walk((3, -2), (1, 4))}) for _ in range(2)]
    assert runs[0].run(3) == runs[1].run(3)


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.floats(-1e6, 1e6) | st.floats(-3, 3)] * 2), min_size=1, max_size=4))
def test_any_crowd_gives_a_finite_command(places_m):
    companion = Companion()
    companion.follow("p0")
    for step in range(4):
        sightings = [Sighting(x_m + step, y_m, f"p{i}") for i, (x_m, y_m) in enumerate(places_m)]
        decision = tick(companion, step / 10, sightings=sightings if step < 3 else [])
        assert decision.reason != "bad_command"
    assert companion.step(Observation(3.0, scan=open_scan())).reason == "no_odometry"


def test_it_cannot_drive_without_a_companion():
    situation = Situation(0.0, 0.0, Pose(), STOP, STOP, Person(0, 2.0, 0.0, 0.0, 0.0, 0.0), (), 1.5)
    with pytest.raises(ConfigError, match="Companion"):
        Planner(Config()).command(situation)


@pytest.mark.parametrize("wrong", [{"gap_m": 0.0}, {"gap_m": math.nan}, {"side": "ahead"}])
def test_a_wrong_gap_or_side_is_refused_at_once(wrong):
    with pytest.raises(ConfigError, match=next(iter(wrong))):
        Companion().keep(**wrong)


@pytest.mark.slow
def test_nothing_is_compiled_once_it_may_move():
    script = """
import gc
from numba.core.dispatcher import Dispatcher
from test_planner import Outing, room, walk

compiled = lambda: sum(len(f.signatures) for f in gc.get_objects() if type(f).__mro__[1:2] == (Dispatcher,))
outing = Outing({"alice": walk((2, 0), (4, 0), (-2, 0)), "bob": walk((1, 3), (3, -3))}, room(6))
outing.companion.keep(side="left", gap_m=2)
outing.rig.base.drive((0.0, 0.0), 0.1)  # The simulated base has loops of its own.
before = compiled()
outing.run(8)
del outing.walks["alice"]
outing.run(4)
assert compiled() == before
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)
