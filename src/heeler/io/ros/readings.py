"""An observation as the messages that a ROS robot would publish. The observer does the reverse."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from heeler.core.camera import Camera
from heeler.core.config.perception import CameraConfig
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose
from heeler.core.observation import ColourImage, DepthImage, Mount, Observation, Odometry, Reading, Scan
from heeler.io.ros.clouds import CLOUD, xyz_fields
from heeler.io.ros.messages import Fields, Message, header, pose, twist, vector
from heeler.io.ros.sightings import to_cloud
from heeler.io.ros.transforms import OPTICAL_FROM_BODY

MAP, ODOM, BASE = "map", "odom", "base_footprint"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
IMAGE, SCAN = "sensor_msgs/msg/Image", "sensor_msgs/msg/LaserScan"
ENCODINGS = {("u1", 3): "bgr8", ("u1", 2): "mono8", ("u2", 2): "16UC1", ("f4", 2): "32FC1"}


class Sensed(NamedTuple):
    reading: Reading
    messages: list[Message]  # The last holds the reading's array, if it has one.
    mount: Fields | None = None  # The transform to its frame.


def sensed(observation: Observation, camera: CameraConfig) -> Iterator[Sensed]:
    now_s = observation.time_s
    if odometry := observation.odometry:
        yield Sensed(odometry, _odometry(odometry, observation.map_from_odom, now_s))
    for index, scan in enumerate(observation.scans):
        name, stamp_s = f"scan{index or ''}", scan.measured_s(now_s)
        yield Sensed(
            scan, [Message(name, SCAN, _scan(scan, header(name, stamp_s)))], _mount(name, scan.mount)
        )
    for index, cloud in enumerate(observation.clouds):
        name = f"points{index or ''}"
        fields = xyz_fields(cloud.points_m, header(name, cloud.measured_s(now_s)))
        yield Sensed(
            cloud, [Message(name, CLOUD, fields)], _mount(name, cloud.mount) if cloud.mount else None
        )
    pictures: dict[str, Sequence[ColourImage | DepthImage]] = {
        "color": observation.colours,
        "depth": observation.depths,
    }
    for kind, images in pictures.items():
        for index, image in enumerate(images):
            yield _picture(f"camera{index or ''}/{kind}", image, Camera.of(image, camera), now_s)
    if force := observation.force:
        wrench = {"force": vector(force.x_n, force.y_n, force.z_n)}
        fields = {"header": header("wrench", force.measured_s(now_s)), "wrench": wrench}
        message = Message("wrench", "geometry_msgs/msg/WrenchStamped", fields)
        yield Sensed(force, [message], _mount("wrench", force.mount))


def reported(observation: Observation) -> Iterator[Message]:
    """The sightings, bumper and cliff, which hold for this tick only."""
    if (sightings := observation.sightings) is not None:
        stamp_s = sightings[0].measured_s(observation.time_s) if sightings else observation.time_s
        yield Message("sightings", CLOUD, to_cloud(sightings, header(BASE, stamp_s)))
    for name, is_on in (("bumper", observation.bumper), ("cliff", observation.cliff)):
        if is_on is not None:
            yield Message(name, "std_msgs/msg/Bool", {"data": bool(is_on)})


def map_message(topic: str, grid: Grid, time_s: float) -> Message:
    height, width = grid.cells.shape
    info = {"resolution": grid.cell_m, "width": width, "height": height, "origin": pose(grid.origin)}
    fields = {"header": header(MAP, time_s), "info": info, "data": grid.cells}
    return Message(topic, "nav_msgs/msg/OccupancyGrid", fields)


def localised(odom_from_base: Pose, map_from_odom: Pose | None, stamp_s: float) -> Message:
    links = [_link(ODOM, BASE, pose(odom_from_base), stamp_s)]
    if map_from_odom is not None:
        links.append(_link(MAP, ODOM, pose(Pose(*map_from_odom)), stamp_s))
    return Message("tf", TRANSFORMS, {"transforms": links})


def _odometry(odometry: Odometry, map_from_odom: Pose | None, now_s: float) -> list[Message]:
    stamp_s, place = odometry.measured_s(now_s), pose(odometry.pose)
    angles_rad = [odometry.roll_rad, odometry.pitch_rad, odometry.yaw_rad]
    if any(angles_rad[:2]) and np.isfinite(angles_rad).all():
        place["orientation"] = _quaternion(Rotation.from_euler("xyz", angles_rad))
    fields = {
        "header": header(ODOM, stamp_s),
        "child_frame_id": BASE,
        "pose": {"pose": place},
        "twist": {"twist": twist(odometry.linear_mps, odometry.angular_radps)},
    }
    return [
        localised(odometry.pose, map_from_odom, stamp_s),
        Message("odom", "nav_msgs/msg/Odometry", fields),
    ]


def _scan(scan: Scan, its_header: Fields) -> Fields:
    return {
        "header": its_header,
        "angle_min": scan.angle_min_rad,
        "angle_max": scan.angle_min_rad + scan.angle_step_rad * (len(scan.ranges_m) - 1),
        "angle_increment": scan.angle_step_rad,
        "time_increment": scan.time_step_s,
        "range_min": scan.range_min_m,
        "range_max": scan.range_max_m,
        "ranges": scan.ranges_m,
    }


def _picture(folder: str, image: ColourImage | DepthImage, camera: Camera, now_s: float) -> Sensed:
    frame, lens = folder.replace("/", "_") + "_optical_frame", camera.intrinsics
    kind = "f4" if image.pixels.dtype.kind == "f" else image.pixels.dtype.str[1:]
    pixels = np.ascontiguousarray(image.pixels, "<" + kind)
    both = {"header": header(frame, image.measured_s(now_s)), "height": len(pixels), "width": pixels.shape[1]}
    k = np.array([[lens.fx_px, 0, lens.cx_px], [0, lens.fy_px, lens.cy_px], [0, 0, 1]])
    info = {"k": k, "r": np.eye(3), "p": k @ np.eye(3, 4), "d": np.zeros(5), "distortion_model": "plumb_bob"}
    data = {
        "encoding": ENCODINGS[kind, pixels.ndim],
        "step": pixels[:1].nbytes,
        "data": pixels.view(np.uint8),
    }
    messages = [
        Message(f"{folder}/camera_info", "sensor_msgs/msg/CameraInfo", both | info),
        Message(f"{folder}/image_raw", IMAGE, both | data),
    ]
    return Sensed(image, messages, _mount(frame, camera.mount, is_optical=True))


def _mount(frame: str, mount: Mount | None, is_optical: bool = False) -> Fields:
    mount = mount or Mount()
    rotation = mount.rotation @ OPTICAL_FROM_BODY.T if is_optical else mount.rotation
    turn = _quaternion(Rotation.from_matrix(rotation))
    return _link(BASE, frame, {"position": vector(*mount.position_m.tolist()), "orientation": turn}, 0.0)


def _quaternion(rotation: Rotation) -> Fields:
    return dict(zip("xyzw", rotation.as_quat().tolist(), strict=True))


def _link(parent: str, child: str, place: Fields, time_s: float) -> Fields:
    transform = {"translation": place["position"], "rotation": place["orientation"]}
    return {"header": header(parent, time_s), "child_frame_id": child, "transform": transform}
