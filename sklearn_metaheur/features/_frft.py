"""Discrete fractional Fourier transforms, in float64."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .._backends.frft import METHODS, apply_frft
from .._utils.images import check_not_masked
from .._utils.types import Array
from .._utils.validation import check_choice, check_number


def frft(x: ArrayLike, order: float, axis: int = -1, method: str = "candan") -> Array:
    """Compute the centered fractional Fourier transform along one axis.

    Sample k of N lies at (k - N // 2) / √N, before and after. Order 0 is the identity,
    order 1 the orthonormal Fourier transform, and orders repeat with period 4.

    Parameters
    ----------
    x : array-like
        Real or complex samples, of any length.
    order : float
        The rotation in the time-frequency plane, in units of π/2.
    axis : int, default=-1
        The axis to transform.
    method : {"candan", "ozaktas", "weighted"}, default="candan"
        "candan" uses discrete Hermite-Gaussians: it is unitary and additive, equals the DFT
        at order 1, and costs N² per signal. "ozaktas" samples the continuous transform in
        N log N, but is neither unitary nor additive. "weighted" (Shih) is a weighted sum of the
        signal, its DFT and their reflections: unitary and additive, but no rotation.

    Returns
    -------
    ndarray of complex128
        With the shape of `x`.

    References
    ----------
    Candan, Kutay and Ozaktas (2000), IEEE Transactions on Signal Processing 48, 1329.
    Ozaktas, Arıkan, Kutay and Bozdağı (1996), IEEE Transactions on Signal Processing 44, 2141.

    Examples
    --------
    >>> from sklearn_metaheur.features import frft
    >>> abs(frft([1, 2, 3, 4], 0.5)).round(3)
    array([1.732, 0.765, 4.359, 2.723])
    """
    check_choice(method, "method", METHODS)
    order = math.remainder(check_number(order, "order"), 4)
    check_not_masked(x, "x")
    signals = np.moveaxis(np.array(x, np.complex128), axis, -1)
    if not signals.shape[-1]:
        raise ValueError(f"x must have at least one sample along axis={axis}, got {np.shape(x)}.")
    if not np.isfinite(signals).all():
        raise ValueError("x contains NaN or infinity.")
    return np.moveaxis(apply_frft(signals, order, method), -1, axis)


def frft2(
    x: ArrayLike,
    order: float | tuple[float, float],
    axes: tuple[int, int] = (-2, -1),
    method: str = "candan",
) -> Array:
    """Apply :func:`frft` along two axes.

    Parameters
    ----------
    x : array-like
        An image, or a stack of them.
    order : float or pair of float
        One order for both axes, or one for each.
    axes : pair of int, default=(-2, -1)
        The axes to transform.
    method : {"candan", "ozaktas", "weighted"}, default="candan"
        As in :func:`frft`.

    Returns
    -------
    ndarray of complex128
        With the shape of `x`.
    """
    if np.shape(order) not in ((), (2,)):
        raise ValueError(f"order must be a number or a pair of numbers, got {order!r}.")
    first_order, second_order = np.broadcast_to(order, 2).tolist()
    return frft(frft(x, first_order, axes[0], method), second_order, axes[1], method)
