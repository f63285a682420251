"""Conversions between SciPy's bounds and results, and the engine's."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult

from .._engine import RunResult, Space

DEFAULT_EVALS_PER_VARIABLE = 2000
_MAX_BOUND = 1e300  # leaves room for differences of points
_STATUS_SUCCESS = 0
_STATUS_NO_FINITE_VALUE = 1
_STATUS_UNFINISHED = 2
_STATUS_CALLBACK = 99  # as in scipy.optimize.minimize


def build_space(bounds: Any, x0: ArrayLike | None) -> Space:
    """Validate a box and a start point."""
    start = None if x0 is None else np.array(x0, np.float64)
    if isinstance(bounds, Bounds):
        bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
        if start is not None and len(bounds) == 1:
            bounds = bounds.repeat(start.size, axis=0)
    box = np.array(bounds, np.float64)
    if box.ndim != 2 or box.shape[1] != 2 or not len(box):
        raise ValueError(f"bounds must hold a (min, max) pair per variable, got shape {box.shape}.")
    lower, upper = box.T.copy()
    if not ((abs(box) < _MAX_BOUND).all() and (lower <= upper).all()):
        raise ValueError(
            f"bounds must be finite and within ±{_MAX_BOUND:g}, with min <= max for every variable."
        )
    if start is not None and not (
        start.shape == lower.shape and ((lower <= start) & (start <= upper)).all()
    ):
        raise ValueError(f"x0 must be a point of shape {lower.shape} inside bounds.")
    return Space(lower, upper, start)


def convert_result(result: RunResult) -> OptimizeResult:
    """Return the result that `minimize` documents."""
    status = _STATUS_CALLBACK if result.stop_reason == "callback" else _STATUS_SUCCESS
    message = f"Stopped by {result.stop_reason}."
    if not result.stop_reason:
        status = _STATUS_UNFINISHED
        message = "Not finished."
    elif result.loss == np.inf:
        status = _STATUS_NO_FINITE_VALUE
        message = "No value of fun was finite."
    return OptimizeResult(
        x=result.x.copy(),
        fun=result.loss,
        nfev=result.n_evals,
        nit=result.n_iter,
        success=status == _STATUS_SUCCESS,
        status=status,
        message=message,
        loss_curve=result.history.best_loss,
        evaluations=result.history.evaluations,
    )
