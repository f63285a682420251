"""Readers that return a `Scan` for each image, volume or DICOM series, without decoding it."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from tqdm.auto import tqdm

from .dicom import DicomFrame, assemble_series, read_frame_headers
from .formats import detect_format
from .itk import open_itk
from .nifti import open_nifti
from .raster import open_raster
from .scan import ReadOptions, Scan, attribute_errors_to
from .tiff import open_tiff

__all__ = ["ImageFile", "ReadOptions", "Scan", "attribute_errors_to", "detect_format", "open_scans"]

_OPENERS = {"raster": open_raster, "tiff": open_tiff, "nifti": open_nifti, "itk": open_itk}


class ImageFile(NamedTuple):
    """A file and its format. Only DICOM files with equal `series_scope` can form a series."""

    path: Path
    file_format: str
    series_scope: Hashable


def open_scans(
    files: Sequence[ImageFile], options: ReadOptions, *, skip_derived: bool, verbose: int = 0
) -> list[Scan]:
    """Read the headers of `files`. A DICOM series takes the index of its earliest file."""
    indexed_scans: list[tuple[int, Scan]] = []
    frames_by_scope: dict[Hashable, list[DicomFrame]] = defaultdict(list)
    file_indices = {}
    progress = tqdm(files, "Reading headers") if verbose else files
    for index, (path, file_format, scope) in enumerate(progress):
        with attribute_errors_to(path):
            if file_format == "unsupported":
                raise ValueError(
                    "the format is not supported. Convert the file to NIfTI, NRRD, DICOM, TIFF "
                    "or PNG, or move it out of the directory."
                )
            if file_format == "dicom":
                frames_by_scope[scope] += read_frame_headers(path, options, skip_derived)
                file_indices[scope, path] = index
            else:
                indexed_scans += [(index, scan) for scan in _OPENERS[file_format](path, options)]
    # Auxiliary images are skipped unless they are all that their patient has.
    patients_with_scans = {
        frame.series_key.patient_id
        for frames in frames_by_scope.values()
        for frame in frames
        if not frame.is_auxiliary
    }
    for scope, frames in frames_by_scope.items():
        scan_frames = [
            frame
            for frame in frames
            if not (frame.is_auxiliary and frame.series_key.patient_id in patients_with_scans)
        ]
        for scan in assemble_series(scan_frames, options):
            indexed_scans.append((min(file_indices[scope, path] for path in scan.paths), scan))
    return [scan for _, scan in sorted(indexed_scans, key=itemgetter(0))]
