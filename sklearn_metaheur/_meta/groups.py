"""Pass groups to every nested `fit` and inner `cv`: exactly, or not without an error.

Metadata routing reaches neither AdaBoost's members, a stack's final estimator, estimators in a
parameter grid, samplers nor most users' wrappers. Instead, the training methods of the clone
that is being fitted are overridden per instance. An override identifies its rows in the data of
the enclosing estimator, passes their groups on, and binds the estimators one level below.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    StackingClassifier,
    StackingRegressor,
)
from sklearn.multiclass import OneVsOneClassifier
from sklearn.multioutput import ClassifierChain, RegressorChain
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._utils.types import Array, Split
from .components import iter_children, iter_components
from .row_identity import GroupedRows
from .splits import DEFAULT_FOLD_COUNT, count_rows, make_splits, needs_stratification

_TRAINING_METHODS = "fit", "fit_transform", "fit_predict", "fit_resample"
#: Meta-estimators that pass derived features on, in the order of their own rows.
_ORDER_PRESERVING_TYPES = (
    Pipeline,
    StackingClassifier,
    StackingRegressor,
    ClassifierChain,
    RegressorChain,
)


def fit_with_groups(
    estimator: Any, X: Any, y: Any, groups: Array | None, seed: int, /, **params: Any
) -> None:
    """Fit `estimator`, passing `groups` to every nested `fit` and `cv` that can use them.

    `seed` seeds the inner folds. The caller must own `estimator`, such as a new clone.
    """
    with _bind_groups([] if groups is None else [estimator], GroupedRows(X, y, groups), seed):
        estimator.fit(X, y, **params)


def check_group_support(estimator: Any, parameter: str) -> None:
    """Raise ValueError if `fit_with_groups` cannot reach a component. `parameter` names it."""
    components = list(iter_components(estimator))
    searched_names = _collect_searched_names(components)

    def splits_rows(component: Any) -> bool:
        may_stop_early = "early_stopping" in searched_names or getattr(
            component, "early_stopping", False
        )
        return _has_inner_cv(component) or (may_stop_early and _accepts_groups(component))

    for component in components:
        if isinstance(component, Pipeline):
            steps = [step for _, step in component.steps]
            samplers = [i for i, step in enumerate(steps) if hasattr(step, "fit_resample")]
            if samplers and any(map(splits_rows, iter_components(steps[samplers[0] + 1 :]))):
                raise ValueError(
                    f"{parameter} cannot create group-disjoint splits for an inner cv or for "
                    "early_stopping after a step that resamples the rows. Put the search around "
                    "the pipeline, or use class_weight instead of the sampler."
                )
        elif _resamples_rows_and_columns(component) and any(
            splits_rows(member) or _requires_groups(member)
            for member in iter_components(component.estimator)
        ):
            raise ValueError(
                f"{parameter} cannot create group-disjoint splits: {type(component).__name__} "
                "resamples both the rows and the columns for an estimator without sample_weight. "
                "Put the pipeline around the ensemble, or set max_features=1.0."
            )


@contextmanager
def _bind_groups(estimators: list[Any], source: GroupedRows, seed: int) -> Iterator[None]:
    """Within the context, `estimators` and their clones take their groups from `source`."""
    bound = [estimator for estimator in estimators if _needs_binding(estimator)]
    for estimator in bound:
        _bind(estimator, source, seed)
    try:
        yield
    finally:
        source.replace_rows(None, None, None)  # fitted clones would keep the data alive
        for estimator in bound:
            for name in *_TRAINING_METHODS, "__sklearn_clone__":
                vars(estimator).pop(name, None)


def _has_inner_cv(component: Any) -> bool:
    """Return True if `component` is an estimator that splits its rows by a `cv` parameter."""
    return (
        hasattr(component, "get_params")
        and not isinstance(getattr(component, "cv", ""), str | bool)  # such as "prefit"
        and "cv" in component.get_params(deep=False)
    )


class _BoundMethod:
    """Overrides one training method of one estimator instance. It can be pickled."""

    def __init__(self, estimator: Any, name: str, source: GroupedRows, seed: int) -> None:
        self._estimator = estimator
        self._name = name
        self._source = source
        self._seed = seed

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        """The class's own method. `inspect.signature` follows this attribute."""
        owner = type(self._estimator)
        return inspect.getattr_static(owner, self._name).__get__(self._estimator, owner)

    def __call__(self, X: Any, *args: Any, **kwargs: Any) -> Any:
        estimator = self._estimator
        method = self.__wrapped__
        y = args[0] if args else kwargs.get("y")
        groups = kwargs.get("groups")
        groups = self._source.find_groups(X, y) if groups is None else np.asarray(groups)
        if groups is None and (_has_inner_cv(estimator) or _requires_groups(estimator)):
            raise ValueError(
                f"{type(estimator).__name__} cannot create group-disjoint splits, because the "
                "groups of its rows are unknown: the estimator around it resamples rows that are "
                "identical in several groups, or copies y and transforms X. Pass groups on in "
                "that estimator's fit, put a pipeline around an ensemble rather than inside it, "
                "or use settings that hold out no rows, such as a number for alpha."
            )
        if "groups" in list(inspect.signature(method).parameters)[1 + len(args) :]:
            kwargs["groups"] = groups
        with ExitStack() as stack:
            subsets = []
            if groups is not None and _has_inner_cv(estimator):
                splits = _make_inner_splits(estimator, X, y, groups, self._seed)
                subsets = [train for train, _ in splits]
                stack.callback(setattr, estimator, "cv", estimator.cv)
                estimator.cv = _FixedSplits(splits, len(groups))
            elif isinstance(estimator, OneVsOneClassifier):
                pairs = combinations(np.unique(np.asarray(y)), 2)
                subsets = [np.flatnonzero(np.isin(np.asarray(y), pair)) for pair in pairs]
            preserves_order = isinstance(estimator, _ORDER_PRESERVING_TYPES)
            rows = GroupedRows(X, y, groups, subsets, preserves_order)
            stack.enter_context(_bind_groups(list(iter_children(estimator)), rows, self._seed))
            result = method(X, *args, **kwargs)
            if self._name == "fit_resample" and self._source.preserves_order:
                resampled_groups = rows.find_resampled_groups(estimator, result[0])
                self._source.replace_rows(result[0], result[1], resampled_groups)
        return result


