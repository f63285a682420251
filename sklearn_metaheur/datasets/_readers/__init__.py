"""Readers that return a `Scan` for each image, volume or DICOM series, without decoding it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from ..._utils.types import Array
from .._messages import warn_omitted
from .dicom import DicomFrame, has_image_class, read_frame_headers
from .dicom_pixels import read_dataset
from .dicom_segmentation import open_segmentation
from .dicom_series import assemble_series
from .formats import detect_format
from .itk import open_itk
from .nifti import open_nifti
from .overlay import overlay_masks
from .raster import open_raster
from .scan import FrameReader, ReadOptions, Scan, attribute_errors_to
from .tiff import open_tiff

__all__ = [
    "ImageFile",
    "ReadOptions",
    "Scan",
    "attribute_errors_to",
    "detect_format",
    "holds_images",
    "open_scans",
    "overlay_masks",
]

_OPENERS = {"raster": open_raster, "tiff": open_tiff, "nifti": open_nifti, "itk": open_itk}


class ImageFile(NamedTuple):
    """A file and its format.

    Only DICOM files with equal `series_scope` can form a series. A file that the caller listed
    is read even if it is derived data, such as a dose or a localizer.
    """

    path: Path
    file_format: str
    series_scope: Hashable
    is_listed: bool = False


def holds_images(file: ImageFile) -> bool:
    """Return False for a DICOM file whose header declares other data, such as a segmentation."""
    with attribute_errors_to(file.path):
        is_dicom = file.file_format == "dicom"
        return not is_dicom or has_image_class(read_dataset(file.path, stop_before_pixels=True))


def open_scans(files: Sequence[ImageFile], options: ReadOptions, verbose: int = 0) -> list[Scan]:
    """Read the headers of `files`. A DICOM series takes the index of its earliest file."""
    indexed_scans: list[tuple[int, Scan]] = []
    frames_by_scope: dict[Hashable, list[DicomFrame]] = defaultdict(list)
    file_indices = {}
    derived_paths = []
    progress = tqdm(files, "Reading headers") if verbose else files
    for index, (path, file_format, scope, is_listed) in enumerate(progress):
        with attribute_errors_to(path):
            if file_format == "unsupported":
                raise ValueError(
                    "the format is not supported. Convert the file to NIfTI (dcm2niix reads many "
                    "vendors' formats), NRRD, DICOM, TIFF or PNG, or move it out of the directory."
                )
            if file_format != "dicom":
                indexed_scans += [(index, scan) for scan in _OPENERS[file_format](path, options)]
                continue
            dataset = read_dataset(path, stop_before_pixels=True)
            is_required = is_listed or options.is_mask
            if options.is_mask and "SegmentationType" in dataset:
                indexed_scans.append((index, open_segmentation(path, dataset)))
            elif is_required or has_image_class(dataset):
                frames_by_scope[scope] += read_frame_headers(path, dataset, options, is_required)
                file_indices[scope, path] = index
            elif "Rows" in dataset:
                derived_paths.append(path)
    # Auxiliary images are skipped unless they are all that their patient has.
    patients_with_scans = {
        frame.series_key.patient_id
        for frames in frames_by_scope.values()
        for frame in frames
        if not frame.is_auxiliary
    }
    for scope, frames in frames_by_scope.items():
        scan_frames = []
        for frame in frames:
            if frame.is_auxiliary and frame.series_key.patient_id in patients_with_scans:
                derived_paths.append(frame.path)
            else:
                scan_frames.append(frame)
        for scan in assemble_series(scan_frames, options):
            indexed_scans.append((min(file_indices[scope, path] for path in scan.paths), scan))
    warn_omitted(derived_paths, "are localizers, screen captures, segmentations or derived maps")
    scans = [scan for _, scan in sorted(indexed_scans, key=itemgetter(0))]
    if options.is_rgb:
        return [replace(scan, read_frames=partial(_read_rgb, scan.read_frames)) for scan in scans]
    return scans


def _read_rgb(read_frames: FrameReader, indices: Sequence[int]) -> Iterator[Array]:
    """Give gray frames three equal components."""
    for frame in read_frames(indices):
        yield np.broadcast_to(np.atleast_3d(frame), (*frame.shape[:2], 3))
