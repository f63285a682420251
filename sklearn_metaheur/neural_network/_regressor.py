"""The regressor: numeric targets and regression losses."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array

from .._backends.loss import Head
from .._utils.types import Array
from ._base import BaseMetaheuristicMLP
from ._inputs import check_length
from ._losses import CallableLoss, squeeze_single_output
from ._samples import WeightedSamples, deduplicate_rows
from ._scaling import compute_statistics
from ._task import TrainingTask


class MetaheuristicMLPRegressor(RegressorMixin, BaseMetaheuristicMLP):
    """Multilayer perceptron regressor, trained by a metaheuristic.

    `standardize` also covers the targets: the built-in losses, `loss_` and `target_loss` are
    on that scale, while `coefs_` give raw targets. The attributes are those of
    :class:`MetaheuristicMLPClassifier`, without `classes_`.

    Parameters
    ----------
    hidden_layer_sizes, activation, optimizer, population_size, max_iter, max_evals, max_time
        As in :class:`MetaheuristicMLPClassifier`.
    loss : {"squared_error", "absolute_error"} or callable, default="squared_error"
        Averaged over rows and outputs; the squared error is halved, as in
        :class:`~sklearn.neural_network.MLPRegressor`. A callable
        ``loss(y, predictions, weight)`` gets raw targets, predictions of shape
        ``(n_candidates, *y.shape)`` and the rows' weights, and returns one loss per
        candidate. Its rows are merged and reordered.
    alpha : float or "auto", default="auto"
        The L2 penalty, which is added to a callable loss too.
    standardize : bool or "targets", default=True
        Standardize the features and the targets inside `fit`, neither, or only the targets.
    weight_bound, n_iter_no_change, tol, target_loss, early_stopping
        As in :class:`MetaheuristicMLPClassifier`.
    validation_fraction, warm_start, callback, random_state, n_jobs, device, verbose
        As in :class:`MetaheuristicMLPClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_metaheur import MetaheuristicMLPRegressor
    >>> X, y = make_friedman1(400, random_state=0)
    >>> model = MetaheuristicMLPRegressor(random_state=0).fit(X[:300], y[:300])
    >>> model.score(X[300:], y[300:]) > 0.8
    True
    """

    _loss_names = "squared_error", "absolute_error"

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        activation: str = "relu",
        *,
        optimizer: Any = "auto",
        population_size: int | None = None,
        max_iter: int | None = None,
        max_evals: int | None = None,
        max_time: float | None = None,
        loss: str | Callable[[Array, Array, Array], ArrayLike] = "squared_error",
        alpha: float | str = "auto",
        weight_bound: float | str = "auto",
        standardize: bool | str = True,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        target_loss: float | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        warm_start: bool = False,
        callback: Callable[[OptimizeResult], Any] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.optimizer = optimizer
        self.population_size = population_size
        self.max_iter = max_iter
        self.max_evals = max_evals
        self.max_time = max_time
        self.loss = loss
        self.alpha = alpha
        self.weight_bound = weight_bound
        self.standardize = standardize
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.target_loss = target_loss
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.warm_start = warm_start
        self.callback = callback
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: ArrayLike) -> Array:
        """Return predictions of shape (n_samples,), or (n_samples, n_outputs) for several."""
        return squeeze_single_output(self._compute_raw_predictions(X))

    def _build_task(
        self, X: Array, y: Any, weights: Array, groups: Array | None, is_warm: bool
    ) -> TrainingTask:
        targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        check_length(targets, "y", len(X))
        samples = self._merge_rows(X, targets.reshape(len(X), -1), weights, groups)
        statistics = compute_statistics(samples.targets, samples, bool(self.standardize), "y")
        if callable(self.loss):
            head = Head("identity", "absolute_error")  # never read, and slow to overflow
            output_loss = CallableLoss(
                self.loss,
                lambda sums: squeeze_single_output(sums * statistics.scale + statistics.mean),
            )
        else:
            head = Head("identity", self.loss)
            output_loss = None
        return TrainingTask(samples, head, output_loss, statistics, {})

    def _build_validation_samples(
        self, task: TrainingTask, X: Array, y: Any, weights: Array
    ) -> WeightedSamples:
        targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y_val")
        return deduplicate_rows(X, targets.reshape(len(X), -1), weights, None)
