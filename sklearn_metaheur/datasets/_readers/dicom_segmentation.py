"""DICOM Segmentations.

highdicom is only the tests' reference: it requires pyjpegls, which has no wheel for Python 3.14,
and its `get_volume` refuses unevenly spaced frames and overlapping segments.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import nan
from pathlib import Path
from typing import Any

import numpy as np

from ..._utils.types import Array
from .dicom_pixels import get_frame_item, read_dicom_frames
from .overlay import overlay_masks
from .scan import LPS_TO_RAS, ReadOptions, Scan


def open_segmentation(path: Path, dataset: Any) -> Scan:
    """Return a mask of segment numbers, with one frame for each distinct position."""
    frame_indices = range(int(dataset.get("NumberOfFrames") or 1))
    segments = [
        get_frame_item(dataset, index, "SegmentIdentificationSequence").get(
            "ReferencedSegmentNumber", 1
        )
        for index in frame_indices
    ]
    affine = None
    origins = None
    plane_indices = np.zeros(len(segments), int)
    if "ImagePositionPatient" in get_frame_item(dataset, 0, "PlanePositionSequence"):
        affines = LPS_TO_RAS @ [_compute_frame_affine(dataset, index) for index in frame_indices]
        affine = affines[0]
        if not np.allclose(affines[..., :3], affine[:, :3], atol=1e-3):
            raise ValueError("its frames differ in orientation or pixel spacing.")
        origins, plane_indices = np.unique(affines[:, :3, 3].round(3), axis=0, return_inverse=True)
    elif len(set(segments)) < len(segments):
        raise ValueError("it outlines several images, but records no positions for them.")
    shape = (int(plane_indices.max()) + 1, dataset.Rows, dataset.Columns)
    maximum = dataset.MaximumFractionalValue if dataset.SegmentationType == "FRACTIONAL" else 1
    is_label_map = dataset.SegmentationType == "LABELMAP"

    def convert_frame(frame: Array, segment: int) -> Array:
        if is_label_map:
            return frame
        if ((frame == 0) | (frame == maximum)).all():
            return (frame != 0) * np.min_scalar_type(segment).type(segment)
        if len(set(segments)) > 1:
            raise ValueError("the fractions of several segments do not fit in one mask.")
        return frame / np.float32(maximum)

    def read_frames(indices: Sequence[int]) -> Iterator[Array]:
        order = np.argsort(segments, kind="stable").tolist()
        frames = zip(order, read_dicom_frames(path, order, ReadOptions(is_mask=True)), strict=True)
        masks = (
            ((plane_indices[index], convert_frame(frame, segment)) for index, frame in run)
            for segment, run in groupby(frames, lambda item: segments[item[0]])
        )
        labels = overlay_masks(shape, masks)
        return (labels[index] for index in indices)

    measures = get_frame_item(dataset, 0, "PixelMeasuresSequence")
    return Scan(
        (path,),
        shape,
        np.dtype(np.uint8),
        read_frames,
        affine,
        spacing=(abs(float(measures.get("SpacingBetweenSlices") or nan)), nan, nan),
        has_origin=affine is not None,
        frame_origins=origins,
    )


def _compute_frame_affine(dataset: Any, index: int) -> Array:
    """Return the matrix from (distance from the frame, row, column) to LPS coordinates."""
    cosines = get_frame_item(dataset, index, "PlaneOrientationSequence").ImageOrientationPatient
    measures = get_frame_item(dataset, index, "PixelMeasuresSequence")
    row_spacing, column_spacing = measures.PixelSpacing
    position = get_frame_item(dataset, index, "PlanePositionSequence").ImagePositionPatient
    column_axis, row_axis = np.array(cosines, float).reshape(2, 3)
    normal = np.cross(column_axis, row_axis)
    columns = normal, row_axis * row_spacing, column_axis * column_spacing, position
    return np.vstack([np.array(columns, float).T, [0, 0, 0, 1]])
