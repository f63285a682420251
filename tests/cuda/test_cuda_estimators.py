"""Whole fits with device="cuda" against the CPU, and the errors of an unusable device."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_metaheur import (
    FRFEMapTransformer,
    MetaheuristicMLPClassifier,
    MetaheuristicMLPRegressor,
)
from sklearn_metaheur._backends.cuda import runtime

X = np.random.default_rng(0).normal(3, 5, (60, 4))
Y = (X[:, 0] > X[:, 1]).astype(int)
SETTINGS = {"hidden_layer_sizes": (6,), "population_size": 4, "max_iter": 4, "random_state": 0}


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (MetaheuristicMLPClassifier(optimizer="st-jaya", **SETTINGS), Y + (X[:, 2] > 5)),
        (MetaheuristicMLPClassifier(optimizer="de", loss="roc_auc", **SETTINGS), Y),
        (
            MetaheuristicMLPRegressor(optimizer="pso", early_stopping=True, **SETTINGS),
            X[:, :2] ** 2,
        ),
        (MetaheuristicMLPClassifier((6,), alpha=1, max_evals=40, random_state=0), Y),
    ],
    ids=["searched widths", "metric loss", "early stopping", "default optimizer"],
)
def test_a_fit_matches_the_cpu_and_is_plain_numpy(model, y):
    expected = clone(model).fit(X, y)
    actual = clone(model).set_params(device="cuda").fit(X, y)
    assert_allclose(actual.loss_curve_, expected.loss_curve_, rtol=1e-3)
    assert b"torch" not in pickle.dumps(actual)
    assert_allclose(actual.coefs_[0], expected.coefs_[0], atol=1e-2)


def test_row_order_and_concurrent_fits_do_not_change_the_model():
    def fit_model(seed):
        order = np.random.default_rng(seed).permutation(len(X))
        model = MetaheuristicMLPClassifier(optimizer="pso", device="cuda", **SETTINGS)
        return model.fit(X[order], Y[order])

    thread_count = 1 if runtime.IS_INTERPRETED else 8  # The interpreter has global state.
    with ThreadPoolExecutor(thread_count) as executor:
        first, *others = executor.map(fit_model, range(2 * thread_count))
    for other in others:
        assert other.loss_curve_ == first.loss_curve_
        assert_array_equal(other.coefs_[0], first.coefs_[0])


@pytest.mark.parametrize("estimator", [MetaheuristicMLPClassifier, FRFEMapTransformer])
def test_an_unusable_device_is_an_error(estimator, monkeypatch):
    with pytest.raises(ValueError, match="'cuda:99' does not exist"):
        estimator(device="cuda:99").fit(X, Y)
    runtime.get_torch_device.cache_clear()
    monkeypatch.setattr(runtime, "IS_INTERPRETED", False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(RuntimeError, match="needs an NVIDIA GPU"):
        estimator(device="cuda").fit(X, Y)
