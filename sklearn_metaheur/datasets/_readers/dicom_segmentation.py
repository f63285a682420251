"""DICOM Segmentations, whose frames highdicom locates.

`highdicom.seg.Segmentation.get_volume` is not used: it refuses unevenly spaced frames and
overlapping segments.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from math import nan
from pathlib import Path
from typing import Any

import numpy as np

from ..._utils.optional_imports import import_optional_dependency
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
        spatial = import_optional_dependency("highdicom.spatial", "images")
        dataset.setdefault("FrameOfReferenceUID", "")  # highdicom requires it, but reads no value
        locate = partial(spatial.PixelToReferenceTransformer.for_image, dataset)
        affines = LPS_TO_RAS @ [
            locate(index + 1).affine[:, [2, 1, 0, 3]] for index in frame_indices
        ]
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
