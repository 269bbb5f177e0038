"""What the scans hold: the robot's own body, zeros, and beams that prove nothing."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heeler.core.arrays import Flags, Floats
from heeler.core.config import Config
from heeler.core.observation import Mount, Scan
from heeler.doctor.findings import Finding, ok, problem, warning
from heeler.doctor.sample import Sample
from heeler.io.overhead import lidar_hits_m

NEAR_BODY_M = 0.15
STEADY_M, STEADY_SHARE = 0.03, 0.8
MOVED_M = 0.3


def check_lidar(sample: Sample, config: Config) -> Iterator[Finding]:
    for role in (roles := sample.roles("scan")):
        if (stream := sample.heard(role)) and (scans := sample.readings(role)):
            for finding in _check_scans(sample, scans, config):
                yield finding.about(stream.topic) if len(roles) > 1 else finding


def _check_scans(sample: Sample, scans: list[Scan], config: Config) -> Iterator[Finding]:
    scan = scans[-1]
    ranges_m = np.array([s.ranges_m for s in scans if len(s.ranges_m) == len(scan.ranges_m)], dtype=float)
    is_hit = (ranges_m > max(scan.range_min_m, 0)) & (ranges_m < scan.range_max_m)
    is_clear = (ranges_m >= scan.range_max_m) | ((ranges_m == 0) & config.guard.zero_range_is_clear)
    if not (scan.angle_step_rad and scan.range_max_m > 0 and (is_hit | is_clear).any()):
        advice = (
            "Check that it spins and is uncovered, and that its driver sets range_max and angle_increment."
        )
        yield problem("lidar", "The scans hold no usable range.", advice)
        return
    span_deg = math.degrees(abs(scan.angle_step_rad)) * ranges_m.shape[1]
    yield ok("lidar", f"{ranges_m.shape[1]} beams cover {span_deg:.0f}°, out to {scan.range_max_m:.1f} m.")
    zeros, unusable = (ranges_m == 0).mean(), (~is_hit & ~is_clear).mean()
    if zeros > 0.05 and not is_clear.any():
        words = f"{zeros:.0%} of the ranges are 0. Those prove no floor free, so it may not drive that way."
        advice = (
            "If the lidar's manual says that 0 means nothing in range, set guard.zero_range_is_clear = true."
        )
        yield warning("lidar", words, advice)
    elif unusable > 0.5:
        words = f"{unusable:.0%} of the ranges are errors or too short, and prove no floor free."
        yield warning("lidar", words, "Clean the lidar, and check its driver's filters.")
    yield _own_body(sample, scan, np.where(is_hit, ranges_m, np.inf), config)


def _own_body(sample: Sample, scan: Scan, ranges_m: Floats, config: Config) -> Finding:
    """Beams that end near the body, in the same place in scan after scan."""
    usual_m = np.quantile(np.minimum(ranges_m, 1e6), 0.5, axis=0, method="lower")
    is_steady = (np.abs(ranges_m - usual_m) < STEADY_M).mean(axis=0) >= STEADY_SHARE
    steady = replace(scan, ranges_m=np.where(is_steady, usual_m, np.inf), mount=scan.mount or Mount())
    hits_m = lidar_hits_m(replace(sample.ticks[-1].observation, scan=steady))
    clearances_m = config.robot.footprint.clearances_m(hits_m)
    inside, outside = clearances_m < 0, (clearances_m >= 0) & (clearances_m < NEAR_BODY_M)
    if outside.any():
        words = (
            f"{_beams(hits_m, outside)} always end up to {clearances_m[outside].max():.2f} m outside the body"
        )
        advice = "Enlarge the size under [robot] to take them in, or remove them with laser_filters."
        if _has_moved(sample):
            return problem("lidar", f"{words}, and move with it. They would block its way.", advice)
        return warning(
            "lidar", f"{words}.", f"If nothing stands that close, they are the robot's own. {advice}"
        )
    if inside.any():
        return ok("lidar", f"{_beams(hits_m, inside)} hit the robot's own body, and are ignored.")
    return ok("lidar", "No beam hits the robot's own body.")


def _beams(hits_m: Floats, which: Flags) -> str:
    directions = ("ahead", "to the left", "behind", "to the right")
    quarters = np.round(np.arctan2(hits_m[which, 1], hits_m[which, 0]) / (math.pi / 2)).astype(int) % 4
    return f"{which.sum()} beams ({', '.join(directions[quarter] for quarter in np.unique(quarters))})"


def _has_moved(sample: Sample) -> bool:
    """For most of the scans, so that no wall could have stayed in one place."""
    places_m = np.array([(each.x_m, each.y_m) for each in sample.readings("odometry")]).reshape(-1, 2)
    if not len(places_m):
        return False
    return bool((np.hypot(*(places_m - np.median(places_m, axis=0)).T) > MOVED_M / 2).mean() > 0.4)
