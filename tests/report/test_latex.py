"""LaTeX export."""

import re

import numpy as np
import pytest

from sklearn_metaheur.evaluation import Fit, MultiComparison
from sklearn_metaheur.evaluation._report.latex_text import escape_latex


def make_multi_comparison(method_count, problem_count, scale=1.0):
    """Method k has the 10 losses k + 1 ± 0.1 on each problem, times `scale`."""
    offsets = np.tile([-0.1, 0.1], 5)
    runs = {
        f"m{k}": [Fit([], loss=scale * (k + 1 + offset)) for offset in offsets]
        for k in range(method_count)
    }
    return MultiComparison.from_runs({f"f{index}": runs for index in range(problem_count)})


def parse_tabulars(latex):
    """Return the cells of each row of each tabular."""
    tabulars = re.findall(r"(?s)\\toprule\n(.*?)\\bottomrule", latex)
    return [
        [re.sub(r" \\\\.*$", "", line).split(" & ") for line in body.splitlines() if " & " in line]
        for body in tabulars
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a_b 5% & #1 ${}", r"a\_b 5\% \& \#1 \$\{\}"),
        ("~^\\", r"\textasciitilde{}\textasciicircum{}\textbackslash{}"),
        ("<>|", r"\textless{}\textgreater{}\textbar{}"),
        ("[1] *", "{[}1] *"),
        ("*a", "{*}a"),
        ("a--b\n\nc\0", "a-{}-b c"),
        ("(μ+λ)-ES Ωο µ", r"($\mu$+$\lambda$)-ES $\Omega$o $\mu$"),
        ("Lévy Demšar Gauß", r"L\'{e}vy Dem\v{s}ar Gauß"),
        ("e\u0301 ά", r"\'{e} $\alpha$"),
        ("R² x₁", r"R\textsuperscript{2} x\textsubscript{1}"),
        ("中", r"{\ifdefined\Umathcode 中\else(U+4E2D)\allowbreak\fi}"),
    ],
)
def test_text_is_escaped(text, expected):
    assert escape_latex(text) == expected


def test_only_overlong_words_get_break_points():
    escaped = escape_latex("short HistGradientBoostingClassifier", 60)
    assert escaped.startswith(r"short Hist\allowbreak{}")
    assert escaped.replace(r"\allowbreak{}", "") == "short HistGradientBoostingClassifier"


def test_comparison_table_has_the_intervals(comparison):
    latex = comparison.to_latex()
    (rows,) = parse_tabulars(latex)
    assert [len(row) for row in rows] == [6] * 5
    intervals = comparison.compute_confidence_intervals().loc["=1+1"].to_numpy()[:5]
    numbers = re.findall(r"\d\.\d{3}", " ".join(rows[2]))
    assert numbers == [f"{value:.3f}" for value in intervals.flat]
    assert rows[4][1:] == ["--"] * 5
    assert r"The positive class is \textless{}b\textgreater{}\$x\_\$." in latex


def test_options(regression_comparison):
    latex = regression_comparison.to_latex(metrics="r2", decimals=6, caption="5%", label="tab:r")
    assert "\\caption{5\\%}\n\\label{tab:r}" in latex
    (rows,) = parse_tabulars(latex)
    assert rows[0] == ["Estimator", r"R\textsuperscript{2}"]
    assert re.match(r"\$-\$0\.\d{6} ", rows[2][1])
    with pytest.raises(ValueError, match="label must consist of"):
        regression_comparison.to_latex(label="a}b")


def test_problem_table_marks_the_lowest_loss_and_counts_wins():
    (rows,) = parse_tabulars(make_multi_comparison(3, 4).to_latex(reference="m1"))
    assert rows[0] == ["Problem", "m0", "m1", "m2"]
    assert rows[1][1:3] == [r"\textbf{1.000} $\pm$ 0.105", r"2.000 $\pm$ 0.105"]
    assert rows[5][1:] == ["0/0/4", "", "4/0/0"]
    assert rows[6][1:] == ["1.000", "2.000", "3.000"]


def test_large_table_is_split_without_losing_cells():
    latex = make_multi_comparison(11, 30, scale=1e-8).to_latex(label="tab:all")
    tabulars = parse_tabulars(latex)
    assert max(len(rows[0]) for rows in tabulars) <= 7
    assert max(map(len, tabulars)) <= 20
    assert latex.count(r"$\pm$ 1.054e$-$09") == 11 * 30
    assert latex.count(r"\label") == 1


def test_failed_method_has_a_dash():
    failed = [Fit([], error="ValueError: failed")] * 2
    finished = [Fit([], loss=1.0), Fit([], loss=2.0)]
    runs = {"a": finished, "b": failed, "c": finished}
    latex = MultiComparison.from_runs({"f": runs, "g": runs}).to_latex()
    assert parse_tabulars(latex)[0][1][2] == "--"
    assert "nan" not in latex
