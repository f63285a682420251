"""The geometry of center crops and tile grids."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from .._utils.types import Array


class Scale(NamedTuple):
    """Regions of one shape."""

    shape: tuple[int, ...]
    #: Maps each region's name to the index of its first pixel.
    origins: dict[str, tuple[int, ...]]

    def extract_regions(self, images: Array) -> Array:
        """Return all regions of the first image, then those of the second, and so on."""
        windows = [
            map(slice, origin, np.add(origin, self.shape)) for origin in self.origins.values()
        ]
        regions = np.stack([images[:, *window] for window in windows], axis=1)
        return regions.reshape(-1, *self.shape)


def build_crop_scale(image_shape: tuple[int, ...], fraction: float) -> Scale:
    """Return the centered region with at least `fraction` of each dimension."""
    # Without the inner rounding, 10 * (1 - 0.8) / 2 would be truncated to 0.
    margins = [
        min(int(round(size * (1 - fraction) / 2, 9)), (size - 1) // 2) for size in image_shape
    ]
    shape = tuple(size - 2 * margin for size, margin in zip(image_shape, margins, strict=True))
    name = "whole" if fraction == 1 else f"center_{fraction:.12g}"
    return Scale(shape, {name: tuple(margins)})


def build_grid_scale(image_shape: tuple[int, ...], tile_count: int) -> Scale:
    """Return `tile_count` equal tiles per axis, which cover the image with minimal overlap."""
    shape = tuple(math.ceil(size / tile_count) for size in image_shape)
    starts = [
        np.linspace(0, size - tile_size, tile_count).round().astype(int).tolist()
        for size, tile_size in zip(image_shape, shape, strict=True)
    ]
    indices = product(range(tile_count), repeat=len(shape))
    names = ["_".join(map(str, (f"grid{tile_count}", *index))) for index in indices]
    return Scale(shape, dict(zip(names, product(*starts), strict=True)))
