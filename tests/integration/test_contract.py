"""scikit-learn's own checks, and its meta-estimators."""

import importlib
import inspect
import pkgutil
import re

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import estimator_checks as checks

import sklearn_metaheur
from sklearn_metaheur import (
    FRFEMapTransformer,
    MetaheuristicMLPClassifier,
    MetaheuristicMLPRegressor,
)
from sklearn_metaheur.feature_selection import MetaheuristicFeatureSelector
from sklearn_metaheur.optimizers import MBO, OPTIMIZERS
from sklearn_metaheur.preprocessing import TabularEncoder

PUBLIC_MODULES = [
    importlib.import_module(f"sklearn_metaheur.{module.name}")
    for module in pkgutil.iter_modules(sklearn_metaheur.__path__)
    if not module.name.startswith("_")
]
EXPORTS = [getattr(module, name) for module in PUBLIC_MODULES for name in module.__all__]
ESTIMATOR_CLASSES = list(
    dict.fromkeys(cls for cls in EXPORTS if isinstance(cls, type) and hasattr(cls, "fit"))
)
SEARCH_SETTINGS = {"cv": 2, "population_size": 4, "max_evals": 6}
#: The constructor arguments of the classes that need some, or that are checked with several.
ARGUMENTS = {
    MetaheuristicMLPClassifier: [{"optimizer": name} for name in OPTIMIZERS],
    MetaheuristicMLPRegressor: [{"optimizer": name} for name in OPTIMIZERS],
    MetaheuristicFeatureSelector: [
        {"estimator": estimator} | SEARCH_SETTINGS
        for estimator in (LinearRegression(), KNeighborsClassifier(1))
    ],
}
ESTIMATORS = [cls(**params) for cls in ESTIMATOR_CLASSES for params in ARGUMENTS.get(cls, [{}])]
X, y = make_classification(150, 4, n_redundant=0, class_sep=2, weights=[0.7], random_state=0)
NETWORK = MetaheuristicMLPClassifier((4,), max_evals=800, random_state=0)


def test_estimators_are_discovered():
    assert {FRFEMapTransformer, *ARGUMENTS} < set(ESTIMATOR_CLASSES)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda model: " ".join(repr(model).split()))
def test_estimator_checks_pass(estimator):
    results = checks.check_estimator(estimator, on_skip=None)
    skipped = {result["check_name"] for result in results if result["status"] != "passed"}
    assert len(results) > 40
    assert skipped <= {
        "check_array_api_input",
        "check_classifiers_multilabel_output_format_decision_function",
    }


@pytest.mark.parametrize("cls", ESTIMATOR_CLASSES)
def test_feature_names_are_checked(cls):
    estimator = cls(**ARGUMENTS.get(cls, [{}])[0])
    if cls is not TabularEncoder:  # Like ColumnTransformer, it selects columns by name.
        checks.check_dataframe_column_names_consistency(cls.__name__, estimator)
    if hasattr(estimator, "transform"):
        checks.check_set_output_transform_pandas(cls.__name__, estimator)
        checks.check_transformer_get_feature_names_out(cls.__name__, estimator)
        checks.check_transformer_get_feature_names_out_pandas(cls.__name__, estimator)


@pytest.mark.parametrize("cls", [*ESTIMATOR_CLASSES, *OPTIMIZERS.values()])
def test_docstrings_list_every_parameter(cls):
    headings = re.findall(r"^\s*(\w+(?:, \w+)*)(?: : .*)?$", cls.__doc__, re.MULTILINE)
    assert set(inspect.signature(cls).parameters) <= set(", ".join(headings).split(", "))


@pytest.mark.parametrize(
    "model",
    [
        CalibratedClassifierCV(NETWORK, cv=3),
        TunedThresholdClassifierCV(NETWORK, cv=3),
        AdaBoostClassifier(NETWORK, n_estimators=2, random_state=0),
        BaggingClassifier(NETWORK, 3, random_state=0),
        StackingClassifier([("network", NETWORK)], NETWORK, cv=3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_meta_estimators(model):
    assert sklearn.clone(model).fit(X, y).score(X, y) > 0.9


def test_permutation_importance_finds_the_feature():
    model = sklearn.clone(NETWORK).fit(X, X[:, 2] > 0)
    assert permutation_importance(model, X, X[:, 2] > 0).importances_mean.argmax() == 2


def test_sample_weight_is_routed():
    weights, rows = np.where(y, 9.0, 1), np.arange(len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        model = sklearn.clone(NETWORK).set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=False)
        settings = {"params": {"sample_weight": weights}, "return_estimator": True}
        (fitted,) = cross_validate(model, X, y, cv=[(rows, rows)], **settings)["estimator"]
    assert_allclose(fitted.loss_, sklearn.clone(NETWORK).fit(X, y, weights).loss_)


def test_grid_search_reaches_the_optimizers_settings():
    model = sklearn.clone(NETWORK).set_params(optimizer=MBO())
    search = GridSearchCV(
        model, {"optimizer__migration_ratio": [0.2, 0.7]}, cv=2, scoring="neg_log_loss"
    )
    first, second = search.fit(X, y).cv_results_["mean_test_score"]
    assert first != second
    with pytest.raises(ValueError, match="optimizer__migration_ratio while optimizer is 'mbo'"):
        model.set_params(optimizer="mbo", optimizer__migration_ratio=0.2)
