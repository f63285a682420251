"""The HTML report."""

import base64
import dataclasses
import re
import stat
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit
from sklearn.naive_bayes import GaussianNB

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur._utils.files import write_text_atomically
from sklearn_metaheur.evaluation import Comparison, compare, evaluate_models
from sklearn_metaheur.evaluation._report.formatting import remove_addresses


class Page(HTMLParser):
    """A report's tags, visible text, and the cells of each table row."""

    def __init__(self, comparison, directory, **options):
        super().__init__()
        self.tags = []
        self.sources = []
        self.tables = []
        self.text = ""
        self.is_in_cell = False
        comparison.to_html(path := directory / "report.html", **options)
        self.feed(re.sub(r"(?s)<style>.*?</style>", "", path.read_text(encoding="utf-8")))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for key, value in attributes if key in ("src", "href")]
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
            self.is_in_cell = True

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.is_in_cell = False
            self.text += " "

    def handle_data(self, data):
        self.text += data
        if self.is_in_cell:
            self.tables[-1][-1][-1] += data

    def find_row(self, header, label):
        """Return the cells of row `label` in the first table with the column `header`."""
        table = next(table for table in self.tables if header in table[0])
        return dict(zip(table[0], next(row for row in table if row[0] == label), strict=True))


@pytest.fixture(scope="module")
def page(comparison, tmp_path_factory):
    return Page(comparison, tmp_path_factory.mktemp("report"))


def test_report_is_self_contained_and_escapes_text(page, comparison):
    assert not {"script", "b", "link"} & set(page.tags)
    assert all(name in page.text for name in [*comparison.fits, "positive class: <b>$x_$"])
    assert all(source.startswith("data:image/svg+xml") for source in page.sources)
    assert not pyplot.get_fignums()


@pytest.mark.filterwarnings("error:Glyph")
def test_figures_leave_text_to_the_browsers_fonts(tmp_path):
    result = compare({"模型 <b>\v": GaussianNB()}, *load_iris(return_X_y=True), cv=2)
    sources = Page(result, tmp_path).sources
    images = [ElementTree.fromstring(base64.b64decode(url.partition(",")[2])) for url in sources]
    assert "模型 <b>" in "".join(images[0].itertext())


def test_first_table_has_the_confidence_intervals(page, comparison):
    intervals = comparison.compute_confidence_intervals().loc["=1+1"]
    expected = [f"{e:.3f} [{lower:.3f}, {upper:.3f}]" for e, lower, upper in intervals.to_numpy()]
    assert page.tables[0][2] == ["=1+1", *expected[:5]]
    assert page.tables[0][4] == ["failing", *"–" * 5]
    assert "failing failed on 6 of 6 folds" in page.text


def test_calibration_table_compares_risk_with_prevalence(page, comparison):
    row = page.find_row("Prevalence", "=1+1")
    risk = comparison.predictions("=1+1")["probability_<b>$x_$"].mean()
    assert (row["Mean predicted risk"], row["Prevalence"]) == (f"{risk:.3f}", "0.250")


def test_captions_explain_counts_and_deviations(page):
    assert "<b>$x_$: 30 rows of 10 subjects; @well: 90 rows of 30 subjects" in page.text
    assert "240 predictions on 120 rows of 40 subjects" in page.text
    assert "± standard deviation between the 2 repeats" in page.text
    assert page.tags.count("caption") == len(page.tables)
    assert page.tags.count("figcaption") == len(page.sources) >= 9


def test_report_has_one_number_format_and_no_internal_names(page):
    cells = " ".join(cell for table in page.tables for row in table[1:] for cell in row[1:])
    assert {len(decimals) for decimals in re.findall(r"\.(\d+)", cells)} == {3}
    assert not re.search(r"0x|roc_auc|balanced_acc|pvalue|fit_time|_std|\bnan\b|None\.", page.text)


