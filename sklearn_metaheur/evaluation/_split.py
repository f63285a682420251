"""Splitters that keep each subject on one side, and the default folds of a study."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator, RepeatedKFold, RepeatedStratifiedKFold
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._utils.types import Array
from .._utils.validation import check_generator, check_groups, check_integer
from ._fold_assignment import assign_greedily, iter_assignments
from ._priors import EqualPriorSplitter

Split = tuple[Array, Array]

_DEFAULT_FOLD_COUNT = 10
_DEFAULT_REPEAT_COUNT = 10


class RepeatedStratifiedGroupKFold(BaseCrossValidator):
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
    >>> from sklearn_metaheur.evaluation import RepeatedStratifiedGroupKFold
    >>> y, groups = [0, 0, 0, 1, 1, 1], ["a", "a", "b", "c", "d", "d"]
    >>> cv = RepeatedStratifiedGroupKFold(n_splits=2, n_repeats=3, random_state=0)
    >>> len(list(cv.split(y, y, groups)))
    6
    """

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(self, n_splits: int = 5, n_repeats: int = 10, *, random_state: Any = None) -> None:
        self.n_splits = check_integer(n_splits, "n_splits", 2)
        self.n_repeats = check_integer(n_repeats, "n_repeats", 1)
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits in all repeats."""
        return self.n_splits * self.n_repeats

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Yield the training and test indices of each fold, repeat by repeat."""
        if y is None or groups is None:
            raise ValueError(f"{type(self).__name__}.split requires y and groups, got None.")
        check_consistent_length(X, y)
        check_classification_targets(y)
        subjects = check_groups(groups, len(column_or_1d(y)))
        counts = _count_rows(subjects, column_or_1d(y))
        if len(counts) < self.n_splits:
            raise ValueError(f"n_splits={self.n_splits} is more than the {len(counts)} groups.")
        assignments = self._iter_assignments(counts, check_generator(self.random_state))
        for folds in islice(assignments, self.n_repeats):
            for fold in range(self.n_splits):
                is_test = folds[subjects] == fold
                yield np.flatnonzero(~is_test), np.flatnonzero(is_test)

    def _iter_assignments(self, counts: Array, rng: np.random.Generator) -> Iterator[Array]:
        return iter_assignments(counts / counts.sum(axis=0), self.n_splits, rng)


class Version1GroupKFold(RepeatedStratifiedGroupKFold):
    """Regenerates the folds of version-1 checkpoints, which store only a hash of them."""

    def _iter_assignments(self, counts: Array, rng: np.random.Generator) -> Iterator[Array]:
        # Summing 1 / class size per row reproduces the rounding, which decides ties.
        shares = np.column_stack(
            [np.r_[0, np.full(sum(sizes), 1 / sum(sizes)).cumsum()][sizes] for sizes in counts.T]
        )
        while True:
            yield assign_greedily(shares, self.n_splits, rng)


class RepeatedGroupKFold(RepeatedStratifiedGroupKFold):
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
        return super().split(X, np.zeros(len(groups), int), groups)


def make_default_splitter(
    y: Array,
    groups: Array | None,
    seed: int,
    *,
    n_splits: int | None = None,
    is_regression: bool = False,
) -> Any:
    """Return the splitter for `cv=n_splits` (one repeat), or for `cv=None`.

    The latter has 10 repeats of 10 folds, or of as many as the rarest class has subjects. For
    classification its training sets are subsampled where `EqualPriorSplitter` finds a bias.
    """
    if groups is None:
        splitter_class = RepeatedKFold if is_regression else RepeatedStratifiedKFold
    else:
        splitter_class = RepeatedGroupKFold if is_regression else RepeatedStratifiedGroupKFold
    seed %= 2**32
    if n_splits is not None:
        return splitter_class(n_splits=int(n_splits), n_repeats=1, random_state=seed)
    fold_count = _choose_fold_count(np.zeros(len(y)) if is_regression else y, groups)
    splitter = splitter_class(
        n_splits=fold_count, n_repeats=_DEFAULT_REPEAT_COUNT, random_state=seed
    )
    return splitter if is_regression else EqualPriorSplitter(splitter, seed)


def check_disjoint_groups(splits: Iterable[Split], groups: Array, cv: Any) -> Iterator[Split]:
    """Yield the splits; raise ValueError for one with a group in both training and test rows."""
    for train, test in splits:
        if shared_count := len(np.intersect1d(groups[train], groups[test])):
            raise ValueError(
                f"cv ({type(cv).__name__}) splits {shared_count} subject(s) of groups between "
                "training and test rows, which leaks. Pass a number of folds, or a splitter that "
                "uses groups, such as RepeatedStratifiedGroupKFold."
            )
        yield train, test


def _count_rows(subjects: Array, y: Array) -> Array:
    """Return the number of rows per subject (axis 0) and class (axis 1)."""
    labels = np.unique(y, return_inverse=True)[1]
    counts = np.zeros((subjects.max() + 1, labels.max() + 1), int)
    np.add.at(counts, (subjects, labels), 1)
    return counts


def _choose_fold_count(y: Array, groups: Array | None) -> int:
    """Return the most folds, up to the default, that can each have every class."""
    if groups is None:
        subject_counts = np.unique(y, return_counts=True)[1]
    else:
        subject_counts = np.count_nonzero(_count_rows(groups, y), axis=0)
    # No number of folds puts a class with one subject into each.
    subject_counts = subject_counts[subject_counts > 1]
    return int(subject_counts.min(initial=_DEFAULT_FOLD_COUNT)) if subject_counts.size else 2
