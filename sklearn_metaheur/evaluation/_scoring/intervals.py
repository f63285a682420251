"""Confidence intervals from the leave-one-subject-out jackknife."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from ..._utils.types import Array
from .metrics import REGRESSION_METRICS
from .scores import Scores, compute_degrees_of_freedom


class Interval(NamedTuple):
    """A mean score and its confidence limits."""

    estimate: float
    lower: float
    upper: float


class VarianceEstimate(NamedTuple):
    variance: float
    degrees_of_freedom: float
    #: Kish's effective number of subjects.
    subject_count: float


def compute_interval(scores: Scores, subjects: Array, confidence_level: float) -> Interval:
    """Return the interval of a mean score, with `subjects` as the sampling units."""
    estimate = scores.mean
    if np.isnan(estimate):
        return Interval(np.nan, np.nan, np.nan)
    variance_estimate = _estimate_variance(scores, subjects)
    quantile = (1 + confidence_level) / 2
    if scores.metric_name == "r2":
        lower, upper = _compute_error_limits(1 - estimate, variance_estimate, quantile)
        return Interval(estimate, 1 - upper, 1 - lower)
    if scores.metric_name in REGRESSION_METRICS:
        power = 2 if scores.metric_name == "rmse" else 1
        return Interval(
            estimate, *_compute_error_limits(estimate, variance_estimate, quantile, power=power)
        )

    minimum = -1 if scores.metric_name == "mcc" else 0
    is_multiclass = len(scores.design.target.scored_classes) > 1
    span = (2 if scores.metric_name == "brier" and is_multiclass else 1) - minimum
    proportion = float(np.clip((estimate - minimum) / span, 0, 1))
    variance_estimate = variance_estimate._replace(variance=variance_estimate.variance / span**2)
    lower = _compute_lower_limit(proportion, variance_estimate, quantile)
    upper = 1 - _compute_lower_limit(1 - proportion, variance_estimate, quantile)
    if scores.metric_name == "brier":  # squared errors are more skewed than counts
        upper = np.clip(_compute_error_limits(proportion, variance_estimate, quantile)[1], upper, 1)
    return Interval(
        estimate, min(minimum + span * lower, estimate), max(minimum + span * upper, estimate)
    )


def _estimate_variance(scores: Scores, subjects: Array) -> VarianceEstimate:
    deviations, weights = scores.compute_influence(subjects)
    df = compute_degrees_of_freedom(weights)
    variance = (deviations**2).sum() * df / (df + 1)
    # Half of the training variance keeps the simulated coverage closest to its nominal level.
    variance += scores.estimate_training_variance(scores.by_repeat, 2 * variance) / 2
    # The AUC counts pairs, and two subjects form one independent pair.
    subject_count = (0.5 if scores.metric_name == "roc_auc" else 1) / (weights**2).sum()
    return VarianceEstimate(variance, df, subject_count)


def _compute_error_limits(
    error: float, variance_estimate: VarianceEstimate, quantile: float, *, power: int = 1
) -> tuple[float, float]:
    """Return a t-interval on the logarithm of an error, of which `error ** power` is a mean.

    A sample that lacks the rare large errors underestimates the variance too. The upper limit
    therefore takes the second term of -log(1 - u), where u is the relative half-width.
    """
    if error <= 0:
        return 0.0, 0.0
    if not variance_estimate.degrees_of_freedom:
        return 0.0, np.inf
    t = stats.t.ppf(quantile, max(variance_estimate.degrees_of_freedom, 1))
    half_width = t * np.sqrt(variance_estimate.variance) / error
    upper_width = half_width * (1 + min(power * half_width, 1) / 2)
    with np.errstate(over="ignore"):
        return error * np.exp(-half_width), error * np.exp(upper_width)


def _compute_lower_limit(
    proportion: float, variance_estimate: VarianceEstimate, quantile: float
) -> float:
    """Return Wilson's lower limit at an effective sample size, after Korn and Graubard.

    Few subjects can agree by chance, so their variance is no proof of a precise score. It is
    blended with that of subjects whose rows are all right or all wrong, by the squared
    probability that such subjects are all right. A perfect score counts each subject once.
    """
    df = variance_estimate.degrees_of_freedom
    binomial_variance = proportion * (1 - proportion)
    unit_variance = (
        variance_estimate.variance / binomial_variance if binomial_variance > 1e-12 else 0.0
    )
    # Each term is z² / n in Wilson's formula.
    z_squared = stats.norm.ppf(quantile) ** 2
    correlated_term = z_squared / variance_estimate.subject_count
    jackknife_term = stats.t.ppf(quantile, max(df, 1)) ** 2 * unit_variance
    correlated_weight = proportion ** (2 * df)
    term = jackknife_term + correlated_weight * (correlated_term - jackknife_term)
    # The t quantile allows for an underestimated variance, which cannot exceed that worst case.
    term = min(term, max(correlated_term, z_squared * unit_variance * df / (df + 1)))
    half_width = np.sqrt(term * binomial_variance + term**2 / 4)
    return float(max(proportion + term / 2 - half_width, 0) / (1 + term))
