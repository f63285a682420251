"""The export methods that both comparison classes share."""

import os
from collections.abc import Sequence
from typing import Any

from . import render_latex, write_csv


class ExportMixin:
    """Delegates to the `_report` package."""

    def to_latex(
        self: Any,
        *,
        metrics: str | Sequence[str] | None = None,
        reference: str | None = None,
        decimals: int = 3,
        caption: str | None = None,
        label: str | None = None,
    ) -> str:
        """Return `table` floats that need only the booktabs package. Names are escaped.

        Parameters
        ----------
        metrics : str or sequence of str, default=None
            For a `Comparison`, the columns; None means those of `summary()`. For a
            `MultiComparison`, one table per metric; None means its default metric.
        reference : str, default=None
            `MultiComparison` only: the method of the win/tie/loss counts, as in `win_tie_loss`.
        decimals : int, default=3
            The number of decimal places.
        caption : str, default=None
            The caption, as plain text. None generates one that explains the cells.
        label : str, default=None
            The key of the first float, for ``\\ref``.
        """
        return render_latex(
            self,
            metrics=metrics,
            reference=reference,
            decimals=decimals,
            caption=caption,
            label=label,
        )

    def to_csv(self: Any, path: str | os.PathLike[str], *, table: Any = None) -> None:
        """Write a table as a CSV file, in which a spreadsheet evaluates no text as a formula.

        Parameters
        ----------
        path : str or path-like
            The file. If writing fails, an existing file is unchanged.
        table : DataFrame, default=None
            The table to write, such as ``result.test()``. None means ``result.summary()``.
        """
        write_csv(self, path, table=table)
