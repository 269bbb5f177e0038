import json

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from heeler import Detections, InputError, OnnxDetector
from heeler.core import boxes
from heeler.evaluation.detection import score_detector
from heeler.io.datasets import LabelledPicture, load_dataset
from heeler.perception.detector import SHIPPED_MODEL


def test_the_shipped_model_is_small_and_good(heeler, data):
    assert SHIPPED_MODEL.stat().st_size <= 15e6
    scores = json.loads(heeler("detector", "eval", data / "detection/people_test_yolo", "--json").stdout)
    assert scores["objects"] == 350
    assert scores["ap50"] >= 0.48


def test_a_crop_gives_boxes_in_pixels_of_the_whole_picture(data):
    _, frame = cv2.VideoCapture(str(data / "tracking/bobot_person_crossing/video.mp4")).read()
    detector = OnnxDetector()
    x, y, w, h = whole = detector.detect(frame).boxes[0]
    assert boxes.iou(detector.detect(frame, (x - w, y - h / 4, 3 * w, 1.5 * h)).boxes[0], whole) > 0.7


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (480, 640), (2160, 3840)])
def test_finds_nobody_in_a_blank_picture_of_any_size(size):
    blank = np.full((*size, 3), 128, np.uint8)
    assert len(OnnxDetector().detect(blank)) == len(OnnxDetector().detect(blank, (5000, 0, 10, 10))) == 0


def test_average_precision_agrees_with_pycocotools(tmp_path):
    rng, truth, found, labels, results = np.random.default_rng(0), [], [], [], []
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((8, 8), np.uint8))
    for image in range(30):
        real = np.hstack([rng.uniform(0, 200, (6, 2)), rng.uniform(30, 90, (6, 2))])
        guesses, scores = np.abs(real[rng.integers(0, 6, 9)] + rng.normal(0, 8, (9, 4))), rng.random(9)
        truth.append(LabelledPicture(tmp_path / "a.png", real[1:], real[:1]))
        found.append(Detections(guesses, scores))
        common = {"image_id": image, "category_id": 1}
        labels += [common | {"bbox": list(b), "iscrowd": int(i == 0), "area": 1} for i, b in enumerate(real)]
        results += [common | {"bbox": list(b), "score": s} for b, s in zip(guesses, scores, strict=True)]
    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(30)],
        "categories": [{"id": 1}],
        "annotations": [label | {"id": i + 1} for i, label in enumerate(labels)],
    }
    coco.createIndex()
    reference = COCOeval(coco, coco.loadRes(results), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()

    class Replay:
        def detect(self, image):
            return found.pop(0)

    assert score_detector(Replay(), truth).ap50 == pytest.approx(reference.stats[1])


@pytest.mark.parametrize(
    ("line", "words"),
    [("0 0.5 0.5 0.2", "four numbers"), ("0 50 50 20 20", "shares"), ("0 .5 .5 x .2", "line 2")],
)
def test_a_broken_label_is_named(tmp_path, line, words):
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    cv2.imwrite(str(tmp_path / "images/a.png"), np.zeros((8, 8), np.uint8))
    (tmp_path / "labels/a.txt").write_text(f"0 .5 .5 .2 .2\n{line}\n")
    with pytest.raises(InputError, match=words):
        load_dataset(tmp_path)


def test_a_file_that_is_no_detector_is_named(tmp_path):
    (tmp_path / "a.onnx").write_text("hello")
    with pytest.raises(InputError, match="not ONNX"):
        OnnxDetector(tmp_path / "a.onnx")
