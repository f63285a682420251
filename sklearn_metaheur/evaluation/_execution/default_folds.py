"""The folds of a study with `cv=None`."""

from typing import Any

import numpy as np

from ..._meta.splits import make_splitter
from ..._utils.types import Array
from .._scoring.priors import EqualPriorSplitter

_MAX_FOLD_COUNT = 10
_REPEAT_COUNT = 10


def make_default_splitter(
    y: Array, groups: Array | None, seed: int, *, is_regression: bool = False
) -> Any:
    """Return 10 repeats of 10 folds, or of as many as the rarest class has groups.

    For classification, the training sets are subsampled where `EqualPriorSplitter` finds a bias.
    """
    fold_count = _choose_fold_count(np.zeros(len(y)) if is_regression else y, groups)
    if groups is not None and not is_regression:  # ROC AUC needs two groups in a fold
        fold_count = min(fold_count, max(len(np.unique(groups)) // 2, 2))
    splitter = make_splitter(fold_count, _REPEAT_COUNT, groups is not None, not is_regression, seed)
    return splitter if is_regression else EqualPriorSplitter(splitter, seed % 2**32)


def _choose_fold_count(y: Array, groups: Array | None) -> int:
    """Return the most folds, up to the default, that can each have every class."""
    labels = np.unique(y, return_inverse=True)[1]
    group_counts = np.bincount(labels if groups is None else np.unique([labels, groups], axis=1)[0])
    # No number of folds puts a class with one group into each.
    group_counts = group_counts[group_counts > 1]
    return int(group_counts.min(initial=_MAX_FOLD_COUNT)) if group_counts.size else 2
