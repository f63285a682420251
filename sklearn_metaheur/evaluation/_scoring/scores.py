"""The scores of one estimator by fold and by repeat, and their jackknife deviations."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from .._fit import PREDICTION_KEYS, Fit
from .metrics import METRICS, Predictions, Target, average_defined, divide


class Design(NamedTuple):
    """The targets, the subjects and the folds of a study."""

    y: Array
    test_indices: list[Array]
    repeats: list[list[int]]
    target: Target
    subjects: Array
    #: ROC AUC omits the pairs of rows that share one of these codes. None omits no pair.
    pair_groups: Array | None
    #: The number of folds that it takes to test each tested row once: k for repeated k-fold.
    fold_count: int
    train_sizes: Array


class Scores:
    """One estimator's values of one metric. Whatever involves a failed fit is NaN."""

    def __init__(self, design: Design, fits: list[Fit], metric: str) -> None:
        self.design = design
        self.fits = fits
        self.metric_name = metric
        self.metric = METRICS[metric]
        self.has_failed = np.array([bool(fit.error) for fit in fits])
        self._row_weights = np.zeros(len(design.y))
        sums = []
        for folds in design.repeats:
            rows, row_folds, statistics = self._compute_row_statistics(folds)
            sums.append(sum_by_group(statistics, row_folds)[1])
            self._row_weights[rows] += self._compute_shares(statistics[:, 0])
        self.fold_sums = np.concatenate(sums)
        self.repeat_sums = np.array([fold_sums.sum(axis=0) for fold_sums in sums])

    @cached_property
    def by_fold(self) -> Array:
        """The score of each fit."""
        return np.where(self.has_failed, np.nan, self.metric.compute_score(self.fold_sums))

    @cached_property
    def by_repeat(self) -> Array:
        """The score of each repeat's pooled folds."""
        has_failed = [self.has_failed[folds].any() for folds in self.design.repeats]
        return np.where(has_failed, np.nan, self.metric.compute_score(self.repeat_sums))

    @cached_property
    def mean(self) -> float:
        """The mean over the repeats in which the score is defined."""
        return np.nan if self.has_failed.any() else float(average_defined(self.by_repeat))

    @property
    def std(self) -> float:
        """The sample deviation over those repeats."""
        scores = self.by_repeat[~np.isnan(self.by_repeat)]
        return np.nan if self.has_failed.any() or len(scores) < 2 else float(scores.std(ddof=1))

    @property
    def subject_weights(self) -> Array:
        """Each subject's share of the score's denominators. Requires a defined mean."""
        return np.bincount(self.design.subjects, self._row_weights) / self._row_weights.sum()

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest possible score."""
        if self.metric_name == "brier" and len(self.design.target.scored_classes) > 1:
            return 0, 2
        return self.metric.bounds

    @property
    def chance_level(self) -> float:
        """The score of predictions without information, or NaN if it depends on the prevalence."""
        if self.metric_name == "balanced_accuracy":
            return 1 / np.count_nonzero(self.repeat_sums[:, 0].sum(axis=0))
        return {"roc_auc": 0.5, "mcc": 0.0, "r2": 0.0}.get(self.metric_name, np.nan)

    def compute_fold_values(self) -> Array:
        """Return each fold's jackknife pseudo-value, centered on the score of its repeat.

        For a mean over rows and folds of equal size, these are the scores of the folds. Unlike
        those, they exist for a fold that lacks a class.
        """
        values = np.empty(len(self.fits))
        for repeat, folds in enumerate(self.design.repeats):
            deviations = self._compute_deviations(repeat, self.fold_sums[folds])
            centered = deviations - deviations.mean()
            values[folds] = self.by_repeat[repeat] + (len(folds) - 1) * centered
        return values

    def compute_subject_deviations(self) -> Array:
        """Return the mean score minus that without each subject. Requires a defined mean."""
        subjects = self.design.subjects
        deviations = np.zeros(subjects.max() + 1)
        repeats = np.flatnonzero(~np.isnan(self.by_repeat)).tolist()
        for repeat in repeats:
            rows, _, statistics = self._compute_row_statistics(self.design.repeats[repeat])
            codes, sums = sum_by_group(statistics, subjects[rows])
            deviations[codes] += self._compute_deviations(repeat, sums)
        # The AUC is the mean of either side's placements, so averaging the sides halves them.
        return deviations / len(repeats) * (2 if self.metric_name == "roc_auc" else 1)

    def _compute_deviations(self, repeat: int, left_out_sums: Array) -> Array:
        sums = self.repeat_sums[repeat]
        scores = self.metric.compute_score(sums - left_out_sums, sums)
        return np.where(np.isnan(scores), 0, self.by_repeat[repeat] - scores)

    def _compute_shares(self, denominators: Array) -> Array:
        """Return each row's share of the denominators, averaged over the columns."""
        totals = denominators.sum(axis=0, dtype=float)
        # The MCC weights a class by the variance of its indicator, and the others equally.
        weights = totals * (totals.sum() - totals) if self.metric_name == "mcc" else totals > 0
        factors = divide(weights, totals * weights.sum())
        return denominators @ np.where(np.isnan(factors), 0, factors)

    def _compute_row_statistics(self, folds: list[int]) -> tuple[Array, Array, Array]:
        """Return the test rows of `folds`, the fold of each, and their statistics."""
        design = self.design
        test_indices = [design.test_indices[fold] for fold in folds]
        rows = np.concatenate(test_indices)
        row_folds = np.repeat(folds, list(map(len, test_indices)))
        parts = [self.fits[fold].arrays for fold in folds]
        if self.has_failed[folds].any():  # placeholder predictions, whose scores are masked
            template = next((arrays for arrays in parts if arrays), {})
            parts = [
                arrays or _make_placeholder(template, design.y[indices])
                for arrays, indices in zip(parts, test_indices, strict=True)
            ]
        predicted, probabilities, decision_values = (
            np.concatenate([arrays[key] for arrays in parts])
            if all(key in arrays for arrays in parts)
            else None
            for key in PREDICTION_KEYS
        )
        assert predicted is not None
        groups = None if design.pair_groups is None else design.pair_groups[rows]
        predictions = Predictions(
            design.y[rows], predicted, probabilities, decision_values, row_folds, groups
        )
        return rows, row_folds, self.metric.compute_statistics(predictions, design.target)


def _make_placeholder(template: dict[str, Array], y: Array) -> dict[str, Array]:
    keys = template.keys() & PREDICTION_KEYS
    return {key: np.zeros((len(y), *template[key].shape[1:])) for key in keys} | {"predicted": y}


def sum_by_group(values: Array, groups: Array) -> tuple[Array, Array]:
    """Return the sorted distinct `groups`, and the sum of the rows of `values` in each."""
    order = groups.argsort(kind="stable")
    codes, starts = np.unique(groups[order], return_index=True)
    return codes, np.add.reduceat(values[order], starts, dtype=float)


def get_class_scores(fit: Fit) -> Array | None:
    """Return a fit's probabilities, else its decision values, else None."""
    return fit.arrays.get("predict_proba", fit.arrays.get("decision_function"))
