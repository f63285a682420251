"""The encoding of a column of numbers, dates or durations, which may be written as text."""

from typing import Any, NamedTuple

import numpy as np

from .._utils.types import Array
from ._categories import select_frequent_categories
from ._cells import Cells, split_cells
from ._parsing import PARSERS, Readings, parse_plain_numbers, resolve_readings
from ._piecewise import NumericEncoding, fit_numeric_encoding

# Up to this many distinct values may be codes, which lose nothing as categories.
_MAX_CODE_COUNT = 10
# Digits and punctuation only.
_NUMERAL_PATTERN = r"\W*\d[\W\d]*"


class TextFormat(NamedTuple):
    """How a column's training cells were written."""

    kind: str
    conventions: frozenset[int] = frozenset()
    unit: str = ""


class MeasurementColumn(NamedTuple):
    """A piecewise linear encoding, then indicators of missing values and of frequent markers."""

    text_format: TextFormat
    encoding: NumericEncoding
    has_missing_values: bool
    #: Texts that say more than their value, such as "<5" or "not tested".
    markers: list[str]

    def encode(self, column: Any) -> Array:
        cells = split_cells(column)
        values = self._read_values(cells)
        is_missing = np.isnan(values)
        indicators = [is_missing] if self.has_missing_values else []
        if self.markers:
            labels = np.array([*([] if cells.text is None else cells.text), ""], object)
            indicators += [(labels == marker)[cells.codes] for marker in self.markers]
        features = self.encoding.encode(np.where(is_missing, self.encoding.median, values))
        return np.column_stack([features, *indicators])

    def list_names(self, name: str) -> list[str]:
        missing = [f"missingindicator_{name}"] if self.has_missing_values else []
        return [*self.encoding.list_names(name), *missing, *(f"{name}_{m}" for m in self.markers)]

    def _read_values(self, cells: Cells) -> Array:
        kind, conventions, unit = self.text_format
        has_values = not np.isnan(cells.values).all()
        if has_values and cells.kind != kind:
            raise ValueError(
                f"Column {cells.name!r} held a {kind} during fit, but now holds a {cells.kind}."
            )
        if has_values and unit == "%":
            raise ValueError(
                f"Column {cells.name!r} was text with % during fit, but now contains "
                f"{np.nanmax(cells.values):g}, which may be a fraction. Use one format in both."
            )
        if cells.text is None:
            return cells.values
        readings = PARSERS[kind](cells.text)
        _check_unit(readings, cells, unit)
        _check_invalid_text(readings, cells, self.markers)
        return _merge_values(cells, readings, conventions | readings.find_conventions())


def fit_measurement_column(column: Any) -> MeasurementColumn | None:
    """Fit the encoding of a Series, or return None if it does not hold measurements."""
    cells = split_cells(column)
    if cells.text is None:
        return _fit_values(cells.values, TextFormat(cells.kind), []) if cells.kind else None
    readings = _select_readings(cells)
    if readings is None:
        return None
    is_valid = readings.find_valid_cells()
    counts = cells.count_text_rows()
    unit = _find_unit(readings, cells)
    text_format = TextFormat(readings.kind, readings.find_conventions(), unit)
    try:
        _check_unit(readings, cells, unit)
        _check_invalid_text(readings, cells, [])
        values = _merge_values(cells, readings, text_format.conventions)
    except ValueError:
        if _count_values(cells, is_valid) > _MAX_CODE_COUNT:
            raise
        return None
    # A marker in every row without a value would repeat the indicator of missing values.
    is_marker = readings.is_bound | (~is_valid & (counts < np.isnan(values).sum()))
    markers = cells.text.iloc[select_frequent_categories(counts * is_marker)]
    return _fit_values(values, text_format, markers.tolist())


def _fit_values(
    values: Array, text_format: TextFormat, markers: list[str]
) -> MeasurementColumn | None:
    is_missing = np.isnan(values)
    if is_missing.all():
        return None
    encoding = fit_numeric_encoding(values)
    return MeasurementColumn(text_format, encoding, bool(is_missing.any()), markers)


