"""A global search followed by L-BFGS (Moscato 1989)."""

import math
from functools import cached_property
from typing import Any, cast

import numpy as np

from .._engine import (
    GRADIENT_COST,
    FunctionOptimizer,
    GradientRequest,
    Optimizer,
    OptimizerMixin,
    Proposal,
    Run,
    RunOptions,
    Search,
)
from .._utils.types import Array
from .._utils.validation import check_integer, check_number
from ._basin_hopping import START_COUNT, BasinHopping
from ._lbfgs import BatchLBFGS
from ._registry import OPTIMIZERS, resolve_optimizer

# A descent's first generation only evaluates its start, so a short warm fit samples around it.
_WARM_GENERATION_COUNT = 2
_DEFAULT_GRADIENT_TOL = 3e-3
_DEFAULT_DIFFERENCE_TOL = 1e-12


class Memetic(OptimizerMixin, Optimizer):
    """Any optimizer searches globally, and L-BFGS refines its best candidates.

    ``Memetic("ga")`` and ``Memetic("pso")`` are the literature's GA-BP and PSO-BP. This is the
    only optimizer that uses gradients. `population_size` is that of a named global search, and
    each step of L-BFGS is one generation.

    Parameters
    ----------
    optimizer : str, Optimizer, callable or None, default="auto"
        The global search. None leaves L-BFGS alone, from a random point. "auto" is "l-shade"
        in :func:`minimize`. For a network with a layer of at most 16 units, it selects among
        refined networks: the best of three short descents has its weakest units redrawn and
        descends again, until three such hops in a row gain less than 1%. Wider networks gain
        nothing from that, and get L-BFGS alone; a warm start gets two generations of "cr-fm-nes".
    global_fraction : float, default=0.5
        The fraction of `max_evals` and of `max_iter` that the global search may use.
    n_refined : int, default=1
        How many of its best candidates are refined, side by side.
    refinement_tol : float, default=None
        The run ends, with the stop reason "converged", once 10 steps have lowered no
        candidate's loss by this fraction. None means 3e-3 for a network, and 1e-12 in
        :func:`minimize`.

    Notes
    -----
    A network's gradient costs 3 of `max_evals`, and refinement ignores `weight_bound`. In
    :func:`minimize`, refinement stays in the box, and a gradient is taken by forward
    differences, at one evaluation per variable. The literature's hybrids use gradient
    descent where this uses L-BFGS.

    References
    ----------
    Moscato (1989), Caltech Concurrent Computation Program, report 826.
    Wales and Doye (1997), Journal of Physical Chemistry A 101, 5111.
    Liu and Nocedal (1989), Mathematical Programming 45, 503.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_metaheur import MetaheuristicMLPClassifier
    >>> from sklearn_metaheur.optimizers import Memetic
    >>> X, y = load_wine(return_X_y=True)
    >>> model = MetaheuristicMLPClassifier(optimizer=Memetic("ga"), random_state=0)
    >>> model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    min_population_size = 1
    is_bounded = False  # the global search's own run applies its box
    uses_gradient = True

    def __init__(
        self,
        optimizer: Any = "auto",
        *,
        global_fraction: float = 0.5,
        n_refined: int = 1,
        refinement_tol: float | None = None,
    ) -> None:
        self.optimizer = optimizer
        self.global_fraction = global_fraction
        self.n_refined = n_refined
        self.refinement_tol = refinement_tol

    @cached_property
    def _chosen_rule(self) -> Optimizer | None:
        """The global search that the user chose, if any."""
        if self.optimizer is None or self.optimizer == "auto":
            return None
        rule = resolve_optimizer(self.optimizer)
        if rule.uses_gradient:
            raise ValueError(f"Memetic's optimizer must use no gradient, got {self.optimizer!r}.")
        return rule

    @property
    def searches_structure(self) -> bool:  # type: ignore[override]
        """Whether the global search does. Refinement keeps the widths that it found."""
        return self._chosen_rule is not None and self._chosen_rule.searches_structure

    def default_population_size(self, n_variables: int) -> int:
        rule = self._chosen_rule or resolve_optimizer("cr-fm-nes")
        return rule.default_population_size(n_variables)

    def get_function_optimizer(self) -> Optimizer | None:
        """:meta private:"""
        return self._chosen_rule and self._chosen_rule.get_function_optimizer()

    def start(self, search: Search) -> None:
        fraction = check_number(self.global_fraction, "global_fraction", 0, 1)
        search.check_size(3 * check_integer(self.n_refined, "n_refined", 1), "n_refined")
        self._tol = _DEFAULT_GRADIENT_TOL if search.has_gradient else _DEFAULT_DIFFERENCE_TOL
        if self.refinement_tol is not None:
            self._tol = check_number(self.refinement_tol, "refinement_tol", 0)
        if not search.has_gradient:
            search.check_size(self.n_refined * (search.n_variables + 1), "len(bounds)")
        self._elites = np.empty((0, search.n_variables), search.lower.dtype)
        self._elite_losses = np.empty(0)
        self._lbfgs: BatchLBFGS | BasinHopping | None = None
        search.is_final_phase = False
        self._global_run = self._start_global_run(search, fraction)

    def ask(self, search: Search) -> Proposal:
        if self._global_run is not None:
            candidates = self._global_run.ask()
            cutoffs = self._global_run.cutoffs
            return candidates if cutoffs is None else (candidates, cutoffs)
        if self._lbfgs is None:
            search.is_final_phase = True
            self._lbfgs = BatchLBFGS(self._choose_starts(search), self._tol)
        trials = self._lbfgs.trials
        if search.has_gradient:
            return GradientRequest(trials)
        trials.clip(search.lower, search.upper, out=trials)
        return _build_difference_stencil(trials, search)

    def tell(self, search: Search, candidates: Array, losses: Array) -> None:
        if self._global_run is not None:
            self._keep_elites(candidates, losses)
            self._global_run.tell(losses)
            if self._global_run.stop_reason:
                self._global_run = None
            return
        gradients = cast(Array, search.gradients)
        if not search.has_gradient:
            losses, gradients = _compute_differences(candidates, losses, search)
        search.is_converged = cast(BatchLBFGS | BasinHopping, self._lbfgs).tell(losses, gradients)

    def _start_global_run(self, search: Search, fraction: float) -> Run | None:
        """Return the run of the global search, or None if no step of it is left to `ask`."""
        max_evals = fraction * (search.max_evals - search.n_evals) if fraction else 0
        max_iter = max(1, fraction * search.max_iter) if fraction else 0
        rule = self._chosen_rule
        if adapter := self.get_function_optimizer():
            limit = search.n_evals + min(max_evals, max_iter * search.population_size)
            cast(FunctionOptimizer, adapter).max_evals = limit
            return None
        if self.optimizer == "auto" and not search.has_gradient:
            rule = resolve_optimizer("l-shade")
        elif self.optimizer == "auto" and search.space.start is not None:
            rule = resolve_optimizer("cr-fm-nes")
            max_iter = min(max_iter, _WARM_GENERATION_COUNT)
        elif self.optimizer == "auto" and (perturbation := search.space.perturbation):
            count = max(START_COUNT, self.n_refined)
            if min(max_evals / GRADIENT_COST, max_iter) >= perturbation.step_count:
                limits = search.n_evals + max_evals, max_iter
                self._lbfgs = BasinHopping(search, perturbation, count, self._tol, *limits)
        size = max(search.population_size, rule.min_population_size) if rule else 0
        if rule is None or max_evals < size + 1:
            return None
        options = RunOptions(
            default_max_evals=0,
            population_size=size,
            max_iter=None if max_iter == math.inf else int(max_iter),
            max_evals=None if max_evals == math.inf else int(max_evals),
        )
        run = Run(rule, search.space, options, search.rng)
        if search.space.start is not None:  # which the outer run has evaluated
            losses = np.array([search.best_loss])
            self._keep_elites(run.ask(), losses)
            run.tell(losses)
        return run

    def _keep_elites(self, candidates: Array, losses: Array) -> None:
        """Keep the `n_refined` best candidates so far that differ in loss."""
        if self.n_refined > 1:
            losses, order = np.unique(np.r_[self._elite_losses, losses], return_index=True)
            self._elites = np.vstack([self._elites, candidates])[order[: self.n_refined]]
            self._elite_losses = losses[: self.n_refined]

    def _choose_starts(self, search: Search) -> Array:
        if len(self._elites):
            return self._elites
        if search.best_loss < np.inf:
            return search.best[None]
        if search.space.sample_distribution is None:
            return search.sample(self.n_refined)
        center, step = search.space.sample_distribution(search.rng)
        points = center + step * search.normal(self.n_refined, search.n_variables)
        return points.astype(search.lower.dtype)


def _build_difference_stencil(points: Array, search: Search) -> Array:
    """Return each point, followed by its neighbor inside the box along each variable."""
    width = search.upper - search.lower
    steps = math.sqrt(np.finfo(points.dtype).eps) * np.maximum(abs(points), np.minimum(width, 1))
    steps = np.where(points + steps <= search.upper, steps, -steps)
    offsets = steps[:, None] * np.eye(search.n_variables + 1, search.n_variables, -1)
    stencil = (points[:, None] + offsets).clip(search.lower, search.upper)
    return stencil.reshape(-1, search.n_variables)


def _compute_differences(stencil: Array, losses: Array, search: Search) -> tuple[Array, Array]:
    """Return each point's loss and its gradient, which is zero where a bound is active."""
    n = search.n_variables
    stencil = stencil.reshape(-1, n + 1, n)
    losses = losses.reshape(-1, n + 1)
    points = stencil[:, 0]
    steps = stencil[:, 1:].diagonal(axis1=1, axis2=2) - points
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        gradients = (losses[:, 1:] - losses[:, :1]) / steps
    is_active = np.where(gradients > 0, points <= search.lower, points >= search.upper)
    return losses[:, 0].copy(), np.where(is_active | ~np.isfinite(gradients), 0, gradients)


OPTIMIZERS["memetic"] = Memetic
