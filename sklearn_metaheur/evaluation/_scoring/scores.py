"""The scores of one estimator by fold and by repeat, and their jackknife deviations."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from .._fit import Fit
from .metrics import METRICS, Predictions, Target, average_defined, divide


class Design(NamedTuple):
    """The targets and the folds of a study."""

    y: Array
    test_indices: list[Array]
    repeats: list[list[int]]
    target: Target


class SubjectInfluence(NamedTuple):
    """How each subject enters a mean score."""

    #: The mean score minus the mean score without the subject.
    deviations: Array
    #: The subject's share of the score's denominators. The shares add up to 1.
    weights: Array


class Scores:
    """One estimator's values of one metric. Whatever involves a failed fit is NaN."""

    def __init__(self, design: Design, fits: list[Fit], metric: str) -> None:
        self.design = design
        self.fits = fits
        self.metric_name = metric
        self.metric = METRICS[metric]
        self.has_failed = np.array([bool(fit.error) for fit in fits])
        self.fold_sums = np.array(
            [
                self._compute_row_statistics(fold).sum(axis=0, dtype=float)
                for fold in range(len(fits))
            ]
        )
        self.repeat_sums = np.array([self.fold_sums[folds].sum(0) for folds in design.repeats])

    @cached_property
    def by_fold(self) -> Array:
        """The score of each fit."""
        return np.where(self.has_failed, np.nan, self.metric.compute_score(self.fold_sums))

    @cached_property
    def by_repeat(self) -> Array:
        """The score of each repeat's pooled folds."""
        has_failed = [self.has_failed[folds].any() for folds in self.design.repeats]
        return np.where(has_failed, np.nan, self.metric.compute_score(self.repeat_sums))

    @property
    def mean(self) -> float:
        """The mean over the repeats in which the score is defined."""
        return np.nan if self.has_failed.any() else float(average_defined(self.by_repeat))

    @property
    def std(self) -> float:
        """The sample deviation over those repeats."""
        scores = self.by_repeat[~np.isnan(self.by_repeat)]
        return np.nan if self.has_failed.any() or len(scores) < 2 else float(scores.std(ddof=1))

    def compute_pseudo_values(self) -> Array:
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

    def compute_influence(self, subjects: Array) -> SubjectInfluence:
        """Leave out each subject in turn, from all repeats at once. Requires a defined mean."""
        deviations = np.zeros(subjects.max() + 1)
        weights = np.zeros(len(deviations))
        repeats = np.flatnonzero(~np.isnan(self.by_repeat)).tolist()
        for repeat in repeats:
            folds = self.design.repeats[repeat]
            rows = np.concatenate([self.design.test_indices[fold] for fold in folds])
            codes, sums = sum_by_group(
                np.concatenate(list(map(self._compute_row_statistics, folds))), subjects[rows]
            )
            deviations[codes] += self._compute_deviations(repeat, sums)
            weights[codes] += self._compute_shares(sums[:, 0])
        if self.metric_name == "roc_auc":
            deviations *= self._compute_auc_factor(subjects, int(np.count_nonzero(weights)))
        return SubjectInfluence(deviations / len(repeats), weights / len(repeats))

    def estimate_training_variance(self, repeat_values: Array, max_variance: float) -> float:
        """Estimate the variance of a mean that arises because test subjects also train.

        `repeat_values` are scores of this metric, or differences of them. That variance depends
        on pairs of subjects, so the spread of folds or subjects shows only half of it. Each
        repeat omits the pairs within its k folds, which makes the rest k - 1 times the variance
        between repeats. Random fits inflate that estimate, hence `max_variance`.
        """
        values = repeat_values[~np.isnan(repeat_values)]
        if len(values) < 2:
            return 0.0
        fold_fraction = np.mean(list(map(len, self.design.test_indices))) / len(self.design.y)
        variance = (1 / fold_fraction - 1) * values.var(ddof=1)
        if self.metric_name == "roc_auc":
            variance *= 2  # in simulation, the AUC of small folds has heavier tails
        # Few repeats, or repeats that test different rows, already add to the other variance.
        tested_fraction = fold_fraction * len(self.fits) / len(self.design.repeats)
        return float(min(variance, max_variance * tested_fraction * (1 - 1 / len(values))))

    def _compute_deviations(self, repeat: int, left_out_sums: Array) -> Array:
        sums = self.repeat_sums[repeat]
        scores = self.metric.compute_score(sums - left_out_sums, sums)
        return np.where(np.isnan(scores), 0, self.by_repeat[repeat] - scores)

    def _compute_shares(self, denominators: Array) -> Array:
        """Return each subject's share of the denominators, averaged over the columns."""
        totals = denominators.sum(axis=0)
        # The MCC weights a class by the variance of its indicator, and the others equally.
        weights = totals * (totals.sum() - totals) if self.metric_name == "mcc" else totals > 0
        return np.nan_to_num(divide(denominators, totals)) @ weights / weights.sum()

    def _compute_auc_factor(self, subjects: Array, subject_count: int) -> float:
        """Return the factor that turns deviations of placement values into those of the AUC.

        The AUC is the mean of either side's placements, so averaging the sides halves each
        subject's effect. A placement also varies with the few subjects of its fold, which
        inflates the variance by 2 / (subjects per fold × tests per subject).
        """
        counts = np.array([len(np.unique(subjects[rows])) for rows in self.design.test_indices])
        counts = counts[~np.isnan(self.by_fold)]
        return float(2 / np.sqrt(1 + 2 * subject_count / (counts.mean() * counts.sum())))

    def _compute_row_statistics(self, fold: int) -> Array:
        y = self.design.y[self.design.test_indices[fold]]
        arrays = self.fits[fold].arrays
        # A failed fit gets placeholder predictions, whose scores `has_failed` masks.
        rows = Predictions(
            y,
            y if self.has_failed[fold] else arrays["predicted"],
            arrays.get("predict_proba"),
            arrays.get("decision_function"),
        )
        return self.metric.compute_statistics(rows, self.design.target)


def sum_by_group(values: Array, groups: Array) -> tuple[Array, Array]:
    """Return the sorted distinct `groups`, and the sum of the rows of `values` in each."""
    order = groups.argsort(kind="stable")
    codes, starts = np.unique(groups[order], return_index=True)
    return codes, np.add.reduceat(values[order], starts, dtype=float)


def compute_degrees_of_freedom(weights: Array) -> float:
    """Return Satterthwaite's degrees of freedom for the variance of a weighted mean of subjects.

    It is n - 1 for equal weights, and about 2 for the balanced accuracy of 3 against many.
    """
    return float(np.round((weights**2).sum() ** 2 / (weights**4).sum() - 1, 9))


def get_class_scores(fit: Fit) -> Array | None:
    """Return a fit's probabilities, else its decision values, else None."""
    return fit.arrays.get("predict_proba", fit.arrays.get("decision_function"))
