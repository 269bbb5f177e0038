"""The thorough pass against one plain pass, on photographs of people: whole, half hidden and turned.

python benchmarks/find/thorough.py DATA/detection/people_test_yolo [--held-out]
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from heeler import OnnxDetector
from heeler.core import boxes
from heeler.io.datasets import load_dataset
from heeler.io.images import read_image
from heeler.perception.tiled_detection import LEAST_SCORE, look_thoroughly

LEAST_SIZE = 0.15  # Of the picture's height. Smaller is further away than any room is long.
SAME_IOU = 0.3


def whole(image, truth):
    return image, truth


def half_hidden(image, truth):
    image = image.copy()
    for x, y, w, h in truth.astype(int):
        image[y + h // 2 : y + h, x : x + w] = 128
    return image, truth * (1, 1, 1, 0.5)


def on_their_side(image, truth):
    x, y, w, h = truth.T
    return np.ascontiguousarray(np.rot90(image)), np.column_stack([y, image.shape[1] - x - w, h, w])


def score(look, change, pictures):
    found = people = false = spent_s = 0
    for picture in pictures:
        image, every = read_image(picture.path), np.vstack([picture.boxes, picture.ignored])
        is_counted = (every[:, 2:].max(axis=1) >= LEAST_SIZE * len(image)) & (
            np.arange(len(every)) < len(picture.boxes)
        )
        image, every = change(image, every)
        start_s = time.thread_time()
        seen = look(image)
        spent_s += time.thread_time() - start_s
        seen = seen.boxes[seen.scores >= LEAST_SCORE]
        found += (boxes.iou(every[is_counted, None], seen) > SAME_IOU).any(axis=1).sum()
        false += (boxes.share_inside(seen[:, None], every).sum(axis=1) < SAME_IOU).sum()
        people += is_counted.sum()
    false, spent_ms = false / len(pictures), 1e3 * spent_s / len(pictures)
    return f"{found / people:.2f} of {people}, {false:.2f} false a picture, {spent_ms:.0f} ms"


if __name__ == "__main__":
    cv2.setNumThreads(1)
    detector = OnnxDetector()
    dataset = load_dataset(Path(sys.argv[1]))
    pictures = (dataset.validation if "--held-out" in sys.argv else dataset.pictures)[:80]
    for change in (whole, half_hidden, on_their_side):
        print(change.__name__)
        print("  one pass:", score(detector.detect, change, pictures))
        print("  thorough:", score(lambda image: [*look_thoroughly(detector, image)][-1], change, pictures))
