"""Legs in scans: segments, the classifier and its file, furniture, and identity by lidar alone."""

import json
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from identity_scores import close_passes

from heeler import Companion, Config, InputError, Mount, Observation, Odometry, Scan
from heeler.core.grid import cast_at_circles
from heeler.perception.legs.classifier import SHIPPED_LEGS, LegClassifier
from heeler.perception.legs.segments import find_segments
from heeler.sim.flaws import CLEAN
from heeler.sim.scenarios import build_scene


def legs(x_m, y_m, time_s=0.0):
    swing_m = 0.15 * math.sin(5 * time_s)
    return [(x_m + swing_m, y_m + 0.11), (x_m - swing_m, y_m - 0.11)]


def scan(legs_m, beams=720, view_rad=math.tau, **details):
    bearings_rad = np.linspace(-0.5, 0.5, beams, endpoint=False) * view_rad
    ranges_m = cast_at_circles(np.reshape(legs_m, (-1, 2)).astype(float), 0.06, bearings_rad)
    return Scan(ranges_m, bearings_rad[0], view_rad / beams, 8.0, **details)


def watch(companion, scan_at, start_s, end_s, **readings):
    times_s = np.arange(round(10 * start_s), round(10 * end_s)) / 10
    return [companion.step(Observation(t, Odometry(), scan_at(t), **readings)) for t in times_s][-1]


@pytest.mark.parametrize(("beams", "view_rad"), [(245, 1.5), (360, math.tau), (720, math.tau), (1080, 4.7)])
def test_a_walker_is_tracked_with_any_scanner(beams, view_rad):
    [person] = watch(Companion(), lambda t: scan(legs(1 + 0.8 * t, 0.4, t), beams, view_rad), 0, 3.1).people
    assert (person.x_m, person.y_m) == pytest.approx((3.4, 0.4), abs=0.08)
    assert (person.x_mps, person.y_mps) == pytest.approx((0.8, 0.0), abs=0.2)


def test_an_upside_down_scanner_is_mirrored():
    mount = Mount(x_m=0.2, z_m=0.3, roll_rad=math.pi)
    [person] = watch(Companion(), lambda t: scan(legs(2, 1), mount=mount), 0, 0.5).people
    assert (person.x_m, person.y_m) == pytest.approx((2.2, -1.0), abs=0.05)


def test_a_leg_across_the_seam_of_the_scan_is_one_segment():
    [centre_m] = find_segments(scan([(-1.5, 0.0)])).centres_m
    assert centre_m == pytest.approx((-1.45, 0.0), abs=0.02)


@given(arrays(float, st.integers(0, 60), elements=st.floats(0.9, 1.3) | st.floats()), st.floats(-0.2, 0.2))
def test_any_ranges_give_finite_features(ranges_m, step_rad):
    centres_m, features, of_beam = find_segments(Scan(ranges_m, 0.0, step_rad, 8.0))
    assert np.isfinite(features).all() and np.isfinite(centres_m).all()
    assert set(of_beam) - {-1} == set(range(len(features)))


def test_table_legs_stop_being_a_person_once_they_have_stood_still():
    companion = Companion()
    assert len(watch(companion, lambda t: scan(legs(2, 0)), 0, 0.6).people) == 1
    assert not watch(companion, lambda t: scan(legs(2, 0)), 0.6, 2.5).people
    companion.follow()
    assert watch(companion, lambda t: scan(legs(2, 0)), 2.5, 4).reason == "no_target"
    companion.follow(position_m=(2.0, 0.0))  # The user knows better.
    assert watch(companion, lambda t: scan(legs(2, 0)), 4, 10).target_state == "tracking"


def test_legs_where_the_camera_sees_nobody_are_no_person():
    [behind] = watch(Companion(), lambda t: scan(legs(2, 0) + legs(-2, 0)), 0, 0.6, sightings=[]).people
    assert behind.x_m < 0


def test_someone_who_has_walked_may_stand():
    decision = watch(Companion(), lambda t: scan(legs(1 + min(t, 1.5), 0, min(t, 1.5))), 0, 8)
    assert [person.unseen_s for person in decision.people] == [0.0]


def test_a_target_who_vanishes_beside_table_legs_is_lost():
    companion = Companion()
    companion.follow(position_m=(1.0, 0.0))
    decision = watch(companion, lambda t: scan(legs(3, 0.45) + legs(1 + 0.6 * t, 0, t) * int(t < 3.3)), 0, 7)
    assert (decision.target_state, decision.people) == ("lost", ())


@pytest.mark.slow
def test_keeps_the_target_through_close_passes_by_lidar_alone():
    scenes = {seed: build_scene("crowd", seed, flaws=CLEAN) for seed in range(12)}  # Flaws add swaps.
    counts = sum((close_passes(scene, Config(), seed) for seed, scene in scenes.items()), Counter())
    assert counts["passes"] >= 100
    assert counts["swaps"] <= 1 and counts["losses"] <= 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"heeler_legs_format": 2}, "newer Heeler"),
        ({"asked": [[99]]}, "damaged"),
        ({"leaves": "x"}, "damaged"),
    ],
)
def test_a_bad_classifier_is_named(tmp_path, change, words):
    path = tmp_path / "legs.json"
    path.write_text(json.dumps(json.loads(SHIPPED_LEGS.read_text()) | change))
    with pytest.raises(InputError, match=words):
        Companion(Config(people={"leg_classifier": str(path)}))


@pytest.mark.slow
def test_training_writes_a_classifier_that_tells_legs_from_a_board(heeler, data, tmp_path, train_extra):
    assert heeler("legs", "train", data / "laser" / "leg_tracker", "--rooms", 200).returncode == 0
    model, board = (
        LegClassifier.load(tmp_path / "legs.json"),
        scan([(2, y) for y in np.arange(-0.2, 0.2, 0.01)]),
    )
    assert model.probabilities(find_segments(scan(legs(2, 0))).features).min() > 0.5
    assert model.probabilities(find_segments(board).features).max() < 0.5


def test_training_names_a_folder_without_bags(refusal, tmp_path, train_extra):
    assert "positive*extracted.bag" in refusal("legs", "train", tmp_path)
