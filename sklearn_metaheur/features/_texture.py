"""Co-occurrence and run-length texture features."""

import math

import numpy as np
from scipy.special import entr

from .._utils.images import convert_to_float
from .._utils.jit import kernel
from .._utils.optional_imports import import_optional_dependency
from .._utils.types import Array
from .._utils.validation import check_integer
from ._base import ImageTransformer

_COOCCURRENCE = (
    *("energy", "contrast", "correlation", "variance", "homogeneity", "entropy"),
    *("dissimilarity", "shade", "prominence", "maximum"),
)
# Each emphasis is the mean, over the runs, of level^a · length^b.
_EMPHASES = {
    "short_run": (0, -2),
    "long_run": (0, 2),
    "low_level": (-2, 0),
    "high_level": (2, 0),
    "short_low": (-2, -2),
    "short_high": (2, -2),
    "long_low": (-2, 2),
    "long_high": (2, 2),
}
_RUN_LENGTH = *_EMPHASES, "level_nonuniformity", "length_nonuniformity", "run_percentage"
_STEPS = (0, 1), (1, 1), (1, 0), (1, -1)


class GLCMGLRLTransformer(ImageTransformer):
    """Ten co-occurrence and eleven run-length features, averaged over four directions.

    A reconstruction of a comparison method of the multiple-sclerosis paper, which gives no
    settings; the original segments 3-D volumes. Needs the ``images`` extra.

    Parameters
    ----------
    n_levels : int, default=32
        The number of grey levels, up to 256, to which [0, 1] is quantized.
    stretch, image_shape, cache, n_jobs, verbose
        As in :class:`~sklearn_metaheur.FRFEMapTransformer`. With ``stretch=False``, values
        must lie in [0, 1].

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_metaheur.features import GLCMGLRLTransformer
    >>> GLCMGLRLTransformer().fit_transform(np.eye(8)[None]).shape
    (1, 21)
    """

    def __init__(
        self,
        n_levels: int = 32,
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
        self.n_levels = n_levels

    def _check_parameters(self) -> None:
        if check_integer(self.n_levels, "n_levels", 2) > 256:
            raise ValueError(f"n_levels must be at most 256, got {self.n_levels}.")

    def _estimate_memory(self, shape: tuple[int, ...]) -> float:
        return 24 * math.prod(shape) + 64 * self.n_levels * max(shape)

    def _get_feature_names(self) -> list[str]:
        return [f"glcm_{name}" for name in _COOCCURRENCE] + [f"glrl_{name}" for name in _RUN_LENGTH]

    def _extract_descriptors(self, images: Array) -> Array:
        graycomatrix = import_optional_dependency("skimage.feature", "images").graycomatrix
        values = convert_to_float(images, self.stretch)
        if values.min() < 0 or values.max() > 1:
            raise ValueError(
                "With stretch=False, the values of X must lie in [0, 1]; "
                f"got [{values.min():g}, {values.max():g}]."
            )
        levels = np.minimum(values * self.n_levels, self.n_levels - 1).astype(np.uint8)
        levels = levels.reshape(len(images), -1, images.shape[-1])
        angles = [math.atan2(*step) for step in _STEPS]
        pair_counts = np.array(
            [graycomatrix(x, [1], angles, self.n_levels, symmetric=True)[:, :, 0].T for x in levels]
        )
        run_counts = np.zeros((len(levels), len(_STEPS), self.n_levels, max(levels.shape[1:])))
        _count_runs(run_counts, levels)
        features = [
            *_compute_cooccurrence_features(pair_counts),
            *_compute_run_length_features(run_counts, levels[0].size),
        ]
        return np.mean(features, axis=2).T


def _compute_cooccurrence_features(counts: Array) -> list[Array]:
    """Reduce `counts[image, direction, i, j]`. scikit-image's `graycoprops` lacks three."""
    p = counts / np.maximum(counts.sum(axis=(2, 3), keepdims=True), 1)
    j = np.arange(p.shape[3])
    i = j[:, None]

    def compute_expectation(values: Array) -> Array:
        return (p * values).sum(axis=(2, 3))

    mean = compute_expectation(i)[..., None, None]
    variance = compute_expectation((i - mean) ** 2)
    covariance = compute_expectation((i - mean) * (j - mean))
    cluster = i + j - 2 * mean
    features = {
        "energy": compute_expectation(p),
        "contrast": compute_expectation((i - j) ** 2),
        "correlation": np.divide(
            covariance, variance, out=np.ones_like(variance), where=variance > 1e-15
        ),
        "variance": variance,
        "homogeneity": compute_expectation(1 / (1 + (i - j) ** 2)),
        "entropy": entr(p).sum(axis=(2, 3)) / math.log(2),
        "dissimilarity": compute_expectation(abs(i - j)),
        "shade": compute_expectation(cluster * cluster * cluster),
        "prominence": compute_expectation(np.square(cluster * cluster)),
        "maximum": p.max(axis=(2, 3)),
    }
    return [features[name] for name in _COOCCURRENCE]


def _compute_run_length_features(counts: Array, pixel_count: int) -> list[Array]:
    """Reduce `counts[image, direction, level - 1, length - 1]`."""
    level, length = (np.arange(1.0, size + 1) for size in counts.shape[2:])
    sums = [np.einsum("...il,i,l", counts, level**a, length**b) for a, b in _EMPHASES.values()]
    sums += [np.square(counts.sum(axis=axis)).sum(axis=2) for axis in (3, 2)]
    run_count = counts.sum(axis=(2, 3))
    return [*(total / run_count for total in sums), run_count / pixel_count]


@kernel
def _count_runs(counts: Array, levels: Array) -> None:
    image_count, height, width = levels.shape
    for index in range(image_count):
        image = levels[index]
        for direction, (row_step, column_step) in enumerate(_STEPS):
            for row in range(height):
                for column in range(width):
                    level = image[row, column]
                    r = row - row_step
                    c = column - column_step
                    if r >= 0 and 0 <= c < width and image[r, c] == level:
                        continue  # The pixel continues an earlier run.
                    length = 1
                    r = row + row_step
                    c = column + column_step
                    while r < height and 0 <= c < width and image[r, c] == level:
                        length += 1
                        r += row_step
                        c += column_step
                    counts[index, direction, level, length - 1] += 1
