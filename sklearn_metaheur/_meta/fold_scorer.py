"""Fit and score one subset on one fold, with the work that all subsets share done once."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils import _safe_indexing, check_array

from .._utils.types import Array, Split
from .components import iter_children
from .groups import fit_with_groups
from .scorers import get_scoring_name, get_upper_bound

#: Transformers whose output column j depends on input column j alone.
_COLUMNWISE_TYPES = StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, SimpleImputer
#: The most values, over all folds, that are stored to avoid refitting those transformers.
_MAX_STORED_VALUES = 2**25


class Metadata(NamedTuple):
    """What accompanies all rows: their groups, the seed of nested folds, and keyword arguments."""

    groups: Array | None
    seed: int
    fit_params: Mapping[str, Any]
    score_params: Mapping[str, Any]


class FoldScorer:
    """Gives the scores of `cross_validate(template, X[:, columns], y, cv=splits)`, one by one."""

    def __init__(
        self, template: Any, X: Any, y: Array, splits: list[Split], scoring: Any, metadata: Metadata
    ) -> None:
        scoring_name = get_scoring_name(template, scoring)
        self.fold_count = len(splits)
        self.upper_bound = get_upper_bound(scoring_name)
        self._template = template
        self._tables = [X] * len(splits)
        self._y = y
        self._splits = splits
        self._metadata = metadata
        self._scorer = check_scoring(template, scoring)
        self._config = get_config()
        # A custom scorer must receive the user's estimator and table.
        if scoring_name and _is_numeric_table(X):
            if not (metadata.fit_params or metadata.score_params):
                self._apply_columnwise_steps(X)
            self._convert_tables_to_arrays()

    def score_fold(self, columns: Array, fold: int) -> float:
        """Fit a clone on the training rows of `fold`, and score it on the test rows."""
        table = self._tables[fold]
        train, test = self._splits[fold]
        groups, seed, fit_params, score_params = self._metadata
        with config_context(**self._config):
            model = clone(self._template)
            fit_with_groups(
                model,
                _select_cells(table, train, columns),
                self._y[train],
                None if groups is None else groups[train],
                seed,
                **self._select_rows(fit_params, train),
            )
            X_test = _select_cells(table, test, columns)
            score_params = self._select_rows(score_params, test)
            score = self._scorer(model, X_test, self._y[test], **score_params)
        if not np.isfinite(score):
            raise ValueError(
                f"scoring returned {score} on inner fold {fold}, which has {len(test)} test "
                "row(s); expected a finite number. Use fewer folds in cv, or another scoring."
            )
        self._config["skip_parameter_validation"] = True  # this fit has validated them
        return float(score)

    def _select_rows(self, params: Mapping[str, Any], rows: Array) -> dict[str, Any]:
        return {
            name: _safe_indexing(value, rows) if _has_length(value, len(self._y)) else value
            for name, value in params.items()
        }

    def _apply_columnwise_steps(self, X: Any) -> None:
        """Move a pipeline's leading scalers and imputers from every fit to once per fold."""
        pipeline = self._template
        if type(pipeline) is not Pipeline:
            return
        step_count = 0
        while step_count < len(pipeline) - 1 and _is_columnwise(pipeline[step_count]):
            step_count += 1
        if not step_count or self.fold_count * X.shape[0] * X.shape[1] > _MAX_STORED_VALUES:
            return
        tables = [
            clone(pipeline[:step_count]).fit(_safe_indexing(X, train)).transform(X)
            for train, _ in self._splits
        ]
        if all(table.shape == X.shape for table in tables):  # an imputer drops empty columns
            self._tables = tables
            is_last = step_count == len(pipeline) - 1
            self._template = pipeline[-1] if is_last else pipeline[step_count:]

    def _convert_tables_to_arrays(self) -> None:
        """Convert and check the tables once, if the estimator would do so in every call."""
        package = type(self._template).__module__.partition(".")[0]
        if package not in ("sklearn", "sklearn_metaheur") or list(iter_children(self._template)):
            return
        arrays = {id(table): table for table in self._tables}
        for key, table in arrays.items():
            arrays[key] = check_array(table, ensure_all_finite=False)
        self._tables = [arrays[id(table)] for table in self._tables]
        self._config["assume_finite"] |= all(np.isfinite(a).all() for a in arrays.values())


def _is_columnwise(step: Any) -> bool:
    return type(step) in _COLUMNWISE_TYPES and step.copy and not getattr(step, "add_indicator", 0)


def _is_numeric_table(X: Any) -> bool:
    """Return True for a dense array or a pandas DataFrame that has only NumPy's numeric dtypes."""
    dtypes = X.dtypes if hasattr(X, "dtypes") else [getattr(X, "dtype", None)]
    return not sparse.issparse(X) and all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes
    )


def _has_length(value: Any, length: int) -> bool:
    if hasattr(value, "shape"):
        return value.shape[:1] == (length,)
    return isinstance(value, list | tuple) and len(value) == length


def _select_cells(table: Any, rows: Array, columns: Array) -> Any:
    if isinstance(table, np.ndarray):
        return table[rows[:, None], columns]
    return _safe_indexing(_safe_indexing(table, columns, axis=1), rows)
