"""`Comparison.compute_calibration`, against textbook estimates and known truths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import expit, log_expit
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier

from evaluation.simulated_studies import make_binary_fit, make_comparison, make_noise
from sklearn_metaheur.evaluation import RepeatedGroupKFold, compare, evaluate_models


def make_validation(logits, y, groups):
    fits = {"model": [make_binary_fit(expit(logits))]}
    return make_comparison(y, groups, [([], np.arange(len(y)))], fits)


def test_estimates_maximize_the_likelihood():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, 2000)
    y = rng.binomial(1, expit(0.5 * logits - 1))
    table = make_validation(logits, y, np.arange(2000)).compute_calibration().loc["model"]

    def compute_loss(intercept, slope):
        return -log_expit((2 * y - 1) * (intercept + slope * logits)).sum()

    coefficients = optimize.minimize(lambda values: compute_loss(*values), [0, 1]).x
    intercept = optimize.minimize_scalar(lambda value: compute_loss(value, 1)).x
    expected = [coefficients[1], intercept, y.sum() / expit(logits).sum()]
    assert_allclose(table["estimate"], expected, rtol=1e-4)
    design = np.column_stack([np.ones(2000), logits])
    risks = expit(design @ coefficients)
    error = np.linalg.inv(design.T * risks * (1 - risks) @ design)[1, 1] ** 0.5
    assert_allclose(table.loc["slope", "upper"] - expected[0], 1.96 * error, rtol=0.05)


@pytest.mark.parametrize("fold_count", [1, 5])
def test_intervals_cover_a_calibrated_model_with_clustered_rows(fold_count):
    rng = np.random.default_rng(0)
    groups = np.arange(80).repeat(4)
    splits = [([], np.arange(320))]
    if fold_count > 1:
        splits = list(RepeatedGroupKFold(fold_count, 1, random_state=0).split(groups, None, groups))
    limits = []
    for _ in range(200):
        risks = expit(1.5 * make_noise(rng, groups) - 1)
        y = (stats.norm.cdf(make_noise(rng, groups, 0.8)) < risks).astype(int)
        fits = {"model": [make_binary_fit(risks[test]) for _, test in splits]}
        limits.append(make_comparison(y, groups, splits, fits).compute_calibration().to_numpy())
    _, lower, upper = np.moveaxis(limits, -1, 0)
    coverage = ((lower < [1, 0, 1]) & (upper > [1, 0, 1])).mean(axis=0)
    print("Coverage of the slope, the intercept and the ratio:", coverage)
    assert coverage.min() >= 0.9
    assert fold_count > 1 or coverage.max() < 0.99


def test_regression_is_calibrated_by_least_squares():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1))
    y = 10 + 2 * X[:, 0] + rng.normal(size=200)
    model = LinearRegression().fit(X, 9 + 3 * X[:, 0])
    table = evaluate_models({"model": model}, X, y).compute_calibration().loc["model"]
    predicted = model.predict(X)
    expected = [
        stats.linregress(predicted, y).slope,
        np.mean(y - predicted),
        y.sum() / sum(predicted),
    ]
    assert_allclose(table["estimate"], expected)
    limits = stats.ttest_rel(y, predicted).confidence_interval()
    assert_allclose(table.loc["intercept", ["lower", "upper"]], limits)


def test_undefined_values_are_nan_for_each_class():
    models = {
        "logistic": LogisticRegression(max_iter=500),
        "prior": DummyClassifier(),
        "ridge": RidgeClassifier(),
    }
    result = compare(models, *load_iris(return_X_y=True), cv=4, random_state=0)
    estimates = result.compute_calibration()["estimate"].unstack()
    # Class 0 is separable, and a prior differs only between fits.
    assert estimates.loc["logistic", "slope"].isna().tolist() == [True, False, False]
    assert estimates.loc["prior", "slope"].isna().all()
    assert_allclose(estimates.loc["prior", "observed_over_expected"], 1, atol=0.01)
    assert estimates.loc["ridge"].isna().all(axis=None)


def test_some_probabilities_of_0_and_1_are_accepted():
    logits = np.repeat([-np.inf, -1, 1, np.inf], 10)
    y = np.repeat([0, 1, 0, 1, 0, 1], [8, 4, 8, 8, 4, 8])
    table = make_validation(logits, y, np.arange(40)).compute_calibration().loc["model"]
    assert 0 < table.loc["slope", "estimate"] < table.loc["slope", "upper"] < 0.1
    assert not table.isna().any(axis=None)
