"""The harder test sets."""

import json

import numpy as np
import pytest
from dataset_files import picture, put, voc
from hypothesis import given
from hypothesis import strategies as st

from heeler.core import boxes
from heeler.evaluation.detection import stress
from heeler.io.datasets import Example, load_dataset
from heeler.io.images import read_image

seeds = st.integers(0, 2**32)
targets = st.tuples(st.integers(0, 60), st.integers(0, 40), st.integers(10, 40), st.integers(10, 40))


def example(box):
    x, y, w, h = box
    image = np.zeros((80, 100, 3), np.uint8)
    image[y : y + h, x : x + w] = 255
    return Example("a.png", image, np.array([box], dtype=float))


@given(targets, seeds)
def test_erasing_hides_part_of_the_target_and_nothing_else(box, seed):
    before = example(box)
    after = stress.ERASED.apply(before, seed)
    changed = (after.image != before.image).any(axis=2)
    assert 0 < changed.sum() < box[2] * box[3]
    assert (before.image[changed] == 255).all()
    assert (after.image[changed][:, ::-1] == tuple((-3_947_833).to_bytes(3, "big", signed=True))).all()
    assert np.array_equal(after.boxes, before.boxes)


def test_erasing_hides_no_less_than_the_papers():
    # A uniform start and a uniform size cover a third of each side on average.
    shares = [(stress.ERASED.apply(example((0, 0, 100, 80)), seed).image < 255).mean() for seed in range(400)]
    assert 1 / 9 < np.mean(shares) < 0.2


@given(targets, seeds, st.sampled_from([None, *stress.OCCLUSION_PERCENTS]))
def test_the_edge_cuts_off_the_share_that_is_stated(box, seed, percent):
    after = (stress.CUT_OFF if percent is None else stress.OCCLUSIONS[percent]).apply(example(box), seed)
    [(x, y, w, h)] = after.boxes.astype(int)
    assert (after.image[y : y + h, x : x + w] == 255).all() and (after.image[..., 0] == 255).sum() == w * h
    assert 0 in (x, y, after.image.shape[1] - x - w, after.image.shape[0] - y - h)
    lost = 1 - w * h / (box[2] * box[3])
    assert lost == (
        pytest.approx(0.2, abs=0.1001) if percent is None else pytest.approx(percent / 100, abs=0.0501)
    )


def test_only_the_cut_target_counts():
    pair = np.array([[40.0, 30, 20, 20], [41, 31, 20, 20]])
    after = stress.CUT_OFF.apply(Example("a.png", np.zeros((80, 100, 3), np.uint8), pair), 0)
    assert len(after.boxes) == len(after.ignored) == 1
    assert boxes.area(after.boxes) < 400


@pytest.mark.parametrize(("stops", "grey"), [(0, 188), (-1, 137), (-5, 34), (1, 255)])
def test_exposure_is_in_linear_light(stops, grey):
    # In sRGB, half of white's light is 188, a quarter 137 and a 64th 34.
    half = Example("a.png", np.full((2, 2, 3), 188, np.uint8), np.empty((0, 4)))
    assert stress.expose(half, stops).image == pytest.approx(grey, abs=1)


@pytest.mark.slow
def test_erase_writes_sets_that_eval_reads(heeler, refusal, tmp_path):
    labels = [("person", 8, 4, 24, 40), ("dog", 50, 30, 20, 20)]
    for name in ("train/a", "val/b", "val/c"):
        picture(tmp_path / f"{name}.jpg", labels)
        put(tmp_path / f"{name}.xml", voc(labels[: 1 + name.endswith("b")]))
    result = heeler("detector", "erase", ".", "--out", "harder")
    assert result.stderr.startswith(".: Pascal VOC, 3 pictures")
    sizes = {"": 2, "cut-off": 2, "look-alikes": 1, "exposure-5": 2, "exposure+5": 2, "occlusion-90": 2}
    assert {name: len(load_dataset(tmp_path / "harder" / name).pictures) for name in sizes} == sizes
    assert load_dataset(tmp_path / "harder").training == []
    assert load_dataset(tmp_path / "harder", preferred="dog").class_name == "person"
    assert len(load_dataset(tmp_path).pictures) == 3
    assert json.loads(heeler("detector", "eval", "harder", "--json").stdout)["objects"] == 2

    again = stress.ERASED.apply(stress.read_example(load_dataset(tmp_path).validation[0]), 0)
    assert np.array_equal(read_image(tmp_path / "harder/images/b.png"), again.image)
    assert "in use" in refusal("detector", "erase", ".", "--out", "val")
