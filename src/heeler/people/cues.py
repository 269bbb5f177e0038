"""Sightings, from whichever sensor, as cues in the odometry frame."""

import math

import numpy as np

from heeler.core.kinematics import Pose
from heeler.core.observation import Sighting
from heeler.people.tracks import Cue

USUAL_COVARIANCE_M2 = np.eye(2) * 0.08**2
LEAST_COVARIANCE_M2 = np.eye(2) * 0.005**2
FARTHEST_M = 100.0


def to_cue(sighting: Sighting, robot: Pose) -> Cue | None:
    """None for a sighting that is not finite, or is absurd."""
    covariance_m2 = (
        USUAL_COVARIANCE_M2 if sighting.covariance_m2 is None else np.asarray(sighting.covariance_m2, float)
    )
    (xx, xy), (_, yy) = covariance_m2.tolist()
    if not (math.hypot(sighting.x_m, sighting.y_m) < FARTHEST_M and 0 <= xx < 1e4 and 0 <= yy < 1e4):
        return None
    if not abs(xy) <= math.sqrt(xx * yy) + 1e-9:
        return None
    mount = sighting.mount
    sensor = robot.compose(Pose(mount.x_m, mount.y_m, mount.yaw_rad)) if mount else robot
    rotation = sensor.rotation
    return Cue(
        position_m=rotation @ (sighting.x_m, sighting.y_m) + sensor[:2],
        covariance_m2=rotation @ ((xx, xy), (xy, yy)) @ rotation.T + LEAST_COVARIANCE_M2,
        label=sighting.label or None,
        box=sighting.box,
    )
