"""Decoding of scans, slice by slice, into arrays that are allocated once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, batched
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from .._utils.parallel import WorkerPool, count_threads
from .._utils.types import Array
from .._utils.validation import (
    check_choice,
    check_integer,
    check_memory,
    check_number,
    check_shape,
)
from ._readers import Scan
from ._resizing import Resizer, make_resizer
from ._slicing import PLANE_AXIS_CODES, SliceView, orient_scan, select_slices

#: Admits 20,000 slices of 256×256 in any dtype.
DEFAULT_MAX_BYTES = 10 * 2**30
_BATCH_COUNT = 16


@dataclass
class LoadOptions:
    """The parameters that `load_images` and `load_image_folder` share, validated."""

    shape: tuple[int, ...] | None
    spacing: Any
    slices: Any
    plane: str
    volume: int | None
    max_bytes: float
    n_jobs: int | None
    verbose: int

    def __post_init__(self) -> None:
        if self.shape is not None:
            self.shape = check_shape(self.shape, "shape", (2,))
        if self.spacing is not None:
            values = [self.spacing] * 2 if np.ndim(self.spacing) == 0 else list(self.spacing)
            if len(values) != 2:
                raise ValueError(f"spacing must be one or two numbers; got {self.spacing!r}.")
            self.spacing = tuple(check_number(value, "spacing", 0, strict=True) for value in values)
        if self.volume is not None:
            check_integer(self.volume, "volume", 0)
        check_choice(self.plane, "plane", PLANE_AXIS_CODES)
        check_number(self.max_bytes, "max_bytes", 0, strict=True)
        count_threads(self.n_jobs)


class SliceStack(NamedTuple):
    """The decoded slices, and arrays that describe each of them."""

    images: Array
    masks: Array | None
    scan_indices: Array
    slice_indices: Array
    spacing: Array
    filenames: Array


class _ScanPlan(NamedTuple):
    view: SliceView
    mask_view: SliceView | None
    slice_indices: Sequence[int]
    resizer: Resizer
    drops_constant: bool


def stack_scans(
    scans: Sequence[Scan],
    options: LoadOptions,
    drop_constant: Sequence[bool],
    mask_views: Sequence[SliceView | None] | None = None,
) -> SliceStack:
    """Decode `scans`. `drop_constant` and `mask_views` have one element per scan."""
    plans = [
        _make_plan(scan, mask_views[index] if mask_views else None, drop_constant[index], options)
        for index, scan in enumerate(scans)
    ]
    slice_counts = [len(plan.slice_indices) for plan in plans]
    shape = (sum(slice_counts), *_get_common_shape(plans))
    dtypes = [_promote_dtypes(scans)]
    if mask_views:
        dtypes.append(_promote_dtypes([view.scan for view in mask_views if view]))
    outputs = _allocate_outputs(shape, dtypes, options.max_bytes)
    is_kept = _decode_scans(plans, outputs, options)
    kept_count = np.count_nonzero(is_kept)
    scan_indices = np.repeat(np.arange(len(plans)), slice_counts)[is_kept]
    slice_indices = [index for plan in plans for index in plan.slice_indices]
    filenames = [plan.view.get_path(index) for plan in plans for index in plan.slice_indices]
    return SliceStack(
        outputs[0][:kept_count],
        outputs[1][:kept_count] if mask_views else None,
        scan_indices,
        np.array(slice_indices)[is_kept],
        np.array([plan.resizer.spacing for plan in plans])[scan_indices],
        np.array(filenames)[is_kept],
    )


def _make_plan(
    scan: Scan, mask_view: SliceView | None, drop_constant: bool, options: LoadOptions
) -> _ScanPlan:
    view = orient_scan(scan, options.plane)
    resizer = make_resizer(view, options.shape, options.spacing)
    for height, width in view.shape[1:], resizer.output_shape:
        check_memory(
            8 * height * width,
            f"An image of shape {height, width} from {scan.path}",
            "Use smaller files, a smaller shape or a larger spacing.",
        )
    slice_indices = select_slices(view, options.slices, options.plane)
    return _ScanPlan(view, mask_view, slice_indices, resizer, drop_constant and scan.is_volume)


def _get_common_shape(plans: list[_ScanPlan]) -> tuple[int, ...]:
    first = plans[0]
    for plan in plans:
        if plan.resizer.output_shape != first.resizer.output_shape:
            raise ValueError(
                f"The images differ in size: {first.resizer.output_shape} in "
                f"{first.view.scan.path}, but {plan.resizer.output_shape} in "
                f"{plan.view.scan.path}. Pass shape=(height, width)."
            )
    return first.resizer.output_shape


def _promote_dtypes(scans: Sequence[Scan]) -> np.dtype:
    return np.result_type(*{scan.dtype for scan in scans} or {np.dtype(np.uint8)}).newbyteorder("=")


def _allocate_outputs(
    shape: tuple[int, ...], dtypes: list[np.dtype], max_bytes: float
) -> list[Array]:
    byte_count = np.prod(shape, dtype=float) * sum(dtype.itemsize for dtype in dtypes)
    limit = f"max_bytes ({max_bytes / 2**30:g} GiB)"
    if byte_count <= max_bytes:
        try:
            return [np.empty(shape, dtype) for dtype in dtypes]
        except MemoryError:
            limit = "this process can allocate"
    raise ValueError(
        f"{shape[0]:,} {dtypes[0]} images of shape {shape[1:]} would need about "
        f"{byte_count / 2**30:,.1f} GiB of memory, which is more than {limit}. Pass a smaller "
        "shape=(height, width) or fewer slices or, if the memory exists, a larger max_bytes."
    )


def _decode_scans(plans: list[_ScanPlan], outputs: list[Array], options: LoadOptions) -> Array:
    """Fill the leading rows of the images and masks, and return which slices are kept.

    Each batch is compacted before the next is decoded, so the rows that were allocated for
    omitted slices are never written, and occupy no physical memory.
    """
    offsets = [0, *accumulate(len(plan.slice_indices) for plan in plans)]
    is_kept = np.ones(offsets[-1], bool)
    omitted_count = 0

    def decode(index: int) -> None:
        start, stop = offsets[index : index + 2]
        rows = slice(start - omitted_count, stop - omitted_count)
        _decode_scan(plans[index], is_kept[start:stop], *(output[rows] for output in outputs))
        if options.verbose:
            with progress.get_lock():
                progress.update()

    with (
        WorkerPool(options.n_jobs) as pool,
        tqdm(total=len(plans), desc="Loading", disable=not options.verbose) as progress,
    ):
        batch_size = max(len(plans) // _BATCH_COUNT, 4 * count_threads(options.n_jobs))
        for batch in batched(range(len(plans)), batch_size):
            pool.run(decode, batch)
            is_batch_kept = is_kept[offsets[batch[0]] : offsets[batch[-1] + 1]]
            for output in outputs:
                _compact_rows(output[offsets[batch[0]] - omitted_count :], is_batch_kept)
            omitted_count += int(np.count_nonzero(~is_batch_kept))
    return is_kept


def _decode_scan(
    plan: _ScanPlan, is_kept: Array, images: Array, masks: Array | None = None
) -> None:
    """Write one scan's rows of `is_kept`, `images` and `masks`."""
    rows_by_slice = defaultdict(list)
    for row, slice_index in enumerate(plan.slice_indices):
        rows_by_slice[slice_index].append(row)
    for slice_index, pixels in plan.view.read_slices(plan.slice_indices):
        images[rows_by_slice[slice_index]] = plan.resizer.resize_image(pixels)
        if plan.drops_constant:
            is_kept[rows_by_slice[slice_index]] = pixels.min() != pixels.max()
    if plan.drops_constant and not is_kept.any():
        _check_is_ramp(plan.view)
        is_kept[:] = True
    if masks is not None:
        masks[:] = 0
        if plan.mask_view is not None:
            for slice_index, labels in plan.mask_view.read_slices(plan.slice_indices):
                masks[rows_by_slice[slice_index]] = plan.resizer.resize_mask(labels)


def _check_is_ramp(view: SliceView) -> None:
    """Raise unless the volume is a test pattern of constant slices with different values."""
    ranges = {(pixels.min(), pixels.max()) for _, pixels in view.read_slices(range(view.shape[0]))}
    if len(ranges) == 1 or any(low != high for low, high in ranges):
        raise ValueError(
            f"Every selected slice of {view.scan.path} is constant, so the scan would have no "
            "images. Change slices, remove the file, or pass drop_constant=False."
        )


def _compact_rows(array: Array, is_kept: Array) -> None:
    """Move the kept rows to the start of `array`, without a temporary copy of them."""
    if not is_kept.all():
        for destination, source in enumerate(np.flatnonzero(is_kept)):
            array[destination] = array[source]
