"""Patches around the regions of masks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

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
def test_each_connected_region_gets_a_centered_patch(size):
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


def test_a_mask_without_room_for_controls_gives_none():
    assert extract_patches(IMAGES[0], np.ones((40, 50)), controls="random").target.tolist() == [1]


def test_region_indices_are_the_connected_components_of_the_volume():
    masks = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(12, 40, 50)), 1) > 0.25
    expected = ndimage.label(masks, np.ones((3, 3, 3)))[0]
    patches = extract_patches(expected, masks, 4)
    sections = [
        np.unique(volume_labels[labels == label]).item()
        for volume_labels in expected
        for labels, count in [ndimage.label(volume_labels, np.ones((3, 3)))]
        for label in range(1, count + 1)
    ]
    assert len(sections) > expected.max() > 10
    assert_array_equal(patches.region_indices, np.subtract(sections, 1))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, [0, 0, 0]),
        ({"groups": ["a", "a", "b"]}, [0, 0, 1]),
        ({"slice_indices": [4, 6, 7]}, [0, 1, 1]),
        ({"controls": "mirrored", "groups": [1, 2, 2]}, [0, 0, 1, 1, 1, 1]),
    ],
)
def test_a_region_ends_with_its_volume(arguments, expected):
    patches = extract_patches(IMAGES, make_masks(np.s_[:, 5:8, 5:8]), 4, **arguments)
    assert patches.region_indices.tolist() == expected


@pytest.mark.parametrize("controls", ["mirrored", "random"])
def test_patches_keep_the_channels(controls):
    masks = make_masks((1, 8, 10))
    options = {"size": 6, "controls": controls, "random_state": 0}
    expected = extract_patches(IMAGES, masks, **options).images
    patches = extract_patches(np.stack([IMAGES, 255 - IMAGES], axis=-1), masks, **options)
    assert_array_equal(patches.images, np.stack([expected, 255 - expected], axis=-1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"masks": IMAGES[:2]}, "shape of images"),
        ({"masks": None}, "masks is None"),
        ({"masks": np.full(IMAGES.shape, np.nan)}, "NaN"),
        ({"images": np.ma.masked_less(IMAGES, 150)}, "masked array"),
        ({"images": [IMAGES[0], IMAGES[0, :5]]}, "same size"),
        ({"images": IMAGES.astype(str)}, "real array"),
        ({"masks": make_masks()}, "masks has no region.*0 non-zero"),
        ({"min_area": 2}, "min_area=2"),
        ({"groups": [1, 2]}, "groups must have shape"),
        ({"size": 0}, "size"),
        ({"size": 10**6}, "GiB"),
        ({"controls": "flipped"}, "controls"),
    ],
)
def test_invalid_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        extract_patches(**{"images": IMAGES, "masks": make_masks((0, 1, 1))} | arguments)
