"""Patches around the regions of a mask."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from sklearn.utils import Bunch

from .._utils.types import Array
from .._utils.validation import (
    check_choice,
    check_generator,
    check_integer,
    check_memory,
    check_shape,
)
from ._validation import check_stack


class _Window(NamedTuple):
    image_index: int
    row: int
    column: int
    region: int
    is_region: bool = True
    is_flipped: bool = False


def extract_patches(
    images: Any,
    masks: Any,
    size: int | tuple[int, int] = 32,
    *,
    controls: str | None = None,
    min_area: int = 1,
    groups: Any = None,
    slice_indices: Any = None,
    random_state: Any = None,
) -> Bunch:
    """Extract one patch per connected region of each mask, centered on the region's centroid.

    A region is a set of non-zero pixels that touch by an edge or a corner. A patch that extends
    beyond its image is completed by reflection. Regions that touch in consecutive images are
    the sections of one 3-D region; `groups` and `slice_indices` say where a volume ends.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        The images, which can have a last axis of channels, or one image without channels.
    masks : array-like of shape (n_images, height, width)
        Non-zero in the regions of interest. Masks without any region are an error.
    size : int or (height, width), default=32
        The size of a patch.
    controls : {"mirrored", "random"}, default=None
        Follow each patch by a control patch from the same image that contains no mask pixel, if
        there is one. "mirrored" takes the same window from the image flipped left to right.
        "random" draws a window inside the image whose center is at least as bright as the mean
        of the unmasked pixels (in the first channel), which excludes the air around a head.
    min_area : int, default=1
        Regions with fewer pixels get no patch.
    groups, slice_indices : array-like of shape (n_images,), default=None
        The loaders' keys of these names. Two images are adjacent only if they have one group and
        consecutive slice indices. Without them, `images` is taken as one volume.
    random_state : int, RandomState or Generator, default=None
        The seed for random controls.

    Returns
    -------
    Bunch
        images : ndarray of shape (n_patches, patch_height, patch_width)
            The patches, with the dtype and the channels of `images`.
        target : ndarray of shape (n_patches,)
            1 for a region and 0 for a control.
        image_indices : ndarray of shape (n_patches,)
            Each patch's image: ``groups[image_indices]`` are the patches' subjects.
        positions : ndarray of shape (n_patches, 2)
            The row and column, in its image, of the patch's pixel at ``size // 2``.
        region_indices : ndarray of shape (n_patches,)
            Each patch's 3-D region, counted from 0. A control has the index of its region.

    See Also
    --------
    load_image_folder : Loads images with their masks.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_metaheur.datasets import extract_patches
    >>> masks = np.zeros((2, 40, 40), bool)
    >>> masks[1, 9:12, 7:10] = True
    >>> patches = extract_patches(np.ones((2, 40, 40)), masks, size=8, controls="mirrored")
    >>> patches.image_indices.tolist(), patches.positions.tolist(), patches.target.tolist()
    ([1, 1], [[10, 8], [10, 31]], [1, 0])
    """
    images = check_stack(images, "images", (2, 3, 4))
    masks = check_stack(masks, "masks", (2, 3))
    if masks.shape != images.shape[:3]:
        raise ValueError(
            f"masks must have the shape of images, {images.shape[:3]}; got {masks.shape}."
        )
    continues_volume = _find_adjacent_images(len(images), groups, slice_indices)
    patch_shape = check_shape((size, size) if np.ndim(size) == 0 else size, "size", (2,))
    if controls is not None:
        check_choice(controls, "controls", ("mirrored", "random"))
    check_integer(min_area, "min_area", 1)
    generator = check_generator(random_state)
    patch_bytes = patch_shape[0] * patch_shape[1] * prod(images.shape[3:]) * images.itemsize
    check_memory(patch_bytes, f"A patch of size={size}", "Lower size.")

    windows = []
    regions = DisjointSet()
    previous_labels = None
    for index, (image, mask) in enumerate(zip(images, masks, strict=True)):
        if mask.dtype.kind == "f" and np.isnan(mask).any():
            raise ValueError(f"masks[{index}] contains NaN; use 0 for the background.")
        if not mask.any():
            previous_labels = None
            continue
        labels, count = ndimage.label(mask, np.ones((3, 3)))
        windows += _find_windows(index, image, labels, patch_shape, controls, min_area, generator)
        for region in range(1, count + 1):
            regions.add((index, region))
        if previous_labels is not None and continues_volume[index]:
            for previous, current in _find_touching_labels(previous_labels, labels):
                regions.merge((index - 1, previous), (index, current))
        previous_labels = labels
    if not windows:
        raise ValueError(
            f"masks has no region of at least min_area={min_area} pixel(s): its {len(masks)} "
            f"mask(s) have {np.count_nonzero(masks)} non-zero pixels. There is no patch to "
            "extract; test masks.any() first if a subject can have no region."
        )
    roots = [regions[window.image_index, window.region] for window in windows]
    indices_by_root = {root: index for index, root in enumerate(dict.fromkeys(roots))}
    check_memory(
        len(windows) * patch_bytes,
        f"{len(windows):,} patches of size={size}",
        "Lower size, or raise min_area.",
    )
    patches = np.empty((len(windows), *patch_shape, *images.shape[3:]), images.dtype)
    for patch, window in zip(patches, windows, strict=True):
        patch[:] = _crop_window(images[window.image_index], window, patch_shape)
    return Bunch(
        images=patches,
        target=np.array([window.is_region for window in windows], int),
        image_indices=np.array([window.image_index for window in windows], int),
        positions=np.array([(window.row, window.column) for window in windows], int),
        region_indices=np.array([indices_by_root[root] for root in roots]),
    )


def _find_adjacent_images(image_count: int, groups: Any, slice_indices: Any) -> Array:
    """Return whether each image is the slice next to the preceding image."""
    for name, values in ("groups", groups), ("slice_indices", slice_indices):
        if values is not None and np.shape(values) != (image_count,):
            raise ValueError(f"{name} must have shape {(image_count,)}; got {np.shape(values)}.")
    is_adjacent = np.ones(image_count, bool)
    if groups is not None:
        is_adjacent[1:] &= np.asarray(groups)[1:] == np.asarray(groups)[:-1]
    if slice_indices is not None:
        is_adjacent[1:] &= np.diff(slice_indices) == 1
    return is_adjacent


def _find_touching_labels(first: Array, second: Array) -> set[tuple[int, int]]:
    """Return the pairs of regions in adjacent slices that share a face, an edge or a corner."""
    rows, columns = np.nonzero(second)
    neighborhoods = sliding_window_view(np.pad(first, 1), (3, 3))[rows, columns].reshape(-1, 9)
    pixel_indices, neighbor_indices = np.nonzero(neighborhoods)
    base = int(second.max()) + 1
    codes = neighborhoods[pixel_indices, neighbor_indices].astype(int) * base
    codes += second[rows, columns][pixel_indices]
    return {divmod(code, base) for code in np.unique(codes).tolist()}


def _find_windows(
    index: int,
    image: Array,
    regions: Array,
    patch_shape: tuple[int, ...],
    controls: str | None,
    min_area: int,
    generator: np.random.Generator,
) -> list[_Window]:
    """Return the windows of one image: each region's, followed by its control's."""
    mask = regions != 0
    labels = regions[mask] - 1
    areas = np.bincount(labels)
    centroids = np.transpose([np.bincount(labels, axis) / areas for axis in np.nonzero(mask)])
    centers = np.floor(centroids[areas >= min_area] + 0.5).astype(int).tolist()
    numbers = (np.flatnonzero(areas >= min_area) + 1).tolist()
    random_centers = []
    if controls == "random":
        candidates = _find_control_centers(image, mask, patch_shape)
        count = min(len(centers), len(candidates))
        random_centers = generator.choice(candidates, count, replace=False).tolist()
    windows = []
    for region, (row, column) in zip(numbers, centers, strict=True):
        windows.append(_Window(index, row, column, region))
        if random_centers:
            control_row, control_column = random_centers.pop()
            windows.append(_Window(index, control_row, control_column, region, is_region=False))
        elif controls == "mirrored":
            mirrored_column = mask.shape[1] - 1 - column
            control = _Window(index, row, mirrored_column, region, is_region=False, is_flipped=True)
            if not _crop_window(mask, control, patch_shape).any():
                windows.append(control)
    return windows


def _find_control_centers(image: Array, mask: Array, patch_shape: tuple[int, ...]) -> Array:
    """Return the foreground pixels whose windows are inside the image and outside the mask."""
    is_free = ~ndimage.maximum_filter(mask, patch_shape, mode="constant", cval=True)
    if is_free.any():
        brightness = np.atleast_3d(image)[..., 0]
        is_free &= brightness >= np.nanmean(brightness[~mask], dtype=np.float64)
    return np.argwhere(is_free)


def _crop_window(image: Array, window: _Window, patch_shape: tuple[int, ...]) -> Array:
    height, width = patch_shape
    rows = window.row + np.arange(height) - height // 2
    columns = window.column + (np.arange(width) - width // 2) * (-1 if window.is_flipped else 1)
    return image[
        np.ix_(_reflect_indices(rows, len(image)), _reflect_indices(columns, image.shape[1]))
    ]


def _reflect_indices(indices: Array, size: int) -> Array:
    """Map indices outside [0, size) inside, as NumPy's "symmetric" padding does."""
    indices = indices % (2 * size)
    return np.minimum(indices, 2 * size - 1 - indices)
