"""Sightings as a PointCloud2, a point for each person, which RViz shows and any node can write."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from heeler.core.boxes3d import Box3d
from heeler.core.errors import InputError
from heeler.core.observation import Mount, Sighting
from heeler.io.ros.clouds import cloud_fields, values_of
from heeler.io.ros.messages import Fields

MOST_SIGHTINGS = 200
SIZES = {"x": 1, "y": 1, "z": 1, "top": 1, "covariance": 4, "box": 4, "body": 7}


def to_cloud(sightings: Sequence[Sighting], header: Fields) -> Fields:
    """NaN stands for what a sighting does not have, and fills up the shorter appearances."""
    labels = [(sighting.label or "").encode() for sighting in sightings]
    looks = max((len(s.appearance) for s in sightings if s.appearance is not None), default=1)
    layout = [(name, "<f4", (count,)) for name, count in (SIZES | {"appearance": looks}).items()]
    points = np.zeros(len(sightings), [*layout, ("label", "u1", (max(map(len, labels), default=0) + 1,))])
    for point, sighting, label in zip(points, sightings, labels, strict=True):
        details = sighting.z_m, sighting.covariance_m2, sighting.box, sighting.body, sighting.appearance
        for (name, *_), value in zip(layout, (sighting.x_m, sighting.y_m, 0.0, *details), strict=True):
            point[name] = math.nan
            if value is not None:
                point[name][: np.size(value)] = np.ravel(value)
        point["label"][: len(label)] = list(label)
    return cloud_fields(points, header)


def to_sightings(message: Any, mount: Mount, stamp_s: float) -> list[Sighting]:
    """From a PointCloud2 or a PoseArray, whose frame is at `mount`, into the robot's frame."""
    is_cloud = not hasattr(message, "poses")
    if (count := message.width * message.height if is_cloud else len(message.poses)) > MOST_SIGHTINGS:
        raise InputError(f"{count} points are too many to be people")
    if is_cloud:
        points = _points(message, count)
    else:
        points = [{axis: [getattr(each.position, axis)] for axis in "xyz"} for each in message.poses]
    return [_sighting(point, mount, stamp_s) for point in points]


def _points(cloud: Any, count: int) -> list[dict[str, list[Any]]]:
    fields = [field for field in cloud.fields if field.count] if count else []
    columns = {field.name: values_of(cloud, field).reshape(count, -1).tolist() for field in fields}
    points = [{name: values[index] for name, values in columns.items()} for index in range(count)]
    if points and not (points[0].get("x") and points[0].get("y")):
        raise InputError("a cloud of sightings needs the fields x and y")
    return points


def _sighting(point: dict[str, list[Any]], mount: Mount, stamp_s: float) -> Sighting:
    looks = point.get("appearance", [])
    while looks and math.isnan(looks[-1]):
        looks.pop()
    known = {
        name: values
        for name, values in point.items()
        if len(values) == SIZES.get(name, len(values)) and np.isfinite(values).all()
    }
    local_m = [known.get(axis, [0.0 if axis == "z" else math.nan])[0] for axis in "xyz"]
    x_m, y_m, _ = (mount.rotation @ local_m + mount.position_m).tolist()
    turn = Rotation.from_euler("z", mount.yaw_rad).as_matrix()[:2, :2] if mount.yaw_rad else np.eye(2)
    label = bytes(int(code) % 256 for code in known.get("label", [])).split(b"\0")[0]
    return Sighting(
        x_m,
        y_m,
        label.decode(errors="replace") or None,
        covariance_m2=turn @ np.reshape(known["covariance"], (2, 2)) @ turn.T
        if "covariance" in known
        else None,
        box=tuple(known["box"]) if "box" in known else None,
        z_m=known["top"][0] if "top" in known else None,
        body=Box3d(*known["body"]).to_parent(mount.pose) if "body" in known else None,
        appearance=np.array(known["appearance"], float) if known.get("appearance") else None,
        stamp_s=stamp_s,
    )
