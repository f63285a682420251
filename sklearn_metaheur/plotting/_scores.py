"""Plots of each estimator's scores."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import ConfusionMatrixDisplay, roc_curve

from .._utils.results import (
    get_class_caption,
    get_class_names,
    get_metric_label,
    get_pair_groups,
    get_positive_index,
)
from .._utils.types import Array
from ._base import (
    DIAGONAL_STYLE,
    MAX_BAND_COUNT,
    Display,
    add_side_legend,
    check_task,
    compute_label_height,
    format_label,
    get_line_style,
)

if TYPE_CHECKING:
    from ..evaluation import Comparison

_FALSE_POSITIVE_RATES = np.linspace(0, 1, 501)
_MAX_ANNOTATED_CLASS_COUNT = 15


@dataclass(eq=False)
class ConfidenceIntervalDisplay(Display):
    """A forest plot: each estimator's estimate of one metric, and its confidence interval.

    Parameters
    ----------
    intervals : DataFrame
        The columns `estimate`, `lower` and `upper`, indexed by estimator.
    label : str
        The axis label.
    """

    intervals: Any
    label: str

    @classmethod
    def from_comparison(
        cls, comparison: Comparison, metric: str | None = None, *, ax: Any = None
    ) -> Self:
        """Plot the 95% intervals of `metric`, by default balanced accuracy or R²."""
        metric = metric or comparison.default_metric
        intervals = comparison.compute_confidence_intervals(metrics=[metric]).droplevel("metric")
        label = f"{_describe_metric(comparison, metric)}, with 95% confidence interval"
        return cls(intervals.loc[comparison.names], label).plot(ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        return _compute_figure_size(self.intervals.index)

    def _draw(self, ax: Any) -> None:
        positions = range(1, len(self.intervals) + 1)
        ax.hlines(positions, self.intervals["lower"], self.intervals["upper"], color="black")
        ax.plot(self.intervals["estimate"], positions, "s", color="black")
        _label_axes(ax, self.intervals.index, self.label)


@dataclass(eq=False)
class ScoreBoxDisplay(Display):
    """A box plot of each estimator's scores.

    Parameters
    ----------
    scores : dict of array-like
        The scores, by estimator name.
    label : str
        The axis label.
    """

    scores: dict[str, Any]
    label: str

    @classmethod
    def from_comparison(
        cls, comparison: Comparison, metric: str | None = None, *, ax: Any = None
    ) -> Self:
        """Plot `metric` per repeat, or per fold if there is only one repeat.

        The default metric is balanced accuracy, or R² for regression.
        """
        metric = metric or comparison.default_metric
        unit = "repeat" if len(comparison.repeats) > 1 else "fold"
        get_scores = comparison.repeat_scores if unit == "repeat" else comparison.fold_scores
        is_fit_record = metric in ("fit_time", "loss")  # fold_scores always has these columns
        table = comparison.fold_scores() if is_fit_record else get_scores(metrics=[metric])
        scores = {name: table[metric][name].dropna().to_numpy() for name in comparison.names}
        label = f"{_describe_metric(comparison, metric)}, by {'fold' if is_fit_record else unit}"
        return cls(scores, label).plot(ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        return _compute_figure_size(self.scores)

    def _draw(self, ax: Any) -> None:
        ax.boxplot(
            list(self.scores.values()),
            orientation="horizontal",
            widths=0.6,
            medianprops={"color": "black", "linewidth": 2},
        )
        _label_axes(ax, self.scores, self.label)


@dataclass(eq=False)
class RocDisplay(Display):
    """ROC curves, averaged vertically over folds, classes and repeats.

    Each curve is built per fold, because the scores of different fits are not comparable. With
    up to four estimators, a band shows the standard deviation between repeats.

    Parameters
    ----------
    curves : dict of ndarray of shape (n_repeats, n_points)
        By legend entry, the sensitivities at evenly spaced false positive rates from 0 to 1.
    caption : str
        Names the positive class.
    """

    curves: dict[str, Any]
    caption: str

    @classmethod
    def from_comparison(cls, comparison: Comparison, *, ax: Any = None) -> Self:
        """Plot every estimator that has an ROC AUC."""
        check_task(comparison, cls, is_regression=False)
        curves = {}
        for name, area in comparison.summary()["roc_auc"].dropna().items():
            repeats = (_compute_roc_curve(comparison, name, folds) for folds in comparison.repeats)
            curves[f"{name} (AUC {area:.3f})"] = np.array([c for c in repeats if c is not None])
        if not curves:
            raise ValueError(
                "No estimator has an ROC AUC, which needs predict_proba or decision_function "
                "and a test fold with two classes."
            )
        return cls(curves, get_class_caption(comparison)).plot(ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        width, height = (7.8, 4.6) if len(self.curves) <= MAX_BAND_COUNT else (9.8, 6.8)
        return width, max(height, 1.2 + compute_label_height(self.curves))

    @property
    def has_bands(self) -> bool:
        """Whether the standard deviation between repeats is drawn."""
        curves = self.curves.values()
        return len(curves) <= MAX_BAND_COUNT and all(len(repeats) > 1 for repeats in curves)

    def _draw(self, ax: Any) -> None:
        ax.plot([0, 1], [0, 1], **DIAGONAL_STYLE)
        for index, (name, sensitivities) in enumerate(self.curves.items()):
            x = np.linspace(0, 1, sensitivities.shape[1])
            mean = sensitivities.mean(axis=0)
            (line,) = ax.plot(
                [0, *x], [0, *mean], label=format_label(name), **get_line_style(index)
            )
            if self.has_bands:
                deviation = sensitivities.std(axis=0, ddof=1)
                band = np.clip([mean - deviation, mean + deviation], 0, 1)
                ax.fill_between(x, *band, color=line.get_color(), alpha=0.15, linewidth=0)
        ax.set(xlabel="1 − specificity", ylabel="Sensitivity")
        ax.set_title(format_label(self.caption, 50), fontsize="medium")
        add_side_legend(ax, "Band: ± 1 SD between repeats" if self.has_bands else None)


@dataclass(eq=False)
class ConfusionDisplay(Display):
    """A confusion matrix, summed over the repeats.

    Parameters
    ----------
    counts : DataFrame
        The counts by true class (rows) and predicted class (columns).
    title : str
        Names the estimator, the positive class and what is counted.
    """

    counts: Any
    title: str

    @classmethod
    def from_comparison(cls, comparison: Comparison, name: str, *, ax: Any = None) -> Self:
        """Plot the estimator `name`."""
        check_task(comparison, cls, is_regression=False)
        class_names = get_class_names(comparison)
        counts = comparison.confusion_matrix(name).set_axis(class_names)
        title = (
            str(name)
            if comparison.pos_label is None
            else f"{name}\n{get_class_caption(comparison)}"
        )
        if len(comparison.repeats) > 1:
            title += f"\npredictions summed over {len(comparison.repeats)} repeats"
        return cls(counts.set_axis(class_names, axis=1), title).plot(ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        longest_label = min(max(len(str(label)) for label in self.counts.index), 24)
        side = min(2.8 + 0.4 * len(self.counts) + 0.07 * longest_label, 9)
        return side + 0.5, side

    def _draw(self, ax: Any) -> None:
        is_annotated = len(self.counts) <= _MAX_ANNOTATED_CLASS_COUNT
        labels = [format_label(label, 24 if is_annotated else 48) for label in self.counts.index]
        is_crowded = len(labels) * max(map(len, labels)) > 30
        display = ConfusionMatrixDisplay(self.counts.to_numpy(), display_labels=labels).plot(
            ax=ax,
            cmap="Blues",
            include_values=is_annotated,
            colorbar=not is_annotated,
            values_format="d",
            xticks_rotation="vertical" if is_crowded else "horizontal",
            im_kw={"aspect": "auto"},  # with a fixed aspect, constrained layout clips the labels
        )
        if not is_annotated:
            display.im_.colorbar.set_label("Predictions")
        ax.set(xlabel="Predicted class", ylabel="True class")
        ax.set_title(format_label(self.title, 36), fontsize="medium")


def _compute_roc_curve(comparison: Comparison, name: str, folds: list[int]) -> Array | None:
    """Average the ROC curves over the `folds` that have an AUC, and then over the classes."""
    positive_index = get_positive_index(comparison)
    class_indices = range(len(comparison.classes)) if positive_index is None else [positive_index]
    groups = get_pair_groups(comparison)
    class_curves = []
    for index in class_indices:
        curves = []
        for fold in folds:
            y, _, values = comparison.pooled(name, [fold])
            subjects = None if groups is None else groups[comparison.test_indices[fold]]
            curve = _compute_fold_curve(y == index, values[:, index], subjects)
            curves += [] if curve is None else [curve]
        if curves:
            class_curves.append(np.mean(curves, axis=0))
    return np.mean(class_curves, axis=0) if class_curves else None


def _compute_fold_curve(is_positive: Array, scores: Array, subjects: Array | None) -> Array | None:
    """Return the curve whose area is the fold's AUC, or None if it has no pair of rows.

    The positive rows of a subject with both classes are ranked against the other subjects' rows.
    """
    ranks = rankdata(scores)  # roc_curve rejects infinite scores
    subjects = np.arange(len(ranks)) if subjects is None else subjects
    # The positive rows of all subjects without a negative row form one block, -1.
    blocks = np.where(np.isin(subjects, subjects[~is_positive]), subjects, -1)
    curves = []
    pair_counts = []
    for block in np.unique(blocks[is_positive]):
        is_used = is_positive == (blocks == block)
        outcomes = is_positive[is_used]
        if not outcomes.all():
            false_positive_rates, sensitivities, _ = roc_curve(outcomes, ranks[is_used])
            curves.append(np.interp(_FALSE_POSITIVE_RATES, false_positive_rates, sensitivities))
            pair_counts.append(outcomes.sum() * (~outcomes).sum())
    return np.average(curves, axis=0, weights=pair_counts) if curves else None


def _describe_metric(comparison: Comparison, metric: str) -> str:
    depends_on_class = metric in ("sensitivity", "specificity", "ppv", "npv", "f1")
    return get_metric_label(metric) + (
        f" ({get_class_caption(comparison)})" if depends_on_class else ""
    )


def _compute_figure_size(names: Collection[str]) -> tuple[float, float]:
    tallest = max((compute_label_height([name]) for name in names), default=0)
    return 7, 1 + len(names) * (tallest + 0.08)


def _label_axes(ax: Any, names: Collection[str], label: str) -> None:
    ax.set_yticks(range(1, len(names) + 1), map(format_label, names))
    ax.set(xlabel=format_label(label, 60), ylim=(len(names) + 0.5, 0.5))
    ax.grid(axis="x", alpha=0.3)
