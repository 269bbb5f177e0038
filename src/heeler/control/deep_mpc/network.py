"""A ReLU perceptron in one flat array, with passes for a single input that skip its inactive units."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

from heeler.core.arrays import Floats, Ints

FAST = {"reassoc", "contract", "nsz"}  # Lets sums use vector units, and still carries NaN through.


class Network(NamedTuple):
    sizes: Ints  # Of the input, each hidden layer and the output.
    weights: Floats  # float32. For each layer: a row for each unit that feeds it, then a row of biases.

    @classmethod
    def untrained(cls, sizes: tuple[int, ...], rng: np.random.Generator) -> "Network":
        """Its last layer is zero, so that it starts by predicting no change and not a random one."""
        network = cls(np.array(sizes, np.int64), np.zeros(weight_count(sizes), np.float32))
        for layer in network.layers()[:-1]:
            layer[:] = rng.uniform(-1, 1, layer.shape) / np.sqrt(len(layer) - 1)
        return network

    def layers(self) -> list[Floats]:
        """Views of the weights, each (inputs + 1, outputs)."""
        shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(self.sizes.tolist())]
        parts = np.split(self.weights, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def weight_count(sizes: tuple[int, ...]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


@njit(cache=True, fastmath=FAST)
def forward(network: Network, units: Floats) -> Floats:
    """Fill `units`, which starts with the input, with every layer's values. Returns the output."""
    sizes, weights = network
    active = np.empty(sizes.max() + 1, np.int64)
    unit = weight = 0
    for layer in range(len(sizes) - 1):
        inputs, outputs = sizes[layer], sizes[layer + 1]
        rows = weights[weight : weight + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
        below, above = units[unit : unit + inputs], units[unit + inputs : unit + inputs + outputs]
        _add_rows(rows, below, active[: _list_active(below, active)], above)
        if layer < len(sizes) - 2:
            for j in range(outputs):
                above[j] = max(above[j], np.float32(0))
        unit, weight = unit + inputs, weight + rows.size
    return units[unit:]


@njit(cache=True, fastmath=FAST)
def backward(network: Network, units: Floats, by_output: Floats) -> Floats:
    """A cost's gradient by the input, from its gradient by the output and the `units` of a forward pass."""
    sizes, weights = network
    active = np.empty(sizes.max() + 1, np.int64)
    unit, weight, above = len(units) - sizes[-1], len(weights), by_output.astype(np.float32)
    for layer in range(len(sizes) - 2, -1, -1):
        inputs, outputs = sizes[layer], sizes[layer + 1]
        unit, weight = unit - inputs, weight - (inputs + 1) * outputs
        rows = weights[weight : weight + inputs * outputs].reshape(inputs, outputs)
        chosen = active[: _list_active(units[unit : unit + inputs], active)] if layer else np.arange(inputs)
        above = _dot_rows(rows, chosen, above)
    return above


@njit(cache=True)
def _list_active(values: Floats, active: Ints) -> int:
    count = 0
    for i in range(len(values)):
        active[count] = i  # No branch: which units fire is too irregular to predict.
        count += values[i] != 0
    return count


@njit(cache=True, fastmath=FAST)
def _add_rows(rows: Floats, scales: Floats, chosen: Ints, total: Floats) -> None:
    """The bias row plus the chosen rows, scaled. Four at a time, to write `total` less often."""
    for j in range(len(total)):
        total[j] = rows[len(rows) - 1, j]
    whole = len(chosen) - len(chosen) % 4
    for n in range(0, whole, 4):
        a, b, c, d = chosen[n], chosen[n + 1], chosen[n + 2], chosen[n + 3]
        of_a, of_b, of_c, of_d = scales[a], scales[b], scales[c], scales[d]
        for j in range(len(total)):
            total[j] += of_a * rows[a, j] + of_b * rows[b, j] + of_c * rows[c, j] + of_d * rows[d, j]
    for a in chosen[whole:]:
        of_a = scales[a]
        for j in range(len(total)):
            total[j] += of_a * rows[a, j]


@njit(cache=True, fastmath=FAST)
def _dot_rows(rows: Floats, chosen: Ints, vector: Floats) -> Floats:
    """Each chosen row's product with `vector`, and zero for the rest."""
    products = np.zeros(len(rows), np.float32)
    last = len(chosen) - 1
    for n in range(0, len(chosen), 4):
        a, b, c, d = chosen[n], chosen[min(n + 1, last)], chosen[min(n + 2, last)], chosen[min(n + 3, last)]
        of_a = of_b = of_c = of_d = np.float32(0)
        for j in range(len(vector)):
            of_a += rows[a, j] * vector[j]
            of_b += rows[b, j] * vector[j]
            of_c += rows[c, j] * vector[j]
            of_d += rows[d, j] * vector[j]
        products[a], products[b], products[c], products[d] = of_a, of_b, of_c, of_d
    return products
