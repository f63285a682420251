"""The labeled images of a table of files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ._labels import check_classes
from ._messages import format_list
from ._readers import Scan
from ._result import BunchWithoutGroups, UnknownGroups
from ._row import Row
from ._samples import make_samples
from ._stacking import LoadOptions, Sample, stack_samples
from ._subjects import find_groups


def load_dataset(
    rows: Sequence[Row],
    scans: Sequence[Scan],
    field_names: Sequence[Any],
    columns: Any,
    options: LoadOptions,
    *,
    has_masks: bool,
    drop_constant: bool,
    joins_subjects: bool = False,
) -> Bunch:
    """Decode the `scans` of `rows`. `field_names` names the rows' fields.

    `columns` is None, or a DataFrame with one row for each of `rows`. With `joins_subjects`,
    subjects that share a DICOM PatientID become one.
    """
    rows_by_path = {row.file.path: row for row in rows}
    labeled_rows = {path: row for path, row in rows_by_path.items() if row.label is not None}
    check_classes(row.label for row in labeled_rows.values())
    selected_rows = labeled_rows or rows_by_path
    scans = [scan for scan in scans if any(path in selected_rows for path in scan.paths)]
    _check_rows_have_scans(selected_rows, scans)
    samples = make_samples(scans, rows_by_path, options, has_masks, drop_constant)
    for sample in samples:
        _check_resliced_labels(sample, rows_by_path)
    first_scans = [sample.views[0].scan for sample in samples]
    groups = find_groups(
        first_scans, [rows_by_path[scan.path] for scan in first_scans], joins_subjects
    )
    stack = stack_samples(samples, options, has_masks)
    image_rows = [rows_by_path[path] for path in stack.paths]
    target_names = None
    target = None
    if labeled_rows:
        classes, target = np.unique([row.label for row in image_rows], return_inverse=True)
        target_names = classes.tolist()
    if columns is not None:
        row_indices = {row.file.path: index for index, row in enumerate(rows)}
        columns = columns.iloc[[row_indices[path] for path in stack.paths]].reset_index(drop=True)
    splits = None
    if "split" in field_names:
        split_index = field_names.index("split")
        splits = np.array([row.fields[split_index] for row in image_rows])
    has_groups = None not in groups
    return (Bunch if has_groups else BunchWithoutGroups)(
        images=stack.images,
        target=target,
        target_names=target_names,
        groups=np.array(groups)[stack.sample_indices]
        if has_groups
        else _make_unknown_groups(first_scans, groups),
        masks=stack.masks,
        splits=splits,
        slice_indices=stack.slice_indices,
        spacing=stack.spacing,
        filenames=np.array(list(map(str, stack.paths))),
        table=columns,
    )


def _check_rows_have_scans(rows: dict[Path, Row], scans: Sequence[Scan]) -> None:
    """Raise for a subject or a class whose files are all derived data or other channels."""
    loaded_rows = [rows[path] for scan in scans for path in scan.paths if path in rows]
    labels = {row.label for row in loaded_rows}
    subjects = {row.subject for row in loaded_rows} | {None}
    lost = [
        path for path, row in rows.items() if row.label not in labels or row.subject not in subjects
    ]
    if lost:
        raise ValueError(
            f"These files are all that a subject or class has, and hold no scan to load: "
            f"{format_list(lost)}. Add the scans, or leave the subject out."
        )


def _check_resliced_labels(sample: Sample, rows: dict[Path, Row]) -> None:
    view = sample.views[0]
    if view.axes[0] != 0 and len({rows[path].label for path in view.scan.paths}) > 1:
        raise ValueError(
            f"The files of the series of {view.scan.path} have different labels, so it cannot be "
            "resliced. Set plane to the plane in which it is stored."
        )


def _make_unknown_groups(scans: list[Scan], groups: list[Any]) -> UnknownGroups:
    return UnknownGroups(
        f"Nothing identifies the subject of {groups.count(None)} file(s), such as "
        f"{scans[groups.index(None)].path}. Pass subjects to load_image_folder: a regular "
        r"expression such as r'([^/_]+)_[^/]*$' for <subject>_<slice>.png, a callable, or 'file' "
        "if no two files share a subject. A {subject} field in layout, or a subject column for "
        "load_image_table, also does."
    )
