"""The paper's planning step in eager PyTorch, to check and time Heeler's against.

It wastes nothing: the weights take no gradients, and the warm start doubles as the first forward pass.
"""

import torch

from heeler.control.deep_mpc.actions import Steering, proportional
from heeler.control.deep_mpc.network import Network


def to_torch(network: Network) -> torch.nn.Sequential:
    modules = []
    for layer in network.layers():
        linear = torch.nn.Linear(len(layer) - 1, layer.shape[1])
        linear.load_state_dict({"weight": torch.tensor(layer[:-1].T), "bias": torch.tensor(layer[-1])})
        modules += [linear, torch.nn.ReLU()]
    return torch.nn.Sequential(*modules[:-1]).requires_grad_(False)


def plan(network, start_m, step_s, steering: Steering, horizon, step_size, gradient_steps):
    lowest, highest = torch.tensor(steering.lowest), torch.tensor(steering.highest)
    start, goal = torch.tensor(start_m, dtype=torch.float32), torch.tensor([steering.gap_m, 0.0])
    interval, actions = torch.tensor([step_s]), []
    for step in range(gradient_steps):
        state, cost = start, 0.0
        for i in range(horizon):
            if step == 0:
                actions.append(torch.tensor(proportional(steering, *state.tolist())).clamp(lowest, highest))
            state = state + network(torch.cat([state, actions[i].requires_grad_(), interval]))
            cost = cost + ((state - goal) ** 2).sum()
        gradients = torch.stack(torch.autograd.grad(cost, actions))
        with torch.no_grad():
            moved = (torch.stack(actions) - step_size * gradients).clamp(lowest, highest)
        actions = list(moved)
    return moved.numpy()
