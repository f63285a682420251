"""The entropy map on a CUDA device: an implementation of `EntropyBackend`."""

import math

import numpy as np
import torch
import triton

from ..._utils.types import Array
from ..devices import Device
from ..entropy import EntropySettings
from ..frft import apply_frft
from . import runtime
from .spectra import align_size, get_array_library, iter_image_spectra
from .spectrum_entropy import compute_entropies

SUPPORTS_THREADS = False
# The device processes one chunk of a batch while the host stages the next.
_CHUNKS_PER_BATCH = 8


def estimate_memory(shape: tuple[int, ...], settings: EntropySettings) -> float:
    """Return the bytes of host memory that one image needs. Device memory is checked on use."""
    basis_bytes = 32 * max(shape) ** 2 if settings.method == "candan" else 640 * max(shape)
    return basis_bytes + 8 * math.prod(shape) + 512 * len(settings.orders) ** len(shape)


def get_batch_size(shape: tuple[int, ...], settings: EntropySettings, device: Device) -> int:
    """Return the number of images in a few chunks of device memory."""
    return _CHUNKS_PER_BATCH * math.ceil(
        runtime.WORKSPACE_BYTES / _estimate_image_bytes(shape, settings)
    )


def describe_numerics(device: Device) -> str:
    """Return the GPU's model and the compiler's version."""
    name = "interpreter" if runtime.IS_INTERPRETED else torch.cuda.get_device_name(device.ordinal)
    return f"cuda, {name}, Triton {triton.__version__}"


def compute_entropy_map(images: Array, settings: EntropySettings, device: Device) -> Array:
    """Return the entropies in bits, of shape (n_images, n_features)."""
    torch_device = runtime.get_torch_device(device.ordinal)
    shape = images.shape[1:]
    image_bytes = _estimate_image_bytes(shape, settings)
    matrix_bytes = (
        (16 * len(settings.orders) + 80) * sum(size**2 for size in shape) if len(shape) == 2 else 0
    )
    compute = _compute_signal_entropies if len(shape) == 1 else _compute_image_entropies
    with (
        runtime.select_device(torch_device),
        runtime.report_memory_errors(
            2 * runtime.WORKSPACE_BYTES + image_bytes + matrix_bytes,
            f"An image of shape {shape} at {len(settings.orders)} orders",
            "Downsample the images, use fewer orders, or use device='cpu'.",
        ),
    ):
        results = []
        for chunk in runtime.iter_chunks(len(images), image_bytes, runtime.WORKSPACE_BYTES):
            values = runtime.upload_array(images[chunk], torch_device).double()
            results.append(compute(*_normalize_images(values, settings.rescale), settings))
        return torch.cat(results).reshape(len(images), -1).cpu().numpy()


def _estimate_image_bytes(shape: tuple[int, ...], settings: EntropySettings) -> int:
    """Return the device memory of one image, apart from its spectra, which are chunked."""
    order_count = len(settings.orders)
    bytes_per_value = 640 if len(shape) == 1 else 40 + 8 * order_count
    return bytes_per_value * math.prod(map(align_size, shape)) + 80 * order_count ** len(shape)


def _normalize_images(values: torch.Tensor, rescale: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """Return values in [-1, 1], and the factors that restore each image's magnitudes."""
    rows = values.flatten(1)
    low, high = rows.aminmax(dim=1, keepdim=True)
    if rescale:  # As `rescale_intensity`, whose halving keeps differences from overflowing.
        rows = torch.add(-0.5 * low, rows, alpha=0.5)
        divisors = 0.5 * high - 0.5 * low
        gains = torch.ones_like(low)
    else:
        divisors = gains = torch.maximum(high, -low)
    return (rows / divisors.where(divisors > 0, 1)).view(values.shape), gains.flatten()


def _compute_flat_entropies(
    values: torch.Tensor, gains: torch.Tensor, settings: EntropySettings
) -> torch.Tensor:
    """Treat each real or complex image as one spectrum; return (image, entropy)."""
    magnitudes = values.abs().float().contiguous()
    return compute_entropies(
        magnitudes.view(len(values), 1, -1, values.shape[-1]), gains, settings
    )[:, 0]


def _compute_signal_entropies(
    signals: torch.Tensor, gains: torch.Tensor, settings: EntropySettings
) -> torch.Tensor:
    """Return a tensor indexed by (signal, entropy, order)."""
    library = get_array_library(signals.device)
    spectra = (apply_frft(signals, order, settings.method, library) for order in settings.orders)
    return torch.stack([_compute_flat_entropies(x, gains, settings) for x in spectra], dim=-1)


def _compute_image_entropies(
    images: torch.Tensor, gains: torch.Tensor, settings: EntropySettings
) -> torch.Tensor:
    """Return a tensor indexed by (image, entropy, order on axis 0, order on axis 1)."""
    images = images.float()
    order_count = len(settings.orders)
    pair_gains = gains.repeat_interleave(order_count)
    chunks = [
        compute_entropies(spectra, pair_gains[pairs], settings)
        for pairs, spectra in iter_image_spectra(images, settings.orders, settings.method)
    ]
    entropies = (
        torch.cat(chunks).view(len(images), order_count, order_count, -1).permute(0, 3, 2, 1)
    )
    # Even orders only permute pixels, whose grey levels must not be split by rounding errors.
    is_even = np.remainder(settings.orders, 2) == 0
    if not is_even.any():
        return entropies
    is_permutation = runtime.upload_array(is_even[:, None] & is_even, images.device)
    pixel_entropies = _compute_flat_entropies(images, gains, settings)
    return torch.where(is_permutation, pixel_entropies[..., None, None], entropies)
