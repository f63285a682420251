"""Training rows in a canonical form.

A search that only compares losses turns any rounding difference into another model. Rows
are therefore merged and ordered by content before anything is summed, which makes a fit
the same, bit for bit, for shuffled rows and for repeated rows against integer weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._utils.jit import kernel
from .._utils.row_blocks import iter_indexed_rows, iter_row_blocks
from .._utils.types import Array

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_MAX_LEVEL_COUNT = 10
_MIN_COVERAGE = 0.95
# A continuous column shows in this many rows, without sorting all of them.
_PROBE_ROW_COUNT = 64


@dataclass(frozen=True)
class WeightedSamples:
    """The rows `index` of `X` and `targets`, which are both 2-D, with their weights."""

    X: Array
    targets: Array
    #: For each row of `X`, its group or else a hash of its features. No split divides one.
    clusters: Array
    index: Array
    weights: Array

    def __getitem__(self, selection: Array) -> Self:
        return self._replace_rows(self.index[selection], self.weights[selection])

    def scale_weights(self, factors: Array) -> Self:
        """Return these rows with their weights multiplied."""
        return self._replace_rows(self.index, self.weights * factors)

    def normalize_weights(self) -> Self:
        """Scale the weights to a mean of 1, and round away what their scale left in them."""
        weights = self.weights / self.weights.max()
        weights = (weights / weights.mean()).astype(np.float32).astype(np.float64)
        return self._replace_rows(self.index, np.maximum(weights, np.finfo(np.float32).tiny))

    @property
    def y(self) -> Array:
        """The selected rows' targets."""
        return self.targets.take(self.index, axis=0)

    def _replace_rows(self, index: Array, weights: Array) -> Self:
        return type(self)(self.X, self.targets, self.clusters, index, weights)


def deduplicate_rows(
    X: Array, targets: Array, weights: Array, groups: Array | None
) -> WeightedSamples:
    """Drop rows of zero weight, merge duplicates, and order the rest by their hash."""
    feature_hashes = _hash_rows(X, 0)
    labels = targets if groups is None else np.column_stack([targets, groups])
    index = weights.nonzero()[0]
    hashes = (feature_hashes + _hash_rows(labels, X.shape[1]))[index]
    order = hashes.argsort()
    index = index[order]
    hashes = hashes[order]
    weights = weights[index]
    repeats = (hashes[1:] == hashes[:-1]).nonzero()[0] + 1
    if len(repeats):
        is_first = np.ones(len(index), bool)
        for block in iter_row_blocks(len(repeats), X.shape[1]):
            row = index[repeats[block]]
            previous = index[repeats[block] - 1]
            differs = [(part[row] != part[previous]).any(axis=1) for part in (X, labels)]
            is_first[repeats[block]] = np.any(differs, axis=0)
        index = index[is_first]
        weights = np.add.reduceat(weights, is_first.nonzero()[0])
    return WeightedSamples(X, targets, feature_hashes if groups is None else groups, index, weights)


def is_exhaustive(samples: WeightedSamples, columns: Array) -> bool:
    """Return whether the features have few levels, and nearly all their combinations occur.

    Such a table is a list of cell frequencies, whose true sample size the merged rows hide.
    """
    cells = np.zeros(len(samples.index), np.int64)
    cell_count = 1
    for codes in _iter_discrete_features(samples, columns):
        if codes is None:
            return False
        level_count = codes.max() + 1
        cell_count *= level_count
        if cell_count * _MIN_COVERAGE > len(cells):
            return False
        cells = cells * level_count + codes
    return bool(len(np.unique(cells)) >= _MIN_COVERAGE * cell_count)


def _iter_discrete_features(samples: WeightedSamples, columns: Array) -> Iterator[Array | None]:
    """Yield each feature's level per row, or None if it has too many levels.

    Adjacent two-level columns that are never high together are one one-hot feature.
    """
    one_hot_codes = np.zeros(len(samples.index), np.int64)
    for column in columns:
        if len(np.unique(samples.X[samples.index[:_PROBE_ROW_COUNT], column])) > _MAX_LEVEL_COUNT:
            yield None
        levels, codes = np.unique(samples.X[samples.index, column], return_inverse=True)
        if len(levels) > 2:
            yield codes if len(levels) <= _MAX_LEVEL_COUNT else None
            continue
        if one_hot_codes @ codes:
            yield one_hot_codes - one_hot_codes.min()
            one_hot_codes = np.zeros_like(codes)
        one_hot_codes += (one_hot_codes.max() + 1) * codes
        if one_hot_codes.max() - one_hot_codes.min() >= _MAX_LEVEL_COUNT:
            yield None
    yield one_hot_codes - one_hot_codes.min()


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
