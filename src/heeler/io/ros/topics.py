"""Which topic carries which reading."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from heeler.core.errors import ConfigError, InputError
from heeler.io.ros.images import decode, encoding_of, is_depth

SENSOR_ROLES = ("colour", "depth", "scan", "odometry", "force")
PEOPLE_ROLES = {"colour", "scan"}  # Each such message makes a tick.
ROLE_OF_TYPE = {
    "sensor_msgs/msg/Image": "colour",
    "sensor_msgs/msg/CompressedImage": "colour",
    "sensor_msgs/msg/CameraInfo": "info",
    "sensor_msgs/msg/LaserScan": "scan",
    "nav_msgs/msg/Odometry": "odometry",
    "geometry_msgs/msg/WrenchStamped": "force",
    "tf2_msgs/msg/TFMessage": "tf",
    "tf/msg/tfMessage": "tf",
}
USUAL_WORDS = ("front", "color", "rgb", "aligned")
UNUSUAL_WORDS = ("rear", "back", "hand", "wrist", "infra", "debug", "/ir/")
FUSED_WORDS = ("filtered", "ekf", "fused", "combined")  # Of odometry, which is then likely to be tf's.
NOT_DEPTH = "not_depth"  # The role of an image that is encoded as depth is, but holds something else.
NOT_DEPTH_WORD = re.compile(
    r"(near)?ir\d*|infra.*|thermal|amplitude|intensity|signal|reflec.*|conf|confidence|disparity|noise"
)
TRANSPORTS = ("compressed", "compressedDepth")


class Endpoint(NamedTuple):
    """A publisher or subscriber of another node."""

    node: str  # With its namespace. A bag does not say which it was.
    type_name: str
    is_reliable: bool
    is_latched: bool


def is_mux(node: str) -> bool:
    return "mux" in node.rpartition("/")[2]


def role_of(topic: str, type_name: str, sample: Any) -> str | None:
    """None for a picture that cannot be decoded."""
    if (role := ROLE_OF_TYPE[type_name]) != "colour":
        return role
    try:
        decode(sample)
    except InputError:
        return None
    return image_role(topic, sample)


def image_role(topic: str, sample: Any) -> str:
    """The last word of the name that says what it holds decides: /depth_camera/ir/image is infrared."""
    if not is_depth(sample):
        return "colour"
    # In aligned_depth_to_infra1, the last word names only the point of view.
    for word in reversed(_words(re.sub(r"_to_[^/]*", "", stream_of(topic)))):
        if "depth" in word:
            return "depth"
        if NOT_DEPTH_WORD.fullmatch(word):
            return NOT_DEPTH
    return NOT_DEPTH if encoding_of(sample) == "mono16" else "depth"  # That encoding means brightness.


def can_serve(offered_role: str | None, role: str) -> bool:
    """Whether the user may name such a topic for a role. They know better than its name does."""
    return offered_role == role or (offered_role, role) == (NOT_DEPTH, "depth")


def is_rectified(topic: str) -> bool:
    """Only the name tells, as in image_rect, image_rect_color and image_rect_raw."""
    return any(word in ("rect", "rectified", "undistorted") for word in _words(topic))


def _words(topic: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", topic.lower())


def assign_roles(offered: Mapping[str, str], wanted: Mapping[str, str]) -> dict[str, list[str]]:
    """From each topic's role, and the topics that the user named, the topics to read and their uses."""
    uses = {topic: ["tf"] for topic, role in offered.items() if role == "tf"}
    for role in SENSOR_ROLES:
        if topic := _choose(role, offered, wanted.get(role)):
            uses[topic] = [role]
            infos = [t for t, r in offered.items() if r == "info"] if role in ("colour", "depth") else []
            if info := info_of(topic, infos):
                uses.setdefault(info, []).append(f"{role}_info")
    return uses


def _choose(role: str, offered: Mapping[str, str], wanted: str | None) -> str | None:
    if wanted:
        topics = sorted(topic for topic, its_role in offered.items() if can_serve(its_role, role))
        if match := [topic for topic in topics if topic.lstrip("/") == wanted.lstrip("/")]:
            return match[0]
        raise ConfigError(
            f"{wanted} is no {role} topic. Choose from: {', '.join(topics) or '(there is none)'}."
        )
    return next(iter(rank([topic for topic, its_role in offered.items() if its_role == role])), None)


def rank(topics: list[str]) -> list[str]:
    """One topic for each stream, the likeliest first. A raw topic wins over its transports."""
    streams = {stream_of(topic): topic for topic in sorted(topics, reverse=True)}
    return sorted(streams.values(), key=_unusualness)


def _unusualness(topic: str) -> tuple[int, int, str]:
    """Among several, the one that looks ahead, is in colour and has the plainest name."""
    name = topic.lower()
    signs = sum(word in name for word in UNUSUAL_WORDS) - sum(word in name for word in USUAL_WORDS)
    signs -= "odom" in name and any(word in name for word in FUSED_WORDS)
    return signs, len(name), name


def stream_of(topic: str) -> str:
    parent, _, name = topic.rpartition("/")
    return parent if name in TRANSPORTS else topic


def info_of(image_topic: str, infos: list[str]) -> str | None:
    """By convention it is a sibling of the image's topic; otherwise, a sibling's child will do."""
    folder = stream_of(image_topic).rpartition("/")[0]
    near = [info for info in infos if info.startswith(folder + "/") or not folder]
    return max(
        near,
        key=lambda info: (info == f"{folder}/camera_info", SequenceMatcher(None, info, image_topic).ratio()),
        default=None,
    )
