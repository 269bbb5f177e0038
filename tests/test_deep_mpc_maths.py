"""Deep-MPC's network, gradients, planner and trainer, each against a plain version."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize

from heeler import Config
from heeler.control.deep_mpc import descent, paper
from heeler.control.deep_mpc.actions import Steering, proportional
from heeler.control.deep_mpc.fast import FastMethod
from heeler.control.deep_mpc.network import Network, backward, forward, shortcut_near
from heeler.control.deep_mpc.rollout import BaseModel, distance_cost, roll_out
from heeler.control.deep_mpc.training import ReplayBuffer, Trainer, backpropagate

STEERING = Steering.of(Config())
seeds = st.integers(0, 10_000)
hidden_sizes = st.lists(st.integers(1, 40), min_size=1, max_size=4)


def random_network(sizes, rng):
    network = Network.untrained(sizes, rng)
    last = network.layers()[-1]
    last[:] = rng.uniform(-1, 1, last.shape) / np.sqrt(len(last))
    return network


def plain_forward(layers, values):
    for layer in layers[:-1]:
        values = np.maximum(values @ layer[:-1] + layer[-1], 0)
    return values @ layers[-1][:-1] + layers[-1][-1]


def differences(function, values, nudge=1e-7):
    nudges = nudge * np.eye(values.size).reshape(-1, *values.shape)
    return np.reshape([function(values + n) - function(values - n) for n in nudges], values.shape) / (
        2 * nudge
    )


def planning_problem(rng):
    method = FastMethod(Config())
    model = BaseModel(random_network((method.INPUTS, 16, 16, 4), rng), method.model.bypass)
    start = np.append(rng.uniform(0, 0.6, method.INPUTS - 1), 0.1)
    path_m = rng.normal((1.8, 0), 0.3) + np.outer(np.arange(13) * 0.1, rng.normal((0.5, 0), 0.2))
    return model, start, path_m


@given(seeds, hidden_sizes)
def test_sparse_passes_are_exact_however_far_from_the_shortcut(seed, hidden):
    rng = np.random.default_rng(seed)
    network = random_network((5, *hidden, 2), rng)
    units, by_output = rng.normal(size=network.sizes.sum()).astype(np.float32), rng.normal(size=2)
    inputs, shortcut = units[:5].astype(float), shortcut_near(network, rng.normal(size=5))
    assert forward(network, shortcut, units) == pytest.approx(
        plain_forward(network.layers(), inputs), abs=1e-5
    )
    expected = differences(lambda values: plain_forward(network.layers(), values) @ by_output, inputs)
    assert backward(network, shortcut, units, by_output) == pytest.approx(expected, abs=1e-5)


def test_weight_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    sizes = np.array([5, 7, 6, 2])
    weights, inputs, wanted = rng.normal(size=104), rng.normal(size=(9, 5)), rng.normal(size=(9, 2))
    gradient = Network(sizes, np.zeros(104))
    list(backpropagate(Network(sizes, weights).layers(), inputs, wanted, gradient.layers()))

    def loss(values):
        return ((plain_forward(Network(sizes, values).layers(), inputs) - wanted) ** 2).sum(axis=1).mean()

    assert gradient.weights == pytest.approx(differences(loss, weights), abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_action_gradients_match_finite_differences(seed):
    rng = np.random.default_rng(seed)
    model, start, path_m = planning_problem(rng)
    model = model._replace(bypass=model.bypass + rng.normal(0, 0.5, model.bypass.shape))

    def cost(actions):
        return distance_cost(model, roll_out(model, start, actions, path_m, STEERING, False), path_m, 1.5)

    actions = rng.uniform(-1, 1, (12, 2))
    expected = differences(lambda values: cost(values)[0], actions, nudge=1e-3)
    assert cost(actions)[1] == pytest.approx(expected, abs=1e-3 * np.abs(expected).max())


@given(seeds)
def test_a_plan_keeps_the_limits_and_beats_its_p_controller_start(seed):
    model, start, path_m = planning_problem(np.random.default_rng(seed))

    def planned(gradient_steps):
        actions = descent.plan(model, start, path_m, STEERING, np.full(2, 0.1), 0.75, gradient_steps)
        changes = np.diff(actions, axis=0, prepend=start[None, 4:6])
        assert (np.abs(changes) <= 0.1 * np.array(STEERING.change_per_s) + 1e-9).all()
        assert (actions >= STEERING.lowest).all() and (actions <= STEERING.highest).all()
        rollout = roll_out(model, start, actions, path_m, STEERING, False)
        return distance_cost(model, rollout, path_m, 1.5)[0] + 0.1 * (changes**2).sum()

    assert planned(5) < planned(0)


def test_projection_finds_the_nearest_plan_within_the_limits():
    rng = np.random.default_rng(1)
    root, wanted = rng.normal(size=(6, 6)), rng.normal(0.5, 0.5, 6)
    curvature, first = root @ root.T + 3 * np.eye(6), 0.3 * np.eye(6)[0]
    expected = minimize(
        lambda values: (values - wanted) @ curvature @ (values - wanted),
        np.full(6, 0.3),
        bounds=[(0, 0.5)] * 6,
        constraints=LinearConstraint(np.eye(6) - np.eye(6, k=-1), first - 0.15, first + 0.15),
    ).x
    descent._project(wanted, np.linalg.inv(curvature), 0.3, 0.0, 0.5, 0.15)
    assert wanted == pytest.approx(expected, abs=2e-3)


def test_the_papers_plan_starts_from_the_p_controller():
    network = Network.untrained((5, 8, 2), np.random.default_rng(0))  # No action changes anything.
    actions = paper.plan(network, np.array([1.8, 0.2]), 0.1, STEERING, 5, 0.75, 5)
    assert actions == pytest.approx(np.tile(proportional(STEERING, 1.8, 0.2), (5, 1)))


def test_the_papers_plan_matches_pytorch_at_the_papers_size(train_extra):
    path = Path(__file__).parents[1] / "benchmarks" / "deep_mpc" / "torch_reference.py"
    spec = importlib.util.spec_from_file_location("torch_reference", path)
    spec.loader.exec_module(reference := importlib.util.module_from_spec(spec))
    network = random_network((5, 256, 1024, 512, 128, 2), np.random.default_rng(0))
    settings = np.array([1.8, 0.2]), 0.1, STEERING, 5, 0.75, 5
    actions = paper.plan(network, *settings)
    assert actions == pytest.approx(reference.plan(reference.to_torch(network), *settings), abs=1e-5)
    assert np.abs(actions[0] - proportional(STEERING, 1.8, 0.2)).max() > 1e-3


def train(budget_ops, steps=300):
    rng = np.random.default_rng(0)
    network, inputs = Network.untrained((2, 32, 32, 1), rng), rng.normal(size=(64, 2)).astype(np.float32)
    wanted = np.abs(inputs[:, :1]) - inputs[:, 1:]
    trainer, ticks_ops = Trainer(network, lambda: (inputs, wanted), learning_rate=0.01), []
    trainer.steps_owed = steps
    while trainer.steps_taken < steps:
        ticks_ops.append(trainer.work(budget_ops))
    return network, ticks_ops, np.abs(plain_forward(network.layers(), inputs) - wanted).mean()


def test_training_fits_and_spreading_it_over_ticks_changes_nothing():
    at_once, [all_ops], error = train(1e12)
    spread, ticks_ops, _ = train(100_000)
    assert error < 0.02
    assert np.array_equal(spread.weights, at_once.weights)
    assert sum(ticks_ops) == all_ops
    assert max(ticks_ops) < 300_000
    assert np.mean(ticks_ops) <= 100_000


def test_the_buffer_keeps_only_the_newest():
    buffer = ReplayBuffer(3, inputs=1, outputs=1)
    for i in range(10):
        buffer.add(np.array([i, -i]))
    assert buffer.rows.tolist() == [[7, -7], [8, -8], [9, -9]]
