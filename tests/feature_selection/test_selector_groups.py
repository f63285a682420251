"""No subject is in both the training and the test rows of any inner fit."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder
from sklearn.tree import DecisionTreeRegressor

from sklearn_metaheur.evaluation import compare
from sklearn_metaheur.feature_selection import MetaheuristicFeatureSelector

GROUPS = np.random.default_rng(0).permutation(np.arange(24).repeat(4))
# The integer part of every cell is the subject.
X = GROUPS[:, None] + np.random.default_rng(1).random((96, 3)) / 2
y = GROUPS % 2

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.FitFailedWarning")


class LeakDetector(ClassifierMixin, BaseEstimator):
    """Raises an error if it predicts for a subject on which it was fitted."""

    def __init__(self, label=0):
        self.label = label

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.subjects_ = X[:, 0].astype(int)
        return self

    def predict(self, X):
        assert not np.isin(X[:, 0].astype(int), self.subjects_).any(), "leak"
        return np.full(len(X), self.label)


class GroupConsumer(LeakDetector):
    def fit(self, X, y, groups=None):
        assert_array_equal(groups, X[:, 0].astype(int))
        return super().fit(X, y)


ESTIMATORS = {
    "plain": LeakDetector(),
    "consumer": GroupConsumer(),
    "pipeline": make_pipeline(FunctionTransformer(), GroupConsumer()),
    "search": GridSearchCV(LeakDetector(), {"label": [0]}, cv=2, error_score="raise"),
}


def make_selector(estimator, **settings):
    settings = {"cv": 2, "population_size": 4, "max_evals": 5, "random_state": 0} | settings
    return MetaheuristicFeatureSelector(estimator, **settings)


def test_detector_fails_without_groups():
    with pytest.raises(AssertionError, match="leak"):
        make_selector(LeakDetector()).fit(X, y)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("cv", [2, GroupKFold(2)], ids=["integer", "splitter"])
def test_groups_given_to_fit(name, cv):
    selector = make_selector(ESTIMATORS[name], cv=cv).fit(X, y, groups=GROUPS)
    assert np.isfinite(selector.best_score_)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_groups_through_metadata_routing(name):
    model = make_pipeline(make_selector(ESTIMATORS[name]), LeakDetector())
    with config_context(enable_metadata_routing=True):
        results = cross_validate(
            model, X, y, cv=GroupKFold(2), params={"groups": GROUPS}, error_score="raise"
        )
    assert np.isfinite(results["test_score"]).all()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_groups_inside_compare(name):
    model = make_pipeline(make_selector(ESTIMATORS[name]), LeakDetector())
    comparison = compare({"selector": model}, X, y, groups=GROUPS, cv=2, random_state=0)
    assert [fit.error for fit in comparison.fits["selector"]] == ["", ""]


def test_target_encoder_gets_missing_categories_and_group_folds():
    subjects = np.where(GROUPS == 0, np.nan, GROUPS)[:, None]
    targets = np.random.default_rng(0).normal(size=24)[GROUPS]
    model = make_pipeline(TargetEncoder(target_type="continuous", cv=2), DecisionTreeRegressor())
    selector = make_selector(model, scoring=lambda pipeline, X, y: pipeline[-1].get_n_leaves())
    assert selector.fit(subjects, targets).best_score_ > 2
    # Every subject is then unseen, so each of the encoder's 2 folds has a single encoding.
    assert selector.fit(subjects, targets, groups=GROUPS).best_score_ <= 2


def test_regression_folds_keep_text_groups_apart():
    def count_test_subjects(estimator, X, y):
        return -len(np.unique(X.astype(int)))

    selector = make_selector(Ridge(), scoring=count_test_subjects)
    assert selector.fit(X, X[:, 0], groups=[f"s{g}" for g in GROUPS]).best_score_ == -12


def test_feature_that_identifies_subjects_is_not_selected():
    rng = np.random.default_rng(0)
    groups = np.arange(40).repeat(6)
    labels = groups % 2
    signal = labels + 0.4 * rng.normal(size=240)
    table = np.c_[100 * rng.permutation(40)[groups], signal, rng.normal(size=(240, 2))]
    selector = make_selector(KNeighborsClassifier(1), cv=4, population_size=20, max_evals=100)
    assert selector.fit(table, labels).support_[0]
    assert selector.fit(table, labels, groups=groups).support_[:2].tolist() == [False, True]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": LeakDetector(), "cv": KFold(2)}, r"cv \(KFold\) splits \d+ subject"),
        (
            {"estimator": GridSearchCV(LeakDetector(), {}, cv=KFold(2))},
            r"cv \(KFold\) splits \d+ subject",
        ),
    ],
)
def test_splitter_that_splits_a_subject_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        make_selector(**settings).fit(X, y, groups=GROUPS)
