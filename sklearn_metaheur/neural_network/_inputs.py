"""Checks of the data given to `fit` and `predict`."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from .._utils.types import Array


def check_features(estimator: Any, X: Any, reset: bool) -> Array:
    """Return X as a float array, and record or check its width and column names."""
    is_valid_array = _is_finite_float_matrix(X)
    if is_valid_array and not hasattr(estimator, "feature_names_in_"):
        if reset:  # validate_data takes longer than the rest of a small fit's setup
            estimator.n_features_in_ = X.shape[1]
        if estimator.n_features_in_ == X.shape[1]:
            return X
    try:
        return validate_data(
            estimator,
            X,
            reset=reset,
            skip_check_array=is_valid_array,
            dtype=[np.float64, np.float32],
        )
    except (ValueError, TypeError) as error:
        if message := _describe_text_column(X):
            raise ValueError(message) from error
        raise


def _is_finite_float_matrix(X: Any) -> bool:
    """Return True if X is a non-empty, finite, 2-D float32 or float64 ndarray."""
    if not (
        type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in (np.float64, np.float32)
    ):
        return False
    return bool(np.isfinite(np.einsum("ij->", X)))


def _describe_text_column(X: Any) -> str:
    """Return the error message for the first column with text that is no number, or ""."""
    if sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind not in "OUS"):
        return ""
    values = np.asarray(X, dtype=object)
    if values.ndim != 2:
        return ""
    for name, column in zip(getattr(X, "columns", range(values.shape[1])), values.T, strict=True):
        try:
            for value in column:
                if isinstance(value, str | bytes):
                    float(value)
        except ValueError:
            return (
                f"Column {name!r} of X holds text, such as {value!r}, but the network takes "
                "numbers. sklearn_metaheur.presets.make_tabular_pipeline() encodes text columns."
            )
    return ""


def check_length(values: Array, name: str, row_count: int) -> None:
    """Require one value, or one row of them, for each row of X."""
    if len(values) != row_count:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {row_count}, "
            f"{name} has {len(values)}."
        )


def check_weights(sample_weight: Any, row_count: int) -> Array:
    """Return one non-negative float64 weight per row."""
    if sample_weight is None:
        return np.ones(row_count)
    if np.isscalar(sample_weight):
        sample_weight = np.full(row_count, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (row_count,):
        raise ValueError(f"sample_weight must have shape ({row_count},), got {weights.shape}.")
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative, got {weights.min():g}.")
    if weights.max() > np.finfo(float).max / row_count:
        raise ValueError(f"sample_weight of up to {weights.max():g} overflows its sum. Rescale it.")
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one must be positive.")
    return weights
