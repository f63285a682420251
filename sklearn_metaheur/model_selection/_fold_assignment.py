"""Assignment of groups to folds: a random greedy start, refined by local search."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize, sparse

from .._utils.types import Array

#: The local search examines the exchanges among at most this many groups per step.
_MAX_CANDIDATE_COUNT = 128
#: It stops once the shares of the folds are within this relative error of their targets.
_SHARE_TOLERANCE = 0.02
_MIN_IMPROVEMENT = 1e-9
#: Each penalty outweighs the next, and the last outweighs any stratification cost.
_EMPTY_FOLD_PENALTY = 1e5
_TRAINING_PENALTY = 1e3
_TEST_PENALTY = 10.0
_SOLVER_NODE_LIMIT = 1000


def assign_greedily(shares: Array, fold_count: int, rng: np.random.Generator) -> Array:
    """Give each group, in random order, to the fold with the least of the group's classes.

    `shares[g, k]` is the fraction of the rows of class k that belong to group g.
    """
    fold_shares = np.zeros((fold_count, shares.shape[1]))
    folds = np.empty(len(shares), int)
    for group in rng.permutation(len(shares)):
        folds[group] = np.lexsort((fold_shares.sum(axis=1), fold_shares @ shares[group]))[0]
        fold_shares[folds[group]] += shares[group]
    return folds


def iter_assignments(shares: Array, fold_count: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield the fold of each group, in a different partition each time where possible."""
    search = _LocalSearch(shares, fold_count, rng)
    is_feasible = True
    while True:
        folds = search.refine(assign_greedily(shares, fold_count, rng))
        if is_feasible and search.lacks_training_class(folds):
            solution = _solve_training_coverage(shares > 0, folds, fold_count)
            is_feasible = solution is not None
            folds = folds if solution is None else search.refine(solution)
        yield search.make_distinct(folds)


