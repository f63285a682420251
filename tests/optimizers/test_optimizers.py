"""What every optimizer must do, and the loop around them."""

import inspect

import cmaes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import optimize, stats

from sklearn_metaheur import MetaheuristicMLPClassifier, optimizers
from sklearn_metaheur.optimizers import DE, MBO, OPTIMIZERS, Optimizer, SepCMAES, minimize

BOX = [(-5, 5)] * 8
CONVERGED = "memetic", "Stopped by converged."
SHIFT = np.linspace(-3, 4, 8)


def sphere(x):
    return ((x - SHIFT) ** 2).sum(axis=-1)


def record_batches(fun, batches):
    return lambda x: batches.append(x.copy()) or fun(x)


class RandomWalk(Optimizer):
    def ask(self, search):
        steps = search.rng.normal(0, 0.3, (search.population_size, search.n_variables))
        return np.clip(search.best + steps, search.lower, search.upper)

    def tell(self, search, candidates, losses):
        pass


def run_scipy_de(fun, bounds, rng):
    settings = {"vectorized": True, "updating": "deferred", "polish": False, "popsize": 2}
    return optimize.differential_evolution(lambda x: fun(x.T), bounds, seed=rng, **settings).x


def test_the_registry_and_the_exports_agree():
    exports = [getattr(optimizers, name) for name in optimizers.__all__]
    classes = {cls for cls in exports if isinstance(cls, type) and issubclass(cls, Optimizer)}
    assert {cls for cls in classes if not inspect.isabstract(cls)} == set(OPTIMIZERS.values())


def test_a_seed_reproduces_the_run(optimizer_name):
    runs = [
        minimize(sphere, BOX, optimizer=optimizer_name, max_evals=600, random_state=s)
        for s in (0, 0, 1)
    ]
    assert_array_equal(runs[0].x, runs[1].x)
    assert not np.array_equal(runs[0].x, runs[2].x)


def test_beats_random_search_on_a_shifted_sphere(optimizer_name):
    for seed in range(3):
        random_search_loss = sphere(np.random.default_rng(seed).uniform(-5, 5, (4000, 8))).min()
        result = minimize(sphere, BOX, optimizer=optimizer_name, max_evals=4000, random_state=seed)
        assert result.fun == sphere(result.x) < random_search_loss


@given(
    st.sampled_from(list(OPTIMIZERS)),
    st.integers(4, 20),
    st.integers(0, 150),
    st.lists(st.tuples(st.floats(-1e3, 1e3), st.floats(0, 1e3)), min_size=1, max_size=5),
)
def test_budgets_and_bounds_hold_in_any_box(optimizer, size, extra, sides):
    box, batches = np.cumsum(sides, axis=1), []
    fun = record_batches(lambda x: x.sum(axis=1), batches)
    limits = {"population_size": size, "max_evals": size + extra}
    result = minimize(fun, box, optimizer=optimizer, random_state=0, **limits)
    points = np.concatenate(batches)
    assert len(points) == result.nfev <= size + extra
    assert result.nfev == size + extra or (optimizer, result.message) == CONVERGED
    assert ((box[:, 0] <= points) & (points <= box[:, 1])).all()


def test_an_optimum_outside_the_box_keeps_points_inside(optimizer_name):
    batches = []
    minimize(
        record_batches(sphere, batches),
        [(5, 6)] * 8,
        optimizer=optimizer_name,
        max_evals=1003,
        random_state=0,
    )
    points = np.concatenate(batches)
    assert len(points) == 1003 or optimizer_name == "memetic"
    assert 5 <= points.min() <= points.max() <= 6


def test_nan_counts_as_infinity(optimizer_name):
    def sphere_with_nan(x):
        return np.where(x[:, 0] > 0, np.nan, sphere(x))

    result = minimize(
        sphere_with_nan, BOX, optimizer=optimizer_name, max_evals=2000, random_state=0
    )
    assert result.success
    assert result.fun == sphere(result.x)
    assert not minimize(
        lambda x: x[:, 0] * np.nan, BOX, optimizer=optimizer_name, max_evals=600
    ).success


def test_a_flat_function_keeps_every_point_finite(optimizer_name):
    batches = []
    flat = record_batches(lambda x: np.zeros(len(x)), batches)
    minimize(flat, BOX, optimizer=optimizer_name, population_size=6, max_iter=1500, random_state=0)
    assert np.isfinite(np.concatenate(batches)).all()


