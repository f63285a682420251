"""scikit-learn's own checks, and its meta-estimators."""

import re

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate
from sklearn.utils import estimator_checks as checks

from sklearn_metaheur import (
    FRFEMapTransformer,
    MetaheuristicMLPClassifier,
    MetaheuristicMLPRegressor,
)
from sklearn_metaheur.features import AMFMTransformer, GLCMGLRLTransformer, WaveletTransformer
from sklearn_metaheur.optimizers import MBO, OPTIMIZERS

NETWORKS = MetaheuristicMLPClassifier, MetaheuristicMLPRegressor
TRANSFORMERS = FRFEMapTransformer, GLCMGLRLTransformer, AMFMTransformer, WaveletTransformer
X, y = make_classification(150, 4, n_redundant=0, class_sep=2, weights=[0.7], random_state=0)
NETWORK = MetaheuristicMLPClassifier((4,), max_evals=800, random_state=0)


def assert_checks_pass(estimator):
    results = checks.check_estimator(estimator, on_skip=None)
    skipped = {result["check_name"] for result in results if result["status"] != "passed"}
    assert len(results) > 40
    assert skipped <= {
        "check_array_api_input",
        "check_classifiers_multilabel_output_format_decision_function",
    }


@pytest.mark.parametrize("kind", NETWORKS)
def test_networks_pass_the_estimator_checks(kind, optimizer_name):
    assert_checks_pass(kind(optimizer=optimizer_name))


@pytest.mark.parametrize("kind", TRANSFORMERS)
def test_transformers_pass_the_estimator_checks(kind):
    assert_checks_pass(kind())
    checks.check_set_output_transform_pandas(kind.__name__, kind())
    checks.check_transformer_get_feature_names_out(kind.__name__, kind())
    checks.check_transformer_get_feature_names_out_pandas(kind.__name__, kind())


@pytest.mark.parametrize("kind", [*NETWORKS, FRFEMapTransformer])
def test_column_names_are_checked(kind):
    checks.check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.parametrize("kind", [*NETWORKS, *TRANSFORMERS, *OPTIMIZERS.values()])
def test_docstrings_list_every_parameter(kind):
    headings = re.findall(r"^\s*(\w+(?:, \w+)*)(?: : .*)?$", kind.__doc__, re.MULTILINE)
    assert set(kind().get_params()) <= set(", ".join(headings).split(", "))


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
