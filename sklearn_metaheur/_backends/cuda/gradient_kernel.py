"""The loss and its gradient by backpropagation, one layer of one tile of rows at a time.

A program takes one candidate and every n-th tile. It owns a scratch table, with one row per
row of a tile and one column per unit, and a partial gradient, so that no atomics are needed.
Barriers separate the phases, whose threads read each other's results.
"""

import triton
import triton.language as tl

from .heads import (
    compute_output_slopes,
    compute_row_losses,
    create_head_state,
    load_targets,
    store_outputs,
    update_head_state,
)
from .layers import (
    apply_activation,
    backpropagate_activation,
    get_bias_offsets,
    get_layer_offset,
    get_weight_offsets,
    load_columns,
)

_CLEAR_BLOCK = tl.constexpr(1024)


@triton.jit
def _get_scratch_pointers(
    scratch: tl.tensor,
    units: tl.tensor,
    block_counts: tl.tuple,
    BLOCKS: tl.constexpr,
    LAYER: tl.constexpr,
    ROWS: tl.constexpr,
) -> tl.tensor:
    """Return the (row, unit) tile that holds the values of `units`, and later their deltas."""
    for i in tl.static_range(LAYER):
        scratch += ROWS * block_counts[i + 1] * BLOCKS[i + 1]
    unit_count = block_counts[LAYER + 1] * BLOCKS[LAYER + 1]
    return scratch + tl.arange(0, ROWS)[:, None] * unit_count + units[None, :]


@triton.jit
def _load_inputs(
    features: tl.tensor,
    scratch: tl.tensor,
    rows: tl.tensor,
    inputs: tl.tensor,
    block_counts: tl.tuple,
    BLOCKS: tl.constexpr,
    LAYER: tl.constexpr,
) -> tl.tensor:
    if LAYER == 0:
        values = load_columns(features, block_counts[0] * BLOCKS[0], rows, inputs)
    else:
        values = tl.load(
            _get_scratch_pointers(scratch, inputs, block_counts, BLOCKS, LAYER - 1, rows.shape[0])
        )
    return values


@triton.jit
def _propagate_forward(
    features: tl.tensor,
    scratch: tl.tensor,
    rows: tl.tensor,
    parameters: tl.tensor,
    block_counts: tl.tuple,
    BLOCKS: tl.constexpr,
    LAYER: tl.constexpr,
    ACTIVATION: tl.constexpr,
) -> None:
    for unit_block in range(block_counts[LAYER + 1]):
        units = unit_block * BLOCKS[LAYER + 1] + tl.arange(0, BLOCKS[LAYER + 1])
        sums = tl.zeros((rows.shape[0], units.shape[0]), tl.float32)
        for input_block in range(block_counts[LAYER]):
            inputs = input_block * BLOCKS[LAYER] + tl.arange(0, BLOCKS[LAYER])
            values = _load_inputs(features, scratch, rows, inputs, block_counts, BLOCKS, LAYER)
            offsets = get_weight_offsets(
                inputs[:, None], units[None, :], block_counts, BLOCKS, LAYER
            )
            sums += tl.dot(values, tl.load(parameters + offsets), input_precision="tf32x3")
        sums += tl.load(parameters + get_bias_offsets(units, block_counts, BLOCKS, LAYER))[None, :]
        if len(block_counts) > LAYER + 2:
            sums = apply_activation(sums, ACTIVATION)
        tl.store(
            _get_scratch_pointers(scratch, units, block_counts, BLOCKS, LAYER, rows.shape[0]), sums
        )
    tl.debug_barrier()


@triton.jit
def _propagate_backward(
    gradient: tl.tensor,
    features: tl.tensor,
    scratch: tl.tensor,
    rows: tl.tensor,
    parameters: tl.tensor,
    block_counts: tl.tuple,
    BLOCKS: tl.constexpr,
    LAYER: tl.constexpr,
    ACTIVATION: tl.constexpr,
) -> None:
    """Add a layer's gradient, and replace its hidden inputs with their deltas."""
    ROWS: tl.constexpr = rows.shape[0]
    for input_block in range(block_counts[LAYER]):
        inputs = input_block * BLOCKS[LAYER] + tl.arange(0, BLOCKS[LAYER])
        values = _load_inputs(features, scratch, rows, inputs, block_counts, BLOCKS, LAYER)
        input_deltas = tl.zeros_like(values)
        for unit_block in range(block_counts[LAYER + 1]):
            units = unit_block * BLOCKS[LAYER + 1] + tl.arange(0, BLOCKS[LAYER + 1])
            deltas = tl.load(
                _get_scratch_pointers(scratch, units, block_counts, BLOCKS, LAYER, ROWS)
            )
            offsets = get_weight_offsets(
                inputs[None, :], units[:, None], block_counts, BLOCKS, LAYER
            )
            products = tl.dot(tl.trans(deltas), values, input_precision="tf32x3")
            _add_in_place(gradient + offsets, products)
            if input_block == 0:
                biases = get_bias_offsets(units, block_counts, BLOCKS, LAYER)
                _add_in_place(gradient + biases, tl.sum(deltas, 0))
            if LAYER > 0:
                input_deltas += tl.dot(
                    deltas, tl.load(parameters + offsets), input_precision="tf32x3"
                )
        if LAYER > 0:
            input_deltas = backpropagate_activation(values, input_deltas, ACTIVATION)
            tl.debug_barrier()
            tl.store(
                _get_scratch_pointers(scratch, inputs, block_counts, BLOCKS, LAYER - 1, ROWS),
                input_deltas,
            )
    tl.debug_barrier()


