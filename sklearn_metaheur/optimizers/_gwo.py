"""The grey wolf optimizer (Mirjalili, Mirjalili & Lewis 2014)."""

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from ._base import PopulationOptimizer
from ._operators import clip_to_bounds


class GWO(PopulationOptimizer):
    """Grey wolf optimizer: every member moves to the mean of steps around three leaders.

    The default population is 30.

    Notes
    -----
    The leaders are the true three best points so far, where the authors' code discards a
    displaced leader. As published, the update is biased towards the origin.

    References
    ----------
    Mirjalili, Mirjalili and Lewis (2014), Advances in Engineering Software 69, 46.
    """

    min_population_size = 3

    def propose(self, search: Search) -> Proposal:
        # From the first update on, `population` and `losses` hold the three leaders.
        if search.generation == 1:
            self._positions = self.population
            self.keep_best(3)
        positions = self._positions
        a = 2 - 2 * (search.generation - 1) / search.horizon
        _update_positions(positions, self.population, a, search.uniform(3, 2, *positions.shape))
        clip_to_bounds(positions, search.lower, search.upper)
        return positions, np.full(len(positions), self.losses[-1])

    def select(self, search: Search, children: Array, losses: Array) -> None:
        best_indices = losses.argsort(kind="stable")[:3]
        self.population = np.concatenate([self.population, children.take(best_indices, 0)])
        self.losses = np.concatenate([self.losses, losses[best_indices]])
        self.keep_best(3)


@kernel
def _update_positions(x: Array, leaders: Array, a: float, u: Array) -> None:
    for i in range(len(x)):
        for j in range(x.shape[1]):
            total = np.float32(0)
            for g in range(3):
                A = np.float32(2) * u[g, 0, i, j] * np.float32(a) - np.float32(a)  # eq. 3.3
                C = np.float32(2) * u[g, 1, i, j]  # eq. 3.4
                distance = abs(C * leaders[g, j] - x[i, j])  # eq. 3.5
                total += leaders[g, j] - A * distance  # eq. 3.6
            x[i, j] = total / np.float32(3)  # eq. 3.7
