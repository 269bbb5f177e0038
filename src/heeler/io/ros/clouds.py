"""PointCloud2 messages as arrays, and arrays as such messages."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.errors import InputError
from heeler.core.observation import MOST_POINTS, require_at_most
from heeler.io.ros.messages import Fields

CLOUD = "sensor_msgs/msg/PointCloud2"
DATATYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")  # PointField numbers them from 1.
XYZ = np.dtype([(axis, "<f4", (1,)) for axis in "xyz"])


def to_points_m(cloud: Any) -> Floats:
    """(n, 3) of float32, row after row. Other fields are not looked at."""
    require_at_most(cloud.width * cloud.height, MOST_POINTS, "points in a cloud")
    points_m = np.empty((cloud.height, cloud.width, 3), np.float32)
    fields = {field.name: field for field in cloud.fields}
    for column, axis in enumerate("xyz" if points_m.size else ""):
        if axis not in fields:
            raise InputError(f"a cloud needs the fields x, y and z, and has {', '.join(fields) or 'none'}")
        with np.errstate(over="ignore", invalid="ignore"):  # What float32 cannot hold is no return.
            points_m[..., column] = values_of(cloud, fields[axis])[..., 0]
    points_m[np.isinf(points_m)] = np.nan  # As Gazebo writes no return.
    return points_m.reshape(-1, 3)


def values_of(cloud: Any, field: Any) -> Any:
    """A view (height, width, count) into a message that has points."""
    if not 1 <= field.datatype <= len(DATATYPES):
        raise InputError(f"a cloud's field {field.name} has the unknown datatype {field.datatype}")
    kind = np.dtype((">" if cloud.is_bigendian else "<") + DATATYPES[field.datatype - 1])
    count = max(field.count, 1)  # Some drivers leave it unset, as others do a lone row's step.
    if field.offset + count * kind.itemsize > cloud.point_step:
        raise InputError(f"a cloud's field {field.name} ends past its point_step of {cloud.point_step}")
    row_bytes = cloud.width * cloud.point_step
    if cloud.height > 1 and cloud.row_step < row_bytes:
        raise InputError(f"a cloud's row_step is {cloud.row_step}, but a row takes {row_bytes} bytes")
    if len(cloud.data) < (needed := (cloud.height - 1) * cloud.row_step + row_bytes):
        size = f"{cloud.width} x {cloud.height}"
        raise InputError(f"a cloud of {size} points needs {needed} bytes, and has {len(cloud.data)}")
    strides = (cloud.row_step, cloud.point_step, kind.itemsize)
    return np.ndarray((cloud.height, cloud.width, count), kind, cloud.data, field.offset, strides)


def cloud_fields(points: Any, header: Fields) -> Fields:
    """From one row of little-endian records, each of whose fields is an array."""
    layout: Mapping[str, Any] = points.dtype.fields
    fields = [
        {
            "name": name,
            "offset": at,
            "datatype": DATATYPES.index(kind.base.str[1:]) + 1,
            "count": kind.shape[0],
        }
        for name, (kind, at) in layout.items()
    ]
    size = {"height": 1, "width": len(points), "point_step": points.itemsize, "row_step": points.nbytes}
    return {"header": header, "fields": fields, "data": points.view(np.uint8), **size}


def xyz_fields(points_m: Floats, header: Fields) -> Fields:
    return cloud_fields(np.ascontiguousarray(points_m, "<f4").reshape(-1).view(XYZ), header)