def test_settings_object_keeps_no_run_state(optimizer_name):
    rule = OPTIMIZERS[optimizer_name]()
    before = vars(rule).copy()
    minimize(sphere, BOX, optimizer=rule, max_evals=400)
    assert vars(rule) == before


def test_result_is_scipys():
    result = minimize(sphere, optimize.Bounds([-5] * 8, [5] * 8), max_iter=7, random_state=0)
    assert isinstance(result, optimize.OptimizeResult)
    assert result.nit == len(result.loss_curve) == 7
    assert (np.diff(result.loss_curve) <= 0).all()


def test_stopping_rules():
    reached = minimize(sphere, BOX, optimizer="pso", target_loss=0.5, random_state=0)
    assert reached.loss_curve[-1] <= 0.5 < reached.loss_curve[-2]
    assert minimize(lambda x: np.ones(len(x)), BOX, n_iter_no_change=5).nit == 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimizer": "adam"}, "Unknown optimizer 'adam'.*'st-jaya'"),
        ({"optimizer": "pso", "max_evals": 10}, "below one population of 30"),
        ({"optimizer": "de", "population_size": 3}, "population_size.*at least 4"),
        ({"optimizer": MBO(migration_ratio=2)}, "migration_ratio"),
        ({"population_size": 10**9}, "GiB.*Lower population_size"),
        ({"bounds": [(0, np.inf)]}, "finite"),
        ({"bounds": [(1, 0)]}, "min <= max"),
        ({"x0": np.full(8, 9)}, "inside bounds"),
        ({"fun": np.sum}, "one value for each"),
    ],
)
def test_errors_name_the_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        minimize(**{"fun": sphere, "bounds": BOX} | settings)


@pytest.mark.parametrize("optimizer", [RandomWalk(), run_scipy_de])
def test_custom_optimizers_run_in_minimize_and_networks(optimizer):
    result = minimize(sphere, BOX, optimizer=optimizer, max_evals=1500, random_state=0)
    assert result.nfev == 1500
    assert result.fun < 0.5
    X = np.random.default_rng(0).normal(size=(80, 2))
    model = MetaheuristicMLPClassifier((3,), optimizer=optimizer, max_evals=1111, random_state=0)
    assert model.fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) > 0.85
    assert model.history_["evaluations"][-1] == model.n_evals_ <= 1111


def test_a_callable_may_score_single_vectors_and_return_early():
    def run_nelder_mead(fun, bounds, rng):
        return optimize.minimize(fun, [0, 0], method="Nelder-Mead", bounds=bounds).x

    result = minimize(lambda x: ((x - 1) ** 2).sum(axis=1), BOX[:2], optimizer=run_nelder_mead)
    assert result.fun < 1e-6
    assert result.message == "Stopped by optimizer."


def assert_same_distribution(actual, expected):
    assert stats.mannwhitneyu(actual, expected).pvalue > 0.001
    assert abs(np.median(np.log10(actual)) - np.median(np.log10(expected))) < 0.5


def test_de_converges_like_scipys():
    def run_reference(seed):
        start = np.random.default_rng(seed).uniform(-5, 5, (40, 8))
        settings = {"mutation": 0.5, "recombination": 0.9, "tol": 0, "maxiter": 59, "polish": False}
        settings |= {"init": start, "updating": "deferred", "vectorized": True, "seed": seed}
        return optimize.differential_evolution(
            lambda x: sphere(x.T), BOX, strategy="rand1bin", **settings
        ).fun

    def run_ours(seed):
        limits = {"population_size": 40, "max_iter": 60, "random_state": seed}
        return minimize(sphere, BOX, optimizer=DE(), **limits).fun

    assert_same_distribution(list(map(run_ours, range(20))), list(map(run_reference, range(20))))


def test_sep_cma_es_converges_like_the_cmaes_package():
    def ellipsoid(x):
        return ((x - SHIFT) ** 2 * np.logspace(0, 3, 8)).sum(axis=-1)

    def run_reference(seed):
        search, best = cmaes.SepCMA(np.zeros(8), 1.0, seed=seed), np.inf
        for _ in range(60):
            solutions = [(x, ellipsoid(x)) for x in (search.ask() for _ in range(10))]
            search.tell(solutions)
            best = min(best, *(value for _, value in solutions))
        return best

    def run_ours(seed):
        settings = {"x0": np.zeros(8), "max_iter": 60, "random_state": seed}
        return minimize(ellipsoid, [(-99, 99)] * 8, optimizer=SepCMAES(step_size=1), **settings).fun

    assert_same_distribution(list(map(run_ours, range(30))), list(map(run_reference, range(30))))
