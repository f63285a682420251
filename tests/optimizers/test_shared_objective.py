"""Every gradient-free optimizer minimizes the same default objective in the same box."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.optimizers import OPTIMIZERS

pytestmark = pytest.mark.parametrize("name", [name for name in OPTIMIZERS if name != "memetic"])

X = np.random.default_rng(0).normal(size=(120, 3))
Y = X[:, 0] > X[:, 1] * X[:, 2]


def fit_classifier(name, **parameters):
    model = MetaheuristicMLPClassifier(optimizer=name, standardize=False, random_state=0)
    return model.set_params(max_evals=1500, **parameters).fit(X, Y)


def get_largest_parameter(model):
    return max(abs(values).max() for values in [*model.coefs_, *model.intercepts_])


def test_default_loss_is_the_log_loss_with_alpha_two(name):
    model = fit_classifier(name)
    penalty = 2 * sum((coef**2).sum() for coef in model.coefs_) / (2 * len(X))
    assert model.loss_ == pytest.approx(log_loss(Y, model.predict_proba(X)) + penalty, rel=1e-4)


def test_weights_stay_in_the_default_box(name):
    assert get_largest_parameter(fit_classifier(name, alpha=0)) <= 2 / 4**0.25


def test_weights_stay_in_a_box_narrower_than_the_default_step(name):
    assert 0.005 < get_largest_parameter(fit_classifier(name, weight_bound=0.02)) <= 0.02


def test_default_penalty_allows_xor_on_four_rows(name):
    corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    model = MetaheuristicMLPClassifier(optimizer=name, random_state=0)
    assert model.fit(corners, [0, 1, 1, 0]).predict(corners).tolist() == [0, 1, 1, 0]


def test_the_default_run_beats_the_best_constant_on_many_features(name):
    features, labels = load_breast_cancer(return_X_y=True)
    model = MetaheuristicMLPClassifier(optimizer=name, random_state=0).fit(
        features[::4], labels[::4]
    )
    assert model.loss_ < 0.6 * log_loss(labels, np.full(len(labels), labels.mean()))
