"""NIfTI, Analyze and MGH volumes, through nibabel."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import nan, prod
from pathlib import Path
from typing import Any

import numpy as np

from ..._utils.optional_imports import import_optional_dependency
from ..._utils.types import Array
from .scan import ReadOptions, Scan, replace_non_finite, select_volume

_MILLIMETRES_PER_UNIT_CODE = {1: 1000.0, 3: 0.001}  # metres and microns in xyzt_units


def open_nifti(path: Path, options: ReadOptions) -> list[Scan]:
    """Read the header of a volume."""
    image = _load_image(path)
    dtype = image.get_data_dtype()
    if dtype.kind not in "iuf":
        raise ValueError(f"the voxels must be real numbers; got dtype {dtype}.")
    if (image.dataobj.slope, image.dataobj.inter) != (1, 0):
        dtype = np.dtype(np.uint8 if options.is_mask else np.float64)
    extra_shape = image.shape[3:]
    volume = select_volume(prod(extra_shape), options)
    extra_indices = tuple(map(int, np.unravel_index(volume, extra_shape))) if extra_shape else ()
    column_count, row_count, frame_count = map(int, (*image.shape, 1, 1)[:3])
    affine = _get_affine(image, frame_count)[:, [2, 1, 0, 3]]
    unit_code = int(image.header.get("xyzt_units", 0)) % 8
    affine[:3] *= _MILLIMETRES_PER_UNIT_CODE.get(unit_code, 1.0)
    spacing = tuple(np.linalg.norm(affine[:3, :3], axis=0))
    # Without a transform, nibabel centers the voxel sizes, which are 1 unless they were set.
    has_origin = not np.array_equal(image.affine, image.header.get_base_affine()) or any(
        image.header.get(name, 0) for name in ("sform_code", "qform_code", "goodRASFlag")
    )
    has_spacing = has_origin or unit_code or spacing != (1, 1, 1)
    scan = Scan(
        (path,),
        (frame_count, row_count, column_count),
        dtype,
        partial(_read_frames, path, extra_indices, options.is_mask),
        affine,
        spacing if has_spacing else (nan, nan, nan),
        has_positions=True,
        has_origin=has_origin,
    )
    return [scan]


def _load_image(path: Path) -> Any:
    # One open file lets consecutive frames continue a gzip stream instead of restarting it.
    nibabel = import_optional_dependency("nibabel", "images")
    return nibabel.load(path, mmap=False, keep_file_open=True)


def _get_affine(image: Any, frame_count: int) -> Array:
    """Return the first invertible transform of the sform, the qform and the voxel sizes."""
    for candidate in _iter_affines(image):
        affine = np.array(candidate, float)
        if frame_count == 1 and not affine[:3, 2].any():  # a 2-D file needs no third axis
            affine[:3, 2] = np.cross(affine[:3, 0], affine[:3, 1])
        if np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3:
            return affine
    raise ValueError("neither the sform nor the qform is an invertible affine.")


def _iter_affines(image: Any) -> Iterator[Array]:
    yield image.affine
    if image.header.get("qform_code", 0):
        yield image.header.get_qform()
    yield image.header.get_base_affine()


def _read_frames(
    path: Path, extra_indices: tuple[int, ...], is_mask: bool, indices: Sequence[int]
) -> Iterator[Array]:
    voxels = _load_image(path).dataobj
    for index in indices:
        frame = voxels[:, :, index, *extra_indices] if voxels.ndim > 2 else voxels[...]
        frame = replace_non_finite(np.atleast_2d(frame.T))
        is_scaled = (voxels.slope, voxels.inter) != (1, 0)
        yield _round_labels(frame, abs(voxels.slope)) if is_mask and is_scaled else frame


def _round_labels(values: Array, step: float) -> Array:
    """Restore the integers that were quantized to multiples of `step`, which is a float32."""
    labels = np.rint(values)
    is_integral = np.isclose(values, labels, rtol=1e-6, atol=0.51 * step)
    return labels.astype(np.int32) if is_integral.all() else values
