"""Carrying through the companion: the force, the stops, the feed-forward and the guard."""

import json
import math
from itertools import pairwise

import numpy as np
import pytest
import worlds
from hypothesis import given
from hypothesis import strategies as st
from test_docs import run_example

from heeler import (
    Companion,
    Config,
    ConfigError,
    Force,
    InputError,
    Mount,
    Observation,
    Odometry,
    Pose,
    Scan,
    Twist,
)
from heeler.control.carry.admittance import Admittance
from heeler.control.carry.assist import Assist
from heeler.control.carry.carrier import Carrier
from heeler.control.carry.force import ForceGauge, mean_force
from heeler.control.carry.inputs import ENVIRONMENT, GOAL, Frame, Inputs, normalised
from heeler.core.grid import cast_at_circles
from heeler.costmap.payload import Load, handle_m
from heeler.evaluation.carry.runs import oscillates, score_carry, summarise_carries
from heeler.io.carry.recording import record
from heeler.sim.carry.episode import Trip, unguarded

BEARINGS_RAD = np.linspace(-math.pi, math.pi, 360, endpoint=False)
OFFSET_N = np.array([4.0, -3.0, -20.0])
LEGS_M = [(1.5, 0.1), (1.5, -0.1)]


def scan_of(posts_m):
    ranges_m = cast_at_circles(np.reshape(posts_m, (-1, 2)).astype(float), 0.06, BEARINGS_RAD)
    return Scan(ranges_m, -math.pi, math.tau / 360, 8.0)


class Rig:
    """A base that does as it is told. `posts_m` stand on the floor, and `carried_m` move with the robot."""

    def __init__(self, posts_m=(), carried_m=LEGS_M, rate_hz=10, **carry):
        self.companion, self.step_s = Companion(Config(carry=carry)), 1 / rate_hz
        self.posts_m, self.carried_m = list(posts_m), list(carried_m)
        self.time_s, self.pose, self.twist = 0.0, Pose(), Twist()
        self.pull(0.2)  # It sees the partner before it is told that they are one.
        self.companion.carry()
        assert self.pull(0.9).reason == "zeroing_force"
        assert self.pull(0.4).reason == "let_go"

    def pull(self, seconds, *force_n, **reading):
        for _ in range(round(seconds / self.step_s)):
            force = Force(*(OFFSET_N + (*force_n, 0, 0, 0)[:3]), **reading)
            decision = self.tick(force)
        return decision

    def tick(self, force):
        self.time_s += self.step_s
        posts_m = [*self.pose.to_local(np.reshape(self.posts_m, (-1, 2))), *self.carried_m]
        odometry = Odometry(*self.pose, *self.twist)
        decision = self.companion.step(Observation(self.time_s, odometry, scan_of(posts_m), force=force))
        self.twist = Twist(decision.linear_mps, decision.angular_radps)
        self.pose = self.pose.moved(self.twist, self.step_s)
        return decision


@pytest.mark.parametrize("rate_hz", [10, 30])
def test_plain_admittance_settles_at_force_over_damping(rate_hz):
    rig = Rig(assist=0, rate_hz=rate_hz)
    assert rig.pull(1.6, 4, 2).linear_mps == pytest.approx(0.4 * (1 - 1 / math.e), abs=0.02)
    decision = rig.pull(7, 4, 2)
    assert (decision.mode, decision.reason) == ("carry", "carrying")
    assert rig.twist == pytest.approx((0.4, 2 / 17 / 1.25), abs=0.005)
    assert rig.pull(3, 15).linear_mps == pytest.approx(0.65)


@pytest.mark.parametrize(
    ("force_n", "reason", "within_s"),
    [
        ((0, 0), "let_go", 1.2),
        ((2, 0.5), "let_go", 3.5),  # The sensor has drifted.
        ((5, 0, -18), "let_go", 0.8),
        ((-30, 0), "pulled_back", 0.8),
        ((200, 0), "bad_force", 0.7),
        ((math.nan, 0), "bad_force", 0.7),
    ],
)
def test_stops(force_n, reason, within_s):
    rig = Rig()
    assert rig.pull(3, 5).linear_mps > 0.4
    assert rig.pull(within_s, *force_n).reason == reason
    assert rig.twist == (0, 0)
    rig.pull(2, *force_n)
    assert rig.twist == (0, 0)


