"""The base class of the displays, and their shared layout and line styles."""

from __future__ import annotations

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from .._utils.optional_imports import import_optional_dependency
from .._utils.results import get_positive_index

if TYPE_CHECKING:
    from ..evaluation import Comparison

#: With more curves on one axes, overlapping bands are illegible and are not drawn.
MAX_BAND_COUNT = 4
DIAGONAL_STYLE = {"color": "0.7", "linewidth": 1, "zorder": 1}
LEGEND_STYLE = {
    "frameon": False,
    "fontsize": "small",
    "title_fontsize": "small",
    "handlelength": 3.5,
    "alignment": "left",
}

_MAX_PANEL_COLUMNS = 4
# The three lengths are coprime, so 308 curves differ, and the first 44 differ without color.
_COLORS = "#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#B8860B", "#6A3D9A"
_LINE_STYLES = "-", "--", "-.", ":"
_MARKERS = "os^Dvx*+<>|"
_MARKER_SPACING = 0.16  # a fraction of the axes' diagonal


class GridShape(NamedTuple):
    """The dimensions of a grid of panels."""

    row_count: int
    column_count: int


class Display(ABC):
    """The data of a plot. `plot` draws it, and sets `ax_` and `figure_`."""

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure. A plot with several panels replaces `ax`."""
        if ax is None:
            pyplot = import_optional_dependency("matplotlib.pyplot", "study")
            _, ax = pyplot.subplots(figsize=self.figure_size, layout="constrained")
        self.ax_ = ax
        self.figure_ = ax.figure
        self._draw(ax)
        return self

    @property
    def figure_size(self) -> tuple[float, float]:
        """The width and height, in inches, at which the plot is legible."""
        return 7, 4.4

    @abstractmethod
    def _draw(self, ax: Any) -> None: ...

    def _split_axes(self, row_count: int, column_count: int, **sharing: Any) -> Any:
        """Replace `ax_` with a 2-D array of axes, and return it."""
        cell = self.ax_.get_subplotspec()
        if cell is None:  # axes from add_axes belong to no grid
            left, bottom, right, top = self.ax_.get_position().extents
            cell = self.ax_.figure.add_gridspec(left=left, bottom=bottom, right=right, top=top)[0]
        grid = cell.subgridspec(row_count, column_count)
        self.ax_.remove()
        self.ax_ = grid.subplots(squeeze=False, **sharing)
        return self.ax_

    def _create_panels(
        self, count: int, max_columns: int = _MAX_PANEL_COLUMNS, **sharing: Any
    ) -> Any:
        """Split `ax_` into a grid, and return its first `count` axes. The rest are hidden."""
        panels = self._split_axes(*compute_grid_shape(count, max_columns), **sharing).ravel()
        for panel in panels[count:]:
            panel.set_axis_off()
        return panels[:count]


def compute_grid_shape(panel_count: int, max_columns: int = _MAX_PANEL_COLUMNS) -> GridShape:
    """Return the smallest grid with at most `max_columns` columns for `panel_count` panels."""
    row_count = math.ceil(panel_count / max_columns)
    return GridShape(row_count, math.ceil(panel_count / row_count))


def check_task(comparison: Comparison, display: type, *, is_regression: bool) -> None:
    """Raise an error if `display` does not apply to the task of `comparison`."""
    if comparison.is_regression != is_regression:
        expected = "regressors" if is_regression else "classifiers"
        raise ValueError(
            f"{display.__name__} needs a comparison of {expected}; got {comparison!r}."
        )


def resolve_class_index(comparison: Comparison, pos_label: Any) -> int | None:
    """Return the index of `pos_label`, or for None that of the positive class, if there is one."""
    labels = comparison.classes.tolist()
    if pos_label is not None and pos_label not in labels:
        raise ValueError(f"pos_label must be one of {labels}; got {pos_label!r}.")
    return get_positive_index(comparison) if pos_label is None else labels.index(pos_label)


def format_label(text: Any, width: int = 30) -> str:
    """Wrap a user's text at `width`; Matplotlib neither parses it as mathtext nor hides it."""
    lines = [textwrap.fill(line, width) for line in str(text).splitlines()]
    escaped = "\n".join(lines).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def compute_label_height(labels: Iterable[Any]) -> float:
    """Return the inches that `labels` occupy when they are wrapped and stacked."""
    return sum(0.07 + 0.16 * len(format_label(label).splitlines()) for label in labels)


def get_line_style(index: int) -> dict[str, Any]:
    """Return the style of curve `index`. Markers and dashes identify it in greyscale."""
    marker_offset = _MARKER_SPACING * ((index + 1) * 0.618 % 1)  # separates coinciding curves
    return {
        "color": _COLORS[index % len(_COLORS)],
        "linestyle": _LINE_STYLES[index % len(_LINE_STYLES)],
        "linewidth": 1.2,
        "marker": _MARKERS[index % len(_MARKERS)],
        "markerfacecolor": "white",
        "markersize": 5.5,
        "markevery": (marker_offset, _MARKER_SPACING),
    }


def add_side_legend(ax: Any, title: str | None = None) -> None:
    """Add the legend to the right of `ax`, where it covers no curve."""
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), title=title, **LEGEND_STYLE)
