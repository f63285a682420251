"""Tests of the difference between two estimators on the same folds."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr

from ..._utils.types import Array
from ..._utils.validation import check_choice
from .._statistics import WilcoxonResult, compute_differences, compute_t_statistic, holm, wilcoxon
from .record import StudyRecord, compute_scores
from .scores import Scores
from .uncertainty import Uncertainty, estimate_uncertainty

#: A smaller standard error of a bounded score is rounding error.
_MIN_ERROR = 1e-12


class DifferenceTest(NamedTuple):
    """The confidence limits of a difference, and the t-test that they invert."""

    lower: float = np.nan
    upper: float = np.nan
    t: float = np.nan
    df: float = np.nan
    pvalue: float = np.nan


def run_pairwise_tests(
    record: StudyRecord, metric: str, reference: str, method: str, confidence_level: float = 0.95
) -> dict[str, Array]:
    """Return the columns of `Comparison.test`, with one entry per other estimator."""
    scores = compute_scores(record, reference, metric)
    others = [compute_scores(record, name, metric) for name in record.names if name != reference]
    results: list[tuple[float, ...]]
    fields: tuple[str, ...]
    if check_choice(method, "method", ("corrected-t", "wilcoxon")) == "corrected-t":
        results = [_compare_scores(scores, other, confidence_level) for other in others]
        fields = DifferenceTest._fields
    elif len(record.repeats) < 2:
        raise ValueError(
            "method='wilcoxon' requires at least 2 repeats, got 1. Use method='corrected-t', or "
            "a cv with several repeats."
        )
    else:
        results = [_run_wilcoxon_test(scores, other) for other in others]
        fields = WilcoxonResult._fields
    columns = {"difference": np.array([scores.mean - other.mean for other in others])}
    columns |= {field: np.array([getattr(other, field) for other in results]) for field in fields}
    return columns | {"pvalue_holm": holm(columns["pvalue"])}


def run_ttest(
    difference: float, uncertainty: Uncertainty, confidence_level: float = 0.95
) -> DifferenceTest:
    """Test a difference against 0. Its interval excludes 0 if and only if the test rejects.

    Subjects that agree by chance have no variance, so p is at least that of a sign test in
    which all subjects agree.
    """
    t = compute_t_statistic(difference, uncertainty.error)
    min_pvalue = _compute_sign_test_pvalue(uncertainty.subject_count)
    pvalue = float(max(2 * stdtr(uncertainty.df, -abs(t)), min_pvalue))
    can_reject = min_pvalue < 1 - confidence_level
    half_width = uncertainty.compute_half_width(confidence_level) if can_reject else math.inf
    lower, upper = difference - half_width, difference + half_width
    return DifferenceTest(lower, upper, t, uncertainty.df, pvalue)


def _compute_sign_test_pvalue(subject_count: float) -> float:
    """Return the large-sample p-value of `subject_count` differences that all have one sign."""
    return float(2 * ndtr(-math.sqrt(subject_count)))


def _compare_scores(scores: Scores, other: Scores, confidence_level: float) -> DifferenceTest:
    if math.isnan(scores.mean - other.mean):
        return DifferenceTest()
    difference = compute_differences([scores.mean], [other.mean]).item()
    uncertainty = estimate_uncertainty(scores, other)
    test = run_ttest(difference, uncertainty, confidence_level)
    minimum, maximum = scores.bounds
    span = maximum - minimum
    if uncertainty.error < _MIN_ERROR and math.isfinite(span):
        # Without any variance, the evidence is a sign test on the subjects that must differ.
        step = span / uncertainty.subject_count
        half_width = step * ndtri((1 + confidence_level) / 2) ** 2
        lower = min(test.lower, difference - half_width)
        upper = max(test.upper, difference + half_width)
        pvalue = max(test.pvalue, _compute_sign_test_pvalue(abs(difference) / step))
        test = test._replace(lower=lower, upper=upper, pvalue=pvalue)
    return test._replace(lower=max(test.lower, -span), upper=min(test.upper, span))


def _run_wilcoxon_test(reference: Scores, other: Scores) -> WilcoxonResult:
    """Test the scores of the repeats in which both are defined."""
    is_defined = ~np.isnan(reference.by_repeat - other.by_repeat)
    if not is_defined.any():
        return WilcoxonResult(np.nan, np.nan, np.nan, np.nan)
    return wilcoxon(reference.by_repeat[is_defined], other.by_repeat[is_defined])
