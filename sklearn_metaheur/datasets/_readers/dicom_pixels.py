"""The pixel values of one DICOM file."""

import gzip
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..._utils.optional_imports import import_optional_dependency
from ..._utils.types import Array
from .dicom_codecs import get_decoder
from .scan import ReadOptions, convert_color

_PIXEL_PREFIXES = ("", "Float", "DoubleFloat")
_FUNCTIONAL_GROUP_TAGS = (0x52009229, 0x52009230)  # shared and per frame


def read_dataset(path: Path, *, stop_before_pixels: bool = False) -> Any:
    """Read a file, with or without a preamble and file meta information."""
    pydicom = import_optional_dependency("pydicom", "images")
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        dataset = pydicom.dcmread(file, force=True, stop_before_pixels=stop_before_pixels)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        _, is_little_endian = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = (
            pydicom.uid.ImplicitVRLittleEndian
            if is_little_endian
            else pydicom.uid.ExplicitVRBigEndian
        )
    return dataset


def get_frame_item(dataset: Any, frame_index: int, keyword: str) -> Any:
    """Return a frame's item of the functional group `keyword`, or else `dataset` itself."""
    if dataset.keys().isdisjoint(_FUNCTIONAL_GROUP_TAGS) or not keyword:
        return dataset
    per_frame = dataset.get("PerFrameFunctionalGroupsSequence") or ()
    own_groups = [per_frame[frame_index]] if frame_index < len(per_frame) else []
    for group in *own_groups, *(dataset.get("SharedFunctionalGroupsSequence") or ()):
        if group.get(keyword):
            return group.get(keyword)[0]
    return dataset


def get_frame_dtype(dataset: Any, frame_index: int, is_mask: bool) -> np.dtype:
    """Return the dtype of the frame that `read_dicom_frames` yields."""
    if dataset.PhotometricInterpretation == "PALETTE COLOR" and not is_mask:
        return np.dtype(np.uint16 if dataset.RedPaletteColorLookupTableDescriptor[2] > 8 else "u1")
    stored_range = _get_stored_range(dataset)
    if is_mask:
        return stored_range.dtype
    return _apply_modality_transform(stored_range, dataset, frame_index).dtype


def read_dicom_frames(path: Path, indices: Sequence[int], options: ReadOptions) -> Iterator[Array]:
    """Yield frames in the modality's units, with high values bright; masks stay as stored."""
    pixels = import_optional_dependency("pydicom.pixels", "images")
    dataset = read_dataset(path)
    if not any(f"{prefix}PixelData" in dataset for prefix in _PIXEL_PREFIXES):
        raise ValueError("the file has no pixel data, and may be truncated.")
    decoder = get_decoder(dataset.file_meta.TransferSyntaxUID)
    settings = pixels.as_pixel_options(dataset)
    if dataset.BitsAllocated == 1:  # pydicom cannot index frames that start within a byte
        bits, _ = decoder.as_array(dataset, **settings)
        frames = (bits.reshape(-1, dataset.Rows, dataset.Columns)[index] for index in indices)
    else:
        frames = (frame for frame, _ in decoder.iter_array(dataset, indices=indices, **settings))
    for index, frame in zip(indices, frames, strict=True):
        if dataset.PhotometricInterpretation == "PALETTE COLOR" and not options.is_mask:
            frame = pixels.apply_color_lut(frame, dataset)
        if frame.ndim == 3:
            frame = convert_color(frame, options)
        yield frame if options.is_mask else _convert_stored_values(frame, dataset, index)


def _convert_stored_values(stored: Array, dataset: Any, frame_index: int) -> Array:
    values = _apply_modality_transform(stored, dataset, frame_index)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        limits = _apply_modality_transform(_get_stored_range(dataset), dataset, frame_index)
        values = (limits.sum().item() - values.astype(np.float64)).astype(values.dtype)
    is_padding = _find_padding(stored, dataset)
    if is_padding is not None and is_padding.any() and not is_padding.all():
        # Padding is outside the image's range (PS3.3 C.7.5.1.1.2), so it becomes the minimum.
        # It stays where that would erase content: in a two-valued image, or if the declared
        # value is inside the range, where tissue can have it too.
        content = values[~is_padding]
        padding = values[is_padding]
        is_outside = padding.max() < content.min() or padding.min() > content.max()
        if is_outside and content.min() < content.max():
            values = np.where(is_padding, content.min(), values)
    return values


def _find_padding(stored: Array, dataset: Any) -> Array | None:
    for prefix in _PIXEL_PREFIXES:
        value = dataset.get(f"{prefix}PixelPaddingValue")
        if value is not None:
            limit = dataset.get(f"{prefix}PixelPaddingRangeLimit")
            # The cast reinterprets a negative value that was written with the unsigned VR.
            limits = np.array([value, value if limit is None else limit]).astype(stored.dtype)
            return (limits.min() <= stored) & (stored <= limits.max())
    return None


def _get_stored_range(dataset: Any) -> Array:
    """Return the least and greatest stored value, in the stored dtype."""
    byte_count = max(dataset.BitsAllocated // 8, 1)
    if "PixelRepresentation" not in dataset:  # Float Pixel Data
        return np.array([0, 1], f"f{byte_count}")
    value_count = 2 ** (dataset.get("BitsStored") or dataset.BitsAllocated)
    if dataset.PixelRepresentation:
        return np.array([-value_count // 2, value_count // 2 - 1], f"i{byte_count}")
    return np.array([0, value_count - 1], f"u{byte_count}")


def _apply_modality_transform(stored: Array, dataset: Any, frame_index: int) -> Array:
    """Apply the Modality LUT, or the rescale slope and intercept (PS3.3 C.11.1)."""
    item = get_frame_item(dataset, frame_index, "PixelValueTransformationSequence")
    if item.get("ModalityLUTSequence"):
        # pydicom derives a dtype from the bits per entry, and NumPy has none for 9 to 15.
        table = item.ModalityLUTSequence[0]
        entry_count, first_value, _ = table.LUTDescriptor
        table.LUTDescriptor = [entry_count, first_value, 16]
        pixels = import_optional_dependency("pydicom.pixels", "images")
        return pixels.apply_modality_lut(stored.astype(np.int64), item)
    slope = float(item.get("RescaleSlope") or 1)
    intercept = float(item.get("RescaleIntercept") or 0)
    if (slope, intercept) == (1, 0):
        return stored
    values = stored.astype(np.float64) * slope + intercept
    if stored.dtype.kind != "f" and slope.is_integer() and intercept.is_integer():
        limits = _get_stored_range(dataset).astype(np.float64) * slope + intercept
        for dtype in np.int16, np.int32:
            if np.iinfo(dtype).min <= limits.min() and limits.max() <= np.iinfo(dtype).max:
                return values.astype(dtype)
    return values
