"""Shrinking a network's outputs toward the best constant (Copas 1983).

On few or noisy rows, a network is overconfident at every penalty that leaves it any signal: a
larger one makes it constant. Shrinkage corrects the confidence, and keeps the ranking.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, logit, softmax

from .._backends.layout import Layout
from .._backends.loss import Head, LossBackend, NetworkSpec
from .._utils.types import Array
from ._samples import WeightedSamples
from ._scaling import Scaling

FACTORS = np.array([0.05, 0.2, 0.4, 0.6, 0.8, 1], np.float32)


class Shrinkage(NamedTuple):
    """The outputs become `center` + `factor` · (outputs - `center`)."""

    factor: float
    center: Array

    def apply(self, point: Array, layout: Layout) -> Array:
        """Return the shrunk copy of a network's vector."""
        point = point.copy()
        coefs, intercepts = layout.get_views(point)
        coefs[-1][:] *= self.factor
        intercepts[-1][:] += (1 - self.factor) * (self.center - intercepts[-1])
        return point


def compute_constant_outputs(samples: WeightedSamples, head: Head, scaling: Scaling) -> Array:
    """Return the last layer's sums that predict the mean or median target, or the priors."""
    outputs = scaling.outputs
    fractions = samples.weights / samples.weights.sum()
    count = samples.compute_effective_count()
    if head.activation == "softmax":
        priors = np.bincount(samples.y[:, 0], fractions, len(outputs.mean))
        return np.log(_smooth_priors(priors[None], count)[0])
    means = np.einsum("i,ij->j", fractions, samples.y)
    if head.loss == "absolute_error":
        means = np.quantile(samples.y, 0.5, axis=0, weights=fractions, method="inverted_cdf")
    if head.activation == "identity":
        return (means - outputs.mean) / outputs.scale
    return logit(_smooth_priors(np.column_stack([means, 1 - means]), count)[:, 0])


def _smooth_priors(priors: Array, count: float) -> Array:
    """Move each row toward equal classes by as much as chance explains its imbalance.

    Otherwise a chance imbalance would outweigh a weak signal, and one class always be predicted.
    """
    class_count = priors.shape[1]
    excess = priors - 1 / class_count
    chi_square = count * class_count * (excess**2).sum(axis=1, keepdims=True)
    critical_value = chdtri(class_count - 1, 0.05)
    retained = 1 - critical_value / np.maximum(chi_square, critical_value)
    return 1 / class_count + retained * excess


def estimate_shrinkage(
    backend: LossBackend,
    network: NetworkSpec,
    points: Array,
    center: Array,
    effective_count: float,
) -> Shrinkage:
    """Average the `FACTORS`, weighted by the likelihood of the held-out rows.

    Network i of `points` was trained without fold i, and all rows amount to `effective_count`.
    """
    is_regression = network.head.activation == "identity"
    head = network.head if is_regression else network.head._replace(loss="log_loss")
    evaluator = backend.bind_network(network._replace(head=head))
    losses = np.zeros(len(FACTORS))
    for fold, point in enumerate(points):
        constant = Shrinkage(0, center).apply(point, network.layout)
        evaluator.add_losses(losses, constant + FACTORS[:, None] * (point - constant), None, fold)
    if not 0 < losses.min() < np.inf:
        return Shrinkage(1.0, center)
    weights = softmax(-effective_count * (np.log(losses) / 2 if is_regression else losses))
    return Shrinkage(round(float(weights @ FACTORS), 2), center)
