"""Sentences that explain a study's undefined or biased scores."""

from collections.abc import Iterator

import numpy as np

from ..._utils.results import get_pair_groups
from .priors import compute_prior_bias, count_classes
from .record import StudyRecord
from .scores import get_class_scores

UNDEFINED_AUC_NOTE = (
    "ROC AUC is undefined: no test fold has two classes in different subjects, and the scores of "
    "different fits cannot be ranked together. Use fewer folds."
)
_MIN_NOTABLE_BIAS = 0.02


def iter_notes(record: StudyRecord) -> Iterator[str]:
    """Yield each note that applies."""
    if not record.is_regression:
        yield from _iter_fold_notes(record)
        if subsampling := describe_subsampling(record):
            yield subsampling
        for name in record.names:
            if get_class_scores(record.fits[name][0]) is None:
                yield f"{name} has neither probabilities nor decision values, so no ROC AUC."
    if len(record.objectives) > 1:
        groups = "; ".join(", ".join(names) for names in record.objectives)
        yield (
            "The estimators minimize different objectives, so training losses are comparable "
            f"only within these groups: {groups}."
        )


def describe_subsampling(record: StudyRecord) -> str:
    """Return a sentence if a k-fold study left rows out of its training sets, or else ""."""
    sizes = np.array(list(map(len, record.test_indices)))
    if record.is_external or sizes.sum() != len(record.y) * len(record.repeats):
        return ""
    dropped = 1 - record.train_sizes / (len(record.y) - sizes)
    if not dropped.any():
        return ""
    return (
        f"Training sets were subsampled: {dropped.mean():.1%} of the rows outside a test fold "
        f"were dropped on average, and at most {dropped.max():.1%}. No test row was dropped."
    )


def _iter_fold_notes(record: StudyRecord) -> Iterator[str]:
    class_sizes = np.bincount(record.y, minlength=len(record.classes))
    counts = count_classes(record.y, record.test_indices, len(class_sizes))
    if record.is_external or not class_sizes.all():
        for label in record.classes[class_sizes == 0]:
            yield f"No tested row has class {label}, so the scores that need it are undefined."
        return
    is_ranked = np.count_nonzero(counts, axis=1) > 1
    if (groups := get_pair_groups(record)) is not None:
        is_ranked &= [np.ptp(groups[rows]) > 0 for rows in record.test_indices]
    ranked_count = is_ranked.sum()
    if not ranked_count:
        yield UNDEFINED_AUC_NOTE
    elif ranked_count < len(counts):
        yield (
            f"ROC AUC is the mean of the {ranked_count} of {len(counts)} test folds that have "
            "two classes in different subjects."
        )
    if incomplete_count := sum(not counts[folds].sum(axis=0).all() for folds in record.repeats):
        yield (
            f"{incomplete_count} of {len(record.repeats)} repeats test no row of some class. "
            "Means cover the classes and the repeats for which a score is defined."
        )
    for label in record.classes[(counts == class_sizes).any(axis=0)]:
        yield f"One test fold has all rows of class {label}, so its fit cannot learn that class."
    train_counts = class_sizes - counts
    uses_all_rows = (record.train_sizes == train_counts.sum(axis=1)).all()
    if uses_all_rows and (bias := compute_prior_bias(train_counts, counts)) > _MIN_NOTABLE_BIAS:
        yield (
            "The training sets differ in their class proportions. On these folds, a classifier "
            f"that only follows them has a balanced accuracy {bias:.2f} below chance, which "
            "intervals and tests do not correct. The default folds (cv=None) avoid that bias."
        )
