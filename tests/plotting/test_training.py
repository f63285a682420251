"""Convergence plots and the critical difference diagram."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import Fit, MultiComparison, compare, friedman
from sklearn_metaheur.plotting import (
    AdaptationDisplay,
    ConvergenceDisplay,
    CriticalDifferenceDisplay,
)

X, y = load_iris(return_X_y=True)
NAMES = [f"method {index} with a name that is longer than one line" for index in range(11)]


def make_network():
    return MetaheuristicMLPClassifier((6,), optimizer="st-jaya", max_evals=900, random_state=0)


def make_run(losses, evaluations=(10, 50, 100)):
    arrays = {"evaluations": np.array(evaluations), "loss_curve": np.array(losses, float)}
    return Fit([], loss=losses[-1], arrays=arrays)


@pytest.fixture(scope="module")
def multi_comparison():
    """On each of five problems, method k ends at the loss k."""
    runs = {name: [make_run([100, 50, k])] * 2 for k, name in enumerate(NAMES)}
    return MultiComparison.from_runs({f"f{index}": runs for index in range(5)})


def test_displays_draw_the_history_of_a_search_inside_a_pipeline():
    search = GridSearchCV(make_network(), {"activation": ["tanh"]}, cv=2)
    model = make_pipeline(StandardScaler(), search).fit(X, y)
    network = search.best_estimator_
    (line,) = ConvergenceDisplay.from_estimator(model).ax_.lines
    assert line.get_xydata()[-1].tolist() == [900, network.loss_]
    top, bottom = AdaptationDisplay.from_estimator(model).ax_[:, 0]
    assert top.lines[0].get_ydata()[0] == network.history_["population_size"][0]
    assert bottom.lines[0].get_ydata()[-1] == network.hidden_layer_sizes_[0]


def test_median_keeps_the_last_loss_of_a_stopped_run():
    runs = [make_run([9, 5], (10, 20)), make_run([9, 8, 7]), make_run([9, 2, 1])]
    display = ConvergenceDisplay({"method": [run.arrays for run in runs]}).plot()
    assert display.ax_.lines[0].get_xydata()[[0, -1]].tolist() == [[10, 9], [100, 5]]
    assert "quartiles" in display.ax_.get_legend().get_title().get_text()


@pytest.mark.parametrize(
    ("losses", "scale"),
    [
        ([1, 1e-3, 1e-9], "log"),
        ([1, 1e-3, 0], "symlog"),
        ([100, 1, -3], "linear"),
        ([np.inf, 50, 1], "log"),
    ],
)
def test_scale_shows_every_finite_loss(losses, scale):
    display = ConvergenceDisplay({"method": [make_run(losses).arrays]}).plot()
    assert display.ax_.get_yscale() == scale
    assert display.ax_.lines[0].get_ydata()[-1] == losses[-1] >= display.ax_.get_ylim()[0]


def test_eleven_curves_differ_in_greyscale(multi_comparison, assert_inside_figure):
    display = ConvergenceDisplay.from_comparison(multi_comparison, "f3")
    assert len({line.get_marker() for line in display.ax_.lines}) == 11
    assert not display.ax_.collections
    assert display.ax_.get_ylabel() == "Best function value"
    assert_inside_figure(display)


def test_each_problem_has_a_panel(multi_comparison, assert_inside_figure):
    display = ConvergenceDisplay.from_comparison(multi_comparison)
    assert [panel.get_title() for panel in display.ax_.flat] == [*multi_comparison.problems, ""]
    assert_inside_figure(display)


def test_data_sets_converge_on_the_training_loss():
    comparison = compare({"network": make_network()}, X, y, cv=3)
    result = MultiComparison.from_comparisons({"iris": comparison})
    ax = ConvergenceDisplay.from_comparison(result, "iris").ax_
    assert ax.get_ylabel().startswith("Training loss")
    assert ax.lines[0].get_ydata()[-1] == np.median([f.loss for f in comparison.fits["network"]])


def test_critical_difference_bars_join_close_ranks():
    result = friedman(pd.DataFrame([[4, 3, 2, 1]] * 12, columns=list("abcd")))  # CD 1.35
    lines = CriticalDifferenceDisplay.from_friedman(result).ax_.lines
    bars = [np.round(line.get_xdata()).tolist() for line in lines if len(line.get_xdata()) == 2]
    assert bars == [[1, 2], [2, 3], [3, 4]]


def test_lowest_loss_has_the_first_rank(multi_comparison, assert_inside_figure):
    display = CriticalDifferenceDisplay.from_comparison(multi_comparison)
    assert display.ranks[NAMES].tolist() == list(range(1, 12))
    assert_inside_figure(display)