class _LocalSearch:
    """Moves one group, or swaps two, to minimize a sum of costs per fold.

    A fold's cost is the squared distance of its class shares from 1 / fold_count, plus their
    squared distance from their own mean, which is 0 when the fold has the overall prevalence.
    Penalties apply if the fold is empty, or if it or its training set lacks a class.
    """

    def __init__(self, shares: Array, fold_count: int, rng: np.random.Generator) -> None:
        self.fold_count = fold_count
        self.rng = rng
        self.used_partitions: set[bytes] = set()
        is_present = shares > 0
        # A class with fewer groups than folds cannot have its overall prevalence in each fold.
        frequent = shares[:, is_present.sum(axis=0) >= fold_count]
        contrasts = frequent - frequent.sum(axis=1, keepdims=True) / max(frequent.shape[1], 1)
        self.vectors = np.c_[shares, contrasts]
        self.target = self.vectors.sum(axis=0) / fold_count
        self.tolerance = _SHARE_TOLERANCE**2 * shares.shape[1] / fold_count
        # Column 0 counts all groups; the others count the groups of each class.
        self.presence = np.c_[np.ones(len(shares)), is_present]
        self.group_counts = self.presence.sum(axis=0)

    def refine(self, folds: Array) -> Array:
        """Apply the best exchange until none reduces the cost."""
        while True:
            residuals, counts = self._sum_by_fold(folds)
            if (residuals**2).sum() + self._compute_penalties(counts).sum() < self.tolerance:
                return folds
            cost_change, neighbor = next(self._iter_neighbors(folds))
            if cost_change > -_MIN_IMPROVEMENT:
                return folds
            folds = neighbor

    def make_distinct(self, folds: Array) -> Array:
        """Replace a used partition by its best unused neighbor that adds no penalty."""
        if _encode_partition(folds) in self.used_partitions:
            for cost_change, neighbor in self._iter_neighbors(folds):
                if cost_change > _TEST_PENALTY / 2:
                    break
                if _encode_partition(neighbor) not in self.used_partitions:
                    folds = neighbor
                    break
        self.used_partitions.add(_encode_partition(folds))
        return folds

    def lacks_training_class(self, folds: Array) -> bool:
        """Return whether one fold has all the groups of a class that has several."""
        return bool(self._is_whole_class(self._sum_by_fold(folds)[1]).any())

    def _sum_by_fold(self, folds: Array) -> tuple[Array, Array]:
        membership = folds == np.arange(self.fold_count)[:, None]
        return membership @ self.vectors - self.target, membership @ self.presence

    def _is_whole_class(self, counts: Array) -> Array:
        return (counts == self.group_counts) & (self.group_counts > 1)

    def _compute_penalties(self, counts: Array) -> Array:
        penalties = _TEST_PENALTY * (counts == 0) + _TRAINING_PENALTY * self._is_whole_class(counts)
        penalties[:, 0] = _EMPTY_FOLD_PENALTY * (counts[:, 0] == 0)
        return penalties

    def _iter_neighbors(self, folds: Array) -> Iterator[tuple[float, Array]]:
        """Yield the cost change and the assignment after each exchange, best first."""
        groups = np.arange(len(folds))
        if len(groups) > _MAX_CANDIDATE_COUNT:
            groups = self._sample_candidates()
        # One empty placeholder per fold turns a move into a swap.
        padding = (0, self.fold_count), (0, 0)
        vectors = np.pad(self.vectors[groups], padding)
        presence = np.pad(self.presence[groups], padding)
        origins = np.r_[folds[groups], np.arange(self.fold_count)]
        residuals, counts = (totals[origins] for totals in self._sum_by_fold(folds))

        # changes[i, j]: the change in the cost of i's fold when j replaces i.
        remainders = residuals - vectors
        penalties_without = self._compute_penalties(counts - presence)
        penalties_with = self._compute_penalties(counts - presence + 1)
        removal_changes = (remainders**2 - residuals**2).sum(axis=1)
        removal_changes += (penalties_without - self._compute_penalties(counts)).sum(axis=1)
        changes = removal_changes[:, None] + 2 * remainders @ vectors.T + (vectors**2).sum(axis=1)
        changes += (penalties_with - penalties_without) @ presence.T

        # Rounding makes ties, and so the folds, independent of the BLAS implementation.
        changes = (changes + changes.T)[: len(groups)].round(9)
        changes[origins[: len(groups), None] == origins] = np.inf
        while True:
            first, second = np.unravel_index(changes.argmin(), changes.shape)
            neighbor = folds.copy()
            neighbor[groups[first]] = origins[second]
            if second < len(groups):
                neighbor[groups[second]] = origins[first]
            yield changes[first, second], neighbor
            changes[first, second] = np.inf

    def _sample_candidates(self) -> Array:
        """Sample groups, with preference for large ones and for those of rare classes."""
        weights = np.linalg.norm(self.vectors, axis=1)
        return self.rng.choice(
            len(weights), _MAX_CANDIDATE_COUNT, replace=False, p=weights / weights.sum()
        )


def _encode_partition(folds: Array) -> bytes:
    """Return a key that is independent of the numbering of the folds."""
    _, first_groups, inverse = np.unique(folds, return_index=True, return_inverse=True)
    return first_groups[inverse].tobytes()


def _solve_training_coverage(is_present: Array, folds: Array, fold_count: int) -> Array | None:
    """Move the fewest groups so that each class with several groups spans two folds.

    With groups of several classes this is set splitting, which local search can fail to solve.
    Returns None if the integer program has no solution.
    """
    group_count = len(folds)
    is_present = is_present[:, is_present.sum(axis=0) > 1]
    identity = sparse.eye_array(fold_count)
    max_counts = np.repeat(is_present.sum(axis=0) - 1, fold_count)
    # Variable g * fold_count + f is 1 if group g is in fold f.
    one_fold_per_group = sparse.kron(sparse.eye_array(group_count), np.ones((1, fold_count))), 1, 1
    no_empty_fold = sparse.kron(np.ones((1, group_count)), identity), 1, np.inf
    no_whole_class = sparse.kron(is_present.T.astype(float), identity), 0, max_counts
    result = optimize.milp(
        (folds[:, None] != np.arange(fold_count)).ravel(),
        integrality=1,
        bounds=optimize.Bounds(0, 1),
        constraints=[one_fold_per_group, no_empty_fold, no_whole_class],
        options={"node_limit": _SOLVER_NODE_LIMIT},
    )
    return None if result.x is None else result.x.reshape(group_count, fold_count).argmax(axis=1)
