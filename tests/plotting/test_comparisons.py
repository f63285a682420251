"""Displays of a comparison's scores and predictions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes, load_iris, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, RepeatedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from sklearn_metaheur import plotting
from sklearn_metaheur.evaluation import compare

X, y = make_classification(400, 5, weights=[0.88], class_sep=0.6, random_state=0)
MATHTEXT_NAME = r"_$\nosuch$"


@pytest.fixture(scope="module")
def comparison():
    models = {
        "plain": LogisticRegression(),
        "balanced": LogisticRegression(class_weight="balanced"),
        MATHTEXT_NAME: RidgeClassifier(),
        "constant": DummyClassifier(),
    }
    labels = np.array(["well", "ill"])[y]
    return compare(models, X, labels, cv=RepeatedKFold(n_splits=4, n_repeats=2), pos_label="ill")


@pytest.fixture(scope="module")
def multiclass_comparison():
    features, labels = load_iris(return_X_y=True)
    return compare({"bayes": GaussianNB()}, features[:, :2], labels, cv=3, random_state=0)


@pytest.mark.parametrize("fixture_name", ["comparison", "multiclass_comparison"])
def test_roc_curves_enclose_the_reported_area(fixture_name, request):
    result = request.getfixturevalue(fixture_name)
    display = plotting.RocDisplay.from_comparison(result)
    areas = [np.trapezoid(curves.mean(axis=0), dx=1 / 500) for curves in display.curves.values()]
    assert_allclose(areas, result.summary()["roc_auc"], atol=0.002)
    assert len(display.ax_.get_legend().texts) == len(result.names)
    assert len(display.ax_.collections) == (len(result.names) if len(result.repeats) > 1 else 0)


def test_roc_curve_of_a_constant_is_the_diagonal(comparison):
    curves = plotting.RocDisplay.from_comparison(comparison).curves["constant (AUC 0.500)"]
    assert_allclose(curves, [np.linspace(0, 1, 501)] * 2)


def test_calibration_exposes_balanced_class_weights(comparison):
    display = plotting.CalibrationDisplay.from_comparison(comparison)
    assert list(display.probabilities) == ["plain", "balanced", "constant"]
    plain, balanced, _ = (panel.lines[-1].get_xydata()[0] for panel in display.ax_[0])
    assert_allclose(plain, y.mean(), atol=0.01)
    assert balanced[0] > 2 * y.mean()
    assert balanced[1] == pytest.approx(y.mean())


def test_calibration_bins_have_equal_sizes():
    probabilities = {"model": np.array([0.1, 0.2, 0.3, 0.6, 0.7, 0.8])}
    outcomes = {"model": np.array([0, 1, 0, 1, 1, 1], bool)}
    display = plotting.CalibrationDisplay(probabilities, outcomes, "ill", n_bins=2).plot()
    assert_allclose(display.ax_[0, 0].lines[1].get_xydata(), [[0.2, 1 / 3], [0.7, 1]])


def test_multiclass_calibration_uses_the_most_probable_or_a_given_class(multiclass_comparison):
    display = plotting.CalibrationDisplay.from_comparison(multiclass_comparison)
    accuracy = multiclass_comparison.summary().loc["bayes", "accuracy"]
    assert display.outcomes["bayes"].mean() == pytest.approx(accuracy)
    display = plotting.CalibrationDisplay.from_comparison(multiclass_comparison, pos_label=2)
    assert display.outcomes["bayes"].mean() == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match=r"pos_label must be one of \[0, 1, 2\]; got 3"):
        plotting.CalibrationDisplay.from_comparison(multiclass_comparison, pos_label=3)


def test_interval_lines_span_the_confidence_limits(comparison):
    display = plotting.ConfidenceIntervalDisplay.from_comparison(comparison, "sensitivity")
    expected = comparison.compute_confidence_intervals().xs("sensitivity", level="metric")
    segments = np.array(display.ax_.collections[0].get_segments())
    assert_allclose(segments[:, :, 0], expected[["lower", "upper"]])
    display.figure_.draw_without_rendering()  # raises if a name is parsed as mathtext


@pytest.mark.parametrize(("metric", "count"), [("mcc", 2), ("roc_auc", 2), ("fit_time", 8)])
def test_box_plot_has_one_value_per_repeat_or_fit(comparison, metric, count):
    display = plotting.ScoreBoxDisplay.from_comparison(comparison, metric)
    assert [len(scores) for scores in display.scores.values()] == [count] * 4
    assert "_" not in display.ax_.get_xlabel()


def test_prediction_errors_are_out_of_fold():
    features, target = load_diabetes(return_X_y=True)
    result = compare({"linear": LinearRegression()}, features, target, cv=KFold(3))
    panel = plotting.PredictionErrorDisplay.from_comparison(result).ax_[0, 0]
    expected = cross_val_predict(LinearRegression(), features, target, cv=KFold(3))
    assert_allclose(panel.collections[0].get_offsets(), np.c_[target, expected])
    with pytest.raises(ValueError, match="RocDisplay needs a comparison of classifiers"):
        plotting.RocDisplay.from_comparison(result)


def test_confusion_matrix_states_that_it_sums_repeats(comparison):
    display = plotting.ConfusionDisplay.from_comparison(comparison, "constant")
    assert_array_equal(display.counts, [[0, 2 * y.sum()], [0, 2 * (1 - y).sum()]])
    assert "summed over 2 repeats" in display.ax_.get_title()


@pytest.mark.parametrize("class_count", [2, 26])
def test_confusion_matrix_labels_are_inside_the_figure(assert_inside_figure, class_count):
    labels = [f"a class with a long name, number {index}" for index in range(class_count)]
    counts = pd.DataFrame(np.eye(class_count, dtype=int), labels, labels)
    assert_inside_figure(plotting.ConfusionDisplay(counts, "estimator " * 12).plot())


def test_roc_curve_encloses_the_area_if_subjects_have_both_classes():
    groups = np.arange(400) // 25
    features = (2 * y + 2 * np.random.default_rng(0).normal(size=16)[groups] + X[:, 0])[:, None]
    result = compare({"bayes": GaussianNB()}, features, y, groups=groups, cv=8, random_state=0)
    (curves,) = plotting.RocDisplay.from_comparison(result).curves.values()
    assert_allclose(np.trapezoid(curves[0], dx=1 / 500), result.summary()["roc_auc"], atol=0.002)


def test_decision_curves_follow_the_definition(comparison, assert_inside_figure):
    display = plotting.DecisionCurveDisplay.from_comparison(comparison, thresholds=[0, 0.2])
    assert list(display.net_benefits) == ["plain", "balanced", "constant"]
    rows = comparison.predictions("plain")
    gains = np.where(rows["true"] == "ill", 1, -0.2 / 0.8)
    expected = np.mean(gains * (rows["probability_ill"] >= 0.2))
    assert_allclose(display.net_benefits["plain"], [y.mean(), expected])
    lines = {line.get_label(): line.get_ydata() for line in display.ax_.lines}
    assert_allclose(lines["Treat all"], [y.mean(), gains.mean()])
    assert_array_equal(lines["Treat none"], 0)
    assert_inside_figure(display)


def test_decision_curve_errors_name_the_parameter(multiclass_comparison):
    with pytest.raises(ValueError, match="Set pos_label"):
        plotting.DecisionCurveDisplay.from_comparison(multiclass_comparison)
    with pytest.raises(ValueError, match="thresholds must be"):
        plotting.DecisionCurveDisplay.from_comparison(
            multiclass_comparison, pos_label=2, thresholds=[0.5, 1]
        )
