"""The Triton loss and gradient kernels against a float64 forward pass."""

from itertools import cycle, product

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from loss_problems import make_problem
from sklearn_metaheur._backends.cuda import launches, runtime
from sklearn_metaheur._backends.layout import Layout
from sklearn_metaheur._backends.loss import ACTIVATIONS, HEADS, ColumnStatistics, Head

# The interpreter evaluates the kernels with NumPy, which reports their intended overflows.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

BINARY = Head("logistic", "log_loss")
SIZES = [7, 12], [70, 20], [5], [20, 9, 17], [3, 70], [9, 6, 5, 4], [4, 66, 65]
CASES = [
    pytest.param(head, activation, sizes, seed, id=f"{'-'.join(head)}-{activation}-{sizes}")
    for seed, ((head, activation), sizes) in enumerate(
        zip(product(HEADS, ACTIVATIONS), cycle(SIZES))
    )
]


def compute_losses(evaluator, population, fold=None):
    losses = np.ones(len(population))
    evaluator.add_losses(losses, population, None, fold)
    return losses - 1


def check_losses(problem, evaluator, fold=None):
    actual = compute_losses(evaluator, problem.population, fold)
    assert_allclose(actual, problem.compute_expected_losses(fold), rtol=1e-5, atol=1e-7)


def check_outputs(problem, evaluator):
    expected = np.array([problem.compute_outputs(vector) for vector in problem.population])
    actual = evaluator.compute_outputs(problem.population)
    assert_allclose(actual, expected, atol=5e-6 * abs(expected).max())


def check_gradients(problem, evaluator, excluded_folds=None):
    losses, gradients = evaluator.compute_gradients(problem.population, excluded_folds)
    layout = problem.network.layout
    rng = np.random.default_rng(0)
    for i, vector in enumerate(problem.population.astype(float)):
        is_included = problem.folds != (-1 if excluded_folds is None else excluded_folds[i])
        assert_allclose(losses[i], problem.compute_loss(vector, is_included), rtol=1e-5, atol=1e-7)
        for direction in rng.normal(size=(3, len(vector))):
            above = problem.compute_loss(vector + 1e-8 * direction, is_included)
            below = problem.compute_loss(vector - 1e-8 * direction, is_included)
            tolerance = 1e-4 * np.linalg.norm(gradients[i]) + 1e-6
            assert_allclose(gradients[i] @ direction, (above - below) / 2e-8, atol=tolerance)
        is_inactive = layout.encode(layout.decode(vector)) == 0
        is_inactive[layout.parameter_count :] = True
        assert not gradients[i, is_inactive].any()


@pytest.mark.parametrize(("head", "activation", "sizes", "seed"), CASES)
def test_losses_and_gradients_match_the_reference(head, activation, sizes, seed):
    problem = make_problem(140, sizes, activation, head, 0.4, seed % 3 == 1, seed, 2)
    evaluator = problem.bind("cuda")
    check_losses(problem, evaluator)
    check_gradients(problem, evaluator, np.array([seed % 3, 1]))


@pytest.mark.parametrize("is_fused", [True, False])
def test_folds_and_outputs_are_in_row_order(is_fused, monkeypatch):
    monkeypatch.setattr(launches, "_MAX_RECOMPUTATION_FACTOR", np.inf if is_fused else 0)
    problem = make_problem(200, [5, 4], "relu", Head("softmax", "log_loss"), 1, candidate_count=2)
    evaluator = problem.bind("cuda")
    check_outputs(problem, evaluator)
    for fold in range(3):
        check_losses(problem, evaluator, fold)


@pytest.mark.parametrize("head", HEADS[1:5], ids="-".join)
def test_outputs_may_span_several_blocks(head):
    count = 150
    problem = make_problem(60, [5, 8], "tanh", head, 1)
    rng = np.random.default_rng(0)
    is_softmax = head.activation == "softmax"
    targets = rng.integers(count, size=(60, 1)) if is_softmax else rng.integers(2, size=(60, count))
    statistics = ColumnStatistics(np.zeros(count), np.ones(count), np.arange(count))
    layout = Layout([5, 8, count])
    problem = problem._replace(
        data=problem.data._replace(targets=targets, target_statistics=statistics),
        network=problem.network._replace(layout=layout),
        population=rng.normal(size=(1, layout.gene_count)).astype(np.float32),
    )
    evaluator = problem.bind("cuda")
    check_losses(problem, evaluator)
    check_gradients(problem, evaluator)


