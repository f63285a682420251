"""Validation and intensity conversion of image stacks."""

from typing import Any

import numpy as np

from .types import Array


def check_not_masked(X: Any, name: str = "X") -> None:
    """Reject masked arrays, whose masks a conversion to ndarray would discard."""
    if any(map(np.ma.isMaskedArray, X if isinstance(X, list | tuple) else [X])):
        raise ValueError(
            f"{name} is or contains a masked array, but the transform uses every pixel. Crop the "
            "regions of interest with sklearn_metaheur.datasets.extract_patches(images, masks), "
            f"or pass np.ma.getdata({name}) to ignore the mask."
        )


def rescale_intensity(images: Array) -> Array:
    """Map each image's range to [0, 1], in float64. A constant image becomes zeros."""
    axes = tuple(range(1, images.ndim))
    # Halving all values keeps their differences from overflowing.
    low = 0.5 * np.min(images, axes, keepdims=True).astype(float)
    high = 0.5 * np.max(images, axes, keepdims=True).astype(float)
    values = np.multiply(images, 0.5, dtype=float)
    values -= low
    values /= np.where(high > low, high - low, 1)
    return values


def convert_to_float(images: Array, rescale: bool) -> Array:
    """Return a float64 copy of `images`, after `rescale_intensity` if `rescale` is True."""
    return rescale_intensity(images) if rescale else images.astype(float)
