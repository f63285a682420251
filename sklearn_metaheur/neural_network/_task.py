"""What a network is to learn."""

from typing import Any, NamedTuple

from .._backends.loss import ColumnStatistics, Head
from ._losses import OutputLoss
from ._samples import WeightedSamples


class TrainingTask(NamedTuple):
    """The rows, and what a network's outputs mean."""

    samples: WeightedSamples
    head: Head
    #: Replaces the head's loss, if given.
    output_loss: OutputLoss | None
    output_statistics: ColumnStatistics
    #: Fitted attributes of the estimator, set only once training has succeeded.
    attributes: dict[str, Any]
