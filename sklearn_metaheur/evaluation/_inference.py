"""The methods of `Comparison` that state uncertainty: intervals, tests and their description."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._utils.results import get_positive_index, select_probabilistic_estimators
from .._utils.validation import (
    check_choice,
    check_flag,
    check_groups,
    check_number,
    list_group_names,
)
from ._report.methods import describe_methods
from ._scoring.calibration import CALIBRATION_METRICS, compute_calibration
from ._scoring.intervals import Interval, compute_interval
from ._scoring.metrics import CLASS_METRICS
from ._scoring.record import compute_scores, get_subjects
from ._scoring.significance import run_pairwise_tests
from ._scoring.subgroups import has_enough_pairs, select_rows

Metrics = str | Iterable[str] | None


class InferenceMixin:
    """Delegates to the `_scoring` package."""

    def compute_confidence_intervals(
        self: Any,
        metrics: Metrics = None,
        *,
        confidence_level: float = 0.95,
        per_class: bool = False,
    ) -> Any:
        """Return a confidence interval for each score, with subjects as the sampling unit.

        The standard error is that of :meth:`test`: Nadeau and Bengio's for one run of k folds,
        or the jackknife's for a single test set. Classification scores get Wilson's interval
        at an effective sample size of at most the number of subjects, and regression errors a
        t-interval on their logarithm. No random numbers are drawn.

        Parameters
        ----------
        metrics : str or sequence of str, default=None
            None means all of `available_metrics`, or with `per_class` those that one class has.
        confidence_level : float, default=0.95
            The nominal coverage of each interval.
        per_class : bool, default=False
            Score each class against the rest, instead of the positive class or the average.

        Returns
        -------
        DataFrame
            Indexed by (estimator, metric), or with `per_class` by (estimator, class, metric):
            `estimate`, as in `summary`, `lower` and `upper`.
        """
        level = _check_level(confidence_level)
        get_subjects(self)  # raises if they were not stored
        if check_flag(per_class, "per_class") and self.is_regression:
            raise ValueError("per_class=True requires classes, but this is a regression study.")
        choices = CLASS_METRICS if per_class else self.available_metrics
        metrics = self._check_metrics(choices if metrics is None else metrics, choices)
        intervals = {
            (name, index, metric): compute_interval(
                compute_scores(self, name, metric, index), level
            )
            for name in self.fits
            for index in (range(len(self.classes)) if per_class else [None])
            for metric in metrics
        }
        return self._tabulate_intervals(intervals, has_class_level=per_class)

    def summarize_subgroups(
        self: Any, labels: Any, metrics: Metrics = None, *, confidence_level: float = 0.95
    ) -> Any:
        """Return the scores and their intervals within each site, sex or other subgroup.

        The stored predictions are divided; nothing is fitted.

        Parameters
        ----------
        labels : array-like of shape (n_samples,)
            Each row's subgroup, in the order of `y`. After :meth:`aggregate_groups`, the rows
            are the subjects of `group_names`, and a Series of those is aligned by its index.
        metrics : str or sequence of str, default=None
            None means those of `summary`.
        confidence_level : float, default=0.95
            The nominal coverage of each interval.

        Returns
        -------
        DataFrame
            Indexed by (subgroup, estimator, metric): `estimate`, `lower`, `upper`, and the
            numbers of tested rows and subjects, `n_rows` and `n_subjects`. A score that needs
            a class which the subgroup lacks is NaN, and so is ROC AUC if the folds leave fewer
            pairs than rows. A subgroup without a tested row is omitted.

        See Also
        --------
        compute_confidence_intervals : The same for all rows.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> from sklearn_metaheur.evaluation import compare
        >>> X, y = load_diabetes(return_X_y=True, scaled=False)
        >>> result = compare({"linear": LinearRegression()}, X, y, cv=10, random_state=0)
        >>> result.summarize_subgroups(X[:, 1], "r2")["n_rows"].tolist()  # by sex
        [235, 207]
        """
        is_aggregated = self.pooling is not None and self.group_names is not None
        if is_aggregated and hasattr(labels, "loc") and set(labels.index) == set(self.group_names):
            labels = labels.loc[[self.group_names[code] for code in self.groups]]
        codes = check_groups(labels, len(self.y), "labels")
        names = list_group_names(labels, codes)
        metrics = self._check_metrics(metrics)
        parts = []
        for code in np.unique(codes[self.tested_rows]):
            part = select_rows(self, codes == code)
            table = part.compute_confidence_intervals(metrics, confidence_level=confidence_level)
            if not (self.is_regression or has_enough_pairs(part)):
                table.loc[table.index.get_level_values("metric") == "roc_auc"] = np.nan
            subject_count = len(np.unique(part.groups[part.tested_rows]))
            counts = len(part.tested_rows), subject_count
            parts += [(names[code], *key, *values, *counts) for key, *values in table.itertuples()]
        keys = ["subgroup", "estimator", "metric"]
        columns = [*keys, *Interval._fields, "n_rows", "n_subjects"]
        return self._make_table(parts, columns=columns).set_index(keys)

    def compute_calibration(self: Any, *, confidence_level: float = 0.95) -> Any:
        """Return the calibration slope and intercept, and observed over expected events.

        "slope" is the coefficient of a logistic regression of the outcome on the logit of the
        predicted probability: 1 is ideal, and less means that predictions are too extreme.
        "intercept" is that of the same regression with the slope fixed at 1: 0 is ideal, and
        less means that risks are too high, as does an "observed_over_expected" below 1. For
        regressors, the regressions are linear. The predictions of all repeats are pooled.

        Parameters
        ----------
        confidence_level : float, default=0.95
            The nominal coverage of each interval.

        Returns
        -------
        DataFrame
            Indexed by (estimator, metric), or for more than two classes by (estimator, class,
            metric): `estimate`, `lower` and `upper`. They are NaN for a classifier without
            probabilities. So is the slope of predictions that are constant, or that separate
            the outcomes perfectly, the ratio for a target with negative values, and whatever
            probabilities of exactly 0 and 1, as from a full-grown tree, leave undefined.

        See Also
        --------
        sklearn_metaheur.plotting.CalibrationDisplay : The calibration curves.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from sklearn_metaheur.evaluation import compare
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> result = compare({"bayes": GaussianNB()}, X, y, cv=10, pos_label=0, random_state=0)
        >>> bool(result.compute_calibration().loc[("bayes", "slope"), "upper"] < 1)  # too extreme
        True
        """
        level = _check_level(confidence_level)
        get_subjects(self)  # raises if they were not stored
        is_multiclass = not self.is_regression and self.pos_label is None
        names = self.names if self.is_regression else select_probabilistic_estimators(self)
        intervals = {}
        for name in self.fits:
            for index in range(len(self.classes)) if is_multiclass else [get_positive_index(self)]:
                values = compute_calibration(self, name, index, level) if name in names else {}
                for metric in CALIBRATION_METRICS:
                    intervals[name, index, metric] = values.get(metric, Interval())
        return self._tabulate_intervals(intervals, has_class_level=is_multiclass)

    def test(
        self: Any,
        metric: str | None = None,
        *,
        reference: str | None = None,
        method: str = "corrected-t",
        confidence_level: float = 0.95,
    ) -> Any:
        """Test one estimator against each other one.

        Parameters
        ----------
        metric : str, default=None
            None means balanced accuracy, or R² for regression.
        reference : str, default=None
            None means the first estimator that did not fail. Choose it before seeing scores.
        method : {"corrected-t", "wilcoxon"}, default="corrected-t"
            Nadeau and Bengio's t-test for one run of k folds, or on a single test set the
            jackknife's t-test over subjects; or :func:`wilcoxon` on the scores of at least two
            repeats, which shows run-to-run variation only.
        confidence_level : float, default=0.95
            The nominal coverage of each interval of "corrected-t".

        Returns
        -------
        DataFrame
            Per other estimator: the reference's `difference` from its mean in `summary`, the
            test's statistics, `pvalue`, and `pvalue_holm`, which allows for the number of
            tests. "corrected-t" adds the limits `lower` and `upper`, which exclude 0 where
            `pvalue` is below 1 - `confidence_level`. All are NaN where a score is undefined.
        """
        reference = next(iter(self.names), None) if reference is None else reference
        reference = check_choice(reference, "reference", self.names)
        metric = self.default_metric if metric is None else metric
        level = _check_level(confidence_level)
        columns = run_pairwise_tests(self, metric, reference, method, level)
        other_names = [name for name in self.names if name != reference]
        return self._make_table(columns, index=other_names).rename_axis(f"{reference} against")

    def describe_methods(self: Any) -> str:
        """Return a paragraph for a paper's methods section, and after it the cited references.

        It states the tested sample, the folds, any subsampling or pooling, the statistics of
        the report at their defaults, and `notes`. Add how the data and the models came about.

        See Also
        --------
        to_html : The report, which includes this text.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from sklearn_metaheur.evaluation import compare
        >>> result = compare({"bayes": GaussianNB()}, *load_iris(return_X_y=True), cv=5)
        >>> result.describe_methods()[:67]
        'We evaluated 1 estimator (bayes) on 150 rows, by cross-validation i'
        """
        return describe_methods(self)

    def _tabulate_intervals(
        self: Any, intervals: dict[tuple[str, Any, str], Interval], *, has_class_level: bool
    ) -> Any:
        rows = [
            (name, *([self.classes[index]] if has_class_level else []), metric, *interval)
            for (name, index, metric), interval in intervals.items()
        ]
        keys = ["estimator", *(["class"] if has_class_level else []), "metric"]
        table = self._make_table(rows, columns=[*keys, *Interval._fields]).set_index(keys)
        if has_class_level:
            table = table.rename_axis(columns="each class against the rest")
        return table


def _check_level(confidence_level: Any) -> float:
    return check_number(confidence_level, "confidence_level", 0, 1, strict=True)
