"""The values of the entropy map."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import load_sample_image

from references import candan_matrix, frfe, spectrum_entropy
from sklearn_metaheur import FRFEMapTransformer
from sklearn_metaheur.datasets import make_brain_slices
from sklearn_metaheur.features import frft

ALL_ENTROPIES = "histogram", "saturating", "log", "power", "magnitude"
ORDERS = 0, 0.2, 0.4, 0.6, 0.8, 1
PHOTO = load_sample_image("china.jpg")[..., 1]
SLICES = make_brain_slices(4, 5, (40, 48), random_state=0)
IMAGES = SLICES.images


def compute_features(X, **settings):
    return FRFEMapTransformer(**settings).fit_transform(X)


@pytest.mark.parametrize("shape", [(256, 256), (181, 217), (32, 32), (3, 70), (5, 4)])
def test_photograph_matches_float64_reference(shape):
    image = PHOTO[100 : 100 + shape[0], 200 : 200 + shape[1]]
    assert_allclose(
        compute_features(image[None], entropy=ALL_ENTROPIES)[0],
        frfe(image, ORDERS, ALL_ENTROPIES),
        atol=0.01,
    )


@pytest.mark.parametrize("method", ["candan", "ozaktas", "weighted"])
@pytest.mark.parametrize("orders", [ORDERS, [0.77], [1.9, -0.313, 0.05, 3, 0.5, 1.1, 0, 2**0.5]])
def test_methods_and_orders_match_reference(method, orders):
    def build_matrix(n, order):
        return frft(np.eye(n), order, 0, method)

    names = ALL_ENTROPIES[::-1]
    expected = [frfe(image, orders, names, build_matrix, 50) for image in IMAGES[:3]]
    actual = compute_features(IMAGES[:3], orders=orders, method=method, entropy=names, n_bins=50)
    assert_allclose(actual, expected, atol=0.01)


@pytest.mark.parametrize("scale", [1e-24, 1e-7, 1 / 300, 1e22])
def test_extreme_scales_match_reference_without_stretch(scale):
    image = np.random.default_rng(0).normal(30, 40, (40, 40)) * scale
    actual = compute_features(image[None], entropy=ALL_ENTROPIES, stretch=False)[0]
    assert_allclose(actual, frfe(image, ORDERS, ALL_ENTROPIES, stretch=False), atol=0.01)


def test_signals_have_one_feature_per_order():
    x = np.random.default_rng(0).random((3, 100))
    x[:, :2] = 0, 1
    spectra = [[abs(candan_matrix(100, a) @ row) for a in ORDERS] for row in x]
    expected = [
        [spectrum_entropy(a, name) for name in ALL_ENTROPIES for a in row] for row in spectra
    ]
    assert_allclose(
        compute_features(x, entropy=ALL_ENTROPIES, image_shape=(100,)), expected, atol=1e-3
    )


def test_constant_images_and_constant_spectra_have_zero_entropy():
    images = np.zeros((3, 16, 16))
    images[1] = 7
    images[2, 3, 4] = 1
    result = compute_features(images, entropy=ALL_ENTROPIES)
    assert not result[:2].any()
    assert_allclose(result[2].reshape(5, 36)[:, -1], [0, 0, 0, 8, 8], atol=1e-5)


@given(st.floats(1e-6, 1e6), st.integers(0, 19))
def test_features_are_invariant_to_intensity_scale(scale, index):
    image = IMAGES[index : index + 1]
    assert_allclose(
        compute_features(image * scale, entropy=ALL_ENTROPIES),
        compute_features(image, entropy=ALL_ENTROPIES),
        atol=1e-6,
    )
