"""Heeler's tracker beside OpenCV's on labelled videos, with its parts switched off and its input spoilt.

    python benchmarks/tracking.py DATA/tracking [peers] [ablation] [stress] [sizes]

Every contender sees each frame in turn, so all are timed in one run. Times are CPU time on one
thread, decoding aside. The folder holds the videos, their truth and a cases.json that lists them.
"""

import json
import sys
import time
from itertools import groupby, islice
from pathlib import Path

import cv2
import numpy as np

from heeler import Config, Tracker
from heeler.core import boxes
from heeler.io.video import open_footage

NO_BOX = (np.nan,) * 4
EXPOSURES = (1.0, 0.45, 1.0, 1.7, 0.6, 1.4)  # Each lasts 1.5 s.


def heeler(**switches):
    def start(image, time_s, box):
        tracker = Tracker(Config(tracker=switches))
        tracker.lock(image, time_s, box)
        return lambda image, time_s: tracker.update(image, time_s).box or NO_BOX

    return start


def opencv(create):
    def start(image, time_s, box):
        tracker = create()
        tracker.init(image, box)

        def update(image, time_s):
            is_found, box = tracker.update(image)
            return box if is_found else NO_BOX

        return update

    return start


class Contender:
    def __init__(self, start, every=1, mirrored=False, flickers=False, size_px=None):
        self.start, self.every, self.mirrored, self.flickers, self.size_px = (
            start,
            every,
            mirrored,
            flickers,
            size_px,
        )
        self.results, self.times_ms = [], []

    def begin(self):
        self.update, self.frames, self.found, self.case_ms = None, [], [], []

    def see(self, index, time_s, image, first_box):
        if index % self.every:
            return
        width_px, scale = (
            image.shape[1],
            np.tile(np.divide(self.size_px or image.shape[1::-1], image.shape[1::-1]), 2),
        )

        def flip(box):
            return (
                np.array([width_px - box[0] - box[2], *box[1:]])
                if self.mirrored
                else np.array(box, dtype=float)
            )

        image = cv2.flip(image, 1) if self.mirrored else image
        image = cv2.resize(image, self.size_px, interpolation=cv2.INTER_AREA) if self.size_px else image
        if self.flickers:
            image = cv2.convertScaleAbs(image, alpha=EXPOSURES[int(time_s / 1.5) % len(EXPOSURES)])
        self.frames.append(index)
        if self.update is None:
            self.update = self.start(image, time_s, tuple(round(value) for value in flip(first_box) * scale))
            self.found.append(first_box)
            return
        began_s = time.thread_time()
        box = self.update(image, time_s)
        self.case_ms.append(1e3 * (time.thread_time() - began_s))
        self.found.append(flip(np.array(box) / scale))

    def finish(self, truth, shown, fps, is_vga):
        found, shown = np.array(self.found, dtype=float), shown[self.frames]
        overlaps = np.nan_to_num(boxes.iou(found, truth[self.frames]))
        wrong = ~np.isnan(found[:, 0]) & (overlaps < 0.1)
        longest = max((len(list(run)) for is_wrong, run in groupby(wrong) if is_wrong), default=0)
        recalls = [(overlaps[shown] >= least).mean() for least in (0.5, 0.8)]
        self.results.append([*recalls, wrong.mean(), np.mean(self.case_ms), longest * self.every / fps])
        self.times_ms += self.case_ms if is_vga or self.size_px else []

    def summary(self):
        recall, strict_recall, wrong, mean_ms, _ = np.mean(self.results, axis=0)
        longest_s, p99_ms = np.max(self.results, axis=0)[-1], np.percentile(self.times_ms, 99)
        shares = f"{recall:.3f} | {strict_recall:.3f} | {wrong:.3f}"
        return f"{shares} | {longest_s:.1f} | {mean_ms:.1f} | {p99_ms:.1f}"


def read_truth(folder, case):
    """A box for each frame, NaN where the target is absent, and whether enough of them shows."""
    rows = np.loadtxt((folder / case["truth"]).read_text().replace(",", " ").splitlines())
    if case["layout"].startswith("mot"):
        truth, shown = (
            np.full((int(rows[:, 0].max()), 4), np.nan),
            np.zeros(int(rows[:, 0].max()), dtype=bool),
        )
        rows = rows[rows[:, 1] == case["person"]]
        frames = rows[:, 0].astype(int) - 1
        truth[frames], shown[frames] = rows[:, 2:6], rows[:, 8] >= 0.3 if case["layout"] == "mot16" else True
        return truth, shown
    truth = rows[:, -4:]
    truth[:, 2:] -= truth[:, :2] * (case["layout"] == "xyxy")
    return np.where(truth[:, 2:3] > 0, truth, np.nan), truth[:, 2] > 0


def contenders(study):
    if study == "peers":
        peers = {"CSRT": opencv(cv2.TrackerCSRT.create), "KCF": opencv(cv2.TrackerKCF.create)}
        return {name: Contender(start) for name, start in ({"Heeler": heeler()} | peers).items()}
    if study == "ablation":
        parts = ("parts", "classifier", "lock", "update", "memory")
        return {f"no {part}": Contender(heeler(**{part: False})) for part in parts}
    if study == "stress":
        return {
            "every third frame": Contender(heeler(), every=3),
            "every sixth frame": Contender(heeler(), every=6),
            "mirrored": Contender(heeler(), mirrored=True),
            "exposure jumps": Contender(heeler(), flickers=True),
        }
    return {f"{w} x {h}": Contender(heeler(), size_px=(w, h)) for w, h in ((640, 480), (1920, 1080))}


def main(folder, studies):
    cv2.setNumThreads(1)
    print("| | recall | at IoU 0.8 | wrong | longest wrong run, s | ms a frame | p99 on 640 x 480, ms |")
    for study in studies:
        field = contenders(study)
        for case in json.loads((folder / "cases.json").read_text()):
            if study == "sizes" and case["layout"] != "mot16":  # Only these are in 1080p.
                continue
            (truth, shown), footage = read_truth(folder, case), open_footage(str(folder / case["video"]))
            for contender in field.values():
                contender.begin()
            for index, (time_s, image) in enumerate(islice(footage.frames, len(truth))):
                for contender in field.values():
                    contender.see(index, time_s, image, truth[0])
            for contender in field.values():
                contender.finish(truth, shown, footage.fps, is_vga=image.shape[:2] == (480, 640))
        for name, contender in field.items():
            print(f"| {name} | {contender.summary()} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["peers", "ablation", "stress", "sizes"])
