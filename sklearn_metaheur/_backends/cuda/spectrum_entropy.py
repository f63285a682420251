"""The five entropies of a spectrum. One program reads one spectrum, in a fixed order."""

import math

import torch
import triton
import triton.language as tl

from ..entropy import CONSTANT_SPECTRUM_TOLERANCE, EntropySettings
from . import runtime

_TOLERANCE = tl.constexpr(CONSTANT_SPECTRUM_TOLERANCE)
_BITS_PER_NAT = tl.constexpr(1 / math.log(2))
# Adding this to a smaller float32 rounds it to the nearest integer, with ties to even.
_ROUNDING_OFFSET = tl.constexpr(2.0**23)
# Up to this many bins are counted on chip. More use integer atomics, which are also exact.
_LOCAL_BIN_COUNT = tl.constexpr(256)
_TILE_SIZE = 2048
_OPTIONS = {"num_warps": 4}


def compute_entropies(
    spectra: torch.Tensor, gains: torch.Tensor, settings: EntropySettings
) -> torch.Tensor:
    """Return `settings.entropies` in bits, as (group, spectrum, entropy).

    `spectra` holds magnitudes as (group, spectrum, row, column), with contiguous rows. The true
    magnitudes are these times the group's entry in `gains`.
    """
    group_count, group_size, row_count, column_count = spectra.shape
    device = spectra.device
    shape = len(settings.entropies), group_count, group_size
    out = torch.empty(shape, dtype=torch.float64, device=device)
    gains = gains.clip(1e-25, 1e25).float()
    uses_atomics = settings.bin_count > _LOCAL_BIN_COUNT.value
    count_bytes = 4 * group_size * settings.bin_count * uses_atomics
    tile_columns = 256 if column_count > 128 else 32
    for results, name in zip(out, settings.entropies, strict=True):
        for groups in runtime.iter_chunks(group_count, count_bytes, runtime.WORKSPACE_BYTES):
            program_count = (groups.stop - groups.start) * group_size
            counts = None
            if uses_atomics:
                counts = torch.zeros(
                    (program_count, settings.bin_count), dtype=torch.int32, device=device
                )
            _compute_entropy_kernel[(program_count,)](
                results[groups],
                spectra[groups],
                gains[groups],
                counts,
                *spectra.stride()[:3],
                group_size,
                row_count,
                column_count,
                settings.bin_count,
                ENTROPY=name,
                ROWS=_TILE_SIZE // tile_columns,
                COLUMNS=tile_columns,
                enable_fp_fusion=False,  # Ties between two bins must round as on the CPU.
                **_OPTIONS,
            )
    return out.permute(1, 2, 0)


