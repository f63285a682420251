"""The functions that pickled tabular pipelines of release 0.2.0 call. Keep their behavior."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from .._utils.optional_imports import import_optional_dependency
from .._utils.types import Array

# Results of pandas.api.types.infer_dtype, which also recognizes values in object columns.
_NUMBER_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}
_DATE_TYPES = {"datetime64", "datetime", "date"}
_DURATION_TYPES = {"timedelta64", "timedelta"}
_NUMERIC_TYPES = _NUMBER_TYPES | _DATE_TYPES | _DURATION_TYPES
# A text column with more distinct numerals than this holds measurements, not only codes.
_MAX_CODE_COUNT = 10


def _import_pandas() -> Any:
    return import_optional_dependency("pandas", "study")


def _convert_to_frame(X: Any) -> Any:
    pd = _import_pandas()
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "columns"):  # Another library's DataFrame, such as polars.
        return pd.DataFrame({name: X[name].to_list() for name in X.columns})
    return pd.DataFrame(X)


def _infer_type(column: Any) -> str:
    values = column.dropna()
    return _import_pandas().api.types.infer_dtype(values) if len(values) else "empty"


def _select_columns(X: Any, predicate: Callable[[Any], bool]) -> list[str | int]:
    """Return column names where scikit-learn records names, and otherwise indices."""
    frame = _convert_to_frame(X)
    has_names = all(isinstance(name, str) for name in frame.columns)
    return [
        name if has_names else index
        for index, (name, column) in enumerate(frame.items())
        if predicate(column)
    ]


def _select_numeric_columns(X: Any) -> list[str | int]:
    return _select_columns(X, lambda column: _infer_type(column) in _NUMERIC_TYPES)


def _select_categorical_columns(X: Any) -> list[str | int]:
    return _select_columns(X, lambda column: _infer_type(column) not in _NUMERIC_TYPES | {"empty"})


def _select_numeral_columns(X: Any) -> list[str | int]:
    return _select_columns(X, _holds_numerals)


def _holds_numerals(column: Any) -> bool:
    if _infer_type(column) not in ("string", "mixed", "mixed-integer"):
        return False
    values = _parse_numerals(column.dropna().astype(str).drop_duplicates())
    return bool(np.isfinite(values).sum() > max(_MAX_CODE_COUNT, len(values) / 2))


def _parse_numerals(X: Any) -> Array:
    """Return float64 values, with NaN for every entry that is not a finite number."""
    frame = _convert_to_frame(X).astype(str).apply(_import_pandas().to_numeric, errors="coerce")
    values = frame.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def _convert_to_numbers(X: Any) -> Array:
    """Return float64 values, with NaN for every kind of missing value."""
    return np.column_stack([_convert_column(column) for _, column in _convert_to_frame(X).items()])


def _convert_column(column: Any) -> Array:
    pd = _import_pandas()
    kind = _infer_type(column)
    if kind == "empty":
        return np.full(len(column), np.nan)
    if kind in _DATE_TYPES:
        column = pd.to_datetime(column, utc=True) - pd.Timestamp("1970-01-01", tz="UTC")
    if kind in _DATE_TYPES | _DURATION_TYPES:
        column = pd.to_timedelta(column) / pd.Timedelta(days=1)
    try:
        values = column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {column.name!r} was numeric during fit, but: {error}") from error
    if np.isinf(values).any():
        raise ValueError(f"Column {column.name!r} contains infinity; use NaN for a missing value.")
    return values


def _convert_to_text(X: Any) -> Array:
    """Return strings, with NaN for every kind of missing value."""
    frame = _convert_to_frame(X).astype(object)
    text = np.frompyfunc(_format_category, 1, 1)(frame.to_numpy())
    text[frame.isna().to_numpy()] = np.nan
    return text


def _format_category(value: Any) -> str:
    """Format 2.0 as "2", because one missing value converts a column of integers to floats."""
    return str(value).removesuffix(".0") if isinstance(value, Real) else str(value).strip()
