"""How a network is written as a vector."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from .._utils.jit import kernel
from .._utils.types import Array


class Network(NamedTuple):
    """One array per layer, as in `MLPClassifier`."""

    coefs: list[Array]
    intercepts: list[Array]


class Layout:
    """All weights (layer by layer, unit by unit), then all biases, then any width genes.

    `sizes` counts the inputs, each hidden layer's units and the outputs. If the widths are
    searched, these are the largest ones. A hidden layer's gene then rounds to the number of
    its leading units that are active.
    """

    def __init__(self, sizes: Sequence[int], searches_widths: bool = False) -> None:
        self.sizes = list(sizes)
        self.searches_widths = searches_widths
        weight_offsets = [0, *accumulate(a * b for a, b in pairwise(sizes))]
        bias_offsets = list(accumulate(sizes[1:], initial=weight_offsets[-1]))
        self.weight_count = weight_offsets[-1]
        self.parameter_count = bias_offsets[-1]
        self.gene_count = self.parameter_count + (len(sizes) - 2 if searches_widths else 0)
        rows = list(zip(sizes, weight_offsets, bias_offsets, strict=True))[:-1]
        #: One row per layer: its fan-in, and the offsets of its weights and of its biases.
        self.table = np.array(rows, np.int64)
        self._full_widths = np.array([sizes], np.int64)

    def compute_widths(self, population: Array) -> Array:
        """Return each candidate's layer sizes, or one row if they cannot differ."""
        if not self.searches_widths:
            return self._full_widths
        widths = np.empty((len(population), len(self.sizes)), np.int64)
        _round_widths(widths, population, self._full_widths[0])
        return widths

    def compute_hidden_widths(self, vector: Array) -> list[int]:
        """Return one candidate's hidden widths."""
        if not self.searches_widths:
            return self.sizes[1:-1]
        return self.compute_widths(vector[None])[0, 1:-1].tolist()

    def decode(self, vector: Array) -> Network:
        """Return the active part of a candidate, in float64."""
        widths = self.compute_widths(vector[None])[0].tolist()
        return self.get_views(vector.astype(np.float64), widths)

    def encode(self, network: Network) -> Array:
        """Return the float32 vector of a network that is no wider than `sizes`."""
        vector = np.zeros(self.gene_count, np.float32)
        widths = [len(network.coefs[0]), *map(len, network.intercepts)]
        views = self.get_views(vector, widths)
        for i in range(len(self.table)):
            views.coefs[i][:] = network.coefs[i]
            views.intercepts[i][:] = network.intercepts[i]
        vector[self.parameter_count :] = widths[1 : 1 + self.gene_count - self.parameter_count]
        return vector

    def get_views(self, vector: Array, widths: list[int] | None = None) -> Network:
        """Return writable views of the layers, cut to `widths` if given."""
        views = Network([], [])
        shapes = pairwise(widths or self.sizes)
        for (input_count, unit_count), row in zip(shapes, self.table.tolist(), strict=True):
            fan_in, weight_offset, bias_offset = row
            weights = vector[weight_offset : weight_offset + unit_count * fan_in]
            views.coefs.append(weights.reshape(unit_count, fan_in)[:, :input_count].T)
            views.intercepts.append(vector[bias_offset : bias_offset + unit_count])
        return views


@kernel
def _round_widths(widths: Array, population: Array, sizes: Array) -> None:
    last = len(sizes) - 1
    for i in range(len(population)):
        widths[i, 0] = sizes[0]
        widths[i, last] = sizes[last]
        for layer in range(1, last):
            gene = population[i, layer - last] + 0.5
            widths[i, layer] = int(min(gene, sizes[layer])) if gene > 1 else 1
