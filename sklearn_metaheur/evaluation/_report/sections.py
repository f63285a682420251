"""The sections of the HTML report that compare the estimators."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._utils.results import (
    get_metric_label,
)
from ...plotting import (
    ConfidenceIntervalDisplay,
    ConvergenceDisplay,
    PredictionErrorDisplay,
    RocDisplay,
    ScoreBoxDisplay,
)
from .figures import Blocks, Figure, draw_display, render_figure
from .formatting import (
    NumberFormat,
    describe_folds,
    describe_positive_class,
    format_count,
    format_pvalue,
    has_subject_codes,
)
from .risk_sections import create_calibration, create_decision_curves
from .tables import (
    Cell,
    Table,
    compute_intervals,
    create_class_table,
    create_interval_table,
    create_table,
    format_cells,
)

if TYPE_CHECKING:
    from .._comparison import Comparison

_ADDITIONAL_METRICS = "ppv", "npv", "f1", "mcc", "brier"


def create_sections(comparison: Comparison) -> dict[str, list[Table | Figure]]:
    """Return the tables and figures by section heading, without empty sections."""
    sections = {
        "Scores": _create_intervals(comparison),
        "Scores by class": _create_class_scores(comparison),
        "Predicted against true values": _create_prediction_errors(comparison),
        "Calibration": create_calibration(comparison),
        "Discrimination": _create_roc_curves(comparison),
        "Clinical utility": create_decision_curves(comparison),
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


def _create_class_scores(comparison: Comparison) -> Blocks:
    if comparison.is_regression or comparison.pos_label is not None:
        return
    if has_subject_codes(comparison):
        caption = "Each class against the rest, with 95% confidence intervals."
        intervals = comparison.compute_confidence_intervals(per_class=True)
        yield create_class_table(caption, comparison, intervals, comparison.names)


def _create_prediction_errors(comparison: Comparison) -> Blocks:
    if comparison.is_regression:
        yield render_figure(
            draw_display(PredictionErrorDisplay.from_comparison, comparison),
            "Predicted against true values",
            "Each point is one tested row's prediction, from the first repeat if there are "
            "several. The line marks exact predictions.",
        )


def _create_roc_curves(comparison: Comparison) -> Blocks:
    if comparison.is_regression or comparison.summary()["roc_auc"].isna().all():
        return
    display = draw_display(RocDisplay.from_comparison, comparison)
    caption = f"The gray diagonal is chance. {describe_positive_class(comparison)}"
    if len(comparison.test_indices) > 1:
        caption += (
            " Each curve is the mean of the test folds' curves, so it compares only scores from "
            "the same fit."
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
        "Difference": [
            Cell(cell.value, NumberFormat().format_interval(lower, upper))
            for cell, lower, upper in zip(
                format_cells(tests["difference"]), tests["lower"], tests["upper"], strict=True
            )
        ],
        "t": format_cells(tests["t"]),
        "Degrees of freedom": [
            Cell(NumberFormat().format_number(value).removesuffix(".000")) for value in tests["df"]
        ],
        "p": [Cell(format_pvalue(value)) for value in tests["pvalue"]],
        "Holm-adjusted p": [Cell(format_pvalue(value)) for value in tests["pvalue_holm"]],
    }
    caption = (
        f"{get_metric_label(comparison.default_metric)} of {reference} minus that of each other "
        "estimator, with its 95% confidence interval and the two-sided t-test of the Methods "
        f"section. A positive difference favors {reference}. Holm's adjustment accounts for "
        f"{format_count(len(tests), 'comparison')}."
    )
    yield create_table(caption, list(tests.index), columns)


def _create_variation(comparison: Comparison) -> Blocks:
    if comparison.is_external:
        return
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
    yield create_table(caption, comparison.names, columns)
    if len(comparison.test_indices) == 1:
        return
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
    return create_table(caption, names, columns)
