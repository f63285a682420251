"""DICOM headers, and the assembly of their frames into volumes."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from math import nan
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._utils.types import Array
from .dicom_mosaic import MosaicTile, list_mosaic_tiles
from .dicom_pixels import get_frame_dtype, get_frame_item, read_dataset, read_dicom_frames
from .scan import LPS_TO_RAS, ReadOptions, Scan, attribute_errors_to, select_volume

_IMAGE_CLASS_KEYWORDS = ("Image", "EnhancedUSVolume", "ParametricMap")
# Parametric Map Storage and RT Image Storage.
_AUXILIARY_CLASSES = ("1.2.840.10008.5.1.4.1.1.30", "1.2.840.10008.5.1.4.1.1.481.1")
_MAX_FRAME_COUNT = 2**20
_POSITION_TOLERANCE = 1e-3  # millimetres
_ORIENTATION_TOLERANCE = 1e-2  # of a direction cosine
_SLICE_GAP_TOLERANCE = 0.25  # of the mean distance between slices


class SeriesKey(NamedTuple):
    """What the frames of one volume have in common."""

    patient_id: str
    study_id: str
    series_id: Hashable
    frame_shape: tuple[int, int]


class DicomFrame(NamedTuple):
    """The header of one frame."""

    path: Path
    frame_index: int
    series_key: SeriesKey
    instance_number: int
    dtype: np.dtype
    position: tuple[float, ...] | None
    orientation: tuple[float, ...] | None
    spacing: tuple[float, ...]
    segment_number: int | None
    is_auxiliary: bool
    window: tuple[slice, slice] = (slice(None), slice(None))


def read_frame_headers(path: Path, options: ReadOptions, skip_derived: bool) -> list[DicomFrame]:
    """Return a file's frames; with `skip_derived`, none for a report, dose or segmentation."""
    dataset = read_dataset(path, stop_before_pixels=True)
    is_image = _has_image_class(dataset)
    if skip_derived and not is_image:
        return []
    if "Rows" not in dataset:
        raise ValueError(
            "the file has no pixel data, and may be truncated."
            if is_image
            else "it is a DICOM file that holds no image."
        )
    is_segmentation = options.is_mask and dataset.get("SegmentationType") == "BINARY"
    frames = []
    frame_count = int(dataset.get("NumberOfFrames") or 1)
    if not 0 < frame_count <= _MAX_FRAME_COUNT:
        raise ValueError(f"NumberOfFrames must be in [1, {_MAX_FRAME_COUNT}]; got {frame_count}.")
    for index in range(frame_count):
        plane = get_frame_item(dataset, index, "PlanePositionSequence")
        has_own_position = frame_count == 1 or plane is not dataset
        position = _get_numbers(plane, "ImagePositionPatient", 3) if has_own_position else None
        axes = get_frame_item(dataset, index, "PlaneOrientationSequence")
        measures = get_frame_item(dataset, index, "PixelMeasuresSequence")
        segment = get_frame_item(dataset, index, "SegmentIdentificationSequence")
        spacing = _get_numbers(measures, "PixelSpacing", 2)
        spacing = spacing or _get_numbers(dataset, "ImagerPixelSpacing", 2)
        # A multi-frame file is a volume by itself. Files without a series UID need positions.
        series_id = dataset.get("SeriesInstanceUID") or ("" if position else path)
        series_key = SeriesKey(
            str(dataset.get("PatientID") or "").strip(),
            str(dataset.get("StudyInstanceUID") or ""),
            path if frame_count > 1 else series_id,
            (dataset.Rows, dataset.Columns),
        )
        frame = DicomFrame(
            path,
            index,
            series_key,
            int((_get_numbers(dataset, "InstanceNumber", 1) or (0,))[0]),
            get_frame_dtype(dataset, index, options.is_mask),
            position,
            _get_orientation(axes),
            spacing if spacing and min(spacing) > 0 else (nan, nan),
            segment.get("ReferencedSegmentNumber") if is_segmentation else None,
            skip_derived and _is_auxiliary(dataset),
        )
        frames.append(frame)
    if "MOSAIC" in (dataset.get("ImageType") or ()):
        return [_describe_tile(frames[0], tile) for tile in list_mosaic_tiles(dataset)]
    return frames


def _describe_tile(mosaic: DicomFrame, tile: MosaicTile) -> DicomFrame:
    series_key = mosaic.series_key._replace(frame_shape=tile.shape)
    return mosaic._replace(series_key=series_key, position=tile.position, window=tile.window)


def _has_image_class(dataset: Any) -> bool:
    """Return False if the SOP class is a standard one for data other than acquired images."""
    sop_class = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
    if not sop_class:
        return True
    if sop_class.type == "SOP Class":
        return any(keyword in sop_class.keyword for keyword in _IMAGE_CLASS_KEYWORDS)
    if dataset.get("Modality") == "SEG":  # label map segmentations are newer than pydicom 3.0
        return False
    # A private class without Rows is a vendor's non-image object, unless the header is truncated.
    return "Rows" in dataset or "SeriesInstanceUID" not in dataset


def _is_auxiliary(dataset: Any) -> bool:
    """Return True for an image that accompanies a study's scans, such as a localizer."""
    image_type = dataset.get("ImageType") or ()
    return dataset.get("SOPClassUID") in _AUXILIARY_CLASSES or any(
        value in image_type for value in ("LOCALIZER", "SCREEN SAVE")
    )


