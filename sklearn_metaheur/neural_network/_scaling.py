"""Between raw values and the standardized ones that the search sees."""

from typing import NamedTuple

import numpy as np

from .._backends.layout import Network
from .._backends.loss import ColumnStatistics
from .._utils.jit import kernel
from .._utils.row_blocks import iter_indexed_rows
from .._utils.types import Array
from ._samples import WeightedSamples

# A column whose deviation is below this fraction of its mean varies by rounding alone.
_MIN_RELATIVE_DEVIATION = 1e-14
# Larger values could overflow float32 sums.
_MAX_UNSCALED_VALUE = 1e15


def make_identity_statistics(column_count: int) -> ColumnStatistics:
    """Use all columns as they are."""
    return ColumnStatistics(np.zeros(column_count), np.ones(column_count), np.arange(column_count))


def compute_statistics(
    values: Array, samples: WeightedSamples, standardize: bool, name: str
) -> ColumnStatistics:
    """Find the weighted mean and deviation of each column; constant ones are unused."""
    origin = values[samples.index[0]].astype(np.float64)  # sums about it lose no digits
    fractions = samples.weights / samples.weights.sum()
    first, second = np.zeros((2, len(origin)))
    for block, rows, index in iter_indexed_rows(values, samples.index):
        _add_moments(first, second, rows, index, origin, fractions[block])
    with np.errstate(over="ignore", invalid="ignore"):
        mean = origin + first
        deviation = np.sqrt(np.maximum(second - first**2, 0))
    varies = deviation > _MIN_RELATIVE_DEVIATION * abs(mean)
    size = deviation if standardize else np.where(varies, deviation + abs(mean), deviation)
    if not size.max() < (np.inf if standardize else _MAX_UNSCALED_VALUE):
        hint = "Rescale it." if standardize else "Rescale it, or use standardize=True."
        raise ValueError(f"Column {size.argmax()} of {name} is too large to train on. {hint}")
    if standardize:
        return ColumnStatistics(mean, np.where(varies, deviation, 1), varies.nonzero()[0])
    return ColumnStatistics(np.where(varies, 0, mean), np.ones(len(mean)), varies.nonzero()[0])


class Scaling(NamedTuple):
    """The statistics of a network's inputs and of its outputs."""

    inputs: ColumnStatistics
    outputs: ColumnStatistics

    def convert_to_raw(self, network: Network) -> Network:
        """Return the same function, from and to raw values."""
        inputs, outputs = self
        coefs = list(network.coefs)
        intercepts = list(network.intercepts)
        coefs[0] = np.zeros((len(inputs.mean), len(intercepts[0])))
        coefs[0][inputs.used] = network.coefs[0] / inputs.scale[inputs.used, None]
        intercepts[0] = intercepts[0] - np.einsum("i,ij->j", inputs.mean, coefs[0])
        scale = np.zeros(len(outputs.mean))  # a constant target is predicted exactly
        scale[outputs.used] = outputs.scale[outputs.used]
        coefs[-1] = coefs[-1] * scale
        intercepts[-1] = intercepts[-1] * scale + outputs.mean
        return Network([np.ascontiguousarray(c) for c in coefs], [b.copy() for b in intercepts])

    def convert_from_raw(self, network: Network) -> Network:
        """Undo `convert_to_raw`."""
        inputs, outputs = self
        coefs = list(network.coefs)
        intercepts = list(network.intercepts)
        intercepts[0] = intercepts[0] + np.einsum("i,ij->j", inputs.mean, coefs[0])
        coefs[0] = (coefs[0] * inputs.scale[:, None])[inputs.used]
        coefs[-1] = coefs[-1] / outputs.scale
        intercepts[-1] = (intercepts[-1] - outputs.mean) / outputs.scale
        return Network(coefs, intercepts)


@kernel
def _add_moments(
    first: Array, second: Array, rows: Array, index: Array, origin: Array, weights: Array
) -> None:
    for i in range(len(index)):
        row = rows[index[i]]
        weight = weights[i]
        for j in range(len(origin)):
            offset = row[j] - origin[j]
            first[j] += weight * offset
            second[j] += weight * offset * offset
