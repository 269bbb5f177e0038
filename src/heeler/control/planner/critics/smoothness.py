"""Moving in a way that people can read: smoothly, with one mind, and not at all without cause."""

import numpy as np

from heeler.control.planner.geometry import kernel
from heeler.control.planner.problem import ANGULAR, LINEAR, SENT_ANGULAR, SENT_LINEAR, STEP_S, STEPS, Vehicle
from heeler.core.arrays import Floats

PER_ACCEL2, PER_JERK2, TURNING_SHARE = 0.04, 0.16, 0.24
DITHERING_PER_RADPS = 0.15
STIRRING_MPS, STIRRING_PER_MPS, PER_RADPS, PER_REVERSE_MPS = 0.1, 0.1, 0.03, 0.4


@kernel
def smoothness(paths: Floats, robot: Vehicle, planned_radps: Floats) -> Floats:
    """`planned_radps` are the turns of the last plan. Without them it dithers between two ways round."""
    samples = paths.shape[2]
    costs = np.zeros(samples)
    for field, sent, rate, weight in (
        (SENT_LINEAR, robot.sent_mps, robot.sent_mps2, 1.0),
        (SENT_ANGULAR, robot.sent_radps, robot.sent_radps2, TURNING_SHARE),
    ):
        before, rates = np.full(samples, sent), np.full(samples, rate)
        for step in range(STEPS):
            for k in range(samples):
                rate = (paths[field, step, k] - before[k]) / STEP_S
                costs[k] += weight * (PER_ACCEL2 * rate**2 + PER_JERK2 * (rate - rates[k]) ** 2)
                before[k], rates[k] = paths[field, step, k], rate
    for step in range(STEPS // 2):
        for k in range(samples):
            costs[k] += DITHERING_PER_RADPS * abs(paths[SENT_ANGULAR, step, k] - planned_radps[step])
    return costs


@kernel
def effort(paths: Floats) -> Floats:
    costs = np.zeros(paths.shape[2])
    for step in range(STEPS):
        for k in range(len(costs)):
            linear, angular = paths[LINEAR, step, k], paths[ANGULAR, step, k]
            costs[k] += STIRRING_PER_MPS * min(abs(linear), STIRRING_MPS) + PER_RADPS * abs(angular)
            costs[k] += PER_REVERSE_MPS * max(-linear, 0.0)
    return costs
