"""The file format of comparisons and checkpoints: a NumPy .npz archive, without pickle.

Its "header" is JSON, with the format's `version` and a list of `fits`. The arrays of fit i
are named "i/<name>"; any others belong to the study. Version 2 only adds keys to version 1.
"""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..._utils.files import replace_atomically
from ..._utils.types import Array
from .._fit import Fit

_VERSION = 2


def write_archive(
    path: Path, header: dict[str, Any], arrays: dict[str, Array], fits: list[Fit]
) -> None:
    """Write the file atomically: on an error, an existing file is unchanged."""
    records = [vars(fit) | {"arrays": list(fit.arrays)} for fit in fits]
    text = json.dumps({"version": _VERSION, **header, "fits": records})
    entries: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    entries |= {f"{i}/{k}": v for i, fit in enumerate(fits) for k, v in fit.arrays.items()}
    with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, **entries)


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, Array], list[Fit]]:
    """Return the header, the arrays and the fits of a file of any known version."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").tobytes())
        version = header.pop("version")
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
        raise ValueError(f"{path} is damaged, or is no saved comparison: {error}") from error
    if version not in range(1, _VERSION + 1):
        raise ValueError(
            f"{path} has format version {version}, but this release reads 1 to {_VERSION}. "
            "Upgrade sklearn-metaheur."
        )
    fits = [
        Fit(**record | {"arrays": {k: arrays.pop(f"{i}/{k}") for k in record["arrays"]}})
        for i, record in enumerate(header.pop("fits"))
    ]
    return header, arrays, fits
