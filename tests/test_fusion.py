"""One tracker for every sensor: stamps, repeats, pruning, maps, and the target through occlusion."""

import math
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from crossings import GAP_M, crossing, with_looks
from hypothesis import given
from hypothesis import strategies as st
from identity_scores import as_follower, occlusion_outcome
from test_legs import legs, scan

from heeler import Box3d, Companion, Config, Observation, Odometry, Pose, Sighting
from heeler.core.grid import OCCUPIED, Grid
from heeler.tracking import kalman
from heeler.tracking.cues import Cue, intersect
from heeler.tracking.metric import following_metric

RED, BLUE = (1.0, 0.1, 0.0), (0.0, 0.1, 1.0)


def run(companion, sightings_at, start_s, end_s, scan_at=lambda t: None, **readings):
    times_s = np.arange(round(10 * start_s), round(10 * end_s)) / 10
    return [
        companion.step(Observation(t, Odometry(), scan_at(t), sightings_at(t), **readings)) for t in times_s
    ]


def following(**choice):
    companion = Companion()
    companion.follow(**choice)
    return companion


@given(st.integers(0, 1000))
def test_the_update_is_the_textbook_kalman_update(seed):
    rng = np.random.default_rng(seed)
    noise_m2 = (root := rng.normal(0, 0.1, (3, 3))) @ root.T + 0.01 * np.eye(3)
    table, seen_m = kalman.begin(np.zeros(3), noise_m2, 0.0), rng.normal(0, 0.1, 3)
    mean, covariance = kalman.predict(table[0], 0.3, kalman.WALKING)
    gain = covariance[:, :3] @ np.linalg.inv(covariance[:3, :3] + noise_m2)
    kalman.correct(table, np.array([0]), seen_m[None], noise_m2[None], 0.3, kalman.WALKING)
    assert table["mean"][0] == pytest.approx(mean + gain @ (seen_m - mean[:3]))
    assert table["covariance"][0] == pytest.approx(covariance - gain @ covariance[:3])
    assert kalman.misfit(seen_m, noise_m2)[0] == pytest.approx(seen_m @ np.linalg.solve(noise_m2, seen_m))


def test_covariance_intersection_by_hand():
    joined = intersect(Cue(np.zeros(3), np.eye(3)), Cue(np.array([17.0, 0, 0]), 2 * np.eye(3)))
    assert joined.covariance_m2 == pytest.approx(np.eye(3) * 18 / 17)  # The weight is 1 / 9.
    assert joined.position_m == pytest.approx((1, 0, 0))


def test_a_person_reported_twice_is_one_and_no_surer():
    [once] = run(Companion(), lambda t: [Sighting(2, 0)], 0, 1)[-1].people
    [twice] = run(Companion(), lambda t: [Sighting(2, 0.05), Sighting(2, -0.05)], 0, 1)[-1].people
    assert (twice.y_m, twice.spread_m) == pytest.approx((0, once.spread_m))


def test_late_sightings_count_as_if_they_had_come_in_time():
    def camera(t):
        return [Sighting(1 + t, math.sin(t), stamp_s=t - 0.05)] if 0.45 < t < 1.65 else None

    def lidar(t):
        return scan(legs(1.05 + t, math.sin(t), t))

    [prompt] = run(Companion(), camera, 0, 2, lidar)[-1].people
    [late] = run(Companion(), lambda t: camera(round(t - 0.3, 1)), 0, 2, lidar)[-1].people
    [unaided] = run(Companion(), lambda t: None, 0, 2, lidar)[-1].people
    assert (late.track_id, late.x_m, late.y_mps) == pytest.approx((prompt.track_id, prompt.x_m, prompt.y_mps))
    assert late.x_m != pytest.approx(unaided.x_m)


def test_the_camera_says_who_and_the_lidar_holds_them():
    def camera(t):
        return [Sighting(2.0, 0.7 * t, "alice")] if t < 1 else []

    decisions = run(
        following(label="alice"), camera, 0, 6, lambda t: scan(legs(2, 0.7 * t, t) + legs(3, -t, t))
    )
    assert {(d.target_state, d.target.track_id) for d in decisions} == {
        ("tracking", decisions[0].target.track_id)
    }
    assert decisions[-1].target.y_m == pytest.approx(0.7 * 5.9, abs=0.1)


def test_a_camera_that_misjudges_range_names_the_lidars_track():
    def camera(t):
        return [Sighting(2.7 + 0.3 * t, 0, "alice", np.diag([0.5, 0.08]) ** 2)]

    companion = following(label="alice")
    run(companion, camera, 0, 2)
    target = run(companion, camera, 2, 4, lambda t: scan(legs(2 + 0.3 * t, 0, t)))[-1].target
    assert target.x_m == pytest.approx(2 + 0.3 * 3.9, abs=0.1)


def test_tracks_are_pruned_by_height():
    heads = [Sighting(2, -1, z_m=1.2), Sighting(2, 1, z_m=3.2)]
    [seated] = run(Companion(), lambda t: heads, 0, 1)[-1].people
    assert (seated.y_m, seated.z_m) == pytest.approx((-1, 1.2))


def painted_beyond_x(x_m):
    cells = np.zeros((100, 200), np.int8)
    cells[:, round(10 * x_m) :] = OCCUPIED
    return Grid(cells, 0.1)


def test_nobody_is_tracked_in_a_wall():
    companion, people = Companion(), [Sighting(2, 0), Sighting(3.03, 1), Sighting(4, 0)]
    companion.use_maps(occupancy=painted_beyond_x(8))
    decision = run(companion, lambda t: people, 0, 1, map_from_odom=Pose(5, 5))[-1]
    assert sorted(person.x_m for person in decision.people) == pytest.approx([2, 3.03])


