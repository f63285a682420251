"""Cross-validation and printing for the sections of `accuracy.py`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from sklearn_metaheur.evaluation import (
    MultiComparison,
    RepeatedStratifiedGroupKFold,
    compare_datasets,
)
from tables import HELD_OUT, Table, read_tables, subsample_table


class BalancedClassifier(ClassifierMixin, BaseEstimator):
    """Fits `estimator` with balanced sample weights, and imputes the training means for NaN.

    It uses NumPy alone, so that it adds almost nothing to the fit time of a small table.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.means_ = X.mean(axis=0)
        if np.isnan(self.means_).any():
            self.means_ = np.nanmean(X, axis=0)
            X = self._impute_means(X)
        self.estimator_ = clone(self.estimator)
        prefix = f"{self.estimator.steps[-1][0]}__" if isinstance(self.estimator, Pipeline) else ""
        parameters = {f"{prefix}sample_weight": (counts.mean() / counts)[codes]}
        if groups is not None and has_fit_parameter(self.estimator, "groups"):
            parameters["groups"] = groups
        self.estimator_.fit(X, y, **parameters)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.estimator_.predict_proba(self._impute_means(X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _impute_means(self, X: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(X), self.means_, X)


@dataclass(frozen=True)
class Study:
    """The command-line options, applied to one section."""

    section: str
    table_directory: Path
    only: list[str] | None
    patches: Path | None
    folds: int
    repeats: int
    max_rows: int | None
    n_jobs: int
    checkpoint: Path | None

    def load_tables(self, default_max_rows: int = 0, regression: bool = False) -> dict[str, Table]:
        """Read the tables, subsampled to `max_rows`, or to `default_max_rows` if that is None."""
        max_rows = default_max_rows if self.max_rows is None else self.max_rows
        tables = read_tables(self.table_directory, regression)
        if self.only:
            tables = {name: tables[name] for name in self.only if name in tables}
        return {name: subsample_table(t, max_rows, regression) for name, t in tables.items()}

    def compare_models(
        self, models: dict[str, Any], tables: dict[str, Table], regression: bool = False
    ) -> MultiComparison:
        """Cross-validate all models on the same folds. Classifiers get balanced sample weights."""
        if not regression:
            models = {name: BalancedClassifier(model) for name, model in models.items()}
        options = {"n_splits": self.folds, "n_repeats": self.repeats, "random_state": 0}
        splitter = (RepeatedKFold if regression else RepeatedStratifiedKFold)(**options)
        group_splitter = RepeatedStratifiedGroupKFold(**options)
        result = compare_datasets(
            models,
            tables,
            cv={k: splitter if t.groups is None else group_splitter for k, t in tables.items()},
            n_jobs=self.n_jobs,
            checkpoint=self.checkpoint and self.checkpoint / self.section,
            random_state=0,
        )
        if result.failures:
            raise RuntimeError(f"Fits failed in section {self.section}: {result.failures}")
        return result


def tabulate_scores(result: MultiComparison, metric: str | None = None) -> pd.DataFrame:
    """Return the mean of `metric`, with a row per table and a column per model."""
    return result.summary(metric)["mean"].unstack().loc[result.problems, result.names]


def print_results(
    result: MultiComparison, baselines: tuple[str, ...] = (), metrics: tuple[str, ...] = ()
) -> None:
    """Print each table's scores, then the means over all tables and over the held-out ones.

    Each baseline adds every model's worst gap to it; the first also adds the speed-ups.
    """
    scores = tabulate_scores(result)
    times = tabulate_scores(result, "fit_time")
    other_scores = {metric: tabulate_scores(result, metric) for metric in metrics}
    columns = {result.default_metric: scores.round(3), "ms per fit": (1e3 * times).round(1)}
    print(pd.concat(columns, axis=1).to_string())
    subsets = {"All": result.problems}
    held_out = [name for name in result if name in HELD_OUT]
    if 0 < len(held_out) < len(result):
        subsets["Held-out"] = held_out
    for label, names in subsets.items():
        summary = pd.DataFrame({result.default_metric: scores.loc[names].mean()})
        for metric, values in other_scores.items():
            summary[metric] = values.loc[names].mean()
        summary["ms per fit"] = 1e3 * times.loc[names].apply(gmean)
        for baseline in baselines:
            gaps = scores.sub(scores[baseline], axis=0)
            summary[f"worst gap to {baseline}"] = gaps.loc[names].min()
        if baselines:
            speed_ups = times.rdiv(times[baselines[0]], axis=0).loc[names]
            summary["speed-up"] = speed_ups.apply(gmean)
            summary["worst speed-up"] = speed_ups.min()
        print(f"\n{label} tables ({len(names)})\n{summary.round(4).to_string()}", flush=True)
