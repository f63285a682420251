"""The optimizers, inside a caller's own loop."""

from typing import Any

from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult

from .._engine import Optimizer, Run, RunOptions, validate_losses
from .._utils.types import Array
from .._utils.validation import check_generator
from ._problem import DEFAULT_EVALS_PER_VARIABLE, build_space, convert_result
from ._registry import resolve_optimizer


class OptimizationRun:
    """A minimization that the caller advances with `ask` and `tell`.

    It visits the same points as :func:`minimize` with the same arguments. It can be pickled
    at any step, and then continues as if it had not been interrupted.

    Parameters
    ----------
    optimizer : str or Optimizer
        A key of `OPTIMIZERS`, or an optimizer.
    bounds, x0, population_size, max_iter, max_evals
        As in :func:`minimize`.
    n_iter_no_change, tol, target_loss, random_state
        As in :func:`minimize`.

    Examples
    --------
    >>> from sklearn_metaheur.optimizers import OptimizationRun
    >>> run = OptimizationRun("pso", [(-5, 5)] * 2, max_iter=100, random_state=0)
    >>> while not run.is_finished:
    ...     points = run.ask()
    ...     run.tell(((points - 2) ** 2).sum(axis=1))
    >>> run.result.x.round(3)
    array([2., 2.])
    """

    def __init__(
        self,
        optimizer: str | Optimizer,
        bounds: ArrayLike | Bounds,
        *,
        x0: ArrayLike | None = None,
        population_size: int | None = None,
        max_iter: int | None = None,
        max_evals: int | None = None,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        target_loss: float | None = None,
        random_state: Any = None,
    ) -> None:
        rule = resolve_optimizer(optimizer)
        if rule.get_function_optimizer() is not None:
            raise ValueError(
                f"optimizer={optimizer!r} has its own loop, and cannot be run step by step. "
                "Give a name or an Optimizer instance, or use minimize."
            )
        space = build_space(bounds, x0)
        options = RunOptions(
            default_max_evals=DEFAULT_EVALS_PER_VARIABLE * len(space.lower),
            population_size=population_size,
            max_iter=max_iter,
            max_evals=max_evals,
            n_iter_no_change=n_iter_no_change,
            tol=tol,
            target_loss=target_loss,
        )
        self._run = Run(rule, space, options, check_generator(random_state))
        self._pending_candidates: Array | None = None

    @property
    def is_finished(self) -> bool:
        """Whether a stopping rule holds."""
        return bool(self._run.stop_reason)

    @property
    def result(self) -> OptimizeResult:
        """The outcome so far, as :func:`minimize` returns it; `status` is 2 until finished."""
        return convert_result(self._run.build_result())

    def ask(self) -> Array:
        """Return the points to evaluate, of shape (n, d): the same ones until `tell`."""
        if self.is_finished:
            raise RuntimeError(
                f"The run was stopped by {self._run.stop_reason}. Check is_finished before ask."
            )
        if self._pending_candidates is None:
            self._pending_candidates = self._run.ask()
        return self._pending_candidates.copy()

    def tell(self, losses: ArrayLike) -> None:
        """Report one value per point of `ask`. One that is not finite is infinitely bad."""
        if self._pending_candidates is None:
            raise RuntimeError("tell must follow ask.")
        self._run.tell(validate_losses(losses, len(self._pending_candidates), "losses"))
        self._pending_candidates = None
