"""Whether tf says where each sensor is."""

import math
from collections.abc import Iterator

from heeler.core.config import Config
from heeler.core.observation import Mount
from heeler.doctor.findings import Finding, name_of, ok, problem, warning
from heeler.doctor.sample import Sample
from heeler.io.ros.roles import IMAGE_KINDS, kind_of

HIGHEST_LEGS_M = 0.8
PUBLISH = "Run robot_state_publisher with the robot's URDF, or a static_transform_publisher"


def check_transforms(sample: Sample, config: Config) -> Iterator[Finding]:
    for role in sample.roles("scan", "cloud", *IMAGE_KINDS):
        if (stream := sample.heard(role)) and (readings := sample.readings(role)):
            if mount := readings[-1].mount:
                yield _mounted(role, mount, config)
            elif kind_of(role) == "cloud":
                words = f"{stream.topic} cannot be used: {sample.unplaced[role]}. The robot will not drive."
                advice = "Name the driver's own topic, and give its frame's true height in tf."
                yield problem("transforms", words, advice)
            else:
                yield _unmounted(role, stream.frame or "(none named)", config)
    if (force := sample.heard("force")) and not sample.readings("force"):
        words = f"No transform leads from the base to {force.frame}, so forces cannot be used."
        yield warning("transforms", words, f"{PUBLISH}.")
    if sample.chosen("map") and not (sample.ticks and sample.ticks[-1].observation.map_from_odom):
        words = "There is a map, but no transform from it to the odometry. Finding needs one."
        yield warning("transforms", words, "Start AMCL or slam_toolbox, and give it the robot's first pose.")


def _mounted(role: str, mount: Mount, config: Config) -> Finding:
    yaw_deg, pitch_deg = round(math.degrees(mount.yaw_rad)), round(math.degrees(mount.pitch_rad))
    along = f"{abs(mount.x_m):.2f} m {'behind' if mount.x_m < 0 else 'ahead of'} the axle"
    words = f"The {name_of(role)} is {along} and {mount.z_m:.2f} m up"
    if kind_of(role) == "cloud":  # Its frame may be optical, whose angles say little.
        return ok("transforms", f"{words}.")
    words += f", turned by {yaw_deg}°" if yaw_deg else ""
    words += f", tilted {'down' if pitch_deg > 0 else 'up'} by {abs(pitch_deg)}°" if pitch_deg else ""
    kind = kind_of(role)
    if kind == "scan" and mount.z_m > (config.perception.target_height_m or math.inf):
        advice = "Mount it lower, or add a depth camera that sees the floor ahead."
        return warning("transforms", f"{words}, so it passes over the target and cannot guard it.", advice)
    if role == "scan" and mount.z_m > HIGHEST_LEGS_M and config.people.legs:
        advice = "Mount it lower, or set people.legs = false and use a camera."
        return warning("transforms", f"{words}, too high to see legs.", advice, {"people.legs": False})
    if kind in IMAGE_KINDS and mount.z_m <= 0.02:
        advice = "Give its transform the true height, from a base_footprint frame on the floor."
        return (problem if kind == "depth" else warning)(
            "transforms", f"{words}, which is on the floor.", advice
        )
    if role in IMAGE_KINDS and abs(yaw_deg) > 45:  # Further cameras may well look elsewhere.
        advice = f"Name a camera that looks ahead in ros.{role}, or correct its optical frame."
        return warning("transforms", f"{words}, so it does not look ahead.", advice)
    return ok("transforms", f"{words}.")


def _unmounted(role: str, frame: str, config: Config) -> Finding:
    words = f"No transform leads from the base to the {name_of(role)}'s frame, {frame}."
    kind = kind_of(role)
    if kind == "scan":
        words += " The robot will not drive."
        return problem("transforms", words, f"{PUBLISH}.")
    if config.camera.height_m:
        return ok("transforms", f"{words} The camera settings stand in for it.")
    cost = "The robot will not drive." if kind == "depth" else "Distances to people are rougher."
    level = problem if kind == "depth" else warning
    return level("transforms", f"{words} {cost}", f"{PUBLISH}; or set camera.height_m and camera.pitch_rad.")
