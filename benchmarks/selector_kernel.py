"""A generation of subsets as one population of the network kernel, against one fit per subset.

    python benchmarks/selector_kernel.py

The population has one 16-unit network per subset and fold, with the first-layer weights of the
unselected features held at zero. It takes as many L-BFGS steps as the estimator's own fits have
evaluations for. It is a lower bound on the cost of such a path: it standardizes once for all
folds, and has neither the estimator's population phase nor its choice of alpha and width.
"""

import time

import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import scale

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur._backends.devices import parse_device
from sklearn_metaheur._backends.layout import Layout
from sklearn_metaheur._backends.loss import (
    ColumnStatistics,
    Head,
    NetworkSpec,
    TrainingSet,
    create_loss_backend,
)
from sklearn_metaheur._backends.penalty import add_penalties
from sklearn_metaheur._engine import GRADIENT_COST
from sklearn_metaheur._utils.parallel import WorkerPool
from sklearn_metaheur.feature_selection import MetaheuristicFeatureSelector
from sklearn_metaheur.optimizers import BatchLBFGS
from timing import print_table

FOLD_COUNT = 5
WIDTH = 16
ALPHA = 2.0
SHAPES = (300, 40), (300, 100), (1500, 40)
NETWORKS = {
    "default": MetaheuristicMLPClassifier(random_state=0),
    "fixed alpha": MetaheuristicMLPClassifier((WIDTH,), alpha=ALPHA, random_state=0),
}


def score_population(
    X: np.ndarray, y: np.ndarray, masks: np.ndarray, row_folds: np.ndarray, step_count: int
) -> np.ndarray:
    """Return the accuracies as (subset, fold). `row_folds` must be sorted."""
    columns = np.flatnonzero(masks.any(axis=0))
    training_size = len(y) * (1 - 1 / FOLD_COUNT)
    data = TrainingSet(
        X,
        y[:, None].astype(float),
        np.arange(len(y)),
        np.full(len(y), 1 / training_size),
        np.bincount(row_folds).tolist(),
        ColumnStatistics(np.zeros(X.shape[1]), np.ones(X.shape[1]), columns),
        ColumnStatistics(np.zeros(1), np.ones(1), np.arange(1)),
    )
    layout = Layout([len(columns), WIDTH, 1])
    backend = create_loss_backend(data, parse_device("cpu"), WorkerPool(None))
    evaluator = backend.bind_network(NetworkSpec(layout, "relu", Head("logistic", "log_loss")))
    is_free = np.ones((len(masks) * FOLD_COUNT, layout.gene_count), np.float32)
    for vector, mask in zip(is_free, masks.repeat(FOLD_COUNT, axis=0), strict=True):
        layout.get_views(vector).coefs[0][~mask[columns]] = 0
    folds = np.tile(np.arange(FOLD_COUNT), len(masks))
    start = np.random.default_rng(0).uniform(-0.4, 0.4, is_free.shape).astype(np.float32)
    lbfgs = BatchLBFGS(start * is_free, 1e-4)
    for _ in range(step_count):
        losses, gradients = evaluator.compute_gradients(lbfgs.trials, folds)
        add_penalties(losses, lbfgs.trials, layout, ALPHA / (2 * training_size), gradients)
        lbfgs.tell(losses, gradients * is_free)
    is_correct = (evaluator.compute_outputs(lbfgs.points)[..., 0] > 0) == y
    return is_correct.mean(axis=1, where=row_folds == folds[:, None]).reshape(-1, FOLD_COUNT)


def compare_paths(network: MetaheuristicMLPClassifier, shape: tuple[int, int]) -> dict[str, float]:
    """Score the subsets of a first generation by both paths."""
    X, y = make_classification(*shape, n_informative=6, random_state=0)
    X = scale(X)
    selector = MetaheuristicFeatureSelector(RidgeClassifier(), max_iter=1, random_state=0)
    masks = selector.fit(X, y).cv_results_["support"]
    row_folds = np.arange(len(y)) * FOLD_COUNT // len(y)
    clone(network).fit(X, y)  # loads the kernels
    score_population(X, y, masks, row_folds, 1)

    start = time.process_time()
    plain = np.empty((len(masks), FOLD_COUNT))
    n_evals = 0
    for index, fold in np.ndindex(plain.shape):
        table = X[:, masks[index]]
        is_test = row_folds == fold
        model = clone(network).fit(table[~is_test], y[~is_test])
        plain[index, fold] = np.mean(model.predict(table[is_test]) == y[is_test])
        n_evals += model.n_evals_
    middle = time.process_time()
    batched = score_population(X, y, masks, row_folds, n_evals // (GRADIENT_COST * plain.size))
    return {
        "speed-up": (middle - start) / (time.process_time() - middle),
        "accuracy, fits": plain.mean(),
        "accuracy, population": batched.mean(),
        "largest gap in a mean": np.abs((plain - batched).mean(axis=1)).max(),
    }


if __name__ == "__main__":
    results = {
        f"{name}, {shape[0]}×{shape[1]}": compare_paths(network, shape)
        for name, network in NETWORKS.items()
        for shape in SHAPES
    }
    print_table("One population against one fit per subset and fold", results)
