"""Labeled images from a directory tree."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from sklearn.utils import Bunch

from .._utils.optional_imports import import_optional_dependency
from .._utils.validation import check_flag
from ._dataset import load_dataset
from ._labels import count_matches, match_labels, read_label_table
from ._layout import PathTemplate
from ._levels import format_layout, infer_levels
from ._messages import format_list, warn_omitted
from ._readers import ImageFile, Scan
from ._row import Row
from ._samples import open_rows
from ._stacking import DEFAULT_MAX_BYTES, LoadOptions
from ._subjects import get_patient_id, make_subject_parser
from ._tree import PathLike, Tree, get_stem, list_tree
from ._tree_table import build_rows


def load_image_folder(
    path: PathLike,
    shape: tuple[int, int] | None = None,
    *,
    layout: str | None = None,
    labels: Any = None,
    drop_unlabeled: bool = False,
    subjects: Any = None,
    channels: Sequence[str] | str | None = None,
    masks: str | Literal[False] | None = None,
    allow_missing_masks: bool = False,
    slices: Any = None,
    volume: int | None = None,
    plane: str = "axial",
    spacing: float | tuple[float, float] | None = None,
    drop_constant: bool = True,
    max_bytes: float = DEFAULT_MAX_BYTES,
    n_jobs: int | None = -1,
    verbose: int = 0,
) -> Bunch:
    """Read a directory tree, whose names give the labels, subjects and channels.

    Without `layout`, the tree is ``<class>/<subject>/...`` or ``<class>/<file>`` or, with
    `labels`, ``<subject>/...``. A level of ``train``, ``val`` and ``test`` may come before the
    subjects. A tree with another possible reading is an error that proposes a `layout`. Files
    are read in natural order, and a DICOM series by position. Needs the ``images`` extra.

    Parameters
    ----------
    path : path
        The root of the tree.
    shape : (height, width), default=None
        As in :func:`load_images`.
    layout : str, default=None
        A template of the paths below `path`, such as ``"{split}/{label}/{subject}"`` or
        ``"{label}/{subject}_{channel}.nii.gz"``. Other fields become columns of `table`,
        ``{name:d}`` matches digits, and ``*`` any text within a name. A template that ends at a
        directory covers all files below it. A warning names the files that do not match.
    labels : mapping or pandas.Series, default=None
        The label of each subject or, by name or relative path, of each file. IDs match
        regardless of type and surrounding spaces. An ID without scans is an error.
    drop_unlabeled : bool, default=False
        Leave out the scans to which `labels` gives no label, instead of raising an error.
    subjects : str or callable, default=None
        What identifies a file's subject, instead of directories and DICOM headers: a regular
        expression to search for in the relative path (its group, if it has one), a function of
        that path (a string with forward slashes), or "file" if each file is one subject.
    channels, masks, allow_missing_masks, slices, volume, plane, spacing
        As in :func:`load_images`.
    drop_constant : bool, default=True
        Omit the slices of volumes in which all pixels are equal.
    max_bytes, n_jobs, verbose
        As in :func:`load_images`.

    Returns
    -------
    Bunch
        images : ndarray of shape (n_images, height, width)
            The gray images; with `channels`, they have a last axis of channels.
        target, target_names
            Each image's index into the sorted list of labels; None if nothing gives labels.
        groups : ndarray of shape (n_images,)
            Each image's subject, from `subjects` or `layout`, or else from its subject directory
            and DICOM PatientID. If an image has none, reading `groups` raises a ValueError.
        masks : ndarray of shape (n_images, height, width) or None
            The labels of the masks, if `masks` is a glob.
        splits : ndarray of shape (n_images,) or None
            The name of each image's split directory, if the tree has any.
        slice_indices : ndarray of shape (n_images,)
            Each image's index in its volume; 0 for a 2-D file.
        spacing : ndarray of shape (n_images, 2)
            Millimeters between the rows and between the columns of `images`; NaN if unknown.
        filenames : ndarray of shape (n_images,)
            Each image's file; with `channels`, the first channel's.
        table : pandas.DataFrame or None
            The other fields of `layout`, with one row per image; None without `layout`.

    See Also
    --------
    load_image_table : Reads the files that a table lists.
    load_images : Reads unlabeled files, or one subject's directory.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> from sklearn_metaheur.datasets import load_image_folder
    >>> with tempfile.TemporaryDirectory() as root:
    ...     for name in "ms_p1_oslo", "ms_p1_bergen", "healthy_p2_oslo":
    ...         Image.new("L", (6, 4)).save(f"{root}/{name}.png")
    ...     data = load_image_folder(root, layout="{label}_{subject}_{site}.png")
    >>> data.groups.tolist(), data.table["site"].tolist()
    (['p2', 'p1', 'p1'], ['oslo', 'bergen', 'oslo'])
    """
    options = LoadOptions.from_arguments(locals())
    check_flag(drop_unlabeled, "drop_unlabeled")
    check_flag(drop_constant, "drop_constant")
    label_table = None if labels is None else read_label_table(labels)
    template = None if layout is None else PathTemplate(layout, options.channel_names)
    if template and label_table is not None and "label" in template.field_names:
        raise ValueError(f"Pass labels or a {{label}} field, not both; got layout={layout!r}.")
    parse_subject = None if subjects is None else make_subject_parser(subjects)
    root = Path(path)
    tree = list_tree(root)
    levels: dict[str, int] = {}

    def complete_fields(fields: dict[ImageFile, dict[str, str]]) -> None:
        if template is None and label_table is None:
            _omit_root_files(tree, fields)
        paths = [tree.parts[file.path] for file in fields]
        names = [parse_subject("/".join(parts)) for parts in paths] if parse_subject else None
        if template is None:
            levels.update(infer_levels(paths, names, label_table))
        for index, (parts, values) in enumerate(zip(paths, fields.values(), strict=True)):
            values.update({"split": ""} if "split" in levels else {})
            values.update((role, parts[at]) for role, at in levels.items() if at < len(parts) - 1)
            if names:
                values["subject"] = names[index]

    rows, field_names = build_rows(
        root, tree, template, masks, options.channel_names, complete_fields
    )
    if "label" in levels:
        _check_directories_have_scans(root, tree, rows, levels, checks_subjects=subjects is None)
    scans = open_rows(rows, options)
    if label_table is not None:
        rows = _assign_labels(levels, rows, scans, label_table, drop_unlabeled)
    is_inferred = template is None and subjects is None
    if is_inferred and not options.channel_names:
        _check_one_volume_per_subject(rows, scans, levels)
    columns = None
    if template:
        pandas = import_optional_dependency("pandas", "images")
        columns = pandas.DataFrame([row.fields for row in rows], columns=field_names)
    return load_dataset(
        rows,
        scans,
        field_names,
        columns,
        options,
        has_masks=isinstance(masks, str),
        drop_constant=drop_constant,
        joins_subjects=is_inferred,
    )


def _omit_root_files(tree: Tree, fields: dict[ImageFile, dict[str, str]]) -> None:
    files = [file for file in fields if len(tree.parts[file.path]) == 1]
    if len(files) < len(fields):
        paths = [file.path for file in files if file.path.name.upper() != "DICOMDIR"]
        warn_omitted(paths, "are in no class directory")
        for file in files:
            del fields[file]


def _check_directories_have_scans(
    root: Path, tree: Tree, rows: list[Row], levels: dict[str, int], checks_subjects: bool
) -> None:
    """Raise for scans outside the classes, and for a subject directory without image files."""
    if paths := [row.file.path for row in rows if row.label is None]:
        raise ValueError(
            f"These files are in no class directory: {format_list(paths)}. Pass labels or a "
            "layout that matches only the others, or read unlabeled files with load_images."
        )
    if checks_subjects and "subject" in levels:
        depth = levels["subject"] + 1
        occupied = {parts[:depth] for parts in tree.parts.values()}
        parents = {row.parts[: depth - 1] for row in rows}
        empty = [
            root.joinpath(*parts)
            for parts in tree.directories
            if len(parts) == depth and parts[:-1] in parents and parts not in occupied
        ]
        if empty:
            raise ValueError(
                f"These subject directories hold no scan: {format_list(empty)}. Add their scans, "
                f"move them out of the tree, or pass layout={format_layout(levels)!r}."
            )


def _assign_labels(
    levels: dict[str, int],
    rows: list[Row],
    scans: list[Scan],
    table: dict[Any, Any],
    drop_unlabeled: bool,
) -> list[Row]:
    """Return the rows with the labels in `table`, whether its IDs are subjects or files."""
    scans_by_path = {path: scan for scan in scans for path in scan.paths}
    rows = [row for row in rows if row.file.path in scans_by_path]
    paths = ["/".join(row.parts) for row in rows]
    names = [row.file.path.name for row in rows]
    stems = list(map(get_stem, names))
    subjects = [
        row.subject or get_patient_id(scans_by_path[row.file.path]) or stem
        for row, stem in zip(rows, stems, strict=True)
    ]
    choices = [subjects, *(ids for ids in (paths, names, stems) if len(set(ids)) == len(ids))]
    if "subject" in levels:  # the labeled directories, such as visits, if subjects joins them
        choices.append([row.parts[: levels["subject"] + 1][-1] for row in rows])
    ids = max(choices, key=lambda ids: count_matches(table, ids))
    labels = match_labels(table, ids, drop_unlabeled)
    rows = [row._replace(label=label) for row, label in zip(rows, labels, strict=True)]
    warn_omitted([row.file.path for row in rows if row.label is None], "have no label")
    return rows


def _check_one_volume_per_subject(
    rows: list[Row], scans: list[Scan], levels: dict[str, int]
) -> None:
    """Raise for several volumes of a subject, which may be sequences or separate examinations."""
    rows_by_path = {row.file.path: row for row in rows}
    volumes = defaultdict(list)
    for scan in scans:
        row = rows_by_path[scan.path]
        if (
            row.label is not None
            and scan.has_positions
            and scan.is_volume
            and (subject := row.subject or get_patient_id(scan))
        ):
            volumes[row.label, subject].append(scan.path)
    for (_, subject), paths in volumes.items():
        if len(paths) > 1:
            raise ValueError(
                f"Subject {subject!r} has several volumes: {format_list(paths)}. If they are "
                "sequences of one examination, pass the words that name them, as in "
                "channels=['t1', 'flair']. To load the slices of each as separate images, pass "
                f"layout={format_layout(levels)!r}."
            )
