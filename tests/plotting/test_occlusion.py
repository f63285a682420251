"""Occlusion maps of models whose decisive region is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_metaheur import FRFEMapTransformer, presets
from sklearn_metaheur.plotting import OcclusionDisplay, _occlusion


class PixelRegressor(RegressorMixin, BaseEstimator):
    """Predicts the value of one pixel, and records its batches."""

    def __init__(self, index):
        self.index = index
        self.batches = []

    def predict(self, X):
        self.batches.append(X)
        return X[:, *self.index]


def make_lesion_images(centers, shape=(32, 40)):
    """Return noise images; each odd one has a bright disc at its entry of `centers`."""
    images = np.random.default_rng(0).normal(100, 10, (len(centers), *shape))
    rows, columns = np.indices(shape)
    for image, (row, column) in zip(images[1::2], centers[1::2], strict=True):
        image += 90 * (np.hypot(rows - row, columns - column) < 2.5)
    return images.astype(np.uint8), np.array(["healthy", "ms"] * (len(centers) // 2))


def find_peak(importances):
    return np.unravel_index(importances.argmax(), importances.shape)


@pytest.mark.parametrize(
    "model",
    [
        presets.ms_pipeline(random_state=0),
        make_pipeline(FRFEMapTransformer(), StandardScaler(), RidgeClassifier()),
    ],
    ids=["predict_proba", "decision_function"],
)
def test_peak_is_at_the_planted_lesion(model):
    centers = np.random.default_rng(1).integers(4, [28, 36], (86, 2))
    images, y = make_lesion_images(centers)
    model.fit(images[6:], y[6:])
    for index in 1, 3, 5:
        display = OcclusionDisplay.from_estimator(model, images[index], pos_label="ms")
        assert display.importances.shape == (32, 40)
        assert (abs(find_peak(display.importances) - centers[index]) <= [4, 5]).all()


@pytest.mark.parametrize("classifier", [LogisticRegression(), RidgeClassifier()])
def test_other_class_has_the_negated_map_for_flattened_images(classifier):
    images, y = make_lesion_images(np.tile([8, 30], (40, 1)))
    model = make_pipeline(StandardScaler(), classifier).fit(images.reshape(40, -1), y)
    predicted = OcclusionDisplay.from_estimator(model, images[1])
    other = OcclusionDisplay.from_estimator(model, images[1], pos_label="healthy")
    assert predicted.output_name.endswith(" of class ms")
    assert_allclose(find_peak(predicted.importances), [8, 30], atol=4)
    assert_allclose(other.importances, -predicted.importances, atol=1e-12)


@pytest.mark.parametrize("index", [(1, 1), (13, 22), (28, 1)])
def test_importance_is_the_output_decrease_at_borders_too(index):
    image = np.zeros((30, 25))
    image[index] = 7
    display = OcclusionDisplay.from_estimator(
        PixelRegressor(index), image, window_size=6, fill_value=2
    )
    assert display.importances[index] == pytest.approx(5)
    rows, columns = np.indices(image.shape)
    is_distant = np.maximum(abs(rows - index[0]), abs(columns - index[1])) >= 6
    assert not display.importances[is_distant].any()


def test_default_windows_take_one_batch_and_preserve_the_image():
    image = np.random.default_rng(0).integers(0, 256, (256, 256), np.uint8)
    original = image.copy()
    model = PixelRegressor((0, 0))
    OcclusionDisplay.from_estimator(model, image)
    assert [(len(batch), batch.dtype) for batch in model.batches] == [(1, "u1"), (81, "u1")]
    assert_array_equal(image, original)


def test_batch_size_limits_memory_and_changes_no_result(monkeypatch):
    image = np.random.default_rng(0).random((16, 16))
    expected = OcclusionDisplay.from_estimator(PixelRegressor((5, 9)), image).importances
    monkeypatch.setattr(_occlusion, "_PIXELS_PER_BATCH", 10 * image.size)
    model = PixelRegressor((5, 9))
    assert_array_equal(OcclusionDisplay.from_estimator(model, image).importances, expected)
    assert max(map(len, model.batches)) == 10


def test_constant_image_has_a_zero_map():
    display = OcclusionDisplay.from_estimator(PixelRegressor((0, 0)), np.ones((1, 5)))
    assert not display.importances.any()


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((2, 4, 4)), {}, r"\(height, width\); got shape \(2, 4, 4\)"),
        (np.full((4, 4), np.nan), {}, "image contains NaN"),
        (np.zeros((4, 4)), {"window_size": 0}, "window_size must be"),
        (np.zeros((4, 4)), {"fill_value": "mean"}, "fill_value must be"),
        (np.zeros((4, 4)), {"pos_label": 2}, r"pos_label must be one of \[0, 1\]; got 2"),
    ],
)
def test_invalid_arguments_are_named(image, options, message):
    model = LogisticRegression().fit(np.eye(2, 16), [0, 1])
    with pytest.raises(ValueError, match=message):
        OcclusionDisplay.from_estimator(model, image, **options)
