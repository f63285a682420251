"""The memory of a fit, and of a pickle."""

import pickle
import tracemalloc

import numpy as np
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification

from sklearn_metaheur import MetaheuristicMLPClassifier as Classifier
from small_networks import LARGE, X, make_network, y


def measure_peak_memory(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_generations(optimizer_name):
    def fit(generations):
        settings = {"hidden_layer_sizes": (60,), "max_evals": None, "max_iter": generations}
        return measure_peak_memory(lambda: make_network(optimizer_name, **settings).fit(X, y))

    fit(5)
    assert fit(330) < 1.3 * fit(30) + 300 * 200  # only the few numbers of each record stay


def test_a_fit_needs_less_than_three_times_the_data():
    X, y = make_classification(40_000, 30, random_state=0)
    make_network().fit(X[:99], y[:99])
    assert measure_peak_memory(lambda: make_network(max_evals=40).fit(X, y)) < 3 * X.nbytes


def test_st_jaya_on_784_features_and_10_classes_stays_small():
    data = np.random.default_rng(0).random((100, 784))
    model = Classifier(optimizer="st-jaya", max_iter=5, random_state=0)
    assert measure_peak_memory(lambda: model.fit(data, np.arange(100) % 10)) < 2**28


def test_a_pickle_holds_no_training_data(optimizer_name):
    model = make_network(optimizer_name, max_evals=400).fit(*LARGE)
    stored = pickle.dumps(model)
    assert len(stored) < 8000
    assert_array_equal(pickle.loads(stored).predict_proba(LARGE[0]), model.predict_proba(LARGE[0]))
