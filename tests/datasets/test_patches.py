"""Patches around the regions of masks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_metaheur.datasets import extract_patches

IMAGES = np.random.default_rng(0).integers(100, 200, (3, 40, 50), np.uint8)


def make_masks(*pixels):
    masks = np.zeros(IMAGES.shape, np.uint8)
    for pixel in pixels:
        masks[pixel] = 255
    return masks


def crop(image, row, column, height, width):
    padded = np.pad(image, 60, mode="symmetric")
    return padded[row + 60 - height // 2 :, column + 60 - width // 2 :][:height, :width]


@pytest.mark.parametrize("size", [(8, 8), (7, 12), (100, 3)])
def test_each_connected_region_gets_a_centred_patch(size):
    masks = make_masks(np.s_[0, 10:13, 20:25], (0, 39, 0), (2, 4, 4), (2, 5, 5), (2, 6, 6))
    patches = extract_patches(IMAGES, masks, size)
    assert patches.image_indices.tolist() == [0, 0, 2]
    assert patches.positions.tolist() == [[11, 22], [39, 0], [5, 5]]
    assert patches.target.tolist() == [1, 1, 1]
    assert patches.images.dtype == np.uint8
    for patch, index, position in zip(patches.images, [0, 0, 2], patches.positions, strict=True):
        assert_array_equal(patch, crop(IMAGES[index], *position, *size))
    assert extract_patches(IMAGES, masks, size, min_area=3).positions.tolist() == [[11, 22], [5, 5]]


def test_a_mirrored_control_is_omitted_if_it_contains_a_region():
    patches = extract_patches(IMAGES, make_masks((1, 8, 10), (1, 30, 24)), 8, controls="mirrored")
    assert patches.target.tolist() == [1, 0, 1]
    assert patches.positions.tolist() == [[8, 10], [8, 39], [30, 24]]
    assert_array_equal(patches.images[1], crop(IMAGES[1, :, ::-1], 8, 10, 8, 8))


@pytest.mark.parametrize("size", [7, 8])
def test_random_controls_avoid_regions_and_background(size):
    images = np.tile(IMAGES[:1], (200, 1, 1))
    images[:, :, 30:] = 0
    masks = np.tile(make_masks((0, 12, 12), (0, 25, 20))[:1], (200, 1, 1))
    patches = extract_patches(images, masks, size, controls="random", random_state=0)
    assert patches.target.tolist() == [1, 0] * 400
    assert len(np.unique(patches.positions, axis=0)) > 200
    for patch, (row, column) in zip(patches.images[1::2], patches.positions[1::2], strict=True):
        assert column < 30
        assert not crop(masks[0], row, column, size, size).any()
        assert_array_equal(patch, images[0, row - size // 2 :, column - size // 2 :][:size, :size])
    repeated = extract_patches(images, masks, size, controls="random", random_state=0)
    assert_array_equal(repeated.positions, patches.positions)


def test_masks_without_regions_or_without_room_for_controls():
    assert extract_patches(IMAGES, make_masks(), 8).images.shape == (0, 8, 8)
    assert extract_patches(IMAGES[0], np.ones((40, 50)), controls="random").target.tolist() == [1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"masks": IMAGES[:2]}, "shape of images"),
        ({"masks": None}, "masks is None"),
        ({"masks": np.full(IMAGES.shape, np.nan)}, "NaN"),
        ({"images": np.ma.masked_less(IMAGES, 150)}, "masked array"),
        ({"images": [IMAGES[0], IMAGES[0, :5]]}, "same size"),
        ({"images": IMAGES.astype(str)}, "real array"),
        ({"size": 0}, "size"),
        ({"size": 10**6}, "GiB"),
        ({"controls": "flipped"}, "controls"),
    ],
)
def test_invalid_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        extract_patches(**{"images": IMAGES, "masks": make_masks()} | arguments)
