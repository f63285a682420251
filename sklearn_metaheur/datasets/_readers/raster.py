"""PNG, JPEG and the other formats that Pillow reads."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..._utils.optional_imports import import_optional_dependency
from ..._utils.types import Array
from .scan import (
    LOSSY_MASK_MESSAGE,
    ReadOptions,
    Scan,
    apply_exif_orientation,
    check_alpha,
    convert_color,
    get_upright_shape,
)
from .tiff import convert_pillow_image, open_tiff

_ORIENTATION_TAG = 274
_FORMATS_WITH_ONE_IMAGE = ("MPO", "PSD")  # further frames are previews or layers
_MAX_EXIF_BYTES = 2**16
_IMAGECODECS_DECODERS = {"JPEG2000": "jpeg2k_decode", "AVIF": "avif_decode"}


def open_raster(path: Path, options: ReadOptions) -> list[Scan]:
    """Read the header of a file, whose format Pillow detects from the content."""
    pillow = import_optional_dependency("PIL.Image", "images")
    with pillow.open(path) as image:
        if image.format == "TIFF":
            return open_tiff(path, options)
        if options.is_mask and image.format in ("JPEG", "MPO", "JPEG2000", "WEBP", "AVIF"):
            raise ValueError(LOSSY_MASK_MESSAGE)
        has_frames = image.format not in _FORMATS_WITH_ONE_IMAGE
        frame_count = getattr(image, "n_frames", 1) if has_frames else 1
        dtype = _get_dtype(image)
        uses_libpng = frame_count == 1 and (_is_gray_png(image) or _is_16_bit_color_png(image))
        orientation = _read_orientation(image)  # last, because decoding clears image.tile
        shape = get_upright_shape(image.height, image.width, orientation)
        if uses_libpng:
            read_frames = partial(_read_png, path, orientation, options)
        else:
            read_frames = partial(_read_frames, path, orientation, options)
        return [Scan((path,), (frame_count, *shape), dtype, read_frames, is_raster=True)]


def _read_orientation(image: Any) -> int:
    """Return the EXIF orientation. Pillow decodes a PNG to reach the chunks after its pixels."""
    if image.format == "PNG" and not _may_end_with_exif(image.fp):
        pillow = import_optional_dependency("PIL.Image", "images")
        return pillow.Image.getexif(image).get(_ORIENTATION_TAG, 1) if image.info else 1
    return image.getexif().get(_ORIENTATION_TAG, 1)


def _may_end_with_exif(file: Any) -> bool:
    file.seek(max(file.seek(0, os.SEEK_END) - _MAX_EXIF_BYTES, 0))
    return b"eXIf" in file.read()


def _get_dtype(image: Any) -> np.dtype:
    if image.mode.startswith("I;16") or _is_16_bit_color_png(image):
        return np.dtype(np.uint16)
    return np.dtype({"I": np.int32, "F": np.float32}.get(image.mode, np.uint8))


def _is_16_bit_color_png(image: Any) -> bool:
    """Return True if Pillow would truncate the samples to 8 bits."""
    return (
        image.format == "PNG"
        and image.mode in ("RGB", "RGBA", "LA")
        and any(";16" in str(tile.args) for tile in image.tile)
    )


def _is_truncated_to_8_bits(image: Any, path: Path) -> bool:
    """Return True if Pillow gives 8-bit samples for a file that stores more bits."""
    if image.mode.startswith(("I", "F", "1")):
        return False
    if image.format in _IMAGECODECS_DECODERS:  # Pillow does not expose their bit depth
        imagecodecs = import_optional_dependency("imagecodecs", "images")
        decode = getattr(imagecodecs, _IMAGECODECS_DECODERS[image.format])
        return decode(path.read_bytes()).itemsize > 1
    if image.format == "PPM":  # the last argument is the maximum value
        return any(tile.codec_name != "raw" and tile.args[-1] > 255 for tile in image.tile)
    if image.format == "SGI":  # the last argument of sgi_rle is the bytes per sample
        return any(tile.codec_name == "SGI16" or tile.args[-1] == 2 for tile in image.tile)
    return _is_16_bit_color_png(image)


def _is_gray_png(image: Any) -> bool:
    """Return True for 8- or 16-bit gray, which libpng decodes faster than Pillow does."""
    return image.format == "PNG" and any(tile.args in ("L", "I;16B") for tile in image.tile)


def _read_png(
    path: Path, orientation: int, options: ReadOptions, indices: Sequence[int]
) -> Iterator[Array]:
    pixels = import_optional_dependency("imagecodecs", "images").png_decode(path.read_bytes())
    if pixels.ndim == 3 and pixels.shape[-1] > 2:
        pixels = convert_color(pixels, options)
    elif pixels.ndim == 3:
        pixels = check_alpha(pixels[..., 0], pixels[..., 1:], options)
    yield apply_exif_orientation(pixels, orientation)


def _read_frames(
    path: Path, orientation: int, options: ReadOptions, indices: Sequence[int]
) -> Iterator[Array]:
    with import_optional_dependency("PIL.Image", "images").open(path) as image:
        if _is_truncated_to_8_bits(image, path):
            raise ValueError(
                f"Pillow would reduce the samples of this {image.format} file to 8 bits. Convert "
                "it to a single-frame PNG or to TIFF, which keep 16 bits."
            )
        for index in indices:
            if index:
                image.seek(index)
            yield apply_exif_orientation(convert_pillow_image(image, options), orientation)
