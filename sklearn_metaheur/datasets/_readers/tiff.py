"""TIFF files, through tifffile."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._utils.optional_imports import import_optional_dependency
from ..._utils.types import Array
from ..._utils.validation import check_memory
from .scan import (
    LOSSY_MASK_MESSAGE,
    ReadOptions,
    Scan,
    apply_exif_orientation,
    check_alpha,
    convert_color,
    get_upright_shape,
    select_volume,
)

# Values of the PhotometricInterpretation and Compression tags (TIFF 6.0).
_WHITE_IS_ZERO = 0
_BLACK_IS_ZERO = 1
_RGB = 2
_PALETTE = 3
_YCBCR = 6
_JPEG_COMPRESSIONS = (6, 7)


class _FrameAddress(NamedTuple):
    """A page, a block of pixel data after it (in an ImageJ stack), and a plane of that block."""

    page_index: int
    block_index: int
    plane_index: int


class _FrameFormat(NamedTuple):
    shape: tuple[int, int]
    dtype: np.dtype


def open_tiff(path: Path, options: ReadOptions) -> list[Scan]:
    """Return one scan for each run of full-resolution pages with the same size and dtype."""
    scans = []
    with import_optional_dependency("tifffile", "images").TiffFile(path) as tiff:
        _check_page_chain(tiff)
        pages = [page.aspage() for page in tiff.pages]
        pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]
        if options.is_mask and any(page.compression in _JPEG_COMPRESSIONS for page in pages):
            raise ValueError(LOSSY_MASK_MESSAGE)
        block_count = _count_blocks(tiff) if len(pages) == 1 else 1
        for frame_format, run in groupby(pages, _get_frame_format):
            addresses = [
                _FrameAddress(page.index, block_index, plane_index)
                for page in run
                for block_index in range(block_count)
                for plane_index in range(_count_planes(page))
            ]
            if len(addresses) > 1:
                addresses = _select_stack(tiff, addresses, options)
            read_frames = partial(_read_frames, path, addresses, options)
            shape = (len(addresses), *frame_format.shape)
            scans.append(Scan((path,), shape, frame_format.dtype, read_frames, is_raster=True))
    return scans


def _select_stack(
    tiff: Any, addresses: list[_FrameAddress], options: ReadOptions
) -> list[_FrameAddress]:
    """Return the frames of one volume. Z, or else T, holds the slices, and other axes volumes."""
    series, *other_series = tiff.series
    axes = _get_stack_axes(series)
    if other_series and any(len(_get_stack_axes(item)) > 1 for item in tiff.series):
        raise ValueError("it holds several series, and one is 4-D. Save each as a file of its own.")
    shape = [size for _, size in axes]
    names = "".join(name for name, _ in axes)
    is_single_slice = names in ("T", "C") and options.volume is not None and not options.is_mask
    if prod(shape) != len(addresses) or (len(axes) < 2 and not is_single_slice):
        select_volume(1, options)
        return addresses
    if tiff.is_ome:  # its metadata can assign the pages in any order
        ranks = {page.index: rank for rank, page in enumerate(series.pages)}
        addresses = sorted(addresses, key=lambda address: ranks[address.page_index])
    indices = np.arange(len(addresses)).reshape(shape)
    if not is_single_slice:
        slice_axis = next((names.rindex(name) for name in "ZTQI" if name in names), -1)
        indices = np.moveaxis(indices, slice_axis, -1).reshape(-1, shape[slice_axis])
    return [addresses[index] for index in np.ravel(indices[select_volume(len(indices), options)])]


def _get_stack_axes(series: Any) -> list[tuple[str, int]]:
    """Return the name and size of each axis that indexes gray images."""
    sample_count = _count_planes(series.keyframe) // series.keyframe.imagedepth
    sizes = zip(series.axes, series.shape, strict=True)
    axes = [(name, sample_count if name == "S" else size) for name, size in sizes]
    return [(name, size) for name, size in axes if name not in "YX" and size > 1]


def convert_pillow_image(image: Any, options: ReadOptions) -> Array:
    """Return the current frame of a Pillow image. A mask's palette indices are its labels."""
    holds_labels = options.is_mask and image.mode == "P" and image.format != "GIF"
    if holds_labels or image.mode == "L" or image.mode.startswith(("I", "F")):
        pixels = np.asarray(image)
    elif image.mode in ("1", "LA") or not (options.is_mask or options.is_rgb):
        pixels = np.asarray(image.convert("L"))
    else:
        pixels = convert_color(np.asarray(image.convert("RGB")), options)
    if options.is_mask and image.has_transparency_data:
        check_alpha(pixels, np.asarray(image.convert("RGBA"))[..., 3:], options)
    return pixels


