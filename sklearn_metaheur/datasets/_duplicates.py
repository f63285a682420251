"""Detection of copies and near-copies among images."""

from functools import cache
from itertools import batched
from typing import Any

import numpy as np
import xxhash
from scipy.cluster.hierarchy import DisjointSet
from scipy.ndimage import gaussian_filter1d
from sklearn.utils import gen_batches

from .._utils.types import Array
from ._validation import check_stack

_COARSE_SIZE = 16  # of the thumbnails that are searched
_ALIGNMENT_SIZE = 32
_FINE_SIZE = 64  # of the thumbnails that are compared
_THUMBNAIL_GAIN = 2**15 // _FINE_SIZE - 1  # a standardized pixel is below _FINE_SIZE
_BATCH_SIZE = 32
_BATCH_PIXEL_COUNT = 2**19
_BLOCK_SIZE = 64
_HASH_BIT_COUNT = 20
_ROUND_COUNT = 10
_MAX_EXHAUSTIVE_COUNT = 2048
_NEIGHBOR_COUNT = 8
_ALIGNMENT_STEP_COUNT = 4
# A candidate's distance, 1 - correlation, is below this fraction of the last neighbor's, unless
# that leaves fewer candidates than can be compared in a fraction of a second.
_MAX_DISTANCE_RATIO = 0.6
_MIN_CANDIDATE_COUNT = 2000
_MIN_CANDIDATE_CORRELATION = 0.5
# Each threshold is above the highest correlation between different subjects in two sets of brain
# slices and one of lesion patches. A pair that exceeds any is a copy.
_MIN_COARSE_CORRELATION = 0.997
_FINE_FILTERS = ((1, 10), (3, 3))  # sigma in pixels, and gain
_MIN_FINE_THRESHOLDS = (0.6, 0.88)
# If all images share an outline, the thresholds rise to this multiple of unrelated pairs' values.
_BASELINE_FACTOR = 1.65
_MAX_FINE_THRESHOLDS = (0.85, 0.99)
_TYPICAL_AREA = 0.5  # the fraction of pixels with detail in the sets that gave the thresholds


