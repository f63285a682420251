"""The part of a study that tested some of its rows."""

from dataclasses import replace

import numpy as np

from ..._utils.types import Array
from .._fit import PREDICTION_KEYS, Fit
from .priors import count_classes
from .record import StudyRecord, get_subjects


def select_rows[Record: StudyRecord](record: Record, is_selected: Array) -> Record:
    """Return the study of the selected rows, without the folds that test none of them."""
    masks = {
        fold: is_selected[rows]
        for fold, rows in enumerate(record.test_indices)
        if is_selected[rows].any()
    }
    new_indices = is_selected.cumsum() - 1
    subjects, groups = np.unique(get_subjects(record)[is_selected], return_inverse=True)
    return replace(
        record,
        y=record.y[is_selected],
        test_indices=[new_indices[record.test_indices[fold][mask]] for fold, mask in masks.items()],
        # Scaling keeps the ratio of test to training rows, which the standard error uses.
        train_sizes=record.train_sizes[list(masks)] * is_selected.mean(),
        n_groups=len(subjects),
        fits={
            name: [_select_predictions(fits[fold], mask) for fold, mask in masks.items()]
            for name, fits in record.fits.items()
        },
        groups=groups,
        group_names=None,
    )


def has_enough_pairs(record: StudyRecord) -> bool:
    """Return False if the folds leave ROC AUC fewer pairs of different classes than rows."""
    counts = count_classes(record.y, record.test_indices, len(record.classes))
    pair_count = (counts.sum(axis=1) ** 2 - (counts**2).sum(axis=1)).sum() // 2
    return len(counts) == 1 or pair_count >= len(record.tested_rows)


def _select_predictions(fit: Fit, mask: Array) -> Fit:
    keys = fit.arrays.keys() & PREDICTION_KEYS
    return replace(fit, arrays={key: fit.arrays[key][mask] for key in keys})
