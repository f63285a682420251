"""The results of a study on several data sets or benchmark functions."""

import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from .._utils.optional_imports import import_optional_dependency
from .._utils.types import Array
from .._utils.validation import check_choice, check_number
from ._comparison import Comparison
from ._fit import Fit
from ._persistence.serialization import encode_problems, read_problems
from ._persistence.storage import write_archive
from ._report.exports import ExportMixin
from ._scoring.metrics import FIT_METRICS, is_greater_better
from ._scoring.problems import compute_run_scores, get_fits, run_problem_tests
from ._statistics import FriedmanResult, run_rank_tests


@dataclass(eq=False, repr=False)
class MultiComparison(Mapping[str, Any], ExportMixin):
    """What :func:`compare_datasets` and :func:`compare_optimizers` return.

    A problem is a data set or a function, and a method is an estimator or an optimizer. A run
    is one repeat of the cross-validation, or one optimization. The metric "loss" is the final
    training loss or function value; `metric=None` means `default_metric`.

    ``result[problem]`` is the data set's :class:`Comparison`, or for a function a dict of each
    optimizer's list of :class:`Fit`.

    Attributes
    ----------
    results : dict
        What indexing returns, by problem.
    seed : int or None
        The `random_state` that repeats the study.
    """

    results: dict[str, Any]
    seed: int | None = None

    is_greater_better = staticmethod(is_greater_better)

    def __post_init__(self) -> None:
        if not self.results:
            raise ValueError("MultiComparison requires at least one problem, got none.")

    @classmethod
    def from_comparisons(
        cls, comparisons: Mapping[str, Comparison], *, seed: int | None = None
    ) -> Self:
        """Combine comparisons of the same estimators, given by data set name."""
        return cls(dict(comparisons), seed)

    @classmethod
    def from_runs(
        cls, runs: Mapping[str, Mapping[str, list[Fit]]], *, seed: int | None = None
    ) -> Self:
        """Combine independent runs, given by problem name and then by optimizer name."""
        return cls({problem: dict(fits) for problem, fits in runs.items()}, seed)

    def __getitem__(self, problem: str) -> Any:
        return self.results[problem]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        return f"<MultiComparison of {self.names} on {self.problems}>"

    @property
    def problems(self) -> list[str]:
        """The names of the data sets or functions."""
        return list(self.results)

    @property
    def names(self) -> list[str]:
        """The methods, in the order given."""
        return list(dict.fromkeys(name for result in self.values() for name in get_fits(result)))

    @property
    def metrics(self) -> tuple[str, ...]:
        """The metrics that every problem has."""
        metric_lists = [getattr(result, "available_metrics", ()) for result in self.values()]
        return (*metric_lists[0], *FIT_METRICS) if len(set(metric_lists)) == 1 else FIT_METRICS

    @property
    def default_metric(self) -> str:
        """Balanced accuracy for classification, R² for regression, and else the loss."""
        return "loss" if self.metrics == FIT_METRICS else self[self.problems[0]].default_metric

    @property
    def notes(self) -> list[str]:
        """Each data set's `Comparison.notes`, after its name."""
        return [
            f"{problem}: {note}"
            for problem, result in self.items()
            for note in getattr(result, "notes", ())
        ]

    @property
    def failures(self) -> dict[tuple[str, str], str]:
        """The first error of each (problem, method) with a failed fit. Its scores are NaN."""
        return {
            (problem, name): errors[0]
            for problem in self
            for name, fits in get_fits(self[problem]).items()
            if (errors := [fit.error for fit in fits if fit.error])
        }

    def run_scores(self, metric: str | None = None) -> Any:
        """Return a DataFrame indexed by (problem, method, run), with one column named `metric`.

        A method that failed on a problem has NaN in all its runs there. For "loss" on a data
        set, so does one with another objective than that of `Comparison.loss_statistics`.
        """
        metric = self._check_metric(metric)
        rows = [
            (problem, name, run, score)
            for problem, result in self.items()
            for name, scores in compute_run_scores(result, metric).items()
            for run, score in enumerate(scores, 1)
        ]
        return _make_table(rows, ["problem", "method", "run"], [metric])

    def summary(self, metric: str | None = None) -> Any:
        """Return a DataFrame indexed by (problem, method): `mean` and `std` over the runs."""
        scores = self.run_scores(metric).iloc[:, 0].groupby(["problem", "method"], sort=False)
        return scores.agg(["mean", "std"])

    def test(self, metric: str | None = None, *, reference: str | None = None) -> Any:
        """Test one method against each other one, on each problem.

        Data sets use :meth:`Comparison.test`, since their repeats share rows. Independent runs
        on a function use the Wilcoxon rank-sum (Mann-Whitney) test.

        Parameters
        ----------
        metric : str, default=None
            One of `metrics`.
        reference : str, default=None
            None means the first method that has a score. Choose it before seeing scores.

        Returns
        -------
        DataFrame
            Indexed by (problem, method): the `difference` of the means in `summary` (reference
            minus method), `pvalue`, and `pvalue_holm`, which allows for the number of tests on
            that problem. They are NaN where a score is undefined.
        """
        return self._run_tests(metric, reference).drop(columns="direction")

    def win_tie_loss(
        self, metric: str | None = None, *, reference: str | None = None, alpha: float = 0.05
    ) -> Any:
        """Count the problems on which the reference is significantly better or worse.

        Parameters
        ----------
        metric, reference : str, default=None
            As in :meth:`test`.
        alpha : float, default=0.05
            The level for `pvalue_holm`. Any other problem is a tie, as is one on which the
            means and the ranks of the runs favor different methods. A problem with an undefined
            score is not counted.

        Returns
        -------
        DataFrame
            Per other method, the reference's `win`, `tie` and `loss` counts.
        """
        alpha = check_number(alpha, "alpha", 0, 1, strict=True)
        sign = 1 if is_greater_better(self._check_metric(metric)) else -1
        tests = self._run_tests(metric, reference)
        signs = (sign * tests["direction"]).where(tests["pvalue_holm"] < alpha, 0)
        is_tie = (signs == 0) & tests["pvalue"].notna()
        outcomes = tests[[]].assign(win=signs > 0, tie=is_tie, loss=signs < 0)
        return outcomes.groupby("method", sort=False).sum()

    def friedman(
        self, metric: str | None = None, *, control: str | None = None, alpha: float = 0.05
    ) -> FriedmanResult:
        """Run :func:`friedman` on the mean scores, with one row per problem.

        A problem on which no method has a score is left out, and then any method that lacks a
        score on another problem; a warning names them. For two methods, the p-value and the
        critical difference are those of the exact sign test.
        """
        metric = self._check_metric(metric)
        means = self._tabulate_means(metric)
        complete = means.dropna(how="all").dropna(axis="columns")
        if omitted := [*means.index.drop(complete.index), *means.columns.drop(complete.columns)]:
            warnings.warn(f"friedman omits {omitted}, whose {metric} is undefined.", stacklevel=2)
        if min(complete.shape) < 2:
            raise ValueError(
                f"friedman requires a {metric} for at least 2 problems and 2 methods, got "
                f"{len(complete)} and {len(complete.columns)}. For one problem, use test()."
            )
        return run_rank_tests(complete, control, alpha, is_greater_better(metric))

    def convergence(self, problem: str) -> dict[str, list[dict[str, Array]]]:
        """Return each fit's "evaluations" and "loss_curve", for the methods that record both."""
        keys = "evaluations", "loss_curve"
        return {
            name: [{key: fit.arrays[key] for key in keys} for fit in fits]
            for name, fits in get_fits(self[check_choice(problem, "problem", self)]).items()
            if all(key in fit.arrays for fit in fits for key in keys)
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything to one file, without pickle, for :meth:`load`."""
        write_archive(Path(path), *encode_problems(self.results, self.seed))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that :meth:`save` wrote."""
        return cls(*read_problems(Path(path), Comparison))

    def _check_metric(self, metric: str | None) -> str:
        metric = self.default_metric if metric is None else metric
        return check_choice(metric, "metric", self.metrics)

    def _tabulate_means(self, metric: str) -> Any:
        return self.summary(metric)["mean"].unstack().loc[self.problems, self.names]

    def _run_tests(self, metric: str | None, reference: str | None) -> Any:
        metric = self._check_metric(metric)
        if reference is None:
            reference = self._tabulate_means(metric).notna().any().idxmax()
        check_choice(reference, "reference", self.names)
        rows = [
            (problem, *row)
            for problem, result in self.items()
            for row in run_problem_tests(result, metric, reference)
        ]
        columns = ["difference", "direction", "pvalue", "pvalue_holm"]
        return _make_table(rows, ["problem", "method"], columns)


def _make_table(rows: list[Any], keys: list[str], columns: list[str]) -> Any:
    pd = import_optional_dependency("pandas", "study")
    return pd.DataFrame(rows, columns=[*keys, *columns]).set_index(keys)
