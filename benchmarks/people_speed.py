"""CPU time of legs and tracking as the crowd grows, and of a 3D box.

python benchmarks/people_speed.py DATA/rgbd/jaimez_vosf
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from heeler import Config, DepthImage, Intrinsics, Observation, Odometry, OnnxDetector, Pose
from heeler.core.camera import Camera
from heeler.perception.ranging import Ranger
from heeler.sensors.odometry import PoseHistory
from heeler.sim.lidar import Lidar
from heeler.sim.scenarios import furnished_hall
from heeler.sim.walkers import Walkers
from heeler.tracking.choice import Choice
from heeler.tracking.identity import Identity
from heeler.tracking.warmup import rehearse


def timed_ms(function, *arguments):
    start_s = time.thread_time()
    result = function(*arguments)
    return 1e3 * (time.thread_time() - start_s), result


def crowd(people, beams):
    """Everyone circles the robot within its lidar's reach, some each way."""
    rng, config, robot = np.random.default_rng(0), Config(), Pose(10, 10)
    grid, lidar = furnished_hall((20, 20), 0, rng), Lidar(beams, range_m=12.0)
    radii_m = np.sqrt(np.linspace(2**2, (9 if people > 10 else 5) ** 2, people))
    angles_rad = 2.4 * np.arange(people)[:, None] + rng.choice([-1, 1], (people, 1)) * np.arange(0, 20, 0.05)
    routes_m = 10 + radii_m[:, None, None] * np.stack([np.cos(angles_rad), np.sin(angles_rad)], axis=-1)
    walkers, poses = Walkers(routes_m, rng.uniform(0.6, 1.3, people), grid), PoseHistory(config.robot)
    identity, costs_ms, tracked = Identity(config, poses, None), [], []
    identity.choose(Choice(position_m=(2.0, 0.0)))
    for tick in range(300):
        poses.update(Odometry(), tick / 10)
        observation = Observation(tick / 10, scan=lidar.scan(robot, grid, walkers.legs_m, rng))
        cost_ms, found = timed_ms(identity.update, observation)
        costs_ms.append(cost_ms)
        tracked.append(len(found.people))
        walkers.step(robot.position_m, 0.25, 0.1)
    median_ms, high_ms = np.percentile(costs_ms, (50, 99))
    print(
        f"{people} people, {beams} beams: {median_ms:.2f} ms, p99 {high_ms:.2f}, {np.mean(tracked):.0f} seen"
    )


def boxes(folder):
    """Each on a fresh picture, so that it bears the whole cost of the cloud."""
    config, detector, costs_ms = Config(), OnnxDetector(min_score=0.5), []
    for scene in sorted(path for path in folder.iterdir() if path.is_dir()):
        depths_m = cv2.imread(str(scene / "depth0.png"), cv2.IMREAD_UNCHANGED) / np.float32(5000)
        depth = DepthImage(depths_m, Intrinsics(527.3, 527.3, 319.5, 239.5))
        for box in detector.detect(cv2.imread(str(scene / "color0.png"))).boxes.tolist():
            rangers = (Ranger(Camera.of(depth, config.camera), [depth], config) for _ in range(30))
            costs_ms.append(np.median([timed_ms(ranger.body, tuple(box))[0] for ranger in rangers]))
    print(f"3D box: {np.median(costs_ms):.2f} ms, at most {max(costs_ms):.2f}, over {len(costs_ms)} people")


if __name__ == "__main__":
    rehearse()
    for people, beams in ((10, 360), (10, 1080), (25, 1080), (50, 1080), (100, 1080)):
        crowd(people, beams)
    boxes(Path(sys.argv[1]))
