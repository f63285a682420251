"""The loop's box, stopping rules and callbacks, through `minimize` and `OptimizationRun`."""

import pickle
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import optimize

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur._engine import GradientRequest, stopping
from sklearn_metaheur.optimizers import OptimizationRun, Optimizer, minimize

BOX = [(-5, 5)] * 3


def compute_sphere(x):
    return ((x - 9) ** 2).sum(axis=-1)


class UnclippedWalk(Optimizer):
    def ask(self, search):
        return search.best + search.normal(search.population_size, search.n_variables)

    def tell(self, search, candidates, losses):
        pass


def run_bfgs(fun, bounds, rng):
    return optimize.minimize(fun, np.zeros(len(bounds))).x


@pytest.mark.parametrize("optimizer", [UnclippedWalk(), run_bfgs])
def test_the_loop_enforces_the_box(optimizer):
    result = minimize(compute_sphere, BOX, optimizer=optimizer, random_state=0)
    assert result.x.max() == 5
    assert result.fun == compute_sphere(result.x)


def test_an_unbounded_optimizer_may_leave_the_box():
    class UnboundedWalk(UnclippedWalk):
        is_bounded = False

    assert minimize(compute_sphere, BOX, optimizer=UnboundedWalk(), random_state=0).x.min() > 8


def test_only_a_declared_rule_gets_gradients():
    class UndeclaredDescent(UnclippedWalk):
        def ask(self, search):
            return GradientRequest(search.sample(1))

    with pytest.raises(ValueError, match="asked for a gradient"):
        MetaheuristicMLPClassifier(optimizer=UndeclaredDescent()).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("variable_count", [2, 20, 30])
def test_a_function_of_one_point_is_refused_unless_declared(variable_count):
    box = [(-5, 5)] * variable_count
    settings = {"optimizer": "jaya", "population_size": variable_count, "max_iter": 9}
    with pytest.raises(ValueError, match="vectorized=False"):
        minimize(optimize.rosen, box, **settings)
    result = minimize(optimize.rosen, box, vectorized=False, **settings)
    assert result.fun == optimize.rosen(result.x)


def test_an_error_in_the_first_batch_mentions_vectorized():
    with pytest.raises(TypeError, match="vectorized=False"):
        minimize(lambda x: float(x[0]), BOX)


def test_a_square_batch_uses_no_extra_evaluation():
    sizes = []
    settings = {"optimizer": "pso", "population_size": 3, "max_iter": 4}
    result = minimize(lambda x: sizes.append(len(x)) or compute_sphere(x), BOX, **settings)
    assert sum(sizes) == result.nfev == result.evaluations[-1] == 12


def test_scalar_bounds_apply_to_each_variable_of_x0():
    result = minimize(compute_sphere, optimize.Bounds(-5, 5), x0=[1, 2, 3], random_state=0)
    assert (result.x.round(3).tolist(), result.status) == ([5, 5, 5], 0)


def test_a_callback_sees_each_generation_and_may_stop(optimizer_name):
    states = []

    def callback(*, intermediate_result):
        states.append(intermediate_result)
        if intermediate_result.nit == 4:
            raise StopIteration

    result = minimize(compute_sphere, BOX, optimizer=optimizer_name, callback=callback)
    assert (result.nit, result.status, result.success) == (4, 99, False)
    assert [state.fun for state in states] == result.loss_curve.tolist()
    assert all(state.fun == compute_sphere(state.x) for state in states)


def test_max_time_ends_the_run(monkeypatch):
    monkeypatch.setattr(stopping, "time", SimpleNamespace(monotonic=count().__next__))
    result = minimize(compute_sphere, BOX, max_time=6.5)
    assert (result.nit, result.message) == (7, "Stopped by max_time.")


@pytest.mark.parametrize("x0", [None, [1, 2, 3]])
def test_a_run_pickled_at_every_step_equals_minimize(optimizer_name, x0):
    settings = {"x0": x0, "max_evals": 400, "random_state": 0}
    expected = minimize(compute_sphere, BOX, optimizer=optimizer_name, **settings)
    run = OptimizationRun(optimizer_name, BOX, **settings)
    while not run.is_finished:
        points = run.ask()
        run = pickle.loads(pickle.dumps(run))
        assert_array_equal(run.ask(), points)
        run.tell(compute_sphere(points))
    assert_array_equal(run.result.x, expected.x)
    assert_array_equal(run.result.loss_curve, expected.loss_curve)


def test_misuse_of_a_run_is_an_error_that_loses_nothing():
    run = OptimizationRun("pso", BOX, max_iter=1)
    assert (run.result.nit, run.result.success) == (0, False)
    with pytest.raises(RuntimeError, match="follow ask"):
        run.tell([1.0])
    points = run.ask()
    with pytest.raises(ValueError, match="each of the 30"):
        run.tell([1.0])
    run.tell(compute_sphere(points))
    with pytest.raises(RuntimeError, match="max_iter"):
        run.ask()
    with pytest.raises(ValueError, match="own loop"):
        OptimizationRun(run_bfgs, BOX)
