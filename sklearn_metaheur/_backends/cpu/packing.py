"""A training set as float32 tiles of `LANES` rows, feature-major."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..._utils.row_blocks import iter_indexed_rows
from ..._utils.types import Array
from ..loss import TrainingSet
from .jit import tile_kernel
from .simd import LANES, aligned_empty


class Tiles(NamedTuple):
    """Each fold starts a new tile. Padding rows are zero, and so is their weight."""

    #: Standardized, as (tile, feature, lane).
    features: Array
    #: As (tile, column, lane): the targets, and then the weights.
    labels: Array
    #: Fold k is the tiles from `fold_bounds[k]` to `fold_bounds[k + 1]`.
    fold_bounds: list[int]


def pack_tiles(data: TrainingSet) -> Tiles:
    """Standardize and transpose the rows."""
    inputs = data.input_statistics
    target_count = data.targets.shape[1]
    outputs = data.target_statistics._replace(used=np.arange(target_count))
    bounds = [0, *accumulate(-(-size // LANES) for size in data.fold_sizes)]
    features = aligned_empty((bounds[-1], len(inputs.used), LANES))
    labels = aligned_empty((bounds[-1], target_count + 1, LANES))
    first_row = 0
    for first_tile, end_tile, size in zip(bounds, bounds[1:], data.fold_sizes, strict=False):
        rows = slice(first_row, first_row + size)
        first_row += size
        features[end_tile - 1] = 0
        labels[end_tile - 1] = 0
        for tiles, values, columns in (features, data.X, inputs), (labels, data.targets, outputs):
            for block, source, index in iter_indexed_rows(values, data.row_indices[rows]):
                _transpose_rows(tiles[first_tile + block.start // LANES :], source, index, *columns)
        weights = np.zeros((end_tile - first_tile) * LANES)
        weights[:size] = data.weights[rows]
        labels[first_tile:end_tile, -1] = weights.reshape(-1, LANES)
    return Tiles(features, labels, bounds)


@tile_kernel
def _transpose_rows(
    tiles: Array, rows: Array, index: Array, mean: Array, scale: Array, used: Array
) -> None:
    """Write the standardized `used` columns of rows[index] to the tiles' leading vectors."""
    centers = np.empty(len(used))
    factors = np.empty(len(used))
    for k in range(len(used)):
        centers[k] = mean[used[k]]
        factors[k] = 1 / scale[used[k]]
    for i in range(len(index)):
        row = rows[index[i]]
        tile = tiles[i // LANES]
        lane = np.uint64(i % LANES)
        for k in range(len(used)):
            tile[k, lane] = (row[np.uint64(used[k])] - centers[k]) * factors[k]
