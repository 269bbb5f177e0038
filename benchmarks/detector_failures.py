"""Where a person detector fails, on the validation pictures of a data set.

    python benchmarks/detector_failures.py DATA/detection/people_train [FILE.onnx ...] [--held-out SET]

The labels say nothing of posture, so sitting is judged by a box's shape, and lying by turning the picture.
SET is what detector_set/build.py wrote. It adds close legs, people who really lie, and wheelchair users.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from heeler.core import boxes
from heeler.evaluation.detection import CURVE_MIN_SCORE, stress
from heeler.evaluation.detection.matching import match
from heeler.evaluation.detection.scores import score
from heeler.io.datasets import load_dataset
from heeler.perception.detector import SHIPPED_MODEL, OnnxDetector

SURE_SCORE = 0.5
PERSON_HEIGHT_M = 1.7
CAMERA_HEIGHT_M = 0.3
HALF_VIEW_TANGENTS = np.tan(np.radians([29, 22.5]))  # Across and up, as on a TurtleBot's camera.
LEGS_SHARE = 0.45
NOISE_LEVELS = 3.0


def only(example, wanted):
    """The other people count neither way."""
    ignored = np.vstack([example.ignored, example.boxes[~wanted]])
    return replace(example, boxes=example.boxes[wanted], ignored=ignored) if wanted.any() else None


def is_clear_of_the_bottom(example):
    return example.boxes[:, 1] + example.boxes[:, 3] < 0.98 * len(example.image)


def legs_only(example, rng):
    _, y, w, h = example.boxes.T
    standing = np.flatnonzero((h > 2 * w) & (h > 60) & is_clear_of_the_bottom(example))
    if not len(standing):
        return None
    chosen = standing[h[standing].argmax()]
    top = int(y[chosen] + (1 - LEGS_SHARE) * h[chosen])
    example = only(example, np.arange(len(h)) == chosen)
    image, shift = np.ascontiguousarray(example.image[top:]), np.array([0, top, 0, 0])
    shown = [boxes.clip(each - shift, *image.shape[1::-1]) for each in (example.boxes, example.ignored)]
    return replace(example, image=image, boxes=shown[0], ignored=shown[1])


def from_a_low_camera(distance_m, example):
    """The part of a standing person's photograph that a level camera near the floor would frame."""
    x, y, w, h = example.boxes[0]
    px_per_m = h / PERSON_HEIGHT_M
    middle = np.array([x + w / 2, y + h - CAMERA_HEIGHT_M * px_per_m])
    window = boxes.about(middle, 2 * distance_m * px_per_m * HALF_VIEW_TANGENTS)
    left, top, width, height = boxes.clip(window, *example.image.shape[1::-1]).astype(int)
    image = np.ascontiguousarray(example.image[top : top + height, left : left + width])
    shown = [boxes.clip(each - (left, top, 0, 0), width, height) for each in (example.boxes, example.ignored)]
    return replace(example, image=image, boxes=shown[0], ignored=shown[1])


def sitting(example, rng):
    _, _, w, h = example.boxes.T
    return only(example, (w > 0.55 * h) & (w < 1.2 * h) & is_clear_of_the_bottom(example))


def lying(example, rng):
    def turned(found):
        x, y, w, h = found.T
        return np.column_stack([len(example.image) - y - h, x, h, w])

    image = cv2.rotate(example.image, cv2.ROTATE_90_CLOCKWISE)
    return replace(example, image=image, boxes=turned(example.boxes), ignored=turned(example.ignored))


def dark_and_noisy(example, rng):
    image = stress.expose(example, -5).image + rng.normal(0, NOISE_LEVELS, example.image.shape)
    return replace(example, image=image.clip(0, 255).astype(np.uint8))


CONDITIONS = [
    stress.PLAIN,
    stress.ERASED,
    stress.OCCLUSIONS[50],
    stress.EXPOSURES[-5],
    stress.Stress("dark and noisy", "", dark_and_noisy),
    stress.EXPOSURES[3],
    stress.Stress("legs only", "", legs_only),
    stress.Stress("sitting", "", sitting),
    stress.Stress("lying", "", lying),
]


def changed(examples, condition):
    return [each for example in examples if (each := condition.apply(example, seed=0))]


def read(pictures):
    return [stress.read_example(picture) for picture in pictures]


def held_out_sets(folder):
    coco = read(load_dataset(folder / "people/val").pictures)
    yield "COCO, held out", coco
    yield "  legs only", changed(coco, stress.Stress("", "", legs_only))
    street = read(load_dataset(folder / "held_out/street").pictures)
    for distance_m in (2.0, 1.0, 0.5):
        yield f"legs from {distance_m} m", [from_a_low_camera(distance_m, each) for each in street]
    yield "really lying", read(load_dataset(folder / "held_out/fallen").pictures)
    yield "wheelchair users", read(load_dataset(folder / "held_out/wheelchairs").pictures)


def print_scores(name, examples, detectors):
    scores = [score([match(d.detect(each.image), each) for each in examples], SURE_SCORE) for d in detectors]
    print(f"{name:28}{scores[0].objects:7}", *(f"{each.ap50:8.3f} ({each.recall:.2f})" for each in scores))


def print_false_people(examples, detectors):
    empty = [example for example in examples if not len(example.boxes) + len(example.ignored)]
    false = [sum((d.detect(each.image).scores >= SURE_SCORE).sum() for each in empty) for d in detectors]
    print(f"{f'False people in {len(empty)} empty images':35}", *(f"{count:15}" for count in false))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("detectors", nargs="*", default=[SHIPPED_MODEL])
    parser.add_argument("--held-out", type=Path, metavar="SET")
    arguments = parser.parse_args()
    examples = read(load_dataset(arguments.data).validation)
    detectors = [OnnxDetector(file, min_score=CURVE_MIN_SCORE) for file in arguments.detectors]
    heading = f"AP50 (recall at {SURE_SCORE})"
    print(f"{heading:28}{'people':>7}", *(f"{Path(file).stem:>15}" for file in arguments.detectors))
    for condition in CONDITIONS:
        print_scores(condition.name, changed(examples, condition), detectors)
    print_false_people(examples, detectors)
    if arguments.held_out:
        for name, examples in held_out_sets(arguments.held_out):
            print_scores(name, examples, detectors)
        print_false_people(read(load_dataset(arguments.held_out / "held_out/rooms").pictures), detectors)


if __name__ == "__main__":
    main()
