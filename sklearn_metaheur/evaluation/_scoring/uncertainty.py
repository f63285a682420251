"""The standard error from which every interval and test follows."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..._utils.types import Array
from .._statistics import compute_corrected_error
from .scores import Design, Scores


class Uncertainty(NamedTuple):
    """The standard error of a score or of a difference."""

    error: float
    df: float
    #: Kish's effective number of subjects.
    subject_count: float = math.inf

    def compute_half_width(self, confidence_level: float) -> float:
        """Return the half-width of the t-interval."""
        return float(stdtrit(self.df, (1 + confidence_level) / 2) * self.error)


def estimate_uncertainty(scores: Scores, other: Scores | None = None) -> Uncertainty:
    """Return the uncertainty of a defined mean score, or of its difference from `other`."""
    terms = [(1, scores)] if other is None else [(1, scores), (-1, other)]
    weights = np.mean([term.subject_weights for _, term in terms], axis=0)
    if scores.design.fold_count > 1:
        values = np.sum([sign * term.compute_fold_values() for sign, term in terms], axis=0)
        uncertainty = estimate_from_folds(values, scores.design)
    else:
        values = np.sum([sign * term.compute_subject_deviations() for sign, term in terms], axis=0)
        uncertainty = estimate_from_subjects(values, weights)
    return uncertainty._replace(subject_count=1 / (weights**2).sum())


def estimate_from_folds(fold_values: Array, design: Design) -> Uncertainty:
    """Return Nadeau and Bengio's standard error for one run of k folds.

    Repeats reuse the same subjects: they improve the estimate of the variance between folds,
    but neither divide it nor add degrees of freedom.
    """
    values = fold_values[~np.isnan(fold_values)]
    fold_count = min(design.fold_count, len(values))
    if fold_count < 2:
        return Uncertainty(math.inf, 1)
    ratio = sum(map(len, design.test_indices)) / design.train_sizes.sum()
    return Uncertainty(compute_corrected_error(values, fold_count, ratio), fold_count - 1)


def estimate_from_subjects(deviations: Array, weights: Array) -> Uncertainty:
    """Return the jackknife's standard error, from the effect of leaving out each subject.

    The degrees of freedom are Satterthwaite's for a mean with `weights`: n - 1 if they are
    equal, and about 2 for the balanced accuracy of 3 subjects against many.
    """
    df = float(np.round((weights**2).sum() ** 2 / (weights**4).sum() - 1, 9))
    if not df:
        return Uncertainty(math.inf, 1)
    df = max(df, 1)
    return Uncertainty(math.sqrt((deviations**2).sum() * df / (df + 1)), df)
