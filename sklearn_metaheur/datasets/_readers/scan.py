"""The record that every reader returns, and the conversions that the readers share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array

#: Converts the patient coordinates of DICOM and ITK (LPS) to those of NIfTI (RAS).
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])

_LUMA_WEIGHTS = np.array([19595, 38470, 7471])  # ITU-R 601 in 16 bits, as in Pillow

#: Takes ascending, distinct frame indices, and yields one 2-D array for each.
FrameReader = Callable[[Sequence[int]], Iterator[Array]]


class ReadOptions(NamedTuple):
    """The `volume` parameter, and whether a file holds labels instead of intensities."""

    volume: int | None = None
    is_mask: bool = False


@dataclass(frozen=True, slots=True)
class Scan:
    """The header of an image or volume, and a function that decodes its frames.

    Attributes
    ----------
    paths : tuple of Path
        The file, or one file per frame.
    shape : (frame_count, row_count, column_count)
        The size as stored.
    affine : ndarray of shape (4, 4) or None
        Maps (frame, row, column) to RAS coordinates. None if the orientation is unknown.
    spacing : (float, float, float)
        Millimetres along each stored axis; NaN if unknown.
    has_positions : bool
        False for frames without distinct positions, which cannot be resliced or reversed.
    is_evenly_spaced : bool
        False for a DICOM series with missing slices.
    frame_origins : ndarray of shape (frame_count, 3) or None
        For a DICOM Segmentation, the RAS coordinates of each frame's first pixel.
    """

    paths: tuple[Path, ...]
    shape: tuple[int, int, int]
    dtype: np.dtype
    read_frames: FrameReader
    affine: Array | None = None
    spacing: tuple[float, ...] = (nan, nan, nan)
    has_positions: bool = False
    is_evenly_spaced: bool = True
    frame_origins: Array | None = None
    patient_id: str = ""
    study_id: str = ""

    @property
    def path(self) -> Path:
        """The first file."""
        return self.paths[0]

    @property
    def is_volume(self) -> bool:
        """Whether the scan has more than one slice."""
        return (min(self.shape) if self.has_positions else self.shape[0]) > 1


class UnreadableFileError(ValueError):
    """A file that looks like a scan could not be read."""


@contextmanager
def attribute_errors_to(path: Path) -> Iterator[None]:
    """Convert any decoder's exception to a ValueError that names `path`."""
    try:
        yield
    except (ImportError, MemoryError, UnreadableFileError):
        raise
    except Exception as error:
        path.stat()  # a missing file is a FileNotFoundError, whichever library looked for it
        raise UnreadableFileError(f"Cannot read {path}: {error}") from error


def select_volume(volume_count: int, options: ReadOptions) -> int:
    """Return the index along the fourth dimension. A 3-D mask applies to every volume."""
    if volume_count == 1 and (options.volume is None or options.is_mask):
        return 0
    if options.volume is None or options.volume >= volume_count:
        raise ValueError(
            f"volume must be an integer in [0, {volume_count - 1}] for a scan with "
            f"{volume_count} volume(s); got {options.volume}. "
            f"Pass one of volume=0 to {volume_count - 1}."
        )
    return options.volume


def convert_to_luma(pixels: Array) -> Array:
    """Convert RGB or RGBA samples on the last axis to luma, in the same dtype."""
    weighted_sum = pixels[..., :3] @ _LUMA_WEIGHTS
    if pixels.dtype.kind == "f":
        return (weighted_sum / 2**16).astype(pixels.dtype)
    return ((weighted_sum + 2**15) // 2**16).astype(pixels.dtype)


def replace_non_finite(voxels: Array) -> Array:
    """Replace NaN and infinity with 0, as the NIfTI reference library does."""
    return np.where(np.isfinite(voxels), voxels, 0) if voxels.dtype.kind == "f" else voxels


def apply_exif_orientation(pixels: Array, orientation: int) -> Array:
    """Transpose and flip `pixels` as an EXIF or TIFF Orientation value from 1 to 8 specifies."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.T
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels


def get_upright_shape(height: int, width: int, orientation: int) -> tuple[int, int]:
    """Return the shape that `apply_exif_orientation` produces."""
    return (width, height) if orientation in (5, 6, 7, 8) else (height, width)
