"""Multiscale amplitude- and frequency-modulation features."""

import math
from functools import lru_cache
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from .._utils.images import convert_to_float
from .._utils.optional_imports import import_optional_dependency
from .._utils.types import Array
from ._base import ImageTransformer

_SCALES = {"high": (2,), "medium": (4, 8), "low": (16, 32)}
_ORIENTATION_COUNT = 8
_BIN_COUNT = 32
# A descriptor holds the amplitudes' CDF on this fixed grid, which needs no training data.
_FINE_EDGES = np.r_[0, np.geomspace(1e-6, 1e6, 2048)]
# Below this amplitude the phase is rounding noise, and the frequency is set to 0.
_MIN_AMPLITUDE = 1e-6


class AMFMTransformer(ImageTransformer):
    """Histograms of instantaneous amplitude and frequency at three scales: 192 features.

    A reconstruction of a comparison method of the multiple-sclerosis paper, which gives no
    settings. The analytic image passes through Gabor filters of 8 orientations and the
    wavelengths 2, 4 and 8, and 16 and 32 pixels; in each scale, a pixel takes its strongest
    response. Needs the ``images`` extra.

    Parameters
    ----------
    stretch, image_shape, cache, n_jobs, verbose
        As in :class:`~sklearn_metaheur.FRFEMapTransformer`.

    Attributes
    ----------
    amplitude_limits_ : ndarray of shape (3,)
        Each scale's 99th percentile in training, at which its last amplitude bin ends.

    Notes
    -----
    Frequencies come from the one-pixel estimator, not the original's variable spacing.
    Borders are padded by reflection. The amplitudes' distribution is cached on a fixed grid
    with steps of 1.4%, and interpolated at the fitted bin edges.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_metaheur.features import AMFMTransformer
    >>> AMFMTransformer().fit_transform(np.eye(16)[None]).shape
    (1, 192)
    """

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Compute `amplitude_limits_` from images of shape (n_images, height, width)."""
        self.fit_transform(X)
        return self

    def _is_stateless(self) -> bool:
        return False

    def _estimate_memory(self, shape: tuple[int, ...]) -> float:
        return 800 * math.prod(size + 150 for size in shape)

    def _get_feature_names(self) -> list[str]:
        grid = product(_SCALES, ("amplitude", "frequency"), range(_BIN_COUNT))
        return [f"amfm_{scale}_{kind}_{index}" for scale, kind, index in grid]

    def _get_descriptor_size(self) -> int:
        return len(_SCALES) * (len(_FINE_EDGES) + _BIN_COUNT)

    def _extract_descriptors(self, images: Array) -> Array:
        from scipy.signal import hilbert  # Deferred, because this import is slow.

        counts: list[Any] = []
        for image in hilbert(convert_to_float(images, self.stretch)).astype(np.complex64):
            for wavelengths in _SCALES.values():
                amplitude, frequency = _demodulate_image(np.atleast_2d(image), wavelengths)
                counts.append(np.sort(amplitude, None).searchsorted(_FINE_EDGES))
                bins = (frequency.ravel() * (_BIN_COUNT / (np.pi * 2**0.5))).astype(np.intp)
                counts.append(np.bincount(bins.clip(0, _BIN_COUNT - 1), minlength=_BIN_COUNT))
        return np.concatenate(counts).reshape(len(images), -1) / images[0].size

    def _fit_descriptors(self, descriptors: Array) -> None:
        cdfs = descriptors.mean(axis=0).reshape(len(_SCALES), -1)[:, :-_BIN_COUNT]
        self.amplitude_limits_ = np.array([np.interp(0.99, cdf, _FINE_EDGES) for cdf in cdfs])

    def _transform_descriptors(self, descriptors: Array) -> Array:
        scales = np.split(descriptors, len(_SCALES), axis=1)
        features = []
        for scale, limit in zip(scales, self.amplitude_limits_, strict=True):
            edges = np.arange(1, _BIN_COUNT) * limit / _BIN_COUNT
            fraction, index = np.modf(np.interp(edges, _FINE_EDGES, np.arange(len(_FINE_EDGES))))
            left = index.astype(np.intp)
            cdf = scale[:, left] * (1 - fraction) + scale[:, left + 1] * fraction
            features += [np.diff(cdf, prepend=0, append=1), scale[:, -_BIN_COUNT:]]
        return np.hstack(features)


@lru_cache(maxsize=len(_SCALES))
def _build_filter_bank(shape: tuple[int, int], wavelengths: tuple[int, ...]) -> tuple[Array, int]:
    """Return the Gabor filters' frequency responses, and the padding that an image needs."""
    gabor_kernel = import_optional_dependency("skimage.filters", "images").gabor_kernel
    angles = np.arange(_ORIENTATION_COUNT) * np.pi / _ORIENTATION_COUNT
    kernels = [
        gabor_kernel(1 / wavelength, angle, n_stds=4).real
        for wavelength, angle in product(wavelengths, angles)
    ]
    padding = max(map(len, kernels)) // 2 + 1
    padded_shape = [fft.next_fast_len(size + 2 * padding) for size in shape]
    responses = np.zeros((len(kernels), *padded_shape), np.float32)
    for response, kernel in zip(responses, kernels, strict=True):
        response[: kernel.shape[0], : kernel.shape[1]] = kernel
        centered = np.roll(response, [-(size // 2) for size in kernel.shape], axis=(0, 1))
        response[:] = fft.fft2(centered).real
    return responses / responses.max(axis=(1, 2), keepdims=True), padding


def _demodulate_image(analytic: Array, wavelengths: tuple[int, ...]) -> tuple[Array, Array]:
    """Return the amplitude and the frequency's norm, for each pixel's strongest filter."""
    height, width = analytic.shape
    filters, padding = _build_filter_bank(analytic.shape, wavelengths)
    spectrum = fft.fft2(np.pad(analytic, padding, "symmetric"), filters.shape[1:])
    responses = fft.ifft2(spectrum * filters, overwrite_x=True)
    interior = np.s_[padding : padding + height, padding : padding + width]
    strongest = abs(responses[:, *interior]).argmax(axis=0)
    row, column = np.ogrid[interior]

    def get_phasor(row_offset: int, column_offset: int) -> Array:
        response = responses[strongest, row + row_offset, column + column_offset]
        return response / np.maximum(abs(response), np.float32(1e-30))

    amplitude = abs(responses[strongest, row, column])
    half_conjugate = get_phasor(0, 0).conj() / 2
    cosines = [
        ((get_phasor(*step) + get_phasor(*-step)) * half_conjugate).real
        for step in np.eye(2, dtype=int)
    ]
    frequency = np.hypot(*np.arccos(np.clip(cosines, -1, 1)))
    return amplitude, frequency * (amplitude > _MIN_AMPLITUDE)
