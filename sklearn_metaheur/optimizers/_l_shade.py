"""L-SHADE (Tanabe & Fukunaga 2014)."""

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_integer, check_number
from ._base import PopulationOptimizer
from ._operators import clip_to_bounds, cross_binomially, sample_distinct_indices, select_greedily

_TERMINAL_CR = -np.inf  # a CR memory entry that always yields CR = 0


class LSHADE(PopulationOptimizer):
    """Differential evolution with success-history adaptation and linear population reduction.

    `population_size` is the initial size, min(18 · n_variables, 200) by default. It decreases
    linearly to 4 as the budget is spent.

    Parameters
    ----------
    memory_size : int, default=6
        H, the number of (F, CR) pairs in the success history.
    best_share : float, default=0.11
        p, the best fraction of the population, from which x_pbest is drawn.
    archive_rate : float, default=2.6
        The archive's capacity, as a multiple of the population size.

    Notes
    -----
    The paper's initial size, 18 · n_variables, is capped for networks. F is drawn from the
    positive part of its Cauchy distribution by inversion, not by rejection. An improvement on an
    infinite loss is archived but does not update the success history.

    References
    ----------
    Tanabe and Fukunaga (2014), IEEE Congress on Evolutionary Computation, 1658.
    """

    min_population_size = 4

    def __init__(
        self, *, memory_size: int = 6, best_share: float = 0.11, archive_rate: float = 2.6
    ) -> None:
        self.memory_size = memory_size
        self.best_share = best_share
        self.archive_rate = archive_rate

    def default_population_size(self, n_variables: int) -> int:
        return min(18 * n_variables, 200)

    def start(self, search: Search) -> None:
        memory_size = check_integer(self.memory_size, "memory_size", 1)
        check_number(self.best_share, "best_share", 0, 1)
        archive_rate = check_number(self.archive_rate, "archive_rate", 0, 10)
        self._f_memory = np.full(memory_size, 0.5)
        self._cr_memory = np.full(memory_size, 0.5)
        self._memory_index = 0
        capacity = round(archive_rate * search.population_size)
        self._archive = np.empty((capacity, search.n_variables), search.lower.dtype)
        self._archive_size = 0

    def propose(self, search: Search) -> Proposal:
        self._reduce_population(search)
        size = len(self.losses)
        self._f = np.empty(size)
        self._cr = np.empty(size)
        u = search.uniform(2, size)
        z = search.normal(size)
        _sample_parameters(self._f, self._cr, self._f_memory, self._cr_memory, u, z)
        trials = np.empty_like(self.population)
        _create_mutants(
            trials,
            self.population,
            self._archive[: self._archive_size],
            max(2, round(self.best_share * size)),
            self._f,
            search.lower,
            search.upper,
            search.uniform(size),
            search.uniform(2, size),
        )
        index_draws = search.uniform(size)
        gene_draws = search.uniform(*trials.shape)
        cross_binomially(trials, self.population, self._cr, index_draws, gene_draws)  # eq. 5
        if search.space.start is not None:  # a warm-start parent may lie outside the box
            clip_to_bounds(trials, search.lower, search.upper)
        return trials, self.losses

    def _reduce_population(self, search: Search) -> None:
        """Sort the population, and reduce it and the archive to their scheduled sizes."""
        size = search.population_size
        if search.generation > 1:
            size = round(size + (self.min_population_size - size) * search.progress)  # eq. 10
        self.keep_best(size)
        self._archive_capacity = round(self.archive_rate * len(self.losses))
        excess_count = self._archive_size - self._archive_capacity
        if excess_count > 0:
            _evict_archive_rows(self._archive, self._archive_size, search.uniform(excess_count))
            self._archive_size = self._archive_capacity

    def select(self, search: Search, children: Array, losses: Array) -> None:
        self._archive_size = _archive_parents(
            self._archive[: self._archive_capacity],
            self._archive_size,
            self.population,
            self.losses,
            losses,
            search.uniform(len(losses)),
        )
        self._memory_index = _update_success_history(
            self._f_memory,
            self._cr_memory,
            self._memory_index,
            self._f,
            self._cr,
            self.losses,
            losses,
        )
        select_greedily(self.population, self.losses, children, losses, True)  # eq. 6


