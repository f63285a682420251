"""`compare`: predictions, seeds, failures and validation."""

import time

import numba
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine, make_classification
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RepeatedStratifiedKFold,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from sklearn_metaheur import MetaheuristicMLPClassifier, MetaheuristicMLPRegressor
from sklearn_metaheur.evaluation import Comparison, compare
from sklearn_metaheur.evaluation._execution import timing

X, y = make_classification(120, 5, flip_y=0.2, weights=[0.65], random_state=0)
LABELS = np.where(y, "ill", "well")
GROUPS = np.arange(120) // 5
CV = RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=0)
NETWORK = MetaheuristicMLPClassifier((3,), optimizer="st-jaya", max_evals=400)
MODELS = {
    "network": make_pipeline(StandardScaler(), NETWORK),
    "forest": RandomForestClassifier(5),
    "svm": SVC(),
}


def get_scores(result):
    return result.fold_scores().drop(columns="fit_time")


@pytest.fixture(scope="module")
def study():
    return compare(MODELS, X, LABELS, cv=CV, pos_label="ill", random_state=0)


@pytest.mark.parametrize("is_multiclass", [False, True])
@pytest.mark.parametrize(
    ("model", "method"), [(GaussianNB(), "predict_proba"), (SVC(), "decision_function")]
)
def test_predictions_equal_cross_val_predict(model, method, is_multiclass):
    features, labels = load_wine(return_X_y=True) if is_multiclass else (X, y)
    splits = list(CV.split(features, labels))[:4]
    result = compare({"model": model}, features, labels, cv=splits)
    table = result.predictions("model")
    expected_labels = cross_val_predict(model, features, labels, cv=splits)
    expected_scores = cross_val_predict(model, features, labels, cv=splits, method=method)
    assert_array_equal(table["predicted"], expected_labels)
    assert_allclose(table.iloc[:, -1], expected_scores.reshape(len(labels), -1)[:, -1])
    assert_allclose(
        result.summary().loc["model", "balanced_accuracy"],
        metrics.balanced_accuracy_score(labels, expected_labels),
    )


def test_tables_agree_and_name_the_positive_class(study):
    fold_table = study.fold_table("svm", "sensitivity")
    assert fold_table.shape == (3, 5)
    assert_allclose(fold_table["total"].mean(), study.summary().loc["svm", "sensitivity"])
    predictions = study.predictions("network")
    assert_array_equal(predictions["probability_ill"] > 0.5, predictions["predicted"] == "ill")
    assert study.confusion_matrix("network").loc["ill"].sum() == 3 * y.sum()
    final_losses = [fit.arrays["loss_curve"][-1] for fit in study.fits["network"]]
    assert study.loss_statistics().loc["network", "best"] == min(final_losses)
    for table in fold_table, predictions, study.summary(), study.ranks(), study.test():
        assert table.attrs["pos_label"] == "ill"
        assert "positive class: ill" in str(table)


def test_each_fit_has_a_distinct_recorded_seed(study):
    seeds = [seed for fits in study.fits.values() for fit in fits for seed in fit.seeds]
    assert len(set(seeds)) == 36
    train, _ = next(CV.split(X, LABELS))
    fit = study.fits["network"][0]
    pipeline = make_pipeline(StandardScaler(), clone(NETWORK).set_params(random_state=fit.seeds[0]))
    assert pipeline.fit(X[train], LABELS[train])[-1].loss_ == fit.loss
    assert NETWORK.random_state is None


def test_unseeded_study_is_reproducible_from_its_seed():
    grid = {"randomforestclassifier": [RandomForestClassifier(2), RandomForestClassifier(3)]}
    search = GridSearchCV(make_pipeline(RandomForestClassifier()), grid, cv=KFold(2, shuffle=True))
    first = compare({"search": search}, X, y, cv=KFold(3, shuffle=True))
    second = compare({"search": search}, X, y, cv=KFold(3, shuffle=True), random_state=first.seed)
    assert_frame_equal(get_scores(first), get_scores(second))


def test_subjects_and_class_names_are_recorded():
    names = np.array([f"P{23 - code:02}" for code in GROUPS])
    class_names = {1: "ill", 0: "well"}
    result = compare({"bayes": GaussianNB()}, X, y, groups=names, cv=3, class_names=class_names)
    assert_array_equal(np.array(result.group_names)[result.groups], names)
    assert result.class_names == ["well", "ill"]
    assert all(len(test) == 5 * len(set(GROUPS[test])) for test in result.test_indices)


@pytest.mark.parametrize("class_count", [2, 3, 4])
@pytest.mark.parametrize(
    "wrap", [lambda svm: svm, make_pipeline, lambda svm: GridSearchCV(svm, {})]
)
def test_one_vs_one_scores_equal_one_vs_rest_scores(class_count, wrap):
    data = make_classification(90, n_classes=class_count, n_informative=6, random_state=0)
    models = {shape: wrap(SVC(decision_function_shape=shape)) for shape in ("ovo", "ovr")}
    result = compare(models, *data, cv=2, random_state=0)
    assert_frame_equal(result.predictions("ovo"), result.predictions("ovr"))


