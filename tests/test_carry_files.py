"""Recordings of carrying in every format, and the scores that are made of them."""

import json
import math

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from typer.testing import CliRunner

from heeler import Config, InputError
from heeler.cli.carry import app
from heeler.cli.carry.data import TRAINING_SEEDS
from heeler.control.carry.carrier import Carrier
from heeler.control.carry.inputs import FORCE, GOAL, SCALES, VELOCITY
from heeler.control.carry.predictor import Predictor
from heeler.evaluation.carry.predictions import evaluate
from heeler.io.carry.recording import Recording, record, split
from heeler.io.carry.sources import find_sources, read_source
from heeler.io.ros.messages import typestore
from heeler.io.ros.readings import sensed
from heeler.sim.carry.episode import Trip, unguarded
from heeler.sim.carry.lessons import simulated_recording

CONFIG = Config()
ROWS = [f"{t:.2f},{2 * t:.2f},-1.5,0.4,0.1\n" for t in np.arange(200) / 50]
TABLE = "time_s,force_x_n,force_y_n,linear_mps,angular_radps\n" + "".join(ROWS)


@pytest.fixture
def read_text(tmp_path):
    def read(text):
        (tmp_path / "carry.csv").write_bytes(text.encode())
        return read_source(tmp_path / "carry.csv", CONFIG)[0]

    return read


