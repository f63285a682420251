"""Speed of the networks: against the peers, against sgemm, and by setting."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from scipy.stats import gmean
from sklearn.neural_network import MLPClassifier

import peers
from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur._backends.cpu.loss import CpuEvaluator
from sklearn_metaheur.optimizers import OPTIMIZERS
from timing import WORKLOADS, Workload, draw_workloads, measure_medians, print_table

_EVOSAX_OPTIMIZERS = ["pso", "snes", "de"]
_RELEASE_COMMIT = "5f98d0a"


def measure_evosax(seed: int) -> None:
    workloads = dict(WORKLOADS)
    for shape_seed in range(seed, seed + 3):
        workloads |= draw_workloads(shape_seed)
    rows = {}
    for name, work in workloads.items():
        X, y = work.make_data()
        calls = {f: peers.prepare_evosax(X, y, *work[2:], f) for f in peers.EVOSAX_FITNESSES}
        fitness = measure_medians(calls, 0.2, min_rounds=2).idxmin()
        row = rows[f"{name} ({fitness})"] = {}
        for optimizer in _EVOSAX_OPTIMIZERS:
            fit = partial(work.make_model(optimizer=optimizer).fit, X, y)
            peer = peers.prepare_evosax(X, y, *work[2:], fitness, optimizer)
            times = measure_medians({"fit": fit, "peer": peer}, 0.6)
            row[f"{optimizer} ms"] = 1e3 * times["fit"]
            row[optimizer] = times["peer"] / times["fit"]
    title = "Warm fit, and its speed-up over evosax with its fastest fitness"
    ratios = print_table(title, rows)[_EVOSAX_OPTIMIZERS]
    print_table("Speed-up", {"geometric mean": ratios.apply(gmean), "lowest": ratios.min()})


def measure_others(seed: int) -> None:
    rows = {}
    for name, work in WORKLOADS.items():
        X, y = work.make_data()
        libraries = (
            peers.prepare_pyswarms,
            peers.prepare_mealpy,
            peers.prepare_metaperceptron,
            peers.prepare_mlrose,
        )
        calls = {
            library.__name__.removeprefix("prepare_"): library(X, y, *work[2:])
            for library in libraries
        }
        backpropagation = MLPClassifier((work.hidden,), "logistic", random_state=0)
        calls["MLPClassifier"] = partial(backpropagation.fit, X, y)
        with warnings.catch_warnings(action="ignore"):
            times = {
                key: measure_medians({"ours": partial(work.make_model().fit, X, y), key: call}, 0)
                for key, call in calls.items()
            }
        rows[name] = {key: theirs / ours for key, (ours, theirs) in times.items()}
    print_table("Each peer's time over ours", rows)


def _measure_loss_time(
    model: Any, X: np.ndarray, y: np.ndarray, ignores_cutoffs: bool
) -> tuple[float, float]:
    """Return the median seconds that a fit spends in the back end's loss, and in all."""
    add_losses = CpuEvaluator.add_losses
    loss_times = []
    total_times = []

    def time_losses(self: Any, losses: Any, population: Any, cutoffs: Any) -> None:
        start = time.perf_counter()
        add_losses(self, losses, population, None if ignores_cutoffs else cutoffs)
        loss_times[-1] += time.perf_counter() - start

    with mock.patch.object(CpuEvaluator, "add_losses", time_losses):
        for _ in range(8):
            loss_times.append(0.0)
            start = time.perf_counter()
            model.fit(X, y)
            total_times.append(time.perf_counter() - start)
    return np.median(loss_times[1:]), np.median(total_times[1:])


def _measure_gigaflops(work: Workload, n_classes: int = 2, **changes: Any) -> float:
    (X, y), model = work.make_data(n_classes), work.make_model(**changes)
    seconds, _ = _measure_loss_time(model, X, y, ignores_cutoffs=True)
    return 2e-9 * work.rows * model.n_evals_ * sum(coef.size for coef in model.coefs_) / seconds


def measure_kernel(seed: int) -> None:
    square, out = np.ones((2, 1500, 1500), np.float32), np.empty((1500, 1500), np.float32)
    sgemm = 2e-9 * 1500**3 / measure_medians({"sgemm": lambda: np.matmul(*square, out=out)}).item()
    rates = {name: _measure_gigaflops(work) for name, work in WORKLOADS.items()}
    rows = {name: {"GFLOP/s": rate, "share of sgemm": rate / sgemm} for name, rate in rates.items()}
    print_table(f"The loss kernel, every row scored; sgemm reaches {sgemm:.0f} GFLOP/s", rows)
    variants: dict[str, Any] = {name: {"activation": name} for name in ("tanh", "relu", "identity")}
    variants |= {"log loss": {"loss": "log_loss"}, "two layers": {"hidden_layer_sizes": (10, 10)}}
    variants |= {"3 classes": {"n_classes": 3}, "10 classes": {"n_classes": 10}}
    variants |= {"10 classes, log loss": {"n_classes": 10, "loss": "log_loss"}}
    costs = {
        name: rates["M"] / _measure_gigaflops(WORKLOADS["M"], **v) for name, v in variants.items()
    }
    print_table("Time per multiply-add on M, over the binary logistic case", {"ratio": costs})


