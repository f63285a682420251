"""Patches around the regions of a mask."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage
from sklearn.utils import Bunch

from .._utils.types import Array
from .._utils.validation import (
    check_choice,
    check_generator,
    check_integer,
    check_memory,
    check_shape,
)


class _Window(NamedTuple):
    image_index: int
    row: int
    column: int
    is_region: bool = True
    is_flipped: bool = False


def extract_patches(
    images: Any,
    masks: Any,
    size: int | tuple[int, int] = 32,
    *,
    controls: str | None = None,
    min_area: int = 1,
    random_state: Any = None,
) -> Bunch:
    """Extract one patch per connected region of each mask, centred on the region's centroid.

    A region is a set of non-zero pixels that touch by an edge or a corner. A patch that extends
    beyond its image is completed by reflection.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        The images, or one image of shape (height, width).
    masks : array-like of the same shape
        Non-zero in the regions of interest.
    size : int or (height, width), default=32
        The size of a patch.
    controls : {"mirrored", "random"}, default=None
        Follow each patch by a control patch from the same image that contains no mask pixel, if
        there is one. "mirrored" takes the same window from the image flipped left to right.
        "random" draws a window inside the image whose centre is at least as bright as the mean
        of the unmasked pixels, which excludes the air around a head.
    min_area : int, default=1
        Regions with fewer pixels get no patch.
    random_state : int, RandomState or Generator, default=None
        The seed for random controls.

    Returns
    -------
    Bunch
        images : ndarray of shape (n_patches, patch_height, patch_width)
            The patches, in the dtype of `images`.
        target : ndarray of shape (n_patches,)
            1 for a region and 0 for a control.
        image_indices : ndarray of shape (n_patches,)
            Each patch's image: ``groups[image_indices]`` are the patches' subjects.
        positions : ndarray of shape (n_patches, 2)
            The row and column, in its image, of the patch's pixel at ``size // 2``.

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
    images = _check_stack(images, "images")
    masks = _check_stack(masks, "masks")
    if masks.shape != images.shape:
        raise ValueError(f"masks must have the shape of images, {images.shape}; got {masks.shape}.")
    patch_shape = check_shape((size, size) if np.ndim(size) == 0 else size, "size", (2,))
    if controls is not None:
        check_choice(controls, "controls", ("mirrored", "random"))
    check_integer(min_area, "min_area", 1)
    generator = check_generator(random_state)
    patch_bytes = patch_shape[0] * patch_shape[1] * images.itemsize
    check_memory(patch_bytes, f"A patch of size={size}", "Lower size.")

    windows = []
    for index, (image, mask) in enumerate(zip(images, masks, strict=True)):
        if mask.dtype.kind == "f" and np.isnan(mask).any():
            raise ValueError(f"masks[{index}] contains NaN; use 0 for the background.")
        windows += _find_windows(
            index, image, mask != 0, patch_shape, controls, min_area, generator
        )
    check_memory(
        len(windows) * patch_bytes,
        f"{len(windows):,} patches of size={size}",
        "Lower size, or raise min_area.",
    )
    patches = np.empty((len(windows), *patch_shape), images.dtype)
    for patch, window in zip(patches, windows, strict=True):
        patch[:] = _crop_window(images[window.image_index], window, patch_shape)
    return Bunch(
        images=patches,
        target=np.array([window.is_region for window in windows], int),
        image_indices=np.array([window.image_index for window in windows], int),
        positions=np.array([(window.row, window.column) for window in windows], int).reshape(-1, 2),
    )


def _check_stack(values: Any, name: str) -> Array:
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
    if array.ndim not in (2, 3) or array.dtype.kind not in "biuf" or 0 in array.shape[-2:]:
        raise ValueError(
            f"{name} must be a real array of shape (n_images, height, width); got dtype "
            f"{array.dtype} and shape {array.shape}."
        )
    return array if array.ndim == 3 else array[None]


def _find_windows(
    index: int,
    image: Array,
    mask: Array,
    patch_shape: tuple[int, ...],
    controls: str | None,
    min_area: int,
    generator: np.random.Generator,
) -> list[_Window]:
    """Return the windows of one image: each region's, followed by its control's."""
    if not mask.any():
        return []
    labels = ndimage.label(mask, np.ones((3, 3)))[0][mask] - 1
    areas = np.bincount(labels)
    centroids = np.transpose([np.bincount(labels, axis) / areas for axis in np.nonzero(mask)])
    centres = np.floor(centroids[areas >= min_area] + 0.5).astype(int).tolist()
    random_centres = []
    if controls == "random":
        candidates = _find_control_centres(image, mask, patch_shape)
        count = min(len(centres), len(candidates))
        random_centres = generator.choice(candidates, count, replace=False).tolist()
    windows = []
    for row, column in centres:
        windows.append(_Window(index, row, column))
        if random_centres:
            control_row, control_column = random_centres.pop()
            windows.append(_Window(index, control_row, control_column, is_region=False))
        elif controls == "mirrored":
            mirrored_column = mask.shape[1] - 1 - column
            control = _Window(index, row, mirrored_column, is_region=False, is_flipped=True)
            if not _crop_window(mask, control, patch_shape).any():
                windows.append(control)
    return windows


def _find_control_centres(image: Array, mask: Array, patch_shape: tuple[int, ...]) -> Array:
    """Return the foreground pixels whose windows are inside the image and outside the mask."""
    is_free = ~ndimage.maximum_filter(mask, patch_shape, mode="constant", cval=True)
    if is_free.any():
        is_free &= image >= np.nanmean(image[~mask], dtype=np.float64)
    return np.argwhere(is_free)


def _crop_window(image: Array, window: _Window, patch_shape: tuple[int, ...]) -> Array:
    height, width = patch_shape
    rows = window.row + np.arange(height) - height // 2
    columns = window.column + (np.arange(width) - width // 2) * (-1 if window.is_flipped else 1)
    return image[
        np.ix_(_reflect_indices(rows, len(image)), _reflect_indices(columns, len(image.T)))
    ]


def _reflect_indices(indices: Array, size: int) -> Array:
    """Map indices outside [0, size) inside, as NumPy's "symmetric" padding does."""
    indices = indices % (2 * size)
    return np.minimum(indices, 2 * size - 1 - indices)
