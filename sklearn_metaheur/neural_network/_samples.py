"""Training rows in a canonical form.

A search that only compares losses turns any rounding difference into another model. Rows
are therefore merged and ordered by content before anything is summed, which makes a fit
the same, bit for bit, for shuffled rows and for repeated rows against integer weights.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._utils.jit import kernel
from .._utils.row_blocks import iter_indexed_rows, iter_row_blocks
from .._utils.types import Array

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_TINY_WEIGHT = np.finfo(np.float32).tiny


@dataclass(frozen=True)
class WeightedSamples:
    """The rows `index` of `X` and `targets`, which are both 2-D, with their weights."""

    X: Array
    targets: Array
    #: These three have an entry for each row of `X`. No split divides a group.
    strata: Array
    groups: Array | None
    feature_hashes: Array
    index: Array
    weights: Array
    #: The number of observations behind each weight.
    counts: Array

    def __getitem__(self, selection: Array) -> Self:
        return replace(
            self,
            index=self.index[selection],
            weights=self.weights[selection],
            counts=self.counts[selection],
        )

    def scale_weights(self, factors: Array) -> Self:
        """Return these rows with their weights multiplied."""
        return replace(self, weights=self.weights * factors)

    def normalize_weights(self) -> Self:
        """Scale the weights to 1 per observation, and round away what their scale left in them."""
        weights = self.weights / self.weights.max()
        weights = (weights / (weights.sum() / self.counts.sum())).astype(np.float32)
        return replace(self, weights=np.maximum(weights, _TINY_WEIGHT).astype(np.float64))

    def compute_effective_count(self) -> float:
        """Return Kish's effective number of observations."""
        fractions = self.weights / self.weights.sum()
        return float(1 / (fractions**2 / self.counts).sum())

    @property
    def y(self) -> Array:
        """The selected rows' targets."""
        return self.targets.take(self.index, axis=0)

    @property
    def classes(self) -> Array:
        """The selected rows' strata."""
        return self.strata[self.index]


def deduplicate_rows(
    X: Array, targets: Array, weights: Array, groups: Array | None, strata: Array | None = None
) -> WeightedSamples:
    """Drop rows of zero weight, merge duplicates, and order the rest by their hash.

    `strata` are the classes by which splits are stratified, if any.
    """
    feature_hashes = _hash_rows(X, 0)
    labels = targets if groups is None else np.column_stack([targets, groups])
    index = weights.nonzero()[0]
    hashes = (feature_hashes + _hash_rows(labels, X.shape[1]))[index]
    order = hashes.argsort()
    index = index[order]
    hashes = hashes[order]
    weights = weights[index]
    counts = np.ones(len(index), np.int64)
    repeats = (hashes[1:] == hashes[:-1]).nonzero()[0] + 1
    if len(repeats):
        is_first = np.ones(len(index), bool)
        for block in iter_row_blocks(len(repeats), X.shape[1]):
            row = index[repeats[block]]
            previous = index[repeats[block] - 1]
            differs = [(part[row] != part[previous]).any(axis=1) for part in (X, labels)]
            is_first[repeats[block]] = np.any(differs, axis=0)
        index = index[is_first]
        weights, counts = (np.add.reduceat(v, is_first.nonzero()[0]) for v in (weights, counts))
    strata = np.zeros(len(X), np.intp) if strata is None else strata
    return WeightedSamples(X, targets, strata, groups, feature_hashes, index, weights, counts)


def _hash_rows(values: Array, first_column: int) -> Array:
    """Hash each row as a sum over its columns, which are numbered from `first_column`."""
    hashes = np.empty(len(values), np.uint64)
    for block, rows, _ in iter_indexed_rows(values, np.arange(len(values))):
        _sum_word_hashes(hashes[block], rows, first_column)
    return hashes


@kernel
def _sum_word_hashes(hashes: Array, rows: Array, first_column: int) -> None:
    half = np.uint64(32)
    minus_zero = np.uint64(2**63)
    for i in range(len(rows)):
        total = np.uint64(0)
        for j in range(rows.shape[1]):
            bits = np.float64(rows[i, j]).view(np.uint64)
            word = np.uint64(0) if bits == minus_zero else bits
            word = (word ^ (word >> half)) * _GOLDEN_RATIO + np.uint64(first_column + j)
            word = (word ^ (word >> half)) * _GOLDEN_RATIO
            total += word ^ (word >> half)
        hashes[i] = total