class _FixedSplits:
    """An inner splitter whose splits were computed with the groups."""

    def __init__(self, splits: list[Split], row_count: int) -> None:
        self._splits = splits
        self._row_count = row_count

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._splits)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        if count_rows(X) != self._row_count:
            raise ValueError(
                f"An inner cv cannot create group-disjoint splits: fit received "
                f"{self._row_count} rows, but splits {count_rows(X)}."
            )
        return iter(self._splits)


def _make_inner_splits(estimator: Any, X: Any, y: Any, groups: Array, seed: int) -> list[Split]:
    cv = DEFAULT_FOLD_COUNT if estimator.cv is None else estimator.cv
    is_fraction = isinstance(cv, Real) and 0 < float(cv) < 1  # the size of one validation split
    if isinstance(cv, Real):
        fold_count = max(2, round(1 / float(cv))) if is_fraction else int(float(cv))
        cv = min(fold_count, max(2, len(np.unique(groups))))
    splits = make_splits(cv, X, y, groups, needs_stratification(estimator, y), seed)
    return splits[:1] if is_fraction else splits


def _bind(estimator: Any, source: GroupedRows, seed: int) -> None:
    for name in _TRAINING_METHODS:
        if hasattr(type(estimator), name) and hasattr(estimator, name):
            vars(estimator)[name] = _BoundMethod(estimator, name, source, seed)
    vars(estimator)["__sklearn_clone__"] = partial(_clone_and_bind, estimator, source, seed)


def _clone_and_bind(estimator: Any, source: GroupedRows, seed: int) -> Any:
    copy = getattr(type(estimator), "__sklearn_clone__", BaseEstimator.__sklearn_clone__)(estimator)
    _bind(copy, source, seed)
    return copy


def _needs_binding(estimator: Any) -> bool:
    return any(
        _accepts_groups(component) or _has_inner_cv(component) or hasattr(component, "fit_resample")
        for component in iter_components(estimator)
    )


def _accepts_groups(component: Any) -> bool:
    return has_fit_parameter(component, "groups")


def _requires_groups(component: Any) -> bool:
    """Return True if `fit` takes groups, unless it declares that its settings ignore them."""
    if not _accepts_groups(component):
        return False
    if hasattr(component, "_uses_groups"):
        return component._uses_groups()
    return bool(getattr(component, "early_stopping", True))


def _collect_searched_names(components: list[Any]) -> set[str]:
    """Return the last part of each key in the parameter grids."""
    names = set()
    for component in components:
        for attribute in "param_grid", "param_distributions":
            grids = getattr(component, attribute, None) or []
            for grid in [grids] if isinstance(grids, Mapping) else grids:
                names |= {key.rpartition("__")[2] for key in grid}
    return names


def _resamples_rows_and_columns(component: Any) -> bool:
    if not isinstance(component, BaggingClassifier | BaggingRegressor):
        return False
    has_all_columns = isinstance(component.max_features, float) and component.max_features == 1
    return (component.bootstrap_features or not has_all_columns) and not has_fit_parameter(
        component.estimator, "sample_weight"
    )