def test_not_even_the_target_is_followed_into_a_private_place():
    def alice(t):
        return [Sighting(2 + 0.5 * t, 0, "alice")]

    companion = following(label="alice")
    companion.use_maps(ignore=painted_beyond_x(8))
    unplaced = run(companion, alice, 0, 0.5, lambda t: scan([]))[-1]
    assert (unplaced.reason, unplaced.people) == ("not_localised", ())
    decisions = run(companion, alice, 0.5, 4, map_from_odom=Pose(5, 5))
    assert 2.8 < max(person.x_m for decision in decisions for person in decision.people) < 3.03
    assert decisions[-1].target_state == "lost"


@pytest.mark.parametrize(("misses", "expected"), [(0, 1 / 3), (4, 0.6 / 3 + 0.4 * 0.7), (20, 0.7)])
def test_the_following_metric_by_hand(misses, expected):
    last, seen = Box3d(0, 0, 1, 1, 1, 2), Box3d(0.5, 0, 1, 1, 1, 2)
    assert following_metric(last, seen, (0.5, 0.3), (misses + 1) / 6) == pytest.approx(expected)


@pytest.mark.parametrize(("look", "state"), [(RED, "tracking"), (BLUE, "lost")])
def test_appearance_decides_who_comes_out_of_hiding(look, state):
    def camera(t):
        return [] if 2 < t < 3.2 else [Sighting(2, 0.5 * t, appearance=RED if t <= 2 else look)]

    assert run(following(), camera, 0, 6)[-1].target_state == state


def test_two_who_fit_equally_well_are_both_refused():
    def camera(t):
        return [Sighting(2 + 0.5 * t, y_m) for y_m in ((0,) if t < 2 else () if t < 3 else (-0.3, 0.3))]

    assert {d.target_state for d in run(following(), camera, 0, 6)[25:]} == {"hidden", "lost"}


@pytest.mark.slow
def test_keeps_the_target_through_simulated_crossings():
    config = Config(
        robot={"max_linear_mps": 1.5},
        follow={"gap_m": GAP_M, "controller": "pid"},
        guard={"drive_without_range_sensor": True},
    )
    outcomes = Counter()
    for seed in range(60):
        scene, follower = (
            with_looks(crossing(1 + seed % 6, seed), seed),
            as_follower(Companion(config), (GAP_M, 0)),
        )
        outcomes[occlusion_outcome(scene, follower, config, seed, lidar=False)] += 1
    assert outcomes["kept"] >= 57 and not outcomes["handed_over"]


NUMBERS = st.floats(-3, 3) | st.floats()
SIGHTINGS = st.builds(
    Sighting, NUMBERS, NUMBERS, st.sampled_from([None, "a", "b"]), z_m=st.none() | NUMBERS,
    appearance=st.none() | st.lists(NUMBERS, max_size=2), stamp_s=st.none() | NUMBERS,
)  # fmt: skip


@pytest.mark.slow
@given(st.lists(st.tuples(st.floats(-0.6, 0.6), st.lists(SIGHTINGS, max_size=4)), max_size=12))
def test_any_sightings_give_finite_people_with_distinct_ids_and_labels(ticks):
    companion, time_s = following(), 0.0
    for step_s, sightings in ticks:
        people = companion.step(
            Observation(time_s := time_s + step_s, Odometry(), sightings=sightings)
        ).people
        assert np.isfinite([(p.x_m, p.y_m, p.x_mps, p.z_m, p.spread_m, *p.course) for p in people]).all()
        assert (
            len({p.track_id for p in people}) == len({p.label or p.track_id for p in people}) == len(people)
        )


NOTHING_COMPILES_LATE = """
import gc, numpy as np
from numba.core.dispatcher import Dispatcher
from heeler import *
from heeler.core.camera import Camera
from heeler.perception.ranging import Ranger
from crossings import crossing, with_looks
from heeler.sim.world import World

def compiled():
    return sum(len(f.signatures) for f in gc.get_objects() if type(f).__mro__[1:2] == (Dispatcher,))

simulation = World(with_looks(crossing(6, 0), 0), Config().robot, 0)
observations = [(simulation.observe(), simulation.drive(Twist(0.8, 0)))[0] for _ in range(50)]
companion = Companion()
before = compiled()
companion.follow(position_m=(2, 0))
for observation in observations:
    companion.step(observation)
companion.step(Observation(9, scan=Scan([2, 2, 2], 0, 1 / 100, 8), sightings=[Sighting(1, 1, "a", z_m=1)]))
pixels = np.random.default_rng(1).integers(0, 255, (240, 320, 3), dtype=np.uint8)
tracker, depth = Tracker(), DepthImage(np.full((240, 320), 1500, np.uint16), mount=Mount(z_m=1))
tracker.lock(pixels, 0, (100, 40, 60, 160))
tracker.update(pixels[::-1], 0.5)
Ranger(Camera.of(depth, Config().camera), [depth], Config()).locate((100, 40, 60, 160))
assert 0 < before == compiled(), (before, compiled())
"""


@pytest.mark.slow
def test_nothing_is_compiled_once_the_robot_may_move():
    command = [sys.executable, "-c", NOTHING_COMPILES_LATE]
    benchmarks = Path(__file__).parents[1] / "benchmarks"
    result = subprocess.run(command, cwd=benchmarks, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
