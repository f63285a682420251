"""Recommended pipelines for image classification."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from .._backends.entropy import ENTROPIES
from .._utils.images import check_not_masked
from ..features import FRFEMapTransformer, IntensityGradientTransformer, MultiScaleTransformer
from ..kernel_ridge import AugmentedKernelClassifier
from ..neural_network import MetaheuristicMLPClassifier
from ._symmetry import build_symmetry_permutations


def make_image_pipeline(
    *, random_state: Any = None, n_jobs: int | None = None, device: str = "cpu"
) -> Pipeline:
    """Return the recommended classifier of slices or patches, of any size.

    The "features" step computes 2,124 values: entropy maps of the image, of two center crops
    and of 2×2 and 4×4 tiles, and the intensities and gradients of these regions and of 8×8
    tiles. None depends on the image's gain or offset. The "classifier" step is an
    :class:`AugmentedKernelClassifier` with balanced class weights, augmented by the eight
    reflections and rotations. To calibrate it on held-out subjects, call
    ``fit(X, y, classifier__groups=groups)``; :func:`~sklearn_metaheur.evaluation.compare`
    passes its `groups` automatically.

    Parameters
    ----------
    random_state : int, RandomState or Generator, default=None
        The classifier's seed, which matters above 4,000 training images.
    n_jobs : int, default=None
        The number of threads that compute the features.
    device : str, default="cpu"
        The device that computes the entropies: "cpu", "cuda" or "cuda:<ordinal>".
    """
    names = _make_image_features(None, "cpu").fit(np.zeros((1, 8, 8))).get_feature_names_out()
    permutations = build_symmetry_permutations(names)
    classifier = AugmentedKernelClassifier(permutations, random_state=random_state)
    return Pipeline(
        [("features", _make_image_features(n_jobs, device)), ("classifier", classifier)]
    )


def _make_image_features(n_jobs: int | None, device: str) -> FeatureUnion:
    # float32 halves the output and the cache, and matches the precision of the spectra.
    make_multiscale = partial(MultiScaleTransformer, dtype=np.float32, n_jobs=n_jobs)
    crop_entropy = FRFEMapTransformer(entropy=ENTROPIES, device=device)
    tile_entropy = FRFEMapTransformer(
        (0, 0.4, 1), entropy=("saturating", "log", "power"), device=device
    )
    intensity = IntensityGradientTransformer(stretch=False)
    transformers = [
        ("crop_entropy", make_multiscale(crop_entropy, grids=())),
        ("tile_entropy", make_multiscale(tile_entropy, crops=())),
        ("intensity", make_multiscale(intensity, grids=(2, 4, 8), stretch=True)),
    ]
    return FeatureUnion(transformers, verbose_feature_names_out=False)


def lesion_pipeline(*, random_state: Any = None, n_jobs: int | None = None) -> Pipeline:
    """Return a small network for patches that are centered on a suspected lesion.

    It classifies 360 features, the five entropy maps of the patch and of its central half,
    with 8 hidden units and balanced class weights. :func:`make_image_pipeline` is more
    accurate; this model is smaller, because it stores no training features.

    Parameters
    ----------
    random_state : int, RandomState or Generator, default=None
        The network's seed.
    n_jobs : int, default=None
        The number of threads that compute the features.
    """
    whole = FRFEMapTransformer(entropy=ENTROPIES, n_jobs=n_jobs)
    features = make_union(whole, make_pipeline(FunctionTransformer(_central_half), clone(whole)))
    network = MetaheuristicMLPClassifier((8,), class_weight="balanced", random_state=random_state)
    return make_pipeline(features, network)


def shortcut_baseline(*, random_state: Any = None) -> Pipeline:
    """Return a random forest on the intensity mean and deviation of each image and its border.

    These four features hold almost no anatomical information. If they score well, the classes
    are confounded with the scanner or the preprocessing, and no other score on that data shows
    that a disease was detected.

    Parameters
    ----------
    random_state : int or RandomState, default=None
        The forest's seed.
    """
    forest = RandomForestClassifier(50, class_weight="balanced", random_state=random_state)
    return make_pipeline(FunctionTransformer(_brightness), forest)


# Pickles of version 0.1.0 reference the three functions below by name, and its checkpoints hash
# the bytecode of the last two, so their bodies must not change or gain a docstring.


def _as_stack(images: Any) -> Any:
    check_not_masked(images)
    if np.ndim(images) != 3:
        raise ValueError(f"X must have shape (n_images, height, width), got {np.shape(images)}.")
    return np.asarray(images)


def _central_half(images: Any) -> Any:
    images = _as_stack(images)
    rows, columns = (slice(side // 4, side - side // 4) for side in images.shape[1:])
    return images[:, rows, columns]


def _brightness(images: Any) -> Any:
    images = _as_stack(images)
    down, across = (max(1, side // 32) for side in images.shape[1:])
    border = np.ones(images.shape[1:], bool)
    border[down:-down, across:-across] = False
    regions = ((x, x[border]) for x in images)
    return np.array(
        [[f(x, dtype=float) for x in pair for f in (np.mean, np.std)] for pair in regions]
    )
