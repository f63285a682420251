"""Kernel ridge classification with an RBF kernel averaged over column permutations."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize
from scipy.special import log_softmax
from sklearn.utils import gen_batches

from .._utils.types import Array

# The candidates of the model selection. The first of each applies if no selection is possible.
_AUGMENTATION_WEIGHTS = 1.0, 0.7, 0.0
_PENALTIES = 0.01, 0.1
# Keeps the system positive definite despite the float32 rounding of the kernel matrix.
_MIN_DIAGONAL = 1e-3
# Gaussian priors on the calibration, which keep it finite when the classes are separable.
_PRIOR_SLOPE = 6.0
_PRIOR_LOG_SLOPE_STD = 1.0
_PRIOR_OFFSET_STD = 0.2
_PREDICTION_BATCH_SIZE = 512


class KernelModel(NamedTuple):
    """A fitted model, whose logits are kernel(X, samples) @ dual_coef + intercept."""

    samples: Array
    dual_coef: Array
    intercept: Array
    #: The weight in the kernel of the average over all permutations, against the identity.
    augmentation_weight: float
    penalty: float


class _Calibration(NamedTuple):
    """The map logits = slope * (scores + offsets), and its penalized held-out log loss."""

    slope: float
    offsets: Array
    loss: float


def fit_kernel_model(
    X: Array, targets: Array, weights: Array, groups: Array | None, permutations: Array
) -> KernelModel:
    """Fit one-hot `targets`, with the hyperparameters of the lowest held-out log loss.

    Ridge regression yields its leave-one-group-out predictions in closed form, so the selection
    and the calibration need no refits.
    """
    plain = _compute_rbf_kernel(X, X, permutations[:1])
    augmented = _compute_rbf_kernel(X, X, permutations)
    centered_targets = targets - 1 / targets.shape[1]
    group_rows = None if groups is None else _split_rows_by_group(groups)
    can_validate = _count_groups_per_class(targets, group_rows).min() >= 2
    candidates = []
    for augmentation_weight in _AUGMENTATION_WEIGHTS if len(permutations) > 1 else [0.0]:
        for penalty in _PENALTIES:
            # The constant 1 in the kernel provides the intercept.
            system = np.add(plain + augmentation_weight * (augmented - plain), 1, dtype=float)
            system[np.diag_indices(len(X))] += np.maximum(penalty / weights, _MIN_DIAGONAL)
            inverse = linalg.inv(system, assume_a="pos", overwrite_a=True, check_finite=False)
            dual_coef = inverse @ centered_targets
            if can_validate:
                scores = centered_targets - _compute_held_out_residuals(
                    inverse, dual_coef, group_rows
                )
                calibration = _calibrate_scores(scores, targets, weights)
            else:
                calibration = _Calibration(_PRIOR_SLOPE, np.zeros(targets.shape[1]), math.inf)
            model = KernelModel(
                samples=X,
                dual_coef=calibration.slope * dual_coef,
                intercept=calibration.slope * (dual_coef.sum(axis=0) + calibration.offsets),
                augmentation_weight=augmentation_weight,
                penalty=penalty,
            )
            if not can_validate:
                return model
            candidates.append((calibration.loss, model))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def compute_logits(model: KernelModel, X: Array, permutations: Array) -> Array:
    """Return one logit per row and class. float64 makes it independent of the batch."""
    samples = model.samples.astype(float)
    logits = np.tile(model.intercept, (len(X), 1))
    terms = (
        (1 - model.augmentation_weight, permutations[:1]),
        (model.augmentation_weight, permutations),
    )
    for rows in gen_batches(len(X), _PREDICTION_BATCH_SIZE):
        batch = X[rows].astype(float)
        for weight, subset in terms:
            if weight:
                logits[rows] += (
                    weight * _compute_rbf_kernel(batch, samples, subset) @ model.dual_coef
                )
    return logits


def _compute_rbf_kernel(X: Array, Y: Array, permutations: Array) -> Array:
    """Return the mean over `permutations` p of exp(-|x[p] - y|² / (2 n_features))."""
    half_norms = 0.5 * (np.einsum("ij,ij->i", X, X)[:, None] + np.einsum("ij,ij->i", Y, Y))
    total = np.zeros_like(half_norms)
    for permutation in permutations:
        exponent = X.take(permutation, axis=1) @ Y.T
        exponent -= half_norms
        exponent /= X.shape[1]
        total += np.exp(exponent, out=exponent)
    return total / len(permutations)


def _split_rows_by_group(groups: Array) -> list[Array]:
    order = groups.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def _count_groups_per_class(targets: Array, group_rows: list[Array] | None) -> Array:
    if group_rows is None:
        return targets.sum(axis=0)
    return np.sum([targets[rows].any(axis=0) for rows in group_rows], axis=0)


def _compute_held_out_residuals(
    inverse: Array, dual_coef: Array, group_rows: list[Array] | None
) -> Array:
    """Return each row's residual under a fit without its group, or else without the row."""
    if group_rows is None:
        return dual_coef / inverse.diagonal()[:, None]
    residuals = np.empty_like(dual_coef)
    for rows in group_rows:
        residuals[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], dual_coef[rows])
    return residuals


def _calibrate_scores(scores: Array, targets: Array, weights: Array) -> _Calibration:
    """Fit a positive slope and an offset per class by maximum a posteriori estimation."""
    prior_mean = np.r_[math.log(_PRIOR_SLOPE), np.zeros(scores.shape[1])]
    prior_std = np.r_[_PRIOR_LOG_SLOPE_STD, np.full(scores.shape[1], _PRIOR_OFFSET_STD)]

    def compute_loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        slope = math.exp(parameters[0])
        logits = slope * (scores + parameters[1:])
        log_probabilities = log_softmax(logits, axis=1)
        errors = weights[:, None] * (np.exp(log_probabilities) - targets)
        deviations = (parameters - prior_mean) / prior_std
        loss = deviations @ deviations / 2 - weights @ (targets * log_probabilities).sum(axis=1)
        gradient = np.r_[np.sum(errors * logits), slope * errors.sum(axis=0)]
        return loss, gradient + deviations / prior_std

    bounds = optimize.Bounds(prior_mean - 8 * prior_std, prior_mean + 8 * prior_std)
    result = optimize.minimize(compute_loss_and_gradient, prior_mean, jac=True, bounds=bounds)
    return _Calibration(math.exp(result.x[0]), result.x[1:], result.fun)
