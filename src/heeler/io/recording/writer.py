"""Ticks as MCAP records: standard messages to look at, and JSON that holds all the rest exactly."""

import json
from importlib.metadata import version
from io import BytesIO
from typing import IO, Any

import numpy as np
from mcap.writer import CompressionType, Writer

from heeler.core.config.perception import CameraConfig
from heeler.core.decision import Decision
from heeler.core.observation import Observation
from heeler.io.recording.codec import FORMAT, KIND, TICKS, encode
from heeler.io.ros.decisions import Placing, markers_message, target_message
from heeler.io.ros.messages import Message, header, twist, typestore
from heeler.io.ros.readings import BASE, ODOM, TRANSFORMS, Sensed, reported, sensed

LARGEST_INLINE = 20_000  # Numbers in an array.
# The arrays that a standard message holds without loss.
EXACT_TYPES = {"pixels": ("|u1", "<u2", "<f4"), "ranges_m": ("<f4",), "points_m": ("<f4",)}
MOUNTS_EVERY_S = 1.0
MARKERS_EVERY_S = 0.09


class TickWriter:
    def __init__(
        self, file: IO[bytes], camera: CameraConfig, about: dict[str, str], files: dict[str, bytes]
    ) -> None:
        self._mcap, self._camera = Writer(file, compression=CompressionType.LZ4), camera
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._newest: dict[str, Any] = {}  # The reading last written to each topic.
        self._elsewhere: dict[int, dict[str, Any]] = {}  # Where this tick's large arrays are, by their id.
        self._attached = self._time_ns = 0
        self._mounted_s = self._marked_s = -np.inf
        self._mcap.start(profile="ros2")
        self._mcap.add_metadata(KIND, {"format": str(FORMAT), "version": version("heeler"), **about})
        for name, data in files.items():
            self._mcap.add_attachment(0, 0, name, "application/octet-stream", data)
        self.flush()

    def write(self, observation: Observation, decision: Decision | None, notes: dict[str, Any]) -> None:
        # Readers want a log time that never falls, though a simulator's clock may.
        self._time_ns, self._elsewhere = max(self._time_ns + 1, round(observation.time_s * 1e9)), {}
        readings = list(sensed(observation, self._camera))
        self._write_mounts(readings, observation.time_s)
        for each in readings:
            self._write_reading(each)
        for message in reported(observation):
            self._add(message)
        tick = {"observation": observation, **notes}
        if decision:
            self._write_decision(observation, decision)
            tick |= {"orders": decision.orders, "decided": decided(decision)}
        text = json.dumps({name: encode(value, self._refer) for name, value in tick.items()})
        self._add(Message(TICKS[1:], "std_msgs/msg/String", {"data": text}))

    def flush(self) -> None:
        self._mcap.flush()

    def finish(self) -> None:
        self._mcap.finish()

    def _write_mounts(self, readings: list[Sensed], time_s: float) -> None:
        """Again and again, so that any stretch of the file has them."""
        if abs(time_s - self._mounted_s) >= MOUNTS_EVERY_S and (
            mounts := [r.mount for r in readings if r.mount]
        ):
            self._mounted_s = time_s
            self._add(Message("tf_static", TRANSFORMS, {"transforms": mounts}))

    def _write_reading(self, each: Sensed) -> None:
        topic = each.messages[-1].topic
        if self._newest.get(topic) is not each.reading:
            self._newest[topic] = each.reading
            for message in each.messages:
                self._add(message)
        name = next((name for name in EXACT_TYPES if hasattr(each.reading, name)), "")
        array = getattr(each.reading, name, None)
        if isinstance(array, np.ndarray) and array.dtype.str in EXACT_TYPES[name]:
            layout = {"dtype": array.dtype.str, "shape": array.shape}
            self._elsewhere[id(array)] = {"$": "message", "topic": f"/{topic}", **layout}

    def _write_decision(self, observation: Observation, decision: Decision) -> None:
        placing, time_s = Placing.of(observation, ODOM, BASE), observation.time_s
        command = {
            "header": header(BASE, time_s),
            "twist": twist(decision.linear_mps, decision.angular_radps),
        }
        # Not cmd_vel, so that playing the file on a robot cannot drive it.
        self._add(Message("heeler/command", "geometry_msgs/msg/TwistStamped", command))
        self._add(Message("heeler/reason", "std_msgs/msg/String", {"data": decision.reason.value}))
        if target := target_message("heeler/target", decision, placing):
            self._add(target)
        if abs(time_s - self._marked_s) >= MARKERS_EVERY_S:
            self._marked_s = time_s
            self._add(markers_message("heeler/markers", decision, placing))

    def _refer(self, array: Any) -> dict[str, Any] | None:
        if id(array) in self._elsewhere or (array.size <= LARGEST_INLINE and array.dtype.kind in "biufU"):
            return self._elsewhere.get(id(array))
        self._attached += 1
        name, packed = f"array{self._attached}.npz", BytesIO()
        np.savez_compressed(packed, array)
        self._mcap.add_attachment(0, self._time_ns, name, "application/zip", packed.getvalue())
        return {"$": "attachment", "name": name}

    def _add(self, message: Message) -> None:
        kind, topic = message.type_name, message.topic
        if kind not in self._schemas:
            definition = typestore().generate_msgdef(kind, ros_version=2)[0]
            self._schemas[kind] = self._mcap.register_schema(kind, "ros2msg", definition.encode())
        if topic not in self._channels:
            details = {"offered_qos_profiles": ""}
            self._channels[topic] = self._mcap.register_channel(
                f"/{topic}", "cdr", self._schemas[kind], details
            )
        self._mcap.add_message(self._channels[topic], self._time_ns, message.serialised(), self._time_ns)


def decided(decision: Decision) -> tuple[Any, ...]:
    """What a replay is compared by."""
    words = decision.mode.value, decision.reason.value, decision.target_state.value
    place_m = (decision.target.x_m, decision.target.y_m) if decision.target else ()
    return (*words, decision.linear_mps, decision.angular_radps, *place_m)
