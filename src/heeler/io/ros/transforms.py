"""The tree of coordinate frames, from the newest transform of each, and the base's recent poses in it."""

import math
import warnings
from collections import deque
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from heeler.core.arrays import Floats
from heeler.core.kinematics import Pose
from heeler.core.observation import Mount
from heeler.io.ros.messages import stamped_s

BASE_FRAMES = ("base_footprint", "base_link")
WORLD_FRAMES = ("odom", "map", "world")
KEPT_TRANSFORMS = 200  # Of each frame: two seconds of a fast EKF.
# An optical frame has z forward, x right and y down.
OPTICAL_FROM_BODY = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])


def frame_name(name: str) -> str:
    return name.lstrip("/")  # As tf2 does with the old form.


def is_common_frame(frame: str) -> bool:
    """Whether it is, by its name, the base's or the world's, and so no sensor's own."""
    return frame.split("/")[-1] in (*BASE_FRAMES, *WORLD_FRAMES)


class _Stamped(NamedTuple):
    stamp_s: float
    transform: Any


class Transforms:
    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Any]] = {}
        self._pasts: dict[str, deque[_Stamped]] = {}
        self.updated_s: dict[str, float] = {}  # By child frame: the stamp, or the arrival if that is earlier.

    def add(self, message: Any, arrival_s: float = math.inf) -> None:
        """Static transforms have no time of arrival, and never grow old."""
        for link in message.transforms:
            child = frame_name(link.child_frame_id)
            stamp_s = stamped_s(link) or arrival_s
            self._links[child] = frame_name(link.header.frame_id), link.transform
            # A localiser dates its transform ahead.
            self.updated_s[child] = arrival_s if arrival_s == math.inf else min(stamp_s, arrival_s)
            past = self._pasts.setdefault(child, deque(maxlen=KEPT_TRANSFORMS))
            while past and past[-1].stamp_s >= stamp_s:
                past.pop()
            past.append(_Stamped(stamp_s, link.transform))

    def bases(self, base: str | None) -> list[str]:
        """The frames that may stand for the robot, best first. `base` is the odometry's child."""
        known = {name for child, (parent, _) in self._links.items() for name in (child, parent)}
        # Robots that share a tree tell their frames apart by a prefix.
        prefix = base.rpartition("/")[0] if base else None
        usual = [
            name
            for ending in BASE_FRAMES
            for name in sorted(known)
            if name.split("/")[-1] == ending and prefix in (None, name.rpartition("/")[0])
        ]
        return [*usual, *([base] if base else [])]

    def mount(self, frame: str, *, optical: bool, base: str | None = None) -> Mount | None:
        """Where a sensor's frame is on the robot, if the tree says."""
        for name in self.bases(base):
            # No higher than need be, so that a localiser's NaN does not unmount the sensors.
            shared = next((f for f in self._lineage(name) if f in self._lineage(frame_name(frame))), None)
            root, root_from_sensor = self._climb(frame_name(frame), up_to=shared)
            base_root, root_from_base = self._climb(name, up_to=shared)
            if base_root == root:
                matrix = np.linalg.solve(root_from_base, root_from_sensor)
                return (
                    _to_mount(tuple(matrix[:3].round(6).ravel()), optical)
                    if np.isfinite(matrix).all()
                    else None
                )
        return None

    def is_in_world(self, frame: str, base: str, odom: str) -> bool:
        """Whether the way from the base to a frame leads through `odom`, so that it stays behind."""
        above = self._lineage(base)
        shared = next((each for each in self._lineage(frame) if each in above), None)
        return frame == odom or (odom in above and shared in above[above.index(odom) :])

    def odometry_frame(self, base: str, likely: str) -> str | None:
        """The frame in which tf has the base move: `likely`, the one under the map, or else the root."""
        above = [frame for frame in self._lineage(base)[1:] if not _is_map(frame)]
        if likely in above:
            return likely
        return above[-1] if above and above[-1].split("/")[-1] not in BASE_FRAMES else None

    def pose_at(self, base: str, odom: str, stamp_s: float) -> Pose | None:
        """The base in its `odometry_frame`; None unless tf has told of that time."""
        lineage = self._lineage(base)
        moving = lineage[lineage.index(odom) - 1]
        later = None
        for earlier in reversed(self._pasts[moving]):
            if earlier.stamp_s <= stamp_s:
                break
            later = earlier
        if earlier.stamp_s > stamp_s or (later is None and earlier.stamp_s < stamp_s):
            return None
        matrix = _matrix(earlier.transform)
        if later:
            share = (stamp_s - earlier.stamp_s) / (later.stamp_s - earlier.stamp_s)
            matrix = (1 - share) * matrix + share * _matrix(later.transform)
        matrix = matrix @ self._climb(base, up_to=moving)[1]
        return _flat(matrix) if np.isfinite(matrix).all() else None

    def map_from(self, odom: str) -> Pose | None:
        """The odometry frame's pose on the map, once a localiser has given it."""
        parent, transform = self._links.get(odom, ("", None))
        return _flat(_matrix(transform)) if _is_map(parent) else None

    def _lineage(self, frame: str) -> list[str]:
        """The frame and those above it, up to the map or the root."""
        frames = [frame]
        while frame in self._links and not _is_map(frame) and (frame := self._links[frame][0]) not in frames:
            frames.append(frame)
        return frames

    def _climb(self, frame: str, up_to: str | None = None) -> tuple[str, Floats]:
        matrix, visited = np.eye(4), set()
        while frame in self._links and frame not in visited and frame != up_to:
            visited.add(frame)
            frame, transform = self._links[frame]
            matrix = _matrix(transform) @ matrix
        return frame, matrix


def _is_map(frame: str) -> bool:
    return frame.split("/")[-1] == "map"


def _flat(matrix: Floats) -> Pose:
    return Pose(float(matrix[0, 3]), float(matrix[1, 3]), math.atan2(matrix[1, 0], matrix[0, 0]))


def _matrix(transform: Any) -> Floats:
    q, t = transform.rotation, transform.translation
    return _to_matrix((q.x, q.y, q.z, q.w), (t.x, t.y, t.z))


@lru_cache(maxsize=64)
def _to_matrix(quaternion: tuple[float, ...], translation_m: tuple[float, ...]) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3] = (
        Rotation.from_quat(quaternion).as_matrix() if 0.5 < np.linalg.norm(quaternion) < 2 else np.nan
    )
    matrix[:3, 3] = translation_m if np.isfinite(translation_m).all() else np.nan
    return matrix


@lru_cache(maxsize=64)
def _to_mount(rows: tuple[float, ...], optical: bool) -> Mount:
    matrix = np.reshape(rows, (3, 4))
    # Simulators often stamp pictures with the camera's body frame, in which z points up.
    rotation = matrix[:, :3] @ OPTICAL_FROM_BODY if optical and matrix[2, 2] < 0.9 else matrix[:, :3]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Looking straight down is gimbal lock, yet the angles are right.
        return Mount(*matrix[:, 3].tolist(), *Rotation.from_matrix(rotation).as_euler("xyz").tolist())
