"""Confidence intervals of scores, on a scale that respects their bounds."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .scores import Scores
from .uncertainty import estimate_uncertainty


class Interval(NamedTuple):
    """An estimate and its confidence limits."""

    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan


def compute_interval(scores: Scores, confidence_level: float) -> Interval:
    """Return the interval of a mean score."""
    estimate = scores.mean
    if np.isnan(estimate):
        return Interval()
    uncertainty = estimate_uncertainty(scores)
    half_width = uncertainty.compute_half_width(confidence_level)
    minimum, maximum = scores.bounds
    if scores.metric_name == "r2":
        upper, lower = (1 - limit for limit in compute_log_limits(1 - estimate, half_width))
    elif math.isinf(maximum):
        lower, upper = compute_log_limits(estimate, half_width)
    else:
        span = maximum - minimum
        min_term = ndtri((1 + confidence_level) / 2) ** 2 / uncertainty.subject_count
        limits = _compute_wilson_limits((estimate - minimum) / span, half_width / span, min_term)
        lower, upper = (minimum + span * limit for limit in limits)
    # On another scale, the limits could exclude a chance level that the t-test does not reject.
    if abs(estimate - (chance := scores.chance_level)) <= half_width:
        lower, upper = min(lower, chance), max(upper, chance)
    return Interval(estimate, min(lower, estimate), max(upper, estimate))


def compute_log_limits(value: float, half_width: float) -> tuple[float, float]:
    """Return the limits of a t-interval on the logarithm of a non-negative `value`."""
    if value <= 0:
        return 0.0, half_width
    with np.errstate(over="ignore"):
        return value * np.exp(-half_width / value), value * np.exp(half_width / value)


def _compute_wilson_limits(
    proportion: float, half_width: float, min_term: float
) -> tuple[float, float]:
    """Return Wilson's limits at an effective sample size n, after Korn and Graubard (1998).

    The term z² / n reproduces `half_width`, and is at least `min_term`.
    """
    variance = max(proportion * (1 - proportion), 0)
    term = max(half_width**2 / variance if variance > 1e-12 else 0, min_term)
    if math.isinf(term):
        return 0.0, 1.0
    center = proportion + term / 2
    radius = math.sqrt(term * variance + term**2 / 4)
    return max((center - radius) / (1 + term), 0), min((center + radius) / (1 + term), 1)
