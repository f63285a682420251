"""Identify the rows that a meta-estimator passes to its estimators, or report that none fit."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import xxhash
from scipy import sparse, stats
from sklearn.metrics import pairwise_distances_argmin

from .._utils.types import Array
from .splits import count_rows

#: The results of `GroupedRows._look_up` that are no row index.
_MISSING = -1
_AMBIGUOUS = -2


class GroupedRows:
    """The training data of one meta-estimator, with each row's group.

    `groups` is None if it is unknown. `subsets` holds the row indices that the meta-estimator
    is known to train on. With `preserves_order`, it transforms the rows and never reorders them.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        groups: Array | None,
        subsets: Sequence[Array] = (),
        preserves_order: bool = False,
    ) -> None:
        self.replace_rows(X, y, groups)
        self.subsets = subsets
        self.preserves_order = preserves_order

    def replace_rows(self, X: Any, y: Any, groups: Array | None) -> None:
        """Replace the data, and drop what was derived from it."""
        self.X = X
        self.y = y
        self.groups = groups
        self._original_y = y.copy() if isinstance(y, np.ndarray) else None
        for name in "_table", "_row_hashes":
            vars(self).pop(name, None)

    def find_groups(self, X: Any, y: Any) -> Array | None:
        """Return the group of each row of `X`, or None unless there is exactly one answer."""
        if self.groups is None or self._is_reordered():
            return None
        is_same_order = self.preserves_order or X is self.X or _is_same_view(y, self.y)
        if is_same_order and count_rows(X) == len(self.groups):
            return self.groups
        rows = self._find_rows(_convert_to_table(X), y)
        return None if rows is None else self.groups[rows]

    def find_resampled_groups(self, sampler: Any, X: Any) -> Array | None:
        """Return the groups of a sampler's output. A synthetic row joins its nearest row's."""
        if self.groups is None:
            return None
        if hasattr(sampler, "sample_indices_"):
            return self.groups[sampler.sample_indices_]
        table = _convert_to_table(X)
        hashes = _hash_rows(table)
        rows = self._look_up(hashes)
        if np.array_equal(hashes[: len(self.groups)], self._row_hashes):  # rows were only appended
            rows[: len(self.groups)] = np.arange(len(self.groups))
        elif (rows == _AMBIGUOUS).any():
            return None
        if len(synthetic := np.flatnonzero(rows < 0)):
            rows[synthetic] = pairwise_distances_argmin(
                _select_numeric_columns(table[synthetic]), _select_numeric_columns(self._table)
            )
        return self.groups[rows]

    @cached_property
    def _table(self) -> Any:
        return _convert_to_table(self.X)

    @cached_property
    def _row_hashes(self) -> Array:
        return _hash_rows(self._table)

    def _is_reordered(self) -> bool:
        """Return True if the meta-estimator has shuffled its own targets in place."""
        y = self._original_y
        return not (y is None or np.array_equal(y, self.y) or _is_relabeling(y, self.y))

    def _find_rows(self, table: Any, y: Any) -> Array | None:
        all_rows = np.arange(self._table.shape[0])
        subsets = [rows for rows in (all_rows, *self.subsets) if len(rows) == table.shape[0]]
        hashes = _hash_rows(table)
        matches = [rows for rows in subsets if np.array_equal(self._row_hashes[rows], hashes)]
        matches = matches or self._match_columns(table, subsets)
        if not matches and ((rows := self._look_up(hashes)) >= 0).all():
            return rows  # a bootstrap sample, or any other selection of identifiable rows
        matches = matches or self._match_ranks(table, subsets)
        if len(matches) > 1 and y is not None and self.y is not None:
            matches = [rows for rows in matches if _is_relabeling(np.asarray(self.y)[rows], y)]
        return matches[0] if len({rows.tobytes() for rows in matches}) == 1 else None

    def _match_columns(self, table: Any, subsets: list[Array]) -> list[Array]:
        """Return the subsets that have every column of `table`."""
        hashes = _hash_rows(table.T if subsets else [])
        return [rows for rows in subsets if np.isin(hashes, _hash_rows(self._table[rows].T)).all()]

    def _match_ranks(self, table: Any, subsets: list[Array]) -> list[Array]:
        """Return the subsets with columns that sort as those of `table` do, as after scaling.

        Unless all columns match, those that do must tell the groups apart.
        """
        if not subsets or sparse.issparse(table) or sparse.issparse(self._table):
            return []
        assert self.groups is not None
        ranks = _rank_columns(table)
        matches = []
        for rows in subsets:
            known_ranks = _rank_columns(self._table[rows])
            known_hashes = _hash_rows([*known_ranks.T, *(len(rows) + 1 - known_ranks.T)])
            is_known = np.isin(_hash_rows(ranks.T), known_hashes)
            keys = _hash_rows(ranks[:, is_known]).tolist()
            is_identified = len(set(keys)) == len(set(zip(keys, self.groups[rows], strict=True)))
            if is_known.any() and (is_known.all() or is_identified):
                matches.append(rows)
        return matches

    def _look_up(self, hashes: Array) -> Array:
        """Return a row index for each hash. It is ambiguous if several groups have the hash."""
        assert self.groups is not None
        known_hashes, rows, codes = np.unique(
            self._row_hashes, return_index=True, return_inverse=True
        )
        rows[codes[self.groups != self.groups[rows[codes]]]] = _AMBIGUOUS
        indices = known_hashes.searchsorted(hashes).clip(max=len(known_hashes) - 1)
        return np.where(known_hashes[indices] == hashes, rows[indices], _MISSING)


def _is_same_view(first: Any, second: Any) -> bool:
    """Return True if two arrays are the same elements in memory, in the same order."""
    return (
        isinstance(first, np.ndarray)
        and isinstance(second, np.ndarray)
        and first.__array_interface__ == second.__array_interface__
    )


def _convert_to_table(X: Any) -> Any:
    if sparse.issparse(X):
        return X.tocsr()
    array = np.asarray(X) if hasattr(X, "shape") else np.array(X, dtype=object)
    return array.reshape(len(array), -1)


def _select_numeric_columns(table: Any) -> Any:
    if table.dtype.kind in "biuf":
        return table
    return table[:, [all(isinstance(v, Real) for v in column) for column in table.T]].astype(float)


def _hash_rows(table: Any) -> Array:
    """Hash each row by its values, whatever the container and the numeric dtype."""
    if sparse.issparse(table):
        table = table.tocsr().sorted_indices()
        entries = np.column_stack([table.indices, table.data])
        table = np.split(entries, table.indptr[1:-1])
    return np.array([xxhash.xxh3_64_intdigest(_encode_row(row)) for row in table], np.uint64)


def _rank_columns(table: Array) -> Array:
    return stats.rankdata(_select_numeric_columns(table), axis=0, nan_policy="omit")


def _encode_row(row: Array) -> bytes:
    try:
        return row.astype(np.float64).tobytes()
    except (TypeError, ValueError):  # text or other objects
        return repr(row.tolist()).encode()


def _is_relabeling(expected: Array, actual: Any) -> bool:
    """Return True if a one-to-one mapping of the values turns `expected` into `actual`."""
    return np.array_equal(_find_first_equal_rows(expected), _find_first_equal_rows(actual))


def _find_first_equal_rows(targets: Any) -> Array:
    axis = 0 if np.ndim(targets) > 1 else None
    _, first_rows, codes = np.unique(targets, return_index=True, return_inverse=True, axis=axis)
    return first_rows[codes.ravel()]
