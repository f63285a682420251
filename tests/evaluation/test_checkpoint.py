"""Checkpoints resume what is unchanged, and never return stale fits."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import repeat
from types import ModuleType

import joblib
import numpy as np
import pandas as pd
import polars
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.svm import SVC

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import _cross_validation, _signature, _storage, compare

X, y = make_classification(60, 5, flip_y=0.2, random_state=0)
NETWORK = MetaheuristicMLPClassifier((2,), optimizer="pso", max_evals=90)


@pytest.fixture
def run_study(tmp_path):
    def run(model, **changes):
        settings = {"X": X, "y": y, "cv": 3, "random_state": 0, "checkpoint": tmp_path / "study"}
        return compare({"model": model}, **settings | changes)

    return run


def count_reused(first, second):
    """A fit was loaded if it has the earlier fit's time."""
    pairs = zip(first.fits["model"], second.fits["model"], strict=True)
    return sum(earlier.fit_time == later.fit_time for earlier, later in pairs)


def make_model(function):
    return make_pipeline(FunctionTransformer(function), GaussianNB())


def select_column(X, index):
    return X[:, [index]]


def make_selector(index):
    return lambda X, *, index=index: X[:, [index]]


def test_interrupted_study_resumes_without_refitting(run_study):
    calls = []

    class InterruptedForest(RandomForestClassifier):
        def fit(self, X, y):
            calls.append(len(X))
            if len(calls) == 3:
                raise KeyboardInterrupt
            return super().fit(X, y)

    with pytest.raises(KeyboardInterrupt):
        run_study(InterruptedForest(3), random_state=None)
    resumed = run_study(InterruptedForest(3), random_state=None, verbose=1)
    assert len(calls) == 3 + 1
    expected = run_study(InterruptedForest(3), random_state=resumed.seed, checkpoint=None)
    assert_frame_equal(resumed.predictions("model"), expected.predictions("model"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.where(X.max() == X, 0, X)}, "X"),
        ({"y": 1 - y}, "y"),
        ({"cv": 4}, "cv"),
        ({"cv": KFold(3)}, "cv"),
        ({"groups": np.arange(60) // 5}, "groups"),
        ({"pos_label": 0}, "pos_label"),
        ({"random_state": 1}, "seed"),
        ({"model": make_pipeline(SVC(C=2))}, r"the settings of 'model' \(steps\[0\]\[1\].C\)"),
    ],
)
def test_changed_study_is_refused(run_study, change, message):
    run_study(make_pipeline(SVC()))
    with pytest.raises(ValueError, match=f"another study.*differs in {message}"):
        run_study(**{"model": make_pipeline(SVC())} | change)


MODEL_FACTORIES = {
    "bound method": lambda k: make_model(PCA(k, random_state=0).fit(X).transform),
    "keyword-only default": lambda k: make_model(make_selector(k)),
    "closure": lambda k: make_model(lambda X: X[:, [k]]),
    "partial": lambda k: make_model(partial(select_column, index=k)),
    "vectorize": lambda k: make_model(np.vectorize(lambda value: value % k)),
    "cached function": lambda k: make_model(np.vectorize(lru_cache(lambda value: value % k))),
    "ufunc": lambda k: make_model([np.sin, np.cos][k - 1]),
    "frozen": lambda k: FrozenEstimator(RandomForestClassifier(2, random_state=k).fit(X, y)),
    "output": lambda k: make_model(None).set_output(transform=["default", "pandas"][k - 1]),
    "distribution": lambda k: RandomizedSearchCV(SVC(), {"C": stats.expon(k)}, n_iter=1, cv=2),
}


@pytest.mark.parametrize("name", MODEL_FACTORIES)
@pytest.mark.filterwarnings("ignore:When `set_output`", "ignore:With transform=")
def test_equal_settings_resume_and_changed_settings_are_refused(run_study, name):
    make = MODEL_FACTORIES[name]
    assert count_reused(run_study(make(1)), run_study(make(1))) == 3
    with pytest.raises(ValueError, match="another study"):
        run_study(make(2))


@pytest.mark.parametrize(
    "make_frame",
    [lambda names: polars.DataFrame(X, names), lambda names: pd.DataFrame(X, columns=names)],
)
def test_column_names_are_part_of_the_data(run_study, make_frame):
    first, second = (run_study(GaussianNB(), X=make_frame(list("abcde"))) for _ in range(2))
    assert count_reused(first, second) == 3
    with pytest.raises(ValueError, match="differs in X"):
        run_study(GaussianNB(), X=make_frame(list("bacde")))


USER_MODULE = """
from sklearn.naive_bayes import GaussianNB

OFFSETS = {"first": 0}
FIT_SIZES = {}
STATE = {"calls": 0, "factor": 3}

def select_columns(X):
    STATE["calls"] += 1
    return X[:, OFFSETS["first"] + 0 :] * STATE["factor"]

class Base(GaussianNB):
    stop = 5
    fit_count = 0

    @property
    def step(self):
        return 1

    def select(self, X):
        return select_columns(X)[:, : self.stop : self.step]

class Model(Base):
    def fit(self, X, y):
        Base.fit_count += 1
        self.stop = Base.stop
        FIT_SIZES[Base.fit_count] = len(X)
        return super().fit(self.select(X), y)

    def predict(self, X):
        return super().predict(self.select(X))

    predict_proba = property()
"""


