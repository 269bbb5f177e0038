"""The ways in which each part of a robot can fail."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

STAMPS = ("stamp-zero", "stamp-skew", "stamp-jump")
REPLAYS = ("freeze", "freeze-restamped", "repeat", "repeat-restamped")
ANY_SENSOR = ("dropout", "lag", "backlog", *REPLAYS, *STAMPS)
# A part is a field of the observation, or else tf, the clock, the tick, the detector or all sensors.
KINDS = {
    "odometry": (*ANY_SENSOR, "nan", "inf", "reset"),
    "scan": (*ANY_SENSOR, "nan", "inf", "empty", "speckle", "masked", "resampled"),
    "depth": (*ANY_SENSOR, "nan", "inf", "empty", "speckle", "black", "too-close"),
    "colour": (*ANY_SENSOR, "empty", "black", "blinded"),
    "sightings": (*ANY_SENSOR, "nan", "inf", "empty"),
    "force": (*ANY_SENSOR, "nan", "inf"),
    "map_from_odom": ("dropout", "nan"),
    "tf": ("no-lidar",),  # Only over ROS. The lidar is then also turned backwards.
    "detector": ("throws",),
    "clock": ("nan", "zero", "freeze", "jump"),
    "tick": ("stall",),
    "all": ("dropout", "freeze", "freeze-restamped"),
}
WEIGHTS = {
    ("tick", "stall"): 3.0,
    ("detector", "throws"): 4.0,
    ("odometry", "reset"): 2.0,
    ("clock", "jump"): 2.0,
}
USUAL_S, LONG_S, LONG_SHARE = (0.3, 1.2), (1.2, 5.0), 0.08
AN_INSTANT_S = 0.15


class Fault(NamedTuple):
    part: str
    kind: str
    duration_s: float
    size: float = 0.0  # Seconds of lag, skew, jump or repeated readings.


def draw_fault(parts: Sequence[str], rng: np.random.Generator) -> Fault:
    choices = [(part, kind) for part in parts for kind in KINDS[part]]
    weights = np.array([WEIGHTS.get(choice, 1.0) for choice in choices])
    part, kind = choices[rng.choice(len(choices), p=weights / weights.sum())]
    duration_s = rng.uniform(*(LONG_S if rng.random() < LONG_SHARE else USUAL_S))
    sign = rng.choice([-1, 1])
    sizes_s = {
        "lag": rng.uniform(0.1, 1.5),
        "backlog": rng.uniform(2.0, 4.0),
        "stamp-skew": sign * rng.uniform(0.05, 0.5),
        "stamp-jump": sign * math.exp(rng.uniform(math.log(3), math.log(1e9))),
        "jump": sign * math.exp(rng.uniform(math.log(0.2), math.log(1e6))),
        "repeat": rng.uniform(0.2, 0.8),
    }
    size = float(sizes_s.get(kind.removesuffix("-restamped"), 0.0))
    return Fault(part, kind, AN_INSTANT_S if kind in ("reset", "jump") else duration_s, size)
