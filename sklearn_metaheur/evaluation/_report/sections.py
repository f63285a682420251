"""The sections of the HTML report that compare the estimators."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..._utils.results import (
    get_class_names,
    get_metric_label,
    get_positive_index,
    select_probabilistic_estimators,
)
from ...plotting import (
    CalibrationDisplay,
    ConfidenceIntervalDisplay,
    ConvergenceDisplay,
    PredictionErrorDisplay,
    RocDisplay,
    ScoreBoxDisplay,
)
from .figures import Figure, draw_display, render_figure
from .formatting import (
    NumberFormat,
    describe_folds,
    describe_positive_class,
    format_count,
    format_pvalue,
)
from .tables import (
    Cell,
    Table,
    compute_intervals,
    create_estimator_table,
    create_interval_table,
    format_cells,
)

if TYPE_CHECKING:
    from .._comparison import Comparison

#: The tables and figures of a section.
Blocks = Iterator[Table | Figure]

_ADDITIONAL_METRICS = "ppv", "npv", "f1", "mcc", "brier"


def create_sections(comparison: Comparison) -> dict[str, list[Table | Figure]]:
    """Return the tables and figures by section heading, without empty sections."""
    sections = {
        "Scores": _create_intervals(comparison),
        "Predicted against true values": _create_prediction_errors(comparison),
        "Calibration": _create_calibration(comparison),
        "Discrimination": _create_roc_curves(comparison),
        "Differences between estimators": _create_tests(comparison),
        "Variation between runs": _create_variation(comparison),
        "Training": _create_training(comparison),
    }
    return {heading: items for heading, blocks in sections.items() if (items := list(blocks))}


def _create_intervals(comparison: Comparison) -> Blocks:
    additional = () if comparison.is_regression else _ADDITIONAL_METRICS
    intervals = compute_intervals(comparison, [*comparison.metrics, *additional])
    table = create_interval_table(comparison, intervals, comparison.metrics)
    if comparison.is_regression:
        table.caption += (
            " R² is the fraction of variance explained. RMSE (root mean squared error) and MAE "
            "(mean absolute error) are in the target's unit."
        )
    else:
        table.caption += " ROC AUC is the area under the receiver operating characteristic curve."
    yield table
    label = get_metric_label(comparison.default_metric)
    selected = intervals.xs(comparison.default_metric, level="metric").loc[comparison.names]
    if selected["lower"].notna().any():
        display = draw_display(ConfidenceIntervalDisplay(selected, label).plot)
        caption = "Squares are estimates, and lines are 95% confidence intervals."
        yield render_figure(display, label, caption)
    if additional:
        table = create_interval_table(comparison, intervals, additional)
        table.caption = (
            "Further scores, in the format of Table 1. PPV and NPV, the positive "
            "and negative predictive values, hold only at this sample's prevalence. MCC is the "
            "Matthews correlation coefficient. The Brier score is the mean squared error of the "
            "probabilities; lower is better. A dash marks an undefined score."
        )
        yield table


def _create_prediction_errors(comparison: Comparison) -> Blocks:
    if comparison.is_regression:
        yield render_figure(
            draw_display(PredictionErrorDisplay.from_comparison, comparison),
            "Predicted against true values",
            "Each point is one row's out-of-fold prediction in the first repeat. The line marks "
            "exact predictions.",
        )


def _create_calibration(comparison: Comparison) -> Blocks:
    if not select_probabilistic_estimators(comparison):
        return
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
    yield create_estimator_table(caption, list(display.probabilities), columns)
    yield render_figure(
        display,
        "Calibration curves",
        f"Circles group the out-of-fold predictions of all repeats into up to {display.n_bins} "
        "bins of about equal size, and the cross is their overall mean. The grey diagonal is "
        "perfect calibration; below it, the predicted probabilities are too high.",
    )


def _create_roc_curves(comparison: Comparison) -> Blocks:
    if comparison.is_regression or comparison.summary()["roc_auc"].isna().all():
        return
    display = draw_display(RocDisplay.from_comparison, comparison)
    caption = (
        "Each curve is the mean of the test folds' curves, so it compares only scores from the "
        f"same fit. The grey diagonal is chance. {describe_positive_class(comparison)}"
    )
    if display.has_bands:
        caption += " A band is ± 1 standard deviation between repeats, not a confidence interval."
    yield render_figure(display, "ROC curves", caption)


def _create_tests(comparison: Comparison) -> Blocks:
    if len(comparison.names) < 2:
        return
    tests = comparison.test()
    reference = comparison.names[0]
    columns = {
        "Difference": format_cells(tests["difference"]),
        "t": format_cells(tests["t"]),
        "Variance inflation": format_cells(tests["variance_inflation"]),
        "Degrees of freedom": [
            Cell(NumberFormat().format_number(value).removesuffix(".000")) for value in tests["df"]
        ],
        "p": [Cell(format_pvalue(value)) for value in tests["pvalue"]],
        "Holm-adjusted p": [Cell(format_pvalue(value)) for value in tests["pvalue_holm"]],
    }
    caption = (
        f"{get_metric_label(comparison.default_metric)} of {reference} minus that of each other "
        "estimator, with a two-sided t-test that is corrected for overlapping training sets. "
        f"A positive difference favours {reference}. p is at least that of t divided by the square "
        "root of the variance inflation, which allows for unstable fits; it is greater where few "
        "subjects or biased folds cause the difference. Holm's adjustment accounts for "
        f"{format_count(len(tests), 'comparison')}."
    )
    yield create_estimator_table(caption, list(tests.index), columns)


def _create_variation(comparison: Comparison) -> Blocks:
    summary = comparison.summary().loc[comparison.names]
    has_repeats = len(comparison.repeats) > 1
    columns = {}
    for metric in [*comparison.metrics, "fit_time"]:
        number_format = NumberFormat.from_values(summary[metric], metric)
        columns[get_metric_label(metric)] = [
            Cell(number_format.format_number(mean), number_format.format_deviation(deviation))
            for mean, deviation in zip(summary[metric], summary[f"{metric}_std"], strict=True)
        ]
    if has_repeats:
        caption = (
            f"Mean ± standard deviation between the {len(comparison.repeats)} repeats (for the "
            "time, between fits). Repeats reuse the same rows, so ± shows only how much other "
            "folds and seeds change a score. It is not the uncertainty about new subjects, "
            "which the confidence intervals give."
        )
    else:
        caption = "The scores of the only repeat; ± is the standard deviation of the time per fit."
    yield create_estimator_table(caption, comparison.names, columns)
    unit = "repeat" if has_repeats else "fold"
    yield render_figure(
        draw_display(ScoreBoxDisplay.from_comparison, comparison),
        f"Scores by {unit}",
        f"One value per {unit}, in {describe_folds(comparison)}. A box spans the quartiles, with "
        "the median as a thick line. Whiskers reach the last value within 1.5 box lengths, and "
        "circles are values beyond them.",
    )


def _create_training(comparison: Comparison) -> Blocks:
    fits = [fit for name in comparison.names for fit in comparison.fits[name]]
    if any("evaluations" in fit.arrays for fit in fits):
        display = draw_display(ConvergenceDisplay.from_comparison, comparison)
        caption = (
            "Each line is the median over all fits of the best training loss so far, with any "
            "penalty. It starts after any evaluations that selected the penalty."
        )
        if display.has_bands:
            caption += " A band spans the quartiles of the fits."
        caption += " Losses are comparable only between estimators with the same objective."
        yield render_figure(display, "Convergence", caption)
    for names in comparison.objectives:
        yield _create_loss_table(comparison, names)


def _create_loss_table(comparison: Comparison, names: list[str]) -> Table:
    """Return the final losses of the estimators `names`, which share an objective."""
    statistics = comparison.loss_statistics(names[0])
    losses = statistics.loc[names]
    number_format = NumberFormat.from_values(losses["mean"], "loss")
    headers = {"mean": "Mean", "std": "Standard deviation", "best": "Lowest", "worst": "Highest"}
    columns = {
        header: [Cell(number_format.format_number(value)) for value in losses[key]]
        for key, header in headers.items()
    }
    objective = statistics.attrs["objective"].replace("_", " ") or "not recorded"
    caption = f"Final training loss over all fits. Objective: {objective}."
    if "alpha=" in objective:
        caption += " Alpha is the coefficient of the L2 penalty, which the loss includes."
    return create_estimator_table(caption, names, columns)
