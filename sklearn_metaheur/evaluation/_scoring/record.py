"""The data of a study on one data set: targets, folds and fits."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._utils.results import count_effective_folds, get_pair_groups, get_positive_index
from ..._utils.types import Array
from ..._utils.validation import check_choice
from .._fit import Fit
from .metrics import (
    CLASSIFICATION_METRICS,
    DEFAULT_CLASSIFICATION_METRICS,
    REGRESSION_METRICS,
    Target,
)
from .scores import Design, Scores, get_class_scores


@dataclass(eq=False, repr=False)
class StudyRecord:
    """The fields of `Comparison`, which documents them, and what follows directly from them."""

    classes: Any
    y: Array
    pos_label: Any
    test_indices: list[Array]
    train_sizes: Array
    n_groups: int | None
    seed: int
    descriptions: dict[str, str]
    fits: dict[str, list[Fit]]
    # Pickles from earlier releases lack these fields, and read the class attributes instead.
    groups: Array | None = None
    group_names: Any = None
    class_names: Any = None
    pooling: str | None = None

    @property
    def is_regression(self) -> bool:
        """Whether the targets are numbers rather than classes."""
        return self.classes is None

    @property
    def caption(self) -> str:
        """Which class counts as positive."""
        if self.is_regression:
            return "regression"
        return "macro-averaged" if self.pos_label is None else f"positive class: {self.pos_label}"

    @property
    def metrics(self) -> tuple[str, ...]:
        """The metrics that `summary` shows by default."""
        return self.available_metrics if self.is_regression else DEFAULT_CLASSIFICATION_METRICS

    @property
    def available_metrics(self) -> tuple[str, ...]:
        """All metrics that the methods accept."""
        return tuple(REGRESSION_METRICS if self.is_regression else CLASSIFICATION_METRICS)

    @property
    def default_metric(self) -> str:
        """The metric that `test` uses by default."""
        return "r2" if self.is_regression else "balanced_accuracy"

    @property
    def failures(self) -> dict[str, str]:
        """For each estimator that failed on any fold, its first error. Its scores are NaN."""
        return {
            name: f"failed on {len(errors)} of {len(fits)} folds. {errors[0]}"
            for name, fits in self.fits.items()
            if (errors := [fit.error for fit in fits if fit.error])
        }

    @property
    def names(self) -> list[str]:
        """The estimators that finished every fold."""
        return [name for name, fits in self.fits.items() if not any(fit.error for fit in fits)]

    @property
    def objectives(self) -> list[list[str]]:
        """The estimators with a training loss, grouped by objective, largest group first.

        Two estimators share an objective if `Fit.objective` is equal on every fold.
        """
        groups: dict[tuple[str, ...], list[str]] = {}
        for name in self.names:
            if not all(np.isnan(fit.loss) for fit in self.fits[name]):
                groups.setdefault(tuple(fit.objective for fit in self.fits[name]), []).append(name)
        return sorted(groups.values(), key=len, reverse=True)

    @cached_property
    def repeats(self) -> list[list[int]]:
        """The folds of each repeat."""
        repeats: list[list[int]] = []
        is_tested = np.ones(len(self.y), bool)
        for fold, rows in enumerate(self.test_indices):
            if is_tested[rows].any():
                repeats.append([])
                is_tested[:] = False
            repeats[-1].append(fold)
            is_tested[rows] = True
        return repeats

    @cached_property
    def tested_rows(self) -> Array:
        """The sorted rows that are in at least one test fold."""
        return np.unique(np.concatenate(self.test_indices))

    @property
    def is_external(self) -> bool:
        """Whether the models were fitted elsewhere, and scored by `evaluate_models`."""
        return not self.train_sizes.any()

    def pooled(self, name: str, folds: Iterable[int]) -> tuple[Array, Array, Array]:
        """Return the true and predicted class indices and the class scores of some folds.

        The scores are probabilities, else decision values, else NaN. For regression, the first
        two arrays hold the targets and the predictions, and the third has no column.
        """
        fits = self.fits[check_choice(name, "name", self.fits)]
        parts = []
        for fold in folds:
            if fits[fold].error:
                raise ValueError(f"{name!r} {self.failures[name]}")
            y = self.y[self.test_indices[fold]]
            scores = get_class_scores(fits[fold])
            if scores is None:
                scores = np.full((len(y), 0 if self.is_regression else len(self.classes)), np.nan)
            parts.append((y, fits[fold].arrays["predicted"], scores))
        y, predicted, scores = map(np.concatenate, zip(*parts, strict=True))
        return y, predicted, scores


def compute_scores(
    record: StudyRecord, name: str, metric: str, class_index: int | None = None
) -> Scores:
    """Return the scores of one estimator, for the class `class_index` against the rest if given."""
    return Scores(
        make_design(record, class_index),
        record.fits[check_choice(name, "name", record.fits)],
        check_choice(metric, "metric", record.available_metrics),
    )


def make_design(record: StudyRecord, class_index: int | None = None) -> Design:
    """Return what scores need to know of the study."""
    if record.is_regression:
        target = Target(np.arange(0), np.arange(0), record.y.mean(), record.y.std() or 1.0)
    else:
        classes = np.arange(len(record.classes))
        index = get_positive_index(record) if class_index is None else class_index
        target = Target(classes, classes if index is None else classes[[index]])
    return Design(
        y=record.y,
        test_indices=record.test_indices,
        repeats=record.repeats,
        target=target,
        subjects=infer_subjects(record),
        pair_groups=get_pair_groups(record),
        fold_count=count_effective_folds(record),
        train_sizes=record.train_sizes,
    )


def get_subjects(record: StudyRecord) -> Array:
    """Return each row's subject code. Without `groups`, each row is a subject."""
    if record.groups is not None:
        return record.groups
    if record.n_groups not in (None, len(record.y)):
        raise ValueError(
            f"This comparison has {record.n_groups} subjects, but release 0.1.0 did not store "
            "them. Set its groups attribute to each row's integer subject code, or call compare "
            "again with groups; a checkpoint spares the fits."
        )
    return np.arange(len(record.y))


def infer_subjects(record: StudyRecord) -> Array:
    """Return `get_subjects`, or if they were not stored, the sets of rows that no fold splits."""
    if record.groups is not None or record.n_groups is None:
        return get_subjects(record)
    codes = np.zeros(len(record.y), int)
    for rows in record.test_indices:
        codes[rows] += codes.max() + 1
        codes = np.unique(codes, return_inverse=True)[1]
    return codes
