"""The interface of a device's loss back end.

A back end owns packing, device memory and evaluation. It computes the data term only, as
Σ weight · (row loss), in float32 with a fixed order of summation; penalties are the caller's.
"""

from typing import NamedTuple, Protocol

from .._utils.parallel import WorkerPool
from .._utils.types import Array
from .devices import Device, import_backend
from .layout import Layout

ACTIVATIONS = "identity", "logistic", "tanh", "relu"
#: Unbounded activations saturate here, so that deep networks cannot overflow float32.
MAX_ACTIVATION = 1e15


class Head(NamedTuple):
    """The output activation, and the loss of one row.

    "logistic" has one 0/1 target per output, and sums over the outputs. "softmax" has one
    target, the class index; its squared error sums over the classes. "identity" has one
    target per output, averages over the outputs, and halves the squared error.
    """

    activation: str
    loss: str


HEADS = (
    Head("logistic", "log_loss"),
    Head("logistic", "squared_error"),
    Head("softmax", "log_loss"),
    Head("softmax", "squared_error"),
    Head("identity", "squared_error"),
    Head("identity", "absolute_error"),
)


class ColumnStatistics(NamedTuple):
    """A network sees (value - mean) / scale. Inputs that are not `used` are left out."""

    mean: Array
    scale: Array
    used: Array


class TrainingSet(NamedTuple):
    """The rows `row_indices` of `X` and `targets`, which are 2-D, raw and never modified."""

    X: Array
    targets: Array
    row_indices: Array
    #: One weight per entry of `row_indices`.
    weights: Array
    #: The lengths of the consecutive parts of `row_indices` that form the folds.
    fold_sizes: list[int]
    input_statistics: ColumnStatistics
    #: Applies to the leading columns, as many as `targets` has.
    target_statistics: ColumnStatistics


class NetworkSpec(NamedTuple):
    """What a population of vectors means."""

    layout: Layout
    activation: str
    head: Head
    #: Whether `add_losses` may use a lower precision, for every loss but the lowest so far.
    allows_approximation: bool = False


class NetworkEvaluator(Protocol):
    """One architecture on one training set. Populations are C-ordered float32 host arrays."""

    def add_losses(
        self, losses: Array, population: Array, cutoffs: Array | None, fold: int | None = None
    ) -> None:
        """Add each candidate's loss on all rows, or on one fold, to the float64 `losses`.

        A total that is NaN becomes +inf, and so may one that exceeds its cutoff.
        """

    def compute_gradients(
        self, population: Array, excluded_folds: Array | None = None
    ) -> tuple[Array, Array]:
        """Return float64 losses, +inf for NaN, and float32 gradients shaped as `population`.

        Candidate i omits the rows of fold `excluded_folds[i]`. The gradient is zero for
        inactive units and for width genes.
        """

    def compute_outputs(self, population: Array) -> Array:
        """Return the last layer's weighted sums, as (candidate, row, output)."""


class LossBackend(Protocol):
    """A training set, packed once for one device."""

    def bind_network(self, network: NetworkSpec) -> NetworkEvaluator:
        """Return an evaluator, or refuse a network that the device's memory cannot hold."""


def create_loss_backend(training_set: TrainingSet, device: Device, pool: WorkerPool) -> LossBackend:
    """Pack a training set with the `create_backend` of the device's `loss` module."""
    return import_backend(device, "loss").create_backend(training_set, device, pool)
