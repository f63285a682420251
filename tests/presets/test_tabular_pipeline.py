"""`make_tabular_pipeline`."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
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


def fit_features(X):
    return make_tabular_pipeline()["features"].fit(X)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([0, 1, 1, np.nan]),
        pd.Series([0, 1, 1, None], dtype="Int8"),
        pd.Series([0, 1, 1, None], dtype="Float64"),
        pd.Series([False, True, True, None], dtype="boolean"),
        pd.Series([False, True, True, None]),
        pd.Series([0, 1.0, 1, pd.NA], dtype=object),
        pd.Series([Decimal(0), Decimal(1), Decimal(1), None]),
        pd.Series(pd.to_datetime([0, 1, 1, None], unit="D")),
        pd.Series(pd.to_timedelta([0, 1, 1, None], unit="D")),
        pd.Series([*(datetime.date(1970, 1, day) for day in (1, 2, 2)), None]),
    ],
)
def test_numeric_columns_get_the_median_and_an_indicator(column):
    table = column.to_frame("x")
    assert_allclose(fit_features(table).transform(table), [[0, 0], [1, 0], [1, 0], [1, 1]])


@pytest.mark.parametrize("dtype", ["str", "string", "category", object])
def test_text_columns_are_one_hot_encoded(dtype):
    table = pd.DataFrame({"x": ["a", "b", None] * 3}, dtype=dtype)
    features = fit_features(table)
    assert features.get_feature_names_out().tolist() == ["x_a", "x_b", "x_nan"]
    unseen = pd.DataFrame({"x": ["b", "new", pd.NA, np.nan]}, dtype=object)
    assert_array_equal(features.transform(unseen), [[0, 1, 0], [0, 0, 0], [0, 0, 1], [0, 0, 1]])


def test_categories_match_across_integer_and_float_dtypes():
    features = fit_features(pd.DataFrame({"x": [1, 2, "other"] * 3}))
    assert_array_equal(features.transform(pd.DataFrame({"x": [2.0]})), [[0, 1, 0]])


def test_identifier_and_empty_columns_add_at_most_one_feature():
    table, _ = make_table()
    assert fit_features(table).get_feature_names_out().tolist() == [
        *("age", "missingindicator_age", "smoker_no", "smoker_yes"),
        *("site_0", "site_1", "site_2", "site_nan", "identifier_infrequent_sklearn"),
    ]


def test_high_cardinality_columns_have_at_most_100_features():
    table = pd.DataFrame({"x": [f"code {index % 500}" for index in range(3000)]})
    assert fit_features(table).transform(table).shape == (3000, 100)


def test_containers_give_equal_features():
    table = make_table()[0][["age", "smoker", "empty"]]
    expected = fit_features(table).transform(table)
    rows = table.to_numpy(object, na_value=None)
    for X in (
        rows,
        rows.tolist(),
        table.set_axis([7, 3, 5], axis=1),
        pl.DataFrame(rows.tolist(), schema=list(table), orient="row"),
    ):
        assert_array_equal(fit_features(X).transform(X), expected)
    assert_array_equal(fit_features(table).transform(table.iloc[:, ::-1]), expected)
    with config_context(transform_output="pandas"):
        assert_array_equal(fit_features(table).transform(table), expected)
    assert_array_equal(fit_features(expected).transform(expected), expected)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT])
def test_a_row_of_missing_values_is_transformed(missing):
    table, _ = make_table()
    row = fit_features(table).transform(pd.DataFrame({name: [missing] for name in table}))
    assert_array_equal(row, [[table["age"].median(), 1, 0, 0, 0, 0, 0, 1, 1]])


@pytest.mark.parametrize(("value", "message"), [("old", "'age' was numeric"), (np.inf, "'age'")])
def test_invalid_numbers_name_their_column(value, message):
    table, _ = make_table()
    with pytest.raises(ValueError, match=message):
        fit_features(table).transform(table.assign(age=value))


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


@pytest.mark.parametrize("convert", [pd.DataFrame, lambda table: np.array([table["dose"]]).T])
def test_numbers_in_a_text_column_are_not_lost(convert):
    doses = np.linspace(1, 9, 60).round(2)
    text = [f" {dose} " if index % 10 else "?" for index, dose in enumerate(doses)]
    encoder = make_tabular_pipeline()["features"].fit(convert({"dose": text}))
    features = encoder.transform(convert({"dose": ["2.5", "?", "<5"]}))
    median = np.median(np.delete(doses, slice(None, None, 10)))
    assert features[:, :3].tolist() == [[2.5, 0, 0], [median, 1, 1], [median, 1, 0]]


def test_codes_stay_categories_and_surrounding_spaces_are_ignored():
    table = pd.DataFrame({"site": ["01", " 01", "02 ", "02"] * 3})
    encoder = make_tabular_pipeline()["features"].fit(table)
    assert encoder.get_feature_names_out().tolist() == ["site_01", "site_02"]
