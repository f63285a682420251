"""Choosing the penalty by cross-validation along a regularization path.

One narrow network per fold is trained without that fold, at each `alpha` from a large one
down, starting from its weights at the last one. The path ends once the held-out squared
error, which for a classifier is the Brier score, has passed its minimum. If the first `alpha`
has that minimum, the path continues upward.
"""

import math
import time
from collections.abc import Iterator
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
from ._shrinkage import FACTORS, Shrinkage, estimate_shrinkage

FOLD_COUNT = 3
#: With fewer observations, the held-out error is mostly noise.
MIN_ROW_COUNT = 20
# The path starts here, times the rows per effective row, and divides alpha by the ratio. After
# the usual number of values, it continues only while the error falls by more than its noise.
_START_ALPHA = 30.0
_ALPHA_RATIO = 2.5
_USUAL_ALPHA_COUNT = 8
# A smaller penalty per row changes no float32 loss.
_MIN_PENALTY = 1e-7
# Above this multiple of rows · √(features / effective rows), the penalty's gradient exceeds that
# of a weak signal, and the final network would be constant.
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
    shrinkage: Shrinkage | None = None


def select_alpha(
    backend: LossBackend,
    samples: WeightedSamples,
    fold_sizes: list[int],
    network: NetworkSpec,
    constant_outputs: Array,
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

    row_count = int(samples.counts.sum())
    effective_count = samples.compute_effective_count()
    is_sufficient = effective_count >= len(fold_sizes) * _SUFFICIENT_FOLD_SIZE
    folds = np.arange(1 if is_sufficient else len(fold_sizes))
    held_out_fraction = (
        samples.weights[: sum(fold_sizes[: len(folds)])].sum() / samples.weights.sum()
    )
    path = _Path(row_count, effective_count, input_count)
    shrinkage_evals = len(FACTORS) * len(folds)
    max_evals -= shrinkage_evals
    affordable_steps = (max_evals / (path.usual_length * len(folds)) - 1) / GRADIENT_COST
    step_count = int(min(_STEPS_PER_ALPHA, affordable_steps))
    if step_count < _MIN_STEPS_PER_ALPHA:
        return AlphaSelection(None, 0)

    scales = compute_glorot_bounds(layout) * max(
        1, compute_descent_gain(layout, network.activation)
    )
    noise_factors = np.ones((len(folds), 1), np.float32)
    points = np.zeros((len(folds), layout.gene_count), np.float32)
    points_by_alpha = {}
    n_evals = 0
    for alpha in path:
        if n_evals + len(folds) * (GRADIENT_COST * step_count + 1) > max_evals:
            break
        noise = scales * (2 * rng.random(points.shape, np.float32) - 1)
        lbfgs = BatchLBFGS(points + noise_factors * noise, _TOL)
        objective.alpha = alpha
        for _ in range(step_count):
            if time.monotonic() >= deadline:
                return AlphaSelection(path.average_best_alphas(), n_evals)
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
        points_by_alpha[alpha] = points
        path.errors[alpha] = errors.sum() / held_out_fraction
        lowest_error = min(path.errors.values())
        deviation = lowest_error if is_regression else math.sqrt(lowest_error)
        path.error_noise = (
            _NOISE_FACTOR * deviation / math.sqrt(effective_count * held_out_fraction)
        )
    selected_alpha = path.average_best_alphas()
    if selected_alpha is None:
        return AlphaSelection(None, n_evals)
    nearest = min(points_by_alpha, key=lambda a: abs(math.log(_FINAL_FACTOR * a / selected_alpha)))
    shrinkage = estimate_shrinkage(
        backend, network, points_by_alpha[nearest], constant_outputs, effective_count
    )
    return AlphaSelection(selected_alpha, n_evals + shrinkage_evals, shrinkage)


class _Path:
    """Yields each alpha to try. The caller records its error, unless the networks collapsed."""

    def __init__(self, row_count: int, effective_count: float, input_count: int) -> None:
        self.errors: dict[float, float] = {}
        self.error_noise = 0.0
        self._max_alpha = (
            _COLLAPSE_FACTOR * row_count * math.sqrt(max(1, input_count) / effective_count)
        )
        self._min_alpha = _MIN_PENALTY * row_count
        self._first_alpha = _START_ALPHA * row_count / effective_count
        self.usual_length = _USUAL_ALPHA_COUNT
        while self._first_alpha > self._max_alpha:
            self._first_alpha /= _ALPHA_RATIO
            self.usual_length = max(self.usual_length - 1, 2)

    def __iter__(self) -> Iterator[float]:
        alpha = self._first_alpha
        length = 0
        while alpha >= self._min_alpha:
            yield alpha
            length += 1
            if alpha in self.errors:
                excess = self.errors[alpha] - min(self.errors.values())
                max_excess = 1 if self._is_best(self._first_alpha) else _MAX_EXCESS_ERROR
                if excess > max_excess * self.error_noise:
                    break
            if length >= self.usual_length and not self._has_improved(alpha):
                break
            alpha /= _ALPHA_RATIO
        alpha = self._first_alpha
        while self._is_best(alpha) and alpha * _ALPHA_RATIO <= self._max_alpha:
            alpha *= _ALPHA_RATIO
            yield alpha

    def average_best_alphas(self) -> float | None:
        """Return a geometric mean weighted toward low errors, which varies less than the argmin."""
        finite = [(alpha, error) for alpha, error in self.errors.items() if error < math.inf]
        if not finite:
            return None
        alphas, errors = np.array(finite).T
        weights = np.exp((errors.min() - errors) / (self.error_noise or 1))
        return float(f"{_FINAL_FACTOR * np.exp(np.average(np.log(alphas), weights=weights)):.2g}")

    def _is_best(self, alpha: float) -> bool:
        return alpha in self.errors and self.errors[alpha] == min(self.errors.values())

    def _has_improved(self, alpha: float) -> bool:
        """Return whether `alpha` beats all others by more than the noise."""
        others = [error for key, error in self.errors.items() if key != alpha]
        if not others:
            return alpha in self.errors
        return self.errors.get(alpha, math.inf) < min(others) - self.error_noise


def _find_collapsed_networks(points: Array, layout: Layout) -> Array:
    """Return which networks the penalty has reduced to a constant."""
    if len(layout.sizes) == 2:  # without hidden units, zero is no stationary point
        return np.zeros(len(points), bool)
    output_weights = points[:, layout.table[-1, 1] : layout.weight_count]
    return np.square(output_weights).sum(axis=1) < _MIN_OUTPUT_NORM**2
