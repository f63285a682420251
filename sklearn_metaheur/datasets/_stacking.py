"""Decoding of scans, slice by slice, into arrays that are allocated once."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, batched, compress
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from tqdm.auto import tqdm

from .._utils.parallel import WorkerPool, count_threads
from .._utils.types import Array
from .._utils.validation import (
    check_choice,
    check_flag,
    check_integer,
    check_memory,
    check_number,
    check_shape,
)
from ._readers import Scan
from ._resizing import Resizer, make_resizer
from ._slicing import PLANE_AXIS_CODES, SliceView, select_slices

#: Admits 20,000 slices of 256×256 in any dtype.
DEFAULT_MAX_BYTES = 10 * 2**30
_BATCH_COUNT = 16
_GAIN_FROM_8_TO_16_BITS = np.uint16(257)


@dataclass
class LoadOptions:
    """The parameters that the loaders share, validated."""

    shape: tuple[int, ...] | None
    spacing: Any
    slices: Any
    plane: str
    volume: int | None
    channels: Any
    allow_missing_masks: bool
    max_bytes: float
    n_jobs: int | None
    verbose: int
    is_rgb: bool = False
    channel_names: tuple[str, ...] = ()

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any]) -> Self:
        """Select the shared parameters from all arguments of a loader."""
        return cls(**{name: arguments[name] for name in cls.__match_args__ if name in arguments})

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
        check_flag(self.allow_missing_masks, "allow_missing_masks")
        count_threads(self.n_jobs)
        self.is_rgb = isinstance(self.channels, str) and self.channels == "rgb"
        if not (self.is_rgb or self.channels is None):
            names = tuple(map(str, self.channels)) if np.ndim(self.channels) == 1 else ()
            if not names or len(set(names)) < len(names):
                raise ValueError(
                    "channels must be 'rgb' or a list of distinct names, such as ['t1', 'flair']; "
                    f"got {self.channels!r}."
                )
            self.channel_names = names


class Sample(NamedTuple):
    """A scan's channels and its mask, on one grid, and whether to omit its constant slices."""

    views: tuple[SliceView, ...]
    mask_view: SliceView | None
    drops_constant: bool
    omitted_paths: Collection[Path]  # the unlabeled files of a labeled series


class SliceStack(NamedTuple):
    """The decoded slices, and arrays that describe each of them."""

    images: Array
    masks: Array | None
    sample_indices: Array
    slice_indices: Array
    spacing: Array
    paths: list[Path]


class _ScanPlan(NamedTuple):
    sample: Sample
    slice_indices: Sequence[int]
    resizer: Resizer

    @property
    def view(self) -> SliceView:
        return self.sample.views[0]

    def map_slices_to_rows(self, is_kept: Array) -> dict[int, list[int]]:
        """Return the output rows of each kept slice, which `slices` can select repeatedly."""
        rows_by_slice = defaultdict(list)
        for row, slice_index in enumerate(compress(self.slice_indices, is_kept)):
            rows_by_slice[slice_index].append(row)
        return rows_by_slice


def stack_samples(samples: Sequence[Sample], options: LoadOptions, has_masks: bool) -> SliceStack:
    """Decode the selected slices of `samples`."""
    plans = [_make_plan(sample, options) for sample in samples]
    offsets = [0, *accumulate(len(plan.slice_indices) for plan in plans)]
    shape = (offsets[-1], *_get_common_shape(plans))
    channel_count = 3 if options.is_rgb else len(options.channel_names)
    scans = [view.scan for sample in samples for view in sample.views]
    mask_dtype = _promote_dtypes([sample.mask_view.scan for sample in samples if sample.mask_view])
    images = _allocate_output(
        (*shape, channel_count or 1),
        _promote_dtypes(scans),
        has_masks * prod(shape) * mask_dtype.itemsize,
        options.max_bytes,
    )
    is_16_bit = any(scan.is_raster and scan.dtype == np.uint16 for scan in scans)
    masks = None
    with WorkerPool(options.n_jobs) as pool:
        is_kept = _decode_images(plans, offsets, images, is_16_bit, pool, options.verbose)
        images = images[: np.count_nonzero(is_kept)]
        if has_masks:
            masks = _decode_masks(plans, offsets, is_kept, images, mask_dtype, pool, options)
    sample_indices = np.repeat(np.arange(len(plans)), np.diff(offsets))[is_kept]
    slice_indices = [index for plan in plans for index in plan.slice_indices]
    paths = (plan.view.get_path(index) for plan in plans for index in plan.slice_indices)
    return SliceStack(
        images if channel_count else images[..., 0],
        masks,
        sample_indices,
        np.array(slice_indices)[is_kept],
        np.array([plan.resizer.spacing for plan in plans])[sample_indices],
        list(compress(paths, is_kept)),
    )


def _make_plan(sample: Sample, options: LoadOptions) -> _ScanPlan:
    view = sample.views[0]
    resizer = make_resizer(view, options.shape, options.spacing)
    for height, width in view.shape[1:], resizer.output_shape:
        check_memory(
            8 * height * width,
            f"An image of shape {height, width} from {view.scan.path}",
            "Use smaller files, a smaller shape or a larger spacing.",
        )
    indices = select_slices(view, options.slices, options.plane)
    if sample.omitted_paths:
        indices = [index for index in indices if view.get_path(index) not in sample.omitted_paths]
        if not indices:
            raise ValueError(
                f"slices selects only unlabeled files of the series of {view.scan.path}."
            )
    return _ScanPlan(sample, indices, resizer)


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


