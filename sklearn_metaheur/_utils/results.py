"""What plots and exports read from the result classes, which they must not import."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeGuard

import numpy as np

from .types import Array

_METRIC_LABELS = {
    "roc_auc": "ROC AUC",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1 score",
    "mcc": "MCC",
    "brier": "Brier score",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "loss": "Final loss",
    "fit_time": "Seconds per fit",
}


class FitRecord(Protocol):
    """The attributes of :class:`~sklearn_metaheur.evaluation.Fit` that are displayed."""

    arrays: dict[str, Array]


class ComparisonResult(Protocol):
    """The members of :class:`~sklearn_metaheur.evaluation.Comparison` that are displayed."""

    classes: Any
    class_names: Any
    descriptions: dict[str, str]
    groups: Array | None
    n_groups: int | None
    pos_label: Any
    seed: int
    test_indices: list[Array]
    y: Array

    @property
    def default_metric(self) -> str: ...
    @property
    def failures(self) -> dict[str, str]: ...
    @property
    def fits(self) -> Mapping[str, Sequence[FitRecord]]: ...
    @property
    def is_regression(self) -> bool: ...
    @property
    def metrics(self) -> tuple[str, ...]: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def notes(self) -> list[str]: ...
    @property
    def objectives(self) -> list[list[str]]: ...
    @property
    def repeats(self) -> list[list[int]]: ...
    def compute_confidence_intervals(self, metrics: Any = ...) -> Any: ...
    def confusion_matrix(self, name: str) -> Any: ...
    def fold_scores(self, metrics: Any = ...) -> Any: ...
    def fold_table(self, name: str, metric: str) -> Any: ...
    def loss_statistics(self, reference: str | None = ...) -> Any: ...
    def pooled(self, name: str, folds: Iterable[int]) -> tuple[Array, Array, Array]: ...
    def repeat_scores(self, metrics: Any = ...) -> Any: ...
    def summary(self, metrics: Any = ...) -> Any: ...
    def test(self) -> Any: ...


class MultiComparisonResult(Protocol):
    """The members of :class:`~sklearn_metaheur.evaluation.MultiComparison` that are displayed."""

    @property
    def default_metric(self) -> str: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def problems(self) -> list[str]: ...
    def __getitem__(self, problem: str) -> Any: ...
    def convergence(self, problem: str) -> dict[str, list[dict[str, Array]]]: ...
    def friedman(self, metric: str | None, *, alpha: float = ...) -> Any: ...
    def is_greater_better(self, metric: str) -> bool: ...
    def summary(self, metric: str | None = ...) -> Any: ...
    def win_tie_loss(self, metric: str | None, *, reference: str | None) -> Any: ...


def is_multi_comparison(result: object) -> TypeGuard[MultiComparisonResult]:
    """Return True if `result` holds several problems."""
    return hasattr(result, "problems")


def is_optimization_study(result: MultiComparisonResult) -> bool:
    """Return True if the problems of `result` are functions rather than data sets."""
    return isinstance(result[result.problems[0]], Mapping)


def get_metric_label(metric: str) -> str:
    """Return the display name of a metric key."""
    return _METRIC_LABELS.get(metric, metric.replace("_", " ").capitalize())


def get_class_names(comparison: ComparisonResult) -> list[str]:
    """Return the display name of each class."""
    names = comparison.classes if comparison.class_names is None else comparison.class_names
    return [str(name) for name in names]


def get_positive_index(comparison: ComparisonResult) -> int | None:
    """Return the index of the positive class, or None for more than two classes."""
    if comparison.pos_label is None:
        return None
    return comparison.classes.tolist().index(comparison.pos_label)


def get_class_caption(comparison: ComparisonResult) -> str:
    """Return `Comparison.caption` of a classification, with the positive class's display name."""
    index = get_positive_index(comparison)
    if index is None:
        return "macro-averaged"
    return f"positive class: {get_class_names(comparison)[index]}"


def select_probabilistic_estimators(comparison: ComparisonResult) -> list[str]:
    """Return the estimators that predicted finite probabilities in every fold."""
    return [
        name
        for name in comparison.names
        if all(
            np.isfinite(f.arrays.get("predict_proba", np.nan)).all() for f in comparison.fits[name]
        )
    ]
