"""Confidence intervals: known limits, and simulated coverage (shown by -rP)."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from evaluation.simulated_studies import (
    make_binary_fit,
    make_comparison,
    make_feature,
    make_noise,
    make_subjects,
    predict_fixed,
    run_study,
)
from sklearn_metaheur.evaluation import (
    Fit,
    RepeatedGroupKFold,
    RepeatedStratifiedGroupKFold,
    compare,
)

STUDY_COUNT = 150


def compute_true_scores(separation):
    """Return the population scores of `predict_fixed` at a prevalence of 0.5."""
    rate = stats.norm.cdf(separation / 2)
    names = "sensitivity", "specificity", "accuracy", "balanced_accuracy", "ppv", "npv", "f1"
    return dict.fromkeys(names, rate) | {
        "roc_auc": stats.norm.cdf(separation / 2**0.5),
        "mcc": 2 * rate - 1,
        "brier": stats.norm(separation / 2).expect(lambda x: expit(-2 * x) ** 2),
    }


def assert_coverage(studies, truth):
    limits = np.array([study.compute_confidence_intervals(list(truth)) for study in studies])
    values = list(truth.values())
    coverage = ((limits[..., 1] <= values) & (values <= limits[..., 2])).mean(axis=0)
    print("Coverage:", dict(zip(truth, coverage.round(3).tolist(), strict=True)))
    assert coverage.min() >= 0.92


@pytest.mark.parametrize(
    ("subject_count", "row_count", "correlation", "separation"),
    [(20, 8, 0.5, 1.3), (20, None, 0.8, 2.2), (60, None, 0.3, 1.3)],
)
def test_classification_coverage(subject_count, row_count, correlation, separation):
    def iter_studies(rng):
        for _ in range(STUDY_COUNT):
            positive_count = np.clip(rng.binomial(subject_count, 0.5), 3, subject_count - 3)
            class_counts = subject_count - positive_count, positive_count
            y, groups = make_subjects(rng, class_counts, row_count)
            splits = list(RepeatedStratifiedGroupKFold(3, 1, random_state=rng).split(y, y, groups))
            features = {"fixed": make_feature(rng, y, groups, separation, correlation)}
            yield run_study(features, y, groups, splits, predict_fixed)

    assert_coverage(iter_studies(np.random.default_rng(0)), compute_true_scores(separation))


@pytest.mark.parametrize(("row_count", "correlation"), [(8, 0.5), (None, 0.8)])
def test_regression_coverage(row_count, correlation):
    def iter_studies(rng):
        for _ in range(STUDY_COUNT):
            _, groups = make_subjects(rng, [20], row_count)
            signal = make_noise(rng, groups, correlation)
            y = signal + make_noise(rng, groups, correlation)
            splits = list(RepeatedGroupKFold(2, 1, random_state=rng).split(y, y, groups))
            fits = [Fit([], arrays={"predicted": signal[test]}) for _, test in splits]
            yield make_comparison(y, groups, splits, {"fixed": fits})

    truth = {"r2": 0.5, "rmse": 1, "mae": (2 / np.pi) ** 0.5}
    assert_coverage(iter_studies(np.random.default_rng(0)), truth)


def compute_three_subject_intervals(error_count):
    """Each of 3 positive subjects has `error_count` of 10 rows wrong; 38 negatives have none."""
    y, groups = make_subjects(None, (38, 3), 10)
    probabilities = y * (np.arange(len(y)) % 10 >= error_count) * 1.0
    splits = list(RepeatedStratifiedGroupKFold(3, 2, random_state=0).split(y, y, groups))
    fits = {"model": [make_binary_fit(probabilities[test]) for _, test in splits]}
    return make_comparison(y, groups, splits, fits).compute_confidence_intervals().loc["model"]


@pytest.mark.parametrize("error_count", [0, 1, 5, 10])
def test_three_subjects_that_agree_get_a_wide_interval(error_count):
    intervals = compute_three_subject_intervals(error_count).dropna()
    widths = intervals["upper"] - intervals["lower"]
    assert widths["sensitivity"] > 0.25
    assert widths["balanced_accuracy"] > 0.1
    assert widths.min() > 0


def test_a_perfect_score_gets_wilsons_interval_for_its_subjects():
    intervals = compute_three_subject_intervals(0)
    for metric, count in ("sensitivity", 3), ("specificity", 38), ("accuracy", 41):
        expected = stats.binomtest(count, count).proportion_ci(method="wilson")
        assert_allclose(intervals.loc[metric, ["lower", "upper"]], expected)


def test_limits_are_wilsons_at_nadeau_and_bengios_variance():
    models = {"bayes": GaussianNB(), "svm": SVC(), "invalid": SVC(C=-1)}
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    with pytest.warns(FitFailedWarning):
        result = compare(models, *load_iris(return_X_y=True), cv=cv)
    intervals = result.compute_confidence_intervals(confidence_level=0.9)
    folds = cross_val_score(GaussianNB(), *load_iris(return_X_y=True), cv=cv)
    mean = folds.mean()
    term = stats.t.ppf(0.95, 4) ** 2 * (1 / 5 + 1 / 4) * folds.var(ddof=1) / (mean * (1 - mean))
    assert term > stats.norm.ppf(0.95) ** 2 / 150
    # Wilson's limits solve (p - mean)² = term × p (1 - p).
    expected = np.sort(np.roots([1 + term, -2 * mean - term, mean**2]))
    assert_allclose(intervals.loc[("bayes", "accuracy")], [mean, *expected])
    summary = result.summary(result.available_metrics)[list(result.available_metrics)]
    assert_allclose(intervals["estimate"], summary.to_numpy().ravel())
    assert intervals.loc["invalid"].isna().all(axis=None)
    assert intervals.loc[("svm", "brier")].isna().all()


def test_an_error_gets_a_t_interval_on_its_logarithm():
    X, y = (values[:440] for values in load_diabetes(return_X_y=True))
    cv = RepeatedKFold(n_splits=10, n_repeats=2, random_state=0)
    errors = -cross_val_score(Ridge(), X, y, cv=cv, scoring="neg_mean_absolute_error")
    half_width = stats.t.ppf(0.975, 9) * np.sqrt((1 / 10 + 1 / 9) * errors.var(ddof=1))
    expected = errors.mean() * np.exp(np.array([0, -1, 1]) * half_width / errors.mean())
    intervals = compare({"ridge": Ridge()}, X, y, cv=cv).compute_confidence_intervals("mae")
    assert_allclose(intervals.iloc[0], expected)
