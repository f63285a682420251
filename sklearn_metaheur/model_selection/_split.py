"""Repeated k-fold splitters that keep each group on one side."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._utils.types import Array, Split
from .._utils.validation import check_generator, check_groups, check_integer
from ._fold_assignment import iter_assignments


class _RepeatedGroupSplitter(BaseCrossValidator):
    """Repeated k-fold splits of groups, balanced by the classes that `_iter_splits` receives."""

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(self, n_splits: int = 5, n_repeats: int = 10, *, random_state: Any = None) -> None:
        self.n_splits = check_integer(n_splits, "n_splits", 2)
        self.n_repeats = check_integer(n_repeats, "n_repeats", 1)
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits in all repeats."""
        return self.n_splits * self.n_repeats

    def _iter_splits(self, X: Any, y: Array, groups: Any) -> Iterator[Split]:
        check_consistent_length(X, y)
        codes = check_groups(groups, len(y))
        counts = _count_class_rows(codes, y)
        if len(counts) < self.n_splits:
            raise ValueError(f"n_splits={self.n_splits} is more than the {len(counts)} groups.")
        assignments = self._iter_assignments(counts, check_generator(self.random_state))
        for folds in islice(assignments, self.n_repeats):
            for fold in range(self.n_splits):
                is_test = folds[codes] == fold
                yield np.flatnonzero(~is_test), np.flatnonzero(is_test)

    def _iter_assignments(self, counts: Array, rng: np.random.Generator) -> Iterator[Array]:
        return iter_assignments(counts / counts.sum(axis=0), self.n_splits, rng)


class RepeatedStratifiedGroupKFold(_RepeatedGroupSplitter):
    """Repeated k-fold splits with each group on one side, as stratified as groups allow.

    Each repeat starts from a new random assignment of the groups, and exchanges groups between
    folds until every fold has about the overall size and class proportions. Every training set
    has every class if such a partition exists, and no test fold is empty. A test fold may lack
    a class that has fewer groups than there are folds.

    Parameters
    ----------
    n_splits : int, default=5
        Folds per repeat.
    n_repeats : int, default=10
        Repeats.
    random_state : int, RandomState or Generator, default=None
        The seed. An integer gives the same splits in every call.

    Examples
    --------
    >>> from sklearn_metaheur.model_selection import RepeatedStratifiedGroupKFold
    >>> y, groups = [0, 0, 0, 1, 1, 1], ["a", "a", "b", "c", "d", "d"]
    >>> cv = RepeatedStratifiedGroupKFold(n_splits=2, n_repeats=3, random_state=0)
    >>> len(list(cv.split(y, y, groups)))
    6
    """

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Yield the training and test indices of each fold, repeat by repeat."""
        if y is None or groups is None:
            raise ValueError(f"{type(self).__name__}.split requires y and groups, got None.")
        check_classification_targets(y)
        return self._iter_splits(X, column_or_1d(y), groups)


class RepeatedGroupKFold(_RepeatedGroupSplitter):
    """Repeated k-fold splits with each group on one side, for any target.

    Each repeat assigns the groups anew to folds with similar numbers of rows.

    Parameters
    ----------
    n_splits, n_repeats, random_state
        As in :class:`RepeatedStratifiedGroupKFold`.
    """

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Yield the training and test indices of each fold, repeat by repeat."""
        if groups is None:
            raise ValueError(f"{type(self).__name__}.split requires groups, got None.")
        return self._iter_splits(X, np.zeros(len(groups), int), groups)


def _count_class_rows(groups: Array, y: Array) -> Array:
    """Return the number of rows per group (axis 0) and class (axis 1)."""
    labels = np.unique(y, return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, labels.max() + 1), int)
    np.add.at(counts, (groups, labels), 1)
    return counts
