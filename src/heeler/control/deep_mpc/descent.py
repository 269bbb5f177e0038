"""Gradient steps on a plan's actions, scaled by the cost's curvature and kept within the base's limits.

Early actions move every later state and late ones hardly any, so one step size cannot suit them all.
"""

import math

import numpy as np
from numba import njit

from heeler.control.deep_mpc.actions import Steering, hold_to_limits
from heeler.control.deep_mpc.rollout import BaseModel, Rollout, distance_cost, roll_out
from heeler.core.arrays import Floats

NUDGE = 0.05  # Of the first action, to see how the model answers.
MOST_SWEEPS = 60


def plan(
    model: BaseModel,
    start: Floats,
    path_m: Floats,
    steering: Steering,
    smoothing: Floats,
    step_size: float,
    gradient_steps: int,
) -> Floats:
    """The P controller's actions, improved. `smoothing` is the cost of changing each axis's action."""
    steps, step_s, sent = len(path_m) - 1, start[-1], start[4:6]
    actions = np.empty((steps, 2))
    rollout = roll_out(model, start, actions, path_m, steering, True)
    inverses = _inverse_curvatures(model, start, actions, path_m, steering, rollout, smoothing)
    best, least_cost = actions, math.inf
    for steps_left in range(gradient_steps, -1, -1):
        cost, gradient = distance_cost(model, rollout, path_m, steering.gap_m)
        cost += _add_roughness(actions, sent, smoothing, gradient)
        if cost < least_cost:
            best, least_cost = actions, cost
        if steps_left:
            actions = _step(actions, step_size * gradient, inverses, steering, sent, step_s)
            rollout = roll_out(model, start, actions, path_m, steering, False)
    return best if math.isfinite(least_cost) else best * math.nan


def _inverse_curvatures(
    model: BaseModel,
    start: Floats,
    actions: Floats,
    path_m: Floats,
    steering: Steering,
    rollout: Rollout,
    smoothing: Floats,
) -> Floats:
    """(2, steps, steps), after Gauss and Newton: speed moves the set position ahead, and turning aside."""
    nudged = actions.copy()
    nudged[0] += NUDGE
    extra = roll_out(model, start, nudged, path_m, steering, False).velocities - rollout.velocities
    lever_m = math.sqrt(steering.gap_m * max(steering.gap_m, math.hypot(*path_m[0])))
    responses = (np.cumsum(extra, axis=0) * (1.0, lever_m)).T * start[-1] / NUDGE
    later = np.subtract.outer(np.arange(len(actions)), np.arange(len(actions)))
    effects = responses[:, later] * (later >= 0)
    changes = (later == 0) * 1.0 - (later == 1)
    return np.linalg.inv(2 * (effects.mT @ effects + smoothing[:, None, None] * (changes.T @ changes)))


@njit(cache=True)
def _add_roughness(actions: Floats, sent: Floats, smoothing: Floats, gradient: Floats) -> float:
    """The cost of the changes between actions. Its gradient is added to `gradient`."""
    cost = 0.0
    for i in range(len(actions)):
        for axis in range(2):
            change = actions[i, axis] - (actions[i - 1, axis] if i else sent[axis])
            cost += smoothing[axis] * change**2
            gradient[i, axis] += 2 * smoothing[axis] * change
            if i:
                gradient[i - 1, axis] -= 2 * smoothing[axis] * change
    return cost


@njit(cache=True)
def _step(
    actions: Floats, gradient: Floats, inverses: Floats, steering: Steering, sent: Floats, step_s: float
) -> Floats:
    moved = actions.copy()
    for axis in range(2):
        for i in range(len(moved)):
            for j in range(len(moved)):
                moved[i, axis] -= inverses[axis, i, j] * gradient[j, axis]
        limits = steering.lowest[axis], steering.highest[axis], steering.change_per_s[axis] * step_s
        _project(moved[:, axis], inverses[axis], sent[axis], *limits)
    for i in range(len(moved)):
        hold_to_limits(steering, moved[i], moved[i - 1] if i else sent, step_s)
    return moved


@njit(cache=True)
def _project(
    values: Floats, inverse: Floats, sent: float, lowest: float, highest: float, most: float
) -> None:
    """Hildreth's method: into the limits at the least cost. Plain clipping would brake too late."""
    pushes = np.zeros((len(values), 2))
    for _ in range(MOST_SWEEPS):
        largest = 0.0
        for i in range(len(values)):
            for on_change in range(2):
                link = on_change if i else 0  # 1 if the limit ties this value to the one before.
                centre = 0.0 if i else sent
                low, high = (centre - most, centre + most) if on_change else (lowest, highest)
                give = inverse[i, i] + link * (inverse[i - 1, i - 1] - 2 * inverse[i, i - 1])
                free = values[i] - link * values[i - 1] + give * pushes[i, on_change]
                more = (free - min(max(free, low), high)) / give - pushes[i, on_change]
                if more != 0:
                    pushes[i, on_change] += more
                    largest = max(largest, abs(more) * give)
                    for j in range(len(values)):
                        values[j] -= more * (inverse[i, j] - link * inverse[i - 1, j])
        if largest < 1e-4:
            return
