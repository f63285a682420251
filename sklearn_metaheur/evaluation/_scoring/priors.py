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
#: The resolution of the search for the smallest sufficient subsampling.
_STEP_COUNT = 100


def count_classes(labels: Array, row_sets: list[Array], class_count: int) -> Array:
    """Return the number of rows of each class index (columns) in each of `row_sets` (rows)."""
    return np.array([np.bincount(labels[rows], minlength=class_count) for rows in row_sets])


def compute_prior_bias(train_counts: Array, test_counts: Array) -> float:
    """Return how far below chance a classifier scores if it follows the training proportions.

    The arguments are from `count_classes`. Each fit predicts class k with a probability
    proportional to a power of k's training count. The worst power counts. Classes that some
    training set lacks, or that no fold tests, are ignored.
    """
    is_included = train_counts.all(axis=0) & test_counts.any(axis=0)
    if is_included.sum() < 2:
        return 0.0
    log_counts = np.log(train_counts[:, is_included])
    shares = test_counts[:, is_included] / test_counts[:, is_included].sum(axis=0)
    recall_sum = min(
        (softmax(exponent * log_counts, axis=1) * shares).sum() for exponent in _PRIOR_EXPONENTS
    )
    return float((1 - recall_sum) / is_included.sum())


class EqualPriorSplitter:
    """Wraps a splitter, and subsamples its training sets if their proportions cause a bias.

    The training sets move towards the overall class proportions only until the bias is at most
    `_MAX_PRIOR_BIAS`. The test folds are unchanged.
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
        class_sizes = np.bincount(labels)
        train_counts, test_counts = (
            count_classes(labels, list(row_sets), len(class_sizes))
            for row_sets in zip(*splits, strict=True)
        )
        surplus = train_counts - _compute_proportional_counts(train_counts, class_sizes)
        for fraction in np.linspace(0, 1, _STEP_COUNT + 1):
            drop_counts = (fraction * surplus).round().astype(int)
            if compute_prior_bias(train_counts - drop_counts, test_counts) <= _MAX_PRIOR_BIAS:
                break
        rng = np.random.default_rng(self.seed)
        for (train, test), counts in zip(splits, drop_counts, strict=True):
            dropped = [
                rng.permutation(train[labels[train] == label])[:count]
                for label, count in enumerate(counts)
            ]
            yield train[~np.isin(train, np.concatenate(dropped))], test


def _compute_proportional_counts(train_counts: Array, class_sizes: Array) -> Array:
    """Return the class counts of each training set's largest subset with overall proportions."""
    fractions = np.where(train_counts, train_counts / class_sizes, 1).min(axis=1, keepdims=True)
    targets = (fractions * class_sizes).round(9)
    # Rounding the largest class up and the others down keeps the majority class in every fold.
    targets = np.where(class_sizes == class_sizes.max(), np.ceil(targets), np.floor(targets))
    return np.minimum(targets.clip(min=1), train_counts)