def _allocate_output(
    shape: tuple[int, ...], dtype: np.dtype, other_bytes: int, max_bytes: float
) -> Array:
    """Allocate the images or the masks, if they and the other output fit in `max_bytes`."""
    byte_count = prod(shape) * dtype.itemsize + other_bytes
    limit = f"max_bytes ({max_bytes / 2**30:g} GiB)"
    if byte_count <= max_bytes:
        try:
            return np.empty(shape, dtype)
        except MemoryError:
            limit = "this process can allocate"
    raise ValueError(
        f"{shape[0]:,} {dtype} images of shape {shape[1:3]} would need about "
        f"{byte_count / 2**30:,.1f} GiB of memory, which is more than {limit}. Pass a smaller "
        "shape=(height, width) or fewer slices or, if the memory exists, a larger max_bytes."
    )


def _decode_images(
    plans: list[_ScanPlan],
    offsets: list[int],
    images: Array,
    is_16_bit: bool,
    pool: WorkerPool,
    verbose: int,
) -> Array:
    """Fill the leading rows of `images`, and return which slices are kept.

    Each batch is compacted before the next is decoded, so the rows that were allocated for
    omitted slices are never written, and occupy no physical memory.
    """
    is_kept = np.ones(offsets[-1], bool)
    omitted_count = 0

    def decode(index: int) -> None:
        start, stop = offsets[index : index + 2]
        rows = slice(start - omitted_count, stop - omitted_count)
        _decode_sample(plans[index], is_kept[start:stop], images[rows], is_16_bit)
        if verbose:
            with progress.get_lock():
                progress.update()

    with tqdm(total=len(plans), desc="Loading", disable=not verbose) as progress:
        for batch in batched(range(len(plans)), max(len(plans) // _BATCH_COUNT, 4 * pool.size)):
            pool.run(decode, batch)
            is_batch_kept = is_kept[offsets[batch[0]] : offsets[batch[-1] + 1]]
            _compact_rows(images[offsets[batch[0]] - omitted_count :], is_batch_kept)
            omitted_count += int(np.count_nonzero(~is_batch_kept))
    return is_kept


def _decode_sample(plan: _ScanPlan, is_kept: Array, images: Array, is_16_bit: bool) -> None:
    """Write one sample's rows of `is_kept` and of `images`, whose last axis is the channels."""
    rows_by_slice = plan.map_slices_to_rows(is_kept)
    drops_constant = plan.sample.drops_constant and plan.view.scan.is_volume
    varying_slices = set()
    for first_channel, view in enumerate(plan.sample.views):
        for slice_index, pixels in view.read_slices(plan.slice_indices):
            if is_16_bit and view.scan.is_raster and pixels.dtype == np.uint8:
                pixels = pixels * _GAIN_FROM_8_TO_16_BITS
            planes = [pixels] if pixels.ndim == 2 else np.moveaxis(pixels, -1, 0)
            for channel, plane in enumerate(planes, first_channel):
                resized = plan.resizer.resize_image(plane)
                for row in rows_by_slice[slice_index]:
                    images[row, ..., channel] = resized
                if drops_constant and plane.min() != plane.max():
                    varying_slices.add(slice_index)
    if varying_slices:
        is_kept[:] = [slice_index in varying_slices for slice_index in plan.slice_indices]
    elif drops_constant:
        _check_is_ramp(plan.view)


def _decode_masks(
    plans: list[_ScanPlan],
    offsets: list[int],
    is_kept: Array,
    images: Array,
    dtype: np.dtype,
    pool: WorkerPool,
    options: LoadOptions,
) -> Array:
    """Return the masks of the kept slices. Labels that exceed `dtype` restart in a wider one."""
    masks = _allocate_output(images.shape[:3], dtype, images.nbytes, options.max_bytes)
    first_rows = np.cumsum([0, *is_kept])[offsets]
    wider_dtypes: list[np.dtype] = []

    def decode(index: int) -> None:
        plan = plans[index]
        output = masks[first_rows[index] : first_rows[index + 1]]
        if plan.sample.mask_view is None:
            output[:] = 0
        elif not wider_dtypes:
            rows_by_slice = plan.map_slices_to_rows(is_kept[offsets[index] : offsets[index + 1]])
            for slice_index, labels in plan.sample.mask_view.read_slices(list(rows_by_slice)):
                if not np.can_cast(labels.dtype, dtype) and (labels.astype(dtype) != labels).any():
                    wider_dtypes.append(labels.dtype)
                output[rows_by_slice[slice_index]] = plan.resizer.resize_mask(labels)

    pool.run(decode, range(len(plans)), "Loading masks" if options.verbose else None)
    if not wider_dtypes:
        return masks
    masks = np.empty(0)  # frees the narrower array
    dtype = np.result_type(dtype, *wider_dtypes)
    return _decode_masks(plans, offsets, is_kept, images, dtype, pool, options)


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
