"""ST-Jaya's departures from the paper, and the printed form that `presets` keeps."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits, make_blobs

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur._engine.search import Search, Space
from sklearn_metaheur.optimizers import STJaya, minimize
from sklearn_metaheur.presets import ms_pipeline

PRINTED_PARAMETERS = {
    "noise_scale": 0,
    "width_noise": 0,
    "width_penalty": 0,
    "initial_weight_fraction": 1,
    "initial_width_fraction": 1,
    "default_population_limit": 100,
}


def start_search(optimizer, start=None):
    """Start a run on three weights in [-1, 1] and one width of up to 20 units."""
    space = Space(np.array([-1, -1, -1, 0.5]), np.array([1, 1, 1, 20.5]), start, None, 1)
    search = Search(space, np.random.default_rng(0), 40, 100, np.inf)
    optimizer.start(search)
    return search


def compute_mean_width(X, y):
    models = [MetaheuristicMLPClassifier(optimizer="st-jaya", random_state=s) for s in range(6)]
    return np.mean([model.fit(X, y).hidden_layer_sizes_ for model in models])


def test_width_is_lower_on_separable_blobs_than_on_a_checkerboard():
    blobs = make_blobs(400, centers=[[-3, -3], [3, 3]], random_state=0)
    X = np.random.default_rng(0).uniform(0, 3, (400, 2))
    checkerboard = X, np.floor(X).sum(axis=1) % 2
    assert compute_mean_width(*blobs) + 4 < compute_mean_width(*checkerboard)


def test_ten_classes_are_learned_without_width_collapse():
    X, y = load_digits(return_X_y=True)
    X = X.reshape(-1, 4, 2, 4, 2).mean(axis=(2, 4)).reshape(-1, 16)
    for seed in range(3):
        model = MetaheuristicMLPClassifier(optimizer="st-jaya", max_evals=10_000, random_state=seed)
        assert model.fit(X[:400], y[:400]).hidden_layer_sizes_[0] > 12
        assert model.score(X[400:], y[400:]) > 0.65


def test_noise_prevents_premature_convergence():
    def minimize_sphere(optimizer):
        options = {"optimizer": optimizer, "population_size": 30, "random_state": 0}
        bounds = [(-5, 5)] * 20
        return minimize(lambda x: ((x - 2) ** 2).sum(axis=1), bounds, max_evals=10_000, **options)

    assert minimize_sphere(STJaya()).fun < 1e-8
    assert minimize_sphere(STJaya(noise_scale=0)).fun > 1e-2


def test_initial_population_is_contracted_except_for_the_warm_start():
    optimizer = STJaya()
    start = np.array([0.9, -0.9, 0.9, 3])
    population = optimizer.ask(start_search(optimizer, start))
    assert_array_equal(population[0], start)
    assert 0.25 < abs(population[1:, :3]).max() <= 0.3
    assert 15.5 <= population[1:, 3].min() < 16.5


def test_minimize_samples_the_whole_box():
    batches = []

    def record_batch(x):
        batches.append(x.copy())
        return x.sum(axis=1)

    minimize(record_batch, [(-1, 1)] * 4, optimizer="st-jaya", max_iter=1, random_state=0)
    assert batches[0].min() < -0.9 < 0.9 < batches[0].max()


@pytest.mark.parametrize(("width_penalty", "expected_width"), [(0, 20), (0.2, 10)])
def test_width_penalty_accepts_a_narrower_child_with_a_slightly_higher_loss(
    width_penalty, expected_width
):
    optimizer = STJaya(width_penalty=width_penalty)
    search = start_search(optimizer)
    for width, loss in (20, 1.0), (20, 0.5), (10, 0.54):
        search.generation += 1
        optimizer.tell(search, np.array([[0.0, 0, 0, width]]), np.array([loss]))
    assert optimizer.population[0, -1] == expected_width


def test_preset_and_released_pickles_have_the_printed_parameters():
    flags = {"absolute": True, "shared_draws": True}
    released = STJaya.__new__(STJaya)
    vars(released).update(flags)
    assert pickle.loads(pickle.dumps(released)).get_params() == flags | PRINTED_PARAMETERS
    assert ms_pipeline()[-1].optimizer.get_params() == flags | PRINTED_PARAMETERS


@pytest.mark.parametrize("name", PRINTED_PARAMETERS)
def test_negative_parameter_is_rejected_by_name(name):
    with pytest.raises(ValueError, match=f"{name} must be .* got -1"):
        minimize(lambda x: x.sum(axis=1), [(0, 1)], optimizer=STJaya(**{name: -1}))
