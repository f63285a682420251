"""The multi-verse optimizer (Mirjalili, Mirjalili & Hatamlou 2016)."""

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_number
from ._base import PopulationOptimizer
from ._operators import clip_to_bounds, copy_donor_genes, sample_by_rank


class MVO(PopulationOptimizer):
    """Multi-verse optimizer: gene exchange, and decreasing perturbations of the best point.

    The default population is 30.

    Parameters
    ----------
    min_wormhole, max_wormhole : float, default=0.2 and 1.0
        WEP, the probability that a gene is resampled around the best point, at the start and
        at the end.
    exploitation : float, default=6.0
        p in the travelling distance rate TDR = 1 - (t/T)^(1/p).

    Notes
    -----
    The population is sorted first, and donors are drawn in proportion to rank: the
    authors' roulette always returns the best member. Negative losses are shifted to a
    minimum of zero, and a member with an infinite loss takes every gene from donors. The
    best member is kept without reevaluation. As published, the step L + u(U - L) depends on
    where the box lies, and works best when the box is centered on the origin.

    References
    ----------
    Mirjalili, Mirjalili and Hatamlou (2016), Neural Computing and Applications 27, 495.
    """

    def __init__(
        self, *, min_wormhole: float = 0.2, max_wormhole: float = 1.0, exploitation: float = 6.0
    ) -> None:
        self.min_wormhole = min_wormhole
        self.max_wormhole = max_wormhole
        self.exploitation = exploitation

    def start(self, search: Search) -> None:
        min_probability = check_number(self.min_wormhole, "min_wormhole", 0, 1)
        check_number(self.max_wormhole, "max_wormhole", min_probability, 1)
        check_number(self.exploitation, "exploitation", 0, strict=True)

    def propose(self, search: Search) -> Proposal:
        self.keep_best()
        x = self.population
        children = x[1:].copy()
        inflation_rates = np.empty(len(x))
        _normalize_losses(inflation_rates, self.losses)
        donors = sample_by_rank(search, len(x), *children.shape)
        u = search.uniform(*children.shape)
        copy_donor_genes(children, x, donors, inflation_rates[1:], u)  # eq. 3.1

        tau = search.generation / search.horizon
        wep = self.min_wormhole + (self.max_wormhole - self.min_wormhole) * tau  # eq. 3.3
        tdr = 1 - tau ** (1 / self.exploitation)  # eq. 3.4
        u = search.uniform(3, *children.shape)
        _perturb_around_best(children, x[0], wep, tdr, u, search.lower, search.upper)
        clip_to_bounds(children, search.lower, search.upper)
        return children

    def select(self, search: Search, children: Array, losses: Array) -> None:
        self.replace(children, losses, 1)


@kernel
def _normalize_losses(rates: Array, losses: Array) -> None:
    """Write f / ‖f‖ for sorted losses f, and 1 for infinite ones."""
    offset = min(losses[0], 0.0)
    norm = 0.0
    for loss in losses:
        norm = np.hypot(norm, loss - offset) if loss < np.inf else norm
    for i in range(len(losses)):
        rates[i] = (losses[i] - offset) / (norm or 1.0) if losses[i] < np.inf else 1.0


@kernel
def _perturb_around_best(
    children: Array, best: Array, wep: float, tdr: float, u: Array, lower: Array, upper: Array
) -> None:
    """Set each gene to best ± TDR·(L + u(U - L)) with probability WEP."""
    for i in range(len(children)):
        for j in range(len(best)):
            distance = np.float32(tdr) * (lower[j] + u[2, i, j] * (upper[j] - lower[j]))
            perturbed_gene = best[j] + (distance if u[1, i, j] < np.float32(0.5) else -distance)
            gene = children[i, j]
            children[i, j] = perturbed_gene if u[0, i, j] < np.float32(wep) else gene
