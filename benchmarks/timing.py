"""Workloads and timers that the speed benchmarks share."""

import time
from collections.abc import Callable, Mapping
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_info

from peers import POPULATION
from sklearn_metaheur import MetaheuristicMLPClassifier


class Workload(NamedTuple):
    rows: int
    features: int
    hidden: int
    generations: int

    def make_data(self, n_classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
        settings = {"n_informative": self.features // 2, "n_redundant": 0, "random_state": 0}
        X, y = make_classification(self.rows, self.features, n_classes=n_classes, **settings)
        return scale(X), y

    def make_model(self, **changes: Any) -> MetaheuristicMLPClassifier:
        """Our PSO on the peers' problem."""
        model = MetaheuristicMLPClassifier(
            (self.hidden,),
            "logistic",
            optimizer="pso",
            population_size=POPULATION,
            max_evals=POPULATION * self.generations,
            loss="squared_error",
            alpha=0,
            weight_bound=1,
            random_state=0,
        )
        return model.set_params(**changes)


WORKLOADS = {
    "S": Workload(127, 10, 7, 100),
    "M": Workload(1245, 36, 10, 100),
    "L": Workload(20_000, 50, 32, 20),
}


def draw_workloads(seed: int, count: int = 8) -> dict[str, Workload]:
    """Draw 100 to 20,000 rows, 4 to 120 features and 3 to 64 units, log-uniformly."""
    logs = np.random.default_rng(seed).uniform(
        *np.log([[100, 4, 3], [20_000, 120, 64]]), (count, 3)
    )
    shapes = np.exp(logs).round().astype(int).tolist()
    return {"×".join(map(str, s)): Workload(*s, 100 if s[0] < 3000 else 20) for s in shapes}


def measure_medians(
    calls: Mapping[Any, Callable[[], Any]], seconds: float = 1.5, min_rounds: int = 3
) -> pd.Series:
    """Warm each call, then time them in turn: `min_rounds`, or more while time remains."""
    for call in calls.values():
        call()
    times: dict[Any, list[float]] = {name: [] for name in calls}
    rounds, deadline = 0, time.perf_counter() + seconds
    while rounds < min_rounds or time.perf_counter() < deadline:
        rounds += 1
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return pd.Series({name: median(values) for name, values in times.items()})


def print_table(title: str, rows: Any) -> pd.DataFrame:
    """Print a table, given as a dict of rows."""
    table = pd.DataFrame(rows).T
    print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format, na_rep='')}", flush=True)
    return table


def print_blas() -> None:
    """Print the kernel that each loaded BLAS library has chosen."""
    libraries = (info for info in threadpool_info() if info["user_api"] == "blas")
    print("BLAS:", *{f"{info['internal_api']} {info.get('architecture')}" for info in libraries})
