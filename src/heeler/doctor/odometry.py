"""Whether the odometry can be believed, and whether it is the one that tf goes by."""

import math
from collections.abc import Iterator

import numpy as np

from heeler.core.config import Config
from heeler.core.kinematics import STOP, Twist, wrap
from heeler.doctor.findings import Finding, problem, warning
from heeler.doctor.sample import Sample, Stream
from heeler.io.ros.observer import Observer
from heeler.sensors.odometry import PoseHistory, is_sound

MOVED_M = 0.2
FEWEST_MOVES, MOST_CONTRADICTED = 5, 0.1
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
        yield from _speed(stream, config)
        yield from _agreement(sample, stream)


def _jumps(stream: Stream) -> int:
    positions = [(arrival_s, message.pose.pose.position) for arrival_s, message in stream.kept]
    steps_s, *steps_m = np.diff([(arrival_s, at.x, at.y) for arrival_s, at in positions], axis=0).T
    return int((np.hypot(*steps_m) > JUMP_M + FASTEST_MPS * steps_s).sum())


def _speed(stream: Stream, config: Config) -> Iterator[Finding]:
    """By the core's own check, on every message: those that meet a tick may all be spikes, or all zeros."""
    observer, history = Observer(), PoseHistory(config.robot)
    places_m, speeds, contradicted = [], [], 0
    for arrival_s, message in stream.kept:
        observer.receive("odometry", message, arrival_s)
        if (odometry := observer.observe(arrival_s).odometry) and is_sound(odometry):
            history.update(odometry, arrival_s)
            places_m.append(odometry.pose[:2])
            speeds.append(Twist(odometry.linear_mps, odometry.angular_radps))
            contradicted += history.velocity != speeds[-1]
    moves = max(contradicted, sum(speed != STOP for speed in speeds))
    if set(speeds) == {STOP} and math.dist(places_m[0], places_m[-1]) > MOVED_M:
        words = "The odometry's position moves but its speed does not, so Heeler works out a rougher one."
        yield warning("odometry", words, "Have the driver fill in twist, or use robot_localization's output.")
    elif contradicted >= max(FEWEST_MOVES, MOST_CONTRADICTED * moves):
        count = f"{contradicted} of {len(speeds)}"
        words = f"The speed on {stream.topic} disagrees with its poses in {count} messages"
        advice = "Have the driver measure twist between encoder counts, or use an EKF's output."
        yield warning("odometry", f"{words}, so Heeler works out a rougher one from them.", advice)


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
