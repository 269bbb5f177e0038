"""Legs on real scans that the classifier never saw, and identity by lidar alone in simulated crowds.

python benchmarks/people_legs.py DATA/laser [SEEDS]
"""

import math
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from identity_scores import close_passes

from heeler import Companion, Config, Observation, Scan
from heeler.perception.legs.classifier import LegClassifier
from heeler.perception.legs.segments import find_segments
from heeler.sim.scenarios import build_scene

STARTS = (0, 2702, 3871)


def outdoor(path):
    walk = dict(np.load(path))
    labels_m = dict(zip(walk["label_scan"].tolist(), walk["label_xy"].tolist(), strict=True))
    header = [walk[name].item() for name in ("angle_min", "angle_increment", "range_max", "range_min")]
    errors_m = []
    for first, end in zip(STARTS, (*STARTS[1:], len(walk["t"])), strict=True):
        companion, last_labelled, last_tracked = Companion(), max(i for i in labels_m if i < end), first
        companion.follow(position_m=tuple(labels_m[first]))
        for i in range(first, end):
            decision = companion.step(Observation(walk["t"][i], scan=Scan(walk["ranges"][i], *header)))
            is_tracked = decision.target_state == "tracking"
            last_tracked = i if is_tracked else last_tracked
            if i in labels_m:
                target = decision.target
                errors_m.append(
                    (math.dist((target.x_m, target.y_m), labels_m[i]) if target else math.inf, is_tracked)
                )
        print(f"From scan {first}: labelled until {last_labelled}, tracked until {last_tracked} of {end}")
    errors_m, is_tracked = np.array(errors_m).T
    print(f"Within 0.4 m: {(errors_m < 0.4).mean():.4f}, mean {errors_m[np.isfinite(errors_m)].mean():.3f} m")
    print(f"Within 0.4 m and in the state `tracking`: {((errors_m < 0.4) * is_tracked).mean():.4f}")


def classifier(path):
    """A segment is a leg if most of its points are; a labelled leg is found if most of its points are."""
    scans, model, counts = dict(np.load(path)), LegClassifier.load(), Counter()
    for points_m, parts, is_leg in zip(scans["xy"], scans["segment"], scans["is_leg"], strict=True):
        segments = find_segments(Scan(np.hypot(*points_m.T), -math.pi, math.tau / (len(points_m) - 1), 12.0))
        taken = np.flatnonzero(model.probabilities(segments.features) >= 0.5)
        counts.update("right" if is_leg[segments.of_beam == k].mean() > 0.5 else "wrong" for k in taken)
        is_taken = np.isin(segments.of_beam, taken)
        counts.update("found" if is_taken[parts == k].mean() > 0.5 else "missed" for k in set(parts[is_leg]))
    precision = counts["right"] / (counts["right"] + counts["wrong"])
    recall = counts["found"] / (counts["found"] + counts["missed"])
    print(f"Classifier: precision {precision:.3f}, recall {recall:.3f}, {dict(counts)}")


def crowds(seeds):
    counts = Counter()
    for seed in range(seeds):
        counts.update(close_passes(build_scene("crowd", seed), Config(follow={"controller": "pid"}), seed))
    print(f"Simulated crowds, lidar alone: {dict(counts)}")


if __name__ == "__main__":
    outdoor(next(Path(sys.argv[1], "following_outdoor").glob("*.npz")))
    classifier(Path(sys.argv[1], "adaboost_720", "scans.npz"))
    crowds(int(sys.argv[2]) if sys.argv[2:] else 100)
