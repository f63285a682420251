"""The magnitude spectra of a batch of images at every pair of orders, as two real products.

The first product transforms the rows and transposes them, and the second transforms the
columns. Both factors of each are float16 pairs; see `arithmetic`.
"""

import math
from collections.abc import Iterator
from functools import partial

import torch
import triton
import triton.language as tl

from ..frft import ArrayLibrary, apply_frft, cache_by_length
from . import runtime
from .arithmetic import SPLIT_MAGNITUDE, multiply_split, store_split

# The entries of a transform's matrix are below 4, and are stored multiplied by this.
_MATRIX_SCALE = 2.0**12
_ALIGNMENT = 16
_BLOCKS = {"ROWS": 128, "COLUMNS": 128, "DEPTH": 32, "num_warps": 8, "num_stages": 3}


def get_array_library(device: torch.device) -> ArrayLibrary:
    """Return the operations with which `apply_frft` runs on `device`."""
    return ArrayLibrary(
        fft=torch.fft,
        asarray=partial(torch.as_tensor, device=device),
        zeros=partial(torch.zeros, device=device),
        complex128=torch.complex128,
    )


def align_size(size: int) -> int:
    """Round an image's side up, so that all rows in memory are aligned."""
    return size + -size % _ALIGNMENT


def _split_tensor(values: torch.Tensor) -> torch.Tensor:
    """Return the high and the low float16 parts along a new first axis."""
    high = values.half()
    return torch.stack([high, (values - high).half()])


@cache_by_length
def _build_matrices(
    length: int,
    orders: tuple[float, ...],
    method: str,
    is_input_complex: bool,
    device: torch.device,
) -> torch.Tensor:
    """Return (part, order and output and component, input), with real inputs first."""
    size = align_size(length)
    shape = 2, len(orders), size, 2, 1 + is_input_complex, size
    matrices = torch.zeros(shape, dtype=torch.float16, device=device)
    identity = torch.eye(length, dtype=torch.float64, device=device)
    for index, order in enumerate(orders):
        matrix = apply_frft(identity, order, method, get_array_library(device)).T * _MATRIX_SCALE
        for component, factor in enumerate([1, 1j] if is_input_complex else [1]):
            values = torch.view_as_real(matrix * factor).transpose(1, 2)
            matrices[:, index, :length, :, component, :length] = _split_tensor(values)
    return matrices.view(2, len(orders) * size * 2, -1)


def iter_image_spectra(
    images: torch.Tensor, orders: tuple[float, ...], method: str
) -> Iterator[tuple[slice, torch.Tensor]]:
    """Yield the spectra of a float32 stack with values in [-1, 1], in chunks.

    The slice indexes (image, order on axis 1) pairs. The tensor is a view that is indexed by
    (pair, order on axis 0, column, row).
    """
    image_count, height, width = images.shape
    order_count = len(orders)
    device = images.device
    padded_height = align_size(height)
    padded_width = align_size(width)
    horizontal = _build_matrices(width, orders, method, False, device)
    vertical = _build_matrices(height, orders, method, True, device)
    # A transformed row is no larger than its Euclidean norm, which is at most √width.
    scale = SPLIT_MAGNITUDE.value / 2 ** math.ceil(math.log2(width) / 2)
    padding = 0, padded_width - width, 0, padded_height - height
    pixels = _split_tensor(torch.nn.functional.pad(images * scale, padding))
    shape = 2, image_count * order_count, padded_width, 2 * padded_height
    transformed_rows = torch.empty(shape, dtype=torch.float16, device=device)
    _multiply(transformed_rows, horizontal[:, None], pixels, 1 / _MATRIX_SCALE)
    pair_bytes = 4 * order_count * padded_height * padded_width
    for pairs in runtime.iter_chunks(
        image_count * order_count, pair_bytes, runtime.WORKSPACE_BYTES
    ):
        shape = pairs.stop - pairs.start, padded_width, order_count, padded_height
        magnitudes = torch.empty(shape, dtype=torch.float32, device=device)
        left = transformed_rows[:, pairs].flatten(1, 2)
        _multiply(magnitudes, left[:, None], vertical[:, None], 1 / (_MATRIX_SCALE * scale))
        yield pairs, magnitudes[:, :width, :, :height].transpose(1, 2)


def _multiply(out: torch.Tensor, left: torch.Tensor, right: torch.Tensor, scale: float) -> None:
    """Multiply one matrix by the transposes of a stack; both are (part, matrix, row, depth)."""
    _, _, row_count, depth = left.shape
    _, matrix_count, column_count, _ = right.shape
    block_count = triton.cdiv(row_count, _BLOCKS["ROWS"]) * triton.cdiv(
        column_count, _BLOCKS["COLUMNS"]
    )
    _multiply_kernel[(matrix_count * block_count,)](
        out,
        left,
        right,
        out.stride(0),
        left.stride(0),
        right.stride(0),
        row_count,
        column_count,
        depth,
        scale,
        enable_fp_fusion=True,
        **_BLOCKS,
    )


@triton.jit
def _multiply_kernel(
    out: tl.tensor,
    left: tl.tensor,
    right: tl.tensor,
    out_low_offset: tl.tensor,
    left_low_offset: tl.tensor,
    right_low_offset: tl.tensor,
    row_count: tl.tensor,
    column_count: tl.tensor,
    depth: tl.tensor,
    scale: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Write one block as float16 pairs or, to a float32 `out`, as moduli of adjacent columns."""
    column_block_count = tl.cdiv(column_count, COLUMNS)
    row_block_count = tl.cdiv(row_count, ROWS)
    program = tl.program_id(0).to(tl.int64)
    first_column = program % column_block_count * COLUMNS
    rows = program // column_block_count % row_block_count * ROWS + tl.arange(0, ROWS)[:, None]
    matrix = program // (column_block_count * row_block_count)
    columns = first_column + tl.arange(0, COLUMNS)[None, :]
    steps = tl.arange(0, DEPTH)
    left += tl.minimum(rows, row_count - 1) * depth + steps[None, :]
    right += (matrix * column_count + tl.minimum(columns, column_count - 1)) * depth + steps[
        :, None
    ]
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, depth, DEPTH):
        mask = start + steps < depth
        sums = multiply_split(
            _load_split(left + start, left_low_offset, mask[None, :]),
            _load_split(right + start, right_low_offset, mask[:, None]),
            sums,
        )
    sums *= scale
    if out.dtype.element_ty == tl.float16:
        pointers = out + (matrix * row_count + rows) * column_count + columns
        store_split(pointers, out_low_offset, sums, (rows < row_count) & (columns < column_count))
    else:
        real, imaginary = tl.split(tl.reshape(sums, (ROWS, COLUMNS // 2, 2)))
        output_count = tl.multiple_of(column_count // 2, 8)
        outputs = (
            tl.multiple_of(first_column // 2, COLUMNS // 2) + tl.arange(0, COLUMNS // 2)[None, :]
        )
        moduli = tl.sqrt(real * real + imaginary * imaginary)
        tl.store(
            out + rows * output_count + outputs,
            moduli,
            (rows < row_count) & (outputs < output_count),
        )


@triton.jit
def _load_split(pointers: tl.tensor, low_offset: tl.tensor, mask: tl.tensor) -> tl.tuple:
    return tl.load(pointers, mask, 0.0), tl.load(pointers + low_offset, mask, 0.0)
