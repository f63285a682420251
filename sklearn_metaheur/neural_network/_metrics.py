"""Weighted classification metrics for a whole population at once.

Each takes the last layer's sums (candidate, row, output), the rows' class indices and
weights, and the positive class, which is None if there are more than two.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, softmax

from .._utils.types import Array


def compute_probabilities(sums: Array) -> Array:
    """Turn the last layer's sums into one probability per class, along the last axis."""
    if sums.shape[-1] > 1:
        return softmax(sums, axis=-1)
    positive = expit(sums)
    return np.concatenate([1 - positive, positive], axis=-1)


def compute_class_indices(sums: Array) -> Array:
    """Turn the last layer's sums into class indices."""
    return sums.argmax(axis=-1) if sums.shape[-1] > 1 else (sums[..., 0] > 0).astype(np.intp)


def _count_by_class(sums: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return each class's weight of true positives, of actual rows and of predicted rows."""
    count = len(sums)
    n_classes = max(2, sums.shape[-1])
    predicted = compute_class_indices(sums)
    cells = (predicted + n_classes * np.arange(count)[:, None]).ravel()

    def sum_by_prediction(values: Array) -> Array:
        return np.bincount(cells, values.ravel(), count * n_classes).reshape(count, n_classes)

    actual = np.bincount(y, weights, n_classes)
    return (
        sum_by_prediction((predicted == y) * weights),
        actual,
        sum_by_prediction(np.tile(weights, count)),
    )


def _divide_or_zero(numerator: Array, denominator: Array) -> Array:
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _compute_balanced_accuracy(
    sums: Array, y: Array, weights: Array, positive: int | None
) -> Array:
    true_positives, actual, _ = _count_by_class(sums, y, weights)
    return _divide_or_zero(true_positives, actual).sum(axis=1) / np.count_nonzero(actual)


def _compute_f1(sums: Array, y: Array, weights: Array, positive: int | None) -> Array:
    true_positives, actual, predicted = _count_by_class(sums, y, weights)
    scores = _divide_or_zero(2 * true_positives, actual + predicted)
    if positive is not None:
        return scores[:, positive]
    return scores.sum(axis=1) / np.count_nonzero(actual + predicted, axis=1)


def _compute_mcc(sums: Array, y: Array, weights: Array, positive: int | None) -> Array:
    true_positives, actual, predicted = _count_by_class(sums, y, weights / weights.sum())
    variances = (actual * (1 - actual)).sum() * (predicted * (1 - predicted)).sum(axis=1)
    variances[np.count_nonzero(predicted, axis=1) < 2] = 0
    return _divide_or_zero(
        true_positives.sum(axis=1) - (predicted * actual).sum(axis=1), np.sqrt(abs(variances))
    )


def _compute_binary_auc(scores: Array, is_positive: Array, weights: Array) -> Array:
    """Return the probability that a positive row outscores a negative one; ties count half."""
    order = scores.argsort(axis=1)
    ranked = np.take_along_axis(scores, order, axis=1)
    positives = (weights * is_positive)[order]
    negatives = (weights * ~is_positive)[order]
    is_new_value = np.diff(ranked, axis=1, prepend=-np.inf) > 0

    def sum_strictly_below(values: Array) -> Array:
        return np.maximum.accumulate((values.cumsum(axis=1) - values) * is_new_value, axis=1)

    margin = positives * sum_strictly_below(negatives) - negatives * sum_strictly_below(positives)
    return 0.5 + _divide_or_zero(margin.sum(axis=1), 2 * positives[0].sum() * negatives[0].sum())


def _compute_roc_auc(sums: Array, y: Array, weights: Array, positive: int | None) -> Array:
    if positive is not None:  # the area is the same for either class
        return _compute_binary_auc(sums[..., 0], y == 1, weights)
    scores = compute_probabilities(sums)
    return np.mean(
        [_compute_binary_auc(scores[..., k], y == k, weights) for k in np.unique(y)], axis=0
    )


METRICS: dict[str, Callable[[Array, Array, Array, int | None], Array]] = {
    "balanced_accuracy": _compute_balanced_accuracy,
    "f1": _compute_f1,
    "mcc": _compute_mcc,
    "roc_auc": _compute_roc_auc,
}
