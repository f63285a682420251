"""Vector code for dense layers, which the loss and the gradient kernels share.

A tile holds `LANES` rows, feature-major: one vector has one value of each row.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..loss import ACTIVATIONS, MAX_ACTIVATION
from .simd import BLOCK, LANES, CodeEmitter, Pointer, Value, Variable, clamp, emit_matmul, exp_parts

#: Returns the weighted sums of the units [first, first + count).
SumsEmitter = Callable[[Value, int], list[Value]]

# A minimax fit of `_emit_rational_tanh`.
_TANH_COEFFICIENTS = 2.164698, 0.163951, -0.001651718, 2.584127
_TANH_LIMIT = 3.77282


def emit_logistic(z: Value) -> Value:
    """Return 1 / (1 + exp(-z))."""
    power, numerator, denominator = exp_parts(z, -1.0)
    return denominator / power.fma(numerator, denominator)


def _emit_tanh(z: Value) -> Value:
    power, numerator, denominator = exp_parts(z, -2.0)
    return (-power).fma(numerator, denominator) / power.fma(numerator, denominator)


def _emit_rational_tanh(z: Value, rate: float, factor: float, offset: float) -> Value:
    """Return offset + factor · tanh(rate · z), within 6.6e-4 · factor.

    tanh(x) ≈ x · (a / u + b + c · u), where u = x² + d, for x clipped to the limit.
    """
    a, b, c, d = _TANH_COEFFICIENTS
    z = clamp(z, _TANH_LIMIT / rate)
    u = z.fma(z, d / rate**2)
    quotient = u.coerce_operand(a * factor / rate) / u
    return z.fma(quotient + u.fma(c * factor * rate**3, b * factor * rate), offset)


class Activation(NamedTuple):
    """A function, and the product of its derivative with a delta, given the function's value."""

    apply: Callable[[Value], Value]
    backpropagate: Callable[[Value, Value], Value]


_ACTIVATIONS = {
    "identity": Activation(lambda z: clamp(z, MAX_ACTIVATION), lambda a, delta: delta),
    "logistic": Activation(emit_logistic, lambda a, delta: delta * a * (1 - a)),
    "tanh": Activation(_emit_tanh, lambda a, delta: delta * (1 - a * a)),
    "relu": Activation(
        lambda z: z.max(0).min(MAX_ACTIVATION), lambda a, delta: delta.where(a > 0, 0)
    ),
}
#: The activations that have a faster form of lower precision.
APPROXIMATIONS: dict[str, Callable[[Value], Value]] = {
    "logistic": lambda z: _emit_rational_tanh(z, 0.5, 0.5, 0.5),
    "tanh": lambda z: _emit_rational_tanh(z, 1, 1, 0),
}


def switch_activation(
    code: CodeEmitter, activation: Value, is_approximate: bool = False
) -> Iterator[Activation]:
    """Emit the body of the Python `for` as one branch per index into `ACTIVATIONS`."""
    for number, name in enumerate(ACTIVATIONS):
        function = _ACTIVATIONS[name]
        if is_approximate and name in APPROXIMATIONS:
            function = function._replace(apply=APPROXIMATIONS[name])
        with code.emit_if(activation.equals(number)):
            yield function


class Layer(NamedTuple):
    """One layer of one candidate. Only its first inputs and units may be active."""

    weights: Pointer
    biases: Pointer
    fan_in: Value
    input_count: Value
    unit_count: Value


def load_layer(genes: Pointer, table: Pointer, widths: Pointer, index: Value) -> Layer:
    """Locate a layer in a vector, by `Layout.table` and the candidate's widths."""
    fan_in, weight_offset, bias_offset = (table.row(index)[column] for column in range(3))
    return Layer(
        weights=genes + weight_offset,
        biases=genes + bias_offset,
        fan_in=fan_in,
        input_count=widths[index],
        unit_count=widths[index + 1],
    )


def iter_blocks(code: CodeEmitter, count: Value, size: int = BLOCK) -> Iterator[tuple[Value, int]]:
    """Emit loops that cover [0, count) in order; yield each block's start and length."""
    if size == 2:
        ranges = [(2, count / 2 * 2), (1, count)]
    else:  # a block of one runs at half speed, so a remainder of one becomes 2 + 2
        pairs_end = ((count + 2) / 3 * 3 - count).min(count / 2) * 2
        ranges = [(2, pairs_end), (3, pairs_end + (count - pairs_end) / 3 * 3), (1, count)]
    start = count.coerce_operand(0)
    for length, end in ranges:
        for first in code.range(end, start=start, step=length):
            yield first, length
        start = end


def make_float_sums(code: CodeEmitter, layer: Layer, inputs: Pointer) -> SumsEmitter:
    """Return the emitter of a layer's float32 sums on one tile."""

    def emit_sums(first: Value, count: int) -> list[Value]:
        biases = [layer.biases[first + i].broadcast() for i in range(count)]
        weights = layer.weights + first * layer.fan_in
        return emit_matmul(code, biases, weights, layer.fan_in, inputs, layer.input_count)

    return emit_sums


def emit_layer(
    code: CodeEmitter,
    out: Pointer,
    unit_count: Value,
    emit_sums: SumsEmitter,
    activation: Value,
    fused: tuple[Value, Layer] | None = None,
    block_size: int = BLOCK,
    is_approximate: bool = False,
) -> None:
    """Store a layer's values for one tile; an `activation` of -1 leaves the sums as they are.

    `fused` is a condition and the next layer, of one unit. Where the condition holds, that
    layer's sum is stored instead, and this layer's activations never leave the registers.
    """
    for first, count in iter_blocks(code, unit_count, block_size):
        for i, z in enumerate(emit_sums(first, count)):
            out[(first + i) * LANES] = z
    # On AVX2, a loop of its own beats activating the accumulators, which spills registers.
    for function in switch_activation(code, activation, is_approximate):
        is_fused = activation < 0
        if fused is not None:
            is_fused, next_layer = fused
            with code.emit_if(is_fused):
                total = Variable(next_layer.biases[0].broadcast())
                for unit in code.range(unit_count):
                    value = function.apply(out.vector(unit * LANES))
                    total.value = value.fma(next_layer.weights[unit], total.value)
                out[0] = total.value
        with code.emit_if(is_fused.equals(0)):
            for offset in code.range(unit_count * LANES, step=LANES):
                out[offset] = function.apply(out.vector(offset))
