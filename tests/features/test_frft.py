"""The discrete transforms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from references import candan_matrix
from sklearn_metaheur.features import frft, frft2

SIZES = 1, 2, 3, 4, 5, 8, 64, 65


def build_matrix(n, order, method="candan"):
    return frft(np.eye(n), order, axis=0, method=method)


def test_candan_matches_known_vectors():
    even = [1.414214 - 1j, 0.707107 - 0.292893j, 4.242641 + 1j, 2.121320 - 1.707107j]
    assert_allclose(frft([1, 2, 3, 4], 0.5), even, atol=1e-6)
    real = [0.534338, 1.467435, 4.070189, 4.157429, -1.128170]
    imaginary = np.array([-0.085786, -0.792893, 1.854102, -2.207107, -2.914214])
    assert_allclose(frft([1, 2, 3, 4, 5], 0.5), real + 1j * imaginary, atol=1e-6)


@pytest.mark.parametrize("n", SIZES[2:])
def test_candan_matches_its_definition(n):
    assert_allclose(build_matrix(n, 0.37), candan_matrix(n, 0.37), atol=1e-10)


@pytest.mark.parametrize("method", ["candan", "weighted"])
@pytest.mark.parametrize("n", SIZES)
def test_transform_is_unitary_additive_and_equals_dft_at_order_one(n, method):
    f = build_matrix(n, 0.2, method)
    assert_allclose(f @ f.conj().T, np.eye(n), atol=1e-12)
    for other in 0.4, 1.8, -0.2, 3.9:
        assert_allclose(
            f @ build_matrix(n, other, method), build_matrix(n, 0.2 + other, method), atol=1e-12
        )
    dft = np.fft.fftshift(np.fft.fft(np.eye(n), norm="ortho"))
    assert_allclose(build_matrix(n, 1, method), dft, atol=1e-12)


def integrate_gaussian_frft(t, order, center=0.7):
    """Integrate the chirp kernel against a shifted, narrow Gaussian."""
    angle = order * np.pi / 2
    s = np.linspace(-6, 6, 20_001)[:, None]
    cot = 1 / np.tan(angle)
    kernel = np.exp(1j * np.pi * ((s**2 + t**2) * cot - 2 * s * t / np.sin(angle)))
    terms = kernel * np.exp(-1.5 * np.pi * (s - center) ** 2)
    return np.sqrt(1 - 1j * cot) * terms.sum(axis=0) * 12 / 20_000


@pytest.mark.parametrize("order", [0.2, 0.6, 1.3, 1.8, -0.7])
def test_rotations_approach_the_continuous_transform(order):
    def compute_error(n, method):
        t = (np.arange(n) - n // 2) / n**0.5
        actual = frft(np.exp(-1.5 * np.pi * (t - 0.7) ** 2), order, method=method)
        return abs(actual - integrate_gaussian_frft(t, order)).max()

    assert max(compute_error(64, "ozaktas"), compute_error(65, "ozaktas")) < 1e-9
    assert compute_error(256, "candan") < min(0.03, compute_error(64, "candan") / 3)


@pytest.mark.parametrize("method", ["candan", "ozaktas", "weighted"])
def test_frft2_transforms_each_axis(method):
    x = np.random.default_rng(0).normal(size=(2, 6, 9))
    expected = build_matrix(6, 0.3, method) @ x @ build_matrix(9, 0.8, method).T
    assert_allclose(frft2(x, (0.3, 0.8), method=method), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, np.nan], 1), "NaN"),
        (([], 1), "at least one sample"),
        ((np.ma.masked_equal([1, 2], 1), 1), "extract_patches"),
        (([1, 2], np.inf), "order"),
        (([1, 2], 1, 0, "fast"), "method"),
        ((np.zeros(10**5), 0.5), "GiB"),
    ],
)
def test_errors_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        frft(*arguments)
