"""Studies in joblib's worker processes."""

import os
import threading
import time

import joblib
import pytest
from pandas.testing import assert_frame_equal
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import compare

X, y = make_classification(61, 5, random_state=0)
MODELS = {
    "network": MetaheuristicMLPClassifier((3,), optimizer="pso", max_evals=200),
    "forest": RandomForestClassifier(3),
}


def assert_sequential_predictions(result):
    expected = compare(MODELS, X, y, cv=2, random_state=0)
    for name in MODELS:
        assert_frame_equal(result.predictions(name), expected.predictions(name))


@pytest.fixture(params=["loky", "multiprocessing"], autouse=True)
def backend(request):
    with joblib.parallel_config(request.param):
        yield


def test_each_fit_is_stored_as_it_ends(tmp_path):
    class WaitingForest(RandomForestClassifier):
        def fit(self, X, y):
            deadline = time.monotonic() + 60
            while not any(tmp_path.glob("fit-*")):
                assert time.monotonic() < deadline
                time.sleep(0.01)
            return super().fit(X, y)

    models = MODELS | {"waiting": WaitingForest(2)}
    assert not compare(models, X, y, cv=2, n_jobs=2, checkpoint=tmp_path).failures


def test_fit_that_kills_its_worker_fails_alone():
    class CrashingForest(RandomForestClassifier):
        def fit(self, X, y):
            return os._exit(1) if len(X) == 31 else super().fit(X, y)

    with pytest.warns(FitFailedWarning, match="'crash' failed on 1 of 2 folds. TerminatedWorker"):
        result = compare(
            MODELS | {"crash": CrashingForest(2)}, X, y, cv=2, n_jobs=2, random_state=0
        )
    assert_sequential_predictions(result)


def test_unpicklable_estimator_runs_in_the_calling_process():
    lock = threading.Lock()
    model = make_pipeline(FunctionTransformer(lambda X: X + lock.locked()), MODELS["forest"])
    with pytest.warns(UserWarning, match="run in this process, ignoring n_jobs=2"):
        result = compare({"local": model} | MODELS, X, y, cv=2, n_jobs=2, random_state=0)
    assert result.failures == {}
    assert_sequential_predictions(result)
