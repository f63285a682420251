"""Checkpoints resume what is unchanged, and never return stale fits."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import repeat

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
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.svm import SVC

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import compare
from sklearn_metaheur.evaluation._execution import cross_validation
from sklearn_metaheur.evaluation._persistence import checkpoint, signature, verification

X, y = make_classification(60, 5, flip_y=0.2, random_state=0)
NETWORK = MetaheuristicMLPClassifier((2,), optimizer="pso", max_evals=90)
REFIT_WARNING = "not used for 'model': a refit gives other results"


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
    assert len(calls) == 3 + 2  # the check, and the missing fit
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


FUNCTION_FACTORIES = {
    "keyword-only default": make_selector,
    "closure": lambda k: lambda X: X[:, [k]],
    "partial": lambda k: partial(select_column, index=k),
    "vectorize": lambda k: np.vectorize(lambda value: value % k),
    "cached function": lambda k: np.vectorize(lru_cache(lambda value: value % k)),
    "unhashable": lambda k: make_generator_selector(index for index in repeat(k)),
}


def make_generator_selector(indices):
    return lambda X: X[:, [next(indices)]]


@pytest.mark.parametrize("name", FUNCTION_FACTORIES)
def test_changed_function_is_refitted(run_study, name):
    models = [make_model(FUNCTION_FACTORIES[name](k)) for k in (1, 1, 2)]
    first = run_study(models[0])
    assert count_reused(first, run_study(models[1])) == 3
    with pytest.warns(UserWarning, match=REFIT_WARNING):
        assert count_reused(first, run_study(models[2])) == 0


@pytest.mark.filterwarnings("error")
def test_added_docstring_resumes(run_study):
    def square(X):
        """Return the squares."""
        return X**2

    assert count_reused(run_study(make_model(lambda X: X**2)), run_study(make_model(square))) == 3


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
STATE = {"power": 3}

def select_columns(X):
    STATE.setdefault("calls", 0)
    return (lambda power, calls: X[:, OFFSETS["first"] + 0 :] ** power)(**STATE)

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
    with pytest.warns(UserWarning, match=REFIT_WARNING):
        changed = run_study(load_model(USER_MODULE.replace(old, new)))
    assert count_reused(first, changed) == 0
    expected = run_study(load_model(USER_MODULE.replace(old, new)), checkpoint=None)
    assert_frame_equal(changed.predictions("model"), expected.predictions("model"))
    assert count_reused(changed, run_study(load_model(USER_MODULE.replace(old, new)))) == 3
    assert count_reused(first, run_study(load_model(USER_MODULE))) == 3


def test_changed_environment_is_refitted(run_study, monkeypatch):
    model = make_model(lambda X: X[:, [int(os.environ["COLUMN"])]])
    monkeypatch.setenv("COLUMN", "0")
    first = run_study(model)
    monkeypatch.setenv("COLUMN", "1")
    with pytest.warns(UserWarning, match=REFIT_WARNING):
        assert count_reused(first, run_study(model)) == 0


def test_change_that_does_not_affect_the_first_fold_is_detected(run_study):
    wrong_rows = [59]

    class Oracle(GaussianNB):
        predict_proba = property()

        def predict(self, X):
            return y[X[:, 0]] ^ np.isin(X[:, 0], wrong_rows)

    settings = {"X": np.arange(60)[:, None], "cv": KFold(6)}
    first = run_study(Oracle(), **settings)
    wrong_rows.clear()
    with pytest.warns(UserWarning, match=REFIT_WARNING):
        assert count_reused(first, run_study(Oracle(), **settings)) == 0


def test_edit_that_affects_only_one_fold_is_detected(run_study):
    def make(expression):
        source = f"""class Model(GaussianNB):
            def predict(self, X):
                return {expression}"""
        exec(source, namespace := {"GaussianNB": GaussianNB, "__name__": "user_module"})
        return namespace["Model"]()

    settings = {"X": np.arange(60.0)[:, None], "y": np.arange(60) % 2, "cv": KFold(6)}
    first = run_study(make("X[:, 0] < 0"), **settings)
    with pytest.warns(UserWarning, match=REFIT_WARNING):
        assert count_reused(first, run_study(make("X[:, 0] > 58"), **settings)) == 0


def test_offset_of_the_targets_hides_no_change(run_study):
    columns = [0]
    model = make_pipeline(FunctionTransformer(lambda X: X[:, columns]), Ridge())
    first = run_study(model, y=1e9 + X[:, 1])
    columns.append(1)
    with pytest.warns(UserWarning, match=REFIT_WARNING):
        assert count_reused(first, run_study(model, y=1e9 + X[:, 1])) == 0


def test_irreproducible_estimator_resumes_with_a_warning_unless_it_clearly_changed(run_study):
    rng = np.random.default_rng(0)

    class NoisyModel(GaussianNB):
        label_flip = 0

        def fit(self, X, y):
            return super().fit(X + rng.normal(0, 0.01, X.shape), y ^ self.label_flip)

    first = run_study(NoisyModel())
    with pytest.warns(UserWarning, match="does not reproduce its own refit. Its 3 stored fits"):
        assert count_reused(first, run_study(NoisyModel())) == 3
    NoisyModel.label_flip = 1
    with pytest.warns(UserWarning, match=REFIT_WARNING):
        assert count_reused(first, run_study(NoisyModel())) == 0


def test_another_process_resumes(tmp_path):
    script = f"""{USER_MODULE}
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge
from sklearn.model_selection import RandomizedSearchCV
from sklearn_metaheur.evaluation import compare

