"""The power spectra of a batch of images at every pair of orders, in float32."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._utils.types import Array
from .frft_factors import Factors, factorize_frft
from .jit import simd_kernel
from .simd import (
    INT64,
    LANES,
    MAX_BLOCK_ROWS,
    REGISTER,
    CodeEmitter,
    Pointer,
    Value,
    aligned_empty,
    emit_matmul,
    transpose,
    vectorized,
)

# Spectra are computed in chunks of this size, so that they are read from the CPU's cache.
_VALUES_PER_CHUNK = 2**17
# The output kinds of `_apply_factors`: the real part, both parts, or the squared modulus.
_REAL, _COMPLEX, _POWER = range(3)


class Spectra(NamedTuple):
    """Squared magnitudes in a flat array that ends in `LANES` values of padding.

    Each spectrum has `shape`. Row r of spectrum i begins at `starts[i] + r * stride`.
    """

    power: Array
    starts: Array
    shape: tuple[int, int]
    stride: int

    @classmethod
    def from_values(cls, values: Array) -> "Spectra":
        """Treat each real array of a stack as the magnitudes of one spectrum."""
        size = values[0].size
        power = np.zeros(values.size + LANES, np.float32)
        np.square(values.ravel(), out=power[: values.size])
        return cls(power, np.arange(0, values.size, size), (1, size), size)


def iter_image_spectra(
    images: Array, orders: tuple[float, ...], method: str
) -> Iterator[tuple[slice, Spectra]]:
    """Yield the spectra of a float32 stack in chunks.

    The slice indexes (image, order on axis 1) pairs. `starts` has a row for each of these
    pairs, and a column for each order on axis 0.
    """
    image_count, height, width = images.shape
    order_count = len(orders)
    vertical = factorize_frft(height, orders, method)
    horizontal = factorize_frft(width, orders, method)

    def get_row_offsets(values: Array, map_count: int, row_count: int, length: int) -> Array:
        """Index a result of `_apply_factors` by (image and map, row)."""
        image_offsets = np.arange(image_count) * length
        map_offsets = image_offsets[:, None] + np.arange(map_count) * (2 * values[0].size)
        return map_offsets.reshape(-1, 1) + np.arange(row_count) * values.shape[2]

    # Each step transforms the last axis, and transposes it to the first.
    x = np.concatenate([images.ravel(), np.zeros(LANES, np.float32)])
    offsets = np.arange(0, images.size, width)
    x = _apply_factors(horizontal.analysis, x, offsets, width, 1, _REAL)
    offsets = get_row_offsets(x, 1, width, height)
    x = _apply_factors(vertical.analysis, x, offsets, height, 1, _REAL)
    offsets = get_row_offsets(x, 1, height, width)
    x = _apply_factors(horizontal.synthesis, x, offsets, width, order_count, _COMPLEX)
    offsets = get_row_offsets(x, order_count, width, height)
    chunk_size = _VALUES_PER_CHUNK // (order_count * height * width) + 1
    for first in range(0, len(offsets), chunk_size):
        chunk = offsets[first : first + chunk_size]
        power = _apply_factors(vertical.synthesis, x, chunk, height, order_count, _POWER)
        starts = width * np.arange(len(chunk))[:, None] + power[0].size * np.arange(order_count)
        spectra = Spectra(power.reshape(-1), starts, (height, width), power.shape[2])
        yield slice(first, first + len(chunk)), spectra


def _apply_factors(
    factors: Factors, x: Array, offsets: Array, length: int, map_count: int, kind: int
) -> Array:
    """Map the rows of `x` that begin at `offsets` to (map and component, output, row).

    The input of `_POWER` is complex, with imaginary rows `x[0].size` after the real rows.
    """
    component_count = 1 + (kind == _POWER)
    stride = offsets.size + -offsets.size % LANES + REGISTER
    out = aligned_empty((map_count * (1 + (kind == _COMPLEX)), length, stride))
    tile = aligned_empty((component_count, length + -length % REGISTER, LANES))
    projections = aligned_empty((MAX_BLOCK_ROWS, component_count * len(factors.groups), LANES))
    sums = aligned_empty((2, MAX_BLOCK_ROWS, factors.weights.shape[1], LANES))
    inputs = x.reshape(-1), offsets.reshape(-1), x[0].size
    _apply_factors_kernel(out, stride, map_count, kind, *inputs, *factors, tile, projections, sums)
    return out


def _emit_tile_load(
    code: CodeEmitter, tile: Pointer, x: Pointer, offsets: Pointer, first: Value
) -> None:
    """Load one row into each lane. Lanes beyond the last row repeat it."""
    for lane in code.range(code.constant(LANES, INT64, 0), step=REGISTER):
        rows = [x + offsets[(first + lane + i).min(offsets.length - 1)] for i in range(REGISTER)]
        for k in code.range(tile.stride / LANES, step=REGISTER):
            for i, column in enumerate(transpose([row.vector(k, REGISTER) for row in rows])):
                tile[(k + i) * LANES + lane] = column


def _emit_store(
    code: CodeEmitter,
    out: Pointer,
    map_count: Value,
    kind: Value,
    sums: Pointer,
    output_offsets: list[Value],
) -> None:
    """Combine one row's even and odd sums into its two outputs."""
    for a in code.range(map_count):
        even = [sums.row(0).vector((2 * a + i) * LANES) for i in (0, 1)]
        odd = [sums.row(1).vector((2 * a + i) * LANES) for i in (0, 1)]
        for offset, combine in zip(output_offsets, (Value.__add__, Value.__sub__), strict=True):
            real, imaginary = map(combine, even, odd)
            with code.emit_if(kind.equals(_REAL)):
                out.row(a)[offset] = real
            with code.emit_if(kind.equals(_COMPLEX)):
                out.row(2 * a)[offset] = real
                out.row(2 * a + 1)[offset] = imaginary
            with code.emit_if(kind.equals(_POWER)):
                out.row(a)[offset] = real.fma(real, imaginary * imaginary)


