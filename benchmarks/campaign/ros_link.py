"""Carries observations as ROS messages, from drivers as awkward as real ones, to a live robot's observer.

The quirks are no faults: a robot that reads the messages rightly gets back what the sensors saw.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from heeler.core.config import Config
from heeler.core.kinematics import Pose
from heeler.core.observation import Observation
from heeler.io.ros.messages import Fields, Message, typestore
from heeler.io.ros.observer import Observer
from heeler.io.ros.readings import IMAGE, TRANSFORMS, localised, reported, sensed
from heeler.io.ros.topics import ROLE_OF_TYPE, assign_roles, role_of

DRIFT_STEP = Pose(0.002, 0.001, 0.001)  # Of the wheels' odometry from tf's, at each tick.
BINNING, MARGIN_PX = 2, 40
RAW_ZOOM, RAW_DISTORTION = 1.2, (-0.3, 0.1, 0.0, 0.0, 0.0)
INFRARED = "camera/ir/image"


class RosLink:
    def __init__(self, config: Config) -> None:
        self._camera = config.camera
        self._observer = Observer(is_live=True, force_range_n=config.carry.force_range_n)
        self._ekf_from_wheels = Pose(1.0, -0.5, 0.3)
        self._offered: dict[str, str] = {}

    def carry(self, observation: Observation, *, has_lidar_transform: bool = True) -> Observation:
        messages = {sent.topic: _received(sent) for sent in self._published(observation)}
        if not has_lidar_transform:
            messages["scan"][1].header.frame_id = "unknown_laser"
        for topic, (type_name, message) in messages.items():
            if topic not in self._offered and type_name in ROLE_OF_TYPE:
                self._offered[topic] = role_of(topic, type_name, message) or ""
        uses = assign_roles(self._offered, {}) | {"sightings": ["sightings"]}
        for topic, (_, message) in messages.items():
            for role in uses.get(topic, ()):
                arrival_s = np.inf if topic == "tf_static" else observation.time_s
                self._observer.receive(role, message, arrival_s, topic)
        return self._observer.observe(observation.time_s)

    def _published(self, observation: Observation) -> Iterator[Message]:
        self._ekf_from_wheels = self._ekf_from_wheels.compose(DRIFT_STEP)
        readings = list(sensed(observation, self._camera))
        yield Message(
            "tf_static", TRANSFORMS, {"transforms": [each.mount for each in readings if each.mount]}
        )
        yield from reported(observation)
        for message in (message for each in readings for message in each.messages):
            if message.topic == "tf":
                yield self._ekf(observation)
            elif message.topic.endswith("camera_info"):
                yield message._replace(fields=_of_a_larger_raw_image(message.fields))
            elif message.type_name == IMAGE:
                yield message._replace(topic=message.topic.replace("image_raw", "image_rect"))
            else:
                yield message
            if message.topic == "camera/depth/image_raw":
                yield _infrared(message)

    def _ekf(self, observation: Observation) -> Message:
        assert observation.odometry
        return localised(
            self._ekf_from_wheels.compose(observation.odometry.pose),
            observation.map_from_odom and observation.map_from_odom.compose(self._ekf_from_wheels.inverse()),
            observation.odometry.measured_s(observation.time_s),
        )


def _received(message: Message) -> tuple[str, Any]:
    return message.type_name, typestore().deserialize_cdr(message.serialised(), message.type_name)


def _of_a_larger_raw_image(info: Fields) -> Fields:
    """The CameraInfo by which the same image is a rectified, binned crop."""
    offset_px = MARGIN_PX + (BINNING - 1) / 2
    p = np.array([[BINNING, 0, offset_px], [0, BINNING, offset_px], [0, 0, 1]]) @ info["p"]
    size_px = {side: BINNING * info[side] for side in ("width", "height")}
    return info | {
        **{side: length_px + 3 * MARGIN_PX for side, length_px in size_px.items()},
        "p": p,
        "k": p[:, :3] @ np.diag([RAW_ZOOM, RAW_ZOOM, 1]),
        "d": RAW_DISTORTION,
        "roi": size_px | {"x_offset": MARGIN_PX, "y_offset": MARGIN_PX},
        "binning_x": BINNING,
        "binning_y": BINNING,
    }


def _infrared(depth: Message) -> Message:
    height_px, width_px = depth.fields["height"], depth.fields["width"]
    pixels = np.full((height_px, width_px), 300, "<u2")
    fields = {"encoding": "mono16", "step": 2 * width_px, "data": pixels.view(np.uint8)}
    return Message(INFRARED, IMAGE, depth.fields | fields)
