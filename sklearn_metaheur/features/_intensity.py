"""Statistics of intensities and of gradient directions."""

import math
from typing import Any

import numpy as np

from .._utils.images import convert_to_float
from .._utils.jit import kernel
from .._utils.types import Array
from ._base import ImageTransformer

_STATISTICS: dict[str, Any] = {"mean": np.mean, "std": np.std, "min": np.min, "max": np.max}
_ANGLES = range(0, 360, 45)


class IntensityGradientTransformer(ImageTransformer):
    """Four intensity statistics, and the gradient's strength in eight directions.

    ``intensity_mean``, ``_std``, ``_min`` and ``_max`` come first. Each pixel's gradient is
    then decomposed into the two nearest multiples of 45°, and ``gradient_<angle>`` is the
    square root of the mean component in that direction. 0° points along axis 1, and 90° along
    axis 0. In a :class:`MultiScaleTransformer`, these features locate bright regions and edges.

    Parameters
    ----------
    stretch, image_shape, cache, n_jobs, verbose
        As in :class:`~sklearn_metaheur.FRFEMapTransformer`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_metaheur.features import IntensityGradientTransformer
    >>> ramp = np.tile(np.arange(5), (1, 3, 1))
    >>> IntensityGradientTransformer().fit_transform(ramp)[0, :6].round(2)
    array([0.5 , 0.35, 0.  , 1.  , 0.5 , 0.  ])
    """

    def _estimate_memory(self, shape: tuple[int, ...]) -> float:
        return 24 * math.prod(shape)

    def _get_feature_names(self) -> list[str]:
        return [f"intensity_{name}" for name in _STATISTICS] + [f"gradient_{a}" for a in _ANGLES]

    def _extract_descriptors(self, images: Array) -> Array:
        values = np.ascontiguousarray(convert_to_float(images, self.stretch))
        pixels = values.reshape(len(images), -1)
        statistics = [statistic(pixels, axis=1) for statistic in _STATISTICS.values()]
        sums = np.zeros((len(images), len(_ANGLES)))
        _sum_gradient_components(sums, values.reshape(len(images), -1, images.shape[-1]))
        return np.column_stack([*statistics, np.sqrt(sums / pixels.shape[1])])


@kernel
def _sum_gradient_components(sums: Array, images: Array) -> None:
    """Accumulate central differences, which are one-sided at the borders."""
    image_count, height, width = images.shape
    for index in range(image_count):
        image = images[index]
        for row in range(height):
            above = max(row - 1, 0)
            below = min(row + 1, height - 1)
            for column in range(width):
                left = max(column - 1, 0)
                right = min(column + 1, width - 1)
                dx = (image[row, right] - image[row, left]) / max(right - left, 1)
                dy = (image[below, column] - image[above, column]) / max(below - above, 1)
                for quadrant in range(4):
                    sums[index, 2 * quadrant] += max(dx - abs(dy), 0.0)
                    sums[index, 2 * quadrant + 1] += max(min(dx, dy), 0.0) * math.sqrt(2)
                    dx, dy = dy, -dx  # Rotate the coordinate system by 90°.
