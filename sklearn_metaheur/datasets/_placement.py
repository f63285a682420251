"""Placement of a mask, or of a further channel, on the voxels of a scan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from .._utils.optional_imports import import_optional_dependency
from .._utils.types import Array
from .._utils.validation import check_memory
from ._readers import Scan
from ._slicing import SliceView, orient_scan

_GRID_TOLERANCE = 0.1  # of a voxel
# Decides for voxels that are exactly between two others, whatever the headers' rounding errors.
_TIE_OFFSET = 1e-4
_UNIT_CORNERS = np.array(list(product((0, 1), repeat=3)))


def place_scan(source: Scan, view: SliceView, plane: str, is_mask: bool) -> SliceView:
    """Return a view of `source` whose voxels are those of `view`, or raise a ValueError."""
    target = view.scan
    if source.affine is None or target.affine is None:
        if source.shape != target.shape:
            problem = f"its shape is {source.shape} instead of {target.shape}"
            raise _make_error(source, target, f"{problem}, and one of them records no position")
        if source.is_reordered or target.is_reordered:
            raise _make_error(source, target, "only one of them records the order of its slices")
        return view._replace(scan=source)
    if source.frame_origins is None:
        source_view = orient_scan(source, plane)
        if source_view.shape == view.shape and _are_close(
            _compute_corners(source_view), _compute_corners(view), target
        ):
            return source_view
    elif (
        target.frame_origins is not None
        and source.shape == target.shape
        and np.allclose(source.affine, target.affine, atol=1e-3)
        and _are_close(source.frame_origins, target.frame_origins, target)
    ):
        return view._replace(scan=source)
    _check_positions(source, target, is_mask)

    def read_frames(indices: Sequence[int]) -> Iterator[Array]:
        voxels = _resample(source, target, is_mask)
        return (voxels[index] for index in indices)

    return view._replace(
        scan=replace(target, paths=source.paths[:1], dtype=source.dtype, read_frames=read_frames)
    )


def _make_error(source: Scan, target: Scan, problem: str) -> ValueError:
    return ValueError(
        f"{source.path} cannot be placed on the voxel grid of {target.path}: {problem}. Save it "
        "on that grid, with the same header."
    )


def _compute_corners(view: SliceView) -> Array:
    """Return the patient coordinates of the view's eight corner voxels."""
    indices = np.ones((8, 4))
    indices[:, view.axes] = (_UNIT_CORNERS ^ np.less(view.steps, 0)) * np.subtract(view.shape, 1)
    return indices @ np.asarray(view.scan.affine)[:3].T


def _get_voxel_sizes(scan: Scan) -> Array:
    return np.linalg.norm(np.asarray(scan.affine)[:3, :3], axis=0)


def _are_close(first: Array, second: Array, scan: Scan) -> bool:
    return abs(first - second).max() < _GRID_TOLERANCE * _get_voxel_sizes(scan).min()


def _check_positions(source: Scan, target: Scan, is_mask: bool) -> None:
    """Raise if two different grids may stand for the same voxels, or a channel has gaps."""
    has_equal_size = sorted(source.shape) == sorted(target.shape)
    for scan, other in (source, target), (target, source):
        affine = np.asarray(scan.affine)
        # An array that is saved without its header gets a zero origin and unrotated axes.
        is_default = scan.frame_origins is None and np.count_nonzero(affine[:3]) == 3
        is_identity = (_get_voxel_sizes(scan) == 1).all()
        shares_origin = (
            abs(np.asarray(other.affine)[:3, 3]) <= _get_voxel_sizes(other).max()
        ).all()
        if not scan.has_origin or (
            is_default
            and (has_equal_size or (scan is source and is_identity and not shares_origin))
        ):
            raise _make_error(source, target, f"{scan.path.name} has a default header")
    if has_equal_size and source.frame_origins is None and target.frame_origins is not None:
        problem = "it has one slice for each of the unevenly spaced slices, but at other positions"
        raise _make_error(source, target, problem)
    if not is_mask:
        center = np.asarray(target.affine) @ [*np.subtract(target.shape, 1) / 2, 1]
        index = np.linalg.solve(np.asarray(source.affine), center)[:3]
        if source.frame_origins is not None:
            raise _make_error(source, target, "its slices are unevenly spaced")
        if (index < -0.5).any() or (index + 0.5 > source.shape).any():
            raise _make_error(source, target, "it does not cover that scan's center")
    for scan in source, target:
        check_memory(8 * np.prod(scan.shape, dtype=float), f"Resampling {scan.path}", "Crop it.")


