"""Initialization, sampling, ranking and bound handling of the evolution strategies."""

import math
from abc import abstractmethod

import numpy as np

from .._engine.optimizer import Optimizer, Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_number

#: Limits of σ, which keep a converged run or a run on a constant function finite.
MIN_SIGMA = 1e-30
MAX_SIGMA = 1e10
#: The largest default initial standard deviation, as a fraction of the box's width.
_STEP_FRACTION = 0.3
_MIN_SCALE = float(np.finfo(np.float64).tiny)


class EvolutionStrategy(Optimizer):
    """An optimizer that samples around `mean` and updates its distribution from ranks.

    Samples are clipped to the box for evaluation and ranked with a penalty on their distance
    from the box. The update uses the unclipped samples.
    """

    def __init__(self, *, step_size: float | None = None) -> None:
        self.step_size = step_size

    def default_population_size(self, n_variables: int) -> int:
        return 4 + int(3 * math.log(n_variables))

    def start(self, search: Search) -> None:
        space = search.space
        step = _STEP_FRACTION * (search.upper - search.lower)
        if space.sample_distribution:
            mean, suggested_step = space.sample_distribution(search.rng)
            step = np.minimum(step, suggested_step)
        else:
            mean = search.sample(1)[0]
        if space.start is not None:
            mean = space.start
        if self.step_size is not None:
            step = check_number(self.step_size, "step_size", 0, strict=True)
        self.mean = np.clip(mean, search.lower, search.upper).astype(np.float64)
        #: The initial standard deviation per coordinate. σ is relative to it, and starts at 1.
        self.initial_step = np.full(search.n_variables, step, np.float64)

    def ask(self, search: Search) -> Proposal:
        self._steps, scale = self.sample_steps(search)
        candidates = np.empty(self._steps.shape, search.lower.dtype)
        self._violations = np.empty(len(candidates))
        self._is_clipped = _create_candidates(
            candidates,
            self._violations,
            self.mean,
            self.initial_step,
            scale,
            self._steps,
            search.lower,
            search.upper,
        )
        return candidates

    def tell(self, search: Search, candidates: Array, losses: Array) -> None:
        if self._is_clipped:
            _penalize_violations(self._violations, losses, losses.argsort())
            losses = self._violations
        self.update_distribution(search, self._steps, losses)

    @abstractmethod
    def sample_steps(self, search: Search) -> tuple[Array, Array]:
        """Return float32 steps y and a scale: the samples are mean + initial_step · scale · y."""

    @abstractmethod
    def update_distribution(self, search: Search, steps: Array, losses: Array) -> None:
        """Update the mean and the covariance from a generation's steps and losses."""


def compute_log_weights(size: int, cutoff_rank: float) -> Array:
    """Return weights proportional to max(0, ln cutoff_rank - ln rank) that sum to 1."""
    weights = np.maximum(0, math.log(cutoff_rank) - np.log(np.arange(1, size + 1)))
    return weights / weights.sum()


def compute_expected_norm(n: int) -> float:
    """Return χ, the expected norm of a standard normal vector of length `n`."""
    return math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))


@kernel
def compute_moments(steps: Array, order: Array, weights: Array) -> tuple[Array, Array]:
    """Return Σwᵢyᵢ and Σwᵢyᵢ², where yᵢ is `steps[order[i]]`."""
    first_moment = np.zeros(steps.shape[1], np.float32)
    second_moment = np.zeros(steps.shape[1], np.float32)
    for i in range(len(weights)):
        y = steps[order[i]]
        weight = np.float32(weights[i])
        for j in range(len(y)):
            first_moment[j] += weight * y[j]
            second_moment[j] += weight * y[j] * y[j]
    return first_moment, second_moment


@kernel
def _create_candidates(
    candidates: Array,
    violations: Array,
    mean: Array,
    initial_step: Array,
    scale: Array,
    steps: Array,
    lower: Array,
    upper: Array,
) -> bool:
    """Write the clipped samples and return whether any was clipped.

    `violations` receives each sample's mean squared distance from the box, in standard deviations.
    """
    deviation = initial_step * scale
    inverse_deviation = 1 / np.maximum(deviation, _MIN_SCALE)
    is_clipped = False
    for i in range(len(candidates)):
        clipped_count = 0
        for j in range(len(mean)):
            sample = candidates.dtype.type(mean[j] + deviation[j] * steps[i, j])
            gene = sample if sample > lower[j] else lower[j]
            gene = gene if gene < upper[j] else upper[j]
            candidates[i, j] = gene
            clipped_count += gene != sample
        violation = 0.0
        if clipped_count:
            is_clipped = True
            for j in range(len(mean)):
                sample = candidates.dtype.type(mean[j] + deviation[j] * steps[i, j])
                distance = (sample - candidates[i, j]) * inverse_deviation[j]
                violation += distance * distance
        violations[i] = violation / len(mean)
    return is_clipped


@kernel
def _penalize_violations(violations: Array, losses: Array, order: Array) -> None:
    """Overwrite `violations` with loss + violation · (median - minimum of the finite losses)."""
    finite_count = 0
    for loss in losses:
        finite_count += loss < np.inf
    spread = 0.0
    if finite_count:
        median = (losses[order[(finite_count - 1) // 2]] + losses[order[finite_count // 2]]) / 2
        spread = median - losses[order[0]]
    for i in range(len(losses)):
        violations[i] = losses[i] + (spread or 1.0) * violations[i]
