"""The replay buffer, and Adam on it in pieces small enough to spread over ticks."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numba import njit

from heeler.control.deep_mpc.network import Network
from heeler.core.arrays import Floats

CALL_OPS = 100_000  # What starting any piece costs, in multiplications that take as long.
ADAM_OPS = 30  # For each weight.

Batch = tuple[Floats, Floats]  # Inputs, and the outputs wanted for them.


class ReplayBuffer:
    """The newest examples, oldest first."""

    def __init__(self, capacity: int, inputs: int, outputs: int) -> None:
        self._capacity, self._inputs = capacity, inputs
        self.rows: Floats = np.empty((0, inputs + outputs), np.float32)

    def __len__(self) -> int:
        return len(self.rows)

    def add(self, rows: Floats) -> None:
        self.rows = np.vstack([self.rows, rows], dtype=np.float32)[-self._capacity :]

    def keep_newest(self, count: int) -> None:
        self.rows = self.rows[max(0, len(self) - count) :]

    def split(self, rows: Floats) -> Batch:
        return rows[:, : self._inputs], rows[:, self._inputs :]


class Trainer:
    """Takes the gradient steps that it owes (Eq. 7), a bounded number of operations at a time."""

    def __init__(
        self, network: Network, draw: Callable[[], Batch], learning_rate: float, decay: float = 0.0
    ) -> None:
        self._network, self._draw, self._learning_rate, self._decay = network, draw, learning_rate, decay
        self._gradient = Network(network.sizes, np.zeros_like(network.weights))
        self._layers, self._gradient_layers = network.layers(), self._gradient.layers()
        self._moments = np.full((2, len(network.weights)), 0, np.float32)
        self._pieces: Iterator[int] = iter(())
        self._next_ops = self._credit_ops = self.steps_owed = self.steps_taken = 0
        _adam(*np.zeros((4, 1), np.float32), 0.0, 0.0)  # Compiles it.

    def work(self, budget_ops: float) -> int:
        """Train for one tick, and return the operations done: at most the budget plus one piece."""
        done_ops = 0
        self._credit_ops = min(self._credit_ops, self._next_ops) + int(budget_ops)
        while self._next_ops <= self._credit_ops:
            if self._next_ops == 0:
                if self.steps_owed == 0:
                    break
                self.steps_owed -= 1
                self._pieces = self._step(*self._draw())
            self._credit_ops -= self._next_ops
            done_ops += self._next_ops
            self._next_ops = next(self._pieces, 0)
        return done_ops

    def _step(self, inputs: Floats, wanted: Floats) -> Iterator[int]:
        yield from backpropagate(self._layers, inputs, wanted, self._gradient_layers)
        yield CALL_OPS + ADAM_OPS * len(self._network.weights)
        self.steps_taken += 1
        unbias = math.sqrt(1 - 0.999**self.steps_taken) / (1 - 0.9**self.steps_taken)
        rate = self._learning_rate
        _adam(
            self._network.weights, self._gradient.weights, *self._moments, rate * unbias, rate * self._decay
        )


def backpropagate(
    layers: list[Floats], inputs: Floats, wanted: Floats, gradients: list[Floats]
) -> Iterator[int]:
    """Fill `gradients` for the mean squared distance. Yields each piece's operations before doing it."""
    values = [inputs]
    for layer in layers:
        yield CALL_OPS + len(inputs) * layer.size
        sums = values[-1] @ layer[:-1] + layer[-1]
        values.append(sums if layer is layers[-1] else np.maximum(sums, 0))
    above = (values.pop() - wanted) * (2 / len(inputs))
    for layer, gradient, below in zip(layers[::-1], gradients[::-1], values[::-1], strict=True):
        yield CALL_OPS + len(inputs) * layer.size
        np.matmul(below.T, above, out=gradient[:-1])
        gradient[-1] = above.sum(axis=0)
        if below is not inputs:
            yield CALL_OPS + len(inputs) * layer.size
            above = (above @ layer[:-1].T) * (below > 0)


@njit(cache=True, error_model="numpy")
def _adam(weights: Floats, gradient: Floats, mean: Floats, square: Floats, rate: float, decay: float) -> None:
    single = np.float32
    for i in range(len(weights)):
        # A dead unit's numbers would otherwise shrink to denormals, which are many times slower.
        moved = single(0.9) * mean[i] + single(0.1) * gradient[i]
        mean[i] = moved if abs(moved) > single(1e-20) else single(0)
        square[i] = max(single(0.999) * square[i] + single(0.001) * gradient[i] * gradient[i], single(1e-30))
        weight = weights[i] * single(1 - decay) - single(rate) * mean[i] / (np.sqrt(square[i]) + single(1e-8))
        weights[i] = weight if abs(weight) > single(1e-10) else single(0)
