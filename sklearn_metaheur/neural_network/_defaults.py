"""What "auto" means for the gradient-free optimizers: the width, penalty, box and budget."""

import math

import numpy as np

from .._backends.layout import Layout
from .._utils.types import Array

DEFAULT_WIDTH = 24
#: Populations start in this central fraction of the default box, which is sized for the solution.
DEFAULT_INITIAL_FRACTION = 0.25
_MAX_ALPHA = 2.0
# In a larger box, the linear outputs of a random initial population are far from the targets.
_MAX_REGRESSION_INPUT_BOUND = 0.7
_BASE_BUDGET = 3500
_MAX_ROW_BUDGET = 10_000
_MAX_BUDGET = 60_000


def compute_default_alpha(observation_count: int) -> float:
    """Return the penalty for that many observations, whose weights have a mean of 1.

    It is the same for every optimizer, so that their losses are comparable.
    """
    size = observation_count / 40  # on few rows, a larger penalty gives a constant network
    return min(_MAX_ALPHA, size, size**2)


def compute_default_weight_bound(layout: Layout, activation: str, is_regression: bool) -> float:
    """Return the half-width of the box.

    Few inputs, few units in the last hidden layer, and the logistic function's small slope each
    require larger weights for the same range of outputs.
    """
    input_bound = 2 / (layout.sizes[0] + 1) ** 0.25
    if is_regression:
        input_bound = min(input_bound, _MAX_REGRESSION_INPUT_BOUND)
    bound = max(0.5, input_bound, 3 / math.sqrt(layout.sizes[-2] or 1))
    return 2 * bound if activation == "logistic" else bound


def compute_default_budget(layout: Layout, row_count: int, is_regression: bool) -> int:
    """Return the evaluations to use when neither `max_evals` nor `max_iter` is given.

    More outputs converge more slowly, and more rows can be fitted further without overfitting.
    """
    evals_per_weight = 60 if is_regression else min(60, 6 * layout.sizes[-1])
    row_budget = min(2 * row_count, _MAX_ROW_BUDGET)
    return min(_BASE_BUDGET + row_budget + layout.parameter_count * evals_per_weight, _MAX_BUDGET)


def build_box(layout: Layout, bound: float) -> tuple[Array, Array]:
    """Return the float32 limits of the genes: ±`bound`, and the range of any searched width."""
    edge = np.float32(bound)
    upper = np.full(layout.gene_count, edge if float(edge) <= bound else np.nextafter(edge, -edge))
    lower = -upper
    width_genes = range(layout.parameter_count, layout.gene_count)
    for gene, size in zip(width_genes, layout.sizes[1:], strict=False):
        # A layer narrower than the output layer cannot separate all outputs.
        lower[gene] = min(size, layout.sizes[-1]) - 0.5
        upper[gene] = size + 0.5
    return lower, upper
