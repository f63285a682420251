"""Where the searches that start from one point begin, and begin again: scaled Glorot draws."""

import math
from functools import partial

import numpy as np

from .._backends.layout import Layout
from .._engine import Perturbation
from .._utils.types import Array

#: The factor on a Glorot draw at which an evolution strategy starts.
STRATEGY_GAIN = 0.5
# A strategy's initial standard deviation, reduced for a unit with many inputs so that its
# weighted sum has at most `_SUM_STEP`.
_STEP = 0.1
_SUM_STEP = 0.35
# A network with more units in every layer has few poor local minima.
_MAX_NARROW_WIDTH = 16
# The least gains of a narrow network's starts, and of a redrawn unit.
_START_GAIN = 1.0
_REDRAW_GAIN = 1.5
_REDRAWN_FRACTION = 0.25
_STEPS_PER_UNIT = 6


def compute_descent_gain(layout: Layout, activation: str) -> float:
    """Return the factor on a Glorot draw from which descent escapes the all-zero network."""
    if activation == "logistic":
        return 4.0
    if len(layout.sizes) <= 3:
        # With few inputs, Glorot's weights are so small that descent starts on a plateau.
        return 0.5 * math.sqrt(max(1, layout.sizes[1] / (2 * max(1, layout.sizes[0]))))
    return math.sqrt(2) if activation == "relu" else 1.0


def compute_glorot_bounds(layout: Layout) -> Array:
    """Return each parameter's bound in Glorot's uniform initialization, and 0 for a width."""
    bounds = np.zeros(layout.gene_count, np.float32)
    for coef, intercept in zip(*layout.get_views(bounds), strict=True):
        coef[:] = intercept[:] = math.sqrt(6 / sum(coef.shape))
    return bounds


def sample_initial_distribution(
    layout: Layout, gain: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return a random mean at the largest widths, and each gene's standard deviation."""
    mean = gain * compute_glorot_bounds(layout) * rng.uniform(-1, 1, layout.gene_count)
    if layout.searches_widths:
        mean[layout.parameter_count :] = layout.sizes[1:-1]
    step = np.full(layout.gene_count, _STEP)
    for coef in layout.get_views(step).coefs:
        coef[:] = min(_STEP, _SUM_STEP / math.sqrt(len(coef) or 1))
    return mean, step


def build_perturbation(layout: Layout, activation: str) -> Perturbation | None:
    """Return how to escape a narrow network's local minima, or None for any other network."""
    width = min(layout.sizes[1:-1], default=math.inf)
    if width > _MAX_NARROW_WIDTH or activation == "identity":
        return None
    gain = compute_descent_gain(layout, activation)
    bounds = compute_glorot_bounds(layout)
    return Perturbation(
        partial(_sample_uniformly, bounds * max(gain, _START_GAIN)),
        partial(_redraw_units, layout, bounds * max(gain, _REDRAW_GAIN)),
        _STEPS_PER_UNIT * (int(width) + 1),
    )


def _sample_uniformly(bounds: Array, rng: np.random.Generator) -> Array:
    return bounds * (2 * rng.random(len(bounds), np.float32) - 1)


def _redraw_units(layout: Layout, bounds: Array, point: Array, rng: np.random.Generator) -> Array:
    """Replace some units of each narrow layer, mostly weak ones, by units with little effect."""
    point = point.copy()
    network = layout.get_views(point)
    fresh = layout.get_views(_sample_uniformly(bounds, rng))
    for layer, width in enumerate(layout.sizes[1:-1]):
        if width <= _MAX_NARROW_WIDTH:
            inputs, outputs = network.coefs[layer : layer + 2]
            squared_norms = (inputs**2).sum(axis=0) + (outputs**2).sum(axis=1)
            count = rng.integers(math.ceil(_REDRAWN_FRACTION * width)) + 1
            units = (np.log(squared_norms + 1e-4) + rng.normal(size=width)).argsort()[:count]
            inputs[:, units] = fresh.coefs[layer][:, units]
            network.intercepts[layer][units] = fresh.intercepts[layer][units]
            outputs[units] = 0.1 * fresh.coefs[layer + 1][units]
    return point
