"""Ant colony optimization for continuous domains (Socha & Dorigo 2008)."""

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_integer, check_number
from ._base import PopulationOptimizer
from ._operators import clip_to_bounds, sample_by_weight


class ACO(PopulationOptimizer):
    """ACO-R: ants sample normal distributions around the members of a ranked archive.

    `population_size` is the archive's size k. The default is 50, or 20 above 50 variables,
    where a larger archive barely contracts. A generation is `n_ants` evaluations.

    Parameters
    ----------
    n_ants : int, default=10
        m, the number of candidates in each generation.
    locality : float, default=0.1
        q: the member of rank l is a guide with weight exp(-(l - 1)² / (2q²k²)).
    spread : float, default=0.85
        ξ, the standard deviation as a fraction of the guide's mean distance from the archive.

    Notes
    -----
    Each ant has one guide. Coordinates are not rotated, as in Socha and Blum's network
    trainer. The original uses m = 2 and q = 0.0001.

    References
    ----------
    Socha and Dorigo (2008), European Journal of Operational Research 185, 1155.
    Socha and Blum (2007), Neural Computing and Applications 16, 235.
    """

    def __init__(self, *, n_ants: int = 10, locality: float = 0.1, spread: float = 0.85) -> None:
        self.n_ants = n_ants
        self.locality = locality
        self.spread = spread

    def default_population_size(self, n_variables: int) -> int:
        return 50 if n_variables <= 50 else 20

    def start(self, search: Search) -> None:
        check_integer(self.n_ants, "n_ants", 1)
        search.check_size(self.n_ants, "n_ants")
        q = check_number(self.locality, "locality", 0, strict=True)
        k = search.population_size
        self._rank_weights = np.exp(-0.5 * (np.arange(k) / (q * k)) ** 2)
        self._scale = check_number(self.spread, "spread", 0, strict=True) / (k - 1)

    def propose(self, search: Search) -> Proposal:
        # Only the indices are sorted, which avoids copying the archive.
        order = self.losses.argsort(kind="stable")
        guides = order[sample_by_weight(search, self._rank_weights, self.n_ants)]
        children = np.empty((self.n_ants, search.n_variables), self.population.dtype)
        z = search.normal(*children.shape)
        _sample_candidates(children, self.population, guides, self._scale, z)
        clip_to_bounds(children, search.lower, search.upper)
        return children, self.losses[order[-1:]].repeat(self.n_ants)

    def select(self, search: Search, children: Array, losses: Array) -> None:
        _update_archive(self.population, self.losses, children, losses)


@kernel
def _sample_candidates(
    children: Array, archive: Array, guides: Array, scale: float, z: Array
) -> None:
    """x = s_l + σz for guide s_l, where σ = ξ·Σₑ|s_e - s_l|/(k - 1)."""
    distances = np.zeros_like(children)
    for i in range(len(children)):
        first_index = 0  # children with the same guide reuse the first one's distances
        while guides[first_index] != guides[i]:
            first_index += 1
        total_distance = distances[first_index]
        guide = archive[guides[i]]
        for e in range(len(archive) if first_index == i else 0):
            for j in range(len(guide)):
                total_distance[j] += abs(archive[e, j] - guide[j])
        for j in range(len(guide)):
            children[i, j] = guide[j] + np.float32(scale) * total_distance[j] * z[i, j]


@kernel
def _update_archive(archive: Array, losses: Array, children: Array, child_losses: Array) -> None:
    """Keep the k points with the lowest losses among the archive and the children."""
    for i in range(len(children)):
        worst_index = 0
        for e in range(len(archive)):
            worst_index = e if losses[e] >= losses[worst_index] else worst_index
        if child_losses[i] < losses[worst_index]:
            losses[worst_index] = child_losses[i]
            for j in range(children.shape[1]):
                archive[worst_index, j] = children[i, j]