def test_a_table_is_averaged_to_10_hz_without_looking_ahead(read_text):
    recording = read_text(TABLE)
    assert (
        len(recording.signals) == 41 and recording.bits is None and np.isnan(recording.signals[:, GOAL]).all()
    )
    assert recording.signals[20, 2:6] == pytest.approx([3.9, -1.5, 0.4, 0.1], abs=0.03)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffCarry of Monday\r\n\r\n" + TABLE.replace("\n", "\r\n") + ",,,,\r\n",
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t").replace("time_s", "Time (s)").replace("force_x_n", " Force X [N]"),
    ],
)
def test_a_table_as_people_save_it_reads_the_same(read_text, text):
    np.testing.assert_array_equal(read_text(text).signals, read_text(TABLE).signals)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "header"),
        (TABLE.replace("force_y_n", "fy"), "both force_x_n and force_y_n"),
        (TABLE + "4.00,much,0,0,0\n", "line 202"),
        (TABLE + "4,00,1,5,0,0,0\n", "more cells"),
        (TABLE + ROWS[0], "backwards"),
        ("time_s,force_x_n,force_y_n\n0,1,1\n100,1,1\n200,1,1\n", "in seconds"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(read_text, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(text)


def test_a_gap_in_a_table_is_missing_and_not_made_up(read_text):
    signals = read_text(TABLE.replace("".join(ROWS[50:150]), "")).signals
    assert np.isnan(signals[15:29, 2:6]).all() and np.isfinite(signals[31:, 2:6]).all()


def test_a_bag_gives_the_frames_of_the_run_that_it_recorded(tmp_path):
    trip = Trip(CONFIG, 200_002)
    observations = [
        m.observation for m in trip.run(unguarded(Carrier(Config(carry={"assist": 0})))).moments[:80]
    ]
    with Writer(tmp_path / "bag", version=9) as writer:
        topics = {}
        for observation in observations:
            for message in (m for each in sensed(observation, CONFIG.camera) for m in each.messages):
                if message.topic not in topics:
                    topics[message.topic] = writer.add_connection(
                        f"/{message.topic}", message.type_name, typestore=typestore()
                    )
                writer.write(topics[message.topic], round(1e9 * observation.time_s), message.serialised())
    [path] = find_sources([tmp_path])
    [found], made = (
        read_source(path, CONFIG, trip.goal_m),
        record("run", observations[:-1], CONFIG, trip.goal_m),
    )
    assert found.signals[:, 2:] == pytest.approx(made.signals[:, 2:], abs=1e-4, nan_ok=True)
    # The four beams along the axes run on cell borders, and ROS rounds their angles to float32.
    assert made.cells(0, 79).any() and (found.cells(0, 79) != made.cells(0, 79)).sum(axis=(1, 2)).max() <= 8


def test_a_real_bag_of_wrenches_reads_and_one_without_is_refused(data):
    [recording] = read_source(data / "bags/ros1_wrench", CONFIG)
    assert np.isfinite(recording.signals[:, FORCE]).any() and np.isnan(recording.signals[:, VELOCITY]).all()
    with pytest.raises(InputError, match="no WrenchStamped"):
        read_source(data / "bags/ros2_db3_neato_follow_a", CONFIG)


@pytest.fixture
def hdf5(tmp_path, train_extra):
    """Three carries in the authors' layout, as shuffled windows that overlap by half."""
    import h5py

    rng = np.random.default_rng(0)
    carries = rng.uniform(-1, 1, (3, 60, 8))

    def write(scales=1.0, frames=20):
        with h5py.File(tmp_path / "set.hdf5", "w") as file:
            for index, place in enumerate(rng.permutation(9)):
                window = (carries[place // 3] * scales)[15 * (place % 3) :][:30]
                group = file.create_group(f"sample_{index}")
                group["X/Map"] = 100 * np.tile(np.eye(100, k=3, dtype=np.uint8), (frames, 1, 1))
                for column, name in enumerate(("SFM_force", "Human_force", "Velocity", "Distance_goal")):
                    group[f"X/{name}"] = window[:20, 2 * column : 2 * column + 2]
                group["Y/Human_future_force"], group["Y/Future_velocity"] = window[20:, 2:4], window[20:, 4:6]
        return read_source(tmp_path / "set.hdf5", CONFIG)

    return write, carries * SCALES


@pytest.mark.parametrize("scales", [1.0, SCALES], ids=["normalised", "SI units"])
def test_hdf5_windows_are_read_and_split_by_the_carry_that_they_came_from(hdf5, scales):
    write, carries = hdf5
    for part in split(write(scales)):
        [carry] = [one for one in carries if np.isclose(one, part[0].signals[0]).all(axis=1).any()]
        assert len(part) == 3
        for window in part:
            start = np.isclose(carry, window.signals[0]).all(axis=1).argmax()
            assert window.signals[:, 2:6] == pytest.approx(carry[start : start + 30, 2:6])
            assert (window.cells(0) == np.eye(100, k=3)).all()


def test_hdf5_of_other_shapes_or_units_is_refused(hdf5):
    with pytest.raises(InputError, match="X/Map must have the shape"):
        hdf5[0](frames=10)
    with pytest.raises(InputError, match="neither normalised nor in SI units"):
        hdf5[0](scales=1000.0)


@pytest.mark.parametrize("name", ["carry.npz", "carry.h5", "carry.bag", "carry.csv"])
def test_damaged_files_are_refused(tmp_path, name, train_extra):
    (tmp_path / name).write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=name):
        read_source(tmp_path / name, CONFIG)


def test_the_split_keeps_copies_together_and_needs_three_carries():
    rng = np.random.default_rng(0)
    carries = [Recording(str(n), rng.random((40, 8))) for n in range(40)]
    parts = split([*carries, *(Recording(f"copy of {one.name}", one.signals) for one in carries)])
    assert [len(part) for part in parts] == [72, 4, 4]
    assert [len({one.signals.tobytes() for one in part}) for part in parts] == [36, 2, 2]
    with pytest.raises(InputError, match="3 or more"):
        split(carries[:2])


def test_the_scores_of_a_steady_ramp_are_as_worked_out():
    signals = np.zeros((60, 8))
    signals[:, 2], signals[:, 4] = 2 + 0.2 * np.arange(60), 0.1 + 0.01 * np.arange(60)
    windows, report = evaluate([Recording("ramp", signals)], {})
    still, line = report["errors"].values()
    assert windows == 3 and still["force_n"] == pytest.approx(0.2 * np.arange(1, 11))
    assert (still["force_hits"][4], still["force_hits"][6], still["linear_mps"][9]) == pytest.approx(
        (1, 0, 0.1)
    )
    assert max(line["force_n"] + line["velocity"]) < 1e-9
    at_1_s_m = [curves["path_m"][9] for curves in report["paths"].values()]
    assert at_1_s_m == pytest.approx([0, 0.05, 0], abs=1e-9)


@pytest.mark.parametrize(("degrees", "hits"), [(17, 1), (19, 0)])
def test_a_hit_needs_the_angle_too(degrees, hits):
    signals = np.tile([0, 0, 3.0, 0, 0, 0, 0, 0], (30, 1))
    guess = np.tile([3 * math.cos(math.radians(degrees)), 3 * math.sin(math.radians(degrees)), 0, 0], (10, 1))
    _, report = evaluate([Recording("still", signals)], {"turned": lambda *_: guess}, ablate=False)
    assert report["errors"]["turned"]["force_hits"][9] == hits


def test_the_shipped_model_beats_the_baselines_on_new_partners():
    recordings = [simulated_recording(Config(carry={"assist": 0}), seed) for seed in range(200_010, 200_018)]
    *baselines, model = evaluate(recordings, {"model": Predictor().window}, ablate=False)[1][
        "errors"
    ].values()
    for measure in ("force_n", "velocity"):
        assert model[measure][9] < 0.8 * min(baseline[measure][9] for baseline in baselines)


@pytest.mark.slow
def test_eval_prints_the_baselines_and_masks_what_a_table_lacks(heeler, refusal, tmp_path):
    (tmp_path / "walk.csv").write_text(TABLE.replace("linear_mps,angular_radps", "a,b"))
    text = heeler("carry", "eval", "walk.csv").stdout
    assert all(words in text for words in ("nothing changes", "linear extrapolation", "without goal"))
    assert "Force error" in text and "Velocity error" not in text
    report = json.loads(heeler("carry", "eval", "walk.csv", "--json").stdout)
    assert report["errors"]["carry.onnx"]["linear_mps"] == [None] * 10 and report["simulated"] == 0
    assert "no such file" in refusal("carry", "eval", "nothing.csv")


def test_held_out_runs_are_those_that_training_held_out(monkeypatch):
    gathered = []

    def gather(data, seeds, is_lesson, *_):
        gathered.append((seeds, is_lesson))
        return []

    monkeypatch.setattr("heeler.cli.carry.evaluate.gather", gather)
    CliRunner().invoke(app, ["eval", "--held-out"])
    assert gathered == [(TRAINING_SEEDS, True)]
