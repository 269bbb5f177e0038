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
        network = cls(np.array(sizes, np.int64), _aligned_zeros(sum((a + 1) * b for a, b in pairwise(sizes))))
        for layer in network.layers()[:-1]:
            layer[:] = rng.uniform(-1, 1, layer.shape) / np.sqrt(len(layer) - 1)
        return network

    def layers(self) -> list[Floats]:
        """Views of the weights, each (inputs + 1, outputs)."""
        shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(self.sizes.tolist())]
        parts = np.split(self.weights, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _aligned_zeros(count: int) -> Floats:
    """Rows that start on a cache line are read a third faster."""
    spare = np.zeros(count + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:count]


class Shortcut(NamedTuple):
    """Makes passes near one input cheaper, and leaves them exact for all.

    relu(z) = z + relu(-z). For the first layer's units that fire at that input, the z terms add up to one
    small matrix and the relu(-z) terms are zero nearby, so hardly a row of the second layer is read.
    """

    signs: Floats  # -1 for those units, and 1 for the rest.
    through: Floats  # (inputs + 1, units of the second layer), the last row its biases.


@njit(cache=True, fastmath=FAST)
def shortcut_near(network: Network, inputs: Floats) -> Shortcut:
    first, second = _rows(network, 0), _rows(network, 1)
    sums, through = first[-1].copy(), np.zeros((len(first), second.shape[1]), np.float32)
    _add_rows(first, inputs.astype(np.float32), np.arange(len(inputs)), sums)
    through[-1] = second[-1]
    for i in range(len(first)):
        _add_rows(second, first[i], np.flatnonzero(sums > 0), through[i])
    return Shortcut(np.where(sums > 0, np.float32(-1), np.float32(1)), through)


@njit(cache=True, fastmath=FAST)
def forward(network: Network, shortcut: Shortcut, units: Floats) -> Floats:
    """Fill `units`, which starts with the input, with what `backward` needs. Returns the output."""
    sizes, unit = network.sizes, 0
    for layer in range(len(sizes) - 1):
        rows, below = _rows(network, layer), units[unit : unit + sizes[layer]]
        unit += sizes[layer]
        above, biased = units[unit : unit + sizes[layer + 1]], shortcut.through if layer == 1 else rows
        for j in range(len(above)):
            above[j] = biased[len(biased) - 1, j]
        if layer == 1:
            _add_rows(shortcut.through, units, np.arange(sizes[0]), above)
        _add_rows(rows, below, _active(below), above)
        if layer == 0:
            above *= shortcut.signs
        if layer < len(sizes) - 2:
            for j in range(len(above)):
                above[j] = max(above[j], np.float32(0))
    return units[unit:]


@njit(cache=True, fastmath=FAST)
def backward(network: Network, shortcut: Shortcut, units: Floats, by_output: Floats) -> Floats:
    """A cost's gradient by the input, from its gradient by the output and the `units` of a forward pass."""
    sizes, inputs = network.sizes, np.arange(network.sizes[0])
    unit, second = len(units) - sizes[-1], by_output.astype(np.float32)
    for layer in range(len(sizes) - 2, 1, -1):
        unit -= sizes[layer]
        second = _dot_rows(_rows(network, layer), _active(units[unit : unit + sizes[layer]]), second)
    first = _dot_rows(_rows(network, 1), _active(units[sizes[0] : unit]), second) * shortcut.signs
    return _dot_rows(_rows(network, 0), inputs, first) + _dot_rows(shortcut.through, inputs, second)


@njit(cache=True)
def predict(network: Network, inputs: Floats) -> Floats:
    units = np.empty(network.sizes.sum(), np.float32)
    units[: len(inputs)] = inputs
    return forward(network, shortcut_near(network, inputs), units)


@njit(cache=True)
def _rows(network: Network, layer: int) -> Floats:
    sizes, start = network.sizes, 0
    for earlier in range(layer):
        start += (sizes[earlier] + 1) * sizes[earlier + 1]
    rows, columns = sizes[layer] + 1, sizes[layer + 1]
    return network.weights[start : start + rows * columns].reshape(rows, columns)


@njit(cache=True)
def _active(values: Floats) -> Ints:
    active, count = np.empty(len(values), np.int64), 0
    for i in range(len(values)):
        active[count] = i  # No branch: which units fire is too irregular to predict.
        count += values[i] != 0
    return active[:count]


@njit(cache=True, fastmath=FAST)
def _add_rows(rows: Floats, scales: Floats, chosen: Ints, total: Floats) -> None:
    """Add the chosen rows, scaled, to `total`. Four at a time, to write it less often."""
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
    """Each chosen row's product with `vector`, and zero for the rest but the biases."""
    products = np.zeros(len(rows) - 1, np.float32)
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
