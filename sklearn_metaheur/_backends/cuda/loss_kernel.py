"""The fused loss kernel: from features to loss, with every hidden value in registers.

A program takes one tile of rows and a group of candidates. It writes one partial loss per
candidate, which therefore depends neither on the group nor on the order of the programs.
"""

import triton
import triton.language as tl

from .arithmetic import multiply_split, split_values
from .heads import (
    compute_row_losses,
    create_head_state,
    load_targets,
    store_outputs,
    update_head_state,
)
from .layers import (
    apply_activation,
    get_bias_offsets,
    get_layer_offset,
    get_weight_offsets,
    load_columns,
)

#: The largest number of candidates per program.
MAX_GROUP_SIZE = tl.constexpr(32)


@triton.jit
def _compute_sums(
    features: tl.tensor,
    rows: tl.tensor,
    units: tl.tensor,
    network: tl.tuple,
    block_counts: tl.tuple,
    BLOCKS: tl.constexpr,
    LAYER: tl.constexpr,
    ACTIVATION: tl.constexpr,
    USES_SPLIT: tl.constexpr,
) -> tl.tensor:
    """Return the weighted sums of one block of `units`, recursing into the previous layers."""
    parameters, split_weights, split_scale = network
    sums = tl.zeros((rows.shape[0], units.shape[0]), tl.float32)
    for block in range(block_counts[LAYER]):
        inputs = block * BLOCKS[LAYER] + tl.arange(0, BLOCKS[LAYER])
        if LAYER == 0:
            values = load_columns(features, block_counts[0] * BLOCKS[0], rows, inputs)
        else:
            values = _compute_sums(
                features,
                rows,
                inputs,
                network,
                block_counts,
                BLOCKS,
                LAYER - 1,
                ACTIVATION,
                USES_SPLIT,
            )
            values = apply_activation(values, ACTIVATION)
        offsets = get_weight_offsets(inputs[:, None], units[None, :], block_counts, BLOCKS, LAYER)
        if units.shape[0] == 1:
            weights = tl.load(
                parameters + get_weight_offsets(inputs, 0, block_counts, BLOCKS, LAYER)
            )
            sums += tl.sum(values * weights[None, :], 1)[:, None]
        elif LAYER == 0 and USES_SPLIT:
            low_weights = split_weights + get_bias_offsets(0, block_counts, BLOCKS, 0)
            parts = tl.load(split_weights + offsets), tl.load(low_weights + offsets)
            products = multiply_split(split_values(values), parts, tl.zeros_like(sums))
            sums += products * tl.load(split_scale)
        else:
            sums += tl.dot(values, tl.load(parameters + offsets), input_precision="tf32x3")
    biases = tl.load(parameters + get_bias_offsets(units, block_counts, BLOCKS, LAYER))
    return sums + biases[None, :]


@triton.jit(do_not_specialize=["start_row", "stop_row", "candidate_count", "group_size"])
def compute_fused_losses(
    partial_losses: tl.tensor,
    out: tl.tensor,
    data: tl.tuple,
    parameters: tl.tensor,
    split_weights: tl.tensor,
    split_scales: tl.tensor,
    start_row: tl.tensor,
    stop_row: tl.tensor,
    candidate_count: tl.tensor,
    group_size: tl.tensor,
    output_count: tl.tensor,
    block_counts: tl.tuple,
    BLOCKS: tl.constexpr,
    ACTIVATION: tl.constexpr,
    OUTPUT: tl.constexpr,
    LOSS: tl.constexpr,
    ROWS: tl.constexpr,
    OUTPUT_BLOCK: tl.constexpr,
    USES_SPLIT: tl.constexpr,
) -> None:
    """Write `partial_losses` as (candidate, tile), and the last layer to any `out`."""
    DEPTH: tl.constexpr = len(block_counts) - 1
    features, targets, row_weights = data
    tile = tl.program_id(0)
    first_candidate = tl.program_id(1) * group_size
    count = tl.minimum(group_size, candidate_count - first_candidate)
    positions = start_row + tile * ROWS + tl.arange(0, ROWS)
    rows = tl.minimum(positions, stop_row - 1)
    weights = tl.load(row_weights + positions, positions < stop_row, 0.0)
    group = tl.arange(0, MAX_GROUP_SIZE)
    totals = tl.zeros((MAX_GROUP_SIZE,), tl.float32)
    # This loop stores no loss, so that the compiler can hoist the loads of the rows out of it.
    for i in range(count):
        candidate = first_candidate + i
        network = (
            parameters + candidate * get_layer_offset(block_counts, BLOCKS, DEPTH),
            split_weights + candidate * 2 * get_bias_offsets(0, block_counts, BLOCKS, 0),
            split_scales + candidate,
        )
        state = create_head_state(ROWS)
        for block in range(block_counts[DEPTH]):
            outputs = block * OUTPUT_BLOCK + tl.arange(0, OUTPUT_BLOCK)
            z = _compute_sums(
                features,
                rows,
                outputs,
                network,
                block_counts,
                BLOCKS,
                DEPTH - 1,
                ACTIVATION,
                USES_SPLIT,
            )
            if out is not None:
                store_outputs(out, z, candidate, positions, outputs, stop_row, output_count)
            expected = load_targets(targets, rows, outputs, output_count, OUTPUT)
            state = update_head_state(state, z, expected, outputs, output_count, OUTPUT, LOSS)
        total = tl.sum(compute_row_losses(state, OUTPUT, LOSS) * weights)
        totals = tl.where(group == i, total, totals)
    offsets = (first_candidate + group) * tl.num_programs(0) + tile
    tl.store(partial_losses + offsets, totals, group < count)


@triton.jit(do_not_specialize=["part_count"])
def sum_partial_losses(
    losses: tl.tensor, partial_losses: tl.tensor, part_count: tl.tensor, BLOCK: tl.constexpr
) -> None:
    """Sum each candidate's partial losses in float64. NaN becomes +inf."""
    candidate = tl.program_id(0)
    totals = tl.zeros((BLOCK,), tl.float64)
    for start in range(0, part_count, BLOCK):
        parts = start + tl.arange(0, BLOCK)
        totals += tl.load(partial_losses + candidate * part_count + parts, parts < part_count, 0.0)
    total = tl.sum(totals)
    tl.store(losses + candidate, tl.where(total == total, total, float("inf")))
