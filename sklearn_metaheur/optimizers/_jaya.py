"""Jaya (Rao 2016)."""

import numpy as np

from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_flag
from ._base import PopulationOptimizer
from ._operators import clip_value

# A large population is updated this many genes at a time, whose random numbers stay in the cache.
_BLOCK_GENE_COUNT = 2**15


class Jaya(PopulationOptimizer):
    """Jaya: move towards the best member and away from the worst.

    The default population is 20, the best setting of Wang et al. (2018).

    Parameters
    ----------
    absolute : bool, default=False
        Use the printed rule, which subtracts ``|x|`` from the best and the worst.
    shared_draws : bool, default=False
        Let all candidates share a generation's random numbers, as printed.

    Notes
    -----
    The printed ``|x|`` assumes non-negative variables: at a converged negative coordinate
    the step never vanishes. By default, coordinates are therefore measured from the lower
    bound, where ``|x| = x``, and each candidate gets its own draws. The draws have 16 bits.

    References
    ----------
    Rao (2016), International Journal of Industrial Engineering Computations 7, 19.
    Equation numbers are those of Wang et al. (2018), "Multiple sclerosis identification
    based on fractional Fourier entropy and a modified Jaya algorithm".
    """

    def __init__(self, *, absolute: bool = False, shared_draws: bool = False) -> None:
        self.absolute = absolute
        self.shared_draws = shared_draws

    def default_population_size(self, n_variables: int) -> int:
        return 20

    def start(self, search: Search) -> None:
        self._absolute = check_flag(self.absolute, "absolute")
        check_flag(self.shared_draws, "shared_draws")
        self._block_size = _BLOCK_GENE_COUNT // search.n_variables + 1

    def propose(self, search: Search) -> tuple[Array, Array]:
        x = self.population
        children = np.empty_like(x)
        best_index = int(self.losses.argmin())  # eq. 7
        worst_index = int(self.losses.argmax())  # eq. 8
        for start in range(0, len(x), self._block_size):
            block = children[start : start + self._block_size]
            if not (self.shared_draws and start):
                r = search.coarse(2, 1 if self.shared_draws else len(block), search.n_variables)
            _create_children(
                block,
                x,
                start,
                best_index,
                worst_index,
                r,
                self._absolute,
                search.lower,
                search.upper,
            )
            self._mutate_children(search, block)
        return children, self.losses  # eq. 10: the parent's loss is the child's cutoff

    def _mutate_children(self, search: Search, children: Array) -> None:
        """Modify some children in place. Plain Jaya does not."""


@kernel
def _create_children(
    children: Array,
    population: Array,
    start: int,
    best_index: int,
    worst_index: int,
    r: Array,
    absolute: bool,
    lower: Array,
    upper: Array,
) -> None:
    """Apply equation 9 to the members from `start` on. `r` is uint16."""
    best = population[best_index]
    worst = population[worst_index]
    for i in range(len(children)):
        x = population[start + i]
        k = i if r.shape[1] > 1 else 0
        for j in range(len(best)):
            position = abs(x[j]) if absolute else x[j]
            r1 = np.float32(r[0, k, j]) * np.float32(2.0**-16)
            r2 = np.float32(r[1, k, j]) * np.float32(2.0**-16)
            child = x[j] + r1 * (best[j] - position) - r2 * (worst[j] - position)
            children[i, j] = clip_value(child, lower[j], upper[j])
