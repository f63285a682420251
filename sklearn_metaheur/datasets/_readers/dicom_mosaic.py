"""Siemens mosaics, which store the slices of a volume as the tiles of one DICOM frame."""

import warnings
from typing import Any, NamedTuple

from ..._utils.optional_imports import import_optional_dependency


class MosaicTile(NamedTuple):
    """A slice's rows and columns in the frame, and the LPS position of its first pixel."""

    window: tuple[slice, slice]
    shape: tuple[int, int]
    position: tuple[float, ...]


def list_mosaic_tiles(dataset: Any) -> list[MosaicTile]:
    """Locate the slices from the private CSA header, which nibabel parses."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "experimental"
        wrappers = import_optional_dependency("nibabel.nicom.dicomwrappers", "images")
    mosaic = wrappers.wrapper_from_data(dataset)
    if not mosaic.is_mosaic:
        raise ValueError(
            "it is a Siemens mosaic without the private CSA header that locates its slices. "
            "Convert the series to NIfTI with dcm2niix."
        )
    height, width, slice_count = mosaic.image_shape
    grid_size = mosaic.mosaic_size
    if (height * grid_size, width * grid_size) != (dataset.Rows, dataset.Columns):
        raise ValueError(
            f"it is a Siemens mosaic of shape {dataset.Rows, dataset.Columns}, which is not "
            f"divisible into {grid_size}×{grid_size} slices."
        )
    affine = mosaic.affine
    tiles = []
    for index in range(slice_count):
        top = index // grid_size * height
        left = index % grid_size * width
        window = slice(top, top + height), slice(left, left + width)
        position = affine[:3] @ [0, 0, index, 1]
        tiles.append(MosaicTile(window, (height, width), tuple(position.tolist())))
    return tiles
