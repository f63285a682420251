"""The L2 penalty on a population's active weights. It runs on the host for every device."""

import numpy as np

from .._utils.jit import kernel
from .._utils.types import Array
from .layout import Layout

_NO_GRADIENTS = np.empty((0, 0), np.float32)


def add_penalties(
    losses: Array, population: Array, layout: Layout, factor: float, gradients: Array | None = None
) -> None:
    """Add factor·‖active weights‖² to `losses`, and its gradient to any `gradients`."""
    widths = layout.compute_widths(population)
    gradients = _NO_GRADIENTS if gradients is None else gradients
    _add_penalties(losses, gradients, population, widths, layout.table, factor)


@kernel
def _add_penalties(
    losses: Array, gradients: Array, population: Array, widths: Array, table: Array, factor: float
) -> None:
    slope = np.float32(2 * factor)
    for i in range(len(population)):
        sizes = widths[min(i, len(widths) - 1)]
        for layer in range(len(table)):
            fan_in = table[layer, 0]
            is_contiguous = sizes[layer] == fan_in
            length = sizes[layer] * (sizes[layer + 1] if is_contiguous else 1)
            for unit in range(1 if is_contiguous else sizes[layer + 1]):
                start = table[layer, 1] + unit * fan_in
                weights = population[i, start : start + length]
                total = np.float32(0)
                for j in range(length):
                    total += weights[j] * weights[j]
                losses[i] += factor * total
                if len(gradients):
                    gradient = gradients[i, start : start + length]
                    for j in range(length):
                        gradient[j] += slope * weights[j]
