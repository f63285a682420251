"""One fit's search: packing the rows, resolving "auto" settings and running the optimizer."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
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
from ._initialization import STRATEGY_GAIN, compute_descent_gain, sample_initial_distribution
from ._objective import NetworkObjective
from ._samples import WeightedSamples, is_exhaustive
from ._scaling import Scaling
from ._task import TrainingTask

# An exhaustive table has no unseen cells to generalize to.
_EXHAUSTIVE_ALPHA = 0.01
# Below this penalty per row, cross-validation has found the data to support a wider network.
_WIDE_PENALTY = 1e-3
_WIDE_WIDTH = 48
_UNITS_PER_OUTPUT = 4
_MAX_AUTO_WIDTH = 128


class TrainingResult(NamedTuple):
    """The network on the standardized scale, its penalty, and the run that found it."""

    network: Network
    alpha: float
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

    def train(self, is_validation: Array | None, start: Network | None) -> TrainingResult:
        """Search on the task's rows, except those that `is_validation` marks."""
        samples = self.task.samples
        strata = self.task.strata
        if is_validation is not None:
            samples = samples[~is_validation]
            strata = strata[~is_validation]
        objective = self._build_objective(samples, strata, start)
        layout = objective.network.layout
        validate = None
        if is_validation is not None:
            validate = self._build_validator(self.task.samples[is_validation], objective.network)
        self.options.default_max_evals = compute_default_budget(
            layout, len(strata), self._is_regression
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
        return TrainingResult(layout.decode(run.x), objective.alpha, run)

    @property
    def _is_regression(self) -> bool:
        return self.task.head.activation == "identity"

    def _build_objective(
        self, samples: WeightedSamples, strata: Array, start: Network | None
    ) -> NetworkObjective:
        """Pack the rows, and resolve the penalty and the width."""
        row_count = len(strata)
        layout = self._build_layout(self.hidden_widths, start)
        alpha = self.alpha
        columns = self.scaling.inputs.used
        if alpha is None and not self._is_regression and is_exhaustive(samples, columns):
            alpha = _EXHAUSTIVE_ALPHA
        folds = None
        if alpha is None and self.optimizer.uses_gradient and row_count >= MIN_ROW_COUNT:
            folds = assign_folds(samples, strata, FOLD_COUNT, self.rng)
        fold_sizes = [row_count]
        if folds is not None:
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
        if self.optimizer.uses_gradient:
            gain = compute_descent_gain(layout, self.activation)
        return Space(
            *build_box(layout, bound),
            start=start and layout.encode(start),
            sample_distribution=partial(sample_initial_distribution, layout, gain),
            structural_count=layout.gene_count - layout.parameter_count,
            initial_fraction=1.0 if self.weight_bound else DEFAULT_INITIAL_FRACTION,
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
            max_evals=(self.options.max_evals or math.inf) / 2,
            deadline=(time.monotonic() + self.options.deadline) / 2,
            rng=self.rng,
        )
        self.options.initial_evals = selection.n_evals
        return selection.alpha
