"""The one array of labels that the mask files of a scan give."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np

from .._utils.types import Array
from ._placement import place_scan
from ._readers import ImageFile, ReadOptions, Scan, attribute_errors_to, open_scans, overlay_masks
from ._slicing import SliceView
from ._stacking import LoadOptions


def open_mask(
    view: SliceView, masks_by_path: Mapping[Path, Sequence[ImageFile]], options: LoadOptions
) -> tuple[SliceView | None, list[Path]]:
    """Return a scan's combined mask, given those of each file, and the files that have none."""
    scan = view.scan
    # The files of a series usually share one tuple of masks, which can be as long as the series.
    mask_lists = {id(files): files for files in masks_by_path.values()}
    owner_counts = Counter(map(id, masks_by_path.values()))
    counts: Counter[ImageFile] = Counter()
    for key, files in mask_lists.items():
        counts.update(dict.fromkeys(files, owner_counts[key]))
    if not counts:
        return None, [scan.path]
    masks = open_scans(list(counts), ReadOptions(options.volume, is_mask=True))
    # A 2-D mask without a position belongs to the one file of a series for which it is listed.
    unshared_paths = {file.path for file, count in counts.items() if count == 1}
    frame_masks = {
        mask.path: mask
        for mask in masks
        if len(scan.paths) > 1
        and mask.shape[0] == 1
        and mask.path in unshared_paths
        and (mask.affine is None or scan.affine is None)
    }
    masks_by_frame = [
        [frame_masks[file.path] for file in masks_by_path[path] if file.path in frame_masks]
        for path in scan.paths
        if frame_masks
    ]
    stacked_paths = {mask.path for masks in masks_by_frame for mask in masks}
    views = [
        place_scan(mask, view, options.plane, is_mask=True)
        for mask in masks
        if mask.path not in stacked_paths
    ]
    unmasked_paths = [] if views else [path for path in scan.paths if not masks_by_path[path]]
    views += [
        view._replace(scan=_stack_masks(layer, scan)) for layer in zip_longest(*masks_by_frame)
    ]
    return views[0] if len(views) == 1 else _combine_masks(views), unmasked_paths


def _stack_masks(masks: Sequence[Scan | None], scan: Scan) -> Scan:
    """Stack the 2-D masks of a series' files. None is an empty mask."""
    present = [mask for mask in masks if mask]
    for mask in present:
        if mask.shape[1:] != scan.shape[1:]:
            raise ValueError(
                f"The mask {mask.path} has shape {mask.shape[1:]}, but the slices of {scan.path} "
                f"have shape {scan.shape[1:]}."
            )
    dtype = np.result_type(*{mask.dtype for mask in present})

    def read_frames(indices: Sequence[int]) -> Iterator[Array]:
        for index in indices:
            if mask := masks[index]:
                with attribute_errors_to(mask.path):
                    yield from mask.read_frames([0])
            else:
                yield np.zeros(scan.shape[1:], dtype)

    return Scan((present[0].path,), scan.shape, dtype, read_frames)


def _combine_masks(views: list[SliceView]) -> SliceView:
    slice_count, height, width = shape = views[0].shape

    def read_frames(indices: Sequence[int]) -> Iterator[Array]:
        labels = overlay_masks(shape, (view.read_slices(range(slice_count)) for view in views))
        return (labels[index] for index in indices)

    dtype = np.result_type(*{view.scan.dtype for view in views})
    return SliceView(Scan((views[0].scan.path,), (slice_count, height, width), dtype, read_frames))
