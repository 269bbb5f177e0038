"""The predictor on real recordings: python benchmarks/carry/real.py DATA/carrying

What a set lacks is masked. Beside the shipped model stands one trained on that set alone: the carries are
dealt into two halves, and each half is scored by a model that learned from the other.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from heeler import Config
from heeler.control.carry.predictor import Predictor
from heeler.costmap.payload import handle_m
from heeler.evaluation.carry.predictions import evaluate
from heeler.io.carry.recording import Recording
from heeler.io.carry.tables import from_columns
from heeler.training.carry.export import export
from heeler.training.carry.sizes import SIZES
from heeler.training.carry.train import Recipe, train

CONFIG, MINUTES = Config(), 0.25


def two_people(folder):
    """The object's speed along its own axis and its rate of turn, by backward differences."""
    table = np.loadtxt(folder / "chest_obstacle_filtered.txt", delimiter=",")
    for start_s, end_s, number in np.loadtxt(folder / "chest_obstacle_patterns.txt", delimiter=","):
        rows = table[(table[:, 0] >= start_s) & (table[:, 0] <= end_s)]
        times_s = np.arange(rows[0, 0], rows[-1, 0], 0.1)
        front, back = (
            np.interp(times_s, rows[:, 0], rows[:, i] + 1j * rows[:, i + 1]) / 1000 for i in (1, 4)
        )
        axis = (front - back) / np.abs(front - back)
        linear_mps = (np.diff(front + back) / 2 / axis[1:]).real / 0.1
        linear_mps *= np.sign(linear_mps.mean())
        columns = {"linear_mps": linear_mps, "angular_radps": np.angle(axis[1:] / axis[:-1]) / 0.1}
        yield from_columns(f"carry {number}", {"time_s": times_s[1:], **columns}, CONFIG)


def smart_walker(folder):
    for path in sorted(folder.glob("*.mat")):
        x_n, y_n, _ = loadmat(path)["to_be_saved"]
        yield from_columns(
            path.name, {"time_s": np.arange(len(x_n)) / 40, "force_x_n": x_n, "force_y_n": y_n}, CONFIG
        )


def guided_arm(folder):
    """The hand stands for the partner's end of the load."""
    arrays = np.load(folder / "symbol17.npz")
    for name in sorted({key.split("_")[0] for key in arrays}):
        force_n, hand_mps = arrays[f"{name}_F"].T, arrays[f"{name}_vel"].T
        columns = {"force_x_n": force_n[0], "force_y_n": force_n[1], "linear_mps": hand_mps[0]}
        columns |= {
            "angular_radps": hand_mps[1] / handle_m(CONFIG),
            "time_s": np.arange(len(force_n[0])) / 1000,
        }
        yield from_columns(name, columns, CONFIG)


def trained_on(recordings, path):
    """The last fifth of each carry is for validation."""
    cuts = [(one, min(len(one.signals) * 4 // 5, len(one.signals) - 30)) for one in recordings]
    taught = [Recording(one.name, one.signals[:cut]) for one, cut in cuts]
    checked = [Recording(one.name, one.signals[cut:]) for one, cut in cuts]
    export(train(taught, checked, Recipe("retnet", SIZES["compact"]), MINUTES, path.with_suffix(".ck")), path)
    return Predictor(path).window


def report(name, recordings, folder):
    halves, totals, windows = (recordings[::2], recordings[1::2]), {}, 0
    for index, half in enumerate(halves):
        models = {
            "shipped": Predictor().window,
            "trained on the set": trained_on(halves[1 - index], folder / f"{name}{index}.onnx"),
        }
        count, scores = evaluate(half, models, ablate=False, stride=5)
        windows += count
        for model, curves in scores["errors"].items():
            values = [curves[key][at] for key in ("force_n", "linear_mps", "angular_radps") for at in (2, 9)]
            totals[model] = totals.get(model, 0) + count * np.array(values, dtype=float)
    print(f"{name}, {windows} windows: errors in N, m/s and rad/s, each at 300 ms and 1 s")
    for model, total in totals.items():
        print(f"  {model:22}", *(f"{value:7.3f}" for value in total / windows), flush=True)


data = Path(sys.argv[1])
with tempfile.TemporaryDirectory() as scratch:
    for name, read in (
        ("human_human_mocap", two_people),
        ("smart_walker", smart_walker),
        ("panda_guidance", guided_arm),
    ):
        report(name, list(read(data / name)), Path(scratch))
