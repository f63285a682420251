"""The section of the HTML report about one estimator."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._utils.results import get_metric_label
from ...plotting import AdaptationDisplay, ConfusionDisplay
from .figures import Blocks, Figure, draw_display, render_figure
from .formatting import NumberFormat, describe_sample
from .tables import Cell, Row, Table

if TYPE_CHECKING:
    from .._comparison import Comparison

#: With more folds per repeat, as in leave-one-out, the scores of single folds are omitted.
_MAX_FOLD_COUNT = 20
#: The digits that fit the page's width, and the equivalent of a column's padding.
_CHARACTERS_PER_LINE = 104
_COLUMN_PADDING = 2


def create_estimator_section(comparison: Comparison, name: str) -> list[Table | Figure]:
    """Return the tables and figures of the estimator `name`; none if it failed."""
    if name not in comparison.names:
        return []
    return [
        *_create_confusion_matrix(comparison, name),
        *_create_adaptation(comparison, name),
        *_create_fold_tables(comparison, name),
    ]


def _create_confusion_matrix(comparison: Comparison, name: str) -> Blocks:
    if comparison.is_regression:
        return
    display = draw_display(ConfusionDisplay.from_comparison, comparison, name)
    repeats = f", summed over {len(comparison.repeats)} repeats" * (len(comparison.repeats) > 1)
    caption = (
        f"Counts of {display.counts.to_numpy().sum():,} predictions on "
        f"{describe_sample(comparison)}{repeats}."
    )
    yield render_figure(display, "Confusion matrix", caption)


def _create_adaptation(comparison: Comparison, name: str) -> Blocks:
    widths = (fit.arrays.get("best_width", np.zeros(1)) for fit in comparison.fits[name])
    if any(np.diff(width, axis=0).any() for width in widths):
        yield render_figure(
            draw_display(AdaptationDisplay.from_comparison, comparison, name),
            "Population size and network width",
            "Lines are medians over all fits, and bands span their quartiles.",
        )


def _create_fold_tables(comparison: Comparison, name: str) -> Blocks:
    if len(comparison.test_indices) == 1 or max(map(len, comparison.repeats)) > _MAX_FOLD_COUNT:
        return
    for metric in comparison.metrics[:3]:
        scores = comparison.fold_table(name, metric)
        number_format = NumberFormat.from_values(scores, metric)
        rows = [
            Row(str(repeat), [Cell(number_format.format_number(value)) for value in values])
            for repeat, values in scores.iterrows()
        ]
        columns = ["All folds" if fold == "total" else f"Fold {fold}" for fold in scores.columns]
        caption = f"{get_metric_label(metric)} on each test fold, and on all folds of a repeat."
        if scores.isna().any(axis=None):
            caption += " A dash marks a fold on which the score is undefined."
        yield from _split_columns(Table(caption, "Repeat", columns, rows))


def _split_columns(table: Table) -> Blocks:
    """Yield `table` in blocks of columns that fit the page."""
    length = max(len(cell.value) for row in table.rows for cell in row.cells) + _COLUMN_PADDING
    block_count = math.ceil(len(table.columns) / (_CHARACTERS_PER_LINE // max(length, 8)))
    for indices in np.array_split(range(len(table.columns)), block_count):
        caption = f"{table.caption} Continued." if indices[0] else table.caption
        rows = [Row(row.label, [row.cells[i] for i in indices]) for row in table.rows]
        yield Table(caption, table.row_header, [table.columns[i] for i in indices], rows)
