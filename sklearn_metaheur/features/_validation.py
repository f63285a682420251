"""Validation of the image transformers' input."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.images import check_not_masked
from .._utils.types import Array
from .._utils.validation import check_shape

# Longer rows are more likely to be flattened images than signals, and need image_shape.
_MAX_IMPLICIT_SIGNAL_LENGTH = 63
_PIXELS_PER_SCAN = 2**19


class ImageInput(NamedTuple):
    """Validated input."""

    #: Of shape (n_images, *shape), or with each image flattened.
    images: Array
    shape: tuple[int, ...]


def validate_images(transformer: Any, X: Any, image_shape: Any, reset: bool) -> ImageInput:
    """Convert `X` to an array, and check its shape against `image_shape` and the fitted shape.

    The values are not read, and an array is not copied.
    """
    check_not_masked(X)
    if isinstance(X, list | tuple) and len(shapes := set(map(np.shape, X))) > 1:
        raise ValueError(f"All images in X must have one shape, got {sorted(shapes)[:5]}.")
    images = check_array(X, allow_nd=True, ensure_all_finite=False, estimator=transformer)
    if not reset and images.ndim == 2:
        # After a fit on 3-D input, n_features_in_ is a height, which flattened images lack.
        is_flattened = images.shape[1] == math.prod(transformer.image_shape_)
        if not is_flattened or images.shape[1] == transformer.n_features_in_:
            validate_data(transformer, X, reset=False, skip_check_array=True)
    shape = _resolve_image_shape(images, image_shape)
    if not reset and shape != transformer.image_shape_:
        raise ValueError(
            f"X has images of shape {shape}, but {type(transformer).__name__} was fitted on "
            f"{transformer.image_shape_}. Features of different image sizes are not comparable."
        )
    return ImageInput(images, shape)


def record_input(transformer: Any, X: Any, shape: tuple[int, ...]) -> None:
    """Set `n_features_in_`, `feature_names_in_` and `image_shape_`."""
    validate_data(transformer, X, skip_check_array=True)
    transformer.image_shape_ = shape


def check_input_features(transformer: Any, input_features: Any) -> None:
    """Check the argument of `get_feature_names_out` against the fitted input."""
    check_is_fitted(transformer, "image_shape_")
    if input_features is None:
        return
    names = np.asarray(input_features, object)
    if not np.array_equal(getattr(transformer, "feature_names_in_", names), names):
        raise ValueError("input_features is not equal to feature_names_in_.")
    if len(names) != transformer.n_features_in_:
        raise ValueError(
            "input_features should have length equal to the number of features, "
            f"{transformer.n_features_in_}; got {len(names)}."
        )


def check_distinct(values: list[Any], name: str) -> None:
    """Reject an empty list, and one with duplicates."""
    if not values or len(set(values)) < len(values):
        raise ValueError(f"{name} must have at least one entry and no duplicates, got {values}.")


def iter_batches(images: Array) -> Iterator[slice]:
    """Yield slices of `images` that hold about `_PIXELS_PER_SCAN` pixels each."""
    return gen_batches(len(images), math.ceil(_PIXELS_PER_SCAN / images[0].size))


def check_all_finite(images: Array) -> None:
    """Reject NaN and infinity, in constant memory."""
    for rows in iter_batches(images):
        check_finite_batch(images[rows], range(rows.start, rows.stop))


def check_finite_batch(batch: Array, indices: Any) -> None:
    """Reject NaN and infinity. `indices` holds each image's index in X."""
    if batch.dtype.kind == "f" and not np.isfinite(batch).all():
        first = np.isfinite(batch).reshape(len(batch), -1).all(axis=1).argmin()
        raise ValueError(f"Image {indices[first]} of X contains NaN or infinity.")


def _resolve_image_shape(images: Array, image_shape: Any) -> tuple[int, ...]:
    row_shape = images.shape[1:]
    if len(row_shape) > 2 or not all(row_shape):
        raise ValueError(
            f"X must have shape (n_images, height, width), got {images.shape}. "
            "Convert color images to greyscale, and pass a volume as its slices."
        )
    if image_shape is None:
        if len(row_shape) == 1 and row_shape[0] > _MAX_IMPLICIT_SIGNAL_LENGTH:
            raise ValueError(
                f"X has rows of {row_shape[0]} values. Set image_shape=(height, width) if they "
                f"are flattened images, or image_shape=({row_shape[0]},) if they are signals. "
                "Pass a single image as X[None]."
            )
        return row_shape
    shape = check_shape(image_shape, "image_shape", (1, 2))
    if row_shape not in (shape, (math.prod(shape),)):
        raise ValueError(f"image_shape={shape} does not match X of shape {images.shape}.")
    return shape