search = RandomizedSearchCV(Model(), {{"var_smoothing": stats.uniform()}}, n_iter=1, cv=2)
result = compare({{"model": search}}, *load_iris(return_X_y=True), cv=5, checkpoint="study")
print(Base.fit_count // 3, result.summary().fit_time.item())
"""
    command = [sys.executable, "-c", script]
    outputs = [subprocess.check_output(command, cwd=tmp_path, text=True) for _ in range(2)]
    first_time = outputs[0].split()[1]
    # The model has only labels, so three of its five folds are checked.
    assert [output.split() for output in outputs] == [["5", first_time], ["3", first_time]]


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
    for module in signature, verification:
        monkeypatch.setattr(module, "TRAINING_VERSION", module.TRAINING_VERSION + 1)
    assert count_reused(first, run_study(model)) == 3
    next(tmp_path.glob("study/fit-*")).write_bytes(b"truncated")
    assert count_reused(first, run_study(model)) == partial_count


def test_fits_of_an_earlier_release_need_the_same_functions(run_study, monkeypatch):
    def make(index):
        return make_pipeline(FunctionTransformer(make_selector(index)), NETWORK)

    first = run_study(make(0))
    for module in signature, verification:
        monkeypatch.setattr(module, "TRAINING_VERSION", module.TRAINING_VERSION + 1)
    monkeypatch.setattr(cross_validation, "assign_seeds", lambda *_: [])  # trains differently
    with pytest.warns(UserWarning, match="cannot be checked.*returned as stored"):
        assert count_reused(first, run_study(make(0))) == 3
    assert count_reused(first, run_study(make(1))) == 0


def test_stored_folds_survive_a_change_of_the_default_splitter(run_study, monkeypatch):
    first = run_study(GaussianNB())
    monkeypatch.setattr(cross_validation, "make_splits", lambda *_: list(KFold(3).split(X)))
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
    monkeypatch.setattr(checkpoint, "write_archive", raise_full_disk)
    with pytest.warns(UserWarning, match="cannot be written: No space"):
        result = compare({"svm": SVC()}, X, y, cv=3, checkpoint=tmp_path / "study")
    assert result.names == ["svm"]
