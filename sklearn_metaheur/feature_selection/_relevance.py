"""A filter that ranks the features, to center the search on plausible subsets."""

import warnings
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_selection import f_classif, f_regression
from sklearn.utils import _safe_indexing

from .._utils.types import Array

#: The false discovery rate at which a feature's evidence reaches 0.
_MAX_FALSE_DISCOVERY_RATE = 0.2
#: The probability that the test of pairs reports any feature of a table without interactions.
_PAIR_ERROR_RATE = 0.05
#: These bound the cost of the forest and the pairs. Wider tables get only the F-test.
_MAX_SAMPLE_ROWS = 1000
_MAX_SAMPLE_COLUMNS = 500


class Relevance(NamedTuple):
    """One entry per feature."""

    #: 0 for the most relevant feature.
    ranks: Array
    #: From 0 (indistinguishable from noise) to 1.
    evidence: Array


def estimate_relevance(
    X: Any, y: Array, is_classification: bool, rng: np.random.Generator
) -> Relevance:
    """Combine an F-test with a forest for nonlinear effects, and a test of pairs for XOR."""
    table = _encode_columns(X)
    targets = y.reshape(len(y), -1)
    if is_classification:
        targets = np.column_stack([np.unique(t, return_inverse=True)[1] for t in targets.T])
    else:
        targets = _standardize(targets.astype(np.float64))
    f_test = f_classif if is_classification else f_regression
    # A constant column has no F statistic.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        statistics, p_values = np.transpose([f_test(table, t) for t in targets.T], (1, 0, 2))
    p_values = np.nan_to_num(p_values, nan=1.0).min(axis=0) * targets.shape[1]
    ranks = stats.rankdata(-np.nan_to_num(statistics).max(axis=0))
    if table.shape[1] <= _MAX_SAMPLE_COLUMNS:
        rows = rng.permutation(len(targets))[:_MAX_SAMPLE_ROWS]
        sample = _standardize(table[rows].toarray()) if sparse.issparse(table) else table[rows]
        z_scores = _compute_forest_z_scores(sample, targets[rows], is_classification, rng)
        ranks = (ranks + stats.rankdata(-z_scores)) / 2
        p_values = 2 * np.minimum(p_values, stats.norm.sf(z_scores))  # Bonferroni
        pair_p_values = _test_pairs(sample, targets[rows], is_classification)
        is_interacting = pair_p_values < np.minimum(p_values, _PAIR_ERROR_RATE / len(ranks))
        p_values = np.where(is_interacting, pair_p_values, p_values)
        ranks = np.where(is_interacting, np.minimum(ranks, stats.rankdata(p_values)), ranks)
    q_values = stats.false_discovery_control(p_values.clip(0, 1))
    return Relevance(
        ranks=ranks.argsort(kind="stable").argsort(),
        evidence=(1 - q_values / _MAX_FALSE_DISCOVERY_RATE).clip(0, 1),
    )


def _compute_forest_z_scores(
    sample: Array, targets: Array, is_classification: bool, rng: np.random.Generator
) -> Array:
    """Return each column's importance, standardized by those of row-permuted copies."""
    forest = (ExtraTreesClassifier if is_classification else ExtraTreesRegressor)(
        32, min_samples_leaf=3, max_features=0.3, random_state=int(rng.integers(2**31))
    )
    with warnings.catch_warnings(action="ignore"):  # about a column-vector y, or rare classes
        forest.fit(np.hstack([sample, rng.permutation(sample)]), targets)
    observed, permuted = np.sqrt(forest.feature_importances_.clip(0)).reshape(2, -1)
    return (observed - permuted.mean()) / (permuted.std() or 1.0)


def _test_pairs(sample: Array, targets: Array, is_classification: bool) -> Array:
    """Return a p-value per column, for its products with other columns covarying with a target."""
    if is_classification:
        responses = np.hstack([t[:, None] == np.unique(t) for t in targets.T])
    else:
        responses = stats.rankdata(targets, axis=0)
    columns = _standardize(stats.rankdata(sample, axis=0))
    squares = columns**2
    max_z_scores = np.zeros(sample.shape[1])
    for response in _standardize(responses).T:
        sums = (columns.T * response) @ columns
        deviations = np.sqrt((squares.T * response**2) @ squares)
        z_scores = np.abs(sums) / np.where(deviations > 0, deviations, np.inf)
        max_z_scores = np.maximum(max_z_scores, z_scores.max(axis=1))
    return 2 * stats.norm.sf(max_z_scores) * sample.shape[1] * responses.shape[1]  # Bonferroni


def _encode_columns(X: Any) -> Any:
    """Return finite float64 columns: text becomes integer codes, missing values the median."""
    if sparse.issparse(X):
        table = sparse.csr_array(X, dtype=np.float64, copy=True)
        table.data[~np.isfinite(table.data)] = 0
        return table
    table = np.empty(X.shape, order="F")
    for index, column in enumerate(table.T):
        values = X[:, index] if isinstance(X, np.ndarray) else _safe_indexing(X, index, axis=1)
        column[:] = _convert_to_numbers(np.asarray(values))
        is_finite = np.isfinite(column)
        if not is_finite.all():
            column[~is_finite] = np.median(column[is_finite]) if is_finite.any() else 0
        column[:] = _standardize(column)
    return table


def _convert_to_numbers(values: Array) -> Array:
    if values.dtype.kind in "biufmM":
        return values.astype(np.float64)
    if not any(isinstance(value, str | bytes) for value in values):
        return np.array([value if isinstance(value, Real) else np.nan for value in values], float)
    return np.unique(values.astype(str), return_inverse=True)[1]


def _standardize(values: Array) -> Array:
    """Center the columns and scale them to [-1, 1], as the trees compute in float32."""
    centered = values - values.mean(axis=0)
    scale = np.abs(centered).max(axis=0)
    return centered / np.where(scale > 0, scale, 1)