@kernel
def _sample_parameters(
    f: Array, cr: Array, f_memory: Array, cr_memory: Array, u: Array, z: Array
) -> None:
    """Draw each member's CR (normal) and F (Cauchy) around one memory entry: eq. 1 and 2."""
    for i in range(len(f)):
        index = int(u[0, i] * np.float64(len(f_memory)))
        min_angle = np.arctan(-f_memory[index] / 0.1)  # where F = 0
        angle = np.pi / 2 - u[1, i] * (np.pi / 2 - min_angle)
        f[i] = min(f_memory[index] + 0.1 * np.tan(angle), 1.0)
        cr[i] = min(max(cr_memory[index] + 0.1 * z[i], 0.0), 1.0)


@kernel
def _create_mutants(
    mutants: Array,
    x: Array,
    archive: Array,
    best_count: int,
    f: Array,
    lower: Array,
    upper: Array,
    best_draws: Array,
    donor_draws: Array,
) -> None:
    size = len(x)
    donors = sample_distinct_indices(np.arange(size), (size, size + len(archive)), donor_draws)
    for i in range(size):
        best = int(best_draws[i] * np.float64(best_count))
        a = donors[0, i]
        b = donors[1, i]
        x_b = x[b] if b < size else archive[b - size]
        scale_factor = np.float32(f[i])
        for j in range(len(lower)):
            parent = x[i, j]
            low = lower[j]
            high = upper[j]
            gene = parent + scale_factor * (x[best, j] - parent + x[a, j] - x_b[j])  # eq. 3
            gene = gene if gene >= low else np.float32(0.5) * (parent + low)  # eq. 4
            mutants[i, j] = gene if gene <= high else np.float32(0.5) * (parent + high)


@kernel
def _update_success_history(
    f_memory: Array,
    cr_memory: Array,
    index: int,
    f: Array,
    cr: Array,
    losses: Array,
    child_losses: Array,
) -> int:
    """Store the weighted Lehmer means of successful F and CR (eq. 7-9); return the next index."""
    f_sum = 0.0
    f_squared_sum = 0.0
    cr_sum = 0.0
    cr_squared_sum = 0.0
    for i in range(len(losses)):
        if child_losses[i] < losses[i] < np.inf:
            improvement = losses[i] - child_losses[i]
            f_sum += improvement * f[i]
            f_squared_sum += improvement * f[i] * f[i]
            cr_sum += improvement * cr[i]
            cr_squared_sum += improvement * cr[i] * cr[i]
    if not 0 < f_sum < np.inf:
        return index
    f_memory[index] = f_squared_sum / f_sum
    is_terminal = cr_sum == 0 or cr_memory[index] == _TERMINAL_CR
    cr_memory[index] = _TERMINAL_CR if is_terminal else cr_squared_sum / cr_sum
    return (index + 1) % len(f_memory)


@kernel
def _archive_parents(
    archive: Array, size: int, x: Array, losses: Array, child_losses: Array, u: Array
) -> int:
    """Append the improved parents, at random indices once `archive` is full; return its size."""
    for i in range(len(x)):
        if child_losses[i] < losses[i] and len(archive):
            archive_index = size if size < len(archive) else int(u[i] * np.float64(size))
            size = min(size + 1, len(archive))
            for j in range(x.shape[1]):
                archive[archive_index, j] = x[i, j]
    return size


@kernel
def _evict_archive_rows(archive: Array, size: int, u: Array) -> None:
    """Remove one random row per draw in `u`, by overwriting it with the last row."""
    for k in range(len(u)):
        archive_index = int(u[k] * np.float64(size - k))
        for j in range(archive.shape[1]):
            archive[archive_index, j] = archive[size - k - 1, j]
