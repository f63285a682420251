"""Resizing of slices to a common shape or pixel spacing."""

from typing import NamedTuple

import numpy as np

from .._utils.optional_imports import import_optional_dependency
from .._utils.types import Array
from ._slicing import SliceView


class Resizer(NamedTuple):
    """Resamples a centered region of a slice, and pads the result to `output_shape`.

    `region_fractions` is the region's height and width relative to the slice's, and `spacing`
    is the output's distance between rows and between columns.
    """

    region_fractions: tuple[float, ...]
    resampled_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    spacing: tuple[float, ...]

    def resize_image(self, image: Array) -> Array:
        """Interpolate with anti-aliasing, and pad with the minimum. Whole numbers stay whole."""
        if image.shape != self.resampled_shape or self.region_fractions != (1, 1):
            # Every dtype is resampled as float32, so the result does not depend on the format.
            pillow = import_optional_dependency("PIL.Image", "images")
            top, left = np.multiply(image.shape, np.subtract(1, self.region_fractions)) / 2
            resampled = pillow.fromarray(image.astype(np.float32, order="C")).resize(
                self.resampled_shape[::-1],
                pillow.Resampling.BILINEAR,
                box=(left, top, image.shape[1] - left, image.shape[0] - top),
            )
            values = np.asarray(resampled)
            if image.dtype.kind != "f" or np.array_equal(image, np.rint(image)):
                values = np.rint(values)
            if image.dtype.kind != "f" and image.itemsize > 2:  # float32 can round out of range
                values = values.astype(np.float64).clip(image.min(), image.max())
            image = values.astype(image.dtype)
        return self._pad(image, None)

    def resize_mask(self, mask: Array) -> Array:
        """Take the label at the center of each output pixel, and pad with 0."""
        if mask.shape == self.resampled_shape and self.region_fractions == (1, 1):
            return self._pad(mask, 0)
        sizes = zip(mask.shape, self.resampled_shape, self.region_fractions, strict=True)
        for axis, (size, output_size, fraction) in enumerate(sizes):
            offsets = (np.arange(output_size) + 0.5) / output_size - 0.5
            mask = mask.take((size * (0.5 + fraction * offsets) + 1e-9).astype(int), axis)
        return self._pad(mask, 0)

    def _pad(self, image: Array, value: float | None) -> Array:
        if image.shape == self.output_shape:
            return image
        margins = np.subtract(self.output_shape, image.shape)
        widths = np.column_stack([margins // 2, margins - margins // 2])
        return np.pad(image, widths, constant_values=image.min() if value is None else value)


def make_resizer(
    view: SliceView, shape: tuple[int, ...] | None, spacing: tuple[float, ...] | None
) -> Resizer:
    """Stretch to `shape`; with `spacing`, resample to it and crop or pad to `shape` instead."""
    height, width = view.shape[1:]
    row_spacing, column_spacing = view.spacing
    if spacing is None:
        shape = shape or (height, width)
        output_spacing = (row_spacing * height / shape[0], column_spacing * width / shape[1])
        return Resizer((1, 1), shape, shape, output_spacing)
    if np.isnan(view.spacing).any():
        raise ValueError(
            f"spacing={spacing} requires a pixel spacing in every file, but {view.scan.path} "
            "records none. Pass shape without spacing."
        )
    extents = np.array([height * row_spacing, width * column_spacing]) / spacing
    extents = np.maximum(extents.round(3), 1)  # headers store spacings as float32 or as text
    sizes = np.minimum(extents, shape or 2**31).astype(int)
    resampled_shape = tuple(sizes.tolist())
    fractions = tuple((sizes / extents).tolist())
    return Resizer(fractions, resampled_shape, shape or resampled_shape, spacing)
