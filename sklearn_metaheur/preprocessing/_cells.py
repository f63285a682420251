"""A column's cells, separated into typed values and normalized text."""

import datetime
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._utils.types import Array
from ._parsing import convert_to_days, import_pandas

_DTYPE_KINDS = dict.fromkeys("biuf", "number") | {"M": "date", "m": "duration"}
_VALUE_TYPES = {
    "duration": (datetime.timedelta, np.timedelta64),  # First: np.timedelta64 is also Real.
    "date": (datetime.date, np.datetime64),
    "number": (Real, Decimal, np.bool_),
}


class Cells(NamedTuple):
    """Each row is a typed value, text, or missing."""

    name: Any
    #: "number", "date" or "duration", or None without typed values.
    kind: str | None
    #: The typed value of each row, else NaN. Dates and durations are in days.
    values: Array
    #: A Series of the distinct texts in sorted order, or None without any.
    text: Any
    #: Each row's index in `text`, else -1.
    codes: Array

    def count_text_rows(self) -> Array:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.text))


def split_cells(column: Any) -> Cells:
    """Separate the typed values of a Series from its text."""
    kind = _DTYPE_KINDS.get(column.dtype.kind)
    if kind:
        values = _convert_values(column, kind)
        return Cells(column.name, kind, values, None, np.full(len(column), -1))
    values = np.full(len(column), np.nan)
    if import_pandas().api.types.infer_dtype(column) != "string":
        column = column.astype(object)
        kinds = np.array(list(map(_get_kind, column)), object)
        kinds[column.isna()] = None
        if present_kinds := [name for name in _VALUE_TYPES if name in kinds]:
            kind = max(present_kinds, key=lambda name: np.count_nonzero(kinds == name))
            values[kinds == kind] = _convert_values(column[kinds == kind], kind)
            column = column.mask(kinds == kind)
    return format_cells(column)._replace(kind=kind, values=values)


def format_cells(column: Any) -> Cells:
    """Treat every cell of a Series as text. A blank cell is missing."""
    pd = import_pandas()
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # Lists and other unhashable cells.
        codes, distinct = pd.factorize(column.map(str, na_action="ignore"))
    labels = np.array([*(_format_value(value) or None for value in distinct), None], object)
    label_codes, text = pd.factorize(labels, sort=True)
    text = pd.Series(text, name=column.name, dtype=pd.StringDtype("python", np.nan))
    values = np.full(len(column), np.nan)
    return Cells(column.name, None, values, text if len(text) else None, label_codes[codes])


def _get_kind(value: Any) -> str | None:
    return next((kind for kind, types in _VALUE_TYPES.items() if isinstance(value, types)), None)


def _convert_values(column: Any, kind: str) -> Array:
    if kind != "number":
        return convert_to_days(column, kind)
    values = column.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise ValueError(f"Column {column.name!r} contains infinity; use NaN for a missing value.")
    return values


def _format_value(value: Any) -> str:
    """Format 2.0 as "2", because one missing value converts a column of integers to floats."""
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    text = value.decode() if isinstance(value, bytes) else str(value)
    return unicodedata.normalize("NFC", text).strip()
