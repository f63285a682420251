"""The calibration slope, the calibration intercept and the ratio of observed to expected."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_expit, logit

from ..._utils.types import Array
from .intervals import Interval, compute_log_limits
from .record import StudyRecord, make_design
from .scores import Design
from .uncertainty import estimate_from_folds, estimate_from_subjects

CALIBRATION_METRICS = "slope", "intercept", "observed_over_expected"
#: Keeps the logits of 0 and 1 finite, as in scikit-learn's `log_loss`.
_EPSILON = np.finfo(float).eps


class _Estimate(NamedTuple):
    value: float
    #: The first-order change in `value` that each prediction causes. They add up to 0.
    influences: Array


def compute_calibration(
    record: StudyRecord, name: str, class_index: int | None, confidence_level: float
) -> dict[str, Interval]:
    """Return the interval of each defined metric, from the predictions of all repeats.

    `class_index` is the class whose probability is assessed, or None for regression.
    """
    y, predicted, probabilities = record.pooled(name, range(len(record.test_indices)))
    is_binary = class_index is not None
    if is_binary:
        y = (y == class_index).astype(float)
        predicted = probabilities[:, class_index].clip(_EPSILON, 1 - _EPSILON)
    if not np.ptp(y):
        return {}
    design = make_design(record, class_index)
    rows = np.concatenate(record.test_indices)
    # With two outcomes, the subjects of the rarer one limit the degrees of freedom.
    row_weights = np.where(y, 1 - y.mean(), y.mean()) if is_binary else np.ones(len(y))
    weights = np.bincount(design.subjects[rows], row_weights) / row_weights.sum()
    x = logit(predicted) if is_binary else predicted
    # Predictions that differ only between fits, as a dummy's do, have no slope.
    fold_starts = np.cumsum(list(map(len, record.test_indices)))[:-1]
    is_constant = len(rows) > len(record.test_indices) and not any(
        map(np.ptp, np.split(x, fold_starts))
    )
    # No slope or intercept moves a probability of 0 or 1; only its clipped value would move.
    zero_count = is_binary * np.count_nonzero(predicted == _EPSILON)
    one_count = is_binary * np.count_nonzero(predicted == 1 - _EPSILON)
    has_slope = not is_constant and np.ptp(x) and zero_count + one_count < len(y)
    has_intercept = not is_binary or one_count < y.sum() < len(y) - zero_count
    estimates = [
        _estimate_slope(x, y, is_binary) if has_slope else None,
        _estimate_intercept(x, y, is_binary) if has_intercept else None,
        _estimate_ratio(predicted, y) if zero_count < len(y) else None,
    ]
    intervals = {}
    for metric, estimate in zip(CALIBRATION_METRICS, estimates, strict=True):
        if estimate is None:
            continue
        half_width = _compute_half_width(estimate.influences, design, weights, confidence_level)
        limits = estimate.value - half_width, estimate.value + half_width
        if metric == "observed_over_expected":
            limits = compute_log_limits(estimate.value, half_width)
        intervals[metric] = Interval(estimate.value, *limits)
    return intervals


def _estimate_slope(x: Array, y: Array, is_binary: bool) -> _Estimate | None:
    """Regress `y` on `x`. If `x` separates two outcomes, the slope is infinite, and undefined."""
    standardized = (x - x.mean()) / x.std()
    if not is_binary:
        slope = np.mean(standardized * y)
        fitted = y.mean() + slope * standardized
        variances = np.ones(len(y))
    elif x[y == 0].max() <= x[y == 1].min() or x[y == 1].max() <= x[y == 0].min():
        return None
    else:
        intercept, slope = _fit_logistic_regression(standardized, y)
        fitted = expit(intercept + slope * standardized)
        variances = fitted * (1 - fitted)
    centered = x - np.average(x, weights=variances)
    return _Estimate(slope / x.std(), centered * (y - fitted) / (variances @ centered**2))


def _fit_logistic_regression(x: Array, y: Array) -> Array:
    """Return the intercept and the slope of maximum likelihood."""
    columns = np.column_stack([np.ones(len(x)), x])

    def compute_loss(coefficients: Array) -> tuple[float, Array]:
        logits = columns @ coefficients
        return -log_expit((2 * y - 1) * logits).mean(), (expit(logits) - y) @ columns / len(y)

    return minimize(compute_loss, np.zeros(2), jac=True, tol=1e-10).x


def _estimate_intercept(x: Array, y: Array, is_binary: bool) -> _Estimate:
    """Return the shift of `x` that makes the mean prediction equal the mean outcome."""
    if not is_binary:
        shift = np.mean(y - x)
        return _Estimate(shift, (y - x - shift) / len(y))
    bracket = logit(y.mean()) - x.max() - 1, logit(y.mean()) - x.min() + 1
    shift = brentq(lambda value: np.mean(expit(x + value) - y), *bracket)
    fitted = expit(x + shift)
    return _Estimate(shift, (y - fitted) / (fitted @ expit(-x - shift)))


def _estimate_ratio(predicted: Array, y: Array) -> _Estimate | None:
    """Return observed over expected, which a target with negative values does not have."""
    if y.min() < 0 or predicted.sum() <= 0:
        return None
    ratio = y.sum() / predicted.sum()
    return _Estimate(ratio, (y - ratio * predicted) / predicted.sum())


def _compute_half_width(
    influences: Array, design: Design, weights: Array, confidence_level: float
) -> float:
    """Return the greater of the half-widths by subject and by fold.

    Stratified folds all have the same prevalence, so only the subjects show its variance.
    """
    subjects = design.subjects[np.concatenate(design.test_indices)]
    deviations = np.bincount(subjects, influences) / np.where(weights < 1, 1 - weights, 1)
    uncertainties = [estimate_from_subjects(deviations, weights)]
    if design.fold_count > 1:
        sizes = list(map(len, design.test_indices))
        fold_sums = np.bincount(np.repeat(np.arange(len(sizes)), sizes), influences)
        uncertainties.append(estimate_from_folds(len(sizes) * fold_sums, design))
    return max(uncertainty.compute_half_width(confidence_level) for uncertainty in uncertainties)
