"""The errors of the `device` parameter. These tests need neither torch nor a GPU."""

import sys
from types import ModuleType

import numpy as np
import pytest

from sklearn_metaheur import (
    FRFEMapTransformer,
    MetaheuristicMLPClassifier,
    MetaheuristicMLPRegressor,
)

ESTIMATORS = MetaheuristicMLPClassifier, MetaheuristicMLPRegressor, FRFEMapTransformer
X = np.random.default_rng(0).normal(size=(20, 4))
Y = np.arange(20) % 2


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("missing", ["torch", "triton"])
def test_a_missing_dependency_is_named_with_its_extra(estimator, missing, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", ModuleType("torch"))
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(ImportError, match=rf"needs {missing}\..*sklearn-metaheur\[gpu\]"):
        estimator(device="cuda").fit(X, Y)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:-1", "cpu:0", 0, None])
def test_an_unknown_device_is_rejected(estimator, device):
    with pytest.raises(ValueError, match="device must be 'cpu', 'cuda' or"):
        estimator(device=device).fit(X, Y)
