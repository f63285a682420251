"""One data set of a study: its splits, and the fit of one estimator on one of them."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags  # both are documented as public

from ..._meta.components import assign_seeds, generate_seeds
from ..._meta.groups import fit_with_groups
from ..._meta.splits import make_splits
from ..._utils.types import Array, Split
from .._fit import Fit, format_error, record_training
from .default_folds import make_default_splitter
from .tasks import Task
from .timing import read_clock

#: Distinguishes the seed of the inner folds from the seeds of the estimators.
_INNER_FOLD_STREAM = 1


@dataclass(frozen=True, eq=False)
class Dataset:
    """Validated data, and the seed of its study. `groups` are integer codes."""

    X: Any
    task: Task
    groups: Array | None
    seed: int

    def make_splits(self, cv: Any) -> list[Split]:
        """Return the splits of None, a number of folds or a splitter; refuse any that leak."""
        y = self.task.get_targets()
        is_regression = self.task.is_regression
        if cv is None:
            cv = make_default_splitter(y, self.groups, self.seed, is_regression=is_regression)
        splits = make_splits(cv, self.X, y, self.groups, not is_regression, self.seed)
        if any(np.isin(test, train, kind="table").any() for train, test in splits):
            raise ValueError("cv has a split with rows in both training and test, which leaks.")
        return splits

    def count_errors(self, fit: Fit, argument: Split) -> int:
        """Return the number of test rows whose prediction is not their target."""
        return int(np.count_nonzero(fit.arrays["predicted"] != self.task.y[argument[1]]))

    def run(self, method: Any, name: str, index: int, argument: Split) -> Fit:
        """Fit a clone of the estimator `method` on split `index`, and predict its test rows."""
        train, test = argument
        entropy = self.seed, zlib.crc32(name.encode()), index
        fit = Fit([])
        try:
            model = clone(method)
            fit.seeds = assign_seeds(model, entropy)
            X_train = _select_rows(self.X, train)
            X_test = _select_rows(self.X, test)
            if hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.pairwise:
                X_train = _safe_indexing(X_train, train, axis=1)
                X_test = _safe_indexing(X_test, train, axis=1)
            y_train = self.task.get_targets(train)
            groups = None if self.groups is None else self.groups[train]
            (fold_seed,) = generate_seeds((*entropy, _INNER_FOLD_STREAM), 1)
            start_time = read_clock()
            fit_with_groups(model, X_train, y_train, groups, fold_seed)
            fit.fit_time = read_clock() - start_time
            fit.arrays = self.task.predict(model, X_test)
            if len(fit.arrays["predicted"]) != len(test):
                raise ValueError(
                    f"{type(model).__name__}.predict returned {len(fit.arrays['predicted'])} "
                    f"values; expected {len(test)}."
                )
            record_training(model, fit)
        except Exception as error:
            return Fit(fit.seeds, format_error(error))
        return fit


def _select_rows(X: Any, rows: Array) -> Any:
    return X[rows] if isinstance(X, np.ndarray) else _safe_indexing(X, rows)
