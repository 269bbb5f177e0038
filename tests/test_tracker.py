"""The visual tracker on drawn scenes, where the truth is exact."""

import cmath
import math
import stat

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stage import BLUE, DARK, GREEN, RED, Actor, Stage, is_on_target

from heeler import Config, ConfigError, InputError, Tracker
from heeler.core import boxes
from heeler.core.store import write_arrays
from heeler.perception.visual.appearance import Describer
from heeler.perception.visual.consensus import find_consensus
from heeler.perception.visual.forest import Forest
from heeler.perception.visual.frame import Frame
from heeler.perception.visual.parts import Parts
from heeler.tracking.visual.memory import MOST_STRANGERS, MOST_VIEWS, Memory


def known(stage, *others, shirt=RED):
    stage.lock(Actor(200, shirt), *others)
    stage.play(1, lambda share: [Actor(200, shirt), *others])
    return stage


@pytest.mark.parametrize("fps", [5, 60])
def test_tracking_hidden_and_lost_go_by_seconds(fps):
    stage = known(Stage(fps))
    assert all(is_on_target(*seen) for seen in stage.play(2, lambda share: [Actor(200 + 200 * share**2)]))
    gone = [sight for sight, _ in stage.play(4, lambda share: [])]
    assert all(sight.box is None for sight in gone)
    assert sum(sight.state == "hidden" for sight in gone) / fps == pytest.approx(3.0, abs=0.21)
    assert gone[-1].state == "lost"


@pytest.mark.parametrize("gain", [1.0, 0.55, 1.4])
def test_finds_the_target_minutes_later_anywhere_and_in_other_light(gain):
    stage = known(Stage(5))
    stage.play(4, lambda share: [])
    stage.time_s += 300
    assert all(sight.box is None for sight, _ in stage.play(2, lambda share: [Actor(200, GREEN)], gain))
    assert is_on_target(
        *stage.play(2, lambda share: [Actor(520, height_px=150), Actor(200, GREEN)], gain)[-1]
    )


def test_survives_a_hat_and_sudden_changes_of_exposure():
    stage = known(Stage())
    for gain in (0.4, 1.0, 1.5):
        assert all(is_on_target(*seen) for seen in stage.play(1, lambda share: [Actor(200, hat=BLUE)], gain))


def test_someone_seen_beside_the_target_is_never_the_target():
    stage = known(Stage(), Actor(450))
    stage.play(1.5, lambda share: [Actor(200 - 260 * share), Actor(450)])
    assert all(sight.box is None for sight, _ in stage.play(6, lambda share: [Actor(450 - 400 * share)]))


def test_of_two_newcomers_who_look_like_the_target_it_takes_neither():
    stage = known(Stage())
    stage.play(4, lambda share: [])
    assert all(sight.box is None for sight, _ in stage.play(3, lambda share: [Actor(150), Actor(450)]))


@pytest.mark.parametrize("twin_height_px", [170, 235], ids=["twin behind", "twin in front"])
@pytest.mark.parametrize("side", [-1, 1], ids=["cross", "turn back"])
@pytest.mark.parametrize("hidden_s", [0.4, 4.0])
def test_twins_who_hide_each_other_are_told_apart(twin_height_px, side, hidden_s):
    def apart(by_px):
        return [Actor(300 - by_px, DARK), Actor(300 + by_px, DARK, twin_height_px)]

    stage = known(Stage(), apart(100)[1], shirt=DARK)
    stage.play(2, lambda share: apart(100 * (1 - share)))
    stage.play(hidden_s, lambda share: apart(0))
    parting = stage.play(3, lambda share: apart(side * 150 * share))
    assert is_on_target(*parting[-1])
    assert not any(sight.box and boxes.iou(np.array(sight.box), box) < 0.1 for sight, box in parting)


def test_depth_says_who_is_in_front_when_size_misleads():
    stage = Stage()
    stage.lock(Actor(200), Actor(400, GREEN, 150))
    image = stage.draw(stage.actors)
    stage.tracker.update(image, 0.1, range_m=lambda box: 2.0 if box[0] > 300 else 3.0)
    adult, child = stage.tracker._company.figures
    assert child.is_in_front_of(adult)


def test_keeps_up_with_a_jerking_camera():
    def pan_px(share):
        return 25 * (round(15 * share) % 4)

    stage = known(Stage(parts=False))
    seen = stage.play(1, lambda share: [Actor(200 - pan_px(share))], pan_px=pan_px)
    assert np.mean([is_on_target(*each) for each in seen]) > 0.75


def test_corners_carry_the_box_while_the_detector_fails():
    def share_held(**settings):
        stage = known(Stage(**settings))
        seen = stage.play(1.5, lambda share: [Actor(200 + 90 * share, is_detected=False)])
        return np.mean([is_on_target(*each) for each in seen])

    assert share_held() == 1
    assert share_held(parts=False, classifier=False) == 0


def test_the_reported_box_stays_on_the_part_that_the_user_drew():
    stage, trunk = Stage(), np.array([175.0, 130, 50, 100])
    stage.tracker.lock(stage.draw([Actor(200)]), 0.0, tuple(trunk))
    sight, _ = stage.play(2, lambda share: [Actor(200 + 100 * share)])[-1]
    assert boxes.iou(np.array(sight.box), trunk + np.array([100, 0, 0, 0])) > 0.75


@pytest.mark.parametrize("switch", ["parts", "classifier", "lock", "update", "memory"])
def test_each_part_can_be_switched_off(switch):
    stage = known(Stage(**{switch: False}))
    assert is_on_target(*stage.play(1, lambda share: [Actor(200 + 60 * share)])[-1])


