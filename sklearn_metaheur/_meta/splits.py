"""The splits that a `cv` argument stands for."""

import copy
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, check_cv
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.multiclass import type_of_target

from .._utils.types import Array, Split
from ..model_selection import RepeatedGroupKFold, RepeatedStratifiedGroupKFold
from .components import assign_seeds, iter_components

DEFAULT_FOLD_COUNT = 5


def make_splitter(
    fold_count: int, repeat_count: int, has_groups: bool, is_stratified: bool, seed: int
) -> Any:
    """Return a splitter of shuffled folds."""
    if has_groups:
        splitter_class = RepeatedStratifiedGroupKFold if is_stratified else RepeatedGroupKFold
    else:
        splitter_class = RepeatedStratifiedKFold if is_stratified else RepeatedKFold
    return splitter_class(n_splits=fold_count, n_repeats=repeat_count, random_state=seed % 2**32)


def make_splits(
    cv: Any, X: Any, y: Any, groups: Array | None, is_stratified: bool, seed: int
) -> list[Split]:
    """Return the splits of None, a number of folds, a splitter or an iterable of splits.

    `seed` seeds the folds, and a splitter whose `random_state` is None. Raises ValueError if a
    split has a group on both sides.
    """
    if cv is None or isinstance(cv, Integral):
        fold_count = DEFAULT_FOLD_COUNT if cv is None else int(cv)
        splitter = make_splitter(fold_count, 1, groups is not None, is_stratified, seed)
    else:
        splitter = copy.deepcopy(check_cv(cv))
        assign_seeds(splitter, (seed,))
    # scikit-learn's splitters warn about groups that they ignore; a leak is an error below.
    is_builtin = type(splitter).__module__.startswith("sklearn.")
    ignores_groups = is_builtin and not requests_groups(splitter, "split")
    rows = np.arange(count_rows(X), dtype=np.int32)
    splits = [
        (rows[train], rows[test])
        for train, test in splitter.split(X, y, None if ignores_groups else groups)
    ]
    if not (splits and all(len(train) and len(test) for train, test in splits)):
        raise ValueError("cv must give at least one split, each with training and test rows.")
    if groups is not None:
        check_disjoint_groups(splits, groups, cv)
    return splits


def check_disjoint_groups(splits: list[Split], groups: Array, cv: Any) -> None:
    """Raise ValueError if a split has a group in both its training and its test rows."""
    for train, test in splits:
        if shared_count := len(np.intersect1d(groups[train], groups[test])):
            raise ValueError(
                f"cv ({type(cv).__name__}) splits {shared_count} subject(s) of groups between "
                "training and test rows, which leaks. Pass a number of folds, or a splitter that "
                "uses groups, such as RepeatedStratifiedGroupKFold."
            )


def needs_stratification(estimator: Any, y: Any) -> bool:
    """Decide by the outermost classifier or regressor in `estimator`, or else by `y`."""
    if y is None or np.ndim(y) > 1:
        return False
    for component in iter_components(estimator):
        if hasattr(component, "__sklearn_tags__"):
            estimator_type = get_tags(component).estimator_type
            if estimator_type in ("classifier", "regressor"):
                return estimator_type == "classifier" and type_of_target(y) != "continuous"
    return type_of_target(y) != "continuous"


def requests_groups(consumer: Any, method: str) -> bool:
    """Return True if metadata routing would pass `groups` to this method of `consumer`."""
    return bool(get_routing_for_object(consumer).consumes(method, ["groups"]))


def count_rows(X: Any) -> int:
    """Return the length of an array-like, which may be a sparse matrix."""
    return X.shape[0] if hasattr(X, "shape") else len(X)
