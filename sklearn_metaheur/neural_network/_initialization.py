"""Where the searches that start from one point begin: a scaled Glorot draw."""

import math

import numpy as np

from .._backends.layout import Layout
from .._utils.types import Array

#: The factor on a Glorot draw at which an evolution strategy starts.
STRATEGY_GAIN = 0.5
# A strategy's initial standard deviation, reduced for a unit with many inputs so that its
# weighted sum has at most `_SUM_STEP`.
_STEP = 0.1
_SUM_STEP = 0.35


def compute_descent_gain(layout: Layout, activation: str) -> float:
    """Return the factor on a Glorot draw from which descent escapes the all-zero network."""
    if activation == "logistic":
        return 4.0
    if len(layout.sizes) <= 3:
        return 0.5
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
