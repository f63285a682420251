"""Separable natural evolution strategies (Schaul, Glasmachers & Schmidhuber 2011)."""

import math

import numpy as np

from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from ._strategy import MAX_SIGMA, MIN_SIGMA, EvolutionStrategy, compute_log_weights, compute_moments


class SNES(EvolutionStrategy):
    """Separable natural evolution strategy: a natural gradient on a diagonal Gaussian.

    The default population is 4 + ⌊3 ln n⌋ for n variables.

    Parameters
    ----------
    step_size : float or None, default=None
        The initial standard deviation. None means 0.3 of the box's width, and at most
        min(0.1, 0.35 / √fan-in) for a network's weights.

    Notes
    -----
    The paper has no bounds. Samples are clipped to the box for evaluation and ranked with a
    penalty on their distance from it; the update uses the unclipped samples.

    References
    ----------
    Schaul, Glasmachers and Schmidhuber (2011), Genetic and Evolutionary Computation
    Conference, 845.
    """

    def start(self, search: Search) -> None:
        super().start(search)
        n = search.n_variables
        size = search.population_size
        self._utilities = compute_log_weights(size, size / 2 + 1) - 1 / size
        self._learning_rate = (3 + math.log(n)) / (5 * math.sqrt(n))  # η
        self.sigma = np.ones(n)

    def sample_steps(self, search: Search) -> tuple[Array, Array]:
        return search.normal(search.population_size, search.n_variables), self.sigma

    def update_distribution(self, search: Search, steps: Array, losses: Array) -> None:
        _apply_natural_gradient(
            self.mean,
            self.sigma,
            self.initial_step,
            steps,
            losses.argsort(kind="stable"),
            self._utilities,
            self._learning_rate,
        )


@kernel
def _apply_natural_gradient(
    mean: Array,
    sigma: Array,
    initial_step: Array,
    z: Array,
    order: Array,
    utilities: Array,
    learning_rate: float,
) -> None:
    """m ← m + σΣwz and σ ← σ·exp((η/2)Σw(z² - 1)), where Σw = 0."""
    mean_gradient, sigma_gradient = compute_moments(z, order, utilities)
    for j in range(len(mean)):
        mean[j] += initial_step[j] * sigma[j] * mean_gradient[j]
        factor = np.exp(np.float32(learning_rate / 2) * sigma_gradient[j])
        sigma[j] = min(max(sigma[j] * factor, MIN_SIGMA), MAX_SIGMA)
