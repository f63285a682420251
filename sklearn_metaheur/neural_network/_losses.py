"""Losses that are no sum over rows, and so are computed from a population's outputs."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._engine import validate_losses
from .._utils.types import Array
from ._metrics import METRICS
from ._samples import WeightedSamples

# The most that the smooth tie-break adds to a metric's loss.
_MAX_TIE_BREAK = 1e-4


class OutputLoss(Protocol):
    """Scores candidates by their last layer's sums, of shape (candidate, row, output)."""

    def compute_losses(
        self,
        sums: Array,
        samples: WeightedSamples,
        penalties: Array,
        compute_smooth_losses: Callable[[], Array],
    ) -> Array:
        """Return the losses. `compute_smooth_losses` gives the head's own, with the penalty."""


class CallableLoss(NamedTuple):
    """A user's ``loss(y, predictions, weight)``, plus the penalty."""

    function: Callable[[Array, Array, Array], Any]
    #: Maps the last layer's sums to the predictions that `function` takes.
    predict: Callable[[Array], Array]

    def compute_losses(
        self,
        sums: Array,
        samples: WeightedSamples,
        penalties: Array,
        compute_smooth_losses: Callable[[], Array],
    ) -> Array:
        y = squeeze_single_output(samples.y)
        values = self.function(y, self.predict(sums), samples.weights.copy())
        return validate_losses(values, len(sums), "loss") + penalties


class MetricLoss(NamedTuple):
    """One minus a key of `METRICS`; the penalized log loss breaks ties."""

    name: str
    #: The positive class's index, or None with more than two classes.
    positive_index: int | None

    def compute_losses(
        self,
        sums: Array,
        samples: WeightedSamples,
        penalties: Array,
        compute_smooth_losses: Callable[[], Array],
    ) -> Array:
        metric = METRICS[self.name](sums, samples.y[:, 0], samples.weights, self.positive_index)
        return 1 - metric + _MAX_TIE_BREAK * (1 - 1 / (1 + compute_smooth_losses()))


def squeeze_single_output(values: Array) -> Array:
    """Drop the last axis if it has length 1."""
    return np.squeeze(values, -1) if values.shape[-1] == 1 else values
