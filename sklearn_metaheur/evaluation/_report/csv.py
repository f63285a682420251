"""CSV export in which a spreadsheet evaluates no text as a formula."""

from __future__ import annotations

import csv
import os
import unicodedata
from typing import TYPE_CHECKING, Any

from ..._utils.files import write_text_atomically
from .user_tables import convert_to_frame

if TYPE_CHECKING:
    from .._comparison import Comparison
    from .._multi_comparison import MultiComparison

_FORMULA_PREFIXES = ("=", "+", "-", "@")


def write_csv(
    result: Comparison | MultiComparison,
    path: str | os.PathLike[str],
    *,
    table: Any = None,
) -> None:
    """Write `table`, by default ``result.summary()``, as CSV with its index.

    Text is quoted. Text that a spreadsheet would evaluate gets a leading apostrophe.
    """
    frame = result.summary() if table is None else convert_to_frame(table, "table")
    escaped = (
        frame.map(_escape_formula)
        .rename(index=_escape_formula, columns=_escape_formula)
        .rename_axis(
            index=[_escape_formula(name) for name in frame.index.names],
            columns=[_escape_formula(name) for name in frame.columns.names],
        )
    )
    write_text_atomically(path, escaped.to_csv(quoting=csv.QUOTE_NONNUMERIC))


def _escape_formula(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    normalized = unicodedata.normalize("NFKC", value)  # full-width signs also start a formula
    return f"'{value}" if normalized.lstrip().startswith(_FORMULA_PREFIXES) else value
