"""What the image transformers share: validation, batches, the cache and device dispatch."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_metaheur import FRFEMapTransformer
from sklearn_metaheur._backends.devices import import_backend
from sklearn_metaheur._backends.entropy import PAPER_ORDERS
from sklearn_metaheur.datasets import make_brain_slices
from sklearn_metaheur.features import (
    AMFMTransformer,
    GLCMGLRLTransformer,
    IntensityGradientTransformer,
    MultiScaleTransformer,
    WaveletTransformer,
)
from sklearn_metaheur.features._cache import CACHE, FeatureCache

SLICES = make_brain_slices(4, 5, (40, 48), random_state=0)
IMAGES = SLICES.images


def compute_features(X, **settings):
    return FRFEMapTransformer(**settings).fit_transform(X)


def test_features_are_independent_of_dtype_layout_batch_and_threads():
    expected = np.concatenate([compute_features(image[None], cache=False) for image in IMAGES])
    signed = (IMAGES.astype(int) - 128).astype(np.int8)
    for variant in (
        IMAGES.astype(">u2"),
        signed,
        IMAGES.astype(np.float16),
        np.asfortranarray(IMAGES),
    ):
        assert_array_equal(compute_features(variant, n_jobs=2), expected)
    assert_array_equal(compute_features(list(IMAGES), cache=False), expected)
    assert_array_equal(compute_features(IMAGES.reshape(20, -1), image_shape=(40, 48)), expected)


def test_outputs_are_named_and_progress_is_shown(capsys):
    model = FRFEMapTransformer([0, 0.5], entropy=["power", "log"], cache=False, verbose=1)
    frame = model.set_output(transform="pandas").fit_transform(IMAGES)
    assert frame.columns[[1, 6]].tolist() == ["frfe_power_0_0.5", "frfe_log_0.5_0"]
    assert "100%" in capsys.readouterr().err


def test_memory_is_bounded_on_memory_mapped_input(tmp_path):
    def measure_peak_bytes(count):
        images = np.lib.format.open_memmap(tmp_path / f"{count}.npy", "w+", float, (count, 64, 64))
        images[:] = np.random.default_rng(count).random(images.shape)
        tracemalloc.start()
        FRFEMapTransformer().fit(images).transform(images)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    measure_peak_bytes(8)
    assert measure_peak_bytes(1200) - measure_peak_bytes(200) < 0.05 * 1000 * 64 * 64 * 8


def test_cross_validation_transforms_each_image_once(monkeypatch):
    counts = []
    extract_descriptors = FRFEMapTransformer._extract_descriptors

    def count_images(self, images):
        counts.append(len(images))
        return extract_descriptors(self, images)

    monkeypatch.setattr(FRFEMapTransformer, "_extract_descriptors", count_images)
    CACHE.reset()
    cross_val_score(
        make_pipeline(FRFEMapTransformer(), LogisticRegression()), IMAGES, SLICES.target
    )
    assert sum(counts) == len(IMAGES)


def test_cache_key_covers_content_shape_dtype_and_parameters():
    def assert_cache_is_transparent(X, **settings):
        result = compute_features(X, **settings)
        assert_array_equal(result, compute_features(X, **settings, cache=False))
        result[:] = -1

    images = IMAGES.copy()
    assert_cache_is_transparent(images)
    assert_cache_is_transparent(images)
    images[:, 5:9] = 255
    assert_cache_is_transparent(images)
    assert_cache_is_transparent(images.view(np.int8))
    assert_cache_is_transparent(images.reshape(20, 48, 40))
    for shape in (40, 48), (48, 40):
        assert_cache_is_transparent(images.reshape(20, -1), image_shape=shape)
    changes = {"n_bins": 9, "stretch": False, "method": "weighted", "entropy": "log"}
    for key, value in (changes | {"orders": np.add(PAPER_ORDERS, 1e-3)}).items():
        assert_cache_is_transparent(images, **{key: value})


def test_threads_share_a_small_cache(monkeypatch):
    monkeypatch.setattr("sklearn_metaheur.features._base.CACHE", cache := FeatureCache(4000))
    expected = compute_features(IMAGES, cache=False)
    indices = np.random.default_rng(0).integers(20, size=(40, 6))
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(compute_features, IMAGES[indices])), expected[indices])
    assert 0 < len(cache._rows) <= 4000 // (36 * 8)


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (np.where(np.arange(20)[:, None, None] == 7, np.nan, IMAGES), {}, "Image 7 .* NaN"),
        (IMAGES[0].reshape(1, -1), {}, r"image_shape=\(height, width\)"),
        (IMAGES[..., None], {}, "color"),
        ([IMAGES[0], IMAGES[1].T], {}, "one shape"),
        (IMAGES, {"image_shape": (48, 40)}, "does not match"),
        (IMAGES, {"entropy": ("log", "renyi")}, "entropy must be one of"),
        (IMAGES, {"device": "gpu"}, "device must be"),
        (IMAGES, {"orders": []}, "orders"),
        (np.broadcast_to(0.0, (1, 10**5, 10**5)), {}, "GiB"),
    ],
)
def test_errors_name_the_cause(X, settings, message):
    with pytest.raises(ValueError, match=message):
        compute_features(X, **settings)


@pytest.mark.parametrize("changed", [IMAGES[:, :-1], IMAGES[:, :, :-1]])
def test_changed_image_size_is_rejected(changed):
    with pytest.raises(ValueError, match=r"fitted on \(40, 48\)"):
        FRFEMapTransformer().fit(IMAGES).transform(changed)


@pytest.mark.parametrize(
    "transformer_class",
    [
        AMFMTransformer,
        FRFEMapTransformer,
        GLCMGLRLTransformer,
        IntensityGradientTransformer,
        MultiScaleTransformer,
        WaveletTransformer,
    ],
)
def test_masked_arrays_are_rejected(transformer_class):
    masked = np.ma.masked_less(IMAGES[:2], 20)
    fitted = transformer_class().fit(IMAGES[:2])
    for method in fitted.transform, fitted.fit, fitted.fit_transform:
        for X in masked, list(masked):
            with pytest.raises(ValueError, match=r"masked array.*extract_patches"):
                method(X)


@pytest.fixture
def device_calls(monkeypatch):
    """Install a CUDA back end that returns its device's ordinal, and record its batches."""
    calls = []

    def compute_entropy_map(images, settings, device):
        calls.append((images.shape, images.dtype))
        return np.full((len(images), 36), device.ordinal)

    backend = SimpleNamespace(
        SUPPORTS_THREADS=False,
        estimate_memory=lambda shape, settings: 0,
        get_batch_size=lambda shape, settings, device: 15,
        describe_numerics=lambda device: f"mock {device.ordinal}",
        compute_entropy_map=compute_entropy_map,
    )
    monkeypatch.setattr(
        "sklearn_metaheur._backends.entropy.import_backend",
        lambda device, name: backend if device.kind == "cuda" else import_backend(device, name),
    )
    yield calls
    CACHE.reset()


def test_device_receives_raw_batches_and_has_its_own_cache_keys(device_calls):
    compute_features(IMAGES)
    assert_array_equal(compute_features(IMAGES, device="cuda:1"), 1)
    assert device_calls == [((15, 40, 48), np.uint8), ((5, 40, 48), np.uint8)]
    assert_array_equal(compute_features(IMAGES, device="cuda:2"), 2)


def test_fitted_multiscale_transformer_changes_device(device_calls):
    model = MultiScaleTransformer(FRFEMapTransformer(device="cuda:1"))
    assert_array_equal(model.fit_transform(IMAGES), 1)
    model.set_params(transformer__device="cpu")
    assert_array_equal(model.transform(IMAGES), MultiScaleTransformer().fit_transform(IMAGES))


def test_flattened_images_follow_a_fit_on_a_stack():
    images = np.random.default_rng(0).random((2, 9, 12))
    transformer = FRFEMapTransformer(image_shape=(9, 12)).fit(images)
    assert_array_equal(transformer.transform(images.reshape(2, -1)), transformer.transform(images))