@pytest.mark.parametrize("sizes", [[0, 3], [3, 130, 130, 130, 130], [4, 3, 3, 3, 3, 3, 3]], ids=str)
def test_extreme_architectures(sizes):
    problem = make_problem(20, sizes, "tanh", BINARY, 0.2, candidate_count=1)
    check_losses(problem, problem.bind("cuda"))


@pytest.mark.parametrize(
    ("outlier", "feature_scale", "weight_scale"),
    [(1e3, 1, 1), (1e9, 1, 1), (1, 1e-6, 1e6), (1, 1, 1e9), (1, 1, 1e-9)],
)
def test_accuracy_does_not_depend_on_the_scales(outlier, feature_scale, weight_scale):
    problem = make_problem(100, [12, 5], "identity", BINARY, 1, candidate_count=2)
    problem.data.X[0, 3] *= outlier
    problem.data.input_statistics.scale[:] /= feature_scale
    for vector in problem.population:
        views = problem.network.layout.get_views(vector)
        views.coefs[0][:] *= weight_scale
        views.intercepts[0][:] = 0
        views.coefs[1][:] /= feature_scale * weight_scale
    evaluator = problem.bind("cuda")
    for fold in range(3):
        check_losses(problem, evaluator, fold)


def test_a_subset_of_a_strided_read_only_table_is_uploaded_in_chunks(monkeypatch):
    monkeypatch.setattr("sklearn_metaheur._backends.cuda.packing.TRANSFER_BYTES", 1000)
    problem = make_problem(90, [6, 4], "relu", BINARY, 1, candidate_count=2)
    X = np.asfortranarray(problem.data.X.repeat(2, axis=0), ">f4")[::-1]
    X.flags.writeable = False
    data = problem.data._replace(
        X=X,
        targets=problem.data.targets.repeat(2, axis=0),
        row_indices=2 * problem.data.row_indices,
    )
    problem = problem._replace(data=data)
    check_losses(problem, problem.bind("cuda"))


def test_results_depend_on_neither_the_batch_nor_the_launch(monkeypatch):
    problem = make_problem(130, [6, 20], "tanh", BINARY, 1, True, candidate_count=5)
    population = problem.population
    monkeypatch.setattr(launches, "_MIN_PROGRAM_COUNT", 4)
    monkeypatch.setattr(launches, "_MAX_PART_COUNT", 2)
    evaluator = problem.bind("cuda")
    check_gradients(problem, evaluator)
    losses = compute_losses(evaluator, population)
    _, gradients = evaluator.compute_gradients(population)
    # Batches of one candidate, which a GPU replays as a graph.
    monkeypatch.setattr(runtime, "TRANSFER_BYTES", 1)
    evaluator = problem.bind("cuda")
    assert_array_equal(compute_losses(evaluator, population[::-1].copy())[::-1], losses)
    assert_array_equal(evaluator.compute_gradients(population)[1], gradients)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_nan_becomes_an_infinite_loss_for_its_candidate_only(activation):
    problem = make_problem(20, [3, 4], activation, BINARY, 1, candidate_count=2)
    problem.population[0, 0] = np.nan
    evaluator = problem.bind("cuda")
    expected = [np.inf, problem.compute_loss(problem.population[1], True)]
    assert_allclose(compute_losses(evaluator, problem.population), expected, rtol=1e-5)
    assert_allclose(evaluator.compute_gradients(problem.population)[0], expected, rtol=1e-5)


def test_a_failed_allocation_reports_the_size(monkeypatch):
    def fail_allocation(*arguments, **keywords):
        raise torch.OutOfMemoryError

    problem = make_problem(100_000, [50, 4], "relu", BINARY, 1)
    monkeypatch.setattr(torch, "zeros", fail_allocation)
    with pytest.raises(ValueError, match=r"100,000 rows .* 0\.05 GiB of GPU memory"):
        problem.bind("cuda")