def _select_readings(cells: Cells) -> Readings | None:
    """Return the readings of the kind of value that most cells have, if there is one."""
    if not cells.kind and not cells.text.str.contains(r"(?i)\d|^(?:true|false)$").any():
        return None
    counts = cells.count_text_rows()
    for kind in [cells.kind] if cells.kind else PARSERS:
        readings = PARSERS[kind](cells.text)
        is_valid = readings.find_valid_cells()
        if len(set(readings.units[is_valid])) > _MAX_CODE_COUNT:
            continue  # identifiers, such as hexadecimal ones
        value_count = _count_values(cells, is_valid)
        if value_count > _MAX_CODE_COUNT:
            # Invalid numerals are values in another format, which `_check_invalid_text` reports.
            is_word = ~is_valid & ~cells.text.str.fullmatch(_NUMERAL_PATTERN).to_numpy(bool)
            value_row_count = counts[~is_word].sum() + np.isfinite(cells.values).sum()
            if value_count > is_word.sum() or value_row_count > counts[is_word].sum():
                return readings
        elif value_count > (~is_valid).sum() and not (kind == "number" and _contains_codes(cells)):
            return readings
    return None


def _contains_codes(cells: Cells) -> bool:
    """Return whether numerals are zero-padded, or are text although no cell requires that."""
    is_plain = not cells.kind and not np.isnan(parse_plain_numbers(cells.text)).any()
    return is_plain or bool(cells.text.str.match(r"0\d").any())


def _count_values(cells: Cells, is_valid: Array) -> int:
    """Return the number of distinct typed values and valid texts."""
    return len(np.unique(cells.values[~np.isnan(cells.values)])) + int(is_valid.sum())


def _find_unit(readings: Readings, cells: Cells) -> str:
    """Return the most frequent unit. Typed values have none."""
    row_counts = {"": np.count_nonzero(np.nan_to_num(cells.values))}
    nonzero_counts = cells.count_text_rows() * _find_nonzero_cells(readings)
    for unit in set(readings.units):
        row_counts[unit] = row_counts.get(unit, 0) + nonzero_counts[readings.units == unit].sum()
    return max(sorted(row_counts), key=row_counts.__getitem__)


def _check_unit(readings: Readings, cells: Cells, unit: str) -> None:
    differs = _find_nonzero_cells(readings) & (readings.units != unit)
    if differs.any():
        expected = f"the unit {unit!r}" if unit else "no unit"
        raise ValueError(
            f"Column {cells.name!r} contains {cells.text[differs].iloc[0]!r}, but most of its "
            f"training values have {expected}. Convert it to numbers in one unit, or use "
            'astype("category") if it holds codes.'
        )


def _check_invalid_text(readings: Readings, cells: Cells, markers: list[str]) -> None:
    """Reject invalid text that is another format or another variable, not a missing value."""
    is_valid = readings.find_valid_cells()
    invalid = cells.text[~is_valid & ~cells.text.isin(markers)]
    numerals = invalid[invalid.str.fullmatch(_NUMERAL_PATTERN)]
    if len(numerals) > min(_MAX_CODE_COUNT, _count_values(cells, is_valid)):
        example = numerals.iloc[0]
    elif len(invalid) == len(cells.text) > 1 and (cells.codes >= 0).all():
        example = invalid.iloc[0]
    else:
        return
    raise ValueError(
        f"Column {cells.name!r} is read as {readings.kind}s, but contains text such as "
        f"{example!r}. Convert it to one format with NaN for a missing value, or use "
        'astype("category") if it holds codes.'
    )


def _find_nonzero_cells(readings: Readings) -> Array:
    """Return the valid cells that need a unit; "0" needs none."""
    return np.nan_to_num(readings.values).any(axis=0)


def _merge_values(cells: Cells, readings: Readings, conventions: frozenset[int]) -> Array:
    text_values = resolve_readings(readings, cells.text, conventions)
    return np.where(cells.codes >= 0, text_values[cells.codes], cells.values)
