"""The cross-validated comparison of estimators on one data set."""

import os
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv
from sklearn.utils import indexable

from .._meta.groups import check_group_support
from .._utils.optional_imports import import_optional_dependency
from .._utils.validation import check_generator, check_groups, list_group_names
from ._comparison import Comparison
from ._execution.cross_validation import Dataset
from ._execution.scheduling import Study, report_failures, run_studies
from ._execution.tasks import is_regression_study, make_classification_task, make_regression_task
from ._persistence.checkpoint import Checkpoint
from ._persistence.resume import resume_study
from ._persistence.verification import restore_fits


def compare(
    estimators: Mapping[str, Any],
    X: Any,
    y: ArrayLike,
    *,
    cv: Any = None,
    groups: ArrayLike | None = None,
    pos_label: Any = None,
    class_names: Any = None,
    n_jobs: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    random_state: Any = None,
    verbose: int = 0,
) -> Comparison:
    """Cross-validate classifiers, or regressors, on identical folds.

    Needs the ``study`` extra. An estimator that fails is named in a warning and in
    `Comparison.failures`; the others' results are kept.

    Parameters
    ----------
    estimators : dict of str to estimator
        The classifiers or the regressors, by name. They are cloned.
    X : array-like
        Rows, or images for pipelines that take them.
    y : array-like of shape (n_samples,)
        The labels, or the regression targets.
    cv : int, splitter or iterable of splits, default=None
        None means 10 repeats of up to 10 folds, and a number one repeat of that many folds.
        Both are stratified for classifiers. Consecutive splits form a repeat for as long as
        their test rows do not overlap.
    groups : array-like of shape (n_samples,), default=None
        Subjects. The default folds keep them apart, and a `cv` that does not is an error.
        They also reach every inner `cv`, and every inner `fit` that takes `groups`.
    pos_label : label, default=None
        The positive class. Two classes need it, unless they are boolean or 0 and 1.
    class_names : sequence of str, or dict of label to str, default=None
        The names that reports and plots show. A sequence follows the sorted labels.
    n_jobs : int, default=None
        joblib workers across fits. Scores depend neither on it nor on the back end.
    checkpoint : path, default=None
        A directory that receives each finished fit. The same call resumes from it, after
        refitting one stored fold per estimator to check it. Other data, folds or parameter
        values are refused. Estimators may be added or left out.
    random_state : int, RandomState or Generator, default=None
        Seeds the folds, and each `random_state` that is None inside an estimator. None
        draws a seed, which the result and the checkpoint record.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    Comparison
        Predictions, scores, times and loss curves.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_metaheur import MetaheuristicMLPClassifier
    >>> from sklearn_metaheur.evaluation import compare
    >>> models = {name: MetaheuristicMLPClassifier(optimizer=name) for name in ("mbo", "snes")}
    >>> result = compare(models, *load_iris(return_X_y=True), cv=3, random_state=0)
    >>> result.summary().index.tolist()
    ['mbo', 'snes']
    """
    import_optional_dependency("pandas", "study")
    check_estimators(estimators)
    seed = resolve_seed(random_state)
    dataset = make_dataset(estimators, X, y, groups, seed, pos_label, class_names)
    study = make_study(dataset, estimators, cv, checkpoint, is_seed_given=random_state is not None)
    restore_fits([study], n_jobs)
    run_studies([study], n_jobs, verbose)
    report_failures({"": study}, "folds")
    return make_comparison(study, groups)


def check_estimators(estimators: Any, parameter: str = "estimators") -> None:
    """Raise ValueError unless `estimators` maps strings to estimator instances."""
    if not (isinstance(estimators, Mapping) and estimators):
        raise ValueError(f"{parameter} must be a dict of names and estimators, got {estimators!r}.")
    for name, estimator in estimators.items():
        is_instance = hasattr(estimator, "fit") and not isinstance(estimator, type)
        if not (isinstance(name, str) and is_instance):
            raise ValueError(
                f"{parameter} must map strings to estimator instances, got {name!r}: {estimator!r}."
            )


def resolve_seed(random_state: Any) -> int:
    """Return an integer `random_state`, or draw a seed from any other."""
    rng = check_generator(random_state)
    return int(random_state if isinstance(random_state, Integral) else rng.integers(2**31))


def make_dataset(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    groups: Any,
    seed: int,
    pos_label: Any,
    class_names: Any = None,
) -> Dataset:
    """Validate the data, and check that every estimator can receive its groups."""
    is_regression = is_regression_study(estimators.values(), y)
    make_task = make_regression_task if is_regression else make_classification_task
    task = make_task(y, pos_label, class_names)
    X, _ = indexable(X, task.y)
    if groups is None:
        return Dataset(X, task, None, seed)
    for name, estimator in estimators.items():
        check_group_support(estimator, f"estimators[{name!r}]")
    return Dataset(X, task, check_groups(groups, len(task.y)), seed)


def make_study(
    dataset: Dataset,
    estimators: Mapping[str, Any],
    cv: Any,
    directory: str | os.PathLike[str] | None,
    is_seed_given: bool,
) -> Study:
    """Split the data, and find the fits that the checkpoint in `directory` holds."""
    if not (cv is None or isinstance(cv, Integral)):
        cv = check_cv(cv)
    if directory is None:
        return Study(dataset, estimators, dataset.make_splits(cv))
    return resume_study(Checkpoint(directory), dataset, estimators, cv, is_seed_given)


def make_comparison(study: Study, groups: Any) -> Comparison:
    """Collect a finished study. `groups` holds the labels that the user gave."""
    dataset = study.problem
    group_names = None if groups is None else list_group_names(groups, dataset.groups)
    return Comparison(
        classes=dataset.task.classes,
        y=dataset.task.y,
        pos_label=dataset.task.pos_label,
        test_indices=[test for _, test in study.arguments],
        train_sizes=np.array([len(train) for train, _ in study.arguments]),
        n_groups=None if group_names is None else len(group_names),
        seed=dataset.seed,
        descriptions={name: repr(estimator) for name, estimator in study.methods.items()},
        fits=study.list_fits(),
        groups=dataset.groups,
        group_names=group_names,
        class_names=dataset.task.class_names,
    )
