"""Random problems for the loss back ends, with their float64 answers."""

from typing import NamedTuple

import numpy as np

from references import compute_forward_pass, compute_row_losses
from sklearn_metaheur._backends.devices import parse_device
from sklearn_metaheur._backends.layout import Layout
from sklearn_metaheur._backends.loss import (
    ColumnStatistics,
    NetworkSpec,
    TrainingSet,
    create_loss_backend,
)
from sklearn_metaheur._utils.parallel import WorkerPool


class Problem(NamedTuple):
    data: TrainingSet
    network: NetworkSpec
    population: np.ndarray
    folds: np.ndarray

    def bind(self, device="cpu", n_jobs=None, allows_approximation=False):
        backend = create_loss_backend(self.data, parse_device(device), WorkerPool(n_jobs))
        return backend.bind_network(
            self.network._replace(allows_approximation=allows_approximation)
        )

    def compute_outputs(self, vector):
        inputs = self.data.input_statistics
        X = ((self.data.X[self.data.row_indices] - inputs.mean) / inputs.scale)[:, inputs.used]
        network = self.network.layout.decode(vector)
        return compute_forward_pass(X, *network, self.network.activation)

    def compute_loss(self, vector, is_included):
        outputs = self.data.target_statistics
        count = self.data.targets.shape[1]
        y = (self.data.targets[self.data.row_indices] - outputs.mean[:count]) / outputs.scale[
            :count
        ]
        losses = compute_row_losses(self.compute_outputs(vector), y, *self.network.head)
        return losses @ (self.data.weights * is_included)

    def compute_expected_losses(self, fold=None):
        is_included = True if fold is None else self.folds == fold
        return np.array([self.compute_loss(vector, is_included) for vector in self.population])


def make_problem(
    row_count, sizes, activation, head, scale, searches_widths=False, seed=0, candidate_count=7
):
    """Return shuffled rows in three folds, with an unused last column. `sizes` lacks outputs."""
    rng = np.random.default_rng(seed)
    is_softmax = head.activation == "softmax"
    is_regression = head.activation == "identity"
    output_count = int(rng.integers(3, 12) if is_softmax else rng.choice([1, 1, 2, 3]))
    X = rng.normal(size=(row_count, sizes[0] + 1))
    y = rng.integers(2, size=(row_count, output_count))
    if is_softmax:
        y = rng.integers(output_count, size=(row_count, 1))
    elif is_regression:
        y = rng.normal(size=y.shape)
    weights = rng.uniform(0.1, 3, row_count)
    folds = np.sort(np.arange(row_count) % 3)
    input_scale = np.linspace(0.9, 1.1, X.shape[1])
    data = TrainingSet(
        X=X,
        targets=y,
        row_indices=rng.permutation(row_count),
        weights=weights / weights.sum(),
        fold_sizes=np.bincount(folds).tolist(),
        input_statistics=ColumnStatistics(
            np.full(X.shape[1], 1e-5), input_scale, np.arange(sizes[0])
        ),
        target_statistics=ColumnStatistics(
            np.full(output_count, 0.5 * is_regression),
            np.full(output_count, 1.0 + is_regression),
            np.arange(output_count),
        ),
    )
    layout = Layout([*sizes, output_count], searches_widths)
    population = rng.normal(0, scale, (candidate_count, layout.gene_count)).astype(np.float32)
    width_genes = population[:, layout.parameter_count :]
    width_genes[:] = rng.uniform(0, 20, width_genes.shape)
    return Problem(data, NetworkSpec(layout, activation, head), population, folds)
