"""Tests of the difference between two estimators on the same folds."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from ..._utils.types import Array
from ..._utils.validation import check_choice
from .._statistics import (
    WilcoxonResult,
    compute_corrected_error,
    compute_differences,
    compute_t_statistic,
    holm,
    wilcoxon,
)
from .record import (
    StudyRecord,
    compute_fold_bias,
    compute_scores,
    compute_test_train_ratio,
    infer_subjects,
)
from .scores import Scores, compute_degrees_of_freedom

#: The training variance adds at most this multiple of Nadeau and Bengio's. Set by simulation.
_MAX_TRAINING_VARIANCE_RATIO = 1.5


class _StudyTTest(NamedTuple):
    t: float
    df: float
    #: The p-value is at least that of t / sqrt(variance_inflation).
    variance_inflation: float
    pvalue: float


def run_pairwise_tests(
    record: StudyRecord, metric: str, reference: str, method: str
) -> dict[str, Array]:
    """Return the columns of `Comparison.test`, with one entry per other estimator."""
    reference_scores = compute_scores(record, reference, metric)
    other_scores = {
        name: compute_scores(record, name, metric) for name in record.names if name != reference
    }
    results: list[tuple[float, ...]]
    fields: tuple[str, ...]
    if check_choice(method, "method", ("corrected-t", "wilcoxon")) == "corrected-t":
        subjects = infer_subjects(record)
        ratio = compute_test_train_ratio(record)
        biases = _estimate_score_biases(record, metric)
        results = [
            _run_corrected_ttest(
                reference_scores, other, subjects, ratio, max(biases[reference], biases[name])
            )
            for name, other in other_scores.items()
        ]
        fields = _StudyTTest._fields
    elif len(record.repeats) < 2:
        raise ValueError(
            "method='wilcoxon' requires at least 2 repeats, got 1. Use method='corrected-t', or "
            "a cv with several repeats."
        )
    else:
        results = [_run_wilcoxon_test(reference_scores, other) for other in other_scores.values()]
        fields = WilcoxonResult._fields
    columns = {
        "difference": np.array(
            [reference_scores.mean - other.mean for other in other_scores.values()]
        )
    }
    columns |= {field: np.array([getattr(other, field) for other in results]) for field in fields}
    return columns | {"pvalue_holm": holm(columns["pvalue"])}


def _estimate_score_biases(record: StudyRecord, metric: str) -> dict[str, float]:
    """Return how far biased folds push other estimator's labels below chance."""
    if metric in ("roc_auc", "brier") or not compute_fold_bias(record):
        return dict.fromkeys(record.names, 0.0)
    chance = 1 / len(record.classes)
    return {
        name: _get_span(metric)
        * float(np.fmax(chance - compute_scores(record, name, "balanced_accuracy").mean, 0))
        for name in record.names
    }


def _get_span(metric: str) -> int:
    return 2 if metric == "mcc" else 1


def _run_corrected_ttest(
    reference: Scores, other: Scores, subjects: Array, test_train_ratio: float, bias: float
) -> _StudyTTest:
    """Test the difference of the mean scores, with the variance of the folds' pseudo-values.

    Repeats reuse the same subjects, so those limit the degrees of freedom. With a single split,
    the variance comes from the subjects. Only the part of the difference beyond `bias` counts
    for the p-value.
    """
    if math.isnan(reference.mean - other.mean):
        return _StudyTTest(np.nan, np.nan, np.nan, np.nan)
    difference = compute_differences([reference.mean], [other.mean]).item()
    influences = reference.compute_influence(subjects), other.compute_influence(subjects)
    weights = (influences[0].weights + influences[1].weights) / 2
    subject_df = compute_degrees_of_freedom(weights)
    fold_differences = reference.compute_pseudo_values() - other.compute_pseudo_values()
    fold_differences = fold_differences[~np.isnan(fold_differences)]
    if len(fold_differences) > 1:
        error = compute_corrected_error(fold_differences, test_train_ratio)
        df = min(subject_df, len(fold_differences) - 1)
    else:
        error = float(np.linalg.norm(influences[0].deviations - influences[1].deviations))
        df = subject_df
    df = max(df, 1)
    t = compute_t_statistic(difference, error)
    inflation = _compute_variance_inflation(reference, other, error**2)
    evidence = max(compute_differences([abs(difference)], [bias]).item(), 0)
    pvalue = 2 * stats.t.sf(compute_t_statistic(evidence, error * math.sqrt(inflation)), df)
    min_pvalue = _compute_min_pvalue(evidence, weights, subject_df, reference)
    return _StudyTTest(t, df, inflation, float(max(pvalue, min_pvalue)))


def _compute_variance_inflation(reference: Scores, other: Scores, variance: float) -> float:
    """Return the factor by which unstable fits increase the variance of the difference.

    Without it, two models trained on noise differ at p < 0.05 in 10 to 20% of repeated studies.
    """
    if not variance:
        return 1.0
    differences = reference.by_repeat - other.by_repeat
    max_variance = _MAX_TRAINING_VARIANCE_RATIO * variance
    return 1 + reference.estimate_training_variance(differences, max_variance) / variance


def _run_wilcoxon_test(reference: Scores, other: Scores) -> WilcoxonResult:
    """Test the scores of the repeats in which both are defined."""
    is_defined = ~np.isnan(reference.by_repeat - other.by_repeat)
    if not is_defined.any():
        return WilcoxonResult(np.nan, np.nan, np.nan, np.nan)
    return wilcoxon(reference.by_repeat[is_defined], other.by_repeat[is_defined])


def _compute_min_pvalue(difference: float, weights: Array, df: float, scores: Scores) -> float:
    """Return the probability that the few subjects behind a difference agree by chance.

    Of two equally good classifiers, one is right on m subjects and the other wrong with a
    probability of up to 2 / 4^m. The variance is then 0, and t alone would claim certainty.
    """
    subject_count = df + 1
    if len(scores.design.target.classes):
        # A large difference needs many subjects, even if a few have most of the weight.
        cumulative_weights = np.sort(weights)[::-1].cumsum()
        span = _get_span(scores.metric_name)
        needed_count = cumulative_weights.searchsorted(abs(difference) / span - 1e-9) + 1
        subject_count = max(subject_count, min(int(needed_count), int(np.count_nonzero(weights))))
    return 2 * 0.25**subject_count
