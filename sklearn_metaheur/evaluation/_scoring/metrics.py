"""Metrics as functions of sums over rows.

`RowStatistics` maps a repeat's predictions to an array of shape (n_rows, n_statistics, n_columns).
Its sums over any rows give their score, and a subtraction leaves out a fold or a group. That keeps
the jackknife linear in the number of rows, where `sklearn.metrics` would make it quadratic.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ..._utils.validation import check_choice

#: Denominators are counts, or weights of at least 1 / n_rows. Anything smaller is rounding error.
_MIN_DENOMINATOR = 1e-11


class Predictions(NamedTuple):
    """The output of one repeat's fits on their test rows."""

    y: Array
    predicted: Array
    probabilities: Array | None
    decision_values: Array | None
    #: ROC AUC pairs the rows of one fold, except those that share a code in `pair_groups`.
    folds: Array
    pair_groups: Array | None


class Target(NamedTuple):
    """What the row statistics need to know of the whole study."""

    #: All class indices, and those that a score averages: the positive class, or all.
    classes: Array
    scored_classes: Array
    #: The mean and the deviation of a regression target.
    mean: float = 0.0
    scale: float = 1.0


RowStatistics = Callable[[Predictions, Target], Array]


def divide(numerators: Array, denominators: Array) -> Array:
    """Return the ratios, with NaN where the denominator is 0."""
    return numerators / np.where(denominators > _MIN_DENOMINATOR, denominators, np.nan)