def test_bagged_one_vs_one_scores_rank_the_classes():
    model = BaggingClassifier(make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo")))
    result = compare({"model": model}, *load_wine(return_X_y=True), cv=2, random_state=0)
    assert result.summary().loc["model", "roc_auc"] > 0.95


def test_objective_is_equal_exactly_for_the_same_loss_and_penalty():
    settings = {
        "pso": {"optimizer": "pso"},
        "snes": {"optimizer": "snes"},
        "penalty": {"alpha": 2},
        "loss": {"loss": "squared_error"},
        "first lambda": {"loss": lambda y, proba, weight: proba[:, 0, 0]},
        "second lambda": {"loss": lambda y, proba, weight: proba[:, 0, 1]},
        "weights": {"class_weight": "balanced"},
    }
    models = {name: clone(NETWORK).set_params(**{"alpha": 1} | s) for name, s in settings.items()}
    result = compare(models, X, y, cv=2, random_state=0)
    objectives = {name: fits[0].objective for name, fits in result.fits.items()}
    assert objectives["pso"] == objectives["snes"] == "log_loss, alpha=1"
    assert len(set(objectives.values())) == 6


def test_compilation_is_excluded_from_fit_time(monkeypatch):
    clock = [0.0]

    class CompilingClassifier(GaussianNB):
        def fit(self, X, y):
            clock[0] += 1
            numba.njit(lambda: advance_clock())()
            return super().fit(X, y)

    def advance_clock():
        pass

    @numba.extending.overload(advance_clock)
    def compile_advance_clock():
        clock[0] += 100
        return lambda: None

    fake_time = type(time)("time")
    fake_time.perf_counter = lambda: clock[0]
    monkeypatch.setattr(timing, "time", fake_time)
    result = compare({"model": CompilingClassifier()}, X, y, cv=2)
    assert clock[0] > 100
    assert_allclose([fit.fit_time for fit in result.fits["model"]], 1)


@pytest.mark.parametrize("groups", [None, np.arange(442) // 10])
def test_regression_predictions_equal_cross_val_predict(groups, tmp_path):
    features, targets = load_diabetes(return_X_y=True)  # whole numbers, which are no classes
    models = {"ridge": Ridge(), "network": MetaheuristicMLPRegressor((2,), max_evals=200)}
    settings = {"cv": 3, "groups": groups, "checkpoint": tmp_path}
    result = compare(models, features, targets, **settings)
    splits = [(np.setdiff1d(range(442), test), test) for test in result.test_indices]
    expected = cross_val_predict(Ridge(), features, targets, cv=splits)
    assert_allclose(result.predictions("ridge")["predicted"], expected)
    assert_allclose(
        result.summary().loc["ridge", "rmse"], metrics.root_mean_squared_error(targets, expected)
    )
    resumed = compare(models, features, targets, **settings)
    assert_frame_equal(resumed.fold_scores(), result.fold_scores())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"y": y + 1}, r"Set pos_label.*\[1, 2\]"),
        ({"pos_label": "ill"}, "not one of the classes"),
        ({"class_names": ["one"]}, "one distinct name for each"),
        ({"groups": GROUPS, "cv": KFold(7)}, "splits 1 subject"),
        ({"cv": [(np.arange(70), np.arange(60, 120))]}, "both training and test"),
        ({"estimators": [SVC()]}, "dict of names"),
        ({"X": X * np.nan}, "Every fit failed. 'm' failed on 3 of 3"),
        ({"estimators": {"m": Ridge()}, "pos_label": 1}, "pos_label must be None for regressors"),
        ({"estimators": {"m": Ridge()}, "y": y * np.nan}, "y contains NaN"),
        ({"estimators": {"m": Ridge(), "c": SVC()}, "y": X[:, 0]}, "mixes classifiers and regr"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_errors_name_the_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"estimators": {"m": SVC()}, "X": X, "y": y, "cv": 3} | settings)


def test_failures_are_reported_and_other_results_are_kept():
    models = {"invalid": LogisticRegression(tol=-1), "line": LinearRegression(), "ok": GaussianNB()}
    with pytest.warns(FitFailedWarning, match="failed on 3 of 3 folds"):
        result = compare(models, pd.DataFrame(X), y, cv=3)
    assert result.summary()["accuracy"].isna().tolist() == [True, True, False]
    assert "LinearRegression.predict returned label" in result.failures["line"]


def test_save_and_load_preserve_every_field(study, tmp_path):
    path = tmp_path / "study"
    study.save(path)
    loaded = Comparison.load(path)
    assert_frame_equal(loaded.fold_scores(), study.fold_scores())
    assert_frame_equal(loaded.predictions("network"), study.predictions("network"))
    for expected, actual in zip(study.fits["network"], loaded.fits["network"], strict=True):
        np.testing.assert_equal(vars(actual), vars(expected))
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(ValueError, match="damaged"):
        Comparison.load(path)


def test_random_state_that_is_no_parameter_is_left_alone():
    features = np.arange(20.0)[:, None]
    assert compare({"svr": SVR()}, features, features[:, 0], cv=2).fits["svr"][0].seeds == []
