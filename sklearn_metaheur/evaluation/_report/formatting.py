"""The number format and the sentences that the HTML and LaTeX exports share."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..._utils.results import get_class_names, get_positive_index

if TYPE_CHECKING:
    from ..._utils.types import Array
    from .._comparison import Comparison

MISSING_VALUE = "–"
#: Metrics in the target's or the objective's unit, whose magnitude is arbitrary.
_UNBOUNDED_METRICS = "rmse", "mae", "loss"
_MAX_FIXED_POINT_VALUE = 1e6
_MIN_FIXED_POINT_VALUE = 0.01


@dataclass(frozen=True)
class NumberFormat:
    """A fixed number of decimal places, in fixed-point or scientific notation."""

    decimals: int = 3
    is_scientific: bool = False

    @classmethod
    def from_values(cls, values: Any, metric: str, decimals: int = 3) -> Self:
        """Use scientific notation only if fixed-point would hide or overflow one of `values`."""
        magnitudes = abs(np.asarray(values, float))
        magnitudes = magnitudes[np.isfinite(magnitudes) & (magnitudes > 0)]
        is_small = metric in _UNBOUNDED_METRICS and any(magnitudes < _MIN_FIXED_POINT_VALUE)
        return cls(decimals, is_small or any(magnitudes >= _MAX_FIXED_POINT_VALUE))

    def format_number(self, value: float) -> str:
        """Return `value` as text, or `MISSING_VALUE` for NaN."""
        if math.isnan(value):
            return MISSING_VALUE
        return f"{value:z.{self.decimals}{'e' if self.is_scientific else 'f'}}"

    def format_interval(self, lower: float, upper: float) -> str:
        """Return the bounds in brackets, or an empty string if there are none."""
        if math.isnan(lower) and math.isnan(upper):
            return ""
        return f"[{self.format_number(lower)}, {self.format_number(upper)}]"

    def format_deviation(self, deviation: float) -> str:
        """Return "± deviation", or an empty string for NaN."""
        return "" if math.isnan(deviation) else f"± {self.format_number(deviation)}"


def format_pvalue(pvalue: float) -> str:
    """Return `pvalue` with three decimal places, or "< 0.001"."""
    return "< 0.001" if pvalue < 0.001 else NumberFormat().format_number(pvalue)


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def remove_addresses(description: str) -> str:
    """Replace each default `repr` in `description` with the name of its function or class."""
    text = re.sub(r"\s+at 0x[0-9A-Fa-f]+", "", description)
    text = re.sub(
        r"<(?:function )?(?:[\w<>]+\.)*(?:<(lambda)>|(\w+))(?: object)?>", _get_name, text
    )
    return re.sub(r"<bound method ([\w.<>]+) of \w+>", r"\1", text)


def _get_name(match: re.Match[str]) -> str:
    is_default_repr = match[0].startswith("<function ") or match[0].endswith(" object>")
    return match[1] or match[2] if is_default_repr else match[0]


def has_subject_codes(comparison: Comparison) -> bool:
    """Return False for a study from release 0.1.0 in which a subject has several rows."""
    return comparison.groups is not None or comparison.n_groups in (None, len(comparison.y))


def describe_sample(comparison: Comparison, rows: Array | None = None) -> str:
    """Return the numbers of rows and subjects in `rows`, by default those that were tested."""
    rows = comparison.tested_rows if rows is None else rows
    if comparison.n_groups == len(comparison.y):
        return format_count(len(rows), "subject")
    if comparison.groups is not None:
        subject_count: int | None = len(np.unique(comparison.groups[rows]))
    else:
        subject_count = comparison.n_groups if len(rows) == len(comparison.y) else None
    subjects = "" if subject_count is None else f" of {format_count(subject_count, 'subject')}"
    return format_count(len(rows), "row") + subjects


def describe_validation(comparison: Comparison) -> str:
    """Return a noun phrase that says how the tested rows were kept from training."""
    if comparison.is_external:
        return "validation of already fitted models, without refitting"
    if len(comparison.test_indices) == 1:
        return "validation on one held-out split"
    return f"cross-validation in {describe_folds(comparison)}"


def describe_folds(comparison: Comparison) -> str:
    """Return the numbers of repeats and folds."""
    fold_counts = {len(folds) for folds in comparison.repeats}
    repeats = format_count(len(comparison.repeats), "repeat")
    if len(fold_counts) > 1:
        return f"{format_count(len(comparison.test_indices), 'fold')} in {repeats}"
    return f"{repeats} of {format_count(fold_counts.pop(), 'fold')}"


def describe_positive_class(comparison: Comparison) -> str:
    """Return a sentence that names the positive class; for regression, an empty string."""
    if comparison.is_regression:
        return ""
    index = get_positive_index(comparison)
    if index is None:
        return "Class-specific scores are macro-averaged, each class against the rest."
    return f"The positive class is {get_class_names(comparison)[index]}."
