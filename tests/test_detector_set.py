"""The parts of benchmarks/detector_set that decide which images and labels are kept."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from heeler.io.datasets.writer import Example


@pytest.fixture(autouse=True)
def script_folder(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks/detector_set")


def scene(seed):
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, (12, 12, 3), np.uint8), (320, 240))


def test_a_stretched_turned_and_dimmed_copy_is_recognised_and_another_image_is_not():
    from copies import Seen

    seen = Seen()
    seen.add(scene(0))
    assert seen.holds(cv2.rotate(cv2.flip(cv2.resize(scene(0), (416, 416)), 1), cv2.ROTATE_90_CLOCKWISE) // 2)
    assert not any(seen.holds(scene(seed)) for seed in range(1, 20))


def test_the_shape_of_a_stretched_coco_image_is_recovered_from_its_labels():
    from sources import _coco_aspect

    x, y, w, h = np.random.default_rng(0).uniform(10, 200, (4, 5)).round(2)
    rows = np.column_stack([0 * x, (x + w / 2) / 427, (y + h / 2) / 640, w / 427, h / 640]).round(6)
    assert _coco_aspect(rows) == pytest.approx(427 / 640)


@pytest.mark.slow
def test_loose_boxes_are_tightened_missing_ones_added_and_doubtful_ones_ignored(train_extra):
    from relabelling import relabel

    loose, unseen = [0, 0, 50, 110], [200, 0, 40, 90]
    tight, part, missing, doubtful = [5, 5, 40, 100], [6, 6, 35, 30], [100, 0, 40, 100], [150, 0, 20, 50]
    example = Example("a.jpg", scene(0), np.array([loose, unseen], float))
    result = relabel(example, np.array([tight, part, missing, doubtful]), np.array([0.99, 0.97, 0.95, 0.5]))
    assert result.boxes.tolist() == [tight, unseen, missing]
    assert result.ignored.tolist() == [part, doubtful]
