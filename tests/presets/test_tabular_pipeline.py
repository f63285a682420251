"""`make_tabular_pipeline`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import clone, config_context
from sklearn.inspection import permutation_importance

from sklearn_metaheur.evaluation import compare
from sklearn_metaheur.presets import make_tabular_pipeline


def make_table(row_count=150):
    """Return a table whose label is determined by "smoker"."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": pd.array(rng.integers(30, 90, row_count), "Int64"),
            "smoker": rng.choice(["yes", "no"], row_count),
            "site": pd.Categorical(rng.integers(3, size=row_count)),
            "identifier": [f"id{index}" for index in range(row_count)],
            "empty": None,
        }
    )
    table.loc[::7, ["age", "site"]] = None
    return table, np.where(table["smoker"] == "yes", "ill", "well")


def test_classifier_pickles_and_ranks_the_informative_column_first():
    table, y = make_table()
    model = make_tabular_pipeline(random_state=0).fit(table, y)
    for copy in pickle.loads(pickle.dumps(model)), clone(model).fit(table, y):
        assert_array_equal(copy.predict_proba(table), model.predict_proba(table))
    result = permutation_importance(model, table, y, n_repeats=2, random_state=0)
    assert table.columns[result.importances_mean.argmax()] == "smoker"


def test_classifier_works_in_compare_with_groups():
    table, y = make_table()
    models = {"table": make_tabular_pipeline()}
    result = compare(models, table, y == "ill", groups=np.arange(150) // 3, cv=3, random_state=0)
    assert result.summary().loc["table", "balanced_accuracy"] > 0.95


def test_regressor_learns_from_a_text_column():
    table, y = make_table()
    target = np.where(y == "ill", 10, 2)
    model = make_tabular_pipeline(task="regression", random_state=0)
    assert model.fit(table[:100], target[:100]).score(table[100:], target[100:]) > 0.9
    with pytest.raises(ValueError, match="task must be one of"):
        make_tabular_pipeline(task="ranking")


def test_regressor_does_not_depend_on_the_unit_of_the_target():
    table, y = make_table()
    target = (y == "ill") + np.random.default_rng(1).normal(0, 0.1, len(y))
    model = make_tabular_pipeline(task="regression", random_state=0)
    expected = model.fit(table, target).predict(table)
    for scale in 1e-6, 1e6:
        predictions = clone(model).fit(table, scale * (target + 100)).predict(table)
        assert_allclose(predictions / scale - 100, expected, atol=0.05)


def test_row_order_and_output_container_do_not_change_the_model():
    table, y = make_table()
    model = make_tabular_pipeline(random_state=0)
    expected = model.fit(table, y).predict_proba(table)
    assert_array_equal(model.fit(table[::-1], y[::-1]).predict_proba(table), expected)
    with config_context(transform_output="polars"):
        assert_allclose(model.fit(table, y).predict_proba(table), expected)


def test_uninformative_categories_cost_little_accuracy():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(100, size=(2600, 3)), columns=list("abc"), dtype="category")
    table["signal"] = rng.normal(size=2600)
    y = rng.random(2600) < expit(4 * table["signal"])
    model = make_tabular_pipeline(random_state=0).fit(table[:600], y[:600])
    bayes_accuracy = np.mean((table["signal"] > 0)[600:] == y[600:])
    assert model.score(table[600:], y[600:]) > bayes_accuracy - 0.03


def test_a_pipeline_fitted_on_an_array_has_an_html_representation():
    X = np.random.default_rng(0).normal(size=(30, 2))
    assert "TabularEncoder" in make_tabular_pipeline().fit(X, X[:, 0] > 0)._repr_html_()
