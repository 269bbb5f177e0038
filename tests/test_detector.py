import json

import cv2
import numpy as np
import pytest

from heeler import InputError, OnnxDetector
from heeler.core import boxes
from heeler.perception.detector import SHIPPED_MODEL


@pytest.mark.slow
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


def test_a_file_that_is_no_detector_is_named(tmp_path):
    (tmp_path / "a.onnx").write_text("hello")
    with pytest.raises(InputError, match="not ONNX"):
        OnnxDetector(tmp_path / "a.onnx")
