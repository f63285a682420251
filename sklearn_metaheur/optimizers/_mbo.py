"""Monarch butterfly optimization (Wang, Deb & Cui 2015)."""

import math

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_choice, check_number
from ._base import PopulationOptimizer
from ._operators import check_elite_count, clip_to_bounds


class MBO(PopulationOptimizer):
    """Monarch butterfly optimization: migration between two lands, and Lévy adjustments.

    The default population is 30, as in the osteoporosis paper; the original has 50.

    Parameters
    ----------
    migration_ratio : float, default=5/12
        p, the fraction of the population in land 1.
    migration_period : float, default=1.2
        peri: a land-1 child copies a gene from land 1 with probability p / peri.
    adjusting_rate : float, default=5/12
        BAR: a copied gene takes a Lévy step with probability 1 - BAR.
    max_step : float, default=1.0
        Smax, the weight of the Lévy step in the first update.
    replacement : {"greedy", "elitist"}, default="greedy"
        "greedy" is the osteoporosis paper's: a child replaces its parent only if its
        loss is lower. "elitist" is the original: children replace all parents, and the elites
        replace the worst children.
    n_elites : int, default=2
        Used by "elitist" replacement.

    Notes
    -----
    The adjusting operator reads coordinate k of its donor, where the authors' code reads
    the first. A sum of S Cauchy steps is drawn as S times one, which has the same distribution.
    Land 2 always keeps at least one member.

    References
    ----------
    Wang, Deb and Cui (2015), Neural Computing and Applications 31, 1995.
    """

    def __init__(
        self,
        *,
        migration_ratio: float = 5 / 12,
        migration_period: float = 1.2,
        adjusting_rate: float = 5 / 12,
        max_step: float = 1.0,
        replacement: str = "greedy",
        n_elites: int = 2,
    ) -> None:
        self.migration_ratio = migration_ratio
        self.migration_period = migration_period
        self.adjusting_rate = adjusting_rate
        self.max_step = max_step
        self.replacement = replacement
        self.n_elites = n_elites

    def start(self, search: Search) -> None:
        ratio = check_number(self.migration_ratio, "migration_ratio", 0, 1, strict=True)
        period = check_number(self.migration_period, "migration_period", 0, strict=True)
        self._adjusting_rate = check_number(self.adjusting_rate, "adjusting_rate", 0, 1)
        self._migration_threshold = ratio / period
        self._best_copy_rate = ratio
        check_number(self.max_step, "max_step", 0)
        if check_choice(self.replacement, "replacement", ("elitist", "greedy")) == "elitist":
            check_elite_count(self.n_elites, search)
        size = search.population_size
        self._land_1_size = min(max(1, math.ceil(round(ratio * size, 9))), size - 1)

    def propose(self, search: Search) -> Proposal:
        self.keep_best()
        land_2_size = len(self.losses) - self._land_1_size
        children = np.empty_like(self.population)
        u = search.uniform(2, *children.shape)
        _copy_genes(
            children,
            self.population,
            self._land_1_size,
            self._migration_threshold,
            self._best_copy_rate,
            u,
        )
        # S = ⌈E⌉, where E is exponential with mean 2T.
        step_counts = np.ceil(-2 * search.horizon * np.log1p(-search.uniform(land_2_size)))
        _add_levy_steps(
            children,
            step_counts,
            self.max_step / search.generation**2,  # α = Smax / t²
            self._best_copy_rate,
            self._adjusting_rate,
            u,
            search.uniform(land_2_size, search.n_variables),
            search.normal(2, land_2_size, search.n_variables),
        )
        clip_to_bounds(children, search.lower, search.upper)
        return (children, self.losses) if self.replacement == "greedy" else children

    def select(self, search: Search, children: Array, losses: Array) -> None:
        if self.replacement == "greedy":
            super().select(search, children, losses)
        else:
            self.replace(children, losses, self.n_elites)


@kernel
def _copy_genes(
    children: Array,
    x: Array,
    land_1_size: int,
    migration_threshold: float,
    best_copy_rate: float,
    u: Array,
) -> None:
    """Copy each gene from a donor in the sorted population `x`."""
    land_2_start = np.float32(land_1_size)
    land_2_size = np.float32(len(x) - land_1_size)
    donors = np.empty(x.shape[1], np.uint32)
    for i in range(len(x)):
        for k in range(len(donors)):
            land_1_donor = u[1, i, k] * land_2_start
            land_2_donor = land_2_start + np.floor(u[1, i, k] * land_2_size)
            if i < land_1_size:  # migration operator: land 1 if u · peri <= p, else land 2
                is_from_land_1 = u[0, i, k] <= np.float32(migration_threshold)
                donors[k] = np.int32(land_1_donor if is_from_land_1 else land_2_donor)
            else:  # adjusting operator: the best member if u <= p, else land 2
                is_from_best = u[0, i, k] <= np.float32(best_copy_rate)
                donors[k] = np.int32(np.float32(0) if is_from_best else land_2_donor)
        for k in range(len(donors)):
            children[i, k] = x[donors[k], k]


@kernel
def _add_levy_steps(
    children: Array,
    step_counts: Array,
    alpha: float,
    best_copy_rate: float,
    adjusting_rate: float,
    u: Array,
    adjusting_draws: Array,
    z: Array,
) -> None:
    """Add α(dx - 0.5) to the genes that land 2 copied from land 2, with probability 1 - BAR."""
    land_1_size = len(children) - len(step_counts)
    for m in range(len(step_counts)):
        child = children[land_1_size + m]
        donor_draws = u[0, land_1_size + m]
        for k in range(len(child)):
            dx = step_counts[m] * z[0, m, k] / z[1, m, k]  # a ratio of normal draws is Cauchy
            step = np.float32(alpha) * (dx - np.float32(0.5))
            is_from_land_2 = donor_draws[k] > np.float32(best_copy_rate)
            is_adjusted = adjusting_draws[m, k] > np.float32(adjusting_rate)
            child[k] += step if is_from_land_2 & is_adjusted else np.float32(0)
