"""Five entropies of a spectrum, computed from one copy of its magnitudes."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._utils.types import Array
from ..entropy import CONSTANT_SPECTRUM_TOLERANCE, ENTROPIES, EntropySettings
from .jit import simd_kernel
from .simd import (
    DOUBLE,
    FLOAT,
    INT32,
    INT64,
    LANES,
    REGISTER,
    CodeEmitter,
    Pointer,
    Value,
    Variable,
    aligned_empty,
    log,
    vectorized,
)
from .spectra import Spectra

# Adjacent values increment separate histograms, which avoids store-to-load dependencies.
_HISTOGRAM_COUNT = 4
# The number of values that are binned, or summed in float32, at a time.
_CHUNK_SIZE = 1024
_WIDTH = 2 * REGISTER


def compute_entropies(spectra: Spectra, gains: Array, settings: EntropySettings) -> Array:
    """Return `settings.entropies` in bits, along a new last axis of `spectra.starts`.

    The true magnitudes are the stored ones times `gains`, which has the shape of `starts`.
    """
    height, width = spectra.shape
    bin_count = settings.bin_count
    out = np.empty((spectra.starts.size, len(ENTROPIES)))
    layout = spectra.power, spectra.starts.reshape(-1), height, width, spectra.stride
    buffers = (
        aligned_empty((height * width + LANES,)),
        aligned_empty((_CHUNK_SIZE,), np.int32),
        np.zeros((_HISTOGRAM_COUNT, bin_count + -bin_count % _WIDTH + _WIDTH), np.int32),
    )
    gains = gains.clip(1e-25, 1e25).astype(np.float32).reshape(-1)
    entropy_mask = _build_entropy_mask(*settings.entropies)
    _entropies_kernel(out, *layout, gains, entropy_mask, bin_count, *buffers)
    columns = [ENTROPIES.index(name) for name in settings.entropies]
    return out[:, columns].reshape(*spectra.starts.shape, -1)


def _build_entropy_mask(*names: str) -> int:
    return sum(1 << ENTROPIES.index(name) for name in names)


def _iter_chunks(code: CodeEmitter, size: Value) -> Iterator[tuple[Value, Value]]:
    """Emit a loop, and yield each chunk's start and length."""
    for start in code.range(size, step=_CHUNK_SIZE):
        yield start, (size - start).min(_CHUNK_SIZE)


def _convert_to_bits(nats: Value) -> Value:
    return (nats * (1 / math.log(2))).max(0)


def _emit_extrema(code: CodeEmitter, magnitudes: Pointer, size: Value) -> tuple[Value, Value]:
    """Return the minimum and the maximum, each broadcast to a vector."""
    magnitudes[size] = magnitudes[0].broadcast(LANES)
    low = Variable(magnitudes.vector())
    high = Variable(magnitudes.vector())
    for i in code.range(size, step=LANES):
        low.value = low.value.min(magnitudes.vector(i))
        high.value = high.value.max(magnitudes.vector(i))
    minimum = low.value.reduce(Value.min)
    maximum = high.value.reduce(Value.max)
    return minimum.broadcast(_WIDTH), maximum.broadcast(_WIDTH)


def _emit_histogram_entropy(
    code: CodeEmitter,
    magnitudes: Pointer,
    size: Value,
    scale: Callable[[Value], Value],
    bin_indices: Pointer,
    counts: Pointer,
) -> Value:
    """Return the entropy of the histogram of round(scale(magnitudes)), and reset `counts`."""
    bin_count = counts.stride
    histogram_indices = code.sequence([lane % _HISTOGRAM_COUNT for lane in range(_WIDTH)])
    histogram_offsets = histogram_indices * bin_count.convert("trunc", INT32)
    last_bin = (bin_count - 1).convert("trunc", INT32)
    for start, length in _iter_chunks(code, size):
        for i in code.range(length, step=_WIDTH):
            scaled = scale(magnitudes.vector(start + i, _WIDTH))
            rounded = scaled.call("rint").convert("fptosi", INT32)
            bin_indices[i] = rounded.call("smax", 0).call("umin", last_bin) + histogram_offsets
        unrolled_length = length / 8 * 8
        for stop, first, step in (unrolled_length, 0, 8), (length, unrolled_length, 1):
            for i in code.range(stop, first, step):
                for index in [bin_indices[i + k].convert("zext", INT64) for k in range(step)]:
                    counts[index] += 1
    total = Variable(code.constant(0, lanes=_WIDTH))
    value_count = size.convert("sitofp", FLOAT)
    for i in code.range(bin_count, step=_WIDTH):
        first_counts, *others = (counts.row(h).vector(i, _WIDTH) for h in range(_HISTOGRAM_COUNT))
        probability = sum(others, first_counts).convert("sitofp", FLOAT) / value_count
        total.value -= probability * log(probability)
        for h in range(_HISTOGRAM_COUNT):
            counts.row(h)[i] = first_counts.coerce_operand(0)
    return _convert_to_bits(total.value.sum())