def load_model(source):
    namespace = {"__name__": "user_module"}
    exec(source, namespace)
    return namespace["Model"]()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('t": 0', 't": 1'),
        ("+ 0", "+ 1"),
        ("stop = 5", "stop = 2"),
        ("return 1", "return 2"),
        ('r": 3', 'r": 4'),
    ],
)
def test_changed_code_or_global_is_refitted(run_study, old, new):
    model = load_model(USER_MODULE)
    first = run_study(model)
    assert count_reused(first, run_study(model)) == 3  # its counters have changed
    with pytest.warns(UserWarning, match="its code, or a global that it reads, has changed"):
        changed = run_study(load_model(USER_MODULE.replace(old, new)))
    assert count_reused(first, changed) == 0
    assert count_reused(first, run_study(load_model(USER_MODULE))) == 3


def test_changed_attribute_of_a_users_module_is_refitted(run_study):
    config = ModuleType("config")
    config.index = 0
    model = make_model(eval("lambda X: X[:, [config.index]]", {"config": config}))
    first = run_study(model)
    config.index = 1
    with pytest.warns(UserWarning, match="a global that it reads"):
        assert count_reused(first, run_study(model)) == 0


def test_another_process_resumes(tmp_path):
    script = f"""{USER_MODULE}
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.model_selection import RandomizedSearchCV
from sklearn_metaheur.evaluation import compare

search = RandomizedSearchCV(Model(), {{"var_smoothing": stats.uniform()}}, n_iter=1, cv=2)
compare({{"model": search}}, *load_iris(return_X_y=True), cv=2, checkpoint="study")
print(Base.fit_count)
"""
    command = [sys.executable, "-c", script]
    outputs = [subprocess.check_output(command, cwd=tmp_path, text=True) for _ in range(2)]
    assert list(map(int, outputs)) == [6, 0]


def test_settings_without_a_fingerprint_are_not_reused(run_study):
    factors = (factor for factor in repeat(2))
    model = make_model(lambda X: X * next(factors))
    with pytest.warns(UserWarning, match="not used for 'model': a generator object cannot be"):
        assert count_reused(run_study(model), run_study(model)) == 0


def test_operational_parameters_may_change(run_study, tmp_path):
    def make(n_jobs, memory):
        network = MetaheuristicMLPClassifier(**NETWORK.get_params() | {"n_jobs": n_jobs})
        return make_pipeline(MinMaxScaler(), network, memory=memory)

    first = run_study(make(None, None))
    assert count_reused(first, run_study(make(2, joblib.Memory(tmp_path / "cache")))) == 3


def test_partly_failed_estimator_may_be_repaired(run_study):
    features = abs(X)
    features[0, 0] = -1
    with pytest.warns(FitFailedWarning, match="failed on 2 of 3"):
        failed = run_study(MultinomialNB(), X=features)
    repaired = run_study(GaussianNB(), X=features)
    assert (repaired.names, count_reused(failed, repaired)) == (["model"], 0)
    assert count_reused(repaired, run_study(GaussianNB(), X=features)) == 3
    with pytest.raises(ValueError, match="another study"):
        run_study(SVC(), X=features)


def test_parameter_added_by_a_later_release_is_ignored_at_its_default(run_study, monkeypatch):
    get_params = MetaheuristicMLPClassifier.get_params
    with monkeypatch.context() as patch:
        patch.setattr(
            MetaheuristicMLPClassifier,
            "get_params",
            lambda self, deep=True: {k: v for k, v in get_params(self, deep).items() if k != "tol"},
        )
        first = run_study(NETWORK)
    assert count_reused(first, run_study(NETWORK)) == 3
    with pytest.raises(ValueError, match=r"\(tol\)"):
        run_study(MetaheuristicMLPClassifier(**NETWORK.get_params() | {"tol": 0.5}))


@pytest.mark.parametrize(("model", "partial_count"), [(NETWORK, 0), (GaussianNB(), 2)])
def test_training_versions_are_never_mixed(run_study, tmp_path, monkeypatch, model, partial_count):
    first = run_study(model)
    monkeypatch.setattr(_signature, "TRAINING_VERSION", _signature.TRAINING_VERSION + 1)
    assert count_reused(first, run_study(model)) == 3
    next(tmp_path.glob("study/fit-*")).write_bytes(b"truncated")
    assert count_reused(first, run_study(model)) == partial_count


def test_stored_folds_survive_a_change_of_the_default_splitter(run_study, monkeypatch):
    first = run_study(GaussianNB())
    monkeypatch.setattr(_cross_validation, "make_default_splitter", lambda *_, **__: KFold(3))
    np.testing.assert_equal(run_study(GaussianNB()).test_indices, first.test_indices)


def test_concurrent_starts_share_one_study(run_study):
    barrier = threading.Barrier(4)

    def start_study(_):
        barrier.wait()
        return run_study(GaussianNB(), random_state=None)

    with ThreadPoolExecutor(4) as executor:
        (seed,) = {result.seed for result in executor.map(start_study, range(4))}
    expected = run_study(GaussianNB(), random_state=seed, checkpoint=None)
    resumed = run_study(GaussianNB(), random_state=None)
    assert_frame_equal(resumed.predictions("model"), expected.predictions("model"))


def test_full_disk_loses_no_result(run_study, tmp_path, monkeypatch):
    def raise_full_disk(*arguments):
        raise OSError("No space left on device")

    run_study(GaussianNB())
    monkeypatch.setattr(_storage, "write", raise_full_disk)
    with pytest.warns(UserWarning, match="cannot be written: No space"):
        result = compare({"svm": SVC()}, X, y, cv=3, checkpoint=tmp_path / "study")
    assert result.names == ["svm"]
