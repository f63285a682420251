"""The CUDA loss back end: batches of candidates, their buffers and their launches."""

from itertools import accumulate

import numpy as np
import torch

from ..._utils.parallel import WorkerPool
from ..._utils.types import Array
from ..devices import Device
from ..loss import NetworkSpec, TrainingSet
from . import runtime
from .launches import LaunchPlan, Mode
from .packing import upload_training_set
from .workspace import Workspace


class CudaLossBackend:
    """A training set in device memory."""

    def __init__(self, training_set: TrainingSet, device: torch.device) -> None:
        self.tables = upload_training_set(training_set, device)
        self.fold_bounds = np.array([0, *accumulate(training_set.fold_sizes)])

    def bind_network(self, network: NetworkSpec) -> "CudaEvaluator":
        """Return an evaluator, which allocates its buffers on first use."""
        return CudaEvaluator(self, network)


def create_backend(training_set: TrainingSet, device: Device, pool: WorkerPool) -> CudaLossBackend:
    """Upload a training set."""
    return CudaLossBackend(training_set, runtime.get_torch_device(device.ordinal))


class CudaEvaluator:
    """A `NetworkEvaluator`. It ignores cutoffs, and never lowers the precision."""

    def __init__(self, backend: CudaLossBackend, network: NetworkSpec) -> None:
        self._backend = backend
        self._network = network
        self._row_count = len(backend.tables.weights)
        self._workspaces: dict[Mode, Workspace] = {}

    def add_losses(
        self, losses: Array, population: Array, cutoffs: Array | None, fold: int | None = None
    ) -> None:
        """Add each candidate's loss on all rows, or on one fold."""
        start = 0 if fold is None else int(self._backend.fold_bounds[fold])
        stop = self._row_count if fold is None else int(self._backend.fold_bounds[fold + 1])
        workspace = self._get_workspace("losses", len(population))
        for batch in workspace.iter_batches(len(population)):
            losses[batch] += workspace.evaluate(population[batch], start, stop)[0]

    def compute_gradients(
        self, population: Array, excluded_folds: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the losses and their gradients, each without one fold if given."""
        gaps = np.zeros((len(population), 2), np.int32)
        if excluded_folds is not None:
            gaps[:, 0] = self._backend.fold_bounds[excluded_folds]
            gaps[:, 1] = self._backend.fold_bounds[excluded_folds + 1] - gaps[:, 0]
        losses = np.empty(len(population))
        gradients = np.empty_like(population)
        workspace = self._get_workspace("gradients", len(population))
        for batch in workspace.iter_batches(len(population)):
            losses[batch], gradients[batch] = workspace.evaluate(
                population[batch], 0, self._row_count, gaps[batch]
            )
        return losses, gradients

    def compute_outputs(self, population: Array) -> Array:
        """Return the last layer's weighted sums, as (candidate, row, output)."""
        output_count = self._network.layout.sizes[-1]
        outputs = np.empty((len(population), self._row_count * output_count), np.float32)
        workspace = self._get_workspace("outputs", len(population))
        for batch in workspace.iter_batches(len(population)):
            _, outputs[batch] = workspace.evaluate(population[batch], 0, self._row_count)
        return outputs.reshape(len(population), self._row_count, output_count)

    def _get_workspace(self, mode: Mode, candidate_count: int) -> Workspace:
        workspace = self._workspaces.get(mode)
        if workspace is None or workspace.capacity < min(candidate_count, workspace.max_capacity):
            plan = LaunchPlan(self._backend.tables, self._network, mode)
            workspace = self._workspaces[mode] = Workspace(plan, candidate_count)
        return workspace
