"""The function that the optimizers minimize: a back end's loss, plus the penalty."""

from functools import partial

import numpy as np

from .._backends.loss import LossBackend, NetworkSpec
from .._backends.penalty import add_penalties
from .._utils.types import Array
from ._losses import OutputLoss
from ._samples import WeightedSamples

# Outputs held at a time for a loss that needs them all.
_OUTPUTS_PER_BATCH = 2**18


class NetworkObjective:
    """The weighted mean loss on some rows, plus alpha·‖weights‖² / (2·total weight)."""

    def __init__(
        self,
        backend: LossBackend,
        samples: WeightedSamples,
        network: NetworkSpec,
        alpha: float,
        output_loss: OutputLoss | None = None,
    ) -> None:
        self.alpha = alpha
        self.network = network
        self.has_gradient = output_loss is None
        self._evaluator = backend.bind_network(network)
        self._samples = samples
        self._layout = network.layout
        self._double_weight = 2 * float(samples.weights.sum())
        self._output_loss = output_loss

    def evaluate(self, candidates: Array, cutoffs: Array | None) -> Array:
        """Return each candidate's loss, or +inf if it exceeds its cutoff."""
        if self._output_loss is None:
            return self._compute_smooth_losses(candidates, cutoffs)
        step = _OUTPUTS_PER_BATCH // (len(self._samples.index) * self._layout.sizes[-1]) + 1
        losses = []
        for start in range(0, len(candidates), step):
            batch = candidates[start : start + step]
            sums = self._evaluator.compute_outputs(batch)
            values = self._output_loss.compute_losses(
                np.nan_to_num(sums).astype(np.float64),
                self._samples,
                self._compute_penalties(batch),
                partial(self._compute_smooth_losses, batch, None),
            )
            losses.append(np.where(np.isfinite(sums).all(axis=(1, 2)), values, np.inf))
        return np.concatenate(losses)

    def evaluate_vector(self, vector: Array) -> float:
        """Return one candidate's loss."""
        return float(self.evaluate(vector[None], None)[0])

    def evaluate_gradient(
        self, candidates: Array, excluded_folds: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the losses and their gradients, each without the rows of one fold if given."""
        losses, gradients = self._evaluator.compute_gradients(candidates, excluded_folds)
        if self.alpha:
            factor = self.alpha / self._double_weight
            add_penalties(losses, candidates, self._layout, factor, gradients)
        return losses, gradients

    def _compute_penalties(self, candidates: Array) -> Array:
        penalties = np.zeros(len(candidates))
        if self.alpha:
            add_penalties(penalties, candidates, self._layout, self.alpha / self._double_weight)
        return penalties

    def _compute_smooth_losses(self, candidates: Array, cutoffs: Array | None) -> Array:
        losses = self._compute_penalties(candidates)
        self._evaluator.add_losses(losses, candidates, cutoffs)
        return losses