def _emit_log1p(x: Value, factor: Value) -> Value:
    """Return ln(1 + factor·x), corrected for the rounding error of the addition."""
    rounded = x.fma(factor, 1)
    return log(rounded) + x.fma(factor, 1 - rounded).where(rounded < 2, 0)


def _emit_distribution_entropies(
    code: CodeEmitter, magnitudes: Pointer, size: Value, peak: Value
) -> dict[str, Value]:
    """Return the entropies of p = w/Σw for w = A² and w = A, as ln Σw - Σw·ln w / Σw."""
    magnitudes[size] = code.constant(0)
    scale = peak.coerce_operand(1) / peak
    totals = [Variable(code.constant(0, DOUBLE, 0)) for _ in range(4)]
    for start, length in _iter_chunks(code, size):
        chunk_sums = [Variable(peak.coerce_operand(0)) for _ in totals]
        for i in code.range(length, step=_WIDTH):
            x = magnitudes.vector(start + i, _WIDTH) * scale
            x_log_x = x * log(x)
            terms = x * x, x * x_log_x * 2, x, x_log_x
            for chunk_sum, term in zip(chunk_sums, terms, strict=True):
                chunk_sum.value += term
        for total, chunk_sum in zip(totals, chunk_sums, strict=True):
            total.value += chunk_sum.value.sum()

    def emit_entropy(sum_w: Variable, sum_w_log_w: Variable) -> Value:
        log_sum = sum_w.value.broadcast(1).call("log").reduce(Value.max)
        return _convert_to_bits(log_sum - sum_w_log_w.value / sum_w.value)

    return {"power": emit_entropy(*totals[:2]), "magnitude": emit_entropy(*totals[2:])}


def _build_bin_scales(
    low: Value, high: Value, gain: Value, last_bin: Value
) -> dict[str, Callable[[Value], Value]]:
    """Return each histogram entropy's map from magnitudes to [0, last_bin]."""
    linear_step = last_bin / (high - low)
    factor = gain * 255
    log_low = _emit_log1p(low, factor)
    log_step = last_bin / (_emit_log1p(high, factor) - log_low)
    return {
        "histogram": lambda x: (x - low) * linear_step,
        "saturating": lambda x: (x * gain).min(1) * last_bin,
        "log": lambda x: (_emit_log1p(x, factor) - log_low) * log_step,
    }


@vectorized
def _emit_entropies(
    code: CodeEmitter,
    out: Pointer,
    power: Pointer,
    starts: Pointer,
    height: Value,
    width: Value,
    stride: Value,
    gains: Pointer,
    entropy_mask: Value,
    bin_count: Value,
    magnitudes: Pointer,
    bin_indices: Pointer,
    counts: Pointer,
) -> None:
    def is_requested(*names: str) -> Value:
        return (entropy_mask & _build_entropy_mask(*names)) > 0

    size = height * width
    last_bin = (bin_count - 1).convert("sitofp", FLOAT).broadcast(_WIDTH)
    for spectrum in code.range(starts.length):
        for row in code.range(height):  # Each row overwrites the previous row's excess lanes.
            for i in code.range(width, step=REGISTER):
                squares = power.vector(starts[spectrum] + row * stride + i, REGISTER)
                magnitudes[row * width + i] = squares.call("sqrt")
        low, high = _emit_extrema(code, magnitudes, size)
        results = out.row(spectrum)
        results[0] = code.constant(0, DOUBLE, len(ENTROPIES))
        has_range = high.fma(1 - CONSTANT_SPECTRUM_TOLERANCE, -low).reduce(Value.max) > 0
        for name, scale in _build_bin_scales(low, high, gains[spectrum], last_bin).items():
            is_needed = is_requested(name)
            with code.emit_if(is_needed if name == "saturating" else is_needed & has_range):
                results[ENTROPIES.index(name)] = _emit_histogram_entropy(
                    code, magnitudes, size, scale, bin_indices, counts
                )
        with code.emit_if(is_requested("power", "magnitude") & (high.reduce(Value.max) > 0)):
            for name, value in _emit_distribution_entropies(code, magnitudes, size, high).items():
                results[ENTROPIES.index(name)] = value


@simd_kernel
def _entropies_kernel(*arguments: Any) -> None:
    _emit_entropies(*arguments)
