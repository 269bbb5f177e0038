"""Gui and Luximon's Table V in simulation: who keeps an unlabelled target when strangers come between.

python benchmarks/people_occlusion.py [OCCLUSIONS [ROW ...]]
"""

import math
import sys
from collections import Counter
from functools import cache
from itertools import count

from crossings import GAP_M, STEP_S, crossing, with_looks
from identity_scores import as_follower, occlusion_outcome

from heeler import Companion, Config, OnnxDetector, Person, Pose, Situation, Twist
from heeler.control.deep_mpc.controller import DeepMpc
from heeler.control.pid import Pid
from heeler.core.boxes3d import Box3d, iou
from heeler.tracking.metric import following_metric

SETTINGS = {
    "robot": {"max_linear_mps": 1.5},
    "follow": {"gap_m": GAP_M, "controller": "pid"},
    "guard": {"drive_without_range_sensor": True},
}
CONFIG = Config(**SETTINGS)
MOST_MISSES = 9


def box(place_m):
    """Of the size at which an IoU of 0.2 is 0.4 m apart, as the paper found."""
    return Box3d(*place_m, 0.85, 0.6, 0.6, 1.7)


# Each gives a margin, from the last place, the one seen, the anticipated one and the time between.
def by_distance(last_m, seen_m, anticipated_m, unseen_s):
    return 0.4 - math.dist(last_m, seen_m)


def by_iou(last_m, seen_m, anticipated_m, unseen_s):
    return iou(box(last_m), box(seen_m)) - 0.2


def by_m(last_m, seen_m, anticipated_m, unseen_s):
    return following_metric(box(last_m), box(seen_m), anticipated_m, unseen_s) - 0.2


class Baseline:
    """As in the paper: one target in the robot's frame, the best sighting above a threshold, and no guard."""

    def __init__(self, margin, controller):
        self.margin, self.controller = margin, controller
        self.last_m, self.misses, self.sent, self.pose = (GAP_M, 0.0), 0, Twist(), None

    def __call__(self, observation):
        if self.misses > MOST_MISSES:
            return Twist(), None
        odometry, unseen_s = observation.odometry, (self.misses + 1) * STEP_S
        pose, anticipated_m = Pose(odometry.x_m, odometry.y_m, odometry.yaw_rad), self.last_m
        if self.pose and hasattr(self.controller, "anticipate"):
            anticipated_m = tuple(pose.to_local(self.pose.to_parent(self.controller.anticipate(STEP_S))))
        places_m = [(sighting.x_m, sighting.y_m) for sighting in observation.sightings]
        margins = {p: self.margin(self.last_m, p, anticipated_m, unseen_s) for p in places_m}
        seen_m = max((p for p in places_m if margins[p] >= 0), key=margins.get, default=None)
        self.last_m, self.misses = (seen_m, 0) if seen_m else (self.last_m, self.misses + 1)
        target = Person(1, *(seen_m or anticipated_m), 0.0, 0.0, self.misses * STEP_S)
        velocity, step_s = Twist(odometry.linear_mps, odometry.angular_radps), STEP_S if self.pose else 0.0
        linear_mps, angular_radps = self.controller.command(
            Situation(observation.time_s, step_s, pose, velocity, self.sent, target, (), GAP_M)
        )
        self.sent, self.pose = (
            Twist(min(max(linear_mps, -0.3), 1.5), min(max(angular_radps, -1.5), 1.5)),
            pose,
        )
        return self.sent, seen_m


def pi():
    return Pid(Config(**SETTINGS, pid={"feed_forward": 0.0, "gap_d": 0.0, "gap_p_per_s": 2.0}))


@cache
def deep_mpc(method):
    """Learns for three minutes behind a lone walker, and is then frozen."""
    controller = DeepMpc(Config(**SETTINGS, deep_mpc={"method": method}))
    for seed in range(20):
        occlusion_outcome(crossing(0, seed), Baseline(by_m, controller), CONFIG, seed, lidar=False)
    controller.may_learn = False
    return controller


@cache
def detector():
    return OnnxDetector()


def ours():
    return as_follower(Companion(CONFIG, detector=detector()), (GAP_M, 0.0))


# Each row: its follower, whether it has a lidar, and the share of look-alikes (None for no appearance).
ROWS = {
    "distance": (lambda: Baseline(by_distance, pi()), False, None),
    "iou-pi": (lambda: Baseline(by_iou, pi()), False, None),
    "m-deep-mpc-paper": (lambda: Baseline(by_m, deep_mpc("paper")), False, None),
    "m-deep-mpc-fast": (lambda: Baseline(by_m, deep_mpc("fast")), False, None),
    "ours-places": (ours, False, None),
    "ours-places-lidar": (ours, True, None),
    "ours-appearance": (ours, False, 0.0),
    "ours-appearance-lidar": (ours, True, 0.0),
    "ours-look-alikes": (ours, False, 0.1),
}


def outcomes(row, strangers, occlusions):
    (make, lidar, look_alikes), counts = ROWS[row], Counter()
    for seed in count():
        scene = crossing(strangers, seed)
        scene = scene if look_alikes is None else with_looks(scene, seed, look_alikes)
        if outcome := occlusion_outcome(scene, make(), CONFIG, seed, lidar):
            counts[outcome] += 1
        if counts.total() == occlusions:
            break
    return counts


def main(occlusions=200, *rows):
    print("row | kept / handed over, with 1 to 6 strangers | all")
    for row in rows or ROWS:
        counts = [outcomes(row, strangers, int(occlusions)) for strangers in range(1, 7)]
        cells = [*counts, sum(counts, Counter())]
        shares = (
            f"{100 * c['kept'] / c.total():.1f} / {100 * c['handed_over'] / c.total():.1f}" for c in cells
        )
        print(row, *shares, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
