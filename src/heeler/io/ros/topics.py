"""Which topic carries which reading."""

import re
from collections.abc import Collection, Mapping
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from heeler.core.errors import ConfigError, InputError
from heeler.io.ros.clouds import CLOUD
from heeler.io.ros.images import decode, encoding_of, is_depth
from heeler.io.ros.roles import IMAGE_KINDS, SENSOR_KINDS, Wanted, is_left_out, listed, numbered
from heeler.io.ros.transforms import is_common_frame

ROLE_OF_TYPE = {
    "sensor_msgs/msg/Image": "colour",
    "sensor_msgs/msg/CompressedImage": "colour",
    "sensor_msgs/msg/CameraInfo": "info",
    "sensor_msgs/msg/LaserScan": "scan",
    CLOUD: "cloud",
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
# The roles of clouds other than a lidar's own: a depth camera's, one in the base's or the world's frame,
# and one that a mapper or the like has made.
CAMERA_CLOUD, MOVED_CLOUD, MADE_CLOUD = "camera_cloud", "moved_cloud", "made_cloud"
CLOUD_ROLES = ("cloud", CAMERA_CLOUD, MOVED_CLOUD, MADE_CLOUD)
CAMERA_WORD = re.compile(r".*(camera|depth|rgbd|stereo|optical|kinect|realsense).*|(cam|zed|oak)\d*")
MADE_WORD = re.compile(r".*maps?|voxels?|marked|clearing|obstacles?|ground|bumper|cliff|matched|sightings")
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
    if type_name == CLOUD:
        return cloud_role(topic, sample.header.frame_id)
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


def cloud_role(topic: str, frame: str = "") -> str:
    if any(map(MADE_WORD.fullmatch, _words(topic))):
        return MADE_CLOUD
    if is_common_frame(frame):
        return MOVED_CLOUD
    return CAMERA_CLOUD if any(map(CAMERA_WORD.fullmatch, _words(f"{topic} {frame}"))) else "cloud"


def can_serve(offered_role: str | None, kind: str) -> bool:
    """Whether the user may name such a topic for a kind of sensor. They know better than its name does."""
    return offered_role in {"depth": ("depth", NOT_DEPTH), "cloud": CLOUD_ROLES}.get(kind, (kind,))


def is_rectified(topic: str) -> bool:
    """Only the name tells, as in image_rect, image_rect_color and image_rect_raw."""
    return any(word in ("rect", "rectified", "undistorted") for word in _words(topic))


def _words(topic: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", topic.lower())


def assign_roles(offered: Mapping[str, str], wanted: Mapping[str, Wanted]) -> dict[str, list[str]]:
    """From each topic's role, and the topics that the user named, the topics to read and their uses."""
    uses = {topic: ["tf"] for topic, role in offered.items() if role == "tf"}
    infos = [topic for topic, role in offered.items() if role == "info"]
    spoken_for = [kind for kind, topics in wanted.items() if topics]
    for kind in SENSOR_KINDS:
        if is_left_out(wanted.get(kind)):
            continue
        named = [_named(kind, offered, name) for name in listed(wanted.get(kind))]
        for role, topic in numbered(kind, named or candidates(kind, offered, spoken_for)[:1]).items():
            uses[topic] = [role]
            if kind in IMAGE_KINDS and (info := info_of(topic, infos)):
                uses.setdefault(info, []).append(f"{role}_info")
    return uses


def _named(kind: str, offered: Mapping[str, str], name: str) -> str:
    topics = sorted(topic for topic, role in offered.items() if can_serve(role, kind))
    if match := [topic for topic in topics if topic.lstrip("/") == name.lstrip("/")]:
        return match[0]
    raise ConfigError(f"{name} is no {kind} topic. Choose from: {', '.join(topics) or '(there is none)'}.")


def candidates(kind: str, offered: Mapping[str, str], spoken_for: Collection[str] = ()) -> list[str]:
    """What may be read without being named, likeliest first. Only one is, as two may be one sensor's.

    `spoken_for` are the kinds that have been chosen or left out.
    """

    def having(*roles: str) -> list[str]:
        return [topic for topic, role in offered.items() if role in roles]

    if kind != "cloud":
        return rank(having(kind))
    if having("scan") or "scan" in spoken_for:  # Nothing tells whether one was made from the other.
        return []
    if not (having("depth") or "depth" in spoken_for):
        return rank(having("cloud")) or rank(having(CAMERA_CLOUD)) or rank(having(MOVED_CLOUD))
    cameras = {
        folder for topic in having("depth") for folder in PurePosixPath(topic).parents[:2] if folder.name
    }
    return rank([topic for topic in having("cloud") if PurePosixPath(topic).parent not in cameras])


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
