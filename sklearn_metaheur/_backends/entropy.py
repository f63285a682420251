"""The interface of the entropy map's back ends, and the constants that they share."""

from typing import NamedTuple, Protocol

from .._utils.types import Array
from .devices import Device, import_backend

#: The orders of the multiple-sclerosis paper.
PAPER_ORDERS = 0.0, 0.2, 0.4, 0.6, 0.8, 1.0
#: The supported probability estimates; `FRFEMapTransformer` defines them.
ENTROPIES = "histogram", "saturating", "log", "power", "magnitude"
#: A spectrum whose range is below this fraction of its maximum is constant up to float32
#: rounding, so its "histogram" and "log" entropies are 0.
CONSTANT_SPECTRUM_TOLERANCE = 2e-5


class EntropySettings(NamedTuple):
    """The validated parameters of an entropy map."""

    #: The orders of both axes, each reduced to [-2, 2]; reduction can produce duplicates.
    orders: tuple[float, ...]
    #: A key of `frft.METHODS`.
    method: str
    #: Distinct entries of `ENTROPIES`, in output order.
    entropies: tuple[str, ...]
    bin_count: int
    #: Whether the back end first applies `rescale_intensity` to each image.
    rescale: bool


class EntropyBackend(Protocol):
    """The members of a device's `entropy` module.

    `shape` is (height, width) for images and (length,) for signals.
    """

    #: Whether concurrent calls of `compute_entropy_map` increase throughput.
    SUPPORTS_THREADS: bool

    def estimate_memory(self, shape: tuple[int, ...], settings: EntropySettings) -> float:
        """Return the bytes of working memory that one image needs."""

    def get_batch_size(
        self, shape: tuple[int, ...], settings: EntropySettings, device: Device
    ) -> int:
        """Return the largest number of images to pass to `compute_entropy_map`."""

    def describe_numerics(self, device: Device) -> str:
        """Return a cache key component that differs whenever the rounding may differ."""

    def compute_entropy_map(
        self, images: Array, settings: EntropySettings, device: Device
    ) -> Array:
        """Return the entropies in bits, as float64 of shape (n_images, n_features).

        `images` has shape (n_images, *shape) and finite values. It keeps the user's dtype,
        byte order and strides, and may be read-only. Features are ordered by entropy, then by
        the order on axis 0, then by the order on axis 1. An image's result must not depend on
        the other images of the batch.
        """


def get_entropy_backend(device: Device) -> EntropyBackend:
    """Import the back end of `device` on first use."""
    return import_backend(device, "entropy")
