"""What the point clouds hold, as the guard reads them."""

from collections.abc import Iterator

from heeler.core.config import Config
from heeler.doctor.findings import Finding, ok, problem, warning
from heeler.doctor.sample import Sample
from heeler.sensors.cloud import read_cloud
from heeler.sensors.sweep import FLOOR


def check_clouds(sample: Sample, config: Config) -> Iterator[Finding]:
    for role in sample.roles("cloud"):
        clouds = [cloud for cloud in sample.readings(role) if cloud.mount]
        if not (clouds and (stream := sample.heard(role))):
            continue
        sweeps = [read[0] for cloud in clouds if (read := read_cloud(cloud, config))]
        if not sweeps:
            advice = "Uncover the sensor, and check that its driver gives x, y and z in metres."
            yield problem("cloud", f"{stream.topic} holds no usable point outside the robot.", advice)
        elif not any((sweep.floor == FLOOR).any() for sweep in sweeps):
            words = f"No floor shows in {stream.topic}, so it cannot warn of a drop."
            advice = (
                "Face the robot to open floor. Check the height in tf, and that no filter removes the ground."
            )
            yield warning("cloud", words, advice)
        else:
            points = stream.newest.width * stream.newest.height
            yield ok("cloud", f"{stream.topic} has {points:,} points, and shows the floor.")
