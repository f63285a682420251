"""The loss and its gradient by backpropagation, a span of tiles at a time."""

from typing import Any, NamedTuple

from .heads import emit_weighted_loss
from .jit import simd_kernel
from .layers import (
    Layer,
    emit_layer,
    iter_blocks,
    load_layer,
    make_float_sums,
    switch_activation,
)
from .loss_kernel import SPAN
from .simd import (
    LANES,
    REGISTER,
    CodeEmitter,
    Pointer,
    Value,
    Variable,
    emit_matmul,
    sum_lanes,
    vectorized,
)

# Inputs per block of weight gradients: with three units, 12 accumulators.
_INPUT_BLOCK = 4


class _Arguments(NamedTuple):
    """The arguments of `add_population_gradients`, as symbols."""

    losses: Pointer
    gradients: Pointer
    population: Pointer
    widths: Pointer
    #: Per candidate, two ranges of tiles to evaluate, as (start, stop, start, stop).
    tile_ranges: Pointer
    features: Pointer
    labels: Pointer
    table: Pointer
    activation: Value
    head: Value
    #: A row of SPAN·LANES·(widest layer) values per layer, and two for deltas.
    scratch: Pointer


class _Tiles(NamedTuple):
    """Some consecutive tiles of one layer's inputs or deltas."""

    data: Pointer
    stride: Value
    size: Value

    def get_tile(self, index: Value) -> Pointer:
        return self.data + index * self.stride


def _emit_parameter_gradients(
    code: CodeEmitter, gradient: Layer, inputs: _Tiles, deltas: _Tiles
) -> None:
    """Add Σ delta·input to each weight's gradient, and Σ delta to each bias's."""
    blocks_end = gradient.input_count / _INPUT_BLOCK * _INPUT_BLOCK
    for width, start, stop in (_INPUT_BLOCK, 0, blocks_end), (1, blocks_end, gradient.input_count):
        for k in code.range(stop, start=start, step=width):
            for first, count in iter_blocks(code, gradient.unit_count):
                zero = code.constant(0, lanes=REGISTER)
                totals = [[Variable(zero) for _ in range(width)] for _ in range(count)]
                for tile in code.range(inputs.size):
                    x = inputs.get_tile(tile) + k * LANES
                    d = deltas.get_tile(tile) + first * LANES
                    for lane in range(0, LANES, REGISTER):
                        factors = [d.vector(i * LANES + lane, REGISTER) for i in range(count)]
                        for j in range(width):
                            values = x.vector(j * LANES + lane, REGISTER)
                            for factor, row in zip(factors, totals, strict=True):
                                row[j].value = values.fma(factor, row[j].value)
                for i, row in enumerate(totals):
                    out = gradient.weights + ((first + i) * gradient.fan_in + k)
                    out[0] = out.vector(0, width) + sum_lanes([total.value for total in row])
    for unit in code.range(gradient.unit_count):
        total = Variable(code.constant(0))
        for tile in code.range(deltas.size):
            total.value += deltas.get_tile(tile).vector(unit * LANES)
        gradient.biases[unit] += total.value.reduce(Value.__add__)


def _emit_input_deltas(
    code: CodeEmitter, out: Pointer, layer: Layer, inputs: _Tiles, deltas: _Tiles, activation: Value
) -> None:
    """Store the deltas of the hidden layer whose values are `inputs`."""
    for tile in code.range(inputs.size):
        for first, count in iter_blocks(code, layer.input_count):
            sums = emit_matmul(
                code,
                [code.constant(0)] * count,
                layer.weights + first,
                first.coerce_operand(1),
                deltas.get_tile(tile),
                layer.unit_count,
                depth_stride=layer.fan_in,
            )
            for function in switch_activation(code, activation):
                for i, delta in enumerate(sums):
                    offset = tile * inputs.stride + (first + i) * LANES
                    out[offset] = function.backpropagate(inputs.data.vector(offset), delta)


def _emit_span(
    code: CodeEmitter, arguments: _Arguments, candidate: Value, first_tile: Value, tile_count: Value
) -> None:
    """Add one candidate's loss and gradient on a span of tiles."""
    table = arguments.table
    scratch = arguments.scratch
    depth = table.length
    genes = arguments.population.row(candidate)
    widths = arguments.widths.row(candidate.min(arguments.widths.length - 1))

    def get_inputs(index: Value) -> _Tiles:
        data = arguments.features.row(first_tile).where(index.equals(0), scratch.row(index - 1))
        return _Tiles(data, widths[index] * LANES, tile_count)

    def get_deltas(index: Value) -> Pointer:
        return scratch.row(depth + (index & 1))

    for index in code.range(depth):
        layer = load_layer(genes, table, widths, index)
        activation = arguments.activation.where(index < depth - 1, -1)
        for tile in code.range(tile_count):
            sums = make_float_sums(code, layer, get_inputs(index).get_tile(tile))
            out = scratch.row(index) + tile * layer.unit_count * LANES
            emit_layer(code, out, layer.unit_count, sums, activation)
    arguments.losses[candidate] += emit_weighted_loss(
        code,
        arguments.head,
        scratch.row(depth - 1),
        widths[depth],
        arguments.labels.row(first_tile),
        tile_count,
        get_deltas(depth - 1),
    )
    for step in code.range(depth):
        index = depth - 1 - step
        inputs = get_inputs(index)
        deltas = _Tiles(get_deltas(index), widths[index + 1] * LANES, tile_count)
        gradient = load_layer(arguments.gradients.row(candidate), table, widths, index)
        _emit_parameter_gradients(code, gradient, inputs, deltas)
        with code.emit_if(index > 0):
            layer = load_layer(genes, table, widths, index)
            out = get_deltas(index - 1)
            _emit_input_deltas(code, out, layer, inputs, deltas, arguments.activation)


@vectorized
def _emit_gradients(code: CodeEmitter, *symbols: Any) -> None:
    arguments = _Arguments(*symbols)
    for candidate in code.range(arguments.losses.length):
        bounds = arguments.tile_ranges.row(candidate)
        for i in code.range(arguments.tile_ranges.stride, step=2):
            stop = bounds[i + 1]
            for tile in code.range(stop, start=bounds[i], step=SPAN):
                _emit_span(code, arguments, candidate, tile, (stop - tile).min(SPAN))
        loss = arguments.losses[candidate]
        arguments.losses[candidate] = loss.where(loss.equals(loss), float("inf"))


@simd_kernel
def add_population_gradients(*arguments: Any) -> None:
    """Add each candidate's loss and gradient. `_Arguments` lists the arguments."""
    _emit_gradients(*arguments)
