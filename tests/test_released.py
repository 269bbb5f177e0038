"""What users stored with each release opens whole.

The samples lie in a folder for each released commit, both in `tests/released` and in `released` beside the
real data. That release wrote them, so never change or remake one. They show no real person.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tomli
from conftest import DATA, absent

from heeler import Companion, Config, OnnxDetector, Tracker, load_map
from heeler.cli.replay_sources import Wishes, replaying
from heeler.control.carry.predictor import Predictor
from heeler.control.deep_mpc.controller import DeepMpc
from heeler.core import boxes
from heeler.core.grid import FREE, OCCUPIED, Grid
from heeler.io.carry.recording import Recording
from heeler.io.recording.playback import open_recording
from heeler.perception.legs.classifier import LegClassifier
from heeler.perception.legs.segments import FEATURES
from heeler.tracking.visual.profiles import Profiles
from heeler.training.carry.sizes import SIZES

ROOT = Path(__file__).parents[1]
FOLDERS = (ROOT / "tests/released", DATA.parent / "released")
FIRST = "6e5b59229e5e6852d40beef7d4f5a524cd52098f"
ALICE_BOX = (115.7, 2.3, 59.9, 224.0)
TOKEN_FILE = "data/heeler/tokens/ad5470181bffc89d192ef55ffeaf9f0e7ff1f947e0a7535d302f929f52925cd4.npz"
OPENED = set()


def opens(*names, commit=FIRST):
    """The test's `stored` folder holds copies of these samples, and no others."""
    paths = [Path(commit[:7], name) for name in names]
    OPENED.update(paths)
    return pytest.mark.parametrize("stored", [paths], ids=[commit[:7]], indirect=True)


@pytest.fixture(scope="module")
def samples():
    if not FOLDERS[1].is_dir():
        absent(f"the released samples are not in {FOLDERS[1]}; set HEELER_DATA")
    files = [(folder, path) for folder in FOLDERS for path in folder.glob("*/**/*") if path.is_file()]
    return {path.relative_to(folder): path for folder, path in files}


