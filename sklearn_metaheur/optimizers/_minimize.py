"""The optimizers, applied to any function."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult

from .._engine import Optimizer, OptimizerFunction, RunOptions, run_optimizer, validate_losses
from .._utils.types import Array
from .._utils.validation import check_flag, check_generator
from ._problem import DEFAULT_EVALS_PER_VARIABLE, build_space, convert_result
from ._registry import resolve_optimizer

_VECTORIZED_HINT = "If fun takes one point per call, pass vectorized=False."


def minimize(
    fun: Callable[[Array], ArrayLike],
    bounds: ArrayLike | Bounds,
    *,
    optimizer: str | Optimizer | OptimizerFunction = "l-shade",
    vectorized: bool = True,
    x0: ArrayLike | None = None,
    population_size: int | None = None,
    max_iter: int | None = None,
    max_evals: int | None = None,
    max_time: float | None = None,
    n_iter_no_change: int | None = None,
    tol: float = 0.0,
    target_loss: float | None = None,
    callback: Callable[[OptimizeResult], Any] | None = None,
    random_state: Any = None,
    verbose: int = 0,
) -> OptimizeResult:
    """Minimize a function on a box.

    Parameters
    ----------
    fun : callable
        Maps float64 points of shape (n, d) to n values or, with ``vectorized=False``, one
        point to its value. A value that is not finite counts as infinitely bad.
    bounds : sequence of (min, max) pairs, or scipy.optimize.Bounds
        Finite bounds, one pair per variable. Scalar `Bounds` apply to each variable of `x0`.
    optimizer : str, Optimizer or callable, default="l-shade"
        A key of `OPTIMIZERS`, an optimizer, or ``optimizer(fun, bounds, rng) -> best``.
    vectorized : bool, default=True
        Whether `fun` takes a batch of rows. SciPy's and benchmark suites' functions do not.
    x0 : array-like of shape (d,), default=None
        A point inside the box with which to seed the search.
    population_size : int, default=None
        None means the algorithm's own default.
    max_iter, max_evals : int, default=None
        Limits on generations (the first population included) and on evaluations. With
        neither, the budget is 2,000 evaluations per variable.
    max_time : float, default=None
        Stop after the generation in which this many seconds have passed.
    n_iter_no_change : int, default=None
        Stop after this many generations without an improvement of more than `tol`.
    tol : float, default=0.0
        The improvement that `n_iter_no_change` waits for.
    target_loss : float, default=None
        Stop at or below this value.
    callback : callable, default=None
        ``callback(intermediate_result)`` runs after each generation, with the best `x` and
        `fun` so far, `nit` and `nfev`. It may raise `StopIteration` to end the run.
    random_state : int, RandomState or Generator, default=None
        The seed.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With `x`, `fun`, `nfev`, `nit`, `message` (the rule that stopped the run), `status`
        (0; 1 if no value was finite; 99 if `callback` stopped the run), `success` (`status`
        is 0), and per generation the best value in `loss_curve` and the count of
        `evaluations` so far.

    Examples
    --------
    >>> from sklearn_metaheur.optimizers import minimize
    >>> result = minimize(lambda x: ((x - 2) ** 2).sum(axis=1), [(-5, 5)] * 3, random_state=0)
    >>> result.x.round(3)
    array([2., 2., 2.])
    """
    objective = _FunctionObjective(fun, check_flag(vectorized, "vectorized"))
    space = build_space(bounds, x0)
    options = RunOptions(
        default_max_evals=DEFAULT_EVALS_PER_VARIABLE * len(space.lower),
        population_size=population_size,
        max_iter=max_iter,
        max_evals=max_evals,
        max_time=max_time,
        n_iter_no_change=n_iter_no_change,
        tol=tol,
        target_loss=target_loss,
        callback=callback,
        verbose=verbose,
    )
    rng = check_generator(random_state)
    result = run_optimizer(resolve_optimizer(optimizer), objective, space, options, rng)
    return convert_result(result)


class _FunctionObjective:
    """A user's function as an `Objective`."""

    has_gradient = False

    def __init__(self, fun: Callable[[Array], ArrayLike], is_vectorized: bool) -> None:
        self._fun = fun
        self._is_vectorized = is_vectorized
        self._is_verified = False

    def evaluate(self, candidates: Array, cutoffs: Array | None) -> Array:
        count, variable_count = candidates.shape
        if not self._is_vectorized:
            values = [np.squeeze(self._fun(point)) for point in candidates.copy()]
            return validate_losses(values, count, "With vectorized=False, fun")
        if not self._is_verified and count == variable_count > 1:
            # On a square batch, a function of columns would also return `count` values.
            parts = np.split(candidates, [count - 1])
            return np.concatenate([self.evaluate(part, None) for part in parts])
        try:
            batch_values = self._fun(candidates.copy())
        except Exception as error:
            if not self._is_verified:
                error.add_note(f"fun got a batch of shape {candidates.shape}. {_VECTORIZED_HINT}")
            raise
        self._is_verified = True
        return validate_losses(batch_values, count, "fun", _VECTORIZED_HINT)
