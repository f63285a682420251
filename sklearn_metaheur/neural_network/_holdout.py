"""Splits of the training rows: for early stopping, and for choosing the penalty."""

from dataclasses import replace

import numpy as np

from .._utils.types import Array
from ._samples import WeightedSamples

_MIN_SPLIT_CLASS_SIZE = 3


def _stratify_clusters(classes: Array, clusters: Array) -> Array:
    """Return each cluster's stratum: the rank, by size, of the rarest class that it holds."""
    class_sizes = np.bincount(classes)
    ranks = class_sizes.argsort(kind="stable").argsort()
    strata = np.full(clusters.max() + 1, len(class_sizes))
    np.minimum.at(strata, clusters, ranks[classes])
    return strata


def _get_clusters(samples: WeightedSamples) -> Array:
    """Return a code per row that no split divides: its group, or else its own index."""
    return (
        np.arange(len(samples.index)) if samples.groups is None else samples.groups[samples.index]
    )


def _distribute_repeats(
    samples: WeightedSamples, fractions: list[float], rng: np.random.Generator
) -> tuple[WeightedSamples, Array]:
    """Give each observation of a repeated row to a random part, as if the rows differed.

    Returns the rows, and each one's part, which is -1 for those that remain to be assigned.
    """
    is_single = (samples.counts == 1) | (samples.groups is not None)
    single_rows = is_single.nonzero()[0]
    if is_single.all():
        return samples, np.full(len(single_rows), -1)
    part_counts = rng.multinomial(samples.counts[~is_single], fractions)
    repeats, parts = part_counts.nonzero()
    samples = samples[np.r_[single_rows, (~is_single).nonzero()[0][repeats]]]
    counts = np.r_[samples.counts[: len(single_rows)], part_counts[repeats, parts]]
    samples = replace(samples, weights=samples.weights * counts / samples.counts, counts=counts)
    return samples, np.r_[np.full(len(single_rows), -1), parts]


def split_validation_rows(
    samples: WeightedSamples, fraction: float, rng: np.random.Generator
) -> tuple[Array, WeightedSamples]:
    """Return a stratified mask of validation rows, with each group on one side, and the rows.

    Every class stays in training. Whole groups give uneven splits, so the weights on each
    side are rescaled to give its classes the proportions that they have in the whole.
    """
    samples, parts = _distribute_repeats(samples, [fraction, 1 - fraction], rng)
    classes = samples.classes
    clusters = _get_clusters(samples)
    cluster_sizes = np.bincount(clusters)
    strata = _stratify_clusters(classes, clusters)
    is_held_out = np.bincount(clusters, parts == 0) > 0
    strata[clusters[parts >= 0]] = -1
    for stratum in np.unique(strata[clusters[parts < 0]]):
        members = rng.permutation((strata == stratum).nonzero()[0])
        sizes = cluster_sizes[members].cumsum()
        if len(members) > 1 and sizes[-1] >= _MIN_SPLIT_CLASS_SIZE:
            is_held_out[members[: abs(sizes[:-1] - fraction * sizes[-1]).argmin() + 1]] = True
    class_weights = np.bincount(classes, samples.weights)
    training_sizes = np.bincount(classes[~is_held_out[clusters]], minlength=len(class_weights))
    is_missing_from_training = training_sizes == 0
    is_held_out[clusters[is_missing_from_training[classes]]] = False
    if not is_held_out.any():
        raise ValueError(
            "early_stopping=True found nothing to hold out: no class has at least "
            f"{_MIN_SPLIT_CLASS_SIZE} distinct rows in two or more groups."
        )
    is_validation = is_held_out[clusters]
    factors = np.empty(len(classes))
    for side in is_validation, ~is_validation:
        side_weights = np.bincount(classes[side], samples.weights[side])
        factors[side] = (class_weights * np.average(side, weights=samples.counts))[
            classes[side]
        ] / side_weights[classes[side]]
    return is_validation, samples.scale_weights(factors)


def assign_folds(
    samples: WeightedSamples, fold_count: int, rng: np.random.Generator
) -> tuple[WeightedSamples, Array] | None:
    """Return the rows and their stratified folds, with each group in one.

    Return None if the classes that occur in two or more clusters are too few to learn from.
    """
    samples, parts = _distribute_repeats(samples, [1 / fold_count] * fold_count, rng)
    classes = samples.classes
    # Numbered by first appearance, so that no code is unused.
    _, first_rows, codes = np.unique(_get_clusters(samples), True, True)
    clusters = first_rows.argsort().argsort()[codes]
    class_count = classes.max() + 1
    cluster_counts = np.bincount(np.unique(clusters * class_count + classes) % class_count)
    if np.count_nonzero(cluster_counts > 1) < min(2, class_count):
        return None
    strata = _stratify_clusters(classes, clusters)
    strata[clusters[parts >= 0]] = -1
    order = np.lexsort((rng.permutation(len(strata)), strata))
    folds = np.where(parts >= 0, parts, (order.argsort() % fold_count)[clusters])
    return samples, np.unique(folds, return_inverse=True)[1]
