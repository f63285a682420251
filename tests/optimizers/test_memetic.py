"""L-BFGS, and its combination with a global search."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from sklearn_metaheur.optimizers import MBO, BatchLBFGS, Memetic, minimize
from small_networks import X, make_network, y


def run_random_search(fun, bounds, rng):
    while True:
        fun(rng.uniform(*bounds.T, (30, len(bounds))))


def test_lbfgs_needs_about_as_many_steps_as_scipys():
    starts = np.random.default_rng(0).uniform(0, 2, (4, 12))
    expected = [
        optimize.minimize(optimize.rosen, x, jac=optimize.rosen_der, method="L-BFGS-B", tol=1e-12)
        for x in starts
    ]
    lbfgs = BatchLBFGS(starts, 0.0)
    for _ in range(2 * max(result.nfev for result in expected)):
        trials = lbfgs.trials
        lbfgs.tell(optimize.rosen(trials.T), np.array(list(map(optimize.rosen_der, trials))))
    assert_allclose(lbfgs.points, 1, atol=1e-4)


def test_a_convex_network_reaches_logistic_regressions_optimum():
    model = make_network(Memetic(refinement_tol=1e-7), hidden_layer_sizes=(), alpha=2)
    expected = LogisticRegression(alpha=2, tol=1e-10).fit(scale(X), y)
    assert_allclose(model.fit(scale(X), y).coefs_[0].T, expected.coef_, atol=2e-3)
    assert model.stop_reason_ == "converged"


def test_finite_differences_reach_an_optimum_on_the_boundary():
    box = [(0, 0.5), (-2, 2), (-2, 2), (0.3, 0.3)]
    expected = optimize.minimize(optimize.rosen, [0, 0, 0, 0.3], bounds=box, tol=1e-14)
    actual = minimize(
        optimize.rosen, box, optimizer=Memetic("ga"), vectorized=False, random_state=0
    )
    assert_allclose(actual.x, expected.x, atol=1e-4)


@pytest.mark.parametrize("global_search", ["ga", "pso", "st-jaya", MBO(), run_random_search])
def test_refinement_continues_the_global_search(global_search):
    settings = {"alpha": 0.5, "n_iter_no_change": 15}
    model = make_network(Memetic(global_search), max_evals=1200, **settings).fit(X, y)
    alone = make_network(global_search, max_evals=600, alpha=0.5).fit(X, y)
    last_global = model.history_["evaluations"].tolist().index(600)
    assert set(np.diff(model.history_["evaluations"][last_global:])) == {3}
    assert model.loss_ < min(model.loss_curve_[last_global], alone.loss_)


@pytest.mark.parametrize("max_evals", [1, 2, 20, 100, 101, 1300])
@pytest.mark.parametrize("optimizer", [Memetic(), Memetic(None, n_refined=1), Memetic("de")])
def test_max_evals_covers_selection_search_and_gradients(optimizer, max_evals):
    model = make_network(optimizer, max_evals=max_evals).fit(X, y)
    assert 0 < model.n_evals_ == model.history_["evaluations"][-1] <= max_evals


def test_several_candidates_are_refined_side_by_side():
    model = make_network(Memetic("ga", n_refined=4), alpha=1).fit(X, y)
    assert model.history_["population_size"][-1] == 4


def test_nested_settings_are_reachable_and_checked():
    model = make_network(Memetic(MBO())).set_params(optimizer__optimizer__migration_ratio=2)
    with pytest.raises(ValueError, match="migration_ratio"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="must use no gradient"):
        make_network(Memetic("memetic")).fit(X, y)
    with pytest.raises(ValueError, match="loss='f1' has none"):
        make_network("memetic", loss="f1").fit(X, y)


def test_narrow_network_escapes_local_minima_and_a_wide_one_runs_one_descent():
    points = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    labels = points.prod(axis=1) > 0

    def fit_network(optimizer, width, seed):
        settings = {"alpha": 0.05, "max_evals": None, "random_state": seed}
        return make_network(optimizer, hidden_layer_sizes=width, **settings).fit(points, labels)

    def count_failures(optimizer):
        return sum(fit_network(optimizer, 3, s).score(points, labels) < 0.95 for s in range(20))

    assert count_failures(Memetic()) <= 1 < 5 <= count_failures(Memetic(None))
    assert (
        fit_network(Memetic(), 24, 0).loss_curve_ == fit_network(Memetic(None), 24, 0).loss_curve_
    )
