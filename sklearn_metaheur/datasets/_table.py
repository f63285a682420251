"""Images from a table with one row per file."""

import os
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from sklearn.utils import Bunch

from .._utils.optional_imports import import_optional_dependency
from .._utils.validation import check_flag
from ._dataset import load_dataset
from ._labels import normalize_cell
from ._messages import format_list, warn_omitted
from ._readers import ImageFile, detect_format
from ._row import Row
from ._samples import open_rows
from ._stacking import DEFAULT_MAX_BYTES, LoadOptions
from ._tree import PathLike, describe_listed_file, list_tree

_COLUMNS = ("path", "label", "subject", "mask", "channel")


def load_image_table(
    table: Any,
    shape: tuple[int, int] | None = None,
    *,
    root: PathLike | None = None,
    channels: Sequence[str] | str | None = None,
    drop_unlabeled: bool = False,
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
    """Read the files that a table lists, with their labels, subjects, masks and channels.

    Images are in the order of the rows. The DICOM files of a series form one volume, ordered by
    position, and each slice keeps its own row. Needs the ``images`` extra.

    Parameters
    ----------
    table : DataFrame, mapping of columns, or path of a comma-separated UTF-8 file
        One row per file, with these columns, of which only ``path`` is required:

        - ``path``: a file, or a directory whose scans all share the row.
        - ``label``: the class.
        - ``subject``: the patient. Without it, the DICOM PatientID is used.
        - ``mask``: a file or directory, or a list of them. Rows that differ only in ``mask``
          also give one file several masks.
        - ``channel``: one of the names in `channels`.
    shape : (height, width), default=None
        As in :func:`load_images`.
    root : path, default=None
        The directory to which paths are relative. None is the directory of a CSV file, or else
        the working directory.
    channels : list of str or "rgb", default=None
        The values of the ``channel`` column to load, in order, or "rgb" to keep colors.
    drop_unlabeled : bool, default=False
        Leave out the rows whose label is missing, instead of raising an error.
    allow_missing_masks, slices, volume, plane, spacing
        As in :func:`load_images`.
    drop_constant : bool, default=True
        Omit the slices of volumes in which all pixels are equal.
    max_bytes, n_jobs, verbose
        As in :func:`load_images`.

    Returns
    -------
    Bunch
        As :func:`load_image_folder` returns. Its `table` is a pandas DataFrame of the other
        columns, with one row per image, and its `splits` is the column ``split`` as text.

    See Also
    --------
    load_image_folder : Builds the table from the names in a directory tree.
    find_duplicates : Finds copies, where no column identifies the subjects.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> from sklearn_metaheur.datasets import load_image_table
    >>> table = {"path": ["a.png", "b.png"], "label": ["ms", "healthy"], "age": [41, 37]}
    >>> with tempfile.TemporaryDirectory() as root:
    ...     for name in table["path"]:
    ...         Image.new("L", (6, 4)).save(f"{root}/{name}")
    ...     data = load_image_table(table, root=root)
    >>> data.images.shape, data.target.tolist(), data.table["age"].tolist()
    ((2, 4, 6), [1, 0], [41, 37])
    """
    options = LoadOptions.from_arguments(locals())
    check_flag(drop_unlabeled, "drop_unlabeled")
    check_flag(drop_constant, "drop_constant")
    if root is None:
        root = Path(table).parent if isinstance(table, str | os.PathLike) else ""
    frame = _read_table(table)
    if "label" in frame:
        frame = _drop_unlabeled(frame, Path(root), drop_unlabeled)
    columns = frame.drop(columns=[name for name in _COLUMNS if name in frame])
    rows, row_indices = _make_rows(frame, columns, Path(root))
    return load_dataset(
        rows,
        open_rows(rows, options),
        list(columns),
        columns.iloc[row_indices],
        options,
        has_masks="mask" in frame,
        drop_constant=drop_constant,
    )


def _read_table(table: Any) -> Any:
    """Return a pandas DataFrame without empty rows, in which `_COLUMNS` are spelled as there."""
    pandas = import_optional_dependency("pandas", "images")
    hint = ""
    if isinstance(table, str | os.PathLike):
        hint = " Read a file with another delimiter, encoding or first line by pandas.read_csv."
        try:
            header = pandas.read_csv(table, nrows=0)
            # As numbers, the names 007 and 1.10 would become 7 and 1.1.
            names = [name for name in header if _get_column_name(name) in {*_COLUMNS} - {"label"}]
            frame = pandas.read_csv(table, dtype=dict.fromkeys(names, str), skipinitialspace=True)
        except ValueError as error:
            raise ValueError(f"Cannot read table={str(table)!r}: {error}.{hint}") from error
        if not isinstance(frame.index, pandas.RangeIndex):
            raise ValueError(f"The rows of {table} have more fields than its header.{hint}")
        for name in frame.columns[frame.isna().any()]:
            if _get_column_name(name) == "label" and frame[name].dtype.kind == "O":
                text = pandas.read_csv(table, dtype=str, na_filter=False, skipinitialspace=True)
                if markers := sorted(set(text[name][frame[name].isna()]) - {"", "None"}):
                    raise ValueError(
                        f"The labels {markers} in {table} may be classes or missing values. Pass "
                        "a table from pandas.read_csv, with keep_default_na=False for classes."
                    )
                frame[name] = frame[name].mask(text[name] == "None", "None")
    elif hasattr(table, "columns") and not hasattr(table, "iloc"):  # such as polars
        frame = pandas.DataFrame({name: list(table[name]) for name in table.columns})
    elif isinstance(table, Mapping | list | pandas.DataFrame):
        frame = pandas.DataFrame(table)
    else:
        raise ValueError(
            f"table must be a DataFrame, a mapping of columns or a CSV file; got {table!r}."
        )
    if any(_get_column_name(name) in _COLUMNS and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    frame = frame.rename(columns=_get_column_name).dropna(how="all")
    if "path" not in frame or frame.empty or frame.columns.has_duplicates:
        raise ValueError(
            "table must have at least one row, distinct column names, and a column 'path'; got "
            f"{len(frame)} row(s) and the columns {list(frame)}.{hint}"
        )
    return frame


def _drop_unlabeled(frame: Any, root: Path, drop_unlabeled: bool) -> Any:
    """Keep only the unlabeled rows that can be slices of a labeled series, which they index."""
    is_labeled = frame["label"].astype(object).map(normalize_cell).notna().to_numpy()
    if not (paths := frame["path"][~is_labeled].tolist()):
        return frame
    if not (drop_unlabeled and is_labeled.any()):
        raise ValueError(
            f"These files have no label in table: {format_list(paths)} (drop_unlabeled=True "
            "leaves them out)."
        )
    warn_omitted(paths, "have no label")
    files = [root / str(cell).strip() for cell in frame["path"]]
    labeled_files = set(compress(files, is_labeled))
    directories = {file.parent for file in labeled_files}
    candidates = {file for file in files if file.parent in directories} - labeled_files
    slices = {file for file in candidates if file.is_file() and detect_format(file) == "dicom"}
    for name in {"subject", "channel"} & set(frame):  # empty cells would split the series
        values = frame[name].astype(object).map(normalize_cell)
        defaults = values.groupby([str(file.parent) for file in files]).transform("first")
        frame[name] = values.where(is_labeled | values.notna(), defaults.to_numpy())
    return frame[is_labeled | [file in slices for file in files]]


def _get_column_name(name: Any) -> Any:
    key = str(name).strip().lower()
    return key if key in (*_COLUMNS, "split") else name


def _make_rows(frame: Any, columns: Any, root: Path) -> tuple[list[Row], list[int]]:
    """Return a row for each distinct file, and its index in `frame`."""
    cells = [frame[name].tolist() if name in frame else [None] * len(frame) for name in _COLUMNS]
    fields = [list(map(str, columns[name].tolist())) for name in columns]
    rows: dict[Path, Row] = {}
    row_indices = []
    for index, (path, label, subject, mask, channel, *values) in enumerate(
        zip(*cells, *fields, strict=True)
    ):
        files = _list_files(path, root)
        if not files:
            raise ValueError(
                f"The path in row {frame.index[index]!r} of table holds no image: {path!r}."
            )
        mask_cells = mask if hasattr(mask, "__len__") and not isinstance(mask, str) else [mask]
        masks = tuple(file for cell in mask_cells for file in _list_files(cell, root))
        channel = None if (name := normalize_cell(channel)) is None else str(name)
        for file in files:
            row = Row(
                file, normalize_cell(label), normalize_cell(subject), channel, masks, tuple(values)
            )
            previous = rows.get(file.path)
            if previous is None:
                row_indices.append(index)
                rows[file.path] = row
            elif previous._replace(masks=masks) == row and not set(masks) <= set(previous.masks):
                rows[file.path] = row._replace(masks=previous.masks + masks)
            else:
                raise ValueError(
                    f"table lists {file.path} more than once. Keep one row per file, or rows "
                    "that differ only in mask."
                )
    return list(rows.values()), row_indices


def _list_files(cell: Any, root: Path) -> list[ImageFile]:
    """Return the file or the directory's files that a cell names; none if it is empty."""
    if normalize_cell(cell) is None:
        return []
    path = root / str(cell).strip()
    if not path.is_dir():
        return [describe_listed_file(path, path.parent)]
    if not (files := list_tree(path).files):
        raise ValueError(f"{path} holds no images.")
    return files
