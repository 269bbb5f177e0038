"""Relates the odometry topic's frame to the one that tf calls the odometry's.

A localiser corrects tf's odom-to-base. Where an EKF publishes that, the wheels' own odometry drifts from
it, though both call their frame odom. The base at one instant, as each has it, ties the two together.
"""

import math
from collections import deque

from heeler.core.kinematics import Pose
from heeler.io.ros.transforms import Transforms

KEPT_POSES = 100


class OdometryFrames:
    def __init__(self, transforms: Transforms) -> None:
        self._transforms = transforms
        self._poses: deque[tuple[float, Pose]] = deque(maxlen=KEPT_POSES)
        self._base = ""
        self._topic_frame = "odom"
        self.tf_from_topic = Pose()
        self.matched_s = -math.inf  # The stamp at which that was last measured.

    @property
    def tf_frame(self) -> str | None:
        """None if tf does not say where the base is."""
        return self._transforms.odometry_frame(self._base, likely=self._topic_frame)

    @property
    def name(self) -> str:
        """The frame that `tf_from_topic` leads to."""
        return (self.tf_frame if math.isfinite(self.matched_s) else None) or self._topic_frame

    def add(self, frame: str, base: str, stamp_s: float, pose: Pose) -> None:
        self._topic_frame = frame
        self._base = base
        if all(map(math.isfinite, pose)):
            self._poses.append((stamp_s, pose))

    def update(self) -> None:
        """Either may lag, so it goes by the newest pose of whose time tf has told."""
        if not (odom := self.tf_frame):
            return
        for stamp_s, pose in reversed(self._poses):
            if in_tf := self._transforms.pose_at(self._base, odom, stamp_s):
                self.tf_from_topic = in_tf.compose(pose.inverse())
                self.matched_s = stamp_s
                return