def measure_optimizers(seed: int) -> None:
    rows, work = {}, WORKLOADS["M"]
    for name in (name for name, rule in OPTIMIZERS.items() if not rule.uses_gradient):
        inside, total = _measure_loss_time(
            work.make_model(optimizer=name), *work.make_data(), ignores_cutoffs=False
        )
        rows[name] = {"fit ms": 1e3 * total, "% outside the kernel": 100 * (1 - inside / total)}
    print_table("Each optimizer on M", rows)


_FIRST_FIT = """
import time, peers, timing
work = timing.WORKLOADS["M"]
X, y = work.make_data()
{imports}
start = time.perf_counter()
{fit}
print(time.perf_counter() - start)
"""


def measure_start(seed: int) -> None:
    def time_first_fit(imports: str, fit: str) -> float:
        code = _FIRST_FIT.format(imports=imports, fit=fit)
        return float(_run_python(code, NUMBA_CACHE_DIR=cache))

    ours = "", "work.make_model().fit(X, y)"
    theirs = "import evosax.algorithms", "peers.prepare_evosax(X, y, *work[2:], 'gemm')()"
    rounds = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            rounds.append([time_first_fit(*setup) for setup in (ours, ours, theirs)])
    names, times = ["ours, very first", "ours, disk cache", "evosax"], np.median(rounds, axis=0)
    rows = {
        name: {"seconds": t, "evosax over it": times[2] / t}
        for name, t in zip(names, times, strict=True)
    }
    print_table("First fit on M in a new process, without imports", rows)


def measure_predict(seed: int) -> None:
    rows, (X, y) = {}, Workload(100_000, 36, 0, 0).make_data()
    for hidden, activation in ((10,), "logistic"), ((24,), "relu"), ((100, 50), "tanh"):
        ours = WORKLOADS["S"].make_model(hidden_layer_sizes=hidden, activation=activation)
        with warnings.catch_warnings(action="ignore"):
            models = [m.fit(X[:99], y[:99]) for m in (ours, MLPClassifier(hidden, activation))]
        times = {
            n: measure_medians(
                {i: partial(m.predict_proba, X[:n]) for i, m in enumerate(models)}, 0.5
            )
            for n in (1, 100_000)
        }
        rows[f"{hidden} {activation}"] = {f"{n} rows": t[1] / t[0] for n, t in times.items()}
    print_table("MLPClassifier's predict_proba time over ours", rows)


def measure_growth(seed: int) -> None:
    base = Workload(5000, 36, 10, 30)
    works = {"base": base, "rows": base._replace(rows=50_000), "units": base._replace(hidden=100)}
    works["features"] = base._replace(features=360)
    times = measure_medians(
        {name: partial(w.make_model().fit, *w.make_data()) for name, w in works.items()}
    )
    print_table("Time for 10 times the …", {"ratio": times.drop("base") / times["base"]})


def measure_memory(seed: int) -> None:
    rows = {}
    for name, work in (WORKLOADS | {"500000×50×32": Workload(500_000, 50, 32, 2)}).items():
        X, y = work.make_data()
        rows[name] = {"data MB": X.nbytes / 1e6}
        for label, model in ("pso", work.make_model()), ("default", MetaheuristicMLPClassifier()):
            model.fit(X[:2000], y[:2000])  # loads the kernels
            tracemalloc.start()
            model.fit(X, y)
            rows[name][f"{label} MB"] = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
    print_table("A fit's peak extra memory", rows)


_GRID_SEARCH = """
import time
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from timing import Workload
work = Workload({rows}, {features}, 10, 100)
X, y = work.make_data()
model = work.make_model(optimizer="jaya", max_evals={max_evals}).fit(X, y)
grid = dict(population_size=[10, 20, 30], hidden_layer_sizes=[(10,), (20,), (30,)])
cv = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
start = time.perf_counter()
GridSearchCV(model, grid, cv=cv).fit(X, y)
print(time.perf_counter() - start)
"""


def measure_grid(seed: int) -> None:
    root = Path(__file__).parents[1]
    rows = {}
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", _RELEASE_COMMIT], cwd=root)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        for row_count, feature_count in (141, 10), (1556, 36):
            code = _GRID_SEARCH.format(rows=row_count, features=feature_count, max_evals=1500)
            before, after = (
                float(_run_python(code, PYTHONPATH=str(path))) for path in (release, root)
            )
            rows[f"{row_count}×{feature_count}"] = {"seconds": after, "speed-up": before / after}
    print_table("GridSearchCV over nine Jaya settings, 10×10 folds, against release 0.1.0", rows)


def _run_python(code: str, **variables: str) -> bytes:
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=Path(__file__).parent, env=os.environ | variables)
