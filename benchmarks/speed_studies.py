"""Time `compare_datasets` against a plain loop over the same fits.

The default size is 11 optimizers × 15 tables × 30 fits. The loop only constructs, fits and
predicts. It runs before and after the study, and its mean time is the baseline.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.model_selection import RepeatedStratifiedKFold

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import compare_datasets

OPTIMIZERS = ["mbo", "pso", "dpso", "ga", "sga", "bbo", "aco", "abc", "de", "gwo", "mvo"]
FOLD_COUNT = 3


def make_tables(count: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return synthetic tables of 150 to 1,000 rows and 6 to 34 features."""
    row_counts = np.geomspace(150, 1000, count).astype(int)
    feature_counts = np.random.default_rng(0).integers(6, 35, count)
    return {
        f"table {index}": make_classification(row_count, feature_count, random_state=index)
        for index, (row_count, feature_count) in enumerate(
            zip(row_counts, feature_counts, strict=True)
        )
    }


def run_bare_fits(settings: dict[str, dict[str, Any]], tables: dict[str, Any], cv: Any) -> None:
    for X, y in tables.values():
        for fold, (train, test) in enumerate(cv.split(X, y)):
            for parameters in settings.values():
                model = MetaheuristicMLPClassifier(**parameters, random_state=fold)
                model.fit(X[train], y[train]).predict_proba(X[test])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=15)
    parser.add_argument("--repeats", type=int, default=10, help=f"of {FOLD_COUNT} folds")
    parser.add_argument("--max-evals", type=int, help="default: the networks' own budget")
    parser.add_argument("--cpu-time", action="store_true", help="instead of wall-clock time")
    options = parser.parse_args()
    read_clock = time.process_time if options.cpu_time else time.perf_counter

    def measure(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
        start_time = read_clock()
        function(*arguments, **keywords)
        return read_clock() - start_time

    settings = {name: {"optimizer": name, "max_evals": options.max_evals} for name in OPTIMIZERS}
    models = {name: MetaheuristicMLPClassifier(**params) for name, params in settings.items()}
    tables = make_tables(options.tables)
    cv = RepeatedStratifiedKFold(n_splits=FOLD_COUNT, n_repeats=options.repeats, random_state=0)
    compare_datasets(models, make_tables(1), cv=2)  # compiles the kernels

    bare_times = [measure(run_bare_fits, settings, tables, cv)]
    times = {"compare_datasets": measure(compare_datasets, models, tables, cv=cv)}
    with tempfile.TemporaryDirectory() as directory:
        for title in "with a checkpoint", "resumed":
            times[title] = measure(compare_datasets, models, tables, cv=cv, checkpoint=directory)
    bare_times.append(measure(run_bare_fits, settings, tables, cv))

    fit_count = len(models) * len(tables) * cv.get_n_splits()
    print(f"{fit_count} bare fits: {bare_times[0]:.1f} s before, {bare_times[1]:.1f} s after")
    for title, seconds in times.items():
        print(f"{title}: {seconds:.1f} s, {seconds / np.mean(bare_times):.3f} of the bare fits")


if __name__ == "__main__":
    main()
