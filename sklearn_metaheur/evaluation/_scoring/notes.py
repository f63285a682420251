"""Sentences that explain a study's undefined or biased scores."""

from collections.abc import Iterator

import numpy as np

from .record import StudyRecord, compute_fold_bias
from .scores import get_class_scores

UNDEFINED_AUC_NOTE = (
    "ROC AUC is undefined: no test fold has two classes, and the scores of different fits cannot "
    "be ranked together. Use fewer folds."
)


def iter_notes(record: StudyRecord) -> Iterator[str]:
    """Yield each note that applies."""
    if not record.is_regression:
        yield from _iter_fold_notes(record)
        for name in record.names:
            if get_class_scores(record.fits[name][0]) is None:
                yield f"{name} has neither probabilities nor decision values, so no ROC AUC."
    if len(record.objectives) > 1:
        groups = "; ".join(", ".join(names) for names in record.objectives)
        yield (
            "The estimators minimize different objectives, so training losses are comparable "
            f"only within these groups: {groups}."
        )


def _iter_fold_notes(record: StudyRecord) -> Iterator[str]:
    class_sizes = np.bincount(record.y, minlength=len(record.classes))
    counts = np.array(
        [np.bincount(record.y[rows], minlength=len(class_sizes)) for rows in record.test_indices]
    )
    ranked_count = np.count_nonzero(np.count_nonzero(counts, axis=1) > 1)
    if not ranked_count:
        yield UNDEFINED_AUC_NOTE
    elif ranked_count < len(counts):
        yield (
            f"ROC AUC is the mean of the {ranked_count} of {len(counts)} test folds that have "
            "at least two classes."
        )
    if incomplete_count := sum(not counts[folds].sum(axis=0).all() for folds in record.repeats):
        yield (
            f"{incomplete_count} of {len(record.repeats)} repeats test no row of some class. "
            "Means cover the classes and the repeats for which a score is defined."
        )
    for label in record.classes[(counts == class_sizes).any(axis=0)]:
        yield f"One test fold has all rows of class {label}, so its fit cannot learn that class."
    if bias := compute_fold_bias(record):
        yield (
            "The training sets differ in their class proportions. On these folds, a classifier "
            f"that only follows them has a balanced accuracy {bias:.2f} below chance, so tests "
            "discount what lies below chance. The default folds (cv=None) avoid that bias."
        )
