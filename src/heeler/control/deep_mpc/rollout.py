"""The learned base driven through a plan: where it goes, what that costs, and the cost's gradient.

Poses and the target's path are in the robot's frame at the plan's start. The model's input is the
velocity, the action, the past commands (newest first) and the step. Its outputs are accelerations:
two that give the velocity at the step's end, and two that give the mean velocity during it.
"""

import cmath
from typing import NamedTuple

import numpy as np
from numba import njit

from heeler.control.deep_mpc.actions import Steering, hold_to_limits, proportional
from heeler.control.deep_mpc.network import Network, Shortcut, backward, forward, shortcut_near
from heeler.core.arrays import Floats
from heeler.core.kinematics import advance


class BaseModel(NamedTuple):
    network: Network
    bypass: Floats  # (inputs, outputs): a linear layer beside the hidden ones.


class Rollout(NamedTuple):
    poses: Floats  # (steps + 1, 3)
    velocities: Floats  # (steps, 2): the mean during each.
    units: Floats  # (steps, units of the network)
    shortcut: Shortcut


@njit(cache=True)
def roll_out(
    model: BaseModel, start: Floats, actions: Floats, path_m: Floats, steering: Steering, coarse: bool
) -> Rollout:
    """`start` is the first input. If `coarse`, the P controller fills in `actions`."""
    steps, step_s, inputs = len(actions), start[-1], start.copy()
    poses, velocities = np.zeros((steps + 1, 3)), np.empty((steps, 2))
    units = np.empty((steps, model.network.sizes.sum()), np.float32)
    shortcut = shortcut_near(model.network, start)
    for i in range(steps):
        x_m, y_m, yaw_rad = poses[i]
        if coarse:
            target_m = complex(path_m[i, 0] - x_m, path_m[i, 1] - y_m) * cmath.exp(-1j * yaw_rad)
            actions[i, 0], actions[i, 1] = proportional(steering, target_m.real, target_m.imag)
            hold_to_limits(steering, actions[i], inputs[4:6], step_s)
        inputs[2], inputs[3] = actions[i]
        for j in range(len(inputs)):
            units[i, j] = inputs[j]
        rates = forward(model.network, shortcut, units[i]) + inputs @ model.bypass
        for axis in range(2):
            velocities[i, axis] = inputs[axis] + rates[2 + axis] * step_s / 2
            inputs[axis] += rates[axis] * step_s
        for j in range(len(inputs) - 2, 3, -1):
            inputs[j] = inputs[j - 2]
        poses[i + 1, 0], poses[i + 1, 1], poses[i + 1, 2] = advance(
            x_m, y_m, yaw_rad, velocities[i, 0], velocities[i, 1], step_s
        )
    return Rollout(poses, velocities, units, shortcut)


@njit(cache=True)
def distance_cost(model: BaseModel, rollout: Rollout, path_m: Floats, gap_m: float) -> tuple[float, Floats]:
    """Eq. 3: the target's summed squared distance from the set position, and its gradient by action."""
    poses, velocities, units, shortcut = rollout
    cost, by_actions = 0.0, np.empty((len(velocities), 2))
    by_place, by_yaw, by_inputs, by_rates = 0j, 0.0, np.zeros(len(model.bypass)), np.empty(4)
    step_s = float(units[0, len(by_inputs) - 1])
    for i in range(len(velocities) - 1, -1, -1):
        place_m, arm_m = complex(poses[i + 1, 0], poses[i + 1, 1]), cmath.rect(gap_m, poses[i + 1, 2])
        miss_m = place_m + arm_m - complex(path_m[i + 1, 0], path_m[i + 1, 1])
        cost += abs(miss_m) ** 2
        by_place += 2 * miss_m
        by_yaw += _dot(2 * miss_m, 1j * arm_m)

        linear_mps, angular_radps = velocities[i]
        x_s, y_s, _ = advance(0.0, 0.0, poses[i, 2], 1.0, angular_radps, step_s)
        chord_m = linear_mps * complex(x_s, y_s)
        by_linear = _dot(by_place, complex(x_s, y_s))
        # More turn swings the arc's chord by half as much, and shortens it a little.
        by_angular = step_s * (by_yaw + _dot(by_place, chord_m * (0.5j - angular_radps * step_s / 12)))
        by_yaw += _dot(by_place, 1j * chord_m)

        by_rates[0], by_rates[1] = by_inputs[0] * step_s, by_inputs[1] * step_s
        by_rates[2], by_rates[3] = by_linear * step_s / 2, by_angular * step_s / 2
        earlier = backward(model.network, shortcut, units[i], by_rates) + model.bypass @ by_rates
        earlier[0] += by_inputs[0] + by_linear
        earlier[1] += by_inputs[1] + by_angular
        for j in range(2, len(earlier) - 3):  # Each command was handed on to the next input, one place down.
            earlier[j] += by_inputs[j + 2]
        by_actions[i, 0], by_actions[i, 1], by_inputs = earlier[2], earlier[3], earlier
    return cost, by_actions


@njit(cache=True)
def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag
