"""Validation of arrays of images."""

from typing import Any

import numpy as np

from .._utils.types import Array


def check_stack(values: Any, name: str, dimensions: tuple[int, ...]) -> Array:
    """Return a real array with one of `dimensions`. A single image gets a first axis."""
    if np.ma.is_masked(values):
        raise ValueError(
            f"{name} is a masked array, whose mask would be ignored. Pass plain arrays, such as "
            "array.data and array.mask."
        )
    if values is None:
        raise ValueError(f"{name} is None. load_image_folder returns masks if masks is a glob.")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"All {name} must have the same size.") from error
    if array.ndim not in dimensions or array.dtype.kind not in "biuf" or array.size == 0:
        raise ValueError(
            f"{name} must be a real array of shape (n_images, height, width); got dtype "
            f"{array.dtype} and shape {array.shape}."
        )
    return array if array.ndim > 2 else array[None]
