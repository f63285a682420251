"""Groups reach every nested `fit` and inner `cv`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context, ensemble
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import compare
from sklearn_metaheur.feature_selection import MetaheuristicFeatureSelector

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")

ROWS_PER_SUBJECT = 4
GROUPS = np.arange(96) // ROWS_PER_SUBJECT
# The labels are sorted, so that the labels of two training sets do not tell them apart.
y = GROUPS // 12
# Each column's integer part is the subject.
X = GROUPS[:, None] + np.random.default_rng(0).uniform(0, 0.4, (96, 3))


def check_subjects(X, groups, has_whole_subjects):
    subjects = (X.toarray() if sparse.issparse(X) else np.asarray(X))[:, 0].astype(int)
    assert_array_equal(groups, subjects)
    if has_whole_subjects:
        assert set(np.unique(subjects, return_counts=True)[1]) == {ROWS_PER_SUBJECT}


class CheckingClassifier(LogisticRegression):
    """Fails unless it receives the group of each row."""

    has_whole_subjects = True

    def fit(self, X, y, sample_weight=None, groups=None):
        check_subjects(X, groups, self.has_whole_subjects)
        return super().fit(X, y, sample_weight)


class ResampledClassifier(CheckingClassifier):
    has_whole_subjects = False


class CheckingRegressor(Ridge):
    def fit(self, X, y, groups=None):
        check_subjects(X, groups, has_whole_subjects=False)
        return super().fit(X, y)


class FinalClassifier(LogisticRegression):
    def fit(self, X, y, groups=None):
        assert_array_equal(groups // 12, y)
        assert set(np.unique(groups, return_counts=True)[1]) == {ROWS_PER_SUBJECT}
        return super().fit(X, y)


class Wrapper(ClassifierMixin, BaseEstimator):
    """A meta-estimator without metadata routing, which trains on `select(X, y)`."""

    def __init__(self, estimator, select):
        self.estimator = estimator
        self.select = select

    def fit(self, X, y):
        self.estimator_ = clone(self.estimator).fit(*self.select(X, y))
        return self

    def predict(self, X):
        return self.estimator_.predict(X)


class JitterSampler(BaseEstimator):
    def fit_resample(self, X, y):
        return np.r_[X[::-1], X[::3] + 0.01], np.r_[y[::-1], y[::3]]


class SamplerPipeline(Pipeline):
    """One sampler and one classifier, as in imbalanced-learn."""

    def fit(self, X, y):
        self[-1].fit(*self[0].fit_resample(X, y))
        return self

    def predict(self, X):
        return self[-1].predict(X)

    def score(self, X, y):
        return self[-1].score(X, y)

    predict_proba = decision_function = property()


def make_search(estimator, grid=None, cv=2, **settings):
    return GridSearchCV(estimator, grid or {}, cv=cv, error_score="raise", **settings)


def run_study(model, features=X, targets=y):
    result = compare({"model": model}, features, targets, groups=GROUPS, cv=2, random_state=0)
    assert result.failures == {}


def run_selector(model, features=X, targets=y):
    settings = {"cv": 2, "population_size": 4, "max_evals": 4, "random_state": 0}
    selector = MetaheuristicFeatureSelector(model, **settings).fit(features, targets, GROUPS)
    # scikit-learn's own selectors refuse a single column.
    assert all(not error or "1 feature(s)" in error for error in selector.cv_results_["error"])
    assert np.isfinite(selector.best_score_)


@pytest.fixture(params=[run_study, run_selector])
def run(request):
    return request.param


CHECKER = CheckingClassifier()
CLASSIFIERS = {
    "plain": CHECKER,
    "pipeline": make_pipeline(FunctionTransformer(np.floor), CHECKER),
    "search": make_search(CHECKER, {"tol": [0.1, 0.01]}),
    "search with a splitter": make_search(CHECKER, cv=GroupKFold(3)),
    "search in processes": make_search(CHECKER, n_jobs=2),
    "search in search": make_search(make_search(CHECKER)),
    "search in pipeline": make_pipeline(FunctionTransformer(np.floor), make_search(CHECKER)),
    "estimator in grid": make_search(
        Pipeline([("last", LogisticRegression())]), {"last": [CHECKER]}
    ),
    "stack": ensemble.StackingClassifier([("first", CHECKER)], FinalClassifier(), cv=3),
    "vote": ensemble.VotingClassifier([("first", CHECKER)]),
    "boosting": ensemble.AdaBoostClassifier(CHECKER, n_estimators=2),
    "search of boosting": make_search(ensemble.AdaBoostClassifier(CHECKER, n_estimators=2)),
    "bagging": ensemble.BaggingClassifier(CHECKER, 2, max_features=0.7),
    "bagged pipeline": ensemble.BaggingClassifier(make_pipeline(ResampledClassifier()), 2),
    "calibration": CalibratedClassifierCV(CHECKER, cv=2),
    "threshold": TunedThresholdClassifierCV(CHECKER, cv=0.3),
    "one against the rest": OneVsRestClassifier(CHECKER),
    "sequential selection": make_pipeline(SequentialFeatureSelector(CHECKER, cv=2), CHECKER),
    "elimination": RFECV(CHECKER, cv=2),
    "wrapper": Wrapper(ResampledClassifier(), lambda X, y: (X[::-2], y[::-2])),
    "scaling wrapper": Wrapper(
        CHECKER, lambda X, y: (np.c_[X[:, :1] + 0.1, 0 * X[:, 1:]], y.copy())
    ),
    "projecting wrapper": Wrapper(CHECKER, lambda X, y: (np.sort(X, axis=1), y)),
    "sampler": SamplerPipeline([("sampler", JitterSampler()), ("last", ResampledClassifier())]),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_nested_classifiers_receive_their_groups(name, run):
    run(CLASSIFIERS[name])
    assert "fit" not in vars(CHECKER)


@pytest.mark.parametrize("container", [pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
@pytest.mark.parametrize("name", ["search of boosting", "bagged pipeline"])
def test_rows_are_identified_in_any_container(name, container):
    run_study(CLASSIFIERS[name], container(X))


def test_class_pairs_receive_their_groups():
    run_study(OneVsOneClassifier(CHECKER), targets=GROUPS % 3)


def test_metadata_routing_may_be_enabled(run):
    with config_context(enable_metadata_routing=True):
        run(make_search(CLASSIFIERS["pipeline"]))


@pytest.mark.parametrize(
    "model",
    [
        ensemble.AdaBoostRegressor(CheckingRegressor(), n_estimators=2),
        make_search(TransformedTargetRegressor(CheckingRegressor(), transformer=StandardScaler())),
    ],
)
def test_nested_regressors_receive_their_groups(model, run):
    run(model, targets=np.sin(X[:, 1]))


@pytest.mark.parametrize("settings", [{}, {"early_stopping": True}])
def test_networks_fit_inside_ensembles(settings):
    network = MetaheuristicMLPClassifier((2,), max_evals=200, **settings)
    run_study(ensemble.AdaBoostClassifier(network, n_estimators=2))
    run_study(ensemble.StackingClassifier([("network", network)], network, cv=2))


@pytest.mark.parametrize("is_searched", [False, True])
def test_target_encoder_cannot_encode_a_subjects_own_label(is_searched):
    correlations = []

    class RecordingClassifier(LogisticRegression):
        def fit(self, X, y):
            correlations.append(np.cov(X[:, 0], y)[0, 1] / y.var())
            return super().fit(X, y)

    encoder = make_column_transformer((TargetEncoder(), ["subject"]))
    model = make_pipeline(encoder, RecordingClassifier())
    table = pd.DataFrame({"subject": [f"P{code}" for code in GROUPS]})
    run_study(make_search(model) if is_searched else model, table)
    assert max(correlations) < 0.1  # row-wise folds give 1


NETWORK = MetaheuristicMLPClassifier()
SAMPLED_NETWORK = SamplerPipeline([("sampler", JitterSampler()), ("last", NETWORK)])


@pytest.mark.parametrize(
    "model",
    [
        SamplerPipeline([("sampler", JitterSampler()), ("last", make_search(CHECKER))]),
        make_search(SAMPLED_NETWORK, {"last__early_stopping": [True]}),
        ensemble.BaggingClassifier(make_pipeline(CHECKER), max_features=0.5),
    ],
)
def test_unsupported_nesting_is_refused_before_any_fit(model, tmp_path):
    with pytest.raises(
        ValueError, match=r"estimators\['model'\] cannot create group-disjoint splits"
    ):
        compare({"first": CHECKER, "model": model}, X, y, groups=GROUPS, checkpoint=tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(ValueError, match="estimator cannot create group-disjoint splits"):
        run_selector(model)


def shuffle_in_place(X, y):
    for values in X, y:
        np.random.default_rng(0).shuffle(values)
    return X, y


def reverse_within_classes(X, y):
    """Reorder and transform the rows, without changing the sequence of labels."""
    rows = np.lexsort((-np.arange(len(y)), y))
    return X[rows] + 0.1, y[rows]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Wrapper(CHECKER, lambda X, y: (X[::2] * 2, y[::2])), "groups of its rows are unknown"),
        (Wrapper(CHECKER, shuffle_in_place), "groups of its rows are unknown"),
        (Wrapper(CHECKER, reverse_within_classes), "groups of its rows are unknown"),
        (make_search(LogisticRegression(), cv=KFold(7)), r"splits \d subject"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_fit_fails_rather_than_split_a_subject(model, message, run):
    with pytest.raises(ValueError, match=message):
        run(model)


BINARY_X = np.random.default_rng(0).integers(2, size=(96, 3))


class WholeGroupClassifier(LogisticRegression):
    """Fails unless its groups are complete and agree with its labels."""

    def fit(self, X, y, sample_weight=None, groups=None):
        assert set(np.unique(groups, return_counts=True)[1]) == {ROWS_PER_SUBJECT}
        assert len(set(zip(groups, y, strict=True))) == len(set(groups))
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.BaggingClassifier(WholeGroupClassifier(), 3, bootstrap_features=True),
        ensemble.StackingClassifier(
            [(name, WholeGroupClassifier()) for name in "abc"], WholeGroupClassifier(), cv=2
        ),
        OneVsOneClassifier(WholeGroupClassifier()),
        make_search(WholeGroupClassifier()),
    ],
)
def test_identical_rows_keep_their_own_groups(model):
    run_study(model, BINARY_X, GROUPS % 3)


def test_resampling_identical_rows_is_an_error(run):
    with pytest.raises(ValueError, match="identical in several groups"):
        run(ensemble.BaggingClassifier(make_pipeline(ResampledClassifier()), 2), BINARY_X)