def _get_numbers(item: Any, keyword: str, count: int) -> tuple[float, ...] | None:
    """Return an attribute's value if it consists of `count` finite numbers."""
    try:
        numbers = np.array(item.get(keyword), float).ravel()
    except ValueError:
        return None
    return tuple(numbers.tolist()) if len(numbers) == count and np.isfinite(numbers).all() else None


def _get_orientation(item: Any) -> tuple[float, ...] | None:
    cosines = _get_numbers(item, "ImageOrientationPatient", 6)
    if cosines is None:
        return None
    directions = np.reshape(cosines, (2, 3))
    is_orthonormal = abs(directions @ directions.T - np.eye(2)).max() < 0.1
    return cosines if is_orthonormal else None


def assemble_series(frames: Iterable[DicomFrame], options: ReadOptions) -> list[Scan]:
    """Return one scan for each set of frames with the same series, size and orientation."""
    stacks_by_key: dict[SeriesKey, list[list[DicomFrame]]] = defaultdict(list)
    for frame in frames:
        stacks = stacks_by_key[frame.series_key]
        stack = next((stack for stack in stacks if _are_parallel(stack[0], frame)), None)
        if stack is None:
            stacks.append([frame])
        else:
            stack.append(frame)
    scans = []
    for stacks in stacks_by_key.values():
        for stack in stacks:
            with attribute_errors_to(stack[0].path):
                scans.append(_build_scan(stack, options))
    return scans


def _are_parallel(first: DicomFrame, second: DicomFrame) -> bool:
    if first.orientation is None or second.orientation is None:
        return first.orientation == second.orientation
    pairs = zip(first.orientation, second.orientation, strict=True)
    return all(abs(left - right) < _ORIENTATION_TOLERANCE for left, right in pairs)


def _build_scan(frames: list[DicomFrame], options: ReadOptions) -> Scan:
    frames = sorted(frames, key=lambda frame: frame.instance_number)
    first = frames[0]
    affine = None
    frame_origins = None
    slice_gaps = np.zeros(0)
    if first.orientation is not None:
        column_axis, row_axis = np.reshape(first.orientation, (2, 3))
        frame_axis = np.cross(column_axis, row_axis)
        frame_axis *= np.sign(frame_axis[np.argmax(abs(frame_axis))])  # left, posterior or superior
        origin = np.zeros(3)
        is_positioned = all(frame.position for frame in frames)
        if is_positioned and first.segment_number:
            frame_origins = np.array([frame.position for frame in frames]) @ LPS_TO_RAS[:3, :3]
        elif is_positioned:
            frames = _sort_by_position(frames, frame_axis, options)
            positions = np.array([frame.position for frame in frames])
            origin = positions[0]
            slice_gaps = np.diff(positions @ frame_axis)
            if slice_gaps.size and slice_gaps.min() > _POSITION_TOLERANCE:
                frame_axis = (positions[-1] - origin) / len(slice_gaps)
        row_spacing, column_spacing = np.nan_to_num(first.spacing, nan=1.0)
        columns = [frame_axis, row_axis * row_spacing, column_axis * column_spacing, origin]
        affine = LPS_TO_RAS @ np.vstack([np.transpose(columns), [0, 0, 0, 1]])
    has_positions = slice_gaps.size > 0 and bool(slice_gaps.min() > _POSITION_TOLERANCE)
    slice_spacing = float(slice_gaps.mean()) if has_positions else nan
    paths = tuple(frame.path for frame in frames)
    return Scan(
        paths if len(set(paths)) > 1 else paths[:1],
        (len(frames), *first.series_key.frame_shape),
        np.result_type(*{frame.dtype for frame in frames}),
        partial(_read_frames, frames, options.is_mask),
        affine,
        spacing=(slice_spacing, *first.spacing),
        has_positions=has_positions,
        is_evenly_spaced=not (abs(slice_gaps / slice_spacing - 1) > _SLICE_GAP_TOLERANCE).any(),
        frame_origins=frame_origins,
        patient_id=first.series_key.patient_id,
        study_id=first.series_key.study_id,
    )


def _sort_by_position(
    frames: list[DicomFrame], normal: Array, options: ReadOptions
) -> list[DicomFrame]:
    """Sort the frames along `normal`; of a 4-D series, keep the selected volume."""
    heights = np.array([frame.position for frame in frames]) @ normal
    order = np.argsort(heights, kind="stable")
    locations = np.split(order, np.flatnonzero(np.diff(heights[order]) > _POSITION_TOLERANCE) + 1)
    locations = [np.sort(indices) for indices in locations]  # by instance number
    repeat_counts = {len(indices) for indices in locations}
    if len(locations) > 1 and len(repeat_counts) == 1 and len(frames) > len(locations):
        volume = select_volume(len(locations[0]), options)
        locations = [indices[[volume]] for indices in locations]
    return [frames[index] for index in np.concatenate(locations)]


def _read_frames(
    frames: list[DicomFrame], is_mask: bool, indices: Sequence[int]
) -> Iterator[Array]:
    for path, run in groupby((frames[index] for index in indices), attrgetter("path")):
        headers = list(run)
        with attribute_errors_to(path):
            decoded = read_dicom_frames(path, [header.frame_index for header in headers], is_mask)
            for header, frame in zip(headers, decoded, strict=True):
                pixels = frame[header.window]
                yield pixels * header.segment_number if header.segment_number else pixels
