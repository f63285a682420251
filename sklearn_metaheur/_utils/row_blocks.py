"""Processing a table in cache-sized blocks of rows."""

from collections.abc import Iterator

import numpy as np

from .types import Array

_VALUES_PER_BLOCK = 2**15
# A multiple of every back end's tile size.
_ROW_ALIGNMENT = 64
_KERNEL_DTYPES = np.dtype(np.float64), np.dtype(np.float32)


def iter_row_blocks(row_count: int, column_count: int) -> Iterator[slice]:
    """Yield consecutive slices of rows that fit the CPU's cache."""
    step = _ROW_ALIGNMENT * (_VALUES_PER_BLOCK // (_ROW_ALIGNMENT * max(1, column_count)) + 1)
    return (slice(start, min(start + step, row_count)) for start in range(0, row_count, step))


def iter_indexed_rows(values: Array, index: Array) -> Iterator[tuple[slice, Array, Array]]:
    """Yield (block, rows, row_indices), where rows[row_indices] is values[index[block]].

    `rows` is a C-ordered float32 or float64 array, the types that kernels are compiled for. It is
    `values` itself if that is one already.
    """
    if type(values) is np.ndarray and values.dtype in _KERNEL_DTYPES and values.flags.carray:
        yield slice(0, len(index)), values, np.ascontiguousarray(index)
        return
    for block in iter_row_blocks(len(index), values.shape[1]):
        rows = np.ascontiguousarray(values[index[block]], np.float64)
        yield block, rows, np.arange(len(rows))
