"""The critical difference diagram."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ._base import Display, compute_label_height, format_label

if TYPE_CHECKING:
    from ..evaluation import MultiComparison

_BAR_SPACING = 0.13  # inches, like the other vertical coordinates


@dataclass(eq=False)
class CriticalDifferenceDisplay(Display):
    """Mean ranks across problems; a bar joins methods within the critical difference.

    Parameters
    ----------
    ranks : Series
        Each method's mean rank.
    critical_difference : float
        The smallest significant difference in mean rank.
    """

    ranks: Any
    critical_difference: float

    @classmethod
    def from_friedman(cls, result: Any, *, ax: Any = None) -> Self:
        """Plot what :func:`~sklearn_metaheur.evaluation.friedman` returned."""
        return cls(result.ranks, result.critical_difference).plot(ax)

    @classmethod
    def from_comparison(
        cls,
        comparison: MultiComparison,
        metric: str | None = None,
        *,
        alpha: float = 0.05,
        ax: Any = None,
    ) -> Self:
        """Plot the ranks of a `MultiComparison` by `metric`, at significance level `alpha`."""
        return cls.from_friedman(comparison.friedman(metric, alpha=alpha), ax=ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        return 8, 1.1 + self._compute_label_depth(math.ceil(len(self.ranks) / 2))

    def _find_cliques(self) -> list[tuple[float, float]]:
        """Return the first and last rank of each maximal set within the critical difference."""
        values = np.sort(self.ranks.to_numpy())
        last_indices = values.searchsorted(values + self.critical_difference, "right") - 1
        return [
            (values[first], values[last])
            for first, last in enumerate(last_indices)
            if last > first and (first == 0 or last > last_indices[first - 1])
        ]

    def _compute_label_depth(self, row_index: float) -> float:
        row_height = max(compute_label_height([label]) for label in self._format_labels())
        return _BAR_SPACING * (len(self._find_cliques()) + 2) + row_index * (row_height + 0.03)

    def _format_labels(self) -> list[str]:
        ranks = self.ranks.sort_values(kind="stable")
        return [f"{name} ({rank:.2f})" for name, rank in ranks.items()]

    def _draw(self, ax: Any) -> None:
        method_count = len(self.ranks)
        for level, (first, last) in enumerate(self._find_cliques(), 1):
            ax.plot([first - 0.04, last + 0.04], [_BAR_SPACING * level] * 2, "k", linewidth=3.5)
        for index, (label, rank) in enumerate(
            zip(self._format_labels(), sorted(self.ranks), strict=True)
        ):
            is_left = index < method_count / 2
            depth = self._compute_label_depth(index if is_left else method_count - 1 - index)
            edge = 0.8 if is_left else method_count + 0.2
            ax.plot([rank, rank, edge], [0, depth, depth], color="0.45", linewidth=1, zorder=1)
            ax.annotate(
                format_label(label),
                (edge, depth),
                xytext=(-3 if is_left else 3, 0),
                textcoords="offset points",
                annotation_clip=False,
                ha="right" if is_left else "left",
                va="center",
            )
        ax.set(xlim=(0.8, method_count + 0.2), xticks=range(1, method_count + 1), yticks=[])
        ax.set_ylim(self._compute_label_depth(math.ceil(method_count / 2) - 0.5), 0)
        ax.xaxis.tick_top()
        ax.spines[["left", "right", "bottom"]].set_visible(False)
        ax.set_title("Mean rank (1 is best)", fontsize="medium")
        ax.set_xlabel(
            f"Bars join methods within the critical difference, {self.critical_difference:.2f}",
            fontsize="small",
        )
