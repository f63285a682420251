"""Checks of arguments, whose errors name the parameter and what it accepts."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .types import Array

#: Most working memory, in bytes, that one fit or one image may need.
MEMORY_LIMIT = 4 * 2**30
# The concrete types come first, as abstract ones are slow to check.
_INTEGER_TYPES = int, Integral
_REAL_TYPES = float, int, Real


def check_integer(value: Any, name: str, low: int) -> int:
    """Return `value` if it is an integer of at least `low`."""
    if isinstance(value, bool) or not isinstance(value, _INTEGER_TYPES) or int(value) < low:
        raise ValueError(f"{name} must be an integer of at least {low}, got {value!r}.")
    return int(value)


def check_number(
    value: Any, name: str, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> float:
    """Return `value` if it is finite and in [low, high], or in (low, high) if `strict`."""
    is_number = isinstance(value, _REAL_TYPES) and not isinstance(value, bool)
    number = float(value) if is_number else math.nan
    if not (math.isfinite(number) and (low < number < high if strict else low <= number <= high)):
        interval = f"({low:g}, {high:g})" if strict else f"[{low:g}, {high:g}]"
        raise ValueError(f"{name} must be a finite number in {interval}, got {value!r}.")
    return number


def check_flag(value: Any, name: str) -> bool:
    """Return `value` if it is a boolean."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """Return `value` if it is one of the named choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_shape(value: Any, name: str, lengths: Collection[int]) -> tuple[int, ...]:
    """Return `value` as a tuple of positive integers, if it has one of the `lengths`."""
    if np.ndim(value) != 1 or len(value) not in lengths:
        count = " or ".join(map(str, lengths))
        raise ValueError(f"{name} must be a tuple of {count} positive integers, got {value!r}.")
    return tuple(check_integer(size, f"Each size in {name}", 1) for size in value)


def check_memory(n_bytes: float, subject: str, hint: str) -> None:
    """Refuse work that would need more than `MEMORY_LIMIT`."""
    if n_bytes > MEMORY_LIMIT:
        raise ValueError(
            f"{subject} would need about {n_bytes / 2**30:,.1f} GiB of memory, over the limit "
            f"of {MEMORY_LIMIT / 2**30:g} GiB. {hint}"
        )


def check_generator(random_state: Any) -> np.random.Generator:
    """Turn scikit-learn's `random_state`, or a `Generator`, into a `Generator`."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**32, size=4, dtype=np.uint32)
    elif not (random_state is None or isinstance(random_state, np.random.Generator)):
        check_integer(random_state, "random_state", 0)
    return np.random.default_rng(random_state)


def check_labels(y: Any) -> tuple[Array, Array]:
    """Return the classes, and each row's index among them."""
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"):
        _check_no_missing_values(y, "y")
        y = column_or_1d(np.asarray(y), warn=True)  # pandas' own types would turn into floats
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    classes = np.unique(y)
    return classes, classes.searchsorted(y)


def check_groups(groups: Any, n_rows: int, name: str = "groups") -> Array:
    """Return a code for each row's group."""
    _check_no_missing_values(groups, name)
    labels = check_array(groups, ensure_2d=False, dtype=None, input_name=name)
    if labels.shape != (n_rows,):
        raise ValueError(f"{name} must have shape ({n_rows},), got {labels.shape}.")
    if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError(
            f"{name} mixes text with other types, so 7 and '7' could be one group or two. "
            "Convert it, for example with astype(str)."
        )
    return np.unique(labels, return_inverse=True)[1]


def list_group_names(groups: Any, codes: Array) -> list[Any]:
    """Return the label in `groups` of each code of `check_groups`."""
    return np.asarray(groups)[np.unique(codes, return_index=True)[1]].tolist()


def _check_no_missing_values(labels: Any, name: str) -> None:
    """Catch pandas' NA and None, on which scikit-learn's checks fail obscurely."""
    if hasattr(labels, "isna"):
        missing = bool(np.asarray(labels.isna()).any())
    else:
        # In a list of strings, NumPy would convert NaN to "nan".
        values = np.asarray(labels, object if isinstance(labels, list | tuple) else None)
        missing = values.dtype == object and any(map(_is_missing, values.flat))
    if missing:
        raise ValueError(f"{name} has missing values (NaN or None). Drop those rows.")


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value
