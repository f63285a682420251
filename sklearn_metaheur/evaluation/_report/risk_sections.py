"""The sections of the HTML report about calibration and clinical utility."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._utils.results import get_class_names, get_positive_index, select_probabilistic_estimators
from ...plotting import CalibrationDisplay, DecisionCurveDisplay
from .._scoring.calibration import CALIBRATION_METRICS
from .figures import Blocks, draw_display, render_figure
from .formatting import describe_sample, has_subject_codes
from .tables import create_class_table, create_table, format_cells, format_interval_columns

if TYPE_CHECKING:
    from .._comparison import Comparison


def create_calibration(comparison: Comparison) -> Blocks:
    """Yield the calibration statistics, and for probabilities their means and curves."""
    is_regression = comparison.is_regression
    names = comparison.names if is_regression else select_probabilistic_estimators(comparison)
    if names and has_subject_codes(comparison):
        yield from _create_statistics(comparison, names)
    if names and not is_regression:
        yield from _create_calibration_curves(comparison)


def create_decision_curves(comparison: Comparison) -> Blocks:
    """Yield the decision curves of the positive class, or of each of more than two classes."""
    if not select_probabilistic_estimators(comparison):
        return
    for label in comparison.classes if comparison.pos_label is None else [comparison.pos_label]:
        display = draw_display(DecisionCurveDisplay.from_comparison, comparison, pos_label=label)
        caption = (
            f"The net benefit, on {describe_sample(comparison)}, of acting where the predicted "
            f"probability of {display.event} reaches the threshold: true positives minus false "
            "positives weighted by the threshold's odds, per prediction. An estimator is useful "
            "where it lies above both gray lines, at this sample's prevalence."
        )
        yield render_figure(display, "Decision curves", caption)


def _create_statistics(comparison: Comparison, names: list[str]) -> Blocks:
    intervals = comparison.compute_calibration()
    caption = (
        f"Calibration on {describe_sample(comparison)}, with 95% confidence intervals. The ideal "
        "slope is 1, and a lower one means that predictions are too extreme. The ideal intercept "
        "is 0 and the ideal ratio 1; lower ones mean that predictions are too high. A dash marks "
        "an undefined value."
    )
    if "class" in intervals.index.names:
        yield create_class_table(caption, comparison, intervals, names)
    else:
        columns = format_interval_columns(intervals, names, CALIBRATION_METRICS)
        yield create_table(caption, names, columns)


def _create_calibration_curves(comparison: Comparison) -> Blocks:
    display = draw_display(CalibrationDisplay.from_comparison, comparison)
    predicted = np.array([values.mean() for values in display.probabilities.values()])
    observed = np.array([values.mean() for values in display.outcomes.values()])
    positive_index = get_positive_index(comparison)
    if positive_index is None:
        headers = "Mean predicted probability", "Fraction correct"
        caption = "The mean probability of the most probable class, and how often it was correct."
    else:
        headers = "Mean predicted risk", "Prevalence"
        class_name = get_class_names(comparison)[positive_index]
        caption = f"The mean predicted probability of {class_name}, and its fraction of the rows."
    columns = dict(zip(headers, map(format_cells, [predicted, observed]), strict=True))
    columns["Difference"] = format_cells(predicted - observed)
    caption += (
        " They agree for a calibrated estimator. Class weights and resampling raise the "
        "probabilities of rare classes, which then cannot be read as risks."
    )
    yield create_table(caption, list(display.probabilities), columns)
    yield render_figure(
        display,
        "Calibration curves",
        f"Circles group all test predictions into up to {display.n_bins} "
        "bins of about equal size, and the cross is their overall mean. The gray diagonal is "
        "perfect calibration; below it, the predicted probabilities are too high.",
    )
