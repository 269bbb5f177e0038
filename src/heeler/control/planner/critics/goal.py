"""What the robot is out to do: be in its place, and see the target."""

import math

import numpy as np

from heeler.control.planner.distance_field import DistanceField, detour_at
from heeler.control.planner.geometry import (
    between,
    dot,
    from_segment,
    heading_of,
    inline,
    kernel,
    length,
    place_of,
    seen_from,
    unit,
    velocity_of,
)
from heeler.control.planner.problem import DETOUR, PERSON_RADIUS_M, STEPS, Goal, Walkers
from heeler.core.arrays import Floats

# In a throng, and in the open. There, dropping back to give way is cheap; in a throng it loses the target.
FAR_PER_M, LAGGING_M, LAGGING_PER_M2 = (0.7, 0.35), (0.5, 1.3), (0.38, 0.2)
ROUNDED_M = 0.4
NEAR_PER_M2, OFF_TRAIL_PER_M = 1.8, 0.05
LAST_STEPS = 5.0  # The last step stands for all that come after.
ASKEW = 0.6

CENTRED = 0.6  # The share of the cameras' view that is as good as its middle.
ASIDE, BEHIND_OBSTACLE_PER_M, BEHIND_PERSON = 0.2, 0.5, 0.3


@kernel
def gap(paths: Floats, goal: Goal, openness: float, terrain: DistanceField) -> Floats:
    costs, far_per_m = np.zeros(paths.shape[2]), between(FAR_PER_M, openness)
    lagging_m, lagging_per_m2 = between(LAGGING_M, openness), between(LAGGING_PER_M2, openness)
    for step in range(STEPS):
        weight, velocity = LAST_STEPS if step == STEPS - 1 else 1.0, velocity_of(goal.anchors, step)
        across = 1j * velocity * ((goal.stand_off_m > 0) / max(length(velocity), 0.5))
        for k in range(len(costs)):
            offset, detour_m = goal.anchors[step] - place_of(paths, step, k), paths[DETOUR, step, k]
            far_m = _left_m(goal, offset, detour_m)
            near_m = max(0.0, goal.stand_off_m - 2 * goal.slack_m - length(offset) - min(detour_m, 0.3))
            cost = far_per_m * (math.sqrt(far_m**2 + ROUNDED_M**2) - ROUNDED_M) + NEAR_PER_M2 * near_m * (
                near_m + 0.15
            )
            cost += lagging_per_m2 * min(max(far_m - lagging_m, 0.0), 3.0) * far_m
            costs[k] += weight * (cost + OFF_TRAIL_PER_M * min(abs(dot(offset, across)), 1.5))
    for k in range(len(costs)):  # Having yet to turn is as bad as having further to go.
        place = place_of(paths, STEPS - 1, k)
        offset, (detour_m, slope) = goal.anchors[-1] - place, detour_at(terrain, place)
        askew = 1 - dot(unit(unit(offset) - slope), heading_of(paths, STEPS - 1, k))
        costs[k] += LAST_STEPS * ASKEW * askew * min(_left_m(goal, offset, detour_m), 1.0)
    return costs * goal.weight


@kernel
def view(paths: Floats, goal: Goal, walkers: Walkers) -> Floats:
    costs, edge = np.zeros(paths.shape[2]), math.cos(min(CENTRED * goal.half_view_rad, math.pi))
    for step in range(1, len(goal.watched), 2):
        watched = goal.watched[step]
        for k in range(len(costs)):
            aside = max(0.0, edge - unit(seen_from(paths, step, k, watched)).real)
            costs[k] += ASIDE * goal.view_weight * min(aside, 0.3 + 0.3 * aside)
            costs[k] += BEHIND_OBSTACLE_PER_M * min(max(paths[DETOUR, step, k], 0.0), 0.5)
        for other in walkers.places[step, : walkers.bystanders]:
            if length(other - watched) < 3.0:
                for k in range(len(costs)):
                    off_m = from_segment(other - watched, place_of(paths, step, k) - watched)
                    costs[k] += BEHIND_PERSON * max(0.0, 1 - off_m / (1.5 * PERSON_RADIUS_M))
    return costs


@inline
def _left_m(goal: Goal, offset: complex, detour_m: float) -> float:
    return max(0.0, length(offset) + detour_m - goal.stand_off_m - goal.slack_m)
