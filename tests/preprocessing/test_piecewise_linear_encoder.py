"""`PiecewiseLinearEncoder`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import iqr, zscore
from sklearn.preprocessing import SplineTransformer

from sklearn_metaheur.preprocessing import PiecewiseLinearEncoder

X = np.random.default_rng(0).lognormal(size=(400, 1))


def test_the_value_is_a_standardized_asinh():
    expected = zscore(np.arcsinh((X - np.median(X)) / (iqr(X) / 1.35)))
    assert_allclose(PiecewiseLinearEncoder().fit_transform(X)[:, :1], expected, atol=1e-12)
    assert_allclose(PiecewiseLinearEncoder(n_bins=0).fit_transform(X), expected, atol=1e-12)


def test_bins_are_cumulative_sums_of_linear_splines():
    knots = np.quantile(X, np.linspace(0, 1, 5), axis=0)
    rows = np.vstack([X, [[-5], [1e6]]])
    splines = SplineTransformer(degree=1, knots=knots).fit_transform(rows)
    bins = 1 - splines.cumsum(axis=1)[:, :-1]
    expected = (bins - bins[: len(X)].mean(axis=0)) / 2
    assert_allclose(PiecewiseLinearEncoder().fit(X).transform(rows)[:, 1:], expected, atol=1e-12)


@pytest.mark.parametrize(("row_count", "bin_count"), [(6, 3), (2500, 10), (10_000, 16)])
def test_the_bin_count_grows_with_the_row_count(row_count, bin_count):
    encoder = PiecewiseLinearEncoder().fit(np.arange(row_count)[:, None])
    assert len(encoder.bin_edges_[0]) == len(encoder.get_feature_names_out()) == bin_count + 1


def test_discrete_columns_are_only_standardized():
    values = np.arange(50) ** 2 % 7  # four distinct values
    features = PiecewiseLinearEncoder().fit_transform(np.c_[values, np.full(50, 0.1)])
    assert_allclose(features, np.c_[zscore(values), np.zeros(50)], atol=1e-12)


def test_a_rare_binary_value_is_not_magnified():
    features = PiecewiseLinearEncoder().fit_transform([[7]] + [[3]] * 99)
    assert_allclose(features[:2, 0], [1.98, -0.02])


def test_a_column_of_mostly_zeros_keeps_its_order():
    values = np.r_[np.zeros(90), 10.0 ** np.arange(10)][:, None]
    features = PiecewiseLinearEncoder().fit_transform(values)
    assert np.isfinite(features).all()
    assert (np.diff(features[89:, 0]) > 0).all()


def test_features_ignore_units_row_order_and_missing_rows():
    expected = PiecewiseLinearEncoder().fit_transform(X)
    assert_allclose(PiecewiseLinearEncoder().fit_transform(1e-9 * (X + 7)), expected, atol=1e-9)
    encoder = PiecewiseLinearEncoder().fit(np.vstack([X[::-1], [[np.nan]]]))
    assert_array_equal(encoder.transform(X), expected)
    assert np.isnan(encoder.transform([[np.nan]])).all()


@pytest.mark.parametrize("n_bins", [-1, 2.5, "many"])
def test_an_invalid_bin_count_is_named(n_bins):
    with pytest.raises(ValueError, match="n_bins"):
        PiecewiseLinearEncoder(n_bins=n_bins).fit(X)
