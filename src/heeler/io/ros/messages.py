"""Standard ROS 2 messages, written from plain values. A live node and a recording use the same bytes."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from heeler.core.kinematics import Pose

Fields = dict[str, Any]
BLANKS = {"string": "", "bool": False}  # Numbers are 0.


class Message(NamedTuple):
    topic: str
    type_name: str
    fields: Fields  # Nested as the type is. Whatever is left out is zero or empty.

    def serialised(self) -> bytes:
        return bytes(typestore().serialize_cdr(_build(self.type_name, self.fields), self.type_name))


@cache
def typestore() -> Typestore:
    """The types in use have not changed since Humble."""
    return get_typestore(Stores.ROS2_HUMBLE)


def stamp(time_s: float) -> Fields:
    sec, nanosec = divmod(round(time_s * 1e9), 10**9)
    return {"sec": sec, "nanosec": nanosec}


def stamped_s(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def header(frame: str, time_s: float) -> Fields:
    return {"frame_id": frame, "stamp": stamp(time_s)}


def vector(x: float, y: float, z: float = 0.0) -> Fields:
    return {"x": x, "y": y, "z": z}


def pose(flat: Pose, z_m: float = 0.0) -> Fields:
    half_rad = flat.yaw_rad / 2 if math.isfinite(flat.yaw_rad) else math.nan  # The sine of infinity raises.
    turn = {"z": math.sin(half_rad), "w": math.cos(half_rad)}
    return {"position": vector(flat.x_m, flat.y_m, z_m), "orientation": turn}


def twist(linear_mps: float, angular_radps: float) -> Fields:
    return {"linear": {"x": linear_mps}, "angular": {"z": angular_radps}}


def _build(type_name: str, fields: Mapping[str, Any]) -> Any:
    descriptions, values = _descriptions(type_name), _blanks(type_name).copy()
    for name, value in fields.items():
        kind, detail = descriptions[name]
        if kind == Nodetype.NAME:
            value = _build(detail, value)
        elif kind != Nodetype.BASE and detail[0][0] == Nodetype.NAME:
            value = [_build(detail[0][1], each) for each in value]
        elif isinstance(values[name], np.ndarray):
            value = np.ascontiguousarray(value, values[name].dtype).ravel()
        values[name] = value
    return typestore().types[type_name](**values)


@cache
def _descriptions(type_name: str) -> dict[str, Any]:
    return dict(typestore().fielddefs[type_name][1])


@cache
def _blanks(type_name: str) -> Fields:
    blanks: Fields = {}
    for name, (kind, detail) in _descriptions(type_name).items():
        if kind == Nodetype.NAME:
            blanks[name] = _build(detail, {})
        elif kind == Nodetype.BASE:
            blanks[name] = BLANKS.get(detail[0], 0)
        else:
            (item_kind, item), length = detail
            is_numeric = item_kind == Nodetype.BASE and item[0] != "string"
            blanks[name] = np.zeros(length * (kind == Nodetype.ARRAY), item[0]) if is_numeric else []
    return blanks