@pytest.fixture
def stored(request, samples, tmp_path, monkeypatch):
    for name in request.param:
        copy = tmp_path.joinpath(*name.parts[1:])
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(samples[name], copy)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return tmp_path


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """The first release's own package, with its models."""
    archive = subprocess.run(["git", "archive", FIRST, "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        absent("needs the project's whole git history")
    folder = tmp_path_factory.mktemp("package")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder / "src/heeler"


def arrays_in(path):
    with np.load(path) as arrays:
        return {name: arrays[name] for name in arrays if name not in ("kind", "format")}


def replayed(path):
    with replaying(path, Wishes(None, None, None, None, None, None, 0.0, {}, {})) as source:
        return [decision for _, decision, _ in source.ticks()]


def test_every_sample_has_a_test(samples):
    assert samples.keys() == OPENED


@opens("every_setting.toml")
def test_every_setting_is_read(stored):
    written = tomli.loads((stored / "every_setting.toml").read_text())
    read = Config.load(stored / "every_setting.toml").model_dump(mode="json")
    assert written.pop("format") == 1
    assert {
        section: {key: read[section][key] for key in keys} for section, keys in written.items()
    } == written


@opens("data/heeler/profiles/alice.npz", "alice.png")
def test_a_profile_keeps_its_portraits_and_finds_its_person(stored):
    portraits = arrays_in(stored / "data/heeler/profiles/alice.npz")["portraits"]
    np.testing.assert_array_equal(Profiles(None).load("Alice"), portraits)
    tracker = Tracker()
    tracker.load_profile("alice")
    image = cv2.imread(str(stored / "alice.png"))
    sights = [tracker.update(image, frame / 10) for frame in range(15)]
    assert sights[-1].state == "tracking"
    assert boxes.iou(np.array(sights[-1].box), np.array(ALICE_BOX)) > 0.7


@opens(TOKEN_FILE)
def test_a_token_is_listed_and_can_be_revoked(stored, heeler):
    assert heeler("token", "list").stdout.split() == ["2027-01-04", "18:00", "kitchen-panel"]
    assert heeler("token", "revoke", "kitchen-panel").returncode == 0
    assert not (stored / TOKEN_FILE).exists()


@opens("home.yaml", "home.png", "data/heeler/homes/a315c8e26129bb32.npz")
def test_a_home_keeps_its_places_and_zones(stored):
    grid = load_map(stored / "home.yaml")
    is_wall = cv2.imread(str(stored / "home.png"), cv2.IMREAD_GRAYSCALE)[::-1] == 0
    np.testing.assert_array_equal(grid.cells, np.where(is_wall, OCCUPIED, FREE))
    assert grid.cell_m == 0.05
    companion = Companion()
    companion.use_maps(grid)
    survey = companion.survey()
    assert survey.note is None
    assert survey.marks.places == {"kitchen": (2, 2)}
    assert survey.marks.no_go == (((11, 1), (13, 1), (13, 3), (11, 3)),)
    assert survey.marks.private == (((9, 6), (13, 6), (13, 9), (9, 9)),)
    points_m = np.array([(12.0, 2.0), (11.0, 7.0), (2.0, 2.0)])
    assert survey.no_go.is_occupied(points_m).tolist() == [True, False, False]
    assert survey.private.is_occupied(points_m).tolist() == [False, True, False]


@opens("homes/ecfbc5e9e76e115b.npz")
def test_a_home_keeps_its_habits(stored):
    """In a bare room, Zoë was seen at (1, 1), Bob at (5, 3), and someone at an unknown time."""
    written = arrays_in(stored / "homes/ecfbc5e9e76e115b.npz")
    companion = Companion(Config(find={"memory_folder": str(stored / "homes")}))
    companion.use_maps(Grid(np.pad(np.full((38, 58), FREE, np.int8), 1, constant_values=OCCUPIED), 0.1))
    np.testing.assert_array_equal(companion.memory()["visits"], written["visits"])
    for label, place_m in (("Zoë", (1, 1)), ("bob", (5, 3))):
        survey = companion.survey(label)
        assert survey.spots_m[survey.chances.argmax()] == pytest.approx(place_m, abs=0.5)


def assert_deep_mpc_recalls(path, **settings):
    controller = DeepMpc(Config(deep_mpc={"model_file": str(path), **settings}))
    controller.save(path.with_name("again.npz"))
    written = arrays_in(path)
    assert len(written["examples"]) > 20
    np.testing.assert_equal({name: arrays_in(path.with_name("again.npz"))[name] for name in written}, written)


@opens("deep_mpc.npz")
def test_a_fast_deep_mpc_model_keeps_all_that_it_learned(stored):
    assert_deep_mpc_recalls(stored / "deep_mpc.npz")


@opens("deep_mpc_paper.npz")
def test_a_paper_deep_mpc_model_keeps_all_that_it_learned(stored):
    assert_deep_mpc_recalls(stored / "deep_mpc_paper.npz", method="paper", hidden_sizes=[8, 8])


@opens("legs.json")
def test_a_leg_classifier_keeps_its_trees_and_their_features(stored):
    written = json.loads((stored / "legs.json").read_text())
    classifier = LegClassifier.load(stored / "legs.json")
    assert list(FEATURES[: len(written["features"])]) == written["features"]
    for table in ("asked", "thresholds", "leaves"):
        assert getattr(classifier, table).tolist() == written[table]
    log_odds = sum(leaves[0] for leaves in written["leaves"])  # Below every threshold lies the first leaf.
    [probability] = classifier.probabilities(np.full((1, len(FEATURES)), -1e9))
    assert probability == pytest.approx(1 / (1 + np.exp(-log_odds)))


@opens("recording.mcap")
def test_a_recording_keeps_every_tick_and_replays(stored):
    with open_recording(stored / "recording.mcap") as recording:
        ticks = list(recording.ticks())
    assert recording.is_whole
    assert (recording.config.robot.radius_m, recording.config.robot.max_linear_mps) == (0.25, 1.2)
    orders = [(index, order.name) for index, tick in enumerate(ticks) for order in tick.orders]
    assert orders == [(0, "set_clock"), (20, "follow")]
    assert ticks[-1].observation.odometry.x_m == pytest.approx(3.172915)
    ranges_m = np.array([tick.observation.scan.ranges_m for tick in ticks], float)
    assert ranges_m.shape == (80, 500)
    assert ranges_m[np.isfinite(ranges_m)].sum() == pytest.approx(200004.57)
    assert ticks[-1].decided[:3] == ("follow", "following", "tracking")
    # A later release may drive differently, but after the same person.
    decisions = replayed(stored / "recording.mcap")
    assert [decision.mode for decision in decisions] == ["idle"] * 20 + ["follow"] * 60
    assert (decisions[-1].target.x_m, decisions[-1].target.y_m) == pytest.approx((1.37, 1.46), abs=0.2)
    assert max(decision.linear_mps for decision in decisions) > 0.5


@opens("every_reading.mcap")
def test_a_recording_keeps_every_kind_of_reading_order_and_attachment(stored):
    with open_recording(stored / "every_reading.mcap") as recording:
        ticks = list(recording.ticks())
        assert arrays_in(recording.config.deep_mpc.model_file)["method"] == "paper"
    orders = [order.name for tick in ticks for order in tick.orders]
    assert orders == ["set_clock", "mark", "follow", "keep", "find", "answer", "carry", "stop"]
    assert ticks[0].maps["occupancy"].cells.shape == (40, 60)
    assert ticks[0].maps["memory"]["labels"].tolist() == ["", "Zoë", "bob"]
    np.testing.assert_array_equal(ticks[2].profiles["Zoë"], np.full((1, 128, 96, 3), (40, 90, 200)))
    for index, tick in enumerate(ticks):
        seen = tick.observation
        assert seen.scan.ranges_m.tolist() == [1.5 + index / 64] * 90
        np.testing.assert_array_equal(seen.colour.pixels, np.full((24, 32, 3), (index, 100, 200)))
        np.testing.assert_array_equal(seen.depth.pixels, np.full((24, 32), 2000 + index))
        assert [(each.x_m, each.y_m, each.label) for each in seen.sightings] == [(2, 0.25, "Zoë")]
        assert (seen.force.y_n, seen.map_from_odom.x_m, seen.depth.mount.z_m) == (index, 2, 1)
        assert seen.bumper is seen.cliff is False
    modes = [decision.mode for decision in replayed(stored / "every_reading.mcap")]
    assert modes == ["idle", "idle", "follow", "follow", "find", "idle", "carry", "idle"]


@opens("carry_run.npz")
def test_a_carry_and_the_first_predictor_give_what_they_gave(stored, package):
    run = Recording.load(stored / "carry_run.npz")
    assert run.is_simulated
    np.testing.assert_allclose(run.signals, np.sin(0.3 * np.arange(45)[:, None] + np.arange(8)) / 2)
    assert np.argwhere(run.cells(0, 45)).tolist() == [[frame, frame, 70] for frame in range(45)]
    future = Predictor(package / "control/carry/models/carry.onnx").window(run.cells(0), run.signals[:20])
    expected = [[1.55, 1.192, -0.042, -0.375], [0.63, 0.768, 0.19, -0.16]]
    np.testing.assert_allclose(future[[0, -1]], expected, atol=0.002)


@opens("alice.png")
def test_the_first_detector_finds_what_it_found(stored, package):
    detector = OnnxDetector(package / "perception/models/person.onnx")
    found = detector.detect(cv2.imread(str(stored / "alice.png")))
    assert found.boxes[found.scores.argmax()] == pytest.approx(ALICE_BOX, abs=1)


@pytest.mark.slow
@opens("carry_checkpoint.safetensors", "carry_run.npz")
def test_a_carrying_checkpoint_resumes_with_all_its_state(stored, train_extra):
    from safetensors.numpy import load_file

    from heeler.training.carry.train import Recipe, train

    path = stored / "carry_checkpoint.safetensors"
    written = {name: values.copy() for name, values in load_file(path).items()}
    runs = [Recording.load(stored / "carry_run.npz")]
    tiny = replace(
        SIZES["compact"], video_width=4, width=8, key_width=4, heads=1, signal_layers=1, expansion=1
    )
    train(runs, runs, Recipe("retnet", tiny), 3 / 60, path)  # Its time is spent, so it loads and saves.
    np.testing.assert_equal(load_file(path), written)


@pytest.mark.slow
@opens("alice.png")
def test_a_detectors_checkpoint_resumes(stored, package, heeler, train_extra):
    """One is too large to keep, so the release itself writes it here."""
    from onnx import load, numpy_helper

    for index in range(4):
        cv2.imwrite(str(stored / f"{index}.png"), cv2.imread(str(stored / "alice.png")) >> index)
    labels = {
        "images": [{"id": index, "file_name": f"{index}.png"} for index in range(4)],
        "annotations": [{"image_id": index, "category_id": 1, "bbox": ALICE_BOX} for index in range(4)],
        "categories": [{"id": 1, "name": "person"}],
    }
    (stored / "labels.json").write_text(json.dumps(labels))
    command = ["detector", "train", "labels.json", "--minutes", "0.02"]
    keeping_the_checkpoint = """
import pathlib
from heeler.cli.main import main
pathlib.Path.unlink = lambda *_, **__: None
main()
"""
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    subprocess.run(
        [sys.executable, "-c", keeping_the_checkpoint, *command], cwd=stored, env=environment, check=True
    )
    first = (stored / "detector.onnx").rename(stored / "first.onnx")
    resumed = heeler(*command)
    assert resumed.returncode == 0, resumed.stderr
    assert "Resuming" in resumed.stdout + resumed.stderr
    before, after = (
        {
            each.name: numpy_helper.to_array(each)
            for each in load(path).graph.initializer
            if len(each.dims) == 4
        }
        for path in (first, stored / "detector.onnx")
    )
    np.testing.assert_equal(after, before)