def average_defined(values: Array, axis: int = -1) -> Array:
    """Return the mean of the values that are not NaN, or NaN without a warning."""
    return divide(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def _get_mean_ratio(sums: Array, ratios: Array) -> Array:
    return average_defined(ratios)


@dataclass(frozen=True)
class Metric:
    """A score, by default the mean over the columns of statistic 1 divided by statistic 0."""

    compute_statistics: RowStatistics
    #: Maps the sums and the columns' ratios to the score.
    combine: Callable[[Array, Array], Array] = _get_mean_ratio
    is_greater_better: bool = True
    bounds: tuple[float, float] = (0, 1)

    def compute_score(self, sums: Array, full_sums: Array | None = None) -> Array:
        """Score sums of shape (..., n_statistics, n_columns).

        A column without rows is left out, or takes its ratio from `full_sums` if given.
        """
        ratios = divide(sums[..., 1, :], sums[..., 0, :])
        if full_sums is not None:
            ratios = np.where(np.isnan(ratios), divide(full_sums[1], full_sums[0]), ratios)
        return self.combine(sums, ratios)


def _stack(*statistics: Array | float) -> Array:
    return np.stack(np.broadcast_arrays(*statistics), axis=1)


def _make_rate_statistics(select: Callable[[Array, Array], tuple[Array, Array]]) -> RowStatistics:
    """`select` maps the true and predicted class indicators to a denominator and a numerator."""

    def compute_statistics(rows: Predictions, target: Target) -> Array:
        classes = target.scored_classes
        return _stack(*select(rows.y[:, None] == classes, rows.predicted[:, None] == classes))

    return compute_statistics


def _compute_accuracy_statistics(rows: Predictions, target: Target) -> Array:
    return _stack(True, (rows.y == rows.predicted)[:, None])


def _compute_confusion_statistics(rows: Predictions, target: Target) -> Array:
    is_true = rows.y[:, None] == target.classes
    is_predicted = rows.predicted[:, None] == target.classes
    return _stack(is_true, is_true & is_predicted, is_predicted)


def _compute_balanced_accuracy(sums: Array, recalls: Array) -> Array:
    return np.where((~np.isnan(recalls)).sum(axis=-1) > 1, average_defined(recalls), np.nan)


def _compute_mcc(sums: Array, recalls: Array) -> Array:
    """Return Gorodkin's R_K, which is 0 for a constant prediction, as in scikit-learn."""
    true_counts, correct_counts, predicted_counts = np.moveaxis(sums, -2, 0)
    row_count = true_counts.sum(axis=-1)
    covariance = correct_counts.sum(axis=-1) * row_count - (true_counts * predicted_counts).sum(-1)
    true_variance = row_count**2 - (true_counts**2).sum(axis=-1)
    predicted_variance = row_count**2 - (predicted_counts**2).sum(axis=-1)
    correlation = divide(covariance, np.sqrt(true_variance * np.maximum(predicted_variance, 1)))
    return correlation.clip(-1, 1)


def _compute_auc_statistics(rows: Predictions, target: Target) -> Array:
    """Return DeLong's placement values, in one column per class and side (the class, the rest).

    A column's weights add up to 1 in each fold that has a pair, so pooling averages their AUCs.
    """
    scores = rows.decision_values if rows.probabilities is None else rows.probabilities
    statistics = np.zeros((len(rows.y), 2, 2 * len(target.scored_classes)))
    if scores is None:
        return statistics
    for index, label in enumerate(target.scored_classes):
        ranks = np.unique(scores[:, label], return_inverse=True)[1]
        is_positive = rows.y == label
        counts = _count_pairs(ranks, is_positive, rows.folds)
        if rows.pair_groups is not None:
            blocks = rows.pair_groups * (rows.folds.max() + 1) + rows.folds
            counts -= _count_pairs(ranks, is_positive, blocks)
        pair_counts = np.bincount(rows.folds, counts[:, 0] * is_positive)[rows.folds]
        columns = 2 * index + ~is_positive
        statistics[np.arange(len(ranks)), :, columns] = counts / pair_counts.clip(min=1)[:, None]
    statistics[np.isin(rows.folds, rows.folds[np.isnan(scores).any(axis=1)])] = np.nan
    return statistics


def _count_pairs(ranks: Array, is_positive: Array, blocks: Array) -> Array:
    """Return each row's number of pairs with the other side of its block, and of concordant ones.

    A tie counts as half a concordant pair.
    """
    offsets = blocks.astype(np.int64) * len(ranks)
    counts = np.empty((len(ranks), 2))
    for is_member, side_ranks in (is_positive, ranks), (~is_positive, len(ranks) - 1 - ranks):
        keys = offsets + side_ranks
        others = np.sort(keys[~is_member])
        starts = others.searchsorted(offsets[is_member])
        counts[is_member, 0] = others.searchsorted(offsets[is_member] + len(ranks)) - starts
        members = keys[is_member]
        double_ranks = others.searchsorted(members) + others.searchsorted(members, "right")
        counts[is_member, 1] = double_ranks / 2 - starts
    return counts


def _compute_brier_statistics(rows: Predictions, target: Target) -> Array:
    if rows.probabilities is None:
        return np.zeros((len(rows.y), 2, 1))
    classes = target.scored_classes
    errors = rows.probabilities[:, classes] - (rows.y[:, None] == classes)
    return _stack(1.0, (errors**2).sum(axis=1, keepdims=True))


def _compute_absolute_errors_statistics(rows: Predictions, target: Target) -> Array:
    return _stack(1.0, abs(rows.predicted - rows.y)[:, None])


def _compute_squared_errors_statistics(rows: Predictions, target: Target) -> Array:
    return _stack(1.0, (rows.predicted - rows.y)[:, None] ** 2)


def _compute_rmse(sums: Array, mean_squares: Array) -> Array:
    return np.sqrt(mean_squares[..., 0].clip(min=0))


def _compute_r2_statistics(rows: Predictions, target: Target) -> Array:
    errors = (rows.predicted - rows.y)[:, None] / target.scale
    y = (rows.y[:, None] - target.mean) / target.scale
    return _stack(1.0, errors**2, y, y**2)


def _compute_r2(sums: Array, mean_squares: Array) -> Array:
    row_count, _, y_sum, y_square_sum = np.moveaxis(sums[..., 0], -1, 0)
    variance = divide(y_square_sum, row_count) - divide(y_sum, row_count) ** 2
    return 1 - divide(mean_squares[..., 0], variance)


CLASSIFICATION_METRICS = {
    "sensitivity": Metric(_make_rate_statistics(lambda true, predicted: (true, true & predicted))),
    "specificity": Metric(
        _make_rate_statistics(lambda true, predicted: (~true, ~true & ~predicted))
    ),
    "accuracy": Metric(_compute_accuracy_statistics),
    "balanced_accuracy": Metric(_compute_confusion_statistics, _compute_balanced_accuracy),
    "roc_auc": Metric(_compute_auc_statistics),
    "ppv": Metric(_make_rate_statistics(lambda true, predicted: (predicted, true & predicted))),
    "npv": Metric(_make_rate_statistics(lambda true, predicted: (~predicted, ~true & ~predicted))),
    "f1": Metric(
        _make_rate_statistics(lambda true, predicted: (true / 2 + predicted / 2, true & predicted))
    ),
    "mcc": Metric(_compute_confusion_statistics, _compute_mcc, bounds=(-1, 1)),
    "brier": Metric(_compute_brier_statistics, is_greater_better=False),
}
REGRESSION_METRICS = {
    "r2": Metric(_compute_r2_statistics, _compute_r2, bounds=(-np.inf, 1)),
    "rmse": Metric(
        _compute_squared_errors_statistics,
        _compute_rmse,
        is_greater_better=False,
        bounds=(0, np.inf),
    ),
    "mae": Metric(_compute_absolute_errors_statistics, is_greater_better=False, bounds=(0, np.inf)),
}
METRICS = CLASSIFICATION_METRICS | REGRESSION_METRICS
DEFAULT_CLASSIFICATION_METRICS = tuple(CLASSIFICATION_METRICS)[:5]
#: The metrics that are defined for one class against the rest.
CLASS_METRICS = "sensitivity", "specificity", "roc_auc", "ppv", "npv", "f1", "brier"
#: Fields of `Fit` that tables treat like metrics. Lower is better.
FIT_METRICS = "loss", "fit_time"


def is_greater_better(metric: str) -> bool:
    """Return False for errors, losses and times, and True for the other metrics."""
    check_choice(metric, "metric", [*METRICS, *FIT_METRICS])
    return metric in METRICS and METRICS[metric].is_greater_better
