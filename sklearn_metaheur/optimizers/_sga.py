"""The stud genetic algorithm (Khatib & Fleming 1998)."""

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_number
from ._base import PopulationOptimizer
from ._operators import check_elite_count, clip_to_bounds, mutate_uniformly, sample_by_rank


class SGA(PopulationOptimizer):
    """Stud genetic algorithm: the best member is a parent of every child.

    The default population is 50.

    Parameters
    ----------
    mutation_rate : float, default=0.01
        The probability that a gene is resampled from the box.
    n_elites : int, default=2
        The number of best members that survive unchanged, without reevaluation.

    Notes
    -----
    The original is binary. This follows Simon's real-valued form: each one-point crossover
    gives two children. The second parent is drawn in proportion to rank from the other members,
    crossover keeps genes at their indices, and resampled genes are continuous.

    References
    ----------
    Khatib and Fleming (1998), Parallel Problem Solving from Nature V, 683.
    """

    def __init__(self, *, mutation_rate: float = 0.01, n_elites: int = 2) -> None:
        self.mutation_rate = mutation_rate
        self.n_elites = n_elites

    def default_population_size(self, n_variables: int) -> int:
        return 50

    def start(self, search: Search) -> None:
        check_elite_count(self.n_elites, search)
        rate = check_number(self.mutation_rate, "mutation_rate", 0, 1)
        self._mutation_rates = np.full(search.population_size - self.n_elites, rate)

    def propose(self, search: Search) -> Proposal:
        self.keep_best()
        children = np.empty_like(self.population[self.n_elites :])
        pair_count = (len(children) + 1) // 2
        second_parents = 1 + sample_by_rank(search, len(self.losses) - 1, pair_count)
        crossover_points = 1 + search.integers(search.n_variables - 1, pair_count)
        _cross_with_best(children, self.population, second_parents, crossover_points)
        mutate_uniformly(search, children, self._mutation_rates)
        clip_to_bounds(children, search.lower, search.upper)
        return children

    def select(self, search: Search, children: Array, losses: Array) -> None:
        self.replace(children, losses, self.n_elites)


@kernel
def _cross_with_best(
    children: Array, x: Array, second_parents: Array, crossover_points: Array
) -> None:
    """Write the two children of each one-point crossover with `x[0]`, the best member."""
    for i in range(len(children)):
        parent = second_parents[i // 2]
        point = crossover_points[i // 2]
        is_best_first = i % 2 == 0
        for j in range(x.shape[1]):
            best_gene = x[0, j]
            parent_gene = x[parent, j]
            children[i, j] = best_gene if (j < point) == is_best_first else parent_gene
