"""Unlabelled files and directories as one array of images."""

import os
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .._utils.validation import check_flag
from ._mask_names import is_mask_directory
from ._masks import pair_masks, separate_masks
from ._readers import ImageFile, ReadOptions, Scan, detect_format, open_scans
from ._slicing import SliceView
from ._stacking import DEFAULT_MAX_BYTES, LoadOptions, stack_scans
from ._tree import list_tree

PathLike = str | os.PathLike[str]


class _Source(NamedTuple):
    """The scans of one directory or of consecutive files."""

    scans: list[Scan]
    mask_views: list[SliceView | None]
    drops_constant: bool


def load_images(
    paths: PathLike | Iterable[PathLike],
    shape: tuple[int, int] | None = None,
    *,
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
    """Read image files, volumes or a subject's directory as gray images.

    Each page, frame or slice is one image. A directory gives the images that
    :func:`load_image_folder` would give for it, in the same order. Needs the ``images`` extra.

    Parameters
    ----------
    paths : path or iterable of paths
        Files or directories, in the order of the output. Listed DICOM files keep their order,
        unless `slices` is given: then the files of a series form a volume, as in a directory.
    shape : (height, width), default=None
        Resize every image to this, with anti-aliasing. Whole-numbered images stay so.
        Without it, all images must have one size.
    slices : int, float, slice or sequence, default=None
        The slices to take from each volume, series or multi-page file: indices, or floats for
        relative positions (0.5 is the middle). Axial slices count from below. None takes all.
    volume : int, default=None
        The volume to take from 4-D scans, which are refused without it.
    plane : {"axial", "coronal", "sagittal"}, default="axial"
        The plane in which volumes are sliced.
    spacing : float or (float, float), default=None
        Resample to this many millimetres between rows and between columns. `shape` then crops
        or pads around the centre instead of resizing.
    masks : str or False, default=None
        A glob, such as ``"*_mask.nii.gz"`` or ``"masks/*"``, that selects the mask of each scan
        in a directory. Files that are named like masks are never loaded as scans, unless
        `masks` is False.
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
        In the smallest dtype that holds every file's values.
    masks : ndarray of shape (n_images, height, width)
        Only if `masks` is a glob.
    """
    options = LoadOptions(shape, spacing, slices, plane, volume, max_bytes, n_jobs, verbose)
    check_flag(allow_missing_masks, "allow_missing_masks")
    if drop_constant is not None:
        check_flag(drop_constant, "drop_constant")
    has_masks = masks is not None and masks is not False
    path_list = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not path_list:
        raise ValueError("paths is empty: there are no images to load.")
    sources = []
    for is_directory, run in groupby(path_list, Path.is_dir):
        if is_directory:
            sources += [_open_directory(path, masks, allow_missing_masks, options) for path in run]
        elif has_masks:
            raise ValueError(f"With masks={masks!r}, paths must be directories; got {next(run)}.")
        else:
            sources.append(_open_files(list(run), options))
    stack = stack_scans(
        [scan for source in sources for scan in source.scans],
        options,
        [
            source.drops_constant if drop_constant is None else drop_constant
            for source in sources
            for _ in source.scans
        ],
        [view for source in sources for view in source.mask_views] if has_masks else None,
    )
    return (stack.images, stack.masks) if has_masks else stack.images


def _open_files(paths: list[Path], options: LoadOptions) -> _Source:
    files = [
        ImageFile(
            path, _detect_listed_format(path), index if options.slices is None else path.parent
        )
        for index, path in enumerate(paths)
    ]
    read_options = ReadOptions(options.volume)
    scans = open_scans(files, read_options, skip_derived=False, verbose=options.verbose)
    return _Source(scans, [], drops_constant=False)


def _detect_listed_format(path: Path) -> str:
    """Also accept the data file of a NIfTI pair, and leave unknown files to Pillow."""
    header = path.with_name(path.name.replace(".img", ".hdr"))
    return "nifti" if header != path and header.exists() else detect_format(path) or "raster"


def _open_directory(root: Path, masks: Any, allow_missing: bool, options: LoadOptions) -> _Source:
    tree = list_tree(root)
    files, mask_files = separate_masks(tree, masks)
    # A directory with nothing but masks was passed in order to load those.
    holds_masks = masks is None and (not files or is_mask_directory((root.name,)))
    read_options = ReadOptions(options.volume)
    scans = open_scans(
        tree.files if holds_masks else files,
        read_options,
        skip_derived=True,
        verbose=options.verbose,
    )
    if not scans:
        raise ValueError(f"{root} holds no images.")
    mask_views = []
    if mask_files is not None:
        mask_views = pair_masks(tree, scans, [()] * len(scans), mask_files, options, allow_missing)
    return _Source(scans, mask_views, drops_constant=not holds_masks)
