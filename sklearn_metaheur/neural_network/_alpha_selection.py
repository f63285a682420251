"""Choosing the penalty by cross-validation along a regularization path.

One narrow network per fold is trained without that fold, at each `alpha` from the largest
down, starting from its weights at the last one. The path ends once the held-out squared
error, which for a classifier is the Brier score, has passed its minimum.
"""

import math
import time
from typing import NamedTuple

import numpy as np

from .._backends.layout import Layout
from .._backends.loss import LossBackend, NetworkSpec
from .._engine import GRADIENT_COST
from .._utils.types import Array
from ..optimizers import BatchLBFGS
from ._initialization import compute_descent_gain, compute_glorot_bounds
from ._objective import NetworkObjective
from ._samples import WeightedSamples

FOLD_COUNT = 3
#: With fewer distinct rows, the held-out error is mostly noise.
MIN_ROW_COUNT = 20
_ALPHAS = 30.0, 12.0, 5.0, 2.0, 0.8, 0.3, 0.12, 0.05
# Above this multiple of √(rows · features), the penalty's gradient exceeds that of a weak signal,
# and the final network would be constant.
_COLLAPSE_FACTOR = 0.25
_MAX_WIDTH = 16
_STEPS_PER_ALPHA = 30
_MIN_STEPS_PER_ALPHA = 8
_TOL = 1e-3
# Noise, as a fraction of a Glorot draw, revives the units that a larger penalty zeroed.
_RESTART_NOISE = 0.1
# The noise in the held-out error, as a multiple of √(error / rows) for a classifier, whose error
# comes from few rows, and of error / √rows for a regressor.
_NOISE_FACTOR = 0.6
# The path ends once the error exceeds its minimum by this many times the noise, or by the
# noise alone if the largest alpha has that minimum.
_MAX_EXCESS_ERROR = 3
# The final network is wider and converges further than those of the path, and so overfits more.
_FINAL_FACTOR = 2
# A network whose output weights have a smaller norm is constant.
_MIN_OUTPUT_NORM = 0.05
# A fold of this many rows estimates the error well enough on its own.
_SUFFICIENT_FOLD_SIZE = 1500


class AlphaSelection(NamedTuple):
    """The chosen penalty, or None if the budget allowed no choice, and what it cost."""

    alpha: float | None
    n_evals: int


def select_alpha(
    backend: LossBackend,
    samples: WeightedSamples,
    fold_sizes: list[int],
    network: NetworkSpec,
    max_evals: float,
    deadline: float,
    rng: np.random.Generator,
) -> AlphaSelection:
    """Follow the path, within `max_evals` and until `time.monotonic` reaches `deadline`."""
    input_count, *widths, output_count = network.layout.sizes
    max_width = max(_MAX_WIDTH, output_count)
    layout = Layout([input_count, *(min(width, max_width) for width in widths), output_count])
    network = NetworkSpec(layout, network.activation, network.head)
    objective = NetworkObjective(backend, samples, network, 0.0)
    # A regressor is validated on its own loss; a classifier's log loss would be unbounded.
    is_regression = network.head.activation == "identity"
    head = network.head if is_regression else network.head._replace(loss="squared_error")
    validator = backend.bind_network(network._replace(head=head))

    folds = np.arange(1 if min(fold_sizes) >= _SUFFICIENT_FOLD_SIZE else len(fold_sizes))
    max_alpha = _COLLAPSE_FACTOR * math.sqrt(len(samples.index) * max(1, input_count))
    alphas = [alpha for alpha in _ALPHAS if alpha <= max_alpha]
    affordable_steps = (max_evals / (len(alphas) * len(folds)) - 1) / GRADIENT_COST
    step_count = int(min(_STEPS_PER_ALPHA, affordable_steps))
    if step_count < _MIN_STEPS_PER_ALPHA:
        return AlphaSelection(None, 0)

    scales = compute_glorot_bounds(layout) * max(
        1, compute_descent_gain(layout, network.activation)
    )
    noise_factors = np.ones((len(folds), 1), np.float32)
    points = np.zeros((len(folds), layout.gene_count), np.float32)
    path_errors: dict[float, float] = {}
    error_noise = 0.0
    n_evals = 0
    for alpha in alphas:
        noise = scales * (2 * rng.random(points.shape, np.float32) - 1)
        lbfgs = BatchLBFGS(points + noise_factors * noise, _TOL)
        objective.alpha = alpha
        for _ in range(step_count):
            if time.monotonic() >= deadline:
                return AlphaSelection(_average_best_alphas(path_errors, error_noise), n_evals)
            n_evals += GRADIENT_COST * len(folds)
            if lbfgs.tell(*objective.evaluate_gradient(lbfgs.trials, folds)):
                break
        points = lbfgs.points
        is_collapsed = _find_collapsed_networks(points, layout)
        noise_factors[:, 0] = np.where(is_collapsed, 1, _RESTART_NOISE)
        if is_collapsed.mean() > 0.5:
            continue  # the errors of constant networks say nothing about smaller penalties
        errors = np.zeros(len(folds))
        for fold in folds.tolist():
            validator.add_losses(errors[fold : fold + 1], points[fold : fold + 1], None, fold)
        n_evals += len(folds)
        path_errors[alpha] = errors.sum() * len(fold_sizes) / len(folds)
        lowest_error = min(path_errors.values())
        spread = lowest_error if is_regression else math.sqrt(lowest_error)
        error_noise = _NOISE_FACTOR * spread / math.sqrt(sum(fold_sizes[: len(folds)]))
        max_excess = 1 if path_errors.get(alphas[0]) == lowest_error else _MAX_EXCESS_ERROR
        if path_errors[alpha] > lowest_error + max_excess * error_noise:
            break
    return AlphaSelection(_average_best_alphas(path_errors, error_noise), n_evals)


def _average_best_alphas(path_errors: dict[float, float], error_noise: float) -> float | None:
    """Return a geometric mean weighted towards low errors, which varies less than the argmin."""
    finite = [(alpha, error) for alpha, error in path_errors.items() if error < math.inf]
    if not finite:
        return None
    alphas, errors = np.array(finite).T
    weights = np.exp((errors.min() - errors) / (error_noise or 1))
    return float(f"{_FINAL_FACTOR * np.exp(np.average(np.log(alphas), weights=weights)):.2g}")


def _find_collapsed_networks(points: Array, layout: Layout) -> Array:
    """Return which networks the penalty has reduced to a constant."""
    if len(layout.sizes) == 2:  # without hidden units, zero is no stationary point
        return np.zeros(len(points), bool)
    output_weights = points[:, layout.table[-1, 1] : layout.weight_count]
    return np.square(output_weights).sum(axis=1) < _MIN_OUTPUT_NORM**2
