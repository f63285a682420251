"""Device code for dense layers, which the loss and the gradient kernels share.

Layer i maps `block_counts[i]` blocks of `BLOCKS[i]` inputs to the blocks of index i + 1.
`parameters` points to one candidate in the layout of `parameters.PaddedLayout`.
"""

import math

import triton
import triton.language as tl

from ..loss import MAX_ACTIVATION

_MAX_ACTIVATION = tl.constexpr(MAX_ACTIVATION)
_LOG2_E = tl.constexpr(math.log2(math.e))


@triton.jit
def compute_logistic(z: tl.tensor) -> tl.tensor:
    """Return 1 / (1 + exp(-z)), with two special-function instructions and no range checks."""
    root = tl.rsqrt(1 + tl.exp2(z * -_LOG2_E))
    return root * root


@triton.jit
def apply_activation(z: tl.tensor, ACTIVATION: tl.constexpr) -> tl.tensor:
    """Apply an entry of `ACTIVATIONS`. NaN propagates."""
    if ACTIVATION == "logistic":
        values = compute_logistic(z)
    elif ACTIVATION == "tanh":
        power = tl.exp2(tl.abs(z) * (-2 * _LOG2_E))
        values = tl.where(z < 0, power - 1, 1 - power) / (1 + power)
    else:
        values = tl.maximum(
            z, 0.0 if ACTIVATION == "relu" else -_MAX_ACTIVATION, tl.PropagateNan.ALL
        )
        values = tl.minimum(values, _MAX_ACTIVATION, tl.PropagateNan.ALL)
    return values


@triton.jit
def backpropagate_activation(
    values: tl.tensor, deltas: tl.tensor, ACTIVATION: tl.constexpr
) -> tl.tensor:
    """Multiply `deltas` by the activation's derivative, given its `values`."""
    if ACTIVATION == "logistic":
        deltas = deltas * values * (1 - values)
    elif ACTIVATION == "tanh":
        deltas = deltas * (1 - values * values)
    elif ACTIVATION == "relu":
        deltas = tl.where(values > 0, deltas, 0.0)
    return deltas


@triton.jit
def get_layer_offset(
    block_counts: tl.tuple, BLOCKS: tl.constexpr, LAYER: tl.constexpr
) -> tl.tensor:
    """Return the number of parameters in the layers before `LAYER`."""
    offset = 0
    for i in tl.static_range(LAYER):
        offset += (block_counts[i] * BLOCKS[i] + 1) * block_counts[i + 1] * BLOCKS[i + 1]
    return offset


@triton.jit
def get_weight_offsets(
    inputs: tl.tensor,
    units: tl.tensor,
    block_counts: tl.tuple,
    BLOCKS: tl.constexpr,
    LAYER: tl.constexpr,
) -> tl.tensor:
    """Return the offsets of the weights from `inputs` to `units`, which are broadcast."""
    fan_in = block_counts[LAYER] * BLOCKS[LAYER]
    return get_layer_offset(block_counts, BLOCKS, LAYER) + units * fan_in + inputs


@triton.jit
def get_bias_offsets(
    units: tl.tensor, block_counts: tl.tuple, BLOCKS: tl.constexpr, LAYER: tl.constexpr
) -> tl.tensor:
    """Return the offsets of the biases of `units`."""
    unit_count = block_counts[LAYER + 1] * BLOCKS[LAYER + 1]
    return get_weight_offsets(units, unit_count, block_counts, BLOCKS, LAYER)


@triton.jit
def load_columns(
    table: tl.tensor, column_count: tl.tensor, rows: tl.tensor, columns: tl.tensor
) -> tl.tensor:
    """Load a tile of a row-major table."""
    return tl.load(table + rows[:, None].to(tl.int64) * column_count + columns[None, :])
