"""Each kind of input and estimator must give the scores of `cross_val_score`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import _safe_indexing

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.feature_selection import MetaheuristicFeatureSelector

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 5)) * [1, 10, 100, 1, 1]
values = X[:, 0] + X[:, 1] / 10 + rng.normal(size=90)
labels = np.where(values > 0.7, "case", "control")
X_MISSING = np.where(rng.random(X.shape) < 0.1, np.nan, X)
FRAME = pd.DataFrame(X, columns=list("abcde"), index=rng.permutation(90))
FOLDS = KFold(3)


class NegatedRidge(Ridge):
    def score(self, X, y):
        return -super().score(X, y)


def make_selector(estimator, **settings):
    settings = {"cv": FOLDS, "population_size": 6, "max_evals": 7, "random_state": 0} | settings
    return MetaheuristicFeatureSelector(estimator, racing=False, **settings)


def assert_scores_match(estimator, table, y, scoring=None, **params):
    results = make_selector(estimator, scoring=scoring).fit(table, y, **params).cv_results_
    assert len(results["support"]) > 1
    for mask, scores in zip(results["support"][:3], results["test_scores"], strict=False):
        subset = _safe_indexing(table, np.flatnonzero(mask), axis=1)
        expected = cross_val_score(estimator, subset, y, cv=FOLDS, scoring=scoring, params=params)
        assert_allclose(scores, expected, rtol=1e-9)


CASES = {
    "accuracy": (KNeighborsClassifier(), X, labels),
    "balanced_accuracy": (KNeighborsClassifier(), X, labels, "balanced_accuracy"),
    "roc_auc": (LogisticRegression(), X, labels, "roc_auc"),
    "r2": (Ridge(), X, values),
    "mse": (Ridge(), X, values, "neg_mean_squared_error"),
    "overridden_score": (NegatedRidge(), X, values),
    "multioutput": (Ridge(), X, np.c_[values, X[:, 3]]),
    "multilabel": (KNeighborsClassifier(), X, X[:, :3] > 0),
    "sparse": (Ridge(), sparse.csc_array(X), values),
    "pandas": (KNeighborsClassifier(), FRAME, pd.Series(labels, FRAME.index, "category")),
    "polars": (Ridge(), pl.DataFrame(X), values),
    "nan": (DecisionTreeClassifier(random_state=0), X_MISSING, labels),
    "imputer": (make_pipeline(SimpleImputer(), MinMaxScaler(), Ridge()), X_MISSING, values),
    "indicator": (make_pipeline(SimpleImputer(add_indicator=True), Ridge()), X_MISSING, values),
    "rowwise_step": (make_pipeline(StandardScaler(), Normalizer(), Ridge()), FRAME, values),
    "network": (MetaheuristicMLPClassifier((3,), max_evals=200, random_state=0), X, labels),
}


@pytest.mark.parametrize("case", CASES)
def test_scores_equal_cross_val_score(case):
    assert_scores_match(*CASES[case])


def test_sample_weight_reaches_fit():
    assert_scores_match(Ridge(), X, values, sample_weight=np.arange(90))


def test_sample_weight_is_routed_to_the_estimator_and_the_scorer():
    with config_context(enable_metadata_routing=True):
        estimator = Ridge().set_fit_request(sample_weight=True)
        scorer = get_scorer("r2").set_score_request(sample_weight=True)
        assert_scores_match(estimator, X, values, scorer, sample_weight=np.arange(90))


def test_dataframe_keeps_its_names_and_dtypes():
    table = FRAME.assign(site=pd.Categorical(np.where(X[:, 2] > 0, "north", "south")))
    table = table.drop(columns="c").assign(d=pd.array([None, *range(89)], "Int64"))
    encoder = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include="category")),
        remainder=SimpleImputer(),
    )
    selector = make_selector(make_pipeline(encoder, Ridge()), max_evals=14, penalty=0.01)
    selected = selector.set_output(transform="pandas").fit_transform(table, X[:, 0] + (X[:, 2] > 0))
    pd.testing.assert_frame_equal(selected, table[["a", "site"]])
    assert selector.get_feature_names_out().tolist() == ["a", "site"]


@pytest.mark.parametrize("table", [X_MISSING, pd.DataFrame(X_MISSING, dtype="Float64")])
@pytest.mark.parametrize("estimator", [Ridge(), make_pipeline(StandardScaler(), Ridge())])
def test_nan_is_refused_if_the_estimator_refuses_it(estimator, table):
    with pytest.raises(ValueError, match="X contains NaN"):
        make_selector(estimator).fit(table, values)
