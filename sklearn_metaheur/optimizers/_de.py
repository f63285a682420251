"""Differential evolution (Storn & Price 1997)."""

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_number
from ._base import PopulationOptimizer
from ._operators import clip_to_bounds, cross_binomially, sample_distinct_indices, select_greedily


class DE(PopulationOptimizer):
    """Differential evolution, rand/1/bin, with synchronous replacement.

    The default population is 50.

    Parameters
    ----------
    mutation : float, default=0.5
        F, the scale factor of the difference between two members.
    recombination : float, default=0.9
        CR, the probability that a gene comes from the mutant.

    Notes
    -----
    The paper has no bounds; trials are clipped to the box.

    References
    ----------
    Storn and Price (1997), Journal of Global Optimization 11, 341.
    """

    min_population_size = 4

    def __init__(self, *, mutation: float = 0.5, recombination: float = 0.9) -> None:
        self.mutation = mutation
        self.recombination = recombination

    def default_population_size(self, n_variables: int) -> int:
        return 50

    def start(self, search: Search) -> None:
        self._scale_factor = check_number(self.mutation, "mutation", 0, 2)
        crossover_rate = check_number(self.recombination, "recombination", 0, 1)
        self._crossover_rates = np.full(search.population_size, crossover_rate)

    def propose(self, search: Search) -> Proposal:
        size = len(self.losses)
        trials = np.empty_like(self.population)
        _create_trials(
            trials,
            self.population,
            self._scale_factor,
            self._crossover_rates,
            search.lower,
            search.upper,
            search.uniform(3, size),
            search.uniform(size),
            search.uniform(size, search.n_variables),
        )
        return trials, self.losses

    def select(self, search: Search, children: Array, losses: Array) -> None:
        select_greedily(self.population, self.losses, children, losses, True)


@kernel
def _create_trials(
    trials: Array,
    x: Array,
    scale_factor: float,
    crossover_rates: Array,
    lower: Array,
    upper: Array,
    donor_draws: Array,
    index_draws: Array,
    gene_draws: Array,
) -> None:
    """Cross each member with the mutant x_a + F(x_b - x_c), for distinct i, a, b and c."""
    size = len(x)
    donors = sample_distinct_indices(np.arange(size), (size, size, size), donor_draws)
    for i in range(size):
        a = donors[0, i]
        b = donors[1, i]
        c = donors[2, i]
        for j in range(x.shape[1]):
            trials[i, j] = x[a, j] + np.float32(scale_factor) * (x[b, j] - x[c, j])
    cross_binomially(trials, x, crossover_rates, index_draws, gene_draws)
    clip_to_bounds(trials, lower, upper)
