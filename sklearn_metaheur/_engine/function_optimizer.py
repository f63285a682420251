"""The adapter for another library's optimizer, which has a loop of its own."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from .._utils.types import Array
from .objective import Objective
from .optimizer import Optimizer, Proposal
from .search import Search

#: `optimizer(fun, bounds, rng) -> best_vector`.
OptimizerFunction = Callable[[Callable[[Any], Any], Array, np.random.Generator], Any]


class _Recorder(Protocol):
    """The part of `Run` that the adapter calls."""

    search: Search
    stop_reason: str

    def prepare_batch(self, candidates: Any, is_bounded: bool) -> Array: ...
    def record_losses(self, candidates: Array, losses: Array) -> None: ...
    def end_generation(self, size: int) -> None: ...


class _StopOptimizer(BaseException):
    """Unwinds the user's function, past any `except Exception` in it."""


class FunctionOptimizer(Optimizer):
    """Runs `function(fun, bounds, rng)`. Each `population_size` evaluations are a generation."""

    min_population_size = 1

    def __init__(self, function: OptimizerFunction) -> None:
        self.function = function
        self.is_bounded = getattr(function, "is_bounded", True)
        self.searches_structure = getattr(function, "searches_structure", False)
        #: The function is interrupted once the run has used this many evaluations.
        self.max_evals = math.inf

    def get_function_optimizer(self) -> Optimizer:
        return self

    def ask(self, search: Search) -> Proposal:
        raise TypeError("A callable optimizer proposes candidates through call_function.")

    def tell(self, search: Search, candidates: Array, losses: Array) -> None:
        """Do nothing: `fun` has returned the losses."""

    def call_function(self, run: _Recorder, objective: Objective) -> None:
        """Call the function, and interrupt it when the run stops."""
        search = run.search
        max_evals = min(self.max_evals, search.max_evals)
        pending_count = 0

        def evaluate(x: Any) -> Any:
            nonlocal pending_count
            if run.stop_reason or search.n_evals >= max_evals:
                raise _StopOptimizer
            candidates = run.prepare_batch(np.atleast_2d(x), self.is_bounded)
            losses = objective.evaluate(candidates, None)
            run.record_losses(candidates, losses)
            pending_count += len(losses)
            if pending_count >= search.population_size or search.n_evals >= max_evals:
                run.end_generation(pending_count)
                pending_count = 0
            if run.stop_reason:
                raise _StopOptimizer
            return float(losses[0]) if np.ndim(x) == 1 else losses

        try:
            bounds = np.column_stack([search.lower, search.upper]).astype(np.float64)
            best = self.function(evaluate, bounds, search.rng)
            if np.shape(best) != search.lower.shape:
                raise ValueError(
                    f"A callable optimizer must return its best vector, of shape "
                    f"{search.lower.shape}; got {type(best).__name__} of shape {np.shape(best)}."
                )
            if not (search.n_evals and np.array_equal(search.best.dtype.type(best), search.best)):
                evaluate(best)
        except _StopOptimizer:
            pass
        if pending_count or not search.generation:
            run.end_generation(pending_count)
