"""Whether the odometry can be believed, and whether it is the one that tf goes by."""

import math
from collections.abc import Iterator

import numpy as np

from heeler.core.config import Config
from heeler.core.kinematics import wrap
from heeler.doctor.findings import Finding, problem, warning
from heeler.doctor.sample import Sample, Stream
from heeler.io.ros.observer import Observer
from heeler.sensors.odometry import is_sound

MOVING_MPS = 0.08
FASTEST_MPS, JUMP_M = 10.0, 0.2
MOST_RESETS = 2
AGREEING = 0.02  # Metres and radians.


def check_odometry(sample: Sample, config: Config) -> Iterator[Finding]:
    if not (stream := sample.heard("odometry")):
        return
    if (jumps := _jumps(stream)) > MOST_RESETS:
        words = f"The pose on {stream.topic} jumps to and fro {jumps} times, as when it has two sources."
        advice = "Give each robot its own namespace or ROS_DOMAIN_ID, and run one driver for each base."
        yield problem("odometry", words, advice)
    elif not all(map(is_sound, sample.readings("odometry"))):
        advice = "Check the wheel size and units in the base's driver."
        yield problem("odometry", "Odometry is not finite, or is far beyond what a base can do.", advice)
    else:
        yield from _speed(sample)
        yield from _agreement(sample, stream)


def _jumps(stream: Stream) -> int:
    positions = [(arrival_s, message.pose.pose.position) for arrival_s, message in stream.kept]
    steps_s, *steps_m = np.diff([(arrival_s, at.x, at.y) for arrival_s, at in positions], axis=0).T
    return int((np.hypot(*steps_m) > JUMP_M + FASTEST_MPS * steps_s).sum())


def _speed(sample: Sample) -> Iterator[Finding]:
    if len(readings := sample.readings("odometry")) <= 5:
        return
    stamps_s, *places_m, speeds_mps = np.array([(r.stamp_s, r.x_m, r.y_m, r.linear_mps) for r in readings]).T
    moved_mps = np.hypot(*np.diff(places_m)) / np.diff(stamps_s).clip(min=1e-3)
    is_moving = moved_mps > MOVING_MPS
    if is_moving.sum() >= 5 and np.median(np.abs(speeds_mps[1:][is_moving]) / moved_mps[is_moving]) < 0.3:
        words = "The odometry's position moves but its speed does not, so Heeler works out a rougher one."
        yield warning("odometry", words, "Have the driver fill in twist, or use robot_localization's output.")


def _agreement(sample: Sample, chosen: Stream) -> Iterator[Finding]:
    apart = _apart_from_tf(sample, chosen)
    if apart is None or max(apart) <= AGREEING:
        return
    words = (
        f"{chosen.topic} is {apart[0]:.2f} m and {math.degrees(apart[1]):.0f}° from where tf has the base, "
        "as when an EKF publishes that. Heeler places maps and zones by tf, but tracks by this topic."
    )
    for topic in sample.rivals.get("odometry", ()):
        theirs = _apart_from_tf(sample, sample.streams[topic]) if topic in sample.streams else None
        if theirs and max(theirs) <= AGREEING:
            advice = f"Name {topic} in ros.odometry: it agrees with tf."
            yield warning("odometry", words, advice, {"ros.odometry": topic})
            return
    yield warning("odometry", words, "Name the EKF's output, often odometry/filtered, in ros.odometry.")


def _apart_from_tf(sample: Sample, stream: Stream) -> tuple[float, float] | None:
    """In metres and radians, at the sample's end. None if tf does not say where the base was."""
    transforms = [sample.streams[topic] for topic, roles in sample.uses.items() if "tf" in roles]
    observer = Observer()
    for role, each in [*(("tf", tf) for tf in transforms), ("odometry", stream)]:
        for arrival_s, message in each.kept:
            observer.receive(role, message, arrival_s)
    odometry = observer.observe(sample.end_s).odometry
    frames = observer.odometry_frames
    if odometry is None or not math.isfinite(frames.matched_s):
        return None
    in_tf = frames.tf_from_topic.compose(odometry.pose)
    return math.dist(in_tf[:2], odometry.pose[:2]), abs(wrap(frames.tf_from_topic.yaw_rad))
