"""Selection, crossover and mutation operators that several algorithms share."""

import numpy as np

from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_integer


def check_elite_count(n_elites: int, search: Search) -> None:
    """Require `n_elites` to be an integer in [0, population_size)."""
    if check_integer(n_elites, "n_elites", 0) >= search.population_size:
        raise ValueError(
            f"n_elites={n_elites} must be below population_size={search.population_size}."
        )


def sample_by_rank(search: Search, count: int, *shape: int) -> Array:
    """Draw indices i in [0, count) with probability proportional to count - i."""
    indices = np.empty(shape, np.int32)
    _invert_triangular_cdf(indices.ravel(), search.uniform(*shape).ravel(), count)
    return indices


def sample_by_weight(search: Search, weights: Array, count: int) -> Array:
    """Draw `count` indices with probability proportional to `weights`."""
    return _sample_inverse_cdf(weights, search.uniform(count))


def mutate_uniformly(search: Search, children: Array, rates: Array) -> None:
    """Resample each gene of child i uniformly from the box with probability `rates[i]`."""
    _resample_genes(children, rates, search.uniform(2, *children.shape), search.lower, search.upper)


@kernel
def sample_distinct_indices(excluded: Array, pool_sizes: tuple[int, ...], u: Array) -> Array:
    """Return one index per pool and column, distinct from each other and from `excluded[i]`.

    `u` holds uniform draws of shape (len(pool_sizes), len(excluded)). Row k of the result is
    below `pool_sizes[k]`; the sizes must be non-decreasing.
    """
    indices = np.empty((len(pool_sizes), len(excluded)), np.int64)
    for i in range(len(excluded)):
        for k in range(len(pool_sizes)):
            # The r-th unused index is the fixed point of: r + (number of used indices <= it).
            r = int(u[k, i] * np.float64(pool_sizes[k] - 1 - k))
            index = r
            for _ in range(k + 1):
                used_count = int(excluded[i] <= index)
                for previous in range(k):
                    used_count += int(indices[previous, i] <= index)
                index = r + used_count
            indices[k, i] = index
    return indices


@kernel
def cross_binomially(
    mutants: Array, parents: Array, rates: Array, index_draws: Array, gene_draws: Array
) -> None:
    """Keep gene j of mutant i where `gene_draws[i, j] < rates[i]`, else copy the parent's.

    The gene that the uniform draw `index_draws[i]` selects is always kept.
    """
    for i in range(len(mutants)):
        forced_index = int(index_draws[i] * np.float64(mutants.shape[1]))
        forced_gene = mutants[i, forced_index]
        rate = np.float32(rates[i])
        for j in range(mutants.shape[1]):
            mutant = mutants[i, j]
            parent = parents[i, j]
            mutants[i, j] = mutant if gene_draws[i, j] < rate else parent
        mutants[i, forced_index] = forced_gene


@kernel
def select_greedily(
    population: Array, losses: Array, children: Array, child_losses: Array, accept_ties: bool
) -> None:
    """Replace member i by child i if its loss is lower, or equal with `accept_ties`."""
    for i in range(len(children)):
        if child_losses[i] < losses[i] or (accept_ties and child_losses[i] == losses[i]):
            losses[i] = child_losses[i]
            for j in range(children.shape[1]):
                population[i, j] = children[i, j]


@kernel
def copy_donor_genes(
    children: Array, population: Array, donors: Array, rates: Array, u: Array
) -> None:
    """Copy gene j of child i from member `donors[i, j]` where `u[i, j] < rates[i]`."""
    donor_genes = np.empty(children.shape[1], children.dtype)
    for i in range(len(children)):
        rate = np.float32(rates[i])
        for j in range(len(donor_genes)):
            donor_genes[j] = population[np.uint32(donors[i, j]), j]
        for j in range(len(donor_genes)):
            donor_gene = donor_genes[j]
            gene = children[i, j]
            children[i, j] = donor_gene if u[i, j] < rate else gene


@kernel
def clip_to_bounds(points: Array, lower: Array, upper: Array) -> None:
    """Clip each row of `points` to [lower, upper], in place. NaN becomes `lower`."""
    for i in range(len(points)):
        for j in range(len(lower)):
            points[i, j] = clip_value(points[i, j], lower[j], upper[j])


@kernel
def clip_value(x: float, low: float, high: float) -> float:
    """Clip to [low, high]. NaN becomes `low`."""
    x = x if x > low else low
    return x if x < high else high


@kernel
def _invert_triangular_cdf(indices: Array, u: Array, count: int) -> None:
    # The k least probable indices have total probability k(k + 1) / (count(count + 1)).
    scale = np.float32(count * (count + 1))
    last_index = np.float32(count - 1)
    for i in range(len(u)):
        k = np.floor(np.sqrt(u[i] * scale + np.float32(0.25)) - np.float32(0.5))
        indices[i] = np.int32(last_index - k if k < last_index else np.float32(0))


@kernel
def _sample_inverse_cdf(weights: Array, u: Array) -> Array:
    cumulative_weights = np.cumsum(weights)
    return np.searchsorted(cumulative_weights[:-1], u * cumulative_weights[-1], side="right")


@kernel
def _resample_genes(children: Array, rates: Array, u: Array, lower: Array, upper: Array) -> None:
    for i in range(len(children)):
        rate = np.float32(rates[i])
        for j in range(len(lower)):
            resampled_gene = lower[j] + u[1, i, j] * (upper[j] - lower[j])
            gene = children[i, j]
            children[i, j] = resampled_gene if u[0, i, j] < rate else gene
