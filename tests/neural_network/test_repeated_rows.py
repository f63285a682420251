"""Repeats of discrete rows are evidence, and copies of continuous rows are not."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss

from sklearn_metaheur import MetaheuristicMLPClassifier as Classifier
from sklearn_metaheur.neural_network._repeats import count_observations
from sklearn_metaheur.neural_network._samples import deduplicate_rows

HOURS = np.arange(24)[:, None]
IS_PEAK = np.isin(HOURS[:, 0], [7, 8, 9, 16, 17, 18])


def make_hours(seed, row_count=5000):
    rng = np.random.default_rng(seed)
    hours = rng.integers(24, size=row_count)
    return hours[:, None], rng.random(row_count) < np.where(IS_PEAK[hours], 0.9, 0.1)


def count_rows(X, y, weights):
    y = y.astype(int)
    samples = deduplicate_rows(X.astype(float), y[:, None], weights, None, y)
    return count_observations(samples).counts.sum()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("noise", [0, 1e-9])
@pytest.mark.parametrize("early_stopping", [False, True])
def test_hours_of_the_day_are_learned(seed, noise, early_stopping):
    X, y = make_hours(seed)
    X = X + noise * np.random.default_rng(seed).random(X.shape)
    model = Classifier(early_stopping=early_stopping, random_state=seed).fit(X, y)
    assert np.mean(model.predict(HOURS) == IS_PEAK) > 0.9


def test_balanced_design_without_label_noise_is_learned():
    model = Classifier(random_state=0).fit(HOURS.repeat(100, axis=0), IS_PEAK.repeat(100))
    assert_array_equal(model.predict(HOURS), IS_PEAK)


@pytest.mark.parametrize("factors", [(1, 1), (1000, 1000), (1e-3, 1e-3), (0.37, 2.9), (1, 9)])
def test_factors_on_the_weights_change_no_count(factors):
    X, y = make_hours(0)
    assert count_rows(X, y, np.take(factors, y)) == 5000
    cells, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    assert count_rows(cells[:, :1], cells[:, 1], counts * np.take(factors, cells[:, 1])) == 5000


def test_counts_as_weights_equal_repeated_rows():
    X, y = make_hours(0)
    cells, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    weighted = Classifier(random_state=0).fit(cells[:, :1], cells[:, 1], counts)
    assert weighted.loss_curve_ == Classifier(random_state=0).fit(X, y).loss_curve_


@pytest.mark.parametrize(
    "X",
    [
        np.random.default_rng(0).normal(size=(200, 1)),
        np.random.default_rng(0).normal(size=(200, 4)).round(1),
        np.random.default_rng(0).integers(2, size=(200, 30)),
    ],
)
def test_copies_count_once(X):
    rows = np.arange(200).repeat(np.random.default_rng(0).integers(1, 9, 200))
    assert count_rows(X[rows], rows % 2, np.ones(len(rows))) == 200


@pytest.mark.parametrize("weight", [1, 1000])
def test_small_questionnaire_is_not_overfitted(weight):
    gaps = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.integers(2, size=(3000, 6))
        y = rng.random(3000) < expit(1.5 * (X[:, 0] - X[:, 1]))
        network = Classifier(random_state=seed).fit(X[:220], y[:220], weight)
        linear = LogisticRegression().fit(X[:220], y[:220])
        losses = [log_loss(y[220:], model.predict_proba(X[220:])) for model in (network, linear)]
        gaps.append(losses[0] - losses[1])
    assert np.mean(gaps) < 0.02


def test_rare_class_with_balanced_weights_is_found_as_by_logistic_regression():
    rng = np.random.default_rng(0)
    y = np.arange(10_000) % 500 == 0
    y_test = np.arange(2000) % 2 == 0
    X, X_test = (
        rng.normal(size=(len(t), 30)) + 2 * np.outer(t, np.eye(30)[0]) for t in (y, y_test)
    )
    actual, expected = (
        balanced_accuracy_score(
            y_test, cls(class_weight="balanced", random_state=0).fit(X, y).predict(X_test)
        )
        for cls in (Classifier, LogisticRegression)
    )
    assert actual > expected - 0.03


def test_probabilities_on_noise_are_nearly_constant():
    losses = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        model = Classifier(random_state=seed).fit(rng.normal(size=(60, 6)), np.arange(60) % 2)
        losses.append(-model.predict_log_proba(rng.normal(size=(500, 6))).mean())
    assert np.mean(losses) < np.log(2) + 0.02


def test_rounded_survey_weights_and_oversampling_add_no_observations():
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.1
    assert count_rows(rng.integers(5, size=(400, 6)), y, rng.lognormal(7, 0.5, 400).round()) < 480
    rows = np.r_[np.arange(400), rng.choice(np.flatnonzero(y), 320)]
    assert count_rows(rng.integers(2, size=(400, 12))[rows], y[rows], np.ones(720)) < 420


def test_warm_fit_keeps_the_shrinkage():
    X = np.random.default_rng(0).normal(size=(60, 6))
    model = Classifier(warm_start=True, random_state=0).fit(X, np.arange(60) % 2)
    factor, expected = model.shrinkage_, model.predict_proba(X)
    assert model.fit(X, np.arange(60) % 2).shrinkage_ == factor < 0.8
    assert abs(model.predict_proba(X) - expected).max() < 0.05
