"""The bias of pooled scores when the class proportions of the training sets differ.

A test fold that is rich in one class leaves a training set that is poor in it. A classifier
that follows its training proportions then errs on that fold, and scores below chance.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import softmax

from ..._utils.types import Array

#: The largest bias in balanced accuracy that needs no subsampling.
_MAX_PRIOR_BIAS = 0.01
#: From sampling a class by its training proportion, to predicting the most frequent class.
_PRIOR_EXPONENTS = 1, 4, 16, 1e9


def compute_prior_bias(labels: Array, test_indices: list[Array]) -> float:
    """Return how far below chance a classifier scores if it follows the training proportions.

    `labels` are class indices. Each fit trains on all rows outside its test fold, and predicts
    class k with a probability proportional to a power of k's count. The worst power counts.
    Classes that some training set lacks, or that no fold tests, are ignored.
    """
    class_sizes = np.bincount(labels)
    test_counts = np.array(
        [np.bincount(labels[rows], minlength=len(class_sizes)) for rows in test_indices]
    )
    is_included = (test_counts < class_sizes).all(axis=0) & test_counts.any(axis=0)
    if is_included.sum() < 2:
        return 0.0
    log_counts = np.log((class_sizes - test_counts)[:, is_included])
    shares = test_counts[:, is_included] / test_counts[:, is_included].sum(axis=0)
    recall_sum = min(
        (softmax(exponent * log_counts, axis=1) * shares).sum() for exponent in _PRIOR_EXPONENTS
    )
    return float((1 - recall_sum) / is_included.sum())


class EqualPriorSplitter:
    """Wraps a splitter, and subsamples its training sets if their proportions cause a bias.

    Each training set then keeps the most rows that have the overall class proportions. The
    test folds are unchanged.
    """

    def __init__(self, splitter: Any, seed: int) -> None:
        self.splitter = splitter
        self.seed = seed

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits in all repeats."""
        return self.splitter.get_n_splits(X, y, groups)

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training and test indices of each fold."""
        splits = list(self.splitter.split(X, y, groups))
        labels = np.unique(y, return_inverse=True)[1]
        is_biased = compute_prior_bias(labels, [test for _, test in splits]) > _MAX_PRIOR_BIAS
        rng = np.random.default_rng(self.seed)
        for train, test in splits:
            yield (_subsample_rows(train, labels, rng) if is_biased else train), test


def _subsample_rows(rows: Array, labels: Array, rng: np.random.Generator) -> Array:
    """Return the largest subset of `rows` with the class proportions of `labels`."""
    class_sizes = np.bincount(labels)
    counts = np.bincount(labels[rows], minlength=len(class_sizes))
    fraction = (counts / class_sizes)[counts > 0].min()
    targets = (fraction * class_sizes).round(9)
    # Rounding the largest class up and the others down keeps the majority class in every fold.
    targets = np.where(class_sizes == class_sizes.max(), np.ceil(targets), np.floor(targets))
    kept = [
        rng.permutation(rows[labels[rows] == label])[: max(int(target), 1)]
        for label, target in enumerate(targets)
    ]
    return np.sort(np.concatenate(kept))
