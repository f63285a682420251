"""`predict_groups`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from sklearn_metaheur.evaluation import compare, evaluate_models, predict_groups

X, _ = make_classification(60, 5, random_state=0)
GROUPS = np.array([f"P{index % 12:02}" for index in range(60)])[::-1]
LABELS = np.where(GROUPS < "P05", "ill", "well")


def test_probabilities_are_averaged_per_subject():
    model = LogisticRegression().fit(X, LABELS)
    table = predict_groups(model, X, pd.Series(GROUPS, index=range(100, 160)))
    expected = pd.DataFrame(model.predict_proba(X), columns=model.classes_).groupby(GROUPS).mean()
    assert_array_equal(table.index, expected.index)
    assert_allclose(table[["probability_ill", "probability_well"]], expected)
    assert_array_equal(table["predicted"], expected.idxmax(axis=1))


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.7),
        VotingClassifier([("svm", SVC())]),
    ],
)
def test_table_equals_aggregate_groups(model):
    model.fit(X, LABELS)
    study = compare(
        {"model": FrozenEstimator(model)}, X, LABELS, groups=GROUPS, cv=2, pos_label="ill"
    )
    expected = study.aggregate_groups().predictions("model")
    table = predict_groups(model, X, GROUPS)
    assert_array_equal(table["predicted"], expected["predicted"])
    assert_allclose(table.iloc[:, 1:], expected[table.columns[1:]])


def test_regressor_is_averaged_over_a_single_subject():
    model = Ridge().fit(X, X[:, 0])
    assert_allclose(predict_groups(model, X, "new").loc["new"], model.predict(X).mean())


def test_errors_name_the_cause():
    with pytest.raises(NotFittedError):
        predict_groups(SVC(), X, GROUPS)
    with pytest.raises(ValueError, match=r"groups must have shape \(60,\)"):
        predict_groups(SVC().fit(X, LABELS), X, GROUPS[1:])


def test_tuples_identify_subjects():
    groups = pd.Series([("site 1", 7), ("site 2", 7), ("site 1", 7)])
    model = GaussianNB().fit([[0], [1], [8], [9]], [0, 0, 1, 1])
    table = predict_groups(model, [[0], [9], [1]], groups)
    assert table["predicted"].to_dict() == {("site 1", 7): 0, ("site 2", 7): 1}


@pytest.mark.parametrize("pos_label", ["ill", "well"])
@pytest.mark.parametrize(
    "model", [GaussianNB(), SVC(), FixedThresholdClassifier(GaussianNB(), threshold=0.7)]
)
def test_max_pooling_makes_a_subject_positive_if_any_row_is(model, pos_label):
    labels = np.where(X[:, 0] > 1, pos_label, "ill" if pos_label == "well" else "well")
    model.fit(X, labels)
    study = evaluate_models({"model": model}, X, labels, groups=GROUPS, pos_label=pos_label)
    rows = study.predictions("model")
    column = next(name for name in rows if name.endswith(pos_label))
    expected = (rows[["true", "predicted"]] == pos_label).groupby(GROUPS).any()
    assert 0 < expected["predicted"].sum() < 12
    subjects = study.aggregate_groups(pooling="max").predictions("model")
    assert_array_equal(subjects["true"] == pos_label, expected["true"])
    for table in subjects, predict_groups(model, X, GROUPS, pooling="max", pos_label=pos_label):
        assert_array_equal(table["predicted"] == pos_label, expected["predicted"])
        assert_allclose(table[column], rows[column].groupby(GROUPS).max())


@pytest.mark.parametrize(
    ("model", "pooling", "message"),
    [
        (GaussianNB().fit(X, LABELS), "max", "Set pos_label"),
        (GaussianNB().fit(X, LABELS), "median", "pooling must be one of"),
        (GaussianNB().fit(X, np.arange(60) % 3), "max", "requires two classes"),
        (Ridge().fit(X, X[:, 0]), "max", "got a regression"),
    ],
)
def test_pooling_errors_name_the_parameter(model, pooling, message):
    with pytest.raises(ValueError, match=message):
        predict_groups(model, X, GROUPS, pooling=pooling)
