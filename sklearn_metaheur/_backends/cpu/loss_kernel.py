"""The loss of a whole population of networks, in one compiled pass over the rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .heads import emit_weighted_loss
from .jit import simd_kernel
from .layers import Layer, SumsEmitter, emit_layer, load_layer, make_float_sums
from .simd import BLOCK, INT64, LANES, CodeEmitter, Pointer, Value, Variable, vectorized

#: Tiles that pass through a layer together, which lets the CPU overlap their work. The gradient
#: kernel sums their products in registers.
SPAN = 256 // LANES
# All candidates visit this many packed values before the next ones are read from memory.
_CACHED_VALUES = 2**15


class LossArguments(NamedTuple):
    """The arguments of `add_population_losses`, as symbols."""

    #: Float64 totals, to which each candidate's weighted loss is added.
    losses: Pointer
    population: Pointer
    #: `Layout.compute_widths` of the population.
    widths: Pointer
    #: Empty, or per candidate the total above which it scores infinity.
    cutoffs: Pointer
    #: Empty, or receives the last layer's sums as (candidate, tile, output, lane).
    outputs: Pointer
    features: Pointer
    labels: Pointer
    table: Pointer
    activation: Value
    head: Value
    #: Two rows of SPAN·LANES·(widest layer) values.
    scratch: Pointer


class FirstLayer(NamedTuple):
    """Another way to compute the first layer, where `is_enabled` holds."""

    is_enabled: Value
    #: Takes a candidate, its layer and a tile.
    make_sums: Callable[[Value, Layer, Value], SumsEmitter]
    block_size: int


def _emit_forward_pass(
    code: CodeEmitter,
    arguments: LossArguments,
    candidate: Value,
    widths: Pointer,
    first_tile: Value,
    tile_count: Value,
    is_approximate: bool,
    first_layer: FirstLayer | None,
) -> Pointer:
    """Pass some tiles through one network, and return the last layer's sums."""
    table = arguments.table
    scratch = arguments.scratch
    genes = arguments.population.row(candidate)
    last = table.length - 1
    output_layer = load_layer(genes, table, widths, last)
    # A single output unit is computed along with the layer before it.
    can_fuse = (last > 0) & output_layer.unit_count.equals(1)
    layer_count = last.where(can_fuse, table.length)

    def emit_tiles(index: Value, make_sums: Callable[..., SumsEmitter], block_size: int) -> None:
        layer = load_layer(genes, table, widths, index)
        is_fused = can_fuse & index.equals(last - 1)
        activation = arguments.activation.where(index < last, -1)
        stride = output_layer.unit_count.where(is_fused, layer.unit_count) * LANES
        for tile in code.range(tile_count):
            out = scratch.row(index & 1) + tile * stride
            sums = make_sums(index, layer, tile)
            fused = is_fused, output_layer
            emit_layer(
                code, out, layer.unit_count, sums, activation, fused, block_size, is_approximate
            )

    def make_default_sums(index: Value, layer: Layer, tile: Value) -> SumsEmitter:
        hidden = scratch.row((index + 1) & 1) + tile * layer.input_count * LANES
        inputs = arguments.features.row(first_tile + tile).where(index.equals(0), hidden)
        return make_float_sums(code, layer, inputs)

    start = last.coerce_operand(0)
    if first_layer is not None:
        with code.emit_if(first_layer.is_enabled):
            emit_tiles(
                start,
                lambda _, layer, tile: first_layer.make_sums(candidate, layer, first_tile + tile),
                first_layer.block_size,
            )
        start = first_layer.is_enabled.convert("zext", INT64)
    for index in code.range(layer_count, start=start):
        emit_tiles(index, make_default_sums, BLOCK)
    return scratch.row((layer_count - 1) & 1)


def emit_population_losses(
    code: CodeEmitter,
    arguments: LossArguments,
    is_approximate: bool = False,
    first_layer: FirstLayer | None = None,
) -> None:
    """Emit the loops over chunks of tiles, candidates and spans of tiles."""
    losses = arguments.losses
    features = arguments.features
    chunk = (code.constant(_CACHED_VALUES // SPAN, INT64, 0) / features.stride.max(1) + 1) * SPAN
    for chunk_start in code.range(features.length, step=chunk):
        chunk_end = features.length.min(chunk_start + chunk)
        for candidate in code.range(losses.length):
            widths = arguments.widths.row(candidate.min(arguments.widths.length - 1))
            output_count = widths[arguments.table.length]
            total = Variable(losses[candidate])
            cutoff = Variable(total.value.coerce_operand(np.finfo(float).max))
            with code.emit_if(arguments.cutoffs.length > 0):
                cutoff.value = cutoff.value.min(arguments.cutoffs[candidate])
            for tile in code.range(chunk_end, start=chunk_start, step=SPAN):
                with code.emit_if(total.value <= cutoff.value):
                    count = (chunk_end - tile).min(SPAN)
                    sums = _emit_forward_pass(
                        code, arguments, candidate, widths, tile, count, is_approximate, first_layer
                    )
                    total.value += emit_weighted_loss(
                        code, arguments.head, sums, output_count, arguments.labels.row(tile), count
                    )
                    with code.emit_if(arguments.outputs.length > 0):
                        out = arguments.outputs.row(candidate) + tile * output_count * LANES
                        for i in code.range(count * output_count * LANES, step=LANES):
                            out[i] = sums.vector(i)
            losses[candidate] = total.value.where(total.value <= cutoff.value, np.inf)


@vectorized
def emit_float_losses(code: CodeEmitter, *symbols: Any) -> None:
    """The body of `add_population_losses`, which other kernels inline."""
    emit_population_losses(code, LossArguments(*symbols))


@simd_kernel
def add_population_losses(*arguments: Any) -> None:
    """Evaluate a population in float32. `LossArguments` lists the arguments."""
    emit_float_losses(*arguments)
