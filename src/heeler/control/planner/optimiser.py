"""Finds the cheapest commands for a goal whose first step the guard allows."""

import math
from typing import NamedTuple

import numpy as np

from heeler.control.planner.critics.clearance import braking, obstacles
from heeler.control.planner.critics.goal import gap, view
from heeler.control.planner.critics.people import people, personal_space
from heeler.control.planner.critics.smoothness import effort, smoothness
from heeler.control.planner.distance_field import DistanceField
from heeler.control.planner.problem import (
    SENT_ANGULAR,
    SENT_LINEAR,
    STEP_S,
    STEPS,
    Goal,
    Room,
    Vehicle,
    Walkers,
)
from heeler.control.planner.rollouts import roll_out
from heeler.control.planner.sampler import Candidates, Variations, joined, manoeuvres
from heeler.core.arrays import Floats
from heeler.core.config.planner import PlannerConfig
from heeler.core.kinematics import STOP, Twist
from heeler.safety.guard import Outlook

COSTS = ("gap", "view", "obstacles", "people", "personal_space", "braking", "smoothness", "effort")
SENT = slice(SENT_LINEAR, SENT_ANGULAR + 1)
REFINEMENTS, PARENT_RANKS = 2, [0, 0, 1, 4]
STILL = 0.02  # A plan that never asks for more is sent as zero, so that the motors can rest.
MOST_TESTS = 12
ALIKE = np.array([[0.03], [0.06]])  # First commands this near to one that failed are not put to the test.


class Problem(NamedTuple):
    robot: Vehicle
    room: Room
    goal: Goal
    walkers: Walkers
    terrain: DistanceField


class Solution(NamedTuple):
    command: Twist
    path: Floats  # (FIELDS, STEPS)
    costs: dict[str, float]


class Optimiser:
    def __init__(self, config: PlannerConfig) -> None:
        self._weights = np.array([getattr(config, f"{name}_cost") for name in COSTS])[:, None]
        self._variations = Variations(config.seed)
        self._plan: Floats = np.zeros((2, STEPS, 1))

    def solve(self, problem: Problem, outlook: Outlook, step_s: float) -> Solution:
        """`step_s` is the time since the last call, or 0 to start afresh."""
        robot = problem.robot
        sent = np.array([[robot.sent_mps], [robot.sent_radps]])
        later = _later(self._plan, step_s) if step_s else np.zeros_like(self._plan) + sent[:, None]
        self._plan = np.ascontiguousarray(later)
        rounds = [self._try(joined(self._variations.of(self._plan), manoeuvres(robot)), problem)]
        for _ in range(REFINEMENTS):
            paths, terms = rounds[-1]
            parents = np.argsort(terms.sum(axis=0))[PARENT_RANKS]
            rounds.append(self._try(self._variations.of(paths[SENT][..., parents]), problem))
        paths, terms = (np.concatenate(parts, axis=-1) for parts in zip(*rounds, strict=True))
        firsts = sent + (paths[SENT, 0] - sent) * min(1.0, outlook.tick_s / STEP_S)
        firsts[0] = np.maximum(firsts[0], -robot.top_reverse_mps)
        best = _best_allowed(firsts, terms.sum(axis=0), outlook)
        self._plan = paths[SENT, :, best : best + 1]
        costs = dict(zip(COSTS, terms[:, best].tolist(), strict=True))
        is_still = np.abs(self._plan).max() < STILL and np.abs(sent).max() < STILL
        return Solution(STOP if is_still else Twist(*firsts[:, best].tolist()), paths[..., best], costs)

    def _try(self, candidates: Candidates, problem: Problem) -> tuple[Floats, Floats]:
        robot, room, goal, walkers, terrain = problem
        paths = roll_out(
            np.ascontiguousarray(candidates.commands), candidates.handovers, robot, room, goal, terrain
        )
        terms = (
            gap(paths, goal, walkers.openness, terrain),
            view(paths, goal, walkers),
            obstacles(paths, room, terrain),
            people(paths, room, walkers),
            personal_space(paths, room, walkers),
            braking(paths, room, walkers, terrain),
            smoothness(paths, robot, self._plan[1, :, 0]),
            effort(paths),
        )
        return paths, self._weights * terms


def _later(plan: Floats, step_s: float) -> Floats:
    """The same plan, as seen a tick later."""
    whole, share = math.floor(step_s / STEP_S), step_s / STEP_S % 1
    steps = np.minimum(np.arange(STEPS + 1) + whole, STEPS - 1)
    return (1 - share) * plan[:, steps[:-1]] + share * plan[:, steps[1:]]


def _best_allowed(firsts: Floats, totals: Floats, outlook: Outlook) -> int:
    """If the guard allows none, the cheapest: the guard then brakes, and says why."""
    cheapest, totals = int(totals.argmin()), totals.copy()
    for _ in range(MOST_TESTS):
        best = int(totals.argmin())
        _, [hazard] = outlook.test.shortfalls_m(firsts[None, :, best])
        if hazard is None:
            return best
        if hazard.needs_look and abs(firsts[0, best]) < 0.25:  # Held by it, the robot knows to look around.
            return best
        totals[(np.abs(firsts - firsts[:, best, None]) < ALIKE).all(axis=0)] = np.inf
    return cheapest
