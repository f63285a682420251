"""What the classifier and the regressor share: everything but the head."""

import copy
from abc import ABC, abstractmethod
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, is_regressor
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils.validation import check_is_fitted

from .._backends.devices import parse_device
from .._backends.layout import Network
from .._backends.loss import ACTIVATIONS
from .._engine import OptimizerMixin, report_to_callbacks
from .._utils.parallel import WorkerPool
from .._utils.pickling import PickleMigrationMixin
from .._utils.row_blocks import iter_row_blocks
from .._utils.types import Array
from .._utils.validation import (
    check_choice,
    check_flag,
    check_generator,
    check_groups,
    check_integer,
    check_number,
)
from ..optimizers import OPTIMIZERS, resolve_optimizer
from ._holdout import split_validation_rows
from ._inputs import check_features, check_length, check_weights
from ._metrics import METRICS
from ._repeats import count_observations
from ._samples import WeightedSamples, deduplicate_rows
from ._scaling import Scaling, compute_statistics
from ._task import TrainingTask
from ._training import Trainer, TrainingResult

_DEFAULT_N_ITER_NO_CHANGE = 50

_ACTIVATE_IN_PLACE = {
    "identity": lambda z: z,
    "logistic": lambda z: expit(z, out=z),
    "tanh": lambda z: np.tanh(z, out=z),
    "relu": lambda z: np.maximum(z, 0, out=z),
}


