"""The tables of a `Comparison`, against scikit-learn's metrics."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn import metrics
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    LeaveOneGroupOut,
    RepeatedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import Comparison, compare

CV = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
GROUPS = np.arange(12).repeat(np.arange(12) % 3 + 3)
SUBJECTS = np.char.add("P", GROUPS.astype(str))
Y = GROUPS % 2
X = np.random.default_rng(0).normal(size=(len(Y), 2)) + 0.8 * Y[:, None]


def split_repeats(X):
    splits = list(CV.split(X))
    return splits[:3], splits[3:]


@pytest.mark.parametrize(("class_count", "pos_label"), [(2, 0), (2, 1), (3, None)])
def test_classification_metrics_equal_scikit_learns(class_count, pos_label):
    X, y = make_classification(100, 5, n_informative=3, n_classes=class_count, random_state=0)
    model = KNeighborsClassifier()  # its probabilities have ties
    labels = range(class_count) if pos_label is None else [pos_label]
    rows = []
    for splits in split_repeats(X):
        predicted = cross_val_predict(model, X, y, cv=splits)
        probabilities = cross_val_predict(model, X, y, cv=splits, method="predict_proba")
        rates = [
            [
                metrics.recall_score(y == label, predicted == label),
                metrics.recall_score(y != label, predicted != label),
                metrics.precision_score(y == label, predicted == label),
                metrics.precision_score(y != label, predicted != label),
                metrics.f1_score(y == label, predicted == label),
            ]
            for label in labels
        ]
        rate_names = "sensitivity", "specificity", "ppv", "npv", "f1"
        row = dict(zip(rate_names, np.mean(rates, axis=0), strict=True))
        row["accuracy"] = metrics.accuracy_score(y, predicted)
        row["balanced_accuracy"] = metrics.balanced_accuracy_score(y, predicted)
        row["mcc"] = metrics.matthews_corrcoef(y, predicted)
        row["brier"] = metrics.brier_score_loss(y, probabilities)
        row["roc_auc"] = cross_val_score(model, X, y, cv=splits, scoring="roc_auc_ovr").mean()
        rows.append(row)
    result = compare({"model": model}, X, y, cv=CV, pos_label=pos_label)
    summary = result.summary(result.available_metrics).loc["model"]
    for metric in result.available_metrics:
        expected = [row[metric] for row in rows]
        assert_allclose(result.fold_table("model", metric)["total"], expected)
        assert_allclose(summary[metric], np.mean(expected))
        assert_allclose(summary[f"{metric}_std"], np.std(expected, ddof=1), atol=1e-12)
    assert list(result.summary())[::2] == [
        *("sensitivity", "specificity", "accuracy", "balanced_accuracy", "roc_auc", "fit_time")
    ]


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-15, 0), (1, 1e9)])
def test_regression_metrics_equal_scikit_learns_in_any_unit(scale, offset):
    X, y = make_regression(60, 3, noise=40, random_state=0)
    y = y * scale + offset
    result = compare({"ridge": Ridge(), "mean": DummyRegressor()}, X, y, cv=CV)
    functions = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error
    expected = [
        [function(y, cross_val_predict(Ridge(), X, y, cv=splits)) for function in functions]
        for splits in split_repeats(X)
    ]
    assert_allclose(result.repeat_scores().loc["ridge"], expected)
    assert result.ranks().loc["ridge"].to_dict() == {"r2": 1, "rmse": 1, "mae": 1}
    assert result.test("rmse").loc["mean", "pvalue"] < 0.05
    assert list(result.predictions("ridge")) == ["fold", "true", "predicted"]
    with pytest.raises(ValueError, match="'r2', 'rmse', 'mae'; got 'accuracy'"):
        result.summary("accuracy")
    with pytest.raises(ValueError, match="regression study"):
        result.confusion_matrix("ridge")


def test_single_class_folds_have_no_auc_and_the_notes_say_why():
    result = compare({"prior": DummyClassifier()}, X, Y, cv=LeaveOneGroupOut(), groups=GROUPS)
    with pytest.warns(UndefinedMetricWarning, match="no test fold has two classes"):
        assert np.isnan(result.summary().loc["prior", "roc_auc"])
    assert result.fold_scores()["balanced_accuracy"].isna().all()
    assert "0.50 below chance" in result.notes[1]


def test_a_loss_table_holds_one_objective():
    models = {
        name: MetaheuristicMLPClassifier((2,), optimizer=name, max_evals=200)
        for name in ("pso", "cr-fm-nes")
    }
    models["penalized"] = MetaheuristicMLPClassifier((2,), optimizer="pso", max_evals=200, alpha=9)
    result = compare(models, X, Y, cv=2, random_state=0)
    assert result.objectives == [["pso", "cr-fm-nes"], ["penalized"]]
    assert result.loss_statistics()["mean"].isna().tolist() == [False, False, True]
    table = result.loss_statistics("penalized").dropna()
    assert table["best"].to_dict() == {"penalized": min(f.loss for f in result.fits["penalized"])}
    assert "alpha=9" in table.attrs["objective"]
    assert "pso, cr-fm-nes; penalized" in result.notes[-1]


@pytest.fixture(scope="module")
def study():
    models = {
        "bayes": GaussianNB(),
        "svm": SVC(),
        "threshold": FixedThresholdClassifier(GaussianNB(), threshold=0.2),
        "prior": DummyClassifier(),
    }
    return compare(models, X, Y, cv=3, groups=SUBJECTS, random_state=0)


@pytest.mark.parametrize(("name", "prefix"), [("bayes", "probability"), ("svm", "score")])
def test_aggregate_groups_averages_the_class_scores(study, name, prefix):
    columns = [f"{prefix}_0", f"{prefix}_1"]
    expected = study.predictions(name).groupby(SUBJECTS)[["true", *columns]].mean()
    aggregated = study.aggregate_groups()
    actual = aggregated.predictions(name).set_index("group")
    assert list(actual.index) == list(expected.index)
    assert_allclose(actual[["true", *columns]], expected)
    assert_array_equal(actual["predicted"], expected[columns].to_numpy().argmax(axis=1))
    assert_array_equal(aggregated.train_sizes + list(map(len, aggregated.test_indices)), 12)
    assert len(study.predictions(name)) == len(Y)


def test_aggregate_groups_keeps_thresholds_and_ties(study):
    aggregated = study.aggregate_groups()
    votes = study.predictions("threshold").groupby(SUBJECTS)["predicted"].mean().to_numpy()
    actual = aggregated.predictions("threshold")["predicted"].to_numpy()
    assert_array_equal(actual[votes != 0.5], votes[votes != 0.5] > 0.5)
    assert aggregated.summary().loc["prior", "roc_auc"] == pytest.approx(0.5)


def test_aggregate_groups_averages_regression_predictions():
    result = compare({"ridge": Ridge()}, X, GROUPS / 7, cv=3, groups=GROUPS, random_state=0)
    expected = result.predictions("ridge").groupby(GROUPS)[["true", "predicted"]].mean()
    assert_allclose(result.aggregate_groups().predictions("ridge")[["true", "predicted"]], expected)


def test_aggregate_groups_errors_name_the_cause(study):
    y = study.y.copy()
    y[np.flatnonzero(SUBJECTS == "P7")[0]] = 0
    with pytest.raises(ValueError, match=r"P7 has \[0, 1\]"):
        replace(study, y=y).aggregate_groups()
    with pytest.raises(ValueError, match="Pass groups"):
        replace(study, groups=None, n_groups=None).aggregate_groups()


def test_a_study_without_stored_subjects_has_tests_but_no_intervals(study):
    legacy = replace(study, groups=None, group_names=None)
    assert_allclose(legacy.test()["t"], study.test()["t"])
    assert (legacy.test()["df"] <= study.test()["df"]).all()
    for method in legacy.aggregate_groups, legacy.compute_confidence_intervals:
        with pytest.raises(ValueError, match=r"12 subjects, but release 0\.1\.0 did not store"):
            method()


def test_save_keeps_subjects_and_class_names(study, tmp_path):
    replace(study, class_names=["well", "ill"]).save(tmp_path / "study.npz")
    loaded = Comparison.load(tmp_path / "study.npz")
    assert loaded.class_names == ["well", "ill"]
    assert_frame_equal(
        *(result.aggregate_groups().predictions("svm") for result in (loaded, study))
    )
    assert_frame_equal(*(result.compute_confidence_intervals() for result in (loaded, study)))


def test_auc_pairs_only_rows_of_different_subjects():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=len(GROUPS))
    X = (y + rng.normal(size=12)[GROUPS]).round()[:, None]  # with ties
    result = compare({"bayes": GaussianNB()}, X, y, groups=GROUPS, cv=3, random_state=0)
    risks = result.predictions("bayes")["probability_1"].to_numpy()
    concordances = (np.sign(risks[:, None] - risks) + 1) / 2
    is_pair = (y[:, None] > y) & (GROUPS[:, None] != GROUPS)
    blocks = [np.ix_(rows, rows) for rows in result.test_indices]
    expected = [concordances[block][is_pair[block]].mean() for block in blocks]
    assert_allclose(result.fold_table("bayes", "roc_auc").loc[1], [*expected, np.mean(expected)])


def test_default_folds_have_an_auc_for_few_subjects_with_both_classes():
    groups = np.arange(8).repeat(6)
    y = np.arange(48) % 2
    result = compare({"bayes": GaussianNB()}, X, y, groups=groups, random_state=0)
    assert result.fold_scores()["roc_auc"].notna().all()
    by_subject = compare({"bayes": GaussianNB()}, X, y, groups=groups, cv=LeaveOneGroupOut())
    with pytest.warns(UndefinedMetricWarning, match="in different subjects"):
        assert by_subject.summary()["roc_auc"].isna().all()


def test_per_class_scores_equal_scikit_learns():
    X, y = make_classification(120, 5, n_informative=3, n_classes=3, random_state=0)
    result = compare({"bayes": GaussianNB()}, X, y + 5, cv=4, random_state=0)
    table = result.compute_confidence_intervals(per_class=True).loc["bayes", "estimate"].unstack()
    predicted = result.predictions("bayes")["predicted"]
    expected = metrics.precision_recall_fscore_support(y + 5, predicted)[:3]
    assert_allclose(table.loc[[5, 6, 7], ["ppv", "sensitivity", "f1"]].T, expected)
    assert_allclose(table["roc_auc"].mean(), result.summary().loc["bayes", "roc_auc"])
    with pytest.raises(ValueError, match="got 'mcc'"):
        result.compute_confidence_intervals("mcc", per_class=True)
