"""A training set as float32 tables in device memory."""

from typing import NamedTuple

import numpy as np
import torch

from ..._utils.types import Array
from ..loss import ColumnStatistics, TrainingSet
from .arithmetic import SPLIT_MAGNITUDE
from .parameters import get_padded_size
from .runtime import TRANSFER_BYTES, iter_chunks, report_memory_errors, upload_array

# The absolute error of a float16 pair is within float32 rounding for a column of this magnitude.
_MIN_SPLIT_MAGNITUDE = 0.25


class DeviceTables(NamedTuple):
    """One row per entry of `TrainingSet.row_indices`."""

    #: Standardized, and padded with zero columns to whole blocks.
    features: torch.Tensor
    targets: torch.Tensor
    weights: torch.Tensor
    #: Whether float16 pairs represent every feature to float32 accuracy.
    allows_split: bool


def upload_training_set(data: TrainingSet, device: torch.device) -> DeviceTables:
    """Transfer the selected rows in storage order; standardize and reorder them on the device."""
    row_count = len(data.row_indices)
    feature_count = get_padded_size(len(data.input_statistics.used))
    target_count = data.targets.shape[1]
    with report_memory_errors(
        8 * row_count * (feature_count + target_count + 4),
        f"A training set of {row_count:,} rows and {data.X.shape[1]:,} features",
        "Use fewer rows or features, or device='cpu'.",
    ):
        rows, order = upload_array(data.row_indices, device).unique(return_inverse=True)
        selection = None if len(rows) == len(data.X) else rows.cpu().numpy()

        def upload_table(values: Array, statistics: ColumnStatistics, width: int) -> torch.Tensor:
            table = torch.zeros((len(rows), width), dtype=torch.float32, device=device)
            used = upload_array(statistics.used, device)
            mean = upload_array(statistics.mean[statistics.used], device)
            scale = upload_array(statistics.scale[statistics.used], device)
            for chunk in iter_chunks(len(rows), 8 * values.shape[1], TRANSFER_BYTES):
                raw = upload_array(values[chunk if selection is None else selection[chunk]], device)
                table[chunk, : len(used)] = (raw.double()[:, used] - mean) / scale
            return table[order]

        target_statistics = data.target_statistics._replace(used=np.arange(target_count))
        features = upload_table(data.X, data.input_statistics, feature_count)
        return DeviceTables(
            features,
            upload_table(data.targets, target_statistics, target_count),
            upload_array(data.weights, device).float(),
            _can_split_features(features),
        )


def _can_split_features(features: torch.Tensor) -> bool:
    peaks = torch.linalg.vector_norm(features, np.inf, dim=0).cpu().numpy()
    peaks = peaks[peaks != 0]
    return bool(np.all((peaks >= _MIN_SPLIT_MAGNITUDE) & (peaks <= SPLIT_MAGNITUDE.value)))
