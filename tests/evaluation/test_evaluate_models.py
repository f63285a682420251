"""External validation: `evaluate_models` and `summarize_subgroups`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut, RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from sklearn_metaheur.evaluation import Comparison, compare, evaluate_models

X_ALL, Y_ALL = make_classification(500, 6, flip_y=0.2, random_state=0)
X, Y = X_ALL[200:], Y_ALL[200:]
GROUPS = np.arange(300) // 3
SITES = np.array(["north", "south", "west"])[GROUPS % 3]
MODELS = {
    "logistic": LogisticRegression().fit(X_ALL[:200], Y_ALL[:200]),
    "bayes": GaussianNB().fit(X_ALL[:200], Y_ALL[:200]),
}


def test_scores_are_scikit_learns_and_the_models_are_unchanged():
    state = pickle.dumps(MODELS)
    summary = evaluate_models(MODELS, X, Y, groups=GROUPS).summary()
    assert pickle.dumps(MODELS) == state
    for name, model in MODELS.items():
        auc = metrics.roc_auc_score(Y, model.predict_proba(X)[:, 1])
        assert_allclose(summary.loc[name, ["accuracy", "roc_auc"]], [model.score(X, Y), auc])


def test_the_test_of_errors_is_a_paired_t_test_over_subjects():
    target = X_ALL[:, 0] + Y_ALL
    models = {str(alpha): Ridge(alpha).fit(X_ALL[:200], target[:200]) for alpha in (1, 50)}
    row = evaluate_models(models, X, target[200:], groups=GROUPS).test("mae").loc["50"]
    errors = [abs(m.predict(X) - target[200:]).reshape(-1, 3).mean(1) for m in models.values()]
    expected = stats.ttest_rel(*errors)
    assert_allclose(row[["t", "df", "pvalue"]], [expected.statistic, 99, expected.pvalue])
    assert_allclose(row[["lower", "upper"]], expected.confidence_interval())


def test_the_variance_of_an_auc_difference_is_delongs():
    first, second = (model.predict_proba(X)[:, 1] for model in MODELS.values())
    pairs = 1.0 * (first[Y == 1, None] > first[Y == 0]) - (second[Y == 1, None] > second[Y == 0])
    variance = sum(stats.sem(pairs.mean(axis=axis)) ** 2 for axis in (0, 1))
    t = evaluate_models(MODELS, X, Y).test("roc_auc")["t"].item()
    assert_allclose(t, pairs.mean() / variance**0.5, rtol=0.005)


def test_a_cohort_may_lack_a_class():
    result = evaluate_models(MODELS, X[Y == 1], Y[Y == 1])
    row = result.summary().loc["bayes"]
    assert row["sensitivity"] == pytest.approx(MODELS["bayes"].predict(X[Y == 1]).mean())
    assert row[["specificity", "roc_auc"]].isna().all()
    assert "No tested row has class 0" in result.notes[0]


def test_a_saved_validation_stays_external(tmp_path):
    result = evaluate_models(MODELS, X, Y, groups=GROUPS).aggregate_groups("max")
    result.save(tmp_path / "study.npz")
    text = Comparison.load(tmp_path / "study.npz").describe_methods()
    assert "on 100 subjects, by validation of already fitted models" in text
    assert "positive if any" in text
    assert "Nadeau" not in text


@pytest.mark.parametrize(
    ("models", "y", "error", "message"),
    [
        ({"new": GaussianNB()}, Y, NotFittedError, r"models\['new'\]"),
        ({"new": Ridge()}, Y, NotFittedError, "Ridge"),
        (MODELS | {"ridge": Ridge().fit(X, Y)}, Y, ValueError, "mixes"),
        (MODELS, Y + 1, ValueError, r"y has the labels \[2\]"),
        (MODELS, Y.astype(str), ValueError, "Encode y as in training"),
        (MODELS, Y[1:], ValueError, "inconsistent numbers"),
        (MODELS["bayes"], Y, ValueError, "models must be a dict"),
    ],
)
def test_errors_name_the_cause(models, y, error, message):
    with pytest.raises(error, match=message):
        evaluate_models(models, X, y)


def test_a_subgroup_equals_the_validation_of_its_rows():
    table = evaluate_models(MODELS, X, Y, groups=GROUPS).summarize_subgroups(SITES)
    rows = SITES == "south"
    site = evaluate_models(MODELS, X[rows], Y[rows], groups=GROUPS[rows])
    expected = site.compute_confidence_intervals(site.metrics).assign(n_rows=99, n_subjects=33)
    assert_frame_equal(table.loc["south"], expected)


def test_subgroups_of_a_cross_validation():
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    result = compare(MODELS, X, Y, cv=cv)
    predictions = result.predictions("bayes")
    is_correct = predictions["true"] == predictions["predicted"]
    table = result.summarize_subgroups(SITES, "accuracy").xs("bayes", level="estimator")
    assert_allclose(table["estimate"], is_correct.groupby(np.tile(SITES, 2)).mean())
    whole = result.summarize_subgroups(np.zeros(300), result.available_metrics)
    assert_allclose(whole.iloc[:, :3], result.compute_confidence_intervals())
    with pytest.raises(ValueError, match=r"labels must have shape \(300,\)"):
        result.summarize_subgroups(SITES[1:])


def test_subgroups_count_only_tested_rows():
    split = next(LeaveOneGroupOut().split(X, Y, GROUPS > 9))
    table = compare(MODELS, X, Y, cv=[split], groups=GROUPS).summarize_subgroups(GROUPS // 6)
    counts = table.groupby("subgroup")[["n_rows", "n_subjects"]].first()
    assert counts.to_dict("index") == {
        0: {"n_rows": 18, "n_subjects": 6},
        1: {"n_rows": 12, "n_subjects": 4},
    }


def test_one_subject_gives_no_bound_on_an_error():
    result = compare({"ridge": Ridge()}, X[:30], X[:30, 0], groups=GROUPS[:30], cv=5)
    table = result.summarize_subgroups(GROUPS[:30], "mae")
    assert (table[["lower", "upper"]] == [0, np.inf]).all(axis=None)


def test_models_that_never_differ_or_always_do_get_an_interval_with_a_width():
    features, labels = np.zeros((12, 1)), np.arange(12) < 4
    models = {
        name: DummyClassifier(strategy="constant", constant=int(value)).fit(features, labels)
        for name, value in {"all": True, "same": True, "none": False}.items()
    }
    tests = evaluate_models(models, features, labels).test("sensitivity")
    assert tests["difference"].tolist() == [0, 1]
    assert (tests["upper"] - tests["lower"] > 0.9).all()


def test_probabilities_of_zero_and_one_have_no_calibration_line():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(200, 2)), rng.integers(2, size=200)
    tree = DecisionTreeClassifier(random_state=0).fit(features[:100], labels[:100])
    table = evaluate_models({"tree": tree}, features[100:], labels[100:]).compute_calibration()
    expected = labels[100:].sum() / tree.predict(features[100:]).sum()
    np.testing.assert_allclose(table["estimate"], [np.nan, np.nan, expected])


def test_subgroups_follow_the_index_of_subjects_and_need_enough_pairs():
    names = np.array([f"P{index}" for index in range(60)])
    labels = np.arange(120) // 2 % 2
    features = np.random.default_rng(0).normal(size=(120, 2)) + labels[:, None]
    study = compare(
        {"bayes": GaussianNB()}, features, labels, groups=names.repeat(2), cv=10, random_state=0
    ).aggregate_groups()
    sites = pd.Series(np.arange(60) // 12, names)
    table = study.summarize_subgroups(sites, ["accuracy", "roc_auc"])
    expected = study.summarize_subgroups(sites[study.group_names].tolist(), ["accuracy", "roc_auc"])
    assert table.equals(expected)
    assert table["estimate"].isna().tolist() == [False, True] * 5
    with pytest.raises(ValueError, match="labels has missing values"):
        study.summarize_subgroups(["north"] * 59 + [np.nan])
