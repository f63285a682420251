"""Plots of the optimization history."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from .._utils.estimators import unwrap_estimator
from .._utils.results import is_multi_comparison, is_optimization_study
from .._utils.validation import check_choice
from ._base import (
    LEGEND_STYLE,
    MAX_BAND_COUNT,
    Display,
    add_side_legend,
    compute_grid_shape,
    compute_label_height,
    format_label,
    get_line_style,
)

if TYPE_CHECKING:
    from ..evaluation import Comparison, MultiComparison

#: One fit's arrays, with one entry per generation: its `history_` and its "loss_curve".
Run = Mapping[str, Any]
#: The runs of each method.
MethodRuns = Mapping[str, Sequence[Run]]

_POINT_COUNT = 400
_MAX_PROBLEM_COLUMNS = 3


@dataclass(eq=False)
class ConvergenceDisplay(Display):
    """The best loss against the number of evaluations: the median over runs.

    With up to four methods, a band shows the quartiles. A curve starts once every run has
    recorded a loss, and a run that has stopped keeps its last value. A training loss includes
    any penalty.

    Parameters
    ----------
    runs : dict of list of dict
        By method name, each run's "evaluations" and "loss_curve". With `problems`, one such
        dict per problem name.
    problems : list of str, default=None
        The problems to draw, one panel each.
    label : str, default="Training loss"
        The label of the vertical axis.
    """

    runs: Mapping[str, Any]
    problems: list[str] | None = None
    label: str = "Training loss"

    @classmethod
    def from_comparison(
        cls,
        comparison: Comparison | MultiComparison,
        problem: str | None = None,
        *,
        ax: Any = None,
    ) -> Self:
        """Plot every method that counts its evaluations.

        Parameters
        ----------
        comparison : Comparison or MultiComparison
            The study.
        problem : str, default=None
            The data set or function of a `MultiComparison`. None draws one panel for each.
        ax : Axes, default=None
            The axes to draw on.
        """
        if not is_multi_comparison(comparison):
            if problem is not None:
                raise ValueError(f"problem must be None for a single Comparison; got {problem!r}.")
            return cls(_collect_runs(cast("Comparison", comparison))).plot(ax)
        label = "Best function value" if is_optimization_study(comparison) else cls.label
        if problem is not None:
            display = cls(comparison.convergence(problem), label=label).plot(ax)
            display.ax_.set_title(format_label(problem, 50), fontsize="medium")
            return display
        runs = {name: comparison.convergence(name) for name in comparison.problems}
        return cls(runs, comparison.problems, label).plot(ax)

    @classmethod
    def from_estimator(cls, estimator: Any, *, name: str = "network", ax: Any = None) -> Self:
        """Plot a fitted network, or a pipeline or search that contains one."""
        return cls({name: [_get_run(estimator)]}).plot(ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        legend_height = 1.2 + compute_label_height(self._get_method_names())
        if self.problems is None:
            return 7.8, max(4.4, legend_height)
        rows, columns = compute_grid_shape(len(self.problems), _MAX_PROBLEM_COLUMNS)
        return 2.4 + 3.2 * columns, max(2.7 * rows, legend_height)

    @property
    def has_bands(self) -> bool:
        """Whether the quartiles are drawn."""
        run_counts = [len(runs) for panel in self._get_panel_runs() for runs in panel.values()]
        return len(self._get_method_names()) <= MAX_BAND_COUNT and max(run_counts) > 1

    def _get_panel_runs(self) -> list[MethodRuns]:
        return [self.runs] if self.problems is None else [self.runs[p] for p in self.problems]

    def _get_method_names(self) -> list[str]:
        return list(dict.fromkeys(name for panel in self._get_panel_runs() for name in panel))

    def _draw(self, ax: Any) -> None:
        if not self._get_method_names():
            raise ValueError("No method recorded a loss curve with evaluation counts.")
        legend_title = "Median; band: quartiles" if self.has_bands else None
        if self.problems is None:
            self._draw_panel(ax, self.runs)
            add_side_legend(ax, legend_title)
            return
        panels = self._create_panels(len(self.problems), _MAX_PROBLEM_COLUMNS)
        for panel, problem in zip(panels, self.problems, strict=True):
            self._draw_panel(panel, self.runs[problem])
            panel.set_title(format_label(problem), fontsize="medium")
        lines = {line.get_label(): line for panel in panels for line in panel.lines}
        self.figure_.legend(
            handles=list(lines.values()),
            loc="outside right upper",
            title=legend_title,
            **LEGEND_STYLE,
        )

    def _draw_panel(self, ax: Any, method_runs: MethodRuns) -> None:
        names = self._get_method_names()  # a method has one style in all panels
        for name, runs in method_runs.items():
            curves = [run["loss_curve"] for run in runs]
            style = get_line_style(names.index(name)) | {"label": format_label(name)}
            _draw_median(ax, runs, curves, style, has_band=self.has_bands)
        ax.set(xlabel="Evaluations", ylabel=self.label)
        ax.locator_params(axis="x", nbins=4)
        _set_loss_scale(ax)


@dataclass(eq=False)
class AdaptationDisplay(Display):
    """ST-Jaya's population size and its best network's widths: medians and quartiles over fits.

    Parameters
    ----------
    runs : list of dict
        Each fit's `history_`.
    """

    runs: Sequence[Run]

    @classmethod
    def from_comparison(cls, comparison: Comparison, name: str, *, ax: Any = None) -> Self:
        """Plot the estimator `name`."""
        runs = _collect_runs(comparison)
        return cls(runs[check_choice(name, "name", runs)]).plot(ax)

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Plot a fitted network, or a pipeline or search that contains one."""
        return cls([_get_run(estimator)]).plot(ax)

    def _draw(self, ax: Any) -> None:
        top, bottom = self._split_axes(2, 1, sharex=True)[:, 0]
        sizes = [run["population_size"] for run in self.runs]
        _draw_median(top, self.runs, sizes, get_line_style(0), has_band=True)
        layer_count = min(run["best_width"].shape[1] for run in self.runs)
        for layer in range(layer_count):
            widths = [run["best_width"][:, layer] for run in self.runs]
            style = get_line_style(layer) | {"label": f"layer {layer + 1}"}
            _draw_median(bottom, self.runs, widths, style, has_band=True)
        top.set(ylabel="Population size", ylim=(0, None))
        bottom.set(xlabel="Evaluations", ylabel="Hidden units", ylim=(0, None))
        if layer_count > 1:
            add_side_legend(bottom)


