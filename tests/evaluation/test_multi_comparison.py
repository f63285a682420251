"""The tables of a `MultiComparison`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import Comparison, Fit, MultiComparison, compare

LOSSES = np.arange(1.0, 31)


def make_runs(losses_by_problem):
    def make_fit(loss):
        arrays = {"loss_curve": np.array([loss + 1, loss]), "evaluations": np.array([10, 20])}
        return Fit([], "ValueError") if np.isnan(loss) else Fit([], loss=loss, arrays=arrays)

    runs = {
        problem: {name: list(map(make_fit, values)) for name, values in losses.items()}
        for problem, losses in losses_by_problem.items()
    }
    return MultiComparison.from_runs(runs, seed=4)


@pytest.fixture(scope="module")
def runs():
    return make_runs(
        {
            "shifted": {"a": LOSSES, "b": LOSSES + 20, "c": LOSSES + 1},
            "tiny": {"a": LOSSES * 1e-20, "b": LOSSES * 1e-17, "c": LOSSES * 1e-23},
            "solved": {"a": LOSSES * 0, "b": LOSSES * 0, "c": LOSSES * 0},
        }
    )


@pytest.fixture(scope="module")
def datasets():
    models = {
        "bayes": GaussianNB(),
        "constant": DummyClassifier(),
        "short": MetaheuristicMLPClassifier((2,), optimizer="pso", max_iter=1),
        "long": MetaheuristicMLPClassifier((2,), optimizer="pso", max_iter=30),
    }
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=2)
    comparisons = {
        f"table {seed}": compare(
            models, *make_classification(90, 4, random_state=seed), cv=cv, random_state=0
        )
        for seed in range(2)
    }
    return MultiComparison.from_comparisons(comparisons)


def test_independent_runs_use_the_rank_sum_test(runs):
    assert_allclose(runs.summary().loc[("shifted", "b")], [35.5, LOSSES.std(ddof=1)])
    pvalue = stats.mannwhitneyu(LOSSES, LOSSES + 20).pvalue
    assert_allclose(runs.test().loc[("shifted", "b")], [-20, pvalue, 2 * pvalue])
    assert runs.win_tie_loss().to_dict("index") == {
        "b": {"win": 2, "tie": 1, "loss": 0},
        "c": {"win": 0, "tie": 2, "loss": 1},
    }
    assert_allclose(runs.friedman().ranks[["a", "b", "c"]], [5 / 3, 8 / 3, 5 / 3])


def test_an_outlier_that_reverses_the_means_is_a_tie():
    result = make_runs({"f": {"a": np.r_[LOSSES[1:], 1e9], "b": LOSSES + 40}})
    assert result.test()["pvalue"].item() < 0.001
    assert result.win_tie_loss().loc["b", "tie"] == 1


def test_a_failed_run_makes_its_method_undefined_on_that_problem():
    losses = {name: LOSSES + 40 * index for index, name in enumerate("abcd")}
    result = make_runs({"f": losses, "g": losses | {"d": np.r_[LOSSES[1:], np.nan]}})
    assert result.failures == {("g", "d"): "ValueError"}
    assert result.summary().loc[("g", "d")].isna().all()
    assert result.win_tie_loss().sum(axis=1).to_dict() == {"b": 2, "c": 2, "d": 1}
    assert result.test(reference="d").loc["g"].isna().all(axis=None)
    assert list(result.convergence("g")) == ["a", "b", "c"]
    with pytest.warns(UserWarning, match=r"omits \['d'\]"):
        assert list(result.friedman().ranks.index) == ["a", "b", "c"]


@pytest.mark.parametrize("metric", ["balanced_accuracy", "brier"])
def test_data_sets_use_the_tables_of_each_comparison(datasets, metric):
    for problem, comparison in datasets.items():
        expected = comparison.summary(metric)[[metric, f"{metric}_std"]]
        assert_allclose(datasets.summary(metric).loc[problem], expected, atol=1e-12)
        expected = comparison.test(metric)[["difference", "pvalue", "pvalue_holm"]]
        assert_allclose(datasets.test(metric).loc[problem], expected)
    assert datasets.win_tie_loss(metric).loc["constant", "win"] == 2
    assert datasets.friedman(metric).ranks.index[0] in ("bayes", "long")


def test_training_losses_are_compared_by_fold(datasets):
    expected = datasets["table 0"].loss_statistics()["mean"]
    assert_allclose(datasets.summary("loss").loc["table 0", "mean"], expected)
    outcomes = datasets.win_tie_loss("loss", reference="long")
    assert outcomes.loc["short", "win"] == 2
    assert outcomes.loc["bayes"].sum() == 0
    assert list(datasets.convergence("table 0")) == ["short", "long"]


def test_save_and_load_keep_everything(runs, datasets, tmp_path):
    path = tmp_path / "study.npz"
    for result in runs, datasets:
        result.save(path)
        loaded = MultiComparison.load(path)
        assert loaded.seed == result.seed
        assert_frame_equal(loaded.test(), result.test())
        problem = result.problems[-1]
        np.testing.assert_equal(loaded.convergence(problem), result.convergence(problem))
    with pytest.raises(ValueError, match=r"MultiComparison\.load"):
        Comparison.load(path)
    datasets["table 0"].save(path)
    with pytest.raises(ValueError, match="holds no MultiComparison"):
        MultiComparison.load(path)


@pytest.mark.parametrize(
    ("win_count", "loss_count", "pvalue"), [(5, 0, 2 / 32), (6, 0, 2 / 64), (6, 1, 16 / 128)]
)
def test_two_methods_get_the_exact_sign_test(win_count, loss_count, pvalue):
    offsets = [1] * win_count + [-1] * loss_count
    result = make_runs({f"f{i}": {"a": LOSSES, "b": LOSSES + d} for i, d in enumerate(offsets)})
    test = result.friedman()
    assert_allclose([test.pvalue, test.against_control.loc["b", "pvalue"]], pvalue)
    assert (test.ranks["b"] - test.ranks["a"] > test.critical_difference) == (pvalue < 0.05)
    assert "Sign test" in result.to_latex()


def test_friedman_on_one_problem_raises():
    with pytest.raises(ValueError, match=r"For one problem, use test\(\)"):
        make_runs({"f": {"a": LOSSES, "b": LOSSES}}).friedman()


def test_default_reference_is_the_first_method_with_a_score():
    result = make_runs({"f": {"failed": LOSSES * np.nan, "a": LOSSES, "b": LOSSES + 20}})
    assert result.win_tie_loss().loc["b"].to_dict() == {"win": 1, "tie": 0, "loss": 0}
    assert "rows in which a is significantly better" in result.to_latex()
