"""Every check, in the order in which faults are best mended."""

from heeler.core.config import Config
from heeler.doctor.cameras import check_cameras, check_depth
from heeler.doctor.clouds import check_clouds
from heeler.doctor.findings import Finding
from heeler.doctor.lidar import check_lidar
from heeler.doctor.mounts import check_transforms
from heeler.doctor.odometry import check_odometry
from heeler.doctor.sample import Sample
from heeler.doctor.speed import Builder, check_speed
from heeler.doctor.timing import check_rates, check_stamps
from heeler.doctor.topics import check_qos, check_topics, check_velocity
from heeler.perception.detector import Detector

CHECKS = (
    check_topics,
    check_velocity,
    check_qos,
    check_rates,
    check_stamps,
    check_transforms,
    check_odometry,
    check_lidar,
    check_clouds,
    check_cameras,
    check_depth,
)


def examine(sample: Sample, config: Config, detector: Detector, build: Builder) -> list[Finding]:
    findings = [finding for check in CHECKS for finding in check(sample, config)]
    return [*findings, *check_speed(sample, config, detector, build)]
