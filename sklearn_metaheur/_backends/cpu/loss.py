"""The CPU's loss back end: scratch memory, threads and the choice of kernel."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._utils.parallel import WorkerPool
from ..._utils.types import Array
from ..._utils.validation import check_memory
from ..devices import Device
from ..loss import ACTIVATIONS, HEADS, NetworkSpec, TrainingSet
from .approximate_kernel import APPROXIMATE, RESCORE, add_approximate_losses
from .gradient_kernel import add_population_gradients
from .layers import APPROXIMATIONS
from .loss_kernel import SPAN, add_population_losses
from .packing import pack_tiles
from .quantized import NOT_QUANTIZED, QuantizedFeatures, quantize_features
from .simd import LANES, aligned_empty

# Multiply-adds that are worth handing to another thread.
_TASK_WORK = 2**23
# A gradient is summed over at most this many parts of the rows, whatever `n_jobs` is.
_MAX_PART_COUNT = 8
# Fewer candidates are evaluated in float32, as the best one would be again anyway.
_MIN_APPROXIMATE_COUNT = 8
_MIN_APPROXIMATE_ROW_COUNT = 64
_NO_CUTOFFS = np.empty(0)
_NO_OUTPUTS = np.empty((0, 0, 0, 0), np.float32)


class CpuLossBackend:
    """A training set in tiles."""

    def __init__(self, training_set: TrainingSet, pool: WorkerPool) -> None:
        self.tiles = pack_tiles(training_set)
        self.fold_sizes = training_set.fold_sizes
        self.pool = pool

    def bind_network(self, network: NetworkSpec) -> "CpuEvaluator":
        """Return an evaluator, unless its scratch memory would pass the limit."""
        return CpuEvaluator(self, network)


def create_backend(training_set: TrainingSet, device: Device, pool: WorkerPool) -> CpuLossBackend:
    """Pack a training set for the CPU."""
    return CpuLossBackend(training_set, pool)


class CpuEvaluator:
    """A `NetworkEvaluator`. Threads take fixed parts of the work, so no result depends on them."""

    def __init__(self, backend: CpuLossBackend, network: NetworkSpec) -> None:
        layout = network.layout
        shape = len(layout.table) + 2, SPAN * LANES * max(layout.sizes[1:])
        check_memory(
            4 * math.prod(shape),
            f"A network with layers {layout.sizes}",
            "Lower hidden_layer_sizes.",
        )
        self._backend = backend
        self._tiles = backend.tiles
        self._pool = backend.pool
        self._layout = layout
        self._codes = layout.table, ACTIVATIONS.index(network.activation), HEADS.index(network.head)
        self._data: tuple[Any, ...] = self._tiles.features, self._tiles.labels, *self._codes
        self._free_scratch = [aligned_empty(shape) for _ in range(self._pool.size)]
        self._work = len(self._tiles.features) * LANES * layout.parameter_count
        quantized = _plan_approximation(backend, network)
        self._approximate_data = (*self._data, *quantized) if quantized else ()
        self._lowest_exact_loss = math.inf
        self._tile_ranges: dict[tuple[int, bytes], Array] = {}

    def add_losses(
        self, losses: Array, population: Array, cutoffs: Array | None, fold: int | None = None
    ) -> None:
        """Add each candidate's loss on all rows, or on one fold."""
        widths = self._layout.compute_widths(population)
        cutoffs = _NO_CUTOFFS if cutoffs is None else cutoffs
        data = self._data
        if fold is not None:
            tiles = slice(*self._tiles.fold_bounds[fold : fold + 2])
            data = self._tiles.features[tiles], self._tiles.labels[tiles], *self._codes
        elif self._approximate_data and len(losses) >= _MIN_APPROXIMATE_COUNT:
            batch = np.empty(len(losses)), losses, population, widths, cutoffs
            stages = APPROXIMATE | RESCORE
            if self._pool.size > 1:  # rescoring must see the whole population
                data = *self._approximate_data, APPROXIMATE, 0.0
                self._run_kernel(add_approximate_losses, batch, data)
                stages = RESCORE
            state = stages, self._lowest_exact_loss, self._free_scratch[0]
            self._lowest_exact_loss = add_approximate_losses(
                *batch + self._approximate_data + state
            )
            return
        self._run_kernel(
            add_population_losses, (losses, population, widths, cutoffs, _NO_OUTPUTS), data
        )

    def compute_outputs(self, population: Array) -> Array:
        """Return the last layer's weighted sums, as (candidate, row, output)."""
        count = len(population)
        output_count = self._layout.sizes[-1]
        outputs = np.zeros((count, len(self._tiles.labels), output_count, LANES), np.float32)
        losses = np.zeros(count)
        batch = losses, population, self._layout.compute_widths(population), _NO_CUTOFFS, outputs
        self._run_kernel(add_population_losses, batch, self._data)
        outputs[losses == np.inf] = np.nan  # the kernel stops at the first overflow
        rows = outputs.transpose(0, 1, 3, 2).reshape(count, -1, output_count)
        folds = zip(self._tiles.fold_bounds, self._backend.fold_sizes, strict=False)
        return np.hstack([rows[:, tile * LANES :][:, :size] for tile, size in folds])

    def compute_gradients(
        self, population: Array, excluded_folds: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the losses and their gradients, each without one fold if given."""
        ranges = self._get_tile_ranges(len(population), excluded_folds)
        losses = np.zeros((len(ranges), len(population)))
        gradients = np.zeros((len(ranges), *population.shape), np.float32)
        widths = self._layout.compute_widths(population)

        def add_part(i: int) -> None:
            scratch = self._free_scratch.pop()
            results = losses[i], gradients[i]
            add_population_gradients(*results, population, widths, ranges[i], *self._data, scratch)
            self._free_scratch.append(scratch)

        if len(ranges) == 1:
            add_part(0)
            return losses[0], gradients[0]
        self._pool.run(add_part, range(len(ranges)))
        return losses.sum(axis=0), gradients.sum(axis=0)

    def _get_tile_ranges(self, count: int, excluded_folds: Array | None) -> Array:
        """Return the tiles before and after each excluded fold, as (part, candidate, bound)."""
        key = count, b"" if excluded_folds is None else excluded_folds.tobytes()
        if key not in self._tile_ranges:
            bounds = np.array(self._tiles.fold_bounds)
            ranges = np.zeros((count, 4), np.int64)
            ranges[:, 3] = bounds[-1]
            if excluded_folds is not None:
                ranges[:, 1] = bounds[excluded_folds]
                ranges[:, 2] = bounds[excluded_folds + 1]
            span_count = -(-bounds[-1] // SPAN)
            part_count = min(_MAX_PART_COUNT, self._work // _TASK_WORK + 1, span_count // 4 + 1)
            edges = np.linspace(0, span_count, part_count + 1).astype(np.int64) * SPAN
            self._tile_ranges[key] = ranges.clip(edges[:-1, None, None], edges[1:, None, None])
        return self._tile_ranges[key]

    def _run_kernel(
        self, loss_kernel: Callable[..., Any], batch: tuple[Array, ...], data: tuple[Any, ...]
    ) -> None:
        """Call a loss kernel on `batch`, in parts if the work exceeds `_TASK_WORK`."""
        count = len(batch[0])
        if self._pool.size == 1 or count * self._work <= _TASK_WORK:
            loss_kernel(*batch, *data, self._free_scratch[0])
            return

        def add_part(part: slice) -> None:
            scratch = self._free_scratch.pop()
            arrays = (array[part] if len(array) == count else array for array in batch)
            loss_kernel(*arrays, *data, scratch)
            self._free_scratch.append(scratch)

        min_size = -(-_TASK_WORK // self._work)
        self._pool.run(add_part, _split_population(count, self._pool.size, min_size))


def _plan_approximation(backend: CpuLossBackend, network: NetworkSpec) -> QuantizedFeatures | None:
    """Return the features for `add_approximate_losses`, or None if it is no faster."""
    row_count = sum(backend.fold_sizes)
    if not network.allows_approximation or row_count < _MIN_APPROXIMATE_ROW_COUNT:
        return None
    features = quantize_features(backend.tiles.features, row_count)
    has_faster_activation = network.activation in APPROXIMATIONS and len(network.layout.sizes) > 2
    return features if has_faster_activation or features is not NOT_QUANTIZED else None


def _split_population(count: int, thread_count: int, min_size: int) -> list[slice]:
    """Return parts of decreasing size, so that threads have few tasks, yet finish together."""
    parts = []
    start = 0
    while start < count:
        size = max(min_size, (count - start) // (2 * thread_count))
        parts.append(slice(start, start + size))
        start += size
    return parts
