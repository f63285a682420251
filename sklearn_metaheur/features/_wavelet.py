"""Wavelet approximation coefficients."""

import math

import numpy as np

from .._utils.images import convert_to_float
from .._utils.optional_imports import import_optional_dependency
from .._utils.types import Array
from .._utils.validation import check_choice, check_integer
from ._base import ImageTransformer


class WaveletTransformer(ImageTransformer):
    """The approximation band of a 2-D discrete wavelet transform, row by row.

    The first step of two comparison methods of the multiple-sclerosis paper, as
    reconstructed. Images are padded by reflection to multiples of 2**level, and the transform
    is periodized. Needs the ``images`` extra.

    Parameters
    ----------
    wavelet : str, default="haar"
        The name of one of PyWavelets' discrete wavelets.
    level : int, default=3
        The number of decomposition levels, up to 10. Each halves both dimensions.
    stretch, image_shape, cache, n_jobs, verbose
        As in :class:`~sklearn_metaheur.FRFEMapTransformer`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_metaheur.features import WaveletTransformer
    >>> WaveletTransformer().fit_transform(np.eye(16)[None]).round(6)
    array([[1., 0., 0., 1.]])
    """

    def __init__(
        self,
        wavelet: str = "haar",
        level: int = 3,
        *,
        stretch: bool = True,
        image_shape: tuple[int, ...] | None = None,
        cache: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            stretch=stretch, image_shape=image_shape, cache=cache, n_jobs=n_jobs, verbose=verbose
        )
        self.wavelet = wavelet
        self.level = level

    def _check_parameters(self) -> None:
        pywt = import_optional_dependency("pywt", "images")
        check_choice(self.wavelet, "wavelet", pywt.wavelist(kind="discrete"))
        if check_integer(self.level, "level", 1) > 10:
            raise ValueError(f"level must be at most 10, got {self.level}.")

    def _estimate_memory(self, shape: tuple[int, ...]) -> float:
        return 48 * math.prod(size + 2**self.level for size in shape)

    def _get_feature_names(self) -> list[str]:
        band_shape = (-(-size // 2**self.level) for size in self.image_shape_)
        return ["_".join(map(str, (self.wavelet, *index))) for index in np.ndindex(*band_shape)]

    def _extract_descriptors(self, images: Array) -> Array:
        dwt = import_optional_dependency("pywt", "images").dwt
        padding = [(0, 0), *((0, -size % 2**self.level) for size in images.shape[1:])]
        band = np.pad(convert_to_float(images, self.stretch), padding, "symmetric")
        for axis in range(band.ndim - 1, 0, -1):
            for _ in range(self.level):
                band, _ = dwt(band, self.wavelet, "periodization", axis)
        return band.reshape(len(band), -1)
