"""LaTeX export of score tables."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from ..._utils.results import is_multi_comparison
from ..._utils.validation import check_integer
from .latex_layout import render_floats
from .tables import compute_intervals, create_interval_table, create_problem_table

if TYPE_CHECKING:
    from .._comparison import Comparison
    from .._multi_comparison import MultiComparison


def render_latex(
    result: Comparison | MultiComparison,
    *,
    metrics: str | Sequence[str] | None = None,
    reference: str | None = None,
    decimals: int = 3,
    caption: str | None = None,
    label: str | None = None,
) -> str:
    """Implement `to_latex`, which documents the options. `caption` is plain text."""
    check_integer(decimals, "decimals", 0)
    if label is not None and not re.fullmatch(r"[\w:.-]+", label, re.ASCII):
        raise ValueError(f"label must consist of letters, digits and _ : . -; got {label!r}.")
    selected = [metrics] if isinstance(metrics, str) else list(() if metrics is None else metrics)
    if is_multi_comparison(result):
        selected = selected or [result.default_metric]
        tables = [create_problem_table(result, metric, reference, decimals) for metric in selected]
    else:
        comparison = cast("Comparison", result)
        selected = selected or list(comparison.metrics)
        intervals = compute_intervals(comparison, selected)
        tables = [create_interval_table(comparison, intervals, selected, decimals)]
    for table in tables:
        table.caption = table.caption if caption is None else caption
    return "\n".join(render_floats(t, None if i else label) for i, t in enumerate(tables))
