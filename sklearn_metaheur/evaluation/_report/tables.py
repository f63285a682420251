"""Formatted tables, independent of the markup, and the score tables of both result classes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._utils.results import (
    get_class_caption,
    get_class_names,
    get_metric_label,
    is_optimization_study,
)
from .._scoring.notes import describe_subsampling
from .formatting import (
    MISSING_VALUE,
    NumberFormat,
    describe_positive_class,
    describe_sample,
    describe_validation,
    format_count,
    format_pvalue,
    has_subject_codes,
)

if TYPE_CHECKING:
    from .._comparison import Comparison
    from .._multi_comparison import MultiComparison

#: The metrics whose value depends on which class is positive.
_CLASS_SPECIFIC_METRICS = "sensitivity", "specificity", "ppv", "npv", "f1"


class Cell(NamedTuple):
    """A formatted value, and its interval or deviation."""

    value: str
    detail: str = ""
    is_bold: bool = False


class Row(NamedTuple):
    """A row's label and its cells."""

    label: str
    cells: list[Cell]


@dataclass
class Table:
    """A table of plain text, which each export escapes."""

    caption: str
    row_header: str
    columns: list[str]
    rows: list[Row]
    footer: list[Row] = field(default_factory=list)


def format_cells(values: Any) -> list[Cell]:
    """Return one cell per number, in a common format."""
    number_format = NumberFormat.from_values(values, "")
    return [Cell(number_format.format_number(value)) for value in values]


def create_table(
    caption: str, names: Sequence[str], columns: dict[str, Any], row_header: str = "Estimator"
) -> Table:
    """Return a table with one row per name, from lists of cells by column header."""
    rows = [Row(name, [cells[i] for cells in columns.values()]) for i, name in enumerate(names)]
    return Table(caption, row_header, list(columns), rows)


def compute_intervals(comparison: Comparison, metrics: Sequence[str]) -> Any:
    """Return the confidence intervals. Their limits are NaN if the subjects were not stored."""
    if has_subject_codes(comparison):
        return comparison.compute_confidence_intervals(metrics)
    estimates = comparison.summary(metrics)[list(metrics)].rename_axis(columns="metric").stack()
    return estimates.to_frame("estimate").assign(lower=math.nan, upper=math.nan)


def format_interval_columns(
    intervals: Any, keys: Sequence[Any], metrics: Sequence[str], decimals: int = 3
) -> dict[str, list[Cell]]:
    """Return the cells of each metric by its label. `keys` select from the other index level."""
    columns = {}
    for metric in metrics:
        values = intervals.xs(metric, level="metric").reindex(keys)
        number_format = NumberFormat.from_values(values["estimate"], metric, decimals)
        columns[get_metric_label(metric)] = [
            Cell(
                number_format.format_number(row.estimate),
                number_format.format_interval(row.lower, row.upper),
            )
            for row in values.itertuples()
        ]
    return columns


def create_interval_table(
    comparison: Comparison, intervals: Any, metrics: Sequence[str], decimals: int = 3
) -> Table:
    """Format the `metrics` of `intervals`, a result of `compute_intervals`."""
    names = list(comparison.fits)
    columns = format_interval_columns(intervals, names, metrics, decimals)
    sentences = [
        f"Scores on {describe_sample(comparison)}, from {describe_validation(comparison)}.",
        f"Each subject's rows were pooled by their {comparison.pooling}."
        * bool(comparison.pooling),
        describe_subsampling(comparison),
        _describe_intervals(comparison),
        describe_positive_class(comparison),
    ]
    if any(cell.value == MISSING_VALUE for cells in columns.values() for cell in cells):
        sentences.append("A dash marks an undefined score or an estimator that failed.")
    return create_table(" ".join(filter(None, sentences)), names, columns)


def create_class_table(
    caption: str, comparison: Comparison, intervals: Any, names: Sequence[str]
) -> Table:
    """Format `intervals`, indexed by estimator, class and metric, for the estimators `names`."""
    keys = list(product(names, comparison.classes))
    columns = format_interval_columns(intervals, keys, intervals.index.unique("metric"))
    tested_labels = comparison.y[comparison.tested_rows]
    columns["Tested"] = len(names) * [
        Cell(describe_sample(comparison, comparison.tested_rows[tested_labels == index]))
        for index in range(len(comparison.classes))
    ]
    labels = [": ".join(pair) for pair in product(names, get_class_names(comparison))]
    return create_table(caption, labels, columns, "Estimator and class")


