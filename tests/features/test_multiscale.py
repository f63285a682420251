"""`MultiScaleTransformer` and `IntensityGradientTransformer`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_metaheur.features import (
    AMFMTransformer,
    FRFEMapTransformer,
    IntensityGradientTransformer,
    MultiScaleTransformer,
    WaveletTransformer,
)
from sklearn_metaheur.features._cache import CACHE

IMAGES = np.random.default_rng(0).integers(256, size=(6, 16, 24), dtype=np.uint8)


def flatten_images(images):
    return images.reshape(len(images), -1)


def compute_table(X, transformer=None, **parameters):
    model = MultiScaleTransformer(transformer, **parameters)
    return model.set_output(transform="pandas").fit_transform(X)


@pytest.mark.parametrize("transformer_class", [FRFEMapTransformer, WaveletTransformer])
@pytest.mark.parametrize(
    ("region", "window"),
    [
        ("whole", np.s_[:, :, :]),
        ("center_0.5", np.s_[:, 4:12, 6:18]),
        ("center_0.25", np.s_[:, 6:10, 9:15]),
        ("grid2_1_0", np.s_[:, 8:, :12]),
        ("grid4_0_3", np.s_[:, :4, 18:]),
    ],
)
def test_named_columns_equal_features_of_their_region(transformer_class, region, window):
    expected = transformer_class().set_output(transform="pandas").fit_transform(IMAGES[window])
    actual = compute_table(IMAGES, transformer_class())
    assert_array_equal(actual[f"{region}__" + expected.columns], expected)


@pytest.mark.parametrize("shape", [(1, 1), (3, 7), (10, 10), (181, 217), (70,)])
def test_grids_cover_and_crops_are_centered_at_any_size(shape):
    indices = np.arange(np.prod(shape)).reshape(1, *shape)
    pixels = FunctionTransformer(flatten_images)
    table = compute_table(indices, pixels, crops=[0.8, 1e-12], grids=[4], image_shape=shape)
    assert_array_equal(np.unique(table.filter(like="grid4")), indices.ravel())
    for region in "center_0.8", "center_1e-12":
        assert table.filter(like=region).to_numpy().mean() == indices.mean()
    assert table.filter(like="center_0.8").size >= 0.8 ** len(shape) * indices.size - 1e-9


@pytest.mark.parametrize(
    "transformer", [AMFMTransformer(), make_pipeline(FunctionTransformer(flatten_images), PCA(2))]
)
def test_stateful_transformer_is_fitted_on_all_training_tiles(transformer):
    def split_tiles(images):
        return images.reshape(-1, 2, 8, 2, 12).swapaxes(2, 3).reshape(-1, 8, 12)

    model = MultiScaleTransformer(transformer, crops=(), grids=[2])
    for training_images in IMAGES[:2], IMAGES[2:4]:  # A stale cache would fail the second pass.
        actual = model.fit(training_images).transform(IMAGES[4:])
        expected = transformer.fit(split_tiles(training_images)).transform(split_tiles(IMAGES[4:]))
        assert_allclose(actual, expected.reshape(2, -1))


def test_targets_are_repeated_for_each_tile():
    y = np.array([0, 1, 1, 0, 0, 1])
    images = IMAGES.astype(float)
    images[:, 3::8, 5::12] += 1000 * y[:, None, None]
    selector = make_pipeline(FunctionTransformer(flatten_images), SelectKBest(k=1))
    features = MultiScaleTransformer(selector, crops=(), grids=[2]).fit_transform(images, y)
    assert_array_equal(features, flatten_images(images[:, 3::8, 5::12]))


def test_stretch_rescales_the_whole_image():
    table = compute_table(IMAGES, IntensityGradientTransformer(stretch=False), stretch=True)
    expected = (IMAGES[0, :4, :6].mean() - IMAGES[0].min()) / np.ptp(IMAGES[0])
    assert_allclose(table["grid4_0_0__intensity_mean"][0], expected)


def test_cache_holds_one_row_per_image_and_distinguishes_parameters():
    CACHE.reset()
    compute_table(IMAGES)
    compute_table(IMAGES, FRFEMapTransformer(n_jobs=2))
    compute_table(IMAGES[:, 1:], FRFEMapTransformer(cache=False))
    assert len(CACHE._rows) == len(IMAGES)
    for parameters in (
        {"crops": (1, 0.5, 0.4)},
        {"grids": (4, 2)},
        {"dtype": np.float32},
        {"transformer": FRFEMapTransformer(n_bins=8)},
        {"transformer": FRFEMapTransformer(entropy="log", stretch=False)},
        {"transformer": FRFEMapTransformer(entropy="log", stretch=False), "stretch": True},
    ):
        expected = compute_table(IMAGES, cache=False, **parameters)
        assert_array_equal(compute_table(IMAGES, **parameters), expected)


def test_threads_and_batches_preserve_features(monkeypatch):
    expected = compute_table(IMAGES, cache=False)
    monkeypatch.setattr("sklearn_metaheur.features._multiscale._MIN_PIXELS_PER_BATCH", 1)
    monkeypatch.setattr("sklearn_metaheur._backends.cpu.entropy._PIXELS_PER_BATCH", 1)
    assert_array_equal(compute_table(IMAGES, cache=False, n_jobs=2), expected)


def test_options_default_to_those_of_the_transformer(capsys):
    transformer = FRFEMapTransformer(image_shape=(16, 24), cache=False, verbose=1)
    assert_array_equal(compute_table(flatten_images(IMAGES), transformer), compute_table(IMAGES))
    progress = capsys.readouterr().err
    assert "MultiScaleTransformer: 100%" in progress
    assert "FRFEMapTransformer" not in progress


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"crops": 0.5}, "crops must be a 1-D sequence"),
        ({"crops": [0]}, r"crops must be in \(0, 1\]"),
        ({"grids": [2.5]}, "grids must be an integer"),
        ({"grids": [10**6]}, "at most 64"),
        ({"grids": [2, 2]}, "no duplicates"),
        ({"crops": (), "grids": ()}, "at least one entry"),
        ({"dtype": int}, "dtype must be"),
        ({"transformer": "frfe"}, "transformer must have fit"),
        ({"transformer": FunctionTransformer()}, r"must return shape \(n_images, n_features\)"),
        ({"transformer": FRFEMapTransformer(n_bins=1)}, "n_bins"),
    ],
)
def test_errors_name_the_parameter(parameters, message):
    with pytest.raises(ValueError, match=message):
        MultiScaleTransformer(**parameters).fit(IMAGES)


@pytest.mark.parametrize("degrees", [0, 20, 45, 100, 200, 290, 350])
def test_gradient_components_sum_to_the_gradient_of_a_ramp(degrees):
    direction = np.exp(1j * np.radians(degrees))
    rows, columns = np.indices((5, 7))
    ramp = direction.real * columns + direction.imag * rows
    features = IntensityGradientTransformer(stretch=False).fit_transform(ramp[None])[0]
    assert_allclose(features[:4], [ramp.mean(), ramp.std(), ramp.min(), ramp.max()])
    unit_vectors = np.exp(1j * np.radians(np.arange(0, 360, 45)))
    assert_allclose(features[4:] ** 2 @ unit_vectors, direction)
    assert not features[4:][(unit_vectors / direction).real < 0.7].any()
