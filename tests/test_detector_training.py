"""Training needs PyTorch, so its imports wait until the fixture has found it."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from heeler import InputError
from heeler.io.datasets import load_dataset
from heeler.perception.detector import SHIPPED_MODEL, OnnxDetector

pytestmark = pytest.mark.usefixtures("train_extra")


@pytest.fixture
def slabs(tmp_path):
    """Pictures of a white slab on a dark ground, as COCO JSON."""
    rng, images, labels = np.random.default_rng(0), [], []
    for index in range(20):
        box = [*rng.integers(10, 90, 2).tolist(), 50, 110]
        cv2.imwrite(
            str(tmp_path / f"{index}.png"),
            cv2.rectangle(np.zeros((240, 240, 3), np.uint8), box, (255,) * 3, -1),
        )
        images.append({"id": index, "file_name": f"{index}.png"})
        labels.append({"image_id": index, "category_id": 7, "bbox": box})
    coco = {"images": images, "annotations": labels, "categories": [{"id": 7, "name": "slab"}]}
    (tmp_path / "labels.json").write_text(json.dumps(coco))
    return tmp_path / "labels.json"


def test_boxes_stay_on_their_objects_through_augmentation(slabs):
    from heeler.training.detector.views import Source, ViewCutter

    cutter = ViewCutter(Source(load_dataset(slabs, "slab").pictures), np.random.default_rng(0))
    views = [cutter.cut(side_px) for side_px in (128, 320) * 40]
    white = [
        (v.image[y : y + h, x : x + w] > 200).mean() for v in views for x, y, w, h in v.boxes.astype(int)
    ]
    assert len(white) > 80
    assert np.median(white) > 0.9


def test_the_loss_teaches_a_new_shape_and_spares_ignored_regions():
    import torch

    from heeler.training.detector.families.cells import cell_grid
    from heeler.training.detector.families.task_aligned import detection_loss

    centres, _ = cell_grid(64, 64, torch.device("cpu"))
    truth, ignored = torch.tensor([[[4.0, 4, 24, 50]]]), torch.tensor([[[40.0, 0, 24, 64]]])
    found = torch.cat([centres - 10, torch.full_like(centres, 20)], dim=1)[None].requires_grad_()
    logits = torch.zeros(1, len(centres), requires_grad=True)
    optimiser = torch.optim.Adam([found, logits], lr=0.3)
    for _ in range(200):
        optimiser.zero_grad()
        detection_loss(found, logits, centres, truth, ignored).backward()
        optimiser.step()
    assert found[0, logits.argmax()].tolist() == pytest.approx(truth.ravel().tolist(), abs=1.5)
    assert (logits[0, centres[:, 0] > 40] == 0).all()
    assert (logits[0, (centres[:, 0] > 30) & (centres[:, 0] < 40)] < -2).all()


def test_the_shipped_file_agrees_with_pytorch():
    import onnxruntime
    import torch

    from heeler.training.detector.export import load_exported
    from heeler.training.detector.families.small import Small

    network, image = (
        Small().eval(),
        255 * torch.rand(1, 3, 96, 192, generator=torch.manual_seed(0)),
    )
    load_exported(network, SHIPPED_MODEL)
    exported = onnxruntime.InferenceSession(SHIPPED_MODEL).run(None, {"image": image.numpy()})
    for ours, theirs in zip(exported, network(image), strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), rtol=1e-3, atol=1e-2)


def test_a_cut_run_resumes_and_another_run_may_not_use_its_checkpoint(slabs, tmp_path):
    from heeler.training.detector.team import join_team
    from heeler.training.detector.train import Recipe, train

    pictures, checkpoint = load_dataset(slabs, "slab").pictures, tmp_path / "run.safetensors"
    recipe, resumed_at = Recipe(10.0, start_from=SHIPPED_MODEL), []

    def cut(progress):
        resumed_at.append(progress.steps)
        raise KeyboardInterrupt

    with join_team() as team:
        _, done = train(pictures, replace(recipe, minutes=0.001), checkpoint, team)
        with pytest.raises(KeyboardInterrupt):
            train(pictures, recipe, checkpoint, team, cut)
        with pytest.raises(InputError, match="other data"):
            train(pictures[1:], recipe, checkpoint, team)
    assert done.steps > 0
    assert resumed_at == [done.steps + 1]


def test_the_kept_share_of_the_start_is_blended_in(slabs, tmp_path):
    from heeler.training.detector.export import load_exported
    from heeler.training.detector.families.small import Small
    from heeler.training.detector.team import join_team
    from heeler.training.detector.train import Recipe, train

    pictures, recipe = load_dataset(slabs).pictures, Recipe(0.001, start_from=SHIPPED_MODEL, rate_share=10)
    load_exported(start := Small(), SHIPPED_MODEL)
    with join_team() as team:  # The second run only reads the checkpoint that the first one ended with.
        tuned, blended = (
            train(pictures, replace(recipe, kept_share=share), tmp_path / "run", team)[0]
            for share in (0, 0.75)
        )
    moved, less = (
        (each.heads[0][-1].weight - start.heads[0][-1].weight).detach() for each in (tuned, blended)
    )
    assert moved.abs().max() > 1e-5
    np.testing.assert_allclose(less, moved / 4, atol=1e-6)


@pytest.mark.slow
def test_two_processes_under_torchrun_write_one_detector_of_the_only_class(heeler, slabs, tmp_path):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [Path(sys.executable).parent / "heeler", "detector", "train", slabs, "--minutes=0.05"]
    result = subprocess.run(
        [sys.executable, *launch, *meeting, *command],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        check=False,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    [(steps, views)] = re.findall(r"after (\d+) steps on (\d+) views", result.stderr)
    assert int(views) >= 2 * 2 * int(steps) > 0
    card = OnnxDetector(tmp_path / "detector.onnx").card
    assert (card.class_name, card.family) == ("slab", "small") and card.training_s >= 3
    scores = heeler("detector", "eval", slabs, "--detector", "detector.onnx", "--json")
    assert json.loads(scores.stdout)["objects"] == 20
    assert not list(tmp_path.glob("*.safetensors"))
    assert str(tmp_path.parent).encode() not in (written := (tmp_path / "detector.onnx").read_bytes())
    assert b"small.py" not in written


@pytest.mark.slow
def test_mistaken_options_are_named(refusal, slabs):
    assert "--minutes" in refusal("detector", "train", slabs, "--minutes", "nan")
    assert "--family small" in refusal("detector", "train", slabs, "--family", "ssd", "--teacher")
    assert "start from" in refusal("detector", "train", slabs, "--family", "ssd", "--keep", "0.5")


@pytest.mark.slow
@pytest.mark.parametrize("has_live_statistics", [False, True])
def test_the_faster_layers_give_the_same_gradients(has_live_statistics):
    import torch

    from heeler.training.detector.export import load_exported
    from heeler.training.detector.families.small import Small
    from heeler.training.detector.fast_layers import speed_up

    images = 255 * torch.rand(2, 3, 96, 128, generator=torch.manual_seed(0))
    plain, fast = Small(), Small()
    speed_up(fast)
    for network in (plain, fast):
        load_exported(network, SHIPPED_MODEL)
        found, scores = network.train(has_live_statistics)(images)
        (found.mean() + scores.sum()).backward()
    wanted, got = (torch.cat([w.grad.flatten() for w in each.parameters()]) for each in (plain, fast))
    assert (got - wanted).norm() < 0.01 * wanted.norm()


def test_autocast_normalises_colours_alike():
    import torch

    from heeler.training.detector.families.network import normalise

    images = 255 * torch.rand(1, 3, 8, 8, generator=torch.manual_seed(0))
    with torch.autocast("cpu", torch.bfloat16):
        halved = normalise(images)
    np.testing.assert_allclose(halved.float(), normalise(images), atol=0.04)
