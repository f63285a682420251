"""The features of the multiple-sclerosis paper's comparison methods."""

from itertools import groupby

import numpy as np
from numpy.testing import assert_allclose
from skimage.feature import graycomatrix, graycoprops

from sklearn_metaheur.features import AMFMTransformer, GLCMGLRLTransformer, WaveletTransformer

LEVELS = np.random.default_rng(0).integers(4, size=(9, 12))


def compute_texture():
    return GLCMGLRLTransformer(4).set_output(transform="pandas").fit_transform(LEVELS[None]).iloc[0]


def test_cooccurrence_features_match_scikit_image():
    counts = graycomatrix(LEVELS, [1], np.arange(4) * np.pi / 4, 4, symmetric=True)
    for name in "contrast", "correlation", "homogeneity", "dissimilarity", "variance":
        assert_allclose(compute_texture()[f"glcm_{name}"], graycoprops(counts, name).mean())
    assert_allclose(compute_texture()["glcm_energy"], graycoprops(counts, "ASM").mean())
    assert_allclose(
        compute_texture()["glcm_entropy"], graycoprops(counts, "entropy").mean() / np.log(2)
    )


def test_run_length_features_match_explicit_run_enumeration():
    diagonals = ([x.diagonal(k) for k in range(-8, 12)] for x in (LEVELS, LEVELS[::-1]))
    expected = []
    for lines in LEVELS, LEVELS.T, *diagonals:
        runs = [(key + 1, len(list(run))) for line in lines for key, run in groupby(line)]
        level, length = np.transpose(runs)
        nonuniformity = (np.bincount(level) ** 2).sum() / len(runs)
        expected.append([np.mean(level**2 / length**2), nonuniformity, len(runs) / LEVELS.size])
    names = ["glrl_short_high", "glrl_level_nonuniformity", "glrl_run_percentage"]
    assert_allclose(compute_texture()[names], np.mean(expected, axis=0))


def test_haar_approximation_equals_eight_times_the_block_mean():
    images = np.random.default_rng(0).random((2, 16, 21))
    blocks = np.pad(images, [(0, 0), (0, 0), (0, 3)], "symmetric").reshape(2, 2, 8, 3, 8)
    actual = WaveletTransformer(stretch=False).fit_transform(images)
    assert_allclose(actual, 8 * blocks.mean(axis=(2, 4)).reshape(2, -1))


def test_am_fm_recovers_amplitude_and_frequency_of_plane_wave():
    wave = np.cos(2 * np.pi * np.arange(256) / 8) * np.ones((1, 32, 1))
    model = AMFMTransformer(stretch=False).fit(0.6 * wave)
    assert_allclose(model.amplitude_limits_[1], 0.6, rtol=0.03)
    histograms = model.transform(0.31 * wave).reshape(3, 2, 32)
    assert_allclose(histograms.sum(axis=2), 1)
    assert histograms[1, 0].argmax() == int(32 * 0.31 / 0.6)
    assert histograms[1, 1, int(32 * (2 * np.pi / 8) / (np.pi * 2**0.5))] > 0.9
