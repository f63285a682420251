"""The feature selector against SequentialFeatureSelector and sklearn-genetic-opt.

    python benchmarks/selector_peers.py TABLE_DIRECTORY [--tables NAME ...] [--inner-folds 3]

Each table gets 20 noise columns. Every selector sees the same training rows and inner folds, and
is scored on outer folds: by balanced accuracy, or by R² for a regression table.
sklearn-genetic-opt runs until it has scored at least as many distinct subsets as our selector,
and the speed-up compares CPU seconds per distinct subset.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn_genetic import GAFeatureSelectionCV
from sklearn_genetic.callbacks.base import BaseCallback
from threadpoolctl import threadpool_limits

from sklearn_metaheur.feature_selection import MetaheuristicFeatureSelector
from tables import Table, read_tables

#: All are in `tables.HELD_OUT`.
DEFAULT_TABLES = "appendicitis", "balance", "hayes-roth", "magic", "autoMPG6", "qsar_fish"
CLASSIFIERS = {
    "k-NN": KNeighborsClassifier(),
    "linear": LogisticRegression(),
    "tree": DecisionTreeClassifier(random_state=0),
}
REGRESSORS = {
    "k-NN": KNeighborsRegressor(),
    "linear": Ridge(),
    "tree": DecisionTreeRegressor(random_state=0),
}
NOISE_COLUMN_COUNT = 20
OUTER_FOLD_COUNT = 3
MAX_TRAINING_ROWS = 300


class SubsetBudget(BaseCallback):
    """Stops sklearn-genetic-opt after the generation that reaches `subset_count`."""

    def __init__(self, subset_count: int) -> None:
        self.subset_count = subset_count

    def on_step(self, record: Any = None, logbook: Any = None, estimator: Any = None) -> bool:
        return len(estimator.fitness_cache) >= self.subset_count


def run_selectors(
    estimator: Any, X: np.ndarray, y: np.ndarray, seed: int, **shared: Any
) -> Iterator[tuple[str, np.ndarray, dict[str, float]]]:
    """Yield each selector's name, mask and cost."""

    def time_fit(selector: Any, **fit_params: Any) -> float:
        start = time.process_time()
        selector.fit(X, y, **fit_params)
        return time.process_time() - start

    ours = MetaheuristicFeatureSelector(estimator, random_state=seed, **shared)
    seconds = time_fit(ours)
    yield "ours", ours.support_, {"seconds": seconds, "subsets": ours.n_subsets_}
    genetic = GAFeatureSelectionCV(
        estimator, population_size=20, verbose=False, random_state=seed, **shared
    )
    with redirect_stdout(None):  # it prints a line whenever a callback stops it
        seconds = time_fit(genetic, callbacks=SubsetBudget(ours.n_subsets_))
    yield "genetic", genetic.support_, {"seconds": seconds, "subsets": len(genetic.fitness_cache)}
    sequential = SequentialFeatureSelector(estimator, tol=1e-3, **shared)
    seconds = time_fit(sequential)
    yield "sequential", sequential.support_, {"seconds": seconds}
    yield "all features", np.ones(X.shape[1], bool), {}


def score_selectors(
    table: Table, estimator: Any, inner_fold_count: int
) -> Iterator[dict[str, Any]]:
    """Yield one record per selector and outer fold."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(len(table.y), NOISE_COLUMN_COUNT))
    padded = rng.permutation(np.hstack([table.X, noise]), axis=1)
    y = table.y
    scoring = "balanced_accuracy" if is_classifier(estimator) else "r2"
    options = {"classifier": is_classifier(estimator), "shuffle": True, "random_state": 0}
    for fold, (rows, test) in enumerate(check_cv(OUTER_FOLD_COUNT, y, **options).split(padded, y)):
        train = rng.permutation(rows)[:MAX_TRAINING_ROWS]
        preprocessor = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        X = preprocessor.fit(padded[train]).transform(padded)
        shared = {"cv": check_cv(inner_fold_count, y, **options), "scoring": scoring}
        for name, mask, cost in run_selectors(estimator, X[train], y[train], fold, **shared):
            model = clone(estimator).fit(X[train][:, mask], y[train])
            score = get_scorer(scoring)(model, X[test][:, mask], y[test])
            yield {"selector": name, "score": score, "features": mask.sum(), **cost}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table_directory", type=Path)
    parser.add_argument("--tables", nargs="+", default=DEFAULT_TABLES)
    parser.add_argument("--inner-folds", type=int, default=3)
    arguments = parser.parse_args()
    classification = read_tables(arguments.table_directory)
    tables = classification | read_tables(arguments.table_directory, regression=True)
    results = pd.DataFrame(
        {"table": name, "estimator": label, **record}
        for name in arguments.tables
        for label, estimator in (CLASSIFIERS if name in classification else REGRESSORS).items()
        for record in score_selectors(tables[name], estimator, arguments.inner_folds)
    )

    def average(values: str, *index: str) -> pd.DataFrame:
        return results.pivot_table(
            values, list(index), "selector", margins=True, margins_name="mean"
        ).drop(columns="mean")

    seconds_per_subset = average("seconds", "estimator") / average("subsets", "estimator")
    for title, summary in {
        "Score by table": average("score", "estimator", "table"),
        "Score": average("score", "estimator"),
        "Selected features": average("features", "estimator"),
        "Distinct subsets": average("subsets", "estimator"),
        "CPU seconds per fit": average("seconds", "estimator"),
        "Speed-up over sklearn-genetic-opt": seconds_per_subset.genetic / seconds_per_subset.ours,
    }.items():
        print(f"\n{title}\n{summary.round(3).to_string()}")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
