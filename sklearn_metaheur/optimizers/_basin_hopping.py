"""Basin hopping (Wales and Doye 1997) from a population of L-BFGS descents."""

import numpy as np

from .._engine import Perturbation, Search
from .._utils.types import Array
from ._lbfgs import BatchLBFGS

START_COUNT = 3
#: Descents that only locate a basin converge at this tolerance, and a hop must gain as much.
_BASIN_TOL = 1e-2
#: A hop whose loss is at most this much higher, as a fraction, is the origin of the next.
_ACCEPTED_INCREASE = 0.1
_MAX_FAILURE_COUNT = 3
#: A hop ends early if this multiple of its remaining steps, at its recent rate, would not reach
#: the origin's loss.
_EXTRAPOLATION_FACTOR = 2
_RATE_STEP_COUNT = 8


class BasinHopping:
    """Selects among refined points, with the interface of `BatchLBFGS`.

    The best of several short descents is perturbed and refined again, until some hops in a row
    have gained nothing, or the run reaches `max_evals` or `max_iter`. The best point then
    descends until it converges at `tol`.
    """

    def __init__(
        self,
        search: Search,
        perturbation: Perturbation,
        start_count: int,
        tol: float,
        max_evals: float,
        max_iter: float,
    ) -> None:
        self._search = search
        self._perturbation = perturbation
        self._tol = tol
        self._max_evals = max_evals
        self._max_iter = max_iter
        self._best_loss = np.inf
        self._origin_loss = np.inf
        self._failure_count = 0
        self._loss_curve: list[float] = []
        starts = np.array([perturbation.sample(search.rng) for _ in range(start_count)])
        self._origin = starts[0]
        self._lbfgs = BatchLBFGS(starts, _BASIN_TOL)
        self._remaining_steps = perturbation.step_count // start_count

    @property
    def trials(self) -> Array:
        """The points to evaluate next."""
        return self._lbfgs.trials

    def tell(self, losses: Array, gradients: Array) -> bool:
        """Take the results for `trials`, and return whether the last descent has converged."""
        search = self._search
        is_converged = self._lbfgs.tell(losses, gradients)
        if search.is_final_phase:
            return is_converged
        self._remaining_steps -= 1
        has_budget = search.n_evals < self._max_evals and search.generation < self._max_iter
        self._loss_curve.append(self._lbfgs.losses.min())
        if has_budget and not is_converged and self._is_promising():
            return False
        self._select_origin()
        self._loss_curve = []
        if has_budget and self._failure_count < _MAX_FAILURE_COUNT:
            start = self._perturbation.apply(self._origin, search.rng)
            self._lbfgs = BatchLBFGS(start[None], _BASIN_TOL)
            self._remaining_steps = self._perturbation.step_count
        else:
            search.is_final_phase = True
            self._lbfgs = BatchLBFGS(search.best[None], self._tol)
        return False

    def _is_promising(self) -> bool:
        curve = self._loss_curve
        if self._remaining_steps <= 0 or len(curve) <= _RATE_STEP_COUNT:
            return self._remaining_steps > 0
        rate = (curve[-1 - _RATE_STEP_COUNT] - curve[-1]) / _RATE_STEP_COUNT
        return curve[-1] - _EXTRAPOLATION_FACTOR * rate * self._remaining_steps < self._origin_loss

    def _select_origin(self) -> None:
        index = self._lbfgs.losses.argmin()
        loss = self._lbfgs.losses[index]
        has_gained = loss < (1 - _BASIN_TOL) * self._best_loss
        self._failure_count = 0 if has_gained else self._failure_count + 1
        self._best_loss = min(self._best_loss, loss)
        if loss < (1 + _ACCEPTED_INCREASE) * self._origin_loss:
            self._origin = self._lbfgs.points[index]
            self._origin_loss = loss
