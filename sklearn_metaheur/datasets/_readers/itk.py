"""NRRD and MetaImage volumes, through SimpleITK."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import prod
from pathlib import Path

import numpy as np

from ..._utils.optional_imports import import_optional_dependency
from ..._utils.types import Array
from ..._utils.validation import check_memory
from .scan import LPS_TO_RAS, ReadOptions, Scan, convert_to_luma, replace_non_finite, select_volume


def open_itk(path: Path, options: ReadOptions) -> list[Scan]:
    """Read the header of a volume. Components other than 8-bit RGB(A) count as volumes."""
    itk = import_optional_dependency("SimpleITK", "images")
    reader = itk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetImageIO(_get_io_name(path))
    reader.ReadImageInformation()
    dtype = itk.GetArrayFromImage(itk.Image([1, 1], reader.GetPixelID())).dtype
    if dtype.kind not in "iuf":
        raise ValueError(f"the voxels must be real numbers; got dtype {dtype}.")
    size = reader.GetSize()
    component_count = reader.GetNumberOfComponents()
    check_memory(
        prod(size) * component_count * dtype.itemsize, "The volume", "Split it into smaller files."
    )
    is_color = dtype == np.uint8 and component_count in (3, 4) and not options.is_mask
    volume = select_volume(prod(size[3:]) * (1 if is_color else component_count), options)
    column_count, row_count, frame_count = (*size, 1)[:3]
    shape = (frame_count, row_count, column_count)

    axis_count = min(len(size), 3)
    axes = np.reshape(reader.GetDirection(), (len(size), len(size))) * reader.GetSpacing()
    affine = np.eye(4)
    affine[:axis_count, :axis_count] = axes[:axis_count, :axis_count]
    affine[:axis_count, 3] = reader.GetOrigin()[:axis_count]
    affine = (LPS_TO_RAS @ affine)[:, [2, 1, 0, 3]]
    read_frames = partial(_read_frames, path, shape, volume, is_color)
    spacing = tuple(np.linalg.norm(affine[:3, :3], axis=0))
    return [Scan((path,), shape, dtype, read_frames, affine, spacing, has_positions=True)]


def _get_io_name(path: Path) -> str:
    return "NrrdImageIO" if path.suffix.lower() in (".nrrd", ".nhdr") else "MetaImageIO"


def _read_frames(
    path: Path, shape: tuple[int, int, int], volume: int, is_color: bool, indices: Sequence[int]
) -> Iterator[Array]:
    itk = import_optional_dependency("SimpleITK", "images")
    image = itk.ReadImage(str(path), imageIO=_get_io_name(path))
    component_count = image.GetNumberOfComponentsPerPixel()
    voxels = itk.GetArrayViewFromImage(image).reshape(-1, *shape, component_count)
    time_index, component_index = divmod(volume, 1 if is_color else component_count)
    for index in indices:
        samples = voxels[time_index, index]
        # The view is valid only while `image` exists, so each frame is a copy.
        frame = convert_to_luma(samples) if is_color else np.array(samples[..., component_index])
        yield replace_non_finite(frame)
