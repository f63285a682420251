"""L-BFGS (Liu & Nocedal 1989) on a batch of independent points, as an ask/tell rule.

SciPy's L-BFGS-B has its own loop, takes one point at a time, and spends several times as
long per iteration as a small network's gradient takes.
"""

import numpy as np

from .._utils.jit import kernel
from .._utils.types import Array

#: The most recent pairs of steps and gradient changes that approximate the Hessian.
MEMORY_SIZE = 8
# A point has converged after this many evaluations without a relative improvement of `tol`.
_N_ITER_NO_CHANGE = 10
_ARMIJO_FRACTION = 1e-4
# Line-search failures in a row, after which the Hessian approximation is dropped.
_MAX_BACKTRACK_COUNT = 4

_STATE = np.dtype(
    [
        ("loss", np.float64),
        # The loss at the last improvement of more than `tol`.
        ("reference_loss", np.float64),
        # γ in the initial inverse Hessian γI.
        ("scale", np.float64),
        ("pair_count", np.int64),
        ("backtrack_count", np.int64),
        ("n_iter_no_change", np.int64),
    ]
)


class BatchLBFGS:
    """Descends from each row of `points`. Evaluate `trials`, and pass the results to `tell`.

    The line search backtracks until Armijo's condition holds, at one evaluation per `tell`.
    A caller may move `trials` before evaluating them, to keep them inside a box.
    """

    def __init__(self, points: Array, tol: float) -> None:
        count, variable_count = points.shape
        #: The best point of each descent so far.
        self.points = points.copy()
        self.trials = points.copy()
        self._tol = tol
        self._gradients = np.zeros_like(self.points)
        self._steps, self._changes = np.empty((2, count, MEMORY_SIZE, variable_count), points.dtype)
        self._inverse_curvatures = np.empty((count, MEMORY_SIZE))
        self._states = np.zeros(count, _STATE)
        self._states["loss"] = self._states["reference_loss"] = np.inf

    @property
    def losses(self) -> Array:
        """The loss at each of `points`."""
        return self._states["loss"]

    def tell(self, losses: Array, gradients: Array) -> bool:
        """Write the next `trials`, and return whether every descent has converged."""
        return _advance_descents(
            self.trials,
            losses,
            gradients,
            self.points,
            self._gradients,
            self._steps,
            self._changes,
            self._inverse_curvatures,
            self._states,
            self._tol,
        )


@kernel
def _advance_descents(
    trials: Array,
    new_losses: Array,
    new_gradients: Array,
    points: Array,
    gradients: Array,
    steps: Array,
    changes: Array,
    inverse_curvatures: Array,
    states: Array,
    tol: float,
) -> bool:
    is_converged = True
    for i in range(len(states)):
        state = states[i]
        x = points[i]
        trial = trials[i]
        gradient = gradients[i]
        loss = new_losses[i]
        state.n_iter_no_change += 1
        if loss + tol * abs(loss) < state.reference_loss:
            state.reference_loss = loss
            state.n_iter_no_change = 0
        is_converged &= state.n_iter_no_change >= _N_ITER_NO_CHANGE

        for j in range(len(x)):
            trial[j] -= x[j]
        step = trial  # from here on, the offset from x
        slope = _dot(gradient, step)
        if loss < state.loss + _ARMIJO_FRACTION * min(slope, 0.0):
            curvature = _dot(new_gradients[i], step) - slope
            if curvature > -1e-4 * slope and state.loss < np.inf:
                k = state.pair_count % MEMORY_SIZE
                for j in range(len(x)):
                    steps[i, k, j] = step[j]
                for j in range(len(x)):
                    changes[i, k, j] = new_gradients[i, j] - gradient[j]
                inverse_curvatures[i, k] = 1 / curvature
                state.scale = curvature / _dot(changes[i, k], changes[i, k])
                state.pair_count += 1
            elif state.loss < np.inf:  # the function is concave along the step: take longer ones
                state.scale *= 2
            else:
                state.scale = 1 / max(np.sqrt(_dot(new_gradients[i], new_gradients[i])), 1e-8)
            _add_scaled(x, step, 1.0)
            for j in range(len(x)):
                gradient[j] = new_gradients[i, j]
            state.loss = loss
            state.backtrack_count = 0
        else:
            state.backtrack_count += 1
            if state.backtrack_count != _MAX_BACKTRACK_COUNT or not state.pair_count:
                # The minimum of the parabola through both losses, kept within [0.1, 0.5].
                fraction = -slope / (2 * (loss - state.loss - slope))
                _scale(step, min(fraction, 0.5) if fraction > 0.1 else 0.1)
                _add_scaled(trial, x, 1.0)
                continue
            state.pair_count = 0
        _compute_direction(
            step,
            gradient,
            steps[i],
            changes[i],
            inverse_curvatures[i],
            state.pair_count,
            state.scale,
        )
        _add_scaled(trial, x, 1.0)
    return is_converged


@kernel
def _compute_direction(
    direction: Array,
    gradient: Array,
    steps: Array,
    changes: Array,
    inverse_curvatures: Array,
    pair_count: int,
    scale: float,
) -> None:
    """Write -H·gradient, by the two-loop recursion."""
    for j in range(len(direction)):
        direction[j] = -gradient[j]
    oldest = max(0, pair_count - MEMORY_SIZE)
    coefficients = np.empty(MEMORY_SIZE)
    for pair in range(pair_count - 1, oldest - 1, -1):
        k = pair % MEMORY_SIZE
        coefficients[k] = inverse_curvatures[k] * _dot(steps[k], direction)
        _add_scaled(direction, changes[k], -coefficients[k])
    _scale(direction, scale)
    for pair in range(oldest, pair_count):
        k = pair % MEMORY_SIZE
        correction = inverse_curvatures[k] * _dot(changes[k], direction)
        _add_scaled(direction, steps[k], coefficients[k] - correction)


@kernel
def _dot(a: Array, b: Array) -> float:
    total = a.dtype.type(0)
    for j in range(len(a)):
        total += a[j] * b[j]
    return np.float64(total)


@kernel
def _add_scaled(out: Array, values: Array, factor: float) -> None:
    rounded = out.dtype.type(factor)
    for j in range(len(out)):
        out[j] += rounded * values[j]


@kernel
def _scale(out: Array, factor: float) -> None:
    rounded = out.dtype.type(factor)
    for j in range(len(out)):
        out[j] *= rounded
