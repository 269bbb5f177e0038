"""The predictor's networks against the paper's equations, their export, and their training."""

import importlib.util
import json
from dataclasses import replace
from itertools import count, product

import numpy as np
import pytest

from heeler import ConfigError
from heeler.control.carry.inputs import PREDICTED, SCALES, Frame, normalised
from heeler.control.carry.predictor import Predictor
from heeler.io.carry.recording import Recording
from heeler.training.carry.sizes import SIZES

if importlib.util.find_spec("torch"):
    import torch

    from heeler.training.carry import train as training
    from heeler.training.carry.export import export
    from heeler.training.carry.networks import MODELS
    from heeler.training.carry.retention import (
        ManhattanAttention,
        Retention,
        manhattan_decay,
        retention_decay,
    )

pytestmark = pytest.mark.usefixtures("train_extra")
NAMES = ["retnet", "cnn-lstm", "cnn-t", "vivit-t"]


def network_of(name, sizes=SIZES["compact"]):
    torch.manual_seed(0)
    return MODELS[name](sizes).eval()


def random_frames(frames=20):
    rng = np.random.default_rng(0)
    return rng.random((frames, 100, 100)) < 0.03, rng.uniform(-0.6, 0.6, (frames, 8)) * SCALES


def predicted(network, cells, signals):
    maps = network.pooled(torch.tensor(cells[None]).float())
    return network(maps, torch.tensor(normalised(signals)[None]))[0].detach().numpy()


def test_the_retention_mask_is_equation_1():
    decay = retention_decay(6, torch.tensor([0.5, 0.9]))
    for (head, gamma), n, m in product(enumerate([0.5, 0.9]), range(6), range(6)):
        assert decay[head, n, m].item() == pytest.approx(gamma ** (n - m) if n >= m else 0)


def test_the_manhattan_mask_is_equation_3():
    [decay], places = manhattan_decay(3, 2, torch.tensor([0.8])), list(product(range(3), range(2), range(2)))
    for (n, (zn, yn, xn)), (m, (zm, ym, xm)) in product(enumerate(places), repeat=2):
        steps = abs(xn - xm) + abs(yn - ym) + abs(zn - zm)
        assert decay[n, m].item() == pytest.approx(0.8**steps if zn >= zm else 0)


def test_manhattan_attention_is_a_softmax_over_the_past_times_the_mask():
    torch.manual_seed(0)
    layer, tokens = ManhattanAttention(3, 2, 8, heads=1), torch.randn(12, 8)
    queries, keys, values = layer.project(tokens).chunk(3, dim=1)
    weights = (keys[:8] @ queries[5] / 8**0.5).softmax(0) * layer.decay[0, 5, :8]
    torch.testing.assert_close(layer(tokens[None])[0, 5], layer.out(weights @ values[:8]))


def test_parallel_and_recurrent_retention_agree():
    torch.manual_seed(0)
    layer, tokens, state, outputs = Retention(20, 32, 16, heads=4), torch.randn(3, 20, 32), 0.0, []
    for token in tokens.split(1, dim=1):
        output, state = layer.recur(token, state)
        outputs.append(output)
    torch.testing.assert_close(torch.cat(outputs, dim=1), layer(tokens), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("stream", [0, 1], ids=["maps", "signals"])
def test_no_step_sees_the_future(name, stream):
    network, inputs = network_of(name), random_frames()
    before = predicted(network, *inputs)
    inputs[stream][13:] = 0
    changes = np.abs(predicted(network, *inputs) - before).max(axis=(1, 2))
    assert changes[:13].max() < 1e-6 and changes[15:].min() > 1e-4


def test_the_paper_size_has_about_six_million_weights():
    assert (
        5.5e6 < sum(weights.numel() for weights in network_of("retnet", SIZES["paper"]).parameters()) < 6.5e6
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sizes", "tolerance"),
    [
        *((name, SIZES["compact"], 1e-4) for name in NAMES),
        ("retnet", replace(SIZES["paper"], video_layers=1, signal_layers=1, output_layers=1), 0.04),
    ],
    ids=[*NAMES, "rounded"],
)
def test_streaming_onnx_agrees_with_pytorch_on_whole_windows(name, sizes, tolerance, tmp_path):
    network, (cells, signals) = network_of(name, sizes), random_frames(27)
    export(network, tmp_path / "model.onnx")
    assert str(tmp_path).encode() not in (tmp_path / "model.onnx").read_bytes()
    predictor = Predictor(tmp_path / "model.onnx")
    for end, frame in enumerate(zip(cells, signals, strict=True)):
        window = np.arange(end - 19, end + 1).clip(0)
        streamed = predictor.push(Frame(*frame))
        assert streamed == pytest.approx(predictor.window(cells[window], signals[window]), abs=1e-5)
        expected = predicted(network, cells[window], signals[window])[-1]
        assert streamed / SCALES[PREDICTED] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("change", [{"patch_cells": 30}, {"depth_frames": 3}, {"video_layers": 0}])
def test_impossible_sizes_are_refused(change):
    with pytest.raises(ConfigError, match="must be"):
        replace(SIZES["compact"], **change)


def waves(carries):
    """Only a force was measured, and it swings so that expecting no change does badly."""
    for carry in range(carries):
        signals = np.full((300, 8), np.nan)
        signals[:, 2:4] = 5 * np.sin(0.3 * np.arange(300) + carry)[:, None]
        yield Recording(str(carry), signals)


@pytest.mark.slow
def test_a_resumed_run_ends_with_the_same_weights_and_has_learned(tmp_path, monkeypatch):
    *taught, checked = waves(5)

    def run(name, steps):
        monkeypatch.setattr(training.time, "thread_time", count().__next__)  # A second a step.
        recipe = training.Recipe("retnet", SIZES["compact"])
        return training.train(taught, [checked], recipe, steps / 60, tmp_path / name)

    run("cut", 20)
    whole, resumed = run("whole", 60), run("cut", 60)
    torch.testing.assert_close(whole.state_dict(), resumed.state_dict())
    future_n = 12 * predicted(whole, checked.cells(0), checked.signals[:20])[-1, :, 0]
    truth_n = checked.signals[20:30, 2]
    assert np.abs(future_n - truth_n).mean() < 0.5 * np.abs(checked.signals[19, 2] - truth_n).mean()


@pytest.mark.slow
def test_train_sweeps_plots_and_reports_beside_the_baselines(heeler, tmp_path):
    (tmp_path / "runs").mkdir()
    for recording in waves(4):
        recording.save(tmp_path / "runs" / f"{recording.name}.npz")
    options = "--minutes 0.005 --sweep depth=5 --out mine.onnx --plots plots --json"
    result = heeler("carry", "train", "runs", *options.split())
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert list(report["errors"]) == [
        "nothing changes",
        "linear extrapolation",
        "mine.onnx",
        "mine-depth-5.onnx",
    ]
    assert report["carries"] == 1
    assert {path.name for path in (tmp_path / "plots").iterdir()} == {"errors.png", "paths.png", "sweeps.png"}
    assert not list(tmp_path.glob("*.safetensors"))
