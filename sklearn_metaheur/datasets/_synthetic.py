"""Synthetic brain slices, for examples and tests."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit
from sklearn.utils import Bunch

from .._utils.types import Array
from .._utils.validation import (
    check_generator,
    check_integer,
    check_memory,
    check_number,
    check_shape,
)


def make_brain_slices(
    n_subjects: int = 40,
    n_slices: int = 10,
    shape: tuple[int, int] = (64, 64),
    *,
    lesion_contrast: float = 0.35,
    random_state: Any = None,
) -> Bunch:
    """Generate synthetic slices of healthy subjects and of subjects with bright lesions.

    The slices are not MRI, so a score on them says nothing about any disease. Anatomy,
    brightness and noise level vary by subject, and some slices of patients show no lesion, so
    no classifier is perfect.

    Parameters
    ----------
    n_subjects : int, default=40
        Every second subject has lesions.
    n_slices : int, default=10
        Slices per subject.
    shape : (height, width), default=(64, 64)
        The size of a slice.
    lesion_contrast : float, default=0.35
        A typical lesion's brightness, on a scale where fluid is about 0.9.
    random_state : int, RandomState or Generator, default=None
        The seed.

    Returns
    -------
    Bunch
        As :func:`load_image_folder` returns, with uint8 `images`, boolean `masks` of the
        lesions, the `target_names` "healthy" and "ms", and a `DESCR` that says that the data
        is synthetic.

    Examples
    --------
    >>> from sklearn_metaheur.datasets import make_brain_slices
    >>> make_brain_slices(4, 2, random_state=0).target
    array([0, 0, 1, 1, 0, 0, 1, 1])
    """
    count = check_integer(n_subjects, "n_subjects", 2) * check_integer(n_slices, "n_slices", 1)
    size = check_shape(shape, "shape", (2,))
    check_number(lesion_contrast, "lesion_contrast", 0)
    check_memory(
        (2 * count + 200) * size[0] * size[1],
        "These slices",
        "Lower n_subjects, n_slices or shape.",
    )
    generator = check_generator(random_state)
    images = np.empty((n_subjects, n_slices, *size), np.uint8)
    masks = np.zeros(images.shape, bool)
    for subject in range(n_subjects):
        _draw_subject(images[subject], masks[subject], lesion_contrast * (subject % 2), generator)
    groups = np.arange(n_subjects).repeat(n_slices)
    filenames = [f"synthetic/{subject}/{index}" for subject, index in np.ndindex(images.shape[:2])]
    return Bunch(
        images=images.reshape(count, *size),
        target=groups % 2,
        target_names=["healthy", "ms"],
        groups=groups,
        masks=masks.reshape(count, *size),
        splits=None,
        slice_indices=np.tile(np.arange(n_slices), n_subjects),
        spacing=np.full((count, 2), np.nan),
        filenames=np.array(filenames),
        table=None,
        DESCR="Synthetic brain slices: drawn by a program, and no evidence about any disease.",
    )


def _draw_subject(images: Array, masks: Array, contrast: float, rng: np.random.Generator) -> None:
    shape = images.shape[1:]
    y, x = np.meshgrid(*(np.linspace(-1, 1, size) for size in shape), indexing="ij", sparse=True)
    length = rng.uniform(0.82, 0.88)
    width = rng.uniform(0.66, 0.72)
    ventricle_scale = rng.uniform(0.8, 1.2)
    tissue_intensity = rng.uniform(0.33, 0.37)
    noise_std = rng.uniform(0.018, 0.024)
    mean_lesion_count = rng.uniform(2, 9)
    brightness = rng.uniform(160, 240)
    for image, mask, height in zip(images, masks, np.linspace(-1, 1, len(images)), strict=True):
        radius = np.hypot(y / length, x / width) / (1 - 0.05 * height**2)
        folds = gaussian_filter(rng.normal(size=shape), np.divide(shape, 50))
        cortex_distance = radius / 0.75 + 0.1 * folds / (folds.std() or 1)
        cortex = 0.16 * (1 - _compute_coverage(cortex_distance, 0.04))
        ventricle_distance = np.hypot(y / 0.26, (abs(x) - 0.1) / 0.06) / ventricle_scale
        fluid = _compute_coverage(ventricle_distance + 0.2 * height, 0.1)
        signal = (tissue_intensity + cortex + 0.55 * fluid) * _compute_coverage(radius / 0.9, 0.01)
        signal += 0.6 * _compute_coverage(abs(radius - 1) / 0.025, 0.3)  # the scalp
        for _ in range(rng.poisson(mean_lesion_count) if contrast else 0):
            angle = rng.uniform(0, 2 * np.pi)
            eccentricity = rng.uniform(0.3, 0.6)
            lesion_radius = rng.uniform(0.04, 0.09)
            gain = rng.uniform(0.6, 1.2)
            center_y = eccentricity * length * np.sin(angle)
            center_x = eccentricity * width * np.cos(angle)
            distance = np.hypot(y - center_y, x - center_x) / lesion_radius
            signal += contrast * gain * _compute_coverage(distance, 0.2)
            mask |= distance <= 1
        real, imaginary = rng.normal(0, noise_std, (2, *shape))
        image[:] = np.minimum(255, brightness * np.hypot(signal + real, imaginary))  # Rician noise


def _compute_coverage(distance: Array, edge_width: float) -> Array:
    """Return a smooth indicator of `distance` < 1."""
    return expit((1 - distance) / edge_width)