@given(st.floats(0.8, 1.25), st.floats(-0.4, 0.4), st.integers(0, 99))
def test_consensus_finds_the_motion_of_the_majority(scale, rotation_rad, seed):
    rng = np.random.default_rng(seed)
    offsets = rng.uniform(-40, 40, (30, 2))
    moved = (offsets @ (1, 1j)) * cmath.rect(scale, rotation_rad) + (70 + 50j)
    points = np.column_stack([moved.real, moved.imag])
    points[:5] = rng.uniform(0, 128, (5, 2))
    vote = find_consensus(offsets, points, 5.0)
    assert (vote.scale, vote.rotation_rad) == pytest.approx((scale, rotation_rad), abs=1e-6)
    assert math.dist(vote.centre_px, (70, 50)) < 0.5


def test_descriptors_and_the_forest_find_a_target_that_has_jumped():
    stage, before, after = Stage(), Actor(200), Actor(245)
    first, second = (Frame(stage.draw([actor]), 0.0) for actor in (before, after))
    parts, forest = Parts(), Forest()
    parts.anchor(first, before.box, [])
    parts.keep_view()
    forest.learn(first, before.box, [])
    assert boxes.iou(parts.match(second, before.box), after.box) > 0.85
    assert boxes.iou(forest.search(second, before.box[2:])[0], after.box) > 0.6
    assert forest.best_near(second, Actor(450).box, 1)[1] < 0.2


def test_memory_is_bounded_and_keeps_a_rare_view():
    rng, describer = np.random.default_rng(0), Describer(None, 1)

    def view(low, high):
        portrait = rng.integers(low, high, (4, 1, 3), np.uint8).repeat(32, 0).repeat(96, 1)
        return portrait, describer.describe(portrait)

    memory, (rare, rare_look) = Memory([view(90, 130)[0]], describer), view((0, 0, 200), (20, 20, 255))
    memory.learn_target(rare, rare_look, 0.0)
    for _ in range(200):
        memory.learn_target(*view(90, 130), 0.0)
        memory.learn_stranger(*view(0, 255))
    assert (len(memory.portraits), len(memory._strangers)) == (MOST_VIEWS, MOST_STRANGERS)
    assert memory.likeness(rare_look) == pytest.approx(1.0, abs=1e-5)


@pytest.mark.parametrize("name", ["Zoë", "../up", "a/b"])
def test_a_profile_is_private_and_finds_its_person(tmp_path, name):
    folder = tmp_path / "profiles"
    known(Stage(profiles_folder=str(folder))).tracker.save_profile(name)
    [file] = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert (file.parent, stat.S_IMODE(file.stat().st_mode), stat.S_IMODE(folder.stat().st_mode)) == (
        folder,
        0o600,
        0o700,
    )
    later = Stage(profiles_folder=str(folder))
    later.tracker.load_profile(name.upper())
    assert later.play(1, lambda share: [Actor(200, GREEN)])[-1][0].state == "lost"
    assert is_on_target(*later.play(1, lambda share: [Actor(450), Actor(200, GREEN)])[-1])


def test_a_bad_profile_is_named(tmp_path):
    tracker = Tracker(Config(tracker={"profiles_folder": str(tmp_path)}))
    (tmp_path / "cut.npz").write_bytes(b"PK\x03\x04")
    write_arrays(tmp_path / "newer.npz", "Heeler profile", 2, {})
    write_arrays(tmp_path / "empty.npz", "Heeler profile", 1, {})
    for name, words in [
        ("cut", "damaged"),
        ("newer", "newer Heeler"),
        ("empty", "no portraits"),
        ("x", "It has: cut"),
    ]:
        with pytest.raises(InputError, match=words):
            tracker.load_profile(name)
    with pytest.raises(ConfigError, match="no target"):
        tracker.save_profile("alice")


def test_a_users_own_model_joins_the_description(tmp_path, train_extra):
    from onnx import parser, save

    def model(name, shape):
        text = f'<ir_version: 9, opset_import: ["" : 18]> g (float[{shape}] x) => (float[N, C, 1, 1] y)'
        save(parser.parse_model(text + "{ y = GlobalAveragePool(x) }"), tmp_path / name)
        return str(tmp_path / name)

    red = np.full((128, 96, 3), (0, 0, 255), np.uint8)
    embedding = Describer(model("good.onnx", "N, 3, 256, 128"), 1).describe(red)[-3:]
    assert embedding[0] > 0 > embedding[2]  # RGB, normalised.
    stage = known(Stage(reid_model=str(tmp_path / "good.onnx")))
    assert is_on_target(*stage.play(1, lambda share: [Actor(200 + 60 * share)])[-1])
    with pytest.raises(InputError, match=r"\[1, 256, 128, 3\]"):
        Describer(model("bad.onnx", "1, 256, 128, 3"), 1)


@given(st.integers(0, 999))
def test_odd_pictures_and_clocks_do_not_break_it(seed):
    rng, stage = np.random.default_rng(seed), Stage()
    stage.lock(Actor(200))
    for _ in range(5):
        shape = [(480, 640, 3), (480, 640), (1, 1, 3), (7, 900, 3)][rng.choice(4, p=[0.5, 0.3, 0.1, 0.1])]
        stage.time_s += rng.choice([0.0, 0.03, 0.03, -1.0, 50.0])
        sight = stage.tracker.update(np.full(shape, rng.choice([0, 128, 255]), np.uint8), stage.time_s)
        assert sight.box is None or np.isfinite(sight.box).all()
