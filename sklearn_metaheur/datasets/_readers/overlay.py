"""The combination of several masks, or segments, into one array of labels."""

from collections.abc import Iterable

import numpy as np

from ..._utils.types import Array


def overlay_masks(shape: tuple[int, ...], masks: Iterable[Iterable[tuple[int, Array]]]) -> Array:
    """Combine masks that each yield (index, frame). In an overlap, the smaller mask prevails."""
    sparse_masks = [
        [(index, np.packbits(frame != 0), frame[frame != 0]) for index, frame in mask]
        for mask in masks
    ]
    sparse_masks.sort(key=lambda mask: -sum(len(values) for _, _, values in mask))
    frames = [frame for mask in sparse_masks for frame in mask]
    labels = np.zeros(shape, np.result_type(*{values.dtype for _, _, values in frames}))
    expected_labels: set[float] = set()
    for index, bits, values in frames:
        is_labeled = np.unpackbits(bits, count=labels[0].size).reshape(shape[1:]).view(bool)
        labels[index][is_labeled] = values
        if values.dtype.kind != "f":
            expected_labels.update(np.unique(values).tolist())
    if hidden_labels := expected_labels.difference(
        *(np.unique(frame[frame != 0]).tolist() for frame in labels)
    ):
        raise ValueError(
            f"other masks or segments overlap all of the label(s) {sorted(hidden_labels)}. Save "
            "them as separate files, and select one with masks."
        )
    return labels
