"""Conversion of a study's rows into one row per subject."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._utils.results import get_positive_index
from ..._utils.types import Array
from ..._utils.validation import check_choice
from .._fit import PREDICTION_KEYS, Fit
from .record import StudyRecord, get_subjects
from .scores import get_class_scores, sum_by_group

_MAX_LISTED_SUBJECTS = 10


def aggregate_record(record: StudyRecord, pooling: str) -> dict[str, Any]:
    """Return the fields that differ in the study with one row per subject."""
    if record.n_groups is None:
        raise ValueError("aggregate_groups requires subjects. Pass groups to compare.")
    subjects = get_subjects(record)
    positive_index = get_positive_index(record)
    check_pooling(pooling, record.classes)
    if pooling == "max":
        y = record.y[_find_top_rows(record.y == positive_index, subjects)]
    else:
        y = _aggregate_targets(record, subjects)
    test_subjects = [subjects[rows] for rows in record.test_indices]
    test_indices = [np.unique(codes) for codes in test_subjects]
    # Only the number of training rows is stored, so subjects are counted in proportion to it.
    train_sizes = [
        train_size / max(len(subjects) - len(rows), 1) * (len(y) - len(codes))
        for train_size, rows, codes in zip(
            record.train_sizes, test_subjects, test_indices, strict=True
        )
    ]
    fits = {}
    for name, row_fits in record.fits.items():
        uses_votes = not record.is_regression and not all(map(predicts_top_score, row_fits))
        pool: Callable[[Fit, Array], Fit] = (
            partial(pool_maximum, positive_index=positive_index)
            if pooling == "max"
            else partial(pool_mean, classes=record.classes, uses_votes=uses_votes)
        )
        fits[name] = [
            fit if fit.error else pool(fit, codes)
            for fit, codes in zip(row_fits, test_subjects, strict=True)
        ]
    return {
        "y": y,
        "groups": np.arange(len(y)),
        "test_indices": test_indices,
        "train_sizes": np.ceil(np.round(train_sizes, 6)).astype(int),
        "fits": fits,
        "pooling": record.pooling or pooling,
    }


def check_pooling(pooling: Any, classes: Array | None) -> None:
    """Raise ValueError unless `pooling` names a rule that applies to `classes`."""
    check_choice(pooling, "pooling", ("mean", "max"))
    if pooling == "max" and (classes is None or len(classes) != 2):
        found = "a regression" if classes is None else f"the classes {classes.tolist()}"
        raise ValueError(f"pooling='max' requires two classes, got {found}. Use pooling='mean'.")


def pool_maximum(fit: Fit, subjects: Array, positive_index: Any) -> Fit:
    """Return `fit` with each subject's most positive prediction and scores, in sorted order."""
    arrays = dict(fit.arrays)
    for key in arrays.keys() & PREDICTION_KEYS:
        values = arrays[key]
        positivity = values == positive_index if key == "predicted" else values[:, positive_index]
        arrays[key] = values[_find_top_rows(positivity, subjects)]
    return replace(fit, arrays=arrays)


def _find_top_rows(values: Array, subjects: Array) -> Array:
    """Return the index of each subject's row with the highest value."""
    return np.lexsort([values, subjects])[np.unique(subjects, return_counts=True)[1].cumsum() - 1]


def _aggregate_targets(record: StudyRecord, subjects: Array) -> Array:
    y = record.y[np.unique(subjects, return_index=True)[1]]
    conflicts = np.unique(subjects[record.y != y[subjects]])
    if len(conflicts):
        descriptions = []
        for code in conflicts[:_MAX_LISTED_SUBJECTS]:
            values = np.unique(record.y[subjects == code])[:3]
            labels = values if record.is_regression else record.classes[values]
            name = code if record.group_names is None else record.group_names[code]
            descriptions.append(f"{name} has {labels.tolist()}")
        raise ValueError(
            f"aggregate_groups requires one value of y per subject, but {len(conflicts)} "
            f"subject(s) of groups have several: {'; '.join(descriptions)}. With two classes, "
            "pooling='max' makes a subject positive if any of its rows is."
        )
    return y


def predicts_top_score(fit: Fit) -> bool:
    """Return True if every predicted class has the highest score of its row, or `fit` failed."""
    if fit.error:
        return True
    scores = get_class_scores(fit)
    if scores is None:
        return False
    predicted_scores = scores[np.arange(len(scores)), fit.arrays["predicted"]]
    return bool((predicted_scores == scores.max(axis=1)).all())


def pool_mean(fit: Fit, subjects: Array, classes: Array | None, uses_votes: bool) -> Fit:
    """Return `fit` with one prediction per distinct code in `subjects`, in sorted order."""
    _, inverse, row_counts = np.unique(subjects, return_inverse=True, return_counts=True)

    def compute_means(values: Array) -> Array:
        # Averaging offsets from the subject's first row keeps tied scores exactly tied.
        first_values = values[np.unique(subjects, return_index=True)[1]]
        offset_sums = sum_by_group(values - first_values[inverse], subjects)[1]
        return first_values + (offset_sums.T / row_counts).T

    predicted = fit.arrays["predicted"]
    if classes is None:
        return replace(fit, arrays=fit.arrays | {"predicted": compute_means(predicted)})
    score_keys = fit.arrays.keys() & {"predict_proba", "decision_function"}
    fit = replace(fit, arrays=fit.arrays | {k: compute_means(fit.arrays[k]) for k in score_keys})
    scores = get_class_scores(fit)
    if uses_votes or scores is None:
        votes = sum_by_group(predicted[:, None] == np.arange(len(classes)), subjects)[1]
        is_leading = votes == votes.max(axis=1, keepdims=True)
        scores = np.where(is_leading, 0 if scores is None else scores, -np.inf)
    fit.arrays["predicted"] = scores.argmax(axis=1).astype(predicted.dtype)
    return fit