def test_regression_report(regression_comparison, tmp_path):
    page = Page(regression_comparison, tmp_path)
    assert page.tables[0][0] == ["Estimator", "R²", "RMSE", "MAE"]
    rmse = regression_comparison.summary().loc["linear", "rmse"]
    assert page.find_row("RMSE", "linear")["RMSE"].startswith(f"{rmse:.3e} [")
    assert "Predicted against true values" in page.text
    assert "class" not in page.text.lower()


def test_wide_fold_tables_are_split(tmp_path):
    X, y = load_diabetes(return_X_y=True)
    result = compare({"linear": LinearRegression()}, X, 1000 * y, cv=KFold(14))
    fold_tables = [table for table in Page(result, tmp_path).tables if table[0][0] == "Repeat"]
    assert max(len("  ".join(table[1])) for table in fold_tables) <= 110
    cells = [cell for table in fold_tables for cell in table[1][1:]]
    assert cells[15:30] == [f"{value:.3f}" for value in result.fold_table("linear", "rmse").loc[1]]


def test_report_without_stored_subjects_explains_its_missing_intervals(comparison, tmp_path):
    result = dataclasses.replace(comparison, groups=None, group_names=None)
    page = Page(result, tmp_path)
    expected = comparison.summary().loc["=1+1", list(comparison.metrics)]
    assert page.tables[0][2][1:] == [f"{value:.3f}" for value in expected]
    assert "no confidence intervals" in page.text
    assert "no confidence intervals" in result.to_latex()


def test_report_of_a_file_from_0_1_0(tmp_path):
    stored = Comparison.load(Path(__file__).parents[1] / "stored/0.1.0/comparison.npz")
    page = Page(stored, tmp_path)
    assert [row[0] for row in page.tables[0][1:]] == list(stored.fits)


@pytest.mark.filterwarnings("ignore:ROC AUC is undefined")
@pytest.mark.parametrize(
    "cv", [LeaveOneOut(), ShuffleSplit(1, test_size=0.5, random_state=0)], ids=["loo", "holdout"]
)
def test_multiclass_report_shows_class_names_and_notes(cv, tmp_path):
    X, y = load_iris(return_X_y=True)
    models = {"first": GaussianNB(), "second": GaussianNB(var_smoothing=1)}
    result = compare(models, X[::6], y[::6], cv=cv)
    result = dataclasses.replace(result, class_names=["setosa", "versicolor", "virginica"])
    page = Page(result, tmp_path)
    assert (
        f"versicolor: {np.sum(y[::6][np.concatenate(result.test_indices)] == 1)} rows" in page.text
    )
    assert page.find_row("Tested", "second: virginica")["Sensitivity"].endswith("]")
    assert ("ROC AUC is undefined" in page.text) == isinstance(cv, LeaveOneOut)
    assert all(note in page.text for note in result.notes)
    assert max(len(table[0]) for table in page.tables) <= 14


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("F(func=<function crop at 0x7f3a>)", "F(func=crop)"),
        ("F(func=<function main.<locals>.<lambda> at 0x7f3a>)", "F(func=lambda)"),
        ("F(cv=<__main__.Splitter object at 0x7f3a>)", "F(cv=Splitter)"),
        ("F(func=<bound method A.f of <module.A object at 0x7f3a>>)", "F(func=A.f)"),
        ("F(random_state=RandomState(MT19937) at 0x7F3A)", "F(random_state=RandomState(MT19937))"),
        ("F(name='<b>')", "F(name='<b>')"),
    ],
)
def test_descriptions_have_no_addresses(description, expected):
    assert remove_addresses(description) == expected


