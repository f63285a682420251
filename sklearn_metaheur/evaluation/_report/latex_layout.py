"""Layout of a table as booktabs floats that fit the page of LaTeX's article class."""

import math
from collections.abc import Iterator
from itertools import batched

from .formatting import MISSING_VALUE
from .latex_text import escape_latex, estimate_width
from .tables import Cell, Row, Table

# Widths are in points. The font size is absolute, so that they hold in any document class.
_TEXT_WIDTH = 344.0
_MIN_COLUMN_GAP = 6.0
_MAX_COLUMN_GAP = 12.0
_MIN_LABEL_WIDTH = 62.0
_MIN_COLUMN_WIDTH = 40.0
_BOLD_WIDTH_FACTOR = 1.16
_MAX_LINE_COUNT = 32
_NUMBER_SYMBOLS = str.maketrans({"-": "$-$", "±": r"$\pm$", MISSING_VALUE: "--"})


def render_floats(table: Table, label: str | None) -> str:
    """Return `table` as `table` floats: as many as its rows and columns need."""
    is_stacked = _count_fitting_columns(_measure_cells(table, False)) < len(table.columns)
    cell_width = _measure_cells(table, is_stacked)
    block_count = math.ceil(len(table.columns) / _count_fitting_columns(cell_width))
    column_count = math.ceil(len(table.columns) / block_count)

    label_width = max(estimate_width(row.label) for row in [*table.rows, *table.footer])
    label_width = min(label_width, _TEXT_WIDTH - column_count * (cell_width + _MIN_COLUMN_GAP))
    label_width = max(label_width, _MIN_LABEL_WIDTH)
    column_pitch = (_TEXT_WIDTH - label_width) / column_count
    column_gap = min(column_pitch - cell_width, _MAX_COLUMN_GAP)
    header_width = column_pitch - column_gap

    def render_row(row: Row, indices: tuple[int, ...]) -> str:
        cells = [_render_cell(row.cells[i], cell_width if is_stacked else None) for i in indices]
        return (
            " & ".join([rf"\raggedright {escape_latex(row.label, label_width)}", *cells]) + r" \\"
        )

    row_separator = "\n\\addlinespace[3pt]\n" if is_stacked else "\n"
    floats: list[str] = []
    for indices in batched(range(len(table.columns)), column_count):
        headers = [_render_header(table.columns[i], header_width) for i in indices]
        for rows in _split_rows(table.rows, label_width, 2 if is_stacked else 1):
            footer = table.footer if rows[-1] is table.rows[-1] else []
            lines = [
                r"\begin{table}[tbp]",
                r"\centering",
                rf"\caption{{{'Continued.' if floats else escape_latex(table.caption, 200)}}}",
                *([rf"\label{{{label}}}"] if label and not floats else []),
                r"\smallskip\fontsize{8}{10}\selectfont",
                rf"\setlength{{\tabcolsep}}{{{column_gap / 2:.2f}pt}}",
                rf"\begin{{tabular}}{{@{{}}p{{{label_width:.1f}pt}}{'c' * len(indices)}@{{}}}}",
                r"\toprule",
                " & ".join([escape_latex(table.row_header), *headers]) + r" \\",
                r"\midrule",
                row_separator.join(render_row(row, indices) for row in rows),
                *([r"\midrule"] if footer else []),
                *(render_row(row, indices) for row in footer),
                r"\bottomrule",
                r"\end{tabular}",
                r"\end{table}",
            ]
            floats.append("\n".join(lines) + "\n")
    return "\n".join(floats)


def _measure_cells(table: Table, is_stacked: bool) -> float:
    """Return the width of the widest cell, with its detail below or beside its value."""
    widths = [_MIN_COLUMN_WIDTH]
    for row in [*table.rows, *table.footer]:
        for cell in row.cells:
            value_width = estimate_width(cell.value) * (_BOLD_WIDTH_FACTOR if cell.is_bold else 1)
            detail_width = estimate_width(cell.detail)
            widths += (
                [value_width, detail_width] if is_stacked else [value_width + 3 + detail_width]
            )
    return max(widths)


def _count_fitting_columns(cell_width: float) -> int:
    return max(int((_TEXT_WIDTH - _MIN_LABEL_WIDTH) // (cell_width + _MIN_COLUMN_GAP)), 1)


def _split_rows(rows: list[Row], label_width: float, cell_line_count: int) -> Iterator[list[Row]]:
    """Yield consecutive rows that fit one page."""
    page: list[Row] = []
    line_count = 0
    for row in rows:
        row_line_count = max(cell_line_count, math.ceil(estimate_width(row.label) / label_width))
        if page and line_count + row_line_count > _MAX_LINE_COUNT:
            yield page
            page = []
            line_count = 0
        page.append(row)
        line_count += row_line_count
    yield page


def _render_header(text: str, width: float) -> str:
    if estimate_width(text) <= width:
        return escape_latex(text)
    return rf"\parbox[b]{{{width:.1f}pt}}{{\centering {escape_latex(text, width)}}}"


def _render_cell(cell: Cell, stacked_width: float | None) -> str:
    value = cell.value.translate(_NUMBER_SYMBOLS)
    detail = cell.detail.translate(_NUMBER_SYMBOLS)
    if cell.is_bold:
        value = rf"\textbf{{{value}}}"
    if not detail:
        return value
    if stacked_width is None:
        return f"{value} {detail}"
    return rf"\parbox[t]{{{stacked_width:.1f}pt}}{{\centering {value}\par {detail}}}"
