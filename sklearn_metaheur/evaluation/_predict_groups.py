"""One prediction per subject from a fitted model."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import indexable

from .._meta.splits import count_rows
from .._utils.optional_imports import import_optional_dependency
from .._utils.validation import check_groups, list_group_names
from ._execution.tasks import predict_classes, predict_values
from ._fit import Fit
from ._scoring.aggregation import aggregate_fit, predicts_top_score

_COLUMN_PREFIXES = {"predict_proba": "probability", "decision_function": "score"}


def predict_groups(model: Any, X: Any, groups: ArrayLike) -> Any:
    """Predict the rows of `X`, and combine those of each subject.

    The rule is that of :meth:`Comparison.aggregate_groups`: the scores are averaged, and the
    label is the class with the highest mean. If the model has no scores, or its labels do not
    follow the highest score, the rows vote. Needs the ``study`` extra.

    Parameters
    ----------
    model : estimator
        A fitted classifier or regressor.
    X : array-like
        Rows, or images for a pipeline that takes them.
    groups : array-like of shape (n_samples,), or one label
        Each row's subject. A single label means that all rows are of that subject.

    Returns
    -------
    DataFrame
        One row per subject, sorted. "predicted" is the label, or a regressor's mean. Each
        class has a column ``probability_<label>``, or ``score_<label>`` if the model only has
        a `decision_function`.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn_metaheur.evaluation import predict_groups
    >>> model = GaussianNB().fit([[0], [1], [8], [9]], ["healthy", "healthy", "ill", "ill"])
    >>> table = predict_groups(model, [[1], [2], [7]], ["P1", "P1", "P2"])
    >>> table["predicted"].to_dict()
    {'P1': 'healthy', 'P2': 'ill'}
    """
    pd = import_optional_dependency("pandas", "study")
    (X,) = indexable(X)
    if np.isscalar(groups):
        groups = np.full(count_rows(X), groups)
    codes = check_groups(groups, count_rows(X))
    index = pd.Index(list_group_names(groups, codes), name="group", tupleize_cols=False)
    if not hasattr(model, "classes_") and is_regressor(model):
        fit = aggregate_fit(Fit([], arrays=predict_values(model, X)), codes, None, False)
        return pd.DataFrame(fit.arrays, index)
    if not hasattr(model, "classes_"):
        raise NotFittedError(
            f"model must be a regressor or a fitted classifier, but this {type(model).__name__} "
            "has no classes_."
        )
    classes = np.unique(model.classes_)
    fit = Fit([], arrays=predict_classes(model, X, classes))
    arrays = aggregate_fit(fit, codes, classes, not predicts_top_score(fit)).arrays
    columns = {"predicted": classes[arrays.pop("predicted")]}
    for method, scores in arrays.items():
        names = [f"{_COLUMN_PREFIXES[method]}_{label}" for label in classes]
        columns |= dict(zip(names, scores.T, strict=True))
    return pd.DataFrame(columns, index)
