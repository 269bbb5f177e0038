"""Times the detector beside OpenCV's, and the simulator, in CPU time on one thread.

python benchmarks/stages.py DATA/detection/people_test_yolo
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from heeler import Companion, Config, Detections, OnnxDetector, Twist
from heeler.evaluation.detection import score_detector
from heeler.io.datasets import load_dataset
from heeler.io.images import read_image
from heeler.sim.scenarios import build_scene
from heeler.sim.world import World


class Hog:
    """OpenCV's own people detector: the fast peer that users have without a download."""

    def __init__(self):
        self._hog = cv2.HOGDescriptor()
        self._hog.setSVMDetector(cv2.HOGDescriptor.getDefaultPeopleDetector())

    def detect(self, image):
        found, scores = self._hog.detectMultiScale(
            image, hitThreshold=-0.3, winStride=(8, 8), padding=(16, 16)
        )
        found = np.reshape(found, (-1, 4)).astype(float)
        margins = found[:, 2:] * (0.2, 0.1)  # Its window has a border round the person.
        return Detections(np.hstack([found[:, :2] + margins, found[:, 2:] - 2 * margins]), np.ravel(scores))


def timed_ms(call, *arguments):
    began_s = time.thread_time()
    result = call(*arguments)
    return 1e3 * (time.thread_time() - began_s), result


def detector(folder):
    pictures, ours, hog = load_dataset(folder).pictures, OnnxDetector(), Hog()
    images = [read_image(picture.path) for picture in pictures]
    jobs = {
        "Heeler, whole picture": ours.detect,
        "Heeler, crop": lambda image: ours.detect(image, (40, 40, 200, 200)),
        "OpenCV HOG, whole picture": hog.detect,
    }
    medians_ms = np.median([[timed_ms(job, image)[0] for job in jobs.values()] for image in images], axis=0)
    for name, median_ms in zip(jobs, medians_ms, strict=True):
        print(f"{name}: {median_ms:.1f} ms")
    large = [cv2.resize(image, (3840, 2160)) for image in images[:15]]
    print(f"Heeler, 4K: {np.median([timed_ms(ours.detect, image)[0] for image in large]):.1f} ms")
    for name, model in (("Heeler", OnnxDetector(min_score=0.001)), ("OpenCV HOG", hog)):
        print(f"{name}: AP50 {score_detector(model, pictures).ap50:.3f}")


def simulator():
    simulator_ms = []
    for seed in range(100, 103):
        world, companion = World(build_scene("crowd", seed), Config().robot, seed), Companion()
        companion.follow("target")
        for _ in range(600):
            observe_ms, observation = timed_ms(world.observe)
            decision = companion.step(observation)
            drive_ms, _ = timed_ms(world.drive, Twist(decision.linear_mps, decision.angular_radps))
            simulator_ms.append(observe_ms + drive_ms + timed_ms(world.contact)[0])
    print(f"Simulator, 20 walkers and 360 beams: {1e3 / np.mean(simulator_ms[1:]):.0f} steps/s")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    detector(Path(sys.argv[1]))
    simulator()