def _get_run(estimator: Any) -> Run:
    network = unwrap_estimator(estimator)
    if not hasattr(network, "history_"):
        raise ValueError(
            f"estimator must be a fitted network with history_; got {type(network).__name__}."
        )
    return {**network.history_, "loss_curve": network.loss_curve_}


def _collect_runs(comparison: Comparison) -> dict[str, list[Run]]:
    """Return the fits that count evaluations; a search may select a network in some folds only."""
    runs: dict[str, list[Run]] = {
        name: [fit.arrays for fit in comparison.fits[name] if "evaluations" in fit.arrays]
        for name in comparison.names
    }
    return {name: curves for name, curves in runs.items() if curves}


def _draw_median(
    ax: Any, runs: Sequence[Run], curves: list[Any], style: dict[str, Any], *, has_band: bool
) -> None:
    """Draw the median of `curves` against evaluations, and optionally their quartiles."""
    counts = [np.asarray(run["evaluations"]) for run in runs]
    first_count = max(count[0] for count in counts)
    last_count = max(count[-1] for count in counts)
    x = np.unique(np.linspace(first_count, last_count, _POINT_COUNT).round())
    values = [
        np.asarray(curve, float)[count.searchsorted(x, "right") - 1]
        for count, curve in zip(counts, curves, strict=True)
    ]
    with np.errstate(invalid="ignore"):  # an infinite loss gives NaN, which is not drawn
        lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
    (line,) = ax.plot(x, median, **style)
    if has_band:
        ax.fill_between(x, lower, upper, color=line.get_color(), alpha=0.15, linewidth=0)


def _set_loss_scale(ax: Any) -> None:
    """Use a logarithmic scale for non-negative losses that span more than a factor of 10."""
    values = np.concatenate([[], *(line.get_ydata() for line in ax.lines)])
    positive = values[values > 0]
    if not len(positive) or (values < 0).any() or positive.max() < 10 * positive.min():
        return
    if (values == 0).any():
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
        ax.set_ylim(0, 2 * positive.max())
        ax.yaxis.get_major_locator().set_params(numticks=7)
    else:
        ax.set_yscale("log")
