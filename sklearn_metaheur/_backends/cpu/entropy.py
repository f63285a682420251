"""The entropy map on the CPU: an implementation of `EntropyBackend`."""

import math

import numpy as np

from ..._utils.images import convert_to_float
from ..._utils.types import Array
from ..devices import Device
from ..entropy import EntropySettings
from ..frft import apply_frft
from .spectra import Spectra, iter_image_spectra
from .spectrum_entropy import compute_entropies

SUPPORTS_THREADS = True
_PIXELS_PER_BATCH = 2**15


def estimate_memory(shape: tuple[int, ...], settings: EntropySettings) -> float:
    """Return the bytes of working memory that one image needs."""
    if len(shape) == 1:
        return 32 * shape[0] ** 2 if settings.method == "candan" else 640 * shape[0]
    order_count = len(settings.orders)
    bytes_per_entry = 512 + 24 * order_count if settings.method == "ozaktas" else 40
    matrix_bytes = bytes_per_entry * sum(size**2 for size in set(shape))
    return (40 + 16 * order_count) * math.prod(shape) + matrix_bytes + 512 * order_count**2


def get_batch_size(shape: tuple[int, ...], settings: EntropySettings, device: Device) -> int:
    """Return a number of images whose intermediate results fit in the CPU's cache."""
    return math.ceil(_PIXELS_PER_BATCH / math.prod(shape))


def describe_numerics(device: Device) -> str:
    """Return a constant: a process compiles its kernels for one instruction set."""
    return "cpu"


def compute_entropy_map(images: Array, settings: EntropySettings, device: Device) -> Array:
    """Return the entropies in bits, of shape (n_images, n_features)."""
    values = convert_to_float(images, settings.rescale)
    gains: Array = np.ones(len(values))
    if not settings.rescale:  # Normalize, so that the squares stay within float32's range.
        gains = abs(values).reshape(len(values), -1).max(axis=1)
        values = (values.T / np.where(gains, gains, 1)).T
    if values.ndim == 2:
        entropies = _compute_signal_entropies(values, gains, settings)
    else:
        entropies = _compute_image_entropies(values.astype(np.float32), gains, settings)
    return entropies.reshape(len(values), -1)


def _compute_signal_entropies(signals: Array, gains: Array, settings: EntropySettings) -> Array:
    """Return an array indexed by (signal, entropy, order)."""
    magnitudes = (abs(apply_frft(signals, order, settings.method)) for order in settings.orders)
    entropies = [compute_entropies(Spectra.from_values(x), gains, settings) for x in magnitudes]
    return np.stack(entropies, axis=-1)


def _compute_image_entropies(images: Array, gains: Array, settings: EntropySettings) -> Array:
    """Return an array indexed by (image, entropy, order on axis 0, order on axis 1)."""
    order_count = len(settings.orders)
    entropies: Array = np.empty((len(images) * order_count, order_count, len(settings.entropies)))
    spectrum_gains = gains.repeat(order_count**2).reshape(-1, order_count)
    for rows, spectra in iter_image_spectra(images, settings.orders, settings.method):
        entropies[rows] = compute_entropies(spectra, spectrum_gains[rows], settings)
    entropies = entropies.reshape(len(images), order_count, order_count, -1).transpose(0, 3, 2, 1)
    # Even orders only permute pixels. Using the pixels themselves avoids rounding errors that
    # would split one grey level between two bins.
    is_even = np.remainder(settings.orders, 2) == 0
    if is_even.any():
        pixel_entropies = compute_entropies(Spectra.from_values(images), gains, settings)
        entropies[:, :, is_even[:, None] & is_even] = pixel_entropies[..., None]
    return entropies
