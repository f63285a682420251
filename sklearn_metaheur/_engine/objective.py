"""The function that a run minimizes."""

from typing import Any, Protocol

import numpy as np

from .._utils.types import Array

#: Evaluations of `max_evals` that one loss with its gradient uses.
GRADIENT_COST = 3


class Objective(Protocol):
    """Maps candidates to float64 losses that are finite or +inf."""

    @property
    def has_gradient(self) -> bool:
        """Whether this is a `DifferentiableObjective`."""

    def evaluate(self, candidates: Array, cutoffs: Array | None) -> Array:
        """Return one loss per candidate. A loss above its cutoff may be given as +inf."""


class DifferentiableObjective(Objective, Protocol):
    """An objective that also has a gradient."""

    def evaluate_gradient(self, candidates: Array) -> tuple[Array, Array]:
        """Return the losses, and gradients with the shape and dtype of `candidates`."""


def validate_losses(values: Any, candidate_count: int, source: str, hint: str = "") -> Array:
    """Convert a user's values to an `Objective`'s losses. `source` names them in errors."""
    losses = np.asarray(values, np.float64)
    if losses.shape != (candidate_count,):
        raise ValueError(
            f"{source} must give one value for each of the {candidate_count} candidates in its "
            f"batch, got shape {losses.shape}. {hint}".rstrip()
        )
    return np.where(np.isfinite(losses), losses, np.inf)