@triton.jit
def _add_in_place(pointers: tl.tensor, values: tl.tensor) -> None:
    totals = tl.load(pointers) + values
    tl.debug_barrier()  # Several warps may load an element that one of them stores.
    tl.store(pointers, totals)


@triton.jit(do_not_specialize=["start_row", "stop_row", "gap_stride", "scratch_size"])
def compute_layerwise_losses(
    partial_losses: tl.tensor,
    out: tl.tensor,
    partial_gradients: tl.tensor,
    scratch: tl.tensor,
    data: tl.tuple,
    parameters: tl.tensor,
    gaps: tl.tensor,
    gap_stride: tl.tensor,
    start_row: tl.tensor,
    stop_row: tl.tensor,
    scratch_size: tl.tensor,
    output_count: tl.tensor,
    block_counts: tl.tuple,
    BLOCKS: tl.constexpr,
    ACTIVATION: tl.constexpr,
    OUTPUT: tl.constexpr,
    LOSS: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Write `partial_losses`, and `out` and `partial_gradients` unless they are None.

    `gaps` holds, per candidate, the first row to omit and the number of rows to omit.
    """
    DEPTH: tl.constexpr = len(block_counts) - 1
    features, targets, row_weights = data
    candidate = tl.program_id(1)
    program = candidate.to(tl.int64) * tl.num_programs(0) + tl.program_id(0)
    parameter_count = get_layer_offset(block_counts, BLOCKS, DEPTH)
    parameters += candidate * parameter_count
    scratch += program * scratch_size * ROWS
    if partial_gradients is not None:
        gradient = partial_gradients + program * parameter_count
        for start in range(0, parameter_count, _CLEAR_BLOCK):
            offsets = start + tl.arange(0, _CLEAR_BLOCK)
            tl.store(gradient + offsets, 0.0, offsets < parameter_count)
    gap_start = tl.load(gaps + candidate * gap_stride)
    gap_size = tl.load(gaps + candidate * gap_stride + 1)
    stop = stop_row - gap_size
    totals = tl.zeros((ROWS,), tl.float32)
    for first in range(start_row + tl.program_id(0) * ROWS, stop, tl.num_programs(0) * ROWS):
        positions = first + tl.arange(0, ROWS)
        rows = tl.minimum(positions, stop - 1)
        rows += tl.where(rows >= gap_start, gap_size, 0)
        weights = tl.load(row_weights + rows, positions < stop, 0.0)
        for layer in tl.static_range(DEPTH):
            _propagate_forward(
                features, scratch, rows, parameters, block_counts, BLOCKS, layer, ACTIVATION
            )
        state = create_head_state(ROWS)
        for block in range(block_counts[DEPTH]):
            outputs = block * BLOCKS[DEPTH] + tl.arange(0, BLOCKS[DEPTH])
            z = _load_inputs(features, scratch, rows, outputs, block_counts, BLOCKS, DEPTH)
            if out is not None:
                store_outputs(out, z, candidate, positions, outputs, stop, output_count)
            expected = load_targets(targets, rows, outputs, output_count, OUTPUT)
            state = update_head_state(state, z, expected, outputs, output_count, OUTPUT, LOSS)
        totals += compute_row_losses(state, OUTPUT, LOSS) * weights
        if partial_gradients is not None:
            for block in range(block_counts[DEPTH]):
                outputs = block * BLOCKS[DEPTH] + tl.arange(0, BLOCKS[DEPTH])
                pointers = _get_scratch_pointers(
                    scratch, outputs, block_counts, BLOCKS, DEPTH - 1, ROWS
                )
                expected = load_targets(targets, rows, outputs, output_count, OUTPUT)
                slopes = compute_output_slopes(
                    state, tl.load(pointers), expected, output_count, OUTPUT, LOSS
                )
                deltas = tl.where(outputs[None, :] < output_count, slopes * weights[:, None], 0.0)
                tl.debug_barrier()
                tl.store(pointers, deltas)
            tl.debug_barrier()
            for layer in tl.static_range(DEPTH - 1, -1, -1):
                _propagate_backward(
                    gradient,
                    features,
                    scratch,
                    rows,
                    parameters,
                    block_counts,
                    BLOCKS,
                    layer,
                    ACTIVATION,
                )
        tl.debug_barrier()
    tl.store(partial_losses + program, tl.sum(totals))
