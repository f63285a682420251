"""Scores and tests on one problem of a `MultiComparison`: a data set, or a function."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from ..._utils.types import Array
from .._fit import Fit
from .._statistics import compute_differences, holm, round_significand
from .metrics import FIT_METRICS, average_defined
from .record import StudyRecord, compute_scores, make_design
from .significance import run_pairwise_tests, run_ttest
from .uncertainty import estimate_from_folds

ProblemResult = StudyRecord | dict[str, list[Fit]]


class ProblemTest(NamedTuple):
    """The test of the reference against another method."""

    method: str
    difference: float
    #: The sign of `difference`, or 0 if the test statistic has the opposite sign.
    direction: float
    pvalue: float
    pvalue_holm: float


def get_fits(result: ProblemResult) -> dict[str, list[Fit]]:
    """Return each method's fits."""
    return result.fits if isinstance(result, StudyRecord) else result


def compute_run_scores(result: ProblemResult, metric: str) -> dict[str, Array]:
    """Return each method's score in each repeat or independent run."""
    if not isinstance(result, StudyRecord):
        return _get_fit_values(result, metric)
    if metric in FIT_METRICS:
        return {
            name: np.array([values[folds].mean() for folds in result.repeats])
            for name, values in _get_fit_values(result, metric).items()
        }
    scores = {name: compute_scores(result, name, metric) for name in result.fits}
    return {
        name: np.where(method_scores.has_failed.any(), np.nan, method_scores.by_repeat)
        for name, method_scores in scores.items()
    }


def run_problem_tests(result: ProblemResult, metric: str, reference: str) -> list[ProblemTest]:
    """Test `reference` against each other method."""
    scores = compute_run_scores(result, metric)
    means = {name: float(average_defined(values)) for name, values in scores.items()}
    other_names = [name for name in scores if name != reference]
    differences = {name: means.get(reference, np.nan) - means[name] for name in other_names}
    directions = {name: np.sign(difference) for name, difference in differences.items()}
    pvalues = dict.fromkeys(other_names, np.nan)
    defined_names = [name for name in other_names if not np.isnan(differences[name])]
    if not isinstance(result, StudyRecord):
        for name in defined_names:
            first = round_significand(scores[reference])
            second = round_significand(scores[name])
            statistic, pvalue = stats.mannwhitneyu(first, second)
            # Identical constant samples have no variance, and no evidence of a difference.
            pvalues[name] = 1.0 if np.isnan(pvalue) else pvalue
            directions[name] *= directions[name] * (statistic - len(first) * len(second) / 2) > 0
    elif metric in FIT_METRICS:
        values = _get_fit_values(result, metric)
        design = make_design(result)
        for name in defined_names:
            if design.fold_count > 1 and np.isfinite(differences[name]):
                fold_values = compute_differences(values[reference], values[name])
                uncertainty = estimate_from_folds(fold_values, design)
                pvalues[name] = run_ttest(fold_values.mean(), uncertainty).pvalue
    elif defined_names:
        names = [name for name in result.names if name != reference]
        columns = run_pairwise_tests(result, metric, reference, "corrected-t")
        pvalues.update(zip(names, columns["pvalue"], strict=True))
    return [
        ProblemTest(name, differences[name], directions[name], pvalues[name], adjusted)
        for name, adjusted in zip(other_names, holm(list(pvalues.values())), strict=True)
    ]


def _get_fit_values(result: ProblemResult, field: str) -> dict[str, Array]:
    """Return a field of each fit, or only NaN for a method that failed or is not comparable."""
    fits = get_fits(result)
    if isinstance(result, StudyRecord) and field == "loss":
        valid_names = next(iter(result.objectives), [])
    else:
        valid_names = [name for name in fits if not any(fit.error for fit in fits[name])]
    return {
        name: np.array(
            [getattr(fit, field) if name in valid_names else np.nan for fit in method_fits]
        )
        for name, method_fits in fits.items()
    }
