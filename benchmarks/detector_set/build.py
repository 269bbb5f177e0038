"""Builds the person detector's training set, and the held-out sets that judge it, from public data.

    python benchmarks/detector_set/build.py DATA/detection OUT

DATA/detection holds people_train and people_test_yolo. Keep OUT outside the repository. If the build is cut
short, the same command goes on with the clones, DETR's answers and the finished sets that are there.
"""

import argparse
import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

from copies import Seen
from relabelling import Detr, ignore_bystanders, relabel
from sources import Sources, is_held_out

from heeler.core import boxes
from heeler.io.datasets import load_dataset
from heeler.io.datasets.writer import Example, write_dataset
from heeler.io.images import read_image
from heeler.training.detector.teacher import TEACHER

# DETR's time goes with the pixels that it is shown, and only small people need many.
NEAR_PIXELS = 288 * 224
MIDDLE_PIXELS = 320 * 256
FAR_PIXELS = 448 * 352
HELD_OUT_STREET = 300
LEAST_SIDE_PX = 1


class Builder:
    def __init__(self, data, out):
        self._out = out
        self._sources = Sources(out / "clones")
        self._detr = Detr(out / "detr.jsonl")
        self._base = load_dataset(data / "people_train")
        tests = load_dataset(data / "people_test_yolo").pictures
        self._taken_ids = {
            found[0]
            for each in tests + self._base.pictures
            if (found := re.search(r"\d{12}", each.path.name))
        }
        self._seen = Seen()
        for picture in tests + self._base.validation:
            self._seen.add(read_image(picture.path))
        for image in self._sources.test_images():
            self._seen.add(image)

    def build(self):
        """The held-out sets come first, so that their copies are the ones that are dropped."""
        sources = self._sources
        street = sources.street(range(1, HELD_OUT_STREET + 1))
        wheelchairs = sources.wheelchairs("date-20230821", only_users=True)
        self._write("people/val", self._new(sources.coco(lambda n: self._is_free(n) and is_held_out(n))))
        self._write("held_out/rooms", self._new(sources.rooms(is_held_out)))
        self._write("held_out/fallen", self._checked(sources.fallen(), ignore_bystanders, MIDDLE_PIXELS))
        self._write("held_out/wheelchairs", self._checked(wheelchairs, ignore_bystanders, MIDDLE_PIXELS))
        self._write("held_out/street", self._checked(street, ignore_bystanders, MIDDLE_PIXELS))
        self._write("people/train", self._training(), labelled_by="@".join(TEACHER) + ", in part")

    def _training(self):
        sources = self._sources
        yield from self._new(
            Example(each.path.with_suffix(".jpg").name, read_image(each.path), each.boxes, each.ignored)
            for each in self._base.training
        )
        yield from self._new(sources.coco(lambda n: self._is_free(n) and not is_held_out(n)))
        yield from self._new(sources.rooms(lambda number: not is_held_out(number)))
        for examples, pixels in (
            (sources.robot_views(), FAR_PIXELS),
            (sources.crossings(), FAR_PIXELS),
            (sources.meetings(), NEAR_PIXELS),
            (sources.fall_videos(), NEAR_PIXELS),
            (sources.wheelchairs("kaggle|roboflow|wheelchair"), MIDDLE_PIXELS),
            (sources.street(range(HELD_OUT_STREET + 1, 2099)), MIDDLE_PIXELS),
            (sources.sports(3500), NEAR_PIXELS),
            (sources.flickr(3000), MIDDLE_PIXELS),
        ):
            yield from self._checked(examples, relabel, pixels)

    def _is_free(self, coco_id):
        return coco_id not in self._taken_ids

    def _new(self, examples):
        tally = Counter()
        for example in examples:
            is_copy = self._seen.holds(example.image)
            tally["copies dropped" if is_copy else example.name.partition("_")[0]] += 1
            if not is_copy:
                self._seen.add(example.image)
                yield example
        print(dict(tally), flush=True)

    def _checked(self, examples, correct, pixels):
        for example in self._new(examples):
            corrected = correct(example, *self._detr.find(example, pixels))
            if len(corrected.boxes) or not len(corrected.ignored):  # Else all that it shows is in doubt.
                yield corrected

    def _write(self, name, examples, labelled_by=None):
        if (self._out / name / "labels.json").exists():
            for picture in load_dataset(self._out / name).pictures:
                self._seen.add(read_image(picture.path))
        else:
            shutil.rmtree(self._out / name / "images", ignore_errors=True)  # What a killed build left.
            write_dataset(self._out / name, "person", map(_tidied, examples), labelled_by=labelled_by)


def _tidied(example):
    kept = (each[each[:, 2:].min(axis=1) >= LEAST_SIDE_PX] for each in (example.boxes, example.ignored))
    people, ignored = (boxes.clip(each, *example.image.shape[1::-1]) for each in kept)
    return replace(example, boxes=people, ignored=ignored)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    Builder(arguments.data, arguments.out).build()
