"""The tables of a study on one data set."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from .._utils.optional_imports import import_optional_dependency
from .._utils.validation import check_choice
from ._fit import summarize_objectives
from ._inference import InferenceMixin, Metrics
from ._persistence.serialization import encode_comparison, read_comparison
from ._persistence.storage import write_archive
from ._report import write_html
from ._report.exports import ExportMixin
from ._scoring.aggregation import aggregate_record
from ._scoring.metrics import is_greater_better
from ._scoring.notes import UNDEFINED_AUC_NOTE, iter_notes
from ._scoring.record import StudyRecord, compute_scores, get_subjects
from ._statistics import rank_scores


class Comparison(StudyRecord, InferenceMixin, ExportMixin):
    """What :func:`compare` and :func:`evaluate_models` return.

    Each repeat's test folds are pooled and scored, except for ROC AUC, which is the mean over
    the folds. Means and sample deviations are over the repeats. More than two classes are
    macro-averaged, one against the rest. A `metrics` argument takes names from
    `available_metrics`. Every table is a DataFrame, which names the positive class in its
    header and in ``attrs["pos_label"]``.

    Attributes
    ----------
    classes : ndarray or None
        The labels; None for regression.
    y : ndarray
        Each row's index into `classes`, or its regression target.
    pos_label : label or None
        The positive class; None unless there are two classes.
    test_indices : list of ndarray
        The test rows of each fold.
    train_sizes : ndarray
        The number of training rows of each fold; 0 after :func:`evaluate_models`.
    n_groups : int or None
        The number of subjects that the folds keep apart.
    seed : int
        The `random_state` that repeats the study.
    descriptions : dict of str
        Each estimator's `repr`.
    fits : dict of list of Fit
        Each estimator's record of each fold.
    groups : ndarray or None
        Each row's subject, as an integer code from 0.
    group_names : sequence or None
        The label of each code in `groups`.
    class_names : sequence of str or None
        The display name of each of `classes`.
    pooling : str or None
        How :meth:`aggregate_groups` combined the rows, if it did.
    """

    is_greater_better = staticmethod(is_greater_better)

    def __repr__(self) -> str:
        return f"<Comparison of {list(self.fits)}, {len(self.test_indices)} folds, {self.caption}>"

    @property
    def notes(self) -> list[str]:
        """Sentences that explain undefined or biased scores. `summary` has them in `attrs`."""
        return list(iter_notes(self))

    def predictions(self, name: str) -> Any:
        """Return the out-of-fold predictions and class scores, indexed by repeat and row.

        A class's column is named ``probability_<label>``, or ``score_<label>`` for an
        estimator without probabilities. With one row per subject, `group` names the subject.
        """
        y, predicted, scores = self.pooled(name, range(len(self.test_indices)))
        rows = np.concatenate(self.test_indices)
        sizes = [len(indices) for indices in self.test_indices]
        repeats, folds = np.repeat(self._get_fold_keys(), sizes, axis=0).T
        columns = {"repeat": repeats, "row": rows, "fold": folds, "true": y, "predicted": predicted}
        if not self.is_regression:
            prefix = "probability" if "predict_proba" in self.fits[name][0].arrays else "score"
            columns |= {"true": self.classes[y], "predicted": self.classes[predicted]}
            columns |= {f"{prefix}_{label}": scores[:, k] for k, label in enumerate(self.classes)}
        if self.group_names is not None and self.n_groups == len(self.y):
            columns["group"] = [self.group_names[code] for code in get_subjects(self)[rows]]
        return self._make_table(columns).set_index(["repeat", "row"]).sort_index()

    def repeat_scores(self, metrics: Metrics = None) -> Any:
        """Return the scores of each repeat, indexed by estimator and repeat."""
        keys = [(repeat,) for repeat in range(1, len(self.repeats) + 1)]
        return self._tabulate_scores(metrics, "by_repeat", keys, ["repeat"])

    def fold_scores(self, metrics: Metrics = None) -> Any:
        """Return each fit's scores, time and loss, indexed by estimator, repeat and fold.

        A score that needs a class which the fold lacks is NaN; with more than two classes,
        averages cover those that it has.
        """
        table = self._tabulate_scores(metrics, "by_fold", self._get_fold_keys(), ["repeat", "fold"])
        for field in "fit_time", "loss":
            table[field] = [getattr(fit, field) for fits in self.fits.values() for fit in fits]
        return table

    def summary(self, metrics: Metrics = None) -> Any:
        """Return one row per estimator: the mean of each metric and of `fit_time`.

        Each ``<metric>_std`` is the deviation between repeats, which reuse the same subjects.
        For the uncertainty of a score, see :meth:`compute_confidence_intervals`.
        """
        columns = {}
        for metric in self._check_metrics(metrics):
            scores = [compute_scores(self, name, metric) for name in self.fits]
            columns[metric] = [score.mean for score in scores]
            columns[f"{metric}_std"] = [score.std for score in scores]
        times = self._tabulate_fits("fit_time", self.names)
        table = self._make_table(columns, index=list(self.fits))
        table = table.assign(fit_time=times.mean(), fit_time_std=times.std())
        table.attrs["notes"] = self.notes
        if "roc_auc" in table and UNDEFINED_AUC_NOTE in table.attrs["notes"]:
            warnings.warn(UNDEFINED_AUC_NOTE, UndefinedMetricWarning, stacklevel=2)
        return table.rename_axis("estimator")

    def aggregate_groups(self, pooling: str = "mean") -> Self:
        """Return a `Comparison` with one row per subject, in the order of `group_names`.

        Parameters
        ----------
        pooling : {"mean", "max"}, default="mean"
            With "mean", a subject gets the mean of its rows' probabilities, decision values or
            regression predictions, and the class with the highest mean. If an estimator has no
            class scores, or predicts by another threshold, the subject's rows vote instead.
            With "max", for two classes, a subject is positive if any of its rows is, in `y` and
            in the predictions, and gets the scores of its most positive row.

        Raises
        ------
        ValueError
            If the study has no `groups`, or with "mean" if a subject has two values of `y`.
        """
        return replace(self, **aggregate_record(self, pooling))

    def fold_table(self, name: str, metric: str | None = None) -> Any:
        """Return one metric as repeats × folds, with each repeat's score as "total".

        The default metric is accuracy, or R² for regression.
        """
        default_metric = "r2" if self.is_regression else "accuracy"
        scores = compute_scores(self, name, default_metric if metric is None else metric)
        rows = [dict(enumerate(scores.by_fold[folds], 1)) for folds in self.repeats]
        table = self._make_table(rows, index=range(1, len(rows) + 1))
        return table.assign(total=scores.by_repeat).rename_axis("repeat")

    def loss_statistics(self, reference: str | None = None) -> Any:
        """Return the mean, deviation, best and worst final training loss, for one objective.

        Parameters
        ----------
        reference : str, default=None
            The estimator whose objective the table holds; None means the most common one.
            Estimators with another objective, or none, have NaN. ``attrs["objective"]``
            describes it, and `objectives` lists the groups of estimators. The default network
            selects its own penalty in each fold, so it needs a number for `alpha` to share one.
        """
        if reference is not None:
            check_choice(reference, "reference", self.names)
        names = next((group for group in self.objectives if reference in (None, *group)), [])
        losses = self._tabulate_fits("loss", names)
        columns = {"mean": losses.mean(), "std": losses.std(), "best": losses.min()}
        table = self._make_table(columns | {"worst": losses.max()}).reindex(self.names)
        objectives = (fit.objective for name in names for fit in self.fits[name])
        table.attrs["objective"] = summarize_objectives(objectives)
        return table.rename_axis("estimator")

    def ranks(self, metrics: Metrics = None) -> Any:
        """Return each estimator's rank by each mean score; 1 is the best, and ties share."""
        metrics = self._check_metrics(metrics)
        signs = [1 if is_greater_better(metric) else -1 for metric in metrics]
        return self._make_table(rank_scores(self.summary(metrics)[metrics] * signs, axis=0))

    def confusion_matrix(self, name: str) -> Any:
        """Return the counts, summed over the repeats, by true label (rows) and predicted label."""
        if self.is_regression:
            raise ValueError("confusion_matrix requires classes, but this is a regression study.")
        y, predicted, _ = self.pooled(name, range(len(self.test_indices)))
        counts = np.zeros((len(self.classes), len(self.classes)), int)
        np.add.at(counts, (y, predicted), 1)
        table = self._make_table(counts, index=self.classes, columns=self.classes)
        return table.rename_axis("true")

    def to_html(
        self,
        path: str | os.PathLike[str],
        title: str | None = None,
        *,
        tables: Mapping[str, Any] | None = None,
    ) -> None:
        """Write a report of tables and figures, as one file that loads nothing else.

        `tables` adds DataFrames or Series by caption, such as permutation importances.
        """
        write_html(self, path, title, tables)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything, `group_names` included, to one file without pickle."""
        write_archive(Path(path), *encode_comparison(self))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that :meth:`save` wrote, in this release or an earlier one."""
        return cls(**read_comparison(Path(path)))

    def _check_metrics(self, metrics: Metrics, choices: tuple[str, ...] = ()) -> list[str]:
        metrics = self.metrics if metrics is None else metrics
        choices = choices or self.available_metrics
        names = list(dict.fromkeys([metrics] if isinstance(metrics, str) else metrics))
        if not names:
            raise ValueError(f"metrics must name at least one of {choices}.")
        return [check_choice(name, "Each of metrics", choices) for name in names]

    def _get_fold_keys(self) -> list[tuple[int, ...]]:
        """Return each fold's repeat and its index in that repeat, both counted from 1."""
        return [
            (repeat, index + 1)
            for repeat, folds in enumerate(self.repeats, 1)
            for index in range(len(folds))
        ]

    def _tabulate_scores(
        self, metrics: Metrics, attribute: str, keys: list[Any], key_names: list[str]
    ) -> Any:
        columns = {
            metric: np.concatenate(
                [getattr(compute_scores(self, name, metric), attribute) for name in self.fits]
            )
            for metric in self._check_metrics(metrics)
        }
        index = import_optional_dependency("pandas", "study").MultiIndex.from_tuples(
            [(name, *key) for name in self.fits for key in keys], names=["estimator", *key_names]
        )
        return self._make_table(columns, index=index)

    def _tabulate_fits(self, field: str, names: list[str]) -> Any:
        values = {name: [getattr(fit, field) for fit in self.fits[name]] for name in names}
        return self._make_table(values, dtype=float)

    def _make_table(self, data: Any, **options: Any) -> Any:
        pd = import_optional_dependency("pandas", "study")
        table = pd.DataFrame(data, **options).rename_axis(columns=self.caption)
        table.attrs["pos_label"] = self.pos_label
        return table