def _check_page_chain(tiff: Any) -> None:
    """Raise if the last readable page links to another, which tifffile only logs."""
    if len(tiff.pages):
        tiff.filehandle.seek(tiff.pages.next_page_offset)
        if tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize):
            return
    raise ValueError(f"the file is truncated or corrupt after {len(tiff.pages)} page(s).")


def _count_blocks(tiff: Any) -> int:
    """Count the images of a file with one page header: ImageJ stores large stacks so."""
    series = tiff.series[0]
    block_count = series.size // series.keyframe.size if series.is_truncated else 1
    declared_count = (tiff.imagej_metadata or {}).get("images", 1)
    if block_count * series.keyframe.samplesperpixel < declared_count:
        raise ValueError(f"the file is truncated: its header declares {declared_count} images.")
    return block_count


def _count_planes(page: Any) -> int:
    """Count the gray images in a page: its depth times its channels other than alpha."""
    if page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO):
        return page.imagedepth
    return page.imagedepth * (page.samplesperpixel - np.count_nonzero(page.extrasamples))


def _needs_pillow(page: Any) -> bool:
    """Return True for a color space that tifffile does not convert to RGB, such as CMYK."""
    if page.photometric == _YCBCR:
        return page.compression not in _JPEG_COMPRESSIONS
    return page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE)


def _get_frame_format(page: Any) -> _FrameFormat:
    if page.dtype is None or page.dtype.kind not in "biuf":
        raise ValueError(f"the samples must be real numbers; got dtype {page.dtype}.")
    check_memory(page.nbytes, f"A page of shape {page.shape}", "Split it into tiles.")
    dtype = np.dtype(np.uint8) if page.dtype == bool or _needs_pillow(page) else page.dtype
    orientation = page.tags.valueof("Orientation", 1)
    return _FrameFormat(get_upright_shape(page.imagelength, page.imagewidth, orientation), dtype)


def _read_frames(
    path: Path, addresses: list[_FrameAddress], options: ReadOptions, indices: Sequence[int]
) -> Iterator[Array]:
    with import_optional_dependency("tifffile", "images").TiffFile(path) as tiff:
        for (page_index, block_index), run in groupby(
            (addresses[index] for index in indices),
            lambda address: (address.page_index, address.block_index),
        ):
            page = tiff.pages[page_index].aspage()
            if _needs_pillow(page):
                with import_optional_dependency("PIL.Image", "images").open(path) as image:
                    image.seek(page_index)
                    yield convert_pillow_image(image, options)  # Pillow applies the orientation
                continue
            planes = _convert_samples(_read_block(tiff, page, block_index), page, options)
            orientation = page.tags.valueof("Orientation", 1)
            for address in run:
                yield apply_exif_orientation(planes[address.plane_index], orientation)


def _read_block(tiff: Any, page: Any, block_index: int) -> Array:
    """Return samples of shape (depth, height, width, samples_per_pixel)."""
    if block_index:
        tiff.filehandle.seek(page.dataoffsets[0] + block_index * page.nbytes)
        samples = tiff.filehandle.read_array(tiff.byteorder + page.dtype.char, page.size)
    else:
        samples = page.asarray(maxworkers=1)
    samples = np.moveaxis(samples.reshape(page.shaped), 0, -1)
    return samples.reshape(*samples.shape[:3], -1)


def _convert_samples(samples: Array, page: Any, options: ReadOptions) -> Array:
    """Return the planes of a page along the first axis, in which high values are bright."""
    if page.photometric in (_RGB, _YCBCR):
        return convert_color(samples, options)
    if page.photometric == _PALETTE:
        indices = samples[..., 0].astype(f"u{samples.itemsize}")
        colors = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        if options.is_mask:
            return indices
        return convert_color(colors, options).astype(indices.dtype)[indices]
    channels = samples[..., : _count_planes(page) // page.imagedepth]
    check_alpha(channels[..., 0], samples[..., channels.shape[-1] :], options)
    planes = np.moveaxis(channels, -1, 1).reshape(-1, *samples.shape[1:3])
    # tifffile writes boolean arrays as WhiteIsZero, and True must remain the foreground.
    if page.photometric == _WHITE_IS_ZERO and not (options.is_mask and page.parent.is_shaped):
        if planes.dtype.kind == "u":
            planes = 2**page.bitspersample - 1 - planes
        else:
            planes = 1 - planes if planes.dtype.kind == "f" else ~planes
    return planes * np.uint8(255) if planes.dtype == bool else planes
