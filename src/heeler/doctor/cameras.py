"""Calibration, depth units, the floor as depth shows it, and registration."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from heeler.core.camera import Camera
from heeler.core.config import Config
from heeler.core.kinematics import wrap
from heeler.core.observation import DepthImage
from heeler.doctor.findings import Finding, name_of, ok, problem, warning
from heeler.doctor.floor import Floor, fit_floor
from heeler.doctor.registration import misalignment
from heeler.doctor.sample import Sample
from heeler.io.ros.roles import IMAGE_KINDS, kind_of, sensor_of
from heeler.sensors.ground import MOST_TILT, STEEPEST_RAMP

PLAUSIBLE_M = (0.15, 20.0)  # For the median depth.
DARKEST = 15
HARMLESS_TILT_RAD = MOST_TILT - STEEPEST_RAMP  # What the estimate of the ground takes up, even on a ramp.
MOST_SHIFT = 0.02  # Of the picture's width.
CALIBRATE = "Calibrate it with camera_calibration, or set camera.field_of_view_rad from its data sheet."
UNITS = "Have the driver send 16-bit millimetres or float metres."


def check_cameras(sample: Sample, config: Config) -> Iterator[Finding]:
    for role in sample.roles(*IMAGE_KINDS):
        if not (images := sample.readings(role)):
            continue
        camera, name = Camera.of(images[-1], config.camera), name_of(role)
        view = f"{math.degrees(camera.field_of_view_rad):.0f}°"
        if images[-1].intrinsics:
            yield ok(
                "camera", f"The {name} is calibrated: {camera.width_px} x {camera.height_px}, {view} wide."
            )
        else:
            cause = "is not calibrated" if sample.heard(f"{role}_info") else "has no camera_info beside it"
            is_guessed = config.camera.field_of_view_rad == Config().camera.field_of_view_rad
            if kind_of(role) == "depth" and is_guessed:
                yield problem("camera", f"The {name} {cause}. The robot will not drive.", CALIBRATE)
            else:
                yield warning(
                    "camera", f"The {name} {cause}, so its view is taken to be {view} wide.", CALIBRATE
                )
        if (
            kind_of(role) == "colour"
            and max(np.quantile(image.pixels[::8, ::8], 0.95) for image in images) < DARKEST
        ):
            yield warning(
                "camera", "The colour pictures are almost black.", "Uncover the lens, or add light."
            )


def check_depth(sample: Sample, config: Config) -> Iterator[Finding]:
    for role in (roles := sample.roles("depth")):
        if (stream := sample.heard(role)) and (images := sample.readings(role)):
            for finding in _check_depths(sample, role, images, config):
                yield finding.about(stream.topic) if len(roles) > 1 else finding


def _check_depths(sample: Sample, role: str, images: list[DepthImage], config: Config) -> Iterator[Finding]:
    is_whole = images[-1].pixels.dtype.kind == "u"
    values = np.concatenate([image.pixels[::8, ::8].ravel() for image in images]).astype(float)
    known = values[np.isfinite(values) & (values > 0)]
    if len(known) < 0.1 * len(values):
        advice = "Uncover it, turn its projector on, and stand the robot over a metre from any wall."
        yield problem("depth", f"Only {len(known) / len(values):.0%} of the depth pixels are known.", advice)
        return
    middle_m, units = np.median(known) / (1000 if is_whole else 1), "millimetres" if is_whole else "metres"
    words = f"Read as {units}, the median depth is {middle_m:.3g} m"
    if not PLAUSIBLE_M[0] <= middle_m <= PLAUSIBLE_M[1]:
        yield problem("depth", f"{words}, so the units are probably others.", UNITS)
        return
    yield ok("depth", f"{words}, and {len(known) / len(values):.0%} of the pixels are known.")
    yield _floor(images, config)
    yield from _registration(sample, role, config)


def _floor(images: list[DepthImage], config: Config) -> Finding:
    camera = Camera.of(images[-1], config.camera)
    some = images[:: max(1, len(images) // 5)]
    floors = [floor for image in some if (floor := fit_floor(image, camera))]
    if 2 * len(floors) <= len(some):
        words = "No floor shows in the depth pictures, so their scale and the camera's tilt are unchecked."
        return warning(
            "depth", words, "Face the robot to open floor. The guard must see floor to drive on it."
        )
    floor, mount = Floor(*np.median(floors, axis=0).tolist()), camera.mount
    words = (
        f"By the floor, the camera is {floor.height_m:.2f} m up and tilted {_degrees(floor.pitch_rad)} down"
    )
    measured = {"camera.height_m": round(floor.height_m, 2), "camera.pitch_rad": round(floor.pitch_rad, 3)}
    is_writable = not images[-1].mount and images[-1].intrinsics and 0.05 < floor.height_m < 3
    settings = measured if is_writable else {}
    if not camera.knows_floor:
        return ok("depth", f"{words}.", settings)
    ratio, tilt_rad = floor.height_m / mount.z_m, wrap(floor.pitch_rad - mount.pitch_rad)
    source = "its transform" if images[-1].mount else "the camera settings"
    words += f", against {mount.z_m:.2f} m and {_degrees(mount.pitch_rad)} in {source}"
    if not 0.55 < ratio < 1.8:
        advice = f"If the height in {source} is right, depth is {ratio:.2g} times too large. {UNITS}"
        return problem("depth", f"{words}.", advice)
    roll_rad = wrap(floor.roll_rad - mount.roll_rad)
    words += f", and rolled by {_degrees(roll_rad)} more" if abs(roll_rad) > HARMLESS_TILT_RAD / 2 else ""
    excess = max(
        abs(floor.height_m - mount.z_m) / (config.guard.step_m + 0.02 * mount.z_m),
        math.hypot(tilt_rad, roll_rad) / HARMLESS_TILT_RAD,
    )
    if excess <= 1:
        return ok("depth", f"{words}.")
    words += ". Floor may pass for an obstacle or a drop."
    return (problem if excess > 2 else warning)("depth", words, f"Correct {source}.", settings)


def _registration(sample: Sample, role: str, config: Config) -> Iterator[Finding]:
    """Against the colour camera that is listed in the same place."""
    colour_role = role.replace("depth", "colour")
    colour, depth = sample.heard(colour_role), sample.heard(role)
    pairs = [
        pair
        for seen, _ in sample.ticks
        for pair in product(seen.colours, seen.depths)
        if (pair[0].sensor, pair[1].sensor) == (sensor_of(colour_role), sensor_of(role))
    ]
    if not (colour and depth and pairs):
        return
    is_one_frame = colour.frame == depth.frame
    advice = "Use the driver's aligned depth topic, or publish each camera's own camera_info and transform."
    if not is_one_frame and not all(image.mount and image.intrinsics for image in pairs[-1]):
        yield warning(
            "registration", "Depth is not registered to colour, and nothing relates the two.", advice
        )
        return
    pairs.sort(key=lambda pair: abs((pair[0].stamp_s or 0) - (pair[1].stamp_s or 0)))
    shift = misalignment(pairs[:8], config.camera)
    how = "Depth " + (
        "shares colour's frame" if is_one_frame else "is unregistered, but tf ties it to colour"
    )
    if shift is None:
        yield ok("registration", f"{how}. The scene has too few edges to confirm it.")
    elif shift > MOST_SHIFT:
        words = f"{how}, yet their edges lie {shift:.0%} of the picture's width apart."
        yield warning("registration", f"{words} People may be ranged at the wall behind them.", advice)
    else:
        yield ok("registration", f"{how}, and their edges agree.")


def _degrees(angle_rad: float) -> str:
    return f"{round(math.degrees(angle_rad), 1) + 0.0}°"
