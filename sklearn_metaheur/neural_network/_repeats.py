"""How many independent observations a merged row stands for.

Equal rows may be repeats, which discrete features produce by chance and which are evidence, or
copies, as from oversampling or a weight, which are none.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from .._utils.types import Array
from ._samples import WeightedSamples

#: A row counts at most this many times as often as independent columns would produce it.
_MAX_EXCESS_FREQUENCY = 3
_MAX_COUNT = 10**6
#: The largest count of the lightest row that is recovered from weights that are not integers.
_MAX_DENOMINATOR = 1000
_PROBE_ROW_COUNT = 8


def count_observations(samples: WeightedSamples) -> WeightedSamples:
    """Return `samples`, whose `counts` are those of its input rows, with the repeats alone."""
    weights = samples.weights
    if (weights == 1).all() and samples.counts.max() == 1:
        return samples
    _, cells, cell_sizes = np.unique(samples.feature_hashes[samples.index], False, True, True)
    # Copies share their target, so other targets prove that these features recur.
    is_recurring = cell_sizes[cells] > 1
    columns = list(samples.X.T)
    recurring_fraction = np.mean(cell_sizes > 1)
    if recurring_fraction and samples.targets.dtype.kind == "f":
        # Replicates of a measurement differ, so its value must also be able to recur by chance.
        columns += list(samples.targets.T)
        cells = np.arange(len(cells))
        cell_sizes = np.ones_like(cells)
        is_recurring = np.zeros(len(cells), bool)
    probabilities = _estimate_probabilities(samples, columns, cells)
    if not (is_recurring.any() or probabilities.any()):
        return replace(samples, counts=np.ones_like(samples.counts))
    counts = samples.counts.astype(float)
    classes = samples.classes
    # The probability that a new row falls into a known cell.
    coverage = max((probabilities / cell_sizes[cells]).sum(), np.mean(cell_sizes > 1))
    is_dense = _MAX_EXCESS_FREQUENCY * coverage >= 1
    if is_dense and not recurring_fraction and (weights == weights.round()).all():
        counts = weights  # the known cells' targets have never varied
    else:
        for label in np.unique(classes):  # a factor on a whole class is no evidence
            is_member = classes == label
            if (multiples := _divide_by_common_unit(weights[is_member])) is not None:
                counts[is_member] = multiples
        # More draws per row would have filled the empty cells, and varied the others' targets.
        filled = min(coverage, recurring_fraction) if is_recurring.any() else coverage
        max_mean_count = -np.log1p(-filled) / filled if filled < 1 - 1e-9 else np.inf
        if is_dense:
            for label in np.unique(classes):
                members = counts[classes == label]
                unit = np.clip(members.mean() / max_mean_count, 1, members.min())
                counts[classes == label] = members / unit
        else:
            mean_counts = np.bincount(classes, counts)[classes] / np.bincount(classes)[classes]
            counts /= np.maximum(mean_counts / max_mean_count, 1)
    counts = counts.clip(max=_MAX_COUNT)
    limits = np.where(is_recurring, np.inf, _MAX_EXCESS_FREQUENCY * counts.sum() * probabilities)
    return replace(samples, counts=np.minimum(counts + 1e-6, limits).clip(min=1).astype(np.int64))


def _estimate_probabilities(samples: WeightedSamples, columns: list[Array], cells: Array) -> Array:
    """Return the probability of each row's features if the columns were independent.

    A value that only one cell has is one of all the values that the column's resolution allows.
    All are 0 once no row can recur by chance.
    """
    fractions = samples.weights / samples.weights.sum()
    first_rows = np.unique(cells, return_index=True)[1]
    probabilities = np.ones(len(cells))
    for column in columns:
        levels, codes = np.unique(column[samples.index], return_inverse=True)
        frequencies = np.bincount(codes, fractions)
        if len(levels) > 2:
            gaps = np.diff(levels.astype(float))
            is_unique = np.bincount(codes[first_rows]) == 1
            frequencies[is_unique] *= gaps.min() / gaps.mean()
        probabilities *= frequencies[codes]
        if _MAX_EXCESS_FREQUENCY * probabilities.max() * _MAX_COUNT < 1:
            return np.zeros(len(cells))
    return probabilities


def _divide_by_common_unit(weights: Array) -> Array | None:
    """Return the smallest integers that are proportional to `weights`, or None if none are."""
    if (weights == weights.round()).all() and weights.max() < 2**53:
        return weights / np.gcd.reduce(weights.astype(np.int64))
    if weights.max() > _MAX_COUNT * weights.min():
        return None
    ratios = weights / weights.min()
    for _ in range(_PROBE_ROW_COUNT):
        errors = abs(ratios - ratios.round()) / ratios
        if errors.max() < 1e-11:
            return ratios.round()
        ratios *= Fraction(ratios[errors.argmax()]).limit_denominator(_MAX_DENOMINATOR).denominator
        if ratios.min() > _MAX_DENOMINATOR:
            break
    return None
