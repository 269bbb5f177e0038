"""The commands that are tried: set manoeuvres, and smooth variations on the best plans so far."""

from itertools import product
from typing import NamedTuple

import numpy as np

from heeler.control.planner.problem import STEP_S, STEP_TIMES_S, STEPS, Vehicle
from heeler.core.arrays import Floats, Ints

SPEED_SHARES = (-0.3, 0.0, 0.3, 0.6, 1.0)
TURN_SHARES = (-0.9, -0.45, -0.15, 0.0, 0.15, 0.45, 0.9)
TURN_AND_HANDOVER_STEPS = ((3, 3), (4, 9), (7, 14))
VARIATIONS, BANKS = 48, 32


class Candidates(NamedTuple):
    commands: Floats  # (2, STEPS, samples): linear, then angular
    handovers: Ints  # (samples,): the step from which pursuit takes over


def joined(*parts: Candidates) -> Candidates:
    commands, handovers = zip(*parts, strict=True)
    return Candidates(np.concatenate(commands, axis=2), np.concatenate(handovers))


def _manoeuvres() -> Candidates:
    """Turn for a while and go straight on, in shares of top speed. Pure pursuit and standing come first."""
    kinds = [(0.0, 0.0, (0, 0)), (0.0, 0.0, (0, STEPS))]
    kinds += product(SPEED_SHARES, TURN_SHARES, TURN_AND_HANDOVER_STEPS)
    commands = np.zeros((2, STEPS, len(kinds)))
    for k, (speed, turn, (turning, _)) in enumerate(kinds):
        commands[0, :, k], commands[1, :turning, k] = speed, turn
    return Candidates(commands, np.array([handover for *_, (_, handover) in kinds]))


def _escapes() -> Candidates:
    """Turn on the spot and drive off, for someone who walks at a robot that may hardly reverse."""
    kinds = list(product((-1.0, 1.0), (3, 6, 9, 12), (0.35, 0.8)))
    commands = np.zeros((2, STEPS, len(kinds)))
    for k, (turn, turning, speed) in enumerate(kinds):
        commands[0, turning:, k], commands[1, :turning, k] = speed, turn
    return Candidates(commands, np.full(len(kinds), STEPS))


MANOEUVRES = joined(_manoeuvres(), _escapes())


def manoeuvres(robot: Vehicle) -> Candidates:
    # A base that turns very fast gains nothing from spinning.
    tops = np.array([robot.top_mps, min(robot.top_radps, 2.0)])
    return MANOEUVRES._replace(commands=MANOEUVRES.commands * tops[:, None, None])


class Variations:
    def __init__(self, seed: int) -> None:
        rng, shape = np.random.default_rng(seed), (BANKS, 2, 1, VARIATIONS)
        times_s = STEP_TIMES_S[:, None]
        bumps = sum(
            rng.standard_normal(shape)
            * np.exp(-(((times_s - rng.uniform(0.1, latest_s, shape)) / rng.uniform(0.3, 1.2, shape)) ** 2))
            for latest_s in (0.8, 2.5)
        )
        sizes = np.exp(rng.uniform(np.log(0.01), np.log(0.6), shape))
        self._offsets = bumps * sizes * np.minimum(times_s / (3 * STEP_S), 1)
        self._handovers = rng.choice([5, 9, 14, STEPS, STEPS], (BANKS, VARIATIONS))
        self._offsets[..., :2], self._handovers[:, :2] = 0, (STEPS, STEPS - 3)  # The plan itself.
        self._turn = 0

    def of(self, plans: Floats) -> Candidates:
        """`plans` (2, STEPS, n) are taken in turn, two variations at a time."""
        self._turn = (self._turn + 1) % BANKS
        parents = np.arange(VARIATIONS) // 2 % plans.shape[2]
        return Candidates(self._offsets[self._turn] + plans[..., parents], self._handovers[self._turn])
