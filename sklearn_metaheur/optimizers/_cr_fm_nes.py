"""Cost-reduced fast-moving natural evolution strategy (Nomura & Ono 2022).

Notation: ν = ‖v‖², γ = 1 + ν and e = v/‖v‖; products of vectors are elementwise.
"""

import math

import numpy as np
from scipy.special import lambertw

from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from ._cr_fm_nes_covariance import update_covariance
from ._strategy import (
    MAX_SIGMA,
    MIN_SIGMA,
    EvolutionStrategy,
    compute_expected_norm,
    compute_log_weights,
)


class CRFMNES(EvolutionStrategy):
    """CR-FM-NES: mirrored samples from a Gaussian with covariance D(I + vvᵀ)D.

    The default population is 4 + ⌊3 ln n⌋ for n variables, rounded up to an even number.

    Parameters
    ----------
    step_size : float or None, default=None
        The initial standard deviation; see :class:`SNES`.

    Notes
    -----
    The rank-one rate c₁ is floored at 0, which matters below five variables, and one
    update may shrink D tenfold at most, which keeps it positive. The natural gradient is
    linear in each sample's statistics, so these are summed first. Bounds are handled as in
    :class:`SNES`. With an odd `population_size`, one candidate fewer is used.

    References
    ----------
    Nomura and Ono (2022), IEEE Congress on Evolutionary Computation.
    """

    def default_population_size(self, n_variables: int) -> int:
        return (super().default_population_size(n_variables) + 1) // 2 * 2

    def start(self, search: Search) -> None:
        super().start(search)
        n = search.n_variables
        size = search.population_size // 2 * 2
        self._rank_weights = compute_log_weights(size, size / 2 + 1)
        self._mu_w = float(1 / np.sum(self._rank_weights**2))
        self._chi = compute_expected_norm(n)
        # h > 0 solves (1 + h²)·exp(h²/2) = 0.24(n + 10), which Lambert's W inverts.
        self._h = math.sqrt(2 * lambertw(0.12 * (n + 10) * math.exp(0.5)).real - 1)
        self.sigma = 1.0
        self.d = np.ones(n)
        self.v = search.normal(n).astype(np.float64) / math.sqrt(n)
        self._sigma_path = np.zeros(n)
        self._covariance_path = np.zeros(n)
        self._squared_norms = np.empty(size)
        self._projections = np.empty(size)
        self._sample_weights = np.empty(size)

    def sample_steps(self, search: Search) -> tuple[Array, Array]:
        size = len(self._rank_weights)
        self._z = search.normal(size // 2, search.n_variables)
        y = np.empty((size, search.n_variables), np.float32)
        _create_mirrored_steps(y, self._squared_norms, self._projections, self._z, self.v)
        return y, self.sigma * self.d

    def update_distribution(self, search: Search, steps: Array, losses: Array) -> None:
        order = np.lexsort((self._squared_norms, losses))  # infinite losses rank by ‖z‖
        finite_count = np.count_nonzero(losses < np.inf)
        factor = _compute_sample_weights(
            self._sample_weights,
            self._sigma_path,
            self._z,
            self._squared_norms,
            order,
            finite_count,
            self._rank_weights,
            self._mu_w,
            self._h,
            self._chi,
        )
        mean_step = update_covariance(
            self.d,
            self.v,
            self._covariance_path,
            steps,
            self._projections,
            self._sample_weights,
            finite_count,
            self._mu_w,
        )
        self.mean += self.initial_step * self.sigma * mean_step
        self.sigma = min(max(self.sigma * factor, MIN_SIGMA), MAX_SIGMA)


@kernel
def _create_mirrored_steps(y: Array, squared_norms: Array, q: Array, z: Array, v: Array) -> None:
    """Write y = z + (√γ - 1)(eᵀz)e and -y, with each sample's ‖z‖² and q = eᵀy."""
    pair_count = len(z)
    nu = 0.0
    for j in range(len(v)):
        nu += v[j] * v[j]
    for i in range(pair_count):
        squared_norm = 0.0
        z_dot_v = 0.0
        for j in range(len(v)):
            squared_norm += z[i, j] * z[i, j]
            z_dot_v += z[i, j] * v[j]
        v_coefficient = z_dot_v / (np.sqrt(1 + nu) + 1)  # (√γ - 1)(eᵀz)/‖v‖
        for j in range(len(v)):
            y[i, j] = z[i, j] + v_coefficient * v[j]
        for j in range(len(v)):
            y[pair_count + i, j] = -y[i, j]
        squared_norms[i] = squared_norm
        squared_norms[pair_count + i] = squared_norm
        q[i] = z_dot_v * np.sqrt((1 + nu) / nu)
        q[pair_count + i] = -q[i]


@kernel
def _compute_sample_weights(
    w: Array,
    p_sigma: Array,
    z: Array,
    squared_norms: Array,
    order: Array,
    finite_count: int,
    rank_weights: Array,
    mu_w: float,
    h: float,
    chi: float,
) -> float:
    """Update p_σ and write each sample's weight to `w`; return the factor on σ."""
    n = len(p_sigma)
    size = len(w)
    for rank in range(size):
        w[order[rank]] = rank_weights[rank]

    # p_σ ← (1 - c_σ)p_σ + √(μ_w·c_σ(2 - c_σ))·Σwz
    c_sigma = (mu_w + 2) / (n + mu_w + 5)
    for j in range(n):
        p_sigma[j] *= 1 - c_sigma
    for i in range(len(z)):
        gain = np.sqrt(mu_w * c_sigma * (2 - c_sigma)) * (w[i] - w[len(z) + i])
        for j in range(n):
            p_sigma[j] += gain * z[i, j]
    squared_path_norm = 0.0
    for j in range(n):
        squared_path_norm += p_sigma[j] * p_sigma[j]

    kappa = 0.0
    if squared_path_norm >= chi * chi:  # movement phase: weights also grow as exp(κ‖z‖)
        kappa = h * np.sqrt(finite_count / (n if n > size else size))
        eta_sigma = 1.0
    elif squared_path_norm >= 0.01 * chi * chi:  # stagnation phase
        eta_sigma = np.tanh((0.024 * finite_count + 0.7 * n + 20) / (n + 12))
    else:  # convergence phase
        eta_sigma = 2 * np.tanh((0.025 * finite_count + 0.75 * n + 10) / (n + 4))
    total_weight = 0.0
    for i in range(size):
        w[i] *= np.exp(kappa * (np.sqrt(squared_norms[i]) - chi))
        total_weight += w[i]

    # σ ← σ·exp((η_σ/2)·Σw(‖z‖²/n - 1))
    gradient = 0.0
    for i in range(size):
        w[i] = w[i] / total_weight - 1 / size
        gradient += w[i] * (squared_norms[i] / n - 1)
    return np.exp(eta_sigma / 2 * gradient)
