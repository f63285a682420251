"""A 16-bit first layer, for CPUs that multiply pairs of int16.

Features share one scale, and so do a candidate's first-layer weights. The scales keep the
exact int32 sums from overflowing, by the Cauchy-Schwarz inequality.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from .jit import tile_kernel
from .layers import Layer, SumsEmitter
from .loss_kernel import FirstLayer
from .simd import (
    FLOAT,
    HAS_PAIR_MULTIPLY,
    INT32,
    LANES,
    REGISTER,
    CodeEmitter,
    Pointer,
    Value,
    aligned_empty,
    emit_matmul,
)

_MAX_INT16 = 32767
# Converting the sums costs what 6 features save, and quantizing the weights and rescoring
# what about 400 further values do.
_BREAK_EVEN_FEATURE_COUNT = 6
_MIN_SAVED_VALUES = 400
# The largest quantization step, as a fraction of every column's mean absolute value.
_MAX_RELATIVE_STEP = 2e-3
# AVX2 has no registers for a third unit beside the products.
_BLOCK_SIZE = 2 if REGISTER == 8 else 3


class QuantizedFeatures(NamedTuple):
    """Tiles of int32 words, each holding two consecutive features of a row."""

    pairs: Array
    #: The value of one integer step.
    step: float
    #: The largest weight, in integer steps, that cannot overflow a sum.
    max_weight: float


#: Stands for features that stay in float32.
NOT_QUANTIZED = QuantizedFeatures(np.empty((0, 0, LANES), np.int32), 1.0, 1.0)


def quantize_features(features: Array, row_count: int) -> QuantizedFeatures:
    """Return `NOT_QUANTIZED` where 16 bits gain nothing, or a column's tails need more."""
    tile_count, feature_count, _ = features.shape
    saved_values = row_count * (feature_count - _BREAK_EVEN_FEATURE_COUNT)
    if not HAS_PAIR_MULTIPLY or saved_values < _MIN_SAVED_VALUES:
        return NOT_QUANTIZED
    absolute_sums = np.zeros(feature_count)
    step = _measure_features(absolute_sums, features) / _MAX_INT16
    if not 0 < step < _MAX_RELATIVE_STEP * absolute_sums.min() / row_count:
        return NOT_QUANTIZED
    pairs = aligned_empty((tile_count, (feature_count + 1) // 2, LANES), np.int32)
    _pack_pairs(pairs, features, np.float32(1 / step))
    # A rounded row has a norm of at most 32767 + √n / 2, and a unit's weights max_weight·√n.
    root = math.sqrt(feature_count)
    max_weight = min(_MAX_INT16, 2**31 // ((_MAX_INT16 + root) * root))
    return QuantizedFeatures(pairs, step, float(max_weight - 1))


@tile_kernel
def _measure_features(absolute_sums: Array, features: Array) -> float:
    """Add up each column's absolute values, and return the largest norm of a row."""
    largest = np.float32(0)
    squares = np.empty(LANES, np.float32)
    for tile in range(len(features)):
        for lane in range(LANES):
            squares[lane] = 0
        for j in range(len(absolute_sums)):
            total = np.float32(0)
            for lane in range(LANES):
                squares[lane] += features[tile, j, lane] * features[tile, j, lane]
                total += abs(features[tile, j, lane])
            absolute_sums[j] += total
        for lane in range(LANES):
            largest = max(largest, squares[lane])
    return math.sqrt(largest) * 1.0001  # covers the rounding of the squares


@tile_kernel
def _pack_pairs(pairs: Array, features: Array, factor: np.float32) -> None:
    last = features.shape[1] - 1
    for tile in range(len(pairs)):
        for k in range(pairs.shape[1]):
            second = min(2 * k + 1, last)
            second_factor = factor if 2 * k < last else np.float32(0)
            for lane in range(LANES):
                low = np.int32(np.rint(features[tile, 2 * k, lane] * factor))
                high = np.int32(np.rint(features[tile, second, lane] * second_factor))
                pairs[tile, k, lane] = (low & 0xFFFF) | (high << 16)


@tile_kernel
def quantize_weights(
    weights: Array, scales: Array, population: Array, widths: Array, step: float, max_weight: float
) -> None:
    """Fill `weights` with the active first-layer weights, and `scales` with their sums' steps."""
    bits = population.view(np.int32)
    for i in range(len(weights)):
        active_count = widths[0, 0] * widths[min(i, len(widths) - 1), 1]
        peak_bits = np.int32(0x0D800000)  # of 2**-100; magnitudes order as their bits do
        for j in range(active_count):
            peak_bits = max(peak_bits, np.int32(bits[i, j] & 0x7FFFFFFF))
        factor = np.float32(max_weight / np.int32(peak_bits).view(np.float32))
        for j in range(active_count):
            weights[i, j] = np.int32(np.rint(population[i, j] * factor))
        scales[i] = step / factor


def make_quantized_layer(
    code: CodeEmitter, pairs: Pointer, weights: Pointer, scales: Pointer
) -> FirstLayer:
    """Return the first layer on the results of `quantize_features` and `quantize_weights`."""

    def make_sums(candidate: Value, layer: Layer, tile: Value) -> SumsEmitter:
        def emit_sums(first: Value, count: int) -> list[Value]:
            # With an odd fan-in, the last pair's second weight meets a feature of zero.
            totals = emit_matmul(
                code,
                [code.constant(0, INT32)] * count,
                weights.row(candidate) + first * layer.fan_in,
                layer.fan_in,
                pairs.row(tile),
                pairs.stride / LANES,
                depth_stride=2,
            )
            return [
                total.convert("sitofp", FLOAT).fma(scales[candidate], layer.biases[first + i])
                for i, total in enumerate(totals)
            ]

        return emit_sums

    return FirstLayer(pairs.length > 0, make_sums, _BLOCK_SIZE)