@pytest.mark.parametrize("method", ["to_html", "to_csv"])
def test_write_error_keeps_the_previous_file(method, regression_comparison, tmp_path, monkeypatch):
    def write_partially(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError("No space left on device")

    (path := tmp_path / "output").write_text("previous")
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(OSError, match="No space"):
        getattr(regression_comparison, method)(path)
    assert path.read_text() == "previous"
    assert list(tmp_path.iterdir()) == [path]


def test_rewriting_keeps_permissions_and_symbolic_links(tmp_path):
    (path := tmp_path / "private.html").touch(0o600)
    (link := tmp_path / "link.html").symlink_to(path)
    write_text_atomically(link, "new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


def test_missing_directory_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no directory .*absent exists"):
        write_text_atomically(tmp_path / "absent/report.html", "")


def test_user_tables_are_formatted_and_escaped(regression_comparison, tmp_path):
    tables = {
        "Importance <i>": pd.Series([0.25, np.nan], ["<b>age", "sex"]),
        "Counts": pd.DataFrame({"rows": [3], "site": ["<u>"]}, pd.Index([("a", 1)])),
    }
    page = Page(regression_comparison, tmp_path, tables=tables)
    assert not {"i", "b", "u"} & set(page.tags)
    assert page.find_row("Value", "<b>age")["Value"] == "0.250"
    assert page.find_row("rows", "a, 1") == {"": "a, 1", "rows": "3", "site": "<u>"}
    with pytest.raises(TypeError, match=r"tables\['a'\] must be a DataFrame"):
        regression_comparison.to_html(tmp_path / "report.html", tables={"a": [1]})


def test_report_has_differences_calibration_decision_curves_and_methods(page, comparison):
    row = comparison.test().loc["=1+1", ["difference", "lower", "upper"]]
    assert page.find_row("t", "=1+1")["Difference"] == "{:.3f} [{:.3f}, {:.3f}]".format(*row)
    row = comparison.compute_calibration().loc["=1+1", "slope"]
    assert page.find_row("Slope", "=1+1")["Slope"] == "{:.3f} [{:.3f}, {:.3f}]".format(*row)
    assert "Decision curves" in page.text
    assert comparison.describe_methods() in page.text


def test_methods_state_what_was_done(comparison, regression_comparison):
    paragraph, references = comparison.describe_methods().split("\n\n")
    assert "120 rows of 40 subjects, by cross-validation in 2 repeats of 3 folds" in paragraph
    assert "failing failed" in paragraph
    for author in "Nadeau", "Korn", "Holm", "Vickers":
        assert author in paragraph
        assert author in references
    assert not re.search("Korn|Holm|Vickers|AUC|subsampl", regression_comparison.describe_methods())


@pytest.mark.parametrize("is_external", [False, True])
def test_captions_count_the_tested_rows_and_subjects(is_external, tmp_path):
    X, y = load_iris(return_X_y=True)
    y, groups = y > 1, np.arange(150) // 2
    train, test = np.flatnonzero(groups % 5), np.flatnonzero(groups % 5 == 0)
    models = {"bayes": GaussianNB().fit(X[train], y[train])}
    if is_external:
        result = evaluate_models(models, X[test], y[test], groups=groups[test])
    else:
        result = compare(models, X, y, cv=[(train, test)], groups=groups)
    page = Page(result, tmp_path)
    assert "True: 10 rows of 5 subjects" in page.text
    for text in page.text, result.to_latex():
        assert "30 rows of 15 subjects" in text
        assert not re.search("150|ross-validat|out-of-fold|subsampl", re.sub(r"\d\.\d+", "", text))


def test_objective_gives_the_range_of_a_penalty_that_varies_by_fold(tmp_path):
    X, y = load_iris(return_X_y=True)
    rows = np.random.default_rng(0).permutation(150)
    splits = [(rows[:40], rows[100:125]), (rows[:60], rows[125:])]
    models = {
        name: MetaheuristicMLPClassifier((2,), optimizer=name, max_iter=2, class_weight="balanced")
        for name in ("pso", "de")
    }
    result = compare(models, X, y, cv=splits, random_state=0)
    assert result.loss_statistics()["mean"].notna().all()
    expected = "Objective: log loss, alpha=1 to 1.5 (by fold), class weight=balanced."
    assert expected in Page(result, tmp_path).text
