"""make_tabular_pipeline against CatBoost: python benchmarks/accuracy_tabular.py TABLE_DIRECTORY

Both get the same 3 folds of at most 5,000 rows, with text columns and missing values as they are,
balanced sample weights and one thread. CatBoost has 300 trees, and takes the text columns as
`cat_features`. Scores are balanced accuracy or R², and times are CPU seconds per fit.
`tables.py` describes the directory. Needs the `bench` extra.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.stats import gmean
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from sklearn_metaheur.model_selection import RepeatedStratifiedGroupKFold
from sklearn_metaheur.presets import make_tabular_pipeline
from tables import HELD_OUT, Table, read_tables, subsample_table

FOLD_COUNT = 3
MAX_ROW_COUNT = 5000


def split_table(table: Table, task: str) -> list[tuple[np.ndarray, np.ndarray]]:
    if table.groups is not None:
        splitter = RepeatedStratifiedGroupKFold(n_splits=FOLD_COUNT, n_repeats=1, random_state=0)
    else:
        splitter_class = KFold if task == "regression" else StratifiedKFold
        splitter = splitter_class(FOLD_COUNT, shuffle=True, random_state=0)
    return list(splitter.split(*table))


def fit_pipeline(X: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None, task: str) -> object:
    model = make_tabular_pipeline(task=task, random_state=0)
    return model.fit(X, y, network__sample_weight=weights)


def fit_catboost(X: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None, task: str) -> object:
    from catboost import CatBoostClassifier, CatBoostRegressor

    model_class = CatBoostRegressor if task == "regression" else CatBoostClassifier
    model = model_class(iterations=300, thread_count=1, verbose=0, allow_writing_files=False)
    return model.fit(X, y, list(X.select_dtypes(exclude="number")), sample_weight=weights)


FIT_FUNCTIONS = {"ours": fit_pipeline, "CatBoost": fit_catboost}


def cross_validate_model(model_name: str, table: Table, task: str) -> dict[str, float]:
    """Return the mean score and the mean CPU seconds per fit."""
    X, y, _ = table
    if model_name == "CatBoost":  # It rejects NaN in a categorical column.
        X = X.fillna(dict.fromkeys(X.select_dtypes(exclude="number"), "missing"))
    compute_score = r2_score if task == "regression" else balanced_accuracy_score
    scores, durations = [], []
    for train, test in split_table(table, task):
        weights = None if task == "regression" else compute_sample_weight("balanced", y[train])
        start = time.process_time()
        model = FIT_FUNCTIONS[model_name](X.iloc[train], y[train], weights, task)
        durations.append(time.process_time() - start)
        scores.append(compute_score(y[test], model.predict(X.iloc[test]).ravel()))
    return {"score": float(np.mean(scores)), "seconds": float(np.mean(durations))}


def print_summary(results: pd.DataFrame) -> None:
    """Print each table's row, worst first, then the means and the worst cases."""
    results["gap"] = results["ours score"] - results["CatBoost score"]
    results["speed-up"] = results["CatBoost seconds"] / results["ours seconds"]
    print(results.sort_values("gap").round(3).to_string())
    for label, rows in ("All", results), ("Held-out", results[results.index.isin(HELD_OUT)]):
        if len(rows):
            print(
                f"{label} tables ({len(rows)}): ours {rows['ours score'].mean():.4f}, "
                f"CatBoost {rows['CatBoost score'].mean():.4f}, worst gap {rows['gap'].min():.3f}; "
                f"speed-up {gmean(rows['speed-up']):.1f}, worst {rows['speed-up'].min():.1f}"
            )


def run_task(task: str, table_directory: Path, cache_directory: Path | None) -> None:
    is_regression = task == "regression"
    tables = read_tables(table_directory, is_regression, as_frame=True)
    cross_validate_cached = Memory(cache_directory, verbose=0).cache(cross_validate_model)
    cross_validate_model("ours", next(iter(tables.values())), task)  # loads the compiled kernels
    rows = {}
    for name, table in tables.items():
        table = subsample_table(table, MAX_ROW_COUNT, is_regression)
        results = {
            "ours": cross_validate_model("ours", table, task),
            "CatBoost": cross_validate_cached("CatBoost", table, task),
        }
        rows[name] = {
            f"{model} {key}": results[model][key] for model in results for key in results[model]
        }
    print(f"\n{task}")
    print_summary(pd.DataFrame.from_dict(rows, orient="index"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table_directory", type=Path)
    parser.add_argument("--cache-directory", type=Path, help="stores CatBoost's results")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for task in "classification", "regression":
            run_task(task, arguments.table_directory, arguments.cache_directory)
