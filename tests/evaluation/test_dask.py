"""Studies on a Dask cluster on the loopback interface."""

import logging
import os

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import RandomForestClassifier

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import compare_datasets, compare_optimizers


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(host="127.0.0.1", silence_logs=logging.CRITICAL, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_scores_are_unchanged_by_the_loss_of_a_worker(client, tmp_path):
    marker = tmp_path / "crashed"
    test_process_id = os.getpid()

    class CrashingForest(RandomForestClassifier):
        def fit(self, X, y):
            if os.getpid() != test_process_id and not marker.exists():
                marker.touch()
                os._exit(1)
            return super().fit(X, y)

    models = {
        "network": MetaheuristicMLPClassifier((3,), optimizer="pso", max_evals=200),
        "forest": CrashingForest(3),
    }
    datasets = {
        "cancer": (*load_breast_cancer(return_X_y=True), np.arange(569) // 10),
        "wine": load_wine(return_X_y=True),
    }
    with joblib.parallel_config(backend="dask", client=client):
        result = compare_datasets(models, datasets, cv=3, random_state=0)
    assert marker.exists()
    expected = compare_datasets(models, datasets, cv=3, random_state=0)
    assert_frame_equal(result.run_scores("roc_auc"), expected.run_scores("roc_auc"))


def test_optimizer_runs_equal_sequential_runs(client):
    problems = {"sphere": (lambda x: (x**2).sum(axis=1), [(-1, 1)] * 3)}
    with joblib.parallel_config(backend="dask", client=client):
        result = compare_optimizers(["de", "pso"], problems, 3, 200, random_state=0)
    expected = compare_optimizers(["de", "pso"], problems, 3, 200, random_state=0)
    assert_frame_equal(result.run_scores(), expected.run_scores())
