"""`make_image_pipeline`."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_metaheur.evaluation import compare
from sklearn_metaheur.features._cache import CACHE
from sklearn_metaheur.presets import AugmentedKernelClassifier, make_image_pipeline


def make_spot_images(positions, shape=(16, 16), seed=0):
    """Return noisy images with a bright square at each (row, column)."""
    images = np.random.default_rng(seed).normal(size=(len(positions), *shape))
    for image, (row, column) in zip(images, positions, strict=True):
        image[row : row + 4, column : column + 4] += 3
    return images


def test_permutations_match_features_of_reflected_and_rotated_images():
    # All regions of a 49×49 image have odd sizes, for which the symmetries are exact.
    image = np.random.default_rng(0).random((49, 49))
    variants = [image]
    for step in range(7):
        variants.append(variants[-1].T if step % 2 else variants[-1][:, ::-1])
    model = make_image_pipeline()
    features = model["features"].fit_transform(variants)
    assert_allclose(features[0][model["classifier"].permutations], features, atol=0.03)


def test_augmentation_generalizes_to_unseen_corners():
    y = np.arange(40) % 2
    model = make_image_pipeline().fit(make_spot_images([(6, 6), (0, 0)] * 20), y)
    assert model.score(make_spot_images([(6, 6), (12, 12)] * 20, seed=1), y) > 0.9


def test_left_and_right_remain_separable():
    positions = [(6, 1), (6, 11), (1, 6)] * 14
    y = ["left", "right", "top"] * 14
    model = make_image_pipeline().fit(make_spot_images(positions), y)
    assert model.score(make_spot_images(positions, seed=1), y) > 0.95


@pytest.mark.parametrize("shape", [(5, 6), (21, 34)])
def test_probabilities_are_independent_of_gain_batch_and_pickling(shape):
    images = make_spot_images([(0, 0), (2, 2)] * 6, shape)
    images[0] = 0
    model = make_image_pipeline(n_jobs=2).fit(images[:8], [0, 1] * 4)
    expected = model.predict_proba(images)
    assert_allclose(model.predict_proba(40 * images + 7), expected, atol=1e-3)
    assert_allclose(model.predict_proba(images[-1:]), expected[-1:])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(images), expected)


def test_compare_passes_training_groups_to_the_classifier(monkeypatch):
    group_counts = []
    fit = AugmentedKernelClassifier.fit

    def record_groups(self, X, y, groups=None):
        group_counts.append(len(set(groups)))
        return fit(self, X, y, groups)

    monkeypatch.setattr(AugmentedKernelClassifier, "fit", record_groups)
    groups = np.arange(24) // 2
    images = make_spot_images([(6, 6), (6, 6), (0, 0), (0, 0)] * 6)
    compare({"image": make_image_pipeline()}, images, groups % 2, groups=groups, cv=2)
    assert set(group_counts) == {6}


def test_features_need_under_half_the_memory_of_256_by_256_images():
    # The output and the cache dominate, and their size is independent of the image size.
    def measure_peak_bytes(count):
        images = np.random.default_rng(0).integers(256, size=(count, 8, 8), dtype=np.uint8)
        features = make_image_pipeline()["features"]
        CACHE.reset()
        tracemalloc.start()
        features.fit_transform(images)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    assert measure_peak_bytes(1200) - measure_peak_bytes(200) < 0.5 * 1000 * 256**2
