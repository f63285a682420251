"""The part of the ask/tell interface that population methods share."""

from abc import abstractmethod

import numpy as np

from .._engine.optimizer import Optimizer, Proposal
from .._engine.search import Search
from .._utils.types import Array
from ._operators import select_greedily


class PopulationOptimizer(Optimizer):
    """An optimizer that holds a `population` and its `losses`, from `Search.first_population`."""

    population: Array
    losses: Array

    def ask(self, search: Search) -> Proposal:
        if search.generation == 0:
            return search.first_population(self.first_size(search))
        return self.propose(search)

    def tell(self, search: Search, candidates: Array, losses: Array) -> None:
        if search.generation == 1:
            self.population = candidates.copy()
            self.losses = losses.copy()
        else:
            self.select(search, candidates, losses)

    def first_size(self, search: Search) -> int:
        """Return the size of the initial population."""
        return search.population_size

    @abstractmethod
    def propose(self, search: Search) -> Proposal:
        """Return the children of the current population."""

    def select(self, search: Search, children: Array, losses: Array) -> None:
        """Replace member i by child i if the child's loss is strictly lower."""
        select_greedily(self.population, self.losses, children, losses, False)

    def keep(self, members: Array) -> None:
        """Keep the members at these indices, in this order."""
        self.population = self.population.take(members, 0)
        self.losses = self.losses[members]

    def keep_best(self, count: int | None = None) -> None:
        """Sort the population by ascending loss and keep `count` members (None keeps all)."""
        self.keep(self.losses.argsort(kind="stable")[:count])

    def replace(self, children: Array, losses: Array, n_elites: int) -> None:
        """Replace a sorted population by the children, except for its first `n_elites` members.

        If the children outnumber the replaced members, the worst children are discarded.
        """
        survivor_count = len(self.losses) - n_elites
        survivors = np.sort(losses.argsort(kind="stable")[:survivor_count])
        self.population[n_elites:] = children.take(survivors, 0)
        self.losses[n_elites:] = losses[survivors]
