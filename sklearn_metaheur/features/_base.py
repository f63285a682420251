"""The base class of the image transformers: validation, batches, threads and the cache."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._utils.parallel import WorkerPool, count_threads
from .._utils.pickling import PickleMigrationMixin
from .._utils.types import Array
from .._utils.validation import check_flag, check_memory
from ._cache import CACHE, compute_content_keys
from ._validation import (
    check_all_finite,
    check_finite_batch,
    check_input_features,
    iter_batches,
    record_input,
    validate_images,
)

# Parameters that do not affect the descriptors, or whose effect the key records separately.
_CACHE_KEY_EXCLUSIONS = {"image_shape", "cache", "n_jobs", "verbose", "device"}


class ExecutionPlan(NamedTuple):
    """How `_extract_descriptors` is called."""

    pixels_per_batch: int = 2**15
    supports_threads: bool = True
    is_cacheable: bool = True
    dtype: np.dtype[Any] = np.dtype(float)


class ImageTransformer(PickleMigrationMixin, TransformerMixin, BaseEstimator, ABC):
    """Maps each image to a cacheable descriptor, and the descriptors to features."""

    image_shape_: tuple[int, ...]

    def __init__(
        self,
        *,
        stretch: bool = True,
        image_shape: tuple[int, ...] | None = None,
        cache: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.stretch = stretch
        self.image_shape = image_shape
        self.cache = cache
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        """Raise ValueError if one of the subclass's parameters is invalid."""

    @abstractmethod
    def _estimate_memory(self, shape: tuple[int, ...]) -> float:
        """Return the bytes of working memory that one image of `shape` needs."""

    @abstractmethod
    def _get_feature_names(self) -> list[str]:
        """Return the names of the output columns."""

    @abstractmethod
    def _extract_descriptors(self, images: Array) -> Array:
        """Return one row per image or signal. `images` is finite and has the user's dtype."""

    def _get_descriptor_size(self) -> int:
        return len(self._get_feature_names())

    def _plan_execution(self) -> ExecutionPlan:
        return ExecutionPlan()

    def _get_option(self, name: str) -> Any:
        """Return the effective `image_shape`, `n_jobs` or `verbose`."""
        return getattr(self, name)

    def _is_stateless(self) -> bool:
        """Return True if `fit` only records the images' shape."""
        return True

    def _get_cache_context(self) -> object:
        """Return an object whose repr identifies the map from images to descriptors."""
        parameters = {
            name: np.asarray(value).tolist()
            for name, value in self.get_params().items()
            if name not in _CACHE_KEY_EXCLUSIONS
        }
        return type(self), id(type(self)), parameters, self.image_shape_

    def _fit_descriptors(self, descriptors: Array) -> None:
        """Fit the attributes that `_transform_descriptors` uses."""

    def _transform_descriptors(self, descriptors: Array) -> Array:
        return descriptors

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Validate the images and record their shape.

        Parameters
        ----------
        X : array-like of shape (n_images, height, width) or (n_images, n_values)
            Images of any real dtype, or rows as `image_shape` describes them.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        check_all_finite(self._check_images(X, reset=True))
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return the features, of shape (n_images, n_features_out)."""
        check_is_fitted(self, "image_shape_")
        descriptors = self._compute_descriptors(self._check_images(X, reset=False))
        return self._transform_descriptors(descriptors)

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Array:
        """Fit, and return the features."""
        descriptors = self._compute_descriptors(self._check_images(X, reset=True))
        self._fit_descriptors(descriptors)
        return self._transform_descriptors(descriptors)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the names of the features; `input_features` is only validated."""
        check_input_features(self, input_features)
        return np.array(self._get_feature_names(), object)

    def _check_images(self, X: Any, reset: bool) -> Array:
        check_flag(self.stretch, "stretch")
        check_flag(self.cache, "cache")
        images, shape = validate_images(self, X, self._get_option("image_shape"), reset)
        self._check_parameters()
        check_memory(
            self._estimate_memory(shape), f"An image of shape {shape}", "Downsample the images."
        )
        if reset:
            record_input(self, X, shape)
        return images

    def _compute_descriptors(self, images: Array) -> Array:
        plan = self._plan_execution()
        descriptors = np.empty((len(images), self._get_descriptor_size()), plan.dtype)
        keys = self._compute_cache_keys(images) if self.cache and plan.is_cacheable else []
        is_cached = np.zeros(len(images), bool)
        for index, row in enumerate(CACHE.get_rows(keys)):
            if row is not None:
                is_cached[index] = True
                descriptors[index] = np.frombuffer(row, plan.dtype)
        missing = np.flatnonzero(~is_cached)

        def process_batch(indices: Array) -> None:
            is_contiguous = indices[-1] - indices[0] == len(indices) - 1
            rows = slice(indices[0], indices[-1] + 1) if is_contiguous else indices
            batch = images[rows].reshape(len(indices), *self.image_shape_)
            check_finite_batch(batch, indices)
            descriptors[rows] = self._extract_descriptors(batch)
            if keys:
                CACHE.put_rows([keys[index] for index in indices], descriptors[rows])

        batch_size = math.ceil(plan.pixels_per_batch / images[0].size)
        batches = [missing[i : i + batch_size] for i in range(0, len(missing), batch_size)]
        n_jobs = self._get_option("n_jobs")
        count_threads(n_jobs)  # Validate n_jobs even if the plan ignores it.
        title = type(self).__name__ if self._get_option("verbose") else None
        with WorkerPool(n_jobs if plan.supports_threads else None) as pool:
            pool.run(process_batch, batches, title)
        return descriptors

    def _compute_cache_keys(self, images: Array) -> list[bytes]:
        context = repr(self._get_cache_context())
        batches = (images[rows] for rows in iter_batches(images))
        return [key for batch in batches for key in compute_content_keys(batch, context)]
