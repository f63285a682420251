"""The compiled loss and gradient against a float64 forward pass."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from loss_problems import make_problem
from sklearn_metaheur._backends.cpu import loss as cpu_loss
from sklearn_metaheur._backends.cpu.simd import HAS_PAIR_MULTIPLY
from sklearn_metaheur._backends.layout import Layout
from sklearn_metaheur._backends.loss import ACTIVATIONS, HEADS, Head
from sklearn_metaheur._backends.penalty import add_penalties
from sklearn_metaheur.neural_network._scaling import make_identity_statistics

BINARY = Head("logistic", "log_loss")
UNSAFE_SCALES = [(slice(1), 1e4), (slice(None), 1e-4)]
SIZES = st.lists(st.integers(1, 20), min_size=1, max_size=4)


def compute_losses(evaluator, population, cutoffs=None, fold=None):
    losses = np.zeros(len(population))
    evaluator.add_losses(losses, population, cutoffs, fold)
    return losses


@pytest.mark.parametrize("head", HEADS, ids="-".join)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@settings(max_examples=12)
@given(st.integers(3, 700), SIZES, st.sampled_from([0.1, 1, 30]), st.booleans(), st.integers(0, 99))
def test_loss_is_within_its_error_bound(head, activation, row_count, sizes, scale, widths, seed):
    problem = make_problem(row_count, sizes, activation, head, scale, widths, seed)
    evaluator = problem.bind()
    tolerances = {"rtol": 1e-3 if scale > 1 else 1e-5, "atol": 1e-6}  # saturation magnifies errors
    for fold in None, 1:
        actual = compute_losses(evaluator, problem.population, fold=fold)
        assert_allclose(actual, problem.compute_expected_losses(fold), **tolerances)


@pytest.mark.parametrize("head", HEADS, ids="-".join)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@settings(max_examples=5)
@given(st.integers(3, 900), SIZES, st.booleans(), st.booleans(), st.integers(0, 99))
def test_gradient_matches_finite_differences(head, activation, rows, sizes, widths, folds, seed):
    problem = make_problem(rows, sizes, activation, head, 0.4, widths, seed, candidate_count=2)
    excluded_folds = np.array([1, 2]) if folds else None
    losses, gradients = problem.bind().compute_gradients(problem.population, excluded_folds)
    rng = np.random.default_rng(seed)
    for i, vector in enumerate(problem.population.astype(float)):
        is_included = problem.folds != (excluded_folds[i] if folds else -1)
        assert_allclose(losses[i], problem.compute_loss(vector, is_included), rtol=1e-5, atol=1e-6)
        for direction in rng.normal(size=(4, len(vector))):
            above, below = (
                problem.compute_loss(vector + step * direction, is_included)
                for step in (1e-7, -1e-7)
            )
            tolerance = 1e-4 * np.linalg.norm(gradients[i]) + 1e-6
            assert_allclose(gradients[i] @ direction, (above - below) / 2e-7, atol=tolerance)


def test_a_gradient_in_several_parts_is_the_same_for_every_thread_count(two_cores):
    problem = make_problem(9000, [60, 40], "tanh", BINARY, 0.2, candidate_count=3)
    evaluator = problem.bind()
    losses, gradients = evaluator.compute_gradients(problem.population, np.arange(3))
    assert len(evaluator._get_tile_ranges(3, np.arange(3))) > 1
    for i, vector in enumerate(problem.population):
        assert_allclose(losses[i], problem.compute_loss(vector, problem.folds != i), rtol=1e-5)
    threaded = problem.bind(n_jobs=2).compute_gradients(problem.population, np.arange(3))
    assert_array_equal(threaded[1], gradients)


def test_outputs_are_in_row_order():
    problem = make_problem(101, [5, 4], "relu", Head("softmax", "log_loss"), 1)
    expected = [problem.compute_outputs(vector) for vector in problem.population]
    assert_allclose(problem.bind().compute_outputs(problem.population), expected, atol=1e-4)


def test_a_cutoff_only_hides_losses_above_it():
    problem = make_problem(9000, [30, 5], "tanh", BINARY, 1)
    evaluator = problem.bind()
    exact = compute_losses(evaluator, problem.population)
    factors = np.array([0, 0.3, 1 - 1e-12, 1, 1.1, np.inf, 2])
    actual = compute_losses(evaluator, problem.population, exact * factors)
    assert_array_equal(actual, np.where(factors < 1, np.inf, exact))


@pytest.mark.parametrize("searches_widths", [False, True])
def test_the_penalty_covers_the_active_weights(searches_widths):
    problem = make_problem(9, [7, 18, 19], "tanh", BINARY, 1, searches_widths)
    layout = problem.network.layout
    losses = np.ones(len(problem.population))
    gradients = np.zeros_like(problem.population)
    add_penalties(losses, problem.population, layout, 0.25, gradients)
    for loss, gradient, vector in zip(losses, gradients, problem.population, strict=True):
        expected = sum((coef**2).sum() for coef in layout.decode(vector).coefs)
        assert_allclose([loss - 1, gradient @ gradient], 0.25 * expected, rtol=1e-5)


@pytest.mark.parametrize("head", HEADS, ids="-".join)
@settings(max_examples=10)
@given(
    st.sampled_from(ACTIVATIONS),
    st.integers(1, 90),
    st.lists(st.integers(1, 20), max_size=2),
    st.booleans(),
    st.integers(0, 99),
)
def test_approximate_losses_are_close_and_the_lowest_is_exact(
    head, activation, feature_count, hidden, widths, seed
):
    problem = make_problem(300, [feature_count, *hidden], activation, head, 0.5, widths, seed, 9)
    exact = compute_losses(problem.bind(), problem.population)
    actual = compute_losses(problem.bind(allows_approximation=True), problem.population)
    assert_allclose(actual, exact, rtol=1e-3)
    assert actual.min() == exact[actual.argmin()]


@pytest.mark.parametrize(
    ("activation", "function", "max_error"),
    [("logistic", expit, 3.3e-4), ("tanh", np.tanh, 6.6e-4)],
)
def test_approximate_activations_are_within_their_bounds(activation, function, max_error):
    problem = make_problem(64, [1, 1], activation, Head("identity", "absolute_error"), 0, seed=2)
    layout = Layout([1, 1, 1])
    problem = problem._replace(
        data=problem.data._replace(
            targets=np.full((64, 1), -1.0), target_statistics=make_identity_statistics(1)
        ),
        network=problem.network._replace(layout=layout),
    )
    # The genes are two weights and two biases. Each loss is 1 + activation(first bias).
    population = np.zeros((2003, 4), np.float32)
    population[:, 1] = 1
    population[:, 2] = [-1e30, *np.linspace(-12, 12, 2001), 1e30]
    losses = compute_losses(problem.bind(allows_approximation=True), population)
    errors = abs(losses - 1 - function(population[:, 2]))
    assert max_error / 2 < errors.max() < max_error


def test_16_bit_sums_do_not_overflow_in_the_worst_case():
    problem = make_problem(
        256, [200], "identity", Head("identity", "squared_error"), 1, candidate_count=9
    )
    problem.data.X[:] = np.sign(problem.data.X[:, :1])
    problem.population[:] = np.arange(-4, 5)[:, None]
    evaluator = problem.bind(allows_approximation=True)
    assert bool(evaluator._approximate_data) == HAS_PAIR_MULTIPLY
    actual = compute_losses(evaluator, problem.population)
    assert_allclose(actual, problem.compute_expected_losses(), rtol=1e-3)


@pytest.mark.parametrize(("rows", "factor"), UNSAFE_SCALES)
def test_approximate_activations_do_not_quantize_unsafe_columns(rows, factor):
    problem = make_problem(2000, [12, 5], "tanh", BINARY, 1, candidate_count=9)
    problem.data.X[rows, 3] *= factor
    evaluator = problem.bind(allows_approximation=True)
    network = problem.network._replace(allows_approximation=True)
    assert cpu_loss._plan_approximation(evaluator._backend, network) is cpu_loss.NOT_QUANTIZED
    actual = compute_losses(evaluator, problem.population)
    expected = problem.compute_expected_losses()
    assert_allclose(actual, expected, rtol=1e-3)
    assert_allclose(actual.min(), expected.min(), rtol=1e-5)


@pytest.mark.parametrize(("rows", "factor"), UNSAFE_SCALES)
def test_heavy_tails_and_mixed_scales_stay_in_float32(rows, factor, monkeypatch):
    monkeypatch.delattr(cpu_loss, "add_approximate_losses")
    problem = make_problem(2000, [12, 5], "relu", BINARY, 1, candidate_count=9)
    problem.data.X[rows, 3] *= factor
    actual = compute_losses(problem.bind(allows_approximation=True), problem.population)
    assert_allclose(actual, problem.compute_expected_losses(), rtol=1e-5)
