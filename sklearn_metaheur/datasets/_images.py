"""Unlabeled files and directories as one array of images."""

import os
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from .._utils.validation import check_flag
from ._channels import find_channel
from ._layout import PathTemplate
from ._mask_pairing import has_mask_word
from ._readers import ImageFile
from ._row import Row
from ._samples import make_samples, open_rows
from ._stacking import DEFAULT_MAX_BYTES, LoadOptions, Sample, stack_samples
from ._tree import PathLike, describe_listed_file, list_tree
from ._tree_table import build_rows


def load_images(
    paths: PathLike | Iterable[PathLike],
    shape: tuple[int, int] | None = None,
    *,
    layout: str | None = None,
    channels: Sequence[str] | str | None = None,
    slices: Any = None,
    volume: int | None = None,
    plane: str = "axial",
    spacing: float | tuple[float, float] | None = None,
    masks: str | Literal[False] | None = None,
    allow_missing_masks: bool = False,
    drop_constant: bool | None = None,
    max_bytes: float = DEFAULT_MAX_BYTES,
    n_jobs: int | None = -1,
    verbose: int = 0,
) -> Any:
    """Read image files, volumes or a subject's directory as images.

    Each page, frame or slice is one image. A directory gives the images that
    :func:`load_image_folder` would give for it, in the same order. Needs the ``images`` extra.

    Parameters
    ----------
    paths : path or iterable of paths
        Files or directories, in the order of the output. Listed DICOM files keep their order,
        unless `slices`, `volume` or names in `channels` are given: then the files of a series
        form a volume, as in a directory.
    shape : (height, width), default=None
        Resize every image to this, with anti-aliasing. Whole-numbered images stay so.
        Without it, all images must have one size.
    layout : str, default=None
        A template of the paths to load from each directory, as in :func:`load_image_folder`.
    channels : list of str or "rgb", default=None
        The sequences to join, in order, or "rgb" to keep colors. A file's sequence is the
        ``{channel}`` field of `layout`, or else the name that is a whole word of its path. The
        others are interpolated onto the first one's grid by position, without registration.
    slices : int, float, slice or sequence, default=None
        The slices to take from each volume, series or multi-page file: indices, or floats for
        relative positions (0.5 is the middle). Axial slices count from below. None takes all.
    volume : int, default=None
        The volume to take from 4-D scans, which are refused without it.
    plane : {"axial", "coronal", "sagittal"}, default="axial"
        The plane in which volumes are sliced.
    spacing : float or (float, float), default=None
        Resample to this many millimeters between rows and between columns. `shape` then crops
        or pads around the center instead of resizing.
    masks : str or False, default=None
        A glob, such as ``"*_mask.nii.gz"`` or ``"masks/*"``, that selects the masks in a
        directory. Each is placed on its scan by position, and several are combined. Other files
        that are named like masks are not loaded as scans, unless `masks` is False.
    allow_missing_masks : bool, default=False
        Give a scan without a mask an empty one, instead of raising an error.
    drop_constant : bool, default=None
        Omit the slices of volumes in which all pixels are equal. None does so for directories,
        and not for listed files.
    max_bytes : float, default=10 * 2**30
        Refuse a larger output, before decoding anything.
    n_jobs : int, default=-1
        Threads across scans.
    verbose : int, default=0
        Show progress bars.

    Returns
    -------
    images : ndarray of shape (n_images, height, width)
        In the smallest dtype that holds every file's values. With `channels`, they have a last
        axis of channels.
    masks : ndarray of shape (n_images, height, width)
        Only if `masks` is a glob.

    See Also
    --------
    load_image_folder : Reads a labeled tree.
    load_image_table : Reads the files that a table lists.
    """
    options = LoadOptions.from_arguments(locals())
    template = None if layout is None else PathTemplate(layout, options.channel_names)
    if drop_constant is not None:
        check_flag(drop_constant, "drop_constant")
    has_masks = masks is not None and masks is not False
    path_list = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not path_list:
        raise ValueError("paths is empty: there are no images to load.")
    samples: list[Sample] = []
    for is_directory, run in groupby(path_list, Path.is_dir):
        if is_directory:
            for path in run:
                samples += _open_directory(path, template, masks, drop_constant, options)
        elif has_masks or template:
            raise ValueError(f"With masks or layout, paths must be directories; got {next(run)}.")
        else:
            samples += _open_samples(
                _list_rows(list(run), options), options, False, bool(drop_constant)
            )
    stack = stack_samples(samples, options, has_masks)
    return (stack.images, stack.masks) if has_masks else stack.images


def _list_rows(paths: list[Path], options: LoadOptions) -> list[Row]:
    names = options.channel_names
    forms_series = options.slices is not None or options.volume is not None or names
    return [
        Row(
            describe_listed_file(path, path.parent if forms_series else index),
            channel=(find_channel(path.name, names) or find_channel(path.parent.name, names))
            if names
            else None,
        )
        for index, path in enumerate(paths)
    ]


def _open_directory(
    root: Path,
    template: PathTemplate | None,
    masks: Any,
    drop_constant: bool | None,
    options: LoadOptions,
) -> list[Sample]:
    tree = list_tree(root)
    # A directory with nothing but masks was passed in order to load those.
    holds_masks = masks is None and all(map(has_mask_word, tree.parts.values()))
    if drop_constant is None:
        drop_constant = not (holds_masks or (masks is None and has_mask_word((root.name,))))

    def complete_fields(fields: dict[ImageFile, dict[str, str]]) -> None:
        for values in fields.values():
            values.setdefault("subject", ".")

    rows, _ = build_rows(
        root,
        tree,
        template,
        False if holds_masks else masks,
        options.channel_names,
        complete_fields,
    )
    samples = _open_samples(rows, options, isinstance(masks, str), drop_constant)
    if not samples:
        raise ValueError(f"{root} holds no images.")
    return samples


def _open_samples(
    rows: list[Row], options: LoadOptions, has_masks: bool, drop_constant: bool
) -> list[Sample]:
    rows_by_path = {row.file.path: row for row in rows}
    return make_samples(open_rows(rows, options), rows_by_path, options, has_masks, drop_constant)
