"""One fit's search: packing the rows, resolving "auto" settings and running the optimizer."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._backends.devices import Device
from .._backends.layout import Layout, Network
from .._backends.loss import LossBackend, NetworkSpec, TrainingSet, create_loss_backend
from .._engine import POPULATION_COPIES, Optimizer, RunOptions, RunResult, Space, run_optimizer
from .._utils.parallel import WorkerPool
from .._utils.types import Array
from .._utils.validation import check_memory
from ._alpha_selection import FOLD_COUNT, MIN_ROW_COUNT, select_alpha
from ._defaults import (
    DEFAULT_INITIAL_FRACTION,
    DEFAULT_WIDTH,
    build_box,
    compute_default_alpha,
    compute_default_budget,
    compute_default_weight_bound,
)
from ._holdout import assign_folds
from ._initialization import (
    STRATEGY_GAIN,
    build_perturbation,
    compute_descent_gain,
    sample_initial_distribution,
)
from ._objective import NetworkObjective
from ._samples import WeightedSamples
from ._scaling import Scaling
from ._shrinkage import Shrinkage, compute_constant_outputs
from ._task import TrainingTask

# Below this penalty per row, cross-validation has found the data to support a wider network.
_WIDE_PENALTY = 1e-3
_WIDE_WIDTH = 48
_UNITS_PER_OUTPUT = 4
_MAX_AUTO_WIDTH = 128


class TrainingResult(NamedTuple):
    """The network on the standardized scale, its penalty, and the run that found it."""

    network: Network
    alpha: float
    shrinkage_factor: float
    run: RunResult


@dataclass
class Trainer:
    """The validated settings of one fit. None stands for "auto"."""

    task: TrainingTask
    scaling: Scaling
    hidden_widths: list[int] | None
    activation: str
    alpha: float | None
    weight_bound: float | None
    optimizer: Optimizer
    options: RunOptions
    device: Device
    pool: WorkerPool
    rng: np.random.Generator
    #: The factor by which a warm start has been shrunk, and the result is to be.
    shrinkage_factor: float = 1.0
    #: The layout of the search, once `train` has chosen it.
    layout: Layout = field(init=False)
    _shrinkage: Shrinkage | None = field(init=False, default=None)

    def train(self, validation: WeightedSamples | None, start: Network | None) -> TrainingResult:
        """Search on the task's rows, and monitor the loss on any `validation` rows."""
        if self.shrinkage_factor < 1:
            center = compute_constant_outputs(self.task.samples, self.task.head, self.scaling)
            self._shrinkage = Shrinkage(self.shrinkage_factor, center)
        objective = self._build_objective(self.task.samples, start)
        layout = self.layout = objective.network.layout
        validate = self._build_validator(validation, objective.network) if validation else None
        self.options.default_max_evals = compute_default_budget(
            layout, len(self.task.samples.index), self._is_regression
        )
        run = run_optimizer(
            self.optimizer,
            objective,
            self._build_space(layout, start),
            self.options,
            self.rng,
            validate=validate,
            describe=layout.compute_hidden_widths,
        )
        if run.loss == np.inf:
            raise ValueError(
                "No candidate had a finite loss. Check a callable loss, or lower weight_bound."
            )
        factor = 1.0
        if self._shrinkage and (factor := self._shrinkage.factor) < 1:
            x = self._shrinkage.apply(run.x, layout)
            run = run._replace(x=x, loss=objective.evaluate_vector(x))
        return TrainingResult(layout.decode(run.x), objective.alpha, factor, run)

    @property
    def _is_regression(self) -> bool:
        return self.task.head.activation == "identity"

    def _build_objective(self, samples: WeightedSamples, start: Network | None) -> NetworkObjective:
        """Pack the rows, and resolve the penalty and the width."""
        row_count = int(samples.counts.sum())
        layout = self._build_layout(self.hidden_widths, start)
        alpha = self.alpha
        folds = None
        fold_sizes = [len(samples.index)]
        can_validate = alpha is None and self.optimizer.uses_gradient and row_count >= MIN_ROW_COUNT
        if can_validate and (assignment := assign_folds(samples, FOLD_COUNT, self.rng)):
            samples, folds = assignment
            samples = samples[folds.argsort(kind="stable")]
            fold_sizes = np.bincount(folds).tolist()
        backend = self._pack(samples, fold_sizes)

        if folds is not None:
            alpha = self._select_alpha(backend, samples, fold_sizes, layout)
        if alpha is None:
            alpha = compute_default_alpha(row_count)
        elif folds is not None and alpha < _WIDE_PENALTY * row_count and self.hidden_widths is None:
            width = min(max(_WIDE_WIDTH, _UNITS_PER_OUTPUT * layout.sizes[-1]), _MAX_AUTO_WIDTH)
            layout = self._build_layout([width] if start is None else None, start)

        # Another library's optimizer may take finite differences.
        is_exact = (
            self.optimizer.uses_gradient
            or self.optimizer.get_function_optimizer() is not None
            or self.task.output_loss is not None
        )
        network = NetworkSpec(layout, self.activation, self.task.head, not is_exact)
        return NetworkObjective(backend, samples, network, alpha, self.task.output_loss)

    def _build_validator(
        self, samples: WeightedSamples, network: NetworkSpec
    ) -> Callable[[Array], float]:
        """Return the unpenalized loss of one candidate on held-out rows."""
        backend = self._pack(samples, [len(samples.index)])
        network = network._replace(allows_approximation=False)
        objective = NetworkObjective(backend, samples, network, 0.0, self.task.output_loss)
        return objective.evaluate_vector

    def _build_layout(self, widths: list[int] | None, start: Network | None) -> Layout:
        current_sizes = [len(intercept) for intercept in start.intercepts] if start else [0]
        if widths is None:
            widths = [max(DEFAULT_WIDTH, current_sizes[0])]
        sizes = [len(self.scaling.inputs.used), *widths, len(self.scaling.outputs.mean)]
        if start and not (
            len(current_sizes) == len(sizes) - 1 and np.less_equal(current_sizes, sizes[1:]).all()
        ):
            raise ValueError(
                f"warm_start cannot continue a network with layers {current_sizes} as one with "
                f"{sizes[1:]}. Keep hidden_layer_sizes, or set warm_start=False."
            )
        weight_count = sum((a + 1) * b for a, b in pairwise(sizes))
        check_memory(
            8 * POPULATION_COPIES * weight_count,
            f"A network of {weight_count:,} weights",
            "Lower hidden_layer_sizes, or use fewer features.",
        )
        return Layout(sizes, self.optimizer.searches_structure)

    def _build_space(self, layout: Layout, start: Network | None) -> Space:
        bound = self.weight_bound or compute_default_weight_bound(
            layout, self.activation, self._is_regression
        )
        gain = STRATEGY_GAIN
        perturbation = None
        if self.optimizer.uses_gradient:
            gain = compute_descent_gain(layout, self.activation)
            perturbation = build_perturbation(layout, self.activation)
        point = layout.encode(start) if start else None
        if point is not None and self.shrinkage_factor < 1 and self._shrinkage:
            point = self._shrinkage._replace(factor=1 / self.shrinkage_factor).apply(point, layout)
        return Space(
            *build_box(layout, bound),
            start=point,
            sample_distribution=partial(sample_initial_distribution, layout, gain),
            structural_count=layout.gene_count - layout.parameter_count,
            initial_fraction=1.0 if self.weight_bound else DEFAULT_INITIAL_FRACTION,
            perturbation=perturbation,
        )

    def _pack(self, samples: WeightedSamples, fold_sizes: list[int]) -> LossBackend:
        weights = samples.weights / samples.weights.sum()
        data = TrainingSet(
            samples.X, samples.targets, samples.index, weights, fold_sizes, *self.scaling
        )
        return create_loss_backend(data, self.device, self.pool)

    def _select_alpha(
        self, backend: LossBackend, samples: WeightedSamples, fold_sizes: list[int], layout: Layout
    ) -> float | None:
        """Cross-validate, with at most half of `max_evals` and of the remaining `max_time`."""
        selection = select_alpha(
            backend,
            samples,
            fold_sizes,
            NetworkSpec(layout, self.activation, self.task.head),
            compute_constant_outputs(samples, self.task.head, self.scaling),
            max_evals=(self.options.max_evals or math.inf) / 2,
            deadline=(time.monotonic() + self.options.deadline) / 2,
            rng=self.rng,
        )
        self.options.initial_evals = selection.n_evals
        self._shrinkage = selection.shrinkage
        return selection.alpha
