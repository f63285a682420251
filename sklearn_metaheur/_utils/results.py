"""Labels and selections that plots and exports derive from the result classes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

if TYPE_CHECKING:
    from ..evaluation import Comparison, MultiComparison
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
    "observed_over_expected": "Observed / expected",
    "loss": "Final loss",
    "fit_time": "Seconds per fit",
}


def is_multi_comparison(result: object) -> TypeGuard[MultiComparison]:
    """Return True if `result` holds several problems."""
    return hasattr(result, "problems")


def is_optimization_study(result: MultiComparison) -> bool:
    """Return True if the problems of `result` are functions rather than data sets."""
    return isinstance(result[result.problems[0]], Mapping)


def get_metric_label(metric: str) -> str:
    """Return the display name of a metric key."""
    return _METRIC_LABELS.get(metric, metric.replace("_", " ").capitalize())


def get_class_names(comparison: Any) -> list[str]:
    """Return the display name of each class."""
    names = comparison.classes if comparison.class_names is None else comparison.class_names
    return [str(name) for name in names]


def get_positive_index(comparison: Any) -> int | None:
    """Return the index of the positive class, or None for more than two classes."""
    if comparison.pos_label is None:
        return None
    return comparison.classes.tolist().index(comparison.pos_label)


def count_effective_folds(comparison: Any) -> int:
    """Return the number of folds that it takes to test each tested row once.

    That is k for any number of repeats of k folds, and 1 for a single test set.
    """
    sizes = list(map(len, comparison.test_indices))
    return round(len(comparison.tested_rows) * len(sizes) / sum(sizes))


def get_pair_groups(comparison: Any) -> Array | None:
    """Return the codes within which ROC AUC pairs no rows, or None if it pairs all.

    A fold has few subjects, so pairs within a subject would make up much more of it than of the
    population. A single test set keeps them, and so has the ordinary AUC.
    """
    return comparison.groups if count_effective_folds(comparison) > 1 else None


def get_class_caption(comparison: Comparison) -> str:
    """Return `Comparison.caption` of a classification, with the positive class's display name."""
    index = get_positive_index(comparison)
    if index is None:
        return "macro-averaged"
    return f"positive class: {get_class_names(comparison)[index]}"


def select_probabilistic_estimators(comparison: Comparison) -> list[str]:
    """Return the estimators that predicted finite probabilities in every fold."""
    return [
        name
        for name in comparison.names
        if all(
            np.isfinite(f.arrays.get("predict_proba", np.nan)).all() for f in comparison.fits[name]
        )
    ]
