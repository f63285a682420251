"""Conversion between result objects and the header, arrays and fits of `_storage`."""

from itertools import batched, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._utils.types import Array
from .._fit import Fit
from .._scoring.record import StudyRecord
from .storage import read_archive

_SCALAR_FIELDS = "pos_label", "n_groups", "seed", "descriptions", "pooling"
_LABEL_FIELDS = "classes", "group_names", "class_names"


class Archive(NamedTuple):
    """The contents of one file."""

    header: dict[str, Any]
    arrays: dict[str, Array]
    fits: list[Fit]


def encode_comparison(comparison: StudyRecord) -> Archive:
    """Return the file contents for a `Comparison`."""
    header = {field: getattr(comparison, field) for field in _SCALAR_FIELDS}
    header |= {field: _encode_labels(getattr(comparison, field)) for field in _LABEL_FIELDS}
    arrays = {
        "y": comparison.y,
        "train_sizes": comparison.train_sizes,
        "test_sizes": np.array([len(rows) for rows in comparison.test_indices]),
        "test_indices": np.concatenate(comparison.test_indices),
    }
    if comparison.groups is not None:
        arrays["groups"] = comparison.groups
    fits = [fit for name in comparison.descriptions for fit in comparison.fits[name]]
    return Archive(header, arrays, fits)


def read_comparison(path: Path) -> dict[str, Any]:
    """Return the constructor arguments of the `Comparison` in a file."""
    archive = Archive(*read_archive(path))
    if "problems" in archive.header:
        raise ValueError(f"{path} holds a MultiComparison. Read it with MultiComparison.load.")
    if "test_sizes" not in archive.arrays:
        raise ValueError(f"{path} is part of a checkpoint. Pass its directory to compare.")
    return _decode_comparison(archive)


def encode_problems(results: dict[str, Any], seed: int | None) -> Archive:
    """Return the file contents for a `MultiComparison`.

    The arrays of problem i are named "problem<i>.<name>".
    """
    archive = Archive({"seed": seed, "problems": []}, {}, [])
    for index, (problem, result) in enumerate(results.items()):
        if isinstance(result, dict):
            run_counts = {name: len(fits) for name, fits in result.items()}
            fits = [fit for method_fits in result.values() for fit in method_fits]
            part = Archive({"run_counts": run_counts}, {}, fits)
        else:
            part = encode_comparison(result)
        record = {"name": problem, "fit_count": len(part.fits), "header": part.header}
        archive.header["problems"].append(record)
        archive.arrays.update({f"problem{index}.{key}": part.arrays[key] for key in part.arrays})
        archive.fits.extend(part.fits)
    return archive


def read_problems(path: Path, comparison_class: type) -> tuple[dict[str, Any], int | None]:
    """Return the results by problem, and the seed, of the `MultiComparison` in a file."""
    archive = Archive(*read_archive(path))
    if "problems" not in archive.header:
        raise ValueError(f"{path} holds no MultiComparison. Read it with Comparison.load.")
    results: dict[str, Any] = {}
    remaining_fits = iter(archive.fits)
    for index, record in enumerate(archive.header["problems"]):
        if run_counts := record["header"].get("run_counts"):
            results[record["name"]] = {
                name: list(islice(remaining_fits, count)) for name, count in run_counts.items()
            }
            continue
        prefix = f"problem{index}."
        arrays = {
            key.removeprefix(prefix): values
            for key, values in archive.arrays.items()
            if key.startswith(prefix)
        }
        part = Archive(record["header"], arrays, list(islice(remaining_fits, record["fit_count"])))
        results[record["name"]] = comparison_class(**_decode_comparison(part))
    return results, archive.header["seed"]


def _decode_comparison(archive: Archive) -> dict[str, Any]:
    header, arrays, fits = archive
    fields = {field: header.get(field) for field in _SCALAR_FIELDS + _LABEL_FIELDS}
    test_indices = np.split(arrays["test_indices"], arrays["test_sizes"].cumsum()[:-1])
    fits_by_estimator = map(list, batched(fits, len(test_indices)))
    return fields | {
        "classes": None if header["classes"] is None else np.array(header["classes"]),
        "y": arrays["y"],
        "groups": arrays.get("groups"),
        "train_sizes": arrays["train_sizes"],
        "test_indices": test_indices,
        "fits": dict(zip(header["descriptions"], fits_by_estimator, strict=True)),
    }


def _encode_labels(labels: Any) -> list[Any] | None:
    """Return JSON values; a label of another type, such as a date, becomes its string."""
    if labels is None:
        return None
    values = [label.item() if isinstance(label, np.generic) else label for label in labels]
    return [value if isinstance(value, str | int | float) else str(value) for value in values]
