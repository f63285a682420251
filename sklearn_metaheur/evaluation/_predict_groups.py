"""One prediction per subject from a fitted model."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import indexable

from .._meta.splits import count_rows
from .._utils.optional_imports import import_optional_dependency
from .._utils.validation import check_groups, list_group_names
from ._execution.tasks import get_classes, predict_classes, predict_values, resolve_pos_label
from ._fit import Fit
from ._scoring.aggregation import check_pooling, pool_maximum, pool_mean, predicts_top_score

_COLUMN_PREFIXES = {"predict_proba": "probability", "decision_function": "score"}


def predict_groups(
    model: Any, X: Any, groups: ArrayLike, *, pooling: str = "mean", pos_label: Any = None
) -> Any:
    """Predict the rows of `X`, and combine those of each subject.

    The rules are those of :meth:`Comparison.aggregate_groups`. Needs the ``study`` extra.

    Parameters
    ----------
    model : estimator
        A fitted classifier or regressor.
    X : array-like
        Rows, or images for a pipeline that takes them.
    groups : array-like of shape (n_samples,), or one label
        Each row's subject. A single label means that all rows are of that subject.
    pooling : {"mean", "max"}, default="mean"
        With "mean", the scores are averaged, and the label is the class with the highest mean.
        If the model has no scores, or its labels do not follow the highest score, the rows
        vote. With "max", for two classes, a subject is positive if any of its rows is, and
        gets the scores of its most positive row.
    pos_label : label, default=None
        The positive class. Only "max" needs it, unless the classes are boolean or 0 and 1.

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
    classes = get_classes(model, "model")
    check_pooling(pooling, classes)
    if classes is None:
        fit = pool_mean(Fit([], arrays=predict_values(model, X)), codes, None, False)
        return pd.DataFrame(fit.arrays, index)
    fit = Fit([], arrays=predict_classes(model, X, classes))
    if pooling == "max":
        labels = classes.tolist()
        arrays = pool_maximum(fit, codes, labels.index(resolve_pos_label(labels, pos_label))).arrays
    else:
        arrays = pool_mean(fit, codes, classes, not predicts_top_score(fit)).arrays
    columns = {"predicted": classes[arrays.pop("predicted")]}
    for method, scores in arrays.items():
        names = [f"{_COLUMN_PREFIXES[method]}_{label}" for label in classes]
        columns |= dict(zip(names, scores.T, strict=True))
    return pd.DataFrame(columns, index)
