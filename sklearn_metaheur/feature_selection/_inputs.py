"""Checks of the selector's parameters and data."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin, is_classifier
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from .._meta.components import iter_children, iter_components
from .._utils.parallel import count_threads
from .._utils.types import Array
from .._utils.validation import check_flag, check_integer, check_labels, check_number


def check_settings(selector: Any) -> None:
    """Check the parameters that no other part checks."""
    if isinstance(selector.estimator, type) or not hasattr(selector.estimator, "fit"):
        raise ValueError(
            f"estimator must be a classifier or regressor instance, got {selector.estimator!r}."
        )
    if get_tags(selector.estimator).input_tags.pairwise:
        raise ValueError(
            f"estimator must take features, but {selector.estimator!r} takes a precomputed kernel "
            "or distance matrix."
        )
    if not (
        selector.scoring is None or isinstance(selector.scoring, str) or callable(selector.scoring)
    ):
        raise ValueError(f"scoring must be a string, a callable or None, got {selector.scoring!r}.")
    if isinstance(selector.cv, Integral):
        check_integer(selector.cv, "cv", 2)
    check_flag(selector.racing, "racing")
    count_threads(selector.n_jobs)
    if selector.penalty != "auto":
        check_number(selector.penalty, 'penalty, unless it is "auto",', 0)


def resolve_max_features(max_features: Any, feature_count: int) -> int:
    """Return the largest allowed subset size."""
    if isinstance(max_features, Integral):
        return min(feature_count, check_integer(max_features, "max_features", 1))
    if max_features is None or max_features == 1:
        return feature_count
    name = "max_features, unless it is an integer or 1.0,"
    fraction = check_number(max_features, name, 0, 1, strict=True)
    return max(1, int(round(fraction * feature_count, 9)))


def allows_missing_values(estimator: Any) -> bool:
    """Return True if `estimator` or a nested one consumes NaN. A pipeline's tags do not say."""
    for nested in iter_components(list(iter_children(estimator))):
        if hasattr(nested, "__sklearn_tags__"):
            tags = get_tags(nested).input_tags
            is_scaler = isinstance(nested, OneToOneFeatureMixin) and not tags.categorical
            if tags.allow_nan and not is_scaler:  # a scaler only propagates NaN
                return True
    return get_tags(estimator).input_tags.allow_nan


def check_data(selector: Any, X: Any, y: Any) -> tuple[Any, Array]:
    """Record the feature names, and return `X` and `y`. A DataFrame is returned unchanged."""
    validate_data(selector, X, y, skip_check_array=True)
    tags = get_tags(selector).input_tags
    if not hasattr(X, "columns"):
        estimator = selector.estimator
        may_take_text = get_tags(estimator).input_tags.string or list(iter_children(estimator))
        X = check_array(
            X,
            accept_sparse="csr" if tags.sparse else False,
            dtype=None if may_take_text else "numeric",
            ensure_all_finite=not tags.allow_nan,
            estimator=selector,
            input_name="X",
        )
        selector.n_features_in_ = X.shape[1]
    elif 0 in X.shape:
        raise ValueError(f"X must have at least one row and one column, got shape {X.shape}.")
    elif not tags.allow_nan:
        if hasattr(X, "isna") and (names := X.columns[X.isna().any()].tolist()):
            raise ValueError(
                f"X contains NaN in columns {names}, which estimator does not accept. Put an "
                "imputer and the estimator in a pipeline, and pass that."
            )
        assert_all_finite(np.asarray(X), estimator_name=type(selector).__name__, input_name="X")
    targets = np.asarray(y)
    if not is_classifier(selector.estimator):
        targets = check_array(targets, ensure_2d=False, input_name="y")
    elif targets.ndim == 2 and targets.shape[1] > 1:
        check_classification_targets(targets)
    else:
        classes, labels = check_labels(y)
        targets = classes[labels]
    check_consistent_length(X, targets)
    return X, targets
