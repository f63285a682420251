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

#: Added to the code 0xRRGGBB of a mask's color, so that it equals no gray level.
_COLOR_LABEL_OFFSET = 2**24

LOSSY_MASK_MESSAGE = (
    "its compression can be lossy, which adds labels around a mask's regions. Threshold the mask, "
    "and save it as PNG."
)

#: Takes ascending, distinct frame indices, and yields one array for each.
FrameReader = Callable[[Sequence[int]], Iterator[Array]]


class ReadOptions(NamedTuple):
    """The `volume` parameter, whether a file holds labels, and whether frames are RGB."""

    volume: int | None = None
    is_mask: bool = False
    is_rgb: bool = False


@dataclass(frozen=True, slots=True)
class Scan:
    """The header of an image or volume, and a function that decodes its frames.

    Attributes
    ----------
    paths : tuple of Path
        The file, or one file per frame.
    shape : (frame_count, row_count, column_count)
        The size as stored.
    dtype : dtype
        The dtype of the frames. A mask's frames can be wider, if their labels require it.
    affine : ndarray of shape (4, 4) or None
        Maps (frame, row, column) to RAS coordinates. None if the orientation is unknown.
    spacing : (float, float, float)
        Millimetres along each stored axis; NaN if unknown.
    has_positions : bool
        False for frames without distinct positions, which cannot be resliced or reversed.
    is_evenly_spaced : bool
        False for a DICOM series with missing slices.
    has_origin : bool
        False if `affine` is a library's default, because the file records no position.
    frame_origins : ndarray of shape (frame_count, 3) or None
        The RAS coordinates of each frame's first pixel, if `affine` does not give them.
    is_reordered : bool
        True if the frames are sorted by position, against their instance numbers.
    is_raster : bool
        True if the samples have no unit, and the dtype's maximum is white.
    """

    paths: tuple[Path, ...]
    shape: tuple[int, int, int]
    dtype: np.dtype
    read_frames: FrameReader
    affine: Array | None = None
    spacing: tuple[float, ...] = (nan, nan, nan)
    has_positions: bool = False
    is_evenly_spaced: bool = True
    has_origin: bool = False
    frame_origins: Array | None = None
    is_reordered: bool = False
    is_raster: bool = False
    patient_id: str = ""

    @property
    def path(self) -> Path:
        """The first file."""
        return self.paths[0]

    @property
    def is_volume(self) -> bool:
        """Whether the scan has more than one slice."""
        return (min(self.shape) if self.has_positions else self.shape[0]) > 1

    def read_volume(self) -> Array:
        """Decode all frames into one array."""
        frames = self.read_frames(range(self.shape[0]))
        volume = np.empty(0)
        for index, frame in enumerate(frames):
            if index == 0:
                volume = np.empty((self.shape[0], *frame.shape), self.dtype.newbyteorder("="))
            volume = volume.astype(np.result_type(volume, frame), copy=False)
            volume[index] = frame
        return volume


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


def convert_color(pixels: Array, options: ReadOptions) -> Array:
    """Convert RGB or RGBA samples on the last axis to RGB, to labels, or to luma."""
    if options.is_rgb:
        return pixels[..., :3]
    if options.is_mask:
        return check_alpha(_convert_to_labels(pixels), pixels[..., 3:4], options)
    return _convert_to_luma(pixels)


def check_alpha(labels: Array, alpha: Array, options: ReadOptions) -> Array:
    """Return `labels`, unless they are a mask's and its last axis `alpha` marks another region."""
    is_informative = options.is_mask and alpha.size and (np.ptp(alpha) or not alpha.any())
    if is_informative and (alpha.any(axis=-1) != (labels != 0)).any():
        raise ValueError(
            "the alpha channel and the colors of this mask mark different regions. Save the one "
            "that is the mask as a gray PNG."
        )
    return labels


def _convert_to_labels(pixels: Array) -> Array:
    """Give each color a label that is the same in every file. A gray level is its own label."""
    red, green, blue = np.moveaxis(pixels[..., :3], -1, 0)
    is_gray = (red == green) & (red == blue)
    if is_gray.all():
        return red.copy()
    if pixels.dtype != np.uint8:
        raise ValueError(f"a color mask must have 8-bit samples; got dtype {pixels.dtype}.")
    codes = _COLOR_LABEL_OFFSET + (red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue)
    return np.where(is_gray, red, codes)


def _convert_to_luma(pixels: Array) -> Array:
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
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels


def get_upright_shape(height: int, width: int, orientation: int) -> tuple[int, int]:
    """Return the shape that `apply_exif_orientation` produces."""
    return (width, height) if orientation in (5, 6, 7, 8) else (height, width)
