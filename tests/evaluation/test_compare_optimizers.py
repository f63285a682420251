"""`compare_optimizers`."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.optimize import Bounds, rosen
from sklearn.exceptions import FitFailedWarning

from sklearn_metaheur.evaluation import compare_optimizers
from sklearn_metaheur.optimizers import DE, minimize

BOUNDS = [(-2, 2)] * 3


def sphere(points):
    return (points**2).sum(axis=1)


def random_search(fun, bounds, rng):
    while True:
        fun(rng.uniform(*bounds.T, (7, len(bounds))))


def test_runs_have_equal_budgets_and_equal_minimize():
    optimizers = {"pso": "pso", "DE": DE(mutation=0.7), "random_search": random_search}
    problems = {"sphere": (sphere, BOUNDS), "shifted": (sphere, Bounds([1, 1], [2, 2]))}
    result = compare_optimizers(list(optimizers.values()), problems, n_runs=3, max_evals=200)
    assert result.names == list(optimizers)
    seeds = set()
    for problem_name, (fun, bounds) in problems.items():
        for name, optimizer in optimizers.items():
            for fit in result[problem_name][name]:
                (seed,) = fit.seeds
                seeds.add(seed)
                expected = minimize(
                    fun, bounds, optimizer=optimizer, max_evals=200, random_state=seed
                )
                assert fit.loss == expected.fun
                assert fit.arrays["evaluations"][-1] == 200
                assert_array_equal(fit.arrays["loss_curve"], expected.loss_curve)
    assert len(seeds) == 18


@pytest.mark.parametrize("variable_count", [3, 30])
def test_function_of_one_point_requires_vectorized_false(variable_count):
    problems = {"rosen": (rosen, [(-2, 2)] * variable_count)}
    with pytest.raises(ValueError, match=r"problems\['rosen'\].*vectorized=False"):
        compare_optimizers(["de", "pso"], problems, 2, 90, population_size=30)
    result = compare_optimizers(["de"], problems, 2, 90, population_size=30, vectorized=False)
    for fit in result["rosen"]["de"]:
        assert_allclose(fit.loss, rosen(fit.arrays["x"]))


def test_checkpoint_resumes_with_more_runs_and_refuses_another_problem(tmp_path):
    batch_sizes = []

    def counted_sphere(points):
        batch_sizes.append(len(points))
        return sphere(points)

    problems = {"sphere": (counted_sphere, BOUNDS)}
    first = compare_optimizers(["de"], problems, 2, 120, checkpoint=tmp_path)
    second = compare_optimizers(["de", "pso"], problems, 3, 120, checkpoint=tmp_path)
    assert sum(batch_sizes) == (6 + 1) * 120
    expected = compare_optimizers(["de", "pso"], problems, 3, 120, random_state=first.seed)
    assert_frame_equal(second.run_scores(), expected.run_scores())
    assert len(compare_optimizers(["de"], problems, 1, 120, checkpoint=tmp_path).run_scores()) == 1
    for problem, max_evals in [
        ((counted_sphere, BOUNDS[1:]), 120),
        ((counted_sphere, BOUNDS), 150),
    ]:
        with pytest.raises(ValueError, match="another study"):
            compare_optimizers(["de"], {"sphere": problem}, 2, max_evals, checkpoint=tmp_path)


def test_failed_optimizer_keeps_the_other_results():
    optimizers = {"broken": lambda fun, bounds, rng: 1 / 0, "de": "de"}
    with pytest.warns(FitFailedWarning, match="'broken' failed on 2 of 2 runs. ZeroDivision"):
        result = compare_optimizers(optimizers, {"sphere": (sphere, BOUNDS)}, 2, 90)
    assert result.summary()["mean"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimizers": "de"}, "non-empty list or dict"),
        ({"optimizers": [DE(), DE(mutation=0.7)]}, "distinct strings"),
        ({"optimizers": ["unknown"]}, r"optimizers\['unknown'\].*must be one of"),
        ({"problems": {"a": sphere}}, r"must map strings to \(fun, bounds\)"),
        ({"problems": {"a": (BOUNDS, sphere)}}, "fun must be callable"),
        ({"problems": {"a": (sphere, [(0, np.inf)])}}, r"problems\['a'\].*bounds"),
        ({"problems": {"a": (lambda x: x[:, 0] * np.nan, BOUNDS)}}, "Every fit failed"),
        ({"n_runs": 0}, "n_runs must be"),
    ],
)
def test_errors_name_the_cause(settings, message):
    defaults = {"optimizers": ["de"], "problems": {"a": (sphere, BOUNDS)}, "max_evals": 60}
    with pytest.raises(ValueError, match=message):
        compare_optimizers(**defaults | settings)


def test_bbob_example(tmp_path, monkeypatch, capsys):
    options = "--functions=3", "--dimension=2", "--runs=4", "--max-evals=200"
    monkeypatch.setattr(sys, "argv", ["bbob_study.py", *options, f"--output={tmp_path}"])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "bbob_study.py", run_name="__main__")
    pyplot.close("all")
    assert "Rastrigin" in capsys.readouterr().out
    assert r"\toprule" in (tmp_path / "errors.tex").read_text()
    assert (tmp_path / "ranks.pdf").stat().st_size
    assert len(list(tmp_path.glob("checkpoint/*/fit-*.npz"))) == 3 * 4 * 5


def test_optimizer_class_runs_with_its_defaults():
    problems = {"sphere": (sphere, BOUNDS)}
    result = compare_optimizers([DE], problems, 2, 90, random_state=0)
    expected = compare_optimizers([DE()], problems, 2, 90, random_state=0)
    assert_frame_equal(result.run_scores(), expected.run_scores())


def test_type_error_from_a_batch_stops_the_study():
    problems = {"sphere": (sphere, BOUNDS), "scalar": (lambda x: float(x[0]), BOUNDS)}
    with pytest.raises(ValueError, match=r"problems\['scalar'\].*vectorized=False"):
        compare_optimizers(["de"], problems, 2, 90)


class CountingSphere:
    def __init__(self):
        self.offset = 0
        self.evaluation_count = 0
        self.batch_sizes = []

    def __call__(self, points):
        self.evaluation_count += len(points)
        self.batch_sizes.append(len(points))
        return sphere(points - self.offset)


@pytest.mark.parametrize("is_bound_method", [False, True])
def test_checkpoint_ignores_the_counters_of_a_function_object(tmp_path, is_bound_method):
    function = CountingSphere()
    problems = {"sphere": (function.__call__ if is_bound_method else function, BOUNDS)}
    compare_optimizers(["de"], problems, 2, 90, checkpoint=tmp_path)
    compare_optimizers(["de"], problems, 3, 90, checkpoint=tmp_path)
    assert function.evaluation_count == (3 + 1) * 90  # one run is repeated as the check
    function.offset = 1
    with pytest.warns(UserWarning, match="a refit gives other results"):
        result = compare_optimizers(["de"], problems, 3, 90, checkpoint=tmp_path)
    assert all(fit.loss == function(fit.arrays["x"][None]) for fit in result["sphere"]["de"])
