"""Threads, processes, interrupts and global state."""

import _thread
import logging
import multiprocessing
import os
import pickle
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV

from sklearn_metaheur import FRFEMapTransformer
from sklearn_metaheur._utils.parallel import count_threads
from sklearn_metaheur.neural_network._objective import NetworkObjective
from sklearn_metaheur.optimizers import OPTIMIZERS
from small_networks import LARGE, X, make_network, y


def fit_large_table(optimizer="pso", n_jobs=2):
    model = make_network(optimizer, hidden_layer_sizes=(16,), max_evals=300, n_jobs=n_jobs)
    return model.fit(*LARGE).loss_


def test_threads_change_no_result(optimizer_name, two_cores, monkeypatch):
    expected = fit_large_table(optimizer_name, None)
    submitted = []
    submit = ThreadPoolExecutor.submit
    monkeypatch.setattr(
        ThreadPoolExecutor, "submit", lambda *call: submitted.append(call) or submit(*call)
    )
    assert fit_large_table(optimizer_name, 2) == expected
    assert submitted or optimizer_name == "memetic"  # whose one small gradient needs no thread


def test_threads_change_no_gradient(two_cores, monkeypatch):
    model = make_network("memetic", hidden_layer_sizes=(16, 100), max_evals=1500)
    expected = model.fit(*LARGE).loss_curve_
    submitted = []
    submit = ThreadPoolExecutor.submit
    monkeypatch.setattr(
        ThreadPoolExecutor, "submit", lambda *call: submitted.append(call) or submit(*call)
    )
    assert model.set_params(n_jobs=2).fit(*LARGE).loss_curve_ == expected
    assert submitted


def test_cutoffs_preserve_loss_curve(monkeypatch):
    evaluate = NetworkObjective.evaluate
    cutoff_counts = Counter()

    def count_cutoffs(self, candidates, cutoffs):
        losses = evaluate(self, candidates, cutoffs)
        cutoff_counts[optimizer_name] += np.isinf(losses).sum()
        return losses

    for optimizer_name in OPTIMIZERS:
        model = make_network(optimizer_name, max_evals=1200)
        monkeypatch.setattr(NetworkObjective, "evaluate", count_cutoffs)
        actual = model.fit(*LARGE).loss_curve_
        monkeypatch.setattr(NetworkObjective, "evaluate", lambda f, x, _: evaluate(f, x, None))
        assert actual == model.fit(*LARGE).loss_curve_
    assert all(cutoff_counts[name] > 100 for name in ("jaya", "mbo", "pso", "de", "gwo", "aco"))


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_nested_parallelism(backend):
    search = GridSearchCV(make_network(n_jobs=2), {"alpha": [0, 1]}, cv=2, scoring="neg_log_loss")
    expected = search.fit(*LARGE).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend):
        scores = search.set_params(n_jobs=2).fit(*LARGE).cv_results_["mean_test_score"]
        shares = joblib.Parallel(2)(joblib.delayed(count_threads)(-1) for _ in range(2))
    assert_allclose(scores, expected, rtol=1e-12)
    assert sum(shares) <= max(2, joblib.cpu_count())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_the_same_model():
    expected, context = fit_large_table(), multiprocessing.get_context("fork")
    results = context.Queue()
    context.Process(target=lambda: results.put(fit_large_table()), daemon=True).start()
    assert results.get(timeout=60) == expected


def test_global_state_is_unchanged(optimizer_name, tmp_path, monkeypatch):
    def get_global_state():
        generator = pickle.dumps(np.random.get_state())  # noqa: NPY002
        loggers = logging.root.level, list(logging.root.handlers)
        return generator, loggers, dict(os.environ), np.geterr(), threadpoolctl.threadpool_info()

    monkeypatch.chdir(tmp_path)
    before, threads = get_global_state(), threading.active_count()
    make_network(optimizer_name, random_state=None, n_jobs=2).fit(X, y)
    FRFEMapTransformer(n_jobs=2, cache=False).fit_transform(np.arange(9e4).reshape(-1, 30, 30))
    assert get_global_state() == before
    assert threading.active_count() <= threads
    assert not os.listdir()


def test_ctrl_c_ends_a_fit_and_keeps_the_previous_model(request):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    model = make_network(n_jobs=2, hidden_layer_sizes=(16,)).fit(*LARGE)
    before, timer = model.loss_, threading.Timer(0.2, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        model.set_params(max_evals=10**9).fit(*LARGE)
    assert model.loss_ == before
