"""Plots of predicted against observed values, with one panel per estimator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.calibration import calibration_curve

from .._utils.results import get_class_names, select_probabilistic_estimators
from .._utils.types import Array
from .._utils.validation import check_integer
from ._base import (
    DIAGONAL_STYLE,
    Display,
    check_task,
    compute_grid_shape,
    compute_label_height,
    format_label,
    resolve_class_index,
)

if TYPE_CHECKING:
    from ..evaluation import Comparison

_MIN_ROWS_PER_BIN = 10


@dataclass(eq=False)
class CalibrationDisplay(Display):
    """Observed frequency against predicted probability, with one panel per estimator.

    Circles are bins of about equal size. The cross is the mean of all predictions: for a class,
    its mean predicted risk against its prevalence.

    Parameters
    ----------
    probabilities : dict of ndarray of shape (n_predictions,)
        The predicted probabilities of an event, by estimator name.
    outcomes : dict of ndarray of shape (n_predictions,)
        Whether the event occurred, by estimator name.
    event : str
        Names the event in the axis label.
    n_bins : int, default=10
        The maximum number of quantile bins. Equal probabilities share a bin.
    """

    probabilities: dict[str, Array]
    outcomes: dict[str, Array]
    event: str
    n_bins: int = 10

    @classmethod
    def from_comparison(
        cls,
        comparison: Comparison,
        *,
        pos_label: Any = None,
        n_bins: int | None = None,
        ax: Any = None,
    ) -> Self:
        """Plot the predictions of all repeats, for every estimator with `predict_proba`.

        Parameters
        ----------
        comparison : Comparison
            A classification study.
        pos_label : label, default=None
            The class whose probability is plotted. None means the comparison's positive
            class or, with more than two classes, each row's most probable class.
        n_bins : int, default=None
            None means one bin per 10 rows, between 2 and 10.
        ax : Axes, default=None
            The axes to replace with the panels.
        """
        check_task(comparison, cls, is_regression=False)
        index = resolve_class_index(comparison, pos_label)
        if n_bins is None:
            n_bins = min(max(len(comparison.tested_rows) // _MIN_ROWS_PER_BIN, 2), 10)
        probabilities = {}
        outcomes = {}
        for name in select_probabilistic_estimators(comparison):
            y, _, values = comparison.pooled(name, range(len(comparison.test_indices)))
            columns = values.argmax(axis=1) if index is None else index
            probabilities[name] = values[np.arange(len(y)), columns]
            outcomes[name] = y == columns
        if not probabilities:
            raise ValueError("A calibration plot needs an estimator with predict_proba.")
        event = "the most probable class" if index is None else get_class_names(comparison)[index]
        return cls(probabilities, outcomes, event, check_integer(n_bins, "n_bins", 1)).plot(ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        return _compute_panel_figure_size(list(self.probabilities))

    def _draw(self, ax: Any) -> None:
        panels = self._create_panels(len(self.probabilities))
        for panel, (name, probabilities) in zip(panels, self.probabilities.items(), strict=True):
            outcomes = self.outcomes[name]
            panel.plot([0, 1], [0, 1], **DIAGONAL_STYLE)
            panel.plot(*_compute_bin_means(probabilities, outcomes, self.n_bins), "o-", ms=4)
            panel.plot(probabilities.mean(), outcomes.mean(), "kX", ms=10, mec="white")
            panel.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
            panel.set_title(format_label(name), fontsize="small")
        x_label = format_label(f"Predicted probability of {self.event}", 26)
        _label_outer_panels(self.ax_, len(panels), x_label, "Observed frequency")


@dataclass(eq=False)
class PredictionErrorDisplay(Display):
    """Predicted against true values of a regression, with one panel per estimator.

    Parameters
    ----------
    y_true : ndarray of shape (n_rows,)
        The true values.
    predictions : dict of ndarray of shape (n_rows,)
        The predicted values, by estimator name.
    """

    y_true: Array
    predictions: dict[str, Array]

    @classmethod
    def from_comparison(cls, comparison: Comparison, *, ax: Any = None) -> Self:
        """Plot the out-of-fold predictions of the first repeat."""
        check_task(comparison, cls, is_regression=True)
        if not comparison.names:
            raise ValueError("A prediction error plot needs an estimator that did not fail.")
        predictions = {}
        for name in comparison.names:
            y_true, predictions[name], _ = comparison.pooled(name, comparison.repeats[0])
        return cls(y_true, predictions).plot(ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        return _compute_panel_figure_size(list(self.predictions))

    def _draw(self, ax: Any) -> None:
        panels = self._create_panels(len(self.predictions))
        limits = self.y_true.min(), self.y_true.max()
        opacity = float(np.clip(150 / len(self.y_true), 0.1, 0.8))
        for panel, (name, predicted) in zip(panels, self.predictions.items(), strict=True):
            panel.scatter(self.y_true, predicted, s=9, alpha=opacity, lw=0, rasterized=True)
            panel.plot(limits, limits, color="black", linewidth=1)
            panel.set_title(format_label(name), fontsize="small")
            panel.locator_params(nbins=4)
        _label_outer_panels(self.ax_, len(panels), "True value", "Predicted value")


def _compute_bin_means(probabilities: Array, outcomes: Array, n_bins: int) -> list[Array]:
    """Return the mean probability and the mean outcome of each non-empty quantile bin."""
    observed, predicted = calibration_curve(
        outcomes, probabilities.clip(0, 1), pos_label=True, n_bins=n_bins, strategy="quantile"
    )
    return [predicted, observed]


def _compute_panel_figure_size(titles: list[str]) -> tuple[float, float]:
    rows, columns = compute_grid_shape(len(titles))
    side = 3.2 if len(titles) <= 2 else 2.1
    title_height = max(compute_label_height([title]) for title in titles)
    return 0.5 + columns * (side + 0.15), 0.5 + rows * (side + title_height)


def _label_outer_panels(grid: Any, panel_count: int, x_label: str, y_label: str) -> None:
    for panel in grid.ravel()[:panel_count][-grid.shape[1] :]:
        panel.set_xlabel(x_label)
    for panel in grid[:, 0]:
        panel.set_ylabel(y_label)
