"""The one loop: it owns generations, the budget, the box, the best point and stopping."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from scipy.optimize import OptimizeResult
from tqdm.auto import tqdm

from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_integer
from .function_optimizer import FunctionOptimizer
from .objective import GRADIENT_COST, DifferentiableObjective, Objective
from .optimizer import GradientRequest, Optimizer
from .result import History, RunResult
from .search import Search, Space
from .stopping import RunOptions, get_stop_reason, invoke_callback

Validator = Callable[[Array], float]
Describer = Callable[[Array], list[int]]


def run_optimizer(
    optimizer: Optimizer,
    objective: Objective,
    space: Space,
    options: RunOptions,
    rng: np.random.Generator,
    *,
    validate: Validator | None = None,
    describe: Describer | None = None,
) -> RunResult:
    """Minimize `objective` until a stopping rule holds. `Run` describes the keywords."""
    run = Run(optimizer, space, options, rng, objective.has_gradient, validate, describe)
    try:
        if options.verbose:
            run.progress_bar = tqdm(
                total=1.0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
            )
        if space.start is not None:
            run.tell(objective.evaluate(run.ask(), None))
        if adapter := optimizer.get_function_optimizer():
            cast(FunctionOptimizer, adapter).call_function(run, objective)
            if adapter is optimizer:
                run.stop_reason = run.stop_reason or "optimizer"
        while not run.stop_reason:
            candidates = run.ask()
            if run.needs_gradients:
                run.tell(*cast(DifferentiableObjective, objective).evaluate_gradient(candidates))
            else:
                run.tell(objective.evaluate(candidates, run.cutoffs))
    finally:
        if run.progress_bar is not None:
            run.progress_bar.close()
    return run.build_result()


class Run:
    """The state of one minimization, advanced by `ask` and `tell` until `stop_reason` is set.

    `validate`, if given, scores each new best point on held-out data: `n_iter_no_change`
    then monitors that score, and the point with the lowest one is selected. `describe`
    gives the `History.descriptors` of a point.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        space: Space,
        options: RunOptions,
        rng: np.random.Generator,
        has_gradient: bool = False,
        validate: Validator | None = None,
        describe: Describer | None = None,
    ) -> None:
        self.search = _create_search(optimizer, space, options, rng)
        self.search.has_gradient = has_gradient and optimizer.uses_gradient
        self.stop_reason = ""
        self.progress_bar: Any = None
        #: What the last `ask` requested besides the losses.
        self.cutoffs: Array | None = None
        self.needs_gradients = False
        self._optimizer = optimizer
        self._enforces_box = optimizer.is_bounded and not optimizer._stays_in_box
        self._options = options
        self._validate = validate
        self._describe = describe
        self._is_start_pending = space.start is not None
        self._has_new_best = True
        self._selected_x = self.search.best
        self._selected_loss = math.inf
        self._lowest_monitored_loss = math.inf
        self._reference_loss = math.inf
        self._history_values: list[float] = []
        self._best_fields = [math.nan]
        if not self._is_start_pending:
            optimizer.start(self.search)

    def ask(self) -> Array:
        """Return the candidates to evaluate: first any start point, then each generation."""
        search = self.search
        if self._is_start_pending:
            self._candidates = cast(Array, search.space.start)[None]
            return self._candidates
        proposal: Any = self._optimizer.ask(search)
        cutoffs = None
        self.needs_gradients = type(proposal) is GradientRequest
        if self.needs_gradients:
            proposal = proposal.candidates
            if not search.has_gradient:
                raise ValueError(f"{self._optimizer!r} asked for a gradient, but there is none.")
        elif isinstance(proposal, tuple):
            proposal, cutoffs = proposal
        self._requested_count = len(proposal)
        if not search.generation and self._requested_count > search.max_evals:
            raise ValueError(
                f"max_evals={search.max_evals} is below one population of {len(proposal)}. "
                "Raise max_evals or lower population_size."
            )
        self._candidates = self.prepare_batch(proposal, self._enforces_box)
        if cutoffs is not None:
            cutoffs = np.ascontiguousarray(cutoffs, np.float64)
            if cutoffs.shape != (self._requested_count,):
                raise ValueError(f"Expected {len(proposal)} cutoffs, got shape {cutoffs.shape}.")
            if len(self._candidates) < self._requested_count:
                cutoffs = None
        self.cutoffs = cutoffs
        return self._candidates

    def tell(self, losses: Array, gradients: Array | None = None) -> None:
        """Take the results for the candidates of the last `ask`."""
        search = self.search
        self.record_losses(self._candidates, losses)
        if self._is_start_pending:
            self._is_start_pending = False
            self._update_selection()
            self._optimizer.start(search)
            if search.n_evals >= search.max_evals:
                self.end_generation(1)
            return
        if gradients is not None:
            search.n_evals += (GRADIENT_COST - 1) * len(losses)
            search.gradients = gradients
        self.end_generation(self._requested_count)
        if not self.stop_reason:
            self._optimizer.tell(search, self._candidates, losses)
            if search.is_converged:
                self.stop_reason = "converged"

    def prepare_batch(self, candidates: Any, is_bounded: bool) -> Array:
        """Validate candidates, clip them to the box, and drop those beyond the budget."""
        search = self.search
        batch = np.ascontiguousarray(candidates, search.lower.dtype)
        count = len(batch)
        if not count or batch.ndim != 2 or batch.size != count * search.n_variables:
            raise ValueError(
                f"Candidates must have shape (n_candidates, {search.n_variables}), "
                f"got {batch.shape}."
            )
        remaining_evals = search.max_evals - search.n_evals
        if self.needs_gradients and GRADIENT_COST * count > remaining_evals:
            self.needs_gradients = False  # the last generation, whose gradients nothing reads
            search.max_evals = min(search.max_evals, search.n_evals + count)
        if count > remaining_evals:
            batch = batch[: int(remaining_evals)]
        if is_bounded and _count_outside(batch, search.lower, search.upper):
            batch = np.fmin(np.fmax(batch, search.lower), search.upper)
        return batch

    def record_losses(self, candidates: Array, losses: Array) -> None:
        """Count evaluations, and keep the best point."""
        search = self.search
        search.n_evals += len(losses)
        best_index = losses.argmin()
        lowest_loss = losses.item(best_index)
        if lowest_loss < search.best_loss:
            search.best = candidates[best_index].copy()
            search.best_loss = lowest_loss
            self._has_new_best = True

    def end_generation(self, size: int) -> None:
        """Record a generation of `size` candidates, and apply the stopping rules."""
        search = self.search
        search.generation += 1
        search.generation_size = size
        search.n_iter_no_change += search.is_final_phase
        if self._has_new_best:
            self._update_selection()
        self._history_values += search.n_evals, size, search.best_loss
        self._history_values += self._best_fields
        if self.progress_bar is not None:
            self.progress_bar.set_postfix_str(f"loss {search.best_loss:.5g}", refresh=False)
            self.progress_bar.update(search.progress - self.progress_bar.n)
        self.stop_reason = get_stop_reason(search, self._options, self._validate is not None)
        if self._options.callback is not None:
            state = OptimizeResult(
                x=search.best.astype(np.float64),
                fun=search.best_loss,
                nit=search.generation,
                nfev=search.n_evals,
            )
            try:
                invoke_callback(self._options.callback, state)
            except StopIteration:
                self.stop_reason = "callback"

    def build_result(self) -> RunResult:
        """Return the outcome so far."""
        search = self.search
        columns = np.array(self._history_values).reshape(-1, 3 + len(self._best_fields)).T
        evaluations, population_size, best_loss, validation_loss = columns[:4]
        history = History(
            evaluations=evaluations.astype(np.int64),
            population_size=population_size.astype(np.int64),
            best_loss=best_loss.copy(),
            validation_loss=validation_loss.copy(),
            descriptors=columns[4:].T.astype(np.int64, order="C"),
        )
        return RunResult(
            x=self._selected_x,
            loss=self._selected_loss,
            n_iter=search.generation,
            n_evals=search.n_evals,
            stop_reason=self.stop_reason,
            history=history,
        )

    def _update_selection(self) -> None:
        """Validate and describe a new best point, and select it if it monitors best."""
        search = self.search
        self._has_new_best = False
        monitored_loss = search.best_loss
        if self._validate:
            monitored_loss = self._best_fields[0] = self._validate(search.best)
        if self._describe:
            self._best_fields[1:] = self._describe(search.best)
        if monitored_loss < self._lowest_monitored_loss or self._selected_loss == math.inf:
            self._lowest_monitored_loss = monitored_loss
            self._selected_x = search.best
            self._selected_loss = search.best_loss
        if monitored_loss < self._reference_loss - self._options.tol:
            self._reference_loss = monitored_loss
            search.n_iter_no_change = 0


def _create_search(
    optimizer: Optimizer, space: Space, options: RunOptions, rng: np.random.Generator
) -> Search:
    size = options.population_size or optimizer.default_population_size(len(space.lower))
    check_integer(size, "population_size", optimizer.min_population_size)
    default_max_evals = options.initial_evals + max(options.default_max_evals, size)
    max_evals = options.max_evals or (math.inf if options.max_iter else default_max_evals)
    search = Search(space, rng, size, options.max_iter or math.inf, max_evals)
    search.n_evals = options.initial_evals
    search.check_size(size, "population_size")
    return search


@kernel
def _count_outside(points: Array, lower: Array, upper: Array) -> int:
    """Count the coordinates that are outside the box or NaN."""
    count = np.int32(0)
    for i in range(len(points)):
        for j in range(len(lower)):
            count = np.int32(count + (not (points[i, j] >= lower[j]) & (points[i, j] <= upper[j])))
    return int(count)
