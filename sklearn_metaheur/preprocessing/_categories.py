"""The encoding of a categorical column."""

from typing import Any, NamedTuple

import numpy as np

from .._utils.types import Array
from ._cells import Cells, format_cells
from ._parsing import import_pandas, parse_plain_numbers

# A category with fewer training rows has no feature.
_MIN_CATEGORY_ROW_COUNT = 3
_MAX_CATEGORY_COUNT = 100


class CategoricalColumn(NamedTuple):
    """One indicator per frequent category, or one signed feature for two categories.

    Standardizing them would magnify the rarest categories, whose effects are the least certain.
    """

    #: The categories that have features. None stands for a missing value.
    categories: list[str | None]
    is_binary: bool

    def encode(self, column: Any) -> Array:
        cells = format_cells(column)
        labels = [] if cells.text is None else self._match_labels(cells, column)
        indices = {category: index for index, category in enumerate(self.categories)}
        row_indices = np.array([indices.get(label, -1) for label in [*labels, None]])[cells.codes]
        indicators = (row_indices[:, None] == np.arange(len(indices))).astype(float)
        return np.diff(indicators) if self.is_binary else indicators

    def list_names(self, name: str) -> list[str]:
        return [f"{name}_{category or 'nan'}" for category in self.categories[self.is_binary :]]

    def _match_labels(self, cells: Cells, column: Any) -> list[str]:
        """Return each text's category. A file reader may have parsed "01" as 1, or the reverse."""
        labels = cells.text.tolist()
        known = [category for category in self.categories if category is not None]
        is_parsed = column.dtype.kind in "biuf"
        if not known or (not is_parsed and set(labels) <= set(known)):
            return labels
        known_text = import_pandas().Series(known, dtype=cells.text.dtype)
        known_values = parse_plain_numbers(known_text)
        if is_parsed and np.isnan(known_values).all():
            raise ValueError(
                f"Column {cells.name!r} held text such as {known[0]!r} during fit, but now holds "
                f"numbers or booleans such as {labels[0]}. Use the same labels in both."
            )
        known_keys = known_text.str.casefold()
        for index, value in enumerate(parse_plain_numbers(cells.text)):
            if is_parsed or labels[index] not in known:
                is_match = (known_values == value) | (known_keys == labels[index].casefold())
                matches = known_text[is_match].tolist()
                if len(matches) > 1 and is_parsed | np.isfinite(value):
                    raise ValueError(
                        f"Column {cells.name!r} contains {labels[index]}, which matches each of "
                        f"the categories {matches}. Read the column as text, with dtype=str."
                    )
                labels[index] = matches[0] if len(matches) == 1 else labels[index]
        return labels


def fit_categorical_column(column: Any) -> CategoricalColumn:
    """Find the categories of a Series."""
    cells = format_cells(column)
    labels = [*([] if cells.text is None else cells.text), None]
    counts = np.bincount(cells.codes % len(labels), minlength=len(labels))
    present = np.flatnonzero(counts)
    if len(present) == 2:
        return CategoricalColumn([labels[index] for index in present], True)
    frequent = select_frequent_categories(counts) if len(present) > 2 else []
    return CategoricalColumn([labels[index] for index in frequent], False)


def select_frequent_categories(counts: Array) -> list[int]:
    """Return the increasing indices of the categories that get an indicator."""
    indices = np.argsort(-counts, kind="stable")[:_MAX_CATEGORY_COUNT]
    return sorted(indices[counts[indices] >= _MIN_CATEGORY_ROW_COUNT].tolist())
