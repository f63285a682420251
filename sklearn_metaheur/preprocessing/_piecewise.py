"""Piecewise linear encoding of numeric columns (Gorishniy, Rubachev and Babenko 2022)."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.types import Array
from .._utils.validation import check_integer

# A column with at most this many distinct values is only scaled.
_MAX_DISCRETE_COUNT = 5
# The interquartile range of a standard normal distribution.
_NORMAL_IQR = 1.35
_BIN_SCALE = 0.5


class PiecewiseLinearEncoder(TransformerMixin, BaseEstimator):
    """Encode each numeric column as a robustly scaled value, plus one feature per quantile bin.

    The bins let a network learn a threshold on a skewed measurement, such as a hormone level,
    from few rows. A column with more than 5 distinct values becomes:

    - asinh((x − median) / (IQR / 1.35)), standardized. It is about linear near the median and
      logarithmic in the tails, which limits the influence of outliers.
    - For each bin from eᵢ to eᵢ₊₁, clip((x − eᵢ) / (eᵢ₊₁ − eᵢ), 0, 1), centered and halved.

    A column with two values is centered, with a distance of 2 between them however rare one is.
    Any other column is standardized. The features' relative scales determine how strongly an
    L2 penalty acts on each, so do not standardize them again. NaN is ignored in `fit`, and
    gives NaN in all of its column's features.

    Parameters
    ----------
    n_bins : int or "auto", default="auto"
        The number of quantile bins; tied quantiles are merged. "auto" is √n / 5 for a column
        of n values, limited to the range from 3 to 16. 0 gives the scaled value alone.

    Attributes
    ----------
    bin_edges_ : list of ndarray
        The increasing bin edges of each column; empty for a column without bins.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if all are strings.

    See Also
    --------
    TabularEncoder : Applies this encoding to a table with text and missing values.
    sklearn.preprocessing.KBinsDiscretizer : Bins that are constant between their edges.

    Notes
    -----
    The paper has the bins alone, uncentered, and does not clip the first and the last.

    References
    ----------
    Y. Gorishniy, I. Rubachev and A. Babenko, "On Embeddings for Numerical Features in Tabular
    Deep Learning", NeurIPS 2022.

    Examples
    --------
    >>> from sklearn_metaheur.preprocessing import PiecewiseLinearEncoder
    >>> encoder = PiecewiseLinearEncoder(n_bins=2).fit([[1], [2], [3], [4], [8], [20], [90]])
    >>> encoder.bin_edges_[0].tolist()
    [1.0, 4.0, 90.0]
    >>> encoder.get_feature_names_out(["tsh"]).tolist()
    ['tsh', 'tsh_bin0', 'tsh_bin1']
    """

    def __init__(self, *, n_bins: int | str = "auto") -> None:
        self.n_bins = n_bins

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the scale and the bin edges of each column of `X`. `y` is ignored."""
        bin_count = None if self.n_bins == "auto" else check_integer(self.n_bins, "n_bins", 0)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        self._encodings = [fit_numeric_encoding(column, bin_count) for column in X.T]
        self.bin_edges_ = [encoding.edges for encoding in self._encodings]
        return self

    def transform(self, X: Any) -> Array:
        """Return the float64 features of each column in turn: its value, then its bins."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        return np.hstack([e.encode(column) for e, column in zip(self._encodings, X.T, strict=True)])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return each column's name, followed by ``<name>_bin<index>`` for each of its bins."""
        columns = zip(self._encodings, get_input_names(self, input_features), strict=True)
        return np.array([name for e, column in columns for name in e.list_names(column)], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class NumericEncoding(NamedTuple):
    """The fitted encoding of one column."""

    median: float
    #: The divisor inside asinh, or None for a column that is only scaled.
    spread: float | None
    edges: Array
    #: Per output feature.
    means: Array | float = 0.0
    factors: Array | float = 1.0

    def encode(self, values: Array) -> Array:
        """Return the features of `values`, with shape (len(values), 1 + bin count)."""
        centered = values - self.median
        scaled = centered if self.spread is None else np.arcsinh(centered / self.spread)
        bins = np.clip((values[:, None] - self.edges[:-1]) / np.diff(self.edges), 0, 1)
        return (np.column_stack([scaled, bins]) - self.means) * self.factors

    def list_names(self, name: str) -> list[str]:
        return [name, *(f"{name}_bin{index}" for index in range(len(self.edges) - 1))]


def fit_numeric_encoding(values: Array, bin_count: int | None = None) -> NumericEncoding:
    """Fit one column's encoding, ignoring NaN. `bin_count=None` chooses by the row count."""
    values = np.sort(values[~np.isnan(values)])  # Sorted, so that sums ignore the row order.
    if not len(values):
        return NumericEncoding(0.0, None, np.empty(0), factors=0.0)
    if bin_count is None:
        bin_count = int(np.clip(math.sqrt(len(values)) / 5, 3, 16))
    lower, median, upper = _compute_quantiles(values, np.array([0.25, 0.5, 0.75]))
    encoding = NumericEncoding(median, None, np.empty(0))
    distinct_count = 1 + np.count_nonzero(np.diff(values))
    if distinct_count > _MAX_DISCRETE_COUNT:
        # The quartiles are equal if most values are, as in a column of mostly zeros.
        spread = (upper - lower) / _NORMAL_IQR or np.median(abs(values[values != median] - median))
        edges = np.unique(_compute_quantiles(values, np.linspace(0, 1, bin_count + 1)))
        encoding = NumericEncoding(median, spread, edges if bin_count else np.empty(0))
    features = encoding.encode(values)
    factors = np.full(features.shape[1], _BIN_SCALE)
    scale = np.ptp(values) / 2 if distinct_count == 2 else features[:, 0].std()
    factors[0] = 1 / scale if scale else 0
    return encoding._replace(means=features.mean(axis=0), factors=factors)


def get_input_names(estimator: Any, input_features: Any) -> Array:
    """Return the names of a fitted estimator's columns, validated as in scikit-learn."""
    return OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)


def _compute_quantiles(sorted_values: Array, fractions: Array) -> Array:
    indices = np.arange(len(sorted_values))
    return np.interp(fractions * indices[-1], indices, sorted_values)
