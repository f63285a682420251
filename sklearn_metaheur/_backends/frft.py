"""Discrete fractional Fourier transforms in float64, from which back ends build matrices."""

import math
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, NamedTuple

import numpy as np
from scipy import fft, sparse
from scipy.linalg import eigh_tridiagonal

from .._utils.types import Array
from .._utils.validation import check_memory

_MAX_SHORT_LENGTH = 1024


class HermiteBasis(NamedTuple):
    """The discrete Hermite-Gaussians of Candan, Kutay and Ozaktas (2000)."""

    #: Orthonormal eigenvectors of the centered DFT, as rows.
    vectors: Array
    #: Each vector's index h. Its parity is that of h, and its eigenvalue is exp(-iπah/2).
    indices: Array


def cache_by_length[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Memoize a function of `length`, keeping few of the large results for long axes.

    Multiscale features alternate between about ten lengths, most of them short.
    """
    short_cache = lru_cache(maxsize=24)(function)
    long_cache = lru_cache(maxsize=4)(function)

    @wraps(function)
    def call_cached(length: int, *arguments: Any) -> Result:
        return (short_cache if length <= _MAX_SHORT_LENGTH else long_cache)(length, *arguments)

    return call_cached


class ArrayLibrary(NamedTuple):
    """The operations that the transforms need, for the arrays of one device."""

    #: A module with `fft`, `ifft`, `fftshift` and `ifftshift`.
    fft: Any
    #: Both take NumPy's arguments; `asarray` also moves a NumPy array to the device.
    asarray: Callable[..., Any]
    zeros: Callable[..., Any]
    complex128: Any


NUMPY = ArrayLibrary(fft, np.asarray, np.zeros, np.complex128)


def apply_frft(signals: Any, order: float, method: str, xp: ArrayLibrary = NUMPY) -> Any:
    """Transform the last axis of `signals`, for a validated `order` in [-2, 2]."""
    signals = xp.asarray(signals, dtype=xp.complex128)
    if order % 2:
        return METHODS[method](signals, order, xp)
    return signals[..., get_reflection_indices(signals.shape[-1])] if order else signals


def build_frft_matrix(length: int, order: float, method: str) -> Array:
    """Return the complex matrix F for which F @ x is the transform of x."""
    return apply_frft(np.eye(length), order, method).T


@cache_by_length
def compute_hermite_basis(length: int) -> HermiteBasis:
    """Diagonalize the matrix S that commutes with the DFT of size `length`."""
    check_memory(
        32 * length**2,
        f"method='candan' at length {length:,}",
        "Shorten the input, or use another method.",
    )
    k = np.arange(length)
    identity = sparse.eye_array(length, format="csr")
    neighbors = identity[(k + 1) % length] + identity[(k - 1) % length]
    commuting_matrix = sparse.diags_array(2 * np.cos(2 * np.pi * k / length)) + neighbors
    # S has a double eigenvalue when 4 divides length, so each parity is diagonalized separately.
    reflection = identity[-k % length]
    even = (identity + reflection)[: length // 2 + 1]
    odd = (identity - reflection)[1 : (length + 1) // 2]
    vectors = []
    indices = []
    for parity, pairs in enumerate([even, odd] if length > 2 else [even]):
        basis = sparse.diags_array(pairs.power(2).sum(axis=1) ** -0.5) @ pairs
        block = basis @ commuting_matrix @ basis.T
        _, columns = eigh_tridiagonal(block.diagonal(), block.diagonal(1))
        vectors.append(columns.T[::-1] @ basis)  # Sorted by decreasing eigenvalue.
        indices.append(parity + 2 * np.arange(len(columns)))
    return HermiteBasis(np.fft.fftshift(np.concatenate(vectors), axes=1), np.concatenate(indices))


def get_reflection_indices(length: int) -> Array:
    """Return the index of each sample's reflection about sample `length // 2`."""
    return (2 * (length // 2) - np.arange(length)) % length


def compute_eigenvalues(orders: Any, indices: Array) -> Array:
    """Return exp(-iπah/2) for each index h, with a row per order a if `orders` is a sequence."""
    return np.exp(-0.5j * np.pi * (np.multiply.outer(orders, indices) % 4))


def _transform_candan(x: Any, order: float, xp: ArrayLibrary) -> Any:
    basis = compute_hermite_basis(x.shape[-1])
    vectors = xp.asarray(basis.vectors)
    coefficients = _multiply_by_real_matrix(x, vectors.T)
    eigenvalues = xp.asarray(compute_eigenvalues(order, basis.indices))
    return _multiply_by_real_matrix(coefficients * eigenvalues, vectors)


def _multiply_by_real_matrix(x: Any, matrix: Any) -> Any:
    """Return x @ matrix, without a complex copy of `matrix`."""
    return x.real @ matrix + 1j * (x.imag @ matrix)


def _transform_weighted(x: Any, order: float, xp: ArrayLibrary) -> Any:
    # The weights of F⁰ to F³.
    a, b, c, d = fft.ifft(compute_eigenvalues(order, np.arange(4))).tolist()
    spectrum = xp.fft.fftshift(xp.fft.fft(xp.fft.ifftshift(x, -1), norm="ortho"), -1)
    return a * x + b * spectrum + (c * x + d * spectrum)[..., get_reflection_indices(x.shape[-1])]


def _transform_ozaktas(x: Any, order: float, xp: ArrayLibrary) -> Any:
    length = x.shape[-1]
    half_sample_shift = np.exp(1j * np.pi * fft.fftfreq(length))
    if length % 2 == 0:
        half_sample_shift[length // 2] = 0  # The Nyquist cosine is zero between the samples.
    start = 2 * length - 2 * (length // 2)
    original_samples = slice(start, start + 2 * length, 2)
    padded = xp.zeros((*x.shape[:-1], 4 * length), dtype=xp.complex128)
    padded[..., original_samples] = x
    shifted = xp.fft.ifft(xp.fft.fft(x) * xp.asarray(half_sample_shift))
    padded[..., start + 1 : start + 2 * length : 2] = shifted
    if not 0.5 <= abs(order) <= 1.5:
        unit_order = math.copysign(1, order)
        padded = _rotate_by_chirps(padded, unit_order, xp)
        order -= unit_order
    return _rotate_by_chirps(padded, order, xp)[..., original_samples]


def _rotate_by_chirps(x: Any, order: float, xp: ArrayLibrary) -> Any:
    """Multiply by a chirp, convolve with one and multiply again; for 0.5 ≤ |order| ≤ 1.5."""
    m = x.shape[-1]
    angle = order * np.pi / 2
    outer = np.exp(-1j * np.pi * np.tan(angle / 2) * np.arange(-m // 2, m // 2) ** 2 / m)
    lags = fft.ifftshift(np.arange(-m, m))  # Twice the length makes the convolution linear.
    inner = fft.fft(np.exp(1j * np.pi * lags**2 / (m * np.sin(angle))))
    gain = np.exp(-1j * (np.pi * np.sign(angle) / 4 - angle / 2)) / np.sqrt(m * abs(np.sin(angle)))
    convolved = xp.fft.ifft(xp.fft.fft(xp.asarray(outer) * x, 2 * m) * xp.asarray(inner))
    return xp.asarray(gain * outer) * convolved[..., :m]


METHODS: dict[str, Callable[[Any, float, ArrayLibrary], Any]] = {
    "candan": _transform_candan,
    "ozaktas": _transform_ozaktas,
    "weighted": _transform_weighted,
}