@triton.jit
def _load_tile(
    spectrum: tl.tuple, tile: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> tl.tuple:
    """Return a tile's magnitudes, which are 0 outside the spectrum, and its mask."""
    pointer, row_stride, row_count, column_count = spectrum
    tiles_per_row = tl.cdiv(column_count, COLUMNS)
    rows = tile // tiles_per_row * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tile % tiles_per_row * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    mask = (rows < row_count) & (columns < column_count)
    return tl.load(pointer + rows.to(tl.int64) * row_stride + columns, mask, 0.0), mask


@triton.jit
def _compute_log1p(x: tl.tensor) -> tl.tensor:
    """Return ln(1 + x), corrected for the rounding error of the addition."""
    rounded = 1 + x
    return tl.log(rounded) + tl.where(rounded < 2, x - (rounded - 1), 0.0)


@triton.jit
def _multiply_by_log(x: tl.tensor) -> tl.tensor:
    return x * tl.log(tl.maximum(x, 1e-37))


@triton.jit
def _map_magnitudes(magnitudes: tl.tensor, gain: tl.tensor, ENTROPY: tl.constexpr) -> tl.tensor:
    """Return the values that a histogram entropy bins."""
    if ENTROPY == "log":
        magnitudes = _compute_log1p(magnitudes * (gain * 255))
    elif ENTROPY == "saturating":
        magnitudes = tl.minimum(magnitudes * gain, 1.0)
    return magnitudes


@triton.jit(
    do_not_specialize=["group_size", "row_count", "bin_count"],
    do_not_specialize_on_alignment=["out", "gains"],
)
def _compute_entropy_kernel(
    out: tl.tensor,
    spectra: tl.tensor,
    gains: tl.tensor,
    counts: tl.tensor,
    group_stride: tl.tensor,
    spectrum_stride: tl.tensor,
    row_stride: tl.tensor,
    group_size: tl.tensor,
    row_count: tl.tensor,
    column_count: tl.tensor,
    bin_count: tl.tensor,
    ENTROPY: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    program = tl.program_id(0).to(tl.int64)
    group = program // group_size
    pointer = spectra + group * group_stride + program % group_size * spectrum_stride
    spectrum = pointer, row_stride, row_count, column_count
    tile_count = tl.cdiv(row_count, ROWS) * tl.cdiv(column_count, COLUMNS)
    lows = tl.full((ROWS, COLUMNS), float("inf"), tl.float32)
    highs = tl.zeros((ROWS, COLUMNS), tl.float32)
    for tile in range(tile_count):
        magnitudes, mask = _load_tile(spectrum, tile, ROWS, COLUMNS)
        lows = tl.minimum(lows, tl.where(mask, magnitudes, float("inf")))
        highs = tl.maximum(highs, magnitudes)
    low = tl.min(lows)
    high = tl.max(highs)
    nats = tl.zeros((), tl.float64)
    if ENTROPY == "power" or ENTROPY == "magnitude":
        if high > 0:
            nats = _compute_distribution_entropy(spectrum, tile_count, high, ENTROPY, ROWS, COLUMNS)
    else:
        if ENTROPY == "saturating":
            low = tl.zeros_like(low)
            high = low + float("inf")
        if high * (1 - _TOLERANCE) > low:
            nats = _compute_histogram_entropy(
                spectrum,
                tile_count,
                low,
                high,
                tl.load(gains + group),
                counts,
                bin_count,
                ENTROPY,
                ROWS,
                COLUMNS,
            )
    tl.store(out + program, tl.maximum(nats, 0.0) * _BITS_PER_NAT)


@triton.jit
def _compute_distribution_entropy(
    spectrum: tl.tuple,
    tile_count: tl.tensor,
    peak: tl.tensor,
    ENTROPY: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """Return the entropy of p = w/Σw, as ln Σw - Σw·ln w / Σw."""
    totals = tl.zeros((ROWS,), tl.float64)
    log_totals = tl.zeros((ROWS,), tl.float64)
    for tile in range(tile_count):
        magnitudes, _ = _load_tile(spectrum, tile, ROWS, COLUMNS)
        weights = magnitudes / peak
        if ENTROPY == "power":
            weights *= weights
        totals += tl.sum(weights, 1)
        log_totals += tl.sum(_multiply_by_log(weights), 1)
    total = tl.sum(totals)
    return tl.log(total) - tl.sum(log_totals) / total


@triton.jit
def _compute_histogram_entropy(
    spectrum: tl.tuple,
    tile_count: tl.tensor,
    low: tl.tensor,
    high: tl.tensor,
    gain: tl.tensor,
    counts: tl.tensor,
    bin_count: tl.tensor,
    ENTROPY: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """Return the entropy of the histogram between the mapped `low` and `high`."""
    _, _, row_count, column_count = spectrum
    last_bin = (bin_count - 1).to(tl.float32)
    origin = _map_magnitudes(low, gain, ENTROPY)
    step = tl.div_rn(last_bin, _map_magnitudes(high, gain, ENTROPY) - origin)
    first_count = tl.program_id(0).to(tl.int64) * bin_count
    local_counts = tl.zeros((_LOCAL_BIN_COUNT,), tl.int32)
    for tile in range(tile_count):
        magnitudes, mask = _load_tile(spectrum, tile, ROWS, COLUMNS)
        scaled = (_map_magnitudes(magnitudes, gain, ENTROPY) - origin) * step
        rounded = tl.minimum(tl.maximum(scaled, 0.0), last_bin) + _ROUNDING_OFFSET
        bins = rounded.to(tl.int32, bitcast=True) & 0xFFFF
        if counts is None:
            local_counts += tl.histogram(tl.reshape(bins, (ROWS * COLUMNS,)), _LOCAL_BIN_COUNT)
        else:
            tl.atomic_add(counts + first_count + bins, 1, mask, sem="relaxed")
    value_count = row_count * column_count
    bin_indices = tl.arange(0, _LOCAL_BIN_COUNT)
    if counts is None:
        # The zeros outside the spectrum were counted in the first bin.
        local_counts -= tl.where(bin_indices == 0, tile_count * ROWS * COLUMNS - value_count, 0)
        terms = _multiply_by_log(local_counts.to(tl.float64) / value_count)
    else:
        tl.debug_barrier()
        terms = tl.zeros((_LOCAL_BIN_COUNT,), tl.float64)
        for start in range(0, bin_count, _LOCAL_BIN_COUNT):
            block = tl.load(
                counts + first_count + start + bin_indices,
                start + bin_indices < bin_count,
                0,
                volatile=True,
            )
            terms += _multiply_by_log(block.to(tl.float64) / value_count)
    return -tl.sum(terms)
