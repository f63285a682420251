"""What is known of scikit-learn's scorers."""

import math
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

_PREFIXES_BOUNDED_BY_ONE = (
    *("accuracy", "average_precision", "balanced_accuracy", "d2_", "explained_variance", "f1"),
    *("jaccard", "matthews_corrcoef", "precision", "r2", "recall", "roc_auc", "top_k_accuracy"),
)


def get_scoring_name(estimator: Any, scoring: Any) -> str:
    """Return the name of the scikit-learn scorer that `scoring` means, or "" if it is custom."""
    if scoring is not None:
        return scoring if isinstance(scoring, str) else ""
    while type(estimator) is Pipeline:
        estimator = estimator.steps[-1][1]
    method = getattr(type(estimator), "score", None)
    if method in (ClassifierMixin.score, KNeighborsClassifier.score):
        return "accuracy"
    return "r2" if method is RegressorMixin.score else ""


def get_upper_bound(scoring_name: str) -> float:
    """Return the highest possible score, or infinity if it is unknown."""
    if scoring_name.startswith("neg_"):
        return 0.0
    return 1.0 if scoring_name.startswith(_PREFIXES_BOUNDED_BY_ONE) else math.inf
