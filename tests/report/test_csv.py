"""CSV export."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_metaheur.evaluation import Fit, MultiComparison


def read_rows(path):
    """Return unquoted fields as floats, and quoted fields as strings."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, quoting=csv.QUOTE_NONNUMERIC))


def test_summary_keeps_names_as_text_and_negative_numbers(regression_comparison, tmp_path):
    regression_comparison.to_csv(path := tmp_path / "summary.csv")
    table = pd.read_csv(path, index_col=0)
    assert list(table.index) == ["linear", "'-mean"]
    assert_allclose(table, regression_comparison.summary())
    assert read_rows(path)[2][1] < 0


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1"])
def test_formulas_are_escaped_in_every_position(text, comparison, tmp_path):
    index = pd.MultiIndex.from_tuples([(text, -2)], names=[text, "α,\n;=1"])
    table = pd.DataFrame({text: [text], "category": pd.Categorical([text]), "x": -0.5}, index)
    comparison.to_csv(path := tmp_path / "table.csv", table=table)
    escaped = f"'{text}"
    assert read_rows(path) == [
        [escaped, "α,\n;=1", escaped, "category", "x"],
        [escaped, -2, escaped, escaped, -0.5],
    ]


def test_predictions_keep_labels_as_text(comparison, tmp_path):
    comparison.to_csv(path := tmp_path / "rows.csv", table=comparison.predictions("=1+1"))
    assert set(pd.read_csv(path)["true"]) == {"'@well", "<b>$x_$"}


def test_multi_comparison_export(tmp_path):
    runs = {"=f": {"+method": [Fit([], loss=-1.0), Fit([], loss=-3.0)]}}
    MultiComparison.from_runs(runs).to_csv(path := tmp_path / "runs.csv")
    assert read_rows(path)[1][:4] == ["'=f", "'+method", -2, pytest.approx(np.sqrt(2))]


def test_table_must_be_a_data_frame(comparison, tmp_path):
    with pytest.raises(TypeError, match="table must be a DataFrame"):
        comparison.to_csv(tmp_path / "table.csv", table="summary")
