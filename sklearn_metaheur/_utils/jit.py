"""How this package compiles a function."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile plain loops, with every fast-math flag that leaves NaN and division alone."""
    return compile_kernel(function, {"contract", "reassoc", "nsz"})


def compile_kernel(function: Callable[..., Any], fastmath: set[str]) -> Callable[..., Any]:
    """Compile on first use: serial, without the GIL, and cached on disk if possible."""
    options: dict[str, Any] = {
        "nogil": True,
        "fastmath": fastmath,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
    }
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache directory is writable
        return numba.njit(**options)(function)
