"""Copies and near-copies."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

from sklearn_metaheur.datasets import find_duplicates, make_brain_slices


def make_textures(count, size):
    noise = np.random.default_rng(0).standard_normal((count, size, size), np.float32)
    images = 3 * gaussian_filter(noise, (0, 5, 5)) + gaussian_filter(noise, (0, 1.2, 1.2))
    return (128 + 25 * images / images.std()).clip(0, 255).astype(np.uint8)


def compress(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=75)
    return np.asarray(Image.open(file))


def resize(image, size):
    return np.asarray(Image.fromarray(image).resize((size, size)))


def annotate(image):
    return np.where((np.indices(image.shape) // 6 == 3).all(axis=0), 255, image)


CHANGES = {
    "compressed": compress,
    "resized": lambda image: resize(resize(image, 50), len(image)),
    "brightened": lambda image: 255 * (image / 255) ** 0.7,
    "shifted": lambda image: np.roll(image, (1, 2), (0, 1)),
    "cropped": lambda image: resize(image[3:-2, 2:-3], len(image)),
    "annotated": annotate,
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_near_copies_share_the_label_of_their_original(change):
    images = make_textures(60, 96)
    labels = find_duplicates([*images, *map(change, images[::3])])
    assert labels.tolist() == [*range(60), *range(0, 60, 3)]


@pytest.mark.parametrize("size", [128, 256])
def test_similar_anatomy_is_no_copy(size):
    images = make_brain_slices(60, 2, (size, size), random_state=0).images
    labels = find_duplicates([*images, *map(compress, images[::10])])
    assert labels.tolist() == [*range(120), *range(0, 120, 10)]


def test_hashing_finds_the_copies_in_a_large_set():
    images = make_textures(3000, 32)
    noise = np.random.default_rng(1).normal(0, 2, (300, 32, 32))
    labels = find_duplicates(np.concatenate([images, images[::10] + noise]))
    assert_array_equal(labels, [*range(3000), *range(0, 3000, 10)])


def test_any_number_of_exact_copies_of_color_images_share_a_label():
    images = np.stack([make_textures(3, 20)] * 3, axis=-1)
    images[2] = 7
    assert find_duplicates(np.tile(images, (40, 1, 1, 1))).tolist() == [0, 1, 2] * 40
    assert find_duplicates(images[:1]).tolist() == [0]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("images", "message"),
    [(np.ones((4, 4)), "real array"), (np.ones((0, 4, 4)), "real array"), ([[[np.nan]]], "NaN")],
)
def test_invalid_images_are_refused(images, message):
    with pytest.raises(ValueError, match=message):
        find_duplicates(images)


def test_a_common_ring_on_a_flat_background_is_no_copy():
    images = make_textures(40, 128).astype(float)
    radii = np.hypot(*np.indices((128, 128)) - 64)
    ring = 150 * np.exp(-(((radii - 24) / 4) ** 2))
    noise = np.random.default_rng(0).normal(0, 1, (10, 128, 128))
    images[30:] = (images[30:] - 100).clip(0) * (radii < 24) + ring + noise
    assert find_duplicates([*images, images[-1] / 2]).tolist() == [*range(40), 39]
