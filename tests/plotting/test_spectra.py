"""Displays of fractional Fourier transforms and entropy maps."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from sklearn_metaheur import FRFEMapTransformer
from sklearn_metaheur.datasets import make_brain_slices
from sklearn_metaheur.plotting import EntropyMapDisplay, SignalOrdersDisplay, SpectraDisplay

IMAGES = make_brain_slices(3, 2, (16, 16), random_state=0).images


def test_order_one_is_the_fourier_transform():
    display = SpectraDisplay.from_image(IMAGES[0])
    assert display.ax_.shape == (6, 6)
    expected = abs(np.fft.fftshift(np.fft.fft2(display.magnitudes[0, 0]))) / 16
    assert_allclose(display.magnitudes[5, 5], expected)
    transforms = SignalOrdersDisplay.from_signal().transforms
    assert_allclose(transforms[-1, 120:137].real, 2 * np.sinc(np.arange(-8, 9) / 8), atol=0.08)


def test_entropy_map_draws_the_difference_of_two_classes():
    display = EntropyMapDisplay.from_images(IMAGES, ["ms"] * 2 + ["healthy"] * 4)
    features = FRFEMapTransformer().fit_transform(IMAGES)
    assert_allclose(display.maps["ms"].ravel(), features[:2].mean(axis=0))
    panel = display.ax_[0, 2]
    expected = features[:2].mean(axis=0) - features[2:].mean(axis=0)
    assert_allclose(panel.images[0].get_array().ravel(), expected)
    assert panel.get_title() == "Class ms − class healthy"
    assert panel.images[0].norm(0) == 0.5


def test_entropy_map_draws_the_range_of_several_classes():
    display = EntropyMapDisplay.from_images(IMAGES, range(6))
    expected = np.ptp(FRFEMapTransformer().fit_transform(IMAGES), axis=0)
    assert_allclose(display.ax_.ravel()[6].images[0].get_array().ravel(), expected)


def test_entropy_map_of_one_class_has_one_panel():
    assert EntropyMapDisplay.from_images(IMAGES, [0] * 6).ax_.shape == (1, 1)


def test_entropy_map_requires_one_label_per_image():
    with pytest.raises(ValueError, match=r"got \(6, 16, 16\) and \(2,\)"):
        EntropyMapDisplay.from_images(IMAGES, [0, 1])


def test_panels_fill_axes_that_belong_to_no_grid():
    ax = Figure().add_axes((0.5, 0.1, 0.4, 0.3))
    display = SpectraDisplay.from_image(IMAGES[0], (0, 1), ax=ax)
    assert_allclose(display.ax_[1, 0].get_position(original=True).p0, [0.5, 0.1])
    assert_allclose(display.ax_[0, 1].get_position(original=True).p1, [0.9, 0.4])
