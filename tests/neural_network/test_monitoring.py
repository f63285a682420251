"""The caller's validation set, and scikit-learn's callbacks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.callback import FitCallback, ScoringMonitor
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_metaheur import MetaheuristicMLPRegressor
from sklearn_metaheur.feature_selection import MetaheuristicFeatureSelector
from small_networks import X, make_network, y

LABELS = np.array(["a", "b", "c"])[np.where(X[:, 0] > 1, 2, y)]


@pytest.mark.parametrize("optimizer", ["pso", "memetic"])
@pytest.mark.parametrize("is_missing_class", [False, True])
def test_validation_loss_is_that_of_the_given_rows(optimizer, is_missing_class):
    rows = 80 + np.flatnonzero((LABELS[80:] != "a") | (not is_missing_class))
    weights = 1.0 + rows % 3
    model = make_network(optimizer, alpha=0.1, early_stopping=True)
    model.fit(X[:80], LABELS[:80], X_val=X[rows], y_val=LABELS[rows], sample_weight_val=weights)
    expected = log_loss(
        LABELS[rows], model.predict_proba(X[rows]), sample_weight=weights, labels=model.classes_
    )
    assert_allclose(model.history_["validation_loss"].min(), expected, rtol=1e-4)
    # No training row is held out, so the search is that of a fit without validation.
    unmonitored = make_network(optimizer, alpha=0.1).fit(X[:80], LABELS[:80])
    assert model.loss_curve_[:5] == unmonitored.loss_curve_[:5]


def test_pipeline_transforms_the_validation_set_of_a_regressor():
    targets = 100 * X[:, 0]
    network = MetaheuristicMLPRegressor(alpha=1, early_stopping=True, random_state=0)
    with config_context(enable_metadata_routing=True):
        steps = [("scaler", StandardScaler()), ("network", network)]
        network.set_fit_request(X_val=True, y_val=True)
        model = Pipeline(steps, transform_input=["X_val"])
        model.fit(9 * X[:80], targets[:80], X_val=9 * X[80:], y_val=targets[80:])
    expected = mean_squared_error(targets[80:], model.predict(9 * X[80:])) / targets[:80].var() / 2
    assert_allclose(network.history_["validation_loss"].min(), expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("early_stopping", "arguments", "message"),
    [
        (False, {"X_val": X, "y_val": y}, "early_stopping=True"),
        (True, {"X_val": X}, "given together"),
        (True, {"X_val": X, "y_val": y + 1}, r"y_val has the classes \[2\]"),
        (True, {"X_val": X, "y_val": y[1:]}, "y_val has 119"),
        (True, {"X_val": X[:, 1:], "y_val": y}, "3 features"),
    ],
)
def test_invalid_validation_set_is_named(early_stopping, arguments, message):
    with pytest.raises(ValueError, match=message):
        make_network(early_stopping=early_stopping).fit(X, y, **arguments)


class StoppingCallback(FitCallback):
    """Records the fitted estimator of each task, and stops after three generations."""

    def __init__(self):
        self.estimators = []

    def setup(self, estimator, context):
        pass

    teardown = on_fit_task_begin = setup

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        self.estimators.append(fitted_estimator)
        return len(self.estimators) == 3


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (make_network("pso"), "predict_proba"),
        (MetaheuristicFeatureSelector(Ridge(), random_state=0), "transform"),
    ],
)
def test_callback_sees_each_generation_and_stops_the_fit(model, method):
    callback = StoppingCallback()
    model.set_callbacks(callback).fit(X, y)
    assert (model.n_iter_, model.stop_reason_, len(callback.estimators)) == (3, "callback", 4)
    assert_allclose(getattr(callback.estimators[2], method)(X), getattr(model, method)(X))


def test_scoring_monitor_follows_the_training_loss():
    monitor = ScoringMonitor(scoring_train="neg_log_loss")
    model = make_network("memetic", alpha=0, max_iter=5).set_callbacks(monitor).fit(X, y)
    records = [r for r in monitor.get_logs().train_scores if r["task_name"] == "generation"]
    assert_allclose([-record["neg_log_loss"] for record in records], model.loss_curve_, rtol=1e-4)
