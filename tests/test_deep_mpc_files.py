"""Saving and loading what Deep-MPC has learned."""

import contextlib
import errno
import json

import numpy as np
import pytest
from deep_mpc.open_floor import Trial, draw_trial, run_trial
from hypothesis import given
from hypothesis import strategies as st

from heeler import Companion, Config
from heeler.control.deep_mpc.controller import DeepMpc
from heeler.core.errors import HeelerError
from heeler.sim.base import DriveModel

SLUGGISH = DriveModel(0.3, 0.6, 0.9, 0.6)


def follow(drive, duration_s, **settings):
    companion = Companion(Config(follow={"controller": "deep-mpc"}, deep_mpc=settings))
    run_trial(Trial(draw_trial(3, duration_s).walk_m, drive, seed=0), companion)
    return companion.controller


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "base.npz"
    follow(SLUGGISH, 15).save(path)
    return path


def refused(path, **settings):
    with pytest.raises(HeelerError) as raised:
        DeepMpc(Config(deep_mpc={"model_file": str(path), **settings}))
    assert str(path) in str(raised.value)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_a_model_survives_the_round_trip(method, tmp_path):
    settings = {"method": method, "hidden_sizes": [8, 8]}
    learned, loaded = follow(SLUGGISH, 6, **settings), DeepMpc(Config(deep_mpc=settings))
    learned.save(tmp_path / "no suffix")
    loaded.load(str(tmp_path / "no suffix"))
    for key, values in learned.method.memory().items():
        assert values.any()
        assert np.array_equal(loaded.method.memory()[key], values)


def test_an_untrained_model_can_be_saved_and_used(tmp_path):
    DeepMpc(Config()).save(tmp_path / "new.npz")
    assert follow(SLUGGISH, 4, model_file=str(tmp_path / "new.npz")).is_planning


def test_a_loaded_model_knows_its_base_without_learning(saved):
    assert follow(SLUGGISH, 3, learn=False, model_file=str(saved)).prediction_error_m < 0.003
    assert follow(SLUGGISH, 3, learn=False).prediction_error_m > 0.02


def test_a_model_of_another_base_is_soon_replaced(saved):
    assert follow(DriveModel(0.0, 0.2, 1.2, 1.2), 6, model_file=str(saved)).prediction_error_m < 0.015


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "newer Heeler"),
        ({"format": "one"}, "not a Deep-MPC model"),
        ({"kind": "profile"}, "not a Deep-MPC model"),
        ({"method": "paper"}, 'deep_mpc.method = "paper"'),
        ({"sizes": [15, 64, 4]}, "deep_mpc.hidden_sizes = [64]"),
        ({"weights": np.zeros(3)}, "damaged (weights"),
        ({"examples": np.full((4, 19), np.nan)}, "damaged (examples"),
        ({"gait": "walk"}, "damaged (gait"),
        ({"weights": np.array([{}])}, "damaged"),  # It would need unpickling.
    ],
)
def test_a_file_that_does_not_fit_is_refused(saved, tmp_path, change, cause):
    with np.load(saved) as arrays:
        np.savez(tmp_path / "odd.npz", **{**arrays, **change})
    assert cause in refused(tmp_path / "odd.npz")


def test_missing_foreign_and_cut_files_are_refused(saved, tmp_path):
    assert "No such file" in refused(tmp_path / "none.npz")
    assert "directory" in refused(tmp_path)
    for content in (b"", b"gap_m = 1", saved.read_bytes()[:5000]):
        (tmp_path / "odd").write_bytes(content)
        assert "damaged, or is not a Deep-MPC model" in refused(tmp_path / "odd")


@given(place=st.integers(-600, 600), flipped=st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(saved, place, flipped):
    content, controller = bytearray(saved.read_bytes()), DeepMpc(Config(deep_mpc={"model_file": str(saved)}))
    content[place] ^= flipped
    (damaged := saved.with_name("damaged")).write_bytes(content)
    before = controller.method.memory()
    with contextlib.suppress(HeelerError):
        controller.load(damaged)
    assert all(np.array_equal(before[key], values) for key, values in controller.method.memory().items())


def test_a_failed_save_loses_nothing(tmp_path, monkeypatch):
    def fill_the_disk(file, *_, **__):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "base.npz").write_bytes(b"earlier")
    monkeypatch.setattr(np, "save", fill_the_disk)
    with pytest.raises(HeelerError, match="No space left"):
        DeepMpc(Config()).save(path)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("base.npz", b"earlier")]


@pytest.mark.slow
def test_sim_saves_a_model_and_goes_on_from_it(heeler, tmp_path):
    def examples():
        with np.load(tmp_path / "base.npz") as arrays:
            return len(arrays["examples"])

    assert heeler("sim", "empty", "--controller", "deep-mpc", "--save-model", "base.npz").returncode == 0
    first = examples()
    (tmp_path / "robot.toml").write_text('follow.controller = "deep-mpc"\ndeep_mpc.model_file = "base.npz"')
    again = heeler("sim", "empty", "--config", "robot.toml", "--save-model", "base.npz", "--json")
    assert json.loads(again.stdout)["success"] == 1
    assert examples() > first > 0


@pytest.mark.slow
def test_sim_refuses_a_save_that_cannot_work(refusal):
    assert "--controller deep-mpc" in refusal(
        "sim", "empty", "--controller", "pid", "--save-model", "base.npz"
    )
    assert "no folder" in refusal("sim", "empty", "--controller", "deep-mpc", "--save-model", "none/base.npz")
