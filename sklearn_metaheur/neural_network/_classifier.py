"""The classifier: labels, class weights and classification losses."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import OptimizeResult
from scipy.special import expit, log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_array

from .._backends.loss import Head
from .._utils.types import Array
from .._utils.validation import check_labels, check_number
from ._base import BaseMetaheuristicMLP
from ._inputs import check_length
from ._losses import CallableLoss, MetricLoss, OutputLoss
from ._metrics import METRICS, compute_class_indices, compute_probabilities
from ._samples import WeightedSamples, deduplicate_rows
from ._scaling import make_identity_statistics
from ._task import TrainingTask

_SMOOTH_LOSSES = "log_loss", "squared_error"


class MetaheuristicMLPClassifier(ClassifierMixin, BaseMetaheuristicMLP):
    """Multilayer perceptron classifier, trained by a metaheuristic.

    Parameters
    ----------
    hidden_layer_sizes : int, tuple of int or "auto", default="auto"
        The width of each hidden layer. With ST-Jaya, the largest widths. "auto" is one layer
        of 24 units, or of 48 to 128 where cross-validation chooses a small `alpha`.
    activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
        The hidden units' activation.
    optimizer : str, Optimizer or callable, default="auto"
        "auto" is "memetic", which uses gradients, or "cr-fm-nes" if `loss` has none. Or:
        a key of :data:`~sklearn_metaheur.optimizers.OPTIMIZERS`; an
        :class:`~sklearn_metaheur.optimizers.Optimizer` with its own settings; or
        ``optimizer(fun, bounds, rng) -> best_vector``.
    population_size : int, default=None
        None means the algorithm's own default. With ST-Jaya, the ceiling.
    max_iter : int, default=None
        The most generations; the first population counts as one.
    max_evals : int, default=None
        The most evaluations of the loss. A gradient counts as 3, and choosing `alpha` uses at
        most half. With neither limit, the budget grows with the rows and the weights, from
        3,500 to at most 60,000; "memetic" usually converges long before.
    max_time : float, default=None
        Stop after the generation in which `fit` has run this many seconds.
    loss : str or callable, default="log_loss"
        "log_loss"; "squared_error", summed over the outputs as in the two papers; or one
        minus "balanced_accuracy", "f1", "mcc" or "roc_auc", where the penalized log loss
        breaks ties by adding less than 0.0001. With more than two classes, "f1" and
        "roc_auc" are macro-averaged. A callable ``loss(y, proba, weight)`` gets indices into
        `classes_`, probabilities of shape (n_candidates, n_rows, n_classes) and the rows'
        weights, and returns one loss per candidate. Its rows are merged and reordered.
    pos_label : label, default=None
        The positive class of "f1" with two classes. None means ``classes_[1]``.
    alpha : float or "auto", default="auto"
        The L2 penalty: alpha · ‖weights‖² / (2 · total row weight), on the standardized
        scale and without the biases. With "auto", the weights are first scaled to a mean of 1
        over the n observations: repeats of discrete rows count, and copies of continuous rows
        do not. "memetic" then chooses it by 3-fold cross-validation, with group-disjoint
        folds. The other optimizers take min(2, n / 40, (n / 40)²), and so does "memetic" if n
        is below 20, or if `max_evals` is too small for the choice.
    class_weight : dict or "balanced", default=None
        Factors on the rows' weights, by class.
    weight_bound : float or "auto", default="auto"
        The search is confined to [-bound, bound], except in the refinement of "memetic".
        "auto" is at least 0.5, and more for few inputs, few units or logistic ones. It also
        starts a population in the central quarter of the box; a number starts it in all of it.
    standardize : bool, default=True
        Standardize the features inside `fit`. `coefs_` apply to raw features either way.
    n_iter_no_change : int, default=None
        Stop after this many generations without an improvement of more than `tol`. None
        means never, or 50 with `early_stopping`.
    tol : float, default=1e-4
        The improvement that `n_iter_no_change` waits for.
    target_loss : float, default=None
        Stop once the training loss is this low.
    early_stopping : bool, default=False
        Monitor the weighted loss on `X_val`, or else on held-out rows, and keep the weights with
        the lowest. A class too small to split stays in training.
    validation_fraction : float, default=0.1
        The fraction of rows to hold out.
    warm_start : bool, default=False
        Seed the search with the current network. Limits and records apply to each call;
        the validation split, a chosen `alpha` and `shrinkage_` stay the same.
    callback : callable, default=None
        ``callback(intermediate_result)`` runs after each generation, with the lowest loss so
        far as `fun`, its standardized weights as `x`, `nit` and `nfev`. It may raise
        `StopIteration` to end the fit.
    random_state : int, RandomState or Generator, default=None
        The seed. None draws a fresh one, and leaves NumPy's global generator alone.
    n_jobs : int, default=None
        Threads across candidates, or across rows for a gradient.
        Results do not depend on it.
    device : str, default="cpu"
        Where the loss is evaluated: "cpu" or, with the ``gpu`` extra, "cuda" or "cuda:1". The
        fitted model predicts on any machine.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels or, for multilabel targets, their column numbers.
    coefs_, intercepts_ : list of ndarray
        As in :class:`~sklearn.neural_network.MLPClassifier`, for raw features. Constant
        features have zero weights.
    hidden_layer_sizes_ : tuple of int
        The widths of the fitted network.
    optimizer_ : str, Optimizer or callable
        The optimizer that ran: `optimizer`, with "auto" resolved.
    alpha_ : float
        The penalty that was used.
    shrinkage_ : float
        The factor, at most 1, by which the outputs were moved toward the best constant after the
        search. The folds that choose `alpha` also choose it; without them it is 1.
    loss_ : float
        The network's training loss, with the penalty.
    loss_curve_ : list of float
        The lowest training loss so far, after each generation.
    history_ : dict of ndarray
        Per generation: "evaluations" so far, "population_size", "best_width" (a column per
        hidden layer) and "validation_loss" (NaN without `early_stopping`).
    n_iter_, n_evals_ : int
        The generations and the evaluations that the last `fit` used.
    stop_reason_ : str
        "max_evals", "max_iter", "target_loss", "n_iter_no_change", "early_stopping",
        "max_time", "callback", "converged" for "memetic", or "optimizer" if a callable
        optimizer returned.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn_metaheur import MetaheuristicMLPClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = MetaheuristicMLPClassifier(optimizer="mbo", random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    _loss_names = *_SMOOTH_LOSSES, *METRICS

    classes_: Array
    # The dtype of multilabel targets, or None for one class per row.
    _label_dtype: np.dtype | None = None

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
        loss: str | Callable[[Array, Array, Array], ArrayLike] = "log_loss",
        pos_label: Any = None,
        alpha: float | str = "auto",
        class_weight: Mapping[Any, float] | str | None = None,
        weight_bound: float | str = "auto",
        standardize: bool = True,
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
        self.pos_label = pos_label
        self.alpha = alpha
        self.class_weight = class_weight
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
        tags.classifier_tags.multi_label = True
        return tags

    def predict(self, X: ArrayLike) -> Array:
        """Return each row's most probable class or, for multilabel targets, its 0/1 labels."""
        sums = self._compute_raw_predictions(X)
        if self._label_dtype is not None:
            return (sums > 0).astype(self._label_dtype)
        return self.classes_[compute_class_indices(sums)]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each row's probabilities, in the order of `classes_`."""
        sums = self._compute_raw_predictions(X)
        return compute_probabilities(sums) if self._label_dtype is None else expit(sums)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the logarithms of `predict_proba`."""
        sums = self._compute_raw_predictions(X)
        if self._label_dtype is not None:
            return log_expit(sums)
        return log_softmax(sums if sums.shape[1] > 1 else sums * [0, 1], axis=1)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy; for multilabel targets, the fraction of rows that are all right."""
        predicted = self.predict(X)
        # accuracy_score's label validation takes 0.5 ms, much of a small fit's time.
        if (
            sample_weight is None
            and type(y) is np.ndarray
            and y.shape == (len(predicted),) == predicted.shape
            and y.dtype.kind == predicted.dtype.kind in "biuU"
        ):
            return int(np.count_nonzero(predicted == y)) / len(y)
        return accuracy_score(y, predicted, sample_weight=sample_weight)

    def _build_task(
        self, X: Array, y: Any, weights: Array, groups: Array | None, is_warm: bool
    ) -> TrainingTask:
        shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
        is_multilabel = len(shape) == 2 and shape[1] > 1
        build = self._build_multilabel_task if is_multilabel else self._build_multiclass_task
        task = build(X, y, weights, groups)
        classes = task.attributes["classes_"]
        if is_warm and not (
            np.array_equal(classes, self.classes_)
            and is_multilabel == (self._label_dtype is not None)
        ):
            raise ValueError(
                f"warm_start needs the classes of the last fit, {self.classes_.tolist()}, and "
                f"its kind of target; got {classes.tolist()} in y of shape {shape}."
            )
        return task

    def _build_multiclass_task(
        self, X: Array, y: Any, weights: Array, groups: Array | None
    ) -> TrainingTask:
        classes, codes = check_labels(y)
        check_length(codes, "y", len(X))
        samples = self._merge_rows(X, codes[:, None], weights, groups, codes)
        labels = samples.y[:, 0]
        totals = np.bincount(labels, samples.weights, len(classes))
        costs = self._compute_class_weights(classes.tolist(), totals)
        if np.count_nonzero(costs * totals) < 2:
            raise ValueError(
                "Training needs at least two classes with a positive weight, but got one class "
                f"or none: {classes[costs * totals > 0].tolist()}."
            )
        is_binary = len(classes) == 2
        is_weighted = costs[labels] > 0
        return TrainingTask(
            samples=samples.scale_weights(costs[labels])[is_weighted],
            head=self._build_head("logistic" if is_binary else "softmax"),
            output_loss=self._build_output_loss(classes.tolist()),
            output_statistics=make_identity_statistics(1 if is_binary else len(classes)),
            attributes={"classes_": classes, "_label_dtype": None},
        )

    def _build_multilabel_task(
        self, X: Array, y: Any, weights: Array, groups: Array | None
    ) -> TrainingTask:
        labels = check_array(y.toarray() if sparse.issparse(y) else y, dtype=None, input_name="y")
        check_length(labels, "y", len(X))
        if not np.isin(labels, [0, 1]).all():
            raise ValueError(
                f"y has shape {labels.shape}, so it must be multilabel, with only 0 and 1; got "
                f"{labels[~np.isin(labels, [0, 1])].tolist()[0]!r}. For several multiclass "
                "targets, use sklearn.multioutput.MultiOutputClassifier."
            )
        if self.class_weight is not None or self.loss in METRICS:
            raise ValueError(
                f"A multilabel y needs class_weight=None, and a loss that is callable or one of "
                f"{_SMOOTH_LOSSES}; got class_weight={self.class_weight!r}, loss={self.loss!r}."
            )
        samples = self._merge_rows(X, labels.astype(np.int8), weights, groups)
        return TrainingTask(
            samples=samples,
            head=self._build_head("logistic"),
            output_loss=CallableLoss(self.loss, expit) if callable(self.loss) else None,
            output_statistics=make_identity_statistics(labels.shape[1]),
            attributes={"classes_": np.arange(labels.shape[1]), "_label_dtype": labels.dtype},
        )

    def _build_validation_samples(
        self, task: TrainingTask, X: Array, y: Any, weights: Array
    ) -> WeightedSamples:
        classes = task.attributes["classes_"]
        if task.attributes["_label_dtype"] is not None:
            return self._build_multilabel_task(X, y, weights, None).samples
        labels, codes = check_labels(y)
        if unknown := [label for label in labels.tolist() if label not in classes.tolist()]:
            raise ValueError(f"y_val has the classes {unknown}, but y has {classes.tolist()}.")
        codes = classes.searchsorted(labels)[codes]
        totals = np.bincount(codes, weights, len(classes))
        costs = self._compute_class_weights(classes.tolist(), totals)
        return deduplicate_rows(X, codes[:, None], weights * costs[codes], None)

    def _compute_class_weights(self, classes: list[Any], totals: Array) -> Array:
        given = {} if self.class_weight is None else self.class_weight
        if isinstance(given, str) and given == "balanced":
            return totals.sum() / np.where(totals, np.count_nonzero(totals) * totals, np.inf)
        if not isinstance(given, Mapping):
            raise ValueError(f"class_weight must be a dict, 'balanced' or None, got {given!r}.")
        # A fold may lack a class, so an unknown key only counts if a class has no key.
        unknown = [key for key in given if key not in classes]
        if unknown and any(label not in given for label in classes):
            raise ValueError(f"class_weight names {unknown}, but the classes are {classes}.")
        return np.array([check_number(given.get(c, 1), f"class_weight[{c!r}]", 0) for c in classes])

    def _build_head(self, activation: str) -> Head:
        return Head(activation, "squared_error" if self.loss == "squared_error" else "log_loss")

    def _build_output_loss(self, classes: list[Any]) -> OutputLoss | None:
        if self.pos_label is not None and self.pos_label not in classes:
            raise ValueError(f"pos_label={self.pos_label!r} is not one of the classes {classes}.")
        if callable(self.loss):
            return CallableLoss(self.loss, compute_probabilities)
        if self.loss not in METRICS:
            return None
        positive_index = 1 if self.pos_label is None else classes.index(self.pos_label)
        return MetricLoss(self.loss, positive_index if len(classes) == 2 else None)
