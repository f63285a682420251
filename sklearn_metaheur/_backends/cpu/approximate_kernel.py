"""The population loss at a lower precision, with whatever may be the best rescored in float32."""

from typing import Any

import numpy as np

from ..._utils.types import Array
from .jit import simd_kernel
from .loss_kernel import LossArguments, emit_float_losses, emit_population_losses
from .quantized import make_quantized_layer, quantize_weights
from .simd import HAS_PAIR_MULTIPLY, CodeEmitter, Pointer, vectorized

#: The stages of `add_approximate_losses`, as bit flags.
APPROXIMATE = 1
RESCORE = 2


@vectorized
def _emit_approximate_losses(
    code: CodeEmitter, pairs: Pointer, weights: Pointer, scales: Pointer, *symbols: Any
) -> None:
    first_layer = make_quantized_layer(code, pairs, weights, scales) if HAS_PAIR_MULTIPLY else None
    emit_population_losses(code, LossArguments(*symbols), True, first_layer)


@simd_kernel
def add_approximate_losses(
    initial_losses: Array,
    losses: Array,
    population: Array,
    widths: Array,
    cutoffs: Array,
    features: Array,
    labels: Array,
    table: Array,
    activation: int,
    head: int,
    pairs: Array,
    step: float,
    max_weight: float,
    stages: int,
    lowest_loss: float,
    scratch: Array,
) -> float:
    """Approximate `add_population_losses`, and return the lowest float32 loss so far.

    The `APPROXIMATE` stage saves the losses to `initial_losses`, and adds to them. Its first layer
    is int16 unless `pairs` is empty. The `RESCORE` stage then evaluates in float32 until no
    approximate loss is below `lowest_loss`. The parameters are not packed in tuples, which numba
    dispatches on slowly.
    """
    no_outputs = population[:0]
    data = no_outputs, features, labels, table, activation, head, scratch
    if stages & APPROXIMATE:
        for i in range(len(losses)):
            initial_losses[i] = losses[i]
        weights = np.empty((len(losses) if len(pairs) else 0, population.shape[1]), np.int16)
        scales = np.empty(len(weights), np.float32)
        quantize_weights(weights, scales, population, widths, step, max_weight)
        _emit_approximate_losses(pairs, weights, scales, losses, population, widths, cutoffs, *data)
    while stages & RESCORE:
        i = 0
        for other in range(len(losses)):
            i = other if losses[other] < losses[i] else i
        if not losses[i] < lowest_loss:
            break
        losses[i] = initial_losses[i]
        own_widths = widths[min(i, len(widths) - 1) :]
        emit_float_losses(losses[i : i + 1], population[i:], own_widths, cutoffs[:0], *data)
        lowest_loss = min(lowest_loss, losses[i])
    return lowest_loss
