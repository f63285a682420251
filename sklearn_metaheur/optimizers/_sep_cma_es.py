"""Separable CMA-ES (Ros & Hansen 2008)."""

import math
from typing import NamedTuple

import numpy as np

from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from ._strategy import (
    MAX_SIGMA,
    MIN_SIGMA,
    EvolutionStrategy,
    compute_expected_norm,
    compute_log_weights,
    compute_moments,
)


class AdaptationConstants(NamedTuple):
    """The constants of one run, in the order of `_update_parameters`'s parameters."""

    mu_w: float  # variance-effective number of parents
    c_sigma: float  # learning rate of the step-size path
    d_sigma: float  # damping of the step size
    c_c: float  # learning rate of the covariance path
    c_cov: float  # learning rate of the covariance
    chi: float  # expected norm of a standard normal vector


class SepCMAES(EvolutionStrategy):
    """CMA-ES with a diagonal covariance, in time and memory linear in the variables.

    The default population is 4 + ⌊3 ln n⌋ for n variables.

    Parameters
    ----------
    step_size : float or None, default=None
        The initial standard deviation; see :class:`SNES`.

    Notes
    -----
    The covariance's learning rate is capped at 1. Bounds are handled as in :class:`SNES`.

    References
    ----------
    Ros and Hansen (2008), Parallel Problem Solving from Nature X, 296.
    """

    def start(self, search: Search) -> None:
        super().start(search)
        n = search.n_variables
        mu = search.population_size // 2
        self._weights = compute_log_weights(mu, mu + 0.5)
        mu_w = float(1 / np.sum(self._weights**2))
        c_sigma = (mu_w + 2) / (n + mu_w + 3)
        rank_one_rate = 2 / (mu_w * (n + math.sqrt(2)) ** 2)
        rank_mu_rate = (1 - 1 / mu_w) * min(1, (2 * mu_w - 1) / ((n + 2) ** 2 + mu_w))
        self._constants = AdaptationConstants(
            mu_w=mu_w,
            c_sigma=c_sigma,
            d_sigma=1 + c_sigma + 2 * max(0, math.sqrt(max(0, mu_w - 1) / (n + 1)) - 1),
            c_c=4 / (n + 4),
            c_cov=min(1.0, (n + 2) / 3 * (rank_one_rate + rank_mu_rate)),
            chi=compute_expected_norm(n),
        )
        self.sigma = 1.0
        self.deviation = np.ones(n)  # √C
        self._sigma_path = np.zeros(n)
        self._covariance_path = np.zeros(n)

    def sample_steps(self, search: Search) -> tuple[Array, Array]:
        z = search.normal(search.population_size, search.n_variables)
        return z, self.sigma * self.deviation

    def update_distribution(self, search: Search, steps: Array, losses: Array) -> None:
        factor = _update_parameters(
            self.mean,
            self.deviation,
            self._sigma_path,
            self._covariance_path,
            self.initial_step,
            self.sigma,
            steps,
            losses.argsort(kind="stable"),
            self._weights,
            search.generation,
            *self._constants,
        )
        self.sigma = min(max(self.sigma * factor, MIN_SIGMA), MAX_SIGMA)


@kernel
def _update_parameters(
    mean: Array,
    deviation: Array,
    p_sigma: Array,
    p_c: Array,
    initial_step: Array,
    sigma: float,
    z: Array,
    order: Array,
    weights: Array,
    generation: int,
    mu_w: float,
    c_sigma: float,
    d_sigma: float,
    c_c: float,
    c_cov: float,
    chi: float,
) -> float:
    """Update the mean, the evolution paths and √C in place; return the factor on σ."""
    n = len(deviation)
    mean_z, mean_z_squared = compute_moments(z, order, weights)
    for j in range(n):
        mean[j] += initial_step[j] * sigma * deviation[j] * mean_z[j]  # m ← m + σ⟨y⟩
    gain = np.sqrt(mu_w * c_sigma * (2 - c_sigma))
    squared_norm = 0.0
    for j in range(n):
        p_sigma[j] = (1 - c_sigma) * p_sigma[j] + gain * mean_z[j]
        squared_norm += p_sigma[j] * p_sigma[j]
    norm = np.sqrt(squared_norm)
    # h = 0 suspends the accumulation of p_c while ‖p_σ‖ is large.
    h = norm / np.sqrt(1 - (1 - c_sigma) ** (2.0 * generation)) < (1.4 + 2 / (n + 1)) * chi
    gain = h * np.sqrt(mu_w * c_c * (2 - c_c))
    for j in range(n):
        p_c[j] = (1 - c_c) * p_c[j] + gain * deviation[j] * mean_z[j]
        # C ← (1 - c)C + c(1 - 1/μ_w)⟨y²⟩ + (c/μ_w)p_c², where y = √C·z.
        rank_mu_factor = 1 - c_cov + c_cov * (1 - 1 / mu_w) * mean_z_squared[j]
        variance = deviation[j] * deviation[j] * rank_mu_factor + c_cov / mu_w * p_c[j] * p_c[j]
        deviation[j] = np.sqrt(variance)
    return np.exp(c_sigma / d_sigma * (norm / chi - 1))