@pytest.mark.parametrize("jolt_n", [-30, 200])
def test_after_a_jolt_it_waits_for_the_partner_to_ease_off(jolt_n):
    rig = Rig()
    rig.pull(2, 5)
    rig.pull(0.3, jolt_n)
    assert rig.pull(2, 15).linear_mps == 0
    rig.pull(0.5)
    assert rig.pull(1, 5).linear_mps > 0.1


def test_one_reading_that_is_not_a_number_does_not_end_the_carry():
    rig = Rig()
    rig.pull(2, 5)
    assert rig.pull(0.1, math.nan).reason == "bad_force"
    assert rig.pull(1, 5).linear_mps > 0.3


@pytest.mark.parametrize("is_frozen", [True, False])
def test_stops_when_the_force_goes_stale(is_frozen):
    rig = Rig()
    rig.pull(3, 5)
    force = Force(*(OFFSET_N + np.array([5, 0, 0])), stamp_s=rig.time_s) if is_frozen else None
    reasons = [rig.tick(force).reason for _ in range(11)]
    assert set(reasons[3:]) == {"stale_force"} and rig.twist == (0, 0)
    assert rig.pull(1, 5).linear_mps > 0.1


def test_says_so_without_a_force_sensor():
    companion = Companion()
    companion.carry((3, 1))
    decision = companion.step(Observation(0.0, Odometry(), scan_of([])))
    assert (decision.reason, decision.linear_mps) == ("no_force", 0)
    assert json.dumps(decision.orders) == '[["carry", {"goal_m": [3.0, 1.0]}]]'


@pytest.mark.parametrize("goal_m", [(1,), (math.nan, 0), "12", (1e9, 0), 3])
def test_a_bad_goal_is_refused(goal_m):
    with pytest.raises(ConfigError, match="goal_m"):
        Companion().carry(goal_m)


