"""Which topic carries which reading."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any

from heeler.core.errors import ConfigError, InputError
from heeler.io.ros.images import is_depth

SENSOR_ROLES = ("colour", "depth", "scan", "odometry")
ROLE_OF_TYPE = {
    "sensor_msgs/msg/Image": "colour",
    "sensor_msgs/msg/CompressedImage": "colour",
    "sensor_msgs/msg/CameraInfo": "info",
    "sensor_msgs/msg/LaserScan": "scan",
    "nav_msgs/msg/Odometry": "odometry",
    "tf2_msgs/msg/TFMessage": "tf",
    "tf/msg/tfMessage": "tf",
}
TRANSPORTS = ("compressed", "compressedDepth")


def role_of(type_name: str, sample: Any) -> str:
    role = ROLE_OF_TYPE[type_name]
    return "depth" if role == "colour" and is_depth(sample) else role


def assign_roles(offered: Mapping[str, str], wanted: Mapping[str, str]) -> dict[str, list[str]]:
    """From each topic's role, and the topics that the user named, the topics to read and their uses."""
    uses = {topic: ["tf"] for topic, role in offered.items() if role == "tf"}
    for role in SENSOR_ROLES:
        if topic := _choose(role, sorted(t for t, r in offered.items() if r == role), wanted.get(role)):
            uses[topic] = [role]
            infos = [t for t, r in offered.items() if r == "info"] if role in ("colour", "depth") else []
            if info := _info_of(topic, infos):
                uses.setdefault(info, []).append(f"{role}_info")
    return uses


def _choose(role: str, topics: list[str], wanted: str | None) -> str | None:
    if wanted:
        if match := [topic for topic in topics if topic.lstrip("/") == wanted.lstrip("/")]:
            return match[0]
        raise ConfigError(
            f"{wanted} is no {role} topic. Choose from: {', '.join(topics) or '(there is none)'}."
        )
    streams = {_stream(topic): topic for topic in reversed(topics)}  # The raw topic wins over its transports.
    if len(streams) > 1:
        raise InputError(f"There are several {role} topics: {', '.join(topics)}. Choose one with --{role}.")
    return next(iter(streams.values()), None)


def _stream(topic: str) -> str:
    parent, _, name = topic.rpartition("/")
    return parent if name in TRANSPORTS else topic


def _info_of(image_topic: str, infos: list[str]) -> str | None:
    """By convention it is a sibling of the image's topic; otherwise, a sibling's child will do."""
    folder = _stream(image_topic).rpartition("/")[0]
    near = [info for info in infos if info.startswith(folder + "/") or not folder]
    return max(
        near,
        key=lambda info: (info == f"{folder}/camera_info", SequenceMatcher(None, info, image_topic).ratio()),
        default=None,
    )
