"""Numbers, dates and durations from text, where the text has one reading.

Numbers and dates each have two conventions: a decimal point or a decimal comma, and month first or
day first. A parser reads every cell under both. The cells that are valid under only one are the
evidence for the column's convention, which then decides the cells that are valid under both.
"""

from typing import Any, NamedTuple

import numpy as np

from .._utils.optional_imports import import_optional_dependency
from .._utils.types import Array

# The minus sign, and the full-width forms of the printable ASCII characters.
_ASCII_FORMS = {ord("−"): ord("-")} | {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_CURRENCY = "[$¢-¥₠-₿]"
_NUMBER_PATTERN = (
    rf"^(?P<bound>[<>]=?|[≤≥])?\s*(?P<sign>[-+]?)"
    # Letters are a currency only before a sign or a price, since an identifier may have them too.
    rf"(?P<currency>[A-Z]{{0,2}}{_CURRENCY}|[A-Z]{{3}}(?= [\d.,']+[.,]\d\d$))?\s*"
    r"(?P<digits>[-+]?(?:[.,]?\d+)(?:[.,]\d+|[\s'’]\d{3})*\.?(?:[eE][-+]?\d+)?)"
    # An attached capital letter, as in "17B", is part of a code and not a unit.
    rf"(?P<unit>\s*(?:[a-zµμ°%‰]|{_CURRENCY})\S*|\s+(?:[^\W\d]|[/×]|10[*^])\S*)?$"
)
# A ratio or a pair of numbers, and the notations for a negative number that have other uses.
_AMBIGUOUS_NUMBER_PATTERN = r"\d{1,3}\s*/\s*\d{1,3}|\(\W?\d[\d.,]*\)|\d[\d.,]*-"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = r"(?:[T ,:]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST_PATTERN = rf"\d{{4}}(?:-\d\d|[-/.]\d\d?[-/.]\d\d?{_TIME})"
_YEAR_LAST_PATTERN = rf"^(\d\d?)[-/.](\d\d?)[-/.](?:\d\d){{1,2}}{_TIME}$"
_NAMED_MONTH_PATTERN = (
    rf"(?i)(?:(?:\d\d?[-. ]*)?{_MONTH}|{_MONTH}[. ]+\d\d?\b)[-., ]*(?:\d\d){{1,2}}{_TIME}"
)
_DURATION_PATTERN = r"(?:-?\d+ days?,? \+?)?\d+:\d\d(?::\d\d(?:\.\d+)?)?"
_AMBIGUITY_HINTS = {
    "number": "Convert the column to numbers, for example with decimal= or thousands= in "
    "pandas.read_csv, and split a pair of numbers into two columns",
    "date": "Convert the column with pandas.to_datetime(format=...)",
    "duration": "Convert the column with pandas.to_timedelta",
}


class Readings(NamedTuple):
    """The values of some distinct cells, under each of two conventions."""

    kind: str
    #: Shape (2, cell count). NaN is invalid text; infinity is ambiguous under any convention.
    values: Array
    #: The unit or currency of each cell, or "".
    units: Array
    #: Which cells give a detection limit, such as "<5".
    is_bound: Array

    def find_valid_cells(self) -> Array:
        return ~np.isnan(self.values).all(axis=0)

    def find_conventions(self) -> frozenset[int]:
        """Return the conventions that some cell requires."""
        is_valid = ~np.isnan(self.values)
        return frozenset(np.flatnonzero((is_valid & ~is_valid[::-1]).any(axis=1)).tolist())


def import_pandas() -> Any:
    return import_optional_dependency("pandas", "study")


def convert_to_days(values: Any, kind: str) -> Array:
    """Return a Series of durations in days, or one of dates in days since 1970."""
    pd = import_pandas()
    if kind == "date":
        values = pd.to_datetime(values, utc=True).dt.tz_localize(None).dt.as_unit("us")
        values = values - np.datetime64(0, "us")
    return (pd.to_timedelta(values) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)


def parse_plain_numbers(text: Any) -> Array:
    """Return what `pandas.read_csv` reads as a finite number or a boolean, and otherwise NaN."""
    text = text.str.lower().replace({"true": "1", "false": "0"})
    values = import_pandas().to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def parse_numbers(text: Any) -> Readings:
    """Read numbers with an optional bound, currency, digit grouping and unit."""
    text = text.str.lower().where(text.str.isalpha(), text)
    text = text.replace({"true": "1", "false": "0"})
    parts = text.str.translate(_ASCII_FORMS).str.extract(_NUMBER_PATTERN).fillna("")
    digits = parts["sign"] + parts["digits"].str.replace(r"[\s'’]", "", regex=True)
    values = np.empty((2, len(text)))
    for convention, (decimal, thousands) in enumerate([(".", ","), (",", ".")]):
        grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+"
        is_valid = digits.str.fullmatch(rf"[-+]?(?:{grouped}|\d*)(?:[{decimal}]\d*)?(?:[eE].+)?")
        plain = digits.str.replace(thousands, "").str.replace(decimal, ".")
        values[convention] = np.where(is_valid, parse_plain_numbers(plain), np.nan)
    values[:, text.str.fullmatch(_AMBIGUOUS_NUMBER_PATTERN).to_numpy(bool)] = np.inf
    units = parts["currency"] + parts["unit"].str.strip()
    return Readings("number", values, units.to_numpy(object), (parts["bound"] != "").to_numpy())


def parse_dates(text: Any) -> Readings:
    """Read dates as days since 1970. A year of two digits is ambiguous."""
    pd = import_pandas()
    text = text.str.replace(r"^[A-Za-z]+day,? |(?<=\d\.) (?=\d)", "", regex=True)
    text = text.str.replace(r"(?<=[A-Za-z]\d{4}):", " ", regex=True)  # between date and time
    fields = text.str.extract(_YEAR_LAST_PATTERN).astype(float)
    is_year_last = fields[0].notna()
    has_one_order = text.str.fullmatch(_YEAR_FIRST_PATTERN) | text.str.fullmatch(
        _NAMED_MONTH_PATTERN
    )
    options = {"format": "mixed", "errors": "coerce", "utc": True}
    values = np.tile(
        convert_to_days(pd.to_datetime(text.where(has_one_order), **options), "date"), (2, 1)
    )
    for convention in 0, 1:
        # pandas swaps the day and the month if the requested order is impossible.
        is_valid = is_year_last & (fields[convention] <= 12)
        dates = pd.to_datetime(text.where(is_valid), dayfirst=bool(convention), **options)
        values[convention] = np.where(is_valid, convert_to_days(dates, "date"), values[convention])
    values[~np.isnan(values) & ~text.str.contains(r"\d{4}").to_numpy(bool)] = np.inf
    return _make_unitless_readings("date", values)


def parse_durations(text: Any) -> Readings:
    """Read durations and times of day, such as "2 days 03:15:00" or "14:30", as days."""
    pd = import_pandas()
    clock_times = text.where(text.str.fullmatch(r"(?i)\d\d?(?::\d\d){1,2} ?[ap]m"))
    clock_times = pd.to_datetime(clock_times, format="mixed", errors="coerce")
    text = text.where(text.str.fullmatch(_DURATION_PATTERN))
    field_counts = text.str.count(":") + 1
    text = text.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
    durations = pd.to_timedelta(text, errors="coerce")
    days = convert_to_days(durations.fillna(clock_times - clock_times.dt.normalize()), "duration")
    if (field_counts == 3).any():  # beside "1:15:00", "45:00" may be minutes and seconds
        days = np.where(field_counts == 2, np.inf, days)
    return _make_unitless_readings("duration", np.tile(days, (2, 1)))


PARSERS = {"date": parse_dates, "duration": parse_durations, "number": parse_numbers}


def resolve_readings(readings: Readings, text: Any, conventions: frozenset[int]) -> Array:
    """Return each cell's one value, or NaN, given the `conventions` that the column requires."""
    first, second = readings.values
    values = np.where(np.isnan(first) | ((conventions == {1}) & ~np.isnan(second)), second, first)
    is_ambiguous = np.isinf(values)
    if len(conventions) != 1:
        differs = ~np.isnan(first) & ~np.isnan(second) & (first != second)
        if readings.kind == "number" and not conventions:
            # Without any comma, "1.234" has the value that pandas.read_csv gives it.
            differs &= text.str.contains(",").to_numpy(bool)
        is_ambiguous |= differs
    if is_ambiguous.any():
        raise ValueError(
            f"Column {text.name!r} contains {text[is_ambiguous].min()!r}, which has more than one "
            f"reading as a {readings.kind}. {_AMBIGUITY_HINTS[readings.kind]}, or use "
            'astype("category") if it holds codes.'
        )
    return values


def _make_unitless_readings(kind: str, values: Array) -> Readings:
    cell_count = values.shape[1]
    return Readings(kind, values, np.full(cell_count, "", object), np.zeros(cell_count, bool))