def find_duplicates(images: Any) -> Array:
    """Label each image so that copies and near-copies share a label.

    A near-copy has the same fine detail after compression, resizing, a change of brightness or
    contrast, a small annotation, or a shift or crop of a few percent. Flipped and rotated copies
    are not found. Time and memory grow about linearly with the number of images.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width) or (n_images, height, width, n_channels)
        The images. Channels are averaged.

    Returns
    -------
    ndarray of shape (n_images,)
        Integers from 0, in order of first appearance. They can serve as `groups`, but different
        images of one subject have different labels.

    See Also
    --------
    load_image_table : Loads images with the subjects that a table states.

    Examples
    --------
    >>> from sklearn_metaheur.datasets import find_duplicates, make_brain_slices
    >>> first, second = make_brain_slices(2, 1, random_state=0).images
    >>> find_duplicates([first, second, first // 2 + 40]).tolist()
    [0, 1, 0]
    """
    images = check_stack(images, "images", (3, 4))
    # Each image is reduced once. Small images are enlarged only when they are compared.
    thumbnails = np.empty((len(images), *np.minimum(images.shape[1:3], _FINE_SIZE)), np.int16)
    descriptors = np.empty((len(images), _COARSE_SIZE**2), np.float32)
    for rows in gen_batches(len(images), max(_BATCH_PIXEL_COUNT // images[0].size, 1)):
        reduced = _reduce_images(images[rows], thumbnails.shape[1:])
        thumbnails[rows] = np.rint(reduced * _THUMBNAIL_GAIN)
        descriptors[rows] = _describe_detail(_resize(reduced, (_COARSE_SIZE,) * 2), 2)
    # Exact copies are joined first, so that any number of them cannot fill a list of neighbors.
    hashes = [xxhash.xxh3_64_intdigest(np.ascontiguousarray(image)) for image in images]
    _, originals, inverse = np.unique(np.array(hashes, np.uint64), True, True)
    pairs = originals[_find_candidates(descriptors[originals])]
    random_pairs = _align_pairs(thumbnails, np.random.default_rng(0).choice(originals, (64, 2)))
    pixel_size = _FINE_SIZE / min(thumbnails.shape[1:])
    filters = [(sigma * pixel_size, gain) for sigma, gain in _FINE_FILTERS]
    baselines = np.quantile(
        [_correlate_detail(random_pairs, *item) for item in filters], 0.25, axis=1
    )
    thresholds = np.clip(baselines * _BASELINE_FACTOR, _MIN_FINE_THRESHOLDS, _MAX_FINE_THRESHOLDS)
    groups = DisjointSet(originals.tolist())
    correlations = np.vecdot(*descriptors[pairs.T])
    for pair in pairs[correlations > _MIN_COARSE_CORRELATION].tolist():
        groups.merge(*pair)
    # The closest pairs come first, so that most others are already connected and not compared.
    ordered_pairs = pairs[np.argsort(-correlations)].tolist()
    for batch in batched(
        (pair for pair in ordered_pairs if not groups.connected(*pair)), _BATCH_SIZE
    ):
        remaining = np.array(batch)
        aligned = _align_pairs(thumbnails, remaining)
        for item, threshold in zip(filters, thresholds, strict=True):
            is_copy = _correlate_detail(aligned, *item) > threshold
            for pair in remaining[is_copy].tolist():
                groups.merge(*pair)
            remaining, aligned = remaining[~is_copy], aligned[:, ~is_copy]
    labels: dict[int, int] = {}
    return np.array(
        [labels.setdefault(groups[index], len(labels)) for index in originals[inverse].tolist()]
    )


def _make_interpolation(positions: Array, size: int, width: float = 1) -> Array:
    """Return the weights of a triangular filter at `positions` on an axis of `size` pixels."""
    offsets = positions.clip(0, size - 1).astype("f4")[..., None] - np.arange(size, dtype="f4")
    weights = np.maximum(np.float32(width) - abs(offsets), 0)
    return weights if width == 1 else weights / weights.sum(axis=-1, keepdims=True)


@cache
def _make_resizing(size: int, output_size: int) -> Array:
    step = size / output_size
    return _make_interpolation((np.arange(output_size) + 0.5) * step - 0.5, size, max(step, 1))


@cache
def _make_blur(size: int, sigma: float) -> Array:
    return gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, axis=0)


def _resize(images: Array, shape: tuple[int, ...]) -> Array:
    if images.shape[1:] == shape:
        return images
    rows, columns = map(_make_resizing, images.shape[1:], shape)
    return rows @ images @ columns.T


def _reduce_images(images: Array, shape: tuple[int, ...]) -> Array:
    """Average the channels, resize with anti-aliasing, and standardize each image."""
    # Adding rows is much cheaper than filtering them, and two rows per pixel suffice.
    step = max(images.shape[1] // (2 * shape[0]), 1)
    stop = images.shape[1] // step * step
    pixels = images[:, :stop:step].astype(np.float32)
    for start in range(1, step):
        pixels += images[:, start:stop:step]
    pixels = pixels if pixels.ndim == 3 else np.einsum("ijkl->ijk", pixels)
    pixels -= pixels[:, :1, :1].copy()  # makes a constant image exactly zero
    reduced = _standardize(_resize(pixels, shape))
    if not np.isfinite(reduced).all():
        raise ValueError("images contains NaN or infinity.")
    return reduced


def _standardize(images: Array, gain: float = 1) -> Array:
    """Give each image a mean of 0 and a standard deviation of `gain`, in place."""
    size = images.shape[1] * images.shape[2]
    pixels = images.reshape(-1, size)
    pixels -= np.einsum("ij->i", pixels)[:, None] / size
    deviations = np.sqrt(np.vecdot(pixels, pixels) / size)
    pixels *= gain / np.where(deviations > 0, deviations, 1)[:, None]
    return pixels.reshape(images.shape)


def _describe_detail(images: Array, gain: float, sigma: float = 1) -> Array:
    """Return unit vectors of the high-pass images, saturated so that no outline dominates."""
    size = images.shape[1]
    blur = _make_blur(size, sigma)
    detail = np.tanh(_standardize(images - blur @ images @ blur.T, gain))
    return _standardize(detail, 1 / size).reshape(-1, size**2)


def _find_candidates(descriptors: Array) -> Array:
    """Return the pairs that are much closer than the next neighbors of one of them.

    Each round sorts the descriptors by a hash of random hyperplanes, and compares them in blocks.
    """
    count = len(descriptors)
    generator = np.random.default_rng(0)
    neighbors = np.full((count, _NEIGHBOR_COUNT), -1)
    correlations = np.zeros((count, _NEIGHBOR_COUNT), np.float32)
    block_size = count if count <= _MAX_EXHAUSTIVE_COUNT else _BLOCK_SIZE
    block_indices = np.full(count + 1, -1)  # the last element stands for the neighbor -1
    for _ in range(_ROUND_COUNT if block_size < count else 1):
        normals = generator.standard_normal((_COARSE_SIZE**2, _HASH_BIT_COUNT), np.float32)
        projections = descriptors @ normals
        bits = projections > projections.mean(axis=0)
        order = np.argsort(bits @ 2 ** np.arange(_HASH_BIT_COUNT))
        block_indices[order] = np.arange(count) // block_size
        # A known neighbor in the same block is about to be found again.
        correlations[block_indices[neighbors] == block_indices[:-1, None]] = 0
        for rows in gen_batches(count, block_size):
            block = order[rows]
            members = descriptors[block]
            scores = members @ members.T
            np.fill_diagonal(scores, 0)
            scores = np.hstack([correlations[block], scores])
            indices = np.hstack([neighbors[block], block[None].repeat(len(block), axis=0)])
            best = np.argpartition(scores, -_NEIGHBOR_COUNT)[:, -_NEIGHBOR_COUNT:]
            neighbors[block] = np.take_along_axis(indices, best, axis=1)
            correlations[block] = np.take_along_axis(scores, best, axis=1)
    distances = np.maximum(1 - correlations, 1e-6)
    ratios = distances / distances.max(axis=1, keepdims=True)
    ratios[correlations < _MIN_CANDIDATE_CORRELATION] = np.inf
    max_ratio = np.sort(ratios, axis=None)[:_MIN_CANDIDATE_COUNT][-1].clip(_MAX_DISTANCE_RATIO, 1)
    is_close = (ratios <= max_ratio) | (correlations > _MIN_COARSE_CORRELATION)
    return np.unique(np.sort([np.nonzero(is_close)[0], neighbors[is_close]], axis=0).T, axis=0)


def _align_pairs(thumbnails: Array, pairs: Array) -> Array:
    """Return the first thumbnail of each pair of indices, and the second one warped onto it."""
    fixed, moving = (
        _resize(thumbnails[indices].astype(np.float32), (_FINE_SIZE,) * 2) for indices in pairs.T
    )
    return np.stack([fixed, _warp(moving, _fit_alignment(fixed, moving))])


def _correlate_detail(aligned: Array, sigma: float, gain: float) -> Array:
    """Return each pair's correlation, which is discounted if few pixels contribute to it."""
    first, second = (_describe_detail(images, gain, sigma) for images in aligned)
    products = first * second
    # The inverse is the effective fraction of pixels. A standard error varies with its root.
    concentrations = np.vecdot(products, products) * products.shape[1]
    return 1 - (1 - np.vecdot(first, second)) * np.sqrt(
        np.maximum(concentrations * _TYPICAL_AREA, 1)
    )


def _fit_alignment(fixed: Array, moving: Array) -> Array:
    """Return the parameters of `_warp`, by Gauss-Newton steps on band-pass images."""
    reduction = _make_resizing(_FINE_SIZE, _ALIGNMENT_SIZE)
    narrow, wide = (_make_blur(_ALIGNMENT_SIZE, sigma) @ reduction for sigma in (1, 3))
    fixed, moving = (
        np.tanh(_standardize(narrow @ images @ narrow.T - wide @ images @ wide.T))
        for images in (fixed, moving)
    )
    axis = np.linspace(-0.5, 0.5, _ALIGNMENT_SIZE, dtype=np.float32)
    down, right = np.gradient(fixed, axis[1] - axis[0], axis=(1, 2))
    jacobians = np.stack([down, down * axis[:, None], right, right * axis], axis=1)
    jacobians = jacobians.reshape(len(fixed), 4, -1)
    inverses = np.linalg.inv(jacobians @ jacobians.mT + np.eye(4, dtype=np.float32))
    parameters = np.zeros((len(fixed), 4), np.float32)
    for _ in range(_ALIGNMENT_STEP_COUNT):
        residuals = (fixed - _warp(moving, parameters)).reshape(len(fixed), -1)
        parameters += np.matvec(inverses, np.matvec(jacobians, residuals))
    return parameters


def _warp(images: Array, parameters: Array) -> Array:
    """Shift and scale the rows by the first two parameters, and the columns by the others."""
    size = images.shape[1]
    axis = np.linspace(-0.5, 0.5, size)
    positions = axis + parameters[:, ::2, None] + parameters[:, 1::2, None] * axis
    weights = _make_interpolation((positions + 0.5) * (size - 1), size)
    return weights[:, 0] @ images @ weights[:, 1].mT