def _resample(source: Scan, target: Scan, is_mask: bool) -> Array:
    """Return `source` at the target's voxels: its nearest label, or its interpolated value."""
    voxels = source.read_volume()
    background = 0 if is_mask else voxels.min()
    output = np.full(target.shape, background, voxels.dtype)
    affine = np.array(source.affine)
    if source.frame_origins is None:
        _paste_block(voxels, affine, output, target, is_mask)
    else:
        # Each frame is a block as thick as the slice spacing. Without one, it must lie on a slice.
        normal = np.cross(affine[:3, 1], affine[:3, 2])
        normal /= np.linalg.norm(normal)
        gaps = np.diff(np.unique((source.frame_origins @ normal).round(2)))
        thickness = gaps.min(initial=source.spacing[0]) if source.spacing[0] > 0 else np.nan
        needs_slice = np.isnan(thickness) or target.frame_origins is not None
        steps = abs(normal @ np.asarray(target.affine)[:3, :3])
        if needs_slice:
            thickness = 2 * _GRID_TOLERANCE * steps.max()
            if np.sort(steps * target.shape)[1] > thickness:
                raise _make_error(source, target, "its frames are oblique to the slices")
        affine[:3, 0] = thickness * normal
        for frame, origin in zip(voxels, source.frame_origins, strict=True):
            affine[:3, 3] = origin
            is_lost = frame.any() and not _paste_block(frame[None], affine, output, target, is_mask)
            if is_lost and needs_slice:
                raise _make_error(source, target, "a frame is at the position of no slice")
    if is_mask and voxels.any() and not output.any():
        raise _make_error(source, target, "its labels contain no voxel of that scan")
    return output


def _paste_block(voxels: Array, affine: Array, output: Array, target: Scan, is_mask: bool) -> bool:
    """Resample a regular block into its bounding box in `output`. Return False if that is empty."""
    itk = import_optional_dependency("SimpleITK", "images")
    to_target = np.linalg.inv(np.asarray(target.affine))
    to_block = np.linalg.inv(to_target @ affine)
    corners = np.column_stack([_UNIT_CORNERS * voxels.shape - 0.5, np.ones(8)])
    corners = (corners @ (to_target @ affine).T)[:, :3]
    # The target is one regular part or, if its slices are unevenly spaced, one part per slice.
    parts: Any = output[None]
    offsets = np.zeros((1, 3))
    if target.frame_origins is not None:
        parts = output[:, None]
        offsets = target.frame_origins @ to_target[:3, :3].T + to_target[:3, 3]
    starts = np.ceil(corners.min(axis=0) - offsets - 1e-2).clip(0).astype(int)
    stops = np.floor(corners.max(axis=0) - offsets + 1.01).clip(0, parts.shape[1:]).astype(int)
    part_indices = np.flatnonzero((starts < stops).all(axis=1))
    image = itk.GetImageFromArray(voxels)
    for index in part_indices:
        box = parts[index][tuple(map(slice, starts[index], stops[index]))]
        shift = to_block[:3] @ [*starts[index] + offsets[index], 1] + is_mask * _TIE_OFFSET
        transform = itk.AffineTransform(to_block[2::-1, 2::-1].ravel(), shift[::-1])
        resampled = itk.Resample(
            image,
            box.shape[::-1],
            transform,
            itk.sitkNearestNeighbor if is_mask else itk.sitkLinear,
            defaultPixelValue=0 if is_mask else np.nan,
            outputPixelType=image.GetPixelID() if is_mask else itk.sitkFloat64,
        )
        values = itk.GetArrayViewFromImage(resampled)
        if not is_mask and output.dtype.kind != "f":
            values = np.rint(values)
        is_inside = values != 0 if is_mask else ~np.isnan(values)
        box[is_inside] = values[is_inside]
    return len(part_indices) > 0
