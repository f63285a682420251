"""The validation of fitted models on a held-out or external data set."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import indexable

from .._utils.optional_imports import import_optional_dependency
from .._utils.validation import check_groups, list_group_names
from ._compare import check_estimators
from ._comparison import Comparison
from ._execution.tasks import Task, get_classes, make_classification_task, make_regression_task
from ._fit import Fit


def evaluate_models(
    models: Mapping[str, Any],
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    pos_label: Any = None,
    class_names: Any = None,
) -> Comparison:
    """Score fitted classifiers, or regressors, on data that they have not seen.

    Nothing is fitted, so the intervals and tests describe these very models, and their variance
    comes from the jackknife over subjects. Needs the ``study`` extra.

    Parameters
    ----------
    models : dict of str to estimator
        The fitted classifiers or regressors, by name. They are left unchanged.
    X : array-like
        Rows, or images for pipelines that take them. No subject may have been in training,
        which this function cannot check.
    y : array-like of shape (n_samples,)
        The labels, or the regression targets. Some of the models' classes may be absent.
    groups : array-like of shape (n_samples,), default=None
        Each row's subject. None means that each row is a subject.
    pos_label : label, default=None
        The positive class. Two classes need it, unless they are boolean or 0 and 1.
    class_names : sequence of str, or dict of label to str, default=None
        The names that reports and plots show. A sequence follows the sorted labels.

    Returns
    -------
    Comparison
        A study with one test set and no training rows.

    See Also
    --------
    compare : Cross-validate estimators.
    Comparison.summarize_subgroups : Scores for each site or scanner.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn_metaheur.evaluation import evaluate_models
    >>> X, y = load_iris(return_X_y=True)
    >>> result = evaluate_models({"bayes": GaussianNB().fit(X[::2], y[::2])}, X[1::2], y[1::2])
    >>> result.compute_confidence_intervals("accuracy").round(2).to_numpy()
    array([[0.96, 0.89, 0.99]])
    """
    import_optional_dependency("pandas", "study")
    check_estimators(models, "models")
    task = _make_task(models, y, pos_label, class_names)
    X, _ = indexable(X, task.y)
    codes = None if groups is None else check_groups(groups, len(task.y))
    group_names = None if codes is None else list_group_names(groups, codes)
    return Comparison(
        classes=task.classes,
        y=task.y,
        pos_label=task.pos_label,
        test_indices=[np.arange(len(task.y))],
        train_sizes=np.zeros(1, int),
        n_groups=None if group_names is None else len(group_names),
        seed=0,
        descriptions={name: repr(model) for name, model in models.items()},
        fits={name: [Fit([], arrays=task.predict(model, X))] for name, model in models.items()},
        groups=codes,
        group_names=group_names,
        class_names=task.class_names,
    )


def _make_task(models: Mapping[str, Any], y: Any, pos_label: Any, class_names: Any) -> Task:
    """Validate `y` against the classes that the models know."""
    classes = [get_classes(model, f"models[{name!r}]") for name, model in models.items()]
    model_classes = [labels for labels in classes if labels is not None]
    if not model_classes:
        return make_regression_task(y, pos_label, class_names)
    if len(model_classes) < len(classes):
        raise ValueError("models mixes classifiers and regressors. Evaluate them separately.")
    known_classes = np.unique(np.concatenate(model_classes))
    return make_classification_task(y, pos_label, class_names, known_classes)