@vectorized
def _emit_apply_factors(
    code: CodeEmitter,
    out: Pointer,
    stride: Value,
    map_count: Value,
    kind: Value,
    x: Pointer,
    offsets: Pointer,
    imaginary_offset: Value,
    matrix: Pointer,
    groups: Pointer,
    parity_bounds: Pointer,
    weights: Pointer,
    output_indices: Pointer,
    tile: Pointer,
    projections: Pointer,
    sums: Pointer,
) -> None:
    zeros = [code.constant(0)] * MAX_BLOCK_ROWS
    component_count = tile.length
    sums_per_row = sums.stride / MAX_BLOCK_ROWS

    def emit_projections(block: Value, first_group: Pointer, group_count: Value) -> None:
        for component in code.range(component_count):
            for g in code.range(group_count):
                start, column, width = (first_group.row(g)[i] for i in range(3))
                inputs = tile.row(component) + start * LANES
                factors = matrix.row(block) + column
                values = emit_matmul(code, zeros, factors, matrix.stride, inputs, width)
                for i, value in enumerate(values):
                    projections.row(i)[(component * group_count + g) * LANES] = value

    def emit_weighted_sums(parity: Value, depth: Value) -> None:
        parity_weights = weights.row(parity)
        column_count = groups.length * 2
        for r in code.range(projections.length):
            for a in code.range(map_count * 2, step=MAX_BLOCK_ROWS):
                factors = parity_weights + a * column_count
                values = emit_matmul(code, zeros, factors, column_count, projections.row(r), depth)
                for k, value in enumerate(values):
                    sums.row(parity)[r * sums_per_row + (a + k) * LANES] = value

    for first in code.range(offsets.length, step=LANES):
        for component in code.range(component_count):
            source = x + component * imaginary_offset
            _emit_tile_load(code, tile.row(component), source, offsets, first)
        for block in code.range(output_indices.length, step=MAX_BLOCK_ROWS):
            for parity in code.range(sums.length):
                group_count = parity_bounds[parity + 1] - parity_bounds[parity]
                emit_projections(block, groups.row(parity_bounds[parity]), group_count)
                emit_weighted_sums(parity, group_count * component_count)
            for r in code.range((output_indices.length - block).min(MAX_BLOCK_ROWS)):
                indices = output_indices.row(block + r)
                output_offsets = [indices[side] * stride + first for side in (0, 1)]
                _emit_store(code, out, map_count, kind, sums + r * sums_per_row, output_offsets)


@simd_kernel
def _apply_factors_kernel(*arguments: Any) -> None:
    _emit_apply_factors(*arguments)
