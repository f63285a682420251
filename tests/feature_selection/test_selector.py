"""The search: what it selects, what it fits, and when it stops."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeRegressor

from sklearn_metaheur.feature_selection import MetaheuristicFeatureSelector
from sklearn_metaheur.optimizers import DE

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 8))
y = 3 * X[:, 1] - 2 * X[:, 4] + 0.3 * rng.normal(size=90)
FOLDS = KFold(3)


class LeastSquares(RegressorMixin, BaseEstimator):
    """Fast, and logs the first training row, which identifies the subset and the fold."""

    log = None

    def __init__(self, failing_value=None):
        self.failing_value = failing_value

    def fit(self, X, y):
        if self.log is not None:
            self.log.append((*X[0], y.sum()))
        if (self.failing_value == X).any():
            raise np.linalg.LinAlgError("singular column")
        self.coef_ = np.linalg.lstsq(X, y)[0]
        return self

    def predict(self, X):
        return X @ self.coef_


@pytest.fixture
def fit_log(monkeypatch):
    monkeypatch.setattr(LeastSquares, "log", [])
    return LeastSquares.log


def make_selector(estimator=None, **settings):
    settings = {"cv": FOLDS, "random_state": 0} | settings
    return MetaheuristicFeatureSelector(estimator or LeastSquares(), **settings)


def test_every_optimizer_finds_the_informative_features(optimizer_name):
    selector = make_selector(optimizer=optimizer_name, penalty=0.01).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [1, 4]
    assert selector.loss_curve_[-1] == pytest.approx(0.02 - selector.best_score_)


def test_callable_optimizer():
    def search_randomly(fun, bounds, rng):
        return min(rng.uniform(*bounds.T, size=(50, len(bounds))), key=fun)

    selector = make_selector(optimizer=search_randomly, penalty=0.01).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [1, 4]
    assert selector.stop_reason_ == "optimizer"


@pytest.mark.parametrize("penalty", [0, 0.02, 0.5])
def test_selection_equals_exhaustive_search(penalty):
    subsets = [list(c) for size in range(1, 5) for c in combinations(range(4), size)]
    table = X[:, 1:5]
    losses = [
        penalty * len(c) - cross_val_score(LeastSquares(), table[:, c], y, cv=FOLDS).mean()
        for c in subsets
    ]
    selector = make_selector(penalty=penalty, racing=False).fit(table, y)
    assert selector.get_support(indices=True).tolist() == subsets[np.argmin(losses)]


def test_interaction_without_marginal_effect_is_found():
    table = np.random.default_rng(1).normal(size=(240, 25))
    labels = (table[:, 7] > 0) ^ (table[:, 19] > 0)
    selector = make_selector(KNeighborsClassifier(), cv=3).fit(table, labels)
    assert selector.get_support(indices=True).tolist() == [7, 19]


def test_wide_table():
    table = np.hstack([X, np.random.default_rng(1).normal(size=(90, 600))])
    selector = make_selector(max_evals=200, penalty=0.01).fit(table, y)
    assert selector.get_support(indices=True).tolist() == [1, 4]


def test_automatic_penalty_follows_the_scale_of_the_score():
    first, second = (
        make_selector(scoring="neg_mean_squared_error").fit(X, scale * y) for scale in (1, 2**-20)
    )
    assert_array_equal(first.support_, second.support_)
    assert_allclose(second.penalties_ * 2**40, first.penalties_)
    assert first.penalties_[1] < np.median(first.penalties_)  # most columns are noise


@pytest.mark.parametrize("racing", [True, False])
def test_no_subset_is_fitted_twice_on_a_fold(fit_log, racing):
    selector = make_selector(racing=racing, max_evals=1000).fit(X, y)
    assert max(Counter(fit_log).values()) == 1
    assert len(fit_log) == np.isfinite(selector.cv_results_["test_scores"]).sum()
    assert len(np.unique(selector.cv_results_["support"], axis=0)) == selector.n_subsets_
    assert selector.n_subsets_ < selector.n_evals_ == 1000


def test_cutoffs_skip_folds_and_preserve_the_search():
    class DEWithoutCutoffs(DE):
        def propose(self, search):
            return super().propose(search)[0]

    pruned, full = (
        make_selector(optimizer=optimizer, racing=False).fit(X, y)
        for optimizer in (DE(), DEWithoutCutoffs())
    )
    assert pruned.loss_curve_ == full.loss_curve_
    assert_array_equal(pruned.cv_results_["support"], full.cv_results_["support"])
    assert np.isnan(pruned.cv_results_["test_scores"]).any()
    assert np.isfinite(full.cv_results_["test_scores"]).all()


def test_racing_skips_folds_but_not_of_the_selected_subset():
    selector = make_selector(optimizer="ga").fit(X, y)  # it gives no cutoffs
    assert np.isnan(selector.cv_results_["test_scores"]).mean() > 0.25
    expected = cross_val_score(LeastSquares(), selector.transform(X), y, cv=FOLDS).mean()
    assert selector.best_score_ == pytest.approx(expected)


@pytest.mark.parametrize(("max_features", "limit"), [(1, 1), (3, 3), (0.25, 2), (0.01, 1)])
def test_subset_sizes_stay_within_the_limits(max_features, limit):
    selector = make_selector(max_features=max_features, penalty=0).fit(X, X.sum(axis=1))
    assert selector.cv_results_["n_features"].min() >= 1
    assert selector.cv_results_["n_features"].max() == selector.n_features_ == limit


def test_result_is_independent_of_n_jobs():
    serial, parallel = (
        make_selector(ExtraTreeRegressor(), cv=3, max_evals=70, n_jobs=n_jobs).fit(X, y)
        for n_jobs in (None, 2)
    )
    assert serial.loss_curve_ == parallel.loss_curve_
    assert_array_equal(serial.cv_results_["test_scores"], parallel.cv_results_["test_scores"])


def test_callback_receives_the_mask_and_stops_the_search():
    states = []

    def record_state(state):
        states.append(state)
        if state.nit == 3:
            raise StopIteration

    selector = make_selector(callback=record_state).fit(X, y)
    assert (selector.n_iter_, selector.stop_reason_) == (3, "callback")
    assert_array_equal(states[-1].support, selector.support_)
    assert_allclose([state.fun for state in states], selector.loss_curve_)


@pytest.mark.parametrize(
    ("name", "value"), [("max_time", 1e-9), ("max_iter", 2), ("n_iter_no_change", 1)]
)
def test_stopping_rules(name, value):
    assert make_selector(**{name: value}).fit(X, y).stop_reason_ == name


@pytest.mark.parametrize("seed", range(5))
def test_failed_subsets_are_reported_and_never_selected(seed):
    with pytest.warns(FitFailedWarning, match="subsets failed.*LinAlgError: singular column"):
        selector = make_selector(LeastSquares(X[0, 1]), random_state=seed).fit(X, y)
    assert selector.support_[4] and not selector.support_[1]
    has_failed = selector.cv_results_["error"] != ""
    assert has_failed.any() and selector.cv_results_["support"][has_failed, 1].all()


def test_nan_scores_are_failures():
    def score_odd_sizes(estimator, X, y):
        return estimator.score(X, y) if X.shape[1] % 2 else np.nan

    with pytest.warns(FitFailedWarning, match="scoring returned nan"):
        selector = make_selector(scoring=score_odd_sizes).fit(X, y)
    assert selector.n_features_ % 2 == 1
    with pytest.raises(ValueError, match="scoring returned nan on inner fold 0"):
        make_selector(scoring=lambda estimator, X, y: np.nan).fit(X, y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": Ridge(alpha=-1)}, "'alpha' parameter of Ridge"),
        ({"estimator": Ridge}, "estimator must be a classifier or regressor instance"),
        ({"estimator": SVC(kernel="precomputed")}, "precomputed kernel"),
        ({"max_features": 0}, "max_features must be an integer of at least 1"),
        ({"max_features": 2.5}, "max_features"),
        ({"penalty": -1}, "penalty"),
        ({"racing": "no"}, "racing must be True or False"),
        ({"cv": 1}, "cv must be an integer of at least 2"),
        ({"cv": []}, "cv must give at least one split"),
        ({"scoring": ["r2"]}, "scoring must be a string"),
        ({"optimizer": "newton"}, "Unknown optimizer"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_invalid_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        make_selector(**settings).fit(X, y)
