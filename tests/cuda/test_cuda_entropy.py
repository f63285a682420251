"""The entropy map's Triton kernels against a float64 reference and against the CPU."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import references
from sklearn_metaheur import FRFEMapTransformer
from sklearn_metaheur._backends.cuda import runtime, spectra
from sklearn_metaheur._backends.entropy import ENTROPIES
from sklearn_metaheur._backends.frft import METHODS

ORDERS = 0, 0.3, -1


def draw_images(*shape):
    return np.random.default_rng(0).integers(0, 511, shape)


def transform(images, device="cuda", orders=ORDERS, entropy=ENTROPIES, **parameters):
    transformer = FRFEMapTransformer(
        orders, entropy=entropy, cache=False, device=device, **parameters
    )
    return transformer.fit_transform(images)


def check_against_cpu(images, **parameters):
    assert_allclose(
        transform(images, **parameters), transform(images, "cpu", **parameters), atol=0.01
    )


@pytest.mark.parametrize("shape", [(21, 34), (150, 17), (1, 5)], ids=str)
def test_spectra_have_float32_accuracy(shape):
    images = np.random.default_rng(0).uniform(-1, 1, (2, *shape)).astype(np.float32)
    tensor = runtime.upload_array(images, runtime.get_torch_device(0))
    actual = torch.cat([x for _, x in spectra.iter_image_spectra(tensor, ORDERS, "candan")])
    down, across = (
        [references.candan_matrix(n, a) if n > 1 else np.eye(1) for a in ORDERS] for n in shape
    )
    expected = [[abs(f @ x @ g.T).T for f in down] for x in images for g in across]
    assert_allclose(actual.cpu().numpy(), expected, atol=1e-5)


@pytest.mark.parametrize(("bin_count", "stretch"), [(256, True), (7, False), (300, True)])
def test_features_match_the_float64_reference(bin_count, stretch):
    image = np.random.default_rng(0).normal(0.2, 0.5, (30, 45))
    expected = references.frfe(image, ORDERS, ENTROPIES, n_bins=bin_count, stretch=stretch)
    assert_allclose(
        transform(image[None], n_bins=bin_count, stretch=stretch)[0], expected, atol=3e-3
    )


@pytest.mark.parametrize("method", METHODS)
def test_images_and_signals_match_the_cpu(method):
    check_against_cpu(
        draw_images(1, 33, 20), method=method, orders=(2, 1.7), entropy=ENTROPIES[::3]
    )
    check_against_cpu(draw_images(2, 301), method=method, image_shape=(301,))


@pytest.mark.parametrize("stretch", [True, False])
def test_constant_and_extreme_images_match_the_cpu(stretch):
    images = np.zeros((4, 8, 8))
    images[1] = 3
    images[2, 4, 4] = 1
    images[3] = np.random.default_rng(0).uniform(-1, 1, (8, 8)) * 1e308
    check_against_cpu(images, stretch=stretch, orders=(0, 1), entropy=("histogram", "log", "power"))


@pytest.mark.parametrize("dtype", [bool, np.uint8, ">u2", np.uint64, np.float16, np.longdouble])
def test_any_dtype_is_read_exactly(dtype):
    images = (draw_images(1, 12, 12) % 200).astype(dtype)[:, ::-1]
    parameters = {"orders": [0], "entropy": "histogram"}
    assert_allclose(
        transform(images, **parameters), transform(images, "cpu", **parameters), atol=1e-5
    )


def test_chunks_do_not_change_the_features(monkeypatch):
    images = draw_images(3, 18, 16)
    parameters = {"orders": (0.4, 1), "entropy": "log", "n_bins": 1000, "stretch": False}
    expected = transform(images, **parameters)
    monkeypatch.setattr(runtime, "WORKSPACE_BYTES", 1)
    assert_array_equal(transform(images, **parameters), expected)
