"""The assembly of DICOM frames into volumes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from math import isclose, isnan, nan
from operator import attrgetter

import numpy as np

from ..._utils.types import Array
from .dicom import VOLUME_ATTRIBUTES, DicomFrame, SeriesKey, read_volume_keys
from .dicom_pixels import read_dicom_frames
from .scan import LPS_TO_RAS, ReadOptions, Scan, attribute_errors_to, select_volume

_POSITION_TOLERANCE = 0.02  # of a pixel
_ORIENTATION_TOLERANCE = 1e-2  # of a direction cosine
_SPACING_TOLERANCE = 1e-3  # relative
_SLICE_GAP_TOLERANCE = 0.25  # of the mean distance between slices
_GRID_TOLERANCE = 0.05  # of the mean distance between slices


def assemble_series(frames: Iterable[DicomFrame], options: ReadOptions) -> list[Scan]:
    """Return one scan for each set of frames with the same series, size, orientation, spacing."""
    stacks_by_key: dict[SeriesKey, list[list[DicomFrame]]] = defaultdict(list)
    for frame in frames:
        stacks = stacks_by_key[frame.series_key]
        candidates = stacks if frame.position else stacks[-1:]  # keeps the order of radiographs
        stack = next((stack for stack in candidates if _have_equal_axes(stack[0], frame)), None)
        if stack is None:
            stacks.append([frame])
        else:
            stack.append(frame)
    scans = []
    for stacks in stacks_by_key.values():
        for stack in stacks:
            with attribute_errors_to(stack[0].path):
                scans.append(_build_scan(stack, options))
    return scans


def _have_equal_axes(first: DicomFrame, second: DicomFrame) -> bool:
    for left, right in zip(first.spacing, second.spacing, strict=True):
        if not (isclose(left, right, rel_tol=_SPACING_TOLERANCE) or (isnan(left) and isnan(right))):
            return False
    if first.orientation is None or second.orientation is None:
        return first.orientation == second.orientation
    pairs = zip(first.orientation, second.orientation, strict=True)
    return all(abs(left - right) < _ORIENTATION_TOLERANCE for left, right in pairs)


def _build_scan(frames: list[DicomFrame], options: ReadOptions) -> Scan:
    frames = sorted(frames, key=attrgetter("instance_number"))
    first = frames[0]
    has_origin = first.orientation is not None and all(frame.position for frame in frames)
    affine = None
    frame_origins = None
    slice_gaps = np.zeros(0)
    is_reordered = False
    if not has_origin:
        select_volume(1, options)
    if first.orientation is not None:
        column_axis, row_axis = np.reshape(first.orientation, (2, 3))
        frame_axis = np.cross(column_axis, row_axis)
        frame_axis *= np.sign(frame_axis[np.argmax(abs(frame_axis))])  # left, posterior or superior
        origin = np.zeros(3)
        if has_origin:
            indices = _select_frames(frames, frame_axis, options)
            is_reordered = bool((np.diff(indices) < 0).any())
            frames = [frames[index]._replace(volume_elements=None) for index in indices]
            positions = np.array([frame.position for frame in frames])
            origin = positions[0]
            slice_gaps = np.diff(positions @ frame_axis)
        if slice_gaps.size:
            frame_axis = (positions[-1] - origin) / len(slice_gaps)
            deviations = positions - np.linspace(origin, positions[-1], len(positions))
            if abs(deviations).max() > _GRID_TOLERANCE * slice_gaps.mean():
                frame_origins = positions @ LPS_TO_RAS[:3, :3]
        row_spacing, column_spacing = np.nan_to_num(first.spacing, nan=1.0)
        columns = [frame_axis, row_axis * row_spacing, column_axis * column_spacing, origin]
        affine = LPS_TO_RAS @ np.vstack([np.transpose(columns), [0, 0, 0, 1]])
    slice_spacing = float(slice_gaps.mean()) if slice_gaps.size else nan
    paths = tuple(frame.path for frame in frames)
    return Scan(
        paths if len(set(paths)) > 1 else paths[:1],
        (len(frames), *first.series_key.frame_shape),
        np.result_type(*{frame.dtype for frame in frames}),
        partial(_read_frames, frames, options),
        affine,
        spacing=(slice_spacing, *first.spacing),
        has_positions=slice_gaps.size > 0,
        is_evenly_spaced=not (abs(slice_gaps / slice_spacing - 1) > _SLICE_GAP_TOLERANCE).any(),
        has_origin=has_origin,
        frame_origins=frame_origins,
        is_reordered=is_reordered,
        patient_id=first.series_key.patient_id,
    )


def _select_frames(frames: list[DicomFrame], normal: Array, options: ReadOptions) -> Array:
    """Return the indices of the selected volume's frames, sorted along `normal`."""
    heights = np.array([frame.position for frame in frames]) @ normal
    order = np.argsort(heights, kind="stable")
    tolerance = _POSITION_TOLERANCE * np.nan_to_num(frames[0].spacing[0], nan=1.0)
    locations = np.split(order, np.flatnonzero(np.diff(heights[order]) > tolerance) + 1)
    fewest, most = min(locations, key=len), max(locations, key=len)
    if len(fewest) < len(most):
        raise ValueError(
            f"its series has {len(most)} frames at the position {frames[most[0]].position} "
            f"({', '.join(frames[index].path.name for index in most[:5])}), but {len(fewest)} at "
            f"{frames[fewest[0]].position}. Remove the duplicate files, or add the missing ones."
        )
    volume = select_volume(len(most), options)
    return order if len(most) == 1 else _sort_volumes(frames, np.sort(locations))[:, volume]


