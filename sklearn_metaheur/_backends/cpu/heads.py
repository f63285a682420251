"""Vector code for the output heads: the loss of each row of a tile, and its derivatives.

A head takes the last layer's sums and the targets, a vector each. Given `deltas`, it also
stores weight · ∂loss/∂sum there. No loss is negative: stopping at a cutoff relies on that.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..loss import HEADS, Head
from .layers import emit_logistic
from .simd import FLOAT, LANES, CodeEmitter, Pointer, Value, Variable, exp, log


class _Outputs(NamedTuple):
    """The last layer of one tile."""

    sums: Pointer
    targets: Pointer
    size: Value
    weights: Value
    deltas: Pointer | None


#: Maps a sum and its target to the loss and its derivative; LLVM drops an unused derivative.
_ElementLoss = Callable[[Value, Value], tuple[Value, Value]]
_HeadEmitter = Callable[[CodeEmitter, _Outputs], Value]


def _emit_binary_log_loss(z: Value, target: Value) -> tuple[Value, Value]:
    sign = target.fma(-2, 1)
    margin = z * sign
    odds = exp(-abs(margin))
    error = odds.where(margin < 0, 1) / (odds + 1)
    return margin.max(0) + log(odds + 1), error * sign


def _emit_binary_squared_error(z: Value, target: Value) -> tuple[Value, Value]:
    probability = emit_logistic(z)
    error = probability - target
    return error * error, error * probability * probability.fma(-2, 2)


def _emit_squared_error(z: Value, target: Value) -> tuple[Value, Value]:
    error = z - target
    return error * error * 0.5, error


def _emit_absolute_error(z: Value, target: Value) -> tuple[Value, Value]:
    error = z - target
    return abs(error), error.coerce_operand(1).call("copysign", error)


def _make_elementwise_head(element_loss: _ElementLoss, is_averaged: bool) -> _HeadEmitter:
    def emit_head(code: CodeEmitter, outputs: _Outputs) -> Value:
        total = Variable(code.constant(0))
        count = outputs.size.convert("sitofp", FLOAT)
        factor = outputs.weights / count if is_averaged else outputs.weights
        for i in code.range(outputs.size * LANES, step=LANES):
            loss, slope = element_loss(outputs.sums.vector(i), outputs.targets.vector(i))
            total.value += loss
            if outputs.deltas is not None:
                outputs.deltas[i] = slope * factor
        return total.value / count if is_averaged else total.value

    return emit_head


def _make_softmax_head(is_log_loss: bool) -> _HeadEmitter:
    def emit_head(code: CodeEmitter, outputs: _Outputs) -> Value:
        sums = outputs.sums
        deltas = outputs.deltas

        def is_target(k: Value) -> Value:
            return outputs.targets.vector().equals(k.convert("sitofp", FLOAT))

        peak = Variable(sums.vector())
        for k in code.range(outputs.size, start=1):
            peak.value = peak.value.max(sums.vector(k * LANES))
        # With e = exp(z - max z): Σe, Σe², and ln e of the target class.
        total, squares, target_log = (Variable(code.constant(0)) for _ in range(3))
        for k in code.range(outputs.size):
            shifted = sums.vector(k * LANES) - peak.value
            e = exp(shifted)
            total.value += e
            squares.value = e.fma(e, squares.value)
            target_log.value = shifted.where(is_target(k), target_log.value)
            if deltas is not None:
                deltas[k * LANES] = e
        if is_log_loss:
            loss = log(total.value) - target_log.value
        else:  # Σp² - 2·p_target + 1
            target_e = exp(target_log.value)
            loss = (target_e.fma(-2, squares.value / total.value) / total.value + 1).max(0)
        if deltas is not None:
            scale = total.value.coerce_operand(1) / total.value
            for k in code.range(outputs.size):
                probability = deltas.vector(k * LANES) * scale
                slope = (probability - 1).where(is_target(k), probability)
                if not is_log_loss:
                    mean_error = (squares.value * scale - target_e) * scale
                    slope = probability * (slope - mean_error) * 2
                deltas[k * LANES] = slope * outputs.weights
        return loss

    return emit_head


_EMITTERS: dict[Head, _HeadEmitter] = {
    Head("logistic", "log_loss"): _make_elementwise_head(_emit_binary_log_loss, False),
    Head("logistic", "squared_error"): _make_elementwise_head(_emit_binary_squared_error, False),
    Head("softmax", "log_loss"): _make_softmax_head(is_log_loss=True),
    Head("softmax", "squared_error"): _make_softmax_head(is_log_loss=False),
    Head("identity", "squared_error"): _make_elementwise_head(_emit_squared_error, True),
    Head("identity", "absolute_error"): _make_elementwise_head(_emit_absolute_error, True),
}


def emit_weighted_loss(
    code: CodeEmitter,
    head: Value,
    sums: Pointer,
    output_count: Value,
    labels: Pointer,
    tile_count: Value,
    deltas: Pointer | None = None,
) -> Value:
    """Return the float64 weighted loss of some tiles; `head` is an index into `HEADS`."""
    total = Variable(code.constant(0))
    for number, key in enumerate(HEADS):
        with code.emit_if(head.equals(number)):
            for tile in code.range(tile_count):
                offset = tile * output_count * LANES
                outputs = _Outputs(
                    sums=sums + offset,
                    targets=labels.row(tile),
                    size=output_count,
                    weights=labels.row(tile).vector(labels.stride - LANES),
                    deltas=None if deltas is None else deltas + offset,
                )
                total.value = _EMITTERS[key](code, outputs).fma(outputs.weights, total.value)
    return total.value.sum()
