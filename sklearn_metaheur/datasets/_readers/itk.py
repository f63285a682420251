"""NRRD and MetaImage volumes, through SimpleITK."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from math import nan, prod
from pathlib import Path
from typing import Any

import numpy as np

from ..._utils.optional_imports import import_optional_dependency
from ..._utils.types import Array
from ..._utils.validation import check_memory
from .scan import LPS_TO_RAS, ReadOptions, Scan, convert_color, replace_non_finite, select_volume

_SPACING_FIELDS = {"spacedirections", "spacings", "elementspacing", "elementsize"}
_POSITION_FIELDS = {"spacedirections", "spaceorigin", "offset", "origin", "position"}
_MILLIMETERS_PER_UNIT = {
    **dict.fromkeys(["m", "meter", "metre"], 1e3),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 10.0),
    **dict.fromkeys(["", "mm", "millimeter", "millimetre"], 1.0),
    **dict.fromkeys(["um", "µm", "μm", "micron", "micrometer", "micrometre"], 1e-3),
    **dict.fromkeys(["nm", "nanometer", "nanometre"], 1e-6),
}


def open_itk(path: Path, options: ReadOptions) -> list[Scan]:
    """Read the header of a volume. Components that are not colors count as volumes."""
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
    fields = _read_header_fields(path)
    kinds = fields.get("kinds", "vector").lower()
    # ITK writes RGB as an 8-bit vector, as it does three volumes, which `volume` selects from.
    is_rgb_vector = "vector" in kinds and dtype == np.uint8
    is_color = component_count in (3, 4) and (
        "color" in kinds or (is_rgb_vector and not options.is_mask and options.volume is None)
    )
    volume = select_volume(prod(size[3:]) * (1 if is_color else component_count), options)
    column_count, row_count, frame_count = (*size, 1)[:3]
    shape = (frame_count, row_count, column_count)

    axis_count = min(len(size), 3)
    axes = np.reshape(reader.GetDirection(), (len(size), len(size))) * reader.GetSpacing()
    affine = np.eye(4)
    affine[:axis_count, :axis_count] = axes[:axis_count, :axis_count]
    affine[:axis_count, 3] = reader.GetOrigin()[:axis_count]
    units = _get_units(reader, fields, axis_count)
    if "spaceunits" in fields:
        affine[:axis_count] *= np.nan_to_num(units, nan=1.0)[:, None]
    else:
        affine[:3, :axis_count] *= np.nan_to_num(units, nan=1.0)
    affine = (LPS_TO_RAS @ affine)[:, [2, 1, 0, 3]]
    has_spacing = fields.keys() & _SPACING_FIELDS and not np.isnan(units).any()
    scan = Scan(
        (path,),
        shape,
        dtype,
        partial(_read_frames, path, shape, volume, options if is_color else None),
        affine,
        tuple(np.linalg.norm(affine[:3, :3], axis=0)) if has_spacing else (nan, nan, nan),
        has_positions=True,
        has_origin=bool(fields.keys() & _POSITION_FIELDS),
    )
    return [scan]


def _read_header_fields(path: Path) -> dict[str, str]:
    """Return the text header. ITK omits "space units", and hides which fields are absent."""
    with path.open("rb") as file:
        lines = takewhile(lambda line: line.strip() and b"ElementDataFile" not in line, file)
        pairs = [re.split("[:=]", line.decode(errors="replace"), maxsplit=1) for line in lines]
    return {pair[0].replace(" ", "").lower(): pair[-1].strip() for pair in pairs}


def _get_units(reader: Any, fields: dict[str, str], axis_count: int) -> Array:
    """Return the millimeters per unit of each spatial axis; NaN for a unit that is no length."""
    names = re.findall(r'"(.*?)"', fields.get("spaceunits", "")) or [
        reader.GetMetaData(key) if reader.HasMetaDataKey(key := f"NRRD_units[{axis}]") else ""
        for axis in range(axis_count)
    ]
    return np.array(
        [_MILLIMETERS_PER_UNIT.get(name.lower().removesuffix("s") or name, nan) for name in names]
    )[:axis_count]


def _get_io_name(path: Path) -> str:
    return "NrrdImageIO" if path.suffix.lower() in (".nrrd", ".nhdr") else "MetaImageIO"


def _read_frames(
    path: Path,
    shape: tuple[int, int, int],
    volume: int,
    color_options: ReadOptions | None,
    indices: Sequence[int],
) -> Iterator[Array]:
    itk = import_optional_dependency("SimpleITK", "images")
    image = itk.ReadImage(str(path), imageIO=_get_io_name(path))
    component_count = image.GetNumberOfComponentsPerPixel()
    voxels = itk.GetArrayViewFromImage(image).reshape(-1, *shape, component_count)
    time_index, component_index = divmod(volume, 1 if color_options else component_count)
    for index in indices:
        samples = voxels[time_index, index]
        if color_options:
            frame = convert_color(samples, color_options)
        else:
            frame = samples[..., component_index]
        yield replace_non_finite(np.array(frame))  # the view is valid only while `image` exists
