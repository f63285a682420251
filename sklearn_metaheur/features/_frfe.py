"""The fractional Fourier entropy map."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from .._backends.devices import parse_device
from .._backends.entropy import ENTROPIES, PAPER_ORDERS, EntropySettings, get_entropy_backend
from .._backends.frft import METHODS
from .._utils.types import Array
from .._utils.validation import check_choice, check_integer, check_number
from ._base import ExecutionPlan, ImageTransformer
from ._validation import check_distinct

_MAX_BIN_COUNT = 2**16


class FRFEMapTransformer(ImageTransformer):
    """Fractional Fourier entropy: one entropy of an image's spectrum per pair of orders.

    Features are ordered by entropy, then by the order on axis 0, then by that on axis 1,
    and named like ``frfe_histogram_0.2_0.4``. A signal has one feature per order.

    Parameters
    ----------
    orders : sequence of float, default=(0, 0.2, 0.4, 0.6, 0.8, 1)
        The orders, used on both axes.
    method : {"candan", "ozaktas", "weighted"}, default="candan"
        The discrete transform; see :func:`~sklearn_metaheur.features.frft`.
    entropy : str or tuple of str, default="histogram"
        How the magnitudes A become probabilities, whose Shannon entropy in bits is taken.
        "histogram" bins A between its extremes, "saturating" bins min(A, 1) on [0, 1] and
        "log" bins ln(1 + 255·A) between its extremes. "power" is A²/ΣA² over the pixels,
        and "magnitude" is A/ΣA. A tuple gives several, in its order.
    n_bins : int, default=256
        The number of histogram bins, up to 65,536.
    stretch : bool, default=True
        Whether to rescale each image's range to [0, 1] first.
    image_shape : tuple of int, default=None
        What the rows of a 2-D input are: flattened images, (height, width), or signals,
        (length,). Without it, rows of fewer than 64 values are signals.
    cache : bool, default=True
        Whether to cache features by image content and parameters, up to 256 MiB per
        process, so that a pipeline under cross-validation transforms each image once.
    n_jobs : int, default=None
        The number of CPU threads. Results do not depend on it.
    verbose : int, default=0
        If positive, show a progress bar.
    device : str, default="cpu"
        "cpu", "cuda" or "cuda:<index>". CUDA needs the ``gpu`` extra. Features of different
        devices differ by float32 rounding.

    Attributes
    ----------
    image_shape_ : tuple of int
        The shape of an image or signal.
    n_features_in_ : int
        The second dimension of `X`.
    feature_names_in_ : ndarray of str
        Its column names, if it had any.

    Notes
    -----
    The paper names no discrete transform, probability estimate or bin count, so these
    features may differ from its authors'. Spectra are float32, and magnitudes whose range is
    below 2e-5 of their maximum count as constant.

    References
    ----------
    Wang et al. (2018), "Multiple sclerosis identification based on fractional Fourier
    entropy and a modified Jaya algorithm".

    Examples
    --------
    >>> from sklearn_metaheur import FRFEMapTransformer
    >>> from sklearn_metaheur.datasets import make_brain_slices
    >>> images = make_brain_slices(n_subjects=2, n_slices=3, random_state=0).images
    >>> FRFEMapTransformer().fit_transform(images).shape
    (6, 36)
    """

    def __init__(
        self,
        orders: Sequence[float] = PAPER_ORDERS,
        *,
        method: str = "candan",
        entropy: str | Sequence[str] = "histogram",
        n_bins: int = 256,
        stretch: bool = True,
        image_shape: tuple[int, ...] | None = None,
        cache: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
        device: str = "cpu",
    ) -> None:
        super().__init__(
            stretch=stretch, image_shape=image_shape, cache=cache, n_jobs=n_jobs, verbose=verbose
        )
        self.orders = orders
        self.method = method
        self.entropy = entropy
        self.n_bins = n_bins
        self.device = device

    def _get_entropy_names(self) -> tuple[str, ...]:
        return tuple(np.array(self.entropy, object, ndmin=1))

    def _build_settings(self) -> EntropySettings:
        return EntropySettings(
            orders=tuple(math.remainder(order, 4) for order in self.orders),
            method=self.method,
            entropies=self._get_entropy_names(),
            bin_count=int(self.n_bins),
            rescale=bool(self.stretch),
        )

    def _check_parameters(self) -> None:
        check_choice(self.method, "method", METHODS)
        if check_integer(self.n_bins, "n_bins", 2) > _MAX_BIN_COUNT:
            raise ValueError(f"n_bins must be at most {_MAX_BIN_COUNT}, got {self.n_bins}.")
        names = [check_choice(name, "entropy", ENTROPIES) for name in self._get_entropy_names()]
        check_distinct(names, "entropy")
        if np.ndim(self.orders) != 1:
            raise ValueError(f"orders must be a 1-D sequence of numbers, got {self.orders!r}.")
        check_distinct([check_number(x, "Each entry of orders") for x in self.orders], "orders")

    def _estimate_memory(self, shape: tuple[int, ...]) -> float:
        backend = get_entropy_backend(parse_device(self.device))
        return backend.estimate_memory(shape, self._build_settings())

    def _plan_execution(self) -> ExecutionPlan:
        device = parse_device(self.device)
        backend = get_entropy_backend(device)
        batch_size = backend.get_batch_size(self.image_shape_, self._build_settings(), device)
        return ExecutionPlan(batch_size * math.prod(self.image_shape_), backend.SUPPORTS_THREADS)

    def _get_cache_context(self) -> object:
        device = parse_device(self.device)
        return super()._get_cache_context(), get_entropy_backend(device).describe_numerics(device)

    def _get_feature_names(self) -> list[str]:
        orders = [f"{order:.12g}" for order in self.orders]
        grid = product(self._get_entropy_names(), *[orders] * len(self.image_shape_))
        return ["_".join(("frfe", *components)) for components in grid]

    def _extract_descriptors(self, images: Array) -> Array:
        device = parse_device(self.device)
        backend = get_entropy_backend(device)
        return backend.compute_entropy_map(images, self._build_settings(), device)
