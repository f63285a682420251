"""An image transformer applied to center crops and grids of tiles."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import clone

from .._utils.images import rescale_intensity
from .._utils.types import Array
from .._utils.validation import check_integer, check_number
from ._base import ExecutionPlan, ImageTransformer
from ._frfe import FRFEMapTransformer
from ._regions import Scale, build_crop_scale, build_grid_scale
from ._validation import check_all_finite, check_distinct

# Large enough to amortize the input validation of each scale's transformer.
_MIN_PIXELS_PER_BATCH = 2**18
_MAX_TILES_PER_AXIS = 64


class MultiScaleTransformer(ImageTransformer):
    """Apply an image transformer to the whole image, to center crops and to grids of tiles.

    Global features such as entropies barely depend on where a structure lies; computing them
    per region adds its position. Output names begin with the region: ``whole__``,
    ``center_0.5__``, or ``grid4_0_3__`` for row 0 and column 3 of a 4×4 grid.

    Parameters
    ----------
    transformer : transformer, default=None
        Any transformer or pipeline from (n_images, height, width) to (n_images, n_features).
        One clone is fitted per crop and per grid. None means ``FRFEMapTransformer()``.
    crops : sequence of float, default=(1, 0.5, 0.25)
        Each center crop's fraction of the height and width, in (0, 1]. 1 is the whole image.
    grids : sequence of int, default=(2, 4)
        Each grid's number of tiles per axis, up to 64. Tiles overlap if that number does not
        divide the image's size.
    stretch : bool, default=False
        Whether to rescale each whole image to [0, 1] first. With ``stretch=False`` in
        `transformer`, the regions of an image then share one intensity scale.
    dtype : {numpy.float64, numpy.float32}, default=numpy.float64
        The dtype of the output and of the cached rows.
    image_shape, n_jobs, verbose
        As in :class:`~sklearn_metaheur.FRFEMapTransformer`. If unset, they are taken from a
        `transformer` of this package.
    cache : bool, default=True
        Whether to cache one row per image. This applies to those of this package's
        transformers that have ``cache=True`` and learn nothing from the images.

    Attributes
    ----------
    scales_ : list of Scale
        Per crop and grid, the regions' `shape`, and their `origins` by name.
    transformers_ : list of transformer
        The fitted clone of each scale.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_metaheur.features import FRFEMapTransformer, MultiScaleTransformer
    >>> model = MultiScaleTransformer(FRFEMapTransformer([1]), crops=[1], grids=[2])
    >>> model.fit(np.eye(16)[None]).get_feature_names_out()[:3].tolist()
    ['whole__frfe_histogram_1_1', 'grid2_0_0__frfe_histogram_1_1', 'grid2_0_1__frfe_histogram_1_1']
    """

    def __init__(
        self,
        transformer: Any = None,
        *,
        crops: Sequence[float] = (1, 0.5, 0.25),
        grids: Sequence[int] = (2, 4),
        stretch: bool = False,
        dtype: DTypeLike = np.float64,
        image_shape: tuple[int, ...] | None = None,
        cache: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            stretch=stretch, image_shape=image_shape, cache=cache, n_jobs=n_jobs, verbose=verbose
        )
        self.transformer = transformer
        self.crops = crops
        self.grids = grids
        self.dtype = dtype

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A ``transformer__…device`` also applies to the fitted clones."""
        super().set_params(**params)
        for name, value in params.items():
            if name.startswith("transformer__") and name.endswith("__device"):
                for transformer in getattr(self, "transformers_", []):
                    transformer.set_params(**{name.removeprefix("transformer__"): value})
        return self

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit a clone of `transformer` to the regions of each scale.

        Parameters
        ----------
        X : array-like of shape (n_images, height, width) or (n_images, n_values)
            Images of any real dtype, or rows as `image_shape` describes them.
        y : array-like of shape (n_images,), default=None
            Passed to `transformer`, repeated for each region of an image.

        Returns
        -------
        self
            The fitted transformer.
        """
        images = self._check_images(X, reset=True)
        check_all_finite(images)
        if self._is_stateless():  # One image suffices to record the regions' shapes.
            images = images[:1]
            y = None
        images = self._prepare_images(images)
        scales = [build_crop_scale(self.image_shape_, fraction) for fraction in self.crops]
        scales += [build_grid_scale(self.image_shape_, int(count)) for count in self.grids]
        self.transformers_ = [self._fit_scale(scale, images, y) for scale in scales]
        self.scales_ = scales
        self._feature_names = [
            name
            for scale, transformer in zip(scales, self.transformers_, strict=True)
            for name in _build_feature_names(scale, transformer, images[:1])
        ]
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Array:
        """Fit, and return the features."""
        return self.fit(X, y).transform(X)

    def _get_transformer(self) -> Any:
        return FRFEMapTransformer() if self.transformer is None else self.transformer

    def _get_option(self, name: str) -> Any:
        value = getattr(self, name)
        is_unset = value is None or (name == "verbose" and not value)
        if is_unset and isinstance(self.transformer, ImageTransformer):
            return self.transformer._get_option(name)
        return value

    def _is_stateless(self) -> bool:
        transformer = self._get_transformer()
        return isinstance(transformer, ImageTransformer) and transformer._is_stateless()

    def _check_parameters(self) -> None:
        if not all(hasattr(self._get_transformer(), name) for name in ("fit", "transform")):
            raise ValueError(f"transformer must have fit and transform, got {self.transformer!r}.")
        if self.dtype not in (np.float32, np.float64, float, "float32", "float64"):
            raise ValueError(f"dtype must be float32 or float64, got {self.dtype!r}.")
        for name in "crops", "grids":
            if np.ndim(values := getattr(self, name)) != 1:
                raise ValueError(f"{name} must be a 1-D sequence of numbers, got {values!r}.")
        for fraction in self.crops:
            if not 0 < check_number(fraction, "Each entry of crops") <= 1:
                raise ValueError(f"Each entry of crops must be in (0, 1], got {fraction!r}.")
        for count in self.grids:
            if check_integer(count, "Each entry of grids", 2) > _MAX_TILES_PER_AXIS:
                raise ValueError(
                    f"Each entry of grids must be at most {_MAX_TILES_PER_AXIS}, got {count}."
                )
        check_distinct([*self.crops, *self.grids], "crops and grids together")

    def _estimate_memory(self, shape: tuple[int, ...]) -> float:
        return 24 * math.prod(shape)  # Each clone checks its own working memory.

    def _prepare_images(self, images: Array) -> Array:
        images = images.reshape(len(images), *self.image_shape_)
        return rescale_intensity(images) if self.stretch else images

    def _fit_scale(self, scale: Scale, images: Array, y: Any) -> Any:
        transformer = clone(self._get_transformer())
        if isinstance(transformer, ImageTransformer):
            transformer.set_params(image_shape=scale.shape, n_jobs=None, verbose=0)
            # One cached row per image is faster and smaller than one per region.
            transformer.set_params(cache=self._get_cache_flag() and not self._is_stateless())
        targets = None if y is None else np.repeat(np.asarray(y), len(scale.origins), axis=0)
        transformer.fit(scale.extract_regions(images), targets)
        return transformer

    def _get_cache_flag(self) -> bool:
        return self.cache and self._get_transformer().cache

    def _get_feature_names(self) -> list[str]:
        return self._feature_names

    def _plan_execution(self) -> ExecutionPlan:
        plans = [x._plan_execution() for x in self.transformers_ if isinstance(x, ImageTransformer)]
        pixel_count = max([_MIN_PIXELS_PER_BATCH, *(plan.pixels_per_batch for plan in plans)])
        is_cacheable = self._is_stateless() and self._get_cache_flag()
        return ExecutionPlan(
            pixels_per_batch=pixel_count,
            supports_threads=all(plan.supports_threads for plan in plans),
            is_cacheable=is_cacheable,
            dtype=np.dtype(self.dtype),
        )

    def _get_cache_context(self) -> object:
        contexts = [transformer._get_cache_context() for transformer in self.transformers_]
        return self.stretch, np.dtype(self.dtype), self.image_shape_, self.scales_, contexts

    def _extract_descriptors(self, images: Array) -> Array:
        images = self._prepare_images(images)
        blocks = [
            np.asarray(transformer.transform(scale.extract_regions(images)))
            for scale, transformer in zip(self.scales_, self.transformers_, strict=True)
        ]
        return np.hstack([block.reshape(len(images), -1) for block in blocks])


def _build_feature_names(scale: Scale, transformer: Any, images: Array) -> list[str]:
    """Prefix the output names of a fitted `transformer` with each region's name."""
    try:
        names = transformer.get_feature_names_out().tolist()
    except AttributeError:  # It, or one of its steps, does not name its outputs.
        regions = scale.extract_regions(images)
        output_shape = np.shape(transformer.transform(regions))
        if len(output_shape) != 2:
            raise ValueError(
                "transformer must return shape (n_images, n_features); got "
                f"{output_shape} for input of shape {regions.shape}."
            ) from None
        names = [f"x{index}" for index in range(output_shape[1])]
    return [f"{region}__{name}" for region in scale.origins for name in names]
