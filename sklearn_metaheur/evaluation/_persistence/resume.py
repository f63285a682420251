"""Match a cross-validation study with its checkpoint, of the current format or of version 1."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ..._utils.types import Split
from ...model_selection import RepeatedGroupKFold, RepeatedStratifiedGroupKFold
from .._execution.cross_validation import Dataset
from .._execution.scheduling import Study
from . import version1
from .checkpoint import Checkpoint, Manifest
from .fingerprint import compute_fingerprint
from .hash_components import FingerprintError
from .signature import STUDY_PATH, compute_signature


def resume_study(
    checkpoint: Checkpoint,
    dataset: Dataset,
    estimators: Mapping[str, Any],
    cv: Any,
    is_seed_given: bool,
) -> Study:
    """Return the study with its signatures. Raise ValueError if another one is stored."""
    try:
        hashes = _hash_dataset(dataset)
    except FingerprintError as error:
        checkpoint.warn(f"is not used for 'X': {error}")
        return Study(dataset, estimators, dataset.make_splits(cv))
    with checkpoint.open_manifest() as manifest:
        if manifest is None:
            splits = dataset.make_splits(cv)
            header = {"study": "compare", "seed": dataset.seed, "cv": _describe_cv(cv), **hashes}
            checkpoint.write_manifest(header, _encode_splits(splits))
    if manifest is not None:
        if not is_seed_given:
            dataset = replace(dataset, seed=manifest.header["seed"])
        checkpoint.check_header(manifest.header, {"seed": dataset.seed})
        if "study" in manifest.header:
            checkpoint.check_header(manifest.header, {"study": "compare", **hashes})
            splits = _restore_splits(checkpoint, manifest, dataset, cv)
        else:
            splits = version1.rebuild_splits(checkpoint, manifest, dataset, cv)

    study = Study(dataset, estimators, splits, checkpoint)
    for name, estimator in estimators.items():
        signature = compute_signature(estimator, {STUDY_PATH: [hashes, dataset.seed, splits]})
        version1.assign_signature(checkpoint, dataset, name, estimator, signature)
        study.find_stored_fits(name, signature)
    return study


def _hash_dataset(dataset: Dataset) -> dict[str, str]:
    task = dataset.task
    classes = None if task.classes is None else task.classes.tolist()
    values = {
        "X": dataset.X,
        "y": [classes, task.y],
        "groups": dataset.groups,
        "pos_label": task.pos_label,
    }
    return {key: compute_fingerprint(value) for key, value in values.items()}


def _describe_cv(cv: Any) -> str:
    """Identify a `cv` whose folds this package chooses, and may choose otherwise next release."""
    if cv is None or isinstance(cv, Integral):
        return str(cv)
    if type(cv) in (RepeatedStratifiedGroupKFold, RepeatedGroupKFold):
        return compute_fingerprint([type(cv), cv.n_splits, cv.n_repeats, cv.random_state])
    return ""


def _encode_splits(splits: list[Split]) -> dict[str, Any]:
    parts = [rows for split in splits for rows in split]
    return {"split_rows": np.concatenate(parts), "split_sizes": np.array(list(map(len, parts)))}


def _restore_splits(
    checkpoint: Checkpoint, manifest: Manifest, dataset: Dataset, cv: Any
) -> list[Split]:
    parts = np.split(manifest.arrays["split_rows"], manifest.arrays["split_sizes"].cumsum()[:-1])
    splits = list(zip(parts[::2], parts[1::2], strict=True))
    is_same_request = manifest.header["cv"] and manifest.header["cv"] == _describe_cv(cv)
    if is_same_request or compute_fingerprint(dataset.make_splits(cv)) == compute_fingerprint(
        splits
    ):
        return splits
    raise checkpoint.make_mismatch_error(["cv"])