class BaseMetaheuristicMLP(
    CallbackSupportMixin, OptimizerMixin, PickleMigrationMixin, BaseEstimator, ABC
):
    """A multilayer perceptron whose weights a metaheuristic searches."""

    _loss_names: ClassVar[tuple[str, ...]]

    hidden_layer_sizes: Any
    activation: str
    loss: Any
    alpha: float | str
    weight_bound: float | str
    standardize: bool | str
    early_stopping: bool
    validation_fraction: float
    warm_start: bool
    random_state: Any
    n_jobs: int | None
    device: str

    coefs_: list[Array]
    intercepts_: list[Array]
    alpha_: float
    _n_warm_fits: int
    # The penalty that cross-validation chose, which a warm fit keeps.
    _selected_alpha: float | None = None
    # The generator of the validation split, as it was before the split.
    _split_rng: np.random.Generator | None = None

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """Inspect the signature once: a grid search would spend a tenth of a small fit on it."""
        return super()._get_param_names()

    @abstractmethod
    def _build_task(
        self, X: Array, y: Any, weights: Array, groups: Array | None, is_warm: bool
    ) -> TrainingTask:
        """Check and encode the targets."""

    @abstractmethod
    def _build_validation_samples(
        self, task: TrainingTask, X: Array, y: Any, weights: Array
    ) -> WeightedSamples:
        """Encode the caller's validation targets as those of `task` are."""

    @with_callbacks
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Search for the network's weights.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, on any scale.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets. For the classifier, several columns are labels of 0 and 1.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. An integer weight is the same as repeating the row.
        groups : array-like of shape (n_samples,), default=None
            Subjects, which are kept apart wherever rows are held out: by `early_stopping`,
            and to choose `alpha`.
        X_val, y_val, sample_weight_val : array-like, default=None
            The validation set of `early_stopping`, which then holds out no row of `X`. In a
            pipeline, pass ``transform_input=["X_val"]``, so that it is transformed as `X` is.

        Returns
        -------
        self
            The fitted estimator.
        """
        options = self._build_run_options(0)
        if options.n_iter_no_change is None and self.early_stopping:
            options.n_iter_no_change = _DEFAULT_N_ITER_NO_CHANGE
        self._check_settings()
        hidden_widths = self._resolve_hidden_widths()
        device = parse_device(self.device)
        optimizer = resolve_optimizer(self._resolve_auto_optimizer())
        if optimizer.uses_gradient and not self._has_gradient():
            raise ValueError(
                f"optimizer={self.optimizer!r} needs a gradient, but loss={self.loss!r} has none. "
                'Use optimizer="auto", or another loss.'
            )
        rng = check_generator(self.random_state)
        is_warm = self.warm_start and hasattr(self, "coefs_")
        given_X = X
        X = check_features(self, X, reset=not is_warm)
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        uses_groups = groups is not None and self._uses_groups()
        group_codes = check_groups(groups, len(X)) if uses_groups else None
        task = self._build_task(X, y, check_weights(sample_weight, len(X)), group_codes, is_warm)
        samples = task.samples.normalize_weights() if self.alpha == "auto" else task.samples
        inputs = compute_statistics(X, samples, self.standardize not in (False, "targets"), "X")
        scaling = Scaling(inputs, task.output_statistics)

        validation = split_rng = None
        if not (X_val is None and y_val is None and sample_weight_val is None):
            validation = self._check_validation_set(task, X_val, y_val, sample_weight_val)
        elif self.early_stopping:  # a warm fit reuses the validation split
            split_rng = (self._split_rng if is_warm else None) or copy.deepcopy(rng)
            is_validation, samples = split_validation_rows(
                samples, self.validation_fraction, copy.deepcopy(split_rng) if is_warm else rng
            )
            validation, samples = samples[is_validation], samples[~is_validation]
        n_warm_fits = self._n_warm_fits + 1 if is_warm else 0
        if is_warm:  # reseed the optimizer with n_warm_fits
            rng = np.random.default_rng([int(rng.integers(2**63)), n_warm_fits])
        selects_alpha = self.alpha == "auto" and optimizer.uses_gradient
        alpha = None if self.alpha == "auto" else float(self.alpha)
        metadata = {"sample_weight": sample_weight, "X_val": X_val, "y_val": y_val}

        def build_attributes(state: Any) -> dict[str, Any]:
            coefs, intercepts = scaling.convert_to_raw(trainer.layout.decode(state.x))
            return task.attributes | {"coefs_": coefs, "intercepts_": intercepts}

        with (
            report_to_callbacks(self, options, given_X, y, metadata, build_attributes),
            WorkerPool(self.n_jobs) as pool,
        ):
            trainer = Trainer(
                task=task._replace(samples=samples),
                scaling=scaling,
                hidden_widths=hidden_widths,
                activation=self.activation,
                alpha=self._selected_alpha if is_warm and selects_alpha else alpha,
                weight_bound=None if self.weight_bound == "auto" else float(self.weight_bound),
                optimizer=optimizer,
                options=options,
                device=device,
                pool=pool,
                rng=rng,
                shrinkage_factor=getattr(self, "shrinkage_", 1.0)
                if is_warm and selects_alpha
                else 1.0,
            )
            start = self._get_scaled_network(scaling) if is_warm else None
            result = trainer.train(validation, start)
            self._store_result(result, scaling)
            self._selected_alpha = result.alpha if selects_alpha else None
            self._n_warm_fits = n_warm_fits
            self._split_rng = split_rng
            self.__dict__.update(task.attributes)
        return self

    def _merge_rows(
        self,
        X: Array,
        targets: Array,
        weights: Array,
        groups: Array | None,
        strata: Array | None = None,
    ) -> WeightedSamples:
        samples = deduplicate_rows(X, targets, weights, groups, strata)
        needs_counts = self.alpha == "auto" or self.early_stopping
        return count_observations(samples) if needs_counts else samples

    def _check_validation_set(
        self, task: TrainingTask, X: Any, y: Any, sample_weight: Any
    ) -> WeightedSamples:
        if X is None or y is None or not self.early_stopping:
            raise ValueError("X_val and y_val must be given together, and early_stopping=True.")
        X = check_features(self, X, reset=False)
        check_length(y.toarray() if hasattr(y, "toarray") else y, "y_val", len(X))
        samples = self._build_validation_samples(task, X, y, check_weights(sample_weight, len(X)))
        if samples.targets.shape[1] != task.samples.targets.shape[1]:
            raise ValueError(
                f"y_val has {samples.targets.shape[1]} column(s), but y has "
                f"{task.samples.targets.shape[1]}."
            )
        return samples

    def _has_gradient(self) -> bool:
        return isinstance(self.loss, str) and self.loss not in METRICS

    def _resolve_auto_optimizer(self) -> Any:
        if self.optimizer != "auto":
            return self.optimizer
        return "memetic" if self._has_gradient() else "cr-fm-nes"

    def _uses_groups(self) -> bool:
        """Return whether `fit` may hold out rows, and so reads `groups`."""
        optimizer = self._resolve_auto_optimizer()
        rule = OPTIMIZERS.get(optimizer) if isinstance(optimizer, str) else optimizer
        selects_alpha = self.alpha == "auto" and getattr(rule, "uses_gradient", False)
        return bool(self.early_stopping or selects_alpha)

    def _check_settings(self) -> None:
        """Check the parameters that no other part checks."""
        check_choice(self.activation, "activation", ACTIVATIONS)
        check_number(self.validation_fraction, "validation_fraction", 0, 1, strict=True)
        if not callable(self.loss):
            check_choice(self.loss, "loss", self._loss_names)
        if not (self.standardize == "targets" and is_regressor(self)):
            check_flag(self.standardize, "standardize")
        for name in "early_stopping", "warm_start":
            check_flag(getattr(self, name), name)
        if self.alpha != "auto":
            check_number(self.alpha, 'alpha, unless it is "auto",', 0)
        if self.weight_bound != "auto":
            name = 'weight_bound, unless it is "auto",'
            check_number(self.weight_bound, name, 0, 1e12, strict=True)

    def _resolve_hidden_widths(self) -> list[int] | None:
        widths = self.hidden_layer_sizes
        if isinstance(widths, str) and widths == "auto":
            return None
        widths = widths if np.iterable(widths) and not isinstance(widths, str) else [widths]
        return [check_integer(width, "Each width in hidden_layer_sizes", 1) for width in widths]

    def _get_scaled_network(self, scaling: Scaling) -> Network:
        """Return the fitted network on the scale of a warm fit's data."""
        output_count = len(self.intercepts_[-1])
        if output_count != len(scaling.outputs.mean):
            raise ValueError(
                f"warm_start cannot continue a network with {output_count} outputs as one with "
                f"{len(scaling.outputs.mean)}. Keep the columns of y, or set warm_start=False."
            )
        return scaling.convert_from_raw(Network(self.coefs_, self.intercepts_))

    def _store_result(self, result: TrainingResult, scaling: Scaling) -> None:
        history = result.run.history
        self.coefs_, self.intercepts_ = scaling.convert_to_raw(result.network)
        self.hidden_layer_sizes_ = tuple(map(len, self.intercepts_[:-1]))
        self.optimizer_ = self._resolve_auto_optimizer()
        self.alpha_ = result.alpha
        self.shrinkage_ = result.shrinkage_factor
        self.loss_ = result.run.loss
        self.loss_curve_ = history.best_loss.tolist()
        self.history_ = {
            "evaluations": history.evaluations,
            "population_size": history.population_size,
            "best_width": history.descriptors,
            "validation_loss": history.validation_loss,
        }
        self.n_iter_ = result.run.n_iter
        self.n_evals_ = result.run.n_evals
        self.stop_reason_ = result.run.stop_reason

    def _compute_raw_predictions(self, X: ArrayLike) -> Array:
        """Return the last layer's weighted sums, in float64."""
        check_is_fitted(self, "coefs_")
        features = check_features(self, X, reset=False)
        activate = _ACTIVATE_IN_PLACE[self.activation]
        sums = np.empty((len(features), len(self.intercepts_[-1])))
        for block in iter_row_blocks(len(features), min(256, max(map(len, self.coefs_)))):
            z = features[block]
            for i, (coef, intercept) in enumerate(zip(self.coefs_, self.intercepts_, strict=True)):
                z = (activate(z) if i else z) @ coef
                z += intercept
            sums[block] = z
        return sums
