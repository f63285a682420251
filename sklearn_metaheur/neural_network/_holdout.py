"""Splits of the training rows: for early stopping, and for choosing the penalty."""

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


def split_validation_rows(
    samples: WeightedSamples,
    classes: Array,
    groups: Array | None,
    fraction: float,
    rng: np.random.Generator,
) -> tuple[Array, WeightedSamples]:
    """Return a stratified mask of validation rows, with each group on one side, and the rows.

    Every class stays in training. Whole groups give uneven splits, so the weights on each
    side are rescaled to give its classes the proportions that they have in the whole.
    """
    clusters = np.arange(len(classes)) if groups is None else groups[samples.index]
    cluster_sizes = np.bincount(clusters)
    strata = _stratify_clusters(classes, clusters)
    is_held_out = np.zeros(len(cluster_sizes), bool)
    for stratum in np.unique(strata[clusters]):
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
        factors[side] = (class_weights * side.mean())[classes[side]] / side_weights[classes[side]]
    return is_validation, samples.scale_weights(factors)


def assign_folds(
    samples: WeightedSamples, classes: Array, max_fold_count: int, rng: np.random.Generator
) -> Array | None:
    """Return each row's stratified fold, with each cluster in one.

    Return None if the classes that two or more clusters hold are too few to learn from.
    """
    # Numbered by first appearance, which does not depend on the order of the user's rows.
    _, first_rows, codes = np.unique(samples.clusters[samples.index], True, True)
    clusters = first_rows.argsort().argsort()[codes]
    class_count = classes.max() + 1
    cluster_counts = np.bincount(np.unique(clusters * class_count + classes) % class_count)
    if np.count_nonzero(cluster_counts > 1) < min(2, class_count):
        return None
    strata = _stratify_clusters(classes, clusters)
    order = np.lexsort((rng.permutation(len(strata)), strata))
    return (order.argsort() % max_fold_count)[clusters]
