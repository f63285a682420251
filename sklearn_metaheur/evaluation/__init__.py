"""Comparisons of scikit-learn estimators on identical folds, and of optimizers."""

from ..model_selection import RepeatedGroupKFold, RepeatedStratifiedGroupKFold
from ._compare import compare
from ._compare_datasets import compare_datasets
from ._compare_optimizers import compare_optimizers
from ._comparison import Comparison
from ._evaluate_models import evaluate_models
from ._fit import Fit
from ._multi_comparison import MultiComparison
from ._predict_groups import predict_groups
from ._statistics import corrected_ttest, friedman, holm, wilcoxon

__all__ = [
    "Comparison",
    "Fit",
    "MultiComparison",
    "RepeatedGroupKFold",
    "RepeatedStratifiedGroupKFold",
    "compare",
    "compare_datasets",
    "compare_optimizers",
    "corrected_ttest",
    "evaluate_models",
    "friedman",
    "holm",
    "predict_groups",
    "wilcoxon",
]