def test_a_missing_predictor_is_refused_before_any_tick(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        Companion(Config(carry={"predictor": str(tmp_path / "mine.onnx")})).carry()


def test_the_gauge_turns_zeroes_and_filters():
    gauge, mount, forces_n = ForceGauge(Config().carry), Mount(yaw_rad=math.pi / 2), []
    for time_s in np.arange(0, 3, 0.002):
        shaking_n = 5 * math.sin(math.tau * 30 * time_s)
        gauge.update(Force(7 + 3 * (time_s > 1.5) + shaking_n, -2, mount=mount), time_s)
        forces_n.append(gauge.force_n)
    assert np.abs(np.array(forces_n[-400:]) - (0, 3, 0)).max() < 0.15


def test_a_growing_pull_does_not_become_the_zero():
    gauge = ForceGauge(Config().carry)
    assert {gauge.update(Force(5 * t, 0), t) for t in np.arange(0, 4, 0.1)} == {"zeroing_force"}


def test_averaging_does_not_hide_saturation():
    assert mean_force([Force(1, 0), Force(3, 2, stamp_s=7.0)], 100) == Force(2, 1, stamp_s=7.0)
    assert mean_force([Force(100, 0), Force(0, 0)], 100).x_n == 100


class Fixed:
    def __init__(self, future):
        self.future = np.tile(np.array(future, dtype=float), (10, 1))

    def push(self, _):
        return self.future


@given(st.tuples(*[st.floats(-50, 50) | st.just(math.nan)] * 4), st.tuples(*[st.floats(-20, 20)] * 2))
def test_no_prediction_pushes_against_the_force_or_without_it(future, force_n):
    assist = Assist(Fixed(future), Admittance(Config()), 4.0)
    for _ in range(5):
        assist.see(Frame(np.zeros((100, 100), bool), np.zeros(8)))
    added_n = assist.force_n(np.array(force_n))
    assert (added_n * force_n >= 0).all() and (np.abs(added_n) <= 4 * np.abs(force_n)).all()


def test_falls_back_to_plain_admittance_and_recovers():
    predictor, config = Fixed((10, 5, 0.6, 0.5)), Config()
    aided, plain = (
        unguarded(Carrier(config, None, predictor)),
        unguarded(Carrier(Config(carry={"assist": 0}))),
    )

    def tick(index):
        observation = Observation(index / 10, Odometry(linear_mps=0.3), force=Force(3.0 * (index > 12), 0))
        return aided(observation), plain(observation)

    ours, theirs = [tick(index) for index in range(150)][-1]
    assert ours.reason == "carrying_unaided" and ours.linear_mps == pytest.approx(theirs.linear_mps, abs=1e-3)
    predictor.future[:] = (3, 0, 0.3, 0)
    ours, theirs = [tick(index) for index in range(150, 300)][-1]
    assert ours.reason == "carrying" and ours.linear_mps > 1.3 * theirs.linear_mps


@pytest.mark.parametrize(
    ("posts_m", "force_n"),
    [([(4, y_m) for y_m in np.arange(-1, 1, 0.1)], (8, 0)), ([(0.5, 0.7)], (0, 8)), ([(1.2, 1.0)], (0, 8))],
    ids=["the partner, at a wall", "the load, swung at a post", "the partner, swung at a post"],
)
def test_the_load_and_the_partner_stop_short(posts_m, force_n):
    rig, load, least_m = Rig(posts_m), Load(Config()), math.inf
    for _ in range(70):
        decision = rig.pull(0.1, *force_n)
        local_m = rig.pose.to_local(np.array(posts_m))
        least_m = min(
            least_m, *(part.clearances_m(local_m).min() - 0.06 for part in (load.load, load.partner))
        )
    assert decision.reason == "obstacle" and 0.02 < least_m < 0.2


@pytest.mark.parametrize("assist", [0, 4])
def test_it_stops_when_the_partner_leaves_whatever_the_sensor_reads(assist):
    rig = Rig(assist=assist)
    assert rig.pull(3, 8).linear_mps > 0.4  # As after zeroing under a lean of 8 N.
    rig.carried_m = []
    assert rig.pull(0.3, 8).reason.startswith("carrying")
    assert rig.pull(1.3, 8).reason == "let_go" and rig.twist == (0, 0)
    rig.carried_m = LEGS_M
    assert rig.pull(2, 8).linear_mps > 0.3


def test_a_load_that_blocks_the_lidar_is_masked():
    rig = Rig(carried_m=[(0.35, y_m) for y_m in (-0.1, 0, 0.1)])
    assert rig.pull(8, 5).reason.startswith("carrying") and rig.pose.x_m > 3


def test_a_foot_that_comes_under_the_load_is_not_masked():
    rig = Rig()
    rig.posts_m.append((0.8, 0.0))
    assert rig.pull(5, 8).reason == "obstacle" and rig.pose.x_m < 0.8 - 0.06 - 0.25


def test_the_mask_ends_with_the_carry():
    rig = Rig(carried_m=[], posts_m=[(1.5, 0.0)])
    rig.companion.stop()
    rig.pull(0.3)
    hazards = rig.companion._costmap.hazards()
    assert any(len(group.points_m) for group in hazards if group.reason == "obstacle")


def frames_of(posts_m, goal_m=None, times_s=(0.0,)):
    inputs, scan = Inputs(Config(), goal_m), scan_of([*posts_m, *LEGS_M])
    return [
        f for t in times_s for f in inputs.frames(Observation(t, scan=scan), Pose(), Twist(), np.zeros(3))
    ]


def test_obstacles_show_in_the_grid_and_repel_in_inverse_proportion():
    [near], [far], [empty] = (frames_of(posts_m) for posts_m in ([(1.25, 1.05)], [(1.25, 2.05)], []))
    assert np.argwhere(near.cells).mean(axis=0) == pytest.approx((60, 62), abs=0.8)
    assert not empty.cells.any() and np.isnan(empty.signals[GOAL]).all()
    assert near.signals[ENVIRONMENT] == pytest.approx((0, -3), abs=0.35)
    assert far.signals[ENVIRONMENT] == pytest.approx((0, -1.5), abs=0.15)


def test_the_goal_attracts_along_the_route_and_not_through_a_wall():
    wall_m, goal_m = [(2.6, y_m) for y_m in np.arange(-3, 0.8, 0.1)], (handle_m(Config()) + 3, -0.3)
    [told], [untold] = frames_of(wall_m, goal_m), frames_of(wall_m)
    assert told.signals[GOAL] == pytest.approx((math.hypot(3, 0.3), math.atan2(-0.3, 3)))
    assert (told.signals - untold.signals)[ENVIRONMENT][1] > 3


@pytest.mark.parametrize("rate_hz", [4, 10, 33])
def test_frames_come_at_10_hz_whatever_the_ticks(rate_hz):
    times_s = np.arange(3 * rate_hz + 1) / rate_hz
    assert len(frames_of([], None, times_s + np.random.default_rng(0).uniform(0, 0.01, len(times_s)))) == 31


def test_normalisation_is_the_papers():
    signals = np.array([6, 0, 30, 40, 0.325, -2, 3.5, np.nan])
    assert normalised(signals) == pytest.approx([0.5, 0, 0.6, 0.8, 0.5, -1, 0.5, 0])


def test_training_gets_the_very_frames_that_the_live_predictor_saw():
    class Spy(list):
        def push(self, frame):
            self.append(frame)
            return np.zeros((10, 4))

    config, seen = Config(), Spy([None])
    trip = Trip(config, 200_000)
    episode = trip.run(unguarded(Carrier(config, trip.goal_m, seen)))
    recording = record("run", (moment.observation for moment in episode.moments), config, trip.goal_m)
    assert recording.signals == pytest.approx(np.array([frame.signals for frame in seen[1:]]), nan_ok=True)
    assert (recording.cells(0, len(seen)) == [frame.cells for frame in seen[1:]]).all()


def test_oscillation_is_told_from_gait_and_from_stops():
    times_s = np.arange(0, 20, 0.1)
    assert oscillates(0.4 + 0.1 * np.sin(3 * times_s))
    assert not oscillates(0.4 + 0.03 * np.sin(9 * times_s))
    assert not oscillates(0.4 * (np.sin(times_s) > 0))


def test_partners_differ_and_take_different_routes():
    first, second = Trip(Config(), 1), Trip(Config(), 2)
    assert all(a != b for a, b in zip(vars(first.traits).values(), vars(second.traits).values(), strict=True))
    start = first.room.start
    routes_m = [
        first.room.route_from(complex(*start[:2]), np.random.default_rng(n), start.yaw_rad) for n in range(6)
    ]
    assert max(np.abs(a[:, None] - b).min(axis=1).max() for a, b in pairwise(routes_m)) > 1


@pytest.mark.slow
def test_the_predictor_lightens_the_load():
    def carried(seed, **carry):
        companion = Companion(Config(carry=carry))
        trip = Trip(companion.config, seed)
        companion.carry(trip.goal_m)
        return score_carry(trip.run(companion.step))

    seeds = range(200_000, 200_004)
    aided, plain = (summarise_carries([carried(s, **carry) for s in seeds]) for carry in ({}, {"assist": 0}))
    assert (aided["success"], aided["collisions"], aided["oscillations"]) == (1, 0, 0)
    assert aided["mean_force_n"] < 0.7 * plain["mean_force_n"]


@pytest.mark.slow
def test_sim_carry_prints_scores_and_draws(heeler, refusal, tmp_path, train_extra):
    result = heeler("sim", "carry", "--json", "--picture", "run.png")
    scores = json.loads(result.stdout)
    assert (scores["success"], scores["collisions"]) == (1, 0)
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    assert "no such file" in refusal("sim", "carry", "--predictor", "mine.onnx")


@pytest.mark.parametrize("camera", [Mount(z_m=1.1, pitch_rad=0.5), Mount(x_m=0.2, z_m=0.4)])
def test_a_depth_camera_is_masked_too_and_still_sees_a_table(camera):
    rig, table = worlds.Rig(camera=camera), worlds.block(5, 6, 0.8, 2, 0.6, 0.7)
    rig.companion = Companion(Config(carry={"load_width_m": 1.8}))
    rig.companion.carry()
    for index in range(160):
        x_m = rig.base.pose.x_m
        bar = worlds.block(x_m + 0.26, x_m + 1.25, -0.1, 0.1, 0.8, 0.85)
        rig.blocks = [bar, worlds.block(x_m + 1.4, x_m + 1.6, -0.2, 0.2, 0, 1.7), table]
        decision = rig.run(0.1, force=Force(5.0 * (index > 12), 0), sightings=None)
    assert decision.reason == "obstacle" and 3.4 < rig.base.pose.x_m < 5 - 1.25


def test_the_example_in_the_docs_drives():
    decision = run_example("docs/carry.md")["decision"]
    assert decision.reason.startswith("carrying") and decision.linear_mps > 0.1
