"""Biogeography-based optimization (Simon 2008)."""

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_choice, check_number
from ._base import PopulationOptimizer
from ._operators import (
    check_elite_count,
    clip_to_bounds,
    copy_donor_genes,
    mutate_uniformly,
    sample_by_rank,
)


class BBO(PopulationOptimizer):
    """Biogeography-based optimization: high-loss members copy genes from low-loss members.

    The default population is 50.

    Parameters
    ----------
    mutation_rate : float, default=0.005
        The largest probability that a gene is resampled from the box.
    mutation : {"species", "flat"}, default="species"
        "species" is Simon's: only the worse half mutates, at a rate that decreases with
        the probability of its species count. "flat" applies `mutation_rate` to every member.
    n_elites : int, default=2
        The number of best members that replace the worst children.

    Notes
    -----
    Resampled genes are continuous, where Simon's code floors them to integers. A duplicate is
    mutated before evaluation, so that every stored loss is that of its member.

    References
    ----------
    Simon (2008), IEEE Transactions on Evolutionary Computation 12, 702.
    Mirjalili, Mirjalili and Lewis (2014), Information Sciences 269, 188.
    """

    def __init__(
        self, *, mutation_rate: float = 0.005, mutation: str = "species", n_elites: int = 2
    ) -> None:
        self.mutation_rate = mutation_rate
        self.mutation = mutation
        self.n_elites = n_elites

    def default_population_size(self, n_variables: int) -> int:
        return 50

    def start(self, search: Search) -> None:
        self._max_mutation_rate = check_number(self.mutation_rate, "mutation_rate", 0, 1)
        check_choice(self.mutation, "mutation", ("species", "flat"))
        check_elite_count(self.n_elites, search)
        size = search.population_size
        self._mutation_rates = np.full(size, self._max_mutation_rate)
        self._immigration_rates = np.linspace(0, 1, size)
        self._species_probabilities = np.full(size, 1 / size)

    def propose(self, search: Search) -> Proposal:
        self.keep_best()
        size = len(self.losses)
        children = self.population.copy()
        # Donors are drawn in proportion to the emigration rate μ, which is 0 for the worst.
        donors = sample_by_rank(search, size - 1, *children.shape)
        u = search.uniform(*children.shape)
        copy_donor_genes(children, self.population, donors, self._immigration_rates, u)

        rates = self._mutation_rates
        if self.mutation == "flat":
            mutate_uniformly(search, children, rates)
        else:
            _update_mutation_rates(rates, self._species_probabilities, self._max_mutation_rate)
            mutate_uniformly(search, children[size // 2 :], rates[size // 2 :])

        order = np.einsum("ij->i", children).argsort(kind="stable")  # makes duplicates adjacent
        _mutate_duplicates(children, order, search.uniform(2, size), search.lower, search.upper)
        clip_to_bounds(children, search.lower, search.upper)
        return children

    def select(self, search: Search, children: Array, losses: Array) -> None:
        self.replace(children, losses, self.n_elites)


@kernel
def _mutate_duplicates(children: Array, order: Array, u: Array, lower: Array, upper: Array) -> None:
    """Resample one gene of each child that equals its predecessor in `order`."""
    n = len(lower)
    original_index = order[0]
    for i in order[1:]:
        difference_count = 0
        for j in range(n):
            difference_count += children[i, j] != children[original_index, j]
        if difference_count:
            original_index = i
        else:
            j = int(u[0, i] * np.float64(n))
            children[i, j] = lower[j] + u[1, i] * (upper[j] - lower[j])


@kernel
def _update_mutation_rates(rates: Array, probabilities: Array, max_rate: float) -> None:
    """Pᵢ ← λᵢ₊₁Pᵢ₊₁ + μᵢ₋₁Pᵢ₋₁, with λᵢ = i/N and μ = 1 - λ; mᵢ = max_rate·(1 - Pᵢ/max P)."""
    size = len(probabilities)
    previous_term = 0.0
    max_probability = 0.0
    for i in range(size):
        next_term = (i + 2) / size * probabilities[i + 1] if i + 1 < size else 0.0
        probability = next_term + previous_term
        previous_term = (1 - (i + 1) / size) * probabilities[i]
        probabilities[i] = probability
        max_probability = max(max_probability, probability)
    for i in range(size):
        probabilities[i] /= max_probability  # the rates depend on ratios only
        rates[i] = max_rate * (1 - probabilities[i])
