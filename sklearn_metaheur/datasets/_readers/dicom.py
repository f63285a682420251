"""The headers of DICOM frames."""

from collections.abc import Hashable, Iterator
from functools import cache, lru_cache, partial
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._utils.optional_imports import import_optional_dependency
from .dicom_mosaic import MosaicTile, list_mosaic_tiles
from .dicom_pixels import get_frame_dtype, get_frame_item, read_dataset
from .scan import ReadOptions

_IMAGE_CLASS_KEYWORDS = ("Image", "EnhancedUSVolume", "ParametricMap")
# Parametric Map Storage and RT Image Storage.
_AUXILIARY_CLASSES = ("1.2.840.10008.5.1.4.1.1.30", "1.2.840.10008.5.1.4.1.1.481.1")
_MAX_FRAME_COUNT = 2**20
#: The functional group and keyword of attributes that are equal in all frames of a volume.
VOLUME_ATTRIBUTES = (
    ("", "TemporalPositionIdentifier"),
    ("FrameContentSequence", "TemporalPositionIndex"),
    ("", "EchoNumbers"),
    ("", "EchoTime"),
    ("MREchoSequence", "EffectiveEchoTime"),
    ("MRDiffusionSequence", "DiffusionBValue"),
)
#: Attributes that order the frames at one position, but can differ between positions.
_ORDER_ATTRIBUTES = (
    ("FrameContentSequence", "DimensionIndexValues"),
    ("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime"),
    ("", "TriggerTime"),
    ("", "InversionTime"),
    ("", "AcquisitionNumber"),
    ("", "AcquisitionDate"),
    ("", "AcquisitionTime"),
)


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
    is_auxiliary: bool
    #: The unparsed elements that `read_volume_keys` needs, unless they are in functional groups.
    volume_elements: tuple[Any, ...] | None
    window: tuple[slice, slice] = (slice(None), slice(None))


def read_frame_headers(
    path: Path, dataset: Any, options: ReadOptions, is_required: bool
) -> list[DicomFrame]:
    """Return the frames of a file, given its header. A required file is never auxiliary."""
    if "Rows" not in dataset:
        raise ValueError(
            "the file has no pixel data, and may be truncated."
            if has_image_class(dataset)
            else "it is a DICOM file that holds no image."
        )
    image_type = dataset.get("ImageType") or ()
    if "VFRAME" in image_type or "GRID" in image_type:
        raise ValueError(
            "its frame is a grid of tiled slices, which a vendor's private header locates. "
            "Convert the series to NIfTI with dcm2niix."
        )
    is_auxiliary = not is_required and _is_auxiliary(dataset)
    volume_elements = None
    if "PerFrameFunctionalGroupsSequence" not in dataset:
        volume_elements = tuple(map(dataset.get_item, dataset.keys() & _get_volume_tags()))
    frames = []
    frame_count = int(dataset.get("NumberOfFrames") or 1)
    if not 0 < frame_count <= _MAX_FRAME_COUNT:
        raise ValueError(f"NumberOfFrames must be in [1, {_MAX_FRAME_COUNT}]; got {frame_count}.")
    for index in range(frame_count):
        position, orientation = _get_plane(dataset, index, frame_count)
        measures = get_frame_item(dataset, index, "PixelMeasuresSequence")
        spacing = _get_numbers(measures, "PixelSpacing", 2)
        spacing = spacing or _get_numbers(dataset, "ImagerPixelSpacing", 2)
        # Frames without positions need a series UID, and must be one per file, to form a series.
        series_id = dataset.get("SeriesInstanceUID") or ""
        joins_files = (series_id or position) if frame_count == 1 else (series_id and position)
        series_key = SeriesKey(
            str(dataset.get("PatientID") or "").strip(),
            str(dataset.get("StudyInstanceUID") or ""),
            series_id if joins_files else path,
            (dataset.Rows, dataset.Columns),
        )
        frame = DicomFrame(
            path,
            index,
            series_key,
            int((_get_numbers(dataset, "InstanceNumber", 1) or (0,))[0]),
            get_frame_dtype(dataset, index, options.is_mask),
            position,
            orientation,
            spacing if spacing and min(spacing) > 0 else (nan, nan),
            is_auxiliary,
            volume_elements,
        )
        frames.append(frame)
    if "MOSAIC" in image_type:
        return [_describe_tile(frames[0], tile) for tile in list_mosaic_tiles(dataset)]
    return frames


def _get_plane(dataset: Any, index: int, frame_count: int) -> tuple[Any, Any]:
    """Return a frame's position and orientation, each None if the file does not record it."""
    if "SliceVector" in dataset and dataset.get("DetectorInformationSequence"):
        # A nuclear medicine reconstruction has the first slice's plane (PS3.3 C.8.4.15).
        detector = dataset.DetectorInformationSequence[0]
        orientation = _get_orientation(detector)
        origin = _get_numbers(detector, "ImagePositionPatient", 3)
        step = _get_numbers(dataset, "SpacingBetweenSlices", 1)
        if not (orientation and origin and step):
            return None, orientation
        distance = step[0] * (np.ravel(dataset.SliceVector)[index] - 1)
        return tuple(origin + distance * np.cross(orientation[:3], orientation[3:])), orientation
    plane = get_frame_item(dataset, index, "PlanePositionSequence")
    has_own_position = frame_count == 1 or plane is not dataset
    position = _get_numbers(plane, "ImagePositionPatient", 3) if has_own_position else None
    return position, _get_orientation(get_frame_item(dataset, index, "PlaneOrientationSequence"))


@cache
def _get_volume_tags() -> list[Any]:
    tag = import_optional_dependency("pydicom.tag", "images")
    return [tag.Tag(keyword) for _, keyword in VOLUME_ATTRIBUTES + _ORDER_ATTRIBUTES]


def read_volume_keys(frames: list[DicomFrame]) -> Iterator[list[tuple[float, ...]]]:
    """Yield each frame's values of the attributes that order volumes; () for a missing one."""
    convert = import_optional_dependency("pydicom.dataelem", "images").convert_raw_data_element
    read_header = lru_cache(1)(partial(read_dataset, stop_before_pixels=True))
    for frame in frames:
        if frame.volume_elements is None:
            dataset = read_header(frame.path)
            values = [
                get_frame_item(dataset, frame.frame_index, group).get(keyword)
                for group, keyword in VOLUME_ATTRIBUTES + _ORDER_ATTRIBUTES
            ]
        else:
            found = {
                raw.tag: (convert(raw) if raw.is_raw else raw).value
                for raw in frame.volume_elements
            }
            values = list(map(found.get, _get_volume_tags()))
        yield list(map(_parse_numbers, values))


def _parse_numbers(value: Any) -> tuple[float, ...]:
    try:
        return tuple(np.array(value, float).ravel().tolist()) if value or value == 0 else ()
    except ValueError:  # such as a time with colons
        return ()


def _describe_tile(mosaic: DicomFrame, tile: MosaicTile) -> DicomFrame:
    series_key = mosaic.series_key._replace(frame_shape=tile.shape)
    return mosaic._replace(series_key=series_key, position=tile.position, window=tile.window)


def has_image_class(dataset: Any) -> bool:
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
    return cosines if cosines and _is_orthonormal(cosines) else None


@lru_cache(16)
def _is_orthonormal(cosines: tuple[float, ...]) -> bool:
    directions = np.reshape(cosines, (2, 3))
    return abs(directions @ directions.T - np.eye(2)).max() < 0.1