def _sort_volumes(frames: list[DicomFrame], indices: Array) -> Array:
    """Sort each row of `indices`, the frames at one position, so that each column is a volume."""
    keys = read_volume_keys(frames)
    # The rank of each frame's value, for the attributes that all frames have, and 0 for others.
    ranks = np.array([_rank(values) * all(values) for values in zip(*keys, strict=True)])
    numbers = _rank([(frame.instance_number, frame.frame_index) for frame in frames])
    order = np.lexsort([numbers[indices], *ranks[::-1, indices]])
    indices = np.take_along_axis(indices, order, axis=1)
    steps = np.diff(ranks[:, indices])
    identifiers = ranks[: len(VOLUME_ATTRIBUTES), indices]
    identifiers = identifiers[np.diff(identifiers).any(axis=(1, 2))]
    # Where the attributes tie, instance numbers must run volume by volume, or slice by slice.
    is_determined = steps.any(axis=0).all() or (
        np.diff(numbers[indices]).all()
        and (_are_disjoint_ranges(numbers[indices]) or _are_disjoint_ranges(numbers[indices].T))
    )
    if not is_determined or np.diff(identifiers, axis=1).any():
        raise ValueError(
            "its series repeats every position, but neither time points, echoes nor instance "
            "numbers divide it into complete volumes. Remove the duplicate files, add the "
            "missing ones, or convert the series with dcm2niix."
        )
    return indices


def _rank(values: Sequence[tuple[float, ...]]) -> Array:
    ranks = {value: rank for rank, value in enumerate(sorted(set(values)))}
    return np.array([ranks[value] for value in values])


def _are_disjoint_ranges(rows: Array) -> bool:
    return bool((np.sort(rows.max(axis=1))[:-1] < np.sort(rows.min(axis=1))[1:]).all())


def _read_frames(
    frames: list[DicomFrame], options: ReadOptions, indices: Sequence[int]
) -> Iterator[Array]:
    for path, run in groupby((frames[index] for index in indices), attrgetter("path")):
        headers = list(run)
        with attribute_errors_to(path):
            decoded = read_dicom_frames(path, [header.frame_index for header in headers], options)
            for header, frame in zip(headers, decoded, strict=True):
                yield frame[header.window]
