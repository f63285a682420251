"""What an optimizer may know about the problem and the run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._utils.types import Array
from .._utils.validation import check_memory
from .random import COARSE, NORMAL, UNIFORM, BufferedGenerator

#: Population-sized arrays that an update rule holds at most, random numbers included.
POPULATION_COPIES = 10


class Perturbation(NamedTuple):
    """How a descent leaves the poor local minima of a problem that has them."""

    #: Returns a random start.
    sample: Callable[[np.random.Generator], Array]
    #: Returns a copy of a point with a part of it drawn anew.
    apply: Callable[[Array, np.random.Generator], Array]
    #: The gradient steps after which the loss shows how good a basin is.
    step_count: int


@dataclass(frozen=True)
class Space:
    """Where to search. Candidates take the dtype of `lower`."""

    lower: Array
    upper: Array
    #: A known point, evaluated first and used as it is, even outside the box.
    start: Array | None = None
    #: Returns a mean and a standard deviation, for rules that start from one point.
    sample_distribution: Callable[[np.random.Generator], tuple[Array, Array]] | None = None
    #: How many trailing variables are structural: a network's widths.
    structural_count: int = 0
    #: The central fraction of the box that the first population covers.
    initial_fraction: float = 1.0
    perturbation: Perturbation | None = None


class Search:
    """The box, the budget and the random numbers of one run.

    Attributes
    ----------
    lower, upper : ndarray of shape (n_variables,)
        The box.
    n_variables, population_size : int
        The length of a candidate, and the requested number of them.
    rng : numpy.random.Generator
        Seeded by the user's `random_state`.
    generation : int
        Generations evaluated so far: 0 while the first population is asked for, and t
        while the t-th update is.
    n_evals : int
        Evaluations so far.
    best : ndarray of shape (n_variables,)
        The best point so far.
    best_loss : float
        Its loss.
    """

    def __init__(
        self,
        space: Space,
        rng: np.random.Generator,
        population_size: int,
        max_iter: float,
        max_evals: float,
    ) -> None:
        self.space = space
        self.lower = space.lower
        self.upper = space.upper
        self.n_variables = len(space.lower)
        self.population_size = population_size
        self.max_iter = max_iter
        self.max_evals = max_evals
        self.generation = 0
        self.n_evals = 0
        # Generations since the monitored loss last improved by more than `tol`.
        self.n_iter_no_change = 0
        # A rule with several phases clears this before its last, to suspend `n_iter_no_change`.
        self.is_final_phase = True
        # Whether a `GradientRequest` is allowed, and the answer to the last one.
        self.has_gradient = False
        self.gradients: Array | None = None
        # A rule sets this in `tell` to end the run.
        self.is_converged = False
        self.generation_size = population_size
        self.best: Array = (space.lower + space.upper) / 2
        self.best_loss = np.inf
        self.rng = rng
        self._draws = BufferedGenerator(rng)

    @property
    def horizon(self) -> int:
        """T, the number of the last update, if generations keep their size."""
        by_evals = self.generation + (self.max_evals - self.n_evals) / self.generation_size
        return max(1, math.ceil(min(self.max_iter, by_evals)) - 1)

    @property
    def progress(self) -> float:
        """The fraction used of `max_iter` or `max_evals`, whichever is larger."""
        return max(self.generation / self.max_iter, self.n_evals / self.max_evals)

    def check_size(self, count: int, name: str) -> None:
        """Refuse a generation of `count` candidates if it would not fit in memory."""
        check_memory(
            POPULATION_COPIES * count * (self.lower.nbytes + 16),
            f"{name}={count} with {self.n_variables:,} variables",
            f"Lower {name}, or the number of variables (for a network, hidden_layer_sizes).",
        )

    def uniform(self, *shape: int) -> Array:
        """Draw float32 numbers on [0, 1), several times faster than `rng` does."""
        return self._draws.draw(shape, UNIFORM)

    def coarse(self, *shape: int) -> Array:
        """Draw uniform uint16 numbers, at half the cost of `uniform`."""
        return self._draws.draw(shape, COARSE)

    def normal(self, *shape: int) -> Array:
        """Draw standard normal float32 numbers, several times faster than `rng` does."""
        return self._draws.draw(shape, NORMAL)

    def integers(self, high: int, *shape: int) -> Array:
        """Draw integers from 0 to `high` - 1."""
        return (self.uniform(*shape) * np.float64(high)).astype(np.int64)

    def sample(self, count: int) -> Array:
        """Draw points uniformly from the box."""
        return self.lower + self.uniform(count, self.n_variables) * (self.upper - self.lower)

    def first_population(self, count: int, fraction: float | None = None) -> Array:
        """Draw points uniformly from a central fraction of the box, by default the problem's.

        A warm start replaces the first point, and that fraction then lies around it.
        """
        population = self.sample(count)
        if fraction is None:
            fraction = self.space.initial_fraction
        start = self.space.start
        if fraction < 1:
            center = (self.lower + self.upper) / 2
            offsets = fraction * (population - center)
            population = (offsets + (center if start is None else start)).clip(
                self.lower, self.upper
            )
        if start is not None:
            population[0] = start
        return population
