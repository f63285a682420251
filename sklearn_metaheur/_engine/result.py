"""What a run returns."""

from typing import NamedTuple

from .._utils.types import Array


class History(NamedTuple):
    """One entry per generation."""

    #: Evaluations so far.
    evaluations: Array
    population_size: Array
    #: The lowest loss so far.
    best_loss: Array
    #: The best candidate's validation loss, or NaN without validation.
    validation_loss: Array
    #: A row of integers that describe the best candidate, such as a network's widths.
    descriptors: Array


class RunResult(NamedTuple):
    """The selected candidate, and how the run went."""

    x: Array
    loss: float
    n_iter: int
    n_evals: int
    stop_reason: str
    history: History
