"""The artificial bee colony (Karaboga 2005)."""

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_integer
from ._base import PopulationOptimizer
from ._operators import clip_to_bounds, sample_by_weight, sample_distinct_indices


class ABC(PopulationOptimizer):
    """Artificial bee colony: one-coordinate moves, more of them at the better sources.

    `population_size` is the number of food sources SN, 10 by default. The employed bees,
    the onlookers and a scout each take one generation, so a cycle takes two or three.

    Parameters
    ----------
    limit : int or None, default=None
        The number of consecutive failures after which a source is reinitialized. None means
        SN · n_variables.

    Notes
    -----
    The moves of a phase are evaluated together, so all start from the sources at the
    start of the phase. Onlookers select sources in proportion to fitness, as in the paper,
    and acceptance compares raw losses.

    References
    ----------
    Karaboga (2005), technical report TR06, Erciyes University.
    Karaboga and Basturk (2007), Journal of Global Optimization 39, 459.
    """

    def __init__(self, *, limit: int | None = None) -> None:
        self.limit = limit

    def default_population_size(self, n_variables: int) -> int:
        return 10

    def start(self, search: Search) -> None:
        size = search.population_size
        limit = size * search.n_variables if self.limit is None else self.limit
        self._limit = check_integer(limit, "limit", 1)
        self._failure_counts = np.zeros(size, np.int64)
        self._phase = "employed"

    def propose(self, search: Search) -> Proposal:
        size = len(self.losses)
        if self._phase == "scout":
            return search.sample(1)
        if self._phase == "employed":
            self._sources = np.arange(size)
        else:
            f = self.losses
            fitness = np.where(f >= 0, 1 / (1 + abs(f)), 1 - f)
            weights = fitness if fitness.any() else np.ones(size)
            self._sources = sample_by_weight(search, weights, size)
        children = self.population.take(self._sources, 0)
        partners = sample_distinct_indices(self._sources, (size,), search.uniform(1, size))[0]
        _perturb_coordinate(children, self.population, partners, search.uniform(2, size))
        clip_to_bounds(children, search.lower, search.upper)
        return children, self.losses[self._sources]

    def select(self, search: Search, children: Array, losses: Array) -> None:
        if self._phase == "scout":
            source = self._failure_counts.argmax()
            self.population[source] = children[0]
            self.losses[source] = losses[0]
            self._failure_counts[source] = 0
            self._phase = "employed"
            return
        _update_sources(
            self.population, self.losses, self._failure_counts, self._sources, children, losses
        )
        if self._phase == "employed":
            self._phase = "onlooker"
        else:
            self._phase = "scout" if self._failure_counts.max() > self._limit else "employed"


@kernel
def _perturb_coordinate(children: Array, x: Array, partners: Array, u: Array) -> None:
    """y_j = x_ij + φ(x_ij - x_kj), for one random coordinate j and φ uniform on (-1, 1)."""
    for i in range(len(children)):
        j = int(u[0, i] * np.float64(x.shape[1]))
        children[i, j] += (2 * u[1, i] - 1) * (children[i, j] - x[partners[i], j])


@kernel
def _update_sources(
    x: Array,
    losses: Array,
    failure_counts: Array,
    sources: Array,
    children: Array,
    child_losses: Array,
) -> None:
    """Replace each source by a child with a lower loss; otherwise count a failure."""
    for i in range(len(children)):
        source = sources[i]
        failure_counts[source] += 1
        if child_losses[i] < losses[source]:
            losses[source] = child_losses[i]
            failure_counts[source] = 0
            for j in range(x.shape[1]):
                x[source, j] = children[i, j]