def _describe_intervals(comparison: Comparison) -> str:
    if not has_subject_codes(comparison):
        return "There are no confidence intervals: this study was saved without each row's subject."
    unit = "rows" if comparison.n_groups is None else "subjects"
    return f"Brackets hold 95% confidence intervals, with {unit} as the sampling unit."


def create_problem_table(
    result: MultiComparison, metric: str, reference: str | None, decimals: int
) -> Table:
    """Return the means and deviations by problem and method, with win counts and mean ranks."""
    summary = result.summary(metric)
    means = summary["mean"].unstack().loc[result.problems, result.names]
    deviations = summary["std"].unstack().loc[result.problems, result.names]
    number_format = NumberFormat.from_values(means, metric, decimals)
    is_greater_better = result.is_greater_better(metric)
    best_means = means.max(axis=1) if is_greater_better else means.min(axis=1)
    rows = []
    for problem in result.problems:
        best = number_format.format_number(best_means[problem])
        cells = []
        for name in result.names:
            mean = number_format.format_number(means.at[problem, name])
            deviation = number_format.format_deviation(deviations.at[problem, name])
            cells.append(Cell(mean, deviation, is_bold=mean == best != MISSING_VALUE))
        rows.append(Row(problem, cells))

    is_optimization = is_optimization_study(result)
    is_training_loss = metric == "loss" and not is_optimization
    runs = "independent runs" if is_optimization else "repeats of the cross-validation"
    caption = f"{get_metric_label(metric)}: mean"
    if deviations.notna().any(axis=None):
        caption += f" ± standard deviation over the {runs}"
    caption += f". {'Higher' if is_greater_better else 'Lower'} is better; the best is in bold."
    table = Table(caption, "Problem" if is_optimization else "Data set", result.names, rows)
    if means.isna().any(axis=None):
        other_cause = ", or that has another objective" if is_training_loss else ""
        table.caption += f" A dash marks an undefined score or a method that failed{other_cause}."
    if metric in _CLASS_SPECIFIC_METRICS:
        table.caption += _describe_positive_classes(result)
    for problem in () if is_optimization else result.problems:
        if subsampling := describe_subsampling(result[problem]):
            table.caption += f" {problem}: {subsampling}"
    if len(result.names) > 1:
        _add_win_counts(table, result, metric, reference)
    if len(result.names) > 1 and len(result.problems) > 1 and means.notna().all(axis=None):
        _add_mean_ranks(table, result.friedman(metric), decimals)
    return table


def _describe_positive_classes(result: MultiComparison) -> str:
    captions = [f"{problem}, {get_class_caption(result[problem])}" for problem in result.problems]
    return f" Data sets: {'; '.join(captions)}."


def _add_win_counts(
    table: Table, result: MultiComparison, metric: str, reference: str | None
) -> None:
    counts = result.win_tie_loss(metric, reference=reference)[["win", "tie", "loss"]]
    texts = {name: "/".join(map(str, row)) for name, row in counts.iterrows()}
    (reference,) = set(result.names) - set(texts)
    table.footer.append(Row("Win/tie/loss", [Cell(texts.get(n, "")) for n in result.names]))
    table.caption += (
        f" Win/tie/loss counts the rows in which {reference} is significantly better than, not "
        "significantly different from, or significantly worse than the column's method "
        "(Holm-adjusted p < 0.05)."
    )


def _add_mean_ranks(table: Table, friedman: Any, decimals: int) -> None:
    format_number = NumberFormat(decimals).format_number
    cells = [Cell(format_number(friedman.ranks[name])) for name in table.columns]
    table.footer.append(Row("Mean rank", cells))
    pvalue = format_pvalue(friedman.pvalue)
    test_name = "Friedman" if len(table.columns) > 2 else "Sign"
    table.caption += (
        f" {test_name} test on {format_count(len(table.rows), table.row_header.lower())}: "
        f"p {pvalue if pvalue.startswith('<') else '= ' + pvalue}; "
        f"critical difference in mean rank {format_number(friedman.critical_difference)}."
    )
