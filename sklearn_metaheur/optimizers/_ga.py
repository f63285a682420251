"""A real-coded genetic algorithm with BLX crossover (Eshelman & Schaffer 1993)."""

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_number
from ._base import PopulationOptimizer
from ._operators import check_elite_count, clip_to_bounds


class GA(PopulationOptimizer):
    """Real-coded genetic algorithm: binary tournaments, blend crossover, normal mutation.

    The default population is 50.

    Parameters
    ----------
    crossover_rate : float, default=0.9
        The probability that a child blends two parents instead of copying one.
    blend : float, default=0.5
        BLX's α: a gene is uniform on its parents' interval, widened by this fraction of its
        length on both sides.
    mutation_rate : float or None, default=None
        The probability that a gene mutates. None means 1 / n_variables.
    mutation_scale : float, default=0.1
        A mutation's standard deviation, as a fraction of the box's width.
    n_elites : int, default=2
        The number of best members that survive unchanged, without reevaluation.

    Notes
    -----
    The multiple-sclerosis paper names no operators; these are common real-coded ones.

    References
    ----------
    Eshelman and Schaffer (1993).
    """

    def __init__(
        self,
        *,
        crossover_rate: float = 0.9,
        blend: float = 0.5,
        mutation_rate: float | None = None,
        mutation_scale: float = 0.1,
        n_elites: int = 2,
    ) -> None:
        self.crossover_rate = crossover_rate
        self.blend = blend
        self.mutation_rate = mutation_rate
        self.mutation_scale = mutation_scale
        self.n_elites = n_elites

    def default_population_size(self, n_variables: int) -> int:
        return 50

    def start(self, search: Search) -> None:
        check_elite_count(self.n_elites, search)
        self._crossover_rate = check_number(self.crossover_rate, "crossover_rate", 0, 1)
        self._blend = check_number(self.blend, "blend", 0)
        rate = 1 / search.n_variables if self.mutation_rate is None else self.mutation_rate
        self._mutation_rate = check_number(rate, "mutation_rate", 0, 1)
        scale = check_number(self.mutation_scale, "mutation_scale", 0)
        self._sigma = scale * (search.upper - search.lower)

    def propose(self, search: Search) -> Proposal:
        self.keep_best()
        children = np.empty_like(self.population[self.n_elites :])
        tournament_indices = search.integers(len(self.losses), 2, 2, len(children))
        # The population is sorted, so the lower index has the lower loss.
        parents = np.minimum(tournament_indices[0], tournament_indices[1])
        _create_offspring(
            children,
            self.population,
            parents,
            self._crossover_rate,
            self._blend,
            self._mutation_rate,
            self._sigma,
            search.uniform(len(children)),
            search.uniform(2, *children.shape),
            search.normal(*children.shape),
        )
        clip_to_bounds(children, search.lower, search.upper)
        return children

    def select(self, search: Search, children: Array, losses: Array) -> None:
        self.replace(children, losses, self.n_elites)


@kernel
def _create_offspring(
    children: Array,
    x: Array,
    parents: Array,
    crossover_rate: float,
    blend: float,
    mutation_rate: float,
    sigma: Array,
    crossover_draws: Array,
    u: Array,
    z: Array,
) -> None:
    """BLX-α crossover, x_a + β(x_b - x_a) with β uniform on (-α, 1 + α); then Gaussian mutation."""
    alpha = np.float32(blend)
    for i in range(len(children)):
        a = parents[0, i]
        b = parents[1, i] if crossover_draws[i] < np.float32(crossover_rate) else a
        for j in range(len(sigma)):
            beta = u[0, i, j] * (np.float32(1) + alpha + alpha) - alpha
            gene = x[a, j] + beta * (x[b, j] - x[a, j])
            mutant = gene + sigma[j] * z[i, j]
            children[i, j] = mutant if u[1, i, j] < np.float32(mutation_rate) else gene
