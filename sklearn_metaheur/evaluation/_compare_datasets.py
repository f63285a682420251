"""The cross-validated comparison of estimators on several data sets."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._utils.optional_imports import import_optional_dependency
from .._utils.validation import check_labels
from ._compare import check_estimators, make_comparison, make_dataset, make_study, resolve_seed
from ._execution.multi_study import (
    check_problems,
    get_problem_directory,
    name_errors,
    open_root_checkpoint,
)
from ._execution.scheduling import report_failures, run_studies
from ._execution.tasks import is_regression_study
from ._multi_comparison import MultiComparison
from ._persistence.verification import restore_fits


class _Table(NamedTuple):
    X: Any
    y: Any
    groups: Any = None


def compare_datasets(
    estimators: Mapping[str, Any],
    datasets: Mapping[str, tuple[Any, ...]],
    *,
    cv: Any = None,
    pos_label: Any = None,
    n_jobs: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    random_state: Any = None,
    verbose: int = 0,
) -> MultiComparison:
    """Run :func:`compare` on each data set, with all fits in one pool of jobs.

    Every data set is validated before the first fit. Its result equals that of `compare` with
    the same seed.

    Parameters
    ----------
    estimators : dict of str to estimator
        The classifiers or the regressors, by name.
    datasets : dict of str to tuple
        ``(X, y)`` or ``(X, y, groups)``, by name.
    cv : int, splitter, or dict of those by data set name, default=None
        As in `compare`. A data set that the dict omits gets the default folds.
    pos_label : label, or dict of labels by data set name, default=None
        The positive class of the data sets with two classes. Where none is given, it is the
        greater label. A single string does not apply to boolean or 0/1 targets.
    n_jobs : int, default=None
        joblib workers across all fits.
    checkpoint : path, default=None
        A directory from which the same call resumes. Data sets and estimators may be added
        or left out.
    random_state : int, RandomState or Generator, default=None
        As in `compare`.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    MultiComparison
        Maps each name to its :class:`Comparison`, and compares across the data sets.

    Examples
    --------
    >>> from sklearn.datasets import load_iris, load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn_metaheur.evaluation import compare_datasets
    >>> datasets = {"iris": load_iris(return_X_y=True), "wine": load_wine(return_X_y=True)}
    >>> result = compare_datasets({"bayes": GaussianNB()}, datasets, cv=3, random_state=0)
    >>> result["wine"].names
    ['bayes']
    """
    import_optional_dependency("pandas", "study")
    check_estimators(estimators)
    check_problems(datasets, "datasets", (2, 3), "(X, y) or (X, y, groups)")
    for parameter, value in {"cv": cv, "pos_label": pos_label}.items():
        if isinstance(value, Mapping) and (unknown := [k for k in value if k not in datasets]):
            raise ValueError(f"{parameter} has the keys {unknown}, which datasets does not have.")
    seed = resolve_seed(random_state)
    if checkpoint is not None:
        seed = open_root_checkpoint(checkpoint, "compare_datasets", seed, random_state is not None)

    tables = {name: _Table(*values) for name, values in datasets.items()}
    studies = {}
    for name, table in tables.items():
        with name_errors("datasets", name):
            label = pos_label.get(name) if isinstance(pos_label, Mapping) else pos_label
            if not is_regression_study(estimators.values(), table.y):
                label = _choose_pos_label(table.y, label, is_shared=label is pos_label)
            studies[name] = make_study(
                make_dataset(estimators, *table, seed, label),
                estimators,
                cv.get(name) if isinstance(cv, Mapping) else cv,
                get_problem_directory(checkpoint, name),
                is_seed_given=True,
            )
    restore_fits(list(studies.values()), n_jobs)
    run_studies(list(studies.values()), n_jobs, verbose)
    report_failures({f"On {name!r}, ": study for name, study in studies.items()}, "folds")
    comparisons = {name: make_comparison(studies[name], tables[name].groups) for name in tables}
    return MultiComparison.from_comparisons(comparisons, seed=seed)


def _choose_pos_label(y: Any, pos_label: Any, is_shared: bool) -> Any:
    classes = check_labels(y)[0].tolist()
    if len(classes) != 2:
        return None
    is_inapplicable = is_shared and isinstance(pos_label, str) and classes == [0, 1]
    return classes[1] if pos_label is None or is_inapplicable else pos_label
