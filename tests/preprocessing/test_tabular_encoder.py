"""`TabularEncoder` on typed columns, categories and containers."""

import datetime
import io
import unicodedata
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore
from sklearn import config_context

from sklearn_metaheur.preprocessing import PiecewiseLinearEncoder, TabularEncoder


def make_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 10, 150),
            "smoker": rng.choice(["yes", "no"], 150),
            "site": rng.choice(["north", "south", None], 150),
            "identifier": [f"id{index}" for index in range(150)],
            "empty": None,
        }
    )
    table.loc[::7, "age"] = None
    return table


def read_column(values):
    return pd.read_csv(io.StringIO("\n".join(["x", *values])))


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([0, 1, 1, 2, np.nan]),
        pd.Series([0, 1, 1, 2, None], dtype="Int8"),
        pd.Series([0, 1, 1, 2, None], dtype="Float64"),
        pd.Series([0, 1.0, 1, 2, pd.NA], dtype=object),
        pd.Series([*map(Decimal, (0, 1, 1, 2)), None]),
        pd.Series(pd.to_datetime([0, 1, 1, 2, None], unit="D")),
        pd.Series(pd.to_datetime([0, 1, 1, 2, None], unit="D", utc=True)),
        pd.Series(pd.to_timedelta([0, 1, 1, 2, None], unit="D")),
        pd.Series([*(datetime.date(1970, 1, day) for day in (1, 2, 2, 3)), None]),
    ],
)
def test_measurements_get_the_median_and_an_indicator(column):
    expected = np.c_[[*zscore([0, 1, 1, 2]), 0], [0, 0, 0, 0, 1]]
    assert_allclose(TabularEncoder().fit_transform(column.to_frame("x")), expected, atol=1e-12)


@pytest.mark.parametrize("dtype", ["boolean", object])
def test_booleans_equal_zeros_and_ones(dtype):
    table = pd.DataFrame({"x": [False, True, True, None]}, dtype=dtype)
    expected = TabularEncoder().fit_transform([[0], [1], [1], [np.nan]])
    assert_array_equal(TabularEncoder().fit_transform(table), expected)


def test_numbers_get_the_piecewise_linear_encoding():
    X = np.random.default_rng(0).lognormal(size=(50, 3))
    assert_array_equal(TabularEncoder().fit_transform(X), PiecewiseLinearEncoder().fit_transform(X))


@pytest.mark.parametrize("dtype", ["str", "string", "category", object])
def test_categories_are_one_hot_encoded(dtype):
    encoder = TabularEncoder().fit(pd.DataFrame({"x": ["a", "b", None] * 3 + ["c"]}, dtype=dtype))
    assert encoder.get_feature_names_out().tolist() == ["x_a", "x_b", "x_nan"]
    table = pd.DataFrame({"x": ["b ", "new", "c", pd.NA, " "]}, dtype=object)
    expected = [[0, 1, 0], [0, 0, 0], [0, 0, 0], [0, 0, 1], [0, 0, 1]]
    assert_array_equal(encoder.transform(table), expected)


def test_two_categories_are_one_feature():
    encoder = TabularEncoder().fit([["no"], ["yes"], ["yes"]])
    assert encoder.get_feature_names_out().tolist() == ["x0_yes"]
    assert encoder.transform([["no"], ["yes"], ["new"], [None]]).ravel().tolist() == [-1, 1, 0, 0]


def test_unicode_normalization_forms_are_one_category():
    forms = [[unicodedata.normalize(form, "Zürich")] for form in ("NFC", "NFD")]
    features = TabularEncoder().fit_transform([*forms, ["Bern"]])
    assert features.ravel().tolist() == [1, 1, -1]


@pytest.mark.parametrize("levels", [["1", "2"], ["1.0", "2.0"], ["01", "02"], ["TRUE", "FALSE"]])
@pytest.mark.parametrize("markers", [["?"], ["?", "unknown", "refused"]])
def test_categories_match_between_parsed_and_unparsed_files(levels, markers):
    unparsed, parsed = read_column(levels * 3 + markers), read_column(levels * 3)
    for table in unparsed, parsed, parsed.astype("category"):
        encoder = TabularEncoder().fit(table)
        features = encoder.transform(parsed)
        assert_array_equal(encoder.transform(unparsed)[:6], features)
        assert (features[0] != features[1]).any()


def test_a_number_that_matches_two_categories_is_named():
    encoder = TabularEncoder().fit(pd.DataFrame({"x": ["250.1", "250.10"]}))
    with pytest.raises(ValueError, match=r"'x'.*'250.10'.*dtype=str"):
        encoder.transform(pd.DataFrame({"x": [250.1]}))


def test_identifier_and_empty_columns_are_unused():
    table = make_table()
    encoder = TabularEncoder().fit(table)
    assert encoder.column_types_ == ["number", "category", "category", "unused", "unused"]
    assert_array_equal(encoder.transform(table.iloc[:, :3]), encoder.transform(table))
    with pytest.raises(ValueError, match=r"No column.*'identifier'"):
        encoder.fit(table.iloc[:, 3:])


def test_high_cardinality_columns_have_at_most_100_features():
    table = pd.DataFrame({"x": [f"code {index % 500}" for index in range(3000)]})
    assert TabularEncoder().fit_transform(table).shape == (3000, 100)


def test_containers_give_equal_features():
    table = make_table()
    expected = TabularEncoder().fit_transform(table)
    rows = table.to_numpy(object, na_value=None)
    for X in (
        rows,
        table.to_numpy().tolist(),
        table.set_axis([7, 3, 5, 1, 0], axis=1),
        table.set_axis([0] * len(table)),
        pl.DataFrame(rows.tolist(), schema=list(table), orient="row"),
    ):
        assert_array_equal(TabularEncoder().fit_transform(X), expected)
    for output in "pandas", "polars":
        with config_context(transform_output=output):
            assert_array_equal(TabularEncoder().fit_transform(table), expected)


def test_columns_are_selected_by_name():
    table = make_table()
    encoder = TabularEncoder().fit(table)
    reordered = table.assign(other=1).iloc[:, ::-1]
    assert_array_equal(encoder.transform(reordered), encoder.transform(table))
    with pytest.raises(ValueError, match=r"lacks the columns \['age'\]"):
        encoder.transform(table.drop(columns="age"))


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT])
def test_a_row_of_missing_values_is_transformed(missing):
    table = make_table()
    encoder = TabularEncoder().set_output(transform="pandas").fit(table)
    row = encoder.transform(pd.DataFrame({name: [missing] for name in table})).iloc[0]
    assert row["age"] == encoder.transform(table.assign(age=table["age"].median()))["age"][0]
    assert row["missingindicator_age":].tolist() == [1, 0, 0, 0, 1]
